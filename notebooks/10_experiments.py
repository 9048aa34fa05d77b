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
# # How well do the estimators work as the number of items grows? (Section 5.1)
#
# The theorems of the earlier chapters say little at a thousand decisions, so we must measure. In a
# simulation we know the truth, and can hide it from an estimator and mark the answer. This chapter
# shows how such an experiment is built and scored. It then compares three sets of results: those
# printed by [Birge, Li and Sun](../docs/notation.md#bibliography), their algorithms as we ran them,
# and siolib's estimators on the same data as ours.
#
# You need to know only what each estimator is for. The symbols are on the
# [page of notation](../docs/notation.md).
#
# - When each decision has its own random objective, the paper uses
#   [Algorithm 3](05_posterior_sampling.ipynb), a random-walk Metropolis sampler. siolib uses
#   `fit_posterior` with `family="vmf"`, a Gibbs sampler.
# - When decisions follow one objective $c^*$, but some are corrupted and follow another, the
#   paper uses [Algorithm 4](08_corrupted_decisions.ipynb), which is annealing. siolib uses
#   `fit_robust`, a smoothed search.
# - When such decisions arrive online, one at a time, the paper uses
#   [Algorithm 2](09_online_regret.ipynb), which is gradient descent. siolib uses `RobustLeader`,
#   which repeats its search as the data grow.
#
# This page runs the experiments at the paper's sizes, which takes about half an hour of processor
# time. For a quick look, use the small values beside the parameters. Name a folder as `cache` to
# keep finished trials between runs.

# %% tags=["parameters"]
sizes = [3, 5, 10, 25]  # small: [3]
T = 1000  # small: 100
trials = 20  # small: 1
online_trials = 100  # small: 1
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
from types import SimpleNamespace

import numpy as np
import pandas as pd

import siolib as sio
from helpers import plots
from helpers.drawings.experiments import against_size
from helpers.tables import save_table, write_tables
from siolib.experiments import DESIGNS, ESTIMATORS, compare
from siolib.experiments.results import lay_out

rng = np.random.default_rng([seed, 1])
full = (sizes, T, trials, online_trials) == ([3, 5, 10, 25], 1000, 20, 100)  # the paper's sizes
executor = None if full else ThreadPoolExecutor(1)  # a small run needs no new processes

# %% [markdown]
# ## Designing an experiment
#
# Every program is $\max c \cdot x$ subject to $Ax \le b$ and $0 \le x \le 1$, over $n$ items. A
# *design* is the law from which $A$ and $b$ are drawn. It matters because the programs are the
# questions that we put to the decision maker.
#
# | Design | Entries of $A$ | Entries of $b$ | What one row asks of two wanted items |
# |---|---|---|---|
# | (i) | uniform on $[1, 2]$ | uniform on $[1, n]$ | Is $c_1 / c_2$ above $a_1 / a_2$? |
# | (ii) | 1 or 2 | a whole number from 1 to $n$ | Is it above 1/2, 1 or 2? |
# | (iii) | all 1 | a whole number from 1 to $n$ | Is it above 1? |
#
# With one row of prices $a$, the item with more value for its price is bought first, which gives
# the last column. Design (i) tries every ratio of prices from 1/2 to 2, and design (ii) only three.
# Design (iii) reveals only the signs and the order of the coefficients. So two objectives can be
# far apart and yet never be told apart, like these two.

# %% tags=["nbval-ignore-output"]
c, other = np.array([1, 0.9, 0.8]), np.array([1, 0.1, 0.01])
angle = np.degrees(np.arccos(c @ other / np.linalg.norm(c) / np.linalg.norm(other)))


def same(x, y):
    """The share of programs in which two sets of decisions agree."""
    return np.isclose(x, y).all(axis=1).mean()


alike = {}
for name in DESIGNS:
    programs = sio.paper.design(name, 3, 1000, seed=rng)
    alike[name] = same(programs.solve(c), programs.solve(other))
    print(f"Design ({name}): {angle:.0f} degrees apart, and alike in {alike[name]:.0%} of programs")

