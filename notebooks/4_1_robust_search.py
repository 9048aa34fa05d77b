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
# # How do we find the objective that explains the most decisions?
#
# In [the chapter on margins](4_1_margin_bounds.ipynb), each decision followed one true objective
# $c^*$ or, with probability $\delta$, was *corrupted* and followed something else. We let every
# decision vote for the objectives in its cone $\{c : V_t c \le 0\}$, and took the winner. Each row
# of $V_t$ is a *wall* of the cone, and a vote is counted only when $c$ is at least a *margin*
# $\gamma$ inside every wall.
#
# With two items we found the winner by trying every direction. With 25 we cannot, and the count is
# a staircase, with no slope to follow. This chapter writes out two searches. The first takes random
# steps, and the second smooths the stairs into a hill. The symbols are on the
# [page of notation](../docs/notation.md).

# %% tags=["parameters"]
delta = 0.1
margins = [0, 1e-3, 0.03, 0.178]  # full: [0, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.178, 0.3]
trials = 2  # full: 20
seed = 0
figures = ""
cache = ""

# %%
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

import siolib as sio
from helpers import plots
from helpers.tables import save_table
from siolib.experiments import DESIGNS, compare

rng = np.random.default_rng([seed, 1])


def unit(c):
    return c / np.linalg.norm(c, axis=-1, keepdims=True)


def sample(truth, T, delta=delta):
    """Design (i): prices uniform on [1, 2], a budget uniform on [1, n], and 0 <= x <= 1."""
    programs = sio.paper.design("i", len(truth), T, seed=rng)
    return sio.paper.corrupt(programs, truth, delta, seed=rng)[0]


# %% [markdown]
# ## The count, in plain code
#
# With random prices, exactly $n$ constraints are active at a decision. As in
# [the chapter on one decision](2_model.ipynb), their outward normals are the rows of $G$, and the
# walls are the rows of $V = -G^{-\top}$, which we scale to unit length. The count is
#
# $$N(c) = \sum_{t=1}^T I\big[\,V_t c \le -\gamma\,\big].$$


# %%
def walls(data):
    """V, of shape (T, n, n), for programs with one budget row."""
    V, identity = [], np.eye(data.x.shape[1])
    for a, b, x in zip(data.programs.A_ub[:, 0], data.programs.b_ub[:, 0], data.x, strict=True):
        normals = np.vstack([a, identity, -identity])
        slack = np.concatenate([[b - a @ x], 1 - x, x])
        G = normals[slack < 1e-9]
        V.append(unit(-np.linalg.inv(G).T))
    return np.array(V)


def count(V, c, gamma=1e-9):
    return np.sum(np.all(V @ c <= -gamma, axis=1))


# %% [markdown]
# Our small case has two items and 30 decisions, and about three in ten are corrupted.

# %%
pair = sample(np.array([0.8, 0.6]), 30, delta=0.3)
V_pair, degrees = walls(pair), np.arange(-180, 180, 0.5) + 0.25
circle = np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
stairs = np.array([count(V_pair, c) for c in circle])

figure, axes = plots.panels()
axes.plot(degrees, stairs, label="The count")
axes.axvline(np.degrees(np.arctan2(0.6, 0.8)), color="black", linestyle=":", label="c*")
axes.set(xlabel="Direction of c, in degrees", ylabel="Decisions explained")
axes.legend(frameon=False)
plots.show(figure)

# %% tags=["check"] jupyter={"source_hidden": true}
# The plain count is siolib's, and it is flat almost everywhere.
assert all(count(V_pair, c, 0.05) == pair.explained_by(c, 0.05).sum() for c in circle[::40])
assert np.mean(np.diff(stairs) == 0) > 0.9

