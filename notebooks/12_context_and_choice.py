# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,jupyter,-all
#     formats: ipynb,py:percent
#     notebook_metadata_filter: kernelspec,jupytext,-jupytext.text_representation
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What if the objective depends on the day, and on the offer? (Sections 5.2 and 5.3)
#
# A kiosk's customers want ice cream on hot days and soup on cold ones. An advert makes an item more
# tempting, and a higher price makes it less so. So far every hidden objective has come from one
# law, which would put all this down to chance, and forecast the same sales for July as for January.
#
# Economists have long modelled such effects for one small program, the choice of one item among
# several. We first see that their *choice models* are a special case of ours. Then we borrow their
# way of letting known facts shift the objective, use it on baskets under a budget, and meet their
# standard model on real purchases.
#
# As before, the unit vector $c$ has the von Mises-Fisher (vMF) density
# $f(c) \propto \exp(\eta \cdot c)$, where $\eta = \kappa\mu$. You need
# [the likelihood of a decision](02_model.ipynb) and
# [the Gibbs sampler](05_posterior_sampling.ipynb).

# %% tags=["parameters"]
T = 400  # small: 200
trials = 10  # small: 1
purchases = 2412  # small: 400
draws = None  # small: 50
seed = 0
figures = ""

# %%
import sys
from pathlib import Path

# The book's drawing code and baselines are in notebooks/helpers, wherever this was opened.
sys.path += [str(folder / "notebooks") for folder in (Path.cwd(), *Path.cwd().parents)]

# %%
import warnings

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

import siolib as sio
from helpers import plots
from helpers.chains import az, rank_plot
from helpers.drawings import choice as drawings
from helpers.tables import save_table
from siolib import vmf
from siolib.base.arrays import unit

warnings.showwarning = lambda message, *_: print(f"Warning: {message}")
rng, quiet = np.random.default_rng(seed), {"seed": seed, "progress": False}

# %% [markdown]
# ## A choice is a linear program
#
# Choosing one of $n$ brands, routes or hotels is the program
#
# $$\max c \cdot x \quad \text{subject to} \quad \sum_i x_i = 1, \quad 0 \le x \le 1.$$
#
# It takes item $i$ when $c_i \ge c_j$ for every $j$, and those inequalities are the choice's normal
# cone. With $\sum_i x_i = k$, it takes the $k$ largest $c_i$. So sorting solves it.


# %%
def draw(eta, rng, size=None):
    """An objective for each row of eta, or `size` of them for one eta."""
    return vmf.sample(rng, unit(eta), np.linalg.norm(eta, axis=-1), size or len(eta))


def best(c, k=1):
    """For each row of c, which items are among its k largest."""
    return c >= np.sort(c, axis=1)[:, [-k]]


def choose(k, n):
    return sio.LinearPrograms(A_eq=[np.ones(n)], b_eq=[k], bounds=(0, 1))


c = draw(np.array([2.0, 0, -2]), rng, 600)
assert all(np.allclose(best(c, k), choose(k, 3).solve(c)) for k in (1, 2))

# %% [markdown]
# Economists call $c_i$ the item's *utility*. In a *random utility model* it is a mean plus a random
# error, $c_i = u_i + \varepsilon_i$, and the person takes the item whose utility is highest. The
# law of the errors names the model.
#
# - In the *probit* they are normal.
# - In the *logit* of [McFadden (1974)](../docs/notation.md#bibliography) they are independent, and
#   follow the Gumbel law, $P(\varepsilon \le s) = \exp(-e^{-s})$.
#
# The logit is the standard, because its cones' masses have a formula, the *softmax* of $u$:
#
# $$P(i) = \frac{e^{u_i}}{\sum_j e^{u_j}} .$$

# %%
u = np.array([1.4, 0, -1.4])
gumbel = u + rng.gumbel(size=(100_000, 3))
assert np.allclose(best(gumbel).mean(axis=0), softmax(u), atol=0.01)

samples = {"vMF": c, "Logit": gumbel[:600], "Probit": rng.normal(u, 1.28, (600, 3))}
plots.show(drawings.in_three_cones(samples), figures, "cones")

