"""Rankings, full or partial. Whoever ranks k of n items sorts them by their hidden values.

The decision gives n - 1 points to the best item, n - 2 to the next, and none to the unranked. Those
points maximise c·x over all ways to hand them out, so a ranking is the vertex of a linear program.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from siolib.base import limits
from siolib.base.arrays import Bools, Floats, Ints, as_floats, first
from siolib.base.errors import InputError
from siolib.base.names import Names, as_names, require_one_order
from siolib.cones.batch import Cones
from siolib.problems.forward import ForwardProblem, Located
from siolib.problems.programs import Programs
from siolib.solvers.matrices import Constraints, times

CONVENTION = (
    "Each item has a column, with its rank: 1 for the best, then 2, 3 and so on, and NaN if it is "
    "below all that are ranked."
)


@dataclass(frozen=True, eq=False)
class Rankings(ForwardProblem):
    """Each program ranks its best few items."""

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
        return super().locate(x, resolution)

    def cones(self, located: Located) -> Cones:
        """Raising the best m items together, or lowering an unranked one, keeps a ranking.

        With m below its depth, those are n - 1 independent rays. Raising all items is a line.
        """
        x = located.x
        n = self.n
        sizes = np.arange(1, self.depths.max(initial=1))
        is_ray = sizes < self.depths[:, None]
        best = 1.0 * ((x[:, None] >= n - sizes[:, None]) & is_ray[..., None])
        most = np.where(is_ray, times(best, x), np.inf)
        rows = Constraints(best, most, np.ones((1, 1, n)), x.sum(axis=1)[:, None], *self.bounds)
        active = np.hstack([is_ray, x == 0, np.zeros_like(x, bool)])
        return Cones(rows.repeated(len(x), n), active, self.names)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        return self._spread(0.0), self._spread(self.n - 1.0)

    def describe(self) -> str:
        least, most = self.depths.min(initial=self.n - 1), self.depths.max(initial=1)
        some = f"the best {least} to {most}" if least < most else f"the best {least}"
        return f"rank {'all' if least == self.n - 1 else some} of {self.n} items"

    @property
    def is_quick(self) -> bool:
        return True

    def require_room(self, count: int, n: int, features: int = 0) -> None:
        limits.require_room(count, n, features + int(self.depths.max(initial=1)))


def ranked(ranks: Any, items: Iterable[str] | None) -> tuple[Programs, Floats]:
    """The programs and the points of `Decisions.from_rankings`."""
    table = _as_table(ranks)
    T, n = table.shape
    is_named = not table.columns.equals(pd.RangeIndex(n))
    labels = as_names(table.columns, n, "ranks") if is_named else None
    items = labels if items is None else as_names(items, n, "items")
    require_one_order({"ranks": labels, "items": items})
    names = Names(items=items, index=table.index if table is ranks else None)
    values = as_floats(table.apply(pd.to_numeric, errors="coerce").astype(float), "ranks")
    depths = np.sum(~np.isnan(values), axis=1).clip(max=n - 1)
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
    n = ranks.shape[1]
    ordered = np.sort(ranks)  # NaN goes last
    wrong = ~np.isnan(ordered) & (ordered != np.arange(1, n + 1))
    wrong[:, 0] |= np.isnan(ordered[:, 0])
    if not wrong.any():
        return
    t, k = first(wrong)
    rank = ordered[t, k]
    items = np.flatnonzero(ranks[t] == rank)
    holders = " and ".join(map(names.item, items[:2]))
    if np.isnan(rank):
        cause = "ranks nothing, and so reveals nothing: leave it out"
    elif rank < 1 or rank > n:
        cause = f"gives {holders} the rank {rank:g}, which is not from 1 to {n}"
    elif len(items) > 1:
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
