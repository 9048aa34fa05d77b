import re
from pathlib import Path

import pytest

import siolib as sio

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize("page", ["README.md", "docs/usage.md"])
def test_the_python_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    exec("\n".join(blocks(page, "python")), scope)
    assert scope["post"].converged


def test_the_sample_comparison_runs():
    scope = {}
    exec(blocks("docs/experiments.md", "python")[0], scope)
    assert ("top two", "mean") in scope["result"].table().index


def test_the_sample_table_reads(tmp_path):
    (tmp_path / "table.csv").write_text(blocks("docs/files.md", "csv")[0])
    assert sio.read_decisions(tmp_path / "table.csv").x[0, 1] == pytest.approx(1 / 3)
