"""A fitted posterior, and the questions that it answers."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from siolib.base.arrays import Floats, Seed, interval_ends, read_only
from siolib.base.errors import InputError, warn
from siolib.base.fits import Account, Caveat, Finding, Fit, caveats
from siolib.base.names import counted, listed
from siolib.data.decisions import Decisions
from siolib.data.identification import RecessionDirections
from siolib.data.requirements import checked_decisions
from siolib.fits.fitted import LEANS, Fitted
from siolib.fits.forecast import Forecast
from siolib.fits.score import log_scores
from siolib.models.family import family_named
from siolib.models.law import Law, with_noise
from siolib.models.model import Outcome
from siolib.problems.linear import LinearPrograms
from siolib.problems.programs import checked_programs
from siolib.sampling.diagnostics import diagnose

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class NamedDraws(dict[str, Floats]):
    """Says where to find the paper's parameters, in a fit that has none."""

    def __missing__(self, name: str) -> Floats:
        if name in ("mu", "kappa") and "covariance" in self:
            raise KeyError(
                f'{name} belongs to the von Mises-Fisher family, so fit with family="vmf". This '
                f"Gaussian fit has {listed(list(self), len(self))}."
            )
        raise KeyError(name)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Posterior(Fit):
    """The posterior of the objective's law, from `fit_posterior` or `load`. Print it to read it.

    Attributes:
        draws: Arrays (chain, draw, ...), in the problem's own sense. "intercept" (n),
            "feature_coef" (p) and "context_coef" (n, q) sum to the mean, beside "covariance" (n, n)
            and, with groups, "group_effect" (groups, n) and "group_covariance" (n, n). Random
            coefficients add "random_centre" (r), "random_covariance" (r, r) and, with groups,
            "group_coef" (groups, r). There is also "noise" when it was estimated, and "q" (n) and
            "gamma" (n) with diminishing returns. Under family="vmf" they are "mu" (n) and "kappa",
            or with covariates the three that then sum to κμ.
        items: The n names.
        sense: "max" or "min".
        converged: Is R-hat <= 1.01 and ESS >= 400 for every identified quantity, and did any
            approximation pass its own checks?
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
    _recession_directions: RecessionDirections
    _caveats: list[Caveat]

    def __post_init__(self) -> None:
        object.__setattr__(self, "draws", NamedDraws(self.draws))

    @property
    def family(self) -> str:
        """Its name, such as "vmf" or "gaussian"."""
        return self._law.family

    @property
    def groups(self) -> list[str]:
        """The groups that were fitted, in the order of "group_effect" and "group_coef"."""
        return self._law.axes.get("group", [])

    @property
    def direction(self) -> Floats:  # type: ignore[override]
        """(n,) The mean objective at unit length, less any part that no decision could show."""
        return self._law.direction(self.draws)

    def summary(self, *, level: float = 0.9) -> pd.DataFrame:
        """A row for each coefficient, and then for κ or for each item's standard deviation.

        `lower` and `upper` bound the central interval of probability `level`, and `caveat` says
        what is not identified.
        """
        rows = with_noise(self._law.rows(self.draws), self.draws)
        labels = self._law.labels(self.items) + (["noise"] if "noise" in self.draws else [])
        lower, upper = np.quantile(rows, interval_ends(level), axis=(0, 1))
        columns = {"mean": rows.mean(axis=(0, 1)), "sd": rows.std(axis=(0, 1))}
        columns |= {"lower": lower, "upper": upper, **diagnose(rows)._asdict()}
        return pd.DataFrame(columns, index=labels).assign(caveat=list(map(str, self._caveats)))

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
        One that leans on what the fit could not identify warns, and has a `caveat`.
        """
        problems = self._fitted.match(checked_programs(programs), features, context, groups)
        forecast = self._fitted.forecast(problems, draws, seed, progress)
        if self._fitted.leaning({"": problems}):
            forecast = replace(forecast, caveat=LEANS)
        if forecast.unbounded.any():
            t = int(forecast.unbounded.argmax())
            warn(
                f"Under some objectives a program is unbounded and has no decision: up to "
                f"{forecast.unbounded[t]:.1%} of them, for {problems.problem.names.place(t)}. The "
                "forecast describes the others, and its `unbounded` gives each share."
            )
        return forecast

    def log_score(self, data: Decisions, *, seed: Seed = 0, progress: bool = True) -> Floats:
        """(T,) The log posterior-predictive probability of each decision.

        Each is an importance-sampling estimate that aims at a standard error of 0.03, however
        rare the decision. Very rare ones among many items can fall short, and a warning says when
        the error seems to pass 0.2. For noisy decisions it is a log density, with an error of
        about 0.07. With diminishing returns it is the log density on the face that holds the
        decision, per unit of that face's own area.
        """
        return log_scores(self._fitted, checked_decisions(data), seed, progress)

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
        from siolib.questions.real_units import Units, in_real_units

        return in_real_units(self._fitted, self._caveats, Units(per, known), level)

    def tastes(
        self, *, per: str | None = None, by_group: bool = False, level: float = 0.9
    ) -> pd.DataFrame:
        """How the `random` coefficients differ between people, as medians with intervals.

        For each, the rows are five quantiles of the population and the share above 0. With
        `by_group` they are each group's own coefficient. `per`, a feature that is paid, divides by
        each person's own coefficient of it, which gives their willingness to pay.
        """
        from siolib.questions.tastes import tastes

        return tastes(self._fitted, self._caveats, per, by_group, level)

    def plot(self, *, level: float = 0.9, per: str | None = None) -> "Figure":
        """Draw each coefficient with its interval, beside κ or the effects of covariates.

        With `per`, draw them in its units, beside their spread over people if any is random.
        """
        from siolib.plots.fits import in_units, posterior

        return posterior(self, level) if per is None else in_units(self, per, level)

    def to_arviz(
        self, data: Decisions | None = None, *, seed: Seed = 0, progress: bool = True
    ) -> Any:
        """The draws as an InferenceData under ArviZ 0.x, and as a DataTree under 1.x.

        The fitted `data` add `log_likelihood`, `observed_data` and `posterior_predictive`, each
        with the variable "x", so that `arviz.loo` and `arviz.compare` work. If the predictive
        draws would pass 20 million numbers, all groups are thinned alike.
        """
        from siolib.io.inference_data import to_arviz

        return to_arviz(self._fitted, data, seed, progress)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a netCDF file that `siolib.load` reads. It replaces only a saved fit, and whole."""
        from siolib.io.saved import save_posterior

        save_posterior(self, path, self._heading, self._caveats)

    @property
    def _fitted(self) -> Fitted:
        return Fitted(
            self._law, self.draws, self.items, self.sense, self._named, self._recession_directions
        )

    def _account(self) -> Account:
        table = self.summary().rename(columns={"lower": "5%", "upper": "95%"})
        if not any(self._caveats):
            table = table.drop(columns="caveat")
        body = table.to_string(float_format="{:.3f}".format, formatters={"ess": "{:.0f}".format})
        facts = {"converged": self.converged, "interrupted": self.interrupted}
        return Account(self.family, self._heading, body, facts)


def fitted(post: object) -> Fitted:
    """The law that a user's fit holds, for questions that only a posterior answers."""
    if isinstance(post, Fit) and not isinstance(post, Posterior) and hasattr(post, "predict"):
        raise InputError(
            "This needs a fit from fit_posterior: one by moments has no draws to give intervals or "
            "probabilities. Use its predict(), whose forecasts are paired when they share a seed."
        )
    if not isinstance(post, Posterior):
        raise InputError(
            f"Expected a fit from fit_posterior, not {type(post).__name__}. A robust fit has one "
            "objective and no probabilities: use programs.solve(fit.direction)."
        )
    return post._fitted


