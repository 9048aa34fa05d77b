"""The sampler against quadrature and simulation-based calibration, each with negative controls."""

from unittest import mock

import numpy as np
import pytest
from exactness import DESIGNS, calibration, exact, worst_moment
from oracles import SIZES, quietly, sized, unit

import siolib as sio
from siolib.cones.cone import Cone
from siolib.cones.packing import pack


def with_wrong_cones(data, **options):
    """Takes one basis of a degenerate cone for all of it, and lets other cones lose a facet."""

    def spoilt(cone):
        if cone.tableau.size:
            return Cone(cone.rays[: cone.rank], cone.lines, cone.interior)
        return Cone(cone.rays[:-1], np.vstack([cone.lines, cone.rays[-1:]]), cone.interior)

    def packed(cones, *shape):
        return pack([(spoilt(cone), rows) for cone, rows in cones], *shape)

    with mock.patch("siolib.sampling.hidden.pack", packed):
        return exact(data, **options)


def ignoring_the_data(data, kappa_bounds, chains, draws, seed):
    rng = np.random.default_rng(seed)
    mu = unit(rng.standard_normal((chains, draws, len(data.items))))
    return mu, rng.uniform(*kappa_bounds, (chains, draws))


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("n", [2, 3])
@pytest.mark.parametrize(("name", "m"), [*DESIGNS, ("equality", 0), ("choice", 0), ("free", 0)])
def test_the_posterior_matches_quadrature(name, m, n, size):
    assert worst_moment(exact, name, m, n, size) < 1


@pytest.mark.parametrize("size", SIZES)
def test_the_default_prior_matches_quadrature(size):
    assert worst_moment(exact, "i", 1, 2, size, kappa_bounds=None) < 1


@pytest.mark.parametrize("n", [2, 3])
@pytest.mark.parametrize("name", ["i", "iii"])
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


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(("name", "m"), DESIGNS)
def test_calibration(name, m, size):
    p_value = calibration(exact, name, m, size)
    print(f"\ncalibration, design ({name}), m = {m}: p = {p_value:.2g}")
    assert p_value > 1e-3


@pytest.mark.parametrize(("design", "size"), sized(DESIGNS[4:5], [*DESIGNS[:4], DESIGNS[5]]))
@pytest.mark.parametrize("sampler", [with_wrong_cones, ignoring_the_data])
def test_calibration_catches_a_wrong_sampler(sampler, design, size):
    name, m = design
    p_value = calibration(sampler, name, m, size)
    print(f"\n{sampler.__name__}, design ({name}), m = {m}: p = {p_value:.2g}")
    assert p_value < 1e-3