# %% [markdown]
# Only differences between the $c_i$ matter, so we can draw three items in a plane. Each dot is an
# objective, coloured by its choice, and the lines divide the three cones. An item's *share*, its
# probability of being chosen, is the mass in its cone. The three models have the same cones, and
# differ only in the law of $c$.
#
# ### Does the law matter?
#
# Let the first of three items improve, while the second stays a little better than the third. We
# keep $\sum_i \eta_i = 0$, and find the shares by simulation. For the logit we take $u$
# proportional to $\eta$, with the scale that fits those shares best.


# %%
def shares(eta, k=1):
    """How often each item is among the k chosen."""
    return best(draw(eta, rng, 100_000), k).mean(axis=0)


gaps = np.linspace(-4, 4, 17)
etas = np.column_stack([gaps, np.full(17, 0.75), np.full(17, -0.75)])
etas -= etas.mean(axis=1, keepdims=True)
ours = np.array([shares(eta) for eta in etas])
(scale,) = minimize(lambda s: -np.sum(ours * log_softmax(s * etas, axis=1)), [1.0]).x
logit = softmax(scale * etas, axis=1)
plots.show(drawings.shares(gaps, {"vMF": ours, "Logit": logit}), figures, "against_the_logit")

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the shares are close, and vMF's ratio moves with the first item.
ratio = ours[:, 1] / ours[:, 2]
assert np.abs(ours - logit).max() < 0.08
assert ratio[-1] > 1.5 * ratio[0]

# %% [markdown]
# On the left, the two models' shares are within a few points. The right shows where they part. In
# the logit, $P(2) / P(3) = e^{u_2 - u_3}$, whatever the first item does. This is called
# *independence of irrelevant alternatives*. Under vMF the ratio moves, because a strong first item
# takes a larger part of the weaker rival's buyers. So neither law contains the other. It is the
# learning problem that they share.
#
# ### What choices cannot tell
#
# Adding one number to every $c_i$ changes no choice. So we cannot see the part of $\eta$ along
# $(1, 1, 1)$, which the picture left out. That part still changes how widely $c$ scatters, and so
# it trades off against the rest. Three items give only two free shares, from which to find three
# entries of $\eta$. These two laws choose alike, with very different $\kappa$.

# %% tags=["nbval-ignore-output"]
seen = np.array([1.0, 0, -1])
twins = [seen, 6 + 2.05 * seen]
table = pd.DataFrame([shares(eta) for eta in twins], index=np.linalg.norm(twins, axis=1).round(1))
table.set_axis(["Item 1", "Item 2", "Item 3"], axis=1).rename_axis("κ").round(2)

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the twins' shares agree.
assert np.ptp(table, axis=0).max() < 0.02

# %% [markdown]
# This is a failure of [identification](07_identification.ipynb): our pair is rounded, but no
# number of choices would tell exact twins apart. siolib therefore reports only differences between
# items. The logit has the same blind spot, and one usually sets the first item's $u_i$ to 0.
#
# ### What the program adds
#
# The program, and not the law of $c$, says how many items are taken. So a fit to single choices
# forecasts baskets of two with no further assumption. We check this where the truth is known. We
# fit 1,500 single choices among five items by [maximum likelihood](04_maximum_likelihood.ipynb),
# and forecast how often each item is in a basket of two.

# %% tags=["nbval-ignore-output"]
eta = np.array([2, 1, 0, -1, -2.0])
singles, _ = sio.paper.simulate(choose(1, 5)[[0] * 1500], eta, np.linalg.norm(eta), seed=rng)
found = sio.paper.maximum_likelihood(singles, seed=seed)
learned = found.kappa * found.direction
table = pd.DataFrame({"Forecast": shares(learned, 2), "Truth": shares(eta, 2)})
table.set_axis(range(1, 6)).rename_axis("Item").T.round(2)

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the forecast of baskets is near the truth.
assert np.ptp(table, axis=1).max() < 0.07

