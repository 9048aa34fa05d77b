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
# # Can we recover an objective when some decisions are corrupted? (Sections 4.1 and 5.1)
#
# Most of a firm's orders follow its policy, but a few are typing errors or favours to a friend, and
# nobody has marked which. One such order can be enough to leave no objective that fits them all.
# This chapter finds the policy anyway, as the objective that fits the most decisions. We first see
# how to search for it, and then why it predicts new decisions.
#
# You need one fact from [the chapter on the model](02_model.ipynb). A decision $x_t$ is optimal
# exactly when the objective lies in its normal cone $\mathcal C_t = \{c : V_t c \le 0\}$, and we
# then say that $c$ explains it. Each row of $V_t$ is the outward normal of one facet of the cone.
# The symbols are on the [page of notation](../docs/notation.md).

# %% tags=["parameters"]
delta = 0.1
sizes = [5, 10, 25]  # small: [5]
lengths = [100, 300, 1000, 3000]  # small: [100, 300]
margins = [0, 0.001, 0.01, 0.03, 0.1, 0.178]  # small: [0.001, 0.178]
trials = 20  # small: 2
fresh = 20000  # small: 2000
seed = 0
figures = ""
cache = ""

# %%
import sys
from pathlib import Path

# The book's drawing code and baselines are in notebooks/helpers, wherever this was opened.
sys.path += [str(folder / "notebooks") for folder in (Path.cwd(), *Path.cwd().parents)]

# %%
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import brentq, minimize, minimize_scalar
from scipy.special import expit

import siolib as sio
from helpers import plots
from helpers.drawings import corrupted as draw
from helpers.formulas import margin_objective
from helpers.tables import save_table
from siolib.experiments import DESIGNS, compare

rng = np.random.default_rng(seed)
full = trials >= 20  # some of the checks need this many trials

# %% [markdown]
# ## The corruption model
#
# There is one true objective $c^*$, of unit length. Before each decision a hidden coin is tossed:
#
# $$c_t = \begin{cases} c^* & \text{with probability } 1 - \delta, \\
#   \text{a draw from some other law} & \text{with probability } \delta. \end{cases}$$
#
# In the second case the decision is *corrupted*, and in the first it is *clean*. We assume nothing
# about the other law, which an enemy may have chosen, and we do not try to learn it.
# [Assumption 1](02_model.ipynb) is in force throughout: programs are independent draws from one
# law, they are independent of the objectives, and their optima are finite.
#
# Our examples use design (i), which has one budget row $a \cdot x \le b$ and $0 \le x \le 1$. The
# $n$ prices are uniform on $[1, 2]$, and the budget is uniform on $[1, n]$. Corrupted objectives
# are uniform on the sphere. Our main example wants four items, and dislikes a fifth.


# %%
def unit(c):
    return c / np.linalg.norm(c, axis=-1, keepdims=True)


def sample(c, T, delta=delta):
    """T decisions under c, of which a share delta follow uniform random objectives instead."""
    programs = sio.paper.design("i", len(c), T, seed=rng)
    return sio.paper.corrupt(programs, c, delta, seed=rng)[0]


truth = unit(np.array([5, 4, 3, 3.6, -2]))
data = sample(truth, 500)

# %% [markdown]
# ## Count the decisions that an objective explains
#
# Think of each decision as a vote for all the objectives in its cone. Every clean decision votes
# for $c^*$, so a natural estimate is the direction that explains the most decisions.
#
# It will matter how far inside a cone an objective lies. When the rows of $V_t$ have unit length,
# the entries of $-V_t c$ are the distances from $c$ to the facets, and the least of them is the
# *margin* of $c$. It is positive in the cone's interior, zero on a facet and negative outside. For
# example, the cone $c_1 \ge 0$, $c_2 \ge 0$ gives $c = (0.8, 0.6)$ a margin of 0.6.
#
# Write $I_{\mathcal C}(c)$ for 1 when $c$ is in $\mathcal C$, and 0 otherwise. The *count* $N(c)$
# is the number of decisions that $c$ explains with a margin of at least $\gamma$, and we maximise
# it:
#
# $$\mathcal C_t(\gamma) = \{c : V_t c \le -\gamma\}, \qquad
#   N(c) = \sum_{t=1}^T I_{\mathcal C_t(\gamma)}(c), \qquad
#   \mathrm{OPT}_\delta(\gamma) = \max_{|c| = 1} N(c).$$
#
# With random prices, exactly $n$ constraints are active at a decision. Their outward normals are
# the cone's extreme rays. If they are the rows of $G$, then $V = -G^{-\top}$.


# %%
def facets(data):
    """V, of shape (T, n, n) and with unit rows, for programs with one budget row."""
    V, identity = [], np.eye(data.x.shape[1])
    for a, b, x in zip(data.programs.A_ub[:, 0], data.programs.b_ub[:, 0], data.x, strict=True):
        normals = np.vstack([a, identity, -identity])
        slack = np.concatenate([[b - a @ x], 1 - x, x])
        G = normals[slack < 1e-9]
        V.append(unit(-np.linalg.inv(G).T))
    return np.array(V)


def count(V, c, gamma=1e-9):
    return np.sum(np.all(V @ c <= -gamma, axis=1))


V = facets(data)

# %% [markdown]
# The book's helper `margin_objective(data, c, gamma)` gives the same count for any linear program,
# and for many $c$ and $\gamma$ at once. With two items we can draw it for every direction.

# %%
pair = sample([0.8, 0.6], 300)
degrees, true_angle = np.arange(-90, 180.1, 0.25), np.degrees(np.arctan2(0.6, 0.8))
circle = np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
share = {gamma: margin_objective(pair, circle, gamma) / len(pair) for gamma in (0, 0.05, 0.2)}
plots.show(draw.counts(degrees, share, true_angle), figures, "count_on_the_circle")

# %% jupyter={"source_hidden": true} tags=["check"]
# The two counts agree. The peak is at c*, and a wide margin lowers it and moves it.
assert count(V, truth, 0.05) == margin_objective(data, truth, 0.05)
assert abs(degrees[share[0].argmax()] - true_angle) < 3
assert share[0].max() > share[0.05].max() > share[0.2].max()
assert abs(degrees[share[0.2].argmax()] - true_angle) > 5

