"""Amsterdam West's participatory budget of 2021."""

import io
import re
from typing import NamedTuple

import pandas as pd

from siolib.studies.sources import download


class Election(NamedTuple):
    """The projects, rules and ballots of a participatory budget. See `amsterdam`."""

    projects: pd.DataFrame
    ballots: pd.DataFrame
    budget: float
    least: int


def amsterdam() -> Election:
    """Load the 12,283 ballots of Amsterdam West in 2021. They are downloaded if need be.

    Returns
    -------
    projects : DataFrame
        Each project's `cost` and `category`, by its name.
    ballots : DataFrame
        A row for each voter, with 1 for the projects picked. The order is not random.
    budget : float
        The most that a ballot's projects may cost.
    least : int
        The fewest projects that a ballot may have.

    Examples
    --------
    >>> from siolib.studies.ballots import amsterdam
    >>> amsterdam().ballots.shape  # doctest: +SKIP
    (12283, 24)
    """
    text = download("Netherlands_Amsterdam_509.pb").read_text("utf-8")
    meta, projects, votes = (
        pd.read_csv(io.StringIO(section), sep=";", index_col=0)
        for section in re.split(r"(?m)^(?:META|PROJECTS|VOTES)$", text)[1:]
    )
    picked = votes["vote"].str.get_dummies(",")[projects.index.astype(str)]
    ballots = pd.DataFrame(picked.to_numpy(), columns=projects["name"].to_numpy())
    budget, least = meta.loc[["max_sum_cost", "min_length"], "value"].astype(int)
    return Election(projects.set_index("name")[["cost", "category"]], ballots, budget, least)
