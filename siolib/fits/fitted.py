"""A fitted law applied to new programs: match them to its items and covariates, then simulate."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from siolib.base.arrays import Floats, Ints, Seed, as_floats, read_only, streams
from siolib.base.compute import progress_bar
from siolib.base.errors import InputError, silenced, warn
from siolib.base.fits import Limit
from siolib.base.names import item_labels, label_order, listed, require_matches
from siolib.data.decisions import Decisions
from siolib.data.identification import RecessionDirections
from siolib.data.noise import ESTIMATE
from siolib.data.null_space import opens
from siolib.fits.forecast import Forecast, room_for
from siolib.models.family import Family, family_named
from siolib.models.law import Draws, Law
from siolib.problems.covariates import Columns, Covariates
from siolib.problems.forward import ForwardProblem
from siolib.problems.programs import Programs, group_names

LEANS = "not identified: leans on the prior"
TRIES, FAR = 2000, 1000.0  # simulated decisions, and how far a unit objective is pushed
HALVINGS = 6  # of the step, in the search for the edge


@dataclass(frozen=True, eq=False)
class Fitted:
    """The part of a `Posterior` that predicts."""

    law: Law
    draws: Draws
    items: list[str]
    sense: str
    named: bool  # did the user name the items? If not, they match by position
    recession_directions: RecessionDirections

    @property
    def family(self) -> Family:
        return family_named(self.law.family, self.law.returns)

    @property
    def dimensions(self) -> dict[str, tuple[str, ...]]:
        """The axes of each of the draws, after chain and draw."""
        return {name: self.law.dimensions.get(name, ()) for name in self.draws}

    def match(
        self,
        problems: Programs,
        features: ArrayLike | None = None,
        context: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Programs:
        """The problems under this fit's names. What is given here replaces their own."""
        if "group" not in self.law.axes:
            if groups is not None:
                warn("This fit has no groups, so those given change nothing.")
            groups = None
        elif groups is None:
            groups = problems.groups
        programs, columns = aligned(problems.problem, self.items, self.sense, self.named)
        programs, names = _with_groups(programs, groups)
        programs, covariates = with_covariates(programs, problems.covariates, features, context)
        names = None if names is None else np.resize(names, len(programs))
        matched = Programs(programs, covariates=covariates, groups=names, columns=columns)
        if len(programs) != len(problems):  # one program now serves many decisions
            return matched
        return matched._replace(
            counts=problems.counts, weights=problems.weights, assumed=problems.assumed
        )

    def forecast(self, problems: Programs, draws: int, seed: Seed, progress: bool) -> Forecast:
        """For matched problems: draw objectives from the predictive law, and solve for each."""
        programs, law_of = problems.problem, self.law.predictive(self.draws, problems)
        x = room_for(draws, len(programs), programs.n)
        rng, *rngs = streams(seed, 1 + len(programs))
        # One posterior draw serves all programs, so totals over programs carry its uncertainty.
        chosen = np.resize(rng.permutation(law_of(0).count), draws)
        shared_seed = int(rng.integers(2**63))
        with progress_bar("Predicting", len(programs), " programs", progress) as bar:
            for t in range(len(programs)):
                gains = (law := law_of(t)).sample(rngs[t], chosen, shared_seed)
                x[:, t] = law.optima(problems, t, gains[:, problems.columns], chosen)
                bar.update()
        return Forecast(draws=read_only(x), items=programs.items)

    def leaning(self, settings: Mapping[str, Programs]) -> list[str]:
        """The names of those whose decisions depend on what is not identified, with a warning."""
        with silenced():  # the forecast itself speaks of covariates that are not used
            found = [name for name, problems in settings.items() if self._leans(problems)]
        if found:
            which = f"Under {listed(found)}, the" if any(found) else "These"
            note = (
                f"{which} programs open a trade-off that the fitted decisions did not identify, "
                "such as an item that was not on offer or a covariate that never varied. The prior "
                "settles it, so the answer may be far off. The fit's notes say what is open."
            )
            warn(Limit(note))
        return found

    def _leans(self, problems: Programs) -> bool:
        (free, open_, way, decisions, back), rng = (
            self.recession_directions,
            np.random.default_rng(0),
        )
        null_space = rng.standard_normal(len(self.law.null_space)) @ self.law.null_space
        if opens(problems.problem, null_space[None, problems.columns]):
            return True
        if free.any():
            # Its terms cancel where covariates keep their old relation, and leave rounding error.
            net, uneven = (self.law.shifts(free * x, problems) for x in (1, rng.random(len(free))))
            if opens(problems.problem, net * (np.abs(net) > 1e-5 * np.abs(uneven).max())):
                return True
        if not way.any():
            return False
        # Going from the edge far along a one-sided direction changes about one fitted decision for
        # each coefficient that moves. New programs lean on it when it changes many more of theirs.
        return bool(self._changed(problems)(back) > 0.02 + 2 * np.count_nonzero(open_) / decisions)

    def with_edge(self, problems: Programs) -> RecessionDirections:
        """The leeway, and how far back the fitted problems let these draws go.

        The data do not hold chains near that edge, so they may all have wandered far from it.
        """
        recession_directions, back = self.recession_directions, 0.0
        if recession_directions.way.any() and problems.problem.is_quick:
            with silenced():
                changed = self._changed(self.match(problems))
                for step in 0.5 ** np.arange(HALVINGS):
                    if (
                        changed(back + step)
                        <= np.count_nonzero(recession_directions.open)
                        / recession_directions.decisions
                    ):
                        back += step
        return recession_directions._replace(back=back)

    def _changed(self, problems: Programs) -> Callable[[float], float]:
        """The share of simulated decisions that differ between so far back and far along `way`."""
        tries, rng = TRIES if problems.problem.is_quick else TRIES // 10, np.random.default_rng(0)
        some = problems._take(rng.permutation(len(problems))[: tries // 10])
        law_of, shape = self.law.predictive(self.draws, some), (len(some), some.problem.n)
        cases = []
        for t, push in enumerate(
            np.broadcast_to(self.law.shifts(self.recession_directions.way, some), shape)
        ):
            chosen = np.resize(rng.permutation((law := law_of(t)).count), tries // len(some))
            size = np.linalg.norm(c := law.sample(rng, chosen, 0), axis=1, keepdims=True)
            cases.append((law, c[:, some.columns], size * push, chosen))

        def optima(far: float) -> Floats:
            own = enumerate(cases)
            return np.array([law.optima(some, t, c + far * d, k) for t, (law, c, d, k) in own])

        there = optima(FAR)
        return lambda back: float(np.mean(~np.isclose(optima(-back), there, equal_nan=True).all(2)))

    def noise_sd(self, data: Decisions) -> float:
        """Of these decisions: as given, or as this fit estimated it."""
        is_estimated = data.noise == ESTIMATE and "noise" in self.draws
        return float(self.draws["noise"].mean()) if is_estimated else data.noise_sd


def aligned(
    programs: ForwardProblem, items: list[str], sense: str, named: bool
) -> tuple[ForwardProblem, Ints]:
    """The programs with named items, and where each item stands in a fit."""
    if programs.sense != sense:
        raise InputError(f"The fit has sense={sense!r}, but the programs have {programs.sense!r}.")
    if not len(programs):
        raise InputError("There are no programs: the selection is empty.")
    names, n = programs.names, len(items)
    if names.items and named:
        columns = require_matches(names.items, items)
    elif names.labels and (order := label_order(names.labels, items, named)):
        columns = require_matches(order, items)
    else:
        programs = programs.sized(len(programs), n, "The fit")
        return programs.with_names(items=names.items or tuple(items)), np.arange(n)
    return programs.with_names(items=tuple(items[i] for i in columns)), columns


def _with_groups(
    programs: ForwardProblem, groups: Any
) -> tuple[ForwardProblem, NDArray[Any] | None]:
    """Programs and groups for the same T decisions. One program, or one group, serves all."""
    if groups is None:
        return programs, None
    labels = np.atleast_1d(np.array(groups, dtype=object))
    if labels.ndim > 1 or not len(labels):
        raise InputError(f"groups must be one label, or ({len(programs)},), not {labels.shape}.")
    if odd := [x for x in labels if np.iterable(x) and not isinstance(x, str | bytes | tuple)]:
        raise InputError(
            f"groups must be one label, or a list of labels, but has a {type(odd[0]).__name__}."
        )
    if len(labels) > 1:
        programs = programs.sized(len(labels), programs.n, "groups")
    return programs, np.array(group_names(labels), dtype=object)


def with_covariates(
    programs: ForwardProblem, own: Covariates, features: ArrayLike | None, context: ArrayLike | None
) -> tuple[ForwardProblem, Covariates]:
    """Programs and covariates for the same T decisions. Those given replace the programs' own."""
    n, parts = programs.n, []
    for old, values, shape in ((own.features, features, (n,)), (own.context, context, ())):
        kind = old.kind
        if values is None and old.names:
            parts.append(old)
            continue
        if isinstance(values, pd.Series) and item_labels(values):
            values = values.to_frame().T  # one row of a table
        rows = np.shape(np.empty(1) if values is None else as_floats(values, kind))[:1] or (1,)
        if len(programs) == 1 and rows[0]:
            programs = programs.sized(rows[0], n, kind)
        leading = (1 if rows == (1,) else len(programs), *shape)
        values = np.reshape(values, 1) if np.isscalar(values) else values
        matter = programs.varies if shape and leading[0] == len(programs) else None
        parts.append(Columns.of(kind, values, None, leading, programs.names, matter))
    rows_of = (np.arange(len(programs)) % len(part.values) for part in parts)
    return programs, Covariates(*map(Columns.take, parts, rows_of))
