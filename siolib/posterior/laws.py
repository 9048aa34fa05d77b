"""What a fit's draws mean: one law for every decision, or a law that covariates shift."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from siolib import vmf
from siolib.arrays import Floats, Ints, unit
from siolib.covariates import Columns, Covariates
from siolib.errors import InputError, warn
from siolib.names import listed
from siolib.programs import LinearPrograms
from siolib.unseen import seen_part

Draws = dict[str, Floats]
# Draws (S, n) of μ and (S,) of κ, for the objective to maximise in program t.
LawOf = Callable[[int], tuple[Floats, Floats]]
MOST_DRAWS = 2000  # used for each program, when each has a law of its own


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

    def monitored(self, draws: Draws) -> Floats:
        rows = self.rows(draws)
        return rows[..., np.ptp(rows, axis=(0, 1)) > 0] if rows.shape[1] > 1 else rows

    def of(self, draws: Draws, programs: LinearPrograms, columns: Ints, given: Covariates) -> LawOf:
        features = _in_order(given.features, self.feature_names)
        context = _in_order(given.context, self.context_names)
        varies = programs.lower < programs.upper
        every = -(-draws["intercept"][..., 0].size // MOST_DRAWS)
        kept = {name: programs._sign * pooled(values)[::every] for name, values in draws.items()}

        def law(t: int) -> tuple[Floats, Floats]:
            eta, own = kept["intercept"], self.feature_means.copy()
            own[columns[varies[t]]] = features[t, varies[t]]
            if self.feature_names:
                eta = eta + kept["feature_coef"] @ seen_part(own.T, self.unseen)
            if self.context_names:
                eta = eta + kept["context_coef"] @ context[t]
            return unit(eta), np.linalg.norm(eta, axis=1)

        return law


Law = Common | Shifted


def pooled(draws: Floats) -> Floats:
    """All chains as one."""
    return draws.reshape(-1, *draws.shape[2:])


def with_noise(rows: Floats, draws: Draws) -> Floats:
    return np.dstack([rows, draws["noise"]]) if "noise" in draws else rows


def _in_order(given: Columns, names: tuple[str, ...]) -> Floats:
    """The fit's covariates of one kind: by name where both sides have names, else by position."""
    kind, values, theirs = given
    argument = {"feature": "features=", "context": "context="}[kind]
    if given.is_named and (not names or given._replace(names=names).is_named):
        if not (missing := [name for name in names if name not in theirs]):
            _warn_of_unused([f"{kind}_{name}" for name in theirs if name not in names], 5)
            return values[..., [theirs.index(name) for name in names]]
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
