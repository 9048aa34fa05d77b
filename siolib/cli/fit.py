"""`siolib fit`."""

import argparse
import json
import math
import re
import sys
import tempfile
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import siolib
from siolib.base.errors import InputError
from siolib.base.fits import Fit, account_of
from siolib.base.names import bulleted
from siolib.cli.shared import FIT_FILE, declare_shared, reading, records
from siolib.data.decisions import Decisions
from siolib.data.requirements import checked_decisions
from siolib.fits.posterior import Posterior
from siolib.fits.robust.fit import RobustFit
from siolib.io.files import make_folder, require_own, require_spared, write_together
from siolib.io.saved import is_saved_fit
from siolib.io.spreadsheets import write_csv, write_xlsx
from siolib.models.family import family_names
from siolib.models.law import DIMINISHING, LINEAR
from siolib.questions.real_units import RealUnits, Units, spread_of_tastes
from siolib.report.page import in_words, page

SUMMARY_HEADER = r"item,(mean,sd|coefficient),lower,upper,[\w,]+,(real_)?caveat"
# Each is known by what every release has written into it.
FILES: dict[str, Callable[[Path], object]] = {
    FIT_FILE: is_saved_fit,
    "summary.csv": lambda path: _is_summary(pd.read_csv(path, nrows=0)),
    "summary.xlsx": lambda path: all(map(_is_summary, pd.read_excel(path, None).values())),
    "report.html": lambda path: b"what the decisions reveal</title>" in path.read_bytes(),
}


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, help="a table with one row per decision and item")
    add(
        "--model",
        choices=[*family_names(), "robust"],
        help="the objective varies with correlations and groups (gaussian, the default), "
        "evenly (vmf), or not at all (robust)",
    )
    add(
        "--method",
        choices=["ep", "mcmc"],
        help="expectation propagation, the default where it applies, or the exact sampler",
    )
    add(
        "--returns",
        choices=[LINEAR, DIMINISHING],
        default=LINEAR,
        help="diminishing: quantities need not be at vertices",
    )
    add("--no-intercepts", action="store_true", help="items have no mean or group effect")
    add("--random", action="append", metavar="FEATURE", help="its coefficient varies by group")
    add("--sign", action="append", default=[], metavar="FEATURE=-1", help="its coefficient's sign")
    add("--out", type=Path, metavar="DIR", help=f"write {', '.join(FILES)} here")
    add("--per", metavar="NAME", help="give coefficients in units of this feature or item")
    add(
        "--known",
        action="append",
        default=[],
        metavar="ITEM=VALUE",
        help="give coefficients in the units of these known ones",
    )
    add("--sense", choices=["max", "min"], help="min: the objective is a cost")
    add(
        "--resolution", type=float, metavar="STEP", help="quantities were rounded to this; 0: exact"
    )
    add(
        "--noise",
        type=_number_or_word,
        metavar="SD",
        help="the error on each quantity, or 'estimate'",
    )
    add("--max-sweeps", type=int, metavar="N", help="the cap on each chain")
    declare_shared(parser)


