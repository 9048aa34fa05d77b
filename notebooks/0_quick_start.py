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
# # What do these decisions say about what people want?
#
# Each decision in a file was made under constraints that we can see, such as prices and a budget,
# to serve an objective that we cannot see and that differs from one decision to the next. This
# notebook learns the distribution of that objective, and tests it on decisions it has not seen.
#
# Set `file` to use your own table, which `docs/tables.md` describes, or run
# `make report FILE=mine.csv`. Without a file, `example` chooses one of two:
#
# - `"shoppers"`: simulated baskets of six goods.
# - `"yogurt"`: real purchases of four brands, from Jain, Vilcassim and Chintagunta (1994), as
#   distributed in the R package Ecdat (GPL). Each counts as one unit of money spent on one brand.

# %% tags=["parameters"]
file = ""
example = "shoppers"
columns = {}
sense = "max"
resolution = None
noise = None
seed = 0

# %% [markdown]
# ## The decisions
#
# The table has one row per decision and item. Its columns say which linear program was solved.

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import siolib as sio
from siolib import plots

warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}")
table = file or sio.example(example)
data = sio.read_decisions(table, columns=columns, sense=sense, resolution=resolution, noise=noise)
print(file or example, data, sep="\n")

# %% [markdown]
# ## The fit
#
# Only the direction of an objective $c$ affects a decision, so $c$ is a unit vector. Its density is
# proportional to $\exp(\kappa\,\mu \cdot c)$: $\mu$ is the typical objective, and $\kappa$ says how
# closely single objectives keep to it. The chains run until their diagnostics pass.

# %% tags=["nbval-ignore-output"]
post = sio.fit_posterior(data, seed=seed, progress=False)
print(post)

# %% [markdown]
# On the left is each item's coefficient in $\mu$. An item with twice the coefficient is worth twice
# as much per unit, unless a note above says that only gaps between items can be compared, as in a
# choice of $k$ items. On the right is the posterior of $\kappa$. If the table has features or
# context, they shift $\kappa\mu$: the left then shows its intercepts, and the right their effects.

# %%
post.plot()
plt.show()

# %% [markdown]
# ## Does it predict?
#
# Hold out every fifth decision, fit the rest, and forecast the held-out programs. A forecast is a
# distribution over decisions. Here are the likeliest ones for the first program.

# %% tags=["nbval-ignore-output"]
held_out = np.arange(len(data)) % 5 == 4
train, test = data[~held_out], data[held_out]
if len(test) < 2:
    print("Too few decisions to hold any out. These were fitted too, so the checks flatter.")
    train = test = data
trained = sio.fit_posterior(train, seed=seed, progress=False)
forecast = trained.predict(test, seed=seed, progress=False)
print(f"Decision {test.labels[0]} was {test.x[0].round(3)}.")
forecast.outcomes(0).head().round(3)

# %% [markdown]
# The *log score* is the log of the probability given to the decision that was really made. Zero is
# perfect, and a blind guess among four options scores $-1.39$. With noise, it is a density.

# %% tags=["nbval-ignore-output"]
scores = trained.log_score(test, progress=False)
right = np.isclose(forecast.mode, test.nearest, atol=1e-6).all(axis=1)
print(f"Held-out log score: {scores.mean():.3f} ± {pd.Series(scores).sem():.3f}")
print(f"The likeliest decision was the real one in {right.sum()} of {len(test)} cases.")

# %% [markdown]
# If the model suits the data, about nine in ten observed means (crosses) fall in their intervals.

# %%
plots.totals(forecast, test.x)
plt.show()

# %% [markdown]
# ## The answer, and its limits
#
# The table under "The fit" is the answer. For the simulated shoppers we know the truth, and can
# check that it was found.

# %%
if not file and example == "shoppers":
    tastes = np.array([3, 4, 5, 2, 3.5, -1])
    assert post.converged
    assert post.direction @ tastes / np.linalg.norm(tastes) > 0.995
    assert abs(post.draws["kappa"].mean() - 20) < 4

# %% [markdown]
# - The intervals assume the model: every decision is an optimum, and objectives scatter evenly
#   around $\mu$, whatever the constraints and whoever decides.
# - Even scatter depends on units. Measure items so that one unit of each is of similar worth.
# - The notes under the table say what these decisions cannot identify.
