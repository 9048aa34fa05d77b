"""Run notebooks through papermill: `make figures`, `make demo` and `make report`.

A notebook with a `figures` parameter writes its figures and tables to that folder. `make figures`
decides which notebooks are stale, and runs each of them through this module.

Notebooks always run here, beside their files. With a scheduler, its workers run their trials
and chains.
"""

import argparse
import os
import shutil
import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import papermill

from siolib.base.errors import InputError
from siolib.base.executors import ON_INTERRUPT, SCHEDULER, connect
from siolib.base.names import listed
from siolib.experiments.cache import code_key
from siolib.experiments.repeats import require_same_code
from tools import ROOT
from tools.parameters import OWN, Notebook, literal


def regenerate(
    notebooks: Sequence[Path], target: Path, scratch: Path, quick: bool, given: dict[str, Any]
) -> None:
    """Fill target/NAME for each notebook that makes figures. scratch/NAME keeps its outputs."""
    read = {path: Notebook.read(path) for path in notebooks}
    makers = {path: notebook for path, notebook in read.items() if "figures" in notebook.full}
    require_known(given, {name for each in makers.values() for name in each.full} - {*OWN})
    for path, notebook in makers.items():
        run = scratch.resolve() / path.stem
        shutil.rmtree(run, ignore_errors=True)
        (run / "figures").mkdir(parents=True)
        own = {"figures": run / "figures", "cache": run.parent / "trials"}
        parameters = notebook.parameters(quick, given)
        parameters |= {name: str(folder) for name, folder in own.items() if name in notebook.full}
        _execute(path, run / path.name, parameters, cwd=path.parent)
        # The last results stay until the new ones are complete, and then none of them does.
        shutil.rmtree(target / path.stem, ignore_errors=True)
        shutil.copytree(run / "figures", target / path.stem)


def run_one(path: Path, output: Path, given: dict[str, Any]) -> None:
    require_known(given, papermill.inspect_notebook(path))
    _execute(path, output, given, cwd=Path.cwd())


def require_known(given: Collection[str], known: Collection[str], what: str = "parameter") -> None:
    """papermill would only warn, and then run with the default."""
    if unknown := sorted(set(given) - set(known)):
        raise InputError(f"There is no {what} {listed(unknown)}: {listed(sorted(known), 99)}.")


def _execute(path: Path, output: Path, parameters: dict[str, Any], cwd: Path) -> None:
    # `make report` runs where the user's file is, and its notebook must still find `helpers`.
    search_path = filter(None, [str(ROOT / "notebooks"), os.environ.get("PYTHONPATH")])
    # An interrupted fit must end the notebook, or its figures would be kept as finished.
    environment = {"PYTHONPATH": os.pathsep.join(search_path), ON_INTERRUPT: "raise"}
    with patch.dict(os.environ, environment):
        papermill.execute_notebook(path, output, parameters, cwd=cwd, stderr_file=sys.stderr)


def _check_cluster(address: str) -> None:
    """Fail now, and not in the middle of some notebook."""
    with connect(address) as client:
        if not client.nthreads():
            print(f"The scheduler at {address} has no workers yet; waiting.", file=sys.stderr)
        try:
            client.run(require_same_code, code_key())
        except ImportError as error:
            raise InputError(f"Install siolib on every worker of {address}: {error}") from None


def parser_of_runs(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("notebooks", type=Path, nargs="+")
    parser.add_argument("--into", type=Path, required=True, help="a folder, or one .ipynb")
    parser.add_argument("--scratch", type=Path, default=Path("build/runs"))
    parser.add_argument("--quick", action="store_true", help="keep the small defaults")
    parser.add_argument("--set", nargs="*", default=[], metavar="NAME=VALUE")
    parser.add_argument("--scheduler", default=os.environ.get(SCHEDULER, ""), metavar="ADDRESS")
    return parser


def run_command(
    options: argparse.Namespace, work: Callable[[argparse.Namespace, dict[str, Any]], int]
) -> int:
    """Call `work` with the options and the parameters that they set, and return an exit status."""
    try:
        if unpaired := [pair for pair in options.set if "=" not in pair]:
            raise InputError(f"A parameter is given as NAME=VALUE, not {unpaired[0]!r}.")
        given = {name: literal(text) for name, text in (pair.split("=", 1) for pair in options.set)}
        if options.scheduler:
            _check_cluster(options.scheduler)
        with patch.dict(os.environ, {SCHEDULER: options.scheduler}):
            return work(options, given)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. Run the same command to resume.", file=sys.stderr)
        return 130


def _run(options: argparse.Namespace, given: dict[str, Any]) -> int:
    if options.into.suffix == ".ipynb":
        run_one(options.notebooks[0], options.into, given)
    else:
        regenerate(options.notebooks, options.into, options.scratch, options.quick, given)
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    return run_command(parser_of_runs(__doc__).parse_args(arguments), _run)


if __name__ == "__main__":
    raise SystemExit(main())
