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
# # Is a choice model a special case?
#
# A *choice model* predicts which one of several items a person will take: a brand, a route, a
# hotel. Such models have long been fitted in economics and marketing, usually with no mention of
# linear programs. Yet choosing one of $n$ items is the linear program
#
# $$\max c \cdot x \quad \text{subject to} \quad \sum_i x_i = 1, \quad x \ge 0,$$
#
# whose solution takes the item with the largest $c_i$. So this book's method applies, and we can
# test it against the standard one on real purchases. You need [normal cones](2_model.ipynb), and
# for the last part [features](5_2_context.ipynb). As before, $c$ is a unit vector with the von
# Mises-Fisher density $f(c) \propto \exp(\eta \cdot c)$, where $\eta = \kappa\mu$ is the
# concentration times the mean direction. The symbols are on the
# [notation page](../docs/notation.md).

# %% tags=["parameters"]
purchases = 800  # full: 2412
seed = 0
figures = ""

# %%
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

import siolib as sio
from helpers import plots
from helpers.tables import save_table
from siolib import vmf
from siolib.base.arrays import unit

rng, small_rng = np.random.default_rng(seed), np.random.default_rng([seed, 1])

# %% [markdown]
# ## Three items, three cones
#
# Item $i$ is chosen when $c_i \ge c_j$ for every $j$, and those inequalities are its normal cone.
# The same holds for choosing $k$ items, with $\sum_i x_i = k$ and $0 \le x \le 1$: the solution
# takes the $k$ largest $c_i$. Sorting and solving the program give the same decisions.


# %%
def draw(eta, size, rng):
    return vmf.sample(rng, unit(eta), np.linalg.norm(eta), size)


def best(c, k=1):
    """For each row of c, which items are among its k largest."""
    return c >= np.sort(c, axis=1)[:, [-k]]


def choose(k, n):
    return sio.LinearPrograms(A_eq=[np.ones(n)], b_eq=[k], bounds=(0, 1))


c = draw(np.array([2.0, 0, -2]), 600, small_rng)
assert all(np.allclose(best(c, k), choose(k, 3).solve(c)) for k in (1, 2))

# %% [markdown]
# The standard choice model is the *logit* of [McFadden (1974)](../docs/bibliography.md). It gives
# each item a *utility* $u_i$, and chooses item $i$ with probability
#
# $$P(i) = \frac{e^{u_i}}{\sum_j e^{u_j}} .$$
#
# This formula, the *softmax* of $u$, has the same linear program behind it. Let
# $c_i = u_i + \varepsilon_i$, where the $\varepsilon_i$ are independent and follow the *Gumbel*
# law, $P(\varepsilon \le s) = \exp(-e^{-s})$. Then $c_i$ is the largest with just that probability,
# as a simulation confirms.

# %%
u = np.array([1.4, 0, -1.4])
gumbel = u + small_rng.gumbel(size=(100_000, 3))
assert np.allclose(best(gumbel).mean(axis=0), softmax(u), atol=0.01)

# %% tags=["drawing"] jupyter={"source_hidden": true}
# Drawing: objectives under both laws, seen along the direction (1, 1, 1).
spokes = np.radians([90, 210, 330])
flat = np.column_stack([np.cos(spokes), np.sin(spokes)])
figure, panels = plots.panels(2)
clouds = {"Von Mises-Fisher": (c, 1.4), "Logit": (gumbel[:600], 7)}
for axes, (name, (cloud, reach)) in zip(panels, clouds.items(), strict=True):
    for i in range(3):
        axes.plot(*(cloud[best(cloud)[:, i]] @ flat).T, ".", markersize=3, label=f"Item {i + 1}")
        axes.plot(*np.outer([0, -2 * reach], flat[i]).T, color="black", linewidth=0.8)
    axes.set(aspect="equal", title=name, xlim=(-reach, reach), ylim=(-0.8 * reach, 1.1 * reach))
    axes.set(xlabel="$(c_3 - c_2)\\, \\sqrt{3} / 2$", ylabel="$c_1 - (c_2 + c_3) / 2$")
figure.legend(*axes.get_legend_handles_labels(), frameon=False, markerscale=3, loc="outside right")
plots.show(figure)

# %% [markdown]
# Only differences between the $c_i$ matter, so we can draw three items in a plane. Each dot is an
# objective, coloured by its choice, and the lines divide the three cones. An item's *share*, its
# probability of being chosen, is the part of the cloud in its cone. The two models have the same
# cones, and differ only in the shape of the cloud.
#
# ## Does the shape matter?
#
# Let the first of three items improve, while the second stays a little better than the third. We
# keep $\sum_i \eta_i = 0$, and find the shares by simulation. For the logit we take $u$
# proportional to $\eta$, with the scale that fits those shares best.