# %% [markdown]
# ## Letting known facts shift the objective
#
# A choice model is useful because its mean utilities depend on prices, adverts and the like. We can
# do the same for $\eta$, on any program.
#
# ### Two items and a thermometer
#
# Let the kiosk sell ice cream and soup, under the budget $x_1 + x_2 \le 1.5$. A known fact about a
# decision, such as the day's heat $z_t$ in degrees, is called its *context*. The simplest way to
# use it is to let $\eta$ move along a straight line:
#
# $$\eta_t = \alpha + \Gamma z_t, \qquad \alpha = (-2, 6), \quad \Gamma = (0.3, -0.25).$$
#
# So $\alpha$ is $\eta$ at zero degrees, and each degree adds $\Gamma$. Here $\Gamma$ is one column,
# and with more facts in $z_t$ it has a column for each. We move $\eta$ and not $\mu$ because any
# vector is a valid $\eta$, while $\mu$ would have to stay on the sphere.


# %%
def eta_at(z, coefficients):
    alpha, Gamma = coefficients[:2], coefficients[2:]
    return alpha + np.outer(z, Gamma)


program = sio.LinearPrograms.budget([1, 1], 1.5, upper=1)
true_line = np.array([-2, 6, 0.3, -0.25])
z = rng.uniform(0, 30, 400)
x = program.solve(draw(eta_at(z, true_line), rng))
plots.show(drawings.by_heat(eta_at([0, 15, 30], true_line), z, x), figures, "heat")

# %% [markdown]
# On the left, $\eta_t$ swings from soup to ice cream as the day warms. On the right is all that we
# get to see: each mark is one customer's decision, at that day's heat.
#
# A decision still says that its objective lay in its normal cone $\mathcal C_t$. The cone depends
# only on the program and the decision, so the context leaves it alone. What changes is the law
# under which we weigh the cone:
#
# $$\log L(\alpha, \Gamma) = \sum_t \log \int_{\mathcal C_t} f(c;\, \alpha + \Gamma z_t)\, dc .$$
#
# With two items, the integral is a sum over a grid on the circle. We climb $\log L$ to find the
# maximum-likelihood estimate of the coefficients, `likeliest`.

# %%
psi = np.radians(np.arange(0.5, 360))
circle = np.column_stack([np.cos(psi), np.sin(psi)])
in_cone = np.isclose(x[:, None], program.solve(circle)).all(axis=2)  # (decision, direction)


def log_L(coefficients):
    f = softmax(eta_at(z, coefficients) @ circle.T, axis=1)
    return np.log(np.sum(f * in_cone, axis=1)).sum()


likeliest = minimize(lambda coefficients: -log_L(coefficients) / len(z), np.zeros(4)).x

# %% [markdown]
# A grid will not do for many items, but the Gibbs sampler carries over. Each hidden $c_t$ moves
# within its cone, now under its own $\eta_t$. Then the coefficients move given all the $c_t$, which
# is a regression of the objectives on the context. `fit_posterior` does this when the decisions
# carry a `context`, with a [heavy-tailed prior](../docs/models.md) centred on zero. The posterior
# lies close to our maximum.


# %% tags=["nbval-ignore-output"]
def fit(data, family="vmf"):
    """With draws=None, it runs until it converges."""
    post = sio.fit_posterior(data, family=family, draws=draws, **quiet)
    assert post.converged or draws is not None
    return post


days = sio.Decisions(program, x, items=["ice cream", "soup"], context=z, context_names=["heat"])
small = fit(days).summary().assign(truth=true_line, likeliest=likeliest)
small[["truth", "likeliest", "mean", "sd"]].round(2)

# %% [markdown]
# ### The whole kiosk: context and features
#
# Now add tea, random prices and budgets, and adverts. An advert differs from the heat in that it
# belongs to one item. Such a fact is a *feature*, and we give it one coefficient, whichever item
# has it. Context and features together are the *covariates*:
#
# $$\eta_t = \alpha + F_t\, \beta + \Gamma z_t .$$
#
# The matrix $F_t$ has a row for each item and a column for each feature. Here it is one column,
# with 1 for each advertised item. The context needs a coefficient for each item, in $\Gamma$, since
# the same heat helps one item and hurts another.

