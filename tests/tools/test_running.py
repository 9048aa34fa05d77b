"""The runner of notebooks."""

import jupytext
import papermill
import pytest

from tools import notebooks


def test_a_notebook_runs_at_the_size_asked_and_a_failure_keeps_the_last_results(tmp_path, capsys):
    path = tmp_path / "toy.ipynb"

    def write(expression):
        script = f"""# %% tags=["parameters"]
size = 1  # full: 20
figures = ""

# %%
print(size, file=open(f"{{figures}}/{{{expression}}}.txt", "w"), flush=True)
"""
        notebook = jupytext.reads(script, "py:percent")
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "", "language": "python"}
        jupytext.write(notebook, path)

    def run(*options):
        folders = ["--into", str(tmp_path / "out"), "--scratch", str(tmp_path / "scratch")]
        assert notebooks.main([str(path), *folders, *options]) == 0
        return [file.stem for file in (tmp_path / "out/toy").iterdir()]

    write("size")
    assert [run("--quick"), run("--set", "size=3")] == [["1"], ["3"]]
    write("size / 0")
    with pytest.raises(papermill.PapermillExecutionError):
        run()
    assert (tmp_path / "out/toy/3.txt").exists()
    write("size + 1")
    assert run() == ["21"]
    assert notebooks.main([str(path), "--into", str(tmp_path), "--set", "sise=3"]) == 2
    assert "no parameter 'sise'" in capsys.readouterr().err
