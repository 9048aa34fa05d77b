"""A fit's rows in order, for its tables and its finding."""

import numpy as np
import pandas as pd

from siolib.base.findings import Caveat
from siolib.fits.fit import Fit


def in_order(table: pd.DataFrame, fit: Fit) -> pd.DataFrame:
    """Rows of one kind stay together, as the items do and their spreads, and the largest leads."""
    law = fit._law
    kinds = [f"{parameter.name} {at[:-1]}" for parameter, at in law.summary_rows(fit.items)]
    kind_of = dict(zip(law.labels(fit.items), kinds, strict=True))
    numbers, _ = pd.factorize(table.index.map(kind_of), use_na_sentinel=False)
    return table.iloc[np.lexsort([-table.get("median", table.iloc[:, 0]), numbers])]


def comparable(table: pd.DataFrame, fit: Fit) -> pd.DataFrame:
    """The rows of the items that the decisions rank, in order."""
    is_known = [not Caveat(caveat).is_unidentified for caveat in table["caveat"]]
    items = in_order(table[table.index.isin(fit.items) & is_known], fit)
    # An equality hides the items' order, unless it counts them all alike, or anchors settle it.
    hidden = fit._law.null_space[:, np.isin(fit.items, items.index)]
    is_settled = "median" in table and not items["caveat"].any()
    return items if is_settled or np.allclose(hidden, hidden[:, :1]) else items[:0]
