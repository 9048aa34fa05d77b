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
# # Can we learn the objective one decision at a time? (Section 4.2)
#
# A shop would like to predict each order before it comes, and to learn from it afterwards, without
# searching through all the old orders again. This is *online* learning. In round $t$ we hold a
# guess $\hat c_t$, see the program, predict a decision $\hat x_t$, and then see the real one,
# $x_t$.
#
# The model is that of [the last chapter](08_corrupted_decisions.ipynb). A decision follows the true
# objective $c^*$ or, with probability $\delta$, is corrupted and follows any other. There we
# counted the decisions that a guess explains, and the count was hard to maximise. Here we trade it
# for a convex loss, which is easy to minimise, and see what the trade costs. The symbols are on the
# [page of notation](../docs/notation.md).

# %% tags=["parameters"]
n = 5
delta = 0.1
T = 1000  # small: 100
trials = 10  # small: 2
seed = 0
figures = ""

# %%
import sys
from pathlib import Path

# The book's drawing code and baselines are in notebooks/helpers, wherever this was opened.
sys.path += [str(folder / "notebooks") for folder in (Path.cwd(), *Path.cwd().parents)]

# %%
from itertools import product

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.optimize import brentq, linprog
from scipy.stats import binom

import siolib as sio
from helpers import plots
from helpers.drawings import online as draw
from helpers.tables import save_table
from siolib.online import FollowTheLeader, GradientDescent, RobustLeader

rng = np.random.default_rng(seed)  # for the experiments
toy = np.random.default_rng([seed, 1])  # for the small examples
full = T >= 1000 and trials >= 10  # some of the checks need this much

# %% [markdown]
# ## The suboptimality loss
#
# Someone faces $x_1 + 2 x_2 \le 2.5$ and $0 \le x \le 1$, and chooses $x = (1, 0.75)$. We had
# guessed $c = (0.2, 0.8)$, which values that decision at 0.8, and its own favourite at 0.9. If our
# guess were right, the person would have thrown away 0.1. That amount is the *suboptimality loss*:
#
# $$\ell_t(c) = \max_{x \text{ feasible at } t} c \cdot x \;-\; c \cdot x_t
#   = c \cdot (\hat x_t - x_t),$$
#
# where $\hat x_t$ is the decision that $c$ would make. It is zero when $c$ explains the decision,
# and positive otherwise. It is convex in $c$, because it is a maximum of linear functions. It has
# corners where the decision changes, and so no gradient there. But $g_t = \hat x_t - x_t$ serves in
# place of one. Any other guess $c'$ could also choose $\hat x_t$, so
#
# $$\ell_t(c') \ge c' \cdot g_t = \ell_t(c) + g_t \cdot (c' - c).$$
#
# A vector whose plane touches a convex function at $c$, and lies below it everywhere, is called a
# *subgradient* at $c$. Here one solve of the program gives both the loss and a subgradient.
#
# Halving $c$ halves the loss, and $c = 0$ loses nothing, so we must fix the scale of our guesses.
# We keep them on the *simplex*, where $c \ge 0$ and $\sum_i c_i = 1$. Unlike the sphere it is a
# convex set, and its points have length at most 1. This supposes that no item is disliked, and we
# scale $c^*$ to lie on the simplex too.


# %%
def loss(data, c):
    """The loss in each round, for one guess or one guess a round, scaled as on the simplex."""
    c = c / np.abs(c).sum(axis=-1, keepdims=True)
    return np.sum(c * (data.programs.solve(c) - data.x), axis=1)


one = sio.Decisions(sio.LinearPrograms([[1, 2]], [2.5], bounds=(0, 1)), [[1, 0.75]])
print(f"The guess loses {loss(one, np.array([0.2, 0.8]))[0]:.1f}.")

# %% [markdown]
# With two items a guess is $(c_1, 1 - c_1)$, so we can draw the loss of every guess. We do it for
# that one decision, and for 200 of which about three in ten follow a rival, with $c_1 = 0.2$.

# %%
two = sio.paper.design("i", 2, 200, seed=toy)
many, _ = sio.paper.corrupt(two, [0.6, 0.4], 0.3, corruption=[0.2, 0.8], seed=toy)
first = np.linspace(0.005, 0.995, 100)
curves = {
    name: np.array([loss(data, np.array([c_1, 1 - c_1])) for c_1 in first])
    for name, data in (("One decision", one), ("200 decisions", many))
}
plots.show(draw.losses(first, curves, truth=0.6))

# %% jupyter={"source_hidden": true} tags=["check"]
# The loss is convex, and only the count is best at c*.
each = curves["200 decisions"]
assert np.diff(each, 2, axis=0).min() > -1e-12
assert first[each.mean(axis=1).argmin()] < 0.57 < first[(each > 1e-9).sum(axis=1).argmin()] < 0.63

