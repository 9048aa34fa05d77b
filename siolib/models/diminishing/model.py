"""The Gaussian family with diminishing returns, set up for one set of decisions."""

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.errors import InputError
from siolib.base.fits import Caveat, Finding, Limit
from siolib.base.names import listed
from siolib.cones.cone import MOST_FACETS, RANK_TOLERANCE
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification
from siolib.data.requirements import require_matched_units
from siolib.models.diminishing.chain import DiminishingChain
from siolib.models.diminishing.faces import Faces
from siolib.models.diminishing.law import DiminishingLaw
from siolib.models.diminishing.predictive import WHAT
from siolib.models.gaussian import model as gaussian
from siolib.models.gaussian.chain import Exact
from siolib.models.law import Draws
from siolib.models.linear import Terms
from siolib.problems.polyhedra import linear
from siolib.sampling.sampler import Sampler

FEW_AMOUNTS = 3  # different ones, which a curve needs
NEARLY, FEW_MISSES = 0.01, 5  # the share of a limit that is small change, and a count of decisions


class DiminishingModel(gaussian.GaussianModel):
    faces: Faces

    def __init__(self, data: Decisions, null_space: Floats, terms: Terms | None = None) -> None:
        super().__init__(data, null_space, terms)
        self.law = DiminishingLaw(**vars(self.law))
        self.faces = Faces.of(data, self.units)
        self.most_facets = MOST_FACETS
        self._is_linear = np.isinf(data.problem.bounds[0]).all(axis=0)
        self.work, self.width = 3 * self.work, self.width + 4 * len(data.items)

    def chain(self, rng: Rng) -> Sampler:
        assert isinstance(self._source, Exact)
        self.require_listed(self._source.unlisted)
        return DiminishingChain(self.space, self.design, self._source, self.faces, rng)

    def require_listed(self, unlisted: Ints) -> None:
        if len(unlisted):
            raise InputError(
                f"So many constraints meet at {self.data.problem.names.place(unlisted[0])} "
                f"that its cone has over {MOST_FACETS:,} facets, too many for diminishing returns. "
                "Drop any constraints that the others imply."
            )

    def draws(self, rows: Floats) -> Draws:
        gamma = np.where(self._is_linear, 1.0, rows[..., -len(self.units) :])
        return super().draws(rows) | {"gamma": gamma}

    def _unscaled(self, rows: Floats) -> Draws:
        n = len(self.units)
        return super()._unscaled(rows) | {"q": rows[..., -2 * n : -n] * ~self._is_linear}

    def doubts(self, account: Identification) -> list[str]:
        if not self.data._is_vertex.all():
            return near_misses(self.data)
        return [
            "Every decision is at a vertex, so nothing shows that returns diminish, and the prior "
            "settles how fast. Fit without returns= (--returns)."
        ]

    def findings(self, account: Identification, draws: Draws) -> list[Finding]:
        found, item_of = super().findings(account, draws), self.law.item_of()
        if not self.data._is_vertex.all():  # then there are more outcomes than a count of faces
            found = [x for x in found if x.caveat is not Caveat.LEFT_TO_THE_PRIOR]
        items, amounts = np.array(self.data.items), self.faces.amounts * self.faces.moves
        counts = np.array([np.count_nonzero(np.unique(own)) for own in amounts.T])
        is_few = (counts < FEW_AMOUNTS) & ~self._is_linear
        is_curve = np.arange(len(item_of)) >= len(item_of) - 2 * len(items)
        if is_few.any():
            note = (
                f"Seen at fewer than {FEW_AMOUNTS} different amounts that were free to change: "
                f"{listed(items[is_few])}. The prior settles q and gamma there."
            )
            found.append(Finding(Limit(note), is_curve & is_few[item_of], Caveat.LEFT_TO_THE_PRIOR))
        if self._is_linear.any():
            note = (
                f"Without a lower bound, and so linear: {listed(items[self._is_linear])}. There q "
                "is held at 0, and gamma means nothing."
            )
            found.append(Finding(note, from_data=False))
        return found


def near_misses(data: Decisions) -> list[str]:
    """A doubt if a row is often all but met, since any slack says that more was not wanted."""
    programs, some = linear(data.problem), range(0, len(data), 1 + len(data) // 200)
    misses = []
    for t in some:
        one = programs.one(t)
        room = one.b_ub - one.A_ub @ np.where(np.isfinite(one.lower), one.lower, 0.0)
        is_near = one.b_ub - one.A_ub @ data.x[t] < NEARLY * np.abs(room)
        misses.append(is_near & np.isfinite(room) & ~data.located.active[t, : len(room)])
    counts = np.sum(misses, axis=0)
    if counts.max(initial=0) < max(FEW_MISSES, len(some) / 4):
        return []
    first = some[int(np.array(misses)[:, counts.argmax()].argmax())]
    return [
        f"{counts.max() / len(some):.0%} of the decisions, such as {programs.names.place(first)}, "
        f"stop within {NEARLY:.0%} of a limit without meeting it. The fit reads that as wanting no "
        "more. If the quantities were rounded, give the step as resolution= (--resolution). If "
        "small change was left over, give the amount spent as the limit."
    ]


def require_suitable(data: Decisions) -> None:
    """Refuse decisions that have no density under diminishing returns."""
    programs = linear(data.problem, WHAT)
    if data.noise:
        raise InputError(
            f"{WHAT} takes no noise: it reads every quantity between its bounds as chosen, and "
            "could not tell an error from a taste. Leave out noise= (--noise)."
        )
    require_matched_units(data)
    has_floor = np.isfinite(programs.bounds[0])
    for t in np.flatnonzero(~has_floor.all(axis=1) & ~data._is_vertex).tolist():
        face = data._cones.cone(t).face
        if np.linalg.matrix_rank(face * has_floor[t], RANK_TOLERANCE) < len(face):
            raise InputError(
                f"The quantities of {programs.names.place(t)} could move along items that have no "
                f"lower bound: {listed(np.array(data.items)[~has_floor[t]])}. Those stay linear, "
                "so no random objective stops there. Give them a lower bound."
            )
