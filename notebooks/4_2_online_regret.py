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
# # Can we learn the objective one decision at a time?
#
# Decisions now arrive in turn. Each follows the true objective $c^*$, or with probability $\delta$
# a corrupted one. Before seeing decision $x_t$ we guess an objective $\hat c_t$, which would choose
# $\hat x_t$. Section 4.2 of the paper charges us the *suboptimality loss*
#
# $$\ell_t(\hat c_t) = \hat c_t \cdot \hat x_t - \hat c_t \cdot x_t,$$
#
# which is zero when our guess explains the decision, and is convex in the guess. Its *regret* is
# the mean loss less the least expected loss of any $c \in \mathbb R^n$. Since $c = 0$ has no loss,
# the regret is simply the mean loss.
#
# We check the paper's bounds on it, and then ask whether a low loss is what we want. Programs
# follow design (i) with five rows, and objectives lie on the simplex: $c \ge 0$ and $\sum c = 1$.
# Shaded bands are one standard error over trials.

# %% tags=["parameters"]
n = 5
delta = 0.1
T = 300  # full: 1000
trials = 3  # full: 20
seed = 0
figures = ""

# %%
import numpy as np
import pandas as pd

import siolib as sio
from siolib import plots
from siolib.experiments.trials import play, same
from siolib.online import FollowTheLeader, GradientDescent, RobustLeader

rng = np.random.default_rng(seed)
D = np.sqrt(n)  # no feasible x is longer, since 0 <= x <= 1


def sample(truth, delta, corruption="simplex", design="i"):
    programs = sio.paper.design(design, n, T, m=5, seed=rng)
    return sio.paper.corrupt(programs, truth, delta, corruption=corruption, seed=rng)[0]


def loss(data, c):
    """In each round, for one guess or one guess a round, scaled as on the simplex."""
    c = c / np.abs(c).sum(axis=-1, keepdims=True)
    return np.sum(c * (data.programs.solve(c) - data.x), axis=1)


# %% [markdown]
# ## Proposition 5: what the truth itself loses
#
# The truth loses nothing on a clean decision, and at most $2D$ on a corrupted one:
#
# $$\mathbb E\, \ell(c^*) \le 2 D \delta.$$
#
# We measure it under mild corruption, and under the worst kind, which reverses the objective.
# The bound is for objectives of length one or less, as those on the simplex are.

# %%
truths, deltas = rng.dirichlet(np.ones(n), trials), np.array([0.05, 0.1, 0.2, 0.4])
mild = [[loss(sample(c, d), c).mean() for d in deltas] for c in truths]
worst = [[loss(sample(c, d, -c), c).mean() for d in deltas] for c in truths]
assert np.all(np.mean(mild, axis=0) < np.mean(worst, axis=0))
assert np.all(worst < 2 * D * deltas / 3)
figure, axes = plots.panels()
plots.band(axes, deltas, mild, "Corruption uniform on the simplex", marker="o")
plots.band(axes, deltas, worst, "Corruption by −c*", marker="o")
axes.plot(deltas, 2 * D * deltas, "--", label="Proposition 5")
axes.set(yscale="log", ylim=(1e-3, 3), xlabel="δ", ylabel="Mean loss of c*")
axes.legend(frameon=False, loc="lower right")
plots.show(figure, figures, "proposition_5")

# %% [markdown]
# The bound has the right shape, linear in $\delta$, and is well above even the worst case.
#
# ## Four learners
#
# - **Algorithm 1**, follow the leader, guesses the objective with the least total loss so far. On
#   the simplex that is one linear program.
# - **Algorithm 2** takes a gradient step, and projects it on a convex set $\mathcal K$, here the
#   simplex: $\hat c_{t+1} = \mathrm{Proj}_{\mathcal K}(\hat c_t - (\hat x_t - x_t) / (D \sqrt T))$.
#   We also try the mean of its iterates.
# - **RobustLeader**, siolib's, ignores the loss. It follows the objective under which the most
#   decisions so far are the only optimum.
#
# `play` reads a learner's `direction`, calls its `update` with the next decision, and repeats.

# %%
learners = {
    "RobustLeader": lambda: RobustLeader(n),
    "Algorithm 1": lambda: FollowTheLeader(n, domain="simplex"),
    "Algorithm 2": lambda: GradientDescent(n, horizon=T),
    "Algorithm 2, averaged": lambda: GradientDescent(n, horizon=T, averaged=True),
}
samples = [sample(truth, delta) for truth in truths]
guesses = {name: [play(make(), data) for data in samples] for name, make in learners.items()}
losses, right = {}, {}
for name in learners:
    runs = list(zip(samples, guesses[name], truths, strict=True))
    losses[name] = np.array([loss(data, c[:-1]) for data, c, _ in runs])
    right[name] = np.array([same(*map(d.programs.solve, (c[:-1], truth))) for d, c, truth in runs])

# %% [markdown]
# ## Theorems 3 and 4: the regret
#
# For Algorithms 1 and 2 in turn, the expected regret after $T$ rounds is at most
#
# $$2D\delta + \frac{12 D \log T}{\sqrt T} + \frac{3D}{T}, \qquad
#   2D\delta + \frac{10 D \log T}{\sqrt T} + \frac{2D}{T^2}.$$
#
# On the left are these bounds and each learner's mean loss so far. On the right is the share of
# rounds so far in which the learner made the decision that $c^*$ would.

