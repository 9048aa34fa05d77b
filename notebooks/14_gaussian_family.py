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
# # What if objectives do not scatter evenly? (beyond the paper)
#
# The paper's objective is von Mises-Fisher (vMF): it scatters by the same amount in every
# direction. But a desk's profit moves by more euros than a stool's, two brands of cola rise and
# fall together, and a customer has much the same tastes tomorrow as today. The *Gaussian family*
# allows for all three. It lets the objective be normal, with any covariance:
#
# $$c_t \sim N(\mu, \Sigma).$$
#
# Here $\mu$ is a mean, of any length. This is siolib's default model, and is not the paper's
# "Gaussian setting", which is [the vMF family](02_model.ipynb).
#
# We first meet the model under its older names, and see three cases where vMF misleads. Then we
# fit it twice in plain code: by an exact Gibbs sampler, and by the far quicker approximation that
# siolib uses. You need the chapters on [posterior sampling](05_posterior_sampling.ipynb) and on
# [choice](12_context_and_choice.ipynb).

# %% tags=["parameters"]
data_sets = 5  # small: 1
chains = 4  # small: 2
draws = None  # small: 30
seed = 0
figures = ""

# %%
import sys
from pathlib import Path

# The book's drawing code and baselines are in notebooks/helpers, wherever this was opened.
sys.path += [str(folder / "notebooks") for folder in (Path.cwd(), *Path.cwd().parents)]

# %%
import warnings
from itertools import product

import numpy as np
import pandas as pd
from numpy.linalg import inv
from scipy.special import ndtr, ndtri, softmax
from scipy.stats import norm

import siolib as sio
from helpers import plots
from helpers.chains import az, from_draws, rank_plot, trace_plot
from helpers.drawings import gaussian as drawings
from helpers.tables import save_table

warnings.showwarning = lambda message, *_: print(f"Warning: {message}")
rng = np.random.default_rng(seed)
# With draws=None, a fit runs until it converges.
options = {"chains": chains, "draws": draws, "seed": seed, "progress": False}

# %% [markdown]
# ## An old model, on any program
#
# Read $c_i$ as the utility of item $i$, and this is a
# [random utility model](12_context_and_choice.ipynb) with normal errors. The program decides which
# one:
#
# | The program | The decision's cone | The model's name |
# |---|---|---|
# | Take an item, or leave it | $c_1 \ge 0$ | The binary probit |
# | Take one of $n$ | $c_i \ge c_j$ for all $j$ | The *multinomial probit* |
# | Take or leave each of $n$ | A sign for each $c_i$ | The multivariate probit |
# | Rank all $n$ | The $c_i$ fall in that order | *Thurstone's model* |
# | Any other linear program | Its normal cone | The Gaussian family |
#
# The idea goes back to [Thurstone (1927)](../docs/notation.md#bibliography). In each row, a
# decision's likelihood is the normal probability of a cone. Doubling every $c_t$ changes no
# decision, so the scale must be fixed by convention. siolib makes the variances average 1.
#
# The covariance says which items are substitutes. Let travellers choose among a car, a red bus and
# a blue bus, all equally good on average, and let the two buses' utilities have the correlation
# $\rho$.

# %% tags=["nbval-ignore-output"]
one_of_three = sio.LinearPrograms(A_eq=[[1, 1, 1]], b_eq=[1])
shares = {}
for rho in (0, 0.5, 0.99):
    Sigma = [[1, 0, 0], [0, 1, rho], [0, rho, 1]]
    c = rng.multivariate_normal(np.zeros(3), Sigma, 50_000)
    shares[f"ρ = {rho}"] = one_of_three.solve(c).mean(axis=0)
shares = pd.DataFrame(shares, ["car", "red bus", "blue bus"])
assert np.allclose(shares.loc["car"], [1 / 3, 0.385, 0.484], atol=0.012)
shares.round(2)

# %% [markdown]
# As the buses become alike, they share one half of the market, and the car keeps the other. Under
# vMF or a logit, three equally good items always get a third each.
#
# ## Where vMF misleads
#
# ### A production plan
#
# A workshop makes five products from timber, labour and machine time. Each week it has new stocks
# of those, a cap on each product's sales, and new profit margins, and it makes the most profitable
# plan. Each margin varies by 15 % of its mean. So a desk's, at 110, has a standard deviation of 16,
# and a stool's, at 25, has one of 4.

