"""A pytest plugin that gathers the numbers which the manual quotes from `make verify`."""

import csv
import io
from pathlib import Path

import pytest

from tools.manifests import write_manifest
from tools.recipes import Recipe

SUPPORT = [f"tests/support/{name}.py" for name in ("exactness", "oracles", "samples")]
COLUMNS = ("check", "case", "measure", "value", "se")
PROPERTY = "result"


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


class Results:
    def __init__(self, folder):
        self.folder, self.rows, self.passed, self.written = folder, [], 0, False
        self.scripts, self.seconds = set(), 0.0

    def table(self):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([COLUMNS, *sorted(self.rows)])
        return text.getvalue()

    def pytest_runtest_logreport(self, report):
        self.seconds += report.duration  # each worker has a core to itself
        if report.when == "call":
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
            recipe = Recipe.of_scripts(*sorted(self.scripts), *SUPPORT)
            write_manifest(self.folder, recipe, cpu_seconds=round(self.seconds))
            self.written = True

    def pytest_terminal_summary(self, terminalreporter):
        if self.rows:
            terminalreporter.section("results")
            terminalreporter.write(self.table())
        if self.folder and not self.written:
            terminalreporter.line(f"Nothing was written to {self.folder}: not every test passed.")
