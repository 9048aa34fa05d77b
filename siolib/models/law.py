"""A law: what a fit's draws mean."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, product
from typing import Any

import numpy as np

from siolib.base.arrays import Floats, Ints, unit
from siolib.base.findings import Caveat, Finding, caveats
from siolib.data.identification import Identification
from siolib.data.null_space import off_null_space
from siolib.models.blocks import Block, Parameter
from siolib.models.predictive import Predictive
from siolib.problems.programs import Programs
from siolib.sampling.diagnostics import Verdict, diagnose

Draws = dict[str, Floats]  # by name, each (chain, draw, ...)
LINEAR = "linear"  # returns
DIMINISHING = "diminishing"


@dataclass(frozen=True, eq=False)
class Law(ABC):
    """A law of the objective for each draw of its parameters.

    A subclass gives its `blocks`, its centre and its `predictive` law. Its fields are what a saved
    fit keeps of it, so they are arrays and plain values.
    """

    family = ""
    assumption = ""  # a sentence for the report
    returns = LINEAR

    null_space: Floats  # (k, n) the directions that no decision could show

    @property
    @abstractmethod
    def blocks(self) -> Sequence[Block]:
        """In the order of the summary."""

    @abstractmethod
    def typical(self, draws: Draws) -> Floats:
        """(chain, draw, n) The centre of the law, at the average covariates."""

    @abstractmethod
    def predictive(self, draws: Draws, programs: Programs) -> Callable[[int], Predictive]:
        """The law of the objective in each program, by its number."""

    @property
    def n(self) -> int:
        return self.null_space.shape[1]

    @property
    def axes(self) -> dict[str, list[str]]:
        """The features, context and groups that it depends on. With none, one law serves all."""
        return {}

    # What follows from the blocks.

    @property
    def parameters(self) -> list[Parameter]:
        """Those of the blocks, less any along an axis that is empty, such as absent features."""
        axes = set(self.coordinates([]))
        return [parameter for parameter in chain(*self.blocks) if axes.issuperset(parameter.axes)]

    def coordinates(self, items: Sequence[Any]) -> dict[str, Sequence[Any]]:
        """The labels along every axis."""
        return {"item": items, "other_item": items, **self.axes}

    def summary_rows(self, items: Sequence[Any]) -> list[tuple[Parameter, tuple[Any, ...]]]:
        """For each row of the summary: its parameter, and its labels along the axes, last first."""
        coordinates = self.coordinates(items)
        return [
            (parameter, labels)
            for parameter in self.parameters
            if parameter.label
            for labels in product(
                *(coordinates[axis] for axis in parameter.axes[::-1] if "other" not in axis)
            )
        ]

    def labels(self, items: list[str]) -> list[str]:
        return [parameter.label.format(*labels) for parameter, labels in self.summary_rows(items)]

    def item_of(self) -> Ints:
        """The item that each row is about, or -1."""
        rows = self.summary_rows(range(self.n))
        return np.array([at[-1] if "item" in parameter.axes else -1 for parameter, at in rows])

    def caveats(self, findings: list[Finding]) -> list[Caveat]:
        """For each row."""
        return caveats(findings, len(self.item_of()))

    def rows(self, draws: Draws) -> Floats:
        """(chain, draw, row) What the summary shows."""
        return np.dstack([self.shown(each, draws) for each in self.parameters if each.label])

    def shown(self, parameter: Parameter, draws: Draws) -> Floats:
        """One parameter's part of `rows`."""
        values = draws[parameter.name]
        return sd_of(values) if parameter.correlations else flattened(values)

    # What a subclass may refine.

    def direction(self, draws: Draws) -> Floats:
        return unit(off_null_space(self.typical(draws).mean(axis=(0, 1)), self.null_space))

    def coefficients(self, draws: Draws) -> Floats:
        """The summary's first rows, which scale with the objective: the items, and any effects."""
        return self.typical(draws)

    def shifts(self, theta: Floats, programs: Programs | None = None) -> Floats:
        """What coefficients θ add to each program's objective, or at the average covariates."""
        return theta[None] if programs is None else theta[None, programs.columns]

    def describe(self, sense: str) -> str:
        """What it adds to a program's words for itself."""
        return ""

    # Whether chains have converged.

    def monitored(self, draws: Draws) -> Floats:
        """The quantities on which chains are diagnosed and stopped, when all are identified."""
        return varying(self.rows(draws))

    def signal(self, draws: Draws) -> Floats:
        """The coefficients in units of the objective's spread, which decisions identify."""
        return self.coefficients(draws)

    def verdict(self, draws: Draws, identification: Identification) -> Verdict:
        contrasts = identification.contrasts
        if contrasts is None:
            return Verdict(diagnose(with_noise(self.monitored(draws), draws)))
        # The contrasts stand for coefficients with a caveat. A scalar such as κ has one too.
        is_judged = identification.identified(self.item_of())
        is_judged &= [bool(parameter.axes) for parameter, _ in self.summary_rows(range(self.n))]
        rows = np.dstack([self.signal(draws) @ contrasts, self.rows(draws)[..., is_judged]])
        return Verdict(diagnose(with_noise(varying(rows), draws)))


def pooled(draws: Floats) -> Floats:
    """All chains as one."""
    return draws.reshape(-1, *draws.shape[2:])


def flattened(draws: Floats) -> Floats:
    """(chain, draw, ·) in which the first of the other axes runs fastest."""
    return draws.reshape(*draws.shape[:2], -1, order="F")


def sd_of(covariance: Floats) -> Floats:
    return np.sqrt(np.einsum("...ii->...i", covariance))


def with_noise(rows: Floats, draws: Draws) -> Floats:
    """With the sd of measurement noise last, if it was estimated."""
    return np.dstack([rows, draws["noise"]]) if "noise" in draws else rows


def varying(rows: Floats) -> Floats:
    """Without the quantities that the model holds constant."""
    varies = np.ptp(rows, axis=(0, 1)) > 1e-12 * np.abs(rows).max(axis=(0, 1))
    return rows[..., varies] if rows.shape[1] > 1 else rows
