"""The account of what a set of decisions identifies, from their cones and covariates alone.

Every family and every answer draws on it. docs/identification.md explains it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from siolib.base.arrays import Bools, Floats, Ints, unit
from siolib.base.fits import Caveat, Finding, Limit
from siolib.base.names import listed
from siolib.cones.cone import TIE_TOLERANCE, Cone
from siolib.data.decisions import Decisions
from siolib.data.null_space import PROGRAMS_TRIED, fixed_items, how_to_read
from siolib.data.recession import Recession, null_part, recession, shifts
from siolib.problems.polyhedra import Polyhedra, is_knapsack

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
    note: str
    caveat: Caveat
    coefficients: Bools
    is_of_items: bool = True  # then it holds for all of an item's rows, such as its spread

    def rows(self, item_of: Ints) -> Bools:
        own = np.pad(self.coefficients, (0, len(item_of) - len(self.coefficients)))
        if not self.is_of_items:
            return own
        return own | (own[item_of] & (item_of >= 0)) | self.coefficients.all()


@dataclass(frozen=True, eq=False)
class Identification:
    """For exact decisions. Noisy ones are taken to be at their nearest vertices."""

    data: Decisions
    null_space: Floats
    intercepts: bool = True  # or are they held at 0?
    is_linear: bool = True  # or do returns diminish, which bounds every item that has a floor?

    def findings(self, item_of: Ints) -> list[Finding]:
        """For a summary whose rows start with the coefficients, and are about these items."""
        found = [Finding(how_to_read(self.null_space), from_data=False)]
        found += [Finding(Limit(x.note), x.rows(item_of), x.caveat) for x in self._causes]
        if self.is_linear and _has_unbounded_program(self.data):
            note = (
                "Some feasible sets are unbounded, so some objectives lead to no decision. The "
                "fit acts as if a distant bound existed, and forecasts report the share that is "
                "unbounded."
            )
            found.append(Finding(note, from_data=False))
        return found

    def identified(self, item_of: Ints) -> Bools:
        """The rows of such a summary that have no caveat."""
        rows = [cause.rows(item_of) for cause in self._causes]
        return ~np.any([np.zeros(len(item_of), dtype=bool), *rows], axis=0)

    @cached_property
    def recession_directions(self) -> RecessionDirections:
        free, open_, way, _, scales, _ = self._recession
        way = self._sparsest(way) * scales
        size = np.abs(self._shifts(way)).max() or 1.0
        free, open_ = (self._sparsest(direction) * scales for direction in (free, open_))
        return RecessionDirections(free, open_, way / size, len(self.data))

    @cached_property
    def contrasts(self) -> Floats | None:
        """(k, ·) Identified combinations of the coefficients, on which chains are judged.

        It is None when all are identified, and when none is.
        """
        _, open_, _, binding, scales, is_separated = self._recession
        if is_separated or not open_.any():
            return None
        k = len(scales)
        axes = 1.0 * (np.arange(k)[:, None] == np.arange(0, k, -(-k // MOST_CONTRASTS)))
        parts = axes - null_part(binding, axes)
        return parts[:, np.linalg.norm(parts, axis=0) > 0.01] / scales[:, None]

    @property
    def units(self) -> Floats:
        """(n,) The sizes of the items' coefficients at which their trade-offs are even."""
        return self._recession.scales[: len(self.data.items)]

    @property
    def idle(self) -> Bools:
        """(p,) The features that change no decision's probability."""
        n, p = len(self.data.items), len(self.data.covariates.features.names)
        return np.logical_and(*self._alone)[n : n + p]

    @cached_property
    def _recession(self) -> Recession:
        return recession(self.data, self.null_space, self.intercepts)

    def _shifts(self, theta: Floats) -> Floats:
        (_, features, _), (_, context, _) = self.data.covariates
        return shifts(theta, features, context, slice(None)) * self.data.problem.varies

    @cached_property
    def _alone(self) -> tuple[Bools, Bools]:
        """The items and features whose gain could fall by itself, and those whose could rise."""
        open_, n = self._recession.open, len(self.data.items)
        can = np.zeros((2, len(open_)), dtype=bool)
        if open_.any():
            can[:, :n], cones = np.array(_one_sided(self.data)) & self.intercepts, self.data._cones
            for j in range(n, n + len(self.data.covariates.features.names)):
                own = self._shifts(np.eye(1, len(open_), j)[0])
                can[:, j] = [cones.hold_in_any_units(way * own).all() for way in (-1, 1)]
        return can[0], can[1]

    def _sparsest(self, direction: Floats) -> Floats:
        """The same direction but for its unseen part, chosen to move the fewest items."""
        n, p = len(self.data.items), len(self.data.covariates.features.names)
        found, hidden = direction.copy(), unit(self.null_space / self.units)
        weights = np.where(np.logical_xor(*self._alone)[:n], 1e-6, 1.0)
        for start in (0, *range(n + p, len(found), n)) if len(hidden) and found.any() else ():
            own = found[start : start + n]  # a least-absolute-deviations fit, by its dual
            bounds = np.column_stack([-weights, weights])
            best = linprog(-own, A_eq=hidden, b_eq=np.zeros(len(hidden)), bounds=bounds)
            own += best.eqlin.marginals @ hidden
        return np.where(np.abs(found) > MOVES * np.abs(direction).max(), found, 0.0)

    def _moved(self, direction: Floats, left: Bools) -> Bools:
        """Across an equality either side of a gap may be the one to move, unless it is smaller."""
        moved, n = (direction != 0) & left, len(self.data.items)
        if len(self.null_space) and 2 * moved[:n].sum() >= left[:n].sum():
            moved[:n] = left[:n]
        return moved

    @cached_property
    def _causes(self) -> list[Cause]:
        data, (can_fall, can_rise) = self.data, self._alone
        n, (_, _, features), (_, _, context) = len(data.items), *data.covariates
        labels = np.array(coefficient_names(data.items, features, context))
        at_lower, at_upper = np.array(data._cones.always_at_bounds) & self.intercepts
        sides = Caveat.ONLY_FROM_ABOVE, Caveat.ONLY_FROM_BELOW
        low, high = sides if data.problem.sense == "max" else sides[::-1]
        has_floor = data.problem.bounds[0][:, at_lower].any()
        causes, left = [], np.ones(len(labels), dtype=bool)

        def add(note: str, caveat: Caveat, mask: Bools) -> None:
            if (mask := np.pad(mask, (0, len(left) - len(mask))) & left).any():
                names = [*labels[n:][mask[n:]], *labels[:n][mask[:n]]]  # covariates come first
                causes.append(Cause(note.format(listed(names)), caveat, mask, note != TIED))
                left[mask] = False

        for fact, caveat, mask in (
            ("Never free to vary", Caveat.UNIDENTIFIED, fixed_items(self.null_space)),
            ("Always at the lower bound" if has_floor else "Never chosen", low, at_lower),
            ("Always at the upper bound", high, at_upper),
            ("Never traded against the others", Caveat.UNIDENTIFIED, (can_fall & can_rise)[:n]),
            ("Always as low as the constraints allow", low, can_fall[:n]),
            ("Always as high as the constraints allow", high, can_rise[:n]),
            ("No decision could have had less of it", low, can_fall & ~can_rise),
            ("No decision could have had more of it", high, can_rise & ~can_fall),
        ):
            add(f"{fact}: {{}}. Such a coefficient is {caveat}.", caveat, mask)
        add(APART, Caveat.UNIDENTIFIED, _apart(data, self.null_space) & self.intercepts)
        add(IDLE, Caveat.UNIDENTIFIED, can_fall & can_rise)
        left[n + len(features) :] &= np.tile(left[:n], len(context))
        add(TIED, Caveat.UNIDENTIFIED, self._moved(self.recession_directions.free, left))
        if are_alike(data):
            fact = "There is only one decision" if len(data) == 1 else "All decisions are alike"
            note = f"{fact}, so the objective is not identified beyond a region that explains it."
            causes.append(Cause(note, Caveat.UNIDENTIFIED, np.ones_like(left)))
        elif self._recession.is_separated:
            fact = (
                "The covariates alone explain" if len(left) > n else "One fixed objective explains"
            )
            note = (
                f"{fact} the decisions, so the coefficients are not identified beyond a region, "
                "nor their common size from above. The objective may vary less than shown, or not "
                "at all."
            )
            causes.append(Cause(note, Caveat.LEFT_TO_THE_PRIOR, np.ones_like(left)))
        else:
            add(AS_A_SET, Caveat.ONE_OF_A_SET, self._moved(self.recession_directions.open, left))
        return causes