# %% [markdown]
# With $\gamma = 0$ the count peaks at $c^*$. A corrupted decision adds at most 1 to it, however
# wild it is, so it cannot pull hard on the peak. A margin lowers the peak, and a wide one moves it
# away from $c^*$.
#
# ### Ties must not count
#
# The rings mark the two axes, at 0 and 90 degrees. The objective $(0, 1)$ is indifferent to the
# first item, so under it several decisions *tie* for the optimum. It lies on a facet that their
# cones share, and is counted by all of them.
#
# With two items that gains little, but with more it can win. Compare our five-item truth with
# $(0, 0, 0, 0, -1)$, which explains any decision that leaves out the fifth item.

# %% tags=["nbval-ignore-output"]
objectives = {"c*": truth, "(0, 0, 0, 0, -1)": [0, 0, 0, 0, -1]}
counts = margin_objective(data, list(objectives.values()), [0, 1e-6])
assert counts[1, 0] > counts[0, 0] == counts[0, 1] > counts[1, 1] == 0
pd.DataFrame(counts, index=list(objectives), columns=["γ = 0", "γ = 0.000001"])

# %% [markdown]
# The indifferent objective beats the truth, although it cannot tell us what anyone will buy. The
# tiniest margin takes its count to zero, and costs the truth nothing. So we shall always ask for a
# positive margin, and we judge an estimate in the same way. Its *accuracy* is the probability that
# it lies in the **interior** of the cone of a new decision, which may be corrupted:
#
# $$\mathrm{Acc}(c) = P(V_{\mathrm{new}}\, c < 0).$$
#
# That is the probability that the new decision is the one and only optimum under $c$, so that $c$
# predicts it. The indifferent objective has an accuracy of 0. The truth has at least $1 - \delta$,
# if its own optima are unique.
#
# ## Searching by random steps: simulated annealing
#
# With two items we tried every direction, and with 25 we cannot. The count is a staircase, flat
# almost everywhere, so it has no gradient to follow. It also has plateaus and local maxima away
# from $c^*$, where a search that only stepped upwards could stay for ever.
#
# The remedy of *simulated annealing* is to accept some steps downwards too. A *temperature* $\eta$
# says how readily. At $\eta = 10$, a step that loses 10 decisions is taken with probability $1/e$,
# and at $\eta = 1$ it is hardly ever taken. We start hot, to roam, and cool slowly, to settle.
# (This $\eta$ has nothing to do with $\kappa\mu$.)
#
# > **Algorithm 4 (simulated annealing).** Start from a random unit vector $c$ and a temperature
# > $\eta$. For $k = 1, \dots, K$:
# >
# > 1. If $k$ is a multiple of $\tau$, multiply $\eta$ by a factor $\alpha < 1$.
# > 2. Propose $c'$, by adding normal noise to $c$ and scaling back to unit length.
# > 3. Move to $c'$ with probability $r = \min\{1, \exp((N(c') - N(c)) / \eta)\}$.
# >
# > Return the last $c$.
#
# Steps 2 and 3 are the Metropolis rule of
# [the chapter on posterior sampling](05_posterior_sampling.ipynb). At a fixed temperature, the
# walk in the long run visits $c$ with a density proportional to $e^{N(c) / \eta}$. As $\eta$ falls,
# that density gathers on the highest step of the staircase.


# %%
def algorithm_4(V, rng, gamma=0.001, K=1000, eta=10.0, alpha=0.8, tau=50):
    n = V.shape[2]
    c = unit(rng.standard_normal(n))
    N = count(V, c, gamma)
    for k in range(1, K + 1):
        if k % tau == 0:
            eta = alpha * eta
        proposal = unit(c + 0.6 / np.sqrt(n) * rng.standard_normal(n))
        N_proposal = count(V, proposal, gamma)
        r = np.exp(min(0, (N_proposal - N) / eta))
        if np.exp(-rng.standard_exponential()) <= r:  # the left side is uniform on (0, 1)
            c, N = proposal, N_proposal
    return c


# %% [markdown]
# We drew the uniform number in the same way as siolib's `algorithm4` does. So from the same seed,
# the two take the same thousand steps and end at the same point.

# %% tags=["nbval-ignore-output"]
annealed = algorithm_4(V, np.random.default_rng(seed))
assert np.allclose(annealed, sio.paper.algorithm4(data, seed=seed))
print(f"Annealing explains {count(V, annealed)} of 500 decisions, and c* {count(V, truth)}.")

# %% [markdown]
# Annealing needs nothing but the count, and that is also its weakness. A rejected step teaches it
# nothing about where to go, and the more items there are, the fewer random steps lead upwards.
#
# ## Searching by gradients: smooth the count
#
# A decision that $c$ narrowly misses could tell us which facet is in the way. To let it, we replace
# each facet's yes or no by the *sigmoid* $s(z) = 1 / (1 + e^{-z})$, which rises smoothly from 0 to
# 1. With a *width* $w$, a decision's smoothed indicator $p_t$ and the total score are
#
# $$p_t(c) = \prod_{v \in V_t} s(-v \cdot c / w), \qquad
#   F(c) = \sum_t \log\big(\varepsilon + p_t(c)\big).$$
#
# So $p_t$ is near 1 well inside the cone, and near 0 well outside. The logarithm turns the product
# into a sum, so that each facet pushes by itself. But the logarithm alone would let one distant,
# corrupted decision cost without limit. The *floor* $\varepsilon$ stops that, as the gradient
# shows:
#
# $$\nabla F(c) = -\frac1w \sum_t \frac{p_t}{\varepsilon + p_t}
#   \sum_{v \in V_t} s(v \cdot c / w)\, v.$$
#
# Each facet pushes $c$ inwards, and hardest when $c$ is on its wrong side. The decision's *weight*,
# $p_t / (\varepsilon + p_t)$, scales all of its pushes. It is near 1 for a decision that is
# explained or nearly so, and near 0 for a hopeless one, which is thereby ignored.


# %%
def smoothed(V, c, w, epsilon=0.01):
    """F and its gradient, at a unit vector c."""
    inside = expit(-V @ c / w)
    p = inside.prod(axis=1)
    weight = p / (epsilon + p)
    gradient = -np.einsum("t,tj,tji->i", weight, 1 - inside, V) / w
    return np.log(epsilon + p).sum(), gradient


# %% [markdown]
# As $w$ shrinks, a term of $F$ tends to $\log(1 + \varepsilon)$ for an explained decision and to
# $\log \varepsilon$ for any other. We rescale those to 1 and 0, and draw $F$ over the count, for 30
# decisions about two items.

