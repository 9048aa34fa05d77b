"""Decisions measured with error: nearest vertices, both estimators, the score and the warnings."""

import json
import warnings

import numpy as np
import pytest
from oracles import KINDS, even_points, quietly, random_program, unit, vertices
from scipy.special import logsumexp

import siolib as sio
from helpers.formulas import vmf_log_density
from siolib.cli import main
from siolib.experiments.trials import same

TRUTH = unit(np.array([4, 3, 2.5, 3.4, -2]))


def blurred(data, sd, seed=0, **options):
    x = data.x + sd * np.random.default_rng(seed).standard_normal(data.x.shape)
    return sio.Decisions(data.programs, x, **{"noise": sd, **options})


def briefly(data):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The chains have not converged")
        return sio.fit_posterior(data, chains=2, draws=200, seed=0)


@pytest.fixture(scope="module")
def clean():
    return sio.paper.simulate(sio.paper.design("i", 5, 300, seed=0), TRUTH, 8, seed=0)[0]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("sd", "least"), [(0.01, 1.0), (0.3, 0.97)])
def test_the_nearest_vertex_is_that_of_brute_force(kind, sd, least):
    rng, found = np.random.default_rng(KINDS.index(kind)), []
    for _ in range(25):
        programs = random_program(rng, kind, 4)
        x = programs.solve(rng.standard_normal((8, 4))) + sd * rng.standard_normal((8, 4))
        data = sio.Decisions(programs, x, noise=sd)
        distances = np.linalg.norm(x[:, None] - vertices(data.programs, 0), axis=2).min(axis=1)
        ours = np.linalg.norm(x - data.nearest, axis=1)
        assert np.all(ours > distances - 1e-7)
        found += list(ours < distances + 1e-7)
    assert np.mean(found) >= least


def test_the_observations_are_kept_and_selected(clean):
    data = blurred(clean, 0.2)
    assert (data[5:9].noise, "noise of sd 0.2" in repr(data)) == (0.2, True)
    assert np.array_equal(data[5:9].x, data.x[5:9])
    assert data.x.min() < 0
    assert sio.Decisions(clean.programs, clean.x, noise=0).noise is None


def test_explained_by_allows_for_the_noise(clean):
    _, hidden = sio.paper.simulate(clean.programs, TRUTH, 8, seed=0)
    data = blurred(clean, 0.05)
    assert data.explained_by(hidden).mean() > 0.99
    assert data.explained_by(-hidden).mean() < 0.01


@pytest.mark.parametrize("sd", [0.03, 0.4])
def test_the_score_is_the_density_of_quadrature(sd):
    programs = sio.paper.design("ii", 3, 40, m=2, seed=1)
    data = blurred(sio.paper.simulate(programs, TRUTH[:3], 5, seed=1)[0], sd)
    post = quietly(sio.fit_posterior, data, family="vmf", kappa_bounds=(1, 10), draws=100, seed=0)
    c, draws = (
        even_points(3, 20_000),
        (post.draws["mu"].reshape(-1, 3), post.draws["kappa"].ravel()),
    )
    density = np.mean([np.exp(vmf_log_density(c, *law)) for law in zip(*draws, strict=True)], 0)
    expected = []
    for t in range(12):
        corners = vertices(data.programs, t)
        errors = data.x[t] - corners[np.argmax(c @ corners.T, axis=1)]
        logs = -np.sum(errors**2, axis=1) / (2 * sd**2) - 3 * np.log(sd * np.sqrt(2 * np.pi))
        expected.append(logsumexp(logs, b=density / density.sum()))
    assert post.log_score(data[:12]) == pytest.approx(expected, abs=0.25)
    assert np.mean(post.log_score(data[:12])) == pytest.approx(np.mean(expected), abs=0.06)


@pytest.mark.full
def test_a_little_noise_gives_the_exact_posterior(clean):
    sd = 2e-6  # one of these decisions is only 6e-5 from another vertex
    exact, noisy = (sio.fit_posterior(d, seed=0).summary() for d in (clean, blurred(clean, sd)))
    assert np.all(np.abs(noisy["mean"] - exact["mean"]) < 0.25 * exact["sd"])


def test_the_noise_is_estimated_and_saved(clean, tmp_path):
    post = briefly(blurred(clean, 0.3, noise="estimate"))
    row = post.summary().loc["noise"]
    assert abs(row["mean"] - 0.3) < 3 * row["sd"] < 0.03
    post.save(tmp_path / "fit.nc")
    assert repr(sio.load(tmp_path / "fit.nc")) == repr(post)
    assert "noise" in post.to_arviz().posterior


def test_exact_quantities_estimate_no_noise(clean):
    post = briefly(sio.Decisions(clean.programs, clean.x, noise="estimate"))
    assert post.draws["noise"].max() < 1e-6


def test_an_unbounded_program_and_items_not_on_offer():
    rng = np.random.default_rng(0)
    upper = np.where((rng.random((200, 3)) < 0.3) & [False, False, True], 0, np.inf)
    diet = sio.LinearPrograms(-rng.uniform(1, 2, (200, 1, 3)), [-3], bounds=(0, upper), sense="min")
    exact = sio.paper.simulate(diet, [1, 1.2, 1.1], 60, seed=0)[0]
    options = {"kappa_bounds": (59, 61), "draws": 500, "seed": 0}
    ours, theirs = (
        quietly(sio.fit_posterior, d, family="vmf", **options) for d in (blurred(exact, 0.1), exact)
    )
    assert ours.direction == pytest.approx(theirs.direction, abs=0.01)


