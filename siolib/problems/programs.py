"""A batch of programs: a forward problem, and all else that is known before each decision."""

from collections.abc import Iterable
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from siolib.base.arrays import Floats, Ints, Rows, as_floats, first, read_only, row_numbers
from siolib.base.errors import InputError
from siolib.base.limits import MOST_COUNT
from siolib.base.names import counted
from siolib.problems.covariates import Covariates, require_finite
from siolib.problems.forward import ForwardProblem


class Programs:
    """T programs of any kind, with their covariates, groups, counts and weights.

    Only `groups` can be assigned to. `_replace` gives a copy with other fields.
    """

    problem: ForwardProblem
    covariates: Covariates
    columns: Ints  # where each item stands in the objective, which a fit may order differently
    groups: NDArray[Any] | None = None  # (T,) once matched to a fit, names, or None for someone new
    counts: Ints | None = None  # (T,) how many identical decisions each row stands for
    weights: Floats | None = None  # (T,) the survey weight of each of those, in any scale
    assumed: tuple[str, ...] = ()  # notes on how the input was read
    ways_out: tuple[str, ...] = ()  # items that stand for taking nothing, once matched to a fit
    reading: dict[str, Any]  # of a table: see `data.reading`
    written: dict[str, NDArray[Any]]  # a table's text and unused columns, by their label

    def __init__(self, problem: ForwardProblem, **fields: Any) -> None:
        covariates = Covariates.of({}, len(problem), problem.n)
        defaults = {"covariates": covariates, "columns": np.arange(problem.n)}
        vars(self).update(defaults | {"reading": {}, "written": {}} | fields, problem=problem)

    @classmethod
    def _of(cls, problem: ForwardProblem, **fields: Any) -> Self:
        """Of this class, from parts that are already checked."""
        programs = object.__new__(cls)
        Programs.__init__(programs, problem, **fields)
        return programs

    def _replace(self, **fields: Any) -> Self:
        changed = copy(self)
        vars(changed).update(fields)
        return changed

    def _with_notes(self, *notes: str) -> Self:
        """Each note is kept once."""
        return self._replace(assumed=tuple(dict.fromkeys([*self.assumed, *notes])))

    def _take(self, rows: Ints) -> Self:
        by_row = {"groups": self.groups, "counts": self.counts, "weights": self.weights}
        return self._replace(
            problem=self.problem.take(rows),
            covariates=self.covariates.take(rows),
            written={label: values[rows] for label, values in self.written.items()},
            **{name: read_only(x[rows]) for name, x in by_row.items() if x is not None},
        )

    def solve(self, c: ArrayLike) -> Floats:
        """Find an optimum of each program.

        Parameters
        ----------
        c : array_like of shape (n,) or (T, n)
            One objective for all programs, or one for each, in their own sense. One program takes
            any number of objectives. The labels of a Series or a DataFrame name the items.

        Returns
        -------
        ndarray of shape (T, n)

        Raises
        ------
        InputError
            If a program is infeasible, or is unbounded under its objective.

        Examples
        --------
        >>> import siolib as sio
        >>> choice = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
        >>> choice.solve([[2, 1], [1, 3]]).tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        problem, gains = self.problem.with_objectives(c)
        return problem.finite_optima(gains)

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "groups":
            raise AttributeError(f"{name} cannot be changed. Make new {type(self).__name__}.")
        vars(self)[name] = None if value is None else checked_groups(value, self.problem)

    def __len__(self) -> int:
        return len(self.problem)

    def __getitem__(self, rows: Rows) -> Self:
        return self._take(row_numbers(rows, len(self)))

    def __repr__(self) -> str:
        about = self.problem.describe()
        return f"<{type(self).__name__}: {counted(len(self), 'program')}; {about}>"

    @property
    def sense(self) -> str:
        """Either "max" or "min"."""
        return self.problem.sense

    @property
    def notes(self) -> list[str]:
        """What `read_programs` assumed or ignored."""
        return list(self.assumed)

    @property
    def items(self) -> list[str]:
        """The items' names; x0, x1, ... when none were given."""
        return self.problem.items

    @property
    def _sizes(self) -> Ints:
        """(T,) How many decisions each row stands for: none, if its weight is 0."""
        sizes = np.ones(len(self), np.int64) if self.counts is None else self.counts
        return sizes if self.weights is None else sizes * (self.weights > 0)

    @property
    def _mass(self) -> Floats:
        """(T,) Each row's part in an average. The parts add up to the number of decisions."""
        sizes = self._sizes
        if not sizes.any():
            raise InputError("There are no decisions: every row has a count or a weight of 0.")
        mass = sizes * (1.0 if self.weights is None else self.weights / self.weights.max())
        return mass * (sizes.sum() / mass.sum())

    def _how_many(self) -> str:
        """Such as '100 weighted decisions'."""
        noun = "decision" if self.weights is None else "weighted decision"
        return counted(self._sizes.sum(), noun)


def checked_programs(programs: Programs) -> Programs:
    if not isinstance(programs, Programs):
        raise InputError(f"Expected LinearPrograms or Decisions, not {type(programs).__name__}.")
    return programs


def checked_amounts(values: ArrayLike, kind: str, problem: ForwardProblem) -> NDArray[Any]:
    """Checked counts or weights."""
    amounts = as_floats(values, f"{kind}s")
    if amounts.shape != (len(problem),):
        raise InputError(f"{kind}s must be ({len(problem)},), not {amounts.shape}.")
    require_finite(amounts, f"The {kind}", problem.names)
    wrong = amounts < 0
    rule = "0 or more"
    if kind == "count":
        wrong |= (amounts % 1 > 0) | (amounts > MOST_COUNT)
        rule = f"a whole number from 0 to {MOST_COUNT:.0e}. Give survey weights as weights"
    if wrong.any():
        place = problem.names.place(*first(wrong))
        raise InputError(f"The {kind} of {place} is {amounts[wrong][0]}, but must be {rule}.")
    if not amounts.any():
        raise InputError(f"There are no decisions: every {kind} is 0.")
    return read_only(amounts.astype(np.int64) if kind == "count" else amounts)


def group_names(groups: Iterable[Any]) -> list[str | None]:
    """Labels as text, so that 7, 7.0 and "7" are one group."""

    def name(label: Any) -> str:
        is_whole = isinstance(label, float | np.floating) and float(label).is_integer()
        return str(int(label) if is_whole else label)

    codes, labels = pd.Series(groups, dtype=object).factorize()
    names = [*map(name, labels), None]  # a missing label has the code -1
    return [names[code] for code in codes]


def checked_groups(groups: ArrayLike, problem: ForwardProblem) -> NDArray[Any]:
    labels = np.array(groups)
    if labels.shape != (len(problem),):
        raise InputError(f"groups must be ({len(problem)},), not {labels.shape}.")
    if (missing := pd.isna(np.array(groups, dtype=object))).any():
        raise InputError(f"The group of {problem.names.place(*first(missing))} is missing.")
    return read_only(labels)
