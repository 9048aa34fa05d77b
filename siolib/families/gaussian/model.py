"""The Gaussian family, set up for one set of decisions, and what they leave open."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linprog

from siolib.base.arrays import Bools, Floats, Ints, Rng, unit
from siolib.base.errors import InputError
from siolib.base.fits import Caveat, Finding, Limit
from siolib.base.names import listed
from siolib.cones.cone import TIE_TOLERANCE, Cone
from siolib.cones.packing import pack
from siolib.decisions.identification import are_alike, count_outcomes, fixed_items, has_one_matrix
from siolib.decisions.observations import Observations
from siolib.families.family import Draws, Family, Law, Model
from siolib.families.gaussian.chain import Exact, GaussianChain
from siolib.families.gaussian.law import GaussianLaw
from siolib.families.gaussian.parameters import MEAN_SCALE, Design, Space, natural_units
from siolib.families.gaussian.walls import Walls, list_walls
from siolib.families.linear import Predictors, of_coefficients
from siolib.programs.problems import group_names
from siolib.sampling.hidden import NearObservations, Starter, noise_work

MOST_ITEMS = 200
MOST_EFFECTS = 200_000  # groups times items
CUTS = 300  # facets that join the LP in each round
TOLERANCE = 1e-6


class GaussianModel(Model):
    law: GaussianLaw
    about = "the scale makes its variances average one"

    def __init__(self, data: Observations, unseen: Floats) -> None:
        self.data, (T, n) = data, data.x.shape
        group_of, groups, self.ignored = _groups(data)
        _require_room(n, len(groups))
        self._units = natural_units(data)
        self.predictors = predictors = Predictors.of(data, unseen, self._units)
        self.space = Space.of(predictors.seen, self._units)
        self.design = Design(predictors, group_of)
        names = data.covariates.features.names, data.covariates.context.names
        means = predictors.feature_means * self._units[:, None], predictors.context_means
        self.law = GaussianLaw(unseen, *names, *means, np.empty(0), groups)
        self._listed = list_walls(data, self.space.inward)
        self._source = Starter(data) if data.noise else self._exact()

        size = self.design.features.shape[1] + len(self.design.constants)
        self.work = 5000 + int(T * n * (0.8 + size / 40 + noise_work(data) / 4))
        if isinstance(self._source, Exact):
            self.work += len(self._source.unlisted) * n * n // 20
        self.width = len(self.law.item_of()) + n * (n + bool(groups) * n + len(groups))

    def chain(self, rng: Rng) -> GaussianChain:
        source = self._source if isinstance(self._source, Exact) else self._source(rng)
        assert isinstance(source, Exact | NearObservations)
        return GaussianChain(self.space, self.design, source, rng)

    def fitted_law(self, draws: Draws) -> Law:
        mean = self.law.typical(draws).mean(axis=(0, 1))
        if self.law.groups:
            mean += self.design.counts @ draws["group_effect"].mean(axis=(0, 1)) / len(self.data)
        return replace(self.law, mean_direction=unit(mean))

    def _exact(self) -> Exact:
        walls, inside, unlisted = self._listed
        rows, packed = np.flatnonzero(walls.cone_of < 0), None
        if unlisted:
            cones = ((cone, np.searchsorted(rows, own)) for cone, own in unlisted)
            packed = pack(cones, len(rows), len(self.data.items))
        return Exact(walls, inside, rows, packed)

    def _natural(self, rows: Floats) -> tuple[Draws, Floats]:
        """The coefficients of the objective in natural units, and the rest of the rows."""
        seen, c, p = self.predictors.seen, len(self.design.constants), len(self.design.features)
        own, slopes, rest = np.split(rows, np.cumsum([c * seen.shape[1], p]), axis=-1)
        own = (own.reshape(*rows.shape[:2], c, -1) @ seen.T).reshape(*rows.shape[:2], -1)
        theta = self.data.programs.sign * np.concatenate([own, slopes], axis=-1)
        return self.predictors.in_own_units(theta), rest

    def draws(self, rows: Floats) -> Draws:
        (found, rest), unseen, k = self._natural(rows), self.law.unseen, self.space.inward.shape[1]
        project = np.eye(len(self._units)) - unseen.T @ unseen
        project[fixed_items(unseen)] = 0.0  # exactly
        outward, size = project @ self.space.outward, k * (k + 1) // 2

        def covariance(lower: Floats) -> Floats:
            half = np.zeros((*lower.shape[:2], k, k))
            half[..., np.tri(k, dtype=bool)] = lower
            return outward @ (half + np.tril(half, -1).mT) @ outward.T

        found["intercept"] = found["intercept"] * self._units @ project.T
        if "context_coef" in found:
            found["context_coef"] = project * self._units @ found["context_coef"]
        found["covariance"] = covariance(rest[..., :size])
        if self.law.groups:
            effects = rest[..., 2 * size :].reshape(*rows.shape[:2], -1, k)
            found["group_effect"] = effects @ (self.data.programs.sign * outward.T)
            found["group_covariance"] = covariance(rest[..., size : 2 * size])
        scale = np.sqrt(np.einsum("...ii", found["covariance"]) / k)
        for name, values in found.items():
            values.T[:] /= scale.T ** (2 if name.endswith("covariance") else 1)
        return found

    def findings(self, data: Observations, rows: Floats, draws: Draws) -> list[Finding]:
        weak = self.predictors.led_by_the_prior(self._natural(rows)[0], MEAN_SCALE)
        found = of_coefficients(data, self.law, draws, self.predictors, weak)
        if not (
            are_alike(data) or any(limit.rows is not None and limit.rows.all() for limit in found)
        ):
            walls, _, unlisted = self._listed
            cones = [cone for cone, _ in unlisted]
            found[:0] = one_sided_sets(walls, cones, self._units, data.items, self.law.item_of())
        k, outcomes = self.space.inward.shape[1], count_outcomes(data)
        unknowns, row = k * (k + 3) // 2 - 1, np.arange(len(self.law.item_of()))
        is_varied = data.covariates.labels or not has_one_matrix(data) or are_alike(data)
        if outcomes <= unknowns and not is_varied:
            note = (
                f"These programs show {outcomes} different decisions, too few for the {unknowns} "
                "numbers in a mean and a covariance. The prior settles the rest, and the means "
                "depend on it. Vary the constraints' coefficients, or add features."
            )
            start = len(data.items) if outcomes > k + 1 else 0  # enough for the means
            found.append(Finding(Limit(note), row >= start, Caveat.LEFT_TO_THE_PRIOR))
        return found


def _groups(data: Observations) -> tuple[Ints, tuple[str, ...], tuple[str, ...]]:
    """Each decision's group, their names, and a note if their effects cannot be told apart."""
    if data.problems.groups is None:
        return np.arange(0), (), ()
    group_of, names = pd.factorize(pd.Series(group_names(data.problems.groups), dtype=object))
    if 1 < len(names) < len(data):
        return group_of.astype(np.int64), tuple(names), ()
    cause = "there is only one" if len(names) == 1 else "none has a second decision"
    return np.arange(0), (), (f"Groups are not fitted, since {cause}.",)


