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
# # What else does a lover of sea urchin like?
#
# A guest says that sea urchin is their favourite sushi. What should the chef offer next, and what
# should stay in the kitchen? In a survey in Japan, 5,000 people each put ten kinds in order. We
# learn from the first 1,000 which tastes go together, and test that on the others.
#
# The survey is from [Kamishima (2003)](../../docs/notation.md#bibliography). It is downloaded on
# first use, and [the manual](../../docs/data.md) has its terms.

# %% tags=["parameters"]
real = True  # small: False
classes = [20, 40, 80, 160]  # small: [5]
restarts = 4  # small: 1
guests = 100_000  # small: 10_000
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
from helpers.cases import Stopwatch, heading
from helpers.drawings import cases as draw
from helpers.rankings import plackett_luce, simulated_ranks
from helpers.tables import save_table
from siolib.studies.sushi import sushi_ranks

quiet = {"seed": seed, "progress": False}
seconds = Stopwatch()

# %% tags=["nbval-ignore-output"]
ranks = sushi_ranks() if real else simulated_ranks()
ranks.head(3)

# %% [markdown]
# ## The model: a ranking is a decision
#
# Person $t$ has a hidden value $c_{ti}$ for each kind $i$, and gives rank 1 to the highest. That
# solves a program: hand out the points $n - 1, \dots, 1, 0$, one number to each kind, so as to
# maximise $c_t \cdot x$. Its solver is a sort. If the order is $a, b, \dots, z$, then its normal
# cone is
#
# $$c_{ta} \ge c_{tb} \ge \dots \ge c_{tz}.$$
#
# So nothing is new but the cones. We take $c_t \sim N(\mu, \Sigma)$, which on rankings is
# [Thurstone's model](../14_gaussian_family.ipynb). Every setting is at its default.

# %% tags=["nbval-ignore-output"]
data, fifth = sio.Decisions.from_rankings(ranks), len(ranks) // 5
train = data[:fifth]
with seconds("siolib"):
    post = sio.fit_posterior(train, **quiet)
print(heading(post))
plots.show(post.plot(), figures, "tastes")

# %% [markdown]
# Adding a number to all of a person's values changes no ranking, so each value is shown as a gap
# from that person's average. Sea urchin has a middling mean, and the widest spread: people love it
# or loathe it. In the last panel, red marks the kinds that are liked together. Gaps from an average
# must sum to zero, so a pale blue is what unrelated tastes would show.

# %% jupyter={"source_hidden": true} tags=["check"]
# Sea urchin is middling and divides people most, and salmon roe goes with it.
covariance = pd.DataFrame(post.draws["covariance"].mean(axis=(0, 1)), data.items, data.items)
assert post.converged
assert not real or abs(post.summary().loc["sea urchin", "mean"]) < 0.3
assert data.items[np.diag(covariance).argmax()] == "sea urchin"
assert covariance["sea urchin"].drop("sea urchin").idxmax() == "salmon roe"

# %% [markdown]
# ## The guest's other tastes
#
# We simulate guests from the fit, and keep those who put sea urchin first. How many places higher
# do they put each *other* kind than everybody does? The same figures for the 4,000 people whom the
# fit has not seen make a predictive check.


# %% tags=["nbval-ignore-output"]
def places_gained(ranks):
    others = ranks.drop(columns="sea urchin").rank(axis=1)
    lovers = others[ranks["sea urchin"] == 1]
    return pd.DataFrame({"gain": others.mean() - lovers.mean(), "se": lovers.sem()})


def forecast_gains(fit):
    points = fit.predict(train[0], draws=guests, **quiet).draws[:, 0]
    return places_gained(pd.DataFrame(len(data.items) - points, columns=data.items))["gain"]


gains = places_gained(ranks[fifth:]).assign(forecast=forecast_gains(post)).sort_values("forecast")
save_table(gains, figures, "lovers")
plots.show(draw.places_gained(gains, "sea urchin"), figures, "lovers")

# %% [markdown]
# Salmon roe gains a whole place, in the forecast and among the unseen people. Egg loses most, over
# half a place. The forecast has every sign right, but it overrates sea eel, and underrates the two
# rolls.

# %% jupyter={"source_hidden": true} tags=["check"]
# The forecast follows the unseen people, as the text says.
assert gains["gain"].corr(gains["forecast"]) > 0.8
assert gains["gain"].idxmax() == gains["forecast"].idxmax() == "salmon roe"
if real:
    both = gains[["gain", "forecast"]]
    assert np.allclose(both.loc["salmon roe"], 1, atol=0.15)
    assert np.all(both.idxmin() == "egg")
    assert np.all(both.prod(axis=1) > 0)
    assert (gains["forecast"] - gains["gain"]).idxmax() == "sea eel"

