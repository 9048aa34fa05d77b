"""What a family of laws supplies, and the registry in which `fit_posterior` and `load` find it.

A `Family` makes a `Model` of some decisions, which starts each `Sampler`. Its `Law` says what their
draws mean, and gives the `Predictive` law of a new objective. docs/development.md adds a family.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar, NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints, Rng, unit
from siolib.base.errors import InputError
from siolib.base.fits import Finding
from siolib.base.limits import MOST_DRAW_BYTES
from siolib.cones.cone import Cone
from siolib.decisions.identification import Identification
from siolib.decisions.noise import ESTIMATE
from siolib.decisions.observations import Observations
from siolib.decisions.unseen import seen_part
from siolib.programs.problems import Problems
from siolib.sampling.diagnostics import Verdict, diagnose
from siolib.sampling.elliptical_slice import Walker
from siolib.sampling.hidden import Hidden

Draws = dict[str, Floats]
OF_NO_ITEM, OF_TASTES = -1, -2  # in `Law.item_of`; the second is a random coefficient's spread
LINEAR, DIMINISHING = "linear", "diminishing"  # returns
USUAL_BYTES, LEAST_STORED = 2e8, 300  # of all draws, and the draws that a chain may always hold
LEAST_KEPT = 20  # draws a chain, below which an interrupted fit has nothing to show


class Normals(NamedTuple):
    """S normal laws, and what reweights points (S, ·, n) from each into a law of objectives."""

    means: Floats
    covariances: Floats
    log_ratio: Callable[[Floats], Floats]


class Predictive(ABC):
    """One program's objective to maximise, over n items: a law for each of `count` draws."""

    n: int
    count: int

    @abstractmethod
    def sample(self, rng: Rng, chosen: Ints, shared_seed: int) -> Floats:
        """An objective from each chosen law. `shared_seed` is one for all programs."""

    @abstractmethod
    def estimate(self, rng: Rng, cone: Cone, target: float) -> tuple[float, float]:
        """The log probability of a cone and its standard error, sampled down to `target`."""

    def optima(self, problems: Problems, t: int, gains: Floats, chosen: Ints) -> Floats:
        """Program t's decisions, for `gains` in its own order that the chosen laws gave."""
        return problems.programs.optima(unit(gains), t)

    def at(self, problems: Problems, t: int, x: Floats) -> "Predictive":
        """What to ask about the cone of decision x, where more than that cone matters."""
        return self

    def each(self, cone: Cone, uniforms: Floats) -> Floats:
        """(count, S) Log weights whose means are each law's probability of the cone.

        All laws use the same (S, ·) `uniforms`, so their errors are alike.
        """
        raise InputError("This family gives no likelihood for each draw.")

    def normals(self, rng: Rng, chosen: Ints, centre: Floats) -> Normals:
        """Stand-ins for the chosen laws, in a cone whose unit objectives have about this mean."""
        raise InputError("This family cannot score decisions that only a solver knows.")

    def visit(self, rng: Rng, walker: Walker, draw: Ints, steps: int) -> Floats:
        """The vertices of a chain over one noisy decision's objective, and its law, `draw[0]`."""
        raise InputError("This family cannot score decisions with noise.")


class Stored(NamedTuple):
    """A law in a saved fit."""

    about: dict[str, Any]  # plain values
    arrays: dict[str, tuple[tuple[str, ...], Floats]]  # each with the names of its axes
    axes: dict[str, list[str]]
    format_version: int = 1  # the earliest that can hold it


class Panels(NamedTuple):
    """The figure of a fit."""

    intervals: dict[str, slice]  # an axis's label, and the summary's rows along it
    histograms: dict[str, str]  # the name of a scalar's draws, and its label
    correlations: dict[str, str]  # the name of a covariance's draws, and its title


