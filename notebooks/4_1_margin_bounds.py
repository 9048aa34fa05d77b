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
# # Can we recover an objective when some decisions are corrupted?
#
# In Section 4 of the paper, a decision follows one true objective $c^*$ with probability
# $1 - \delta$, and otherwise follows anything at all. Decision $t$ is optimal under the objectives
# in a cone $\mathcal C_t$, so a natural estimate is the direction that lies in the most cones.
#
# The paper analyses a stricter count. With $v$ running over the unit inward normals of the cone's
# facets, $c$ explains a decision with *margin* $\gamma$ when every $v \cdot c \ge \gamma$:
#
# $$\mathrm{OPT}_\delta(\gamma) = \max_{|c| = 1}\; \sum_{t=1}^T I_{\mathcal C_t(\gamma)}(c).$$
#
# We draw each of its bounds beside the quantity that it bounds, and then ask which $\gamma$ works.
# Programs follow design (i): one row of random prices, a random budget, and $0 \le x \le 1$.
# Shaded bands are one standard error over trials.

# %% tags=["parameters"]
delta = 0.1
lengths = [100, 300, 1000]  # full: [100, 300, 1000, 3000]
trials = 2  # full: 20
fresh = 4000  # full: 20000
seed = 0
figures = ""
cache = ""

# %%
from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import brentq

import siolib as sio
from siolib import plots
from siolib.experiments import DESIGNS, compare
from siolib.paper.annealing import algorithm4, margin_objective

rng = np.random.default_rng(seed)
truth = np.array([5, 4, 3, 3.6, -2]) / np.linalg.norm([5, 4, 3, 3.6, -2])


def sample(T, delta, c=truth):
    """T decisions, of which a share delta follow uniform random objectives."""
    return sio.paper.corrupt(sio.paper.design("i", len(c), T, seed=rng), c, delta, seed=rng)[0]


# %% [markdown]
# ## Why a margin?
#
# With two items, the count can be drawn for every direction.

# %%
data, degrees = sample(300, delta, [0.8, 0.6]), np.arange(-90, 180.1, 0.25)
circle = np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
figure, axes = plots.panels()
for gamma in (0, 0.05, 0.2):
    axes.plot(degrees, margin_objective(data, circle, gamma) / len(data), label=f"γ = {gamma}")
axes.axvline(np.degrees(np.arctan2(0.6, 0.8)), color="black", linestyle=":", label="c*")
axes.set(xlabel="Direction of c, in degrees", ylabel="Share of decisions explained")
axes.legend(frameon=False)
plots.show(figure, figures, "count_on_the_circle")

# %% [markdown]
# The peak at $\gamma = 0$ is at $c^*$, and a margin lowers and blunts it. Notice also the small
# spikes at 0 and 90 degrees. An objective such as $(0, 1)$ is indifferent to the first item, and
# ties count as optimal. With more items such a vector beats the truth, though it tells us almost
# nothing. Any positive margin removes it.

# %% tags=["nbval-ignore-output"]
data = sample(1000, delta)
objectives = {"c*": truth, "(0, 0, 0, 0, -1)": [0, 0, 0, 0, -1]}
counts = margin_objective(data, list(objectives.values()), [0, 1e-6])
assert counts[1, 0] > counts[0, 0] == counts[0, 1] > counts[1, 1]
pd.DataFrame(counts, index=list(objectives), columns=["γ = 0", "γ = 0.000001"])

# %% [markdown]
# ## Proposition 3: corruption changes the count only a little
#
# Let $\bar{\mathcal C}_t$ be the cone that decision $t$ would have had without corruption. Then
#
# $$\max_c\; \frac1T \Big| \sum_t I_{\mathcal C_t}(c) - \sum_t I_{\bar{\mathcal C}_t}(c) \Big|
#   \le \delta + \frac{\log T}{\sqrt T}$$
#
# with probability at least $1 - 1/T$. (Our copy prints "at most $1/T$", which is a slip.) The
# maximum is easy to measure. Only decisions that corruption changed can count differently, and
# $c^*$ loses every one of them.


# %%
def change_in_count(T):
    data = sample(T, delta)
    clean = sio.Decisions(data.programs, data.programs.solve(truth))
    tried = np.vstack([truth, rng.standard_normal((50, len(truth)))])
    change = np.abs(margin_objective(data, tried) - margin_objective(clean, tried))
    assert change.max() == change[0] == np.sum(~np.isclose(data.x, clean.x).all(axis=1))
    return change.max() / T


