"""Running the chains: seeds, stopping, diagnostics and what is reported as not identified."""

import os

import numpy as np
import pytest
from oracles import quietly, unit

import siolib as sio
from siolib.io.inference_data import import_arviz
from siolib.sampling.diagnostics import diagnose
from siolib.studies.examples import SHOPPERS_KAPPA, TASTES

BRIEF = {"chains": 1, "draws": 5, "seed": 0, "progress": False}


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


def test_the_default_fit_converges_on_the_truth(post):
    assert (post.family, post.converged) == ("gaussian", True)
    assert post.direction @ unit(np.array(list(TASTES.values()))) == pytest.approx(1, abs=0.01)
    assert not any(post.summary()["caveat"])


def test_the_heading_names_the_method(shoppers, post, vmf_post):
    exact = quietly(sio.fit_posterior, shoppers[:30], method="mcmc", **BRIEF)
    assert exact.family == "gaussian"
    for fit, is_exact in ((post, False), (exact, True), (vmf_post, True)):
        assert ("sweeps of exact MCMC" in repr(fit)) == is_exact
        assert ("by expectation propagation" in repr(fit)) != is_exact


def test_kappa_bounds_imply_the_vmf_family(shoppers):
    post = quietly(sio.fit_posterior, shoppers[:30], kappa_bounds=(2, 3), **BRIEF)
    assert post.family == "vmf"
    assert np.all((post.draws["kappa"] >= 2) & (post.draws["kappa"] <= 3))


def test_the_vmf_family_s_draws_are_missed_with_the_remedy(post, tmp_path):
    post.save(tmp_path / "fit.nc")
    for fit in (post, sio.load(tmp_path / "fit.nc")):
        for name in ("mu", "kappa"):
            with pytest.raises(KeyError, match='family="vmf"'):
                fit.draws[name]
        with pytest.raises(KeyError, match=r"^'other'$"):
            fit.draws["other"]


@pytest.mark.parametrize("options", [{"family": "vmf"}, {"kappa_bounds": (1, 10)}])
def test_the_vmf_family_refuses_groups(shoppers, options):
    data = sio.Decisions(shoppers.programs, shoppers.x, groups=np.arange(400) % 3)
    with pytest.raises(sio.InputError, match=r'have groups.*family="gaussian".*groups = None'):
        sio.fit_posterior(data, **options)


def test_past_200_items_the_default_is_vmf_and_a_panel_is_refused():
    data, _ = sio.paper.simulate(sio.paper.design("i", 201, 4, seed=0), np.ones(201), 5, seed=0)
    assert quietly(sio.fit_posterior, data, **BRIEF).family == "vmf"
    data.groups = [0, 0, 1, 1]
    with pytest.raises(sio.InputError, match=r"have groups.*up to 200 items"):
        sio.fit_posterior(data, **BRIEF)


def test_what_ep_does_not_serve_goes_to_mcmc_unless_ep_is_named(shoppers):
    programs, x, names = shoppers.programs[:20], shoppers.x[:20], [*"abcd"]
    features = {"features": np.random.default_rng(0).random((20, 6, 4)), "feature_names": names}
    signed = {"random": names, "signs": dict.fromkeys(names, 1)}
    for given, options, cause in [
        ({}, {"family": "vmf"}, "the von Mises-Fisher family"),
        ({"noise": 0.01, "groups": np.arange(20) % 2}, {}, "noise together with groups"),
        (features, signed, "over 3 random coefficients with signs"),
    ]:
        data = sio.Decisions(programs, x, **given)
        with pytest.raises(sio.InputError, match=f'method="ep" does not serve {cause}'):
            sio.fit_posterior(data, method="ep", **options)
        assert "exact MCMC" in repr(quietly(sio.fit_posterior, data, **options, **BRIEF))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "normal"}, "family"),
        ({"method": "hmc"}, "method must be 'ep' or 'mcmc', not 'hmc'"),
        ({"family": "gaussian", "kappa_bounds": (1, 5)}, "kappa_bounds is for the vmf family"),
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