# %%
margins = pd.Series({"chairs": 45, "tables": 80, "desks": 110, "shelves": 60, "stools": 25})
uses = np.array([[3, 7, 8, 5, 2], [4, 5, 9, 3, 2], [1, 2, 2, 3, 1]])


def workshop(number, stools_per_lot=1):
    """The plans of 200 weeks, with the stools counted in lots."""
    rng = np.random.default_rng([seed, 1, number])
    stocks = rng.uniform([60, 60, 20], [160, 160, 60], (200, 3))
    caps = rng.uniform(5, 20, (200, 5))
    c = rng.normal(margins, 0.15 * margins, (200, 5))
    lot = np.array([1, 1, 1, 1, stools_per_lot])
    weeks = sio.LinearPrograms(A_ub=uses * lot, b_ub=stocks, bounds=(0, caps / lot))
    return sio.Decisions(weeks, weeks.solve(c * lot), items=list(margins.index))


# %% [markdown]
# We see only the plans, and know that a chair earns 45, which fixes the scale. Both families
# estimate the other margins, in each of five such workshops.


# %% tags=["nbval-ignore-output"]
def in_euros(data, family):
    post = sio.fit_posterior(data, family=family, **options)
    assert post.converged or draws is not None
    return post.coefficients(known={"chairs": 45})[["median", "lower", "upper"]]


families = ["vmf", "gaussian"]
found = {(f, k): in_euros(workshop(k), f) for f in families for k in range(data_sets)}
found = pd.concat(found, names=["family", "data set", "product"])
save_table(found, figures, "plans")
plots.show(drawings.intervals(found, margins[["tables", "desks", "stools"]]), figures, "plans")

# %% jupyter={"source_hidden": true} tags=["check", "nbval-ignore-output"]
# Check: vMF puts the stools too low, and the Gaussian family does not.
stools = found.xs("stools", level="product")
holds = (stools["lower"] < 25) & (stools["upper"] > 25)
summary = stools.assign(holds=holds).groupby("family").agg({"median": "mean", "holds": "sum"})
if draws is None:
    assert summary.loc["vmf", "holds"] <= 1 < 3 <= summary.loc["gaussian", "holds"]
    assert summary.loc["vmf", "median"] < 22 < 23.5 < summary.loc["gaussian", "median"] < 26.5
summary.set_axis(["Mean estimate for stools", "Intervals that hold 25"], axis=1).round(1)

# %% [markdown]
# Each bar is a 90 % credible interval, and the dashed line is the truth. Both families find the
# large margins. But vMF puts a stool's margin about a fifth too low, and its intervals miss. It has
# one spread for all products, which is far too wide for stools. If their margin varied so much,
# they would be made more often than they are. To explain that, the fit lowers their mean.
#
# ### A change of unit
#
# Now count the first workshop's stools by the dozen. Nothing real has changed, so the margin of a
# dozen, divided by 12, should be what it was.

# %% tags=["nbval-ignore-output"]
by_dozen = {f: in_euros(workshop(0, stools_per_lot=12), f).loc["stools"] / 12 for f in families}
units = {"singly": stools.xs(0, level="data set"), "by the dozen": pd.DataFrame(by_dozen).T}
units = pd.concat(units, names=["counted", "family"]).swaplevel().loc[families]
save_table(units, figures, "units")
units.round(1)

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: only vMF's estimate depends on the unit.
moved = units["median"].groupby("family").agg(np.ptp)
if draws is None:
    assert moved["gaussian"] < 0.5 < 6 < moved["vmf"] < 8

# %% [markdown]
# "The same scatter in every direction" is a different assumption in each system of units, and
# vMF's estimate moves by about 7. It happens to land near the truth, but we would not know which
# unit to trust. A normal vector stays normal when a coordinate is rescaled, and siolib's prior
# follows each item's unit. So the Gaussian estimate stays, up to Monte Carlo error.
#
# ### A panel
#
# A *panel* follows the same people through many decisions. Give person $g$ a lasting *group
# effect* $u_g$, also called a random effect:
#
# $$c_t = \mu + u_g + e_t, \qquad u_g \sim N(0, \Omega), \qquad e_t \sim N(0, \Sigma).$$
#
# Twenty people shop 15 times each, and we ask what jam is worth in units of tea. All scatter is
# even, so vMF has nearly the right shape. But it has no group effects, and siolib refuses to fit it
# to groups. We must drop the labels, which treats the decisions as those of 300 strangers.

