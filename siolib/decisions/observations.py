"""Decisions as the estimators take them: checked, and located in their feasible sets."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from siolib.base.arrays import Bools, Floats, Ints, first, read_only, unit
from siolib.base.errors import InputError
from siolib.base.names import counted, listed, numbered
from siolib.cones.batch import Cones
from siolib.cones.solved import SolvedCones
from siolib.decisions.noise import ESTIMATE, Measured, Noise, measure
from siolib.programs.forward import ForwardProblem, Located
from siolib.programs.polyhedra import linear
from siolib.programs.problems import Covariates, Problems
from siolib.programs.vertices import BUDGET_HINT, DIMINISHING_HINT, ROUNDING_HINT
from siolib.solvers.highs import RESCALE_HINT
from siolib.solvers.matrices import is_shared
from siolib.solvers.simplex import Boxed, optima

BETWEEN_HINT = (
    "No objective explains a decision that lies between other feasible ones, since one of those is "
    "always as good. fit_robust and fit_moments allow for a few."
)


@dataclass(frozen=True, eq=False)
class Observations:
    """T decisions with their problems. Noisy ones are `located` at their nearest vertices."""

    problems: Problems
    located: Located
    resolution: float | None = None
    noise: Noise = None
    measured: Measured | None = None
    noise_sd: float = 0.0  # as given, or a first estimate
    assumed: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, problems: Problems, x: Floats, resolution: float | None = None, noise: Noise = None
    ) -> "Observations":
        measured, sd = None, 0.0
        if noise:
            measured = measure(linear(problems.programs, "noise="), x, noise)
            x = measured.vertex
            # The nearest vertices understate noise that is large.
            sd = measured.typical_sd(measured.misfit(x)) if isinstance(noise, str) else noise
        located = Located(*map(read_only, problems.programs.locate(x, resolution)))
        return cls(problems, located, resolution, noise, measured, sd)

    def __len__(self) -> int:
        return len(self.problems)

    def take(self, rows: Ints) -> "Observations":
        located = Located(*(read_only(part[rows]) for part in self.located))
        measured = None if self.measured is None else self.measured.take(rows)
        return replace(self, problems=self.problems.take(rows), located=located, measured=measured)

    def counted(self) -> "Observations":
        """Without the rows whose count or weight is 0."""
        kept = np.flatnonzero(self.problems.mass)
        return self if len(kept) == len(self) else self._sample(kept)

    def repeated(self) -> "Observations":
        """With a row for each decision that is counted, and so no counts."""
        if (counts := self.problems.counts) is None:
            return self
        total, features = int(counts.sum()), len(self.covariates.features.names)
        try:
            self.programs.require_room(total, self.programs.n, features)
        except InputError:
            raise InputError(
                f"The counts add up to {total:,} decisions, too many for a method that needs a row "
                "for each. fit_posterior's default method does not. Or use a sample of them."
            ) from None
        each = self._sample(np.arange(len(self)).repeat(counts))
        return replace(each, problems=replace(each.problems, counts=None))

    def _sample(self, rows: Ints) -> "Observations":
        """These rows as if they were all the data, but messages still name the user's rows."""
        labels = self.programs.names.decisions or numbered("", len(self))
        problems = replace(self.problems, programs=self.programs.with_names(decisions=labels))
        some = replace(self, problems=problems).take(rows)
        if some.measured is None or self.noise != ESTIMATE:
            return some
        misfit = some.measured.misfit(some.located.x)
        return replace(some, noise_sd=some.measured.typical_sd(misfit))

    def without_features(self, which: Bools) -> "Observations":
        """With these features at zero."""
        if not which.any():
            return self
        features, context = self.covariates
        covariates = Covariates(features._replace(values=features.values * ~which), context)
        return replace(self, problems=replace(self.problems, covariates=covariates))

    def with_notes(self, *notes: str) -> "Observations":
        return replace(self, assumed=(*self.assumed, *notes))

    @property
    def programs(self) -> ForwardProblem:
        return self.problems.programs

    @property
    def covariates(self) -> Covariates:
        return self.problems.covariates

    @property
    def items(self) -> list[str]:
        return self.programs.items

    @property
    def x(self) -> Floats:
        return self.located.x if self.measured is None else self.measured.x

    @property
    def notes(self) -> list[str]:
        """What was assumed, changed or ignored on the way in."""
        notes, moved = list(self.assumed), self.located.moved
        if self.resolution and (count := np.count_nonzero(moved > 1e-9 * self.resolution)):
            notes.append(
                f"Quantities were read as rounded to {self.resolution:g}: "
                f"{counted(count, 'decision')} moved to a vertex, by at most {moved.max():.2g}."
            )
        if count := np.count_nonzero(self.located.ambiguous):
            notes.append(
                f"Several vertices round to the quantities of {counted(count, 'decision')}. "
                "An objective that leads to any of them counts as explaining the decision."
            )
        return notes

    def cones(self) -> Cones:
        return self._cones

    @cached_property
    def _cones(self) -> Cones:
        return self.programs.cones(self.located)

    def __getstate__(self) -> dict[str, object]:
        """Without the cones, whose views would be written out in full."""
        return {name: value for name, value in vars(self).items() if name != "_cones"}

    @cached_property
    def is_vertex(self) -> Bools:
        """(T,) Is each decision the only optimum under some objective?"""
        cones, found = self.cones(), self.located.is_vertex
        return found & cones.explainable() if isinstance(cones, SolvedCones) else found

    @property
    def off_vertex_hint(self) -> str:
        return BETWEEN_HINT if isinstance(self.cones(), SolvedCones) else ROUNDING_HINT

    def explained_by(self, gains: Floats, margin: float = 0.0) -> Bools:
        """See `Decisions.explained_by`. There is a row of gains for each decision."""
        if (measured := self.measured) is None:
            cones = self.cones()
            return cones.hold(unit(gains), margin) if margin else cones.hold_in_any_units(gains)
        best = optima(Boxed.of(linear(self.programs).dense), measured.side.copy(), unit(gains))
        best = np.where(np.isfinite(best), best, measured.vertex)
        found = [
            Observations.of(self.problems, x).explained_by(gains, margin)
            & (measured.misfit(x) <= measured.reach(self.noise_sd))
            for x in (best, measured.vertex)  # the nearest vertex stands in for tied optima
        ]
        return np.any(found, axis=0)

    def describe(self) -> str:
        noise = "unknown size" if self.noise == ESTIMATE else f"sd {self.noise_sd:g}"
        measured = f", and be measured with noise of {noise}" if self.noise else ""
        return self.programs.describe() + measured

    def require_no_covariates(self) -> None:
        if names := self.covariates.labels:
            counts = "" if self.problems.counts is None else ", counts=data.counts"
            raise InputError(
                f"This estimator fits one fixed objective, and cannot use {listed(names)}. Leave "
                f"them out with columns={{{names[0]!r}: None}} (--column {names[0]}=), or with "
                f"Decisions(data.programs, data.x{counts})."
            )

    def unweighted(self, who: str = "This estimator") -> "Observations":
        """`repeated`, for a method to which all decisions are alike. It refuses weights."""
        if self.problems.weights is not None:
            raise InputError(
                f"{who} cannot use survey weights, and only fit_posterior's default method fits "
                "them. To do without, leave out weights=, or drop their column, as with "
                "columns={'weight': None} (--column weight=)."
            )
        return self.repeated()

    def require_matched_units(self) -> None:
        """Past this ratio, rounding error blurs the cones. One row's are exact for longer."""
        units, is_single = (cones := self.cones()).units, cones.constraints.row_count == 1
        if units.max() > (1e10 if is_single else 1e7) * units.min():
            small, large = (
                self.programs.names.item(int(i)) for i in (units.argmin(), units.argmax())
            )
            raise InputError(
                f"The constraints' coefficients of {small} are {units.max() / units.min():.0e} "
                f"times those of {large}, which is too far apart for a reliable fit. {RESCALE_HINT}"
            )

    def require_vertices(self) -> None:
        """Refuse what a random objective cannot produce: a decision off a vertex."""
        self.require_matched_units()
        if not (off := ~self.is_vertex).any():
            return
        rounded = f", even allowing for rounding to {self.resolution:g}" if self.resolution else ""
        names, A, hints = self.programs.names, self.cones().constraints.A_ub, self.assumed
        if is_shared(A) and A.shape[-2] == len(self) > 1 and not names.inequalities:
            hints = BUDGET_HINT, *hints
        problem = (
            f"The quantities of {names.place(*first(off))} are not at a vertex of the feasible "
            f"set{rounded} ({off.sum():,} of {len(self):,} decisions are not), and a random "
            f"objective picks only vertices. {self.off_vertex_hint} Otherwise a constraint or a "
            "bound may be missing."
        )
        if off.mean() > 0.5:
            hints = *hints, DIMINISHING_HINT
        raise InputError(" ".join([problem, *hints]))