# %%
few = facets(sample([0.8, 0.6], 30, delta=0.3))
stairs = np.array([count(few, c) for c in circle])
low, high = len(few) * np.log(0.01), len(few) * np.log(1.01)
rescaled = {}
for w in (0.1, 0.02, 0.002):
    rescaled[w] = np.interp([smoothed(few, c, w)[0] for c in circle], [low, high], [0, len(few)])
plots.show(draw.smoothing(degrees, stairs, rescaled))

# %% jupyter={"source_hidden": true} tags=["check"]
# F tends to the count, and the gradient agrees with finite differences.
distances = [np.abs(F - stairs).mean() for F in rescaled.values()]
assert distances[0] > distances[1] > distances[2] < 0.3
up, down = ([smoothed(V, truth + h * e, 0.1)[0] for e in np.eye(5)] for h in (1e-6, -1e-6))
assert np.allclose(np.subtract(up, down) / 2e-6, smoothed(V, truth, 0.1)[1], atol=1e-3)

# %% [markdown]
# A wide $w$ gives a smooth hill, which is easy to climb but whose top is only near the right place.
# A narrow $w$ gives back the staircase. So we climb the wide hill, halve $w$, and climb again from
# where we stand, until the hill has become the count. This is called a *continuation method*.
#
# We start from the mean of all the facets' inward normals. The climbing is left to SciPy, which
# minimises and knows nothing of the sphere. So we hand it $-F(y / |y|)$ for a free vector $y$,
# whose gradient is the part of $-\nabla F$ along the sphere, divided by $|y|$.


# %%
def robust_search(V):
    def downhill(y, w):
        c = unit(y)
        F, gradient = smoothed(V, c, w)
        return -F, -(gradient - (gradient @ c) * c) / np.linalg.norm(y)

    c = unit(-V.mean(axis=(0, 1)))
    for w in 0.1 / 2 ** np.arange(11):
        c = unit(minimize(downhill, c, args=(w,), jac=True, method="L-BFGS-B", tol=1e-6).x)
    return c


# %% [markdown]
# There is no margin to choose. Each facet on which an objective sits halves its $p_t$, so an
# objective that is indifferent to most items no longer gets full credit for its ties. This search
# is the heart of siolib's `fit_robust`.

# %% tags=["nbval-ignore-output"]
searched, fit = robust_search(V), sio.fit_robust(data, seed=seed)
found = {
    "c*": truth,
    "algorithm_4": annealed,
    "robust_search": searched,
    "fit_robust": fit.direction,
}
table = pd.DataFrame(found, index=[f"c{i}" for i in range(1, 6)]).T.round(2)
table.assign(Explained=[count(V, c) for c in found.values()])

# %% jupyter={"source_hidden": true} tags=["check"]
# Both smoothed searches explain the same decisions, as many as c* does, and find the ratios.
assert np.mean(data.explained_by(searched, 1e-9) == fit.explained) > 0.98
assert count(V, searched) >= count(V, truth) - 2
assert np.allclose(unit(searched[:4]), unit(truth[:4]), atol=0.02)
assert abs(fit.delta - delta) < 0.06

# %% [markdown]
# Annealing may stop well short of the top. The smoothed searches explain about as many decisions as
# the truth does, and get the ratios of the four wanted items right. Do not read much into the fifth
# coefficient. That item is never bought, however much or little it is disliked, so clean decisions
# reveal only its sign. The share of decisions left unexplained, `fit.delta`, estimates $\delta$. It
# misses the corrupted objectives that happen to make the clean decision.
#
# `fit_robust` adds four things to our few lines, which [the manual](../docs/method.md) describes.
#
# - It finds the facets of any linear program, degenerate or not, and climbs by Newton's method.
# - It sets the floor from the data, so high at first that only the best-fitting decisions have
#   weight. It then searches the decisions left over for a rival objective, and warns if one comes
#   close.
# - It uses exact steps to take in the last few decisions that smoothing missed.
# - It returns the middle of the objectives that explain the same decisions, with their ranges.
#
# The searches part company as items are added. We give each one 1,000 decisions, with $c^*$ drawn
# at random, and find the share of 1,000 new programs in which it decides as $c^*$ does. There is
# one data set for each size, and [the chapter on experiments](10_experiments.ipynb) has many.

# %% tags=["nbval-ignore-output"]
alike = pd.DataFrame()
for n in sizes:
    c_star = unit(rng.standard_normal(n))
    many, new = sample(c_star, 1000), sio.paper.design("i", n, 1000, seed=rng)
    estimates = {
        "Algorithm 4": sio.paper.algorithm4(many, seed=rng),
        "robust_search": robust_search(facets(many)),
        "fit_robust": sio.fit_robust(many, seed=rng).direction,
    }
    for name, c in estimates.items():
        alike.loc[name, f"n = {n}"] = np.isclose(new.solve(c), new.solve(c_star)).all(axis=1).mean()
alike.round(3)

# %% jupyter={"source_hidden": true} tags=["check"]
# Both smoothed searches hold up. Annealing is mostly right with 5 items, and mostly wrong with 25.
assert alike.loc[["robust_search", "fit_robust"]].min(axis=None) > 0.95
if 25 in sizes:
    assert alike.loc["Algorithm 4", "n = 25"] < 0.5 < alike.loc["Algorithm 4", "n = 5"]

# %% [markdown]
# After a thousand random steps, annealing is mostly right with five items, and mostly wrong with
# 25. The smoothed searches make nearly all of the truth's decisions at every size. So the data held
# the answer, and what annealing lacked was a way to find it.
#
# Why should the objective that best fits the old decisions predict new ones? The proof needs three
# facts, which take a section each. Corruption changes the count only a little. The truth keeps most
# of its count when we ask for a margin. And a high count with a margin carries over to new
# decisions.
#
# ## Corruption changes the count only a little
#
# Let $\bar{\mathcal C}_t$ be the cone that decision $t$ would have had without corruption.
#
# > **Proposition 3 (corruption moves the count by about $\delta$).** Under Assumption 1, with
# > probability at least $1 - 1/T$,
# >
# > $$\max_{|c| = 1}\; \frac1T \Big| \sum_t I_{\mathcal C_t}(c) - \sum_t I_{\bar{\mathcal C}_t}(c)
# > \Big| \le \delta + \frac{\log T}{\sqrt T}.$$
#
# ### Why it is true
#
# The idea is that a corrupted decision can move any count by 1 at most. The figure shows our
# two-item count beside the count that clean decisions would have given. The observed count cannot
# leave the grey band, which reaches above and below by the share of decisions that corruption
# changed.

