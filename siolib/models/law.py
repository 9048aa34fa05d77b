"""What a fit's draws mean."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.data.identification import Identification
from siolib.data.null_space import off_null_space
from siolib.models.predictive import Predictive
from siolib.problems.programs import Programs
from siolib.sampling.diagnostics import Verdict, diagnose

Draws = dict[str, Floats]
OF_NO_ITEM, OF_TASTES = -1, -2  # in `Law.item_of`; the second is a random coefficient's spread
LINEAR, DIMINISHING = "linear", "diminishing"  # returns


class Stored(NamedTuple):
    """A law in a saved fit."""

    about: dict[str, Any]  # plain values
    arrays: dict[str, tuple[tuple[str, ...], Floats]]  # each with the names of its axes
    axes: dict[str, list[str]]
    format_version: int = 1  # the earliest that can hold it


class Panels(NamedTuple):
    """The figure of a fit."""

    intervals: dict[str, slice]  # an axis's label, and the summary's rows along it
    histograms: dict[str, str]  # the name of a scalar's draws, and its label
    correlations: dict[str, str]  # the name of a covariance's draws, and its title


@dataclass(frozen=True, eq=False)
class Law(ABC):
    """The methods take `draws` by name, each (chain, draw, ...)."""

    family: ClassVar[str]
    returns: ClassVar[str] = LINEAR
    dimensions: ClassVar[dict[str, tuple[str, ...]]]  # each draw's axes, after chain and draw
    null_space: Floats  # (k, n) the directions that no decision could show

    @abstractmethod
    def typical(self, draws: Draws) -> Floats:
        """(chain, draw, n) The centre of the law, at the average covariates."""

    @abstractmethod
    def predictive(self, draws: Draws, problems: Programs) -> Callable[[int], Predictive]:
        """The law of the objective in each program, by its number."""

    @property
    def axes(self) -> dict[str, list[str]]:
        """The features, context and groups that it depends on. With none, one law serves all."""
        return {}

    def direction(self, draws: Draws) -> Floats:
        return unit(off_null_space(self.typical(draws).mean(axis=(0, 1)), self.null_space))

    def coefficients(self, draws: Draws) -> Floats:
        """The summary's first rows, which scale with the objective: the items, and any effects."""
        return self.typical(draws)

    def rows(self, draws: Draws) -> Floats:
        """(chain, draw, row) What the summary shows."""
        return self.coefficients(draws)

    def labels(self, items: list[str]) -> list[str]:
        return items

    def item_of(self) -> Ints:
        """The item that each row is about, or a negative number."""
        return np.arange(self.null_space.shape[1])

    def shifts(self, theta: Floats, problems: Programs | None = None) -> Floats:
        """What coefficients θ add to each problem's objective, or at the average covariates."""
        return theta[None] if problems is None else theta[None, problems.columns]

    def monitored(self, draws: Draws) -> Floats:
        """The quantities on which chains are diagnosed and stopped, when all are identified."""
        return varying(self.rows(draws))

    def signal(self, draws: Draws) -> Floats:
        """The coefficients in units of the objective's spread, which decisions identify."""
        return self.coefficients(draws)

    def verdict(self, draws: Draws, account: Identification) -> Verdict:
        if (contrasts := account.contrasts) is None:
            return Verdict(diagnose(with_noise(self.monitored(draws), draws)))
        is_judged = account.identified(self.item_of()) & (self.item_of() != OF_NO_ITEM)
        is_judged[: len(contrasts)] = False  # the contrasts stand for the coefficients
        rows = np.dstack([self.signal(draws) @ contrasts, self.rows(draws)[..., is_judged]])
        return Verdict(diagnose(with_noise(varying(rows), draws)))

    def with_groups(self, rng: Rng, draws: Draws, groups: list[str]) -> tuple["Law", Draws]:
        """The law and one chain's draws, with an effect drawn for those groups that are new."""
        return self, draws

    def people(self, draws: Draws, white: Floats) -> Floats:
        """(draws, count, r) Newcomers' random coefficients, from standard normal numbers."""
        raise NotImplementedError

    def panels(self, meaning: str, level: str) -> Panels:
        """`meaning` is "value" or "cost", and `level` that of the intervals."""
        return Panels({f"Mean {meaning}\n{level} intervals": slice(len(self.item_of()))}, {}, {})

    def legend(self, meaning: str) -> str:
        """For the report: how to read the rows that are not coefficients."""
        return ""

    def describe(self, program: str) -> str:
        """A program's words for itself, with this law's objective."""
        return program

    def stored(self) -> Stored:
        return Stored({}, {"unseen": (("direction", "item"), self.null_space)}, self.axes)

    @classmethod
    def restore(cls, stored: Stored) -> "Law":
        return cls(stored.arrays["unseen"][1])


def pooled(draws: Floats) -> Floats:
    """All chains as one."""
    return draws.reshape(-1, *draws.shape[2:])


def with_noise(rows: Floats, draws: Draws) -> Floats:
    return np.dstack([rows, draws["noise"]]) if "noise" in draws else rows


def varying(rows: Floats) -> Floats:
    """Without the quantities that the model holds constant."""
    varies = np.ptp(rows, axis=(0, 1)) > 1e-12 * np.abs(rows).max(axis=(0, 1))
    return rows[..., varies] if rows.shape[1] > 1 else rows