# %% [markdown]
# On the left, being unexplained is a cliff, while the loss is a ramp that leads down to the cone.
# On the right, the mean loss is a bowl, whose bottom is easy to find. But the bottom has moved from
# $c^*$ towards the rival, and we shall come back to that.
#
# A learner's *regret* is the amount by which its loss exceeds that of the best fixed guess. The
# paper takes the mean over rounds, and lets the fixed guess be any $c \in \mathbb R^n$. The best is
# then $c = 0$, which loses nothing, so here the regret is simply the mean loss:
#
# $$\mathrm{Reg}_T = \frac1T \sum_{t=1}^T \ell_t(\hat c_t).$$
#
# Each guess $\hat c_t$ may use only the decisions before round $t$.
#
# ## What the truth itself loses
#
# A decision added at most 1 to the count, but its loss grows with its size, which we must limit.
#
# > **Assumption 5 (bounded decisions).** There is a constant $D$ such that, with probability one,
# > every feasible $x$ has $|x| \le D$.
#
# **Without it, a few huge decisions make up the whole loss.** Let $x_1 + x_2 \le b$ and $x \ge 0$,
# with $c^* = (0.6, 0.4)$. A clean decision spends all on the first item. A corrupted one spends all
# on the second, and costs $c^*$ a loss of $0.2\,b$. We compare $b = 1$ with $b = 1 / u^2$ for a
# uniform $u$, which has no upper limit and no finite mean. The table gives the mean loss of $c^*$,
# in the median of 51 runs.

# %% tags=["nbval-ignore-output"]
corrupted = toy.random((51, 10_000)) < 0.1
budgets = {"b = 1": 1, "b = 1/u²": 1 / (1 - toy.random(corrupted.shape)) ** 2}
typical = {
    name: {f"T = {t}": np.median((0.2 * b * corrupted)[:, :t].mean(axis=1)) for t in (100, 10_000)}
    for name, b in budgets.items()
}
pd.DataFrame(typical).round(2)

# %% jupyter={"source_hidden": true} tags=["check"]
# The bounded loss settles at 0.02, and the unbounded one keeps growing.
assert abs(typical["b = 1"]["T = 10000"] - 0.02) < 0.002
assert typical["b = 1/u²"]["T = 10000"] > 10 * typical["b = 1/u²"]["T = 100"]

# %% [markdown]
# With a fixed budget the mean loss settles. With unbounded budgets it keeps growing, so a learner
# could find the true objective and still have an unbounded regret. With Assumption 5 the truth is a
# benchmark. We also keep [Assumption 1](02_model.ipynb), by which the rounds are independent draws
# from one law.
#
# > **Proposition 5 (the truth's loss).** Under Assumptions 1 and 5,
# > $\mathbb E\, \ell_t(c^*) \le 2 D \delta$.
#
# ### Why it is true
#
# The idea is that only corrupted rounds cost anything. In a clean round $x_t$ is optimal under
# $c^*$, and the loss is zero. In any round, the Cauchy-Schwarz inequality gives
#
# $$\ell_t(c^*) = c^* \cdot (\hat x_t - x_t) \le |c^*|\, |\hat x_t - x_t| \le 2D,$$
#
# since $|c^*| \le 1$ and both decisions lie within $D$ of the origin. A round is corrupted with
# probability $\delta$, so the expected loss is at most $2D\delta$.
#
# **Where it loses sharpness.** The inequality is tight only if the two decisions are at opposite
# ends of a ball of radius $D$, and exactly in line with $c^*$. Real decisions are much closer.
#
# We measure the loss under mild corruption, which is uniform on the simplex, and under the worst
# kind, which reverses the objective. The programs follow design (i) with five rows: entries of
# $A$ uniform on $[1, 2]$, entries of $b$ uniform on $[1, n]$, and $0 \le x \le 1$. So $D = \sqrt n$
# will do.

# %%
D = np.sqrt(n)


def sample(truth, delta, corruption="simplex", design="i", T=T, rng=rng):
    programs = sio.paper.design(design, n, T, m=5, seed=rng)
    return sio.paper.corrupt(programs, truth, delta, corruption=corruption, seed=rng)[0]


truths, deltas = rng.dirichlet(np.ones(n), trials), np.array([0.05, 0.1, 0.2, 0.4])
mild = [[loss(sample(c, d), c).mean() for d in deltas] for c in truths]
worst = [[loss(sample(c, d, -c), c).mean() for d in deltas] for c in truths]
plots.show(draw.loss_of_the_truth(deltas, mild, worst, 2 * D * deltas), figures, "proposition_5")

# %% jupyter={"source_hidden": true} tags=["check"]
# Reversal is worse than mild corruption, grows in step with delta, and is far below the bound.
assert np.mean(mild) < np.mean(worst)
assert np.all(np.mean(worst, axis=0) < 2 * D * deltas / 2)
if full:
    assert np.ptp(np.log(np.mean(worst, axis=0) / deltas)) < np.log(1.5)

