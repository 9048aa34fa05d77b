"""Cheapest routes. An item is an edge, and a route sends one unit of flow between two nodes."""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from siolib.base import limits
from siolib.base.arrays import Floats, Ints, read_only, real_number
from siolib.base.compute import compiled
from siolib.base.errors import InputError
from siolib.base.names import Names, as_names, counted, listed
from siolib.problems.covariates import Columns
from siolib.problems.forward import ForwardProblem, Located
from siolib.problems.polyhedra import Polyhedra
from siolib.problems.programs import Programs
from siolib.solvers.matrices import Constraints, as_matrix, blocks

TURNS_HINT = (
    "A cheapest route has no loop. If trips circle a block to avoid a turn, make each road a node "
    "and each turn an edge, as networkx.line_graph does."
)


@dataclass(frozen=True, eq=False)
class Routes(Polyhedra):
    """Flow programs, with a row for each node: what leaves it, less what enters, is 1, 0 or -1."""

    tails: Ints  # (n,) the node that each edge leaves, in rising order
    heads: Ints

    def optima(self, gains: Floats, t: int | None = None) -> Floats:
        lower, upper = self.stored.lower, self.stored.upper
        if np.any(gains > 0) or lower.any() or np.isfinite(upper).any():
            return super().optima(gains, t)  # Dijkstra knows no negative costs and no bounds
        supply = self.stored.b_eq if t is None else self.compact.b_eq[t, None]
        ends = (np.resize(end, len(gains)) for end in (supply.argmax(1), supply.argmin(1)))
        starts = np.searchsorted(self.tails, np.arange(supply.shape[1] + 1))
        return _dijkstra(starts, self.tails, self.heads, np.ascontiguousarray(-gains), *ends)

    def locate(self, x: Floats, resolution: float | None) -> Located:
        rows = np.arange(T := len(x))
        # A route, and nothing else, is the cheapest way when only its own edges are free.
        for part in blocks(*x.shape):
            if np.any(self.take(rows[part]).optima(-1.0 * (x[part] == 0)) != x[part]):
                return super().locate(x, resolution)
        active = np.hstack([x == 0, np.zeros(x.shape, bool)])
        return Located(x, active, np.ones(T, bool), np.zeros(T), np.zeros(T, bool))

    def joined(self, batches: list[ForwardProblem]) -> Self | None:
        supplies = [
            batch.compact.b_eq
            for batch in batches
            if isinstance(batch, Routes)
            and batch.stored.row_count == self.stored.row_count
            and np.array_equal([batch.tails, batch.heads], [self.tails, self.heads])
        ]
        if len(supplies) < len(batches):
            return None
        self.require_room(count := sum(map(len, supplies)), self.n)
        flows = self.stored._replace(b_eq=read_only(np.vstack(supplies)))
        return replace(self, count=count, names=Names(items=self.names.items), stored=flows)

    def describe(self) -> str:
        return f"follow a cheapest route among {self.stored.b_eq.shape[1]:,} nodes"

    def require_room(self, count: int, n: int, features: int = 0) -> None:
        limits.require_room(count, n, shared=self.stored.row_count)  # all trips share the features


@compiled
def _dijkstra(
    starts: Ints, tails: Ints, heads: Ints, costs: Floats, origins: Ints, ends: Ints
) -> Floats:
    """A cheapest route for each row of costs. Node v's edges are starts[v] to starts[v + 1]."""
    x, arrival = np.zeros(costs.shape), np.zeros(len(starts) - 1, np.int64)
    for t in range(len(costs)):
        least, queue = np.full(len(arrival), np.inf), [(0.0, origins[t])]
        least[origins[t]] = 0.0
        while queue:
            cost, node = heapq.heappop(queue)
            if node == ends[t]:
                break
            if cost > least[node]:
                continue
            for edge in range(starts[node], starts[node + 1]):
                head, total = heads[edge], least[node] + costs[t, edge]
                if total < least[head]:
                    least[head], arrival[head] = total, edge
                    heapq.heappush(queue, (total, head))
        node = ends[t]
        if least[node] == np.inf:  # only costs that are not finite can hide the end
            x[t] = np.nan
            continue
        while node != origins[t]:
            x[t, arrival[node]] = 1.0
            node = tails[arrival[node]]
    return x