# %%
clean = sio.Decisions(pair.programs, pair.programs.solve([0.8, 0.6]))
clean_share = margin_objective(clean, circle) / len(pair)
changed = np.mean(~np.isclose(pair.x, clean.x).all(axis=1))
assert np.isclose(np.abs(share[0] - clean_share).max(), changed)
plots.show(draw.corruption(degrees, share[0], clean_share, changed))

# %% [markdown]
# 1. A clean decision has $\mathcal C_t = \bar{\mathcal C}_t$, so its two terms cancel. The left
#    side is therefore at most the share of corrupted decisions, for all $c$ at once.
# 2. That share is the mean of $T$ coin tosses. *Hoeffding's inequality* says that a mean of $T$
#    independent numbers in $[0, 1]$ exceeds its expectation by $s$ with probability at most
#    $e^{-2Ts^2}$. With $s = \log T / \sqrt T$, this is below $1/T$.
#
# The same argument works with a margin.
#
# **Where it loses sharpness.** It loses very little. Step 1 charges for a corrupted objective even
# when it happens to make the clean decision, and step 2 uses a larger $s$ than it needs. At $c^*$
# the observed count touches the edge of the band, because $c^*$ loses every decision that was
# changed. So we can measure the maximum exactly, which we do below.
#
# ## The truth keeps most of its count
#
# A margin is meaningful only under two assumptions. The first is about the programs. It is stated
# for the *standard form* $Ax = b$, $x \ge 0$, with $m$ rows, into which slack variables put any
# program. Each bound $x_i \le 1$ then becomes a row, and counts in $m$. The positive entries of an
# optimum are its *basis* $B$, and $A_B$ holds their columns. Each variable $i$ outside the basis,
# with its column $A_i$, gives one facet, which says that its *reduced cost*
# $c_i - (A_B^{-1} A_i) \cdot c_B$ is not positive.
#
# > **Assumption 3 (nondegeneracy).** With probability one, (a) the optimum is unique, (b) it has
# > exactly $m$ positive entries, and (c) $\|A_B^{-1}\| \le \sigma_B$ for a constant $\sigma_B$.
#
# Here $\|\cdot\|$ is the *spectral norm*, the most by which a matrix can stretch a vector. Each
# part guards against a different accident.
#
# **Without (a), the truth has no margin.** Let two items cost the same and be worth the same, with
# a budget for half of one. Either choice is optimal, so $c^*$ lies on a facet of every cone.

# %%
equal = unit(np.ones(2))
tied = sio.Decisions(sio.LinearPrograms.budget([1, 1], 0.5, upper=1), [[0.5, 0], [0, 0.5]])
print("The count of c* at γ = 0 and at γ = 0.000001:", margin_objective(tied, equal, [0, 1e-6]))

# %% [markdown]
# **Without (b), one basis gives only part of the cone.** Let every price be 1 and the budget a
# whole number, which is design (iii). The budget then runs out exactly at a corner of the box,
# where more constraints are active than there are items. The optimum has too few positive entries
# for a basis, so we must add a variable that is zero. If we add the budget's slack, money counts as
# left over, and the reduced costs say that every item left behind is disliked. The truth fails that
# test whenever it leaves a wanted item for lack of money.

# %% tags=["nbval-ignore-output"]
programs = sio.paper.design("iii", 5, 500, seed=rng)
corners = sio.Decisions(programs, programs.solve(truth))
one_basis = np.all((corners.x > 0.5) == (truth > 0), axis=1).mean()
whole_cone = corners.explained_by(truth).mean()
assert one_basis < 0.5 < whole_cone == 1
print(f"c* explains {one_basis:.0%} of its own decisions by one basis, {whole_cone:.0%} in truth.")

# %% [markdown]
# **Without (c), a wide margin can be a short distance.** The theory measures margins in reduced
# costs, whose rows need not have unit length. Take the row $a_1 x_1 + x_2 = b$ with the first item
# in the basis, so that $\|A_B^{-1}\| = 1 / a_1$ and the facet is $c_2 - c_1 / a_1 \le 0$. We put
# $c$ at a margin of 0.1, perturb it a little, and see how often it crosses the facet.

# %% tags=["nbval-ignore-output"]
noise, crossed = 0.02 * rng.standard_normal((4000, 2)), {}
for a_1 in (1, 0.1, 0.01):
    crossed[a_1] = np.mean(-0.1 + noise @ [-1 / a_1, 1] > 0)
    print(f"With 1/a_1 = {1 / a_1:3.0f}, {crossed[a_1]:.0%} of the perturbed objectives cross.")
assert crossed[1] < 0.01 < 0.25 < crossed[0.1] < crossed[0.01]

# %% [markdown]
# The same margin protects less and less as the basis nears singularity. Part (c) stops this. If the
# entries of $A$ are at most 1 in size, then $|A_i|^2 \le m$, and so
# $|A_B^{-1} A_i|^2 \le m\sigma_B^2$. The squared length of a row of $V_t$ is then at most
# $1 + m\sigma_B^2$, a factor that will appear in the bounds. siolib avoids the last two accidents
# in another way. It works with the whole of a degenerate cone, and scales every normal to unit
# length, so that for our runs this factor is 1.
#
# The second assumption is about the truth. A margin costs $c^*$ those clean decisions that were
# nearly ties, and these must be rare.
#
# > **Assumption 4 ($L$-stability).** There is a constant $L$ such that, for every $\gamma > 0$, the
# > probability that a clean decision gives $c^*$ a margin below $\gamma$ is at most $L\gamma$.
#
# **Without it, the count prefers a wrong objective.** Take the two equally valued items again, with
# prices $1$ and $e^{\pm u^k}$, where $u$ is uniform on $(0, 1)$ and the sign is a coin toss. The
# optimum is unique, since the cheaper item wins, and nothing is corrupted. With $k = 1$ the prices
# are well spread. With $k = 8$ they crowd so near to a tie that the share of margins below $\gamma$
# is about $(2\gamma)^{1/8}$, which no line $L\gamma$ can bound. We maximise the count at
# $\gamma = 0.01$ in both cases.


