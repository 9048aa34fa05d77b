"""Fits that find one estimate, and draw from the normal law of its error."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import exprel, stdtrit

from siolib.base.arrays import Floats, Rng, interval_ends
from siolib.fits.fit import Fit

DRAWS = 1000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PointEstimate(Fit):
    """Its first draw is the estimate itself, and the only one if the covariance is not known."""

    _MOST_FORECAST = 1  # so `predict` leaves out doubt about the estimate
    _MOST_PRINTED = 60  # half are the last rows: the features', after very many items'

    _se: Floats  # of each of the law's rows
    _skew: Floats | float = 0.0  # the growth of each log `se`, for each se that its row grows
    _df: float = 1e9  # of Student's t

    def summary(self, *, level: float = 0.9) -> pd.DataFrame:
        """Each row's `estimate`, standard error `se`, interval at `level`, and `caveat`."""
        estimate = self._law.rows(self._thinned(1).draws)[0, 0]
        t = stdtrit(self._df, interval_ends(level))[:, None]
        skew = np.resize(self._skew, len(estimate))
        if not self._law.parameters[-1].axes:  # a spread, whose interval is that of its log
            skew[-1] = self._se[-1] / estimate[-1]
        lower, upper = estimate + t * self._se * exprel(t * skew)
        columns = {"estimate": estimate, "se": self._se, "lower": lower, "upper": upper}
        caveats = list(map(str, self._caveats))
        return pd.DataFrame(columns | {"caveat": caveats}, self._law.labels(self.items))

    @property
    def direction(self) -> Floats:
        """(n,) The estimate of the typical objective, at unit length."""
        return self._law.direction(self._thinned(1).draws)

    @property
    def _refusal(self) -> str:
        if self._count > 1:
            return ""
        return (
            "This needs the covariance of the estimate, and the fit has none: it was saved with "
            "only its standard errors, or its likelihood is flat in some direction. Fit the "
            "decisions again, or use summary() and predict(), which do without."
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MaximumLikelihood(PointEstimate):
    """The result of `paper.maximum_likelihood`. Print it to read it.

    Attributes
    ----------
    direction : ndarray, shape (n,)
        μ, in the problem's own sense.
    kappa : float
    covariance : ndarray, shape (n, n)
        Of κμ: the inverse of the observed information, or NaN if that is singular.
    path : ndarray, shape (steps, n)
        κμ after each step.
    """

    kappa: float
    covariance: Floats
    path: Floats


def around(rng: Rng, estimate: Floats, covariance: Floats, most_sd: float = np.inf) -> Floats:
    """(1, DRAWS, ·) The estimate, and then normal draws with at most this sd in any direction."""
    variances, axes = np.linalg.eigh(covariance)
    white = rng.standard_normal((1, DRAWS, len(estimate)))
    white[0, 0] = 0.0
    return estimate + white * np.sqrt(variances.clip(0, most_sd**2)) @ axes.T
