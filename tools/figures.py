"""`make figures`: run the notebooks whose folders are stale."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from siolib.base.errors import InputError
from tools.manifests import MANIFEST, installed, locked, why_stale
from tools.notebooks import parser_of_runs, require_known, run_command
from tools.parameters import Notebook
from tools.recipes import Recipe, is_out_of_step
from tools.runs import Run, run_all


def refresh(options: Namespace, given: dict[str, Any]) -> int:
    recipes = {path: Recipe.of_notebook(path, options.quick, given) for path in _chosen(options)}
    require_known(given, {name for recipe in recipes.values() for name in recipe.parameters})
    options.scratch.mkdir(parents=True, exist_ok=True)

    # A forced run leaves this file until it ends, so that the same command can resume it.
    begun = options.scratch / "forced"
    if options.force and not begun.exists():
        shutil.rmtree(options.scratch / "trials", ignore_errors=True)
        begun.touch()
    runs = []
    for path, recipe in recipes.items():
        folder = options.into / path.stem
        causes = why_stale(folder, recipe)
        if causes or (options.force and _is_older(folder / MANIFEST, begun)):
            print(f"{path.stem}: {causes[0] if causes else 'forced'}", file=sys.stderr)
            runs.append(Run(path, recipe, options))
    print(f"{len(recipes) - len(runs)} up to date, and {len(runs)} to run.", file=sys.stderr)
    _note_other_versions(runs)
    failed = run_all(runs)
    if options.force:
        begun.unlink()
    if failed:
        print(f"Failed, and left as they were: {', '.join(failed)}.", file=sys.stderr)
    return int(bool(failed))


def _chosen(options: Namespace) -> list[Path]:
    makers = {
        path.stem: path for path in options.notebooks if "figures" in Notebook.read(path).full
    }
    require_known(options.only, makers, "notebook with figures called")
    chosen = [makers[name] for name in options.only or makers]
    if unsynced := [str(path) for path in chosen if is_out_of_step(path)]:
        command = f"jupytext --sync {' '.join(unsynced)}"
        raise InputError(f"A notebook and its script differ. Run `{command}` first.")
    return chosen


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
    return run_command(parser.parse_args(arguments), refresh)


if __name__ == "__main__":
    sys.exit(main())
