"""Decisions under known Gaussian laws, each with the truth that a fit's table should hold."""

from typing import NamedTuple

import numpy as np
from oracles import quietly
from scipy.optimize import brentq

import siolib as sio

MEAN, SD = np.array([1, 0.5, 0, 0.3, 0.8]), np.array([1, 0.5, 1.5, 1, 0.7])
PANEL_MEAN = np.array([0.6, 0, -0.2, -0.4])


class Planted(NamedTuple):
    data: sio.Decisions
    truth: dict  # by the rows of `table`
    options: dict = {}  # noqa: RUF012
    known: dict | None = None

    def fit(self, **options):
        return quietly(sio.fit_posterior, self.data, progress=False, **self.options | options)

    def table(self, post):
        table = quietly(post.coefficients, known=self.known) if self.known else post.summary()
        return table.loc[list(self.truth)].assign(truth=list(self.truth.values()))


def scaled(mean, sd):
    """The items' rows of a summary, whose variances average one."""
    return {f"x{i}": value for i, value in enumerate(mean / np.sqrt(np.mean(sd**2)))}


def plan(rng, T=200):
    """Five products share three resources, and each margin varies by 15 %."""
    margins = np.array([45, 80, 110, 60, 25.0])
    uses = [[3, 7, 8, 5, 2], [4, 5, 9, 3, 2], [1, 2, 2, 3, 1]]
    stocks, most = rng.uniform([60, 60, 20], [160, 160, 60], (T, 3)), rng.uniform(5, 20, (T, 5))
    plans = sio.LinearPrograms(A_ub=uses, b_ub=stocks, bounds=(0, most))
    data = sio.Decisions(plans, plans.solve(rng.normal(margins, 0.15 * margins, (T, 5))))
    return Planted(data, {f"x{i}": margins[i] for i in range(1, 5)}, known={"x0": 45})


def panel(rng, people=15, each=30, sd=(1, 1, 1, 1)):
    mean, who = PANEL_MEAN, np.arange(people).repeat(each)
    choice = sio.LinearPrograms(A_eq=np.ones((1, 4)), b_eq=[1])
    x = choice.solve(mean + rng.normal(size=(people, 4))[who] + rng.normal(0, sd, (len(who), 4)))
    return Planted(sio.Decisions(choice, x, groups=who), scaled(mean, np.array(sd)))


def uneven_panel(rng):
    """Its items vary by different amounts, as those of the baskets do."""
    return panel(rng, sd=SD[:4])


def budgets(rng, T, whole=0):
    prices, money = rng.uniform(1, 2, (T, 5)), rng.uniform(1 + whole, 5, T)
    return sio.LinearPrograms.budget(prices, money, upper=1, integrality=whole)


def baskets(rng, T=30, whole=0):
    programs = budgets(rng, T, whole)
    x = programs.solve(rng.normal(MEAN, SD, (T, 5)))
    return Planted(sio.Decisions(programs, x), scaled(MEAN, SD))


def knapsacks(rng, T=200):
    return baskets(rng, T, whole=1)


def diminishing(rng, T=300):
    """A budget is spent on three goods, each until its margin for the money is the same."""
    mean, sd = np.array([2.5, 2, 1.5]), np.array([0.8, 1, 1.2])
    q, gamma = np.array([1.5, 1, 0.8]), np.array([1, 2, 0.7])
    prices, money = rng.uniform(0.5, 2, (T, 3)), rng.uniform(2, 10, T)

    def basket(c, price, budget):
        def demand(rate):
            return gamma * np.expm1(np.maximum(c - rate * price, 0) / q)

        rate = brentq(lambda rate: demand(rate) @ price - budget, -50, 50, xtol=1e-14)
        return demand(rate)

    x = list(map(basket, rng.normal(mean, sd, (T, 3)), prices, money))
    data = sio.Decisions(sio.LinearPrograms(A_eq=prices[:, None], b_eq=money[:, None]), x)
    return Planted(data, scaled(mean, sd), {"returns": "diminishing"})


def survey(rng, T=1500):
    """Whoever buys the first item is sampled a fifth as often, and has five times the weight."""
    programs = budgets(rng, T)
    x = programs.solve(rng.normal(MEAN, SD, (T, 5)))
    chances = np.where(x[:, 0] > 0, 0.2, 1.0)
    data = sio.Decisions(programs, x, weights=1 / chances)[rng.random(T) < chances]
    return Planted(data, scaled(MEAN, SD))


def tastes(rng, people=60, each=8):
    """Everybody dislikes a price, some of them hardly, and their hurry differs."""
    who = np.arange(people).repeat(each)
    offers = rng.uniform(1, 4, (len(who), 3, 2))
    own = rng.normal([-1, -0.6], [0.6, 0.4], (people, 2))
    own[:, 0] = -np.abs(own[:, 0])
    choice = sio.LinearPrograms(A_eq=np.ones((1, 3)), b_eq=[1])
    x = choice.solve(np.einsum("tnp,tp->tn", offers, own[who]) + rng.normal(size=(len(who), 3)))
    data = sio.Decisions(choice, x, features=offers, feature_names=["price", "time"], groups=who)
    options = {"intercepts": False, "random": ["price", "time"], "signs": {"price": -1}}
    return Planted(data, {"feature_time": -0.6}, options)


def metered(rng, T=150):
    programs = budgets(rng, T)
    x = programs.solve(rng.normal(MEAN, SD, (T, 5))) + rng.normal(0, 0.1, (T, 5))
    return Planted(sio.Decisions(programs, x, noise="estimate"), scaled(MEAN, SD) | {"noise": 0.1})


def rankings(rng, T=200):
    ranks = 1 + np.argsort(-rng.normal(MEAN, 1, (T, 5))).argsort()
    return Planted(sio.Decisions.from_rankings(ranks), scaled(MEAN - MEAN.mean(), np.ones(5)))


def in_tiers(values, tiers, shown=True):
    """Ranks of the items shown, where `tiers` gives the rank that each place is reported as."""
    places = np.where(shown, -values, np.inf).argsort().argsort()
    return np.where(shown, np.resize(tiers, values.shape[1])[places], np.nan)


def best_worst(rng, T=300, tiers=(1, 2, 2, 4)):
    """Each person sees as many of the five items as there are places in `tiers`."""
    shown = rng.random((T, 5)).argsort() < len(tiers)
    ranks = in_tiers(rng.normal(MEAN, SD, (T, 5)), tiers, shown)
    return Planted(sio.Decisions.from_rankings(ranks, shown=shown), scaled(MEAN - MEAN.mean(), SD))


def pairs(rng, T=600):
    return best_worst(rng, T, (1, 2))


def best_two(rng, T=200):
    """Degenerate vertices, whose cones have six facets in four dimensions."""
    programs = sio.LinearPrograms(A_eq=np.ones((1, 5)), b_eq=[2], bounds=(0, 1))
    offers = rng.normal(size=(T, 5))
    x = programs.solve(rng.normal(MEAN + 0.7 * offers, 1))
    data = sio.Decisions(programs, x, features=offers)
    return Planted(data, scaled(MEAN - MEAN.mean(), np.ones(5)))


def choices(rng, T=200):
    choice = sio.LinearPrograms(A_eq=np.ones((1, 4)), b_eq=[1])
    return Planted(sio.Decisions(choice, choice.solve(rng.normal(MEAN[:4], 1, (T, 4)))), {})
