"""Laws whose centre is linear in features and context, and those covariates as samplers take them.

Decision t has η_t = constants_t @ G + features_t @ β, where constants_t is 1 and then the context.
The vector θ holds G, (1 + q, n), row by row, and then β.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import ClassVar, NamedTuple, Self

import numpy as np
import scipy.linalg

from siolib.base.arrays import Bools, Floats, Ints
from siolib.base.errors import InputError
from siolib.base.fits import Finding
from siolib.base.names import counted, listed, matches
from siolib.data.decisions import Decisions
from siolib.data.identification import coefficient_names
from siolib.data.null_space import off_null_space, row_space_basis
from siolib.data.recession import shifts
from siolib.models.law import Draws, Law, Stored, pooled, varying
from siolib.problems.covariates import Columns, warn_of_unused
from siolib.problems.programs import Programs

MOST_COEFFICIENTS = 3000
STUDENT_DF = 3.0  # of the Student prior on each block of θ, whose scale is the family's
MOST_DRAWS = 2000  # used for each program, when each has a law of its own
LARGEST_MEAN = 1e15
FAR = 5  # standard deviations


class Terms(NamedTuple):
    """What the user says of the coefficients."""

    intercepts: bool
    is_random: Bools  # (p,)
    signs: Floats  # (p,) in the problem's own sense, and 0 where unknown

    @classmethod
    def of(
        cls,
        data: Decisions,
        intercepts: bool = True,
        random: Iterable[str] | None = None,
        signs: Mapping[str, float] | None = None,
    ) -> "Terms":
        names, signs = data.covariates.features.names, {} if signs is None else signs
        if not isinstance(intercepts, bool | np.bool_):
            raise InputError(f"intercepts must be True or False, not {intercepts!r}.")
        if not intercepts and not data.covariates.labels:
            raise InputError("Without intercepts, the decisions need features or a context.")
        if not hasattr(signs, "items") or any(x not in (-1, 1) for x in dict(signs).values()):
            raise InputError(
                f"signs must give features 1 or -1, as in {{'price': -1}}, not {signs!r}."
            )
        is_random, known = np.zeros(len(names), dtype=bool), np.zeros(len(names))
        is_random[features_named(() if random is None else random, names, "random")] = True
        known[features_named(list(dict(signs)), names, "signs")] = list(dict(signs).values())
        return cls(bool(intercepts), is_random, known)

    @property
    def used(self) -> list[str]:
        """The options that are not at their defaults."""
        found = not self.intercepts, self.is_random.any(), self.signs.any()
        return list(compress(["intercepts", "random", "signs"], found))

    def without(self, idle: Bools) -> "Terms":
        """For a fit that holds these features at 0."""
        return Terms(self.intercepts, self.is_random & ~idle, self.signs * ~idle)

    def describe(self, names: tuple[str, ...]) -> str:
        """For a fit's heading."""
        parts = [] if self.intercepts else ["the items' intercepts are held at 0"]
        kinds = {"random": self.is_random, "positive": self.signs > 0, "negative": self.signs < 0}
        for kind, which in kinds.items():
            if which.any():
                parts.append(f"{kind} coefficients: {', '.join(np.array(names)[which])}")
        return "".join(f"; {part}" for part in parts)


def features_named(given: Iterable[str], names: tuple[str, ...], argument: str) -> list[int]:
    """Where these stand among the features. Each may have its column's prefix."""
    if isinstance(given, Mapping) or not np.iterable(given):
        raise InputError(f"{argument} must be a list of features, as in ['price'], not {given!r}.")
    found: list[int] = []
    for name in [given] if isinstance(given, str) else map(str, given):
        plain, prefixed = (matches([name], [x + y for y in names])[0] for x in ("", "feature_"))
        if (place := prefixed if plain is None else plain) is None:
            known = f"the features are {listed(names, 12)}" if names else "there are no features"
            raise InputError(f"{argument} names {name!r}, but {known}.")
        if place in found:
            raise InputError(f"{argument} names {names[place]!r} twice.")
        found.append(place)
    return found


