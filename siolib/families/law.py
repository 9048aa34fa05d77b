"""What a fit's draws mean: one law for every decision, or a law that covariates shift."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from siolib import vmf
from siolib.base.arrays import Floats, Ints, unit
from siolib.base.errors import InputError, warn
from siolib.decisions.unseen import seen_part
from siolib.families.predictors import linear_part
from siolib.families.vmf.predictive import Mixture, VmfMixture
from siolib.posterior.matching import Given, in_order, warn_of_unused
from siolib.sampling.diagnostics import Verdict, diagnose

Draws = dict[str, Floats]
LawOf = Callable[[int], Mixture]  # of the objective to maximise in program t
MOST_DRAWS = 2000  # used for each program, when each has a law of its own
LARGEST_MEAN = 1e15


@dataclass(frozen=True, eq=False)
class Law(ABC):
    family: ClassVar[str] = "vmf"
    title: ClassVar[str] = "Von Mises-Fisher"
    unseen: Floats

    @abstractmethod
    def direction(self, draws: Draws) -> Floats: ...

    @abstractmethod
    def labels(self, items: list[str]) -> list[str]:
        """The summary's rows: the items, and then the rest."""

    @abstractmethod
    def item_of(self) -> Ints:
        """The item that each row is about, or -1."""

    @abstractmethod
    def rows(self, draws: Draws) -> Floats:
        """(chain, draw, label)"""

    @abstractmethod
    def typical(self, draws: Draws) -> Floats:
        """(chain, draw, n) The centre of the law, at the average covariates."""

    @abstractmethod
    def monitored(self, draws: Draws) -> Floats:
        """The identified quantities, on which chains are diagnosed and stopped."""

    @abstractmethod
    def of(self, draws: Draws, given: Given) -> LawOf: ...

    @property
    def axes(self) -> dict[str, list[str]]:
        """The names along the draws' axes, other than the items."""
        return {}

    def verdict(self, draws: Draws) -> Verdict:
        return Verdict(diagnose(with_noise(self.monitored(draws), draws)))


@dataclass(frozen=True, eq=False)
class Common(Law):
    """The draws are "mu" and "kappa"."""

    def direction(self, draws: Draws) -> Floats:
        mu, kappa = pooled(draws["mu"]), pooled(draws["kappa"])
        return unit(seen_part(unit(vmf.mean_lengths(mu.shape[1], kappa) @ mu), self.unseen))

    def labels(self, items: list[str]) -> list[str]:
        return [*items, "kappa"]

    def item_of(self) -> Ints:
        return np.append(np.arange(self.unseen.shape[1]), -1)

    def typical(self, draws: Draws) -> Floats:
        return seen_part(draws["mu"], self.unseen)

    def rows(self, draws: Draws) -> Floats:
        mu = draws["mu"]
        direction = np.round(unit(seen_part(mu, self.unseen)), 12) if len(self.unseen) else mu
        return np.dstack([direction, draws["kappa"]])

    def monitored(self, draws: Draws) -> Floats:
        rows, mu, kappa = self.rows(draws), draws["mu"], draws["kappa"]
        if not len(self.unseen):
            return rows
        # κ trades off against the unseen part of μ. The seen part's signal-to-noise ratio does not.
        n = mu.shape[-1]
        spread = np.sqrt(kappa * vmf.mean_lengths(n, kappa) + n - 1)
        rows[..., -1] = kappa * np.linalg.norm(seen_part(mu, self.unseen), axis=-1) / spread
        return rows[..., np.ptp(rows, axis=(0, 1)) > 0]

    def of(self, draws: Draws, given: Given) -> LawOf:
        warn_of_unused(given.covariates.labels)
        law = VmfMixture(given.programs._sign * pooled(draws["mu"]), pooled(draws["kappa"]))
        return lambda t: law


@dataclass(frozen=True, eq=False)
class Linear(Law):
    """A law whose centre is intercept + features_t @ feature_coef + context_coef @ context_t."""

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
        shifts = [f"context_{name}: {item}" for name in self.context_names for item in items]
        return [*items, *(f"feature_{name}" for name in self.feature_names), *shifts]

    def item_of(self) -> Ints:
        items, shared = np.arange(self.unseen.shape[1]), np.full(len(self.feature_names), -1)
        return np.concatenate([items, shared, *[items] * len(self.context_names)])

    def rows(self, draws: Draws) -> Floats:
        return self.side_by_side(draws)

    def side_by_side(self, draws: Draws) -> Floats:
        """The coefficients, along the last axis."""
        parts = [draws["intercept"], *([draws["feature_coef"]] if self.feature_names else [])]
        parts += [draws["context_coef"][..., j] for j in range(len(self.context_names))]
        return np.concatenate(parts, axis=-1)

    def typical(self, draws: Draws) -> Floats:
        features = seen_part(self.feature_means.T, self.unseen).T
        return linear_part(draws, features, self.context_means)

    def monitored(self, draws: Draws) -> Floats:
        # An intercept far from the data follows the slopes, and would hide the slow length.
        centre = self.typical(draws)
        rows = np.dstack([self.rows(draws), centre, np.linalg.norm(centre, axis=-1)])
        return varying(rows)

    def centres(self, draws: Draws, given: Given) -> Callable[[int], Floats]:
        """For pooled draws: (S, n) the centres for program t, as objectives to maximise."""
        programs, columns, covariates, _ = given
        features = in_order(covariates.features, self.feature_names)
        context = in_order(covariates.context, self.context_names)
        varies = programs._varies

        def centre(t: int) -> Floats:
            own = self.feature_means.copy()
            own[columns[varies[t]]] = features[t, varies[t], : len(self.feature_names)]
            with np.errstate(over="ignore", invalid="ignore"):
                found = linear_part(draws, seen_part(own.T, self.unseen).T, context[t])
            if not np.abs(found).max() < LARGEST_MEAN:
                place = programs._names.place(t)
                raise InputError(f"The covariates of {place} are far too large for this fit.")
            return programs._sign * found

        return centre

    def _for_forecasts(self, draws: Draws, given: Given) -> Draws:
        """As many pooled draws as a forecast needs."""
        if given.opens(self.unseen):
            warn(
                "These programs open a trade-off that the fitted decisions never had, such as an "
                "item that was not on offer. The fit takes it to be even, whatever the covariates.",
                stacklevel=4,
            )
        every = -(-draws["intercept"][..., 0].size // MOST_DRAWS)
        return {name: pooled(values)[::every] for name, values in draws.items()}


@dataclass(frozen=True, eq=False)
class Shifted(Linear):
    """The centre is η_t = κ_t μ_t."""

    def of(self, draws: Draws, given: Given) -> LawOf:
        centre = self.centres(self._for_forecasts(draws, given), given)
        return lambda t: VmfMixture(unit(eta := centre(t)), np.linalg.norm(eta, axis=1))


def pooled(draws: Floats) -> Floats:
    """All chains as one."""
    return draws.reshape(-1, *draws.shape[2:])


def with_noise(rows: Floats, draws: Draws) -> Floats:
    return np.dstack([rows, draws["noise"]]) if "noise" in draws else rows


def varying(rows: Floats) -> Floats:
    """Without the quantities that the model holds constant."""
    varies = np.ptp(rows, axis=(0, 1)) > 1e-12 * np.abs(rows).max(axis=(0, 1))
    return rows[..., varies] if rows.shape[1] > 1 else rows
