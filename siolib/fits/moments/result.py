"""A fit by moments: its estimates, and its forecasts."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from siolib.base.arrays import Floats, Seed, interval_ends, read_only, streams
from siolib.base.compute import progress_bar
from siolib.base.errors import InputError, warn
from siolib.base.fits import Account, Caveat, Fit, Limit
from siolib.base.names import listed
from siolib.data.decisions import Decisions
from siolib.data.identification import coefficient_names
from siolib.fits.fitted import LEANS, aligned, with_covariates
from siolib.fits.forecast import Forecast, room_for
from siolib.fits.moments.design import objectives
from siolib.models.linear import in_order
from siolib.problems.programs import Programs, checked_programs
from siolib.solvers.matrices import is_shared

FAMILIES = "gaussian", "lognormal"
MOST_PRINTED = 60  # rows


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MomentFit(Fit):
    """An estimate of the objective's law, from `fit_moments` or `load`. Print it to read it.

    Attributes:
        family: "gaussian" or "lognormal".
        items: The n names.
        sense: "max" or "min".
        direction: (n,) The median objective at the average covariates, at unit length.
        converged: Was the last step at most one standard error?
        notes: What was assumed, what went wrong and what is not identified.
    """

    family: str
    items: list[str]
    sense: str
    direction: Floats
    converged: bool
    notes: list[str]
    _estimate: Floats  # in the order of `labels_of`
    _se: Floats
    _caveats: list[Caveat]
    _features: list[str]
    _context: list[str]
    _intercepts: bool
    _fits_sd: bool
    _named: bool
    _heading: str

    def summary(self, *, level: float = 0.9) -> pd.DataFrame:
        """A row for each item's effect, each feature and each context, and then the noise's `sd`.

        `lower` and `upper` bound a confidence interval at `level`, and `caveat` says what is not
        identified. In the lognormal family, all are about the log of the objective.
        """
        estimate, se = self._estimate, self._se
        lower, upper = ends = estimate + np.outer(ndtri(interval_ends(level)), se)
        if self._fits_sd:  # it was fitted as a log, and stays positive
            ends[:, -1] = estimate[-1] * np.exp(ends[:, -1] / estimate[-1] - 1)
        parts = self.items, self._features, self._context, self._intercepts, self._fits_sd
        columns = {"estimate": estimate, "se": se, "lower": lower, "upper": upper}
        return pd.DataFrame(columns, labels_of(*parts)).assign(caveat=list(map(str, self._caveats)))

    def predict(
        self,
        programs: Programs,
        *,
        features: ArrayLike | None = None,
        context: ArrayLike | None = None,
        draws: int = 40,
        seed: Seed = 0,
        progress: bool = True,
    ) -> Forecast:
        """Forecast the decision in each program, from `draws` simulated objectives apiece.

        Covariates are as for `Posterior.predict`. The objectives come from the estimated law, so
        the forecast leaves out doubt about the estimate. Two forecasts with one seed are paired.
        """
        problems, is_log = checked_programs(programs), self.family == "lognormal"
        forward, columns = aligned(problems.problem, self.items, self.sense, self._named)
        forward, covariates = with_covariates(forward, problems.covariates, features, context)
        x, varies = room_for(draws, len(forward), forward.n), forward.varies
        own = covariates.features
        own = own._replace(values=own.values[:1]) if is_shared(own.values) else own
        effects, slopes, shifts, sd = self._parts()
        centres = (effects + in_order(covariates.context, tuple(self._context)) @ shifts)[
            :, columns
        ]
        centres += in_order(own, tuple(self._features)) @ slopes
        with progress_bar("Predicting", len(forward), " programs", progress) as bar:
            for t, rng in enumerate(streams(seed, len(forward))):
                level = centres[t, varies[t]].mean() if is_log and varies[t].any() else 0.0
                noise = sd * rng.standard_normal((draws, len(self.items)))[:, columns]
                c = objectives((centres[t] - level) * varies[t] + noise, is_log)
                x[:, t] = forward.optima(forward.sign * c, t)
                bar.update()
        if np.isnan(x[..., 0]).any():
            warn("Under some objectives a program is unbounded: see the forecast's `unbounded`.")
        return Forecast(draws=read_only(x), items=forward.items, caveat=self._leaning())

    def log_score(self, data: Decisions, **_: object) -> NoReturn:
        """Refused: this fit has no probabilities of single decisions."""
        raise InputError(
            "A fit by moments has no log score: that is the probability of a decision's cone, and "
            "it never finds cones. Compare predict(data) with the decisions, or use fit_posterior."
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a netCDF file that `siolib.load` reads. An existing one is never half replaced."""
        from siolib.io.saved import save_moments

        save_moments(vars(self), path)

    def _parts(self) -> tuple[Floats, Floats, Floats, float]:
        """The effects (n,), the features' slopes (p,), the context's (q, n), and the noise's sd."""
        n, p, q = len(self.items), len(self._features), len(self._context)
        theta = self._estimate if self._intercepts else np.append(np.zeros(n), self._estimate)
        effects, slopes, shifts, sd = np.split(theta, np.cumsum([n, p, q * n]))
        return effects, slopes, shifts.reshape(q, n), sd[0] if self._fits_sd else 1.0

    def _leaning(self) -> str:
        """Shrunk effects are left to their prior by design, so they earn no warning."""
        table = self.summary()
        if self.family == "lognormal":
            start = len(self.items) * self._intercepts
            table = table.iloc[start : start + len(self._features)]
        if not (names := table.index[table["caveat"] != ""].tolist()):
            return ""
        warn(
            Limit(f"The fit did not identify {listed(names)}, and this forecast may lean on that.")
        )
        return LEANS

    def _account(self) -> Account:
        table, left_out = self.summary().rename(columns={"lower": "5%", "upper": "95%"}), ""
        if len(self.items) > MOST_PRINTED and self._intercepts and len(table) > len(self.items):
            table, left_out = table.iloc[len(self.items) :], "\nsummary() also has a row per item."
        if not table["caveat"].any():
            table = table.drop(columns="caveat")
        body = table.to_string(float_format="{:.3f}".format, max_rows=MOST_PRINTED) + left_out
        return Account(self.family, self._heading, body, {"converged": self.converged})


def labels_of(
    items: list[str], features: Sequence[str], context: Sequence[str], intercepts: bool, sd: bool
) -> list[str]:
    labels = coefficient_names(items, tuple(features), tuple(context))
    return labels[0 if intercepts else len(items) :] + (["sd"] if sd else [])
