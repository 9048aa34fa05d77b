"""Laws whose centre is intercept + features_t @ feature_coef + context_coef @ context_t."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from siolib.base.arrays import Floats
from siolib.base.errors import InputError
from siolib.base.names import counted, listed, matches
from siolib.data.null_space import off_null_space
from siolib.data.recession import shifts
from siolib.models.blocks import REGRESSION
from siolib.models.law import Draws, Law, flattened, pooled, varying
from siolib.problems.covariates import Columns, Covariates, warn_of_unused
from siolib.problems.programs import Programs

MOST_DRAWS = 2000  # used for each program, when each has a law of its own
LARGEST_CENTRE = 1e15


@dataclass(frozen=True, eq=False)
class LinearLaw(Law):
    feature_names: tuple[str, ...]
    context_names: tuple[str, ...]
    feature_means: Floats  # (n, p) stand in for the features of an item that cannot vary
    context_means: Floats
    mean_direction: Floats

    @property
    def axes(self) -> dict[str, list[str]]:
        return labelled({"feature": self.feature_names, "context": self.context_names})

    def direction(self, draws: Draws) -> Floats:
        return self.mean_direction.copy()

    def coefficients(self, draws: Draws) -> Floats:
        return np.dstack([flattened(draws[name]) for name, *_ in REGRESSION if name in draws])

    def typical(self, draws: Draws) -> Floats:
        features = off_null_space(self.feature_means.T, self.null_space)
        return _centre(draws, features, self.context_means)

    def shifts(self, theta: Floats, programs: Programs | None = None) -> Floats:
        if programs is None:
            return shifts(theta, self.feature_means[None], self.context_means[None], slice(None))
        features, context = self.own_covariates(programs)
        return shifts(theta, features.values, context.values, programs.columns)

    def monitored(self, draws: Draws) -> Floats:
        # An intercept far from the data follows the slopes, and would hide the slow length.
        centre = self.typical(draws)
        return varying(np.dstack([self.rows(draws), centre, np.linalg.norm(centre, axis=-1)]))

    def own_covariates(self, programs: Programs) -> Covariates:
        """Those of the programs that it depends on, in its own order."""
        pairs = zip(programs.covariates, (self.feature_names, self.context_names), strict=True)
        return Covariates._make(
            given._replace(values=given.values[..., _order(given, names)], names=names)
            for given, names in pairs
        )

    def features(self, programs: Programs) -> Callable[[int], Floats]:
        """(p, n) Those of program t for all this law's items, off the null space."""
        given = programs.covariates.features
        order = _order(given, self.feature_names)
        varies = programs.problem.varies

        def of_program(t: int) -> Floats:
            features = self.feature_means.copy()
            if order:  # without features, a solver's programs may not know their items' count
                features[programs.columns[varies[t]]] = given.values[t, varies[t]][:, order]
            return off_null_space(features.T, self.null_space)

        return of_program

    def centres(self, draws: Draws, programs: Programs) -> Callable[[int], Floats]:
        """For pooled draws: (S, n) the centres for program t, as objectives to maximise."""
        features = self.features(programs)
        context = programs.covariates.context
        order = _order(context, self.context_names)

        @np.errstate(over="ignore", invalid="ignore")
        def of_program(t: int) -> Floats:
            centres = _centre(draws, features(t), context.values[t, order])
            if not np.abs(centres).max() < LARGEST_CENTRE:
                place = programs.problem.names.place(t)
                raise InputError(f"The covariates of {place} are far too large for this fit.")
            return programs.problem.sign * centres

        return of_program


def labelled(axes: dict[str, Any]) -> dict[str, list[str]]:
    """The axes that are not empty."""
    return {axis: list(labels) for axis, labels in axes.items() if labels}


def for_forecasts(draws: Draws) -> Draws:
    """As many pooled draws as a forecast needs."""
    every = -(-len(pooled(draws["intercept"])) // MOST_DRAWS)
    return {name: pooled(values)[::every] for name, values in draws.items()}


def _centre(draws: Draws, features: Floats, context: Floats) -> Floats:
    """For one decision's features (p, n) and context (q,)."""
    centre = draws["intercept"]
    if len(features):
        centre = centre + draws["feature_coef"] @ features
    return centre + draws["context_coef"] @ context if len(context) else centre


def _order(given: Columns, names: tuple[str, ...]) -> Any:
    """An index for a fit's covariates of one kind: by name if both sides have names."""
    kind, _, theirs = given
    if given.is_named and (not names or given._replace(names=names).is_named):
        order = matches(names, theirs)
        missing = [name for name, k in zip(names, order, strict=True) if k is None]
        cause = f"{listed(missing)} is not among {listed(theirs)}" if missing else ""
    else:
        order = list(range(len(names)))
        got = counted(len(theirs), "column") if theirs else "no columns"
        cause = f"got {got}" if names and len(theirs) != len(names) else ""
    if cause:
        raise InputError(
            f"This fit needs the {kind} {listed(names)}, but {cause}. Give "
            f"{'features' if kind == 'feature' else kind}=, or a table with the column "
            f"'{kind}_{names[0]}'."
        )
    warn_of_unused([f"{kind}_{name}" for k, name in enumerate(theirs) if k not in order])
    return order
