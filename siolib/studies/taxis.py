"""Zhao and Liang's taxi trips in Shanghai.

Trips circle blocks to avoid turns, so a node here is a link, which is one way along one stretch of
road, and an edge is a turn from one link into the next.
"""

from typing import Any

import numpy as np
import pandas as pd

from siolib.studies.sources import download, optional

ROADS = "primary", "secondary", "tertiary"  # the rest are side streets
TURNS = {"right": (1, 2, 3), "back": (4,), "left": (5, 6, 7)}  # eighths of a circle; 0 is ahead


def shanghai() -> tuple[Any, list[list[int]], list[list[int]]]:
    """Load the roads and taxi trips of central Shanghai. They are downloaded if need be.

    Returns
    -------
    graph : networkx.DiGraph
        A node for each link of road, and an edge for each turn. An edge has the `length` and
        `log_length` of the link that it enters, and marks for that road's class and for its own
        direction.
    train, test : list of list of int
        The links of 10,000 training trips, and of the test trips.

    Examples
    --------
    >>> from siolib.studies.taxis import shanghai
    >>> graph, train, test = shanghai()  # doctest: +SKIP
    >>> len(graph), len(train)  # doctest: +SKIP
    (714, 10000)
    """
    links = pd.read_csv(download("edge.txt"), index_col="n_id")
    places = pd.read_csv(download("node.txt"), index_col="osmid")[["x", "y"]]
    graph = optional("networkx", "Shanghai").DiGraph()
    for link, (start, end, length, road) in links[["u", "v", "length", "highway"]].iterrows():
        graph.add_node(link, ends=places.loc[[start, end]].to_numpy(), length=length, road=road)
    for before, eighths, after in np.load(download("transit.npy")).tolist():
        add_turn(graph, before, after, eighths)
    train, test = (
        [list(map(int, path.split("_"))) for path in pd.read_csv(download(name))["path"]]
        for name in ("train_CV0_size10000.csv", "test_CV0.csv")
    )
    return graph, train, test


def add_turn(graph: Any, before: Any, after: Any, eighths: int) -> None:
    """A turn has its own direction, and the length and the class of the link that it enters."""
    link = graph.nodes[after]
    marks = {road: link["road"] == road for road in ROADS}
    marks |= {turn: eighths in angles for turn, angles in TURNS.items()}
    graph.add_edge(before, after, length=link["length"], log_length=np.log(link["length"]), **marks)
