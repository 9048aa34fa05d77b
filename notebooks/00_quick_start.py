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
# # What do these decisions say about what people want?
#
# We can see what people chose, and the prices and limits that they faced. We cannot see how much
# they valued each item, and that differs from one decision to the next. This page learns those
# values from a table of decisions, and then tests them on decisions that it has not seen. It is
# the first chapter of [a book](README.md), and runs on [your own table](../docs/data.md) too.

# %% tags=["parameters"]
file = ""  # your own table, or else an example:
example = "yogurt"  # real purchases, or "shoppers" for simulated baskets
columns = {}
sense = "max"
resolution = None
noise = None
seed = 0

# %%
import sys
from pathlib import Path

# The book's drawing code and baselines are in notebooks/helpers, wherever this was opened.
sys.path += [str(folder / "notebooks") for folder in (Path.cwd(), *Path.cwd().parents)]

# %% tags=["nbval-ignore-output"]
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Markdown

import siolib as sio
from helpers import plots
from helpers.findings import example_table, findings

warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}")

table = file or example_table(example)
data = sio.read_decisions(table, columns=columns, sense=sense, resolution=resolution, noise=noise)
post = sio.fit_posterior(data, seed=seed, progress=False)
Markdown(findings(data, post, "" if file else example, seed))

# %%
post.plot()
plt.show()

# %% [markdown]
# Each dot is an item's typical value (or cost) per unit, and its line shows how sure we are. Beside
# those is each value's standard deviation, `sd`, which says how much it varies from one decision to
# the next. Below, red marks items whose values rise and fall together. A table may also have
# *features* (facts about an item, such as an advert) or *context* (facts about the occasion, such
# as the weather). Then the values are for when those are zero, and another panel has their effects.
#
# ## How it was learned
#
# Each decision $x$ is taken to be the best that its constraints allowed, under an *objective* $c$
# that holds a value for each item. So it maximised $c \cdot x$, or minimised it if these are costs.
# Objectives scatter around a typical one, $\mu$, by a normal distribution with the covariance
# $\Sigma$:
#
# $$c \sim N(\mu, \Sigma).$$
#
# Doubling every value changes no decision, so the scale is set to make the variances average one.
# siolib draws many pairs of $\mu$ and $\Sigma$, each in proportion to how well it accounts for the
# decisions. The table sums up these draws from the *posterior*, the distribution of what is still
# plausible. Its heading says [how they were made](../docs/method.md#expectation-propagation), which
# you can skip for now. Its columns `r_hat` and `ess` test whether there were enough draws, and its
# notes say what cannot be learned.

# %% tags=["nbval-ignore-output"]
print(post)

# %% [markdown]
# ## Does it predict?
#
# Hold out every fifth decision, fit the rest, and forecast the held-out ones from their
# constraints. A forecast gives a probability to each decision that might be made. Here are the
# likeliest ones in the first case, as quantities of each item.

# %% tags=["nbval-ignore-output"]
held_out = np.arange(len(data)) % 5 == 4
train, test = data[~held_out], data[held_out]
if len(test) < 2:
    print("Too few decisions to hold any out. These were fitted too, so the checks flatter.")
    train = test = data
trained = sio.fit_posterior(train, seed=seed, progress=False)
forecast = trained.predict(test, seed=seed, progress=False)
made = [f"{x:.3g} of {item}" for item, x in zip(test.items, test.x[0], strict=True) if x]
print(f"Decision {test.labels[0]} was really: {', '.join(made) or 'nothing'}.")
forecast.outcomes(0).head().round(3)

# %% [markdown]
# The *log score* is the mean log of the probability given to the decision that was really made.
# Zero is perfect, and a blind guess among four options scores $-1.39$. With noisy measurements, it
# is the log of a density.

# %% tags=["nbval-ignore-output"]
scores = trained.log_score(test, progress=False)
right = np.isclose(forecast.mode, test.nearest, atol=1e-6).all(axis=1)
print(f"Held-out log score: {scores.mean():.3f} ± {pd.Series(scores).sem():.3f}")
print(f"The likeliest decision was the real one in {right.sum()} of {len(test)} cases.")

# %% [markdown]
# The last figure compares the forecast with what was really chosen, item by item. Each line is a
# 90 % interval for the mean quantity in the held-out decisions, and each cross is the real mean. If
# the model suits the data, about nine in ten crosses fall on their lines. A mean
# quantity is no market share: in the yogurt, five purchases at a nearly free price buy so many
# ounces for their cent that they put Yoplait ahead.

# %%
plots.totals(forecast, test.x)
plt.show()

# %% jupyter={"source_hidden": true} tags=["check", "nbval-ignore-output"]
# On the yogurt, the fit converges, and it forecasts better than the brands' past shares do.
if not file and example == "yogurt":
    shares = (train.x > 0).mean(axis=0)
    by_shares = np.log(shares[test.x.argmax(axis=1)]).mean()
    print(f"The brands' past shares score {by_shares:.3f}, and the fit {scores.mean():.3f}.")
    assert post.converged
    assert scores.mean() > by_shares

# %% [markdown]
# ## The answer, and its limits
#
# The list at the top is the answer, so far as the model holds.
#
# - It assumes that every decision is an optimum, and that objectives are normal, whatever the
#   constraints. It knows of a customer's loyalty only if a column `group` says who decided.
# - It takes each unit of an item to be worth the same. If people mix many items because they tire
#   of each, they have [diminishing returns](16_diminishing_returns.ipynb).
# - Past 200 items the fit is of [the paper's simpler model](../docs/models.md), which has one
#   concentration $\kappa$ in place of $\Sigma$.
# - A forecast under constraints far from those in the table leans on the model more than on data.
#
# ## Where next
#
# - To see how it works, read [the whole idea](01_whole_idea.ipynb), which does all this in plain
#   NumPy.
# - To use your own decisions, lay them out as a [decision table](../docs/data.md), with one row
#   for each decision and item. Then run `make report FILE=mine.csv`, or set `file` in the notebook.
#   Mark any items that come in [whole numbers](15_integer_programs.ipynb).
# - [Rankings](case_studies/6_sushi.ipynb) and [routes](case_studies/8_taxis.ipynb) need no such
#   table.
# - [The contents](README.md) say which chapters serve which purpose.
#
# The example `"yogurt"` has real purchases from
# [Jain, Vilcassim and Chintagunta (1994)](../docs/notation.md#bibliography), as distributed in the
# R package Ecdat (GPL). Each counts as one cent spent on one brand, so a quantity is the ounces
# that a cent buys.
