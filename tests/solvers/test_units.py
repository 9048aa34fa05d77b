"""Rescaled rows and columns give the same decisions, or an error that says to rescale."""

import numpy as np
import pytest

import siolib as sio
from siolib.base.errors import silenced
from siolib.problems import polyhedra
from siolib.solvers import highs

T = 40
RNG = np.random.default_rng(0)
A, B = RNG.uniform(0.5, 2, (T, 3, 5)), RNG.uniform(2, 4, (T, 3))
E, D = RNG.uniform(0.5, 1.5, (T, 1, 5)), RNG.uniform(0.8, 1.2, (T, 1))
TASTES, OTHERS = RNG.normal(1, 0.5, (2, T, 5))


def programs(columns=1.0, rows=1.0, upper=1.0):
    bounds = 0, np.full(5, upper) / columns
    return sio.LinearPrograms(
        A * columns * np.reshape(rows, (-1, 1)), B * rows, E * columns, D, bounds=bounds
    )


def one_item(factor):
    return np.array([1, factor, 1, 1, 1]), np.ones(3)


CASES = [one_item(factor) for factor in (1e-9, 1e-6, 1e6, 1e9)]
CASES += [(10 ** RNG.uniform(-4, 4, 5), 10 ** RNG.uniform(-9, 9, 3)) for _ in range(4)]


@pytest.mark.parametrize("upper", [1.0, np.inf])
@pytest.mark.parametrize(("columns", "rows"), CASES)
def test_units_change_no_optimum_and_no_active_set(columns, rows, upper):
    usual, odd = programs(upper=upper), programs(columns, rows, upper)
    x, y = usual.solve(TASTES), odd.solve(TASTES * columns)
    assert y * columns == pytest.approx(x, abs=1e-7)
    ours, theirs = sio.Decisions(usual, x), sio.Decisions(odd, y)
    assert theirs.located.active.tolist() == ours.located.active.tolist()
    assert theirs.explained_by(OTHERS * columns).tolist() == ours.explained_by(OTHERS).tolist()


@pytest.mark.full
def test_a_gaussian_fit_keeps_its_meaning_under_new_units_and_labels():
    columns, order, found = np.array([1e-3, 1, 50, 1e3, 1]), [3, 0, 4, 2, 1], []
    rng = np.random.default_rng(1)
    prices, tastes = rng.uniform(1, 2, (400, 5)), rng.normal([3, 2.5, 2, 2, 1.5], 0.7, (400, 5))
    for scale, own, money in ((np.ones(5), slice(None), 1), (columns, order, 1e6)):
        shop = sio.LinearPrograms.budget(
            (money * prices * scale)[:, own], 3 * money, (1 / scale)[own]
        )
        x = shop.solve((tastes * scale)[:, own])
        data = sio.Decisions(shop, x, items=np.array(list("abcde"))[own])
        with silenced():
            post = sio.fit_posterior(data, family="gaussian", draws=200, seed=0, progress=False)
        found.append(post.coefficients(per="b")["median"].sort_index().to_numpy() / scale)
    assert found[1] == pytest.approx(found[0], rel=0.03)


@pytest.mark.parametrize("fit", [sio.fit_posterior, sio.fit_robust])
@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_a_fit_refuses_units_that_blur_the_cones(fit, factor):
    columns, rows = one_item(factor)
    odd = programs(columns, rows)
    with pytest.raises(sio.InputError, match=r"item 1.*Rescale"):
        fit(sio.Decisions(odd, odd.solve(TASTES * columns)))


def test_a_wrong_answer_from_the_solver_is_not_trusted(monkeypatch):
    maximise = highs.maximise
    monkeypatch.setattr(highs, "maximise", lambda lp, c, *rest: maximise(lp, c[::-1].copy(), *rest))
    monkeypatch.setattr(polyhedra, "MOST_ENTRIES", 0)
    with pytest.raises(sio.InputError, match=r"could not solve .* reliably\. Rescale"):
        programs().solve(TASTES)