# %% tags=["nbval-ignore-output"]
def near_ties(k, T):
    gap = rng.choice([-1, 1], T) * rng.random(T) ** k
    programs = sio.LinearPrograms.budget(np.column_stack([np.ones(T), np.exp(gap)]), 0.3, upper=1)
    return sio.Decisions(programs, programs.solve(equal))


kept, explained = {}, {}
for k in (1, 8):
    close = near_ties(k, 500)
    best = circle[margin_objective(close, circle, 0.01).argmax()]
    kept[k], explained[k] = close.explained_by(equal, 0.01).mean(), close.explained_by(best).mean()
    print(f"k = {k}: c* keeps {kept[k]:.0%}, and the maximiser explains {explained[k]:.0%}.")
assert max(kept[8], explained[8]) < 0.8 < 0.9 < min(kept[1], explained[1])

# %% [markdown]
# With crowded prices, the truth loses much of its count. An objective that simply favours one
# item has a wide margin in about half of the decisions, and wins, though it is wrong about many
# others.
#
# When does the assumption hold? Roughly, when prices have a bounded density. Two items are near a
# tie when their values for money $c^*_i / a_i$ are within $\gamma$ of each other. That confines one
# price to an interval whose length is of order $\gamma$, and there are fewer than $n^2$ pairs.
#
# > **Lemma 13 (one budget row is stable).** Let the prices lie in $(0, 1]^n$, with a density of at
# > most $\bar p$, and let no $c^*_i$ be zero. Measure margins as gaps in value for money. Then
# > Assumption 4 holds with $L = 4 n^2 \bar p / c_{\min}$ for $\gamma \le c_{\min}$, the least
# > $|c^*_i|$.
#
# We measure $L$ for design (i), whose prices the lemma does not cover. We also try the lemma on two
# items of equal value, with prices that are spread out and with prices that are nearly equal.

# %%
gammas = np.geomspace(1e-3, 0.3, 16)
lost = 1 - margin_objective(sample(truth, fresh, delta=0), truth, gammas) / fresh
L = np.max(lost / gammas)

below = {}
for least in (0, 0.99):
    gaps = np.ptp(equal / rng.uniform(least, 1, (fresh, 2)), axis=1)
    below[least] = np.mean(gaps < gammas[:, None], axis=1)
lemma = 4 * 2**2 / equal.min()  # the lemma's L when the density is at most 1
plots.show(draw.stability(gammas, lost, below, lemma), figures, "lemma_13")

# %% jupyter={"source_hidden": true} tags=["check"]
# L is about 20. The lemma holds for spread prices, and needs the density for crowded ones.
assert 10 < L < 35
assert np.all(below[0] < lemma * gammas)
assert below[0.99][0] > 5 * lemma * gammas[0]

# %% [markdown]
# On the left, the share lost grows in proportion to $\gamma$ until it nears 1, so design (i) is
# stable, with an $L$ of about 20. On the right, the dashed line is the lemma's bound for
# $\bar p = 1$. Spread prices have that density, and stay under it. Nearly equal prices have
# $\bar p = 10{,}000$, and rise above it. The more the prices crowd, the larger $L$ must be.
#
# ## A margin carries over to new decisions
#
# The share $N(c) / T$ is the *margin accuracy* of $c$ on the sample. For one $c$ fixed in advance,
# Hoeffding's inequality says that it is unlikely to be much above $\mathrm{Acc}(c)$. But we pick
# the best of infinitely many after seeing the data, and the best may just have been lucky. The
# amount by which its margin accuracy exceeds its accuracy is its *generalization gap*.
#
# > **Proposition 4 (a margin bounds the generalization gap).** Let Assumptions 1 and 3 hold, let
# > $|A_{ij}| \le 1$, and let every cone have at most $J$ facets. Measure margins in reduced costs.
# > For $T \ge 3$ and a fixed $\gamma > 0$, with probability at least $1 - \epsilon$, every unit
# > vector $c$ has
# >
# > $$\frac1T \sum_t I_{\mathcal C_t(\gamma)}(c) - \mathrm{Acc}(c) \le
# > 4 \sqrt{\frac{(1 + m\sigma_B^2) \log(JT)}{\gamma^2 T}} +
# > 4 \sqrt{\frac{\log(T / \epsilon)}{T}}.$$
#
# There is a facet for each variable outside the basis, so in our programs $J = n$. The number of
# items thus enters through a logarithm, and through $m$ when the items have upper bounds. It also
# limits how wide a margin can be, as Exercise 4 shows.
#
# ### Why it is true
#
# We need a *generalization bound* that holds for every $c$ at once. The idea is to replace $c$ by a
# *Gaussian perturbation* of it, $\tilde c \sim N(c, \tau^2 I)$. The PAC-Bayes theorem bounds the
# generalization gap of such a distribution, at a price that does not depend on the dimension. When
# $\tau$ is small beside $\gamma$, the perturbation seldom crosses a facet, so the bound transfers
# to $c$.

# %%
plots.show(draw.perturbations(rng))

