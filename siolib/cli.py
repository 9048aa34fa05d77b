"""The `siolib` command. Results go to standard output; progress and notes to standard error."""

import argparse
import io
import json
import sys
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import siolib
from siolib.errors import InputError, SiolibWarning
from siolib.io.examples import CREDITS
from siolib.io.files import replacing

BAD_INPUT, INTERRUPTED = 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an item's name must not lose a fit
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", SiolibWarning)  # each one is among the fit's notes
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
    add("--model", choices=["vmf"], default="vmf", help="the law of the objective")
    add("--seed", type=int, metavar="N", help="the same seed gives the same result")
    add("--json", action="store_true", help="print one JSON object")
    add("--out", type=Path, metavar="DIR", help="write fit.nc and summary.csv here")
    add("--sense", choices=["max", "min"], default="max", help="min: the objective is a cost")
    add("--column", action="append", default=[], metavar="OWN=ROLE", help="as in qty=quantity")
    add(
        "--resolution", type=float, metavar="STEP", help="quantities were rounded to this; 0: exact"
    )
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, where unclear")
    add("--max-sweeps", type=int, metavar="N", help="the cap on each chain")
    fit.set_defaults(run=_fit)
    return parser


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
    data = siolib.read_decisions(
        options.file,
        columns=dict(pair.rsplit("=", 1) for pair in options.column),
        sense=options.sense,
        resolution=options.resolution,
        decimal=options.decimal,
    )
    if options.out:
        _prepare(options.out, options.file)
    post = siolib.fit_posterior(
        data, family=options.model, max_sweeps=options.max_sweeps, seed=options.seed
    )
    assumed = data.programs._describe()
    if options.json:
        print(f"Each decision was taken to {assumed}.", file=sys.stderr)
        print(json.dumps(_as_json(post, len(data), assumed), indent=2))
    else:
        print(post._report(), flush=True)
    print(post._listed_notes(), file=sys.stderr)
    if options.out:
        post.save(options.out / "fit.nc")
        with replacing(options.out / "summary.csv") as scratch:
            table = post.summary().rename(index=_as_text)
            table.to_csv(scratch, index_label="item", encoding="utf-8-sig")


def _prepare(folder: Path, source: Path) -> None:
    """Fail before the fit, not after it."""
    if (folder / "summary.csv").resolve() == source.resolve():
        raise InputError(f"--out {folder} would overwrite {source}. Choose another folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder):
            pass
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from None


def _as_json(post: siolib.Posterior, decisions: int, assumed: str) -> dict[str, object]:
    # pandas writes NaN as null, which the json module does not.
    *coefficients, kappa = json.loads(post.summary().to_json(orient="records"))
    return {
        "items": post.items,
        "direction": post.direction.tolist(),
        "decisions": decisions,
        "model": "vmf",
        "sense": post.sense,
        "program": assumed,
        "converged": post.converged,
        "coefficients": coefficients,
        "kappa": kappa,
        "notes": post.notes,
    }


def _as_text(name: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