# %%
who = np.arange(300) // 15


def tastes(rng):
    return [2, 1, 0.5] + rng.standard_normal((20, 3))[who] + rng.standard_normal((300, 3))


def width(number, family, groups):
    """Of the 90 % interval for jam, in one simulated panel."""
    rng = np.random.default_rng([seed, 2, number])
    trips = sio.paper.design("i", 3, 300, seed=rng)  # random prices, and a random budget
    baskets = trips.solve(tastes(rng))
    data = sio.Decisions(trips, baskets, items=["tea", "jam", "oats"], groups=groups)
    post = sio.fit_posterior(data, family=family, **options)
    assert post.converged or draws is not None
    jam = post.coefficients(per="tea").loc["jam"]
    return jam["upper"] - jam["lower"]


# %% [markdown]
# How wide should a 90 % interval be? Suppose that we could see all 300 objectives themselves, and
# took the ratio of their means. We simulate how that estimate varies from panel to panel. Decisions
# tell us less, so on average their intervals should be at least as wide. We try five panels.

# %% tags=["nbval-ignore-output"]
means = np.array([tastes(rng).mean(axis=0) for _ in range(2000)])
needed = np.ptp(np.quantile(means[:, 1] / means[:, 0], [0.05, 0.95]))
print(f"With every objective seen, 90 % of the estimates lie in a range of width {needed:.2f}.")

ways = {
    "vMF, as strangers": ("vmf", None),
    "Gaussian, as strangers": ("gaussian", None),
    "Gaussian, with groups": ("gaussian", who),
}
widths = {name: [width(k, *way) for k in range(data_sets)] for name, way in ways.items()}
widths = pd.DataFrame(widths).agg(["mean", "sem"]).set_axis(["width", "se"]).T
save_table(widths.rename_axis("fit"), figures, "panel")
widths.round(2)

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: without the groups, the intervals are too narrow.
*as_strangers, with_groups = widths["width"]
if draws is None:
    assert max(as_strangers) < 0.7 * needed
    assert 0.9 * needed < with_groups < 1.6 * needed

# %% [markdown]
# As strangers, the shoppers give intervals about half as wide as even full sight of the objectives
# would justify. About the population we have 20 observations, and not 300. With the groups, the
# width is about right. The mistake lies in ignoring them, under either law, but only the Gaussian
# family can avoid it.
#
# ## The objective within one cone
#
# To fit the model we need a normal law's probability and moments within a cone, and beyond one
# facet these have no simple formula. We work with two items, where numerical integration can check
# everything. The program is $x_1 + x_2 \le 1.5$ with $0 \le x \le 1$, and $\Sigma = I$.
#
# The decision $(1, 0.5)$ says that $c_2 \ge 0$ and $c_1 - c_2 \ge 0$. Write those as $W c \ge 0$,
# with a row of $W$ for each facet, and call $s = W c$ the *slacks*. They are normal too:
#
# $$s \sim N(m, S), \qquad m = W \mu, \qquad S = W \Sigma W^\top.$$
#
# So every cone poses the same problem: a normal vector, *truncated* to $s \ge 0$.

# %%
cones = {
    (0, 0): np.array([[-1, 0], [0, -1]]),
    (1, 0): np.array([[1, 0], [0, -1]]),
    (1, 0.5): np.array([[0, 1], [1, -1]]),
    (0.5, 1): np.array([[1, 0], [-1, 1]]),
    (0, 1): np.array([[-1, 0], [0, 1]]),
}
mu_star = np.array([1.0, 0.5])
W = cones[1, 0.5]
m, S = W @ mu_star, W @ W.T

# %% [markdown]
# ### By quadrature
#
# *Quadrature* replaces an integral by a weighted sum over a grid. It is our yardstick. With 40
# points a side, a cone of $n$ facets takes $40^n$, so it serves for very few items.

# %%
nodes, weights = np.polynomial.legendre.leggauss(40)  # on (-1, 1), which we stretch to (0, 10)
grid = np.array(list(product(5 * (nodes + 1), repeat=2)))
areas = 25 * np.outer(weights, weights).ravel()


