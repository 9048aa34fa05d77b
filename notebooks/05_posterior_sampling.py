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
# # How can we draw from the posterior? (Sections 3.2 and 5)
#
# We have watched $T$ decisions, each of which solved a linear program under its own hidden
# objective $c_t$. Decision $t$ tells us only that $c_t$ lay in a [cone](02_model.ipynb)
# $\mathcal C_t$, and we want to learn the distribution that the objectives came from.
# [Maximising the likelihood](04_maximum_likelihood.ipynb) can go wrong, so
# [Birge, Li and Sun](../docs/notation.md#bibliography) propose to weigh *all* the candidates by
# Bayes' rule, and to draw from the result.
#
# We build their method, Algorithm 3, from nothing, and see it work for two items. Then we watch it
# fail for 25, find out why with the standard diagnostics, and cure it with the Gibbs sampler that
# siolib uses. You need only Bayes' rule and the idea of a cone. The symbols are collected on the
# [page of notation](../docs/notation.md).

# %% tags=["parameters"]
kappa = 5.0
iterations = 6000  # small: 1000
sweeps = 2500  # small: 300
T = 1000  # small: 200
longer = 40_000  # small: 500
seed = 0
figures = ""

# %%
import sys
from pathlib import Path

# The book's drawing code and baselines are in notebooks/helpers, wherever this was opened.
sys.path += [str(folder / "notebooks") for folder in (Path.cwd(), *Path.cwd().parents)]

# %%
import numpy as np
import pandas as pd
from scipy.special import ive, ndtr, ndtri

import siolib as sio
from helpers import plots
from helpers.chains import az, from_draws, rank_plot, trace_plot
from helpers.circle import CIRCLE, DEGREES, angle_of, at_angle
from helpers.drawings import samplers as draw
from helpers.notices import printed_warnings
from siolib import vmf
from siolib.base.arrays import streams, unit

rng, norm = np.random.default_rng(seed), np.linalg.norm

# %% [markdown]
# ## The posterior, for two items
#
# An objective for $n$ items is a unit vector with the von Mises-Fisher (vMF) distribution. We write
# its mean direction and its concentration together as $\theta = (\mu, \kappa)$. The density is
#
# $$f(c;\, \theta) = C_n(\kappa) \exp(\kappa\, \mu \cdot c), \qquad
#   C_n(\kappa) = \frac{\kappa^\nu}{(2\pi)^{n/2}\, I_\nu(\kappa)},$$
#
# where $I_\nu$ is the Bessel function of order $\nu = n/2 - 1$. SciPy's `ive` gives
# $I_\nu(\kappa)\, e^{-\kappa}$, which does not overflow.


# %%
def log_C(n, kappa):
    nu = n / 2 - 1
    return nu * np.log(kappa) - n / 2 * np.log(2 * np.pi) - np.log(ive(nu, kappa)) - kappa


def f(c, mu, kappa):
    return np.exp(log_C(len(mu), kappa) + kappa * (c @ mu))


# %% [markdown]
# Let us simulate 30 decisions over two items, under a truth $\theta^*$ that we then pretend not to
# know. The programs follow the paper's design (i). Each has one budget row, $a \cdot x \le b$, with
# prices uniform on $[1, 2]$ and a budget uniform on $[1, n]$, and has $0 \le x \le 1$.
#
# To find whether a point $u$ lies in the cone $\mathcal C_t$, we solve program $t$ with $u$ as the
# objective, and see whether the decision $x_t$ comes out.

# %%
mu_star = np.array([0.8, 0.6])
data, _ = sio.paper.simulate(sio.paper.design("i", 2, 30, seed=seed), mu_star, kappa, seed=seed)


def hits(data, points):
    """A table with a row for each decision: 1 for the points in its cone, and 0 for the rest."""
    rows = [np.abs(data.programs[t].solve(points) - x).max(axis=1) for t, x in enumerate(data.x)]
    return (np.array(rows) < 1e-9).astype(float)


# %% [markdown]
# Bayes' rule has three parts. The *prior* $P_0$ says which $\theta$ we thought possible before the
# data: here any direction, and any $\kappa$ from 1 to 10, all equally. The likelihood $L(\theta)$
# is the probability that $\theta$ gives to the decisions that we saw. One decision's probability is
# the mass of its cone, and the decisions are independent. The *posterior* $P_T$ is the product of
# the two, scaled to a total of one:
#
# $$P_T(\theta) \propto P_0(\theta)\, L(\theta), \qquad
#   L(\theta) = \prod_{t=1}^T \int_{\mathcal C_t} f(c;\, \theta)\, dc.$$
#
# With two items the sphere is a circle, so we can use brute force. Each integral is a sum over a
# fine grid of directions, `CIRCLE`, and we work out the posterior at every point of a grid of
# $\theta$. This is called *quadrature*. We add logarithms, since a product of many probabilities
# underflows.

# %%
kappas = np.arange(1.05, 10, 0.1)


def log_masses(data, kappas, mus=CIRCLE):
    """The log of each cone's mass, with the axes (κ, decision, μ)."""
    inside = hits(data, CIRCLE) * 2 * np.pi / len(CIRCLE)
    return np.log([inside @ f(CIRCLE, mus.T, k) for k in kappas])


def posterior(log_masses):
    """The posterior on the grid, with the axes (κ, μ). The prior is flat, and cancels."""
    log_L = log_masses.sum(axis=1)
    weight = np.exp(log_L - log_L.max())
    return weight / weight.sum()


# %%
each = log_masses(data, kappas)
by_size = {size: posterior(each[:, :size]) for size in (1, 5, 30)}
plots.show(draw.posteriors(kappas, by_size, mu_star, kappa), figures, "posteriors")

# %% [markdown]
# Darker is more probable, and the star is the truth. One decision leaves a broad band of
# directions. Thirty fix the direction well, and still leave real doubt about $\kappa$. To put that
# in numbers, sum the posterior over one parameter, which leaves the *marginal* posterior of the
# other. The range between its 5 % and 95 % quantiles is a 90 % *credible interval*.

# %%
exact, on_grid = by_size[30], {}
for name, values, p in (("angle", DEGREES, exact.sum(0)), ("kappa", kappas, exact.sum(1))):
    low, high = values[np.searchsorted(p.cumsum(), [0.05, 0.95])]
    sd = np.sqrt(np.cov(values, aweights=p, bias=True))
    on_grid[name] = {"mean": p @ values, "sd": sd, "5%": low, "95%": high}
