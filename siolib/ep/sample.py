"""The decisions as the likelihood takes them, and their division into batches.

A *unit* is independent of the others: a group, or else all decisions that are alike. Its likelihood
is a sum over *cases*: one for each side of 0 that its folded coefficients may come from, and for
each vertex that a noisy decision may have been.
"""

import itertools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.linalg import block_diag, qr

from siolib.base.arrays import Bools, Floats, Ints, first
from siolib.base.errors import InputError
from siolib.cones.facets import SparseRows
from siolib.cones.packing import starts
from siolib.data.decisions import Decisions, located_at
from siolib.data.noise import ESTIMATE
from siolib.ep.facets import FacetList
from siolib.ep.propagation import Cases
from siolib.models.gaussian.model import GaussianModel

if TYPE_CHECKING:
    from siolib.models.diminishing.faces import Faces

CUTS_PER_ITEM = 3
MOST_NUMBERS = 1e6  # in a batch's moments


class Misfits(NamedTuple):
    """How far each case's vertex lies from a noisy decision."""

    squares: Floats  # in units of the noise's variance, or of a first estimate of it
    counts: Ints  # of the errors


class Batch(NamedTuple):
    """Some units, with all that their likelihood needs, in the kernel's coordinates."""

    cases: Cases
    unit_start: Ints  # each unit's first case
    sizes: Floats  # how many decisions alike each unit stands for
    weights: Floats
    squared_weights: Floats  # the sum of those of its decisions
    rows: Ints  # the decisions
    constants: Floats  # (T, 1 + q)
    features: Floats  # (T, p, k) 0 for a random coefficient, which is part of u
    random: Ints  # where those stand among the coefficients
    folds: Floats  # (G, r) what turns u into the coefficients themselves
    frame: Floats  # takes (u, e) from the model's coordinates to the kernel's
    inward: Floats  # (n, k) takes an objective to the kernel's coordinates
    faces: "Faces | None"
    misfits: Misfits | None


