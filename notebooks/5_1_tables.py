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
# # Do the paper's tables reproduce, and can they be beaten?
#
# Section 5.1 tests the paper's algorithms on 1,000 simulated decisions over $n$ items, each solving
# $\max c \cdot x$ subject to $Ax \le b$ and $0 \le x \le 1$, under three designs:
#
# | Design | Entries of $A$ | Entries of $b$ |
# |---|---|---|
# | (i) | uniform on $[1, 2]$ | uniform on $[1, n]$ |
# | (ii) | 1 or 2 | a whole number from 1 to $n$ |
# | (iii) | all 1 | a whole number from 1 to $n$ |
#
# For each cell we show the printed number, the paper's algorithm as we ran it, and siolib's
# estimator on the same data, with standard errors over trials.

# %% tags=["parameters"]
sizes = [3]  # full: [3, 5, 10, 25]
T = 100  # full: 1000
trials = 2  # full: 20
online_trials = 2  # full: 100
seed = 0
figures = ""
cache = ""

# %% [markdown]
# ## Running the experiments
#
# The defaults above are a small rehearsal. `make figures` runs this notebook at the paper's size,
# given in the comments, and stores the results. Below that size, the rest of the notebook reads
# those stored results, so it always discusses the full experiment.

# %%
import pandas as pd

import siolib as sio
from siolib import plots
from siolib.experiments import DESIGNS, ESTIMATORS, compare
from siolib.experiments.layout import lay_out, write_tables

options = {"sizes": sizes, "T": T, "seed": seed, "cache": cache or None, "progress": bool(figures)}
results = {
    "table_1_gaussian": compare("gaussian", trials=trials, **options),
    "table_1_corrupted": compare("corrupted", trials=trials, **options),
    "table_2": compare("online", trials=online_trials, fresh=200, **options),
}
summaries = {name: result.summary() for name, result in results.items()}
for name, summary in summaries.items():
    assert results[name].trials["converged"].all()
    if figures:
        write_tables(summary, figures, name)
if (sizes, T, trials, online_trials) != ([3, 5, 10, 25], 1000, 20, 100):
    summaries = {name: pd.read_csv(f"../figures/5_1_tables/{name}.csv") for name in results}
    figures = ""


def cells(name, measure):
    """Means by design and n, with a column for each estimator."""
    rows = summaries[name].query("measure == @measure")
    return rows.pivot(index=["design", "n"], columns="estimator", values="mean")


# %% [markdown]
# ## Table 1, Gaussian rows
#
# There is one constraint row. Each of 20 trials draws $\mu^*$ uniformly on the sphere and
# $\kappa^*$ on $[1, 10]$, and every decision has its own von Mises-Fisher objective. An estimate
# makes decisions $\tilde x$ on fresh programs, where $\mu^*$ would make $x^*$. Their *value* is
#
# $$\sum \mu^* \cdot \tilde x \;\Big/\; \sum \mu^* \cdot x^*.$$
#
# The paper prints the formula for one minus this. We sum over trials before dividing, because a
# trial in which no item is worth buying would give 0/0. Algorithm 3's estimate is its last draw
# after 1,000 iterations, as printed, and siolib's is `fit_posterior(...).direction`.

# %%
plots.show(plots.comparison(summaries["table_1_gaussian"], "value"), figures, "table_1_gaussian")
lay_out(summaries["table_1_gaussian"], "value")

# %% [markdown]
# These rows broadly reproduce. Algorithm 3 does well up to 10 items, and at 25 it loses a quarter
# or more of the value, as printed. Single cells differ from the printed ones by several points. The
# collapse belongs to the sampler: on the same decisions, siolib keeps over 90 % of the value.

# %%
value = cells("table_1_gaussian", "value")
few = value.index.get_level_values("n") < 25
assert value.loc[~few, "Algorithm 3"].max() < 0.75 < 0.9 < value.loc[few, "Algorithm 3"].min()
assert (value["Algorithm 3"] - value["printed"]).abs().max() < 0.2
assert value["siolib"].min() > 0.9

