"""The `siolib` command. Results go to standard output; progress and notes to standard error."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import siolib
from siolib.base.errors import InputError, silenced
from siolib.cli import fit, predict
from siolib.io.files import replacing
from siolib.studies.examples import CREDITS

BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an item's name must not lose a fit
    try:
        with silenced():  # each one is among the notes
            options.run(options)
        sys.stdout.flush()
    except InputError as error:
        print(f"siolib: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("siolib: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # as under `| head`; Python would flush again on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="siolib", description=siolib.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=siolib.__version__)
    commands = parser.add_subparsers(required=True, metavar="{example,fit,predict}")
    for name, purpose, declare, run in (
        ("example", "write a sample decision file", _declare_example, _example),
        ("fit", "learn the objective from a file", fit.declare, fit.run),
        ("predict", "apply a saved fit to new problems", predict.declare, predict.run),
    ):
        command = commands.add_parser(name, help=purpose, allow_abbrev=False)
        command.set_defaults(run=run)
        declare(command)
    return parser


def _declare_example(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=CREDITS, help="shoppers needs no other package")
    parser.add_argument("file", type=Path, help="the CSV file to write")


def _example(options: argparse.Namespace) -> None:
    content = siolib.example(options.name).to_csv(index=False, lineterminator="\n").encode()
    path = options.file
    if path.is_file() and path.read_bytes() not in (content, b""):
        raise InputError(f"{path} exists and holds something else. Remove it or choose a new name.")
    with replacing(path) as scratch:
        scratch.write_bytes(content)
    print(f"Wrote {path}. {CREDITS[options.name]}", file=sys.stderr)