T = np.array(lengths)
measured = np.array([[change_in_count(length) for length in T] for _ in range(trials)])
bound = delta + np.log(T) / np.sqrt(T)
assert np.all(measured < bound)
figure, axes = plots.panels()
plots.band(axes, T, measured, "Measured", marker="o")
axes.plot(T, bound, "--", label="Proposition 3")
axes.set(xscale="log", xlabel="Decisions, T", ylabel="Largest change in the share", ylim=0)
axes.legend(frameon=False)
plots.show(figure, figures, "proposition_3")

# %% [markdown]
# The bound holds, and approaches the measured value, which is just under $\delta$.
#
# ## L-stability, and Lemma 13
#
# A margin also costs the truth some of its own decisions. Assumption 4 says that this share is at
# most $L \gamma$. Lemma 13 offers $L = 4 n^2 / \min_i |c^*_i|$ for one row of prices $a$ in
# $(0, 1]^n$ whose density is at most $\bar p$. Its margin is the gap between two items' values for
# money, $c^*_i / a_i$.
#
# On the left we measure $L$ for design (i), which the lemma does not cover. On the right we test
# the lemma for two items of equal value, with a budget that buys only one.

# %% tags=["nbval-ignore-output"]
gammas = np.geomspace(1e-3, 0.3, 16)
lost = 1 - margin_objective(sample(fresh, 0), truth, gammas) / fresh
L, lemma = np.max(lost / gammas), 4 * 2**2 / 0.5**0.5
figure, (left, right) = plots.panels(2, sharey=True)
left.loglog(gammas, lost, "o", label="Measured")
left.plot(gammas, L * gammas, "--", label=f"Lγ, with L = {L:.1f}")
left.set(title="Design (i)", xlabel="γ", ylabel="Share of clean decisions lost", ylim=(1e-4, 3))
failing = {}
for least in (0, 0.99):
    gaps = np.ptp(0.5**0.5 / rng.uniform(least, 1, (fresh, 2)), axis=1)
    failing[least] = np.mean(gaps < gammas[:, None], axis=1)
    right.loglog(gammas, failing[least], "o", label=f"Prices uniform on ({least}, 1]")
right.plot(gammas, lemma * gammas, "--", label="Lemma 13, as printed")
right.set(title="Two items of equal value", xlabel="γ")
for axes in (left, right):
    axes.legend(frameon=False, loc="lower right")
plots.show(figure, figures, "lemma_13")
assert 10 < L < 35
assert np.all(failing[0] < lemma * gammas)
assert failing[0.99][0] > 5 * lemma * gammas[0]

# %% [markdown]
# Design (i) is stable, with an $L$ of about 20. The lemma holds, loosely, for widely spread prices,
# and fails for prices that are nearly equal. Its statement has lost the factor $\bar p$ that its
# proof carries. That factor is 10,000 here, and with it the bound is true but says nothing.
#
# ## Proposition 4 and Theorem 2: how well does the estimate generalise?
#
# $\mathrm{Acc}(c)$ is the probability that $c$ explains a new decision. Proposition 4 says that,
# with probability $1 - \epsilon$, no $c$ overfits by more than
#
# $$\frac1T \sum_t I_{\mathcal C_t(\gamma)}(c) - \mathrm{Acc}(c) \le
#   4 \sqrt{\frac{(1 + m\sigma^2) \log T}{\gamma^2 T}} + 4 \sqrt{\frac{\log(T / \epsilon)}{T}}.$$
#
# Theorem 2 sets $\gamma = 2 (1 + m\sigma^2)^{1/4} / (L^{1/2} T^{1/4})$, and concludes that the
# maximiser $\hat c$ has
#
# $$1 - \mathrm{Acc}(\hat c) \le
#   \delta + \frac{(9 + 4 L^{1/2} (1 + m\sigma^2)^{1/4}) \log T}{T^{1/4}}.$$
#
# Here $\sigma$ bounds the inverse of an optimal basis. We take $\sigma = 0$, which flatters both
# bounds. The overfit is the largest among the estimates and 200 directions near $c^*$, so it is a
# lower estimate of the maximum. Algorithm 4, simulated annealing, stands in for the maximiser, and
# siolib's `fit_robust` maximises the count with a vanishing margin.

# %%
test, small_margin = sample(fresh, delta), 0.001
nearby = truth + rng.standard_normal((200, 5)) * np.geomspace(0.003, 0.3, 200)[:, None]
samples = [sample(length, delta) for _ in range(trials) for length in T]
annealed = [algorithm4(d, gamma=2 / L**0.5 / len(d) ** 0.25, seed=rng) for d in samples]
robust = [sio.fit_robust(d, seed=rng).direction for d in samples]
tried = np.vstack([annealed, robust, nearby])
accuracy = margin_objective(test, tried) / fresh
overfit = [np.max(margin_objective(d, tried, small_margin) / len(d) - accuracy) for d in samples]
errors = 1 - accuracy[: 2 * len(samples)].reshape(2, trials, -1)


