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
# # Which projects lose votes only because they cost too much?
#
# In 2021 the district of Amsterdam West let its people spend 300,000 euros. Each voter picked at
# least three of 24 projects, and could not go over that budget. So a project may be missing from a
# ballot because the voter disliked it, or because it did not fit. Counting votes cannot tell these
# apart, but a model of the voter's [integer program](../15_integer_programs.ipynb) can try.
#
# The ballots are from Pabulib
# ([Faliszewski and others, 2023](../../docs/notation.md#bibliography)). They are downloaded on
# first use, and [the manual](../../docs/data.md) has their terms.

# %% tags=["parameters"]
real = True  # small: False
T = 1000  # small: 100
held_out = 400  # small: 20
classes = [10, 20, 40]  # small: [2]
restarts = 5  # small: 1
voters = 20_000  # small: 2000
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

import siolib as sio
from helpers import plots
from helpers.ballots import ballot_logit, simulated_election
from helpers.cases import Stopwatch, heading
from helpers.drawings import cases as draw
from helpers.tables import save_table
from siolib.studies.ballots import amsterdam

quiet = {"seed": seed, "progress": False}
seconds = Stopwatch()

# %% [markdown]
# ## The model: a ballot is a knapsack
#
# Voter $t$ has a hidden value $c_{ti}$ for project $i$, which may be negative, and solves
#
# $$\max_x\; c_t \cdot x \quad \text{subject to} \quad \text{cost} \cdot x \le \text{budget},\;\;
# \textstyle\sum_i x_i \ge 3,\;\; x_i \in \{0, 1\}.$$
#
# We shuffle the ballots and fit 1,000. Another 1,000 will tune a rival model, and 400 more will
# score all the models.

# %% tags=["nbval-ignore-output"]
election = amsterdam() if real else simulated_election()
costs = election.projects["cost"].to_numpy()


def ballot_program(budget):
    rows = [costs, -np.ones(len(costs))]
    return sio.LinearPrograms(rows, [budget, -election.least], bounds=(0, 1), integrality=1)


ballots = election.ballots.sample(frac=1, random_state=np.random.default_rng(seed))
data = sio.Decisions(ballot_program(election.budget), ballots)
train, tuning, test = data[:T], data[T : 2 * T], data[-held_out:]

money_left = election.budget - data.x @ costs
is_full = np.all((data.x == 1) | (costs > money_left[:, None]), axis=1)
print(f"{is_full.mean():.0%} of {len(data):,} ballots have no room for another project.")

# %% [markdown]
# ## The fit
#
# siolib's default is [the Gaussian family](../14_gaussian_family.ipynb), $c_t \sim N(\mu, \Sigma)$,
# which learns which projects are liked together. Every setting is at its default.

# %% tags=["nbval-ignore-output"]
with seconds("siolib, Gaussian"):
    post = sio.fit_posterior(train, **quiet)
print(heading(post))

# %% [markdown]
# ## Does it predict?
#
# We simulate voters from the fit, and set their ballots beside all the real ones that were not
# fitted.


# %% tags=["nbval-ignore-output"]
def simulate(budget):
    return post.predict(ballot_program(budget), draws=voters, **quiet).draws[:, 0]


unseen, simulated = data.x[T:], simulate(election.budget)
plots.show(draw.ballots(unseen, simulated), figures, "checks")

# %% [markdown]
# On the left, each project's forecast is within a few points of its real share of the votes. The
# right panel is a harder test. Many voters fill the budget with about 14 projects, and others stop
# early, some at the three that the rules demand. The fit finds both kinds, because its covariance
# lets a voter be keen on everything, or on little.
#
# The usual model is a *logit over the feasible ballots*. Each project has one value $v_i$, and a
# ballot that fits the rules has a probability in proportion to $e^{v \cdot x}$. A *mixture* has
# several classes of voter, each with its own values, and we average the mixtures found from several
# random starts. The second set of ballots chooses its number of classes and its prior.

# %% tags=["nbval-ignore-output"]
settings = [{"classes": k, "prior_sd": sd} for k, sd in product(classes, [4, 8, 16])]
with seconds("tuning"):
    tried = [
        ballot_logit(election, train.x, tuning.x, **own, restarts=restarts, seed=seed).mean()
        for own in settings
    ]
best = settings[np.argmax(tried)]
print(f"Tuning took {seconds['tuning']:.0f} CPU seconds, and chose {best}.")
pd.DataFrame(settings).assign(score=tried).set_index(list(best))["score"].unstack().round(2)