# %% jupyter={"source_hidden": true} tags=["check"]
# Only design (iii) cannot tell the two objectives apart.
assert angle > 45
assert max(alike["i"], alike["ii"]) < 0.9 < alike["iii"] == 1

# %% [markdown]
# It would be unfair to mark an estimator down for what the data cannot reveal. So we score the
# decisions that an estimate makes, and not its angle to the truth.
#
# ## One trial, step by step
#
# A *trial* draws a truth, draws programs, simulates decisions, and hands them to the estimator. It
# then scores the estimate on *fresh* programs, which the estimator has not seen, because any fit
# looks good on its own data. Here is a trial with one decision in ten corrupted. We give the
# estimator only 30 decisions about ten items, so that it will make mistakes.

# %%
truth = rng.uniform(0.2, 1, 10)


def observe(count):
    programs = sio.paper.design("i", 10, count, seed=rng)
    return sio.paper.corrupt(programs, truth, 0.1, seed=rng)[0]


estimate = sio.paper.algorithm4(observe(30), seed=rng)
fresh = observe(1000)
x_hat, x_star = fresh.programs.solve(estimate), fresh.programs.solve(truth)

# %% [markdown]
# Each fresh program now has three decisions: the estimate's $\hat x$, the truth's $x^*$, and the
# observed $x$, which may be corrupted. They give three measures, each of which is 1 for the truth.
#
# $$\text{same decision} = P(\hat x = x^*), \qquad
#   \text{accuracy} = \frac{P(\hat x = x)}{P(x^* = x)}, \qquad
#   \text{value} = \frac{\sum c^* \cdot \hat x}{\sum c^* \cdot x^*}.$$
#
# *Accuracy* divides by the truth's own rate, since even the truth cannot foresee a corrupted
# decision. In this it differs from the $\mathrm{Acc}$ of
# [the chapter on corruption](08_corrupted_decisions.ipynb). *Value* is the share of the best
# possible worth that we would get by acting on the estimate. When objectives are random, their mean
# direction $\mu^*$ takes the place of $c^*$.

# %% tags=["nbval-ignore-output"]
scores = {
    "same decision": same(x_hat, x_star),
    "accuracy": same(x_hat, fresh.x) / same(x_star, fresh.x),
    "value": np.sum(x_hat @ truth) / np.sum(x_star @ truth),
}
pd.Series(scores).round(3)

# %% jupyter={"source_hidden": true} tags=["check"]
# The first two measures nearly agree, and value is the most forgiving.
assert abs(scores["same decision"] - scores["accuracy"]) < 0.05
assert scores["same decision"] < scores["value"] < 1

# %% [markdown]
# The first two nearly agree. Value is more forgiving, because a decision that swaps two items of
# nearly equal worth is wrong, but costs almost nothing. So a value must never be compared with an
# accuracy.
#
# ## Many trials
#
# One trial may have drawn an easy truth, so we repeat it, and report a *standard error*: the
# standard deviation that the pooled result would have if we ran the whole experiment again. Three
# habits keep the comparison fair.
#
# - All estimators get the same data in each trial, so that none is luckier than another.
# - Settings are tuned on other seeds than those that are reported.
# - A ratio is pooled by summing its numerator and its denominator over the trials, and then
#   dividing. A single trial in which no item is worth buying would give a value of 0/0.
#
# `compare` runs the trials of all three experiments in this way. Its name for random objectives is
# `"gaussian"`, as in the paper, although they follow the vMF law on the sphere.

# %%
options = {"T": T, "seed": seed, "cache": cache or None, "executor": executor, "progress": False}
results = {
    "table_1_gaussian": compare("gaussian", sizes=sizes, trials=trials, **options),
    "table_1_corrupted": compare("corrupted", sizes=sizes, trials=trials, **options),
    "table_2": compare("online", sizes=sizes, trials=online_trials, fresh=200, **options),
}
summaries = {name: result.summary() for name, result in results.items()}
if figures:
    for name, summary in summaries.items():
        write_tables(summary, figures, name)


