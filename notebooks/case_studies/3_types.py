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
# # Who would pay for a faster train?
#
# Swissmetro was a plan for fast underground trains between Swiss cities. In a survey, 752 commuters
# and business travellers each chose nine times among the train, Swissmetro and the car, at stated
# times and costs. What is an hour worth to them, and are they all alike? We look for *types* of
# traveller, which the literature calls *latent classes*.
#
# The survey comes with the package Biogeme. It is downloaded, and [the manual](../../docs/data.md)
# gives its credit.

# %% tags=["parameters"]
real = True  # small: False
types = "auto"  # small: 3
classes = 16  # small: 2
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

import siolib as sio
from helpers import plots, swissmetro
from helpers.latent_classes import latent_class_logit
from helpers.tables import save_table

quiet = {"seed": seed, "progress": False}
table = swissmetro.survey() if real else swissmetro.stand_in()
data = swissmetro.choices(table)

# %% [markdown]
# ## The model
#
# A traveller takes the mode with the greatest value $c_{ti}$. Person $h$ is of type $k$ with
# probability $\pi_k$, the type's *share*, and stays of that type in all their choices. Then
#
# $$c_t \sim N(\alpha_k + F_t\, \beta_k + u_h,\ \Sigma), \qquad u_h \sim N(0, \Omega).$$
#
# Each type has its own liking $\alpha_k$ for the modes, and its own coefficients $\beta_k$ of the
# time and the cost in $F_t$. The effect $u_h$ lets a person's likings differ from their type's.
# With one type, this is the panel probit of [the Gaussian family](../14_gaussian_family.ipynb).
#
# `types="auto"` adds types for as long as they lower the *Bayesian information criterion* (BIC) and
# leave the posterior near normal. BIC charges each new parameter half the log of the number of
# people, in log likelihood. We also say that nobody likes paying, and hold out each person's last
# choice.

# %% tags=["nbval-ignore-output"]
is_last = ~pd.Series(data.groups).duplicated(keep="last").to_numpy()
train, test = data[~is_last], data[is_last]

post = sio.fit_posterior(train, types=types, signs={"cost": -1}, **quiet)
assert post.converged
found = post.types()
save_table(found, figures, "types")
found.round(3)

# %% [markdown]
# The search stops at four types, of which two are large. The other columns are on the fit's own
# scale, so only their ratios mean something.
#
# ## The value of an hour
#
# A type's coefficient of time, over its coefficient of cost, is the *value of time*: what it would
# pay to save an hour. Here are the medians in francs, with their 90 % credible intervals.

# %% tags=["nbval-ignore-output"]
rows = [f"type {k}: feature_time" for k in found.index]
hour = -post.coefficients(per="cost").loc[rows, ["median", "upper", "lower"]]
hour = hour.set_axis(["median", "lower", "upper"], axis=1).set_axis(found.index)
save_table(hour, figures, "value_of_time")
hour.round()

# %% jupyter={"source_hidden": true} tags=["drawing"]
figure, axes = plots.panels()
names = [f"Type {k}: {share:.0%} of people" for k, share in found["share"].items()]
axes.hlines(names, hour["lower"], hour["upper"])
axes.plot(hour["median"], names, "o")
axes.invert_yaxis()
axes.set(xlabel="Value of an hour, in francs, with its 90 % interval")
plots.show(figure, figures, "value_of_time")

# %% [markdown]
# The two large types are far apart. One would pay about 30 francs to save an hour, and the other
# about 200. The third hardly minds the cost, so its ratio is large and vague. The smallest type
# gives no sign of caring about time at all.
#
# ## Who is who?
#
# `membership` gives each person's probability of each type, from their choices. The fit never saw
# who goes first class or who pays, and it saw a season ticket only as train fares of 0. We use
# these to describe the types. Each figure below is an average over people, weighted by those
# probabilities.

# %% tags=["nbval-ignore-output"]
membership = post.membership(train)
people = table.groupby("ID", sort=False).first().set_axis(membership.index)
traits = {"season ticket": people["GA"], "first class": people["FIRST"]}
traits["employer pays"] = people["WHO"] == 2
profiles = (membership / membership.sum()).T @ pd.DataFrame(traits, dtype=float)
print(f"{np.mean(membership.max(axis=1) > 0.8):.0%} of people are of one type with odds of 4 to 1.")
profiles.round(2)

# %% [markdown]
# Eight choices place only a third of the people with any confidence, but the types still differ.
# Those who value time most seldom hold a season ticket, and most often go first class. Of those
# who ignore time, about two in five hold one, which makes both trains free for them.
#
# ## Does it predict?
#
# We score each person's last choice, given their earlier ones. One rival has a single type. The
# other is the usual tool, a *latent class logit*. Its people are exactly like their class, so it
# needs many classes, and it predicts best as an average of several fits from random starts. We give
# it 16 classes and 4 starts, and do not tune those here.

# %% tags=["nbval-ignore-output"]
fits = {"Types": post, "One type": sio.fit_posterior(train, signs={"cost": -1}, **quiet)}
fits["Latent class logit"] = latent_class_logit(train, test, classes=classes, restarts=4, seed=seed)
scores = sio.compare_fits(fits, test, **quiet)
save_table(scores, figures, "scores")
scores.round(3)

# %% [markdown]
# Types predict better than one type, by four standard errors of the difference, and a little better
# than the logit.

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the figures in the text.
assert scores.loc["One type", "difference"] < 0
if real:
    thrifty, hurried = np.sort(hour["median"][:2])
    assert (len(found), len(post.groups)) == (4, 752)
    assert 22 < thrifty < 40 < 160 < hurried < 240
    assert hour.loc[4, "lower"] < 0 < hour.loc[4, "upper"]
    assert profiles["season ticket"].idxmax() == 4
    assert scores.index[0] == "Types"

# %% [markdown]
# ## The answer, and its limits
#
# About a third of these travellers are in a hurry, and would pay well for speed. A group about as
# large watches the fare. One fare for all may either lose those or undercharge the first.
#
# - A type is a summary of how people differ, and need not be a real kind of person. Where tastes
#   vary smoothly, BIC still cuts them into a few types, and
#   [random coefficients](2_electricity.ipynb) may describe them better. A fit can have both.
# - A mixture's posterior has several modes. The intervals describe the best one that the search
#   found, and take the number of types as known.
# - These are stated choices, and employers pay for about half of the journeys.
#
# ## Exercise
#
# ### Exercise 1: one value of time for all
#
# What value of time does the fit with one type give? Does its interval hold any type's value?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# About 70 francs, with a narrow interval that holds no type's median. It is a precise estimate of
# a traveller who hardly exists.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
pooled = (
    -fits["One type"].coefficients(per="cost").loc["feature_time", ["upper", "median", "lower"]]
)
print("One type: {1:.0f} francs an hour, from {0:.0f} to {2:.0f}.".format(*pooled))
assert hour["median"].min() < pooled["median"] < hour["median"].max()
