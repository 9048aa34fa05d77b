"""`make figures`: run the stale notebooks at full size, in place, and fill figures/."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jupytext.cli import jupytext

from tools import FIGURES, ROOT, book
from tools.fingerprints import digest
from tools.manifests import MANIFEST, why_stale
from tools.notebooks import parser_of_runs, require_known, run_command
from tools.recipes import Recipe, installed, locked
from tools.runs import Run, run_all


def refresh(options: Namespace, given: dict[str, Any]) -> int:
    # Only a run at full size, with no parameter changed, replaces what is stored.
    options.into = options.into or (ROOT / "build/figures" if options.quick or given else FIGURES)
    chosen = _chosen(options, given)

    # A forced run leaves this file until it ends, so that the same command can resume it.
    names = " ".join(run.name for run in chosen)
    begun = options.scratch / f"forced-{digest(names.encode())}"
    if options.force and not begun.exists():
        for trials in {run.trials for run in chosen if "cache" in run.defaults}:
            shutil.rmtree(trials, ignore_errors=True)
        options.scratch.mkdir(parents=True, exist_ok=True)
        begun.touch()
    runs = []
    for run in chosen:
        causes = why_stale(run.folder, run.recipe, run.stored)
        if causes or (options.force and _is_older(run.folder / MANIFEST, begun)):
            print(f"{run.name}: {causes[0] if causes else 'forced'}", file=sys.stderr)
            runs.append(run)
    print(f"{len(chosen) - len(runs)} up to date, and {len(runs)} to run.", file=sys.stderr)
    _note_other_versions(runs)
    failed = run_all(runs)
    if options.force:
        begun.unlink()
    if failed:
        print(f"Failed, and left as they were: {', '.join(failed)}.", file=sys.stderr)
    return int(bool(failed))


def _chosen(options: Namespace, given: dict[str, Any]) -> list[Run]:
    notebooks = book()
    require_known(options.only, notebooks, "notebook called")
    runs = []
    for name in options.only or notebooks:
        path = notebooks[name]
        jupytext(["--sync", "--quiet", str(path.with_suffix(".py"))])
        runs.append(Run(name, path, Recipe.of_notebook(path, options.quick, given), options))
    require_known(given, {name for run in runs for name in run.recipe.parameters})
    return runs


def _is_older(file: Path, other: Path) -> bool:
    return file.stat().st_mtime <= other.stat().st_mtime


def _note_other_versions(runs: Sequence[Run]) -> None:
    here, pins = installed({name for run in runs for name in run.recipe.libraries}), locked()
    if others := [
        f"{name} {version}" for name, version in here.items() if version not in pins[name]
    ]:
        print(f"The lock lacks {', '.join(others)}, so the results will be stale.", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = parser_of_runs(__doc__)
    parser.add_argument("--only", nargs="*", default=[], metavar="NAME")
    parser.add_argument("--force", action="store_true", help="run what is not stale too")
    parser.add_argument("--quick", action="store_true", help="run small, into build/figures")
    parser.add_argument("--into", type=Path, help="a folder for the results and the notebooks")
    parser.add_argument("--scratch", type=Path, default=ROOT / "build/runs")
    return run_command(parser.parse_args(arguments), refresh)


if __name__ == "__main__":
    sys.exit(main())