def routed(graph: Any, paths: Iterable[Any], features: Iterable[str]) -> tuple[Programs, Floats]:
    """The problems and the quantities of `Decisions.from_routes`."""
    if not hasattr(graph, "is_multigraph"):
        raise InputError(f"graph must be a networkx DiGraph, not {type(graph).__name__}.")
    if graph.is_multigraph():
        raise InputError(
            "graph is a multigraph, where nodes do not say which of two parallel edges was taken. "
            "Keep one of each, as networkx.DiGraph(graph) does."
        )
    if not graph.is_directed():
        raise InputError("graph is undirected. graph.to_directed() gives each road both ways.")
    if isinstance(paths, str | Mapping) or not np.iterable(paths) or not (paths := list(paths)):
        raise InputError("paths must be a list of one or more routes, each a list of nodes.")
    nodes = {node: k for k, node in enumerate(graph)}
    edges = {edge: i for i, edge in enumerate((u, v) for u in graph for v in graph[u])}
    T, n = len(paths), len(edges)
    if n < 2:
        raise InputError(f"graph has {counted(n, 'edge')}, and a choice takes two or more.")
    limits.require_room(T, n, shared=len(nodes))
    x, supply = np.zeros((T, n)), np.zeros((T, len(nodes)))
    for t, path in enumerate(paths):
        path = _checked(graph, path, t)
        x[t, [edges[step] for step in pairwise(path)]] = 1.0
        supply[t, nodes[path[0]]], supply[t, nodes[path[-1]]] = 1.0, -1.0

    tails, heads = np.array([[nodes[edge[end]] for edge in edges] for end in (0, 1)])
    entries = np.repeat([1.0, -1.0], n), (np.append(tails, heads), np.tile(np.arange(n), 2))
    balance = as_matrix(csr_array(entries, (len(nodes), n)), "The graph")
    balance = balance[None] if isinstance(balance, np.ndarray) else balance
    bounds = np.zeros((1, 1)), np.full((1, 1), np.inf)
    flows = Constraints(np.empty((1, 0, 1)), np.empty((1, 0)), balance, read_only(supply), *bounds)
    names = Names(items=as_names((f"{u} -> {v}" for u, v in edges), n, "graph"))
    problems = Programs(Routes(T, n, "min", names, flows, tails, heads))
    covariates = problems.covariates._replace(features=_attributes(graph, edges, features, T))
    return problems._replace(covariates=covariates), x


def _checked(graph: Any, path: Any, t: int) -> list[Any]:
    if isinstance(path, str | set | Mapping) or not np.iterable(path):
        raise InputError(
            f"Path {t} is {path!r}, not a list of nodes. Give one route as paths=[route]."
        )
    path = path.tolist() if isinstance(path, np.ndarray) and path.ndim == 1 else list(path)
    if len(path) < 2:
        raise InputError(f"Path {t} has {counted(len(path), 'node')}, and so no edge.")
    if unknown := [node for node in path if node not in graph]:
        raise InputError(f"Path {t} has the node {unknown[0]!r}, which is not in the graph.")
    if twice := [node for node, times in Counter(path).items() if times > 1]:
        raise InputError(f"Path {t} visits the node {twice[0]!r} more than once. {TURNS_HINT}")
    for u, v in pairwise(path):
        if not graph.has_edge(u, v):
            back = " It has one the other way." if graph.has_edge(v, u) else ""
            raise InputError(
                f"Path {t} goes from {u!r} to {v!r}: the graph has no such edge.{back}"
            )
    return path


def _attributes(graph: Any, edges: Iterable[Any], features: Iterable[str], T: int) -> Columns:
    """The edges' features, stored once for all T trips."""
    if isinstance(features, str) or not np.iterable(features):
        raise InputError(f"features must be a list, as in ['length'], not {features!r}.")
    features, rows = list(features), []
    names = as_names(features, len(features), "features")
    for edge in edges:
        own = graph.edges[edge]
        if missing := [name for name in features if name not in own]:
            has = listed(own) or "none"
            raise InputError(f"The edge {edge!r} has no attribute {missing[0]!r}. It has {has}.")
        rows.append([real_number(own[k], f"The {k!r} of the edge {edge!r}") for k in features])
    return Columns("feature", np.broadcast_to(rows, (T, len(rows), len(names))), names)