# %% [markdown]
# ## Table 1, corrupted rows
#
# Now nine decisions in ten follow one $c^*$, uniform on the sphere. The paper does not say what the
# rest follow; ours are uniform on the sphere too. *Accuracy* is how often an estimate makes a fresh
# observed decision, divided by how often $c^*$ does. Algorithm 4 anneals for 1,000 iterations, with
# settings that we tuned on other seeds, and siolib's estimator is `fit_robust`.

# %%
summary = summaries["table_1_corrupted"]
plots.show(plots.comparison(summary, "accuracy"), figures, "table_1_corrupted")
lay_out(summary, "accuracy")

# %% [markdown]
# These rows reproduce up to 5 items, and **not at 25**, where our Algorithm 4 reaches less than
# half of the printed accuracy. At 10 items it is below the printed number on two designs. None of
# the settings that we tried closed the gap, so the paper's may differ from ours in some other way.
# `fit_robust` is above 99 % in every cell.

# %%
accuracy = cells("table_1_corrupted", "accuracy")
share = (accuracy["Algorithm 4"] / accuracy["printed"]).unstack()
assert share[[3, 5]].min(axis=None) > 0.97
assert share[25].max() < 0.5
assert (share[10] < 1).sum() == 2
assert accuracy["siolib"].min() > 0.99

# %% [markdown]
# ## Table 2, online
#
# There are five rows and 100 trials, and $c^*$ is uniform on the simplex. The paper leaves the rest
# open. We draw corruptions on the simplex too, and run Algorithm 2 on it from its centre, with
# $D = \sqrt n$. Accuracy is taken over all 1,000 rounds, each guess being made before its decision
# is seen. siolib's learner is `RobustLeader`.

# %%
plots.show(plots.comparison(summaries["table_2"], "running accuracy"), figures, "table_2")
lay_out(summaries["table_2"], "running accuracy")

# %% [markdown]
# The paper's other half is the regret, which is the mean suboptimality loss.

# %%
lay_out(summaries["table_2"], "loss")

# %% [markdown]
# Table 2 **does not reproduce**. Our Algorithm 2 is more accurate than printed in every cell, and
# where the paper prints a regret of 0.0002, ours is over ten times that. Its message does hold: the
# loss stays low while the accuracy falls with $n$.
#
# `RobustLeader` is right in over 93 % of all rounds, the learning period included, and its last
# estimate makes over 98 % of $c^*$'s decisions. **Algorithm 2 wins on loss**, because the loss is
# not least at $c^*$ when some decisions are corrupted. The notebook on regret shows why.

# %%
running, loss = cells("table_2", "running accuracy"), cells("table_2", "loss")
assert (running["Algorithm 2"] > running["printed"]).all()
assert loss.loc[loss["printed"] == 2e-4, "Algorithm 2"].min() > 2e-3
assert (running["Algorithm 2"].unstack().diff(axis=1).iloc[:, 1:] < 0).all(axis=None)
assert (loss["Algorithm 2"] < loss["siolib"]).all()
assert running["siolib"].min() > 0.93
assert cells("table_2", "same decision")["siolib"].min() > 0.98

# %% [markdown]
# ## Add your own
#
# `compare` takes any design and any estimator. Here is a choice of two items out of $n$, and an
# estimator that averages the decisions. That is enough when all programs are the same, and is not
# when prices vary.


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
    trials=4,
    seed=seed,
    progress=False,
)
scores = own.summary().query("measure == 'accuracy'").set_index(["design", "estimator"])["mean"]
assert scores["i", "mean decision"] < 0.9 < scores["two of n", "mean decision"]
own.table()

# %% [markdown]
# ## The answer, and its limits
#
# The top half of Table 1 broadly reproduces, the bottom half only for few items, and Table 2 does
# not. siolib's estimators lose little as $n$ grows, so the fall in the printed tables comes from
# the algorithms and not from the problem.
#
# - The paper leaves many settings open, and other choices would give its algorithms other numbers.
#   `docs/experiments.md` lists ours.
# - siolib's estimators do more work than 1,000 iterations. These tables compare answers, not time.
# - The data follow the models exactly, which real data do not.
