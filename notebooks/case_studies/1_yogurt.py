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
# # What should Yoplait charge?
#
# A hundred households bought yogurt 2,412 times, each time one of four brands. Suppose that you set
# the price of one of them, Yoplait. A higher price earns more on each cup and drives some buyers to
# a rival, and you want to know where the two effects balance. We learn the buyers' objectives from
# their purchases, and then ask the fitted buyers what they would do at other prices.
#
# This case study builds on [the chapter on choices](../12_context_and_choice.ipynb). The records
# are real, from [Jain, Vilcassim and Chintagunta (1994)](../../docs/notation.md#bibliography), and
# [the manual](../../docs/data.md) has their terms.

# %% tags=["parameters"]
full = True  # small: False
logit_draws = 500  # small: 10
simulations = 800_000  # small: 10_000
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
from helpers import plots
from helpers.logits import choice_logit, mixed_logit
from helpers.tables import save_table

quiet = {"seed": seed, "progress": False}

# %% [markdown]
# Here is the first purchase. It has a row for each brand, with the brand's price in cents an ounce,
# and whether a newspaper advertised it (`feat`). The column `group` names the household. This one
# bought Weight Watchers.

# %%
table = sio.example("yogurt-choices")
table.head(4)

# %% [markdown]
# ## The model
#
# Choosing one brand solves $\max c_t \cdot x$ subject to $\sum_i x_i = 1$ and $x \ge 0$, where
# $c_t$ holds what each brand is worth to the buyer on trip $t$, net of its price. In
# [the Gaussian family](../14_gaussian_family.ipynb), for a trip by household $h$,
#
# $$c_t \sim N(\alpha + F_t\, \beta + u_h,\ \Sigma), \qquad u_h \sim N(0, \Omega).$$
#
# The vector $\alpha$ holds each brand's average appeal. The features $F_t$ are the brands' prices
# and adverts, and $\beta$ holds their two coefficients. The *household effect* $u_h$ is the
# household's lasting taste, the same on all its trips.
#
# To see whether $u_h$ matters, we also fit without the column `group`, which *pools* the households
# as if they were one. Neither fit sees every fifth purchase, which is held out to test them.

# %%
data = sio.read_decisions(table)
anonymous = sio.read_decisions(table, columns={"group": None})
held_out = np.arange(len(data)) % 5 == 4
train, test = data[~held_out], data[held_out]

households = sio.fit_posterior(train, **quiet)
pooled = sio.fit_posterior(anonymous[~held_out], **quiet)
assert households.converged
assert pooled.converged

# %% [markdown]
# ## Does the fit predict?
#
# `check_fit` simulates the held-out purchases many times. Each bar holds 90 % of the simulated
# values of a statistic, and the cross on its row is the real value. None lies too far out to be
# chance.

# %%
checks = sio.check_fit(households, test, **quiet)
assert not checks["flagged"].any()
plots.show(sio.plots.checks(checks), figures, "checks")

# %% [markdown]
# A choice modeller would first fit a conditional logit, and then a *mixed logit*, in which each
# household has coefficients of its own, drawn from a normal law. We fit these with the package
# xlogit. The first mixed logit varies only the brands' constants, as we do. The second also varies
# the response to price and adverts, and the third lets the constants be correlated too. Like our
# fit, they predict a household's held-out purchases from its other ones.
#
# The *log score* is the mean log of the probability that a model gave to each held-out purchase, so
# higher is better. Each difference is from the best model that has the same information.

# %% tags=["nbval-ignore-output"]
split = {"train": train, "test": test, "draws": logit_draws}
without = {
    "siolib, features": pooled.log_score(anonymous[held_out], **quiet),
    "Logit": choice_logit(train, test).scores,
}
within = {
    "siolib, households": households,
    "Mixed logit, constants": mixed_logit(**split, slopes=False, nests=False).scores,
    "Mixed logit, and slopes": mixed_logit(**split, nests=False).scores,
    "Mixed logit, correlated": mixed_logit(**split).scores,
}
scores = pd.concat([sio.compare_fits(fits, test, **quiet) for fits in (without, within)])
save_table(scores.loc[[*without, *within]], figures, "scores")  # ranks can swap between runs
scores.round(3)

# %% [markdown]
# The exponential of a score is the typical probability of the right brand. Knowing who is buying
# lifts it from a third to nearly two thirds. Beside that, the choice between siolib and a logit
# matters little, though the best mixed logit scores slightly higher.

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the scores.
assert -1.11 < scores.loc["siolib, features", "score"] < np.log(0.35)
assert -0.47 < scores.loc["siolib, households", "score"] < np.log(2 / 3)
if full:
    assert -0.03 < scores.loc["siolib, households", "difference"] < 0

# %% [markdown]
# ## The profit at each price
#
# Yoplait sells at 10.7 cents an ounce on average. The data hold no costs, so **we assume a unit
# cost of 6 cents**, and that rivals keep their prices. `payoff` draws objectives from the posterior
# for the held-out trips, and solves each trip's program at the recorded prices and at a new one.

# %%
seller = {"costs": {"yoplait": 6.0}, "simulations": simulations, **quiet}
shelf = np.arange(9, 17) if full else np.array([11, 13])
scenarios = {f"{price} cents": sio.Change("price", "yoplait", to=price) for price in shelf}
trips = np.flatnonzero(held_out)[:: 1 if full else 10]