# %% [markdown]
# The bound has the right shape, in proportion to $\delta$, and is well above even the worst case.
# Shaded bands, here and below, are one standard error over trials. We now meet two learners that
# aim to lose no more than this benchmark in the long run.
#
# ## The first learner: follow the leader
#
# The obvious guess is the objective that would have lost the least so far, called the *leader*.
#
# > **Algorithm 1 (follow the leader).** Start with equal coefficients. In each later round $t$,
# > guess
# >
# > $$\hat c_t = \arg\min_{c \in \mathcal K} \sum_{s < t} \ell_s(c),$$
# >
# > where $c$ runs over a set $\mathcal K$: the unit sphere or, in our runs, the simplex.
#
# This is a minimum of maxima, but duality turns it into one linear program. Give the rows
# $A_s x \le b_s$ the multipliers $y_s$, and the bounds $x \le 1$ the multipliers $z_s$. The best
# value in round $s$ is then the least $b_s \cdot y_s + 1 \cdot z_s$ that the dual allows, so the
# leader on the simplex solves
#
# $$\min_{c,\, y,\, z \,\ge\, 0}\; \sum_{s < t} \big(b_s \cdot y_s + 1 \cdot z_s - c \cdot x_s\big)
#   \quad \text{subject to} \quad c \le A_s^\top y_s + z_s, \quad \sum_i c_i = 1.$$


# %%
def algorithm_1(data):
    """The guess before each round and after the last, of shape (T + 1, n)."""
    A, b, x = data.programs.A_ub, data.programs.b_ub, data.x
    T, n = x.shape
    guesses = [np.full(n, 1 / n)]
    for t in range(1, T + 1):  # the variables are c, and then y_s and z_s for each round seen
        cost = np.concatenate([-x[:t].sum(axis=0), *(np.append(b_s, np.ones(n)) for b_s in b[:t])])
        duals = block_diag(*(np.hstack([A_s.T, np.eye(n)]) for A_s in A[:t]))
        rows = np.hstack([np.tile(np.eye(n), (t, 1)), -duals])
        sum_of_c = [np.arange(len(cost)) < n]
        guesses.append(linprog(cost, rows, np.zeros(t * n), sum_of_c, [1]).x[:n])
    return np.array(guesses)


# %% [markdown]
# siolib's `FollowTheLeader` solves the same program, but restarts it from the last round's solution
# to save time. `play` feeds a learner the decisions in turn, and collects its guesses. Several
# objectives can share the lead, above all in early rounds, so we check that the two versions'
# guesses have the same total loss on the rounds that they have seen.


# %%
def play(learner, data):
    guesses = [learner.direction]
    for t in range(len(data)):
        learner.update(data[t : t + 1])
        guesses.append(learner.direction)
    return np.array(guesses)


short = sample(truths[0], 0.4, T=25, rng=toy)
plain, library = algorithm_1(short), play(FollowTheLeader(n, domain="simplex"), short)
for t in range(1, len(short) + 1):
    assert np.isclose(loss(short, plain[t])[:t].sum(), loss(short, library[t])[:t].sum(), atol=1e-6)

