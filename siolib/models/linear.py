"""The design matrix: the linear map X_t from coefficients θ to the centre of decision t's law.

The centre is η_t = constants_t @ G + features_t @ β, where constants_t is 1 and then the context.
The vector θ holds G, (1 + q, n), row by row, and then β. It is for standardised covariates, so
that one prior suits all.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np
import scipy.linalg

from siolib.base.arrays import Bools, Floats, Ints
from siolib.base.errors import InputError
from siolib.base.findings import Finding
from siolib.base.limits import require_at_most
from siolib.base.names import listed, matches
from siolib.data.decisions import Decisions
from siolib.data.null_space import row_space_basis
from siolib.models.law import Draws
from siolib.solvers.matrices import is_shared

MOST_COEFFICIENTS = 3000
MOST_COMPACT = 5000  # each step of a fit by moments inverts a matrix with as many rows
STUDENT_DF = 3.0  # of the Student prior on each block of θ, whose scale is the family's
MOST_TYPES = 12
FAR = 5  # standard deviations


class Terms(NamedTuple):
    """What the user says of the coefficients."""

    intercepts: bool
    is_random: Bools  # (p,)
    signs: Floats  # (p,) in the problem's own sense, and 0 where unknown
    types: range  # the numbers of types to choose among
    are_known: bool = (
        False  # from an earlier fit, so that even one group or decision may be modelled
    )

    @classmethod
    def of(
        cls,
        data: Decisions,
        intercepts: bool = True,
        random: Iterable[str] | None = None,
        signs: Mapping[str, float] | None = None,
        types: int | str = 1,
        *,
        compact: bool = False,
    ) -> Self:
        """It refuses too many coefficients, of which `compact` predictors may have more."""
        names = data.covariates.features.names
        signs = {} if signs is None else signs
        if not isinstance(intercepts, bool | np.bool_):
            raise InputError(f"intercepts must be True or False, not {intercepts!r}.")
        if not intercepts and not data.covariates.labels:
            raise InputError(
                "Without intercepts, the decisions need features or a context: with "
                "intercepts=False and neither, nothing is left to fit."
            )
        if not hasattr(signs, "items") or any(sign not in (-1, 1) for _, sign in signs.items()):
            raise InputError(
                f"signs must give features 1 or -1, as in {{'price': -1}}, not {signs!r}."
            )
        if compact or data.covariates.labels:
            columns = (intercepts or not compact) + len(data.context_names)
            require_at_most(
                data.problem.n * columns + len(names),
                MOST_COMPACT if compact else MOST_COEFFICIENTS,
                "The model",
                "coefficients",
                "Each item has one, and another for each column of context, so use fewer of those.",
            )
        terms = cls(
            bool(intercepts), np.zeros(len(names), bool), np.zeros(len(names)), _types(types)
        )
        terms.is_random[features_named(() if random is None else random, names, "random")] = True
        terms.signs[features_named(signs.keys(), names, "signs")] = list(dict(signs).values())
        return terms

    def without(self, idle: Bools) -> "Terms":
        """For a fit that holds these features at 0."""
        return self._replace(is_random=self.is_random & ~idle, signs=self.signs * ~idle)

    def describe(self, names: tuple[str, ...]) -> str:
        """For a fit's heading."""
        text = "" if self.intercepts else "; the items' intercepts are held at 0"
        kinds = {"random": self.is_random, "positive": self.signs > 0, "negative": self.signs < 0}
        for kind, mask in kinds.items():
            if mask.any():
                text += f"; {kind} coefficients: {', '.join(compress(names, mask))}"
        return text


def _types(given: int | str) -> range:
    if isinstance(given, str) and given == "auto":
        return range(1, MOST_TYPES + 1)
    if isinstance(given, bool) or not isinstance(given, Integral) or not 1 <= given <= MOST_TYPES:
        raise InputError(
            f"types must be 'auto', or a whole number from 1 to {MOST_TYPES}, not {given!r}."
        )
    return range(given, given + 1)


def features_named(given: Iterable[str], names: tuple[str, ...], argument: str) -> list[int]:
    """Where these stand among the features. Each may have its column's prefix."""
    if isinstance(given, Mapping) or not np.iterable(given):
        raise InputError(f"{argument} must be a list of features, as in ['price'], not {given!r}.")
    places: list[int] = []
    for name in [given] if isinstance(given, str) else map(str, given):
        (place,) = matches([name], names)
        if place is None:
            (place,) = matches([name], [f"feature_{feature}" for feature in names])
        if place is None:
            known = f"the features are {listed(names, 12)}" if names else "there are no features"
            raise InputError(f"{argument} names {name!r}, but {known}.")
        if place in places:
            raise InputError(f"{argument} names {names[place]!r} twice.")
        places.append(place)
    return places


