"""Rankings, full or partial. Whoever ranks k of n items sorts them by their hidden values.

The decision gives n - 1 points to the best item, n - 2 to the next, and none to the unranked. Those
points maximise c·x over all ways to hand them out, so a ranking is the vertex of a linear program.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from siolib.base import limits
from siolib.base.arrays import Bools, Floats, Ints, as_floats, first
from siolib.base.errors import InputError
from siolib.base.names import Names, as_names, require_one_order
from siolib.cones.batch import Cones
from siolib.problems.forward import ForwardProblem, Located
from siolib.problems.programs import Programs
from siolib.solvers.matrices import Constraints

CONVENTION = (
    "Each item has a column, with its rank: 1 for the best, then 2, 3 and so on, and NaN if it is "
    "below all that are ranked."
)


@dataclass(frozen=True, eq=False)
class Rankings(ForwardProblem):
    depths: Ints  # (T,) how many items are ranked. It is at most n - 1, which settles the last.

    def optima(self, gains: Floats, t: int | None = None) -> Floats:
        ranks = 1.0 + np.argsort(-gains, axis=1, kind="stable").argsort(axis=1)
        depths = self.depths[:, None] if t is None else self.depths[t]
        return np.where(ranks <= depths, self.n - ranks, 0.0)

    def locate(self, x: Floats, resolution: float | None) -> Located:
        if (wrong := np.any(x != self.optima(x), axis=1)).any():
            (t,) = first(wrong)
            raise InputError(
                f"The quantities of {self.names.place(t)} are not the points of a ranking of the "
                f"best {self.depths[t]}: {self.n - 1} for the best, one fewer for each next, and 0 "
                "for the rest. Decisions.from_rankings takes the ranks themselves."
            )
        T = len(x)
        return Located(x, self._active(x), np.ones(T, bool), np.zeros(T), np.zeros(T, bool))

    def cones(self, located: Located) -> Cones:
        """Raising the best m items together, or lowering an unranked one, keeps a ranking.

        With m below its depth, those are n - 1 independent rays. Raising all items is a line.
        """
        x, n, active = located.x, self.n, self._active(located.x)
        holds = active[:, : -2 * n]
        is_among_best = x[:, None] >= n - np.arange(1, holds.shape[1] + 1)[:, None]
        best = 1.0 * (is_among_best & holds[..., None])
        most = np.where(holds, np.einsum("tmn,tn->tm", best, x), np.inf)
        rows = Constraints(best, most, np.ones((1, 1, n)), x.sum(axis=1)[:, None], *self.bounds)
        return Cones(rows.repeated(len(x), n), active, self.names)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        shape = self.count, self.n
        return np.broadcast_to(0.0, shape), np.broadcast_to(self.n - 1.0, shape)

    def describe(self) -> str:
        least, most = self.depths.min(initial=self.n - 1), self.depths.max(initial=1)
        some = f"the best {least} to {most}" if least < most else f"the best {least}"
        return f"rank {'all' if least == self.n - 1 else some} of {self.n} items"

    def take(self, rows: Ints) -> Self:
        return replace(super().take(rows), depths=self.depths[rows])

    def joined(self, batches: list[ForwardProblem]) -> Self | None:
        depths = [batch.depths for batch in batches if isinstance(batch, Rankings)]
        if len(depths) < len(batches):
            return None
        count, names = sum(map(len, depths)), Names(items=self.names.items)
        whole = replace(self, count=count, names=names, depths=np.concatenate(depths))
        return whole.sized(count, self.n, "The join")

    @property
    def is_quick(self) -> bool:
        return True

    def require_room(self, count: int, n: int, features: int = 0) -> None:
        limits.require_room(count, n, features + int(self.depths.max(initial=1)))

    def _active(self, x: Floats) -> Bools:
        """The rows for the best 1, 2, ... items, then the lower bounds, and no upper bound."""
        rows = np.arange(1, self.depths.max(initial=1)) < self.depths[:, None]
        return np.hstack([rows, x == 0, np.zeros(x.shape, bool)])


def ranked(ranks: Any, items: Iterable[str] | None) -> tuple[Programs, Floats]:
    """The problems and the points of `Decisions.from_rankings`."""
    table = _as_table(ranks)
    T, n = table.shape
    is_named = not table.columns.equals(pd.RangeIndex(n))
    labels = as_names(table.columns, n, "ranks") if is_named else None
    items = labels if items is None else as_names(items, n, "items")
    require_one_order({"ranks": labels, "items": items})
    names = Names(items=items, index=table.index if table is ranks else None)
    values = as_floats(table.apply(pd.to_numeric, errors="coerce").astype(float), "ranks")
    depths = np.minimum(np.count_nonzero(~np.isnan(values), axis=1), n - 1)
    rankings = Rankings(T, n, "max", names, depths).sized(T, n, "ranks")
    if (is_text := np.isnan(values) & table.replace("", None).notna().to_numpy()).any():
        t, i = first(is_text)
        cause = f"gives {names.item(i)} the rank {table.iat[t, i]!r}, which is not a number"
        raise _refusal(cause, is_text, names)
    _require_rankings(values, names)
    return Programs(rankings), np.nan_to_num(n - values)


def _as_table(ranks: Any) -> pd.DataFrame:
    if isinstance(ranks, pd.Series):
        ranks = ranks.to_frame().T
    if not isinstance(ranks, pd.DataFrame):
        # pandas would fill up short rows, and so take lists of favourites for ranks.
        cells = ranks if isinstance(ranks, np.ndarray) else np.array(ranks, dtype=object)
        if cells.ndim not in (1, 2) or any(map(np.ndim, cells.flat[:1])):
            raise InputError(f"ranks must be (T, n), with n entries in every row. {CONVENTION}")
        ranks = pd.DataFrame(np.atleast_2d(cells))
    if ranks.empty:
        raise InputError(f"There are no rankings: ranks has the shape {ranks.shape}.")
    return ranks


def _require_rankings(ranks: Floats, names: Names) -> None:
    n, ordered = ranks.shape[1], np.sort(ranks, axis=1)  # NaN goes last
    wrong = ~np.isnan(ordered) & (ordered != np.arange(1, n + 1))
    wrong[:, 0] |= np.isnan(ordered[:, 0])
    if not wrong.any():
        return
    t, k = first(wrong)
    rank = ordered[t, k]
    holders = " and ".join(map(names.item, np.flatnonzero(ranks[t] == rank)[:2].tolist()))
    if np.isnan(rank):
        cause = "ranks nothing, and so reveals nothing: leave it out"
    elif rank < 1 or rank > n:
        cause = f"gives {holders} the rank {rank:g}, which is not from 1 to {n}"
    elif np.count_nonzero(ranks[t] == rank) > 1:
        cause = f"ties {holders} at the rank {rank:g}, and ties are not modelled"
    elif rank % 1:
        cause = f"gives {holders} the rank {rank}, which is not a whole number"
    else:
        cause = f"has a gap: {holders} has the rank {rank:g}, and none has {k + 1}"
    raise _refusal(cause, wrong, names)


def _refusal(cause: str, wrong: Bools, names: Names) -> InputError:
    t, _ = first(wrong)
    row = t if names.index is None else repr(names.index.tolist()[t])
    share = f"{wrong.any(axis=1).sum():,} of {len(wrong):,}"
    return InputError(f"Row {row} of ranks {cause}. {CONVENTION} Rows that break this: {share}.")