# %% [markdown]
# ## Does it predict whole rankings?
#
# The usual model of rankings is *Plackett-Luce*. Each kind has a worth, and a person picks their
# favourite in proportion to worth, then their favourite of the rest, and so on. The first pick then
# says nothing about the order of the rest, so the bars above would be near zero. The remedy is a
# *mixture* of classes of people, each with its own worths.
#
# We tune the mixture. A second 1,000 people choose its number of classes, its smoothing and when to
# stop, and we average the mixtures found from several random starts.

# %% tags=["nbval-ignore-output"]
tuning, test = data[fifth : 2 * fifth], data[-fifth // 2 :]
grid = product(classes, [0.03, 0.1, 0.3], [20, 30, 45])
settings = [{"classes": k, "smoothing": smoothing, "steps": steps} for k, smoothing, steps in grid]
with seconds("tuning"):
    tried = [plackett_luce(train, tuning, **own, restarts=restarts, seed=seed) for own in settings]
best = settings[np.mean(tried, axis=1).argmax()]
print(f"Tuning took {seconds['tuning']:.0f} CPU seconds, and chose {best}.")

# %% [markdown]
# The score is the mean log of the probability given to each whole ranking of the last 500 people,
# so higher is better. Each `difference` is from the best model. All score the same people, so it is
# known better than the scores themselves. The tuned mixture gets 40 starts, and then only 4.

# %% tags=["nbval-ignore-output"]
rivals = {
    "Plackett-Luce mixture": best | {"restarts": 10 * restarts},
    "Plackett-Luce mixture, fewer starts": best | {"restarts": restarts},
    "Plackett-Luce": {},
}
each = {"siolib": post.log_score(test, **quiet)}
for name, options in rivals.items():
    with seconds(name):
        each[name] = plackett_luce(train, test, **options, seed=seed)

scores = sio.compare_fits(each, test)
save_table(scores, figures, "scores")
scores.round(3).join(pd.Series(seconds, name="CPU seconds to fit").round(1))

# %% jupyter={"source_hidden": true} tags=["check"]
# The scores are those of the answer below.
ours, mixture, single = scores["score"][["siolib", "Plackett-Luce mixture", "Plackett-Luce"]]
assert min(ours, mixture) > single + 0.2
if real:
    assert 0.06 < ours - mixture < 0.15
    assert ours - mixture > 2 * scores.loc["Plackett-Luce mixture", "difference_se"]
    assert round(np.exp(ours - single)) == 2

# %% [markdown]
# ## The answer, and its limits
#
# Offer this guest salmon roe more readily than you would another, and egg less. Those are changes
# from the usual order, in which fatty tuna is far ahead and the cucumber roll is last. The fit
# finds an unseen person's ranking about twice as likely as Plackett-Luce does, and about a tenth
# more likely than the tuned mixture does.
#
# - The lead over the mixture is small. Once tuned, the mixture scores as well with 4 starts as with
#   40, and is then about as quick to fit as siolib.
# - The forecast's bars are estimates too, and the figure does not show their error.
# - Tastes are taken to be normal. Where people fall into sharply separate camps, a mixture of
#   [types](3_types.ipynb) is the more natural model.
# - A ranking does not say how much a kind is liked, or whether the guest would order it at all.
#
# ## Exercises
#
# ### Exercise 1: a shorter survey
#
# Ranking ten kinds is a chore. Suppose that people had named only their first three, in order. What
# is the normal cone of such an answer? Fit those answers, with the other ranks missing. Would the
# chef still be told to offer salmon roe?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The cone is $c_a \ge c_b \ge c_d$ for the first three, and $c_d \ge c_i$ for every other kind. It
# has nine facets as before, but it is much wider, so each answer says less. The advice stands:
# salmon roe still gains most. Most of the other forecasts are further from the unseen people's
# `gain`, those of the two rolls above all.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
first_three = ranks[:fifth].where(ranks <= 3)
short = sio.fit_posterior(sio.Decisions.from_rankings(first_three), **quiet)
compared = gains.assign(from_first_three=forecast_gains(short)).drop(columns="se")
assert short.converged
assert compared["from_first_three"].idxmax() == "salmon roe"
compared.round(2)
