"""Routes: the quick solver against networkx, what is stored, and what is refused."""

from functools import partial
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

import siolib as sio
from siolib.base.errors import silenced
from siolib.problems.polyhedra import Polyhedra

QUIET = {"seed": 0, "progress": False}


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

    graph.add_node("island")
    plain = sio.concatenate([sio.Decisions.from_routes(graph, paths[:1], ["length"]), rest])
    assert repr(plain) == repr(whole)
    assert np.array_equal(plain.programs.solve(costs), whole.programs.solve(costs))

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


def test_an_acyclic_graph_needs_no_linear_program_for_negative_costs(monkeypatch):
    rng = np.random.default_rng(0)
    edges = rng.permutation([(u, v) for u in range(12) for v in range(u + 1, min(u + 4, 12))])
    graph = nx.DiGraph(edges.tolist())
    programs = sio.Decisions.from_routes(graph, [[1, 4, 7, 10]]).programs
    every = sio.Decisions.from_routes(graph, nx.all_simple_paths(graph, 1, 10)).x
    costs = rng.normal(size=(200, len(edges)))
    monkeypatch.delattr(Polyhedra, "optima")
    assert np.array_equal(programs.solve(costs), every[np.argmin(costs @ every.T, axis=1)])


@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiGraph, nx.MultiDiGraph])
def test_other_kinds_of_graph_are_read_like_the_digraph_that_they_equal(kind):
    rng = np.random.default_rng(0)
    graph = grid(3, rng).to_undirected().to_directed()
    paths = trips(graph, 9, rng)
    ours, theirs = (sio.Decisions.from_routes(g, paths, ["length"]) for g in (kind(graph), graph))
    order = list(map(ours.items.index, theirs.items))
    assert (len(ours.items), ours.notes) == (24, [])
    assert np.array_equal(ours.x[:, order], theirs.x)
    assert np.array_equal(ours.features[:, order], theirs.features)


def test_parallel_roads_are_told_apart_by_keys_and_otherwise_the_shortest_stands_for_all():
    graph = nx.MultiDiGraph()
    for u, v, length, toll in (
        ("s", "a", 5, 0),
        ("s", "a", 2, 3),
        ("a", "t", 1, 0),
        ("t", "t", 9, 0),
    ):
        graph.add_edge(u, v, length=length, toll=toll)
    keyed = sio.Decisions.from_routes(graph, [[("s", "a", 0), ("a", "t", 0)]], ["length", "toll"])
    assert (keyed.items, keyed.notes) == (["s -> a", "s -> a (1)", "a -> t", "t -> t"], [])
    assert (keyed.x[0] @ keyed.features[0]).tolist() == [6, 0]
    assert keyed.programs.solve([5, 2, 1, 1]).tolist() == [[0, 1, 1, 0]]
    plain = sio.Decisions.from_routes(graph, [list("sat")], ["length", "toll"])
    assert plain.items == keyed.items[1:]
    assert (plain.x[0] @ plain.features[0]).tolist() == [3, 3]
    assert "the shortest stands for all" in plain.notes[0]
    with pytest.raises(sio.InputError, match=r"Path 1 .* key is wrong or missing"):
        sio.Decisions.from_routes(graph, [[("s", "a", 0)], list("sat")])


@pytest.mark.parametrize(
    "fit",
    [
        sio.fit_posterior,
        partial(sio.fit_posterior, family="vmf"),
        partial(sio.fit_posterior, returns="diminishing"),
        sio.fit_moments,
        sio.paper.maximum_likelihood,
    ],
)
@pytest.mark.parametrize("cycle", ["ba", "bb"])
def test_costs_that_can_be_negative_are_refused_on_a_cycle(fit, cycle):
    data = sio.Decisions.from_routes(nx.DiGraph([*bridge().edges, cycle]), [list("sat")])
    with pytest.raises(sio.InputError, match=r"cycle, through '[ab] -> b'.*family=.lognormal"):
        fit(data)


def test_the_robust_fit_forecasts_routes_among_cycles():
    rng = np.random.default_rng(0)
    data = sio.Decisions.from_routes(graph := grid(3, rng), trips(graph, 30, rng))
    with silenced():
        assert np.array_equal(sio.fit_robust(data, seed=0).predict(data).mean, data.x)