# %%
def show(name, measure):
    """Draw one measure of one experiment, and return its table."""
    plots.show(against_size(summaries[name], measure), figures, name)
    return results[name].table(measure)


def cells(name, measure, values="mean"):
    """Means, or their errors, by design and n, with a column for each estimator."""
    rows = summaries[name].query("measure == @measure")
    return rows.pivot(index=["design", "n"], columns="estimator", values=values)


# %% [markdown]
# In each table, the rows marked "printed" are the paper's numbers. All the other rows are our runs,
# as percentages with their standard errors. The designs, the sizes, the laws of the truth and the
# numbers of trials are the paper's. Before each table we say what is ours, because those choices
# can move the numbers.
#
# ## Random objectives
#
# This is the top half of the paper's Table 1. There is one constraint row. Each of 20 trials draws
# the mean direction $\mu^*$ uniformly on the sphere, and the concentration $\kappa^*$ uniformly on
# $[1, 10]$. Algorithm 3's estimate is its last draw after 1,000 iterations, as in the paper, and
# siolib's is the mean direction of its posterior, from chains that run until they converge. Both
# use the paper's prior, $\kappa$ uniform on $[1, 10]$, which is the law of the truth here, and is
# not siolib's default. The measure is value.
#
# **What is ours.** The paper's formula is the share of value lost, and we read its table as one
# minus that. Pooling as a ratio of sums is our choice. So are the size of Algorithm 3's steps, and
# the way in which it estimates the likelihood.

# %% tags=["nbval-ignore-output"]
show("table_1_gaussian", "value")

# %% jupyter={"source_hidden": true} tags=["check"]
# Every Gibbs fit converged. Algorithm 3 falls at 25 items, near the printed numbers.
value, error = cells("table_1_gaussian", "value"), cells("table_1_gaussian", "value", "se")
few = value.index.get_level_values("n") < 25
assert results["table_1_gaussian"].trials["converged"].all()
if full:
    assert value.loc[~few, "Algorithm 3"].mean() < 0.75 < 0.9 < value.loc[few, "Algorithm 3"].min()
    assert all((value["Algorithm 3"] - value["printed"]).abs() < 0.1 + 3 * error["Algorithm 3"])
    assert value["siolib"].min() > 0.93

# %% [markdown]
# Each panel is a design, and the bars are one standard error. These results broadly reproduce the
# printed ones. Algorithm 3 does well up to 10 items, and at 25 it keeps only about half to two
# thirds of the value. On the same decisions, siolib keeps about 96 % or more.
#
# ## Corrupted decisions
#
# This is the bottom half of Table 1. In each of 20 trials, nine decisions in ten follow one $c^*$,
# which is uniform on the sphere. Algorithm 4 anneals for 1,000 iterations. The measure is accuracy.
#
# **What is ours.** Corrupted objectives are uniform on the sphere, and we chose Algorithm 4's
# margin, temperatures and steps. The paper's accuracy asks whether the observed decision is *an*
# optimum of the estimate. Ours asks whether the estimate makes it, so that a tie earns nothing
# unless it is broken the right way.

# %% tags=["nbval-ignore-output"]
show("table_1_corrupted", "accuracy")

# %% jupyter={"source_hidden": true} tags=["check"]
# Our Algorithm 4 matches the printed rows up to 5 items and not at 25. fit_robust is above 99 %.
if full:
    accuracy = cells("table_1_corrupted", "accuracy")
    share = (accuracy["Algorithm 4"] / accuracy["printed"]).unstack()
    assert share[[3, 5]].min(axis=None) > 0.97
    assert share[25].max() < 0.5
    assert share.loc["i", 10] < 1
    assert accuracy["siolib"].min() > 0.99

