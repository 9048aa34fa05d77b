"""What a family of laws supplies, and the registry in which `fit_posterior` and `load` find it.

A `Family` makes a `Model` of some decisions. That starts chains, and has the `Law` that says what
their draws mean. docs/development.md shows how to add one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats
from siolib.base.errors import InputError
from siolib.base.fits import Finding
from siolib.decisions.observations import Observations
from siolib.families.law import Draws, Law, Stored
from siolib.sampling.hidden import Hidden


class Sampler(ABC):
    """One Markov chain over objectives to maximise. It must survive pickling."""

    hidden: Hidden | None = None  # a family that takes noise keeps its objectives here

    @abstractmethod
    def sweep(self) -> None:
        """Move the hidden objectives within their cones, and then the parameters given them."""

    @abstractmethod
    def row(self) -> Floats:
        """The parameters now."""

    def advance(self, draws: int, thin: int) -> Floats:
        """A row after every `thin` sweeps, which ends with the noise if that is unknown."""
        rows = []
        for _ in range(draws):
            for _ in range(thin):
                self.sweep()
            rows.append(np.append(self.row(), self.hidden.unknowns if self.hidden else []))
        return np.array(rows)


class Model(ABC):
    """A family, set up for one set of decisions."""

    data: Observations
    law: Law
    about: str  # its prior or its scale, for a fit's heading
    work: int  # the cost of a sweep, in moves of one item of one objective
    width: int  # the numbers in one draw
    ignored: tuple[str, ...] = ()  # notes on what in the data it cannot use
    in_python = True  # is a sweep partly Python?
    steps = 1  # in a sweep; each moves the parameters, and can give a draw

    @abstractmethod
    def chain(self, rng: np.random.Generator) -> Sampler: ...

    @abstractmethod
    def draws(self, rows: Floats) -> Draws:
        """The parameters (chain, draw, ...) by name, and in the problem's own sense."""

    def fitted_law(self, draws: Draws) -> Law:
        """The law, with the mean objective over these decisions where it depends on them."""
        return self.law

    def findings(self, data: Observations, rows: Floats, draws: Draws) -> list[Finding]:
        """What these exact decisions leave open, beyond what they would under any family."""
        return []


class Family(NamedTuple):
    name: str  # as in fit_posterior(family=...)
    title: str
    assumption: str  # a sentence for the report
    model: Callable[..., Model]  # from the observations, what is unseen, and any options
    restore: Callable[[Stored], Law]
    takes: tuple[str, ...] = ()  # its options, and any of "noise", "covariates" and "groups"
    format_version: int = 2  # of its saved fits; a reader of 1 takes any family for a built-in one


BUILT_IN = {"vmf": "siolib.families.vmf.model", "gaussian": "siolib.families.gaussian.model"}
_registered: dict[str, Family] = {}


def register(family: Family) -> Family:
    """Make a family known by its name. A module does this when it is imported."""
    if family.name in ("robust", *BUILT_IN):
        raise InputError(f"The name {family.name!r} is taken. Give the family another.")
    _registered[family.name] = family
    return family


def family_names() -> list[str]:
    return [*BUILT_IN, *_registered]


def family_named(name: str) -> Family:
    if not isinstance(name, str) or name not in family_names():
        known = " or ".join(map(repr, family_names()))
        raise InputError(f"family must be {known}, not {name!r}.")
    return import_module(BUILT_IN[name]).FAMILY if name in BUILT_IN else _registered[name]