curves = {}
for name, post, market in ("households", households, data), ("pooled", pooled, anonymous):
    payoffs = sio.payoff(post, market[trips], scenarios, **seller)
    curves[name] = payoffs.query("quantity == 'profit'").set_index("scenario").iloc[1:, 1:7]

# %% jupyter={"source_hidden": true} tags=["drawing"]
# Drawing: the change in profit under each fit.
figure, axes = plots.panels()
for name, curve in curves.items():
    axes.plot(shelf, curve["change"], "o-", label=name.capitalize(), markersize=4)
    axes.fill_between(shelf, curve["change_lower"], curve["change_upper"], alpha=0.25)
axes.axhline(0, color=plots.GREY, linewidth=0.8)
axes.set(xlabel="Yoplait's price, in cents an ounce")
axes.set(ylabel="Change in profit, in cents for\neach ounce of yogurt sold")
axes.legend(frameon=False)
save_table(pd.concat(curves, names=["fit"]), figures, "profit")
plots.show(figure, figures, "profit")

# %% [markdown]
# The bands are 90 % intervals. Both fits gain at 11 cents, which is near today's mean: one steady
# price ends the discounts, some of which are below cost. Beyond that they disagree. The pooled fit
# peaks at 10 to 11 cents, and at 14 it earns less than today's prices do.
#
# The reason is in the raw data. Households that like Yoplait also tend to find it cheaper, perhaps
# by their choice of shop or by coupons, and a fit that pools them credits their loyalty to the
# price. Call Yoplait's price less the mean of its rivals' the *premium*. Here is the slope of
# Yoplait's share on its premium, across households and then within one.

# %%
prices = data.features[..., 0]
rows = pd.DataFrame({"premium": prices[:, 0] - prices[:, 1:].mean(axis=1), "share": data.x[:, 0]})
usual = rows.groupby(data.groups).transform("mean")
between, inside = (np.polyfit(r["premium"], r["share"], 1)[0] for r in (usual, rows - usual))
print(f"For each cent: {between:.2f} between households, and {inside:.2f} within one.")

# %% [markdown]
# A change of price does not turn one household into another, so the gentler slope is the one that
# matters to the seller.
#
# ## The best price
#
# `best_prices` searches for the price with the highest expected profit over the posterior. It then
# measures the gain on fresh simulations, since a search flatters its own. The row `surplus` is the
# change in *consumer surplus*: what the buyers gain, in the same cents.

# %% tags=["nbval-ignore-output"]
plan = sio.best_prices(households, data[trips], bounds={"yoplait": (8, 18)}, **seller)
save_table(plan.payoff.set_index(["scenario", "quantity"]).iloc[:, :6], figures, "plan")
print(plan)

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the fits disagree, and the numbers of the answer below.
assert between < 3 * inside < 0
assert round(prices[:, 0].mean(), 1) == 10.7
assert round(np.mean(prices[:, 0] > 12.7), 2) == 0.01
if full:
    _, today, _, _, profit, surplus = (row for _, row in plan.payoff.iterrows())
    cautious = curves["households"].loc["12 cents"]
    assert curves["pooled"].loc["13 cents":, "change"].max() < 0 < profit["change_lower"]
    assert 12.7 < plan.prices["yoplait"] < 14.3
    assert 0.3 < profit["change"] / today["mean"] < 0.42
    assert surplus["change"] < -1.7 * profit["change"]
    assert 0.8 < cautious["change"] / profit["change"] < 1

# %% [markdown]
# ## The answer, and its limits
#
# At a unit cost of 6 cents, the best single price is 13 to 14 cents. Profit from these households
# rises by about a third, and they lose about twice what Yoplait gains. But the curve is flat near
# its top, and only one recorded price in a hundred exceeds 12.7 cents. A price of 12 cents, which
# the data know better, earns about nine tenths of the gain. Try that first.
#
# The data cannot say:
#
# - **The cost.** It is our assumption, and the exercise shows how much rests on it.
# - **Who would give up yogurt.** Only purchases were recorded, so everybody in the model buys some
#   brand. That flatters a rise, and so does the assumption that loyalty lasts.
# - **What rivals would do** in reply.
# - **What prices set at random would show.** Household effects remove much of the bias that we
#   found, but not that of a coupon on one trip. A trial in a few shops would settle it.
#
# ### Exercise 1: another cost, and another seller
#
# Find the best price at unit costs of 4 and 8 cents. How much of a change in cost is passed on?
# Then suppose that one firm owned all four brands. What do these data say that it should charge?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# More than half of a change in cost is passed on, so the answer rests heavily on our assumption.
# For the owner of every brand, the data say nothing. Raising all four prices together changes no
# choice in the model, so its profit would grow without limit, and siolib refuses the question.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
best = {}
for cost in 4, 8:
    options = seller | {"costs": {"yoplait": cost}, "bounds": {"yoplait": (8, 18)}}
    best[cost] = sio.best_prices(households, data[trips], **options).prices["yoplait"]
    print(f"At a cost of {cost} cents, charge {best[cost]:.1f}.")
if full:
    assert 0.5 < (best[8] - best[4]) / 4 < 1

everything = {"costs": dict.fromkeys(data.items, 6), "bounds": dict.fromkeys(data.items, (8, 18))}
try:
    sio.best_prices(households, data[trips], **seller | everything)
except sio.InputError as error:
    print(error)
