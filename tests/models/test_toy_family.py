"""A family from outside siolib, in this one file, gets all that the built-in ones do."""

import json
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import h5py
import matplotlib.pyplot as plt
import numpy as np
import pytest
from oracles import even_points, leads_to, quietly, unit

import siolib as sio
from siolib.cli import main
from siolib.models.family import Family, register
from siolib.models.law import Law, pooled
from siolib.models.model import Model
from siolib.models.predictive import Predictive
from siolib.sampling.sampler import Sampler

# The family: each objective is N(m, I), and m has the prior N(0, PRIOR I).
PRIOR = 4.0


class Chain(Sampler):
    def __init__(self, data, rng):
        self.cones, self.rng = data._cones, rng
        self.mean, self.c = rng.standard_normal(data.problem.n), np.empty(data.x.shape)
        for cone, rows in self.cones:
            self.c[rows] = cone.rays.sum(axis=0)

    def sweep(self):
        """A proposal from the law itself is accepted exactly when it is in the cone."""
        proposed = self.mean + self.rng.standard_normal(self.c.shape)
        inside = self.cones.hold(unit(proposed))
        self.c[inside] = proposed[inside]
        precision = len(self.c) + 1 / PRIOR
        self.mean = self.rng.normal(self.c.sum(axis=0) / precision, precision**-0.5)

    def row(self):
        return self.mean


class Normals(Predictive):
    def __init__(self, means):
        self.means, (self.count, self.n) = means, means.shape

    def sample(self, rng, chosen, shared_seed):
        return self.means[chosen] + rng.standard_normal((len(chosen), self.n))

    def estimate(self, rng, cone, target):
        hits = cone.contains(unit(self.sample(rng, rng.integers(self.count, size=40_000), 0)))
        return np.log(hits.mean()), hits.sum() ** -0.5


@dataclass(frozen=True, eq=False)
class WhiteLaw(Law):
    family = "white"
    dimensions: ClassVar = {"mean": ("item",)}

    def typical(self, draws):
        return draws["mean"]

    def predictive(self, draws, problems):
        normals = Normals(problems.problem.sign * pooled(draws["mean"]))
        return lambda t: normals


class WhiteModel(Model):
    about = "each item has the variance one"

    def __init__(self, data, null_space):
        self.data, self.law = data, WhiteLaw(null_space)
        self.work, self.width = 100 * data.x.size, data.problem.n

    def chain(self, rng):
        return Chain(self.data, rng)

    def draws(self, rows):
        return {"mean": self.data.problem.sign * rows}


ASSUMPTION = "Each decision has a c of its own, from a normal law with independent items."
register(Family("white", "white-noise", ASSUMPTION, WhiteModel, WhiteLaw.restore))

# That is all of it. The rest are its tests.
STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    programs = sio.LinearPrograms.budget(rng.uniform(1, 2, (30, 2)), 1.5, upper=1)
    return sio.Decisions(
        programs, programs.solve(rng.normal([1, 0.3], 1, (30, 2))), items=["a", "b"]
    )


@pytest.fixture(scope="module")
def fit(data):
    return quietly(sio.fit_posterior, data, family="white", chains=2, draws=1500, seed=0)


@pytest.fixture(scope="module")
def exact(data):
    """The posterior of m on a grid, and the predictive probability of each decision."""
    grid = np.stack(np.meshgrid(*[np.linspace(-1.5, 3, 46)] * 2), axis=-1).reshape(-1, 2)
    circle, radii = even_points(2, 720), np.arange(0.05, 8, 0.1)
    along = grid @ circle.T
    density = sum(r * np.exp(r * along - r * r / 2) for r in radii)
    masses = density @ leads_to(data, circle).T / density.sum(axis=1, keepdims=True)
    weights = masses.prod(axis=1) * np.exp(-np.sum(grid**2, axis=1) / (2 * PRIOR))
    return weights @ grid / weights.sum(), weights @ masses / weights.sum()


def test_it_fits_scores_and_forecasts_as_quadrature_does(fit, data, exact):
    mean, chances = exact
    assert fit.family == "white"
    assert repr(fit).startswith("White-noise objective from 30 decisions")
    assert fit.summary()["mean"].to_numpy() == pytest.approx(mean, abs=0.08)
    assert fit.direction == pytest.approx(unit(mean), abs=0.08)
    assert fit.log_score(data) == pytest.approx(np.log(chances), abs=0.15)
    repeats = np.isclose(fit.predict(data, draws=3000, seed=0).draws, data.x).all(axis=2)
    assert repeats.mean(axis=0) == pytest.approx(chances, abs=0.05)


def test_it_answers_questions(fit, data):
    dearer = sio.Change("price", "a", times=2)
    table = sio.what_if(fit, data, dearer, simulations=24_000, seed=0)
    assert table["change_upper"].iloc[2] < 0 < table["change_lower"].iloc[3]
    assert fit.coefficients(per="a").loc["a", "median"] == pytest.approx(1)
    assert fit.to_arviz().posterior["mean"].dims == ("chain", "draw", "item")
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)


def test_it_is_saved_in_a_format_that_earlier_releases_refuse(fit, data, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = sio.load(tmp_path / "fit.nc")
    assert repr(loaded) == repr(fit)
    assert np.array_equal(loaded.log_score(data[:3]), fit.log_score(data[:3]))
    with h5py.File(tmp_path / "fit.nc", "r+") as file:
        own = file["siolib"].attrs
        assert own["format_version"] == 2
        own["about"] = json.dumps(json.loads(own["about"]) | {"family": "unheard of"})
    with pytest.raises(sio.InputError, match=r"family 'unheard of'.*Import the module"):
        sio.load(tmp_path / "fit.nc")


def test_format_2_opens():
    """The file must never be rewritten: it stands for those that users hold."""
    post = sio.load(STORED / "format-2.nc")
    assert (post.family, post.items, post.draws["mean"].shape) == ("white", ["a", "b"], (2, 20, 2))
    assert post.direction == pytest.approx([0.9447775, 0.3277125], abs=1e-6)


def test_it_gets_a_report_with_a_figure_and_a_check(fit, data, tmp_path):
    figures = plt.get_fignums()
    sio.write_report(fit, data, tmp_path / "report.html", seed=0)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ASSUMPTION in page
    assert "The predictive check flags nothing" in page
    assert page.count("<img") == 2
    assert plt.get_fignums() == figures


def test_the_command_line_offers_it(tmp_path, capsys):
    sio.example("shoppers")[:60].to_csv(tmp_path / "s.csv", index=False)
    options = ["--model", "white", "--max-sweeps", "30", "--json", "--seed", "0"]
    assert main(["fit", str(tmp_path / "s.csv"), *options]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["model"], len(result["coefficients"])) == ("white", 6)


def test_what_it_does_not_model_is_never_dropped_in_silence(data):
    def fit_with(**more):
        more = sio.Decisions(data.programs, data.x, **more)
        return sio.fit_posterior(more, family="white", chains=1, draws=1)

    with pytest.raises(sio.InputError, match="have noise, and the white-noise family takes none"):
        fit_with(noise=0.1)
    with pytest.raises(sio.InputError, match="have covariates"):
        fit_with(context=np.arange(30))
    with pytest.raises(sio.InputError, match="have groups, and the white-noise family does not"):
        fit_with(groups=np.arange(30) % 3)
    with pytest.raises(sio.InputError, match="'vmf' is taken"):
        register(Family("vmf", "mine", ASSUMPTION, WhiteModel, WhiteLaw.restore))
