"""Kamishima's rankings of sushi."""

import pandas as pd

from siolib.studies.sources import r_file


def sushi_ranks() -> pd.DataFrame:
    """Load 5,000 people's rankings of ten kinds of sushi. They are downloaded if need be.

    Returns
    -------
    DataFrame
        A row for each person and a column for each kind, with its rank. 1 is best.

    Examples
    --------
    >>> from siolib.studies.sushi import sushi_ranks
    >>> sushi_ranks().shape  # doctest: +SKIP
    (5000, 10)
    """
    ranks = r_file("sushi_rankings.rda", "sushi").to_pandas()
    return pd.DataFrame(ranks.to_numpy(dtype=int), columns=list(map(str, ranks.columns)))
