"""Decisions as users hold them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from siolib.base.arrays import (
    Bools,
    Floats,
    Ints,
    Rows,
    as_floats,
    first,
    positive_number,
    row_numbers,
)
from siolib.base.errors import InputError, warn
from siolib.base.names import (
    as_names,
    counted,
    item_labels,
    numbered,
    require_one_order,
    row_labels,
)
from siolib.cones.batch import Cones
from siolib.cones.solved import SolvedCones
from siolib.decisions.noise import checked_noise
from siolib.decisions.observations import Observations
from siolib.programs.linear import LinearPrograms, Programs, as_programs, problems_of
from siolib.programs.polyhedra import linear
from siolib.programs.problems import Columns, Covariates, Problems, checked_groups, require_finite
from siolib.solvers.matrices import Matrix, dense, once

LOOKS_INTEGER = (
    "Every quantity is a whole number and some decisions leave a resource unused, as in a "
    "knapsack. Integer programs are not modelled unless the items are marked, with integrality=1 "
    "or a column 'integer': the unused amount is read as a sign that nothing else was worth "
    "having, not that nothing else fitted."
)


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
        counts: (T,) how many identical decisions each row stands for.
        weights: (T,) survey weights, whose scale means nothing. With counts, a row's weight is
            that of each of its decisions. A row with a count or a weight of 0 is left out of fits
            and averages.
    """

    def __init__(
        self,
        programs: Programs,
        x: ArrayLike,
        *,
        items: Iterable[str] | None = None,
        resolution: float | None = None,
        noise: float | str | None = None,
        features: ArrayLike | None = None,
        context: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        counts: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        feature_names: Iterable[str] | None = None,
        context_names: Iterable[str] | None = None,
    ) -> None:
        problems = problems_of(programs)
        resolution = None if resolution is None else positive_number(resolution, "resolution")
        if (noise := checked_noise(noise)) and resolution:
            raise InputError("Give resolution or noise, not both: noise allows for rounding too.")
        theirs = problems.programs.names.index
        by_row = {"groups": groups, "counts": counts, "weights": weights}
        row_labels(x=x, programs=theirs, features=features, context=context, **by_row)
        labels, x = item_labels(x), np.atleast_2d(as_floats(x, "x"))
        if x.size == 0:
            raise InputError("There are no decisions: x has no rows.")
        if x.ndim > 2:
            raise InputError(f"x must be (T, n), not {x.shape}.")
        (T, n), own = x.shape, problems.programs.names
        forward = problems.programs.sized(T, n, "x")
        items = (own.items or labels) if items is None else as_names(items, n, "items")
        require_one_order({"x": labels, "programs": own.items or own.labels}, warns=True)
        require_one_order({"x": labels, "items": items, "programs": own.items or own.labels})
        forward = forward.with_names(items=items)
        require_finite(x, "The quantity", forward.names)

        given = Covariates(
            Columns.of("feature", features, feature_names, (T, n), forward.names, forward.varies),
            Columns.of("context", context, context_names, (T,), forward.names),
        )
        if len(problems) != T:  # the count of a shared program is not that of each decision
            problems = replace(problems, counts=None, weights=None).take(np.zeros(T, dtype=int))
        # `read_programs` finds covariates, groups, counts and weights. Those given replace them.
        pairs = zip(given, problems.covariates, strict=True)
        covariates = Covariates(
            *(old if old.names and not new.names else new for new, old in pairs)
        )
        forward.require_room(T, n, len(covariates.features.names))
        groups = problems.groups if groups is None else checked_groups(groups, forward)
        problems = Problems.of(forward, covariates, groups).weighted(
            problems.counts if counts is None else counts,
            problems.weights if weights is None else weights,
        )
        data = Observations.of(problems, x, resolution, noise)

        is_excused = noise or (resolution and data.located.is_vertex.all())
        if not is_excused and looks_integer(data.cones(), x):
            warn(LOOKS_INTEGER)
            data = data.with_notes(LOOKS_INTEGER)
        self._hold(data, type(programs))

    @staticmethod
    def from_rankings(
        ranks: ArrayLike, items: Iterable[str] | None = None, **covariates: Any
    ) -> "Decisions":
        """From (T, n) ranks: 1 is best, and NaN is below all that are ranked.

        An item's quantity is its points, n less its rank, or 0 if it is unranked. `covariates` are
        features, context, their names, groups, counts and weights, as for `Decisions`.
        """
        from siolib.discrete.rankings import ranked

        problems, x = ranked(ranks, items)
        return Decisions(as_programs(problems, Programs), x, **covariates)

    @staticmethod
    def from_routes(
        graph: Any, paths: Iterable[Any], features: Iterable[str] = (), **covariates: Any
    ) -> "Decisions":
        """From cheapest paths, each a list of nodes of a networkx DiGraph.

        The items are its edges, and `features` names their attributes. `covariates` are context,
        its names, groups, counts and weights, as for `Decisions`.
        """
        from siolib.discrete.routes import routed

        problems, x = routed(graph, paths, features)
        return Decisions(as_programs(problems, Programs), x, **covariates)

    def _hold(self, data: Observations, kind: type[Programs]) -> None:
        self._data, self.resolution, self.noise = data, data.resolution, data.noise
        self.programs: Any = as_programs(Problems.of(data.programs), kind)

    @property
    def x(self) -> Floats:
        """(T, n) quantities, at their vertices when a resolution was given."""
        return self._data.x

    @property
    def nearest(self) -> Floats:
        """(T, n) With noise, the nearest vertices that a local search finds. Otherwise x."""
        return self._data.located.x

    @property
    def groups(self) -> NDArray[Any] | None:
        return self._data.problems.groups

    @groups.setter
    def groups(self, groups: ArrayLike | None) -> None:
        labels = None if groups is None else checked_groups(groups, self._data.programs)
        self._data = replace(self._data, problems=replace(self._data.problems, groups=labels))

    @property
    def counts(self) -> Ints | None:
        """(T,) How many identical decisions each row stands for, or None."""
        return self._data.problems.counts

    @property
    def weights(self) -> Floats | None:
        """(T,) Survey weights, as they were given, or None."""
        return self._data.problems.weights

    @property
    def features(self) -> Floats | None:
        """(T, n, p) Attributes of the items, or None."""
        return self._data.covariates.features.values if self.feature_names else None

    @property
    def context(self) -> Floats | None:
        """(T, q) Attributes of the decisions, or None."""
        return self._data.covariates.context.values if self.context_names else None

    @property
    def feature_names(self) -> list[str]:
        """The p names; feature0, feature1, ... when none were given."""
        return list(self._data.covariates.features.names)

    @property
    def context_names(self) -> list[str]:
        """The q names; context0, context1, ... when none were given."""
        return list(self._data.covariates.context.names)

    @property
    def items(self) -> list[str]:
        """The items' names; x0, x1, ... when none were given."""
        return self._data.items

    @property
    def labels(self) -> list[str]:
        """The decisions' names in their file; their positions when there was none."""
        return list(self._data.programs.names.decisions or numbered("", len(self)))

    @property
    def notes(self) -> list[str]:
        """What was assumed, changed or ignored on the way in."""
        return self._data.notes

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, rows: Rows) -> "Decisions":
        return as_decisions(self._data.take(row_numbers(rows, len(self))), type(self.programs))

    def __repr__(self) -> str:
        size = f"{self._data.problems.how_many()} over {len(self.items)} items"
        return f"<Decisions: {size}; {self._data.describe()}>"

    def explained_by(self, c: ArrayLike, margin: float = 0.0) -> Bools:
        """(T,) Is x_t optimal under c? c is (n,) or (T, n), in the programs' own sense.

        Ties count as optimal. With a margin, v·c/|c| must also reach it for every unit inward
        facet normal v of the decision's cone, so any positive margin excludes ties.

        With noise, the question is whether an optimum under c lies within reach of x_t: the noise
        carries all but one decision in 1,000 less far.
        """
        programs, gains = self._data.programs.with_objectives(c)
        if len(programs) != len(self):
            raise InputError(f"c has {len(programs)} rows for {counted(len(self), 'decision')}.")
        if (zero := ~gains.any(axis=1)).any():
            place = programs.names.place(*first(zero))
            raise InputError(f"c is zero for {place}: it has no direction, and ties everything.")
        if as_floats(margin, "margin").ndim or not np.isfinite(margin):
            raise InputError(f"margin must be a finite number, not {margin!r}.")
        return self._data.explained_by(gains, margin)


