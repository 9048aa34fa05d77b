"""The lock and environment.yml agree with the ranges of pyproject.toml."""

import re
import tomllib

import yaml
from packaging.requirements import Requirement

from tools import ROOT
from tools.recipes import LOCK, locked

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
NEEDED = [Requirement(line) for line in PROJECT["dependencies"]]
EXTRA = [Requirement(line) for lines in PROJECT["optional-dependencies"].values() for line in lines]


def test_the_lock_holds_only_exact_versions_within_the_ranges():
    for line in LOCK.read_text("utf-8").splitlines():
        assert re.fullmatch(r"[a-z0-9.-]+==[\w.]+( ; [^/:]+)?", line), line
    for each in (*NEEDED, *EXTRA):
        if each.name != "siolib":
            assert each.name in locked(), f"Run `make lock KEEP=1` to add {each.name}."
            assert all(version in each.specifier for version in locked()[each.name]), each
    assert all(str(each.specifier).startswith(">=") for each in NEEDED)


def test_conda_has_the_same_ranges():
    *conda, pip = yaml.safe_load((ROOT / "environment.yml").read_text("utf-8"))["dependencies"]
    lines = [line.replace("-base", "") for line in (*conda, *pip["pip"]) if line[0] != "-"]
    listed = {each.name: each.specifier for each in map(Requirement, lines)}
    ours = {each.name: each.specifier for each in (*EXTRA, *NEEDED)}
    ours["python"] = PROJECT["requires-python"]
    assert {each.name for each in NEEDED} <= listed.keys()
    assert all(listed[name] == ours[name] for name in listed.keys() & ours.keys())