def by_quadrature(m, S):
    """The log probability that s >= 0, and the mean and covariance of s given that."""
    squares = np.sum((grid - m) @ inv(S) * (grid - m), axis=1)
    mass = areas * np.exp(-squares / 2) / (2 * np.pi * np.sqrt(np.linalg.det(S)))
    return np.log(mass.sum()), mass @ grid / mass.sum(), np.cov(grid.T, aweights=mass, ddof=0)


# %% [markdown]
# ### By Gibbs sampling
#
# Given the other slacks, $s_j$ is a normal number truncated at 0. With the precision
# $\Lambda = S^{-1}$, its variance before truncation is $1 / \Lambda_{jj}$, and its mean is
#
# $$s_j - \frac{\Lambda_j \cdot (s - m)}{\Lambda_{jj}}.$$
#
# We draw each slack in turn, by inverting the normal distribution function $\Phi$, which is `ndtr`.
# This is exact in the long run, in any dimension. It gives the moments, but not the probability.


# %%
def sweep(s, m, S):
    """Redraw each slack in place. The leading axes of s hold separate chains."""
    precision = inv(S)
    for j, row in enumerate(precision):
        centre, sd = s[..., j] - (s - m) @ row / row[j], row[j] ** -0.5
        s[..., j] = centre - sd * ndtri(rng.random(centre.shape) * ndtr(centre / sd))
    return s


def by_gibbs(m, S, count, sweeps=40):
    """The mean and covariance of s given s >= 0, from `count` chains."""
    s, means, covs = np.ones((count, len(m))), [], []
    for _ in range(10 + sweeps):  # the first ten are a warm-up
        sweep(s, m, S)
        means.append(s.mean(axis=0))
        covs.append(np.cov(s.T))
    return np.mean(means[10:], axis=0), np.mean(covs[10:], axis=0)


# %% [markdown]
# ### By expectation propagation
#
# One facet alone is easy. Let $s \sim N(a, v)$, and let $\varphi$ be the standard normal density.
# With $z = a / \sqrt v$ and $h = \varphi(z) / \Phi(z)$,
#
# $$P(s \ge 0) = \Phi(z), \qquad E[s \mid s \ge 0] = a + h \sqrt v, \qquad
#   \mathrm{Var}[s \mid s \ge 0] = v\, \big(1 - h (z + h)\big).$$


# %%
def truncated(a, v):
    z = a / np.sqrt(v)
    h = norm.pdf(z) / ndtr(z)
    return np.log(ndtr(z)), a + h * np.sqrt(v), v * (1 - h * (z + h))


# %% [markdown]
# After one truncation the law is no longer normal, so the second facet is hard. The idea is to
# pretend that it is still normal, with those moments. *Expectation propagation* (EP), due to
# [Minka (2001)](../docs/notation.md#bibliography), replaces each facet's step function by a *site*,
# a factor of normal shape:
#
# $$\mathbf 1[s_j \ge 0] \;\approx\; Z_j \exp\big(\nu_j s_j - \tfrac12 \tau_j s_j^2\big).$$
#
# The product of $N(m, S)$ and all the sites is normal, with the precision
# $S^{-1} + \mathrm{diag}(\tau)$. The sites start flat, and we refit one at a time:
#
# 1. **Remove** site $j$. The law of $s_j$ that remains is called the *cavity*.
# 2. **Truncate** the cavity with the true step, by the formulas above.
# 3. **Match.** Choose the site that gives the cavity the same mass, mean and variance as the step
#    did.
#
# Step 3 is called *moment matching*. Each site was fitted given the others, so we go round until
# they settle. The product's total mass then estimates the cone's probability.


# %%
def log_mass(mean, cov):
    """The log integral of exp(ν·s - s·Λs/2), less a constant, from its mean and covariance."""
    mean, cov = np.atleast_1d(mean), np.atleast_2d(cov)
    return (mean @ inv(cov) @ mean + np.log(np.linalg.det(cov))) / 2


def by_ep(m, S, rounds=4):
    tau, nu, log_Z = np.zeros((3, len(m)))
    mean, cov = m, S
    for _, j in product(range(rounds), range(len(m))):
        v = 1 / (1 / cov[j, j] - tau[j])  # 1. remove
        a = v * (mean[j] / cov[j, j] - nu[j])
        log_p, new_a, new_v = truncated(a, v)  # 2. truncate
        tau[j], nu[j] = 1 / new_v - 1 / v, new_a / new_v - a / v  # 3. match
        log_Z[j] = log_p + log_mass(a, v) - log_mass(new_a, new_v)
        cov = inv(inv(S) + np.diag(tau))
        mean = cov @ (inv(S) @ m + nu)
    return log_Z.sum() + log_mass(mean, cov) - log_mass(m, S), mean, cov


