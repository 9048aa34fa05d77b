"""Draws of which nothing is known but the objective's centre."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from siolib.base.arrays import Floats
from siolib.base.errors import InputError
from siolib.models.blocks import Block, Parameter
from siolib.models.gaussian.predictive import NormalPredictive
from siolib.models.independent import DiagonalSpread
from siolib.models.law import Draws, Law
from siolib.models.predictive import Predictive
from siolib.problems.covariates import warn_of_unused
from siolib.problems.programs import Programs


@dataclass(frozen=True, eq=False)
class PlainLaw(Law):
    """For a robust fit, whose centre is the objective of every decision.

    It also holds the draws of a saved fit whose family siolib does not have.
    """

    assumption = "One fixed c is taken to lie behind most decisions, and the rest may be mistakes."

    centre: str = "direction"  # the name of its draws
    family: str = "robust"

    @property
    def blocks(self) -> list[Block]:
        return [(Parameter(self.centre, ("item",), "{}", "The {meaning} per unit"),)]

    def typical(self, draws: Draws) -> Floats:
        return draws[self.centre]

    def predictive(self, draws: Draws, programs: Programs) -> Callable[[int], Predictive]:
        if self.family != "robust":
            raise InputError(
                f"siolib has no family {self.family!r}, so it does not know what law these draws "
                "describe. Read `draws` and `notes`, or fit the decisions again."
            )
        warn_of_unused(programs.covariates.labels)
        gains = programs.problem.sign * draws[self.centre][0]
        law = NormalPredictive(gains, DiagonalSpread(np.zeros((1, self.n))))
        return lambda t: law