# %% [markdown]
# The dashed lines bound $\mathcal C_t(\gamma/2)$. If $c$ has the full margin, nearly all of its
# perturbations lie inside them. If $c$ is on a facet or outside the cone, nearly none does.
#
# 1. Score $c$ on decision $t$ by $q_t(c) = P(\tilde c \in \mathcal C_t(\gamma/2))$.
# 2. Use the *PAC-Bayes theorem* of [McAllester (2003)](../docs/notation.md#bibliography), which we
#    take on trust. It extends Hoeffding's inequality to all distributions of $\tilde c$ at once.
#    With probability $1 - \epsilon$, every $c$ has
#
#    $$\frac1T \sum_t q_t(c) - \mathbb E\, q_{\mathrm{new}}(c) \le
#    \sqrt{\frac{\mathrm{KL} + \log(T/\epsilon) + 2}{2T - 1}}.$$
#
#    The price of choosing, $\mathrm{KL}$, is the *Kullback-Leibler divergence* from one
#    distribution fixed in advance: the expected logarithm of the ratio of the two densities. From
#    $N(0, \tau^2 I)$ it is $|c|^2 / 2\tau^2 = 1 / 2\tau^2$, in any dimension.
# 3. The perturbation moves a reduced cost by a normal amount, whose variance is at most
#    $v = \tau^2 (1 + m\sigma_B^2)$, by Assumption 3 and $|A_{ij}| \le 1$. It rises by $\gamma / 2$
#    with probability at most $e^{-\gamma^2 / 8v}$, and likewise falls. Choose $\tau$ to make that
#    $1 / JT$, so that $\mathrm{KL} = 4 (1 + m\sigma_B^2) \log(JT) / \gamma^2$.
# 4. If $c$ has the full margin, $\tilde c$ misses $\mathcal C_t(\gamma/2)$ only when one of $J$
#    reduced costs rises by $\gamma / 2$. By the *union bound*, which adds their probabilities,
#    $q_t(c) \ge 1 - 1/T$. So the margin accuracy is at most the mean score plus $1/T$.
# 5. If $c$ is not in the cone's interior, some reduced cost is zero or more, and it must fall by
#    $\gamma / 2$. Then $q_t(c) \le 1/T$. So the expected score is at most $\mathrm{Acc}(c) + 1/T$.
#
# Steps 4, 2 and 5 in turn lead from the margin accuracy to the accuracy, and rounding the constants
# up gives the proposition.
#
# **Where it loses sharpness.** Step 2 pays about $1/\gamma^2$ for the choice of $c$, as though we
# had fitted that many numbers. We fitted only $n - 1$. The bound is made for problems with a great
# many items and wide margins, and ours have few items and narrow margins.
#
# ## The guarantee
#
# > **Theorem 2 (the count's maximiser is accurate).** Under the conditions of Proposition 4, and
# > Assumption 4, let $\hat c$ attain $\mathrm{OPT}_\delta(\gamma)$ with
# > $\gamma = 2 (1 + m\sigma_B^2)^{1/4} / (L^{1/2} T^{1/4})$. With probability at least $1 - 5/T$,
# >
# > $$\mathrm{Acc}(\hat c) \ge 1 - \delta -
# > \frac{(9 + 4 L^{1/2} (1 + m\sigma_B^2)^{1/4}) \log(JT)}{T^{1/4}}.$$
#
# In words, with enough decisions the estimate predicts as well as the truth is sure to. It matters
# here that accuracy is defined on the interior. If ties counted, $(0, 0, 0, 0, -1)$ would meet this
# conclusion in our example, while predicting nothing.
#
# ### Why it is true
#
# The idea is that $\hat c$ has at least the margin accuracy of the truth, and the truth's is high.
# We leave out logarithms, the factor $1 + m\sigma_B^2$ and sampling errors of order $1/\sqrt T$.
#
# 1. Without corruption or margin, $c^*$ explains all the decisions, a share of 1.
# 2. The margin costs it at most $L\gamma$, by Assumption 4.
# 3. Corruption costs it at most $\delta$, by Proposition 3.
# 4. The margin accuracy of $\hat c$ is at least the share that is left, because it is the maximum.
# 5. Its accuracy is lower by at most $4 / (\gamma \sqrt T)$, by Proposition 4.
#
# Together these give
#
# $$\mathrm{Acc}(\hat c) \gtrsim 1 - \delta - L\gamma - \frac{4}{\gamma \sqrt T}.$$
#
# A wide margin loses clean decisions, and a narrow one allows a large gap. The sum of the two costs
# is least where they are equal, at $\gamma = 2 / (L^{1/2} T^{1/4})$, and it is then
# $4 L^{1/2} / T^{1/4}$. The figure shows this balance for our $L$ and a million decisions.

# %%
plots.show(draw.balance(L, 1e6))

# %% [markdown]
# **Where it loses sharpness.** Step 5 inherits the looseness of Proposition 4. To pay for a gap
# that hardly occurs, the theorem chooses a wide margin, and the decisions lost in step 2 are then
# really lost. This is also where the slow rate $T^{-1/4}$ comes from.
#
# ## The bounds beside the measurements
#
# We return to five items, and measure accuracy on fresh decisions. Algorithm 4 searches at the
# theorem's $\gamma$, and `fit_robust` at a margin just above zero. We cannot try every $c$ for its
# generalization gap, so we take the largest among the two estimates and 200 directions near $c^*$,
# at $\gamma = 0.001$.

# %%
V_fresh = facets(sample(truth, fresh))


def accuracy(objectives):
    return np.array([count(V_fresh, c) for c in objectives]) / fresh


nearby = unit(truth + rng.standard_normal((200, 5)) * np.geomspace(0.003, 0.3, 200)[:, None])
nearby_accuracy = accuracy(nearby)


# %%
def measure(T):
    data = sample(truth, T)
    robust = sio.fit_robust(data, seed=rng).direction
    annealed = sio.paper.algorithm4(data, gamma=2 / (L**0.5 * T**0.25), seed=rng)
    on_sample = margin_objective(data, [robust, annealed, *nearby], 0.001) / T
    on_fresh = np.append(accuracy([robust, annealed]), nearby_accuracy)
    return {
        "Change in the count": 1 - data.explained_by(truth).mean(),
        "Gap": np.max(on_sample - on_fresh),
        "fit_robust error": 1 - on_fresh[0],
        "Algorithm 4 error": 1 - on_fresh[1],
    }


results = pd.DataFrame({"T": T, "trial": k, **measure(T)} for T in lengths for k in range(trials))
plots.show(draw.gap_and_errors(results, delta), figures, "gap_and_errors")

# %% [markdown]
# Shaded bands are one standard error over trials. On the left, the gap is small even at this tiny
# margin: about 0.1 with 100 decisions, and under 0.03 with 3,000. On the right, `fit_robust` errs
# about as often as decisions are corrupted. At the theorem's wide margin, annealing is wrong about
# half of the time or more.
#
# Here are the same means beside the three bounds, for facets with unit normals and
# $\epsilon = 0.05$. Proposition 4 is given both at our margin and at the theorem's.


# %%
def proposition_4(T, gamma, J=5, epsilon=0.05):
    return 4 * np.sqrt(np.log(J * T) / (gamma**2 * T)) + 4 * np.sqrt(np.log(T / epsilon) / T)


def theorem_2(T, J=5):
    """The bound on 1 - Acc."""
    return delta + (9 + 4 * L**0.5) * np.log(J * T) / T**0.25