def _require_room(n: int, groups: int) -> None:
    if n > MOST_ITEMS:
        raise InputError(
            f"A full covariance of {n:,} items is too large: the Gaussian family takes up to "
            f"{MOST_ITEMS}. Merge items, or use the vmf family."
        )
    if n * groups > MOST_EFFECTS:
        raise InputError(
            f"{groups:,} groups of {n} items have {n * groups:,} effects, and the limit is "
            f"{MOST_EFFECTS:,}. Fit a sample of the groups, or merge them."
        )


def one_sided_sets(
    walls: Walls, unlisted: list[Cone], units: Floats, items: list[str], item_of: np.ndarray
) -> list[Finding]:
    """Sets of items that could move together without end. A search along axes misses them."""
    V, found = _facets(walls, units), []
    rises, falls = ((sign * V > TIE_TOLERANCE).sum(axis=0) > 0 for sign in (1, -1))
    # An item that is one-sided alone can always make room at its facets, so they bound nothing.
    V = V[abs(V) @ (rises != falls) <= TIE_TOLERANCE]
    named: Bools = rises != falls
    while V.shape[0] and (way := _sparsest_way(V)) is not None:
        if not all(cone.contains(unit(way * units)[None])[0] for cone in unlisted):
            break
        moved = np.abs(way) > TOLERANCE
        if (moved & ~named).any():
            note = (
                f"Bounded on one side only, as a set: {listed(np.array(items)[moved])}. These "
                "could move together, with any other one-sided items, and change no decision, so "
                "the prior settles how far."
            )
            found.append(
                Finding(Limit(note), np.append(moved, False)[item_of], Caveat.ONE_OF_A_SET)
            )
        V, named = V[V @ way <= TOLERANCE], named | moved
    return found


def _facets(walls: Walls, units: Floats) -> sparse.csr_array:
    """The unit inward normals of all listed facets, in natural units."""
    n, sizes = len(units), len(units) + np.diff(walls.row_start)
    direction = np.repeat(np.arange(sizes.sum()), np.diff(walls.entry_start))
    cone = np.repeat(np.arange(len(sizes)), sizes)[direction]
    item = direction - cone * n - walls.row_start[cone]
    cone, facet, rate, item = (x[item < n] for x in (cone, walls.facet, walls.rate, item))
    distinct, row = np.unique(cone * walls.most + facet, return_inverse=True)
    rate = rate * units[item]
    rate = rate / np.sqrt(np.bincount(row, rate**2))[row]
    return sparse.csr_array((rate, (row, item)), shape=(len(distinct), n))


def _sparsest_way(V: sparse.csr_array) -> Floats | None:
    """The unit d with V d >= 0, and not all zero, that is least in the 1-norm. By cutting planes.

    That norm names the smaller side of a gap, when an equality lets either side be the one to move.
    """
    (count, n), total = V.shape, V.sum(axis=0)
    if np.linalg.norm(total) <= TOLERANCE:
        return None
    used = np.arange(count) % -(-count // CUTS) == 0
    while True:
        A = -np.vstack([unit(total), V[used].toarray()])
        best = linprog(np.ones(2 * n), np.hstack([A, -A]), -np.eye(1, len(A))[0])
        if not best.success:
            return None
        slack = V @ (way := unit(best.x[:n] - best.x[n:]))
        if not (broken := (slack < -TOLERANCE) & ~used).any():
            return way if slack.max() > TOLERANCE else None
        worst = np.argsort(np.where(broken, slack, 0.0))[:CUTS]
        used[worst[broken[worst]]] = True


FAMILY = Family(
    name="gaussian",
    title="Gaussian",
    assumption="Each decision has a c of its own, from a normal law in which items can be "
    "correlated.",
    model=GaussianModel,
    restore=GaussianLaw.restore,
    takes=("noise", "covariates", "groups"),
    format_version=1,
)
