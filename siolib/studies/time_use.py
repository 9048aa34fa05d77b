"""Real quantities that lie off the vertices: people's days, and choices on budget lines."""

import numpy as np
import pandas as pd

from siolib.data.decisions import Decisions
from siolib.problems.linear import LinearPrograms
from siolib.studies.sources import download, r_file

ACTIVITIES = [  # in the order of the source's columns
    "giving lifts",
    "work",
    "education",
    "shopping",
    "private business",
    "getting petrol",
    "leisure",
    "long trips",
    "exercise",
    "home",
    "travel",
    "unallocated",
]
CONTEXT = ["weekend", "full_time"]
ROUNDS = 25  # of the budget experiment


def budget_lines() -> pd.DataFrame:
    """Load the budget experiment of Choi and others (2014). It is downloaded if need be.

    Returns
    -------
    DataFrame
        A row for each choice. A `person` chose the point (`x1`, `x2`) on the line from
        (`most1`, 0) to (0, `most2`).

    Examples
    --------
    >>> from siolib.studies.time_use import budget_lines
    >>> budget_lines()["person"].nunique()  # doctest: +SKIP
    1182
    """
    path = download("example_choi_et_al_budget_choices.csv")
    people = pd.read_csv(path, header=None, index_col=0).dropna()
    # A person's row has all rounds of one column, and then all of the next.
    choices = people.to_numpy(dtype=float).reshape(-1, 4, ROUNDS).mT.reshape(-1, 4)
    person = people.index.repeat(ROUNDS).rename("person")
    return pd.DataFrame(choices, person, ["most1", "most2", "x1", "x2"]).reset_index()


def diaries() -> pd.DataFrame:
    """Load the time-use diaries of the R package apollo. They are downloaded if need be.

    Returns
    -------
    DataFrame
        A row for each day, with `person`, `weekend`, `full_time` and the hours of each activity.

    Examples
    --------
    >>> from siolib.studies.time_use import diaries
    >>> diaries().shape  # doctest: +SKIP
    (2826, 15)
    """
    source = r_file("apollo_timeUseData.RData", "time-use")
    about = source[["indivID", "weekend", "occ_full_time"]].to_numpy(dtype=int)
    hours = pd.DataFrame(source.filter(like="t_a").to_numpy(dtype=float) / 60, columns=ACTIVITIES)
    return pd.DataFrame(about, columns=["person", *CONTEXT]).join(hours)


def as_days(table: pd.DataFrame, *, by_person: bool = False) -> Decisions:
    """Turn diaries into decisions that share out 24 hours.

    Parameters
    ----------
    table : DataFrame
        Rows like those of `diaries`. Activities may be merged or renamed.
    by_person : bool, default False
        Whether each person's days form a group.

    Returns
    -------
    Decisions
        With the activities as items, and `weekend` and `full_time` as context.

    Examples
    --------
    >>> import pandas as pd
    >>> from siolib.studies.time_use import as_days
    >>> days = {"person": 1, "weekend": [0, 1], "full_time": 1, "work": [8, 0], "home": [16, 24]}
    >>> as_days(pd.DataFrame(days)).items
    ['work', 'home']
    """
    hours = table.drop(columns=["person", *CONTEXT])
    return Decisions(
        LinearPrograms(A_eq=np.ones((1, hours.shape[1])), b_eq=[24]),
        hours.to_numpy(),
        items=list(hours),
        context=table[CONTEXT].to_numpy(),
        context_names=CONTEXT,
        groups=table["person"].to_numpy() if by_person else None,
    )