# %% [markdown]
# > **Theorem 3 (the leader's regret, repaired).** Let $\mathcal K$ contain $c^*$ and lie within the
# > unit ball of $\mathbb R^n$. Under Assumptions 1 and 5, however it chooses among tied leaders,
# > Algorithm 1 has
# >
# > $$\mathbb E\, \mathrm{Reg}_T \le 2D\delta + \frac{2D \sqrt{n \log 9T} + 4D}{\sqrt T} +
# > \frac{2D}{T}.$$
#
# The paper states a bound without $n$, to which we come after the proof of this one.
#
# ### Why it is true
#
# The idea is *uniform convergence*. If past losses are a good guide to future losses for every $c$
# at once, then the leader cannot be much worse than the truth. Let $e_t$ be the largest
# generalization gap after $t$ rounds, which is now the expected loss less the mean loss so far:
#
# $$e_t = \max_{c \in \mathcal K} \Big( \mathbb E\, \ell_{\mathrm{new}}(c) -
#   \frac1t \sum_{s=1}^t \ell_s(c) \Big).$$
#
# 1. The leader's expected loss in round $t + 1$ is at most its mean loss so far, plus $e_t$. That
#    mean is at most the mean loss of $c^*$, because it is the leader. So by Proposition 5,
#
#    $$\mathbb E\, \ell_{t+1}(\hat c_{t+1}) \le 2D\delta + \mathbb E\, e_t.$$
#
# 2. Close guesses have close losses. A subgradient has length at most $2D$, so moving $c$ by $r$
#    moves any loss by at most $2Dr$, and the gap by at most $4Dr$.
# 3. So it is enough to control a *net*: a finite set of guesses, with one within $r$ of every point
#    of $\mathcal K$. Pick points more than $r$ apart until no more fit. The balls of radius $r/2$
#    around them are disjoint, and lie in a ball of radius $3/2$. By their volumes, there are
#    $N \le (3/r)^n$ of them.
# 4. At each point of the net, the gap is the error of a mean of $t$ independent losses in
#    $[0, 2D]$. By the form of Hoeffding's inequality for a maximum
#    ([Wainwright, 2019](../docs/notation.md#bibliography)), the largest of $N$ such errors has an
#    expectation of at most $D \sqrt{2 \log N / t}$. With $r = 1 / \sqrt T$ we have
#    $2 \log N \le n \log 9T$, and so
#
#    $$\mathbb E\, e_t \le D \sqrt{\frac{n \log 9T}{t}} + \frac{4D}{\sqrt T}.$$
#
# 5. Average step 1 over the rounds, using $\sum_{t < T} 1 / \sqrt t \le 2 \sqrt T$. The first round
#    has no past, and costs at most $2D$.
#
# **Where it loses sharpness.** It inherits the loose $2D\delta$ of Proposition 5, and charges every
# round the worst gap over all of $\mathcal K$, although only the leader's matters.
#
# ### The paper's bound, and the step that fails
#
# For the sphere and $T \ge 3$, the paper's Theorem 3 claims a bound in which $n$ does not appear:
#
# $$\mathbb E\, \mathrm{Reg}_T \le 2D\delta + \frac{12 D \log T}{\sqrt T} + \frac{3D}{T}.$$
#
# Ours implies this whenever $\sqrt{n \log 9T} \le 6 \log T - 2$, which at $T = 100{,}000$ allows
# over 300 items. But the paper's bound cannot hold for every $n$ and every leader, and the place
# where its proof breaks is worth learning.
#
# That proof also starts from step 1. In place of a net, it bounds $e_t$ by the *Rademacher
# complexity*. Toss a fair sign $\xi_s = \pm1$ for each round, and ask how well some objective's
# losses can line up with this pure noise:
#
# $$R_t = \frac1t\, \mathbb E \max_{|c| = 1} \sum_{s=1}^t \xi_s\, \ell_s(c).$$
#
# If no objective can fit noise, none can be lucky on real data either: a standard result says that
# $\mathbb E\, e_t \le 2 R_t$. To bound $R_t$, the proof writes $\ell_s(c) = c \cdot g_s$, with the
# subgradient $g_s = \hat x_s - x_s$, and argues that
#
# $$t R_t \;\le\; \mathbb E \max_c \Big| \sum_s \xi_s g_s \Big|
#   \;\overset{?}{\le}\; \sqrt{\mathbb E \sum_s |g_s|^2} \;\le\; 2D \sqrt t.$$
#
# The first inequality is Cauchy-Schwarz, and the last is Assumption 5. The middle one would be
# right if the $g_s$ were fixed vectors. The maximum would then do nothing, and in the square of the
# sum each cross term $\xi_r \xi_s\, g_r \cdot g_s$ would have mean zero. But $\hat x_s$ is the
# decision that $c$ makes, so **$g_s$ depends on $c$, and $c$ is chosen after the signs are seen**.
#
# ### A counterexample to that step
#
# A shop has many items, and each day a random half of them are on the shelf. The customer may take
# at most one unit in all, so $D = 1$. Her $c^*$ is negative in every item, so she takes nothing:
# $x_s = 0$. Then $|g_s| \le 1$, and the middle inequality claims that $R_t \le 1 / \sqrt t$.
#
# Consider the guess that likes item $i$ and is indifferent to the rest. It loses 1 on the days when
# $i$ is on the shelf, and 0 on the others. Each item thus has its own random pattern of losses, and
# among many patterns, one will resemble the signs. We try 1,000 items and 25 days.

# %% tags=["nbval-ignore-output"]
items, days, repeats = 1000, 25, 200
on_shelf = toy.random((repeats, days, items)) < 0.5  # also the loss of the guess "item i"
signs = toy.choice([-1, 1], (repeats, days, 1))
agreement = (signs * on_shelf).mean(axis=1)

fixed_item, best_item = agreement[:, 0], agreement.max(axis=1)
print(f"An item fixed in advance: {fixed_item.mean():.2f}")
print(f"The best item, chosen after the signs: {best_item.mean():.2f}")
print(f"The most that the step allows: {1 / np.sqrt(days):.2f}")
assert best_item.mean() > 1 / np.sqrt(days) + 0.05

# %% [markdown]
# $R_t$ is at least the best item's mean, since it maximises over these guesses and more. So the
# middle inequality fails. The looser final bound $2D / \sqrt t$ fails too, though it takes more
# items, and we can compute how many without simulating.
#
# An item's sum is the number of days on which its presence matches the sign (there on a plus day,
# absent on a minus day), less the number of minus days. The matches are binomial, and independent
# from item to item. So with $M$ the largest of $n$ binomial counts,
#
# $$R_t \ge \frac{\mathbb E M}{t} - \frac12, \qquad
#   \mathbb E M = \sum_{k=0}^{t-1} \big(1 - P(\mathrm{Binomial}(t, \tfrac12) \le k)^n\big).$$


