"""Decisions as users hold them."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from siolib.base.arrays import (
    Bools,
    Floats,
    Index,
    Ints,
    as_floats,
    first,
    positive_number,
    read_only,
    real_number,
    unit,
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
from siolib.data.noise import ESTIMATE, Measured, Noise, checked_noise, measure
from siolib.problems.covariates import Columns, Covariates, require_finite
from siolib.problems.cuts import Solved
from siolib.problems.forward import ForwardProblem, Located
from siolib.problems.linear import LinearPrograms
from siolib.problems.polyhedra import Polyhedra, linear
from siolib.problems.programs import Programs, checked_amounts, checked_groups, checked_programs
from siolib.problems.rankings import ranked
from siolib.problems.routes import routed
from siolib.problems.user_solver import SolverPrograms
from siolib.solvers.matrices import Matrix, dense, once
from siolib.solvers.simplex import Boxed

LOOKS_INTEGER = (
    "Every quantity is a whole number and some decisions leave a resource unused, as in a "
    "knapsack. Integer programs are not modelled unless the items are marked, with integrality=1 "
    "or a column 'integer': the unused amount is read as a sign that nothing else was worth "
    "having, not that nothing else fitted."
)


class Decisions(Programs):
    """T decisions, each an optimum of its program under a hidden objective.

    Indexing by a slice, a mask or positions gives those decisions. They can be given wherever
    programs are expected, and then bring their covariates, groups, counts and weights.

    Parameters
    ----------
    programs : LinearPrograms, SolverPrograms or Decisions
        The T programs, or one that all decisions share.
    x : array_like of shape (T, n)
        The quantities.
    items : list of str, optional
        The n names, by default a DataFrame x's columns. They align forecasts and scores.
    resolution : float, optional
        x was rounded to this step, and is moved back to its vertex.
    noise : float or "estimate", optional
        The standard deviation of a normal error on each quantity. x may then lie off its vertex,
        or a little outside the feasible set.
    features : array_like of shape (T, n, p), optional
        Attributes of the items.
    context : array_like of shape (T, q), optional
        Attributes of the decisions.
    groups : array_like of shape (T,), optional
        Who decided.
    counts : array_like of shape (T,), optional
        How many identical decisions each row stands for.
    weights : array_like of shape (T,), optional
        Survey weights, whose scale means nothing. With counts, a row's weight is that of each of
        its decisions. A row with a count or a weight of 0 is left out of fits and averages.
    feature_names, context_names : list of str, optional
        The p and the q names. Those of the context are by default a DataFrame's columns.

    Attributes
    ----------
    groups, counts, weights : ndarray of shape (T,) or None
        As given. Only `groups` can be assigned to.
    resolution, noise
        As given.

    Notes
    -----
    A constraint is active when moving each quantity by 1e-6 + 1e-7 |x| could make it tight, so
    scaling or repeating a row changes nothing. A `resolution` adds half a step to that. If several
    vertices round to x, the decision gets the cone that spans all of theirs, and a note says so.

    `noise` allows for rounding too, so it is not combined with `resolution`. A given sd refuses a
    decision that would be infeasible even if each quantity moved by 7 sd. Quantities that lie
    inside their bounds far more often than outside are refused by the fits, since they suggest
    diminishing returns.

    `len`, slices, forecasts and scores go by rows, whatever the counts. Where a fit repeats the
    counted rows, they must be within the size limits. All decisions of a group need one weight.

    The labels of a frame or a Series are matched to the items by name. If none is an item's name,
    they are matched by position, with a warning. Two arguments with the same labels in different
    orders are refused.

    Examples
    --------
    >>> import siolib as sio
    >>> shop = sio.LinearPrograms.budget([[1, 2], [4, 2], [1, 1]], 4)
    >>> data = sio.Decisions(shop, [[4, 0], [0, 2], [0, 4]], items=["tea", "jam"])
    >>> data[1:]
    <Decisions: 2 decisions over 2 items; maximise c·x subject to the budget and x >= 0>
    """

    located: Located  # noisy decisions are at their nearest vertices
    resolution: float | None = None
    noise: Noise = None
    measured: Measured | None = None
    noise_sd: float = 0.0  # as given, or a first estimate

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
        problem = checked_programs(programs).problem
        resolution = None if resolution is None else positive_number(resolution, "resolution")
        noise = checked_noise(noise)
        if noise and resolution:
            raise InputError("Give resolution or noise, not both: noise allows for rounding too.")
        by_row = {"groups": groups, "counts": counts, "weights": weights}
        row_labels(x=x, programs=problem.names.index, features=features, context=context, **by_row)
        problem, x = _checked_quantities(problem, x, items)
        T, n = x.shape

        # What is given replaces what the programs bring, as those of `read_programs` do.
        if len(programs) != T:  # the count of a shared program is not that of each decision
            programs = programs._replace(counts=None, weights=None)._take(np.zeros(T, int))
        given = (
            Columns.of("feature", features, feature_names, (T, n), problem.names, problem.varies),
            Columns.of("context", context, context_names, (T,), problem.names),
        )
        pairs = zip(given, programs.covariates, strict=True)
        covariates = Covariates(
            *(old if old.names and not new.names else new for new, old in pairs)
        )
        problem.require_room(T, n, len(covariates.features.names))
        super().__init__(
            problem,
            covariates=covariates,
            groups=programs.groups if groups is None else checked_groups(groups, problem),
            counts=programs.counts if counts is None else checked_amounts(counts, "count", problem),
            weights=programs.weights
            if weights is None
            else checked_amounts(weights, "weight", problem),
            reading=programs.reading,
            written=programs.written if features is None and context is None else {},
            **_locate(problem, x, resolution, noise),
        )
        is_stated = problem.names.says_whole or self._is_solved
        is_excused = noise or is_stated or (resolution and self.located.is_vertex.all())
        if not is_excused and _looks_integer(self._cones, x):
            warn(LOOKS_INTEGER)
            vars(self)["assumed"] = (LOOKS_INTEGER,)

    @staticmethod
    def from_rankings(
        ranks: Any, items: Iterable[str] | None = None, *, shown: Any = None, **covariates: Any
    ) -> "Decisions":
        """Make decisions from rankings, best-worst answers or paired comparisons.

        An item's quantity is its points: the number of items shown that rank below it.

        Parameters
        ----------
        ranks : array_like of shape (T, n), or T lists of names
            1 is best, and NaN is below all that are ranked. Equal ranks are a tie, whose order is
            unknown, so a best-worst answer is 1, 2, 2, 4. A list runs from the best down, and
            holds a tie as a set of names.
        items : list of str, optional
            The n names, by default a DataFrame's columns, or the lists' names in sorted order.
        shown : array_like of bool of shape (T, n), or T lists of names, optional
            What each person saw. The default is every item.
        **covariates
            Features, context, their names, groups, counts and weights, as for `Decisions`.

        Returns
        -------
        Decisions

        Notes
        -----
        Numbers are always read as ranks, so 2, 3, 1 gives the first item rank 2. To say that item 2
        is best, give the names as text. Ties may be numbered as 1 2 2 4, 1 2 2 3, 1 3 3 4 or 1 2.5
        2.5 4. A gap, as in 1, 3, NaN, is refused.

        Adding one number to all values changes no ranking, so a fit reports each as a gap from
        their average. A forecast has the ties and the items shown of the row that it is for.
        Rankings with a tie above last place have no `to_arviz(data)` and no `margin`.

        Examples
        --------
        >>> import siolib as sio
        >>> sio.Decisions.from_rankings([[2, 1, 3], [1, None, None]]).x.tolist()
        [[1.0, 2.0, 0.0], [2.0, 0.0, 0.0]]
        >>> pairs = [["tea", "jam"], ["oats", "tea"]]
        >>> sio.Decisions.from_rankings(pairs, ["tea", "jam", "oats"], shown=pairs).x.tolist()
        [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]
        """
        has_features = covariates.get("features") is not None
        return Decisions(*ranked(ranks, items, shown, has_features), **covariates)

    @staticmethod
    def from_routes(
        graph: Any, paths: Iterable[Any], features: Iterable[str] = (), **covariates: Any
    ) -> "Decisions":
        """Make decisions from cheapest routes. The items are the edges.

        Parameters
        ----------
        graph : networkx graph
            Of any of the four kinds. An undirected road is an edge each way.
        paths : list of list
            The nodes of each route in order, or its edges, such as (u, v, key). Between nodes with
            parallel roads, a trip takes the one whose attribute "length" is least.
        features : list of str, optional
            The names of the edges' attributes that explain their costs.
        **covariates
            Context, its names, groups, counts and weights, as for `Decisions`.

        Returns
        -------
        Decisions

        Notes
        -----
        If every path is a list of edges (u, v, key), each parallel road is an item, whose name ends
        in its key unless that is 0. `concatenate` joins trips on one graph, even if its attributes
        changed between them.

        A cheapest route never visits a node twice. If real trips circle a block to avoid a turn,
        make each road a node and each turn an edge, as `networkx.line_graph` does.

        A fit by moments forecasts a road that it has not seen from that road's features, if it is
        lognormal or has `intercepts=False`. Other fits refuse a new road, since nothing gives its
        own effect.

        Examples
        --------
        >>> import networkx as nx
        >>> import siolib as sio
        >>> roads = nx.DiGraph([("a", "b"), ("a", "c"), ("b", "c")])
        >>> data = sio.Decisions.from_routes(roads, [["a", "b", "c"], ["a", "c"]])
        >>> data.items
        ['a -> b', 'a -> c', 'b -> c']
        >>> data.x.tolist()
        [[1.0, 0.0, 1.0], [0.0, 1.0, 0.0]]
        """
        programs, x = routed(graph, paths, features)
        return Decisions(programs, x, **covariates)._with_notes(*programs.assumed)

    @property
    def programs(self) -> Any:
        """The T programs, without covariates, groups, counts or weights."""
        if isinstance(self.problem, Polyhedra):
            return LinearPrograms._of(self.problem)
        return (SolverPrograms if self._is_solved else Programs)._of(self.problem)

    @property
    def x(self) -> Floats:
        """(T, n) quantities, at their vertices when a resolution was given."""
        return self.located.x if self.measured is None else self.measured.x

    @property
    def nearest(self) -> Floats:
        """(T, n) With noise, the nearest vertices that a local search finds. Otherwise x."""
        return self.located.x

    @property
    def features(self) -> Floats | None:
        """(T, n, p) Attributes of the items, or None."""
        return self.covariates.features.values if self.feature_names else None

    @property
    def context(self) -> Floats | None:
        """(T, q) Attributes of the decisions, or None."""
        return self.covariates.context.values if self.context_names else None

    @property
    def feature_names(self) -> list[str]:
        """The p names; feature0, feature1, ... when none were given."""
        return list(self.covariates.features.names)

    @property
    def context_names(self) -> list[str]:
        """The q names; context0, context1, ... when none were given."""
        return list(self.covariates.context.names)

    @property
    def labels(self) -> list[str]:
        """The decisions' names in their file; their positions when there was none."""
        return list(self.problem.names.decisions or numbered("", len(self)))

    @property
    def notes(self) -> list[str]:
        """What was assumed, changed or ignored on the way in."""
        notes = super().notes
        moved = self.located.moved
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

    def __getstate__(self) -> dict[str, object]:
        """Without what is cached, which a changed copy must find again."""
        cached = "_cones", "_is_vertex"
        return {name: value for name, value in vars(self).items() if name not in cached}

    def __repr__(self) -> str:
        size = f"{self._how_many()} over {len(self.items)} items"
        return f"<Decisions: {size}; {self._describe()}>"

    def explained_by(self, c: ArrayLike, margin: float = 0.0) -> Bools:
        """Say whether each decision is optimal under an objective. Ties count as optimal.

        With noise, the question is whether an optimum under c lies within reach of the decision:
        the noise carries all but one decision in 1,000 less far.

        Parameters
        ----------
        c : array_like of shape (n,) or (T, n)
            One objective, or one for each decision, in the programs' own sense.
        margin : float
            v·c/|c| must also reach this for every unit inward facet normal v of the decision's
            cone, so any positive margin excludes ties.

        Returns
        -------
        ndarray of bool, of shape (T,)

        Examples
        --------
        >>> import siolib as sio
        >>> data = sio.Decisions(sio.LinearPrograms.budget([1, 2], 2), [[2, 0], [0, 1]])
        >>> data.explained_by([1, 1]).tolist()
        [True, False]
        >>> data.explained_by([1, 2]).tolist(), data.explained_by([1, 2], margin=0.01).tolist()
        ([True, True], [False, False])
        """
        problem, gains = self.problem.with_objectives(c)
        if len(problem) != len(self):
            raise InputError(f"c has {len(problem)} rows for {counted(len(self), 'decision')}.")
        if (zero := ~gains.any(axis=1)).any():
            place = problem.names.place(*first(zero))
            raise InputError(f"c is zero for {place}: it has no direction, and ties everything.")
        margin = real_number(margin, "margin")
        if (measured := self.measured) is None:
            return self._cones.hold(gains, margin)
        best = Boxed.of(linear(problem).dense).optima(measured.side.copy(), unit(gains))
        best = np.where(np.isfinite(best), best, measured.vertex)
        by_best, by_nearest = (  # the nearest vertex stands in for tied optima
            self._at(x).explained_by(problem.sign * gains, margin)
            & (measured.misfit(x) <= measured.reach(self.noise_sd))
            for x in (best, measured.vertex)
        )
        return by_best | by_nearest

    def _describe(self) -> str:
        noise = "unknown size" if self.noise == ESTIMATE else f"sd {self.noise_sd:g}"
        measured = f", and be measured with noise of {noise}" if self.noise else ""
        return self.problem.describe() + measured

    @cached_property
    def _cones(self) -> Cones:
        return self.problem.cones(self.located)

    @property
    def _is_solved(self) -> bool:
        """Are the cones known only through a solver?"""
        return isinstance(self.problem, Solved)

    @cached_property
    def _is_vertex(self) -> Bools:
        """(T,) Is each decision the only optimum under some objective?"""
        if isinstance(self._cones, SolvedCones):
            return self.located.is_vertex & ~np.isnan(self._cones.inside[:, 0])
        return self.located.is_vertex

    def _at(self, x: Floats, resolution: float | None = None, noise: Noise = None) -> Self:
        """The same programs, with these decisions."""
        return self._replace(**_locate(self.problem, x, resolution, noise))

    def _take(self, rows: Ints) -> Self:
        located = Located(*(read_only(part[rows]) for part in self.located))
        measured = None if self.measured is None else self.measured.take(rows)
        return super()._take(rows)._replace(located=located, measured=measured)


