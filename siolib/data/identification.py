"""The account of what a set of decisions identifies, from their cones and covariates alone.

Every family and every answer draws on it. docs/questions.md explains it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from siolib.base.arrays import Bools, Floats, Ints, unit
from siolib.base.findings import Caveat, Finding, Limit
from siolib.base.names import listed
from siolib.cones.batch import Cones
from siolib.cones.cone import TIE_TOLERANCE
from siolib.data.decisions import Decisions
from siolib.data.null_space import PROGRAMS_TRIED, fixed_items, how_to_read
from siolib.data.recession import Recession, recession, shifts
from siolib.problems.forward import ForwardProblem
from siolib.problems.polyhedra import Polyhedra
from siolib.solvers.highs import add_rows, maximise, new_highs
from siolib.solvers.interior import null_part

MOVES = 1e-6  # the least part of a direction that counts, as a share of its largest
MOST_CONTRASTS = 500
TIED = (
    "Not identified apart from each other: {}. They can change together and leave every decision "
    "as it is, as when a covariate is constant or repeats others, or some items never meet the "
    "rest. Forecasts hold only where that stays so."
)
AS_A_SET = (
    "Bounded on one side only, as a set: {}. These could move together, with any other one-sided "
    "items, and change no decision, so the prior settles how far."
)
APART = (
    "Never on offer together with the rest: {}. Their level beside the others is not identified, "
    "so compare coefficients only among items that were offered together."
)
IDLE = (
    "Not identified, and held at 0: {}. A feature that is equal across a decision's items changes "
    "no choice among them. If it describes the decision, name it context_NAME (or give context=)."
)
UNBOUNDED = (
    "Some feasible sets are unbounded, so some objectives lead to no decision. The fit acts as if "
    "a distant bound existed, and forecasts report the share that is unbounded."
)


class RecessionDirections(NamedTuple):
    """What a fit keeps of the account: directions of its coefficients, as in `Recession`.

    They are zero where nothing is open, and raise the objective to be maximised.
    """

    free: Floats
    open: Floats
    way: Floats  # at the size where it adds at most 1 to a fitted objective
    decisions: int
    back: float = 0.0  # how far against `way` the draws can go, in lengths of their objectives


class Cause(NamedTuple):
    """Why some coefficients are not identified."""

    note: str
    caveat: Caveat
    coefficients: Bools
    is_of_items: bool = True  # then it holds for all of an item's rows, such as its spread

    def rows(self, item_of: Ints) -> Bools:
        """Of a summary whose rows start with the coefficients, and are about these items or -1."""
        rows = np.pad(self.coefficients, (0, len(item_of) - len(self.coefficients)))
        if self.is_of_items:
            rows |= (rows[item_of] & (item_of >= 0)) | self.coefficients.all()
        return rows


@dataclass(frozen=True, eq=False)
class Identification:
    """For exact decisions. Noisy ones are taken to be at their nearest vertices."""

    data: Decisions
    null_space: Floats
    intercepts: bool = True  # or are they held at 0?
    is_linear: bool = True  # or do returns diminish, which bounds every item that has a floor?

    def findings(self, item_of: Ints) -> list[Finding]:
        """For a summary whose rows start with the coefficients, and are about these items."""
        findings = [Finding(how_to_read(self.null_space), from_data=False)]
        findings += [Finding(Limit(x.note), x.rows(item_of), x.caveat) for x in self._causes]
        if self.is_linear and _has_unbounded_program(self.data.problem):
            findings.append(Finding(UNBOUNDED, from_data=False))
        return findings

    def identified(self, item_of: Ints) -> Bools:
        """The rows of such a summary that have no caveat."""
        return sum((cause.rows(item_of) for cause in self._causes), 0 * item_of) == 0

    @cached_property
    def recession_directions(self) -> RecessionDirections:
        *directions, _, scales = self._recession
        free, open_, way = (self._sparsest(direction) * scales for direction in directions)
        size = abs(self._shifts(way)).max() or 1.0
        return RecessionDirections(free, open_, way / size, len(self.data))

    @cached_property
    def contrasts(self) -> Floats | None:
        """(k, ·) Identified combinations of the coefficients, on which chains are judged.

        It is None when all are identified, and when none is.
        """
        _, open_, _, binding, scales = self._recession
        if self._recession.is_separated or not open_.any():
            return None
        k = np.arange(len(scales))
        axes = 1.0 * (k[:, None] == k[:: 1 + len(k) // MOST_CONTRASTS])
        parts = axes - null_part(binding, axes)
        return parts[:, np.linalg.norm(parts, axis=0) > 0.01] / scales[:, None]

    @property
    def units(self) -> Floats:
        """(n,) The sizes of the items' coefficients at which their trade-offs are even."""
        return self._recession.scales[: self._features.start]

    @property
    def idle(self) -> Bools:
        """(p,) The features that change no decision's probability."""
        return np.logical_and(*self._can_move)[self._features]

    @cached_property
    def _recession(self) -> Recession:
        return recession(self.data, self.null_space, self.intercepts)

    @property
    def _features(self) -> range:
        """Their places among the coefficients, which are after the items'."""
        n = self.data.problem.n
        return range(n, n + len(self.data.feature_names))

    def _shifts(self, theta: Floats) -> Floats:
        features, context = (kind.values for kind in self.data.covariates)
        return shifts(theta, features, context, slice(None)) * self.data.problem.varies

    @cached_property
    def _can_move(self) -> Bools:
        """(2, k) The items and features whose gain could fall by itself, and could rise."""
        k = len(self._recession.scales)
        can_move = np.zeros((2, k), bool)
        if self._recession.open.any():
            cones = self.data._cones
            can_move[:, : cones.n] = _one_sided(cones) & self.intercepts
            for j in self._features:
                shift = self._shifts(np.eye(1, k, j)[0])
                can_move[:, j] = [cones.hold(x).all() for x in (-shift, shift)]
        return can_move

    def _sparsest(self, direction: Floats) -> Floats:
        """The same direction but for its part in the null space, so that the fewest items move."""
        n = self._features.start
        lines = unit(self.null_space / self.units)
        sparsest = direction.copy()
        if len(lines) and direction.any():
            costs = np.where(np.logical_xor(*self._can_move)[:n], 1e-6, 1.0)
            highs = new_highs(-costs, costs)
            add_rows(highs, lines, 0.0, 0.0)
            for start in 0, *range(self._features.stop, len(direction), n):
                block = sparsest[start : start + n]  # a least-absolute-deviations fit, by its dual
                maximise(highs, block)  # there is an optimum, in a box around zero
                block -= highs.getSolution().row_dual @ lines
        return sparsest * (abs(sparsest) > MOVES * abs(direction).max())

    @cached_property
    def _causes(self) -> list[Cause]:
        """Each coefficient is put down to the first cause that fits it, the plainest first."""
        data = self.data
        n = data.problem.n
        by_context = [f"context_{x}: {item}" for x in data.context_names for item in data.items]
        labels = [*data.items, *(f"feature_{x}" for x in data.feature_names), *by_context]
        left = np.ones(len(labels), bool)
        causes = []

        def add(note: str, caveat: Caveat, mask: Bools) -> None:
            mask = np.pad(mask, (0, len(left) - len(mask))) & left
            if mask.any():
                names = np.roll(labels, -n)[np.roll(mask, -n)]  # covariates come first
                causes.append(Cause(note.format(listed(names)), caveat, mask, note != TIED))
                left[mask] = False

        def moved(direction: Floats) -> Bools:
            """Across an equality either side of a gap may be the one to move, unless it is less."""
            mask = (direction != 0) & left
            mask[:n] |= len(self.null_space) > 0 and 2 * mask[:n].sum() >= left[:n].sum()
            return mask

        for fact, caveat, mask in self._single_facts():
            add(f"{fact}: {{}}. Such a coefficient is {caveat}.", caveat, mask)
        add(APART, Caveat.UNIDENTIFIED, _apart(data, self.null_space) & self.intercepts)
        add(IDLE, Caveat.UNIDENTIFIED, np.logical_and(*self._can_move))
        left[self._features.stop :] &= np.tile(left[:n], len(data.context_names))
        add(TIED, Caveat.UNIDENTIFIED, moved(self.recession_directions.free))
        if are_alike(data):
            fact = "There is only one decision" if len(data) == 1 else "All decisions are alike"
            note = f"{fact}, so the objective is not identified beyond a region that explains it."
            causes.append(Cause(note, Caveat.UNIDENTIFIED, np.ones_like(left)))
        elif self._recession.is_separated:
            fact = "The covariates alone explain" if labels[n:] else "One fixed objective explains"
            note = (
                f"{fact} the decisions, so the coefficients are not identified beyond a region, "
                "nor their common size from above. The objective may vary less than shown, or not "
                "at all."
            )
            causes.append(Cause(note, Caveat.LEFT_TO_THE_PRIOR, np.ones_like(left)))
        else:
            add(AS_A_SET, Caveat.ONE_OF_A_SET, moved(self.recession_directions.open))
        return causes

    def _single_facts(self) -> list[tuple[str, Caveat, Bools]]:
        """What can leave one coefficient open by itself, and the coefficients of which it holds."""
        problem = self.data.problem
        n = problem.n
        can_fall, can_rise = self._can_move
        cones = self.data._cones
        at_lower, at_upper = np.all([cones.at_lower, cones.at_upper], axis=1) & self.intercepts
        has_floor = problem.bounds[0][:, at_lower].any()
        low, high = (Caveat.ONLY_FROM_ABOVE, Caveat.ONLY_FROM_BELOW)[:: int(problem.sign)]
        return [
            ("Never free to vary", Caveat.UNIDENTIFIED, fixed_items(self.null_space)),
            ("Always at the lower bound" if has_floor else "Never chosen", low, at_lower),
            ("Always at the upper bound", high, at_upper),
            ("Never traded against the others", Caveat.UNIDENTIFIED, (can_fall & can_rise)[:n]),
            ("Always as low as the constraints allow", low, can_fall[:n]),
            ("Always as high as the constraints allow", high, can_rise[:n]),
            ("No decision could have had less of it", low, can_fall & ~can_rise),
            ("No decision could have had more of it", high, can_rise & ~can_fall),
        ]