# %%
def complexity_at_least(n, t):
    return np.sum(1 - binom.cdf(np.arange(t), t, 0.5) ** n) / t - 0.5


print(f"With a million items and 100 days, R is at least {complexity_at_least(1e6, 100):.3f}.")
assert complexity_at_least(1e6, 100) > 2 / np.sqrt(100)
plots.show(draw.shop(fixed_item, best_item, days, complexity_at_least))

# %% jupyter={"source_hidden": true} tags=["check"]
# The solver confirms the shop's losses, and the formula agrees with the simulation.
shelves = on_shelf[0, :, :6].astype(float)
shop = sio.LinearPrograms.budget(np.ones((days, 6)), 1, upper=shelves)
nothing = sio.Decisions(shop, shop.solve(-np.ones(6)))
assert not nothing.x.any()
assert np.allclose([loss(nothing, c) for c in np.eye(6)], shelves.T)
assert abs(fixed_item.mean()) < 0.05
assert abs(best_item.mean() - complexity_at_least(items, days)) < 0.04

# %% [markdown]
# On the left, an item fixed in advance agrees with the signs only by chance, around zero, while the
# best item agrees well. On the right, the complexity grows with the number of items, and crosses
# both of the proof's lines.
#
# **The same shop refutes the paper's bound, for the worst choice among tied leaders.** Here $c^*$
# is always among the leaders, and a learner that followed it would lose nothing. But the guess for
# an item that has never been on the shelf is a leader too, and loses $1/2$ on average. With about
# $2^T$ items there is nearly always such an item, so a perverse learner can have a regret near
# $1/2$. With $\delta = 0$ and $D = 1$, the paper's bound falls below $1/2$ at a $T$ just above
# 70,000. So a bound for every choice of leader must depend on $n$, as the repaired one does. We
# have no counterexample for a sensible choice.

# %% jupyter={"source_hidden": true} tags=["check"]
# Where the paper's bound falls below 1/2, and for how many items the repaired one implies it.
assert 70_000 < brentq(lambda T: 12 * np.log(T) / np.sqrt(T) + 3 / T - 0.5, 10, 1e9) < 75_000
assert np.sqrt(300 * np.log(9e5)) < 6 * np.log(1e5) - 2

# %% [markdown]
# ## The second learner: subgradient descent
#
# The leader's linear program grows with every round. A cheaper learner keeps only its last guess,
# and corrects it: raise the value of what was bought and not predicted, and lower the value of what
# was predicted and not bought. That is a step against the subgradient $\hat x_t - x_t$. The
# method is *projected subgradient descent*, which online learning calls gradient descent for short.
#
# > **Algorithm 2 (online gradient descent).** Start anywhere in a convex set $\mathcal K$. In round
# > $t$, find the decision $\hat x_t$ that $\hat c_t$ makes, see $x_t$, and set
# >
# > $$\hat c_{t+1} = \mathrm{Proj}_{\mathcal K}\big(\hat c_t - \eta\, (\hat x_t - x_t)\big), \qquad
# > \eta = \frac{1}{D \sqrt T}.$$
#
# Here $\eta$ is the size of a step, and has nothing to do with $\kappa\mu$. The *projection*
# $\mathrm{Proj}_{\mathcal K}$ returns the nearest point of $\mathcal K$. On the simplex, it lowers
# all coefficients by one amount and cuts them off at zero, so that they sum to 1.


# %%
def project(c):
    level = brentq(lambda level: np.maximum(c - level, 0).sum() - 1, c.min() - 1, c.max())
    return np.maximum(c - level, 0)


def algorithm_2(data, D):
    """The guess before each round and after the last, of shape (T + 1, n)."""
    T, n = data.x.shape
    eta, guesses = 1 / (D * np.sqrt(T)), [np.full(n, 1 / n)]
    for t, x in enumerate(data.x):
        x_hat = data.programs[t].solve(guesses[-1])[0]
        guesses.append(project(guesses[-1] - eta * (x_hat - x)))
    return np.array(guesses)


# %% [markdown]
# siolib's `GradientDescent` makes the same guesses, which it reports at unit length.

# %%
plain, library = algorithm_2(short, D), play(GradientDescent(n, horizon=len(short)), short)
assert np.allclose(plain, library / library.sum(axis=1, keepdims=True))

# %% [markdown]
# > **Theorem 4 (the regret of gradient descent).** Let $\mathcal K$ be convex, contain $c^*$, and
# > lie within the unit ball. Under Assumptions 1 and 5, for $T \ge 3$, Algorithm 2 has
# >
# > $$\mathbb E\, \mathrm{Reg}_T \le 2D\delta + \frac{10 D \log T}{\sqrt T} + \frac{2D}{T^2}.$$
#
# ### Why it is true
#
# The idea is that a loss in a clean round moves us towards the truth, and there is only so far to
# go. Our guess prefers $\hat x_t$, so its subgradient has $\hat c_t \cdot g_t \ge 0$. In a clean
# round the truth prefers $x_t$, so $c^* \cdot g_t \le 0$. The plane $c \cdot g_t = 0$
# therefore lies between the guess and the truth, and the step heads straight for it.

