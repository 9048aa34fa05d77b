"""Run a student's cells and then the instructor's checks, in a process that may die or hang.

nbgrader's own grader gives up on a notebook whose kernel dies, and takes a warning for a failure.
This guards against accidents. It is no sandbox.
"""

import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import psutil
from sources import Assignment, Cell

MEMORY = 4 * 2**30  # bytes
START = 300.0  # seconds for a process to import its libraries and run the setup
MOST_STOPS = 10  # so that a notebook's time is bounded
PASSED = ""

# Each process is a copy of one that has imported the libraries, which saves seconds a notebook.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(
    ["IPython", "matplotlib.pyplot", "psutil", "scipy.integrate", "scipy.stats", "siolib"]
)


class Stopped(Exception):
    """The process ended, or had to be ended."""


def run(assignment: Assignment, own: Sequence[Cell], seconds: float) -> dict[str, str]:
    """What went wrong in each of the student's cells and each check, by name; else PASSED.

    A cell that stops its process is left out, and a new process goes on without it.
    """
    checks = assignment.having("visible", "hidden")
    outcomes: dict[str, str] = {}
    stopped: set[str] = set()
    while len(stopped) < MOST_STOPS and any(check.name not in outcomes for check in checks):
        steps = [cell for cell in own if cell.name not in stopped]
        steps += [check for check in checks if check.name not in outcomes]
        with closing(_attempt(assignment, steps, seconds)) as reports:
            for step in steps:
                try:
                    outcomes[step.name] = next(reports)
                except Stopped as why:
                    outcomes[step.name] = str(why)
                    stopped.add(step.name)
                    break
    unreached = f"not run, after {MOST_STOPS} cells had hung or crashed"
    return outcomes | {check.name: unreached for check in checks if check.name not in outcomes}


def _attempt(assignment: Assignment, steps: list[Cell], seconds: float) -> Generator[str]:
    ours, theirs = PROCESSES.Pipe(duplex=False)
    with ours, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        process = PROCESSES.Process(target=_work, args=(assignment, steps, folder, theirs))
        process.start()
        theirs.close()
        assert process.pid
        try:
            if failure := _report(ours, process.pid, START):
                raise Stopped(f"the setup failed with {failure}")
            for _ in steps:
                yield _report(ours, process.pid, seconds)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)  # with whatever it started
            process.kill()
            process.join()


def _report(pipe: Connection, pid: int, seconds: float) -> str:
    deadline = time.monotonic() + seconds
    try:
        while not pipe.poll(0.05):
            if time.monotonic() > deadline:
                raise Stopped(f"took over {seconds:g} s")
            if psutil.Process(pid).memory_info().rss > MEMORY:
                raise Stopped(f"used over {MEMORY / 2**30:g} GB")
        return pipe.recv_bytes().decode()
    except (EOFError, psutil.NoSuchProcess):
        raise Stopped("crashed Python") from None


def _work(assignment: Assignment, steps: list[Cell], folder: str, pipe: Connection) -> None:
    os.setsid()
    threading.Thread(target=_end_with_the_grader, daemon=True).start()
    os.chdir(folder)
    os.environ["IPYTHONDIR"] = folder
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    shell = _shell()
    setup = "\n".join(cell.source for cell in assignment.having("setup"))
    functions = [cell.name for cell in assignment.having("answer")]

    def check(cell: Cell) -> None:
        # Only the functions asked for cross over, so no variable of the student's changes a check.
        scope = {name: shell.user_ns[name] for name in functions if name in shell.user_ns}
        exec(compile(f"{setup}\n{cell.source}", cell.name, "exec", optimize=0), scope)

    def execute(cell: Cell) -> None:
        shell.run_cell(cell.source, silent=True).raise_error()

    pipe.send_bytes(_outcome(partial(exec, setup, shell.user_ns)))
    for step in steps:
        pipe.send_bytes(_outcome(partial(check if step.points else execute, step)))


def _end_with_the_grader() -> None:
    """Or an endless loop would outlive a grader that was killed."""
    if grader := multiprocessing.parent_process():
        grader.join()
        os.killpg(0, signal.SIGKILL)


def _outcome(action: Callable[[], object]) -> bytes:
    try:
        action()
    except BaseException as error:  # sys.exit(0) is a failure too
        text = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")
        return text[:200].encode(errors="replace")
    return PASSED.encode()


def _shell() -> Any:
    """IPython, so that magics work as they did in the student's notebook."""
    import matplotlib
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    matplotlib.use("agg")
    shell: Any = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.enable_matplotlib = lambda gui=None: (None, "agg")  # whatever %matplotlib asks for
    shell.showtraceback = lambda *args, **options: None  # nobody would read it
    shell.ask_exit = sys.exit
    return shell