def observations(data: Decisions) -> Observations:
    """What a user's decisions hold, which must not be nothing."""
    if not isinstance(data, Decisions):
        raise InputError(
            f"Expected Decisions, not {type(data).__name__}: "
            "use Decisions(programs, x) or read_decisions(file)."
        )
    if not len(data):
        raise InputError("There are no decisions: the selection is empty.")
    return data._data


def plain_observations(data: Decisions) -> Observations:
    """Refuse what the paper's basic model does not have: noise, covariates and weights."""
    seen = observations(data).unweighted()
    if isinstance(seen.cones(), SolvedCones):
        linear(seen.programs, "This estimator")
    seen.require_vertices()
    seen.require_no_covariates()
    if seen.noise:
        raise InputError("This estimator needs exact decisions. fit_posterior allows for noise.")
    return seen


def as_decisions(data: Observations, kind: type[Programs] = LinearPrograms) -> Decisions:
    """The other way: observations for a user to hold, with programs of this kind."""
    decisions = object.__new__(Decisions)
    decisions._hold(data, kind)
    return decisions


def problems_in(source: Programs | Decisions) -> Problems:
    if not isinstance(source, Programs | Decisions):
        raise InputError(f"Expected LinearPrograms or Decisions, not {type(source).__name__}.")
    return source._data.problems if isinstance(source, Decisions) else problems_of(source)


def looks_integer(cones: Cones, x: Floats) -> bool:
    """Whole quantities, beside a slack resource that a fraction of an item could have used."""
    if isinstance(cones, SolvedCones) or np.any(x != np.round(x)):
        return False
    A, b, _, _, _, upper = cones.constraints
    slack = ~cones.active[:, : b.shape[1]] & np.isfinite(b)
    return any(
        _could_bind(once(A), int(row), b[:, row], upper)[slack[:, row]].any()
        for row in np.flatnonzero(slack.any(axis=0))
    )


def _could_bind(A: Matrix, row: int, b: Floats, upper: Floats) -> Bools:
    """(T,) Is this row a resource that can run out, other than a whole limit on a count?"""
    use = dense(A[[row]]) if A.ndim == 2 else A[:, row]
    used = np.flatnonzero(use.any(axis=0))
    use, upper = use[:, used], upper[:, used]
    can_bind = (use * np.where(use > 0, upper, 0.0)).sum(axis=1) > b
    # A whole limit on a count has whole vertices by itself.
    price = use.max(axis=1, initial=0.0)
    with np.errstate(divide="ignore", invalid="ignore"):
        is_count = np.all((use == 0) | (price[:, None] == use), axis=1) & (b / price % 1 == 0)
    return can_bind & np.all(use >= 0, axis=1) & ~is_count
