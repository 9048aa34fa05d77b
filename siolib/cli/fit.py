"""`siolib fit`.

Options and the folder are checked before the fit starts. After it, the results are printed whatever
else fails. The saved fit is written first, and files after a failure stay as they were, so they may
be from an earlier fit. If the decisions contradict an anchor, everything else is written, and the
status is 2.
"""

import argparse
import json
import math
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import siolib
from siolib.base.errors import InputError
from siolib.base.names import bulleted
from siolib.cli.shared import FIT_FILE, SHARED, Arguments, given, reading, records
from siolib.data.decisions import Decisions
from siolib.data.null_space import find_null_space
from siolib.fits.fit import Fit, printed
from siolib.fits.robust.fit import RobustFit
from siolib.io.files import make_folder, replacing, require_own, require_spared
from siolib.io.saved import is_saved_fit
from siolib.io.spreadsheets import write_csv, write_xlsx
from siolib.questions.real_units import Anchors
from siolib.report.page import page
from siolib.report.results import Results

SUMMARY_HEADER = r"item,(mean,sd|estimate,se|coefficient),lower,upper,([\w,]+,)?(real_)?caveat"
# Each is known by what every release has written into it.
FILES: dict[str, Callable[[Path], object]] = {
    FIT_FILE: is_saved_fit,
    "summary.csv": lambda path: _is_summary(pd.read_csv(path, nrows=0)),
    "summary.xlsx": lambda path: all(map(_is_summary, pd.read_excel(path, None).values())),
    "report.html": lambda path: b"what the decisions reveal</title>" in path.read_bytes(),
}
# For each estimator: its name in messages, and the options that it has no use for.
UNSUITED = {
    "posterior": ("a posterior", ["solves"]),
    "moments": ("a fit by moments", ["max_sweeps", "returns", "random", "sign", "types"]),
    "robust": (
        "--model robust",
        ["method", "max_sweeps", "solves", "returns", "no_intercepts", "random", "sign", "types"],
    ),
}


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.lower()  # Decisions says what is wrong with it


ARGUMENTS: Arguments = {
    "file": {"type": Path, "help": "a table with one row per decision and item"},
    "--model": {
        "choices": ["vmf", "gaussian", "lognormal", "robust"],
        "help": "the objective varies with correlations and groups (gaussian, the default), "
        "evenly (vmf), while staying positive (lognormal), or not at all (robust)",
    },
    "--method": {
        "choices": ["ep", "mcmc", "moments"],
        "help": "expectation propagation, the default where it applies, the exact sampler, or "
        "matching mean decisions, which is how lognormal is fitted",
    },
    "--returns": {
        "choices": ["linear", "diminishing"],
        "default": "linear",
        "help": "diminishing: quantities need not be at vertices",
    },
    "--no-intercepts": {"action": "store_true", "help": "items have no mean or group effect"},
    "--random": {
        "action": "append",
        "metavar": "FEATURE",
        "help": "its coefficient varies by group",
    },
    "--sign": {"action": "append", "metavar": "FEATURE=-1", "help": "its coefficient's sign"},
    "--types": {
        "type": lambda text: int(text) if text.isdecimal() else text.lower(),
        "metavar": "K",
        "help": "the number of types of people (latent classes), or 'auto'",
    },
    "--out": {"type": Path, "metavar": "DIR", "help": f"write {', '.join(FILES)} here"},
    "--per": {"metavar": "NAME", "help": "give coefficients in units of this feature or item"},
    "--known": {
        "action": "append",
        "metavar": "ITEM=VALUE",
        "help": "give coefficients in the units of these known ones",
    },
    "--sense": {"choices": ["max", "min"], "help": "min: the objective is a cost"},
    "--resolution": {
        "type": float,
        "metavar": "STEP",
        "help": "quantities were rounded to this; 0: exact",
    },
    "--noise": {
        "type": _number_or_word,
        "metavar": "SD",
        "help": "the error on each quantity, or 'estimate'",
    },
    "--max-sweeps": {"type": int, "metavar": "N", "help": "the cap on each chain"},
    "--solves": {"type": int, "metavar": "N", "help": "for each decision, in a fit by moments"},
    **SHARED,
}


def run(options: argparse.Namespace) -> bool:
    """Returns whether the fit ended unconverged."""
    # Whatever can be refused is refused before the fit, which may take long.
    estimator = _estimator(options)
    known = _named_numbers(options.known, "--known", "ITEM=VALUE, as in G0=6.7")
    signs = _named_numbers(options.sign, "--sign", "FEATURE=1 or FEATURE=-1")
    keywords = given(options, "sense", "resolution", "noise") | reading(options)
    data = siolib.read_decisions(options.file, **keywords)
    if options.per is not None or known:
        if estimator == "robust":
            raise InputError(
                "Real units (--per, --known) need the model vmf or gaussian, or lognormal: a "
                "robust fit has no law to give them intervals."
            )
        names = data.sense, data.items, data.feature_names
        Anchors(options.per, known, *names, find_null_space(data), 0, options.model == "lognormal")
    if options.out:
        for name, is_own in FILES.items():
            require_spared(options.out / name, [options.file, options.program])
            require_own(options.out / name, "a result", is_own)
        make_folder(options.out)

    fit = _fit(estimator, data, options, signs)
    results = Results(fit, options.per, known)
    try:  # the files come first, so that a closed pipe cannot lose them
        if options.out:
            _write(results, data, options)
    finally:
        _print(results, data, options)
    if results.failure:
        raise InputError(f"The fit has no real units. {results.failure}")
    if getattr(fit, "interrupted", False):
        raise KeyboardInterrupt
    return not fit.converged


