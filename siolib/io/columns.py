"""Which column of a decision table plays which role."""

import difflib
import re
from collections import Counter
from collections.abc import Mapping

from siolib.errors import InputError
from siolib.names import folded, listed

Renaming = Mapping[str, str | None]

PLAIN = ("decision", "item", "quantity", "price", "budget", "lower", "upper", "choose", "group")
PREFIXES = ("use_", "limit_", "atleast_", "equal_", "feature_", "context_")
RENAME_HINT = "columns={'your name': 'role'} (--column 'your name=role')"


def is_role(name: str) -> bool:
    return name in PLAIN or (name.startswith(PREFIXES) and name not in PREFIXES)


class Roles:
    """The standard column names, and the user's own as `columns` maps them."""

    def __init__(self, columns: Renaming | None) -> None:
        if columns is not None and not isinstance(columns, Mapping):
            raise InputError(f"columns must be a dict, as in {RENAME_HINT}, not {columns!r}.")
        self._given = {
            folded(str(own)): folded(str(role or "")) for own, role in (columns or {}).items()
        }

    def recognised(self, row: list[str]) -> int:
        """How much this row looks like a header."""
        names = {folded(cell) for cell in row if cell}
        known = {*self._given, *self._given.values()}
        return sum(is_role(name) or name in known for name in names)

    def assign(self, header: list[str]) -> tuple[dict[str, int], list[str]]:
        """Each role's position in the header, and the names of the columns that have none."""
        names = [folded(name) for name in header]
        renaming = self._checked(names, header)
        positions: dict[str, int] = {}
        ignored = []
        for position, name in enumerate(names):
            role = renaming.get(name, name)
            if role == "integer":
                raise InputError(
                    "The column 'integer' is reserved: integer programs are not modelled. "
                    "Remove it if the quantities can be treated as divisible."
                )
            if role in positions:
                first = header[positions[role]]
                raise InputError(f"Two columns give {role!r}: {first!r} and {header[position]!r}.")
            if is_role(role):
                positions[role] = position
            elif name and name not in renaming:
                ignored.append(header[position])
        return positions, ignored

    def _checked(self, names: list[str], header: list[str]) -> dict[str, str]:
        renaming = {}
        for own, role in self._given.items():
            if is_role(own) and role in names and (own not in names or not is_role(role)):
                own, role = role, own  # written the other way round, and it can mean nothing else
            if own not in names:
                raise InputError(
                    f"There is no column {own!r} to rename, only {listed(header, 20)}."
                )
            if role and not is_role(role):
                roles = ", ".join([*PLAIN, *(f"{prefix}NAME" for prefix in PREFIXES)])
                raise InputError(f"{own!r} cannot become {role!r}. The roles are {roles}.")
            renaming[own] = role
        return renaming


def near_misses(ignored: list[str], present: Mapping[str, int]) -> list[tuple[str, str]]:
    """Ignored columns that look meant for a role that no column has, such as 'Price (USD)'."""
    absent = [role for role in PLAIN if role not in present]
    found = []
    for column in ignored:
        words = re.findall(r"[^\W_]+", column.casefold())
        close = difflib.get_close_matches(folded(column), absent, n=1, cutoff=0.8)
        if close := close or [role for role in absent if role in words]:
            found.append((column, close[0]))
    return found


def missing_columns(missing: list[str], header: list[str]) -> InputError:
    stems = Counter(
        match.groups() for name in header if (match := re.match(r"([^._]+)([._]).", name))
    )
    wide = [
        stem for stem, times in stems.items() if times > 1 and f"{folded(stem[0])}_" not in PREFIXES
    ]
    problem = f"The table has no column {listed(missing)}; it has {listed(header, 12)}."
    if "item" in missing and wide:
        separator = wide[0][1]
        stubs = [stem for stem, used in wide if used == separator]
        return InputError(
            f"{problem} It looks wide, with columns for each item. Reshape it to one row per "
            "decision and item:\n"
            f"  long = pd.wide_to_long(wide.assign(decision=range(len(wide))), {stubs}, "
            f"i='decision', j='item', sep={separator!r}, suffix='.+').reset_index()\n"
            "and, where one column names the chosen item:\n"
            "  long['quantity'] = long['item'] == long['choice']"
        )
    hint = " A table of problems to predict is for read_programs." * (missing == ["quantity"])
    return InputError(f"{problem} Map your own names with {RENAME_HINT}.{hint}")
