"""Routes: the quick solver against networkx, what is stored, and what is refused."""

from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

import siolib as sio
from siolib.base.errors import silenced


def grid(side, rng):
    graph = nx.grid_2d_graph(side, side).to_directed()
    for edge in graph.edges.values():
        edge.update(length=rng.uniform(1, 2), toll=bool(rng.integers(2)))
    return graph


def trips(graph, count, rng):
    nodes = list(graph)
    ends = (rng.choice(len(nodes), 2, replace=False) for _ in range(count))
    return [nx.shortest_path(graph, nodes[a], nodes[b], "length") for a, b in ends]


def bridge():
    """Three routes from s to t, and no cycle."""
    return nx.DiGraph(["sa", "sb", "ab", "at", "bt"])


@pytest.mark.parametrize("side", [3, 9])  # the flow rows are dense, and then sparse
def test_routes_are_networkx_s_and_the_linear_program_s(side):
    rng = np.random.default_rng(0)
    paths = trips(graph := grid(side, rng), 30, rng)
    data = sio.Decisions.from_routes(graph, paths, ["length", "toll"])
    used = [{data.items[i] for i in np.flatnonzero(x)} for x in data.x]
    assert used == [{f"{u} -> {v}" for u, v in pairwise(path)} for path in paths]
    lengths = data.features[0, :, 0]
    assert np.array_equal(data.programs.solve(lengths), data.x)
    assert np.array_equal(data[[7, 2]].programs.solve(lengths), data.x[[7, 2]])
    assert data.explained_by(lengths).all()
    costs = rng.lognormal(size=data.x.shape)
    flows = data.programs.problem.dense
    general = sio.LinearPrograms(A_eq=flows.A_eq, b_eq=flows.b_eq, sense="min")
    assert data.programs.solve(costs) == pytest.approx(general.solve(costs))
    assert not data.explained_by(costs).all()


def test_features_are_stored_once_in_every_selection():
    rng = np.random.default_rng(0)
    data = sio.Decisions.from_routes(graph := grid(4, rng), trips(graph, 9, rng), ["length"])
    assert data.features.strides[0] == data[2:7].features.strides[0] == 0
    assert data[2:7].features.shape == (5, 48, 1)
    assert list(data[3].features[0, :, 0]) == [x for *_, x in graph.edges(data="length")]


@pytest.mark.parametrize("side", [3, 9])
def test_batches_of_trips_join_as_routes(side):
    rng = np.random.default_rng(0)
    paths = trips(graph := grid(side, rng), 9, rng)
    whole, one, rest = (
        sio.Decisions.from_routes(graph, some, ["length"]) for some in (paths, paths[:1], paths[1:])
    )
    joined, costs = sio.concatenate([one, rest]), rng.lognormal(size=whole.x.shape)
    assert repr(joined) == repr(whole)
    assert np.array_equal(joined.x, whole.x)
    assert np.array_equal(joined.programs.solve(costs), whole.programs.solve(costs))
    assert np.array_equal(joined.features, whole.features)
    assert joined.features.strides[0] == 0

    nx.set_edge_attributes(graph, 7.0, "length")  # the same roads, on another day
    mixed = sio.concatenate([rest, sio.Decisions.from_routes(graph, paths[:1], ["length"])])
    assert np.array_equal(mixed.features[:-1], rest.features)
    assert np.all(mixed.features[-1] == 7)

    graph.add_node("island")  # the flow rows now differ, but not the routes
    plain = sio.concatenate([sio.Decisions.from_routes(graph, paths[:1], ["length"]), rest])
    assert plain.programs.solve(costs) == pytest.approx(whole.programs.solve(costs))

    graph.remove_edge((0, 0), (1, 0))
    other = sio.Decisions.from_routes(graph, [[(0, 0), (0, 1)]], ["length"])
    with pytest.raises(sio.InputError, match=r"items: at position 0 they have '\(0, 0\) -> \(1"):
        sio.concatenate([whole, other])


def test_negative_costs_are_solved_unless_they_make_a_cycle():
    data = sio.Decisions.from_routes(bridge(), [list("sat")])
    assert data.items == ["s -> a", "s -> b", "a -> b", "a -> t", "b -> t"]
    # Dijkstra would reach t by way of b before it had looked beyond a.
    assert data.programs.solve([5, 1, -9, 1, 1]).tolist() == [[1, 0, 1, 0, 1]]
    looped = sio.Decisions.from_routes(nx.DiGraph(["sa", "as", "at"]), [list("sat")])
    with pytest.raises(sio.InputError, match="unbounded"):
        looped.programs.solve([1, -2, 1])


def test_quantities_that_are_no_route_are_refused():
    programs = sio.Decisions.from_routes(bridge(), [list("sat")]).programs
    with pytest.raises(sio.InputError, match="decision 0"):
        sio.Decisions(programs, [[1, 0, 0, 0, 1]])


def test_the_posterior_and_the_robust_fit_take_routes():
    paths = [list("sat")] * 30 + [list("sbt")] * 15 + [list("sabt")] * 5
    data = sio.Decisions.from_routes(bridge(), paths)
    with silenced():
        post = sio.fit_posterior(data, family="gaussian", draws=200, chains=1, seed=0)
        robust = sio.fit_robust(data)
        forecast = post.predict(data[0], draws=500, seed=0)
    assert forecast.mean[0] == pytest.approx(data.x.mean(axis=0), abs=0.1)
    assert robust.explained.tolist() == [True] * 30 + [False] * 20


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ([], "one or more routes"),
        (list("sat"), "Path 0 is 's', not a list of nodes"),
        ([list("sat"), ["s"]], "Path 1 has 1 node"),
        ([list("sxt")], "Path 0 has the node 'x', which is not in the graph"),
        ([["s", ["a"]]], r"Path 0 has the node \['a'\]"),
        ([list("sat"), list("st")], "Path 1 goes from 's' to 't': the graph has no such edge.$"),
        ([list("ta")], "It has one the other way"),
        ([list("sasb")], "Path 0 visits the node 's' more than once.*line_graph"),
    ],
)
def test_a_bad_path_is_named(paths, message):
    with pytest.raises(sio.InputError, match=message):
        sio.Decisions.from_routes(bridge(), paths)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (nx.Graph(bridge()), "undirected"),
        (nx.MultiDiGraph(bridge()), "multigraph"),
        ({"s": ["a"]}, "DiGraph, not dict"),
        (nx.DiGraph(["sa"]), "1 edge"),
    ],
)
def test_a_bad_graph_is_refused(graph, message):
    with pytest.raises(sio.InputError, match=message):
        sio.Decisions.from_routes(graph, [list("sa")])


@pytest.mark.parametrize(
    ("value", "features", "message"),
    [
        (1.0, ["time"], r"\('s', 'a'\) has no attribute 'time'. It has 'length'"),
        ("3 km", ["length"], r"'length' of the edge \('a', 't'\) must be one finite number"),
        (np.nan, ["length"], "not NaN"),
        (1.0, "length", "must be a list"),
        (1.0, ["length", "length"], "more than once"),
    ],
)
def test_a_bad_attribute_is_named(value, features, message):
    nx.set_edge_attributes(graph := bridge(), 1.0, "length")
    graph.edges["a", "t"]["length"] = value
    with pytest.raises(sio.InputError, match=message):
        sio.Decisions.from_routes(graph, [list("sat")], features)
