"""Observed decisions, checked against their programs."""

from collections.abc import Iterable
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from siolib.base.arrays import (
    Bools,
    Floats,
    Rows,
    as_floats,
    first,
    positive_number,
    read_only,
    row_numbers,
    unit,
)
from siolib.base.errors import InputError, silenced, warn
from siolib.base.names import (
    counted,
    distinct_names,
    item_labels,
    listed,
    numbered,
    require_one_order,
)
from siolib.cones.batch import Cones
from siolib.decisions.integers import looks_integer
from siolib.decisions.noise import ESTIMATE, checked_noise, measure
from siolib.programs.arguments import BUDGET_HINT
from siolib.programs.linear import LinearPrograms, require_programs
from siolib.programs.problems import Columns, Covariates, require_finite
from siolib.programs.vertices import ROUNDING_HINT, Located, locate
from siolib.solvers.matrices import is_shared
from siolib.solvers.simplex import Boxed, optima


class Decisions:
    """T decisions, each an optimum of its program under a hidden objective.

    Args:
        programs: The T programs, or one that all decisions share.
        x: (T, n) quantities.
        items: n names, by default a DataFrame x's columns. They align forecasts and scores.
        resolution: x was rounded to this step, and is moved back to its vertex.
        noise: The standard deviation of a normal error on each quantity, or "estimate". x may
            then lie off its vertex, or a little outside the feasible set.
        features: (T, n, p) attributes of items, named by `feature_names`.
        context: (T, q) attributes of decisions, named by `context_names` or a DataFrame's columns.
        groups: (T,) who decided.
    """

    def __init__(
        self,
        programs: LinearPrograms,
        x: ArrayLike,
        *,
        items: Iterable[str] | None = None,
        resolution: float | None = None,
        noise: float | str | None = None,
        features: ArrayLike | None = None,
        context: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        feature_names: Iterable[str] | None = None,
        context_names: Iterable[str] | None = None,
    ) -> None:
        require_programs(programs)
        self.resolution = None if resolution is None else positive_number(resolution, "resolution")
        self.noise = checked_noise(noise)
        if self.resolution and self.noise:
            raise InputError("Give resolution or noise, not both: noise allows for rounding too.")
        labels, x = item_labels(x), np.atleast_2d(as_floats(x, "x"))
        if x.size == 0:
            raise InputError("There are no decisions: x has no rows.")
        if x.ndim > 2:
            raise InputError(f"x must be (T, n), not {x.shape}.")
        programs = programs._sized(len(x), x.shape[1], "x")
        own = programs._names.items
        items = (own or labels) if items is None else distinct_names(items, x.shape[1], "items")
        require_one_order({"x": labels, "items": items, "programs": own or programs._names.labels})
        self.programs = programs if items is None else programs._with_items(items)
        places = self.programs._names
        require_finite(x, "The quantity", places)
        self._covariates = Covariates(
            Columns.of("feature", features, feature_names, x.shape, places, programs._varies),
            Columns.of("context", context, context_names, x.shape[:1], places),
        )
        if programs._covariates:  # from `read_programs`; those given here replace them
            pairs = zip(self._covariates, programs._covariates, strict=True)
            self._covariates = Covariates(*(given if given.names else own for given, own in pairs))
            self.programs._covariates = None
        programs._require_room(len(x), x.shape[1], len(self.feature_names))
        self.groups = programs._groups if groups is None else self._groups(groups)
        self.programs._groups = None

        self._locate(x)
        self._notes: list[str] = []
        is_excused = self.noise or (resolution and self._located.is_vertex.all())
        if not is_excused and looks_integer(self.programs, x, self._located.active):
            self._caution(
                "Every quantity is a whole number and some decisions leave a resource unused, as "
                "in a knapsack. Integer programs are not modelled: the unused amount is read as a "
                "sign that nothing else was worth having, not that nothing else fitted."
            )

    @property
    def x(self) -> Floats:
        """(T, n) quantities, at their vertices when a resolution was given."""
        return self._located.x if self._measured is None else self._measured.x

    @property
    def nearest(self) -> Floats:
        """(T, n) With noise, the nearest vertices that a local search finds. Otherwise x."""
        return self._located.x

    @property
    def features(self) -> Floats | None:
        """(T, n, p) Attributes of the items, or None."""
        return self._covariates.features.values if self.feature_names else None

    @property
    def context(self) -> Floats | None:
        """(T, q) Attributes of the decisions, or None."""
        return self._covariates.context.values if self.context_names else None

    @property
    def feature_names(self) -> list[str]:
        """The p names; feature0, feature1, ... when none were given."""
        return list(self._covariates.features.names)

    @property
    def context_names(self) -> list[str]:
        """The q names; context0, context1, ... when none were given."""
        return list(self._covariates.context.names)

    @property
    def items(self) -> list[str]:
        """The items' names; x0, x1, ... when none were given."""
        return self.programs.items

    @property
    def labels(self) -> list[str]:
        """The decisions' names in their file; their positions when there was none."""
        return list(self.programs._names.decisions or numbered("", len(self)))

    @property
    def notes(self) -> list[str]:
        """What was assumed, changed or ignored on the way in."""
        notes, moved = list(self._notes), self._located.moved
        if self.resolution and (count := np.count_nonzero(moved > 1e-9 * self.resolution)):
            notes.append(
                f"Quantities were read as rounded to {self.resolution:g}: "
                f"{counted(count, 'decision')} moved to a vertex, by at most {moved.max():.2g}."
            )
        if count := np.count_nonzero(self._located.ambiguous):
            notes.append(
                f"Several vertices round to the quantities of {counted(count, 'decision')}. "
                "An objective that leads to any of them counts as explaining the decision."
            )
        return notes

    def __len__(self) -> int:
        return len(self.programs)

    def __getitem__(self, rows: Rows) -> "Decisions":
        index = row_numbers(rows, len(self))
        chosen = copy(self)
        chosen.programs = self.programs[index]
        chosen._located = Located(*(read_only(part[index]) for part in self._located))
        chosen._covariates = self._covariates.take(index)
        chosen._measured = None if self._measured is None else self._measured.take(index)
        chosen.groups = None if self.groups is None else read_only(self.groups[index])
        return chosen

    def __repr__(self) -> str:
        size = f"{counted(len(self), 'decision')} over {len(self.items)} items"
        return f"<Decisions: {size}; {self._describe()}>"

    def explained_by(self, c: ArrayLike, margin: float = 0.0) -> Bools:
        """(T,) Is x_t optimal under c? c is (n,) or (T, n), in the programs' own sense.

        Ties count as optimal. With a margin, v·c/|c| must also reach it for every unit inward
        facet normal v of the decision's cone, so any positive margin excludes ties.

        With noise, the question is whether an optimum under c lies within reach of x_t: the noise
        carries all but one decision in 1,000 less far.
        """
        programs, gains = self.programs._with_objectives(c)
        if len(programs) != len(self):
            raise InputError(f"c has {len(programs)} rows for {counted(len(self), 'decision')}.")
        if (zero := ~gains.any(axis=1)).any():
            place = programs._names.place(*first(zero))
            raise InputError(f"c is zero for {place}: it has no direction, and ties everything.")
        if as_floats(margin, "margin").ndim or not np.isfinite(margin):
            raise InputError(f"margin must be a finite number, not {margin!r}.")
        if (measured := self._measured) is not None:
            reach = measured.reach(self._noise_sd)
            best = optima(Boxed.of(programs._all), measured.side.copy(), unit(gains))
            best = np.where(np.isfinite(best), best, measured.vertex)
            ways = best, measured.vertex  # the nearest vertex stands in for tied optima
            found = [
                Decisions._exact(programs, x).explained_by(c, margin)
                & (measured.misfit(x) <= reach)
                for x in ways
            ]
            return np.any(found, axis=0)
        return self._cones().hold(unit(gains), margin)

    @classmethod
    def _exact(cls, programs: LinearPrograms, vertices: Floats) -> "Decisions":
        """Vertices that a solver found, about which no caution is due."""
        with silenced():
            return cls(programs, vertices)

    def _locate(self, x: Floats) -> None:
        self._measured = measure(self.programs, x, self.noise) if self.noise else None
        self._noise_sd = 0.0 if isinstance(self.noise, str) else self.noise or 0.0
        if self._measured is not None and self.noise == ESTIMATE:
            # A first estimate, which understates noise that is large.
            self._noise_sd = self._measured.typical_sd(self._measured.misfit(self._measured.vertex))
        # Noisy decisions are located at their nearest vertices.
        point = x if self._measured is None else self._measured.vertex
        self._located = Located(*map(read_only, locate(self.programs, point, self.resolution)))

    def _describe(self) -> str:
        noise = "unknown size" if self.noise == ESTIMATE else f"sd {self._noise_sd:g}"
        measured = f", and be measured with noise of {noise}" if self.noise else ""
        return self.programs._describe() + measured

    def _cones(self) -> Cones:
        return Cones(self.programs, self._located.active)

    def _caution(self, message: str) -> None:
        self._notes.append(message)
        warn(message, stacklevel=3)

    def _groups(self, groups: ArrayLike) -> NDArray[Any]:
        labels = np.array(groups)
        if labels.shape != (len(self),):
            raise InputError(f"groups must be ({len(self)},), not {labels.shape}.")
        if (missing := pd.isna(np.array(groups, dtype=object))).any():
            place = self.programs._names.place(*first(missing))
            raise InputError(f"The group of {place} is missing.")
        return read_only(labels)


