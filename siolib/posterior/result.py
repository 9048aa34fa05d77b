"""A fitted posterior, and the questions that it answers."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from siolib import vmf
from siolib.arrays import Floats, Ints, Seed, central_interval, read_only, unit
from siolib.decisions import Decisions, require_vertices
from siolib.errors import InputError, warn
from siolib.names import bulleted, counted, listed
from siolib.posterior.diagnostics import LEAST_ESS, MOST_R_HAT, diagnose
from siolib.posterior.forecast import Forecast, simulate
from siolib.posterior.identification import findings, monitored, reported
from siolib.posterior.parameters import Prior
from siolib.posterior.score import log_probabilities
from siolib.programs import LinearPrograms
from siolib.unseen import seen_part

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Posterior:
    """The posterior of the objective's law, from `fit_posterior` or `load`. Print it to read it.

    Attributes:
        draws: "mu" (chain, draw, n), in the problem's own sense, and "kappa" (chain, draw).
        items: The n names.
        sense: "max" or "min".
        converged: Is R-hat <= 1.01 and ESS >= 400 for every identified quantity?
        notes: What was assumed, what went wrong and what is not identified.
    """

    draws: dict[str, Floats]
    items: list[str]
    sense: str
    converged: bool
    notes: list[str]
    _heading: str
    _named: bool
    _unseen: Floats
    _caveats: list[str]

    @property
    def direction(self) -> Floats:
        """(n,) The mean objective at unit length, less any part that no decision could show."""
        mu, kappa = self._pooled()
        mean = vmf.mean_lengths(len(self.items), kappa) @ mu
        return unit(seen_part(unit(mean), self._unseen))

    def summary(self, *, level: float = 0.9) -> pd.DataFrame:
        """A row for each item's coefficient in μ, and one for κ.

        `lower` and `upper` bound the central interval of probability `level`, and `caveat` says
        what is not identified.
        """
        rows = reported(self.draws["mu"], self.draws["kappa"], self._unseen)
        lower, upper = np.quantile(rows, central_interval(level), axis=(0, 1))
        columns = {"mean": rows.mean(axis=(0, 1)), "sd": rows.std(axis=(0, 1))}
        columns |= {"lower": lower, "upper": upper, **diagnose(rows)._asdict()}
        return pd.DataFrame(columns, index=[*self.items, "kappa"]).assign(caveat=self._caveats)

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

        Two forecasts with one seed use the same objectives, so their difference is paired.
        """
        if any(part is not None for part in (features, context, groups)):
            warn("This fit has no features, context or groups, so those given change nothing.")
        if isinstance(programs, Decisions):
            programs = programs.programs
        if not isinstance(programs, LinearPrograms):
            raise InputError(
                f"Expected LinearPrograms or Decisions, not {type(programs).__name__}."
            )
        programs, columns = self._align(programs)
        mu, kappa = self._pooled()
        return simulate(programs, programs._sign * mu, kappa, columns, draws, seed, progress)

    def log_score(self, data: Decisions, *, seed: Seed = 0, progress: bool = True) -> Floats:
        """(T,) The log posterior-predictive probability of each decision.

        Each is an importance-sampling estimate with a standard error of about 0.03 or less,
        however rare the decision; a warning names those that are less precise.
        """
        require_vertices(data)
        programs, columns = self._align(data.programs)
        mu, kappa = self._pooled()
        return log_probabilities(data, programs._sign * mu, kappa, columns, seed, progress)

    def plot(self, *, level: float = 0.9) -> "Figure":
        """Draw each coefficient with its interval, beside the posterior of κ."""
        from siolib import plots

        return plots.posterior(self, level)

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

    def _pooled(self) -> tuple[Floats, Floats]:
        return self.draws["mu"].reshape(-1, len(self.items)), self.draws["kappa"].ravel()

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
    mu: Floats,
    kappa: Floats,
    prior: Prior,
    unseen: Floats,
    sweeps: int,
    advice: str,
    notes: Iterable[str] = (),
) -> Posterior:
    """Diagnose finished chains, warn about what is wrong, and wrap them up."""
    diagnostics = diagnose(monitored(mu, kappa, unseen))
    limits = findings(data, kappa, prior, unseen)
    problems = []
    if not diagnostics.passed:
        problems.append(
            f"The chains have not converged ({diagnostics}; the targets are {MOST_R_HAT} and "
            f"{LEAST_ESS}), so the intervals may be wrong. {advice}"
        )
    for problem in problems + [limit.note for limit in limits if limit.from_data]:
        warn(problem, stacklevel=3)
    caveats = [
        next((limit.caveat for limit in limits if limit.rows[row]), "")
        for row in range(len(data.items) + 1)
    ]
    state = "Converged" if diagnostics.passed else "NOT CONVERGED"
    heading = (
        f"Von Mises-Fisher objective from {counted(len(data), 'decision')}; kappa's prior is "
        f"{prior}.\nEach decision was taken to {data.programs._describe()}.\n"
        f"{state} after {counted(len(mu), 'chain')} of {sweeps:,} sweeps: {diagnostics}."
    )
    return Posterior(
        draws={"mu": read_only(mu.copy()), "kappa": read_only(kappa.copy())},
        items=data.items,
        sense=data.programs.sense,
        converged=diagnostics.passed,
        notes=[*problems, *data.notes, *notes, *(limit.note for limit in limits)],
        _heading=heading,
        _named=data.programs._names.items is not None,
        _unseen=unseen,
        _caveats=caveats,
    )
