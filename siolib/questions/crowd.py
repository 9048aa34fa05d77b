"""Simulated people, who keep their objectives while their programs change."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.base.errors import InputError
from siolib.base.names import matches
from siolib.fits.fit import Fit
from siolib.fits.forecast import drawn_gains, two_seeds
from siolib.models.diminishing.predictive import CurvedPredictive
from siolib.models.law import LINEAR, Law
from siolib.models.vmf.law import VmfRegressionLaw
from siolib.problems.programs import Programs
from siolib.questions.changes import Target
from siolib.questions.real_units import DOUBT


@dataclass(frozen=True, eq=False)
class Crowd:
    """Some people for each of T aligned programs."""

    fit: Fit
    law: Law
    programs: Programs
    chosen: Ints  # (people, T) each one's draw. A column repeats once it has named all the draws
    seeds: list[int]
    gains: Floats  # (people, T, n) objectives to maximise, on the scale of the fit's coefficients

    @classmethod
    def drawn(cls, fit: Fit, law: Law, programs: Programs, chosen: Ints, rng: Rng) -> Self:
        """One column of `chosen` may serve all programs."""
        chosen = np.broadcast_to(chosen, (len(chosen), len(programs)))
        return cls(fit, law, programs, chosen, two_seeds(rng), np.empty(0)).under(programs)

    def under(self, programs: Programs) -> Self:
        """The same people, in other programs and under their covariates."""
        orders = self.chosen.T
        samples = drawn_gains(self.law, self.fit.draws, programs, orders, self.seeds)
        gains = np.stack([law.scaled(x, orders[t]) for t, (law, x) in enumerate(samples)], axis=1)
        if self.law.family == "lognormal":
            gains = programs.problem.sign * np.exp(gains)
        return replace(self, programs=programs, gains=gains)

    @cached_property
    def x(self) -> Floats:
        """(people, T, n) Their decisions, which are NaN where a program is unbounded."""
        problem = self.programs.problem
        if self._curved:
            return self._curved.optima(self.programs, None, self.gains, self.chosen)
        gains = unit(self.gains)
        if len(gains) < len(problem):  # it takes fewer calls of the solver
            return np.array([problem.optima(row) for row in gains])
        return np.stack([problem.optima(gains[:, t], t) for t in range(len(problem))], axis=1)

    @cached_property
    def values(self) -> Floats:
        """(people, T) What their decisions are worth to them."""
        if self._curved:
            return self._curved.values(self.programs, self.gains, self.chosen, self.x)
        return np.vecdot(self.gains, self.x)

    def worth(self, price: Target) -> Floats:
        """(people, T) Of money: what each loses when this feature is one unit higher."""
        fit = self.fit
        programs = self.programs
        name = programs.covariates.features.names[price.position]
        features = self.law.axes.get("feature", [])
        (k,) = matches([name], features)
        sign = f"signs={{{name!r}: {-programs.problem.sign:g}}}"
        if fit.family != "gaussian":
            raise InputError(
                f"In the {fit.family} family, {name!r} does not add its amount to the objective, "
                'so money has no worth of its own. Fit with family="gaussian".'
            )
        if k is None or fit._caveats[self.law.n + k].is_unidentified:
            raise InputError(
                f"The fitted decisions do not identify the coefficient of {name!r}, as when it "
                "never varied. Fit decisions that were made at different prices."
            )
        if getattr(self.law, "random", {}).get(features[k]) == 0:
            raise InputError(
                f"The coefficient of {name!r} is random and has no sign, so some people would "
                f"like to pay more. Fit with {sign}."
            )
        losses = self.gains - self.under(price.written(programs, price.read(programs) + 1)).gains
        # It is the same for all items that can vary. Where none can, any worth will do.
        counts = programs.problem.varies.sum(axis=1)
        worth = np.where(counts, losses.sum(axis=2) / np.maximum(counts, 1), 1.0)
        if (wrong := np.mean(worth <= 0)) > DOUBT:
            raise InputError(
                f"The coefficient of {name!r} has the wrong sign for something paid, with "
                f"probability {wrong:.0%}. Add any feature that rises with it, such as quality, or "
                f"more decisions. If the sign is all that is in doubt, fit with {sign}."
            )
        return worth

    @cached_property
    def _curved(self) -> CurvedPredictive | None:
        """Under diminishing returns, any program's law: they all have the same curves."""
        first = self.law.returns != LINEAR and self.law.predictive(self.fit.draws, self.programs)(0)
        return first if isinstance(first, CurvedPredictive) else None


def whole_law(fit: Fit) -> Law:
    """With the features' part along the equalities, which changes no decision, but is paid.

    In a von Mises-Fisher regression that part would change the objective's spread.
    """
    law = fit._law
    if isinstance(law, VmfRegressionLaw):
        return law
    return replace(law, null_space=law.null_space[:0])