@dataclass(frozen=True, eq=False)
class Predictors:
    """Covariates scaled, without what no decision can show, and centred where that changes only
    the intercepts."""

    constants: Floats  # (T, 1 + q) the first column is 1, or 0 without intercepts
    features: Floats  # (T, p, n)
    row_space: Floats  # (n, k) an orthonormal basis of what decisions can show
    feature_means: Floats  # (n, p) for each item, over the decisions in which it could vary
    feature_scales: Floats
    context_means: Floats
    context_scales: Floats
    terms: Terms

    @classmethod
    def of(
        cls, data: Decisions, null_space: Floats, terms: Terms, units: Floats | None = None
    ) -> "Predictors":
        """For the objective c, or for c / units."""
        (_, features, _), (_, context, _) = data.covariates
        if units is not None:
            features, null_space = features / units[:, None], null_space / units
        T, n, p = features.shape
        if (count := n * (1 + context.shape[1]) + p) > MOST_COEFFICIENTS:
            raise InputError(
                f"This model has {count:,} coefficients, and the limit is {MOST_COEFFICIENTS:,}. "
                "Each column of context adds one for every item, so use fewer."
            )
        seen = row_space_basis(null_space)
        varies = data.problem.varies[..., None]
        means = np.sum(features * varies, axis=0) / np.maximum(varies.sum(axis=0), 1)
        origin = means * (terms.intercepts & ~terms.is_random)
        centred = (np.where(varies, features, means) - origin).mT @ seen @ seen.T
        centred, scales = _scaled(centred, features.mT * varies.mT)
        usual = context.mean(axis=0)
        shifted, sizes = _scaled(
            (context - terms.intercepts * usual)[..., None], context[..., None]
        )
        constants = np.column_stack([np.full(T, float(terms.intercepts)), shifted[..., 0]])
        return cls(constants, centred, seen, means, scales, usual, sizes, terms)

    @property
    def free(self) -> Floats:
        """An orthonormal basis, in columns, of the values that θ may take."""
        blocks = [self.row_space] * self.constants.shape[1] + [np.eye(self.features.shape[1])]
        held = 0 if self.terms.intercepts else self.row_space.shape[1]
        return scipy.linalg.block_diag(*blocks)[:, held:]

    def gram(self, weights: Floats) -> Floats:
        """Σ_t weight_t X_tᵀ X_t, where η_t = X_t θ."""
        n, p = len(self.row_space), self.features.shape[1]
        weighted = weights[:, None] * self.constants
        own = np.kron(weighted.T @ self.constants, np.eye(n))
        cross = np.einsum("tj,tkn->jnk", weighted, self.features).reshape(len(own), p)
        last = np.einsum("t,tkn,tln->kl", weights, self.features, self.features)
        return np.block([[own, cross], [cross.T, last]])

    def pulled_back(self, vectors: Floats) -> Floats:
        """X_tᵀ v_t for each decision."""
        own = (self.constants[:, :, None] * vectors[:, None]).reshape(len(vectors), -1)
        return np.hstack([own, np.einsum("tkn,tn->tk", self.features, vectors)])

    def in_own_units(self, theta: Floats) -> dict[str, Floats]:
        """The coefficients of the covariates as they were given, for θ along the last axis."""
        n, columns = len(self.row_space), self.constants.shape[1]
        G = theta[..., : n * columns].reshape(*theta.shape[:-1], columns, n)
        slopes = theta[..., n * columns :] / self.feature_scales
        shifts = G[..., 1:, :].mT / self.context_scales
        typical = (
            slopes
            * ~self.terms.is_random
            @ self.feature_means.T
            @ self.row_space
            @ self.row_space.T
        )
        intercept = G[..., 0, :] - typical - shifts @ self.context_means
        found = {
            "intercept": intercept if self.terms.intercepts else np.zeros_like(intercept),
            "feature_coef": slopes,
            "context_coef": shifts,
        }
        # Projection leaves rounding error where an item is never free to vary.
        found["intercept"][..., self._fixed] = shifts[..., self._fixed, :] = 0.0
        return {name: values for name, values in found.items() if values.shape[-1]}

    @property
    def _fixed(self) -> Bools:
        return np.linalg.norm(self.row_space, axis=1) < 1e-6


def linear_part(draws: dict[str, Floats], features: Floats, context: Floats) -> Floats:
    """The draws' intercepts, shifted by one decision's features (n, p) and context (q,)."""
    total = draws["intercept"]
    if "feature_coef" in draws:
        total = total + draws["feature_coef"] @ features.T
    return total + draws["context_coef"] @ context if "context_coef" in draws else total


def _scaled(centred: Floats, raw: Floats) -> tuple[Floats, Floats]:
    """Columns along axis 1 at root mean square one, and their scales.

    Constants become zero. A column of zeros has an infinite scale, and so the coefficient 0.
    """
    spread, size = (np.sqrt(np.mean(part**2, axis=(0, 2))) for part in (centred, raw))
    is_constant = spread <= 1e-12 * size
    scales = np.where(is_constant, np.where(size > 0, size, np.inf), spread)
    return np.ascontiguousarray(centred * (~is_constant / scales)[:, None]), scales