# %% [markdown]
# The count is flat almost everywhere, and the corrupted decisions make low terraces far from $c^*$.
# A search that only accepted small steps upwards could stay on one of them for ever.
#
# ## Random steps: simulated annealing
#
# The remedy of *simulated annealing* is to accept some steps downwards too. A *temperature* $\eta$
# says how readily. At $\eta = 10$, a step that loses 10 votes is taken with probability $1/e$, and
# at $\eta = 1$ it is hardly ever taken. We start hot, to roam, and cool slowly, to settle. (In this
# chapter $\eta$ is the temperature, and has nothing to do with $\kappa\mu$.)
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
# [the chapter on posterior sampling](3_2_posterior_sampling.ipynb). At a fixed temperature, the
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
# the two take the same thousand steps and end at the same point. Here they are on five items.

# %% tags=["nbval-ignore-output"]
truth = unit(np.array([5, 4, 3, 3.6, -2]))
data = sample(truth, 500)
V = walls(data)

annealed = algorithm_4(V, np.random.default_rng(seed))
assert np.allclose(annealed, sio.paper.algorithm4(data, seed=seed))
print(f"Annealing explains {count(V, annealed)} of 500 decisions, and c* {count(V, truth)}.")

# %% [markdown]
# Annealing needs nothing but the count, and that is also its weakness. A rejected step teaches it
# nothing about where to go, and the more items there are, the fewer random steps lead upwards.
#
# ## Smooth the stairs into a hill
#
# The walls know where to go. A decision that $c$ narrowly misses could tell us which wall is in the
# way. To let it, we replace each wall's yes or no by the *sigmoid* $s(z) = 1 / (1 + e^{-z})$, which
# rises smoothly from 0 to 1. With a *width* $w$, a decision's soft vote $p_t$ and the total score
# are
#
# $$p_t(c) = \prod_{v \in V_t} s(-v \cdot c / w), \qquad
#   F(c) = \sum_t \log\big(\varepsilon + p_t(c)\big).$$
#
# The soft vote is near 1 well inside the cone, and near 0 well outside. The logarithm turns the
# product into a sum, so that each wall pushes by itself. But the logarithm alone would let one
# distant, corrupted decision cost without limit. The *floor* $\varepsilon$ stops that, as the
# gradient shows:
#
# $$\nabla F(c) = -\frac1w \sum_t \frac{p_t}{\varepsilon + p_t}
#   \sum_{v \in V_t} s(v \cdot c / w)\, v.$$
#
# Each wall pushes $c$ inwards, and hardest when $c$ is on its wrong side. The decision's *pull*,
# $p_t / (\varepsilon + p_t)$, scales all of its pushes. It is near 1 for a decision that is
# explained or nearly so, and near 0 for a hopeless one, which is thereby ignored.


# %%
def smoothed(V, c, w, epsilon):
    """F and its gradient, at a unit vector c."""
    inside = expit(-V @ c / w)
    p = inside.prod(axis=1)
    pull = p / (epsilon + p)
    gradient = -np.einsum("t,tj,tji->i", pull, 1 - inside, V) / w
    return np.log(epsilon + p).sum(), gradient


# %% tags=["drawing"] jupyter={"source_hidden": true}
# Draw F for three widths, rescaled so that an explained decision adds 1 and any other adds 0.
def as_votes(w, epsilon=0.01):
    F = np.array([smoothed(V_pair, c, w, epsilon)[0] for c in circle])
    return (F - len(pair) * np.log(epsilon)) / np.log(1 + 1 / epsilon)


figure, panels = plots.panels(3, sharey=True, height=3)
for axes, w in zip(panels, (0.1, 0.02, 0.002), strict=True):
    axes.fill_between(degrees, stairs, color="0.85", lw=0, label="The count")
    axes.plot(degrees, as_votes(w), label="F, rescaled")
    axes.set(title=f"w = {w}", xlabel="Direction of c, in degrees", xlim=(-45, 135))
panels[0].set_ylabel("Decisions explained")
panels[2].legend(frameon=False, loc="upper right")
plots.show(figure)

# %% tags=["check"] jupyter={"source_hidden": true}
# F tends to the count, its widest hill is near the count's peak, and the gradient is right.
gaps = [np.abs(as_votes(w) - stairs).mean() for w in (0.1, 0.02, 0.002)]
assert gaps[0] > gaps[1] > gaps[2] < 0.2
assert abs(degrees[as_votes(0.1).argmax()] - degrees[stairs.argmax()]) < 20
up, down = ([smoothed(V, truth + h * e, 0.1, 0.01)[0] for e in np.eye(5)] for h in (1e-6, -1e-6))
assert np.allclose(np.subtract(up, down) / 2e-6, smoothed(V, truth, 0.1, 0.01)[1], atol=1e-3)