@dataclass(frozen=True, eq=False)
class Law(ABC):
    """The methods take `draws` by name, each (chain, draw, ...)."""

    family: ClassVar[str]
    returns: ClassVar[str] = LINEAR
    dimensions: ClassVar[dict[str, tuple[str, ...]]]  # each draw's axes, after chain and draw
    unseen: Floats  # (k, n) the directions that no decision could show

    @abstractmethod
    def typical(self, draws: Draws) -> Floats:
        """(chain, draw, n) The centre of the law, at the average covariates."""

    @abstractmethod
    def predictive(self, draws: Draws, problems: Problems) -> Callable[[int], Predictive]:
        """The law of the objective in each program, by its number."""

    @property
    def axes(self) -> dict[str, list[str]]:
        """The features, context and groups that it depends on. With none, one law serves all."""
        return {}

    def direction(self, draws: Draws) -> Floats:
        return unit(seen_part(self.typical(draws).mean(axis=(0, 1)), self.unseen))

    def coefficients(self, draws: Draws) -> Floats:
        """The summary's first rows, which scale with the objective: the items, and any effects."""
        return self.typical(draws)

    def rows(self, draws: Draws) -> Floats:
        """(chain, draw, row) What the summary shows."""
        return self.coefficients(draws)

    def labels(self, items: list[str]) -> list[str]:
        return items

    def item_of(self) -> Ints:
        """The item that each row is about, or a negative number."""
        return np.arange(self.unseen.shape[1])

    def shifts(self, theta: Floats, problems: Problems | None = None) -> Floats:
        """What coefficients θ add to each problem's objective, or at the average covariates."""
        return theta[None] if problems is None else theta[None, problems.columns]

    def monitored(self, draws: Draws) -> Floats:
        """The quantities on which chains are diagnosed and stopped, when all are identified."""
        return varying(self.rows(draws))

    def signal(self, draws: Draws) -> Floats:
        """The coefficients in units of the objective's spread, which decisions identify."""
        return self.coefficients(draws)

    def verdict(self, draws: Draws, account: Identification) -> Verdict:
        if (contrasts := account.contrasts) is None:
            return Verdict(diagnose(with_noise(self.monitored(draws), draws)))
        is_judged = account.identified(self.item_of()) & (self.item_of() != OF_NO_ITEM)
        is_judged[: len(contrasts)] = False  # the contrasts stand for the coefficients
        rows = np.dstack([self.signal(draws) @ contrasts, self.rows(draws)[..., is_judged]])
        return Verdict(diagnose(with_noise(varying(rows), draws)))

    def with_groups(self, rng: Rng, draws: Draws, groups: list[str]) -> tuple["Law", Draws]:
        """The law and one chain's draws, with an effect drawn for those groups that are new."""
        return self, draws

    def people(self, draws: Draws, white: Floats) -> Floats:
        """(draws, count, r) Newcomers' random coefficients, from standard normal numbers."""
        raise NotImplementedError

    def panels(self, meaning: str, level: str) -> Panels:
        """`meaning` is "value" or "cost", and `level` that of the intervals."""
        return Panels({f"Mean {meaning}\n{level} intervals": slice(len(self.item_of()))}, {}, {})

    def legend(self, meaning: str) -> str:
        """For the report: how to read the rows that are not coefficients."""
        return ""

    def describe(self, program: str) -> str:
        """A program's words for itself, with this law's objective."""
        return program

    def stored(self) -> Stored:
        return Stored({}, {"unseen": (("direction", "item"), self.unseen)}, self.axes)

    @classmethod
    def restore(cls, stored: Stored) -> "Law":
        return cls(stored.arrays["unseen"][1])


def pooled(draws: Floats) -> Floats:
    """All chains as one."""
    return draws.reshape(-1, *draws.shape[2:])


def with_noise(rows: Floats, draws: Draws) -> Floats:
    return np.dstack([rows, draws["noise"]]) if "noise" in draws else rows


