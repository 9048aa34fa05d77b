"""A fitted posterior, and the questions that it answers."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from siolib.base.arrays import Floats, Ints, Seed, central_interval, read_only
from siolib.base.errors import InputError, warn
from siolib.base.names import bulleted, counted, listed
from siolib.decisions.decisions import Decisions, require_vertices
from siolib.decisions.identification import Finding, caveats
from siolib.decisions.noise import ESTIMATE
from siolib.families.law import Draws, Law, with_noise
from siolib.posterior.forecast import Forecast, simulate
from siolib.posterior.matching import Given, with_covariates, with_groups
from siolib.posterior.real_units import in_real_units
from siolib.posterior.score import log_scores
from siolib.programs.linear import LinearPrograms
from siolib.sampling.diagnostics import Verdict, diagnose

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Posterior:
    """The posterior of the objective's law, from `fit_posterior` or `load`. Print it to read it.

    Attributes:
        draws: Arrays (chain, draw, ...), in the problem's own sense: "mu" (n) and "kappa", or
            with covariates "intercept" (n), "feature_coef" (p) and "context_coef" (n, q), which
            sum to κμ. In the Gaussian family they sum to the mean, beside "covariance" (n, n) and,
            with groups, "group_effect" (groups, n) and "group_covariance" (n, n). There is also
            "noise" when it was estimated.
        items: The n names.
        sense: "max" or "min".
        converged: Is R-hat <= 1.01 and ESS >= 400 for every identified quantity?
        interrupted: Did Ctrl-C stop the chains? The draws are then those made so far.
        notes: What was assumed, what went wrong and what is not identified.
    """

    draws: dict[str, Floats]
    items: list[str]
    sense: str
    converged: bool
    interrupted: bool = False
    notes: list[str]
    _heading: str
    _named: bool
    _law: Law
    _caveats: list[str]

    @property
    def family(self) -> str:
        """Either "vmf" or "gaussian"."""
        return self._law.family

    @property
    def groups(self) -> list[str]:
        """The groups that have an effect, in the order of `draws["group_effect"]`."""
        return self._law.axes.get("group", [])

    @property
    def direction(self) -> Floats:
        """(n,) The mean objective at unit length, less any part that no decision could show."""
        return self._law.direction(self.draws)

    def summary(self, *, level: float = 0.9) -> pd.DataFrame:
        """A row for each coefficient, and then for κ or for each item's standard deviation.

        `lower` and `upper` bound the central interval of probability `level`, and `caveat` says
        what is not identified.
        """
        rows = with_noise(self._law.rows(self.draws), self.draws)
        labels = self._law.labels(self.items) + ["noise"] * ("noise" in self.draws)
        lower, upper = np.quantile(rows, central_interval(level), axis=(0, 1))
        columns = {"mean": rows.mean(axis=(0, 1)), "sd": rows.std(axis=(0, 1))}
        columns |= {"lower": lower, "upper": upper, **diagnose(rows)._asdict()}
        return pd.DataFrame(columns, index=labels).assign(caveat=self._caveats)

    def predict(
        self,
        programs: LinearPrograms | Decisions,
        *,
        features: ArrayLike | None = None,
        context: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        draws: int = 1000,
        seed: Seed = None,
        progress: bool = True,
    ) -> Forecast:
        """Forecast the decision in each program, from `draws` simulated objectives apiece.

        A fit with covariates needs them here too: `features` (T, n, p) and `context` (T, q), or
        those of `Decisions` or `read_programs`. One program, or one row, serves all T. The
        forecast is of the decisions themselves, without measurement noise.

        `groups` (T,) says who decides. A group of the fit gets its own effect. A new one, or None,
        gets a draw from the population, which all programs with its label share.

        Two forecasts with one seed use the same random numbers, so their difference is paired.
        """
        if not isinstance(programs, LinearPrograms | Decisions):
            raise InputError(
                f"Expected LinearPrograms or Decisions, not {type(programs).__name__}."
            )
        if groups is not None and not self.groups:
            warn("This fit has no groups, so those given change nothing.")
            groups = None
        given = self._given(programs, features, context, groups)
        law_of = self._law.of(self.draws, given)
        return simulate(given.programs, law_of, given.columns, draws, seed, progress)

    def log_score(self, data: Decisions, *, seed: Seed = 0, progress: bool = True) -> Floats:
        """(T,) The log posterior-predictive probability of each decision.

        Each is an importance-sampling estimate that aims at a standard error of 0.03, however
        rare the decision. Very rare ones among many items can fall short, and a warning says when
        the error seems to pass 0.2. For noisy decisions it is a log density, with an error of
        about 0.07.
        """
        require_vertices(data)
        given, noise = self._given(data), 0.0
        law_of = self._law.of(self.draws, given)
        if data.noise == ESTIMATE and "noise" not in self.draws:
            raise InputError("This fit did not estimate the noise, so give it as a number.")
        if data.noise:
            noise = self.draws["noise"].mean() if data.noise == ESTIMATE else data._noise_sd
        is_common = not self._law.axes
        return log_scores(data, law_of, is_common, given, noise, seed, progress)

    def coefficients(
        self,
        *,
        per: str | None = None,
        known: Mapping[str, float] | None = None,
        level: float = 0.9,
    ) -> pd.DataFrame:
        """The coefficients in real units, with central intervals of probability `level`.

        Args:
            per: A feature that is paid, such as "price", which gives willingness to pay in its
                units. Or an item, which gives rates of exchange for it.
            known: The true coefficients of some items or features. One sets the scale, and one
                more is needed for each equality that all decisions share, such as a power balance.

        Ratios have long tails, so prefer `median` to `mean`.
        """
        caveats = self._caveats
        return in_real_units(
            self._law, self.draws, self.items, self.sense, caveats, per, known, level
        )

    def plot(self, *, level: float = 0.9) -> "Figure":
        """Draw each coefficient with its interval, beside κ or the effects of covariates."""
        from siolib.plots.fits import posterior

        return posterior(self, level)

    def to_arviz(self) -> Any:
        """The draws as an InferenceData under ArviZ 0.x, and as a DataTree under 1.x."""
        from siolib.io.inference_data import to_arviz

        return to_arviz(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a netCDF file that `siolib.load` reads. An existing one is never half replaced."""
        from siolib.io.saved import save

        save(self, path)

    def __repr__(self) -> str:
        return f"{self._report()}\n{bulleted(self.notes)}"

    def _report(self) -> str:
        table = self.summary().rename(columns={"lower": "5%", "upper": "95%"})
        if not any(self._caveats):
            table = table.drop(columns="caveat")
        body = table.to_string(float_format="{:.3f}".format, formatters={"ess": "{:.0f}".format})
        return f"{self._heading}\n\n{body}\n"

    def _given(
        self,
        source: LinearPrograms | Decisions,
        features: ArrayLike | None = None,
        context: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Given:
        """The programs, with their own covariates and groups where none are given."""
        programs, columns = self._align(
            source.programs if isinstance(source, Decisions) else source
        )
        if groups is None and self.groups:
            groups = source.groups if isinstance(source, Decisions) else source._groups
        programs, names = with_groups(programs, groups)
        programs, covariates = with_covariates(programs, source._covariates, features, context)
        return Given(programs, columns, covariates, names and names * (len(programs) // len(names)))

    def _align(self, programs: LinearPrograms) -> tuple[LinearPrograms, Ints]:
        """The programs with named items, and where each item stands in this fit."""
        if programs.sense != self.sense:
            raise InputError(
                f"The fit has sense={self.sense!r}, but the programs have {programs.sense!r}."
            )
        if not len(programs):
            raise InputError("There are no programs: the selection is empty.")
        if not programs._names.items and set(programs._names.labels or ()) == set(self.items):
            programs = programs._with_items(programs._names.labels)
        if not (self._named and programs._names.items):
            n = len(self.items)
            programs = programs._sized(len(programs), n, "The fit")
            return programs._with_items(programs._names.items or self.items), np.arange(n)
        if unknown := [item for item in programs.items if item not in self.items]:
            raise InputError(
                f"The fit has not seen {listed(unknown)}; it has {listed(self.items)}."
            )
        return programs, np.array([self.items.index(item) for item in programs.items])


def assemble(
    data: Decisions,
    law: Law,
    draws: Draws,
    about: str,
    limits: list[Finding],
    sweeps: int,
    advice: str,
    notes: Iterable[str] = (),
    verdict: Verdict | None = None,
    interrupted: bool = False,
) -> Posterior:
    """Diagnose finished chains, warn about what is wrong, and wrap them up."""
    verdict, problems = verdict or law.verdict(draws), []
    if interrupted:
        problems.append(
            f"The fit was interrupted after {sweeps:,} sweeps. It holds the draws made so far, "
            "less the warm-up."
        )
    if not verdict.passed:
        problems.append(
            f"The chains have not converged ({verdict}; {verdict.targets}), so the intervals may "
            f"be wrong. {advice}"
        )
    for problem in problems + [limit.note for limit in limits if limit.from_data]:
        warn(problem, stacklevel=3)
    state, chains = "Converged" if verdict.passed else "NOT CONVERGED", len(law.typical(draws))
    state = f"INTERRUPTED. {state}" if interrupted else state
    groups = f" by {counted(len(law.axes['group']), 'group')}" if "group" in law.axes else ""
    heading = (
        f"{law.title} objective from {counted(len(data), 'decision')}{groups}; {about}.\n"
        f"Each decision was taken to {data._describe()}.\n"
        f"{state} after {counted(chains, 'chain')} of {sweeps:,} sweeps: {verdict}."
    )
    return Posterior(
        draws={name: read_only(values.copy()) for name, values in draws.items()},
        items=data.items,
        sense=data.programs.sense,
        converged=verdict.passed,
        interrupted=interrupted,
        notes=[*problems, *data.notes, *notes, *(limit.note for limit in limits)],
        _heading=heading,
        _named=data.programs._names.items is not None,
        _law=law,
        _caveats=caveats(limits, len(law.labels(data.items))) + [""] * ("noise" in draws),
    )