# %% [markdown]
# The figure shows our small case again. A wide $w$ gives a smooth hill, which is easy to climb but
# whose top is only near the right place. A narrow $w$ gives back the staircase, because each term
# of $F$ is then $\log(1 + \varepsilon)$ for an explained decision and $\log \varepsilon$ for any
# other. (The figure shifts and scales those to 1 and 0.) So we climb the wide hill, halve $w$, and
# climb again from where we stand, until the hill has become the count.
#
# We start from the mean of all the walls' inward normals. The climbing is left to SciPy, which
# minimises and knows nothing of the sphere. So we hand it $-F(y / |y|)$ for a free vector $y$,
# whose gradient is the part of $-\nabla F$ along the sphere, divided by $|y|$.


# %%
def robust_search(V, epsilon=0.01):
    def downhill(y, w):
        c = unit(y)
        F, gradient = smoothed(V, c, w, epsilon)
        return -F, -(gradient - (gradient @ c) * c) / np.linalg.norm(y)

    c = unit(-V.mean(axis=(0, 1)))
    for w in 0.1 / 2 ** np.arange(11):
        c = unit(minimize(downhill, c, args=(w,), jac=True, method="L-BFGS-B", tol=1e-6).x)
    return c


# %% [markdown]
# There is no margin to choose. Each wall on which an objective merely sits halves its soft vote, so
# an objective that is indifferent to most items no longer collects full votes from its ties.
#
# This is the heart of siolib's `fit_robust`. Many objectives explain the same decisions, so the two
# need not return the same vector. They should explain the same decisions, though, and make the same
# decisions in new programs.


# %% tags=["nbval-ignore-output"]
def same_decisions(c, other):
    """The share of 1,000 new programs in which two objectives decide alike."""
    programs = sio.paper.design("i", len(c), 1000, seed=rng)
    return np.isclose(programs.solve(c), programs.solve(other)).all(axis=1).mean()


searched, fit = robust_search(V), sio.fit_robust(data, seed=seed)
assert np.mean(data.explained_by(searched, 1e-9) == fit.explained) > 0.99
assert same_decisions(searched, fit.direction) > 0.98

found = {"c*": truth, "algorithm_4": annealed, "robust_search": searched}
found["fit_robust"] = fit.direction
table = pd.DataFrame(found, index=[f"c{i}" for i in range(1, 6)]).T.round(2)
table.assign(Explained=[count(V, c) for c in found.values()])

# %% tags=["check"] jupyter={"source_hidden": true}
# The ratios of the wanted items are recovered, and the fifth coefficient changes no decision.
assert np.allclose(unit(searched[:4]), unit(truth[:4]), atol=0.02)
assert count(V, searched) >= max(count(V, truth), count(V, annealed)) - 2
assert same_decisions(truth, truth * [1, 1, 1, 1, 10]) == 1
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
# - It finds the walls of any linear program, degenerate or not, and climbs by Newton's method.
# - It sets the floor from the data, so high at first that only the best-fitting decisions pull. It
#   then searches the decisions left over for a rival objective, and warns if one comes close.
# - It uses exact steps to take in the last few decisions that smoothing missed.
# - It returns the middle of the objectives that explain the same decisions, with their ranges.
#
# ## The searches at size
#
# We give each search 1,000 decisions over more and more items, with $c^*$ drawn at random. The
# table has the share of new programs in which the estimate decides as $c^*$ does. There is one data
# set for each size, and [the chapter on experiments](5_1_tables.ipynb) has the full comparison.

# %% tags=["nbval-ignore-output"]
shares = {}
for n in (5, 10, 25):
    c_star = unit(rng.standard_normal(n))
    many = sample(c_star, 1000)
    estimates = {
        "Algorithm 4": sio.paper.algorithm4(many, seed=rng),
        "robust_search": robust_search(walls(many)),
        "fit_robust": sio.fit_robust(many, seed=rng).direction,
    }
    shares[f"n = {n}"] = {name: same_decisions(c, c_star) for name, c in estimates.items()}
