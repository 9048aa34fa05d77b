"""Changes to programs, under the names that a table's columns have."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from siolib.base.arrays import Floats, first, read_only
from siolib.base.errors import InputError, warn
from siolib.base.names import Row, counted, listed, matches, name_key, own_row_name
from siolib.problems.forward import ForwardProblem
from siolib.problems.polyhedra import Polyhedra, linear
from siolib.problems.programs import Programs


@dataclass(frozen=True)
class Change:
    """One change to every program, such as `Change("price", "tea", times=1.1)`.

    Args:
        what: A column of a decision table: "price", "budget", "upper", "limit_NAME",
            "feature_NAME" and so on, or just NAME where that is clear. Rows without names are
            "b_ub[0]", "A_ub[0]", "b_eq[0]" and "A_eq[0]".
        item: The item, or a list of them, for what each item has. The default is all of them.
        times, plus, to: Multiply it, add to it, or set it. Give one of the three.
    """

    what: str
    item: str | Iterable[str] | None = None
    _: KW_ONLY
    times: float | None = None
    plus: float | None = None
    to: float | None = None

    def __post_init__(self) -> None:
        given = [value for value in (self.times, self.plus, self.to) if value is not None]
        if len(given) != 1:
            raise InputError(f"A change to {self.what!r} takes one of times=, plus= and to=.")
        value = given[0]
        if not isinstance(value, Real) or np.isnan(value) or (np.isinf(value) and self.to is None):
            raise InputError(f"A change to {self.what!r} needs a finite number, not {value!r}.")
        if self.item is not None and not isinstance(self.item, str):
            several = self.item if isinstance(self.item, Iterable) else [self.item]
            object.__setattr__(self, "item", tuple(map(str, several)))

    def __str__(self) -> str:
        whose = f" of {', '.join(items_of(self))}" if items_of(self) else ""
        if self.plus is not None:
            return f"{self.what}{whose} {'-' if self.plus < 0 else '+'} {abs(self.plus):g}"
        how = f"= {self.to:g}" if self.times is None else f"× {self.times:g}"
        return f"{self.what}{whose} {how}"


class Target(NamedTuple):
    """Where a named number is kept. A floor is kept as a limit, with its sign turned."""

    part: str
    position: int = 0
    sign: float = 1.0

    @property
    def is_by_item(self) -> bool:
        return self.part in ("A_ub", "A_eq", "lower", "upper", "features")


def targets(setting: Programs, what: str) -> list[Target]:
    """What a name stands for. "price" is both the budget's row and the feature, if both exist."""
    full, short = _vocabulary(setting)
    for names in (full, short):
        found = (
            [what] if what in names else [n for n in names if name_key(n) == name_key(str(what))]
        )
        if len(found) == 1 and (names is full or len(names[found[0]]) == 1):
            return names[found[0]]
        if found:
            meant = [t for name in found for t in names[name]]
            options = dict.fromkeys(next(n for n in full if full[n] == [t]) for t in meant)
            raise InputError(f"{what!r} could mean {listed(options)}. Say which.")
    if not isinstance(setting.problem, Polyhedra):
        raise InputError(
            f"The programs have no {what!r}. They {setting.problem.describe()}, so only their "
            f"features and context can change, and they have {listed(full, 20) or 'none'}."
        )
    raise InputError(f"The programs have no {what!r}. They have {listed(full, 20)}.")


def _vocabulary(setting: Programs) -> tuple[dict[str, list[Target]], dict[str, list[Target]]]:
    """Full names, and the short ones that serve where they are clear."""
    programs = setting.problem
    full: dict[str, list[Target]] = {}
    short: dict[str, list[Target]] = {}
    by_number: dict[str, list[Target]] = {}

    def add(name: str, target: Target, brief: str = "") -> None:
        full.setdefault(name, []).append(target)
        if brief:
            short.setdefault(brief, []).append(target)

    sides = {}
    if isinstance(programs, Polyhedra):
        full = {"lower": [Target("lower")], "upper": [Target("upper")]}
        sides = {"ub": programs.names.inequalities, "eq": programs.names.equalities}
    for side, rows in sides.items():
        count = getattr(linear(programs, or_integer=True).stored, f"b_{side}").shape[1]
        if not rows and (side, count) == ("ub", 1):
            rows = (Row("budget"),)
        for k, row in enumerate(rows or ()):
            use, amount = Target(f"A_{side}", k, row.sign), Target(f"b_{side}", k, row.sign)
            if row.kind == "budget":
                add("price", use)
                add("budget", amount)
            elif row.kind == "count":
                add("choose", amount)
            else:
                add(f"use_{row.name}", use)
                add(f"{row.kind}_{row.name}", amount, row.name)
            if row.from_model:
                own = own_row_name(row.name)
                for brief in {f"rhs_{row.name}", f"rhs_{own}", own} - {row.name}:
                    short.setdefault(brief, []).append(amount)
        for k in range(count):
            by_number |= {f"{part}_{side}[{k}]": [Target(f"{part}_{side}", k)] for part in "Ab"}
    for part, columns in setting.covariates._asdict().items():
        for k, name in enumerate(columns.names):
            add(f"{columns.kind}_{name}", Target(part, k), name)
            if (part, name.casefold()) == ("features", "price"):
                add("price", Target(part, k))
    return full | by_number, short


