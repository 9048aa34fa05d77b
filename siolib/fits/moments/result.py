"""A fit by moments, and where its answers differ from a posterior's."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from siolib.base.arrays import Floats, Seed, streams
from siolib.base.compute import progress_bar
from siolib.base.errors import InputError, warning_once
from siolib.data.decisions import Decisions
from siolib.fits.alignment import aligned
from siolib.fits.estimate import PointEstimate
from siolib.fits.forecast import Forecast, simulate
from siolib.fits.moments.matching import only_order_matters
from siolib.fits.score import warn_if_rough
from siolib.models.independent import IndependentLaw
from siolib.problems.programs import Programs

TRIES = 1000  # simulated decisions at a time, for a lognormal score
ENOUGH_HITS = 1000  # for a standard error of 0.03


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MomentFit(PointEstimate):
    """An estimate of the objective's law, from `fit_moments` or `load`. Print it to read it.

    Attributes
    ----------
    family : {"gaussian", "lognormal"}
    items : list of str
        The n names.
    sense : {"max", "min"}
    direction : ndarray, shape (n,)
        The median objective at the average covariates, at unit length.
    draws : dict of ndarray
        The estimate, and then normal draws with its covariance, as one chain: "intercept" (n),
        "feature_coef" (p), "context_coef" (n, q) and, if it was fitted, "sd".
    converged : bool
        Was the last step at most one standard error?
    notes : list of str
        What was assumed, what went wrong and what is not identified.

    Examples
    --------
    >>> import siolib as sio
    >>> choice = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
    >>> fit = sio.fit_moments(sio.Decisions(choice, [[1, 0], [0, 1]], counts=[150, 50]))
    >>> fit.draws["intercept"].shape
    (1, 1000, 2)
    """

    _law: IndependentLaw
    _intercepts: bool

    def summary(self, *, level: float = 0.9) -> pd.DataFrame:
        """A row for each item's effect, each feature and each context, and then the noise's `sd`.

        Parameters
        ----------
        level : float, default 0.9
            The confidence of the interval from `lower` to `upper`.

        Returns
        -------
        DataFrame
            `estimate`, its standard error `se`, `lower`, `upper`, and a `caveat` that says what is
            not identified. In the lognormal family, all are about the log of the objective.

        Examples
        --------
        >>> import siolib as sio
        >>> choice = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
        >>> data = sio.Decisions(choice, [[1, 0], [0, 1]], items=["tea", "jam"], counts=[150, 50])
        >>> print(sio.fit_moments(data).summary().loc["tea", "lower"] > 0)
        True
        """
        return super().summary(level=level).iloc[len(self.items) * (not self._intercepts) :]

    def predict(
        self, programs: Programs, *, draws: int = 40, seed: Seed = 0, **options: Any
    ) -> Forecast:
        """Forecast the decision in each program, from the estimate and without doubt about it.

        Parameters
        ----------
        programs : LinearPrograms, SolverPrograms or Decisions
        draws : int, default 40
            Simulated objectives for each program.
        seed : int or Generator, default 0
            Two forecasts with one seed are paired.
        **options
            `features`, `context` and `progress`, as for `Posterior.predict`.

        Returns
        -------
        Forecast

        Examples
        --------
        >>> import siolib as sio
        >>> choice = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
        >>> fit = sio.fit_moments(sio.Decisions(choice, [[1, 0], [0, 1]], counts=[160, 40]))
        >>> fit.predict(choice, draws=4000).mean.round(1)
        array([[0.8, 0.2]])
        """
        return super().predict(programs, draws=draws, seed=seed, **options)

    @property
    def _describes_new_items(self) -> bool:
        """Shrunk effects have a law of their own. Free ones have none."""
        law = self._law
        return bool(law.feature_names) and (
            law.is_log or not (self._intercepts or law.context_names)
        )

    def _log_scores(self, data: Decisions, seed: Seed, progress: bool) -> Floats:
        """In logs a cone's facets are curved, so a lognormal score counts simulated decisions."""
        if not self._law.is_log:
            return super()._log_scores(data, seed, progress)
        programs = aligned(self, data)
        self._leaning({"": programs})
        most = TRIES * (100 if data.problem.is_quick else 5)
        hits, tries = np.zeros((2, len(data)))
        with warning_once(), progress_bar("Scoring", len(data), " decisions", progress) as bar:
            for t, rng in enumerate(streams(seed, len(data))):
                while hits[t] < ENOUGH_HITS and tries[t] < most:
                    (x,) = simulate(self, programs[t], np.arange(TRIES) % self._count, rng)
                    hits[t] += np.isclose(x, data.x[t]).all(axis=1).sum()
                    tries[t] += TRIES
                if not hits[t]:
                    raise InputError(
                        f"None of {most:,} simulated decisions equals {data.problem.names.place(t)}"
                        ": it is rare, or off the vertices. In logs a cone's facets are curved, so "
                        "only such a count gives a lognormal probability. Compare predict(data) "
                        "with the decisions instead."
                    )
                bar.update()
        warn_if_rough(data, hits**-0.5, "Do not compare fits by such decisions.")
        return np.log(hits / tries)

    def _leans(self, programs: Programs) -> bool:
        """Without recession directions from cones, programs lean on any open row that they use.

        Shrunk effects are left to their prior by design, and are not open.
        """
        law = self._law
        is_known = int(programs.columns.max()) < law.n  # or is there a new road?
        if not (is_known and self._recession_directions.decisions):
            item_of = law.item_of()
            is_used = np.isin(item_of, programs.columns[programs.problem.varies.any(axis=0)])
            of_covariates = compress(self._caveats, item_of < 0)
            if self._recession_directions.open[is_used].any() or any(of_covariates):
                return True
        if law.is_log:  # an sd that was not fitted must not matter
            return not (law.fits_sd or only_order_matters(programs.problem))
        return is_known and super()._leans(programs)