@dataclass(frozen=True, eq=False)
class LinearLaw(Law):
    """A law whose centre is intercept + features_t @ feature_coef + context_coef @ context_t."""

    dimensions: ClassVar[dict[str, tuple[str, ...]]] = {
        "intercept": ("item",),
        "feature_coef": ("feature",),
        "context_coef": ("item", "context"),
    }
    feature_names: tuple[str, ...]
    context_names: tuple[str, ...]
    feature_means: Floats  # (n, p) stand in for the features of an item that cannot vary
    context_means: Floats
    mean_direction: Floats

    @property
    def axes(self) -> dict[str, list[str]]:
        names = {"feature": self.feature_names, "context": self.context_names}
        return {axis: list(labels) for axis, labels in names.items() if labels}

    def direction(self, draws: Draws) -> Floats:
        return self.mean_direction.copy()

    def labels(self, items: list[str]) -> list[str]:
        return coefficient_names(items, self.feature_names, self.context_names)

    def item_of(self) -> Ints:
        items, shared = np.arange(self.null_space.shape[1]), np.full(len(self.feature_names), -1)
        return np.concatenate([items, shared, *[items] * len(self.context_names)])

    def coefficients(self, draws: Draws) -> Floats:
        parts = [draws["intercept"], *([draws["feature_coef"]] if self.feature_names else [])]
        parts += [draws["context_coef"][..., j] for j in range(len(self.context_names))]
        return np.concatenate(parts, axis=-1)

    def typical(self, draws: Draws) -> Floats:
        features = off_null_space(self.feature_means.T, self.null_space).T
        return linear_part(draws, features, self.context_means)

    def shifts(self, theta: Floats, problems: Programs | None = None) -> Floats:
        if problems is None:
            return shifts(theta, self.feature_means[None], self.context_means[None], slice(None))
        return shifts(theta, *self._covariates(problems), problems.columns)

    def monitored(self, draws: Draws) -> Floats:
        # An intercept far from the data follows the slopes, and would hide the slow length.
        centre = self.typical(draws)
        rows = np.dstack([self.rows(draws), centre, np.linalg.norm(centre, axis=-1)])
        return varying(rows)

    def stored(self) -> Stored:
        arrays = super().stored().arrays | {
            "feature_means": (("item", "feature"), self.feature_means),
            "context_means": (("context",), self.context_means),
            "mean_direction": (("item",), self.mean_direction),
        }
        names = {"features": self.feature_names, "context": self.context_names}
        return Stored(names, arrays, self.axes)

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        arrays = {name: values for name, (_, values) in stored.arrays.items()}
        features, context = (tuple(stored.about[kind]) for kind in ("features", "context"))
        arrays["null_space"] = arrays.pop("unseen")
        return cls(feature_names=features, context_names=context, **arrays)

    def features(self, problems: Programs) -> Floats:
        """(T, n, p) For all this fit's items, without what no decision showed."""
        given, columns = self._covariates(problems)[0], problems.columns
        own = np.repeat(self.feature_means[None], len(problems), axis=0)
        own[:, columns] = np.where(problems.problem.varies[..., None], given, own[:, columns])
        with np.errstate(over="ignore", invalid="ignore"):
            return off_null_space(own.mT, self.null_space).mT

    def centres(self, draws: Draws, problems: Programs) -> Callable[[int], Floats]:
        """For pooled draws: (S, n) the centres for program t, as objectives to maximise."""
        programs, features = problems.problem, self.features(problems)
        _, context = self._covariates(problems)

        def centre(t: int) -> Floats:
            with np.errstate(over="ignore", invalid="ignore"):
                found = linear_part(draws, features[t], context[t])
            if not np.abs(found).max() < LARGEST_MEAN:
                place = programs.names.place(t)
                raise InputError(f"The covariates of {place} are far too large for this fit.")
            return programs.sign * found

        return centre

    def _covariates(self, problems: Programs) -> tuple[Floats, Floats]:
        features, context = problems.covariates
        return in_order(features, self.feature_names), in_order(context, self.context_names)

    def _for_forecasts(self, draws: Draws) -> Draws:
        """As many pooled draws as a forecast needs."""
        every = -(-draws["intercept"][..., 0].size // MOST_DRAWS)
        return {name: pooled(values)[::every] for name, values in draws.items()}


def in_order(given: Columns, names: tuple[str, ...]) -> Floats:
    """The fit's covariates of one kind: by name where both sides have names, else by position."""
    kind, values, theirs = given
    argument = {"feature": "features=", "context": "context="}[kind]
    if given.is_named and (not names or given._replace(names=names).is_named):
        found = matches(names, theirs)
        if not (missing := [name for name, k in zip(names, found, strict=True) if k is None]):
            warn_of_unused([f"{kind}_{n}" for k, n in enumerate(theirs) if k not in found])
            return values[..., np.array(found, dtype=int)]
        problem = f"{listed(missing)} is not among {listed(theirs)}"
    elif len(theirs) == len(names) or not names:
        warn_of_unused([f"{kind}_{name}" for name in theirs[len(names) :]])
        return values[..., : len(names)]
    else:
        problem = f"got {counted(len(theirs), 'column') if theirs else 'no columns'}"
    raise InputError(
        f"This fit needs the {kind} {listed(names)}, but {problem}. Give {argument}, or a table "
        f"with the column '{kind}_{names[0]}'."
    )


def far_context(predictors: Predictors) -> list[Finding]:
    if not np.any(np.abs(predictors.context_means) > FAR * predictors.context_scales):
        return []
    note = (
        "The intercepts are for a context of 0, which is far from the data. Centre the context "
        "to make them readable; `direction` and forecasts are not affected."
    )
    return [Finding(note, from_data=False)]
