"""Cheapest routes. An item is an edge, and a route sends one unit of flow between two nodes."""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from siolib.base import limits
from siolib.base.arrays import Floats, Ints, real_number
from siolib.base.compute import compiled
from siolib.base.errors import InputError
from siolib.base.names import Names, as_names, counted, listed
from siolib.problems.covariates import Columns
from siolib.problems.forward import ForwardProblem, Located
from siolib.problems.linear import checked_constraints
from siolib.problems.polyhedra import Polyhedra
from siolib.problems.programs import Programs
from siolib.solvers.matrices import blocks

TURNS_HINT = (
    "A cheapest route has no loop. If trips circle a block to avoid a turn, make each road a node "
    "and each turn an edge, as networkx.line_graph does."
)


@dataclass(frozen=True, eq=False)
class Routes(Polyhedra):
    """Flow programs, with a row for each node: what leaves it, less what enters, is 1, 0 or -1."""

    edges: tuple[Ints, Ints]  # (n,) the node that each leaves, in rising order, and that it enters

    def optima(self, gains: Floats, t: int | None = None) -> Floats:
        *_, supply, lower, upper = self.stored
        if np.any(gains > 0) or lower.any() or np.isfinite(upper).any():
            return super().optima(gains, t)  # Dijkstra knows no negative costs and no bounds
        supply = supply if t is None else supply[t % len(supply), None]
        ends = (np.resize(end, len(gains)) for end in (supply.argmax(1), supply.argmin(1)))
        starts = self.edges[0].searchsorted(np.arange(supply.shape[1] + 1))
        return _dijkstra(starts, *self.edges, np.ascontiguousarray(-gains), *ends)

    def locate(self, x: Floats, resolution: float | None) -> Located:
        # A route, and nothing else, is the cheapest way when only its own edges are free.
        for part in blocks(*x.shape):
            trips = self.take(np.arange(len(x))[part])
            if np.any(trips.optima(-1.0 * (x[part] == 0)) != x[part]):
                return super().locate(x, resolution)
        return ForwardProblem.locate(self, x, resolution)

    def describe(self) -> str:
        return f"follow a cheapest route among {self.stored.row_count:,} nodes"

    def require_room(self, count: int, n: int, features: int = 0) -> None:
        limits.require_room(count, n, shared=self.stored.row_count)  # all trips share the features


@compiled
def _dijkstra(
    starts: Ints, tails: Ints, heads: Ints, costs: Floats, origins: Ints, ends: Ints
) -> Floats:
    """A cheapest route for each row of costs. Node v's edges are starts[v] to starts[v + 1].

    SciPy's search cannot stop at the end of the route, and takes over three times as long.
    """
    x = np.zeros_like(costs)
    arrival = np.zeros_like(starts)  # the last edge of the best way to each node
    for t, end in enumerate(ends):
        least = np.full(len(starts), np.inf)
        least[origins[t]] = 0.0
        queue = [(0.0, origins[t])]
        while queue and queue[0][1] != end:
            cost, node = heapq.heappop(queue)
            if cost > least[node]:
                continue
            for edge in range(starts[node], starts[node + 1]):
                head = heads[edge]
                total = cost + costs[t, edge]
                if total < least[head]:
                    least[head] = total
                    arrival[head] = edge
                    heapq.heappush(queue, (total, head))
        if not queue:  # only costs that are not finite can hide the end
            x[t] = np.nan
        while queue and end != origins[t]:
            x[t, arrival[end]] = 1.0
            end = tails[arrival[end]]
    return x


def routed(graph: Any, paths: Iterable[Any], features: Iterable[str]) -> tuple[Programs, Floats]:
    """The programs and the quantities of `Decisions.from_routes`."""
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
    T = len(paths)
    n = len(edges)
    if n < 2:
        raise InputError(f"graph has {counted(n, 'edge')}, and a choice takes two or more.")
    limits.require_room(T, n, shared=len(nodes))
    x = np.zeros((T, n))
    supply = np.zeros((T, len(nodes)))
    for t, path in enumerate(paths):
        path = _checked(graph, path, t)
        x[t, [edges[step] for step in pairwise(path)]] = 1.0
        supply[t, [nodes[path[0]], nodes[path[-1]]]] = 1, -1

    tails, heads = np.array([[nodes[edge[end]] for edge in edges] for end in (0, 1)])
    entries = np.repeat([1.0, -1.0], n), (np.append(tails, heads), np.tile(np.arange(n), 2))
    flows = checked_constraints(None, None, csr_array(entries, (len(nodes), n)), supply, (0, None))
    names = Names(items=as_names((f"{u} -> {v}" for u, v in edges), n, "graph"))
    programs = Programs(Routes(T, n, "min", names, flows, (tails, heads)))
    covariates = programs.covariates._replace(features=_attributes(graph, edges, features, T))
    return programs._replace(covariates=covariates), x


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
    features = list(features)
    names = as_names(features, len(features), "features")
    rows = []
    for edge in edges:
        values = graph.edges[edge]
        if missing := [name for name in features if name not in values]:
            has = listed(values) or "none"
            raise InputError(f"The edge {edge!r} has no attribute {missing[0]!r}. It has {has}.")
        rows.append([real_number(values[k], f"The {k!r} of the edge {edge!r}") for k in features])
    return Columns("feature", np.broadcast_to(rows, (T, len(rows), len(names))), names)