on_grid = pd.DataFrame(on_grid, dtype=float).T
on_grid.round(2)

# %% [markdown]
# The angle is the direction of $\mu$, in degrees. Both intervals hold the truth, which is 37
# degrees and $\kappa^* = 5$. This table is the standard that our samplers must meet.
#
# ### What the prior must do
#
# Our prior is the one that the paper assumes throughout.
#
# > **Assumption 2 (the prior covers the truth).** We know two numbers
# > $0 < \underline\kappa < \bar\kappa$ between which the true concentration $\kappa^*$ lies. The
# > prior makes $\mu$ uniform on the sphere and, independently, $\kappa$ uniform between them.
#
# Two things can go wrong without it. First, the posterior is zero wherever the prior is, so no
# amount of data can find a truth that the prior left out. We try 200 decisions with
# $\kappa^* = 30$, and keep $\bar\kappa = 10$. Second, we cannot escape by having no upper bound. If
# one objective happens to explain every decision, the likelihood at that $\mu$ tends to 1 as
# $\kappa$ grows. Under a flat prior on all $\kappa$, the product $P_0 L$ then has an infinite
# total, and the posterior is *improper*: it is no distribution at all. We try five such decisions.

# %%
programs = sio.paper.design("i", 2, 200, seed=rng)
tight, _ = sio.paper.simulate(programs, mu_star, 30, seed=rng)
cut_off = posterior(log_masses(tight, kappas, CIRCLE[::4])).sum(axis=1)

steady = sio.Decisions(programs[:5], programs[:5].solve(mu_star))  # five, under one objective
unbounded = np.geomspace(1, 1000, 20)
with np.errstate(divide="ignore"):  # a far cone's mass rounds to zero
    best_L = np.exp(log_masses(steady, unbounded, CIRCLE[::4]).sum(axis=1)).max(axis=1)

assert cut_off[kappas > 9].sum() > 0.5
assert np.all(np.diff(best_L) > -1e-9)
plots.show(draw.bad_priors(kappas, cut_off, 30, unbounded, best_L), figures, "bad_priors")

# %% [markdown]
# On the left the posterior is narrow, and wrong. Its pile against the bound is the warning sign,
# and the cure is a wider prior. On the right the curve never comes down, so the area under it is
# infinite.
#
# ## The Metropolis algorithm
#
# A grid does not survive more items: with 100 values for each of $n$ unknowns, it has $100^n$
# points. We will settle for *draws* from the posterior. With many draws, any mean or probability is
# a plain average. The obstacle is that we know $P_T$ only up to its *normalising constant*, the
# total, which is the very sum that we cannot afford.
#
# Take the smallest version of that problem. Three islands have the weights $w = (1, 2, 3)$, and we
# want to spend time on each in proportion to its weight, without ever adding the weights up. The
# rule of [Metropolis and others (1953)](../docs/notation.md#bibliography) is this. *Propose* one of
# the other islands at random. If it is heavier than ours, go. If it is lighter, go with the
# probability $w_\text{there} / w_\text{here}$, and otherwise stay for another day.

# %% tags=["nbval-ignore-output"]
w, here, diary = np.array([1, 2, 3]), 0, []
for _ in range(30_000):
    there = (here + rng.integers(1, 3)) % 3
    if rng.random() < w[there] / w[here]:
        here = there
    diary.append(here)  # a day on which we stay counts too
shares = np.bincount(diary) / len(diary)
assert np.allclose(shares, w / w.sum(), atol=0.015)
print(shares.round(3))

# %% [markdown]
# ### Why it is true
#
# The idea is that traffic balances. Imagine a crowd of walkers, already spread in proportion to
# $w$. Let $Q(j \mid i)$ be the probability of proposing $j$ from $i$. In one day the flow from $i$
# to $j$ is proportional to
#
# $$w_i\; Q(j \mid i)\; \min\Big(1, \frac{w_j}{w_i}\Big) = Q(j \mid i)\, \min(w_i, w_j).$$
#
# If the proposal is *symmetric*, so that $Q(j \mid i) = Q(i \mid j)$, this is also the flow from
# $j$ to $i$. As many come as go, which is called *detailed balance*. So the crowd stays as it is,
# and $w$ gives a *stationary distribution*. A walk whose next step depends only on where it stands
# is a *Markov chain*. If it can get from anywhere to anywhere (it is *irreducible*), and is not
# locked in a cycle (it is *aperiodic*), it forgets its start and converges to that distribution.
# The same argument holds for densities in place of weights.
#
# **Where it loses sharpness.** It promises nothing about how *soon* the chain converges, which is
# called its *mixing*. The first part of a run, the warm-up or *burn-in*, still remembers the start
# and is thrown away, and neighbouring draws are correlated. And with a proposal that is not
# symmetric, the flows do not balance.
#
# ## Algorithm 3
#
# Now let the islands be the values of $\theta$, and the weights be the posterior. We choose a
# number of steps $K$, and a symmetric proposal $Q$.
#
# > **Algorithm 3 (posterior sampling).** Draw $\theta^{(0)}$ from the prior. For $k = 1, \dots, K$,
# > draw a proposal $\theta'$ from $Q(\,\cdot \mid \theta^{(k-1)})$, and compute
# > $r = \min\{P_T(\theta') / P_T(\theta^{(k-1)}),\, 1\}$. With probability $r$ set
# > $\theta^{(k)} = \theta'$, and otherwise set $\theta^{(k)} = \theta^{(k-1)}$. Return
# > $\theta^{(K)}$.
#
# The unknown total cancels in $r$, and so does the flat prior, which leaves
# $L(\theta') / L(\theta^{(k-1)})$. Two pieces remain to be chosen.
#
# **The likelihood.** Scatter $N$ points $u_j$ uniformly on the sphere, by scaling normal vectors to
# unit length. Each stands for an equal share of the sphere's area, so
#
# $$\int_{\mathcal C_t} f(c;\, \theta)\, dc \;\approx\;
#   \frac{\text{area}}{N} \sum_{j:\; u_j \in \mathcal C_t} f(u_j;\, \theta).$$
#
# To draw from one distribution, here the uniform, and weight each draw by its density under another
# over its density under the first, is called *importance sampling*. The factor in front cancels in
# $r$. We draw the points once, so that the chain has one fixed target, and not one that changes at
# every step. A cone that holds no point would give $\log 0$, and we have to leave its decision out.


