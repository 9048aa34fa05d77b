"""What a fit's draws mean: one law for every decision, or a law that covariates shift."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from siolib import vmf
from siolib.arrays import Floats, Ints, unit
from siolib.covariates import Columns, Covariates
from siolib.decisions import Decisions
from siolib.errors import InputError, warn
from siolib.names import listed
from siolib.noise import any_vertices
from siolib.programs import LinearPrograms
from siolib.simplex import Boxed
from siolib.unseen import seen_part, unseen_directions

Draws = dict[str, Floats]
# Draws (S, n) of μ and (S,) of κ, for the objective to maximise in program t.
LawOf = Callable[[int], tuple[Floats, Floats]]
MOST_DRAWS = 2000  # used for each program, when each has a law of its own
LARGEST_KAPPA = 1e15
PROGRAMS_TRIED = 50


@dataclass(frozen=True, eq=False)
class Common:
    """The draws are "mu" and "kappa"."""

    unseen: Floats

    def direction(self, draws: Draws) -> Floats:
        mu, kappa = pooled(draws["mu"]), pooled(draws["kappa"])
        return unit(seen_part(unit(vmf.mean_lengths(mu.shape[1], kappa) @ mu), self.unseen))

    def labels(self, items: list[str]) -> list[str]:
        return [*items, "kappa"]

    def rows(self, draws: Draws) -> Floats:
        """(chain, draw, label)"""
        mu = draws["mu"]
        direction = np.round(unit(seen_part(mu, self.unseen)), 12) if len(self.unseen) else mu
        return np.dstack([direction, draws["kappa"]])

    def monitored(self, draws: Draws) -> Floats:
        """The identified quantities, on which chains are diagnosed and stopped."""
        rows, mu, kappa = self.rows(draws), draws["mu"], draws["kappa"]
        if not len(self.unseen):
            return rows
        # κ trades off against the unseen part of μ. The seen part's signal-to-noise ratio does not.
        n = mu.shape[-1]
        spread = np.sqrt(kappa * vmf.mean_lengths(n, kappa) + n - 1)
        rows[..., -1] = kappa * np.linalg.norm(seen_part(mu, self.unseen), axis=-1) / spread
        return rows[..., np.ptp(rows, axis=(0, 1)) > 0]

    def of(self, draws: Draws, programs: LinearPrograms, columns: Ints, given: Covariates) -> LawOf:
        _warn_of_unused(given.labels)
        law = programs._sign * pooled(draws["mu"]), pooled(draws["kappa"])
        return lambda t: law


@dataclass(frozen=True, eq=False)
class Shifted:
    """η_t = κ_t μ_t = intercept + features_t @ feature_coef + context_coef @ context_t."""

    unseen: Floats
    feature_names: tuple[str, ...]
    context_names: tuple[str, ...]
    feature_means: Floats  # (n, p) stand in for the features of an item that cannot vary
    context_means: Floats
    mean_direction: Floats

    def direction(self, draws: Draws) -> Floats:
        return self.mean_direction.copy()

    def labels(self, items: list[str]) -> list[str]:
        shifts = [f"context_{name}: {item}" for name in self.context_names for item in items]
        return [*items, *(f"feature_{name}" for name in self.feature_names), *shifts]

    def rows(self, draws: Draws) -> Floats:
        """The coefficients side by side, along the last axis."""
        parts = [draws["intercept"], *([draws["feature_coef"]] if self.feature_names else [])]
        parts += [draws["context_coef"][..., j] for j in range(len(self.context_names))]
        return np.concatenate(parts, axis=-1)

    def typical(self, draws: Draws) -> Floats:
        """η at the average covariates."""
        return self._eta(draws, self.feature_means, self.context_means)

    def monitored(self, draws: Draws) -> Floats:
        # An intercept far from the data follows the slopes, and would hide η's slow length.
        eta = self.typical(draws)
        rows = np.dstack([self.rows(draws), eta, np.linalg.norm(eta, axis=-1)])
        return rows[..., np.ptp(rows, axis=(0, 1)) > 0] if rows.shape[1] > 1 else rows

    def of(self, draws: Draws, programs: LinearPrograms, columns: Ints, given: Covariates) -> LawOf:
        features = _in_order(given.features, self.feature_names)
        context = _in_order(given.context, self.context_names)
        if len(self.unseen) and _opens(programs, self.unseen[:, columns]):
            warn(
                "These programs open a trade-off that the fitted decisions never had, such as an "
                "item that was not on offer. The fit takes it to be even, whatever the covariates.",
                stacklevel=3,
            )
        varies = programs._varies
        every = -(-draws["intercept"][..., 0].size // MOST_DRAWS)
        kept = {name: programs._sign * pooled(values)[::every] for name, values in draws.items()}

        def law(t: int) -> tuple[Floats, Floats]:
            own = self.feature_means.copy()
            own[columns[varies[t]]] = features[t, varies[t]]
            with np.errstate(over="ignore", invalid="ignore"):
                kappa = np.linalg.norm(eta := self._eta(kept, own, context[t]), axis=1)
            if not kappa.max() < LARGEST_KAPPA:
                place = programs._names.place(t)
                raise InputError(f"The covariates of {place} are far too large for this fit.")
            return unit(eta), kappa

        return law

    def _eta(self, draws: Draws, features: Floats, context: Floats) -> Floats:
        eta = draws["intercept"]
        if self.feature_names:
            eta = eta + draws["feature_coef"] @ seen_part(features.T, self.unseen)
        return eta + draws["context_coef"] @ context if self.context_names else eta


Law = Common | Shifted


def pooled(draws: Floats) -> Floats:
    """All chains as one."""
    return draws.reshape(-1, *draws.shape[2:])


def with_noise(rows: Floats, draws: Draws) -> Floats:
    return np.dstack([rows, draws["noise"]]) if "noise" in draws else rows


def _opens(programs: LinearPrograms, unseen: Floats) -> bool:
    """Could any of these directions change a decision in the first few programs?"""
    few = programs[:PROGRAMS_TRIED]
    closed = unseen_directions(Decisions._exact(few, any_vertices(few, Boxed.of(few._all))))
    return bool(np.abs(seen_part(unseen, closed)).max() > 1e-6)


def _in_order(given: Columns, names: tuple[str, ...]) -> Floats:
    """The fit's covariates of one kind: by name where both sides have names, else by position."""
    kind, values, theirs = given
    argument = {"feature": "features=", "context": "context="}[kind]
    if given.is_named and (not names or given._replace(names=names).is_named):
        # A table's column names lose their letter case and their spaces.
        places = {re.sub("[ -]", "_", name.casefold()): k for k, name in enumerate(theirs)}
        places |= {name: k for k, name in enumerate(theirs)}
        found = [places.get(n, places.get(re.sub("[ -]", "_", n.casefold()))) for n in names]
        if not (missing := [name for name, k in zip(names, found, strict=True) if k is None]):
            _warn_of_unused([f"{kind}_{n}" for k, n in enumerate(theirs) if k not in found], 5)
            return values[..., np.array(found, dtype=int)]
        problem = f"{listed(missing)} is not among {listed(theirs)}"
    elif len(theirs) == len(names) or not names:
        _warn_of_unused([f"{kind}_{name}" for name in theirs[len(names) :]], 5)
        return values
    else:
        problem = f"got {len(theirs) or 'no'} column{'s' * (len(theirs) != 1)}"
    raise InputError(
        f"This fit needs the {kind} {listed(names)}, but {problem}. Give {argument}, or a table "
        f"with the column '{kind}_{names[0]}'."
    )


def _warn_of_unused(labels: list[str], stacklevel: int = 4) -> None:
    if labels:
        warn(f"This fit has no use for {listed(labels)}, which changes nothing.", stacklevel)
