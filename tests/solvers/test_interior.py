"""The interior point method, on cones whose binding rows are planted."""

import numpy as np
import pytest
from oracles import unit
from scipy.sparse import block_diag, csr_array

from siolib.solvers.interior import furthest_inside, null_part


def planted(rng, binding, others, k=12, rank=5):
    """The first rows add up to zero, and lie across a direction that the others are inside."""
    across = rng.normal(size=(binding, k)) * (np.arange(k) < rank)
    across -= across.sum(axis=0) / max(binding, 1)
    along = rng.normal(size=(others, k))
    along[:, -1] = 10 ** rng.uniform(-3, 0, others)
    return unit(np.vstack([across, along]) @ np.linalg.qr(rng.normal(size=(k, k))).Q)


@pytest.mark.parametrize(("binding", "others"), [(40, 0), (0, 40), (8, 60), (200, 3), (0, 0)])
def test_it_finds_the_rows_that_no_direction_is_inside(binding, others):
    rng = np.random.default_rng(0)
    for _ in range(10):
        rows = planted(rng, binding, others)
        d, is_binding = furthest_inside(rows)
        assert is_binding.tolist() == [True] * binding + [False] * others
        assert abs(rows[:binding] @ d).max(initial=0) < 1e-3 * (rows[binding:] @ d).min(initial=1e9)


def test_sparse_rows_of_many_columns():
    rng = np.random.default_rng(1)
    rows = csr_array(block_diag([planted(rng, 10, 5) for _ in range(30)]))
    _, is_binding = furthest_inside(rows)
    assert is_binding.tolist() == ([True] * 10 + [False] * 5) * 30
    vector = rng.normal(size=360)
    held = rows[is_binding].toarray()
    expected = vector - np.linalg.pinv(held, 1e-10) @ held @ vector
    assert null_part(rows[is_binding], vector) == pytest.approx(expected, abs=1e-3)
