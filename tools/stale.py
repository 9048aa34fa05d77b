"""`make stale`: a line for each stale folder of figures/, and a failure if there is one."""

import sys

from tools import FIGURES, ROOT
from tools.manifests import read_manifest, why_stale
from tools.parameters import Notebook
from tools.recipes import Recipe, is_out_of_step


def causes_of(name: str) -> list[str]:
    folder, path = FIGURES / name, ROOT / "notebooks" / f"{name}.ipynb"
    if scripts := read_manifest(folder).get("scripts"):
        return why_stale(folder, Recipe.of_scripts(*scripts))
    if not path.exists():
        return ["it has no notebook, and no manifest of scripts"]
    if not folder.exists() and "figures" not in Notebook.read(path).full:
        return []
    causes = why_stale(folder, Recipe.of_notebook(path, False, {}))
    return causes or (["the notebook and its script differ"] if is_out_of_step(path) else [])


def main() -> int:
    names = {path.stem for path in (*FIGURES.glob("*/"), *ROOT.glob("notebooks/*.ipynb"))}
    stale = {name: causes for name in sorted(names) if (causes := causes_of(name))}
    for name, causes in stale.items():
        more = f"; and {len(causes) - 3} more" if len(causes) > 3 else ""
        print(f"{name}: {'; '.join(causes[:3])}{more}")
    return int(bool(stale))


if __name__ == "__main__":
    sys.exit(main())