def two_roads(*new):
    """Trips on either of two parallel roads, and one to forecast once there are `new` ones."""
    graph = nx.MultiDiGraph([("s", "t", {"hill": hill}) for hill in (0.0, 1.0)])
    data = sio.Decisions.from_routes(
        graph, [[("s", "t", 0)], [("s", "t", 1)]], ["hill"], counts=[400, 100]
    )
    graph.add_edges_from(new)
    return data, sio.Decisions.from_routes(graph, [[("s", "t", 0)]], ["hill"])


@pytest.mark.parametrize("family", ["lognormal", "gaussian"])
def test_a_new_road_takes_the_share_that_its_features_give_it(family):
    data, trip = two_roads(("s", "t", {"hill": -0.5}))
    fit = sio.fit_moments(data, family=family, intercepts=False, **QUIET)
    slope = fit.summary().loc["feature_hill", "estimate"]
    costs = np.random.default_rng(0).normal(slope * np.array([0, 1, -0.5]), 1, (100_000, 3))
    shares = np.bincount(costs.argmin(axis=1)) / len(costs)
    assert fit.predict(trip, draws=20_000, **QUIET).mean[0] == pytest.approx(shares, abs=0.015)
    assert np.exp(fit.log_score(trip, **QUIET)) == pytest.approx(shares[:1], rel=0.15)
    table = sio.what_if(fit, data[0], trip, simulations=40_000, **QUIET).tail(3)
    assert table["mean"].tolist() == pytest.approx(shares, abs=0.02)

    # The forecasts are paired, so a trip changes only if it moves to the new road.
    before, after = (fit.predict(each, **QUIET).draws[:, 0] for each in (data[0], trip))
    assert np.all(after[:, :2] <= before)


def test_a_new_road_s_own_effect_is_in_doubt_as_far_as_those_of_others_differ():
    rng = np.random.default_rng(0)
    hills = rng.normal(0, 0.5, 20)
    graph = nx.MultiDiGraph([("s", "t", {"hill": hill}) for hill in hills])
    keys = rng.normal(hills + rng.normal(0, 0.5, 20), 1, (3000, 20)).argmin(axis=1)
    data = sio.Decisions.from_routes(graph, [[("s", "t", key)] for key in keys], ["hill"])
    fit = sio.fit_moments(data, family="lognormal", solves=30, **QUIET)
    graph.add_edge("s", "t", hill=-1.0)
    trip = sio.Decisions.from_routes(graph, [[("s", "t", 0)]], ["hill"])

    estimates = fit.summary()["estimate"]
    centres = estimates["feature_hill"] * trip.features[0, :, 0] + np.append(estimates[:20], 0)
    share = np.mean(rng.normal(centres, 1, (50_000, 21)).argmin(axis=1) == 20)
    assert fit.predict(trip, draws=20_000, **QUIET).mean[0, 20] == pytest.approx(share, abs=0.015)
    with silenced():
        new = sio.what_if(fit, trip, simulations=100_000, **QUIET).iloc[-1]
    assert new["lower"] < share / 1.5 < 1.5 * share < new["upper"]


def test_a_new_road_is_refused_if_its_cost_is_unknown_or_could_make_a_negative_cycle():
    data, trip = two_roads(("s", "t", {"hill": 0.5}))
    bare = sio.Decisions(data.programs, data.x, counts=data.counts)
    with silenced():
        fits = sio.fit_moments(data), sio.fit_moments(bare, family="lognormal")
        fits += (sio.fit_posterior(data, intercepts=False, draws=20, seed=0),)
    for fit in fits:
        with pytest.raises(sio.InputError, match=r"not seen the road 's -> t \(2\)'.*lognormal"):
            fit.predict(trip)
    _, looped = two_roads(("t", "s", {"hill": 0.5}))
    with pytest.raises(sio.InputError, match="has a cycle"):
        sio.fit_moments(data, intercepts=False).predict(looped)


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
    assert not forecast.unbounded.any()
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
        ([[("s", "a"), ("b", "t")]], "Path 0 has an edge that does not start where the last"),
        ([[("s", "a", 7)]], "its key is wrong or missing"),
        ([list("sasb")], "Path 0 visits the node 's' more than once.*line_graph"),
    ],
)
def test_a_bad_path_is_named(paths, message):
    with pytest.raises(sio.InputError, match=message):
        sio.Decisions.from_routes(bridge(), paths)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (nx.MultiDiGraph(["sa", "sa", "at"]), r"parallel.*\(u, v, key\).*'length'"),
        ({"s": ["a"]}, "networkx graph, not dict"),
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