# %% tags=["nbval-ignore-output"]
T, by_length = np.array(lengths), results.drop(columns="trial").groupby("T")
means = by_length.mean()
beside = {
    "Change in the count, measured": means["Change in the count"],
    "Proposition 3": delta + np.log(T) / np.sqrt(T),
    "Generalization gap, measured": means["Gap"],
    "Proposition 4, at γ = 0.001": proposition_4(T, 0.001),
    "Proposition 4, at the theorem's γ": proposition_4(T, 2 / (L**0.5 * T**0.25)),
    "1 − Acc of Algorithm 4, measured": means["Algorithm 4 error"],
    "Theorem 2": theorem_2(T),
}
first = brentq(lambda T: theorem_2(T) - 1, 1e3, 1e15)
print(f"Theorem 2 first promises a positive accuracy at T = {first:.0e}.")
pd.DataFrame(beside).T.round(2)

# %% jupyter={"source_hidden": true} tags=["check"]
# Proposition 3 holds in every trial, and the other bounds exceed 1. The measurements are as told.
assert all(results["Change in the count"] < delta + np.log(results["T"]) / np.sqrt(results["T"]))
assert min(beside["Proposition 4, at the theorem's γ"].min(), theorem_2(T).min()) > 1
assert 1e11 < first < 1e13
assert all(means["fit_robust error"] < means["Algorithm 4 error"])
if full:
    assert 0.07 < means.loc[100, "Gap"] < 0.14
    assert means.loc[3000, "Gap"] < 0.03
    assert np.allclose(means[["Change in the count", "fit_robust error"]], delta, atol=0.03)
    assert means["Algorithm 4 error"].min() > 0.45

# %% [markdown]
# Proposition 3 comes down towards the measured change, which stays near $\delta$. The other two
# bounds are above 1, which no share can exceed. So they hold, but tell us nothing at these sizes.
#
# ### Which margin should we use?
#
# The two errors above came from different searches. To see what the margin alone does, we run
# Algorithm 4 at a range of margins, on 1,000 decisions and with a new $c^*$ in each trial. The
# widest is $0.178 = (m/T)^{1/4}$, the paper's simple choice, which falls with $T$ as Theorem 2's
# does. We take $m = 1$, for the budget row. Counting the upper bounds as rows, as the theorem does,
# would make it wider still. siolib's `compare` runs the trials.

# %%
estimators = {f"{gamma:g}": partial(sio.paper.algorithm4, gamma=gamma) for gamma in margins}
sweep = compare(
    "corrupted",
    designs={"i": DESIGNS["i"]},
    estimators={**estimators, "fit_robust": sio.fit_robust},
    sizes=[5, 10],
    trials=trials,
    delta=delta,
    seed=seed,
    cache=cache or None,
    executor=None if full else ThreadPoolExecutor(1),  # a small run needs no new processes
    progress=False,
).trials.query("measure == 'same decision'")
pooled = sweep.groupby(["n", "estimator"], sort=False)["score"].agg(mean="mean", se="sem")
save_table(pooled.rename_axis(["n", "margin or search"]), figures, "sweep_of_gamma")
plots.show(draw.sweep(sweep), figures, "sweep_of_gamma")

# %% jupyter={"source_hidden": true} tags=["check"]
# Small margins beat the wide one, which c* seldom has, and fit_robust is above 99 %.
score = pooled["mean"].unstack()
assert score["0.001"].mean() > score["0.178"].mean()
assert count(V, truth, 0.178) < 0.25 * count(V, truth)
if full:
    assert all(score["fit_robust"] > 0.99)
    assert all(np.ptp(score[["0", "0.001", "0.01"]], axis=1) < 0.1)