@pytest.mark.parametrize("given", [0.1, 0.45])
def test_a_wrong_noise_is_reported(clean, given):
    data = blurred(clean, 0.2, noise=given) if given > 0.2 else blurred(clean, 0.14, noise=given)
    with pytest.warns(sio.SiolibWarning, match="does not fit noise of sd"):
        briefly(data)


def test_a_gross_error_is_named(clean):
    x = blurred(clean, 0.05).x.copy()
    x[7, 2] = 3
    with pytest.raises(sio.InputError, match=r"decision 7, item 2 breaks.*Noise of 0\.05 does not"):
        sio.Decisions(clean.programs, x, noise=0.05)
    with pytest.warns(sio.SiolibWarning, match="1 decision, most of all decision 7"):
        briefly(sio.Decisions(clean.programs, x, noise="estimate"))


@pytest.mark.parametrize(("sd", "noise"), [(0.02, 0.02), (0.4, 0.4), (0.3, "estimate")])
@pytest.mark.full
def test_the_robust_fit_sees_through_noise(sd, noise):
    programs, fresh = (sio.paper.design("i", 5, 1000, seed=seed) for seed in (1, 2))
    corrupted, hidden = sio.paper.corrupt(programs, TRUTH, 0.1, seed=0)
    fit = sio.fit_robust(blurred(corrupted, sd, noise=noise), seed=0)
    assert same(fresh.solve(fit.direction), fresh.solve(TRUTH)).mean() > 0.97
    assert fit.explained[np.isclose(hidden @ TRUTH, 1)].mean() > 0.97
    assert 0 < fit.delta < 0.12
    assert fit.noise == pytest.approx(sd, rel=0.1)
    table = fit.summary()
    scaled = TRUTH * fit.direction[fit._anchor] / TRUTH[fit._anchor]
    assert np.all((table["lower"] <= scaled + 1e-9) & (scaled - 1e-9 <= table["upper"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": "guess"}, "a standard deviation or 'estimate'"),
        ({"noise": np.nan}, "positive number"),
        ({"noise": [0.1, 0.2]}, "positive number"),
        ({"noise": 0.1, "resolution": 0.01}, "not both"),
    ],
)
def test_bad_noise_is_refused(clean, options, message):
    with pytest.raises(sio.InputError, match=message):
        sio.Decisions(clean.programs, clean.x, **options)


def test_what_cannot_use_noise_says_so(clean):
    with pytest.raises(sio.InputError, match="needs exact decisions"):
        sio.paper.algorithm3(blurred(clean, 0.1))
    strip = sio.LinearPrograms([[1, 1], [-1, -1]], [1, 1], bounds=(None, None))
    with pytest.raises(sio.InputError, match="no vertex"):
        sio.Decisions(strip, [[0.5, 0.4]], noise=0.1)
    with pytest.raises(sio.InputError, match="add a column 'budget'"):
        sio.read_decisions(sio.example("shoppers").drop(columns="budget"), noise=0.1)


@pytest.mark.parametrize("model", ["vmf", "robust"])
def test_the_command_line_takes_noise(model, tmp_path, capsys):
    table, path = sio.example("shoppers").head(900), tmp_path / "noisy.csv"
    table["quantity"] += 0.05 * np.random.default_rng(0).standard_normal(len(table))
    table.to_csv(path, index=False)
    assert main(["fit", str(path)]) == 2
    assert "--noise" in capsys.readouterr().err
    brief = ["--json", *["--max-sweeps", "200"] * (model == "vmf")]
    assert main(["fit", str(path), "--noise", "estimate", "--model", model, *brief]) in (0, 3)
    noise = json.loads(capsys.readouterr().out)["noise"]
    assert (noise if model == "robust" else noise["mean"]) == pytest.approx(0.05, rel=0.25)


def test_items_in_very_different_units():
    rng, size = np.random.default_rng(0), np.array([1, 1, 1e3, 1e3])
    prices, tastes = rng.uniform(0.5, 1.5, (2, 600, 4)) / size
    programs = sio.LinearPrograms.budget(prices, np.full(600, 2.0), upper=size)
    exact = sio.Decisions(programs, programs.solve(tastes))
    assert np.abs(blurred(exact, 0.01).nearest - exact.x).max() < 0.1


def test_one_typo_does_not_widen_what_is_explained(clean):
    x = blurred(clean, 0.05).x.copy()
    x[3, 0] = 100
    data = sio.Decisions(clean.programs, x, noise="estimate")
    assert data.explained_by(-TRUTH).mean() < 0.02
    assert np.array_equal(data[4:20].explained_by(TRUTH), data.explained_by(TRUTH)[4:20])


def test_an_objective_with_no_optimum_explains_nothing():
    diet = sio.LinearPrograms([[-1, -2]], [-2], sense="min")
    data = sio.Decisions(diet, [[0.03, 1.02]], noise=0.05)
    assert (data.explained_by([1, 1])[0], data.explained_by([1, -1])[0]) == (True, False)


@pytest.mark.parametrize("learner", [sio.online.FollowTheLeader, sio.online.RobustLeader])
def test_leaders_follow_the_nearest_vertices(clean, learner):
    exact = sio.Decisions(clean.programs[:100], clean.programs[:100].solve(np.abs(TRUTH)))
    (leader := learner(5)).update(blurred(exact, 0.03))
    assert leader.direction @ np.abs(TRUTH) > 0.99
