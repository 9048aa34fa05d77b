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
# # Which way will the taxi go?
#
# In the centre of Shanghai, only one taxi in three takes the shortest route. What do the drivers
# mind, besides distance? We learn that from 10,000 trips, and then forecast the routes of 2,000
# others.
#
# The trips are from [Zhao and Liang (2023)](../../docs/notation.md#bibliography). They are
# downloaded on first use, and [the manual](../../docs/data.md) has their terms.

# %% tags=["parameters"]
real = True  # small: False
solves = 40
spreads = [1, 3, 10, 30]  # small: [0.3]
seed = 0
figures = ""

# %%
import sys
from pathlib import Path

# The book's drawing code and baselines are in notebooks/helpers, wherever this was opened.
sys.path += [str(folder / "notebooks") for folder in (Path.cwd(), *Path.cwd().parents)]

# %%
import networkx as nx
import numpy as np
import pandas as pd

import siolib as sio
from helpers import plots, taxis
from helpers.cases import Stopwatch, heading
from helpers.drawings import cases as draw
from helpers.tables import save_table
from siolib.studies.taxis import shanghai

quiet = {"seed": seed, "progress": False}
seconds = Stopwatch()

graph, train, test = shanghai() if real else taxis.small_shanghai()
test = test[:2000]

# %% [markdown]
# ## The model: a route is a decision
#
# A *link* is one way along one stretch of road. Taxis sometimes circle a block, and so pass a
# junction twice, which no cheapest path between junctions would do. So the graph's nodes are the
# links, and its edges are the turns from one link into the next. A trip sets $x_i = 1$ for each
# turn that it takes, and minimises $c \cdot x$.
#
# Costs must be positive, or a driver could gain by going round for ever. So we model their logs:
#
# $$\log c_{ti} = F_i\, \beta + a_i + \sigma\, \varepsilon_{ti}.$$
#
# The features $F_i$ are the kind of turn, and the length and class of the link that it enters. The
# effect $a_i$ is whatever else is special about that turn, such as a slow traffic light. The noise
# $\varepsilon_{ti}$ is standard normal, and new on each trip.
#
# The costs of `fit_posterior` can be negative, so we use `fit_moments`, which is the *method of
# simulated moments*. It simulates the same trips, and makes a turn dearer if the simulated taxis
# take it more often than the real ones. [The manual](../../docs/models.md) has more. Two settings
# are not its defaults: the lognormal family, and 40 solves a trip in place of 100, to save time.

# %% tags=["nbval-ignore-output"]
data = sio.Decisions.from_routes(graph, train, features=taxis.FEATURES)
with seconds("siolib"):
    fit = sio.fit_moments(data, family="lognormal", solves=solves, **quiet)
print(heading(fit))
coefficients = fit.summary().iloc[len(fit.items) :, :4]
save_table(coefficients[["estimate", "se"]], figures, "coefficients")
coefficients.round(2)

# %% [markdown]
# These add to the log of a cost. So about −0.55 for `primary` makes a main road
# $e^{-0.55} \approx 0.6$ times as costly as a side street of the same length. Turns are compared
# with going straight on, and the last row is $\sigma$.

# %% jupyter={"source_hidden": true} tags=["check"]
# The fit converges, main roads are cheap, and turns are dear.
factors = np.exp(coefficients["estimate"])
assert fit.converged
assert coefficients.loc["feature_primary", "upper"] < 0 < coefficients.loc["feature_left", "lower"]
if real:
    assert 0.5 < factors["feature_primary"] < 0.7
    assert factors[["feature_left", "feature_right"]].between(1.7, 2.3).all()

# %% [markdown]
# ## A forecast is a spread of routes
#
# On the left, each link is as wide as its traffic. On the right is the least certain of the first
# ten held-out trips. The blue links are as wide as their chance in 400 simulated routes, and the
# dashed line is the way that the taxi went.

# %% tags=["nbval-ignore-output"]
held_out = sio.Decisions.from_routes(graph, test, features=taxis.FEATURES)
chances = fit.predict(held_out[:10], draws=400, **quiet).mean
t = np.sum(chances * (1 - chances), axis=1).argmax()
plots.show(draw.routes(graph, train, test[t], chances[t]), figures, "map")

# %% [markdown]
# ## Does it predict?
#
# First a predictive check. We simulate each held-out trip twice, and compare what a trip holds on
# average: its metres, its links of primary road, and its turns of each kind. The `gap` is the
# forecast less the observed, and `se` is its standard error.

# %% tags=["nbval-ignore-output"]
marks = ["length", "primary", "left", "right", "back"]
of_turns = pd.DataFrame(list(graph.edges.values()))[marks].astype(float)
observed = held_out.x @ of_turns
forecast = fit.predict(held_out, draws=2, **quiet).mean @ of_turns
gaps = forecast - observed
columns = {"observed": observed.mean(), "forecast": forecast.mean(), "gap": gaps.mean()}
totals = pd.DataFrame(columns | {"se": gaps.sem()})
save_table(totals, figures, "totals")
totals.round(2)