# %% [markdown]
# The best setting is at a corner of the grid, but two others are level with it, and 40 classes do
# worse. The score is the mean log of the probability given to each whole held-out ballot, so higher
# is better. Each `difference` is from the best model. All score the same ballots, so it is known
# better than the scores themselves. The tuned mixture gets 20 starts, and then only 5.

# %% tags=["nbval-ignore-output"]
rivals = {
    "Mixture of logits": best | {"restarts": 4 * restarts},
    "Mixture of logits, fewer starts": best | {"restarts": restarts},
    "Logit": {},
}
each = {"siolib, Gaussian": post.log_score(test, **quiet)}
for name, options in rivals.items():
    with seconds(name):
        each[name] = ballot_logit(election, train.x, test.x, **options, seed=seed)

scores = sio.compare_fits(each, test)
save_table(scores, figures, "scores")
scores.round(2).join(pd.Series(seconds, name="CPU seconds to fit").round(1))

# %% [markdown]
# The Gaussian fit finds an unseen ballot about nine times as likely as the plain logit does. It is
# a little ahead of the tuned mixture, but by under two standard errors, so **these ballots do not
# rank the two**. With 5 starts the mixture is several times quicker to fit than siolib, and scores
# about as well.

# %% jupyter={"source_hidden": true} tags=["check"]
# The fit converges, and the scores are those of the text.
score = scores["score"]
assert post.converged
assert score["siolib, Gaussian"] > score["Logit"]
if real:
    assert 7 < np.exp(score["siolib, Gaussian"] - score["Logit"]) < 11
    assert abs(score["siolib, Gaussian"] - score["Mixture of logits"]) < 0.25

# %% [markdown]
# ## Without the cap
#
# Now give the fit's voters money for everything. A project's *hidden* support is the share
# of voters who pick it then, less the share who pick it under the cap. The table has the five
# projects with the most.

# %% tags=["nbval-ignore-output"]
support = pd.DataFrame({"cost": costs, "Unseen ballots": unseen.mean(axis=0)}, data.items)
support["With the cap"] = simulated.mean(axis=0)
support["Without it"] = simulate(costs.sum()).mean(axis=0)
support["hidden"] = support["Without it"] - support["With the cap"]
save_table(support, figures, "support")
plots.show(draw.hidden_support(support), figures, "support")
support.nlargest(5, "hidden").round(2)

# %% jupyter={"source_hidden": true} tags=["check"]
# The forecast follows the unseen ballots, and the cap hides most support for dear projects.
assert support["With the cap"].corr(support["Unseen ballots"]) > 0.7
assert support["hidden"].corr(support["cost"]) > 0.2
if real:
    assert np.abs(support["With the cap"] - support["Unseen ballots"]).max() < 0.05
    assert support["hidden"].between(0.01, 0.25).all()

# %% [markdown]
# ## The answer, and its limits
#
# By the fit, every project is wanted by more voters than picked it, by some 2 to 20 in a hundred.
# The gap is widest for dear projects of low or middling appeal, which are the first to go when the
# money runs out.
#
# - No ballot was cast without the cap, so that forecast rests on the model. A voter who stops
#   clicking when the money runs out has not solved a knapsack.
# - To predict ballots under the same rules, the mixture of logits is about as good. It also scores
#   a ballot at once, where siolib must simulate. It sums over all feasible ballots, though, which
#   only a few dozen projects allow.
#
# ## Exercises
#
# ### Exercise 1: would other projects have won?
#
# Go down the projects in order of their votes, and fund each one that still fits the budget. Apply
# that rule to the support with the cap on ballots, and without it. Which projects gain their
# funding, and which lose it?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Little changes, since the projects with most hidden support start far down the list. Most winners
# are funded either way. At the boundary, a dear project takes the place of cheaper ones. Several
# projects there are within a point or two of each other, so another sample of voters might swap
# others.
#
# </details>


# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
def funded(votes):
    wins, money = pd.Series(False, votes.index), election.budget
    for project in votes.sort_values(ascending=False).index:
        if support.loc[project, "cost"] <= money:
            wins[project] = True
            money -= support.loc[project, "cost"]
    return wins


wins = support[["With the cap", "Without it"]].apply(funded)
changed = wins["With the cap"] != wins["Without it"]
assert changed.mean() <= 0.5
print(f"{wins.all(axis=1).sum()} projects are funded either way. These differ:")
support[["cost"]].join(wins)[changed]