shares = pd.DataFrame(shares)
shares.round(3)

# %% tags=["check"] jupyter={"source_hidden": true}
# Annealing is mostly right with 5 items and mostly wrong with 25. Both smoothed searches hold up.
assert shares.loc["Algorithm 4", "n = 25"] < 0.5 < shares.loc["Algorithm 4", "n = 5"]
assert shares.loc[["robust_search", "fit_robust"]].min(axis=None) > 0.95

# %% [markdown]
# After a thousand random steps, annealing is mostly right with five items, and mostly wrong with
# 25. The smoothed searches make nearly all of the truth's decisions at every size. So the data held
# the answer, and what annealing lacked was a way to find it.
#
# Annealing also needs a margin. We try a range of them, again on 1,000 decisions, with a new $c^*$
# in each trial. Among them is $0.178 = (m/T)^{1/4}$, a simple choice that falls with $T$ as the
# margin of [Theorem 2](4_1_margin_bounds.ipynb) does. We take $m = 1$, for the budget row. Counting
# the upper bounds as rows, as the theorem does, would make it wider still. `compare` runs the
# trials.

# %%
estimators = {f"{gamma:g}": partial(sio.paper.algorithm4, gamma=gamma) for gamma in margins}
options = {"trials": trials, "seed": seed, "cache": cache or None, "progress": bool(figures)}
sweep = compare(
    "corrupted",
    designs={"i": DESIGNS["i"]},
    estimators={**estimators, "fit_robust": sio.fit_robust},
    sizes=[5, 10],
    delta=delta,
    executor=None if figures else ThreadPoolExecutor(1),  # a small run needs no new processes
    **options,
).trials.query("measure == 'same decision'")
scores = sweep.pivot(index=["n", "trial"], columns="estimator", values="score")
pooled = sweep.groupby(["n", "estimator"], sort=False)["score"].agg(mean="mean", se="sem")
save_table(pooled.rename_axis(["n", "margin or search"]), figures, "sweep_of_gamma")

# %% tags=["drawing"] jupyter={"source_hidden": true}
# Draw each margin's score, beside that of fit_robust, which has no margin to set.
figure, panels = plots.panels(2, sharey=True)
for axes, (n, rows) in zip(panels, scores.groupby("n"), strict=True):
    plots.band(axes, list(estimators), rows[["fit_robust"] * len(margins)], "fit_robust")
    plots.band(axes, list(estimators), rows[list(estimators)], "Algorithm 4", marker="o")
    axes.set(title=f"n = {n}", xlabel="γ")
panels[0].set_ylabel("Share of the same decisions")
panels[0].legend(frameon=False)
plots.show(figure, figures, "sweep_of_gamma")

# %% [markdown]
# *Rehearsal.* See [the full experiment](../figures/4_1_robust_search/sweep_of_gamma.png).

# %% tags=["check"] jupyter={"source_hidden": true}
# fit_robust is above 99 %, a small margin beats the wide one, and c* seldom has the wide one.
means = scores.groupby("n").mean()
assert (means["fit_robust"] > 0.99).all()
assert (means["0.001"] > means["0.178"]).all()
assert means["0"].mean() > means["0.178"].mean()
assert count(V, truth, 0.178) < 0.25 * count(V, truth)

