# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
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
# Choosing one of $n$ items is the linear program $\max c \cdot x$ subject to $\sum_i x_i = 1$ and
# $x \ge 0$: take the item with the largest $c_i$. The paper's Section 5.3 notes that its model
# therefore contains choice modelling, and extends it to several purchases.
#
# The usual model is the *logit*, in which an item with utility $u_i$ is chosen with probability
# $e^{u_i} / \sum_j e^{u_j}$. In siolib, $c$ is a unit vector with density proportional to
# $\exp(\eta \cdot c)$. We compare the two, on paper and on real purchases of yogurt, from Jain,
# Vilcassim and Chintagunta (1994), as distributed in the R package Ecdat (GPL).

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
from siolib import plots, vmf
from siolib.arrays import unit
from siolib.experiments.layout import save_table

rng = np.random.default_rng(seed)


def choose(k, n):
    return sio.LinearPrograms(A_eq=[np.ones(n)], b_eq=[k], bounds=(0, 1))


def shares(eta, k=1):
    """How often each item is among the k chosen."""
    c = vmf.sample(rng, unit(eta), np.linalg.norm(eta), 100_000)
    return choose(k, len(eta)).solve(c).mean(axis=0)


# %% [markdown]
# ## The same shape, but for the logit's fixed ratios
#
# Let the first of three items improve, while the second stays a little better than the third. Only
# differences matter, so we keep $\sum_i \eta_i = 0$. The logit's scale is fitted to the shares.

# %%
gaps = np.linspace(-4, 4, 17)
etas = np.column_stack([gaps, np.full(17, 0.75), np.full(17, -0.75)])
etas -= etas.mean(axis=1, keepdims=True)
ours = np.array([shares(eta) for eta in etas])
(scale,) = minimize(lambda s: -np.sum(ours * log_softmax(s * etas, axis=1)), [1.0]).x
logit = softmax(scale * etas, axis=1)
figure, (left, right) = plots.panels(2)
for name, p in (("siolib", ours), ("Logit", logit)):
    left.plot(gaps, p[:, 0], label=name)
    right.plot(gaps, p[:, 1] / p[:, 2])
left.set(xlabel="Lead of the first item", ylabel="Its share")
right.set(xlabel="Lead of the first item", ylabel="Second's share over third's", ylim=1)
left.legend(frameon=False)
plots.show(figure, figures, "against_the_logit")
ratio = ours[:, 1] / ours[:, 2]
assert np.abs(ours - logit).max() < 0.08
assert ratio[-1] > 1.5 * ratio[0]

# %% [markdown]
# The shares are within a few points. In the logit, the ratio of two items' shares ignores every
# other item, which is called *independence of irrelevant alternatives*. In siolib it does not. So
# the logit is a neighbour of this model, and not a member of it. It is the learning problem that
# the two share.
#
# ## What choices cannot tell
#
# Adding one number to every $c_i$ changes no choice. Such a part of $\eta$ still makes $c$ scatter
# less, so it trades off against the rest: these two laws choose alike, with very different
# $\kappa = |\eta|$.

# %% tags=["nbval-ignore-output"]
seen = np.array([1.0, 0, -1])
twins = [seen, 6 + 2.05 * seen]
table = pd.DataFrame([shares(eta) for eta in twins], index=np.linalg.norm(twins, axis=1).round(1))
assert np.ptp(table, axis=0).max() < 0.02
table.rename_axis("κ").round(2)

# %% [markdown]
# siolib therefore reports only differences between items, and with features it fixes
# $\sum_i \eta_i = 0$.
#
# ## Real purchases
#
# Households chose among four brands. Both models get a constant for each brand and one coefficient
# for price. Every fifth purchase is held out, and scored by the log of the probability given to it.

# %%
bought = sio.read_decisions(sio.example("yogurt"))[:purchases]
prices, x = bought.programs.A_ub[:, 0], bought.x > 0
data = sio.Decisions(choose(1, 4), x, items=bought.items, features=prices, feature_names=["price"])
held_out = np.arange(len(data)) % 5 == 4
post = sio.fit_posterior(data[~held_out], seed=seed, progress=False)


def logit_scores(theta):
    """theta: three constants, relative to the first brand's, and the coefficient of price."""
    return log_softmax(np.append(0, theta[:3]) + theta[3] * prices, axis=1)[x]


theta = minimize(lambda theta: -logit_scores(theta)[~held_out].mean(), np.zeros(4)).x

# %% tags=["nbval-ignore-output"]
scores = pd.DataFrame({"siolib": post.log_score(data[held_out], progress=False)})
scores["Logit"] = logit_scores(theta)[held_out]
scores["Difference"] = scores["siolib"] - scores["Logit"]
assert post.converged
assert abs(scores["Difference"].mean()) < 0.03
save_table(scores.agg(["mean", "sem"]), figures, "scores")
scores.agg(["mean", "sem"]).round(4)

# %% [markdown]
# The models' scales differ, but a ratio has units. A constant divided by the coefficient of price
# is the discount, in cents an ounce, at which a brand is as attractive as Yoplait.

# %% tags=["nbval-ignore-output"]
constants, slope = post.draws["intercept"], post.draws["feature_coef"]
discounts = ((constants - constants[..., :1]) / slope).reshape(-1, 4)[:, 1:]
table = pd.DataFrame(np.quantile(discounts, [0.5, 0.05, 0.95], axis=0).T, index=data.items[1:])
table = table.set_axis(["siolib", "5 %", "95 %"], axis=1).assign(Logit=theta[:3] / theta[3])
assert np.allclose(table["siolib"], table["Logit"], rtol=0.3, atol=0.3)
save_table(table, figures, "discounts")
table.round(2)

# %% [markdown]
# ## Several purchases
#
# The program, and not the model of $c$, says how many items are taken. So a fit to single choices
# forecasts baskets of two with no further assumption. We check this where the truth is known.

# %% tags=["nbval-ignore-output"]
eta = np.array([2, 1, 0, -1, -2.0])
singles, _ = sio.paper.simulate(choose(1, 5)[[0] * 1500], eta, np.linalg.norm(eta), seed=rng)
fit = sio.paper.maximum_likelihood(singles, seed=seed)
table = pd.DataFrame({"Forecast": shares(fit.kappa * fit.direction, 2), "Truth": shares(eta, 2)})
assert np.ptp(table, axis=1).max() < 0.07
table.rename_axis("Item").T.round(2)

# %% [markdown]
# ## The answer, and its limits
#
# Yes, as a learning problem. On single choices siolib predicts about as well as a logit, and prices
# the brands alike. The logit is far quicker, and is the simpler tool for that case. What siolib
# adds is the same model for baskets, budgets and any other linear constraints.
#
# - Neither model here lets households differ persistently, or lets brands be close substitutes.
#   `family="gaussian"` allows both.
# - Whether real customers choose baskets as they choose single items is an assumption to test.