def _estimator(options: argparse.Namespace) -> str:
    """A key of UNSUITED."""
    estimator = "moments" if options.method == "moments" else "posterior"
    estimator = {"robust": "robust", "lognormal": "moments"}.get(options.model, estimator)
    who, unsuited = UNSUITED[estimator]
    if estimator == "moments" and options.method in ("ep", "mcmc"):
        raise InputError("--model lognormal is fitted by moments, so leave out --method.")
    for name, value in given(options, *unsuited).items():
        if value is not False and value != "linear":
            flag = name.replace("_", "-")
            raise InputError(f"--{flag} is not for {who}, which has none. Leave it out.")
    return estimator


def _named_numbers(pairs: list[str] | None, flag: str, form: str) -> dict[str, float] | None:
    numbers = {}
    for pair in pairs or ():
        name, _, text = pair.rpartition("=")
        value = _number_or_word(text)
        if not name or isinstance(value, str) or not math.isfinite(value):
            raise InputError(f"{flag} takes {form}, not {pair!r}.")
        if name in numbers:
            raise InputError(f"{flag} gives {name!r} twice.")
        numbers[name] = value
    return numbers or None


def _fit(
    estimator: str, data: Decisions, options: argparse.Namespace, signs: dict[str, float] | None
) -> Fit:
    if estimator == "robust":
        return siolib.fit_robust(data, seed=options.seed)
    keywords = given(options, "seed", "solves", "max_sweeps", "random")
    keywords["intercepts"] = not options.no_intercepts
    if estimator == "moments":
        return siolib.fit_moments(data, family=options.model or "gaussian", **keywords)
    keywords |= given(options, "method", "returns", "types")
    return siolib.fit_posterior(data, family=options.model, signs=signs, **keywords)


def _write(results: Results, data: Decisions, options: argparse.Namespace) -> None:
    """The fit goes first, so that no later failure can lose it."""
    results.fit.save(options.out / FIT_FILE)
    table = _table(results)
    html, remarks = page(results, data, options.file.name, options.seed, progress=True)
    for name, write in (
        ("summary.csv", partial(write_csv, table)),
        ("summary.xlsx", partial(write_xlsx, table)),
        ("report.html", partial(Path.write_bytes, data=html)),
    ):
        require_own(options.out / name, "a result", FILES[name])  # again, after a long fit
        with replacing(options.out / name) as scratch:
            write(scratch)
    print(*remarks, f"Wrote {', '.join(FILES)} in {options.out}.", sep="\n", file=sys.stderr)


def _is_summary(table: pd.DataFrame) -> bool:
    return bool(re.fullmatch(SUMMARY_HEADER, ",".join(table)))


def _table(results: Results) -> pd.DataFrame:
    """One table, so that no file of real units can outlive the fit that it came from."""
    tables = [results.fit.summary()]
    if results.real is not None:
        tables.append(results.real.add_prefix("real_"))
    # An item can share its name with a later row, such as kappa.
    keyed = [table.set_index(table.groupby(level=0).cumcount(), append=True) for table in tables]
    return pd.concat(keyed, axis=1).droplevel(1).reset_index(names="item")


def _print(results: Results, data: Decisions, options: argparse.Namespace) -> None:
    fit = results.fit
    if options.json:
        print(fit._heading.splitlines()[1], file=sys.stderr)  # the program
        if options.model is None:  # whatever reads the JSON would get no error from us
            print('The key "kappa" needs --model vmf (family="vmf").', file=sys.stderr)
        print(json.dumps(_as_json(results, data), indent=2))
    else:
        print(f"{fit._heading}\n\n{fit._text()}\n", flush=True)
        if results.real is not None:
            print(f"{results.units}\n\n{printed(results.real, '{:.4g}')}\n")
        if results.tastes is not None:
            print(f"{results.spread}\n\n{results.tastes.to_string(float_format='{:.4g}'.format)}\n")
    print(bulleted(results.notes), file=sys.stderr)


def _as_json(results: Results, data: Decisions) -> dict[str, Any]:
    fit = results.fit
    summary = fit.summary()
    rows = list(zip(summary.index, records(summary), strict=True))
    n = len(fit.items) * getattr(fit, "_intercepts", True)
    result: dict[str, Any] = {
        "items": fit.items,
        "direction": fit.direction.tolist(),
        "decisions": int(data._sizes.sum()),
        "model": fit.family,
        "sense": fit.sense,
        "program": data.problem.describe() + fit._law.describe(fit.sense),
        "coefficients": [row for _, row in rows[:n]],
    }
    if isinstance(fit, RobustFit):
        unexplained = np.compress(~fit.explained, data.labels).tolist()
        result |= {"delta": fit.delta, "unexplained": unexplained}
        result |= {"noise": fit.noise} if fit.noise else {}
    else:
        result |= {"converged": fit.converged, "interrupted": getattr(fit, "interrupted", False)}
    for name, row in rows[n:]:  # a single number, such as the noise, goes under its own name
        (result if name in fit.draws else result.setdefault("effects", {}))[name] = row
    if results.real is not None:
        result["real_units"] = records(results.real.reset_index(names="name"))
    for key, table in ("types", results.types), ("tastes", results.tastes):
        if table is not None:
            result[key] = records(table.reset_index())
    return result | {"notes": results.notes}