# %% [markdown]
# The simulated trips are about 1 % shorter than the real ones, and have slightly fewer turns. The
# largest gaps are two or three standard errors, so the model may miss something, such as detours.
#
# Next we score whole routes. The fit's probabilities come from counting simulated routes, and a
# count of 0 has no logarithm. So we use the *quadratic score*: twice the chance that a simulated
# route is the real one, less the chance that two simulated routes agree. The second term punishes a
# model that is too sure of itself. Higher is better, and 1 is perfect.
#
# The usual tool is a *recursive logit*, in which the driver picks each next link by a logit. It
# gets our features and the plain length too. We try it alone, with an effect per link, and with an
# effect per turn as we have. The spread of those effects' prior is tuned for the links, on a fifth
# of the training trips.

# %% tags=["nbval-ignore-output"]
features, fifth = ["length", *taxis.FEATURES], train[::5]
rest = [path for k, path in enumerate(train) if k % 5]


def on_the_fifth(spread):
    return taxis.RecursiveLogit(graph, rest, features, spread=spread).quadratic_scores(fifth).mean()


tried = pd.Series({spread: on_the_fifth(spread) for spread in spreads}, name="score")
best = tried.idxmax()
print(f"The best spread is {best}.")
tried.rename_axis("spread").to_frame().T.round(3)

# %% [markdown]
# In the table, `lead` is siolib's score less each model's, trip by trip.

# %% tags=["nbval-ignore-output"]
rivals = {"Logit": {}, "Logit by link": {"spread": best}}
rivals["Logit by turn"] = {"spread": best, "per": "turn"}
each = pd.DataFrame({"siolib": taxis.quadratic_scores(fit, held_out, seed=seed)})
for name, options in rivals.items():
    with seconds(name):
        logit = taxis.RecursiveLogit(graph, train, features, **options)
    assert logit.converged
    each[name] = logit.quadratic_scores(test)

leads = each.rsub(each["siolib"], axis=0)
columns = {"score": each.mean(), "se": each.sem(), "lead": leads.mean(), "lead_se": leads.sem()}
scores = pd.DataFrame(columns)
save_table(scores, figures, "scores")
scores.round(3).join(pd.Series(seconds, name="CPU seconds to fit").round(1))

# %% jupyter={"source_hidden": true} tags=["check"]
# The trips' totals are near the real ones, and the scores are those of the answer below.
assert abs(totals.loc["length", "gap"]) < 0.1 * totals.loc["length", "observed"]
assert scores.loc["Logit", "lead"] > 0
if real:
    assert np.allclose(scores["score"], [0.278, 0.19, 0.265, 0.285], atol=0.01)
    assert scores.loc["Logit by turn", "lead"] < 0 < scores.loc["Logit by link", "lead"]

# %% [markdown]
# ## The answer, and its limits
#
# Shanghai's taxis keep to main roads, and go straight on. A link of primary road costs a driver
# about 0.6 times as much as a like side street, and turning into a link about doubles its cost. The
# forecasts score about 0.28. That is far above the plain logit's 0.19, and a little above the 0.265
# of a logit with an effect per link.
#
# - **A logit with an effect per turn wins**, with about 0.285, and is much quicker. It maximises
#   an exact likelihood, where we match simulated flows. If routes are all that you have, use it.
#   `fit_moments` is for when you also want costs that any solver can take, such as one for tours.
# - The effects per turn can stand in for the features. So the coefficients, that of length above
#   all, depend on how far the effects are shrunk. Their standard errors assume that the model is
#   right, and real trips have detours that it does not explain.
# - Each turn's noise is independent, though a jam slows a whole street. The hour and the driver are
#   left out.
#
# ## Exercises
#
# ### Exercise 1: the score of a map
#
# A simple forecast says that every taxi takes the shortest route. How often is it right? Find its
# quadratic score. Would it do better to be less sure?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# It is right for about a third of the trips, so let $p = 1/3$. Two of its routes always agree, so
# it scores $2p - 1$, which is about −0.3. Suppose instead that it gives the shortest route the
# chance $q$, and spreads the rest thinly over very many routes. It then scores $2pq - q^2$, which
# is greatest at $q = p$, where it is $p^2$, or about 0.1. The score is *proper*: it pays to give
# one's true chances. Even so, this forecast is far behind every model above.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
p = np.mean([nx.shortest_path(graph, path[0], path[-1], "length") == path for path in test])
print(f"The shortest route is taken on {p:.0%} of the trips.")
print(f"It scores {2 * p - 1:.2f} when sure, and {p**2:.2f} when it gives its true chance.")
assert 2 * p - 1 < p**2 < scores.loc["siolib", "score"]
assert not real or 0.27 < p < 0.4