# %% [markdown]
# These results reproduce the printed ones up to 5 items. Our Algorithm 4 then falls sooner: at 10
# items it is below the printed number on designs (i) and (ii), though above it on (iii), and at 25
# it reaches less than half of it on all three. None of the settings that we tried closed the gap,
# so the authors' may differ from ours in some other way. `fit_robust` is above 99 % in every cell.
#
# ## Why does the score fall at 25 items?
#
# There could be two reasons. The algorithm may fail to extract what the data hold, or the data may
# not hold enough. The way to tell is to keep the data and change the algorithm, as we just did.
#
# But for random objectives we changed two things at once. siolib has a better sampler, and it also
# reports the posterior mean, where Algorithm 3 reports one draw. Even a perfect draw is noisier
# than the mean. To separate the two, we add a row: one draw from a converged Gibbs chain. The same
# seed gives it the same trials.


# %%
def one_gibbs_draw(data, seed):
    post = sio.fit_posterior(
        data, family="vmf", kappa_bounds=(1, 10), chains=1, seed=seed, progress=False
    )
    return SimpleNamespace(direction=post.draws["mu"][0, -1], converged=post.converged)


added = {"Gibbs, one draw": one_gibbs_draw}
one_draw = compare("gaussian", estimators=added, sizes=sizes[-1:], trials=trials, **options)

# %% tags=["nbval-ignore-output"]
names = {"Algorithm 3": "Algorithm 3, one draw", "siolib": "Gibbs, the mean"}
order = ["Algorithm 3, one draw", "Gibbs, one draw", "Gibbs, the mean"]
both = pd.concat([summaries["table_1_gaussian"], one_draw.summary()]).replace({"estimator": names})
both = both[(both["n"] == sizes[-1]) & both["estimator"].isin(order)]
save_table(both.set_index(["design", "n", "estimator", "measure"]), figures, "sampler_or_estimator")
by_measure = {m: lay_out(both, m)[sizes[-1]].unstack("design") for m in ("value", "same decision")}
pd.concat(by_measure, axis=1).loc[order]

# %% jupyter={"source_hidden": true} tags=["check"]
# The sampler gains far more than averaging does, and even the mean is seldom exactly right.
assert one_draw.trials["converged"].all()
if full:
    overall = both.groupby(["measure", "estimator"])["mean"].mean()
    walk, draw, mean = overall["value"][order]
    assert 0.85 < draw < mean
    assert draw - walk > 4 * (mean - draw)
    assert 0.2 < overall["same decision", "Gibbs, the mean"] < 0.4

# %% [markdown]
# These are the results at 25 items. Changing the sampler alone lifts the value to about 90 %, and
# averaging adds a few points more. So most of the gain is the sampler's.
#
# The paper's Section 5.1 raises both reasons. It first puts the fall down to the inaccuracy of
# approximate sampling in Algorithms 3 and 4. **That holds**: a better sampler and a better search
# win back most of the loss. It then wonders whether the fall also points to a curse of
# dimensionality that is intrinsic to the problem. **Our runs do not bear that out**, on the paper's
# measures and up to 25 items.
#
# More items do still make the problem harder, as the right half of the table shows. The posterior
# mean keeps most of the value, but it makes exactly the truth's decision in only a quarter to a
# third of the programs.
#
# ## Online learning
#
# This is the paper's Table 2. There are five rows and 100 trials, and one decision in ten is
# corrupted. The truth is uniform on the simplex, where $c \ge 0$ and $\sum_i c_i = 1$.
#
# **What is ours.** We draw the corrupted objectives on the simplex too, and run Algorithm 2 on it
# from its centre, with $D = \sqrt n$ as the bound on $|x|$. The paper does not say which of the
# 1,000 guesses it scores. Our *running accuracy* scores them all, each on the next decision, and
# treats ties as above.

# %% tags=["nbval-ignore-output"]
show("table_2", "running accuracy")

