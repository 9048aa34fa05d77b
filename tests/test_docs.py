import re
from pathlib import Path

import pytest

import siolib as sio

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize("page", ["README.md", "docs/usage.md", "docs/experiments.md"])
def test_the_python_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    exec("\n".join(blocks(page, "python")), scope)
    assert scope["post"].converged


def test_every_claim_of_the_paper_has_a_verdict_and_a_notebook():
    text = (ROOT / "docs/claims.md").read_text("utf-8")
    rows = re.findall(
        r"^\| (.+?) \| .+? \| (.+?) \| .+? \| \[.+?\]\((.+?)\) \|$", text, re.MULTILINE
    )
    counts = {"Theorem": 5, "Proposition": 5, "Corollary": 2, "Lemma": 13, "Algorithm": 4}
    counts |= {"Figure": 3, "Table": 2}
    numbered = {f"{kind} {k}" for kind, count in counts.items() for k in range(1, count + 1)}
    assert numbered <= {claim.split(",")[0] for claim, _, _ in rows}
    verdicts = "holds", "holds as corrected", "true but loose", "false", "cited and not checked"
    for claim, verdict, link in rows:
        assert verdict in (*verdicts, "reproduces in part", "does not reproduce"), claim
        prose = re.sub(
            r"\s*\n#\s*", " ", (ROOT / "docs" / link).with_suffix(".py").read_text("utf-8")
        )
        if (name := claim.split(",")[0]) in numbered:
            kind, number = name.split()
            assert re.search(rf"{kind[:-1]}\w+ (\d+ and )?{number}\b", prose), claim


def test_the_sample_table_reads(tmp_path):
    (tmp_path / "table.csv").write_text(blocks("docs/tables.md", "csv")[0])
    assert sio.read_decisions(tmp_path / "table.csv").x[0, 1] == pytest.approx(1 / 3)