def values(setting: Programs, target: Target) -> Floats:
    """(T, n) for what each item has, and otherwise (T,)."""
    if target.part in ("features", "context"):
        return getattr(setting.covariates, target.part).values[..., target.position]
    whole = getattr(linear(setting.problem, or_integer=True).dense, target.part)
    return whole if target.part in ("lower", "upper") else target.sign * whole[:, target.position]


def changed(setting: Programs, change: Change) -> Programs:
    programs = setting.problem
    places = matches(items_of(change), programs.items)
    if unknown := [item for item, k in zip(items_of(change), places, strict=True) if k is None]:
        raise InputError(f"There is no item {listed(unknown)}; there are {listed(programs.items)}.")
    for target in targets(setting, change.what):
        old = values(setting, target)
        chosen = np.ones(old.shape, dtype=bool)
        if target.is_by_item:
            chosen &= (
                np.isin(range(programs.n), np.array(places)) if change.item is not None else True
            )
            offered = programs.offered
            absent = np.count_nonzero((chosen & ~offered).any(axis=1))
            chosen &= offered  # the others have no price or features to be offered at
            if not chosen.any():
                raise InputError(f"'{change}' names no item that is on offer. Give new programs.")
            if absent and target.part in ("lower", "upper") and (change.to or change.plus):
                warn(
                    f"'{change}' leaves out items that are not on offer, with both bounds at 0, in "
                    f"{counted(absent, 'program')}. To offer them, give new programs."
                )
        elif change.item is not None:
            raise InputError(f"{change.what!r} belongs to a whole decision, so it takes no item.")
        new = old.copy()
        if change.to is not None:
            new[chosen] = change.to
        elif (chosen := chosen & np.isfinite(old)).any():
            factor = 1.0 if change.times is None else change.times
            new[chosen] = factor * old[chosen] + (change.plus or 0.0)
        else:
            raise InputError(f"'{change}' changes nothing, as there is no such limit. Use to=.")
        absent_limit = {"b_ub": target.sign * np.inf, "upper": np.inf, "lower": -np.inf}
        if not np.all(np.isfinite(new) | (new == absent_limit.get(target.part, 0.0))):
            raise InputError(f"'{change}' does not leave {change.what!r} a finite number.")
        setting = _with(setting, target, new)
    return setting


def require_ordered_bounds(programs: ForwardProblem) -> None:
    lower, upper = programs.bounds
    if (crossed := lower > upper).any():
        t, i = first(crossed)
        raise InputError(
            f"The program is infeasible at {programs.names.place(t, i)}: the lower bound "
            f"{lower[t, i]:g} exceeds the upper bound {upper[t, i]:g}."
        )


def items_of(change: Change) -> list[str]:
    return [change.item] if isinstance(change.item, str) else list(change.item or ())


def _with(setting: Programs, target: Target, new: Floats) -> Programs:
    if target.part in ("features", "context"):
        columns = getattr(setting.covariates, target.part)
        whole = columns.values.copy()
        whole[..., target.position] = new
        part = {target.part: columns._replace(values=read_only(whole))}
        return setting._replace(covariates=setting.covariates._replace(**part))
    programs, whole = linear(setting.problem, or_integer=True), new
    if target.part not in ("lower", "upper"):
        old = getattr(programs.stored, target.part)
        stays_shared = (issparse(old) or len(old) == 1) and np.all(new == new[0])
        rows = slice(1 if stays_shared else None)  # a large shared matrix is not repeated
        whole = getattr(programs.dense, target.part)[rows].copy()
        whole[:, target.position] = target.sign * new[rows]
    stored = programs.stored._replace(**{target.part: read_only(whole)})
    return setting._replace(problem=replace(programs, stored=stored))


def weights_of(setting: Programs, name: str) -> Floats:
    target, programs = targets(setting, name)[0], setting.problem
    found = values(setting, target)
    if not target.is_by_item or not np.isfinite(found).all():
        raise InputError(f"weight needs a finite number for each item, and {name!r} is not one.")
    return np.broadcast_to(found, (len(programs), programs.n))
