"""Which column of a decision table plays which role."""

import difflib
import re
from collections.abc import Mapping

from siolib.base.errors import InputError
from siolib.base.names import folded, listed

Renaming = Mapping[str, str | None]

INTEGER = "integer"
PLAIN = (
    *("decision", "item", "quantity", "price", "budget", "lower", "upper"),
    *("choose", "group", INTEGER),
)
AVAILABLE, CHOICE = ("available", "availability", "avail", "av"), "choice"
# These have a role only where each decision has one value. Otherwise they may describe items.
TALLIES = {
    "count": "count",
    "freq": "count",
    "frequency": "count",
    "weight": "weight",
    "weights": "weight",
}
WEIGHTS = {"weight", "weights", "wgt", "wt", "freq", "frequency"}
PREFIXES = ("use_", "limit_", "atleast_", "equal_", "feature_", "context_")
RENAME_HINT = "columns={'your name': 'role'} (--column 'your name=role')"


def is_role(name: str) -> bool:
    return name in (*PLAIN, *AVAILABLE) or (name.startswith(PREFIXES) and name not in PREFIXES)


class Roles:
    """The standard column names, and the user's own as `columns` maps them."""

    def __init__(self, columns: Renaming | None, choice: str | None = None) -> None:
        if columns is not None and not isinstance(columns, Mapping):
            raise InputError(f"columns must be a dict, as in {RENAME_HINT}, not {columns!r}.")
        self.given = {str(own): str(role or "") for own, role in (columns or {}).items()}
        if choice is not None:
            self.given[str(choice)] = CHOICE

    def recognised(self, row: list[str]) -> int:
        """How much this row looks like a header."""
        known = {folded(name) for pair in self.given.items() for name in pair}
        return len({folded(c) for c in row if c and (folded(c) in known or self._is_known(c))})

    def heads_a_table(self, row: list[str]) -> bool:
        names = set(map(folded, self._renamed(row)))
        return {"decision", "item"} <= names or CHOICE in names

    def assign(self, header: list[str]) -> tuple[dict[str, int], list[str]]:
        """Each role's position in the header, and the names of the columns that have none."""
        renaming, present = self._renaming(header), set(map(folded, header))
        if absent := [own for own in renaming if own not in present]:
            raise InputError(
                f"There is no column {absent[0]!r} to rename, only {listed(header, 20)}."
            )
        positions: dict[str, int] = {}
        ignored = []
        names = self._renamed(header)
        for position, (name, role) in enumerate(zip(names, self._roles(names), strict=True)):
            own = header[position]
            if folded(own) in renaming:
                role = role or TALLIES.get(folded(name), "")
            if role in positions:
                raise InputError(
                    f"Two columns give {role!r}: {header[positions[role]]!r} and {own!r}."
                )
            if role:
                positions[role] = position
            elif name and folded(own) in renaming:
                roles = ", ".join([*PLAIN, AVAILABLE[0], *(f"{prefix}NAME" for prefix in PREFIXES)])
                raise InputError(
                    f"{own!r} cannot become {name!r}. The roles are {roles}, count, weight, and "
                    "beside a model file rhs_ROW and the names of its variables."
                )
            elif name:
                ignored.append(own)
        return positions, ignored

    def near_misses(self, ignored: list[str], present: dict[str, int]) -> list[tuple[str, str]]:
        """Ignored columns that look meant for a role that no column has, such as 'Price (USD)'."""
        absent = [role for role in (*PLAIN, AVAILABLE[0]) if role not in present]
        found = []
        for column in ignored:
            words = re.findall(r"[^\W_]+", column.casefold())
            close = difflib.get_close_matches(folded(column), absent, n=1, cutoff=0.8)
            if close := close or [role for role in absent if role in words]:
                found.append((column, close[0]))
        return found

    def _is_known(self, name: str) -> bool:
        return is_role(folded(name)) or folded(name) == CHOICE

    def _roles(self, names: list[str]) -> list[str]:
        """The role of each column, which is empty when it has none."""
        for name in names:
            if folded(name).startswith("rhs_"):
                raise InputError(
                    f"The column {name!r} changes a row of a model file: give that as program= "
                    "(--program), or drop the column."
                )
        roles = list(map(folded, names))
        has_choice = "quantity" not in roles  # otherwise a column 'choice' has no role
        return [x if is_role(x) or (has_choice and x == CHOICE) else "" for x in roles]

    def _renamed(self, header: list[str]) -> list[str]:
        renaming = self._renaming(header)
        return [renaming.get(folded(name), name.strip()) for name in header]

    def _renaming(self, header: list[str]) -> dict[str, str]:
        names, renaming = set(map(folded, header)), {}
        for own, role in self.given.items():
            could_swap = self._is_known(own) and role and folded(role) in names
            if could_swap and (folded(own) not in names or not self._is_known(role)):
                own, role = role, own  # written the other way round, and it can mean nothing else
            renaming[folded(own)] = role
        return renaming


def missing_columns(missing: list[str], header: list[str]) -> InputError:
    problem = f"The table has no column {listed(missing)}; it has {listed(header, 12)}."
    problem += f" Map your own names with {RENAME_HINT}."
    if "item" in missing:
        problem += (
            " If it is wide, with a row for each choice, name the column of what was chosen with "
            "choice= (--choice). To predict from one, name its items with items= (--item)."
        )
    if missing == ["quantity"]:
        problem += (
            " In choice data, name the column of what was chosen with choice= (--choice). A table "
            "of problems to predict is for read_programs."
        )
    return InputError(problem)