# %%
def shares(eta, k=1):
    """How often each item is among the k chosen."""
    return best(draw(eta, 100_000, rng), k).mean(axis=0)


gaps = np.linspace(-4, 4, 17)
etas = np.column_stack([gaps, np.full(17, 0.75), np.full(17, -0.75)])
etas -= etas.mean(axis=1, keepdims=True)
ours = np.array([shares(eta) for eta in etas])
(scale,) = minimize(lambda s: -np.sum(ours * log_softmax(s * etas, axis=1)), [1.0]).x
logit = softmax(scale * etas, axis=1)

# %% tags=["drawing"] jupyter={"source_hidden": true}
# Drawing: the first item's share, and the ratio of the other two.
figure, (left, right) = plots.panels(2)
for name, p in (("siolib", ours), ("Logit", logit)):
    left.plot(gaps, p[:, 0], label=name)
    right.plot(gaps, p[:, 1] / p[:, 2])
left.set(xlabel="Lead of the first item", ylabel="Its share")
right.set(xlabel="Lead of the first item", ylabel="Second's share over third's", ylim=1)
left.legend(frameon=False)
plots.show(figure, figures, "against_the_logit")

# %% [markdown]
# *Full size.* It is [stored](../figures/5_3_choice_models/against_the_logit.png).

# %% tags=["check"] jupyter={"source_hidden": true}
# Check: the shares are close, and our ratio moves with the first item.
ratio = ours[:, 1] / ours[:, 2]
assert np.abs(ours - logit).max() < 0.08
assert ratio[-1] > 1.5 * ratio[0]

# %% [markdown]
# On the left, the two models' shares are within a few points. The right shows where they part. In
# the logit, $P(2) / P(3) = e^{u_2 - u_3}$, whatever the first item does. This is called
# *independence of irrelevant alternatives*. Under siolib's von Mises-Fisher law the ratio moves,
# because a strong first item takes a larger part of the weaker rival's buyers. So neither law
# contains the other. It is the learning problem that they share.
#
# ## What choices cannot tell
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

# %% tags=["check"] jupyter={"source_hidden": true}
# Check: the twins' shares agree.
assert np.ptp(table, axis=0).max() < 0.02

# %% [markdown]
# This is a failure of [identification](3_4_identification.ipynb): our pair is rounded, but no
# number of choices would tell exact twins apart. siolib therefore reports only differences between
# items, and with features it fixes $\sum_i \eta_i = 0$. The logit has the same blind spot, and one
# usually sets the first item's constant to 0.
#
# ## Real purchases
#
# Households chose among four brands of yogurt. The data are from
# [Jain, Vilcassim and Chintagunta (1994)](../docs/bibliography.md), as distributed in the R package
# Ecdat (GPL). The program is the same at every purchase, so price enters the objective, as a
# *feature*: a known number for each item, with one coefficient $\beta$. Each brand also gets a
# constant $\alpha_i$. In both models item $i$ then has $\alpha_i + \beta\, \text{price}_{ti}$ at
# purchase $t$, as its $\eta$ or as its utility.
#
# Every fifth purchase is held out, to test the fits. Here is ours.

# %%
bought = sio.read_decisions(sio.example("yogurt"))[:purchases]
prices, x = bought.programs.A_ub[:, 0], bought.x > 0
data = sio.Decisions(choose(1, 4), x, items=bought.items, features=prices, feature_names=["price"])
held_out = np.arange(len(data)) % 5 == 4
post = sio.fit_posterior(data[~held_out], family="vmf", seed=seed, progress=False)

# %% [markdown]
# The logit needs no sampler, since its cones' masses have a formula. We maximise the mean of
#
# $$\log P(i \mid t) = u_{ti} - \log \sum_j e^{u_{tj}}, \qquad
#   u_{ti} = \alpha_i + \beta\, \text{price}_{ti},$$
#
# over the brands $i$ that were bought. On a held-out purchase, this log probability is called the
# *log score*, and higher is better.


# %% tags=["nbval-ignore-output"]
def log_P(coefficients):
    alpha, beta = np.append(0, coefficients[:3]), coefficients[3]
    return log_softmax(alpha + beta * prices, axis=1)[x]


fitted = minimize(lambda coefficients: -log_P(coefficients)[~held_out].mean(), np.zeros(4)).x
scores = pd.DataFrame({"siolib": post.log_score(data[held_out], progress=False)})
scores["Logit"] = log_P(fitted)[held_out]
scores["Difference"] = scores["siolib"] - scores["Logit"]
table = pd.DataFrame({"mean": scores.mean(), "se": scores.sem()}).rename_axis("score")
save_table(table, figures, "scores")
table.round(4)

# %% [markdown]
# The scores are nearly equal. Do the models also agree about the brands? Their coefficients have
# different scales, but a ratio has units. The ratio $(\alpha_i - \alpha_1) / \beta$ is the
# discount, in cents an ounce, at which brand $i$ is as attractive as the first brand, Yoplait.
# `lower` and `upper` bound siolib's 90 % interval.

