import re
import shlex
import textwrap
from contextlib import nullcontext
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import siolib as sio
from siolib.cli import fit, main, predict

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^(?:\$ )?(?:python -m )?siolib (.*)", re.MULTILINE)
PLACEHOLDERS = {"NAME": "shoppers", "FILE": "s.csv", "FIT": "fit.nc", "DIR": "result"}

# What must hold after a page's samples. A page runs whether it is listed here or not.
AFTERWARDS = {
    "README.md": ["post.converged"],
    "docs/bandits.md": ["means.mean(axis=(0, 1)).argmax() == appeal.argmax()"],
    "docs/data.md": [
        "0 < optimal.mean() < 1",
        "trips.programs.upper[2].tolist() == [0, 1]",
        "weeks.programs.b_ub.tolist() == [[8.5], [6]] and weeks.explained_by([3, 1]).all()",
        "(meetings.x.sum(axis=1) == 2).all()",
    ],
    "docs/models.md": [
        "post.converged and mixed.converged and sated.converged and estimate.converged",
        "np.allclose(sated.draws['gamma'].mean(axis=(0, 1)), 1, atol=0.4)",
        "cold[0] < hot[0]",
        "population.loc[('time', '50%'), 'upper'] < 0",
        "0 < fit.delta < 0.3",
    ],
    "docs/questions.md": [
        "post.converged and dispatch.converged",
        "misfits.empty",
        "ranking.index[0] == '360 decisions'",
        "dispatch.summary()['caveat'].all()",
    ],
    "docs/usage.md": ["post.converged", "Path('result/report.html').exists()"],
}
WARNS = {"docs/questions.md": "Bounded on one side only|The prior settles the rest"}


def text_of(page):
    return (ROOT / page).read_text("utf-8")


def blocks(page, language):
    return [body for own, body in FENCE.findall(text_of(page)) if own == language]


def run_samples(text):
    """Run a page's blocks in order, and return its variables.

    A block of data is saved under the last file name in the paragraph before it.
    """
    assert 2 * len(FENCE.findall(text)) == len(re.findall("```|~~~", text)), "an unread block"
    scope = {"sio": sio}  # the manual's name for it throughout
    for block in FENCE.finditer(text):
        language, body = block[1], textwrap.dedent(block[2])
        if language == "python":
            exec(body, scope)
        elif language == "sh":
            for command in COMMAND.findall(body.replace("\\\n", " ")):
                words = shlex.split(re.split(r" [|>] ", command)[0], comments=True)
                assert exit_status(words) == 0, command
        else:
            assert language in ("csv", "json", "text"), "mark a sample as python or sh"
            assert not COMMAND.search(body), "mark a command as sh"
            paragraph = text[: block.start()].rstrip().rpartition("\n\n")[2]
            if names := re.findall(r"`([\w-]+\.\w+)`", paragraph):
                Path(names[-1]).write_text(body, "utf-8")
    return scope


def exit_status(words):
    try:
        return main(words)
    except SystemExit as stop:  # argparse's way, for --help too
        return stop.code


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("page", sorted({*PAGES, *AFTERWARDS}))
def test_every_sample_runs(page, scratch):
    with pytest.warns(sio.SiolibWarning, match=WARNS[page]) if page in WARNS else nullcontext():
        scope = run_samples(text_of(page))
    for claim in AFTERWARDS.get(page, []):
        assert eval(claim, scope | {"Path": Path}), claim


@pytest.mark.parametrize(
    "sample",
    [
        "```python\nassert sio.__version__ == ''\n```",
        "- In a list:\n\n  ```python\n  assert False\n  ```",
        "```sh\nsiolib fit absent.csv  # a comment\n```",
        "```sh\n$ siolib example shoppers s.csv \\\n  --no-such-option\n```",
        "```py\nprint()\n```",
        "```text\nsiolib --version\n```",
        "~~~python\nprint()\n~~~",
    ],
)
def test_a_broken_or_mislabelled_sample_is_noticed(sample, scratch):
    with pytest.raises(AssertionError):
        run_samples(sample)


