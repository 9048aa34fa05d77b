"""What the draws mean: one von Mises-Fisher law for all decisions, or one that covariates shift."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from siolib import vmf
from siolib.base.arrays import Floats, Ints, unit
from siolib.data.null_space import off_null_space
from siolib.models.law import Draws, Law, Panels, Stored, pooled, varying
from siolib.models.linear import LinearLaw
from siolib.models.predictive import Predictive
from siolib.models.vmf.predictive import VmfPredictive
from siolib.problems.covariates import warn_of_unused
from siolib.problems.programs import Programs


@dataclass(frozen=True, eq=False)
class VmfLaw(Law):
    """One direction μ and one concentration κ."""

    family = "vmf"
    dimensions: ClassVar[dict[str, tuple[str, ...]]] = {"mu": ("item",), "kappa": ()}

    def direction(self, draws: Draws) -> Floats:
        mu, kappa = pooled(draws["mu"]), pooled(draws["kappa"])
        return unit(
            off_null_space(unit(vmf.mean_lengths(mu.shape[1], kappa) @ mu), self.null_space)
        )

    def labels(self, items: list[str]) -> list[str]:
        return [*items, "kappa"]

    def item_of(self) -> Ints:
        return np.append(np.arange(self.null_space.shape[1]), -1)

    def typical(self, draws: Draws) -> Floats:
        return off_null_space(draws["mu"], self.null_space)

    def rows(self, draws: Draws) -> Floats:
        mu = draws["mu"]
        direction = (
            np.round(unit(off_null_space(mu, self.null_space)), 12) if len(self.null_space) else mu
        )
        return np.dstack([direction, draws["kappa"]])

    def monitored(self, draws: Draws) -> Floats:
        rows = self.rows(draws)
        if not len(self.null_space):
            return rows
        # κ trades off against the unseen part of μ. The seen part's signal-to-noise ratio does not.
        rows[..., -1] = np.linalg.norm(self.signal(draws), axis=-1)
        return varying(rows)

    def signal(self, draws: Draws) -> Floats:
        kappa = draws["kappa"][..., None]
        return kappa * self.typical(draws) / _spread(self.null_space.shape[1], kappa)

    def predictive(self, draws: Draws, problems: Programs) -> Callable[[int], Predictive]:
        warn_of_unused(problems.covariates.labels)
        law = VmfPredictive(problems.problem.sign * pooled(draws["mu"]), pooled(draws["kappa"]))
        return lambda t: law

    def panels(self, meaning: str, level: str) -> Panels:
        label = f"{meaning.capitalize()} per unit in μ, with its {level} interval"
        return Panels({label: slice(self.null_space.shape[1])}, {"kappa": "Concentration κ"}, {})

    def legend(self, meaning: str) -> str:
        return "The larger kappa is, the less the objective varies between decisions."


@dataclass(frozen=True, eq=False)
class VmfRegressionLaw(LinearLaw):
    """The centre is η_t = κ_t μ_t."""

    family = "vmf"

    def predictive(self, draws: Draws, problems: Programs) -> Callable[[int], Predictive]:
        centre = self.centres(self._for_forecasts(draws), problems)
        return lambda t: VmfPredictive(unit(eta := centre(t)), np.linalg.norm(eta, axis=1))

    def signal(self, draws: Draws) -> Floats:
        kappa = np.linalg.norm(self.typical(draws), axis=-1, keepdims=True)
        return self.coefficients(draws) / _spread(self.null_space.shape[1], kappa)

    def panels(self, meaning: str, level: str) -> Panels:
        label = f"{meaning.capitalize()} in κμ when all covariates are 0, with its {level} interval"
        n, count = self.null_space.shape[1], len(self.item_of())
        return Panels({label: slice(n), "Change in κμ per unit": slice(n, count)}, {}, {})


def _spread(n: int, kappa: Floats) -> Floats:
    """About how far each coordinate of the objective scatters, on the scale of κμ."""
    return np.sqrt(kappa * vmf.mean_lengths(n, kappa) + n - 1)


def restore(stored: Stored) -> Law:
    return (VmfRegressionLaw if "features" in stored.about else VmfLaw).restore(stored)


def is_plain(law: Law) -> bool:
    """Is this the paper's own law, whose draws are "mu" and "kappa"?"""
    return isinstance(law, VmfLaw)
