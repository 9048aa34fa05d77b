"""What a fit by moments answers, against closed forms."""

from functools import cache

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest
from scipy.special import ndtr, ndtri
from scipy.stats import norm

import siolib as sio

QUIET = {"seed": 0, "progress": False}
BOX = sio.LinearPrograms([[1, 1]], [9], bounds=(0, 1))
T = 2000


@cache
def probit():
    """Two items that are taken or left separately, with much of their noise in common."""
    rng = np.random.default_rng(0)
    z = rng.multivariate_normal([0.8, 0.4], [[1, 0.9], [0.9, 1]], T)
    data = sio.Decisions(BOX, BOX.solve(z), items=["a", "b"])
    means = ndtri(data.x.mean(axis=0))
    covariance = np.cov(data.x.T) / T / np.outer(norm.pdf(means), norm.pdf(means))
    return data, sio.fit_moments(data, **QUIET), means, covariance


def cheaper(c, prices):
    """A solver that takes only positive values, and spends a budget of 1 on one item."""
    assert c.min() > 0
    return np.eye(2)[np.argmax(c / prices)] / prices


@cache
def lognormal():
    """The first item's median value is twice the second's, and their logs have the sd 0.5."""
    rng = np.random.default_rng(0)
    prices = np.column_stack([rng.lognormal(np.log(2), 0.7, T), np.ones(T)])
    programs = sio.LinearPrograms.budget(prices, 1)
    ad = rng.normal(size=(T, 2, 1))
    x = programs.solve(rng.lognormal(np.log([2, 1]) + 0.3 * ad[..., 0], 0.5))
    data = sio.Decisions(programs, x, items=["a", "b"], features=ad, feature_names=["ad"])
    return data, sio.fit_moments(data, family="lognormal", solves=40, **QUIET), prices[:, 0]


def first_chances(fit, prices, ad):
    """(draw, program) That a lognormal objective takes the first item."""
    gaps = -np.diff(fit.draws["intercept"][0]) + fit.draws["feature_coef"][0] * -np.diff(ad).T
    return ndtr((gaps - np.log(prices)) / (np.sqrt(2) * fit.draws["sd"].T))


def test_the_draws_have_the_whole_covariance_of_the_estimate():
    _, fit, means, covariance = probit()
    draws = fit.draws["intercept"][0]
    assert np.array_equal(draws[0], fit.summary()["estimate"])
    assert covariance[0, 1] > 0.5 * covariance[0, 0]
    assert np.cov(draws.T) == pytest.approx(covariance, rel=0.25)

    gradient = np.array([-means[1] / means[0] ** 2, 1 / means[0]])
    sd = fit.coefficients(per="a").loc["b", "sd"]
    assert sd == pytest.approx(np.sqrt(gradient @ covariance @ gradient), rel=0.15)
    assert sd < 0.85 * np.sqrt(gradient**2 @ np.diag(covariance))  # as standard errors alone give


def test_expected_quantities_have_the_binomial_interval():
    data, fit, _, _ = probit()
    table = sio.what_if(fit, BOX, **QUIET)
    shares = data.x.mean(axis=0)
    errors = np.sqrt(shares * (1 - shares) / T)
    assert np.all(np.abs(table["mean"] - shares) < 0.6 * errors)
    assert (table["upper"] - table["lower"]).to_numpy() == pytest.approx(3.29 * errors, rel=0.25)


def test_gaussian_scores_are_the_probit_s_and_the_check_sees_what_it_lacks():
    data, fit, means, _ = probit()
    expected = np.log(ndtr((2 * data.x - 1) * means)).sum(axis=1)
    assert fit.log_score(data) == pytest.approx(expected, abs=0.05)
    table = sio.check_fit(fit, data, **QUIET)
    assert list(table[table["flagged"]]["check"]) == ["together"]


def test_lognormal_scores_and_what_if_tables_match_the_closed_form():
    data, fit, prices = lognormal()
    chances = first_chances(fit, prices[:20], data.features[:20, :, 0])
    expected = np.where(data.x[:20, 0] > 0, chances, 1 - chances).mean(axis=0)
    assert fit.log_score(data[:20]) == pytest.approx(np.log(expected), abs=0.15)

    table = sio.what_if(fit, data[:20], sio.Change("price", "a", times=1.5), **QUIET)
    change = (chances - first_chances(fit, 1.5 * prices[:20], data.features[:20, :, 0])).mean(1)
    ends = [change.mean(), *np.quantile(change, [0.05, 0.95])]
    found = table.iloc[3][["change", "change_lower", "change_upper"]].to_numpy(float)
    assert found == pytest.approx(ends, abs=0.7 * change.std())
    assert not sio.check_fit(fit, data[:500], **QUIET)["flagged"].any()


def test_lognormal_real_units_are_median_values():
    _, fit, _ = lognormal()
    table = fit.coefficients(known={"b": 3})
    assert list(table.index) == ["a", "b"]
    assert table["median"].to_numpy() == pytest.approx([6, 3], rel=0.08)
    with pytest.raises(sio.InputError, match="a feature multiplies"):
        fit.coefficients(per="ad")
    ranks = 1 + np.random.default_rng(0).normal(size=(100, 3)).argsort()
    ranked = sio.fit_moments(sio.Decisions.from_rankings(ranks), family="lognormal", **QUIET)
    with pytest.raises(sio.InputError, match="any power of a lognormal"):
        ranked.coefficients(per="x0")


def test_what_only_a_count_could_give_is_refused_with_the_reason():
    data, fit, _ = lognormal()
    with pytest.raises(sio.InputError, match="no likelihood for each draw: in logs"):
        fit.to_arviz(data[:3], progress=False)
    between = sio.Decisions(data.programs[0], data.x[0] / 2, features=data.features[:1])
    with pytest.raises(sio.InputError, match="None of 100,000 simulated decisions equals"):
        fit.log_score(between)


def test_no_question_gives_a_solver_a_negative_coefficient(tmp_path):
    data, _, prices = lognormal()
    instances = np.column_stack([prices, np.ones(T)])[:100]
    data = sio.Decisions(sio.SolverPrograms(cheaper, instances), data.x[:100])
    fit = sio.fit_moments(data, family="lognormal", solves=40, **QUIET)
    assert sio.what_if(fit, data[:2], simulations=1, **QUIET)["mean"].all()
    assert fit.log_score(data[:1]) < 0
    sio.write_report(fit, data[:20], tmp_path / "r.html", per="x1", **QUIET)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert (page.count("<img"), "real units" in page, "R-hat" in page) == (2, True, False)


def test_a_graph_without_intercepts_is_asked_and_drawn():
    rng = np.random.default_rng(0)
    graph = nx.grid_2d_graph(9, 9).to_directed()
    nx.set_edge_attributes(graph, {edge: rng.normal() for edge in graph.edges}, "hill")
    paths = []
    for _ in range(150):
        for edge in graph.edges.values():
            edge["cost"] = rng.lognormal(0.5 * edge["hill"], 0.6)
        paths.append(nx.shortest_path(graph, (0, rng.integers(9)), (8, rng.integers(9)), "cost"))
    data = sio.Decisions.from_routes(graph, paths, features=["hill"])
    fit = sio.fit_moments(data, family="lognormal", intercepts=False, **QUIET)
    busy = data.items[data.x[0].argmax()]
    table = sio.what_if(fit, data[:1], sio.Change("hill", busy, plus=3), simulations=4000, **QUIET)
    assert table[table["item"] == busy]["change"].iloc[1] < 0
    figure = fit.plot()
    plt.close(figure)
    assert figure.get_figheight() < 5
