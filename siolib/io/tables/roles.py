"""The roles that only a table's cells can settle: the choice, the price, and the other columns."""

import difflib
import re

import numpy as np
import pandas as pd

from siolib.base.errors import InputError
from siolib.base.names import counted, folded, listed, name_key
from siolib.io.tables import note
from siolib.io.tables.cells import Cells, each
from siolib.io.tables.columns import ROLES, TALLIES, Column, claim, paste
from siolib.io.tables.models import ModelFile
from siolib.io.tables.table import TASKS_HINT, Table

REMARKS = re.compile(r"(note|remark|comment|description)s?")
CODES = re.compile(r"alt.*|.*(id|code)", re.I)
# A word in a heading, and the role that it suggests.
HINTS = ROLES | TALLIES | {"wgt": "weight", "wt": "weight", "context": "context_NAME"}
FOUND = "decision", "item", "choice", "quantity"  # or the table would not have come this far
BOUNDS = "available", "lower", "upper", "integer"
FEWEST_ROWS = 20  # in which a pattern is more than a coincidence


def settle_choice(table: Table) -> None:
    """Make quantities of the choice column, and a feature of a price that no budget pays."""
    if choice := table.pop("choice", None):
        claim(table, "quantity", choice)
        if table["quantity"] is choice:
            table["quantity"] = Column(choice.headings, _marks(table, choice))
    most = 0  # items that a decision takes
    if "quantity" in table:
        x = table.spread(np.nan_to_num(table["quantity"].rough), 0)
        if not np.isin(x, (0, 1)).all():
            return
        most = x.sum(axis=1).max()
    is_paid = "budget" in table or table.named("use_") or (most > 1 and not choice)
    if "price" in table and not is_paid:
        table.setdefault("feature_price", table.pop("price"))
        note("With choices and no 'budget', the price is an attribute of the items.")
    is_unlabelled = table.is_long and not table.keys() & {"item", "choose", "price"}
    if is_unlabelled and (most > 1 or np.diff(table.t).min() < 0):
        raise InputError(
            f"Rows that share an id in '{table['decision']}' are apart, or hold several choices. "
            f"{TASKS_HINT} Or name the items' column, as with {paste({'alt': 'item'})}."
        )


def _marks(table: Table, choice: Column) -> Cells:
    """A long table's choice marks the chosen row, or names its item."""
    if not table.is_long:  # it has a column for each item, or holds their positions
        return choice.cells if choice.cells.ndim > 1 else choice.cells == table.i
    keys = each(name_key, choice.labels)
    blank = choice.unnamed | (keys == "na")
    keys[blank] = None
    if blank.any() and set(keys[~blank]) <= {"1", "x", "y", "yes", "true"}:
        return ~blank
    if table.by_decision(keys).nunique().max() > 1:
        return choice.cells
    items = each(name_key, np.array(table.names.items, object))
    marks = table.one_each("quantity", keys)[table.t] == items[table.i]
    table.refuse("quantity", ~np.isin(table.t, table.t[marks]), "is {}, which is none of its items")
    return marks


def settle_others(table: Table, model: ModelFile | None) -> dict[str, Column]:
    """Use or refuse each column that differs between a decision's items, or that names a role.

    The rest is returned by the label that it would have as a feature, since a fit may know it so.
    """
    are_choices = not (model or "price" in table or table.named("use_"))
    unclear: dict[object, str] = {}
    spare = {}
    for column in table.others:
        key = folded(column.name)
        feature = f"feature_{key}"
        values = column.labels if column.is_text else column.rough
        decisions = table.by_decision(values)
        kinds = decisions.nunique(dropna=False)
        varies = kinds.max() > 1
        in_model = model.role_within(column.name, table.is_long) if model else ""
        meant = in_model or _role_meant(table, column.name)
        tally = TALLIES.get(key)
        if tally and not (column.is_text or in_model) and decisions.nunique().max() == 1:
            column.role = tally
            claim(table, tally, column)
            note(f"The column '{table[tally]}' was read as each decision's {tally}.")
            spare[feature] = column
        elif "item" not in table and varies and _names_items(table, values, kinds):
            unclear[column] = "item"
        elif REMARKS.fullmatch(key) or (
            _says_nothing(table, column, are_choices) if varies else not meant
        ):
            spare[feature] = column
        elif varies and are_choices and meant not in BOUNDS and _may_explain(table, column):
            column.role = feature
            claim(table, feature, column)
        else:
            unclear[column] = meant or feature
    if unclear:
        raise InputError(
            "A column that differs between a decision's items, or that names a role, needs one: "
            f"{listed(unclear, 12)}. Give it, as with {paste(unclear)}, or as feature_NAME or "
            f"context_NAME. Or drop it, with {paste(dict.fromkeys(unclear))}."
        )
    if table.is_long and "item" not in table and not (are_choices and table.attributes):
        raise InputError(
            f"The table has no column 'item'. Name yours, as with {paste({'HEADING': 'item'})}. "
            "Only choices among offers that have attributes need none."
        )
    if used := listed((column for column in table.others if "_" in column.role), 12):
        note(f"Read as attributes of the items: {used}.")
    if ignored := [column for column in table.others if not column.role]:
        note(f"Ignored {counted(len(ignored), 'column')}: {listed(ignored)}.")
    return spare if are_choices and table.is_long else {}


def _role_meant(table: Table, heading: str) -> str:
    """A role that no column has, and that a heading such as 'Budget (EUR)' or 'uper' suggests."""
    hints = HINTS | ({"income": "budget"} if "price" in table else {})
    absent = [word for word, role in hints.items() if role not in table and role not in FOUND]
    words = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", heading)
    words += difflib.get_close_matches(folded(heading), absent, 1, 0.85)
    return next((hints[word] for word in map(folded, words) if word in absent), "")


def _names_items(table: Table, values: Cells, kinds: Cells) -> bool:
    """Does no decision repeat a value, and does one have them all?"""
    sizes = table.listed.sum(axis=1)
    return len(set(values)) == sizes.max() and all(kinds == sizes)


def _says_nothing(table: Table, column: Column, are_choices: bool) -> bool:
    """Is it another name for the item, or a number for the row?"""
    is_telling = len(table.listed) > 1 or not are_choices  # one choice cannot show it
    if is_telling and (column.is_text or CODES.fullmatch(column.name)):
        ours, items = (pd.factorize(x)[0] for x in (column.labels, table.i))
        if np.array_equal(ours, items):
            return True
    steps = np.diff(np.sort(column.rough.clip(0, 1e18)))
    return len(steps) >= FEWEST_ROWS and steps.min() == np.median(steps) == 1


def _may_explain(table: Table, column: Column) -> bool:
    """Not if it is filled just where an item was taken, as the amount spent is."""
    if "quantity" not in table or len(column.cells) < FEWEST_ROWS:
        return True
    ours, taken = (np.nan_to_num(own.rough) != 0 for own in (column, table["quantity"]))
    return not np.array_equal(ours, taken)
