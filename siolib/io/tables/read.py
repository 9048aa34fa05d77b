"""Decision tables, alone or beside a model file. docs/data.md describes the columns."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd

from siolib.base import limits
from siolib.base.arrays import as_pandas
from siolib.base.errors import InputError, warn, warning_once
from siolib.base.findings import warn_of
from siolib.base.names import folded, listed
from siolib.data.decisions import Decisions
from siolib.data.reading import ONE, Reading, as_fitted
from siolib.data.suitability import revealing_nothing
from siolib.data.tabulated import tabulated
from siolib.fits.fit import Fit
from siolib.io.files import FilePath
from siolib.io.tables import NOTES, naming, note
from siolib.io.tables.attributes import settle_offers, with_covariates
from siolib.io.tables.beside_models import constants_for, model_programs
from siolib.io.tables.columns import Column, Renaming, named_columns, paste, role_of
from siolib.io.tables.constraints import table_programs, with_marks
from siolib.io.tables.matching import assign_role
from siolib.io.tables.models import MODEL_NAME, ModelFile, read_model
from siolib.io.tables.roles import settle_choice, settle_others
from siolib.io.tables.sheets import Likeness, Sheet, from_frame, from_text, read_bytes
from siolib.io.tables.table import Table
from siolib.io.tables.wide import Items, item_codes, items_taken, melted, with_items
from siolib.io.tables.workbooks import OLD_EXCEL, ZIP, from_workbook
from siolib.problems.forward import sign_of
from siolib.problems.linear import LinearPrograms

Source: TypeAlias = FilePath | IO[Any] | pd.DataFrame
WORD = re.compile(r"[^\W\d]")
OUTCOMES = "", "quantity", "choice", "group", "count", "weight"  # roles that a forecast can spare


def read_decisions(
    source: Source,
    *,
    columns: Renaming | None = None,
    sense: str | None = None,
    resolution: float | None = None,
    noise: float | str | None = None,
    decimal: str | None = None,
    program: FilePath | None = None,
    sheet: str | None = None,
    choice: str | None = None,
    items: Items | None = None,
    encoding: str | None = None,
    like: Fit | None = None,
) -> Decisions:
    """Read decisions from a delimited text file, a workbook or a DataFrame.

    Parameters
    ----------
    source : path, open file, or a frame of pandas, polars or Arrow
        A table with a row for each decision and item, or a wide one with a row for each decision.
    columns : dict, optional
        Your own headings and their roles, as {"qty": "quantity"}. None drops a column.
    sense : {"max", "min"}, optional
        By default that of `program`, and without one "max".
    resolution : float, optional
        The step to which quantities were rounded; 0 when they are exact. By default they are
        exact if all decisions are vertices, and else rounded at their last decimal.
    noise : float or "estimate", optional
        The standard deviation of the error on each quantity.
    decimal : {".", ","}, optional
        The decimal mark. It is needed only where the numbers leave it open.
    program : path, optional
        An MPS or LP file with the constraints. The table then changes their right-hand sides and
        bounds, and may have one row for each decision and a column for each variable.
    sheet : str, optional
        The name of the workbook's sheet, where several hold a table.
    choice : str, optional
        In choice data, the column that says what was chosen. The table may then be wide, with
        columns such as CAR_TT, price.a or pf1.
    items : list or dict, optional
        The items of a wide table, where the choices do not name them all, or the names of codes,
        as {1: "CAR", 2: "BUS"}.
    encoding : str, optional
        That of a text file, such as "cp1252". By default chardet finds it.
    like : Posterior, MomentFit or RobustFit, optional
        Read the table as that fit's was read: with its `columns`, `choice`, `items` and `sense`.

    Returns
    -------
    Decisions
        What was assumed or ignored is in their `notes`.

    Notes
    -----
    docs/data.md has the grammar. These are its finer points.

    - A text file may be compressed, and delimited by commas, semicolons, tabs, bars or spaces.
      Titles above the header, empty rows, # comments, repeated headers and columns without a
      heading are skipped. The header must be within the first 100 lines.
    - Numbers may have a decimal comma, thousands separators and a currency sign, and yes and no are
      1 and 0. Prices and limits are always taken as exact.
    - `available` may be headed `availability`, `avail` or `av`; `count` may be `freq` or
      `frequency`; and `weight` may be `weights`. A count or a weight takes that role only with one
      number in each decision.
    - A value that belongs to the whole decision stands in all its rows, or in just one. With a
      `group`, decisions may be numbered within each person, and are then called GROUP/ID. Choices
      without an `item` column have the items 1, 2, ... in the order of their rows.
    - `choose` makes `upper` 1 by default, `-inf` in `lower` makes an item free, and a limit and a
      floor together make a range. Text may have 50 levels.
    - In a wide table, a choice that has no columns is a way to opt out, with attributes of 0.
    - A table is refused if it has rows only for what was taken, if it has no `budget` though money
      was clearly left over, or if it has only 0 and 1 and no `upper` though some could have taken
      two. To deny an outside good, name the columns `use_money` and `limit_money`.
    - In a workbook, merged cells have their range's value, a formula has its stored value, and
      hidden rows are read. `.xls`, `.xlsb` and `.ods` files need xlrd, pyxlsb or odfpy, and their
      merged cells are not filled.
    - A model file's name ends in .mps or .lp, and perhaps .gz. An MPS file that states no sense
      minimises. Its marks of whole numbers are kept. Semi-continuous variables, special ordered
      sets and quadratic terms are refused.
    - Beside a model, every variable that it does not fix needs a quantity. A table cannot add a row
      or change its coefficients. Names such as `Flow[a,1]` find the model's `flow_a_1`.

    Examples
    --------
    >>> import io
    >>> import siolib as sio
    >>> trips = io.StringIO("mode,time_car,time_bus\\ncar,20,35\\nbus,40,30")
    >>> data = sio.read_decisions(trips, choice="mode")
    >>> data.items, data.feature_names, data.x.tolist()
    (['car', 'bus'], ['time'], [[1.0, 0.0], [0.0, 1.0]])
    """
    reader = Reader(source, columns, decimal, sheet, choice, items, encoding, like, needs_x=True)
    data = reader.read(program, sense, resolution, noise)
    findings = [] if program else revealing_nothing(data)
    warn_of(findings)
    return data._with_notes(*(finding.note for finding in findings))


def read_programs(
    source: Source,
    *,
    columns: Renaming | None = None,
    sense: str | None = None,
    decimal: str | None = None,
    program: FilePath | None = None,
    sheet: str | None = None,
    choice: str | None = None,
    items: Items | None = None,
    encoding: str | None = None,
    like: Fit | None = None,
) -> LinearPrograms:
    """Read problems to predict: a table as for `read_decisions`, with no need of what was chosen.

    Parameters
    ----------
    source, columns, sense, decimal, program, sheet, choice, items, encoding, like
        As for `read_decisions`. A wide table without its choices needs `items` or `like`.

    Returns
    -------
    LinearPrograms
        Their features, context and groups go with them to `Posterior.predict`, and their counts
        and weights to `what_if`. What was assumed or ignored is in their `notes`.

    Notes
    -----
    Even without `like`, a forecast or a score has the fit's text levels, its outside good, its
    freedom to choose nothing, and its whole items unless the programs mark their own. A level that
    the fit has not seen is refused.

    Examples
    --------
    >>> import io
    >>> import siolib as sio
    >>> shop = io.StringIO("decision,item,price,budget\\nmon,tea,2,6\\nmon,jam,3,6")
    >>> sio.read_programs(shop).solve([1, 2]).tolist()
    [[0.0, 2.0]]
    """
    reader = Reader(source, columns, decimal, sheet, choice, items, encoding, like, needs_x=False)
    return reader.read(program, sense)


@dataclass
class Reader:
    """The options under which both functions read a table."""

    source: Source
    columns: Renaming | None
    decimal: str | None
    sheet: str | None
    choice: str | None
    items: Items | None
    encoding: str | None
    like: Fit | None
    needs_x: bool

    def read(
        self,
        path: FilePath | None,
        sense: str | None,
        resolution: float | None = None,
        noise: float | str | None = None,
    ) -> Any:
        """Decisions if their quantities are needed, and otherwise programs."""
        if not isinstance(self.like, Fit | None):
            raise InputError(f"like must be a fit, not {type(self.like).__name__}.")
        fitted = {}
        if self.like:
            fitted = self.like._reading
            sense = sense or self.like.sense
        sign_of(sense or "max")
        NOTES.set([])
        with warning_once() as cautions:
            with naming(path):
                model = None if path is None else read_model(path, sense)
            with naming(self.source):
                table = self._table(model, fitted)
                programs, x = _programs(table, model, sense or "max", self.needs_x)
                is_told = self.choice or self.like or self.items is not None
                if ONE in programs.problem.names.rows and not is_told:
                    warn("There is no 'choose' column, so one item is taken to be chosen.")
                batch = tabulated(programs, x, resolution, noise) if self.needs_x else programs
                batch = as_fitted(fitted, batch)
        return batch._with_notes(*NOTES.get(), *cautions)

    def _table(self, model: ModelFile | None, fitted: Reading) -> Table:
        if not isinstance(self.columns, Mapping | None):
            raise InputError(f"columns must be a dict, as in {paste({'qty': 'quantity'})}.")
        stated = {str(own): str(role or "") for own, role in (self.columns or {}).items()}
        if self.choice is not None:
            stated[str(self.choice)] = "choice"
        taken = set(stated.values()) - {""}
        given = {own: x for own, x in fitted.get("columns", {}).items() if x not in taken} | stated
        known = set(map(folded, given))

        def likeness(row: Iterable[str]) -> tuple[int, int]:
            words = set(filter(WORD.search, row))
            headings = [
                word
                for word in words
                if role_of(word) or folded(word) in known or (model and model.items.find(word))
            ]
            return len(headings), len(words)

        sheet = self._sheet(likeness)
        needed = [own for own in stated if self.needs_x or stated[own] not in OUTCOMES]
        columns = named_columns(sheet, given, needed)
        if not len(sheet.lines) or not columns:
            raise InputError("There are no decisions: the table has a header and no rows.")
        found = {column.role: column for column in sorted(columns, key=lambda x: x.is_given)}
        codes = fitted.get("items") if self.items is None else item_codes(self.items)
        codes = codes or items_taken(columns)
        items: tuple[str, ...] = ()
        if model:
            for column in columns:
                assign_role(column, model.items, model.rows, "item" not in found)
            items = () if "item" in found else model.items.names
        elif "item" not in found and (codes or _has_a_row_for_each_choice(found)):
            codes = with_items(sheet, columns, found.get("choice"), codes)
            items = tuple(codes.values())
            note(f"Read as a wide table, with the items {listed(items, 12)}.")
        others = [column for column in columns if not column.role]
        table = Table(others, sheet, self.decimal, {"columns": given, "items": codes})
        table.update(melted(columns, items))
        lacks_x = self.needs_x and not table.keys() & {"quantity", "choice"}
        if lacks_x or not (table and (items or "decision" in table)):
            role = "quantity" if lacks_x else "rhs_ROW" if items else "decision"
            raise InputError(
                f"The table has no column {role!r}; it has {listed(columns, 12)}. Name yours, as "
                f"with {paste({'HEADING': role})}. If it is wide, or other choice data, name the "
                "column of what was chosen with choice= (--choice). A table of problems to predict "
                "is for read_programs, and a wide one then needs like= or items= (--item)."
            )
        for column in *table.values(), *others:  # a few rows may hold only 'none' and 'no'
            if (column.role or f"feature_{folded(column.name)}") in fitted.get("levels", ()):
                column.is_text = True
        table.lay_out(items, model.items if model else None)
        return table

    def _sheet(self, likeness: Likeness) -> Sheet:
        """A table's content tells its format, whatever its name."""
        source = as_pandas(self.source)
        is_frame = isinstance(source, pd.DataFrame)
        if not is_frame and MODEL_NAME.search(str(source)):
            raise InputError("This is a model file: give it as program= (--program).")
        content = b"" if is_frame else read_bytes(source, limits.MOST_TEXT_BYTES, self.encoding)
        if content.startswith((ZIP, OLD_EXCEL)):
            return from_workbook(content, self.sheet, likeness)
        if self.sheet is not None:
            raise InputError(f"The sheet {self.sheet!r} was asked for, but this is not a workbook.")
        if is_frame:
            return from_frame(source)
        return from_text(content, self.encoding, likeness)


def _programs(
    table: Table, model: ModelFile | None, sense: str, needs_x: bool
) -> tuple[LinearPrograms, Any]:
    """With the quantities, if those are needed."""
    settle_choice(table)
    spare = settle_others(table, model)
    is_bare = settle_offers(table)
    x = table.per_item("quantity") if needs_x else 0
    if model:
        x += constants_for(table, model, table.lacks("quantity") if needs_x else ~table.listed)
        problem = model_programs(table, model)
    else:
        problem = table_programs(table, sense)
    if "integer" in table:
        problem = with_marks(table, problem, bool(model))
    table.reading["states_offers"] = "available" in table or bool(model)
    return with_covariates(table, problem, spare, is_bare, needs_x), x


def _has_a_row_for_each_choice(found: dict[str, Column]) -> bool:
    """Otherwise a table without items is long: a decision has several rows, and one is marked."""
    if "choice" not in found or "decision" not in found:
        return "choice" in found
    ids = pd.DataFrame({x: found[x].labels for x in ("decision", "group") if x in found})
    are_marks = np.isin(found["choice"].rough, (0, 1)).all() or found["choice"].blank.any()
    return not (ids.duplicated().any() and are_marks)