# %% tags=["nbval-ignore-output"]
constants, slope = post.draws["intercept"], post.draws["feature_coef"]
discounts = ((constants - constants[..., :1]) / slope).reshape(-1, 4)[:, 1:]
table = pd.DataFrame(np.quantile(discounts, [0.5, 0.05, 0.95], axis=0).T, index=data.items[1:])
table = table.set_axis(["siolib", "lower", "upper"], axis=1).assign(Logit=fitted[:3] / fitted[3])
save_table(table.rename_axis("brand"), figures, "discounts")
table.round(2)

# %% tags=["check"] jupyter={"source_hidden": true}
# Check: the chains converge, and the two models score alike and price the brands alike.
assert post.converged
assert abs(scores["Difference"].mean()) < 0.03
assert np.allclose(table["siolib"], table["Logit"], rtol=0.3, atol=0.3)
assert (table["siolib"] - table["Logit"]).abs().idxmax() == data.items[x.sum(axis=0).argmin()]

# %% [markdown]
# They agree well. The largest gap is for the brand that is bought least, whose share lies in the
# tail of the cloud, where the two shapes differ most.
#
# ## Several purchases
#
# The program, and not the law of $c$, says how many items are taken. So a fit to single choices
# forecasts baskets of two with no further assumption. We check this where the truth is known. We
# fit 1,500 single choices among five items by [maximum likelihood](5_3_maximum_likelihood.ipynb),
# and forecast how often each item is in a basket of two.

# %% tags=["nbval-ignore-output"]
eta = np.array([2, 1, 0, -1, -2.0])
singles, _ = sio.paper.simulate(choose(1, 5)[[0] * 1500], eta, np.linalg.norm(eta), seed=rng)
fit = sio.paper.maximum_likelihood(singles, seed=seed)
table = pd.DataFrame({"Forecast": shares(fit.kappa * fit.direction, 2), "Truth": shares(eta, 2)})
table.set_axis(range(1, 6)).rename_axis("Item").T.round(2)

# %% tags=["check"] jupyter={"source_hidden": true}
# Check: the forecast of baskets is near the truth.
assert np.ptp(table, axis=1).max() < 0.07

# %% [markdown]
# ## The answer, and its limits
#
# Yes, as a learning problem. A choice model is a law for the objective of one small linear program.
# On single choices siolib predicts about as well as a logit, and prices the brands alike. The logit
# is far quicker, and is the simpler tool for that case. What siolib adds is the same model for
# baskets, budgets and any other linear constraints.
#
# - Neither model here lets households differ persistently, or lets brands be close substitutes. The
#   [case study on yogurt](6_shoppers.ipynb) allows both.
# - Whether real customers choose baskets as they choose single items is an assumption. The
#   [case study on insurance](6_baskets.ipynb) tests it.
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

# %% tags=["solution"] jupyter={"source_hidden": true}
# Solution: the same objectives, with and without the first item.
c = draw(np.array([1.0, 0, -1]), 400_000, small_rng)
before, after = best(c).mean(axis=0), best(c[:, 1:]).mean(axis=0)
assert np.allclose(before, [0.59, 0.29, 0.12], atol=0.01)
assert abs(after[0] - 0.66) < 0.01
assert after[0] < before[1] / before[1:].sum() - 0.015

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
# nearly equal for each traveller. That is a correlation between coordinates of $c$, which a normal
# law with a full covariance can have.
#
# </details>

# %% tags=["solution"] jupyter={"source_hidden": true}
# Solution: the car's share under both laws, and when the buses share one taste.
even, independent = draw(np.ones(3), 100_000, small_rng), small_rng.gumbel(size=(100_000, 3))
alike = small_rng.standard_normal((100_000, 2))[:, [0, 1, 1]]
cars = [best(c)[:, 0].mean() for c in (even, independent, alike)]
assert np.allclose(cars, [1 / 3, 1 / 3, 1 / 2], atol=0.01)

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

# %% tags=["solution"] jupyter={"source_hidden": true}
# Solution: how often each twin buys nothing.
optional = sio.LinearPrograms.budget(np.ones(3), 1, upper=1)
away = [np.mean(optional.solve(draw(eta, 50_000, small_rng)).sum(axis=1) == 0) for eta in twins]
assert 0.09 < away[0] < 0.12
assert away[1] < 0.001

# %% [markdown]
# ## Notes on the paper
#
# Section 5.3 of [Birge, Li and Sun](../docs/bibliography.md) observes that learning a choice model
# is the case of one row of ones with a right-hand side of 1, and that their model extends it to
# several purchases. Both hold. The remark is about the learning problem, and does not claim that
# the logit is a von Mises-Fisher model. The comparison, the features and the data are our
# additions.