class Sample:
    def __init__(self, model: GaussianModel, vertices: tuple[Ints, Floats] | None = None) -> None:
        """`vertices` are those that noisy decisions may have been, after each one's decision."""
        self.model, data = model, model.data
        self._misfits, self._decision_of, exact = None, np.arange(len(data)), data
        if vertices:
            self._decision_of, x = vertices
            exact = located_at(data.problem.take(self._decision_of), x)
            self._misfits = _misfits(data, *vertices)
        self.facets = FacetList(exact, model.most_facets)
        model.require_listed(np.flatnonzero(self.facets.is_open))

        # The kernel holds some items at 0, which the unseen directions allow. Facets stay sparse.
        seen = model.predictors.row_space
        self._kept = np.sort(qr(seen.T, mode="r", pivoting=True)[1][: seen.shape[1]])
        self.outward = sparse.diags_array(model.units, format="csr")[self._kept]  # to gains
        self._to_kernel = np.linalg.inv(seen[self._kept].T)

        weights = data.weights
        weights = np.ones(len(data)) if weights is None else weights / weights.max()
        if model.law.groups:
            owner = model.design.owner
            self._rows = np.argsort(owner, kind="stable")
            self._case_start = starts(np.bincount(owner))
            self._unit_start = np.arange(len(self._case_start))
            self.sizes = np.ones(len(model.law.groups), int)
            totals = _of_groups(data, weights, owner, self._rows[self._case_start[:-1]])
            squares = totals**2
        else:
            unit_of = np.arange(len(data)) if vertices else _alike(model, self.facets.cone_of)
            self._rows = np.arange(len(exact)) if vertices else np.unique(unit_of, True)[1]
            self._case_start = np.arange(len(self._rows) + 1)
            self._unit_start = starts(np.bincount(unit_of[self._decision_of[self._rows]]))
            sizes = data._sizes
            self.sizes = np.bincount(unit_of, sizes).astype(int)
            totals = np.bincount(unit_of, sizes * weights).astype(float)
            squares = np.bincount(unit_of, sizes * weights**2).astype(float)
        # Weights that add up to Kish's effective sample size spread the posterior about right.
        scale = totals.sum() / squares.sum()
        self.is_weighted = bool(np.ptp(weights))
        self.weights, self._squares = totals * scale, squares * scale**2

        signs = model.design.signs[model.design.random]
        self._signs = np.append(np.zeros(len(self._kept) * model.law.has_effects), signs)
        self._size = len(self._kept) + len(self._signs)  # of (u, c)
        self._sides = np.array([*itertools.product(*((1, -1) if x else (0,) for x in self._signs))])

    def seconds(self) -> Floats:
        """A rough cost of each unit's likelihood. It shapes the work, so no clock may decide it."""
        site = 3e-7 + 1e-9 * self._size**2
        each = (1 + self._sites()[self._rows]) * site * (2 if len(self._signs) else 1)
        return len(self._sides) * np.add.reduceat(each, self._case_start[self._unit_start[:-1]])

    def batches(self, units: Ints | None = None) -> list[Batch]:
        """Of these units, or of all. One that comes several times shares out its weight."""
        units = np.arange(len(self.sizes)) if units is None else units
        ends = np.cumsum(self.seconds()[units])
        rows = np.diff(self._case_start[self._unit_start])[units].sum() * len(self._sides)
        count = max(round((300 * ends[-1]) ** 0.5), int(rows * self._size**2 / MOST_NUMBERS), 1)
        parts = np.split(units, np.searchsorted(ends, np.arange(1, count) / count * ends[-1]))

        # The first rows hold u to either side of 0, and the rest come cone by cone.
        facets, r = self.facets, len(self._signs)
        order = np.argsort(facets.cone, kind="stable")
        normals = facets.normals[order] @ self.outward.T
        table = sparse.block_diag([sparse.csr_array(np.r_[np.eye(r), -np.eye(r)]), normals], "csr")
        is_equality = np.append(np.zeros(2 * r, bool), facets.is_equality[order])
        cone_start = 2 * r + starts(np.bincount(facets.cone, minlength=len(facets.cone_of)))
        copies = np.bincount(units)
        unused = np.diff(cone_start)[facets.cone_of] - self._sites()
        return [
            self._batch(x, copies[x], table, is_equality, cone_start, unused)
            for x in parts
            if len(x)
        ]

    def _sites(self) -> Ints:
        """How many of each cone's facets EP takes. Further cuts would cost much and tell little."""
        facets = self.facets
        counts = np.bincount(facets.cone, minlength=len(facets.cone_of))[facets.cone_of]
        return np.where(
            facets.is_open, counts.clip(max=CUTS_PER_ITEM * len(self.model.units)), counts
        )

    def _batch(
        self,
        units: Ints,
        copies: Ints,
        table: sparse.csr_array,
        is_equality: Bools,
        cone_start: Ints,
        unused: Ints,
    ) -> Batch:
        model, (patterns, r) = self.model, self._sides.shape
        cases, unit_start = spans(self._unit_start, units)
        sides, cases = np.tile(self._sides, (len(cases), 1)).astype(float), cases.repeat(patterns)
        places, case_start = spans(self._case_start, cases)
        rows = self._rows[places]
        decisions = self._decision_of[rows]

        facets, first_facet = spans(cone_start, self.facets.cone_of[rows])
        case, j = np.nonzero(sides)
        facets = np.append(j + r * (sides[case, j] < 0), facets)
        owner = np.append(case_start[case], np.arange(len(rows)).repeat(np.diff(first_facet)))
        facets = facets[np.argsort(owner, kind="stable")]
        first_facet = starts(np.bincount(owner, minlength=len(rows)))
        end_of_sites = first_facet[1:] - unused[rows]

        random, k = model.design.random, len(self._kept)
        features = model.design.features[..., decisions].transpose(2, 0, 1) @ self._to_kernel.T
        effects = np.tile(self._to_kernel[:, : r - len(random)], (len(rows), 1, 1))
        folds = np.where(sides, sides * self._signs, 1.0)
        loads = np.dstack([effects, features[:, random].mT])
        loads = np.ascontiguousarray(loads * folds.repeat(np.diff(case_start), axis=0)[:, None])
        features[:, random] = 0.0
        return Batch(
            Cases(
                case_start,
                first_facet,
                end_of_sites,
                SparseRows.of(table[facets]),
                is_equality[facets],
                loads,
                sides,
            ),
            unit_start * patterns,
            self.sizes[units] / copies,
            self.weights[units] / copies,
            self._squares[units] / copies,
            rows,
            model.predictors.constants[decisions],
            features,
            len(model.design.constants) * k + random,
            folds,
            block_diag(np.eye(r), self._to_kernel),
            model.space.inward @ self._to_kernel.T,
            model.faces and model.faces.take(decisions),
            self._misfits and Misfits._make(part[rows] for part in self._misfits),
        )


def spans(start: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The members of some of the parts that `start` cuts, and where each part then starts."""
    sizes = start[chosen + 1] - start[chosen]
    new = starts(sizes)
    return np.arange(new[-1]) + np.repeat(start[chosen] - new[:-1], sizes), new


def _alike(model: GaussianModel, cone_of: Ints) -> Ints:
    """(T,) Numbers that are equal for decisions with one likelihood."""
    features, context = (columns.values for columns in model.data.covariates)
    amounts = [model.faces.amounts] if model.faces else []
    table = pd.DataFrame(
        np.column_stack([cone_of, features.reshape(len(cone_of), -1), context, *amounts])
    )
    return table.groupby(list(table), sort=False).ngroup().to_numpy()


def _of_groups(data: Decisions, weights: Floats, owner: Ints, firsts: Ints) -> Floats:
    if (differs := ~np.isclose(weights, weights[firsts][owner], atol=0)).any():
        raise InputError(
            f"The weight of {data.problem.names.place(*first(differs))} is not that of its "
            "group's first decision. A group is sampled as a whole, so give it one weight."
        )
    return weights[firsts]


def _misfits(data: Decisions, decisions: Ints, vertices: Floats) -> Misfits:
    assert data.measured is not None
    measured = data.measured.take(decisions)
    counts = measured.varies.sum(axis=1)
    floor = data.measured.least_sd**2 if data.noise == ESTIMATE else 0.0
    return Misfits((measured.misfit(vertices) + counts * floor) / data.noise_sd**2, counts)
