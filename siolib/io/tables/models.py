"""The constraints of a linear or integer program, from an MPS or LP file that HiGHS reads."""

import re
import tempfile
from itertools import compress, filterfalse
from pathlib import Path
from typing import Any, NamedTuple

import highspy
import numpy as np
from scipy import sparse

from siolib.base import limits
from siolib.base.arrays import Bools, Floats
from siolib.base.errors import InputError, warn
from siolib.base.names import counted, listed
from siolib.io.files import FilePath
from siolib.io.tables import note
from siolib.io.tables.matching import Lookup, words
from siolib.io.tables.sheets import decoded, read_bytes

MODEL_NAME = re.compile(r"(\.mps|\.lp)(\.gz)?$", re.I)
SMALLEST_COEFFICIENT = 1e-12  # HiGHS drops what is smaller, and takes no lower setting
# HiGHS overlooks MAXIMIZE on the line of OBJSENSE, and the comment in which PuLP gives the sense.
MPS_SENSE = re.compile(r"^(?:[ \t]*OBJSENSE\s+(?:\*.*\s+)*|\*SENSE:)(MAX|MIN)", re.I | re.M)
# CBC gives an integer the bound 1e30 for none. HiGHS claims to ignore that, but reads it rightly.
WHOLE_BOUND = re.compile(r"ignored 0 duplicate values and|e\+[23]\d: not integer")
# Gurobi writes buy[tea], and in an LP file HiGHS takes a bracket for a quadratic term.
# So it gets such names with look-alikes for their signs.
INDEXED = re.compile(r"[^\W\d][\w.]*(?:\[[^\]\s]*\])+[\w.]*")
SIGNS, LOOK_ALIKES = "[]+-*/^<>=:\\", "⁅⁆﹢﹣﹡⧸ˆ﹤﹥﹦﹕﹨"
DISGUISE = str.maketrans(SIGNS, LOOK_ALIKES)
RESTORE = str.maketrans(LOOK_ALIKES, SIGNS)


class ModelFile(NamedTuple):
    """A x is at most, at least or exactly its amounts, and lower <= x <= upper."""

    items: Lookup
    rows: Lookup
    A: Any  # sparse (m, n)
    amounts: dict[str, Floats]  # (m,) of each kind, and not finite where a row has none
    lower: Floats
    upper: Floats
    integrality: Bools
    sense: str

    def role_within(self, heading: str, is_long: bool) -> str:
        """The role that a heading suggests, since it holds one of the model's names."""
        if row := self.rows.within(heading):
            return f"rhs_{row}"
        item = self.items.within(heading)
        side = "lower" if {"lower", "min", "lb"} & set(words(heading).split("_")) else "upper"
        return item and (side if is_long else f"{side}_{item}")


def read_model(path: FilePath, sense: str | None) -> ModelFile:
    """`sense` replaces that of the file."""
    if not (named := MODEL_NAME.search(str(path))):
        raise InputError("program is a path, which must end in .mps, .lp, .mps.gz or .lp.gz.")
    suffix = named[1].lower()
    text = decoded(read_bytes(path, limits.MOST_MODEL_BYTES), None)
    if not text.strip():
        raise InputError("The model is empty.")
    if suffix == ".lp":
        text = INDEXED.sub(lambda name: name[0].translate(DISGUISE), text)
    model = _parse(text, suffix, path)
    lp = model.lp_
    items = Lookup([name.translate(RESTORE) for name in lp.col_names_], "variable")
    rows = Lookup([name.translate(RESTORE) for name in lp.row_names_], "row")
    kinds = np.array(lp.integrality_ or [0], int)  # 0 is continuous, and 1 is integer
    if semi := listed(compress(items.names, kinds > 1)):
        raise InputError(
            f"The model has semi-continuous or semi-integer variables, {semi}, "
            "which are not modelled. Give each a binary variable that switches it on, or give your "
            "own solver to SolverPrograms."
        )
    if model.hessian_.dim_:
        raise InputError(
            "The model has a quadratic objective, and only linear ones are learned. "
            "Remove its quadratic part if the decisions follow a linear one."
        )
    m, n = lp.num_row_, lp.num_col_
    if n < 2:
        raise InputError(f"The model has {counted(n, 'variable')}; a trade-off takes two or more.")
    limits.require_room(1, n, m, "Reduce the model.")
    if any(lp.col_cost_):
        note(f"The objective in {path} was ignored: it is what the decisions reveal.")
    stated: str | None = "max" if lp.sense_ == highspy.ObjSense.kMaximize else "min"
    if suffix == ".mps":
        stated = found[1].lower() if (found := MPS_SENSE.search(text)) else None
    if not sense and not stated:
        note(
            f"{path} states no sense, so it minimises, and the objective is a cost. "
            "If it is a value, give sense='max' (--sense max)."
        )
    elif sense and stated and sense != stated:
        note(f"{path} {stated}imises, but the sense {sense!r} was asked for, and is used.")
    matrix = lp.a_matrix_
    ends = np.array([lp.row_lower_, lp.row_upper_])
    is_equation = np.equal(*ends)
    low, high = np.where(is_equation, np.nan, ends)
    equal = np.where(is_equation, ends[0], np.nan)
    return ModelFile(
        items,
        rows,
        sparse.csc_array((matrix.value_, matrix.index_, matrix.start_), (m, n)).tocsr(),
        {"limit": high, "atleast": low, "equal": equal},
        np.array(lp.col_lower_),
        np.array(lp.col_upper_),
        kinds == 1,
        sense or stated or "min",
    )


def _parse(text: str, suffix: str, path: FilePath) -> Any:
    """The model as HiGHS holds it. Its harmless warnings become ours."""
    highs = highspy.Highs()
    log = []
    highs.setOptionValue("log_to_console", False)
    highs.setOptionValue("small_matrix_value", SMALLEST_COEFFICIENT)
    highs.cbLogging.subscribe(lambda event: log.append(event.message))
    with tempfile.TemporaryDirectory() as folder:  # HiGHS reads only files, and only as UTF-8
        copy = Path(folder, f"model{suffix}")
        copy.write_text(text + "\n", encoding="utf-8")
        try:
            failed = highs.readModel(str(copy)) == highspy.HighsStatus.kError
        except UnicodeDecodeError:  # its message quotes a name, cut within a letter
            failed = True
    said = [
        # The first lines give the cause and the place, and the rest draw it.
        " ".join(" ".join(message.split("\n")[:2]).replace("-->", "at").split()[1:])
        .replace(str(copy), str(path))
        .rstrip(".")
        for message in log
        if message.startswith(("ERROR", "WARNING"))
    ]
    # It also goes on after leaving out what it cannot place, which would change the program.
    said = list(filterfalse(WHOLE_BOUND.search, said))
    lost = [s for s in said if re.search("ignored|same name", s) and "|value|" not in s]
    if failed or lost:
        cause = "; ".join((said if failed else lost)[:3]) or "it is not well formed"
        raise InputError(f"The model cannot be read. HiGHS says: {cause}.")
    for warning in said[:3]:
        warn(f"HiGHS warns about {path}: {warning}.")
    return highs.getModel()
