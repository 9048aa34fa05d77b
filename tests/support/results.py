"""A pytest plugin that gathers the numbers which the manual quotes from `make verify`.

That takes long, so it resumes: a test that passed is not run again until its code changes.
"""

import csv
import io
import os
from functools import cache
from pathlib import Path

import pytest

from siolib.experiments.cache import store, stored
from siolib.io.files import make_folder
from tools import ROOT
from tools.manifests import write_manifest
from tools.recipes import Recipe

SUPPORT = "tests/support/*.py"
COLUMNS = ("check", "case", "measure", "value", "se")
PROPERTY = "result"
SECONDS = "seconds of the run that passed"


@pytest.fixture
def record(request, record_property):
    """`record(check, case, measure=value)`, where a value may be a pair with its standard error.

    It does nothing at a test's small size.
    """

    def record(check, case, **measures):
        if not request.node.get_closest_marker("full"):
            return
        for measure, found in measures.items():
            value, se = found if isinstance(found, tuple) else (found, None)
            numbers = f"{value:.6g}", "" if se is None else f"{se:.6g}"
            record_property(PROPERTY, (check, case, measure, *numbers))

    return record


def pytest_addoption(parser):
    purpose = "write the recorded numbers to FOLDER/results.csv, if every selected test passes"
    parser.addoption("--results", type=Path, metavar="FOLDER", help=purpose)


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # xdist sends its workers' reports to this process
        config.pluginmanager.register(Results(config.getoption("results")))


@cache
def recipe_of(script):
    return Recipe.of_scripts(os.path.relpath(script, ROOT), SUPPORT)


def record_of(item):
    """Where a test's pass is kept, if the run gathers results."""
    config = item.config
    if not config.getoption("results"):
        return None
    folder = make_folder(config.rootpath / "build/runs/verify")
    return recipe_of(item.path).kept_at(folder, item.nodeid, config.getoption("shift_seeds", 0))


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if properties := stored(record_of(pyfuncitem)):
        pyfuncitem.user_properties += map(tuple, properties)
        return True  # in place of the test
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item, call):
    if call.when == "call" and not call.excinfo and SECONDS not in dict(item.user_properties):
        item.user_properties.append((SECONDS, call.duration))
        store(record_of(item), item.user_properties)


class Results:
    def __init__(self, folder):
        self.folder, self.rows, self.passed, self.written = folder, [], 0, False
        self.scripts, self.seconds = set(), 0.0

    def table(self):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([COLUMNS, *sorted(self.rows)])
        return text.getvalue()

    def pytest_runtest_logreport(self, report):
        if report.when == "call":
            self.seconds += dict(report.user_properties).get(SECONDS, 0)  # each worker has a core
            self.passed += report.passed
            rows = [tuple(row) for name, row in report.user_properties if name == PROPERTY]
            self.rows += rows
            self.scripts |= {report.fspath} if rows else set()

    def pytest_sessionfinish(self, session, exitstatus):
        # A skipped test leaves the exit status at 0, and the table without its rows.
        complete = exitstatus == pytest.ExitCode.OK and self.passed == session.testscollected
        if self.folder and complete:
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / "results.csv").write_text(self.table(), "utf-8", newline="\n")
            recipe = Recipe.of_scripts(*sorted(self.scripts), SUPPORT)
            write_manifest(self.folder, recipe, cpu_seconds=round(self.seconds))
            self.written = True

    def pytest_terminal_summary(self, terminalreporter):
        if self.rows:
            terminalreporter.section("results")
            terminalreporter.write(self.table())
        if self.folder and not self.written:
            terminalreporter.line(f"Nothing was written to {self.folder}: not every test passed.")
