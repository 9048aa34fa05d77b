"""Do intervals from simulated dispatch hold the generators' true costs?"""

from typing import Any

import numpy as np
import pandas as pd

from siolib.base.arrays import Floats, streams
from siolib.experiments.repeats import ratio_of_means
from siolib.families.law import pooled
from siolib.posterior.fit import fit_posterior
from siolib.posterior.result import fitted
from siolib.studies.power import simulate


def trial(
    seed: int,
    hours: int = 500,
    family: str = "gaussian",
    equal_variances: bool = False,
    **options: Any,
) -> list[dict[str, Any]]:
    """One simulation and its fit, with a row for each generator. `options` go to the fit.

    `rank` is the share of draws below the true cost, once both are centred and scaled over the
    costs without a caveat. `rank_in_money` is the same with two costs known, at the quartiles.
    """
    world, chains = streams(seed, 2)
    data, costs, *_ = simulate(hours, equal_variances=equal_variances, seed=world)
    post = fit_posterior(data, family=family, seed=chains, progress=False, **options)
    summary, truth = post.summary().loc[data.items], costs.to_numpy()
    draws = pooled(fitted(post).law.coefficients(post.draws))
    flagged = (summary["caveat"] != "").to_numpy()
    shown = np.flatnonzero(~flagged) if np.sum(~flagged) > 2 else np.arange(len(truth))
    order = shown[np.argsort(draws.mean(axis=0)[shown])]
    anchors = order[[len(order) // 4, -1 - len(order) // 4]]
    in_money = _rank(draws, truth, anchors)
    in_money[anchors] = np.nan
    columns = {"generator": data.items, "cost": truth, "flagged": flagged}
    columns |= {"rank": _rank(draws, truth, shown), "rank_in_money": in_money}
    table = pd.DataFrame(columns).assign(ess=summary["ess"].to_numpy(), converged=post.converged)
    return table.to_dict("records")


def coverage(rows: pd.DataFrame, column: str = "rank", level: float = 0.9) -> pd.Series:
    """The share of rows whose central interval holds the truth, with its error by simulation."""
    rows = rows.dropna(subset=column)
    covered = ((rows[column] - 0.5).abs() <= level / 2).groupby(rows["seed"])
    share, se = ratio_of_means(covered.sum(), covered.size())
    return pd.Series({"coverage": share, "se": se, "costs": len(rows)})


def _rank(draws: Floats, truth: Floats, among: np.typing.NDArray[np.intp]) -> Floats:
    both = np.vstack([truth, draws])
    both = both - both[:, among].mean(axis=1, keepdims=True)
    both /= np.linalg.norm(both[:, among], axis=1, keepdims=True)
    return np.mean(both[1:] < both[0], axis=0)