def require_decisions(data: Decisions) -> None:
    if not isinstance(data, Decisions):
        raise InputError(
            f"Expected Decisions, not {type(data).__name__}: "
            "use Decisions(programs, x) or read_decisions(file)."
        )
    if not len(data):
        raise InputError("There are no decisions: the selection is empty.")


def require_no_covariates(data: Decisions) -> None:
    if names := data._covariates.labels:
        raise InputError(
            f"This estimator fits one fixed objective, and cannot use {listed(names)}. Leave them "
            f"out with columns={{{names[0]!r}: None}} (--column {names[0]}=), or with "
            "Decisions(data.programs, data.x)."
        )


def require_vertices(data: Decisions) -> None:
    """Refuse what a random objective cannot produce: no decisions, or one off a vertex."""
    require_decisions(data)
    if (off := ~data._located.is_vertex).any():
        rounded = f", even allowing for rounding to {data.resolution:g}" if data.resolution else ""
        A = data.programs._stored.A_ub
        rows_as_prices = is_shared(A) and A.shape[-2] == len(data) > 1
        rows_as_prices &= not data.programs._names.inequalities
        raise InputError(
            f"The quantities of {data.programs._names.place(*first(off))} are not at a vertex of "
            f"the feasible set{rounded} ({off.sum():,} of {len(data):,} decisions are not), and a "
            f"random objective picks only vertices. {ROUNDING_HINT} Otherwise a constraint or a "
            "bound may be missing."
            + "".join(f" {hint}" for hint in [BUDGET_HINT] * rows_as_prices + data._notes)
        )


def require_plain(data: Decisions) -> None:
    """Refuse what the paper's basic model does not have: noise and covariates."""
    require_vertices(data)
    require_no_covariates(data)
    if data.noise:
        raise InputError("This estimator needs exact decisions. fit_posterior allows for noise.")