# %%
t = np.arange(1, T + 1)
theorem_3 = 2 * D * delta + 12 * D * np.log(t) / np.sqrt(t) + 3 * D / t
theorem_4 = 2 * D * delta + 10 * D * np.log(t) / np.sqrt(t) + 2 * D / t**2
figure, (left, accuracy) = plots.panels(2, height=4.2)
for name in learners:
    plots.band(left, t, losses[name].cumsum(axis=1) / t, name)
    plots.band(accuracy, t, right[name].cumsum(axis=1) / t, "")
    assert np.all(losses[name].cumsum(axis=1) / t < theorem_4 / 20)
left.plot(t, theorem_3, "--", color="black", label="Theorem 3")
left.plot(t, theorem_4, ":", color="black", label="Theorem 4")
left.axhline(2 * D, color=plots.GREY, linewidth=0.8, label="2D, the most that can be lost")
left.set(xscale="log", yscale="log", xlim=(3, T), xlabel="Round", ylabel="Mean loss so far")
accuracy.set(xlabel="Round", ylabel="Share of c*'s decisions made", ylim=(0, 1))
figure.legend(loc="outside upper center", ncols=4, frameon=False)
plots.show(figure, figures, "regret_and_accuracy")
assert theorem_4[2:1000].min() > 2 * D

# %% [markdown]
# Neither theorem is contradicted: up to 1,000 rounds, they allow more than any guess could lose.
# The mean loss does not fall to zero, because corrupted decisions cost something under every guess.
# A fairer regret is the excess over the best fixed objective on the simplex, which is Algorithm 1's
# last guess.

# %% tags=["nbval-ignore-output"]
fixed = {"c*": truths, "Best fixed objective": [c[-1] for c in guesses["Algorithm 1"]]}
for name, objectives in fixed.items():
    runs = list(zip(samples, objectives, truths, strict=True))
    losses[name] = np.array([loss(data, c) for data, c, _ in runs])
    right[name] = np.array([same(*map(data.programs.solve, (c, truth))) for data, c, truth in runs])
excess = {name: each - losses["Best fixed objective"] for name, each in losses.items()}
measures = {"Mean loss": losses, "Excess loss": excess, "Same decision as c*": right}
by_trial = {
    (measure, name): each.mean(axis=1)
    for measure, values in measures.items()
    for name, each in values.items()
}
table = pd.DataFrame(by_trial).agg(["mean", "sem"]).T.unstack(0).swaplevel(axis=1)[list(measures)]
table.loc[list(losses)].round(4)

# %% [markdown]
# ## Why low loss is not high accuracy
#
# The learner that makes the most right decisions has a *higher* loss than Algorithm 1, and so does
# the truth itself. The loss measures by how much a corrupted decision is missed, so its minimiser
# leans towards the corrupted decisions, at the price of some clean ones.

# %%
mean_loss, mean_right = table["Mean loss", "mean"], table["Same decision as c*", "mean"]
assert mean_right[list(learners)].idxmax() == "RobustLeader"
assert mean_loss["Algorithm 1"] < min(mean_loss["RobustLeader"], mean_loss["c*"])
assert mean_right["Best fixed objective"] < 0.95

# %% [markdown]
# It can be far worse, because an objective that is indifferent among decisions loses nothing. Under
# design (iii) the constraints only limit the number of items, and equal coefficients have zero loss
# however corrupted the data are. On the sphere, where the paper states Algorithm 1, an axis can
# lead: it dislikes one item that is seldom bought, and is indifferent to all the rest. Here two
# items are wanted, and the others are not.

# %% tags=["nbval-ignore-output"]
assert np.allclose(loss(sample(truths[0], delta, design="iii"), np.ones(n)), 0)

truth = np.append([3, 2], -np.ones(n - 2))
data = sample(truth, delta, corruption="sphere")
found = {"c*": truth / np.linalg.norm(truth)}
for learner in (FollowTheLeader(n, domain="sphere"), RobustLeader(n)):
    learner.update(data)
    found[type(learner).__name__] = learner.direction
agree = {name: same(*map(data.programs.solve, (c, truth))).mean() for name, c in found.items()}
assert agree["FollowTheLeader"] < 0.5 < 0.95 < agree["RobustLeader"]
pd.DataFrame(found).T.assign(**{"Same decision as c*": pd.Series(agree)}).round(2)

# %% [markdown]
# ## The answer, and its limits
#
# Yes, but not by minimising the suboptimality loss. The paper's learners do keep that loss low,
# far below their bounds. To predict decisions under corruption, count them instead.
#
# - Counting has no regret guarantee here, and a round of it costs more than a gradient step.
# - On the sphere Algorithm 1's problem is not convex, so siolib finds a local minimum from several
#   starts. Algorithm 2 needs a convex set, and on the simplex cannot learn a negative coefficient.
# - Theorem 3 is stated for the sphere, and the curves above are for the simplex. Its bound is above
#   $2D$ at these sizes, so no experiment this small could contradict it on either.
# - We do not regard Theorem 3 as proved. Its proof bounds a supremum over $c$ as though the optimal
#   decision did not depend on $c$, so the true bound may grow with $n$.
# - The proofs use a Rademacher bound (Lemma 8) and the regret of gradient descent (Lemma 9), which
#   come from the literature, and which we have not checked.