# %% [markdown]
# The bands are one standard error over trials. Small margins do better than wide ones. The truth
# itself seldom has a margin of 0.178, so at that margin the search is looking for something else.
# Even $\gamma = 0$, which lets ties count, beats that margin. The objectives that win by ties have
# no volume, so random steps never land on them, although an exact search would.
#
# ## The answer, and its limits
#
# Smooth the count, climb it, and sharpen it by degrees, with a floor that lets hopeless decisions
# go. Annealing is simpler and is enough for a few items, provided that its margin is small.
#
# - Neither search is sure to find the winner. Maximising such a count is NP-hard in general.
# - Our plain search has one start. If the corrupted decisions agree among themselves, it can end
#   between the two camps or in the wrong one, which is why `fit_robust` looks for rivals.
# - Both assume that most decisions share one objective. If each has its own, then
#   [estimate their law](3_2_posterior_sampling.ipynb) instead.
#
# ## Exercises
#
# ### Exercise 1: how cold does it get?
#
# With the defaults of `algorithm_4`, what is the temperature at the last step? How likely is a step
# that loses five votes to be accepted at the first step, and at the last? If every decision were
# entered twice in the data, which setting would you change to get exactly the same walk?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# There are 20 coolings, so $\eta$ ends at $10 \times 0.8^{20} = 0.115$. The probability falls from
# $e^{-0.5} = 0.61$ to $e^{-43}$, so by the end the walk only climbs or stays level. Entering the
# decisions twice doubles every difference in the count, and starting at $\eta = 20$ undoes that. A
# temperature is measured in votes, and should grow with the data.
#
# </details>

# %% tags=["solution"] jupyter={"source_hidden": true}
last = 10 * 0.8 ** (1000 // 50)
assert (round(last, 3), round(np.exp(-5 / 10), 2), round(5 / last)) == (0.115, 0.61, 43)
once = algorithm_4(V[:100], np.random.default_rng(seed), K=200)
twice = algorithm_4(np.vstack([V[:100], V[:100]]), np.random.default_rng(seed), K=200, eta=20.0)
assert np.allclose(once, twice)

# %% [markdown]
# ### Exercise 2: how far does a decision reach?
#
# An objective is well inside all of a cone's walls but one, and a distance $d$ outside that one.
# At what $d$ has the decision's pull fallen to one half? Work it out for $\varepsilon = 0.01$, at
# the first width and at the last.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The pull is one half when $p_t = \varepsilon$. Here $p_t = s(-d / w)$, so
# $d = w \log(1 / \varepsilon - 1) = 4.6\,w$. That is 0.46 at the first width, and 0.00045 at the
# last, which is 1,024 times narrower. The search listens at first to decisions that are far away,
# and in the end only to those that it almost explains.
#
# </details>

# %% tags=["solution"] jupyter={"source_hidden": true}
for w, d in ((0.1, 0.46), (0.1 / 2**10, 0.00045)):
    p = expit(-d / w)
    assert abs(p / (0.01 + p) - 0.5) < 0.01

# %% [markdown]
# ### Exercise 3: take away the floor
#
# Predict what happens to the search when $\varepsilon$ is almost zero. Then climb
# $\sum_t \log p_t$ on the five-item `V`, at $w = 0.01$ and starting from the truth itself, and
# count the decisions that the result explains. Use `np.logaddexp(0, z)` for $-\log s(-z)$.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Every decision now has a pull of 1. A wall that is missed by $d$ costs about $d / w$, so a distant
# corrupted decision outweighs many clean ones. The climb leaves the truth for a compromise, which
# misses the corrupted decisions by less and explains fewer decisions in all. The
# [next chapter](4_2_online_regret.ipynb) meets the same effect in another loss.
#
# </details>

# %% tags=["solution"] jupyter={"source_hidden": true}
no_floor = minimize(lambda y: np.logaddexp(0, V @ unit(y) / 0.01).sum(), truth, tol=0.01).x
assert count(V, unit(no_floor)) < count(V, truth) - 5

# %% [markdown]
# ## Notes on the paper
#
# Algorithm 4 is from Section 5.1 of [Birge, Li and Sun](../docs/bibliography.md). The smoothed
# search is siolib's, and is not in the paper.
#
# - The paper gives $K = 1000$, and leaves open the temperature, its cooling, the size of a step and
#   the margin of its runs. Ours come from a small grid, and others might serve annealing better.
# - Section 4.1 offers $\gamma = (m/T)^{1/4}$ as a choice that keeps the rate of Theorem 2, which it
#   does. With walls of unit length and 1,000 decisions it is too wide to use. The paper's rows are
#   reduced costs, so its $\gamma$ is on a somewhat different scale.
