"""What the draws mean: one von Mises-Fisher law for all decisions, or one that covariates shift."""

from collections.abc import Callable

import numpy as np

from siolib import vmf
from siolib.base.arrays import Floats, unit
from siolib.data.null_space import off_null_space
from siolib.models.blocks import CONCENTRATION, DIRECTION, REGRESSION
from siolib.models.law import Draws, Law, pooled, varying
from siolib.models.predictive import Predictive
from siolib.models.regression import LinearLaw, for_forecasts
from siolib.models.vmf.predictive import VmfPredictive
from siolib.problems.covariates import warn_of_unused
from siolib.problems.programs import Programs


class VmfLaw(Law):
    """The paper's law: one direction μ and one concentration κ."""

    family = "vmf"
    assumption = "Each decision has a c of its own, scattered evenly around a mean direction."
    blocks = DIRECTION, CONCENTRATION

    def direction(self, draws: Draws) -> Floats:
        mean = vmf.mean_lengths(self.n, pooled(draws["kappa"])) @ pooled(draws["mu"])
        return unit(off_null_space(unit(mean), self.null_space))

    def typical(self, draws: Draws) -> Floats:
        return off_null_space(draws["mu"], self.null_space)

    def rows(self, draws: Draws) -> Floats:
        if len(self.null_space):
            draws = draws | {"mu": unit(self.typical(draws)).round(12)}
        return super().rows(draws)

    def monitored(self, draws: Draws) -> Floats:
        rows = self.rows(draws)
        if not len(self.null_space):
            return rows
        # κ trades off against μ's part in the null space. The signal-to-noise ratio does not.
        rows[..., -1] = np.linalg.norm(self.signal(draws), axis=-1)
        return varying(rows)

    def signal(self, draws: Draws) -> Floats:
        kappa = draws["kappa"][..., None]
        return kappa * self.typical(draws) / _spread(self.n, kappa)

    def predictive(self, draws: Draws, programs: Programs) -> Callable[[int], Predictive]:
        warn_of_unused(programs.covariates.labels)
        law = VmfPredictive(programs.problem.sign * pooled(draws["mu"]), pooled(draws["kappa"]))
        return lambda t: law


class VmfRegressionLaw(LinearLaw):
    """The centre is η_t = κ_t μ_t."""

    family = "vmf"
    assumption = (
        f"{VmfLaw.assumption} The coefficients add up to that direction times the concentration."
    )
    blocks = (REGRESSION,)

    def predictive(self, draws: Draws, programs: Programs) -> Callable[[int], Predictive]:
        centres = self.centres(for_forecasts(draws), programs)

        def of_program(t: int) -> VmfPredictive:
            eta = centres(t)
            return VmfPredictive(eta, np.linalg.norm(eta, axis=1))

        return of_program

    def signal(self, draws: Draws) -> Floats:
        kappa = np.linalg.norm(self.typical(draws), axis=-1, keepdims=True)
        return self.coefficients(draws) / _spread(self.n, kappa)


def _spread(n: int, kappa: Floats) -> Floats:
    """About how far each coordinate of the objective scatters, on the scale of κμ."""
    return np.sqrt(kappa * vmf.mean_lengths(n, kappa) + n - 1)
