"""Shortest paths, for the benchmark and for the tests."""

import numpy as np
from scipy import sparse

import siolib as sio


def paths(side, T, rng):
    """Trips between random nodes of a square grid, whose arcs lead east and south."""
    nodes = np.arange(side * side).reshape(side, side)
    tails = np.r_[nodes[:, :-1].ravel(), nodes[:-1].ravel()]
    heads = np.r_[nodes[:, 1:].ravel(), nodes[1:].ravel()]
    at = sparse.eye_array(nodes.size, format="csc")
    rows, columns = np.sort(rng.random((2, T, side)).argsort()[..., :2]).transpose(0, 2, 1)
    starts, ends = nodes[rows, columns]
    trips = (at[starts] - at[ends]).toarray()
    return sio.LinearPrograms(A_eq=at[:, tails] - at[:, heads], b_eq=trips, sense="min")
