"""`siolib predict`."""

import argparse
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import siolib
from siolib.base.arrays import Floats, generator, whole_number
from siolib.base.compute import progress_bar
from siolib.base.errors import InputError, recorded, warn
from siolib.base.names import bulleted, numbered, require_matches
from siolib.cli.shared import FIT_FILE, declare_shared, reading, records
from siolib.fits.posterior import Posterior, fitted
from siolib.fits.robust.fit import RobustFit
from siolib.io.files import replacing, require_spared
from siolib.io.spreadsheets import WRITERS
from siolib.problems.covariates import warn_of_unused
from siolib.problems.programs import Programs, checked_programs
from siolib.questions.simulation import NUMBERS_AT_ONCE
from siolib.report.page import in_words


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("fit", type=Path, help="a saved fit, or the folder that `siolib fit --out` wrote")
    add("file", type=Path, help="a table of problems, which needs no quantity")
    add("--out", type=Path, metavar="FILE", help="write the table to a .csv or .xlsx file too")
    add("--draws", type=int, default=1000, metavar="N", help="simulated decisions per problem")
    declare_shared(parser)


def run(options: argparse.Namespace) -> None:
    source = options.fit / FIT_FILE if options.fit.is_dir() else options.fit
    if options.out:
        if options.out.suffix.lower() not in WRITERS:
            raise InputError(f"--out takes a .csv or .xlsx file, not {options.out}.")
        if not options.out.parent.is_dir():
            raise InputError(f"Cannot write {options.out}: there is no such folder.")
        require_spared([options.out], [source, options.file, options.program])
    fit = siolib.load(source)
    if not isinstance(fit, Posterior | RobustFit):
        raise InputError(f"{source} is a fit by moments. In Python, use siolib.load(...).predict.")
    with recorded() as notes:
        problems = checked_programs(
            siolib.read_programs(options.file, sense=fit.sense, **reading(options))
        )
        if isinstance(fit, RobustFit):
            columns = {"mean": _optima(fit, problems)}
        else:
            columns = _forecast(fit, problems, whole_number(options.draws, "--draws"), options.seed)
    programs, notes = problems.problem, list(dict.fromkeys([*problems.notes, *notes]))
    ids = programs.names.decisions or numbered("", len(programs))
    index = pd.MultiIndex.from_product([ids, programs.items], names=["decision", "item"])
    table = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)
    table = table[programs.offered.ravel()].reset_index()
    if options.out:
        with replacing(options.out) as scratch:
            WRITERS[options.out.suffix.lower()](table, scratch)
    program = in_words(fit, programs.describe())
    print(f"Each problem was taken to {program}.", file=sys.stderr)
    if options.json:
        result = {"items": programs.items, "decisions": len(programs), "sense": fit.sense}
        result |= {"program": program, "predictions": records(table), "notes": notes}
        print(json.dumps(result, indent=2))
    else:
        print(table.to_string(index=False, float_format="{:.4g}".format), flush=True)
    if notes:
        print(bulleted(notes), file=sys.stderr)


def _forecast(
    post: Posterior, problems: Programs, draws: int, seed: int | None
) -> dict[str, Floats]:
    """Each column as (T, n). The simulated decisions of a long file would not fit in memory."""
    if not post.converged:
        warn("The fit's chains had not converged, so these predictions may be wrong.")
    step, rng = max(1, NUMBERS_AT_ONCE // (draws * problems.problem.n)), generator(seed)
    fit, parts = fitted(post), []
    fit.leaning({"": fit.match(problems)})
    with progress_bar("Predicting", len(problems), " programs", True) as bar:
        for start in range(0, len(problems), step):
            some = problems._take(np.arange(len(problems))[start : start + step])
            own = fit.forecast(fit.match(some), draws, rng, progress=False)
            unbounded = np.broadcast_to(own.unbounded[:, None], own.mean.shape)
            parts.append([own.mean, *own.interval(), own.mode, unbounded])
            bar.update(len(own.mean))
    names = "mean", "lower", "upper", "mode", "unbounded"
    columns = dict(zip(names, np.concatenate(parts, axis=1), strict=True))
    if columns["unbounded"].any():
        warn(
            "Under some objectives a problem is unbounded and has no decision. The column "
            "'unbounded' gives their share, and the other columns describe the rest."
        )
    else:
        del columns["unbounded"]
    return columns


def _optima(fit: RobustFit, problems: Programs) -> Floats:
    programs = problems.problem
    warn_of_unused(problems.covariates.labels)
    if tuple(fit.items) == numbered("x", programs.n) and not set(programs.items) & set(fit.items):
        warn("The fit's items have no names, so the table's were matched to them by position.")
        return programs.solve(fit.direction)
    return programs.solve(fit.direction[require_matches(programs.items, fit.items)])