def varying(rows: Floats) -> Floats:
    """Without the quantities that the model holds constant."""
    varies = np.ptp(rows, axis=(0, 1)) > 1e-12 * np.abs(rows).max(axis=(0, 1))
    return rows[..., varies] if rows.shape[1] > 1 else rows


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
    in_python = True  # is much of a sweep in Python?
    steps = 1  # in a sweep; each moves the parameters, and can give a draw

    @abstractmethod
    def chain(self, rng: Rng) -> Sampler: ...

    @abstractmethod
    def draws(self, rows: Floats) -> Draws:
        """The parameters (chain, draw, ...) by name, and in the problem's own sense."""

    @property
    def estimates_noise(self) -> bool:
        return self.data.noise == ESTIMATE

    def diagnosed(self, account: Identification, rows: Floats) -> tuple[Draws, Verdict]:
        if self.estimates_noise:
            found = self.draws(rows[..., :-1]) | {"noise": rows[..., -1]}
        else:
            found = self.draws(rows)
        return found, self.law.verdict(found, account)

    def room_for(self, length: "Length", most: int) -> int:
        """How many draws a chain may hold. The larger they are, the fewer."""
        draw_bytes = 8.0 * length.chains * self.width
        stored = int(np.clip(USUAL_BYTES // draw_bytes, LEAST_STORED, most))
        if (size := draw_bytes * (length.draws or stored)) > MOST_DRAW_BYTES:
            raise InputError(f"The draws would take {size / 1e9:.0f} GB. Lower draws= or chains=.")
        return stored

    def doubts(self, account: Identification) -> list[str]:
        """Why this family may not suit the decisions, and what to do about it."""
        return []

    def fitted_law(self, draws: Draws) -> Law:
        """The law, with the mean objective over these decisions where it depends on them."""
        return self.law

    def findings(self, account: Identification, draws: Draws) -> list[Finding]:
        """What the decisions leave open in this family's own parameters, such as a covariance."""
        return []


class Length(NamedTuple):
    """What the user asked of the chains."""

    chains: int
    draws: int | None
    max_sweeps: int | None

    def advice(self, cap: int) -> str:
        """For chains that ended unconverged."""
        if self.draws:
            return "Ask for more draws, or leave draws=None to run until they do."
        return f"They stopped at the cap of {cap:,} sweeps; raise max_sweeps (--max-sweeps)."


class Outcome(NamedTuple):
    """What a method made of a model."""

    draws: Draws
    verdict: Verdict
    how: str  # for the heading, after "4 chains of"
    advice: str  # if the verdict is bad
    interrupted: bool = False
    doubts: tuple[str, ...] = ()  # why it has not converged, whatever the verdict
    hidden: Hidden | None = None  # one draw of the objectives, if the decisions are noisy


class Family(NamedTuple):
    name: str  # as in fit_posterior(family=...)
    title: str
    assumption: str  # a sentence for the report
    model: Callable[..., Model]  # from the observations, what is unseen, and any options
    restore: Callable[[Stored], Law]
    takes: tuple[str, ...] = ()  # its options, and any of "noise", "covariates", "groups", "ep"
    solves: int = 2000  # of each decision in a chain, at a guess, if only a solver knows its cone
    format_version: int = 2  # of its saved fits; a reader of 1 takes any family for a built-in one
    require: Callable[[Observations], None] = Observations.require_vertices  # to fit or to score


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


def family_named(name: str, returns: str = LINEAR) -> Family:
    if not isinstance(name, str) or name not in family_names():
        known = " or ".join(map(repr, family_names()))
        raise InputError(f"family must be {known}, not {name!r}.")
    if not isinstance(returns, str) or returns not in (LINEAR, DIMINISHING):
        raise InputError(f"returns must be {LINEAR!r} or {DIMINISHING!r}, not {returns!r}.")
    if returns == DIMINISHING:
        return import_module("siolib.families.diminishing.model").family_for(name)
    return import_module(BUILT_IN[name]).FAMILY if name in BUILT_IN else _registered[name]