# %%
def monte_carlo_log_L(data, N, rng):
    """A function of (μ, κ) that estimates log L, up to a constant."""
    u = unit(rng.standard_normal((N, len(data.items))))
    inside = hits(data, u)
    inside = inside[inside.any(axis=1)]
    return lambda mu, kappa: np.log(inside @ f(u, mu, kappa)).sum()


# %% [markdown]
# **The proposal.** In *random-walk Metropolis* we nudge both parameters with standard normal noise,
# a vector $\varepsilon$ and a number $\varepsilon'$, times step sizes $h_\mu$ and $h_\kappa$:
#
# $$\mu' = \frac{\mu + h_\mu\, \varepsilon}{|\mu + h_\mu\, \varepsilon|}, \qquad
#   \kappa' = \kappa + h_\kappa\, \varepsilon'.$$
#
# The chance of going from $\mu$ to $\mu'$ depends only on the angle between them, so it is
# symmetric. A $\kappa'$ that passes a bound is reflected in it, as in a mirror. Every such path can
# be run backwards, so that is symmetric too.


# %%
def algorithm_3(log_L, n, K, h_mu, h_kappa, rng, low=1, high=10):
    """The whole chain: K values of μ, and K of κ."""
    mu, kappa = unit(rng.standard_normal(n)), rng.uniform(low, high)  # from the prior
    current, mus, kappas = log_L(mu, kappa), np.empty((K, n)), np.empty(K)
    for k in range(K):
        new_mu = unit(mu + h_mu * rng.standard_normal(n))
        new_kappa = kappa + h_kappa * rng.standard_normal()
        while not low <= new_kappa <= high:
            new_kappa = 2 * (low if new_kappa < low else high) - new_kappa
        proposed = log_L(new_mu, new_kappa)
        log_u = -rng.standard_exponential()  # the log of a uniform number u
        if log_u <= proposed - current:  # u <= r, which has the probability r
            mu, kappa, current = new_mu, new_kappa, proposed
        mus[k], kappas[k] = mu, kappa
    return mus, kappas


# %% [markdown]
# The paper returns the last value, which is one draw. We keep the second half of the chain, which
# is many. We also run four chains, from different starts, for a reason that will soon be clear.

