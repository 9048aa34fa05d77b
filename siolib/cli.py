"""The `siolib` command. Results go to standard output; progress and notes to standard error."""

import argparse
import io
import json
import sys
from collections.abc import Sequence
from pathlib import Path

import siolib
from siolib import Decisions, Posterior, RobustFit
from siolib.errors import InputError, silenced
from siolib.io.examples import CREDITS
from siolib.io.files import make_folder, replacing
from siolib.names import bulleted

BAD_INPUT, INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an item's name must not lose a fit
    try:
        with silenced():  # each one is among the fit's notes
            options.run(options)
    except InputError as error:
        print(f"siolib: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("siolib: interrupted", file=sys.stderr)
        return INTERRUPTED
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="siolib", description=siolib.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=siolib.__version__)
    commands = parser.add_subparsers(required=True, metavar="{example,fit}")

    example = commands.add_parser(
        "example", help="write a sample decision file", allow_abbrev=False
    )
    example.add_argument("name", choices=CREDITS, help="shoppers is simulated; yogurt is real")
    example.add_argument("file", type=Path, help="the CSV file to write")
    example.set_defaults(run=_example)

    fit = commands.add_parser("fit", help="learn the objective from a file", allow_abbrev=False)
    add = fit.add_argument
    add("file", type=Path, help="a table with one row per decision and item")
    add(
        "--model",
        choices=["vmf", "robust"],
        default="vmf",
        help="a varying objective, or one fixed",
    )
    add("--seed", type=int, metavar="N", help="the same seed gives the same result")
    add("--json", action="store_true", help="print one JSON object")
    add("--out", type=Path, metavar="DIR", help="write fit.nc and summary.csv here")
    add("--sense", choices=["max", "min"], default="max", help="min: the objective is a cost")
    add("--column", action="append", default=[], metavar="OWN=ROLE", help="as in qty=quantity")
    add(
        "--resolution", type=float, metavar="STEP", help="quantities were rounded to this; 0: exact"
    )
    add("--noise", type=_noise, metavar="SD", help="the error on each quantity, or 'estimate'")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, where unclear")
    add("--max-sweeps", type=int, metavar="N", help="the cap on each chain")
    fit.set_defaults(run=_fit)
    return parser


def _noise(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text.lower()  # Decisions says what is wrong with it


def _example(options: argparse.Namespace) -> None:
    content = siolib.example(options.name).to_csv(index=False, lineterminator="\n").encode()
    path = options.file
    if path.is_file() and path.read_bytes() not in (content, b""):
        raise InputError(f"{path} exists and holds something else. Remove it or choose a new name.")
    with replacing(path) as scratch:
        scratch.write_bytes(content)
    print(f"Wrote {path}. {CREDITS[options.name]}", file=sys.stderr)


def _fit(options: argparse.Namespace) -> None:
    if unpaired := [pair for pair in options.column if "=" not in pair]:
        raise InputError(f"--column takes OWN=ROLE, as in qty=quantity, not {unpaired[0]!r}.")
    if options.model == "robust" and options.max_sweeps is not None:
        raise InputError("--max-sweeps caps chains, and --model robust has none.")
    data = siolib.read_decisions(
        options.file,
        columns=dict(pair.rsplit("=", 1) for pair in options.column),
        sense=options.sense,
        resolution=options.resolution,
        noise=options.noise,
        decimal=options.decimal,
    )
    if options.out and make_folder(options.out) / "summary.csv" == options.file.resolve():
        raise InputError(f"--out {options.out} would overwrite {options.file}. Choose another.")
    fit: Posterior | RobustFit
    if options.model == "robust":
        fit = siolib.fit_robust(data, seed=options.seed)
    else:
        fit = siolib.fit_posterior(data, max_sweeps=options.max_sweeps, seed=options.seed)
    if options.json:
        print(f"Each decision was taken to {data._describe()}.", file=sys.stderr)
        print(json.dumps(_as_json(fit, data, options.model), indent=2))
    else:
        print(fit._report(), flush=True)
    print(bulleted(fit.notes), file=sys.stderr)
    if options.out:
        fit.save(options.out / "fit.nc")
        with replacing(options.out / "summary.csv") as scratch:
            table = fit.summary().rename(index=_as_text)
            table.to_csv(scratch, index_label="item", encoding="utf-8-sig")


def _as_json(fit: Posterior | RobustFit, data: Decisions, model: str) -> dict[str, object]:
    # pandas writes NaN and infinity as null, which the json module does not.
    summary = fit.summary()
    rows = json.loads(summary.to_json(orient="records"))
    own: dict[str, object]
    if isinstance(fit, Posterior):
        own, n = {"converged": fit.converged}, len(fit.items)
        own |= {name: rows.pop() for name in ("noise", "kappa") if name in fit.draws}
        if len(rows) > n:
            own["effects"] = dict(zip(summary.index[n:], rows[n:], strict=False))
        rows = rows[:n]
    else:
        left = [label for label, ok in zip(data.labels, fit.explained, strict=True) if not ok]
        own = {"delta": fit.delta, "unexplained": left}
        own |= {"noise": fit.noise} if fit.noise else {}
    return {
        "items": fit.items,
        "direction": fit.direction.tolist(),
        "decisions": len(data),
        "model": model,
        "sense": fit.sense,
        "program": data.programs._describe(),
        "coefficients": rows,
        **own,
        "notes": fit.notes,
    }


def _as_text(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
