"""`make bench`: measure each part, keep it, and judge the targets."""

import argparse
import importlib
import io
import os
import platform
import sys
import time
import traceback
from importlib import metadata
from pathlib import Path

import matplotlib
import pandas as pd

from benchmarks import drawing, targets
from benchmarks.measuring import CORES
from siolib.experiments.cache import store, stored
from siolib.io.files import make_folder
from tools.manifests import write_manifest
from tools.recipes import Recipe

PARTS = ["degenerate", "corrupted", "bandit", "cores", "growth", "hard", "large", "nuts"]
PARTS += ["choices", "knapsacks", "default", "mixtures"]
PEERS = ["invopt", "jax", "mabwiser", "numpyro", "xlogit"]


def about(quick):
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    found = {"size": "quick" if quick else "full", "processor": next(models, platform.machine())}
    found |= {"cores": len(CORES), "python": platform.python_version()}
    return found | {name: metadata.version(name) for name in PEERS}


def measure(part, quick, path):
    """A part that fails is reported, and does not cost the others their turn."""
    start, used = time.monotonic(), cpu_seconds()
    try:
        table = importlib.import_module(f"benchmarks.{part}").measure(quick)
    except Exception:
        traceback.print_exc()
        return
    text = table.to_csv(index=False, float_format="%.5g")
    store(path, {"table": text, "cpu_seconds": cpu_seconds() - used})
    print(f"{part} took {time.monotonic() - start:.0f} s", file=sys.stderr)


def cpu_seconds():
    """Of this process, and of those that it has waited for."""
    return sum(os.times()[:4])


def earlier(parts, quick, folder):
    """The folder's tables of these parts, if it has them all from a like machine and size."""
    paths = {name: folder / f"{name}.csv" for name in ("about", *parts)}
    if not all(path.exists() for path in paths.values()):
        return {}
    if paths.pop("about").read_text() != pd.DataFrame([about(quick)]).to_csv(index=False):
        return {}
    return {part: pd.read_csv(path) for part, path in paths.items()}


def write(tables, quick, folder):
    make_folder(folder)
    for name, table in (tables | {"targets": targets.judge(tables)}).items():
        table.to_csv(folder / f"{name}.csv", index=False, float_format="%.5g")
    pd.DataFrame([about(quick)]).to_csv(folder / "about.csv", index=False)
    matplotlib.use("agg")
    for name, figure in drawing.figures(tables):
        figure.savefig(folder / f"{name}.png", dpi=100, metadata={"Software": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--into", type=Path, default=Path("build/figures/benchmarks"))
    parser.add_argument("--scratch", type=Path, default=Path("build/runs/benchmarks"))
    parser.add_argument("--quick", action="store_true", help="small sizes, as a trial run")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"There is no part {min(unknown)!r}. The parts are {', '.join(PARTS)}.")
    try:
        conditions = about(options.quick)
    except metadata.PackageNotFoundError as error:
        parser.error(f"{error.name} is missing: pip install 'siolib[benchmarks]'.")
    scratch = make_folder(options.scratch)
    paths = {
        part: Recipe.of_scripts(f"benchmarks/{part}.py").kept_at(scratch, part, conditions)
        for part in PARTS
    }
    recipe = Recipe.of_scripts("benchmarks/*.py")
    wanted = options.parts or PARTS
    for k, part in enumerate(wanted, 1):
        done = paths[part].exists()
        print(f"[{k}/{len(wanted)}] {part}{': already done' * done}", file=sys.stderr)
        if not done:
            measure(part, options.quick, paths[part])

    kept = {part: stored(path) for part, path in paths.items() if path.exists()}
    tables = {part: pd.read_csv(io.StringIO(each["table"])) for part, each in kept.items()}
    verdicts = targets.judge(tables)
    for table in (*(tables[part] for part in wanted if part in tables), verdicts):
        print(table.to_string(index=False, na_rep="", float_format="{:.4g}".format), end="\n\n")
    if options.quick:
        print("These sizes are a trial run: the targets are set for the full ones.")
    missing = [part for part in PARTS if part not in tables]
    has_failed = any(part in missing for part in wanted)
    if not missing:
        write(tables, options.quick, options.into)
        seconds = round(sum(each["cpu_seconds"] for each in kept.values()))
        write_manifest(options.into, recipe, cpu_seconds=seconds)
        print(f"Wrote {options.into}.")
    elif not has_failed and (older := earlier(missing, options.quick, options.into)):
        # The manifest stays as it is, so that `make stale` names the folder until all are rerun.
        write({part: (tables | older)[part] for part in PARTS}, options.quick, options.into)
        print(f"Wrote {options.into}, with its earlier tables of {', '.join(missing)}.")
    else:
        print(f"Nothing is written until these are measured too: {', '.join(missing)}.")
    return int(has_failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        print("Interrupted. Run the same command to resume.", file=sys.stderr)
        sys.exit(130)