# %%
items = ["ice cream", "tea", "soup"]
alpha, beta, Gamma = np.array([-2, 4, 7]), 2.0, np.array([0.35, 0, -0.3])


def objectives(adverts, heat, rng):
    return draw(alpha + beta * adverts + np.outer(heat, Gamma), rng)


def kiosk(T, rng):
    programs = sio.paper.design("i", 3, T, seed=rng)  # random prices, and a random budget
    adverts, heat = rng.random((T, 3)) < 0.3, rng.uniform(0, 30, T)
    x = programs.solve(objectives(adverts, heat, rng))
    names = {"items": items, "feature_names": ["advert"], "context_names": ["heat"]}
    return sio.Decisions(programs, x, features=adverts, context=heat, **names)


# %% tags=["nbval-ignore-output"]
data = kiosk(T, rng)
post = fit(data)
az.summary(post.to_arviz(), var_names=["intercept", "feature_coef", "context_coef"])

# %%
plots.show(rank_plot(post.to_arviz(), ["intercept"]))

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the posterior is near the maximum, and both fits find their true coefficients.
truth, table = np.array([*alpha, beta, *Gamma]), post.summary()
if draws is None:
    assert np.all(np.abs(small["mean"] - likeliest) < 0.75 * small["sd"])
    assert np.all(np.abs(small["mean"] - true_line) < 4 * small["sd"])
    assert np.all(np.abs(table["mean"] - truth) < 4 * table["sd"])

# %% [markdown]
# The chains agree. The first three rows estimate $\alpha = (-2, 4, 7)$, which is $\eta$ at zero
# degrees with no advert. Then come $\beta = 2$ for an advert, and $\Gamma = (0.35, 0, -0.3)$ for a
# degree.
#
# ### Forecasts for new days
#
# To forecast, we take coefficients from the posterior, form $\eta$ for the new day, draw an
# objective, and solve the program. Take one price list, with no adverts, and vary the heat.

# %% tags=["nbval-ignore-output"]
offer, heat = sio.LinearPrograms.budget([1.5, 1.2, 1.5], 2, upper=1), np.arange(0, 31, 3)
forecast = post.predict(offer, features=np.zeros((1, 3)), context=heat, draws=4000, **quiet)
real = np.array([offer.solve(objectives(0, np.full(4000, h), rng)).mean(axis=0) for h in heat])
plots.show(drawings.sales(heat, forecast, real), figures, "forecast")

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the forecasts are near the truth, and tea sells best on mild days.
assert np.abs(forecast.mean - real).max() < (0.12 if draws is None else 0.3)
assert real[5, 1] > max(real[0, 1], real[-1, 1])

# %% [markdown]
# Lines are the forecast's mean quantities, and dots are simulated from the truth. Look at tea. Its
# own coefficient of heat is zero, and yet its sales change with the heat, because it competes with
# the other items for one budget. The program supplies that effect, and we did not have to model it.
#
# ### What does ignoring the covariates cost?
#
# We take the [log score](00_quick_start.ipynb) of 400 new decisions under our fit, and under one
# that was not shown the covariates. Higher is better.

# %% tags=["nbval-ignore-output"]
fresh = kiosk(400, rng)
blind = fit(sio.Decisions(data.programs, data.x))
each = {
    "With covariates": post.log_score(fresh, **quiet),
    "Without": blind.log_score(sio.Decisions(fresh.programs, fresh.x), **quiet),
}
scores = sio.compare_fits(each, fresh)
save_table(scores, figures, "scores")
scores.round(3)

# %% [markdown]
# The difference, about 0.4, is many times its standard error. It means that with the covariates the
# decision made typically gets $e^{0.4} = 1.5$ times the probability.
#
# Do the 90 % credible intervals cover? We repeat the experiment ten times, and count how often they
# hold the true coefficients.


# %% tags=["nbval-ignore-output"]
def covered(number):
    rows = fit(kiosk(T, np.random.default_rng([seed, 1, number]))).summary()
    return np.mean((rows["lower"] < truth) & (truth < rows["upper"]))


