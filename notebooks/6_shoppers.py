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
# # Should Yoplait raise its price?
#
# A hundred households bought yogurt 2,412 times, each time one of four brands. The records give
# every brand's price, in cents an ounce, and whether a newspaper advertised it (`feat`). They are
# real, from Jain, Vilcassim and Chintagunta (1994).
# [The manual](../docs/examples.md) has their terms.
#
# A choice solves $\max c \cdot x$ subject to $\sum_i x_i = 1$ and $x \ge 0$. For purchase $t$ by
# household $h$, we take
#
# $$c_t \sim N(\alpha + F_t\, \beta + u_h,\ \Sigma), \qquad u_h \sim N(0, \Omega),$$
#
# where $F_t$ holds the prices and adverts, and $u_h$ is the household's lasting taste.

# %% tags=["parameters"]
draws = 800  # full: None
logit_draws = 100  # full: 1000
simulations = 200_000  # full: 500_000
unit_cost = 6.0
seed = 0
figures = ""

# %% [markdown]
# To be quick, this page runs short chains, and does not wait for their diagnostics to pass.
# `make figures` runs them until they do, and stores its results in
# [`figures/6_shoppers/`](../figures/6_shoppers).

# %%
import warnings

import numpy as np
import pandas as pd

import siolib as sio
from siolib import plots
from siolib.experiments.layout import save_table
from siolib.experiments.logits import choice_logit, mixed_logit

warnings.filterwarnings("ignore", "The chains have not converged")
warnings.showwarning = lambda message, *_: print(message)
quiet = {"seed": seed, "progress": False}
table = sio.example("yogurt-choices")
table.head(4)

# %% [markdown]
# ## Two fits, and the logits
#
# Every fifth purchase is held out. The first fit drops the column `group`, and so has no $u_h$.

# %%
data = sio.read_decisions(table)
pooled = sio.read_decisions(table, columns={"group": None})
held_out = np.arange(len(data)) % 5 == 4
train, test = data[~held_out], data[held_out]

options = {"family": "gaussian", "draws": draws, "chains": 1 if draws else 4, **quiet}
alike = sio.fit_posterior(pooled[~held_out], **options)
households = sio.fit_posterior(train, **options)
assert draws or (alike.converged and households.converged)

# %% [markdown]
# A choice modeller would fit a conditional logit, and then a panel mixed logit, in which each
# household has coefficients of its own. We fit these with xlogit. The first mixed logit varies only
# the brands' constants, as we do. The second also varies the response to price and adverts, and the
# third lets the constants be correlated too. Like our fit, they predict a household's held-out
# purchases from its other ones.
#
# The *score* is the mean log of the probability given to a held-out purchase, so higher is better.

# %% tags=["nbval-ignore-output"]
logit = choice_logit(train, test)
mixed = {
    "Mixed logit, constants": mixed_logit(
        train, test, draws=logit_draws, slopes=False, nests=False
    ),
    "Mixed logit, and slopes": mixed_logit(train, test, draws=logit_draws, nests=False),
    "Mixed logit, correlated": mixed_logit(train, test, draws=logit_draws),
}
without = {"siolib, features": alike.log_score(pooled[held_out], **quiet), "Logit": logit.scores}
within = {"siolib, households": households} | {name: fit.scores for name, fit in mixed.items()}
scores = pd.concat([sio.compare_fits(fits, test, **quiet) for fits in (without, within)])
assert scores.loc["siolib, features", "score"] > -1.105
assert scores.loc["siolib, households", "score"] > -0.47
assert scores["difference"].abs().max() < 0.03
save_table(scores, figures, "scores")
scores.round(3)

# %% [markdown]
# Differences are from the best model that has the same information, and errors allow for
# households. Knowing who is buying lifts the typical probability of the right brand from a third to
# nearly two thirds. Beside that, the choice between siolib and a logit matters little.
#
# ## What is a brand worth?
#
# Decisions do not show the scale of $c$, but dividing by the coefficient of price gives cents an
# ounce. Only differences between brands show, so we also set Dannon's value to zero.

# %% tags=["nbval-ignore-output"]
worth = households.coefficients(per="price", known={"dannon": 0})
worth = worth.loc[["yoplait", "weight", "hiland", "feature_feat"], ["median", "lower", "upper"]]
theirs = mixed["Mixed logit, constants"].coefficients
theirs = pd.concat([theirs[data.items] - theirs["dannon"], theirs[["price", "feat"]]])
worth["mixed logit"] = (theirs / -theirs["price"]).rename({"feat": "feature_feat"})
assert worth.loc["hiland", "upper"] < 0 < worth.loc[["yoplait", "feature_feat"], "lower"].min()
assert np.all(np.abs(worth["mixed logit"] - worth["median"]) < worth["upper"] - worth["lower"])
save_table(worth, figures, "willingness_to_pay")
worth.round(1)

# %% [markdown]
# The average household would pay between two and three cents more for Yoplait than for Dannon, and
# an advert does as much as a discount of about two cents.
#
# ## Do the fits behave like these shoppers?
#
# We simulate the held-out purchases from each fit, and compare statistics. Both get the market
# shares. Without $u_h$, households come out far more alike than they are.