# %%
guess, c_star = np.array([0.1, 0.9]), np.array([0.7, 0.3])
g = one.programs.solve(guess)[0] - one.x[0]
stepped = guess - 0.4 * g
assert guess @ g > 0 > c_star @ g
plots.show(draw.step(guess, stepped, project(stepped), c_star, g))

# %% [markdown]
# The figure shows one round. The step carries the guess towards the grey side, where the truth is,
# and the projection puts it back on the simplex. Now follow the squared distance to the truth.
#
# 1. A projection onto a convex set never moves a point away from a member of that set. So,
#    expanding the square,
#
#    $$|\hat c_{t+1} - c^*|^2 \le |\hat c_t - c^*|^2 - 2\eta\, (\hat c_t - c^*) \cdot g_t +
#    \eta^2 |g_t|^2.$$
#
# 2. Sum over the rounds. The squared distances cancel in pairs, but for the first, which is at most
#    4 in the unit ball, and the last, which is not negative. Also $|g_t| \le 2D$. Dividing by
#    $2\eta$ leaves
#
#    $$\sum_t (\hat c_t - c^*) \cdot g_t \le \frac{2}{\eta} + 2 \eta D^2 T = 4 D \sqrt T.$$
#
# 3. On the left, $\hat c_t \cdot g_t$ is our loss. Move the other term, $c^* \cdot g_t$, to the
#    right. It is at most 0 in a clean round and at most $2D$ in a corrupted one. Divide by $T$ and
#    take expectations:
#
#    $$\mathbb E\, \mathrm{Reg}_T \le 2D\delta + \frac{4D}{\sqrt T}.$$
#
# This is within the theorem's bound. Nothing here asks that all objectives behave well at once, so
# no net is needed, and $n$ does not appear.
#
# **Where it loses sharpness.** Step 2 charges every round the longest possible subgradient,
# although $g_t = 0$ whenever we predict rightly. Step 3 repeats the worst case of Proposition 5.

# %% jupyter={"source_hidden": true} tags=["check"]
# Steps 1 and 2 hold along the run of algorithm_2 above.
g, eta = short.programs.solve(plain[:-1]) - short.x, 1 / (D * np.sqrt(len(short)))
squared = np.sum((plain - truths[0]) ** 2, axis=1)
gain = np.sum((plain[:-1] - truths[0]) * g, axis=1)
assert np.all(np.diff(squared) <= -2 * eta * gain + eta**2 * np.sum(g**2, axis=1) + 1e-9)
assert gain.sum() <= 4 * D * np.sqrt(len(short))

# %% [markdown]
# ## The learners at size
#
# siolib's versions now do the longer runs, with two more learners beside them. One is Algorithm 2
# with the mean of its guesses so far as its prediction, which is steadier. The other,
# `RobustLeader`, ignores the loss. It follows the objective that explains the most decisions so
# far, by [the smoothed search](08_corrupted_decisions.ipynb). For each, we record the loss, and
# whether it made the decision that $c^*$ would. A learner's `replay` is a quicker `play`.


# %%
def same(data, c, truth):
    """In each round, does the guess make the decision that the truth would?"""
    return np.isclose(data.programs.solve(c), data.programs.solve(truth)).all(axis=1)


learners = {
    "RobustLeader": lambda: RobustLeader(n),
    "Algorithm 1": lambda: FollowTheLeader(n, domain="simplex"),
    "Algorithm 2": lambda: GradientDescent(n, horizon=T),
    "Algorithm 2, averaged": lambda: GradientDescent(n, horizon=T, averaged=True),
}
samples = [sample(truth, delta) for truth in truths]
replays = {name: [make().replay(data) for data in samples] for name, make in learners.items()}


# %%
def score(guesses):
    """The losses, and the right decisions, of each trial's guesses. Both are (trial, round)."""
    runs = list(zip(samples, guesses, truths, strict=True))
    return np.array([loss(data, c) for data, c, _ in runs]), np.array([same(*run) for run in runs])


losses, right = {}, {}
for name, runs in replays.items():
    losses[name], right[name] = score([guesses[:-1] for guesses in runs])
plots.show(draw.learning(losses, right), figures, "regret_and_accuracy")

# %% [markdown]
# On the left, no learner's loss falls to zero, because corrupted decisions cost something under
# every guess. `RobustLeader` loses the most. Yet on the right it makes nearly all of the truth's
# decisions, while the others make about 70 %.
#
# The table adds two fixed guesses: the truth, and the best objective on the simplex in hindsight,
# which is Algorithm 1's last guess. The *excess loss* is the loss above that best objective's, and
# is the regret of most books on online learning. Each mean has its standard error, `se`, beside it.