coverage = pd.Series(map(covered, range(trials)))
table = pd.DataFrame({"mean": coverage.mean(), "se": coverage.sem()}, ["covered"])
save_table(table.rename_axis("measure"), figures, "coverage")
table.round(2)

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the covariates improve the score, and the intervals cover.
assert -scores.loc["Without", "difference"] > 3 * scores.loc["Without", "difference_se"]
if draws is None:
    assert 0.3 < -scores.loc["Without", "difference"] < 0.5
    assert coverage.mean() > 0.75

# %% [markdown]
# That is consistent with 0.9, though so few trials measure it only roughly.
#
# ## Real purchases: against the logit
#
# Households chose among four brands of yogurt. The data are from
# [Jain, Vilcassim and Chintagunta (1994)](../docs/notation.md#bibliography), as distributed in the
# R package Ecdat (GPL). The program is the same at every purchase, so price enters the objective,
# as a feature. In each model, brand $i$ then has $\alpha_i + \beta\, \text{price}_{ti}$ at purchase
# $t$, as its $\eta$ or as its mean utility.
#
# We hold out every fifth purchase, and fit vMF and siolib's default, the Gaussian family. On
# choices that is the probit, with correlated errors.

# %% tags=["nbval-ignore-output"]
bought = sio.read_decisions(sio.example("yogurt"))[:purchases]
prices, x = bought.programs.A_ub[:, 0], bought.x > 0
data = sio.Decisions(choose(1, 4), x, items=bought.items, features=prices, feature_names=["price"])
held_out = np.arange(len(data)) % 5 == 4
fits = {"vMF": fit(data[~held_out]), "Probit": fit(data[~held_out], "gaussian")}
az.summary(fits["vMF"].to_arviz(), var_names=["intercept", "feature_coef"])

# %%
plots.show(rank_plot(fits["vMF"].to_arviz(), ["feature_coef"]))

# %% [markdown]
# The logit needs no sampler. We maximise the mean of
#
# $$\log P(i \mid t) = u_{ti} - \log \sum_j e^{u_{tj}}, \qquad
#   u_{ti} = \alpha_i + \beta\, \text{price}_{ti},$$
#
# over the brands $i$ that were bought, and score all three on the held-out purchases.


# %% tags=["nbval-ignore-output"]
def log_P(coefficients):
    alpha, beta = np.append(0, coefficients[:3]), coefficients[3]
    return log_softmax(alpha + beta * prices, axis=1)[x]


fitted = minimize(lambda coefficients: -log_P(coefficients)[~held_out].mean(), np.zeros(4)).x
scores = sio.compare_fits(fits | {"Logit": log_P(fitted)[held_out]}, data[held_out], **quiet)
save_table(scores, figures, "yogurt_scores")
scores.round(3)

# %% [markdown]
# The scores are within 0.01 of each other. Do the models also agree about the brands? Their
# coefficients have different scales, but a ratio has units. The ratio
# $(\alpha_i - \alpha_1) / \beta$ is the discount, in cents an ounce, at which brand $i$ is as
# attractive as the first brand, Yoplait.

# %% tags=["nbval-ignore-output"]
discounts = {"Logit": fitted[:3] / fitted[3]}
for name, own in fits.items():
    constants, slope = own.draws["intercept"], own.draws["feature_coef"]
    discounts[name] = np.median((constants[..., 1:] - constants[..., :1]) / slope, axis=(0, 1))
discounts = pd.DataFrame(discounts, data.items[1:]).rename_axis("brand")
save_table(discounts, figures, "discounts")
discounts.round(1)

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the models score alike, and price the brands alike but for the rarest.
if draws is None:
    assert scores["difference"].abs().max() < 0.03
    assert np.allclose(discounts["vMF"], discounts["Logit"], rtol=0.3)
    assert discounts.agg(np.ptp, axis=1).idxmax() == data.items[x.sum(axis=0).argmin()]

