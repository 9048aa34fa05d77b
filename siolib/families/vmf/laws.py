"""What the draws mean: one von Mises-Fisher law for all decisions, or one that covariates shift."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from siolib import vmf
from siolib.base.arrays import Floats, Ints, unit
from siolib.decisions.identification import seen_part
from siolib.families.law import Draws, Law, Panels, Predictive, Stored, pooled
from siolib.families.linear import LinearLaw
from siolib.families.vmf.predictive import VmfPredictive
from siolib.programs.problems import Problems, warn_of_unused


@dataclass(frozen=True, eq=False)
class VmfLaw(Law):
    """One direction μ and one concentration κ."""

    family = "vmf"
    dimensions: ClassVar[dict[str, tuple[str, ...]]] = {"mu": ("item",), "kappa": ()}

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

    def predictive(self, draws: Draws, problems: Problems) -> Callable[[int], Predictive]:
        warn_of_unused(problems.covariates.labels)
        law = VmfPredictive(problems.programs.sign * pooled(draws["mu"]), pooled(draws["kappa"]))
        return lambda t: law

    def panels(self, meaning: str, level: str) -> Panels:
        label = f"{meaning.capitalize()} per unit in μ, with its {level} interval"
        return Panels({label: slice(self.unseen.shape[1])}, {"kappa": "Concentration κ"}, {})

    def legend(self, meaning: str) -> str:
        return "The larger kappa is, the less the objective varies between decisions."


@dataclass(frozen=True, eq=False)
class VmfRegressionLaw(LinearLaw):
    """The centre is η_t = κ_t μ_t."""

    family = "vmf"

    def predictive(self, draws: Draws, problems: Problems) -> Callable[[int], Predictive]:
        centre = self.centres(self._for_forecasts(draws, problems), problems)
        return lambda t: VmfPredictive(unit(eta := centre(t)), np.linalg.norm(eta, axis=1))

    def panels(self, meaning: str, level: str) -> Panels:
        label = f"{meaning.capitalize()} in κμ when all covariates are 0, with its {level} interval"
        n, count = self.unseen.shape[1], len(self.item_of())
        return Panels({label: slice(n), "Change in κμ per unit": slice(n, count)}, {}, {})


def restore(stored: Stored) -> Law:
    return (VmfRegressionLaw if "features" in stored.about else VmfLaw).restore(stored)


def is_plain(law: Law) -> bool:
    """Is this the paper's own law, whose draws are "mu" and "kappa"?"""
    return isinstance(law, VmfLaw)