def _apart(data: Decisions, null_space: Floats) -> Bools:
    """Items in markets of their own, where each market's equality hides its level."""
    is_tied = np.any(abs(null_space) > MOVES, axis=0) & ~fixed_items(null_space)
    if len(null_space) < 2 or not is_tied.any():
        return np.zeros_like(is_tied)
    varies = csr_array(data.problem.varies)
    _, market = connected_components(varies.T @ varies)
    sizes = np.bincount(market, is_tied)
    return is_tied & (2 * sizes[market] <= sizes.sum())


def are_alike(data: Decisions) -> bool:
    cones = data._cones
    has_one_cone = cones.outcomes == 1 and cones.has_one_matrix and data.located.is_vertex[0]
    return bool(has_one_cone) or not np.ptp(data.x, axis=0).any()


def _one_sided(cones: Cones) -> Bools:
    """(2, n) The items whose gain could fall, and could rise, and change no decision."""
    is_open = np.ones((2, cones.n), bool)
    for bases in cones.bases(np.flatnonzero(cones.simple & cones.leads)):
        normals, _ = bases.facets()
        is_open[0, normals.indices[normals.data > TIE_TOLERANCE]] = False
        is_open[1, normals.indices[normals.data < -TIE_TOLERANCE]] = False
        if not is_open.any():
            return is_open
    for cone, _ in cones.each(~cones.simple):
        axes = np.eye(cones.n)
        is_open[is_open] = cone.contains(np.array([-axes, axes])[is_open])
        if not is_open.any():
            break
    return is_open


def _has_unbounded_program(problem: ForwardProblem) -> bool:
    """If a program goes on for ever, it leaves some constraint behind, or holds a whole line."""
    if (
        not isinstance(problem, Polyhedra)
        or problem.is_knapsack
        or np.isfinite(problem.bounds).all()
    ):
        return False
    tried = problem.take(np.linspace(0, len(problem) - 1, PROGRAMS_TRIED, dtype=int))
    cones = Cones(tried.compact, tried.compact.finite, problem.names)
    rows = np.flatnonzero(cones.leads).repeat(2)
    gains = -cones.inside[rows]
    gains[::2] = np.random.default_rng(0).standard_normal(problem.n)
    return bool(np.isnan(Polyhedra.optima(tried.take(rows), gains)).any())  # as if divisible