# %% [markdown]
# They agree on Dannon, and are within a cent of each other on Weight Watchers. The largest gap is
# for Hiland, which is bought least. Its share lies in the tail of the law, where the shapes differ
# most.
#
# ## The answer, and its limits
#
# Let the covariates shift the objective's law, and keep the cones as they were. The coefficients
# are recovered, forecasts follow new contexts, and new decisions are predicted better.
#
# On the program that picks one item, this is a choice model, and predicts about as well as a logit.
# The logit is far quicker, and is the simpler tool for that case. What siolib adds is the same
# model for baskets, budgets and any other linear constraints.
#
# - The shift is linear. Add columns for curves and for interactions.
# - Under vMF, covariates change the length of $\eta_t$ as well as its direction. A customer with a
#   strong reason to buy one item therefore seems more certain about all of them.
# - These are causal effects only if the covariates were set independently of the customers. A
#   shop's prices seldom are.
# - No fit here lets households differ persistently. [The Gaussian family](14_gaussian_family.ipynb)
#   can, and the [case study on yogurt](case_studies/1_yogurt.ipynb) uses that.
# - Whether real customers choose baskets as they choose single items is an assumption. The
#   [case study on baskets](case_studies/4_baskets.ipynb) tests it.
#
# ## Exercises
#
# ### Exercise 1: a brand is withdrawn
#
# Under $\eta = (1, 0, -1)$, three items have the shares 0.59, 0.29 and 0.12. The first is
# withdrawn. What share does a logit that matches those numbers forecast for the second? Use `draw`
# and `best` to find the true share.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The logit keeps the ratio of the other two, so it forecasts $0.29 / (0.29 + 0.12) = 0.71$. The
# true share is the probability that $c_2 > c_3$, which is about 0.66. Those who preferred the first
# item split more evenly between the other two than the rest do, and the logit assumes that they
# split alike.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
c = draw(np.array([1.0, 0, -1]), rng, 400_000)
before, after = best(c).mean(axis=0), best(c[:, 1:]).mean(axis=0)
by_logit = before[1] / before[1:].sum()
print(f"The logit forecasts {by_logit:.2f}, and the true share is {after[0]:.2f}.")
assert np.allclose([*before, after[0]], [0.59, 0.29, 0.12, 0.66], atol=0.01)
assert after[0] < by_logit - 0.015

# %% [markdown]
# ### Exercise 2: the red bus and the blue bus
#
# Half of all travellers drive, and half take a red bus. A blue bus is added, the same in all but
# colour. What share should still drive? What do the logit and the von Mises-Fisher law forecast, if
# all three items get the same $u_i$ or $\eta_i$? What would a law of $c$ need, to get it right?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Nobody has a new reason to leave the car, so half should still drive. Both models treat the three
# items alike, and so give the car a third. They let the tastes for the two buses scatter
# separately, which gives the bus two chances to beat the car. A better law makes those two tastes
# nearly equal for each traveller. That is a correlation between coordinates of $c$, which the
# [probit](14_gaussian_family.ipynb) can have.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
laws = {
    "vMF": draw(np.ones(3), rng, 100_000),
    "Logit": rng.gumbel(size=(100_000, 3)),
    "Buses alike": rng.standard_normal((100_000, 2))[:, [0, 1, 1]],
}
cars = pd.DataFrame({name: best(c)[:, 0].mean() for name, c in laws.items()}, ["Car's share"])
assert np.allclose(cars, [1 / 3, 1 / 3, 1 / 2], atol=0.01)
cars.round(2)

# %% [markdown]
# ### Exercise 3: telling the twins apart
#
# Single choices could not separate the two laws in `twins`. Change one symbol in the program so
# that decisions can, and check by simulation.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Replace $\sum_i x_i = 1$ by $\sum_i x_i \le 1$. The customer may now buy nothing, and does so when
# every $c_i$ is negative, so the common level of the $c_i$ matters. Under the first law about one
# customer in ten walks away. Under the second almost nobody does.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
optional = sio.LinearPrograms.budget(np.ones(3), 1, upper=1)
away = [np.mean(optional.solve(draw(eta, rng, 50_000)).sum(axis=1) == 0) for eta in twins]
print(f"Buying nothing: {away[0]:.1%} under the first law, and {away[1]:.1%} under the second.")
assert 0.09 < away[0] < 0.12
assert away[1] < 0.001