# %% tags=["nbval-ignore-output"]
best = "Best fixed objective"
losses["c*"], right["c*"] = score(truths)
losses[best], right[best] = score([guesses[-1] for guesses in replays["Algorithm 1"]])
excess = {name: each - losses[best] for name, each in losses.items()}
measures = {"Mean loss": losses, "Excess loss": excess, "Same decision as c*": right}
table = pd.DataFrame(index=pd.Index(list(losses), name="Guess"))
for measure, values in measures.items():
    by_trial = pd.DataFrame({name: each.mean(axis=1) for name, each in values.items()})
    table[measure], table[f"{measure} se"] = by_trial.mean(), by_trial.sem()
save_table(table, figures, "learners")
table.round(4)

# %% [markdown]
# Algorithms 1 and 2 both lose about 0.01 a round. Here is what the theorems allow them.

# %% tags=["nbval-ignore-output"]
beyond_the_truth = {
    "Theorem 3, repaired": 2 * D * (np.sqrt(n * np.log(9 * T)) + 2) / np.sqrt(T) + 2 * D / T,
    "Theorem 3, as in the paper": 12 * D * np.log(T) / np.sqrt(T) + 3 * D / T,
    "Theorem 4, as proved above": 4 * D / np.sqrt(T),
    "Theorem 4, as stated": 10 * D * np.log(T) / np.sqrt(T) + 2 * D / T**2,
}
bounds = 2 * D * delta + pd.Series(beyond_the_truth)
print(f"No guess can lose more than 2D = {2 * D:.2f}.")
bounds.round(2).to_frame("Bound on the regret")

# %% jupyter={"source_hidden": true} tags=["check"]
# Counting is right most often, and the losses are far below the bounds.
mean_loss, mean_right = table["Mean loss"], table["Same decision as c*"]
assert mean_right[list(learners)].idxmax() == "RobustLeader"
assert 20 * mean_loss[["Algorithm 1", "Algorithm 2"]].max() < bounds.min()
if full:
    assert mean_loss["Algorithm 1"] < mean_loss["c*"] < mean_loss["RobustLeader"]
    assert np.allclose(mean_loss[["Algorithm 1", "Algorithm 2"]], 0.01, atol=0.004)
    assert np.allclose(mean_right[["Algorithm 1", "Algorithm 2", best]], 0.7, atol=0.06)
    assert mean_right["RobustLeader"] > 0.95
    assert (bounds < 2 * D).tolist() == [True, False, True, False]

# %% [markdown]
# The two bounds that we proved say something at this size, though they are far above the measured
# losses. With the paper's constants, both allow more than any guess could lose.
#
# ## Why low loss is not high accuracy
#
# The learner that makes the most right decisions has a *higher* loss than Algorithm 1, and so does
# the truth itself. We saw the reason in the first figure. The loss measures by how much a corrupted
# decision is missed, so its minimiser leans towards the corrupted decisions, at the price of some
# clean ones. More data do not cure this.
#
# It can be far worse, because an objective that is indifferent among decisions loses nothing. In
# design (iii) all entries of $A$ are 1, so the constraints only limit the number of items. There,
# every objective on the simplex takes as many items as it may. Equal coefficients value all such
# decisions alike, and so have zero loss under any corruption on the simplex.

# %%
indifferent = loss(sample(truths[0], delta, design="iii"), np.ones(n))
assert np.allclose(indifferent, 0)
print(f"The largest loss of equal coefficients is {np.abs(indifferent).max():.6f}.")

# %% [markdown]
# On the sphere, the lead can go to an axis, which dislikes one item that is seldom bought and is
# indifferent to all the rest. In this last run two items are wanted, and the others are not.

# %% tags=["nbval-ignore-output"]
truth = np.append([3, 2], -np.ones(n - 2))
data = sample(truth, delta, corruption="sphere", T=300, rng=toy)
found = {"c*": truth / np.linalg.norm(truth)}
for learner in (FollowTheLeader(n, domain="sphere"), RobustLeader(n)):
    learner.update(data)
    found[type(learner).__name__] = learner.direction
agree = {name: same(data, c, truth).mean() for name, c in found.items()}
pd.DataFrame(found).T.assign(**{"Same decision as c*": pd.Series(agree)}).round(2)

# %% jupyter={"source_hidden": true} tags=["check"]
# The leader on the sphere is mostly wrong, and counting is nearly always right.
assert agree["FollowTheLeader"] < 0.5 < 0.95 < agree["RobustLeader"]