@dataclass(frozen=True, eq=False)
class Predictors:
    """Covariates scaled, off the null space, and centred where that changes only the intercepts."""

    constants: Floats  # (T, 1 + q) the first column is 1, or 0 without intercepts
    features: Floats  # (T, p, n)
    null_space: Floats  # (·, n) an orthonormal basis of what no decision can show
    feature_means: Floats  # (n, p) for each item, over the decisions in which it could vary
    feature_origin: Floats  # (n, p) what was subtracted
    feature_scales: Floats
    context_means: Floats
    context_scales: Floats
    terms: Terms

    @classmethod
    def of(
        cls,
        data: Decisions,
        null_space: Floats,
        terms: Terms,
        units: Floats | None = None,
        *,
        centred: bool = True,
        compact: bool = False,
    ) -> Self:
        """For the objective c, or for c / units.

        Features are `centred` so that free intercepts absorb each item's usual ones. The `compact`
        form is for very many items: it has no column of zeros among its constants, and just one
        row of features if all decisions share them.
        """
        features = data.covariates.features.values
        context = data.covariates.context.values
        varies = data.problem.varies[..., None]
        ones = np.full((len(data), int(terms.intercepts or not compact)), float(terms.intercepts))
        if compact and is_shared(features):
            features = features[:1]
            varies = varies.max(axis=0, keepdims=True)
        if units is not None:
            features = features / units[:, None]
            null_space = np.linalg.qr((null_space / units).T).Q.T

        means = np.sum(features * varies, axis=0) / np.maximum(varies.sum(axis=0), 1)
        origin = means * (centred & terms.intercepts & ~terms.is_random)
        shifted = projected((np.where(varies, features, means) - origin).mT, null_space)
        features, feature_scales = _scaled(shifted, (features * varies).mT)
        context_means = context.mean(axis=0)
        context, context_scales = _scaled(context - terms.intercepts * context_means, context)
        return cls(
            np.hstack([ones, context]),
            features,
            null_space,
            means,
            origin,
            feature_scales,
            context_means,
            context_scales,
            terms,
        )

    @cached_property
    def row_space(self) -> Floats:
        """(n, k) An orthonormal basis, in columns, of what decisions can show."""
        return row_space_basis(self.null_space)

    @property
    def free(self) -> Floats:
        """An orthonormal basis, in columns, of the values that θ may take."""
        blocks = [self.row_space] * self.constants.shape[1] + [np.eye(self.features.shape[1])]
        held = 0 if self.terms.intercepts else self.row_space.shape[1]
        return scipy.linalg.block_diag(*blocks)[:, held:]

    def centres(self, theta: Floats, rows: Ints) -> Floats:
        """X_t θ for these decisions."""
        G, slopes = self._split(theta)
        return self.constants[rows] @ G + slopes @ self._features(rows)

    def pulled_back(self, vectors: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """X_tᵀ v_t for these decisions."""
        by_constant = [constant[:, None] * vectors for constant in self.constants[rows].T]
        return np.hstack([*by_constant, np.einsum("tpn,tn->tp", self._features(rows), vectors)])

    def gram(self, weights: Floats) -> Floats:
        """Σ_t weight_t X_tᵀ X_t."""
        _, p, n = self.features.shape
        weighted = weights[:, None] * self.constants
        first = np.kron(weighted.T @ self.constants, np.eye(n))
        cross = np.einsum("tj,tkn->jnk", weighted, self.features).reshape(len(first), p)
        last = np.einsum("t,tkn,tln->kl", weights, self.features, self.features)
        return np.block([[first, cross], [cross.T, last]])

    def in_own_units(self, theta: Floats, units: Floats | float = 1.0) -> Draws:
        """The coefficients of the covariates as they were given, for θ along the last axis."""
        G, slopes = self._split(theta)
        slopes = slopes / self.feature_scales
        by_context = G[..., G.shape[-2] - len(self.context_scales) :, :]
        by_context = by_context / self.context_scales[:, None]
        intercept = np.zeros((*theta.shape[:-1], G.shape[-1]))
        if self.terms.intercepts:
            usual = slopes @ self.feature_origin.T + self.context_means @ by_context
            intercept = G[..., 0, :] - usual
        draws = {
            "intercept": projected(intercept * units, self.null_space),
            "feature_coef": slopes,
            "context_coef": projected(by_context * units, self.null_space).mT,
        }
        return {name: values for name, values in draws.items() if values.shape[-1]}

    def _split(self, theta: Floats) -> tuple[Floats, Floats]:
        shape = self.constants.shape[1], self.features.shape[2]
        size = math.prod(shape)
        return theta[..., :size].reshape(*theta.shape[:-1], *shape), theta[..., size:]

    def _features(self, rows: Ints | slice) -> Floats:
        return self.features if len(self.features) == 1 else self.features[rows]


def projected(vectors: Floats, null_space: Floats) -> Floats:
    """Off the null space, and exactly zero for an item that is never free to vary."""
    is_free = np.sum(null_space**2, axis=0) < 1 - 1e-12
    return np.where(is_free, vectors - vectors @ null_space.T @ null_space, 0.0)


def _scaled(centred: Floats, raw: Floats) -> tuple[Floats, Floats]:
    """Columns along axis 1 at root mean square one, and their scales.

    Constants become zero. A column of zeros has an infinite scale, and so the coefficient 0.
    """
    others = (0, *range(2, raw.ndim))
    spread, size = (np.sqrt(np.mean(x**2, others, keepdims=True)) for x in (centred, raw))
    is_constant = spread <= 1e-12 * size
    scales = np.where(is_constant, np.where(size > 0, size, np.inf), spread)
    return np.ascontiguousarray(centred * ~is_constant / scales), scales.ravel()


def far_context(predictors: Predictors) -> list[Finding]:
    note = (
        "The intercepts are for a context of 0, which is far from the data. Centre the context "
        "to make them readable; `direction` and forecasts are not affected."
    )
    is_far = np.abs(predictors.context_means) > FAR * predictors.context_scales
    return [Finding(note, from_data=False)] if is_far.any() else []