# %% [markdown]
# The other half of Table 2 is the regret. This is the mean
# [suboptimality loss](09_online_regret.ipynb): the amount by which a guess values its own decision
# above the observed one. It is not a percentage. Lower is better, and we scale every guess to the
# simplex.

# %% tags=["nbval-ignore-output"]
results["table_2"].table("loss")

# %% jupyter={"source_hidden": true} tags=["check"]
# Our Algorithm 2 differs from the printed one as described, and wins only on loss.
if full:
    running, loss = cells("table_2", "running accuracy"), cells("table_2", "loss")
    assert (running["Algorithm 2"] > running["printed"]).all()
    assert loss.loc[loss["printed"] == 2e-4, "Algorithm 2"].min() > 2e-3
    assert (running["Algorithm 2"].unstack().diff(axis=1).iloc[:, 1:] < 0).all(axis=None)
    assert (loss["Algorithm 2"] < loss["siolib"]).all()
    assert running["siolib"].min() > 0.93
    assert cells("table_2", "same decision")["siolib"].min() > 0.98
    assert (cells("table_2", "accuracy") - running)["Algorithm 2"].abs().mean() < 0.03

# %% [markdown]
# With our settings, these numbers do not reproduce. Our Algorithm 2 is more accurate than printed
# in every cell, and where the paper prints a regret of 0.0002, ours is over ten times that. Scoring
# only the last guess would move our accuracies by under three points on average. The paper's
# conclusion does hold: the loss stays low, while the accuracy falls as items are added.
#
# `RobustLeader` has a running accuracy of about 96 % or more, its learning period included, and its
# last estimate makes over 98 % of the truth's decisions. **Algorithm 2 wins on loss**, which is
# what it sets out to minimise. The loss is not least at $c^*$ when some decisions are corrupted, so
# the choice of measure decides the winner.
#
# ## An experiment of your own
#
# `compare` takes any design and any estimator. Here is a choice of two items out of $n$, and an
# estimator that merely averages the decisions. Design (i) is there for contrast, and since it is
# one of the paper's experiments, its printed number is shown too.


# %% tags=["nbval-ignore-output"]
def two_of_n(n, T):
    return sio.LinearPrograms(A_eq=[[1] * n], b_eq=[2], bounds=(0, 1))


def mean_decision(data):
    return data.x.mean(axis=0) - data.x.mean()


own = compare(
    "corrupted",
    designs={"i": DESIGNS["i"], "two of n": two_of_n},
    estimators={**ESTIMATORS["corrupted"], "mean decision": mean_decision},
    sizes=[10],
    trials=min(trials, 5),
    seed=seed,
    executor=ThreadPoolExecutor(1),
    progress=False,
)
own.table()

# %% jupyter={"source_hidden": true} tags=["check"]
# Averaging is enough for a fixed program, and not when prices vary.
scores = own.summary().query("measure == 'accuracy'").set_index(["design", "estimator"])["mean"]
if full:
    assert scores["i", "mean decision"] < 0.9 < scores["two of n", "mean decision"]