# %% [markdown]
# The leader makes few of the truth's decisions, if any, and counting makes nearly all of them.
#
# ## The answer, and its limits
#
# Yes. One solve and one subgradient step a round keep the expected loss within $2D\delta$, plus a
# term that falls as $1 / \sqrt T$, whatever the corruption. But a guess with a low loss can still
# make many wrong decisions. To predict decisions under corruption, count them instead.
#
# - Counting has no regret guarantee here, and a round of it costs more than a subgradient step.
# - Algorithm 2 needs a convex set. On the simplex it cannot learn a negative coefficient.
# - Following the leader has the same guarantee, with a further factor of about $\sqrt{n \log T}$.
#   We do not know whether a sensible choice among tied leaders has a bound free of $n$.
#
# ## Exercises
#
# ### Exercise 1: sharpen Proposition 5
#
# Our decisions have $x \ge 0$. Show that $2D\delta$ can then be replaced by $\sqrt2 D\delta$. Find
# a program with two items, a unit $c^*$ and a corruption that attain this.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Two non-negative vectors have $\hat x \cdot x \ge 0$, so
# $|\hat x - x|^2 \le |\hat x|^2 + |x|^2 \le 2D^2$. For equality take $x_1 + x_2 \le 1$, where
# $D = 1$, with $c^* = (1, -1) / \sqrt2$ and corruption by $-c^*$. The truth takes the first item,
# a corrupted decision takes the second, and the loss in such a round is $\sqrt2$.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
either, c = sio.LinearPrograms.budget([1, 1], 1), np.array([1, -1]) / np.sqrt(2)
(corrupted_loss,) = (either.solve(c) - either.solve(-c)) @ c
print(f"A corrupted round costs the truth {corrupted_loss:.4f}.")
assert np.isclose(corrupted_loss, np.sqrt(2))

# %% [markdown]
# ### Exercise 2: a step of the wrong size
#
# Show that $\eta = 1 / (D \sqrt T)$ minimises the bound in step 2 of Theorem 4's proof. By what
# factor does that bound grow if the step is 30 times too long? Try it: run `algorithm_2` on 100
# clean decisions, with `D` and with `D / 30`, and compare the mean losses.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The product of the terms $2 / \eta$ and $2 \eta D^2 T$ does not depend on $\eta$, so their sum is
# least when they are equal. A step 30 times longer multiplies it by $(30 + 1/30) / 2$, or about 15.
# In the run the loss rises too, because each mistake throws the guess across the simplex.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
clean = sample(np.arange(n, 2 * n), 0, T=100, rng=toy)
mean_losses = {}
for factor in (1, 30):
    eta = factor / (D * np.sqrt(100))
    bound = (2 / eta + 2 * eta * D**2 * 100) / 100
    mean_losses[factor] = loss(clean, algorithm_2(clean, D / factor)[:-1]).mean()
    print(f"Step × {factor}: the bound is {bound:.2f}, and the loss {mean_losses[factor]:.4f}.")
assert mean_losses[30] > 2 * mean_losses[1]

# %% [markdown]
# ### Exercise 3: a shop with every pattern
#
# Suppose that over $t$ days the shop has $2^t$ items, one for each pattern of days on and off the
# shelf. Find the expected value of the best item's mean of sign times loss. From which $t$ on does
# it exceed $2D / \sqrt t$?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Whatever the signs, one item is on the shelf on exactly the plus days. Its sum is the number of
# plus days, which is $t/2$ on average. So the value is $1/2$, and it does not fall with $t$ at all.
# With $D = 1$, it exceeds $2 / \sqrt t$ from $t = 17$ on.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
patterns = np.array(list(product([0, 1], repeat=6)))
value = ((2 * patterns - 1) @ patterns.T).max(axis=1).mean() / 6
crossing = min(t for t in range(1, 100) if 2 / np.sqrt(t) < value)
print(f"Over six days the value is {value}, which exceeds 2D / √t from t = {crossing}.")
assert (value, crossing) == (0.5, 17)

# %% [markdown]
# ## Notes on the paper
#
# This chapter follows Section 4.2 and Appendices C.4 to C.6 of
# [Birge, Li and Sun](../docs/notation.md#bibliography), in our text copy of one version. For
# $\delta = 0$, they credit the gradient method to
# [Bärmann and others (2018)](../docs/notation.md#bibliography).
#
# - The paper states both theorems for the regret itself. Their proofs bound its expectation, and we
#   state them so.
# - The repair of Theorem 3 is ours, by a standard covering argument. It keeps the paper's plan and
#   its message: with a fixed number of items, the regret comes down to $2D\delta$ about as fast as
#   $1 / \sqrt T$. Our shop, with about $2^T$ items, is far from any use of the algorithm.
# - Averaging the paper's $12 D \log T / \sqrt t$ over the rounds would give about twice the
#   constant that it prints.
# - Algorithm 1 is stated on the sphere, which is not convex although the loss is. There siolib
#   finds a local minimum from several starts, where the theorem needs the global one. On the
#   simplex it is exact.
# - The paper proves Theorem 4 from a bound of [Hazan (2016)](../docs/notation.md#bibliography), its
#   Lemma 9, for steps that shrink as $1 / \sqrt t$. It adds Hoeffding's inequality for the number
#   of corrupted rounds, which brings in $\log T$. Our proof is for the fixed step of Algorithm 2.
# - The simplex as $\mathcal K$, its centre as the start, $D = \sqrt n$ and the law of the corrupted
#   objectives are our choices.
# - The Rademacher bound (Lemma 8) and Lemma 9 come from the literature, and we have not checked
#   them.