# %% [markdown]
# Here are all three on our cone, with the moments turned back from $s$ to $c = W^{-1} s$.


# %% tags=["nbval-ignore-output"]
def described(log_p, mean, cov):
    mean, sd = inv(W) @ mean, np.sqrt(np.diag(inv(W) @ cov @ inv(W).T))
    return pd.Series([np.exp(log_p), *mean, *sd], ["P", "mean c1", "mean c2", "sd c1", "sd c2"])


moments = {
    "Quadrature": described(*by_quadrature(m, S)),
    "Gibbs": described(np.nan, *by_gibbs(m, S, 20_000)),
    "EP": described(*by_ep(m, S)),
}
moments = pd.DataFrame(moments).T
save_table(moments.rename_axis("method"), figures, "moments")
moments.round(3)

# %% jupyter={"source_hidden": true} tags=["drawing"]
steps = {"Before": (m, S), "After one round": by_ep(m, S, 1)[1:], "Settled": by_ep(m, S)[1:]}
s = np.ones((1500, 2))
for _ in range(10):
    sweep(s, m, S)
plots.show(drawings.normals_in_cone(W, s, steps), figures, "cone")

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the cones are the solver's, Gibbs agrees with quadrature, and EP is close and has settled.
program = sio.LinearPrograms.budget([1, 1], 1.5, upper=1)
c = rng.normal(mu_star, 1, (2000, 2))
for vertex, facets in cones.items():
    assert np.array_equal(np.all(c @ facets.T >= 0, 1), np.isclose(program.solve(c), vertex).all(1))
errors = (moments - moments.loc["Quadrature"]).abs()
assert errors.loc["Gibbs"].max() < 0.005
assert errors.loc["EP", "P"] < 0.005
assert errors.loc["EP"].max() < 0.012
assert np.allclose(by_ep(m, S)[1], by_ep(m, S, 20)[1], atol=1e-4)

# %% [markdown]
# The dots are Gibbs draws, and each ellipse holds 90 % of a normal law. EP's spills out of the
# cone, so it is a poor picture of the law. But we need only its mass and its moments. Those are
# within about 0.01 of the truth after a few rounds, with no random numbers.
#
# ## From cones to a posterior
#
# Now we observe 200 decisions, and seek $\mu$ under a flat prior. Equal decisions have the same
# cone, so five counts hold all the data.

# %%
chances = np.exp([by_quadrature(W @ mu_star, W @ W.T)[0] for W in cones.values()])
counts = np.random.default_rng([seed, 3]).multinomial(200, chances)
pd.DataFrame([counts], ["Decisions"], list(map(str, cones)))

# %% [markdown]
# **The exact sampler** is that of [Albert and Chib (1993)](../docs/notation.md#bibliography) for
# the probit. It uses data augmentation: it keeps a hidden objective for each decision, and
# alternates two steps. Each $c_t$ takes a sweep within its cone. Then, given them all,
# $\mu \sim N(\bar c, I / T)$.