def in_sentences(program):
    prose = "\n".join(FENCE.sub("", text_of(page)) for page in PAGES)
    return sorted({" ".join(found.split()) for found in re.findall(f"`{program} ([^`]+)`", prose)})


@pytest.mark.parametrize("command", in_sentences("siolib"))
def test_every_command_in_a_sentence_runs(command, scratch, post, capsys):
    words = [PLACEHOLDERS.get(word, word) for word in shlex.split(command)]
    if len(words) > 1 and not words[1].startswith("-"):
        assert main(["example", "shoppers", "s.csv"]) == 0
        post.save("fit.nc")
        assert exit_status(words) == 0
    else:  # it only names a command, and perhaps some options
        assert exit_status([words[0], "--help"]) == 0
        options = {word for word in words[1:] if word.startswith("--")}
        assert options <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))


def test_every_make_target_that_is_named_exists():
    commands = in_sentences("make")
    commands += re.findall(r"^make (.+)", "\n".join(map(text_of, PAGES)), re.MULTILINE)
    targets = {found[0] for command in commands if (found := re.match(r"[a-z/]+(?!\S)", command))}
    assert {"test", "site"} <= targets <= set(re.findall(r"^(\S+):", text_of("Makefile"), re.M))


def test_the_workflow_runs_the_same_tests_as_ci():
    (command,) = re.findall(r"run: (.+)", text_of(".github/workflows/test.yml"))
    assert command == text_of(".ci/run").splitlines()[-1]


def test_every_claim_of_the_paper_has_a_verdict_and_a_notebook():
    text = text_of("docs/claims.md")
    rows = re.findall(
        r"^\| (.+?) \| .+? \| (.+?) \| .+? \| \[.+?\]\((.+?)\) \|$", text, re.MULTILINE
    )
    counts = {"Theorem": 5, "Proposition": 5, "Corollary": 2, "Algorithm": 4}
    counts |= {"Figure": 3, "Table": 2}
    numbered = {f"{kind} {k}" for kind, count in counts.items() for k in range(1, count + 1)}
    numbered |= {"Lemma 7", "Lemma 11", "Lemma 12", "Lemma 13"}  # the rest are from the literature
    assert numbered <= {claim.split(",")[0] for claim, _, _ in rows}
    key = text.partition("| Verdict | Meaning |")[2].partition("\n\n")[0]
    verdicts = ", ".join(re.findall(r"^\| (.+?) \|", key, re.MULTILINE)).split(", ")
    for claim, verdict, link in rows:
        assert verdict in verdicts, claim
        if claim.startswith("Bandit"):  # we have only their proofs, so we find no fault
            assert verdict in ("holds as rebuilt", "holds under a condition"), claim
        prose = re.sub(
            r"\s*\n#\s*", " ", (ROOT / "docs" / link).with_suffix(".py").read_text("utf-8")
        )
        if (name := claim.split(",")[0]) in numbered:
            kind, number = name.split()
            assert re.search(rf"{kind[:-1]}\w+ (\d+ and )?{number}\b", prose), claim


def test_every_public_name_and_option_is_shown():
    text = "\n".join(map(text_of, PAGES))
    modules = sio, sio.bandit, sio.online, sio.paper
    names = {name for module in modules for name in module.__all__ if name.islower()}
    flags = {flag for command in (fit, predict) for flag in command.ARGUMENTS if flag[0] == "-"}
    assert not (names | flags) - set(re.findall(r"--[\w-]+|\w+", text)) - {"__version__"}


def test_the_sample_table_reads(tmp_path):
    (tmp_path / "table.csv").write_text(blocks("docs/data.md", "csv")[0])
    assert sio.read_decisions(tmp_path / "table.csv").x[0, 1] == pytest.approx(1 / 3)
