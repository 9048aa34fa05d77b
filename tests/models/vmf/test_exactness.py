"""The sampler against quadrature and simulation-based calibration, each with negative controls."""

from unittest import mock

import numpy as np
import pytest
from exactness import DESIGNS, REPLICATIONS, calibration, exact, label, worst_moment
from oracles import SIZES, quietly, sized, slow, unit

import siolib as sio
from siolib.cones.cone import Cone
from siolib.cones.packing import pack


def with_wrong_cones(data, **options):
    """Takes one basis of a degenerate cone for all of it, and lets other cones lose a facet."""

    def spoilt(cone):
        if cone.tableau.size:
            return Cone(cone.rays[: cone.rank], cone.lineality, cone.interior)
        return Cone(cone.rays[:-1], np.vstack([cone.lineality, cone.rays[-1:]]), cone.interior)

    def packed(cones, *shape):
        return pack([(spoilt(cone), rows) for cone, rows in cones], *shape)

    with mock.patch("siolib.hidden.objectives.pack", packed):
        return exact(data, **options)


def ignoring_the_data(data, kappa_bounds, chains, draws, seed):
    rng = np.random.default_rng(seed)
    mu = unit(rng.standard_normal((chains, draws, len(data.items))))
    return mu, rng.uniform(*kappa_bounds, (chains, draws))


KINDS = [*DESIGNS, ("equality", 0), ("choice", 0), ("free", 0)]
QUICK = [(*kind, n) for kind in KINDS for n in (2, 3) if kind != ("choice", 0)]
CALIBRATED = sized([("iii", 1)], [design for design in DESIGNS if design != ("iii", 1)])


@pytest.mark.parametrize(("case", "size"), sized(QUICK, [("choice", 0, 2), ("choice", 0, 3)]))
def test_the_posterior_matches_quadrature(case, size, record):
    name, m, n = case
    gap = worst_moment(exact, name, m, n, size)
    record("quadrature", label(name, m), **{f"gap n={n}": gap})
    assert gap < 1


@pytest.mark.parametrize("size", SIZES)
def test_the_default_prior_matches_quadrature(size):
    assert worst_moment(exact, "i", 1, 2, size, kappa_bounds=None) < 1


@pytest.mark.parametrize(("name", "n"), [("i", 2), slow("i", 3), slow("iii", 2), ("iii", 3)])
@pytest.mark.parametrize("sampler", [with_wrong_cones, ignoring_the_data])
def test_quadrature_catches_a_wrong_sampler(sampler, name, n):
    def for_longer(data, draws, **options):  # cones that have lost a facet mix slowly
        return sampler(data, draws=3 * draws, **options)

    assert worst_moment(for_longer, name, 1, n, "small") > 2


@pytest.mark.full  # the notebook on sampling has a quicker comparison
def test_algorithm_3_matches_quadrature():
    def algorithm3(data, draws, **options):
        steps = {"mu_step": 0.3, "kappa_step": 3.0, "iterations": 2 * draws}
        post = quietly(sio.paper.algorithm3, data, **steps, **options)
        return post.draws["mu"], post.draws["kappa"]

    assert worst_moment(algorithm3, "ii", 1, 2, "small") < 1


@pytest.mark.parametrize(("design", "size"), CALIBRATED)
def test_calibration(design, size, record):
    p_value = calibration(exact, *design, size)
    record("calibration", label(*design), p=p_value, replications=REPLICATIONS[size])
    assert p_value > 1e-3


@pytest.mark.parametrize(("design", "size"), CALIBRATED)
@pytest.mark.parametrize(
    ("fault", "sampler"),
    [("wrong cone", with_wrong_cones), ("no data", ignoring_the_data)],
    ids=["wrong cone", "no data"],
)
def test_calibration_catches_a_wrong_sampler(fault, sampler, design, size, record):
    p_value = calibration(sampler, *design, size)
    record("control", f"{fault} {label(*design)}", p=p_value, replications=REPLICATIONS[size])
    assert p_value < 1e-3