def coefficient_names(
    items: list[str], features: tuple[str, ...], context: tuple[str, ...]
) -> list[str]:
    by_context = [f"context_{name}: {item}" for name in context for item in items]
    return [*items, *(f"feature_{name}" for name in features), *by_context]


def _apart(data: Decisions, null_space: Floats) -> Bools:
    """Items in markets of their own, where each market's equality hides its level."""
    is_tied = np.abs(null_space).max(axis=0, initial=0.0) > MOVES
    if len(null_space) < 2 or not (is_tied := is_tied & ~fixed_items(null_space)).any():
        return np.zeros_like(is_tied)
    varies = csr_array(data.problem.varies)
    _, market = connected_components(varies.T @ varies)
    sizes = np.bincount(market, is_tied)
    return is_tied & (2 * sizes[market] <= sizes.sum())


def are_alike(data: Decisions) -> bool:
    cones = data._cones
    has_one_cone = cones.outcomes == 1 and cones.has_one_matrix and data.located.is_vertex[0]
    return bool(has_one_cone) or not np.ptp(data.x, axis=0).any()


def _one_sided(data: Decisions) -> tuple[Bools, Bools]:
    """The items whose gain could fall, and those whose gain could rise, and change no decision."""
    n = len(data.items)
    cones, is_open = data._cones, np.ones(2 * n, dtype=bool)
    for batch in cones.bases(cones.simple):
        normals, _ = batch.facets()
        is_open[normals.indices[normals.data > TIE_TOLERANCE]] = False
        is_open[n + normals.indices[normals.data < -TIE_TOLERANCE]] = False
        if not is_open.any():
            break
    if is_open.any() and not cones.simple.all():
        ways = np.vstack([-np.eye(n), np.eye(n)])
        for cone, _ in cones.each(~cones.simple):
            is_open[is_open] = cone.contains(ways[is_open])
            if not is_open.any():
                break
    return is_open[:n], is_open[n:]


def _has_unbounded_program(data: Decisions) -> bool:
    """A feasible set is bounded when the normals of all its constraints span every direction."""
    has_bounds = all(np.isfinite(bound).all() for bound in data.problem.bounds)
    if has_bounds or not isinstance(data.problem, Polyhedra):
        return False
    tried = 1 if data._cones.has_one_program else min(len(data), PROGRAMS_TRIED)
    for t in np.linspace(0, len(data) - 1, tried, dtype=int):
        one = data._cones.constraints.take(t).densified()
        if is_knapsack(one):  # bounded, and common enough to spare an n by n cone
            continue
        cone = Cone.at(one, np.isfinite(np.concatenate([one.b_ub, one.lower, one.upper])))
        if len(cone.lineality) < len(data.items):
            return True
    return False