def _number_or_word(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.lower()  # Decisions says what is wrong with it


def _named_numbers(pairs: list[str], flag: str, form: str) -> dict[str, float] | None:
    known = {}
    for pair in pairs:
        item, _, text = pair.rpartition("=")
        if not item or isinstance(value := _number_or_word(text), str) or not math.isfinite(value):
            raise InputError(f"{flag} takes {form}, not {pair!r}.")
        if item in known:
            raise InputError(f"{flag} gives {item!r} twice.")
        known[item] = value
    return known or None


def run(options: argparse.Namespace) -> None:
    is_robust = options.model == "robust"
    if is_robust and options.max_sweeps is not None:
        raise InputError("--max-sweeps caps chains, and --model robust has none.")
    if is_robust and (options.method or options.no_intercepts or options.random or options.sign):
        raise InputError(
            "--method, --no-intercepts, --random and --sign are not for --model robust."
        )
    if is_robust and options.returns != LINEAR:
        raise InputError("--returns diminishing needs --model gaussian: a robust fit is linear.")
    units = Units(options.per, _named_numbers(options.known, "--known", "ITEM=VALUE, as in G0=6.7"))
    signs = _named_numbers(options.sign, "--sign", "FEATURE=1 or FEATURE=-1")
    data = siolib.read_decisions(
        options.file,
        sense=options.sense,
        resolution=options.resolution,
        noise=options.noise,
        **reading(options),
    )
    units.check(checked_decisions(data), has_draws=not is_robust)
    if options.out:
        require_spared((options.out / name for name in FILES), [options.file, options.program])
        _require_own_files(options.out)
        make_folder(options.out)

    fit: Posterior | RobustFit
    if is_robust:
        fit = siolib.fit_robust(data, seed=options.seed)
    else:
        fit = siolib.fit_posterior(
            data,
            family=options.model,
            method=options.method,
            returns=options.returns,
            intercepts=not options.no_intercepts,
            random=options.random,
            signs=signs,
            max_sweeps=options.max_sweeps,
            seed=options.seed,
        )
    # The files come first, so that a closed pipe cannot lose them.
    real, failure = None, None
    try:
        real = units.of(fit)
        if options.out:
            _write(fit, data, real, options)
    except BaseException as error:
        if options.out:
            _rescue(fit)
        if not isinstance(error, InputError):
            raise
        failure = error
    _print(fit, data, real, options)
    if account_of(fit).facts.get("interrupted"):
        if problem := failure or (real and real.problem):
            print(f"siolib: {problem}", file=sys.stderr)
        raise KeyboardInterrupt
    if failure or (real and real.problem):
        raise failure or InputError(f"The fit has no real units. {real and real.problem}")


def _write(
    fit: Posterior | RobustFit, data: Decisions, real: RealUnits | None, options: argparse.Namespace
) -> None:
    table = _table(fit, real)
    html, remarks = page(fit, data, real, options.file.name, options.seed, progress=True)
    writers: tuple[Callable[[Path], object], ...] = (
        fit.save,
        partial(write_csv, table),
        partial(write_xlsx, table),
        lambda path: path.write_bytes(html),
    )
    _require_own_files(options.out)  # again, since a fit can take long
    write_together({options.out / name: w for name, w in zip(FILES, writers, strict=True)})
    print(*remarks, f"Wrote {', '.join(FILES)} in {options.out}.", sep="\n", file=sys.stderr)


def _require_own_files(folder: Path) -> None:
    for name, is_own in FILES.items():
        require_own(folder / name, "a result", is_own)


def _is_summary(table: pd.DataFrame) -> bool:
    return bool(re.fullmatch(SUMMARY_HEADER, ",".join(table)))


def _table(fit: Fit, real: RealUnits | None) -> pd.DataFrame:
    """One table, so that no file of real units can outlive the fit that it came from."""
    table = fit.summary().rename_axis("item").reset_index()
    if not real or real.problem:
        return table
    own = real.table.add_prefix("real_").rename_axis("item").reset_index()
    # An item can share its name with a later row, such as kappa.
    table, own = (part.assign(nth=part.groupby("item").cumcount()) for part in (table, own))
    return table.merge(own, how="left", on=["item", "nth"]).drop(columns="nth")


def _rescue(fit: Posterior | RobustFit) -> None:
    """Keep a finished fit somewhere, when its folder could not be written."""
    for folder in (tempfile.gettempdir, Path.cwd, Path.home):
        try:
            fit.save(path := Path(folder(), f"siolib-fit-{uuid.uuid4().hex[:8]}.nc"))
        except (InputError, OSError, RuntimeError):
            continue
        print(f"The fit itself is kept in {path}.", file=sys.stderr)
        return


def _print(fit: Fit, data: Decisions, real: RealUnits | None, options: argparse.Namespace) -> None:
    real = None if real is None or real.problem else real
    if options.json:
        print(
            f"Each decision was taken to {in_words(fit, checked_decisions(data)._describe())}.",
            file=sys.stderr,
        )
        if options.model is None:  # whatever reads the JSON would get no error from us
            print('The key "kappa" needs --model vmf (family="vmf").', file=sys.stderr)
        print(json.dumps(_as_json(fit, data, real), indent=2))
    else:
        print(account_of(fit), flush=True)
        if real:
            table = real.table.rename(columns={"lower": "5%", "upper": "95%"})
            table = table if table["caveat"].any() else table.drop(columns="caveat")
            print(f"{real.meaning}\n\n{table.to_string(float_format='{:.4g}'.format)}\n")
        if tastes := spread_of_tastes(fit, real):
            print(f"{tastes[0]}\n\n{tastes[1].to_string(float_format='{:.4g}'.format)}\n")
    print(bulleted([*fit.notes, *(real.notes if real else [])]), file=sys.stderr)


def _as_json(fit: Fit, data: Decisions, real: RealUnits | None) -> dict[str, object]:
    account = account_of(fit)
    summary, own, n = fit.summary(), dict(account.facts), len(fit.items)
    rows = records(summary)
    if "unexplained" in own:
        own["unexplained"] = np.array(data.labels, dtype=object)[own["unexplained"]].tolist()
    draws = getattr(fit, "draws", {})
    while len(rows) > n and (name := summary.index[len(rows) - 1]) in draws:
        own[name] = rows.pop()  # a single number, such as the noise, goes under its own name
    if len(rows) > n:
        own["effects"] = dict(zip(summary.index[n:], rows[n:], strict=False))
    if real:
        own["real_units"] = records(real.table.rename_axis("name").reset_index())
    if tastes := spread_of_tastes(fit, real):
        own["tastes"] = records(tastes[1].reset_index())
    return {
        "items": fit.items,
        "direction": fit.direction.tolist(),
        "decisions": int(checked_decisions(data)._sizes.sum()),
        "model": account.model,
        "sense": data.problem.sense,
        "program": in_words(fit, checked_decisions(data).problem.describe()),
        "coefficients": rows[:n],
        **own,
        "notes": [*fit.notes, *(real.notes if real else [])],
    }