# %% tags=["nbval-ignore-output"]
def gibbs_posterior(counts, sweeps):
    """(chain, draw, item) Draws of μ, from four chains."""
    mu, kept, T = rng.standard_normal((4, 2)), [], counts.sum()
    slacks = [np.ones((4, count, 2)) for count in counts]
    for _ in range(sweeps):
        pairs = zip(slacks, cones.values(), strict=True)
        c = np.hstack([sweep(s, mu[:, None] @ W.T, W @ W.T) @ inv(W).T for s, W in pairs])
        mu = rng.normal(c.mean(axis=1), T**-0.5)
        kept.append(mu)
    return np.stack(kept[sweeps // 5 :], axis=1)


sampled = gibbs_posterior(counts, 3000 if draws is None else 400)
az.summary(from_draws({"mu": sampled}), var_names=["mu"])

# %%
plots.show(rank_plot(from_draws({"mu": sampled}), ["mu"]))

# %% [markdown]
# The ranks are level and R-hat is near 1, so the chains agree.
#
# **EP needs no hidden objectives.** Differentiate a cone's probability under the integral sign, and
# the moments within the cone appear. With $\Sigma = I$,
#
# $$\nabla \log L(\mu) = \sum_t \big(E[c \mid \mathcal C_t] - \mu\big), \qquad
#   H = -\nabla^2 \log L(\mu) = \sum_t \big(I - \mathrm{Cov}[c \mid \mathcal C_t]\big).$$
#
# So Newton's method can climb to the mode $\hat\mu$, with any source of moments. *Laplace's
# approximation* then takes the posterior to be $N(\hat\mu, H^{-1})$.


# %%
def derivatives(mu, counts, method):
    gradient, H = np.zeros(2), np.zeros((2, 2))
    for count, W in zip(counts, cones.values(), strict=True):
        _, mean, cov = method(W @ mu, W @ W.T)
        gradient += count * (inv(W) @ mean - mu)
        H += count * (np.eye(2) - inv(W) @ cov @ inv(W).T)
    return gradient, H


def laplace(counts, method):
    """The mode, and the covariance of the normal law there."""
    mu = np.zeros(2)
    for _ in range(6):
        gradient, H = derivatives(mu, counts, method)
        mu = mu + inv(H) @ gradient
    return mu, inv(H)


# %% [markdown]
# To judge both, we also compute the posterior itself on a grid of $\mu$, by quadrature.

# %% tags=["nbval-ignore-output"]
mode, cov = laplace(counts, by_ep)
mus = mode + np.array(list(product(np.linspace(-0.5, 0.5, 15), repeat=2)))
log_P = [[by_quadrature(W @ mu, W @ W.T)[0] for W in cones.values()] for mu in mus]
mass = softmax(log_P @ counts)
posteriors = {
    "Quadrature": [*mass @ mus, *np.sqrt(mass @ (mus - mass @ mus) ** 2)],
    "Gibbs": [*sampled.mean(axis=(0, 1)), *sampled.std(axis=(0, 1))],
    "EP and Laplace": [*mode, *np.sqrt(np.diag(cov))],
}
posteriors = pd.DataFrame(posteriors, ["mean μ1", "mean μ2", "sd μ1", "sd μ2"]).T
save_table(posteriors.rename_axis("method"), figures, "posteriors")
posteriors.round(3)

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the three posteriors agree.
errors = (posteriors - posteriors.loc["Quadrature"]).abs()
assert errors.loc["EP and Laplace"].max() < 0.015
assert errors.loc["Gibbs"].max() < (0.01 if draws is None else 0.04)

# %% [markdown]
# The three agree to a small part of a standard deviation. The sampler took thousands of sweeps over
# 200 hidden objectives, and EP took six Newton steps over five cones.
#
# ## EP's bias, and how to remove it
#
# EP's small error in each cone is the same every time that the cone occurs. So it does not average
# out as the decisions grow in number, while the posterior narrows like $1 / \sqrt T$. Sooner or
# later the bias must exceed the interval.
#
# The cure uses both methods. Gibbs draws have no bias, and they mix quickly while $\mu$ is held
# still. So at EP's mode, run 40 sweeps for each decision, which gives the exact gradient up to
# Monte Carlo error. Then take one Newton step along it. That error also falls like $1 / \sqrt T$,
# and so stays a small part of the interval.


# %% tags=["nbval-ignore-output"]
def corrected(mode, cov, counts):
    gradient = np.zeros(2)
    for count, W in zip(counts, cones.values(), strict=True):
        mean, _ = by_gibbs(W @ mode, W @ W.T, count)
        gradient += count * (inv(W) @ mean - mode)
    return mode + cov @ gradient


distances = {}
for T in (1000, 10_000, 100_000, 1_000_000)[: 4 if draws is None else 2]:
    many = rng.multinomial(T, chances)
    (exact, exact_cov), (mode, cov) = laplace(many, by_quadrature), laplace(many, by_ep)
    modes = {"EP": mode, "Corrected": corrected(mode, cov, many)}
    sd = np.sqrt(np.diag(exact_cov))
    distances[T] = {name: np.abs((own - exact) / sd).max() for name, own in modes.items()}
distances = pd.DataFrame(distances).T.rename_axis("T")
save_table(distances, figures, "bias")
distances.round(2)

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the bias grows beside the posterior's width, and the corrected error does not.
assert distances["EP"].is_monotonic_increasing
assert distances["Corrected"].max() < 0.5
if draws is None:
    assert distances.loc[1000, "EP"] < 0.3 < 1.5 < distances.loc[1_000_000, "EP"]

# %% [markdown]
# Each entry is the distance from the exact mode, in posterior standard deviations, for the worse
# coordinate. EP alone is harmless at a thousand decisions, and is about two standard deviations
# out at a million. The corrected mode stays within a fraction of one. What remains is the Monte
# Carlo error of one run of 40 sweeps, for which a tenth or two is usual at any $T$.
#
# ## The default fit, and the exact one
#
# `fit_posterior` follows the same steps, with a prior, and with $\Sigma$ and any group effects
# unknown too. It also checks Laplace's approximation. Where the posterior is far from normal, as
# for the workshop, it samples from EP's likelihood by *Hamiltonian Monte Carlo*, a Metropolis
# method whose proposals follow the gradient. `method="mcmc"` is the exact sampler.
# [The manual](../docs/method.md) has the details of both.
#
# We compare them on Thurstone's model. Two hundred people rank four drinks, and differ most about
# coffee. The fit's heading names its method, and the bias that it removed.

# %% tags=["nbval-ignore-output"]
c = rng.normal([1, 0.5, 0, -1.5], [0.6, 1.4, 1, 1], (200, 4))
ranks = 1 + np.argsort(np.argsort(-c))
rankings = sio.Decisions.from_rankings(ranks, ["tea", "coffee", "juice", "milk"])
default = sio.fit_posterior(rankings, **options)
print(default)

# %% [markdown]
# The rows describe each drink's gap from the average of the four. Gaps have one degree of freedom
# fewer than the drinks, so their variances sum to 3, and not to 4. The draws are independent, so
# their R-hat says nothing of how good the approximation is. The exact sampler's draws come from
# Markov chains, which we must inspect.

# %% tags=["nbval-ignore-output"]
exact = sio.fit_posterior(rankings, method="mcmc", **options)
az.summary(exact.to_arviz(), var_names=["intercept"])

# %% tags=["nbval-ignore-output"]
plots.show(rank_plot(exact.to_arviz(), ["intercept"]))

# %% tags=["nbval-ignore-output"]
both = {"default": default.summary(), "mcmc": exact.summary()}
both = pd.concat({name: rows[["mean", "sd"]] for name, rows in both.items()}, axis=1)
both.round(2)

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: both fits converge, and they agree.
if draws is None:
    assert default.converged
    assert exact.converged
    gaps = (both["default", "mean"] - both["mcmc", "mean"]) / both["mcmc", "sd"]
    assert gaps.abs().max() < 0.3
    assert np.allclose(both["default", "sd"], both["mcmc", "sd"], rtol=0.2)

# %% [markdown]
# The two posteriors agree, in their means and in their widths. Why, then, is the exact one not the
# default? Try it on the first workshop, which the default fitted to convergence.

# %% tags=["nbval-ignore-output"]
stuck = sio.fit_posterior(workshop(0), method="mcmc", **options | {"draws": draws or 1000})
assert not stuck.converged
az.summary(stuck.to_arviz(), var_names=["intercept"])

# %% tags=["nbval-ignore-output"]
plots.show(trace_plot(stuck.to_arviz(), ["intercept"]), figures, "stuck")

# %% [markdown]
# Each colour is a product, with a line for each chain. The traces look healthy, but the warning is
# right. These 4,000 draws are worth a few hundred independent ones for the means, and only some
# dozens for the worst quantity. So the chains must run about ten times as long.
#
# The hidden objectives are to blame. Here they pin the parameters far more tightly than the
# decisions do, so each sweep can move the parameters only a little. EP integrates them out, and has
# nothing to drag along.
#
# ## The answer, and its limits
#
# Give the objective a covariance, and each person an effect. That is the probit, carried over to
# any linear program. Its estimates do not depend on the items' units, and its intervals allow for
# uneven scatter and for panels. EP makes it quick to fit, and a short Gibbs run removes EP's bias.
#
# - Where the scatter really is even, vMF is right with far fewer parameters. It also takes
#   thousands of items, where the Gaussian family takes 200, and the paper's theorems are about it.
# - The normal law is an assumption too. It has one peak and thin tails. Check a fit's predictions,
#   as the case studies do, and look for [types](case_studies/3_types.ipynb).
# - Decisions often say little about $\Sigma$, and the prior then matters (Exercise 3).
# - siolib corrects EP's bias in the mean, but corrects the intervals' width only where data are
#   few. Beyond 30 dimensions, EP also restricts $\Sigma$ to a diagonal matrix plus one of low rank.
#   When a result matters, and the exact sampler converges, compare the two.
#
# ## Exercises
#
# ### Exercise 1: Thurstone's paired comparisons
#
# Tea and coffee have mean utilities 1 and 0.5, standard deviations 0.6 and 1.4, and correlation
# $\rho$. Find a formula for the share who prefer tea. Does a higher correlation raise it or lower
# it?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The cone has one facet, whose slack is $c_1 - c_2$. So the share is
#
# $$\Phi\bigg(\frac{\mu_1 - \mu_2}
#   {\sqrt{\sigma_1^2 + \sigma_2^2 - 2 \rho\, \sigma_1 \sigma_2}}\bigg),$$
#
# which is Thurstone's *law of comparative judgment*. A higher correlation cancels more of the
# scatter, so the drink that is better on average wins more often.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
for rho in (-0.8, 0, 0.8):
    shared = rho * 0.6 * 1.4
    c = rng.multivariate_normal([1, 0.5], [[0.6**2, shared], [shared, 1.4**2]], 200_000)
    formula, simulated = ndtr(0.5 / np.sqrt(0.6**2 + 1.4**2 - 2 * shared)), np.mean(c @ [1, -1] > 0)
    print(f"ρ = {rho:4}: {formula:.3f} by the formula, and {simulated:.3f} by simulation")
    assert abs(formula - simulated) < 0.005

# %% [markdown]
# ### Exercise 2: a facet that is listed twice
#
# Take two standard normal slacks with the correlation $\rho$. The probability that both are
# positive is $1/4 + \arcsin(\rho) / 2\pi$. For which $\rho$ is EP exact? What happens as $\rho$
# nears 1, where the two facets become the same one?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# At $\rho = 0$ neither site changes the other's cavity, and EP is exact. Near $\rho = 1$ the second
# step removes nothing from the true law. But EP's normal law spills over the first facet, so the
# second cuts it again, and the probability comes out about a tenth too low. EP is at its worst on
# facets that nearly repeat each other.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
rhos = np.array([-0.9, -0.5, 0, 0.5, 0.9, 0.999])
estimates = [np.exp(by_ep(np.zeros(2), np.array([[1, r], [r, 1]]), 20)[0]) for r in rhos]
table = pd.DataFrame({"Exact": 1 / 4 + np.arcsin(rhos) / (2 * np.pi), "EP": estimates}, rhos)
ratio = table["EP"] / table["Exact"]
assert np.isclose(ratio[0], 1)
assert 0.85 < ratio[0.999] < 0.93
table.rename_axis("ρ").round(3)

# %% [markdown]
# ### Exercise 3: what choices cannot say about $\Sigma$
#
# Three items are always offered together, with no features, and each gets a third of the choices.
# One explanation is $\mu = 0$ and $\Sigma = I$. Find another, in which the two buses have
# $\rho = 0.99$. What data would tell the two apart?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# With alike buses the car would get nearly half, so make it worse, until it gets a third. That
# takes a mean of about $-0.55$. Three shares hold only two free numbers, which the means alone can
# always match, so they say nothing about $\Sigma$. But withdraw the blue bus, and the car gets a
# half under the first law, and little more than a third under the second. A covariance is learned
# from offers or features that vary, or from rankings.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
alike = [[1, 0, 0], [0, 1, 0.99], [0, 0.99, 1]]
laws = {"Independent": ([0, 0, 0], np.eye(3)), "Alike buses": ([-0.55, 0, 0], alike)}
cars = {}
for name, law in laws.items():
    c = rng.multivariate_normal(*law, 200_000)
    cars[name] = [np.mean(c[:, :n].argmax(axis=1) == 0) for n in (3, 2)]
cars = pd.DataFrame(cars, ["Car's share of three", "Without the blue bus"])
assert np.allclose(cars, [[1 / 3, 1 / 3], [0.5, 0.35]], atol=0.01)
cars.round(2)
