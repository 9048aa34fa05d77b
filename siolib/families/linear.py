"""Laws whose centre is linear in features and context."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from siolib.base.arrays import Bools, Floats, Ints
from siolib.base.errors import InputError, warn
from siolib.base.fits import Caveat, Finding, Limit
from siolib.base.names import counted, folded, listed
from siolib.decisions.identification import opens, seen_part
from siolib.decisions.observations import Observations
from siolib.families.family import Draws, Law, Stored, pooled, varying
from siolib.families.predictors import Predictors, linear_part
from siolib.programs.problems import Columns, Problems, warn_of_unused

MOST_DRAWS = 2000  # used for each program, when each has a law of its own
LARGEST_MEAN = 1e15
NEARLY_ALL = 0.98
FAR = 5  # standard deviations


@dataclass(frozen=True, eq=False)
class LinearLaw(Law):
    """A law whose centre is intercept + features_t @ feature_coef + context_coef @ context_t."""

    dimensions: ClassVar[dict[str, tuple[str, ...]]] = {
        "intercept": ("item",),
        "feature_coef": ("feature",),
        "context_coef": ("item", "context"),
    }
    feature_names: tuple[str, ...]
    context_names: tuple[str, ...]
    feature_means: Floats  # (n, p) stand in for the features of an item that cannot vary
    context_means: Floats
    mean_direction: Floats

    @property
    def axes(self) -> dict[str, list[str]]:
        names = {"feature": self.feature_names, "context": self.context_names}
        return {axis: list(labels) for axis, labels in names.items() if labels}

    def direction(self, draws: Draws) -> Floats:
        return self.mean_direction.copy()

    def labels(self, items: list[str]) -> list[str]:
        shifts = [f"context_{name}: {item}" for name in self.context_names for item in items]
        return [*items, *(f"feature_{name}" for name in self.feature_names), *shifts]

    def item_of(self) -> Ints:
        items, shared = np.arange(self.unseen.shape[1]), np.full(len(self.feature_names), -1)
        return np.concatenate([items, shared, *[items] * len(self.context_names)])

    def coefficients(self, draws: Draws) -> Floats:
        parts = [draws["intercept"], *([draws["feature_coef"]] if self.feature_names else [])]
        parts += [draws["context_coef"][..., j] for j in range(len(self.context_names))]
        return np.concatenate(parts, axis=-1)

    def typical(self, draws: Draws) -> Floats:
        features = seen_part(self.feature_means.T, self.unseen).T
        return linear_part(draws, features, self.context_means)

    def monitored(self, draws: Draws) -> Floats:
        # An intercept far from the data follows the slopes, and would hide the slow length.
        centre = self.typical(draws)
        rows = np.dstack([self.rows(draws), centre, np.linalg.norm(centre, axis=-1)])
        return varying(rows)

    def stored(self) -> Stored:
        arrays = super().stored().arrays | {
            "feature_means": (("item", "feature"), self.feature_means),
            "context_means": (("context",), self.context_means),
            "mean_direction": (("item",), self.mean_direction),
        }
        names = {"features": self.feature_names, "context": self.context_names}
        return Stored(names, arrays, self.axes)

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        arrays = {name: values for name, (_, values) in stored.arrays.items()}
        features, context = (tuple(stored.about[kind]) for kind in ("features", "context"))
        return cls(feature_names=features, context_names=context, **arrays)

    def centres(self, draws: Draws, problems: Problems) -> Callable[[int], Floats]:
        """For pooled draws: (S, n) the centres for program t, as objectives to maximise."""
        programs, columns, covariates = problems.programs, problems.columns, problems.covariates
        features = _in_order(covariates.features, self.feature_names)
        context = _in_order(covariates.context, self.context_names)
        varies = programs.varies

        def centre(t: int) -> Floats:
            own = self.feature_means.copy()
            own[columns[varies[t]]] = features[t, varies[t], : len(self.feature_names)]
            with np.errstate(over="ignore", invalid="ignore"):
                found = linear_part(draws, seen_part(own.T, self.unseen).T, context[t])
            if not np.abs(found).max() < LARGEST_MEAN:
                place = programs.names.place(t)
                raise InputError(f"The covariates of {place} are far too large for this fit.")
            return programs.sign * found

        return centre

    def _for_forecasts(self, draws: Draws, problems: Problems) -> Draws:
        """As many pooled draws as a forecast needs."""
        if opens(problems, self.unseen):
            warn(
                "These programs open a trade-off that the fitted decisions never had, such as an "
                "item that was not on offer. The fit takes it to be even, whatever the covariates."
            )
        every = -(-draws["intercept"][..., 0].size // MOST_DRAWS)
        return {name: pooled(values)[::every] for name, values in draws.items()}


def _in_order(given: Columns, names: tuple[str, ...]) -> Floats:
    """The fit's covariates of one kind: by name where both sides have names, else by position."""
    kind, values, theirs = given
    argument = {"feature": "features=", "context": "context="}[kind]
    if given.is_named and (not names or given._replace(names=names).is_named):
        places = {folded(name): k for k, name in enumerate(theirs)}
        places |= {name: k for k, name in enumerate(theirs)}
        found = [places.get(n, places.get(folded(n))) for n in names]
        if not (missing := [name for name, k in zip(names, found, strict=True) if k is None]):
            warn_of_unused([f"{kind}_{n}" for k, n in enumerate(theirs) if k not in found])
            return values[..., np.array(found, dtype=int)]
        problem = f"{listed(missing)} is not among {listed(theirs)}"
    elif len(theirs) == len(names) or not names:
        warn_of_unused([f"{kind}_{name}" for name in theirs[len(names) :]])
        return values
    else:
        problem = f"got {counted(len(theirs), 'column') if theirs else 'no columns'}"
    raise InputError(
        f"This fit needs the {kind} {listed(names)}, but {problem}. Give {argument}, or a table "
        f"with the column '{kind}_{names[0]}'."
    )