def located_at(
    problem: ForwardProblem, x: Floats, resolution: float | None = None, noise: Noise = None
) -> Decisions:
    """Decisions from parts that are already checked."""
    return Decisions._of(problem, **_locate(problem, x, resolution, noise))


def _checked_quantities(
    problem: ForwardProblem, x: Any, items: Iterable[str] | None
) -> tuple[ForwardProblem, Floats]:
    """The problem, with a program for each decision and the items' names, and x as an array."""
    labels = item_labels(x)
    x = np.atleast_2d(as_floats(x, "x"))
    if x.size == 0:
        raise InputError("There are no decisions: x has no rows.")
    if x.ndim > 2:
        raise InputError(f"x must be (T, n), not {x.shape}.")
    T, n = x.shape
    problem = problem.sized(T, n, "x")
    items = (problem.names.items or labels) if items is None else as_names(items, "items", n)
    in_programs = problem.names.items or problem.names.labels
    require_one_order({"x": labels, "programs": in_programs}, warns=True)
    require_one_order({"x": labels, "items": items, "programs": in_programs})
    problem = problem.with_names(items=items)
    require_finite(x, "The quantity", problem.names)
    return problem, x


def _locate(
    problem: ForwardProblem, x: Floats, resolution: float | None, noise: Noise
) -> dict[str, Any]:
    """The fields that say where the decisions lie in their feasible sets."""
    measured = None
    sd = 0.0
    if noise:
        measured = measure(linear(problem, "noise="), x, noise)
        x = measured.vertex
        # The nearest vertices understate noise that is large.
        sd = measured.typical_sd(measured.misfit(x)) if isinstance(noise, str) else noise
    located = Located(*map(read_only, problem.locate(x, resolution)))
    return {
        "located": located,
        "resolution": resolution,
        "noise": noise,
        "measured": measured,
        "noise_sd": sd,
    }


def _looks_integer(cones: Cones, x: Floats) -> bool:
    """Whole quantities, beside a slack resource that a fraction of an item could have used."""
    A, b, *_, upper = cones.constraints
    slack = ~cones.tight & np.isfinite(b)
    return np.array_equal(x, x.round()) and any(
        _could_bind(once(A), row, b[:, row], upper)[slack[:, row]].any()
        for row in np.flatnonzero(slack.any(axis=0))
    )


def _could_bind(A: Matrix, row: Index, b: Floats, upper: Floats) -> Bools:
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
