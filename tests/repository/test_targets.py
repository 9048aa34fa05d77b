"""The headline results at full size. `make verify` stores them for docs/results.md."""

import numpy as np
import pytest
from oracles import quietly, unit

import siolib as sio
from siolib.experiments import DESIGNS, compare

pytestmark = pytest.mark.full
TRIALS, T = 20, 1000


def pooled(values, best):
    """The ratio of sums in percent, with its standard error by the delta method."""
    ratio = values.sum() / best.sum()
    return 100 * ratio, 100 * np.std(values - ratio * best, ddof=1) / best.mean() / len(best) ** 0.5


@pytest.mark.parametrize("name", ["i", "ii", "iii"])
def test_table_1_is_close_to_seeing_the_objectives(name, record):
    values = []
    for trial in range(TRIALS):
        rng = np.random.default_rng([2026, len(name), trial])
        mu, kappa = unit(rng.standard_normal(25)), rng.uniform(1, 10)
        seen, fresh = (sio.paper.design(name, 25, T, seed=rng) for _ in range(2))
        data, hidden = sio.paper.simulate(seen, mu, kappa, seed=rng)
        post = quietly(
            sio.fit_posterior, data, family="vmf", kappa_bounds=(1, 10), seed=rng, progress=False
        )
        assert post.converged
        values.append([np.sum(fresh.solve(c) @ mu) for c in (mu, post.direction, hidden.mean(0))])
    best, ours, observer = np.transpose(values)
    gap, error = pooled(observer - ours, best)
    record("limit", name, siolib=pooled(ours, best), observer=pooled(observer, best))
    record("limit", name, gap=(gap, error), trials=TRIALS)
    assert gap <= 4


def test_yogurt_held_out():
    data = sio.read_decisions(sio.example("yogurt"))
    held_out = np.arange(len(data)) % 5 == 4
    post = sio.fit_posterior(data[~held_out], family="vmf", seed=2026, progress=False)
    assert post.converged
    assert post.log_score(data[held_out], progress=False).mean() >= -1.11


def same_decisions(record, name, n, m=1, rival=False):
    """By trial: the share of fresh programs on which fit_robust decides as the truth does."""
    entries = {"designs": {name: DESIGNS[name]}, "estimators": {"siolib": sio.fit_robust}}
    options = {"sizes": [n], "m": m, "T": T, "trials": TRIALS}
    options |= {"delta": 0.4 if rival else 0.1, "rival": rival}
    result = compare("corrupted", **entries, **options, seed=2026, progress=False)
    shares = 100 * result.trials.query("measure == 'same decision'")["score"]
    case = f"{name} rival" if rival else f"{name} n={n} m={m}"
    record("robust", case, same=(shares.mean(), shares.sem()), worst=shares.min())
    record("robust", case, trials=len(shares), decisions=T)
    return shares


@pytest.mark.parametrize("name", DESIGNS)
@pytest.mark.parametrize(("m", "target"), [(1, 99), (5, 98.5)])
def test_scattered_corruption(name, m, target, record):
    assert same_decisions(record, name, 25, m=m).mean() >= target


def test_a_hundred_items(record):
    assert same_decisions(record, "i", 100).mean() >= 96


@pytest.mark.parametrize("name", DESIGNS)
def test_a_rival_behind_four_decisions_in_ten(name, record):
    assert np.sum(same_decisions(record, name, 25, rival=True) >= 95) >= 19
