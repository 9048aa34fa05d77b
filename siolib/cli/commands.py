"""The commands and their parser. Importing this loads the library, which takes a second."""

import argparse
import sys
from pathlib import Path

import siolib
from siolib.base.errors import InputError
from siolib.cli import fit, predict
from siolib.cli.shared import Arguments
from siolib.io.files import replacing
from siolib.studies.examples import CREDITS

EXAMPLE: Arguments = {
    "name": {"choices": CREDITS, "help": "shoppers needs no other package"},
    "file": {"type": Path, "help": "the CSV file to write"},
}


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="siolib", description=siolib.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=siolib.__version__)
    commands = parser.add_subparsers(required=True, metavar="{example,fit,predict}")
    for name, purpose, arguments, run in (
        ("example", "write a sample decision file", EXAMPLE, _example),
        ("fit", "learn the objective from a file", fit.ARGUMENTS, fit.run),
        ("predict", "apply a saved fit to new problems", predict.ARGUMENTS, predict.run),
    ):
        command = commands.add_parser(name, help=purpose, allow_abbrev=False)
        command.set_defaults(run=run)
        for flag, keywords in arguments.items():
            command.add_argument(flag, **keywords)
    return parser


def _example(options: argparse.Namespace) -> None:
    content = siolib.example(options.name).to_csv(index=False, lineterminator="\n").encode()
    path = options.file
    if path.is_file() and path.read_bytes() not in (content, b""):
        raise InputError(f"{path} exists and holds something else. Remove it or choose a new name.")
    with replacing(path) as scratch:
        scratch.write_bytes(content)
    print(f"Wrote {path}. {CREDITS[options.name]}", file=sys.stderr)
