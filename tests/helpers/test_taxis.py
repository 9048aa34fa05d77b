"""The taxi study's scores and its peer, against sums over listed routes."""

from collections import Counter
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

import siolib as sio
from helpers import taxis
from siolib.base.errors import silenced

ROUTES = [list("sat"), list("sbt"), list("sabt")]


def bridge():
    graph = nx.DiGraph(["sa", "sb", "ab", "at", "bt"])
    nx.set_edge_attributes(graph, dict(zip(graph.edges, [1, 3, 1, 2, 1], strict=True)), "length")
    return graph


def trips(*counts):
    return [route for route, count in zip(ROUTES, counts, strict=True) for _ in range(count)]


@pytest.mark.parametrize("per", ["link", "turn"])
def test_a_logit_with_free_effects_gives_each_route_its_share(per):
    logit = taxis.RecursiveLogit(bridge(), trips(500, 300, 200), [], per=per, spread=10)
    shares = np.array([0.5, 0.3, 0.2])
    assert logit.converged
    assert logit.quadratic_scores(ROUTES) == pytest.approx(2 * shares - shares @ shares, abs=0.005)


def test_a_logit_s_walks_may_loop_but_end_at_their_first_arrival():
    graph = nx.DiGraph(["sa", "as", "at", "ts"])
    walks = [list("sat")] * 3 + [list("sasat")]  # a loop has the chance 1/5 at its best
    chances = 0.8 * 0.2 ** np.arange(30)
    found = taxis.RecursiveLogit(graph, walks, []).quadratic_scores(walks[2:])
    assert found == pytest.approx(2 * chances[:2] - chances @ chances, abs=0.005)


def test_simulated_scores_are_unbiased_even_from_two_draws():
    data = sio.Decisions.from_routes(bridge(), trips(500, 300, 200), ["length"])
    with silenced():  # any law will do, and three routes cannot settle one
        fit = sio.fit_moments(data, family="lognormal", intercepts=False, seed=0, progress=False)
        draws = fit.predict(data[0], draws=20_000, seed=1, progress=False).draws
        scores = taxis.quadratic_scores(fit, data, draws=2)
    routes = sio.Decisions.from_routes(bridge(), ROUTES).x
    chances = np.all(draws == routes, axis=2).mean(axis=0)
    expected = 2 * chances @ [0.5, 0.3, 0.2] - chances @ chances
    assert scores.mean() == pytest.approx(expected, abs=3 * scores.std() / np.sqrt(len(data)))


def test_the_town_s_turns_are_named_as_a_driver_would():
    graph, paths = taxis.simulated_town(side=3, trips=60)
    eastward = (0, 1), (1, 1)
    for end, kind in {(1, 2): "left", (1, 0): "right", (0, 1): "back", (2, 1): None}.items():
        turn = graph.edges[eastward, ((1, 1), end)]
        assert [k for k in taxis.TURNS if turn[k]] == ([kind] if kind else [])
    taken = Counter(graph.edges[step]["back"] for path in paths for step in pairwise(path))
    assert taken[True] < taken[False] / 3