def assemble(
    data: Decisions,
    law: Law,
    outcome: Outcome,
    *,
    about: str,
    findings: list[Finding],
    recession_directions: RecessionDirections,
    notes: Iterable[str],
) -> Posterior:
    """Warn about what is wrong with a finished fit, and wrap it up."""
    draws, verdict, interrupted = outcome.draws, outcome.verdict, outcome.interrupted
    problems, converged = list(outcome.doubts), verdict.passed and not outcome.doubts
    advice = outcome.advice
    if interrupted:
        advice = "Fit again, and let them finish."
        problems.append(
            f"The fit was interrupted after {outcome.how}. It holds the draws made so far, "
            "less the warm-up."
        )
    if not verdict.passed:
        problems.append(
            f"The chains have not converged ({verdict}; {verdict.targets}), so the intervals may "
            f"be wrong. {advice}"
        )
    for problem in problems:
        warn(problem)

    state, chains = "Converged" if converged else "NOT CONVERGED", len(law.typical(draws))
    state = f"INTERRUPTED. {state}" if interrupted else state
    groups = f" by {counted(len(law.axes['group']), 'group')}" if "group" in law.axes else ""
    title = family_named(law.family).title
    heading = (
        f"{title[0].upper()}{title[1:]} objective from {data._how_many()}{groups}; "
        f"{about}.\nEach decision was taken to {law.describe(data._describe())}.\n"
        f"{state} after {counted(chains, 'chain')} of {outcome.how}: {verdict}."
    )
    marks = caveats(findings, len(law.item_of()))
    named = data.problem.names.items is not None
    fit = Fitted(law, draws, data.items, data.problem.sense, named, recession_directions)
    return Posterior(
        draws={name: read_only(values.copy()) for name, values in draws.items()},
        items=data.items,
        sense=data.problem.sense,
        converged=converged,
        interrupted=interrupted,
        notes=[*problems, *data.notes, *notes, *(finding.note for finding in findings)],
        _heading=heading,
        _named=named,
        _law=law,
        _recession_directions=fit.with_edge(data),
        _caveats=[*marks, Caveat.NONE] if "noise" in draws else marks,
    )
