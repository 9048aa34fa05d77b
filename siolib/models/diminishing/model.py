"""The Gaussian family with diminishing returns, set up for one set of decisions."""

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng
from siolib.base.errors import InputError
from siolib.base.findings import Caveat, Finding, Limit
from siolib.base.names import listed
from siolib.cones.cone import MOST_FACETS, RANK_TOLERANCE
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification
from siolib.data.requirements import require_matched_units
from siolib.hidden.facets import WithinFacets
from siolib.models.diminishing.curvature import Curvature
from siolib.models.diminishing.faces import Faces
from siolib.models.diminishing.law import DiminishingLaw
from siolib.models.diminishing.predictive import CURVE, WHAT
from siolib.models.gaussian import model as gaussian
from siolib.models.gaussian.chain import GaussianChain
from siolib.models.law import Draws
from siolib.models.linear import Terms
from siolib.problems.polyhedra import linear

FEW_AMOUNTS = 3  # different ones, which a curve needs
NEARLY = 0.01  # the share of a limit that is small change
FEW_MISSES = 5  # decisions


class DiminishingModel(gaussian.GaussianModel):
    """The Gaussian model with one more block, the curvature: each item's q and γ."""

    faces: Faces

    def __init__(self, data: Decisions, null_space: Floats, terms: Terms) -> None:
        require_no_near_misses(data)
        super().__init__(data, null_space, terms)
        lower = data.problem.bounds[0]
        origin = lower.min(axis=0, where=data.problem.varies & np.isfinite(lower), initial=np.inf)
        self.law = DiminishingLaw(**vars(self.law), origin=origin)
        self.faces = Faces.of(data, self.units, origin)
        self.most_facets = MOST_FACETS
        self._is_linear = np.isinf(lower).all(axis=0)
        self.work *= 3

    @property
    def layout(self) -> dict[str, int]:
        return super().layout | dict.fromkeys(CURVE, len(self.units))

    def chain(self, rng: Rng) -> GaussianChain:
        chain = super().chain(rng)
        assert isinstance(chain.hidden, WithinFacets)
        self.require_listed(np.flatnonzero(~chain.hidden.facets.is_listed))
        chain.updaters.append(Curvature(rng, self.space.inward, self.faces))
        return chain

    def require_listed(self, unlisted: Ints) -> None:
        if len(unlisted):
            raise InputError(
                f"So many constraints meet at {self.data.problem.names.place(unlisted[0])} "
                f"that its cone has over {MOST_FACETS:,} facets, too many for diminishing returns. "
                "Drop any constraints that the others imply."
            )

    def _unscaled(self, parts: Draws) -> Draws:
        gamma = np.where(self._is_linear, 1.0, parts["gamma"])
        return super()._unscaled(parts) | {"q": parts["q"] * ~self._is_linear, "gamma": gamma}

    def doubts(self, identification: Identification) -> list[str]:
        if not self.data._is_vertex.all():
            return []
        return [
            "Every decision is at a vertex, so nothing shows that returns diminish, and the prior "
            "settles how fast. Fit without returns= (--returns)."
        ]

    def findings(self, identification: Identification, draws: Draws) -> list[Finding]:
        findings = super().findings(identification, draws)
        if not self.data._is_vertex.all():  # then there are more outcomes than a count of faces
            findings = [x for x in findings if x.caveat is not Caveat.LEFT_TO_THE_PRIOR]
        items = np.array(self.data.items)
        amounts = self.faces.amounts * self.faces.moves
        counts = np.array([np.count_nonzero(np.unique(column)) for column in amounts.T])
        is_few = (counts < FEW_AMOUNTS) & ~self._is_linear
        if is_few.any():
            note = (
                f"Seen at fewer than {FEW_AMOUNTS} different amounts that were free to change: "
                f"{listed(items[is_few])}. The prior settles q and gamma there."
            )
            is_curve = [each.name in CURVE for each, _ in self.law.summary_rows(self.data.items)]
            rows = is_few[self.law.item_of()] & is_curve
            findings.append(Finding(Limit(note), rows, Caveat.LEFT_TO_THE_PRIOR))
        if self._is_linear.any():
            note = (
                f"Without a lower bound, and so linear: {listed(items[self._is_linear])}. There q "
                "is held at 0, and gamma means nothing."
            )
            findings.append(Finding(note, from_data=False))
        return findings


def require_no_near_misses(data: Decisions) -> None:
    """Refuse a row that is often all but met, since any slack says that more was not wanted."""
    problem = linear(data.problem)
    sampled = range(0, len(data), 1 + len(data) // 200)
    misses = []
    for t in sampled:
        one = problem.one(t)
        room = one.b_ub - one.A_ub @ np.where(np.isfinite(one.lower), one.lower, 0.0)
        is_near = one.b_ub - one.A_ub @ data.x[t] < NEARLY * np.abs(room)
        misses.append(is_near & np.isfinite(room) & ~data.located.active[t, : len(room)])
    counts = np.sum(misses, axis=0)
    if counts.max(initial=0) < max(FEW_MISSES, len(sampled) / 4):
        return
    first = sampled[int(np.array(misses)[:, counts.argmax()].argmax())]
    share = counts.max() / len(sampled)
    raise InputError(
        f"{share:.0%} of the decisions, such as {problem.names.place(first)}, "
        f"stop within {NEARLY:.0%} of a limit without meeting it. That would be read as wanting "
        "no more. If the quantities were rounded, give the step as resolution= (--resolution). If "
        "small change was left over, give the amount spent as the limit."
    )


def require_density(data: Decisions) -> None:
    """Refuse decisions that have no density under diminishing returns."""
    problem = linear(data.problem, WHAT)
    if data.noise:
        raise InputError(
            f"{WHAT} takes no noise: it reads every quantity between its bounds as chosen, and "
            "could not tell an error from a taste. Leave out noise= (--noise)."
        )
    require_matched_units(data)
    has_floor = np.isfinite(problem.bounds[0])
    for t in np.flatnonzero(~has_floor.all(axis=1) & ~data._is_vertex).tolist():
        face = data._cones.cone(t).face
        if np.linalg.matrix_rank(face * has_floor[t], RANK_TOLERANCE) < len(face):
            raise InputError(
                f"The quantities of {problem.names.place(t)} could move along items that have no "
                f"lower bound: {listed(np.array(data.items)[~has_floor[t]])}. Those stay linear, "
                "so no random objective stops there. Give them a lower bound."
            )
