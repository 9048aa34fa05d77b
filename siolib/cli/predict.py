"""`siolib predict`."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import siolib
from siolib.base.arrays import Seed, whole_number
from siolib.base.errors import InputError, recorded, warn
from siolib.base.names import bulleted, numbered
from siolib.cli.shared import FIT_FILE, SHARED, Arguments, reading, records
from siolib.fits.alignment import aligned
from siolib.fits.fit import Fit
from siolib.fits.forecast import Forecast
from siolib.io.files import replacing, require_spared
from siolib.io.spreadsheets import WRITERS
from siolib.problems.programs import Programs

ARGUMENTS: Arguments = {
    "fit": {"type": Path, "help": "a saved fit, or the folder that `siolib fit --out` wrote"},
    "file": {"type": Path, "help": "a table of problems, which needs no quantity"},
    "--out": {
        "type": Path,
        "metavar": "FILE",
        "help": "write the table to a .csv or .xlsx file too",
    },
    "--draws": {
        "type": int,
        "default": 1000,
        "metavar": "N",
        "help": "simulated decisions per problem",
    },
    **SHARED,
}


def run(options: argparse.Namespace) -> None:
    source = options.fit / FIT_FILE if options.fit.is_dir() else options.fit
    out = options.out
    if out:
        if out.suffix.lower() not in WRITERS:
            raise InputError(f"--out takes a .csv or .xlsx file, not {out}.")
        if not out.parent.is_dir():
            raise InputError(f"Cannot write {out}: there is no such folder.")
        require_spared(out, [source, options.file, options.program])
    fit = siolib.load(source)
    with recorded() as notes:
        programs = siolib.read_programs(options.file, like=fit, **reading(options))
        table = _forecast(fit, programs, whole_number(options.draws, "--draws"), options.seed)
    notes = programs._with_notes(*notes).notes
    if out:
        with replacing(out) as scratch:
            WRITERS[out.suffix.lower()](table, scratch)

    program = programs.problem.describe() + fit._law.describe(fit.sense)
    print(f"Each problem was taken to {program}.", file=sys.stderr)
    if options.json:
        result = {"items": programs.items, "decisions": len(programs), "sense": fit.sense}
        result |= {"program": program, "predictions": records(table), "notes": notes}
        print(json.dumps(result, indent=2))
    else:
        print(table.to_string(index=False, float_format="{:.4g}".format), flush=True)
    if notes:
        print(bulleted(notes), file=sys.stderr)


def _forecast(fit: Fit, programs: Programs, draws: int, seed: Seed) -> pd.DataFrame:
    """A row for each item on offer. Only one program's simulations are held at a time."""
    if not fit._named and programs.items != fit.items:
        warn("The fit's items have no names, so the table's were matched to them by position.")
    matched = aligned(fit, programs)
    fit._leaning({"": matched})
    is_robust = fit.family == "robust"
    parts = []
    for x in fit._forecast(matched, 1 if is_robust else draws, seed, progress=True):
        forecast = Forecast(draws=x[:, None], items=fit.items)
        unbounded = np.isnan(x).mean(axis=0)
        parts.append(np.vstack([forecast.mean, *forecast.interval(), forecast.mode, unbounded]))

    ids = programs.problem.names.decisions or numbered("", len(programs))
    index = pd.MultiIndex.from_product([ids, programs.items], names=["decision", "item"])
    names = ["mean", "lower", "upper", "mode", "unbounded"]
    table = pd.DataFrame(np.hstack(parts).T, index, names)
    shown = ["mean"] if is_robust else names[:-1]
    if table["unbounded"].any():
        shown.append("unbounded")
        warn(
            "Under some objectives a problem is unbounded and has no decision. The column "
            "'unbounded' gives their share, and the other columns describe the rest."
        )
    return table.loc[programs.problem.offered.ravel(), shown].reset_index()
