"""Running the chains: seeds, stopping, diagnostics and what is reported as not identified."""

import os

import numpy as np
import pytest
from oracles import quietly, unit

import siolib as sio
from siolib.io.inference_data import import_arviz
from siolib.sampling.diagnostics import diagnose
from siolib.studies.examples import SHOPPERS_KAPPA, TASTES


def test_the_vmf_fit_converges_on_the_truth(vmf_post):
    table = vmf_post.summary(level=0.999)
    truth = [*unit(np.array(list(TASTES.values()))), SHOPPERS_KAPPA]
    assert vmf_post.converged
    assert list(table.index) == [*TASTES, "kappa"]
    assert np.all((table["lower"] < truth) & (truth < table["upper"]))
    assert vmf_post.direction @ truth[:-1] == pytest.approx(1, abs=0.005)
    assert not any(table["caveat"])


def test_arviz_agrees_that_it_converged(vmf_post):
    arviz, draws = import_arviz(), vmf_post.to_arviz()
    assert draws.posterior["mu"].shape == vmf_post.draws["mu"].shape
    assert list(draws.posterior["item"].to_numpy()) == vmf_post.items
    for name in ("mu", "kappa"):
        assert arviz.rhat(draws)[name].max() <= 1.01
        assert arviz.ess(draws)[name].min() >= 400


@pytest.mark.parametrize("memory", [-0.5, 0, 0.9, 0.999])
@pytest.mark.parametrize("length", [101, 1000])
def test_the_diagnostics_are_arviz_s(memory, length):
    arviz, chains = import_arviz(), np.random.default_rng(length).normal(size=(4, length))
    for k in range(1, length):
        chains[:, k] += memory * chains[:, k - 1]
    ours = diagnose(chains[..., None])
    sizes = arviz.ess(chains, method="bulk"), arviz.ess(chains, method="tail", prob=(0.05, 0.95))
    assert ours.r_hat[0] == pytest.approx(arviz.rhat(chains), rel=1e-6)
    assert ours.ess[0] == pytest.approx(min(sizes), rel=0.01)


def test_a_seed_fixes_the_draws_on_any_number_of_cores(shoppers, monkeypatch):
    def draws(seed):
        return quietly(
            sio.fit_posterior, shoppers[:50], family="vmf", draws=30, chains=3, seed=seed
        ).draws["mu"]

    first = draws(1)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0}, raising=False)
    assert first.shape == (3, 30, 6)
    assert np.array_equal(first, draws(1))
    assert not np.array_equal(first, draws(2))
    assert not np.array_equal(first[0], first[1])


@pytest.mark.parametrize("length", [{"max_sweeps": 50}, {"draws": 20}, {"draws": 1}])
def test_short_chains_warn(shoppers, length):
    with pytest.warns(sio.SiolibWarning, match="have not converged"):
        post = sio.fit_posterior(shoppers, family="vmf", seed=0, **length)
    assert not post.converged
    assert "NOT CONVERGED" in repr(post)
    assert "draws" in length or "cap of 50 sweeps" in post.notes[0]


def test_a_shared_equality_is_projected_out():
    chosen = np.random.default_rng(0).integers(1, 4, (300, 1))
    programs = sio.LinearPrograms(A_eq=[[1] * 4], b_eq=chosen, bounds=(0, 1))
    data, _ = sio.paper.simulate(programs, [4, 3, 1, 0], 6, seed=0)
    post = sio.fit_posterior(data, family="vmf", seed=0)
    assert post.converged
    assert post.direction.sum() == pytest.approx(0, abs=1e-12)
    assert post.direction @ unit(np.array([2, 1, -1, -2])) > 0.98
    assert post.summary().loc["kappa", "caveat"] == "not identified"


def test_covariates_are_not_silently_ignored(shoppers):
    data = sio.Decisions(shoppers.programs, shoppers.x, groups=np.arange(400) % 3)
    with pytest.warns(sio.SiolibWarning, match="not fitted"):
        assert "not fitted" in repr(sio.fit_posterior(data, seed=0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "normal"}, "family"),
        ({"kappa_bounds": (5, 1)}, "kappa_bounds"),
        ({"chains": 0}, "chains"),
        ({"draws": 1.5}, "draws"),
        ({"draws": 10, "max_sweeps": 10}, "not both"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_are_refused(shoppers, options, message):
    with pytest.raises(sio.InputError, match=message):
        sio.fit_posterior(shoppers, **options)


def test_an_empty_selection_is_refused(shoppers):
    with pytest.raises(sio.InputError, match="no decisions"):
        sio.fit_posterior(shoppers[:0])