# %% [markdown]
# Averaging is enough when all programs are the same, and falls short when prices vary. This table
# rests on only five trials, so its errors are large, and its numbers differ from the earlier
# table's. It is worth including so simple a rival in any experiment, since it shows whether the
# design is too easy.
#
# ## The answer, and its limits
#
# With few items, Algorithms 3 and 4 do well, and with 25 all three of the paper's algorithms lose
# much. siolib's estimators keep over 90 % on the same data and the same measures. So the fall comes
# mostly from the computation, which is the paper's first explanation of it.
#
# - Other settings would give the paper's algorithms other numbers. Ours are the defaults of
#   `algorithm3` and `algorithm4` in `siolib.paper`, and of `GradientDescent` in `siolib.online`.
# - siolib's estimators are not held to 1,000 iterations. These tables compare answers, not time.
# - The data follow the models exactly, which real data do not, and we did not go beyond 25 items.
#
# ## Exercises
#
# ### Exercise 1: why not average the ratios?
#
# The direction $\mu^*$ is uniform on the sphere, and $n = 3$. How likely is it that no item is
# worth buying, so that a trial's value has a denominator of zero? How likely is that to happen in
# at least one of 20 trials?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# By symmetry, all $2^3$ patterns of signs are equally likely, so all three coefficients are
# negative with probability $1/8$. Among 20 trials this happens with probability
# $1 - (7/8)^{20} = 0.93$. A mean of the trials' ratios would nearly always be undefined.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
programs = sio.paper.design("i", 3, 20_000, seed=rng)
buys_nothing = ~programs.solve(rng.standard_normal((20_000, 3))).any(axis=1)
in_a_batch = buys_nothing.reshape(-1, 20).any(axis=1).mean()
print(f"It happens in {buys_nothing.mean():.1%} of trials, and {in_a_batch:.0%} of batches of 20.")
assert abs(buys_nothing.mean() - 1 / 8) < 0.015
assert abs(in_a_batch - 0.93) < 0.04

# %% [markdown]
# ### Exercise 2: is it a real difference?
#
# In the tables above, take design (i) with 25 items. Our Algorithm 3 is below the printed value,
# and our Algorithm 4 is below the printed accuracy. The paper gives no standard errors, so suppose
# that they equal ours. Which of the two differences could be chance?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The two experiments are independent, so their variances add, and a difference has $\sqrt2$ times
# our standard error. For Algorithm 3 the difference is under two such errors, which chance gives
# quite often. For Algorithm 4 it is over twenty, so the two experiments must really differ.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
if full:  # the paper printed nothing for other sizes
    apart = {}
    for name, measure, ours in (
        ("table_1_gaussian", "value", "Algorithm 3"),
        ("table_1_corrupted", "accuracy", "Algorithm 4"),
    ):
        mean, se = (cells(name, measure, values).loc["i", 25] for values in ("mean", "se"))
        apart[ours] = (mean["printed"] - mean[ours]) / (np.sqrt(2) * se[ours])
        print(f"{ours} is {apart[ours]:.1f} standard errors below the printed number.")
    assert 0 < apart["Algorithm 3"] < 2 < 20 < apart["Algorithm 4"]

# %% [markdown]
# ### Exercise 3: high value, and never right
#
# Use design (iii) with three items and a budget of 1, so that the best item is bought. Find a truth
# and an estimate with a value of 99 % and no same decisions at all. Can the reverse happen, with
# all decisions the same and a low value?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Let $c^*$ be proportional to $(1, 0.99, 0)$, and let the estimate swap the first two coefficients.
# It always buys the second item, which is wrong, and is worth 99 % of the first. The reverse cannot
# happen, because the same decisions have the same worth.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
best_item, c = sio.LinearPrograms.budget([1, 1, 1], 1, upper=1), np.array([1, 0.99, 0])
x_star, x_hat = best_item.solve(c), best_item.solve(c[[1, 0, 2]])
worth = np.sum(x_hat @ c) / np.sum(x_star @ c)
print(f"Same decision: {same(x_hat, x_star):.0%}. Value: {worth:.0%}.")
assert same(x_hat, x_star) == 0
assert np.isclose(worth, 0.99)

# %% [markdown]
# ## Notes on the paper
#
# The experiments are those of Section 5.1. We have a text copy of one version, and did not have the
# authors' code.
#
# - The top half of Table 1 broadly reproduces, and the bottom half does for few items. Table 2's
#   numbers do not under our settings, although its conclusion does. The paper leaves enough open
#   that this does not show an error in its tables.
# - Our copy defines the top half's measure as $(\mu^* \cdot x^* - \mu^* \cdot \hat x) /
#   \mu^* \cdot x^*$, which is 0 for a perfect estimate. The printed numbers are near 100 %, so we
#   take them to be one minus this.