# %% [markdown]
# Margins up to 0.01 do about equally well, and wide ones do badly. The truth itself seldom has a
# margin of 0.178, so at that margin the search is looking for something else. Even $\gamma = 0$,
# which lets ties count, does no harm here. The objectives that win by ties have no volume, so
# random steps never land on them, although an exact search would.
#
# ## The answer, and its limits
#
# Yes. Take the objective that explains the most decisions with a positive margin. To find it,
# smooth the count and sharpen it by degrees. Annealing is simpler, and is enough for a few items.
# Corruption can move the count only by about $\delta$, and Theorem 2 shows that the maximiser's
# accuracy is at least $1 - \delta$ in the limit, whatever the corrupted decisions follow.
#
# - The guarantee is about predictions. It does not say that $\hat c$ is near $c^*$.
# - It needs hundreds of billions of decisions before it says anything, although a few hundred were
#   enough for five items. Read it for the trade-off that it explains, and keep the margin small.
# - Neither search is sure to find the maximum, which is NP-hard in general. If the corrupted
#   decisions agree among themselves, our plain search can end between the two camps or in the wrong
#   one, which is why `fit_robust` looks for rivals.
# - Most decisions must share one objective. If each has its own, then
#   [estimate their law](05_posterior_sampling.ipynb) instead.
#
# ## Exercises
#
# ### Exercise 1: how cold does it get?
#
# With the defaults of `algorithm_4`, what is the temperature at the last step? How likely is a step
# that loses five decisions to be accepted at the first step, and at the last? If every decision
# were entered twice in the data, which setting would you change to get exactly the same walk?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# There are 20 coolings, so $\eta$ ends at $10 \times 0.8^{20} = 0.115$. The probability falls from
# $e^{-0.5} = 0.61$ to $e^{-43}$, so by the end the walk only climbs or stays level. Entering the
# decisions twice doubles every difference in the count, and starting at $\eta = 20$ undoes that. A
# temperature is measured in decisions, and should grow with the data.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
for eta in (10, 10 * 0.8 ** (1000 // 50)):
    print(f"At η = {eta:.3g}, the step is accepted with probability {np.exp(-5 / eta):.2g}.")
once = algorithm_4(V[:100], np.random.default_rng(seed), K=200)
twice = algorithm_4(np.vstack([V[:100], V[:100]]), np.random.default_rng(seed), K=200, eta=20.0)
print("Entered once: ", once.round(3), "\nEntered twice:", twice.round(3))
assert np.allclose(once, twice)

# %% [markdown]
# ### Exercise 2: how far does a decision reach?
#
# An objective is well inside all of a cone's facets but one, and a distance $d$ outside that one.
# At what $d$ has the decision's weight in the smoothed search fallen to one half? Work it out for
# $\varepsilon = 0.01$, at the first width and at the last.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The weight is one half when $p_t = \varepsilon$. Here $p_t = s(-d / w)$, so
# $d = w \log(1 / \varepsilon - 1) = 4.6\,w$. That is 0.46 at the first width, and 0.00045 at the
# last, which is 1,024 times narrower. The search listens at first to decisions that are far away,
# and in the end only to those that it almost explains.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
for w in (0.1, 0.1 / 2**10):
    d = w * np.log(1 / 0.01 - 1)
    p = expit(-d / w)
    print(f"At w = {w:.2g} and d = {d:.2g}, the weight is {p / (0.01 + p):.2f}.")
    assert np.isclose(p / (0.01 + p), 0.5)

# %% [markdown]
# ### Exercise 3: take away the floor
#
# Predict what happens to the smoothed search when $\varepsilon$ is zero. Then climb
# $\sum_t \log p_t$ on the five-item `V`, at $w = 0.01$ and starting from the truth itself, and
# count the decisions that the result explains. Use `np.logaddexp(0, z)` for $-\log s(-z)$.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Every decision now has a weight of 1. A facet that is missed by $d$ costs about $d / w$, so a
# distant corrupted decision outweighs many clean ones. The climb leaves the truth for a compromise,
# which misses the corrupted decisions by less and explains fewer decisions in all. The
# [next chapter](09_online_regret.ipynb) meets the same effect in another loss.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
no_floor = unit(minimize(lambda y: np.logaddexp(0, V @ unit(y) / 0.01).sum(), truth, tol=0.01).x)
print(f"The climb starts with {count(V, truth)} explained, and ends with {count(V, no_floor)}.")
assert count(V, no_floor) < count(V, truth) - 5

# %% [markdown]
# ### Exercise 4: how wide can a margin be?
#
# The budget is ample and all $n$ items are bought, so the cone is $c \ge 0$. What is the largest
# margin that a unit vector can have in it? From how many items on does such a decision count for no
# objective at all, when $\gamma = 1000^{-1/4}$?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The margin is $\min_i c_i$. The squares of the $c_i$ sum to 1, so the least is at most
# $1/\sqrt n$, which equal coefficients attain. This is below $\gamma$ when $n > \sqrt{1000}$, that
# is, from 32 items on. Margins shrink as items are added, so $n$ also enters Proposition 4 through
# $\gamma$.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
for n in (31, 32):
    everything = sio.Decisions(sio.LinearPrograms.budget(np.ones(n), 2 * n, upper=1), [np.ones(n)])
    counted = margin_objective(everything, np.ones(n), 1000**-0.25)
    print(f"With {n} items the widest margin is {n**-0.5:.4f}, and the count is {counted}.")
    assert counted == (n < 32)

# %% [markdown]
# ### Exercise 5: a weaker stability
#
# Suppose that a margin costs the truth a share $\sqrt\gamma$ of its decisions, in place of
# $L\gamma$. Redo the balance in the proof of Theorem 2. With which powers of $T$ do the best margin
# and the error fall?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The cost is now $\sqrt\gamma + 4 / (\gamma \sqrt T)$. Its derivative is zero where
# $\gamma^{3/2} = 8 / \sqrt T$, so $\gamma = 4 T^{-1/3}$, and the cost there is $3 T^{-1/6}$. More
# near ties call for a narrower margin, and give a slower rate.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
for size in (1e6, 1e9):
    best = minimize_scalar(lambda z, T: np.exp(z / 2) + 4 / np.exp(z) / T**0.5, args=(size,))
    print(f"At T = {size:.0e}, the best γ is {np.exp(best.x):.3f}, and it costs {best.fun:.3f}.")
    assert np.allclose([np.exp(best.x), best.fun], [4 / size ** (1 / 3), 3 / size ** (1 / 6)])

# %% [markdown]
# ### Exercise 6: find $L$
#
# In `near_ties(1, T)`, the prices are $1$ and $e^g$, with $g$ uniform on $(-1, 1)$. Work out the
# margin of $c^* = (1, 1) / \sqrt2$ when $g$ is small, and from it the constant $L$ at small
# $\gamma$. Then measure it at $\gamma = 0.05$ with `margin_objective`.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The nearest facet is where the two values for money are equal, $e^g c_1 = c_2$. Its unit normal is
# $(e^g, -1) / \sqrt{1 + e^{2g}}$, so the margin is $|e^g - 1| / \sqrt{2 (1 + e^{2g})}$, or about
# $|g| / 2$. This is below $\gamma$ when $|g| < 2\gamma$, which has probability $2\gamma$. So
# $L = 2$.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
share_lost = 1 - margin_objective(near_ties(1, 2000), equal, 0.05) / 2000
print(f"A margin of 0.05 loses {share_lost:.1%}, so L is about {share_lost / 0.05:.1f}.")
assert abs(share_lost / 0.05 - 2) < 0.6

# %% [markdown]
# ## Notes on the paper
#
# The theory follows Section 4.1 and Appendices C and D.1 of
# [Birge, Li and Sun](../docs/notation.md#bibliography), and Algorithm 4 is from their Section 5.1.
# The smoothed search is siolib's. We have a text copy of one version, so a slip may be the copy's.
#
# - The paper's accuracy, like its count at $\gamma = 0$, admits ties. Its argument also gives our
#   stronger conclusion, on the cone's interior: that is step 5 for Proposition 4.
# - The paper states Proposition 4 and Theorem 2 with $\log T$ where we have $\log(JT)$, and without
#   $|A_{ij}| \le 1$. As we read it, its proof treats one facet where a perturbation must stay
#   inside all of them, and it uses that bound on $A$.
# - Our copy of Proposition 3 gives the probability as at most $1/T$. That is the probability of
#   failure.
# - Our copy of Lemma 13 leaves the factor $\bar p$ out of $L$, although its proof carries it. The
#   nearly equal prices above show that it is needed. The paper also allows $c^*_i = 0$, by
#   supposing that such an item is never bought. For us that is a tie, with a margin of zero, so we
#   rule it out.
# - The paper writes $\sigma$ for our $\sigma_B$. Its margins are in reduced costs, and those of our
#   runs are distances to the facets. Longer rows would make the same $\gamma$ smaller in effect.
#   Its choice $\gamma = (m/T)^{1/4}$ does keep the rate of Theorem 2.
# - For Algorithm 4 the paper gives $K = 1000$, and leaves open the temperature, its cooling, the
#   size of a step and the margin. Ours come from a small grid, and others might serve it better.
# - Hoeffding's inequality and the PAC-Bayes theorem are the paper's Lemmas 4 and 6. They come from
#   the literature, and we have not checked them.
