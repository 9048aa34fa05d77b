"""A column of a stored table, narrowed by labels until one number is left."""

import csv
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from tools import FIGURES
from tools.reproduce import ERROR


class Number(NamedTuple):
    value: float
    se: float | None = None


@dataclass(frozen=True)
class Column:
    """`Column("10_experiments/table_2", "mean")("i", 25)` keeps rows with the cells i and 25."""

    table: str
    name: str
    times: float = 1
    labels: tuple[str, ...] = ()

    def __call__(self, *labels: object) -> "Column":
        return replace(self, labels=(*self.labels, *map(str, labels)))

    @property
    def percent(self) -> "Column":
        return replace(self, times=100)

    def __neg__(self) -> "Column":
        return replace(self, times=-self.times)

    @property
    def numbers(self) -> list[Number]:
        with (FIGURES / f"{self.table}.csv").open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        if self.name not in header:
            raise LookupError(f"{self.table}.csv has no column {self.name!r}")
        if not (rows := [row for row in rows if set(self.labels) <= set(row)]):
            raise LookupError(f"{self.table}.csv has no row with {', '.join(self.labels)}")
        k = header.index(self.name)
        width = 2 if ERROR.fullmatch([*header, ""][k + 1]) else 1
        return [self._number(*row[k : k + width]) for row in rows]

    def _number(self, value: str, se: str = "") -> Number:
        return Number(self.times * float(value), abs(self.times) * float(se) if se else None)

    @property
    def only(self) -> Number:
        first, *others = self.numbers
        if others:
            raise LookupError(f"{self.table}.csv has several rows with {', '.join(self.labels)}")
        return first

    @property
    def mean(self) -> Number:
        """Of rows that are independent repeats."""
        values = list(self)
        return Number(statistics.fmean(values), statistics.stdev(values) / math.sqrt(len(values)))

    def __iter__(self) -> Iterator[float]:
        """So that `min`, `max` and `sum` take a column."""
        return (number.value for number in self.numbers)

    def __len__(self) -> int:
        return len(self.numbers)