# %%
for_points, *for_chains = streams(seed, 5)
log_L = monte_carlo_log_L(data, 5000, for_points)
walks = [algorithm_3(log_L, 2, iterations, h_mu=0.2, h_kappa=2.5, rng=r) for r in for_chains]
walk_mu, walk_kappa = (np.array(part)[:, iterations // 2 :] for part in zip(*walks, strict=True))
plots.show(draw.walk(*walks[0], kappas, exact), figures, "walk")

# %% [markdown]
# The black contours are the grid's posterior. The first chain starts at a random place, climbs
# towards the posterior's peak, its *mode*, and then wanders round it without settling.
#
# siolib has the same algorithm as `sio.paper.algorithm3`. Given the same random numbers, the two
# take the very same steps.

# %% tags=["nbval-ignore-output"]
settings = {"kappa_bounds": (1, 10), "chains": 4, "seed": seed}
steps = {"mu_step": 0.2, "kappa_step": 2.5, "points": 5000}
library = sio.paper.algorithm3(data, iterations=iterations, **steps, **settings)
assert np.allclose(walk_mu, library.draws["mu"])
assert np.allclose(walk_kappa, library.draws["kappa"])

# %% [markdown]
# ## Has a chain run for long enough?
#
# Any such chain is right in the long run, and we only ever have a short one. Two numbers help to
# judge it ([Vehtari and others, 2021](../docs/notation.md#bibliography)).
#
# **$\hat R$, read "R-hat", asks whether chains agree.** Run several from different starts, and cut
# each in half, so that a drift counts as a disagreement too. $\hat R$ is roughly the standard
# deviation of all the draws together, divided by that within one piece. If every piece has explored
# the same ground, it is 1. We ask for at most 1.01.
#
# **The effective sample size, ESS, asks what the draws are worth.** Each draw resembles the one
# before it, which is called *autocorrelation*. If a chain takes about 20 steps to forget where it
# was, then 4,000 draws give a mean that is as precise as one from 200 independent draws, and the
# ESS is 200. The *Monte Carlo standard error* of that mean is the posterior's standard deviation
# over $\sqrt{\text{ESS}}$. We ask for at least 400.
#
# The ArviZ package computes both. Here are three made-up sets of four chains, each of 1,000 draws.

# %% tags=["nbval-ignore-output"]
independent = rng.standard_normal((4, 1000))
made_up = {
    "Independent draws": independent,
    "Each value held for 20 steps": np.repeat(independent[:, :50], 20, axis=1),
    "One chain is elsewhere": independent + np.array([[0], [0], [0], [2]]),
}
verdicts = {name: {"R-hat": az.rhat(x), "ESS": az.ess(x)} for name, x in made_up.items()}
verdicts = pd.DataFrame(verdicts).T.astype(float)
assert verdicts["R-hat"].iloc[0] <= 1.01 < 1.2 < verdicts["R-hat"].iloc[2]
assert verdicts["ESS"].iloc[1] < 400 < verdicts["ESS"].iloc[0]
verdicts.round(2)

# %% [markdown]
# Only the first set passes both tests. Now for our four chains. In ArviZ's summary, read `r_hat`
# first, and then `ess_bulk` and `ess_tail`, which are the ESS for the middle of the posterior and
# for its outer quantiles. `mcse_mean` is the Monte Carlo standard error, and `hdi` marks the
# shortest 94 % credible interval.

# %% tags=["nbval-ignore-output"]
metropolis = {"angle": angle_of(walk_mu), "kappa": walk_kappa}
az.summary(from_draws(metropolis), round_to=3)

# %%
plots.show(rank_plot(from_draws(metropolis)), figures, "ranks_for_two_items")

# %% [markdown]
# This is a *rank plot*. Pool the draws of all the chains, and rank them from the least to the
# greatest. Each row is the histogram of one chain's ranks. If the chains explore the same ground,
# each has its fair share of low, middle and high ranks, and every row is roughly flat, as here. A
# chain that stayed apart would pile up at one end.
#
# Both parameters pass, and their means and standard deviations are close to the grid's. For two
# items, Algorithm 3 does its job.
#
# ## A failure, and its diagnosis
#
# Now take the paper's largest experiment: 25 items, 1,000 decisions, and 1,000 steps of
# Algorithm 3. The true $\kappa$ is again 5. siolib warns of two things, which we print and shall
# take in turn. The summary has 26 rows, so we show the last five.

# %% tags=["nbval-ignore-output"]
market = np.random.default_rng([seed, 25])
big_mu = unit(market.standard_normal(25))
seen, fresh = (sio.paper.design("i", 25, T, seed=market) for _ in range(2))
big, hidden = sio.paper.simulate(seen, big_mu, kappa, seed=market)

with printed_warnings():
    short = sio.paper.algorithm3(big, iterations=1000, **settings)
az.summary(short.to_arviz(), var_names=["mu", "kappa"], round_to=3).tail()

# %% [markdown]
# $\hat R$ is far above 1.01, and for some parameters the 2,000 draws are worth only about ten. A
# *trace plot*, of each chain's draws in order, shows what that looks like. We follow $\kappa$, and
# the cosine $\mu \cdot \mu^*$, which is 1 for a perfect direction.


# %%
def two_numbers(post):
    return from_draws({"kappa": post.draws["kappa"], "cosine": post.draws["mu"] @ big_mu})


plots.show(trace_plot(two_numbers(short)), figures, "trace_of_algorithm_3")
plots.show(rank_plot(two_numbers(short)), figures, "ranks_of_short_chains")

# %% [markdown]
# In the upper figure, each chain drifts slowly along a path of its own on the right, and their four
# densities disagree on the left. In the lower figure, the rank plots are far from flat. This is
# *poor mixing*: a random walk in 25 dimensions must take short steps to have them accepted, and
# needs very many to cross the posterior.
#
# ### The first remedy: run for longer
#
# The usual answer is to tune the steps and to take more of them. We make the steps larger, and take
# 40 times as many.

# %% tags=["nbval-ignore-output"]
with printed_warnings():
    long = sio.paper.algorithm3(big, iterations=longer, mu_step=0.08, kappa_step=0.5, **settings)
az.summary(two_numbers(long), round_to=3)

# %%
plots.show(rank_plot(two_numbers(long)), figures, "ranks_of_long_chains")

# %% jupyter={"source_hidden": true} tags=["check"]
# The short chains fail. The long ones agree with each other, and are far from the truth.
assert short.summary()["r_hat"].max() > 1.1
if longer >= 40_000:
    assert long.summary()["r_hat"].max() < 1.02
    assert long.summary()["ess"].min() > 400
    assert np.mean(long.draws["mu"] @ big_mu) < 0.7

# %% [markdown]
# Now the diagnostics pass, the warning about convergence has gone, and the rank plots are flat. But
# the answer is no better. A draw's cosine with the truth is only about 0.5, an angle of 60 degrees,
# and $\kappa$ comes out too low. Is that all that 1,000 decisions can tell us? We shall see that
# the posterior is in fact less than half as wide, and close to the truth. **These chains have
# converged, but to the wrong distribution.** $\hat R$ and the ESS ask whether chains have explored
# their target. They cannot ask whether that target is the posterior.
#
# ### The cause: cones too small to find
#
# The warning that remains gives the cause. Think of a shopper who leaves some of her budget
# unspent. She bought exactly the items with $c_i > 0$, so her cone fixes the sign of every $c_i$,
# and is a share $2^{-n}$ of the sphere. Of 20,000 uniform points, a quarter fall in it when
# $n = 2$, and about 20 when $n = 10$. Every new item halves the count. Let us count the points in
# the cones of 25 simulated decisions.

# %% tags=["nbval-ignore-output"]
counts = {}
for n in (2, 5, 10, 15, 25):
    programs = sio.paper.design("i", n, 25, seed=rng)
    sample, _ = sio.paper.simulate(programs, rng.standard_normal(n), kappa, seed=rng)
    counts[n] = hits(sample, unit(rng.standard_normal((20_000, n)))).sum(axis=1)
counts = pd.DataFrame(counts).rename_axis(columns="Items, n")
assert (counts[2] == 0).mean() == 0
assert (counts[25] == 0).mean() > 0.5
pd.DataFrame({"Median points in a cone": counts.median(), "Empty cones": (counts == 0).mean()})

# %% [markdown]
# At 25 items most cones are empty, and their decisions are left out. Those that remain are no fair
# sample, since they have the widest cones, and even their masses are estimated roughly. All four
# chains share the same points, so they agree on the same wrong likelihood, and more steps cannot
# mend it. More points could, but their number would have to grow exponentially in $n$. This is the
# *curse of dimensionality*.
#
# ## The cure: a Gibbs sampler that needs no integral
#
# Instead of searching the sphere for each cone, we can keep one point inside it, as the
# [opening chapter](01_whole_idea.ipynb) did. To see why that is allowed, treat the objectives as
# $T$ more unknowns. Given the decisions, all the unknowns have the joint density
#
# $$p(\theta, c_1, \dots, c_T) \;\propto\;
#   P_0(\theta) \prod_{t=1}^T f(c_t;\, \theta)\; \mathbf 1[c_t \in \mathcal C_t],$$
#
# where $P_0$ is the prior, and $\mathbf 1[\cdot]$ is 1 if its condition holds and 0 if not. There
# is no integral here. Yet integrating each $c_t$ away gives back the masses of the cones, and so
# the posterior. Hence we may draw everything, and simply ignore the $c_t$. Adding such latent
# variables to make a problem easier is data augmentation
# ([Tanner and Wong, 1987](../docs/notation.md#bibliography)).
#
# A *Gibbs step* redraws some of the unknowns from their *full conditional*, their distribution
# given all the others. If the state was a draw from $p$ before the step, it still is one
# afterwards. The same is true of a Metropolis step on that conditional distribution, which is
# called *Metropolis within Gibbs*. A sweep has two halves:
#
# 1. Given $\theta$, move each $c_t$ within its cone.
# 2. Given the $c_t$, draw $\kappa$ and then $\mu$.
#
# The second half is the easier one, so we start there.
#
# ### The parameters, given the objectives
#
# Multiply the $T$ densities. The objectives enter only through their sum $S = \sum_t c_t$, which is
# a *sufficient statistic*:
#
# $$p(\mu, \kappa \mid S) \;\propto\; C_n(\kappa)^T \exp(\kappa\, \mu \cdot S).$$
#
# As a function of $\mu$, this is itself a vMF density, with the direction $S / |S|$ and the
# concentration $\kappa |S|$. So its integral over $\mu$ is $1 / C_n(\kappa |S|)$, and
#
# $$p(\kappa \mid S) \propto \frac{C_n(\kappa)^T}{C_n(\kappa |S|)}, \qquad
#   \mu \mid \kappa, S \;\sim\; \mathrm{vMF}\big(S / |S|,\; \kappa |S|\big).$$
#
# The first is the density of one number, which we can draw from a fine grid. For the second there
# is a standard routine.


# %%
def from_grid(grid, log_density, rng, size=None):
    """Points of an even grid, drawn in proportion to the density."""
    total = np.exp(log_density - log_density.max()).cumsum()
    return grid[np.searchsorted(total, total[-1] * rng.random(size))]


def draw_parameters(c, rng):
    (T, n), S, grid = c.shape, c.sum(axis=0), np.arange(1.025, 10, 0.05)
    kappa = from_grid(grid, T * log_C(n, grid) - log_C(n, grid * norm(S)), rng)
    return vmf.sample(rng, unit(S), kappa * norm(S), 1)[0], kappa


# %% [markdown]
# ### Coordinates in which a cone is simple
#
# For the objectives, the opening chapter used rejection sampling. With many items that takes as
# long as finding the cone with uniform points. It is better to start inside, and never leave.
#
# Take one budget row, $a \cdot x \le b$ with $0 \le x \le 1$. By the
# [KKT conditions](02_model.ipynb), a decision's cone is made of the conic combinations of its
# active constraints' outward normals. These are its extreme rays, and we put them in the rows
# $g_1, \dots, g_n$ of a matrix $G$:
#
# $$\mathcal C = \{\lambda_1 g_1 + \dots + \lambda_n g_n : \lambda \ge 0\}.$$
#
# An item that is bought in full gives the ray $e_i$, its own axis. One that is not bought gives
# $-e_i$. If the budget runs out, one item is bought in part, and in its place stands the row's
# normal $a$. In terms of the multipliers $\lambda$, staying in the cone means only that no
# $\lambda_j$ goes below zero.


# %%
def extreme_rays(a, x):
    G = np.diag(np.where(x > 0.5, 1.0, -1.0))
    G[(x > 1e-9) & (x < 1 - 1e-9)] = a  # the item that is bought in part, if there is one
    return G


def all_rays(data):
    rows = zip(data.programs.A_ub[:, 0], data.x, strict=True)
    return np.array([extreme_rays(a, x) for a, x in rows])


print(extreme_rays(a=[1, 2], x=np.array([1, 0.75])))

# %% [markdown]
# ### A random length makes the objective nearly normal
#
# We would like to move along an extreme ray, but a straight step leaves the sphere. So we leave it
# on purpose. Give $c$ a random length $r$, independent of it, and work with the *lifted* objective
# $z = r c$. A cone does not care about length, so $z$ is in the cone exactly when $c$ is, and
# $c = z / |z|$ can be had back at any time. The length is an *auxiliary variable*, whose
# distribution is ours to choose. We choose
#
# $$q(r) \propto r^{n-1} \exp(\rho r - s r^2 / 2), \qquad s = \rho + n - 1,$$
#
# where $\eta = \kappa \mu$, and $\rho = \kappa\, I_{n/2}(\kappa) / I_{n/2-1}(\kappa)$ is the mean
# of $\eta \cdot c$ under $f$. This $s$ puts the peak of $q$ at $r = 1$, so $z$ stays near the
# sphere.
#
# Any $\rho$ and any positive $s$ would give a correct sampler, and we shall see that these keep its
# correction small. The sphere of radius $r$ has $r^{n-1}$ times the area of the unit sphere, so the
# density of $z$ is $f(c)\, q(r) / r^{n-1}$, and the powers of $r$ cancel. What is left, up to a
# constant, can be split in two by using $\eta \cdot z = r\, \eta \cdot c$:
#
# $$\log p(z) = \eta \cdot c + \rho r - \frac{s r^2}{2}
#   = \underbrace{\eta \cdot z - \frac{s |z|^2}{2}}_{\text{normal}}
#   + \underbrace{(\eta \cdot c - \rho)(1 - r)}_{\log w(z)} + \rho.$$
#
# The first part is the log density of a normal vector, with the mean $\eta / s$ and the variance
# $1 / s$ in each coordinate. The second is a product of two numbers that both hover round zero,
# since $\rho$ is the mean of $\eta \cdot c$ and $r$ is near 1. So $z$ is *a normal vector held in
# the cone, times a weight $w$ that is near 1*.


# %%
def lift(c, eta, rng):
    """z = r c for each row of c, with ρ and s."""
    n, kappa, r = len(eta), norm(eta), np.arange(0.0025, 5, 0.005)
    rho = kappa * ive(n / 2, kappa) / ive(n / 2 - 1, kappa)
    s = rho + n - 1
    log_q = (n - 1) * np.log(r) + rho * r - s * r**2 / 2
    return from_grid(r, log_q, rng, (len(c), 1)) * c, rho, s


def log_w(z, eta, rho):
    r = norm(z, axis=1)
    return (z @ eta / r - rho) * (1 - r)


# %% [markdown]
# ### A step along an extreme ray
#
# Forget $w$ for a moment, and move from $z$ to $z' = z + h g_j$. That adds $h$ to $\lambda_j$, and
# leaves the other multipliers alone. A normal distribution is normal along any line, and completing
# the square in $h$ gives
#
# $$h \sim N\Big(\frac{g_j \cdot (\eta / s - z)}{|g_j|^2},\; \frac{1}{s\, |g_j|^2}\Big),
#   \qquad \text{cut off to } h \ge -\lambda_j.$$
#
# A normal with one tail cut off is a *truncated normal*. To draw it, pick a uniform share of the
# probability that lies above the cut, and find the point that has that much above it. This is
# *inverse transform sampling*. `ndtr` is the standard normal distribution function, and `ndtri` is
# its inverse.


# %%
def normal_above(low, mean, sd, rng):
    above = ndtr((mean - low) / sd) * (1 - rng.random(len(low)))
    return mean - sd * ndtri(above)


# %% [markdown]
# This would be an exact Gibbs step if $w$ were 1. To make up for $w$, treat $z'$ as a proposal. It
# is not symmetric, so it needs the *Metropolis-Hastings* rule, which here says to accept it with
# the probability
#
# $$\min\{1,\; w(z') / w(z)\}.$$
#
# Detailed balance shows that this is exact. Write $Q$ for the truncated normal density on the line,
# so that our target there is $Q\, w$. The proposal $z'$ is a draw from $Q$, wherever on the line we
# stand. The flow from $z$ to $z'$ is the target at $z$, times $Q(z')$, times the chance of
# accepting. That is $Q(z)\, Q(z') \min\{w(z), w(z')\}$, which is the same in both directions.
#
# The code moves all $T$ objectives at once, along each one's first extreme ray, then its second,
# and so on. `G` has the shape $(T, n, n)$, and `c` has the shape $(T, n)$.


# %%
def move_objectives(c, G, eta, rng, log_w=log_w):
    z, rho, s = lift(c, eta, rng)
    lam = np.linalg.solve(G.transpose(0, 2, 1), z[..., None])[..., 0]  # z = Σ λ_j g_j
    for j in range(len(eta)):
        g = G[:, j]
        g_g = np.sum(g * g, axis=1)
        mean, sd = np.sum(g * (eta / s - z), axis=1) / g_g, 1 / np.sqrt(s * g_g)
        proposal = z + normal_above(-lam[:, j], mean, sd, rng)[:, None] * g
        log_u = -rng.standard_exponential(len(z))  # the logs of uniform numbers
        accept = log_u <= log_w(proposal, eta, rho) - log_w(z, eta, rho)
        z[accept] = proposal[accept]
    return unit(z)


# %% [markdown]
# Let us watch it on the cone above, whose extreme rays are $(1, 0)$ and $(1, 2)$, with $\mu$ at 50
# degrees and $\kappa = 5$. We start 5,000 objectives at one point near the cone's boundary, and
# move each 25 times.

# %%
eta = 5 * at_angle(50)
G = np.tile(extreme_rays([1, 2], np.array([1, 0.75])), (5000, 1, 1))
c = np.tile(at_angle(3), (5000, 1))
for _ in range(25):
    c = move_objectives(c, G, eta, rng)
z, rho, s = lift(c, eta, rng)
plots.show(draw.lifted(z, eta, s), figures, "lifted")

# %% jupyter={"source_hidden": true} tags=["check"]
# The directions have the distribution function of f within the cone, and w is near 1.
arc = np.linspace(0, angle_of(np.array([1, 2])), 200)
target = np.exp(at_angle(arc) @ eta)
below = np.searchsorted(np.sort(angle_of(c)), arc) / len(c)
assert np.abs(below - target.cumsum() / target.sum()).max() < 0.04
assert np.median(np.abs(log_w(z, eta, rho))) < 0.2

# %% [markdown]
# On the left, the lifted objectives fill the shaded cone much as normal vectors would. The dashed
# circles are one and two standard deviations from $\eta / s$. On the right, their directions have
# forgotten the start, and follow $f$ cut down to the cone. We never needed the cone's mass.
#
# ### The whole sweep
#
# Put the two halves together. The lengths $r$ are dropped after the first half and drawn afresh in
# the next sweep, which matters because their distribution depends on $\kappa$.


# %%
def gibbs_sweep(c, mu, kappa, G, rng):
    c = move_objectives(c, G, kappa * mu, rng)
    mu, kappa = draw_parameters(c, rng)
    return c, mu, kappa


# %% [markdown]
# A chain starts with $\theta$ from the prior, and with any point inside each cone, such as the sum
# of its extreme rays. A new sampler should first be tried where the answer is known, so we go back
# to the 30 decisions over two items.


# %% tags=["nbval-ignore-output"]
def gibbs_chain(G, rng, warm_up=100):
    c, mu, kappa = unit(G.sum(axis=1)), unit(rng.standard_normal(2)), rng.uniform(1, 10)
    chain = []
    for _ in range(warm_up + sweeps):
        c, mu, kappa = gibbs_sweep(c, mu, kappa, G, rng)
        chain.append((angle_of(mu), kappa))
    return chain[warm_up:]


four = np.array([gibbs_chain(all_rays(data), rng) for _ in range(4)])
gibbs = {"angle": four[..., 0], "kappa": four[..., 1]}
az.summary(from_draws(gibbs), round_to=3)

# %% [markdown]
# These chains pass too. With `family="vmf"`, `sio.fit_posterior` is the compiled form of this
# sweep. By default it runs four chains until every parameter passes both tests. We set it beside
# our two samplers, and beside quadrature, which uses no random numbers.

# %%
post = sio.fit_posterior(data, family="vmf", draws=3000, progress=False, **settings)
compiled = {"angle": angle_of(post.draws["mu"]), "kappa": post.draws["kappa"]}
samplers = {"algorithm_3": metropolis, "gibbs_sweep": gibbs, "fit_posterior": compiled}
plots.show(draw.against_the_grid(samplers, kappas, exact), figures, "against_the_grid")

# %% jupyter={"source_hidden": true} tags=["check"]
# All three samplers have the grid's means and standard deviations.
slack = 0.2 if sweeps >= 2500 else 0.6
for draws in samplers.values():
    for name, row in on_grid.iterrows():
        assert abs(draws[name].mean() - row["mean"]) < slack * row["sd"]
        assert abs(draws[name].std() - row["sd"]) < slack * row["sd"]

# %% [markdown]
# All three histograms follow the black curve.
#
# ### Back to 25 items
#
# We give the Gibbs sampler the decisions that defeated Algorithm 3.

# %% tags=["nbval-ignore-output"]
cured = sio.fit_posterior(big, family="vmf", progress=False, **settings)
az.summary(cured.to_arviz(), var_names=["mu", "kappa"], round_to=3).tail()

# %%
plots.show(trace_plot(two_numbers(cured)), figures, "trace_of_gibbs")

# %% [markdown]
# There is no warning. The four traces overlap in one level band, their densities coincide, and they
# are in the right place: $\kappa$ is near 5, and the cosine is near 1.
#
# Does the difference matter for decisions? We score each fit's mean direction by its *value*, as
# the chapter of [experiments](10_experiments.ipynb) does. On fresh programs, decide as the estimate
# would, and take the worth of those decisions under the true $\mu$, as a share of the best
# possible. The table also has the credible interval for $\kappa$, and the draws' mean cosine. For a
# yardstick we add an oracle, who sees the hidden objectives and averages them.


# %% tags=["nbval-ignore-output"]
def value(direction):
    return np.sum(fresh.solve(direction) @ big_mu) / np.sum(fresh.solve(big_mu) @ big_mu)


def report(post):
    rows = post.summary()
    checks = {"largest R-hat": rows["r_hat"].max(), "smallest ESS": rows["ess"].min()}
    low, high = np.quantile(post.draws["kappa"], [0.05, 0.95])
    scores = {"cosine": np.mean(post.draws["mu"] @ big_mu), "value": value(post.direction)}
    return checks | {"κ, 5%": low, "κ, 95%": high} | scores


posts = {"Algorithm 3": short, "Algorithm 3, longer": long, "Gibbs": cured}
table = pd.DataFrame({name: report(post) for name, post in posts.items()}).T
oracle = value(hidden.mean(axis=0))
print(f"The oracle's value is {oracle:.3f}.")
table.round(3)

# %% jupyter={"source_hidden": true} tags=["check"]
# The Gibbs chains pass, find κ, come close to the oracle, and leave Algorithm 3 well behind.
assert cured.converged
assert abs(cured.draws["kappa"].mean() - kappa) < 4 * cured.draws["kappa"].std()
assert table.loc["Gibbs", "value"] > table.loc["Algorithm 3", "value"] + 0.1
if T >= 1000:
    assert long.draws["kappa"].std() > 2 * cured.draws["kappa"].std()
    assert table.loc["Gibbs", "value"] > oracle - 0.03
    assert table.loc["Gibbs", "value"] > table.loc["Algorithm 3, longer", "value"] + 0.1

# %% [markdown]
# Running Algorithm 3 for longer mended its diagnostics, and not its answer, whose value is about
# 70 %. The Gibbs sampler's is over 95 %, and all but matches the oracle's. So the decisions hold
# most of what the objectives would tell about the direction, and the obstacle was the computation.
#
# ## The answer, and its limits
#
# By a Markov chain whose stationary distribution is the posterior. Algorithm 3 walks over $\theta$
# alone, and must estimate the mass of every cone, which works only while the items are few. The
# Gibbs sampler carries one objective inside each cone, moves it along the extreme rays by truncated
# normal steps, and needs no integral. For it, 25 items are no obstacle.
#
# - Check $\hat R$, the ESS and a plot after every run. Failing them shows that a run cannot yet be
#   trusted, but passing them does not prove it right. For that, test the sampler against
#   quadrature, or on data simulated from a known truth.
# - The prior must cover the truth, and must have a finite total.
# - These are single samples. The chapter of [experiments](10_experiments.ipynb) has many, with
#   standard errors.
# - `gibbs_sweep` needs exactly $n$ extreme rays, which design (i) gives. A degenerate vertex can
#   have more. siolib handles those, and any number of rows. It also draws $r$ and $\kappa$ without
#   a grid, and has further moves that speed the mixing. [The method](../docs/method.md) has them.
# - Gibbs sampling mixes slowly when cones are wide beside the spread of $c$, as with a large
#   $\kappa$. The latent objectives then hold $\theta$ close to the value that produced them. When
#   siolib finds a chain slow, it adds a step that moves both together.
# - We have not yet shown that the posterior is worth drawing from. The
#   [next chapter](06_concentration.ipynb) shows that it concentrates at the truth.
#
# ## Exercises
#
# ### Exercise 1: a diary with gaps
#
# The islander writes in her diary only on the days when she moves. What share of the entries does
# each island get? Work it out by hand, from the flows, and then check it on `diary`.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# An entry is an arrival. The flow between islands $i$ and $j$ is proportional to $\min(w_i, w_j)$,
# so the arrivals at the three islands are as $1 + 1$, $1 + 2$ and $1 + 2$. The shares are
# $(1/4, 3/8, 3/8)$, and not $(1/6, 1/3, 1/2)$. A heavy island gets its weight partly by holding on
# to the walker, which is why Algorithm 3 must record $\theta$ again after a rejection.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
days = np.array(diary)
arrivals = days[1:][np.diff(days) != 0]
shares = np.bincount(arrivals) / len(arrivals)
print(shares.round(3))
assert np.allclose(shares, [1 / 4, 3 / 8, 3 / 8], atol=0.015)

# %% [markdown]
# ### Exercise 2: the size of a step
#
# Run `algorithm_3` on `log_L` for 1,500 steps, with both step sizes multiplied by 0.02, by 1 and
# by 20. In the second half of each chain, find the *acceptance rate*, the share of proposals that
# are accepted, and the mean absolute change of $\kappa$ in a step. Is the chain that accepts the
# most the best one?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# No. Tiny steps are accepted most often, because each changes the likelihood so little, but they go
# almost nowhere. Their rate is near 1 only once the chain has reached the mode, which may take it
# longer than this whole run. Huge steps mostly land far from the mode, and are rejected. The middle
# size is rejected often, and yet moves the furthest.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
sizes = pd.Index([0.02, 1, 20], name="Multiple")
runs = [algorithm_3(log_L, 2, 1500, 0.2 * size, 2.5 * size, rng)[1] for size in sizes]
jumps = np.diff(runs)[:, 750:]
accepted, travel = np.mean(jumps != 0, axis=1), np.mean(np.abs(jumps), axis=1)
assert accepted[0] > accepted[1] > accepted[2]
assert travel.argmax() == 1
pd.DataFrame({"Acceptance rate": accepted, "Mean change of κ": travel}, sizes).round(2)

# %% [markdown]
# ### Exercise 3: how many points would be enough?
#
# Take the cone of the shopper with money left over. Up to how many items can we expect at least one
# of 20,000 points in it? With 25 items, how many points would put 100 in it on average, and how
# much memory would they take, at 8 bytes a number?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# We expect $20{,}000 / 2^n$ points, which is at least one up to $n = 14$. With 25 items we need
# $100 \cdot 2^{25}$ points, or about 3.4 billion. Each has 25 coordinates, which makes about 670
# gigabytes.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
most, points = int(np.log2(20_000)), 100 * 2**25
print(f"Up to {most} items. At 25, {points:.2g} points take {points * 25 * 8 / 1e9:.0f} GB.")

rich = sio.Decisions(sio.LinearPrograms([[1] * 5], [9], bounds=(0, 1)), [[1, 0, 1, 1, 0]])
assert abs(hits(rich, unit(rng.standard_normal((20_000, 5)))).mean() - 2**-5) < 0.006

# %% [markdown]
# ### Exercise 4: one Gibbs step by hand
#
# The prices are $a = (1, 2, 2)$, the budget is 2, and the decision is $x = (1, 0.5, 0)$. Write down
# $G$, and the multipliers of $z = (3, 2, 1)$. How far can $z$ move backwards along the third
# extreme ray? At the point where it must stop, what has happened to the shopper?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The extreme rays are $(1, 0, 0)$, $(1, 2, 2)$ and $(0, 0, -1)$. The second coordinate of $z$ gives
# $\lambda_2 = 1$, and then $\lambda = (2, 1, 1)$. So $h \ge -1$, and the step must stop at
# $(3, 2, 2)$. That point is on a facet of the cone. There the third item is as good value for money
# as the second, and any further she would buy it instead.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
shop, x, point = sio.LinearPrograms([[1, 2, 2]], [2], bounds=(0, 1)), [1, 0.5, 0], [3, 2, 1]
G = extreme_rays([1, 2, 2], np.array(x))
within, beyond = (shop.solve(point + h * G[2])[0] for h in (-0.99, -1.01))
print(f"G = {G.tolist()}, and λ = {np.linalg.solve(G.T, point)}.")
print(f"She buys {within} at h = -0.99, and {beyond} at h = -1.01.")
assert np.allclose([within, beyond], [x, [1, 0, 0.5]])

# %% [markdown]
# ### Exercise 5: what the sum says about κ
#
# Find $p(\kappa \mid S)$ when there is only one objective. Then find it for two objectives that
# point in opposite directions. Explain both answers in words.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# With one objective, $|S| = 1$, and the ratio is $C_n(\kappa) / C_n(\kappa) = 1$. That is the prior
# again: while $\mu$ is unknown, one point says nothing about spread. With opposite objectives,
# $S = 0$, and the density is proportional to $C_n(\kappa)^2$, which falls as $\kappa$ grows.
# Objectives that disagree so much speak for a wide distribution.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
pair = np.array([[1, 0, 0], [-1, 1e-6, 0]])  # all but opposite, so that S has a direction
thirds = pd.DataFrame(index=["1 to 4", "4 to 7", "7 to 10"])
for name, c in (("One objective", pair[:1]), ("Opposite", pair)):
    drawn = [draw_parameters(c, rng)[1] for _ in range(1000)]
    thirds[name] = np.histogram(drawn, [1, 4, 7, 10])[0] / 1000
assert np.allclose(thirds["One objective"], 1 / 3, atol=0.07)
assert thirds["Opposite"].iloc[0] > 0.9
thirds.rename_axis("Share of the draws of κ in")

# %% [markdown]
# ### Exercise 6: is the weight needed?
#
# The hidden objectives that `sio.paper.simulate` returns are exact draws from $f$ within their
# cones, so a correct move must leave their distribution alone. Simulate 20,000 decisions over three
# items with $\kappa = 5$, apply `move_objectives` five times with the true $\eta$, and compare the
# mean of $\mu \cdot c$ before and after. Then pass a `log_w` that always returns zero, so that
# every proposal is accepted. What changes?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# With the weight, the mean stays where it was, up to chance. Without it, the mean falls: the
# direction of a normal vector has the *projected normal* distribution, which is not quite vMF, and
# here it is more spread out. The weight is near 1, but it is not 1.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
mu = unit(np.array([3.0, 2, 1]))
many, before = sio.paper.simulate(sio.paper.design("i", 3, 20_000, seed=rng), mu, 5, seed=rng)
G, right, wrong = all_rays(many), before, before
for _ in range(5):
    right = move_objectives(right, G, 5 * mu, rng)
    wrong = move_objectives(wrong, G, 5 * mu, rng, log_w=lambda *_: 0)
change = pd.DataFrame({"With w": (right - before) @ mu, "Without": (wrong - before) @ mu})
assert abs(change["With w"].mean()) < 4 * change["With w"].sem()
assert change["Without"].mean() < -4 * change["Without"].sem()
change.agg(["mean", "sem"]).T.rename_axis("Change in μ·c").round(4)

# %% [markdown]
# ## Notes on the paper
#
# - Assumption 2 is in Section 3.2, and Algorithm 3 in Section 5. The bounds 1 and 10 are the range
#   from which the paper's experiments draw $\kappa^*$.
# - The paper asks for a Monte Carlo estimate of the ratio, and leaves its form open. The uniform
#   points, their number, holding them fixed, leaving out empty cones and the step sizes are our
#   choices. So the failure above is that of our version, and a better estimate would take Algorithm
#   3 further than ours does.
# - The paper projects a proposal back into the allowed set. We do so for $\mu$, but reflect
#   $\kappa$, since the plain ratio $r$ needs a symmetric proposal.
# - The Gibbs sampler is siolib's, and is not in the paper. It draws from the posterior at which
#   Algorithm 3 aims.
# - The paper's Table 1 shows the value falling at $n = 25$. Section 5.1 first puts the fall down to
#   approximate sampling, and that holds: an exact sampler removes most of it. Only then do the
#   authors wonder whether it also points to a difficulty that is intrinsic to the problem. Our runs
#   do not bear that out at this size.
# - The paper prints its measure as a relative gap, for which 0 is perfect, and tabulates numbers
#   near 100 %. Our value is one minus that gap, with the worths summed over programs before they
#   are divided. We score the posterior's mean direction, where the paper scores one draw.
# - We rely on a text copy of one version of the paper.