def proposition_4(T, gamma, epsilon=0.05):
    return 4 * np.sqrt(np.log(T) / (gamma**2 * T)) + 4 * np.sqrt(np.log(T / epsilon) / T)


def theorem_2(T):
    return delta + (9 + 4 * L**0.5) * np.log(T) / T**0.25


# %% tags=["nbval-ignore-output"]
figure, (left, right) = plots.panels(2, height=3.8)
plots.band(left, T, np.reshape(overfit, (trials, -1)), f"Measured, γ = {small_margin}", marker="o")
left.plot(T, proposition_4(T, small_margin), "--", label=f"Proposition 4, γ = {small_margin}")
left.plot(T, proposition_4(T, T**-0.25), "--", label="Proposition 4, γ = $T^{-1/4}$")
plots.band(right, T, errors[1], "fit_robust", marker="o")
plots.band(right, T, errors[0], "Algorithm 4, the theorem's γ", marker="o")
right.plot(T, theorem_2(T), "--", label="Theorem 2")
for axes, name, top in ((left, "Overfit", 1e8), (right, "1 − Acc", 1e3)):
    axes.axhline(1, color=plots.GREY, linewidth=0.6)
    axes.set(xscale="log", yscale="log", xlabel="Decisions, T", ylabel=name)
    axes.set_ylim(top=top)
    axes.legend(frameon=False, loc="upper right")
plots.show(figure, figures, "proposition_4_and_theorem_2")
assert max(overfit) < 1 < proposition_4(T, T**-0.25).min()
assert errors[1, :, -1].mean() < delta + 0.02 < errors[0, :, -1].mean()
print(f"Theorem 2 first says something at T = {brentq(lambda T: theorem_2(T) - 1, 1e3, 1e15):.0e}.")

# %% [markdown]
# Both bounds lie above the grey line at 1, so they hold without telling us anything at these sizes.
# The measured overfit is small, and a wider margin only lowers it. But the theorem's own $\gamma$
# gives a poor estimate, while a vanishing margin errs about as often as decisions are corrupted.
#
# ## Which margin works?
#
# We run Algorithm 4 on 1,000 decisions for a range of $\gamma$, with a new $c^*$ in each trial, and
# ask how often its estimate makes the decision that $c^*$ would.

# %%
margins = [0, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.178, 0.3]
estimators = {f"{gamma:g}": partial(algorithm4, gamma=gamma) for gamma in margins}
options = {"trials": trials, "seed": seed, "cache": cache or None, "progress": bool(figures)}
sweep = compare(
    "corrupted",
    designs={"i": DESIGNS["i"]},
    estimators={**estimators, "fit_robust": sio.fit_robust},
    sizes=[5, 10],
    delta=delta,
    **options,
).trials.query("measure == 'same decision'")
figure, panels = plots.panels(2, sharey=True)
for axes, (n, rows) in zip(panels, sweep.groupby("n"), strict=True):
    scores = rows.pivot(index="trial", columns="estimator", values="score")
    plots.band(axes, list(estimators), scores[["fit_robust"] * len(margins)], "fit_robust")
    plots.band(axes, list(estimators), scores[list(estimators)], "Algorithm 4", marker="o")
    axes.set(title=f"n = {n}", xlabel="γ")
    assert scores["fit_robust"].mean() > 0.99
    assert scores["0.001"].mean() > scores["0.178"].mean()
panels[0].set_ylabel("Share of the same decisions")
panels[0].legend(frameon=False)
plots.show(figure, figures, "sweep_of_gamma")

# %% [markdown]
# ## The answer, and its limits
#
# Yes: the objective that explains the most decisions makes nearly all of the true objective's.
# The margin should be positive, to rule out ties, and small. The paper's suggestion of
# $(m/T)^{1/4}$, which is 0.178 here, is far too large, because $c^*$ itself seldom reaches it.
#
# - Proposition 3 is informative. Proposition 4 and Theorem 2 are not contradicted, but say nothing
#   at these sizes. Lemma 13 needs the factor $\bar p$.
# - A margin depends on how the cone's inequalities are scaled, which the paper leaves open. Ours
#   have unit length; longer ones would make the same $\gamma$ smaller in effect.
# - Annealing seldom finds the ties at $\gamma = 0$, since they have no volume. An exact maximiser
#   would.
# - The proofs use Hoeffding's inequality (Lemma 4) and a PAC-Bayes bound (Lemma 6), which come from
#   the literature, and which we have not checked.
# - We rely on a text copy of one version of the paper, so a slip may be the copy's.
