"""The headline results at full size. `make verify` prints the figures of docs/results.md."""

import numpy as np
import pytest
from oracles import quietly, unit
from scipy import optimize, special

import siolib as sio
from siolib.experiments import DESIGNS, compare

pytestmark = pytest.mark.full


def pooled(values, best):
    """The ratio of sums in percent, with its standard error by the delta method."""
    ratio = values.sum() / best.sum()
    return 100 * ratio, 100 * np.std(values - ratio * best, ddof=1) / best.mean() / len(best) ** 0.5


@pytest.mark.parametrize("name", ["i", "ii", "iii"])
def test_table_1_is_close_to_seeing_the_objectives(name):
    values = []
    for trial in range(20):
        rng = np.random.default_rng([2026, len(name), trial])
        mu, kappa = unit(rng.standard_normal(25)), rng.uniform(1, 10)
        seen, fresh = (sio.paper.design(name, 25, 1000, seed=rng) for _ in range(2))
        data, hidden = sio.paper.simulate(seen, mu, kappa, seed=rng)
        post = quietly(sio.fit_posterior, data, kappa_bounds=(1, 10), seed=rng, progress=False)
        assert post.converged
        values.append([np.sum(fresh.solve(c) @ mu) for c in (mu, post.direction, hidden.mean(0))])
    best, *estimates = np.transpose(values)
    (ours, our_error), (oracle, oracle_error) = (pooled(value, best) for value in estimates)
    gap, gap_error = pooled(estimates[1] - estimates[0], best)
    print(
        f"\nTable 1, n = 25, design ({name}): {ours:.1f} ± {our_error:.1f} %; hidden objectives "
        f"{oracle:.1f} ± {oracle_error:.1f} %; gap {gap:.1f} ± {gap_error:.1f}"
    )
    assert gap <= 4


def test_yogurt_held_out():
    data = sio.read_decisions(sio.example("yogurt"))
    held_out = np.arange(len(data)) % 5 == 4
    post = sio.fit_posterior(data[~held_out], seed=2026, progress=False)
    ours = post.log_score(data[held_out], progress=False)

    def logit_scores(parameters):
        utility = np.append(0, parameters[:3]) + parameters[3] * np.log(data.programs.A_ub[:, 0])
        return special.log_softmax(utility, axis=1)[data.x > 0]

    best = optimize.minimize(lambda p: -logit_scores(p)[~held_out].mean(), np.zeros(4)).x
    logit = logit_scores(best)[held_out]
    print(f"\n{post}")
    for label, scores in {"siolib": ours, "logit": logit, "difference": ours - logit}.items():
        print(f"Yogurt, {label}: {scores.mean():.4f} ± {scores.std() / len(scores) ** 0.5:.4f}")
    assert post.converged
    assert ours.mean() >= -1.11


def same_decisions(name, n, **options):
    """By trial: the share of fresh programs on which fit_robust decides as the truth does."""
    entries = {"designs": {name: DESIGNS[name]}, "estimators": {"siolib": sio.fit_robust}}
    result = compare("corrupted", **entries, sizes=[n], seed=2026, progress=False, **options)
    shares = 100 * result.trials.query("measure == 'same decision'")["score"]
    print(
        f"\nfit_robust, design ({name}), n = {n}, {options}: {shares.mean():.1f} ± "
        f"{shares.sem():.2f} %; worst trial {shares.min():.1f} %"
    )
    return shares


@pytest.mark.parametrize("name", DESIGNS)
@pytest.mark.parametrize(("m", "target"), [(1, 99), (5, 98.5)])
def test_scattered_corruption(name, m, target):
    assert same_decisions(name, 25, m=m).mean() >= target


def test_a_hundred_items():
    assert same_decisions("i", 100).mean() >= 96


@pytest.mark.parametrize("name", DESIGNS)
def test_a_rival_behind_four_decisions_in_ten(name):
    assert np.sum(same_decisions(name, 25, delta=0.4, rival=True) >= 95) >= 19
