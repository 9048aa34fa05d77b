"""Notebooks that run side by side, each in a process of its own, and the time that is left."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil
from tqdm import tqdm

from tools import FIGURES
from tools.manifests import read_manifest, write_manifest
from tools.parameters import Notebook
from tools.recipes import Recipe

AT_ONCE = 2  # a notebook's trials fill the cores, and a second notebook fills the gaps between them
USUAL = 60  # CPU seconds to expect of a notebook that has no manifest yet


class Run:
    """One notebook's run, with the options of `make figures`."""

    def __init__(self, path: Path, recipe: Recipe, options: Namespace) -> None:
        self.name, self.recipe = path.stem, recipe
        self.folder, self.log = options.into / self.name, options.scratch / f"{self.name}.log"
        self.expected = read_manifest(FIGURES / self.name).get("cpu_seconds") or USUAL
        self.is_resumed = "cache" in Notebook.read(path).full and any(
            options.scratch.glob("trials/*")
        )
        self.used: dict[psutil.Process, float] = {}
        self.command = [sys.executable, "-m", "tools.notebooks", path]
        self.command += ["--into", options.into, "--scratch", options.scratch]
        self.command += ["--quick"] if options.quick else []
        self.command += ["--set", *(p for p in options.set if p.split("=")[0] in recipe.parameters)]

    def start(self) -> None:
        environment = os.environ | {"OMP_NUM_THREADS": "1"}  # idle BLAS threads would spin
        with self.log.open("wb") as log:
            self.process = psutil.Popen(self.command, stdout=log, stderr=log, env=environment)

    def cpu_seconds(self) -> float:
        """So far. The kernel's workers are nobody's children when they end, so we watch them."""
        with suppress(psutil.Error):
            for process in (self.process, *self.process.children(recursive=True)):
                self.used[process] = sum(process.cpu_times()[:2])
        return sum(self.used.values())

    def stop(self) -> None:
        self.cpu_seconds()
        for process in self.used:
            with suppress(psutil.Error):
                process.kill()

    def finish(self) -> str:
        """Mark the results as current if there was no error, and say how it went."""
        self.stop()
        if self.process.returncode:
            last_lines = self.log.read_text("utf-8", "replace").splitlines()[-20:]
            return "\n    ".join([f"failed. {self.log} ends:", *last_lines])
        seconds = round(self.cpu_seconds())
        write_manifest(self.folder, self.recipe, cpu_seconds=seconds, resumed=self.is_resumed)
        return f"done in {seconds} CPU seconds"


def run_all(runs: Sequence[Run]) -> list[str]:
    """Run the longest first, and name those that fail. They do not stop the others."""
    waiting = sorted(runs, key=lambda run: run.expected)
    running: list[Run] = []
    total, form = sum(run.expected for run in runs), "{l_bar}{bar}| {elapsed}, {remaining} left"
    pause = 1 if sys.stderr.isatty() else 60
    bar = tqdm(
        total=total,
        bar_format=form,
        smoothing=0,
        mininterval=pause,
        miniters=0,  # the clock runs on when a notebook takes longer than expected
        disable=not runs,
    )
    try:
        while waiting or running:
            if waiting and len(running) < AT_ONCE:
                waiting[-1].start()
                running.append(waiting.pop())
            time.sleep(0.25)
            left = sum(
                max(run.expected - run.cpu_seconds(), 0.05 * run.expected) for run in running
            )
            bar.set_description(", ".join(run.name for run in running), refresh=False)
            bar.update(total - left - sum(run.expected for run in waiting) - bar.n)
            for run in [run for run in running if run.process.poll() is not None]:
                bar.write(f"{run.name}: {run.finish()}", file=sys.stderr)
                running.remove(run)
        bar.update(total - bar.n)
    finally:
        bar.close()
        for run in running:
            run.stop()
    return [run.name for run in runs if run.process.returncode]