def of_coefficients(
    data: Observations, law: LinearLaw, draws: Draws, predictors: Predictors, prior_led: Draws
) -> list[Finding]:
    """For a law that is linear in covariates. `prior_led` masks its coefficients."""
    labels, found = np.array(law.labels(data.items)), []

    def marked(masks: Draws) -> Bools:
        rows = law.coefficients(masks) > 0
        return np.pad(rows, (0, len(labels) - len(rows)))

    if (tied := marked(predictors.confounded())).any():
        note = (
            "Not identified apart from each other, as a covariate is constant or repeats others: "
            f"{listed(labels[tied])}. Forecasts hold only where the covariates keep that relation."
        )
        found.append(Finding(Limit(note), tied, Caveat.UNIDENTIFIED))

    names = law.axes.keys() & {"feature", "context"}
    mean = {
        name: pooled(draws[name]).mean(axis=0, keepdims=True)
        for name in ("intercept", *(f"{kind}_coef" for kind in names))
    }
    centre = law.centres(mean, data.problems)
    centres = np.vstack([centre(t) for t in range(len(data))])
    if centres.any(axis=1).all() and data.explained_by(centres).mean() > NEARLY_ALL:
        cause = "The covariates alone explain" if names else "One fixed objective explains"
        note = (
            f"{cause} the decisions, so the coefficients' common size is not identified from "
            "above. The objective may vary less than shown, or not at all."
        )
        found.append(Finding(Limit(note), np.ones(len(labels), bool), Caveat.LEFT_TO_THE_PRIOR))
    elif (weak := marked(prior_led) & ~tied).any():
        note = (
            f"The decisions leave these to the prior, on one side or both: {listed(labels[weak])}."
        )
        found.append(Finding(Limit(note), weak, Caveat.LEFT_TO_THE_PRIOR))

    if np.any(np.abs(predictors.context_means) > FAR * predictors.context_scales):
        note = (
            "The intercepts are for a context of 0, which is far from the data. Centre the context "
            "to make them readable; `direction` and forecasts are not affected."
        )
        found.append(Finding(note, from_data=False))
    return found