# %% [markdown]
# ### Exercise 4: what is an advert worth in degrees?
#
# In the three-item kiosk, $\alpha = (-2, 4, 7)$, $\beta = 2$ and $\Gamma = (0.35, 0, -0.3)$. With
# no adverts, at what heat is a customer as likely to value ice cream above soup as below it? How
# far does an advert for ice cream move that point?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# When $\eta_1 = \eta_3$, swapping the two items leaves the law unchanged, so either is as likely to
# be the higher. Solving $-2 + 0.35 z = 7 - 0.3 z$ gives $z = 9 / 0.65 = 13.8$ degrees. An advert
# adds 2 on the left, and lowers that by $2 / 0.65 = 3.1$ degrees.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
for advert, degrees in ((0, 13.8), (1, 10.8)):
    c = objectives(np.array([advert, 0, 0]), np.full(100_000, degrees), rng)
    share = np.mean(c[:, 0] > c[:, 2])
    print(f"Advert {advert}, at {degrees} degrees, {share:.0%} prefer ice cream.")
    assert abs(share - 0.5) < 0.015

# %% [markdown]
# ### Exercise 5: the blind fit's κ
#
# With no adverts, find the heat at which customers differ most, and $\kappa$ on that day. Would you
# expect the fit `blind` to report a larger $\kappa$ or a smaller one? Check in
# `blind.draws["kappa"]`.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Customers differ most where $\kappa = |\alpha + \Gamma z|$ is least. That is at
# $z = -\alpha \cdot \Gamma / |\Gamma|^2 = 13.2$ degrees, where $\kappa = 5.7$. One might expect the
# blind fit to find an average of the days' values, which would be larger. It finds a smaller
# $\kappa$ than on any such day, because it must count the swing of $\mu$ between cold days and hot
# ones as scatter among customers.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
mildest = -alpha @ Gamma / (Gamma @ Gamma)
least, blind_kappa = np.linalg.norm(alpha + Gamma * mildest), blind.draws["kappa"].mean()
print(f"At {mildest:.1f} degrees κ is {least:.1f}. The blind fit finds {blind_kappa:.1f}.")
assert blind_kappa < least

# %% [markdown]
# ### Exercise 6: an advert that never changes
#
# Another kiosk advertises tea every day, and never anything else. Which coefficients can its sales
# not reveal, however many there are? Which forecasts would suffer?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The column $F_t$ is always $(0, 1, 0)$, so $\alpha_2$ and $\beta$ enter only through their sum.
# Adding a number to one and taking it from the other changes no $\eta_t$, and so no likelihood.
# Forecasts for days with the same advert are unharmed. A forecast of what happens when the advert
# stops, or moves to soup, would rest on the prior alone.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
tea = np.array([0, 1, 0])
rivals = {"True": (alpha, beta), "Rival": (alpha + 3 * tea, beta - 3)}
adverts = {"Advertised": tea, "Not advertised": 0 * tea}
of_tea = {name: [(a + b * F)[1] for F in adverts.values()] for name, (a, b) in rivals.items()}
of_tea = pd.DataFrame(of_tea, list(adverts)).rename_axis("Tea's η")
assert list(of_tea["True"] == of_tea["Rival"]) == [True, False]
of_tea.round(1)

# %% [markdown]
# ## Notes on the paper
#
# - Section 5.2 of [Birge, Li and Sun](../docs/notation.md#bibliography) remarks that posterior
#   sampling carries over when each decision comes with a context, and our runs bear that out. It
#   leaves open how the context enters the law. The linear shift of $\eta$, the features and the
#   priors are ours.
# - Section 5.3 observes that learning a choice model is the case of one row of ones with a
#   right-hand side of 1, and that their model extends it to several purchases. Both hold. The
#   remark is about the learning problem, and does not claim that the logit is a vMF model. The
#   experiments and the data are our additions.
