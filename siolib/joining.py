"""Join batches of decisions into one."""

from collections.abc import Iterable

import numpy as np

from siolib.arrays import Floats
from siolib.decisions import Decisions, require_decisions
from siolib.errors import InputError, silenced
from siolib.programs import LinearPrograms


def concatenate(batches: Iterable[Decisions]) -> Decisions:
    """The decisions of all batches, in order. Their programs may differ in the number of rows."""
    batches = list(batches)
    if not batches:
        raise InputError("There are no batches to join.")
    for k, batch in enumerate(batches):
        require_decisions(batch)
        for what, theirs in _traits(batch).items():
            if theirs != (ours := _traits(batches[0])[what]):
                raise InputError(f"Batches 0 and {k} differ in {what}: {ours!r} and {theirs!r}.")
    first = batches[0]
    A_ub, b_ub, A_eq, b_eq, lower, upper = zip(*(b.programs._all for b in batches), strict=True)
    rows = _stacked(A_ub, 0), _stacked(b_ub, np.inf), _stacked(A_eq, 0), _stacked(b_eq, 0)
    bounds = np.vstack(lower), np.vstack(upper)
    features, context, groups = (
        None
        if getattr(first, name) is None
        else np.concatenate([getattr(b, name) for b in batches])
        for name in ("features", "context", "groups")
    )
    with silenced():  # each batch has said what there is to say
        joined = Decisions(
            LinearPrograms(*rows, bounds=bounds, sense=first.programs.sense),
            np.vstack([batch.x for batch in batches]),
            items=first.programs._names.items,
            noise=first.noise,
            features=features,
            context=context,
            groups=groups,
            feature_names=first.feature_names or None,
            context_names=first.context_names or None,
        )
    # Rounding may have left a decision several vertices, which its snapped x no longer shows.
    flags, m = [batch._located.active for batch in batches], 2 * len(first.items)
    active = np.hstack(
        [_stacked([a[:, :-m] for a in flags], 0), np.vstack([a[:, -m:] for a in flags])]
    )
    if not first.noise:
        joined._located = joined._located._replace(active=active.astype(bool))
    joined._notes = list(dict.fromkeys(note for batch in batches for note in batch.notes))
    return joined


def _traits(batch: Decisions) -> dict[str, object]:
    return {
        "items": batch.items,
        "sense": batch.programs.sense,
        "noise": batch.noise,
        "covariates": batch._covariates.labels,
        "having groups": batch.groups is not None,
    }


def _stacked(parts: Iterable[np.ndarray], filler: float) -> Floats:
    """Arrays (T, rows, ...) one above the other, with `filler` for the rows that one lacks."""
    parts = list(parts)
    most = max(part.shape[1] for part in parts)
    widths = ([(0, 0), (0, most - p.shape[1]), (0, 0)][: p.ndim] for p in parts)
    return np.concatenate(
        [np.pad(p, w, constant_values=filler) for p, w in zip(parts, widths, strict=True)]
    )
