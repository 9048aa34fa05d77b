"""The coordinates in which the Gaussian family is fitted, and the covariates in those."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from siolib.base.arrays import Bools, Floats, Ints
from siolib.data.decisions import Decisions
from siolib.models.linear import Predictors

PROGRAMS_AVERAGED, ENTRIES_AVERAGED = 2000, 10_000_000


class Space(NamedTuple):
    """An objective z (n) has the k coordinates z @ inward, and y has the objective outward @ y."""

    inward: Floats  # (n, k)
    outward: Floats  # (n, k)


class Regressors:
    """The covariates in the k coordinates, and the groups, with the sums that every step needs.

    Attributes
    ----------
    constants : ndarray of shape (1 + q, T)
    features : ndarray of shape (p, k, T)
    random : ndarray
        The features whose coefficients are random.
    signs : ndarray of shape (p,)
        Of the features' coefficients in an objective to maximise, or 0.
    owner : ndarray of shape (T,)
        Each decision's group, or the decision itself.
    group_of : ndarray
        The same if groups have effects, and otherwise empty.
    counts : ndarray
        The decisions of each group that has effects.
    """

    def __init__(self, predictors: Predictors, owner: Ints, has_effects: bool, sign: float) -> None:
        self.row_space = predictors.row_space
        self.constants = predictors.constants.T.copy()
        self.features = np.einsum("tpn,nk->pkt", predictors.features, self.row_space, order="C")
        self.random = np.flatnonzero(predictors.terms.is_random)
        self.signs = sign * predictors.terms.signs
        self.owner = owner
        self.group_of = owner if has_effects else owner[:0]
        self.counts = np.bincount(self.group_of)
        self.gram = self.constants @ self.constants.T
        self.cross = np.einsum("ct,pkt->ckp", self.constants, self.features, optimize=True)
        self.squares = np.einsum("pkt,qlt->pqkl", self.features, self.features, optimize=True)

    @cached_property
    def members(self) -> csr_array:
        """(owners, T) It sums over each owner's decisions."""
        T = len(self.owner)
        return csr_array((np.ones(T), (self.owner, np.arange(T))))


def natural_units(data: Decisions, spans: Floats | float = np.inf) -> Floats:
    """(n,) Each item's typical use of the resources that all items use, such as its price.

    The prior is on c / units, so it makes no difference whether an item is in grams or tonnes.
    A shared equality comes first: under one balance of megawatts, all items have one unit.
    Without such a row, the unit makes the item's range of quantities, or else of bounds, alike.
    Ranges that are given as `spans`, and are all finite, yield only to an equality.
    """
    constraints = data._cones.constraints
    T, n = data.x.shape
    fitting = 1 + ENTRIES_AVERAGED // (1 + constraints.row_count * n)
    rows = slice(None, None, -(-T // min(PROGRAMS_AVERAGED, fitting)))
    varies = data.problem.varies[rows, None]
    A_ub, _, A_eq, *_ = constraints.densified().repeated(T, n).take(rows)
    has_spans = np.isfinite(spans).all()
    for A in (A_eq,) if has_spans else (A_eq, A_ub):
        is_resource = np.all((A > 0) | ~varies, axis=2) | np.all((A < 0) | ~varies, axis=2)
        used = is_resource[..., None] & varies
        if used.any():
            logs = np.log(np.abs(np.where(used, A, 1.0)))
            units = np.zeros(n)
            for _ in range(20):  # with items missing, a row's size depends on the units
                sizes = _mean(logs - units, used, 2)
                units = _mean(logs - sizes[..., None], used, (0, 1))
            return np.exp(units - units.mean())
    lower, upper = (bound[rows] for bound in data.problem.bounds)
    widths = np.where(np.isfinite(upper - lower), upper - lower, 0.0).max(axis=0)
    spans = spans if has_spans else np.ptp(data.located.x, axis=0)
    sizes = np.where(spans > 1e-9 * np.abs(data.located.x).max(axis=0), spans, widths)
    logs = np.log(np.where(sizes > 0, sizes, 1.0))
    return np.exp((_mean(logs, sizes > 0, 0) - logs) * (sizes > 0))


def _mean(values: Floats, where: Bools, axis: int | tuple[int, int]) -> Floats:
    return np.sum(values, axis=axis, where=where) / np.maximum(where.sum(axis=axis), 1)
