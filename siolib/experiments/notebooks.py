"""Run notebooks through papermill: `make figures`, `make demo` and `make report`.

A notebook with a `figures` parameter writes its figures and tables to that folder. Its defaults are
small, and a comment such as `trials = 2  # full: 20` gives the size for `make figures`.

Notebooks always run here, beside their files. With a scheduler, its workers run their trials
and chains.
"""

import argparse
import ast
import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import jupytext  # type: ignore[import-untyped]
import papermill

from siolib.base.errors import InputError
from siolib.base.executors import ON_INTERRUPT, SCHEDULER, connect
from siolib.base.names import listed
from siolib.experiments.cache import key_of
from siolib.experiments.repeats import require_same_code

OWN = ("figures", "cache")  # parameters that only this module sets


def regenerate(
    notebooks: Sequence[Path], target: Path, scratch: Path, quick: bool, given: dict[str, Any]
) -> None:
    """Fill target/NAME for each notebook that makes figures, reusing runs that are current."""
    declared = {path: papermill.inspect_notebook(path) for path in notebooks}
    declared = {path: names for path, names in declared.items() if "figures" in names}
    _check(given, {name for names in declared.values() for name in names if name not in OWN})
    for k, (path, names) in enumerate(declared.items(), 1):
        full = {name: re.match(r"full: *(.*)", about["help"]) for name, about in names.items()}
        parameters = {name: _value(match[1]) for name, match in full.items() if match and not quick}
        parameters |= {name: value for name, value in given.items() if name in names}
        run = (
            scratch.resolve() / f"{path.stem}-{key_of(_sources(path), sorted(parameters.items()))}"
        )
        done = (run / path.name).exists()
        print(
            f"[{k}/{len(declared)}] {path.stem}{': already done' if done else ''}", file=sys.stderr
        )
        if not done:
            shutil.rmtree(run, ignore_errors=True)
            (run / "figures").mkdir(parents=True)
            own = {"figures": str(run / "figures"), "cache": str(scratch.resolve() / "trials")}
            parameters |= {name: value for name, value in own.items() if name in names}
            _execute(path, run / "unfinished.ipynb", parameters, cwd=path.parent)
            (run / "unfinished.ipynb").rename(run / path.name)
        # The last results stay until the new ones are complete, and then none of them does.
        shutil.rmtree(target / path.stem, ignore_errors=True)
        shutil.copytree(run / "figures", target / path.stem)


def run_one(path: Path, output: Path, given: dict[str, Any]) -> None:
    _check(given, set(papermill.inspect_notebook(path)))
    _execute(path, output, given, cwd=Path.cwd())


def _sources(path: Path) -> list[Any]:
    """The notebook's code, which must be that of its script."""
    code, *script = (
        [cell.source for cell in jupytext.read(file).cells if cell.cell_type == "code"]
        for file in (path, path.with_suffix(".py"))
        if file.exists()
    )
    if script and script[0] != code:
        raise InputError(f"{path} and its script differ. Run `make notebooks` first.")
    return code


def _check(given: dict[str, Any], known: set[str]) -> None:
    """papermill would only warn, and then run with the default."""
    if unknown := sorted(set(given) - known):
        raise InputError(f"There is no parameter {listed(unknown)}: {listed(sorted(known), 99)}.")


def _execute(path: Path, output: Path, parameters: dict[str, Any], cwd: Path) -> None:
    # An interrupted fit must end the notebook, or its figures would be kept as finished.
    with patch.dict(os.environ, {ON_INTERRUPT: "raise"}):
        papermill.execute_notebook(path, output, parameters, cwd=cwd, stderr_file=sys.stderr)


def _check_cluster(address: str) -> None:
    """Fail now, and not in the middle of some notebook."""
    with connect(address) as client:
        if not client.nthreads():
            print(f"The scheduler at {address} has no workers yet; waiting.", file=sys.stderr)
        try:
            client.run(require_same_code, key_of())
        except ImportError as error:
            raise InputError(f"Install siolib on every worker of {address}: {error}") from None


def _value(text: str) -> Any:
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
    return list(value) if isinstance(value, tuple) else value  # papermill would quote a tuple


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", type=Path, nargs="+")
    parser.add_argument("--into", type=Path, required=True, help="a folder, or one .ipynb")
    parser.add_argument("--scratch", type=Path, default=Path("build/runs"))
    parser.add_argument("--quick", action="store_true", help="keep the small defaults")
    parser.add_argument("--set", nargs="*", default=[], metavar="NAME=VALUE")
    parser.add_argument("--scheduler", default=os.environ.get(SCHEDULER, ""), metavar="ADDRESS")
    options = parser.parse_args(arguments)
    try:
        if unpaired := [pair for pair in options.set if "=" not in pair]:
            raise InputError(f"A parameter is given as NAME=VALUE, not {unpaired[0]!r}.")
        given = {name: _value(text) for name, text in (pair.split("=", 1) for pair in options.set)}
        if options.scheduler:
            _check_cluster(options.scheduler)
        with patch.dict(os.environ, {SCHEDULER: options.scheduler}):
            if options.into.suffix == ".ipynb":
                run_one(options.notebooks[0], options.into, given)
            else:
                regenerate(options.notebooks, options.into, options.scratch, options.quick, given)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. Run the same command to resume.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