# %%
with warnings.catch_warnings(action="ignore", category=sio.SiolibWarning):  # it has no groups
    checks = sio.check_fit(alike, test, **quiet)
plots.show(plots.checks(checks), figures, "checks_without_households")
assert set(checks.query("flagged")["check"]) == {"between groups"}

# %% [markdown]
# With $u_h$, nothing is flagged.

# %%
checks = sio.check_fit(households, test, **quiet)
plots.show(plots.checks(checks), figures, "checks_with_households")
assert not checks["flagged"].any()

# %% [markdown]
# ## Who gains when a price rises?
#
# An *elasticity* is the percentage change in a brand's sales when one price rises by 1 %. These are
# for the panel's own households, on the held-out shopping trips.

# %%
size = {"simulations": simulations, **quiet}
responses = sio.elasticities(households, test, "price", **size)
plots.show(plots.elasticities(responses), figures, "elasticities")
own = responses["changed"] == responses["item"]
assert responses.loc[own, "upper"].max() < 0 < responses.loc[~own, "mean"].min()

# %% [markdown]
# Yoplait's own elasticity is about −1.1. The fit without households makes it twice as large.

# %% tags=["nbval-ignore-output"]
naive = sio.elasticities(alike, pooled[held_out], "price", "yoplait", **size)
both = pd.concat({"features": naive, "households": responses}).droplevel(1)
both = both.query("changed == item == 'yoplait'")[["mean", "lower", "upper"]]
assert both.loc["features", "upper"] < both.loc["households", "lower"]
assert 1.7 < both.loc["features", "mean"] / both.loc["households", "mean"] < 2.5
save_table(both, figures, "own_elasticity")
both.round(2)

# %% [markdown]
# The reason is in the raw data. Households that like Yoplait also tend to find it cheaper, perhaps
# by their choice of shop or by coupons. A fit that pools them credits their loyalty to the price.
# Here is the slope of Yoplait's share on its premium over the rivals, measured both ways.

# %%
prices = data.features[..., 0]
rows = pd.DataFrame({"premium": prices[:, 0] - prices[:, 1:].mean(axis=1), "share": data.x[:, 0]})
usual = rows.groupby(data.groups).transform("mean")
between, inside = (np.polyfit(r["premium"], r["share"], 1)[0] for r in (usual, rows - usual))
assert between < 3 * inside < 0
print(f"For each cent: {between:.2f} between households, and {inside:.2f} within one.")

# %% [markdown]
# ## The price
#
# Yoplait sells at 10.7 cents an ounce on average. The data hold no costs, so **we assume a unit
# cost of 6 cents**, and that rivals keep their prices. Taking that cost off every price changes no
# choice, and turns `weight="price"` from revenue into profit.

# %%
margins = table.assign(feature_price=table["feature_price"] - unit_cost)
ask = {"plus": np.arange(-2, 5), "weight": "price", **size}
curves, (figure, axes) = {}, plots.panels()
for name, post, drop in ("households", households, {}), ("features", alike, {"group": None}):
    trips = sio.read_decisions(margins, columns=drop)[held_out]
    curve = sio.demand_curve(post, trips, "price", "yoplait", **ask).query("item == 'yoplait'")
    curves[name] = curve = curve.set_index("plus").filter(regex="mean|change")
    axes.plot(curve["change"], "o-", label=f"Fit with {name}", markersize=4)
    axes.fill_between(curve.index, curve["change_lower"], curve["change_upper"], alpha=0.25)
axes.axhline(0, color=plots.GREY, linewidth=0.8)
axes.set(xlabel="Change in Yoplait's price, in cents an ounce")
axes.set(ylabel="Change in profit, in cents for\neach ounce of yogurt sold")
axes.legend(frameon=False)
plots.show(figure, figures, "profit")

# %% [markdown]
# The bands are 90 % intervals. The fit that failed its check says to leave the price alone. The one
# that passed says to raise it.

# %% tags=["nbval-ignore-output"]
pooling, knowing = curves["features"].loc[2], curves["households"].loc[2]
if unit_cost == 6:
    assert pooling["change_upper"] < 0 < knowing["change_lower"]
    assert 0.15 < knowing["change"] / curves["households"].loc[0, "mean"] < 0.25
save_table(pd.concat(curves, names=["fit"]), figures, "profit")
curves["households"].round(2)

# %% [markdown]
# ## The answer, and its limits
#
# At a unit cost of 6 cents, try two cents more. Profit from these households rises by about a
# fifth, with an interval of about 14 to 26 %. A larger rise gains little more, is less certain,
# and takes the mean price past 12.7 cents, which only one recorded price in a hundred exceeds.
#
# - The cost is an assumption. Change `unit_cost` to see how much rests on it.
# - Only purchases were recorded, so nobody in the model can give up yogurt or buy less of it. That
#   flatters a price rise, and so does the assumption that loyalty lasts.
# - Prices were not set at random. Household effects remove much of the bias that we found, but not
#   that of a coupon on one trip. A trial in a few shops would settle it.
# - All households share one coefficient of price. A mixed logit can vary it, and at its best it
#   scores slightly better.
# - For one choice among several, siolib matches a logit and does not beat it. Its use is that the
#   same fit and questions serve [baskets](6_baskets.ipynb) and [any other LP](6_generators.ipynb).
