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
# # What will people pay for a shorter contract?
#
# A supplier of electricity would like to bind its customers for years. They may dislike that, and
# want a lower price in return. How much lower, and is it the same for everybody? In a survey, 361
# customers each chose up to twelve times among four imagined offers. We learn from those choices
# how their tastes are spread.
#
# This case study builds on [the chapter on choices](../12_context_and_choice.ipynb). The survey is
# from [Revelt and Train (2000)](../../docs/notation.md#bibliography). It is downloaded on first
# use, and [the manual](../../docs/data.md) has its terms.

# %% tags=["parameters"]
real = True  # small: False
logit_draws = [100, 1000]  # small: [20]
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
from helpers.cases import Stopwatch, heading
from helpers.drawings import cases as draw
from helpers.electricity import simulated_survey
from helpers.logits import mixed_logit
from helpers.tables import save_table

quiet = {"seed": seed, "progress": False}
seconds = Stopwatch()

# %% [markdown]
# An offer has a `price` in cents a kWh, and a `contract` of 0, 1 or 5 years, which costs a penalty
# to leave. Its supplier may be the `local` one or another well `known` firm. Some offers have rates
# `by_time` of day or `by_season`, and then their price is recorded as 0. Here is the first choice,
# in which the customer took the offer whose `quantity` is 1.

# %% tags=["nbval-ignore-output"]
table = sio.example("electricity") if real else simulated_survey()
data = sio.read_decisions(table)
table.head(4)

# %% [markdown]
# ## The model: coefficients for each person
#
# A choice solves $\max c_t \cdot x$ subject to $\sum_i x_i = 1$ and $x \ge 0$. Each person $h$ has
# coefficients $\beta_h$ of their own, which are called *random coefficients*. With $F_t$ for the
# four offers' features,
#
# $$c_t \sim N(F_t\, \beta_h,\ \Sigma), \qquad \beta_h \sim N(\beta, \Omega).$$
#
# The population has the mean tastes $\beta$, and $\Omega$ says how tastes vary and go together.
# This is a *mixed probit* for a *panel*, which is a record of several choices by each person. Three
# options say so, and all else is at its default.
#
# - `random` names the coefficients that vary. Here all do.
# - `intercepts=False`, since "offer 1" is only a place on a page, with no appeal of its own.
# - `signs` gives the sign of the price's coefficient. Under a normal law a few people would like
#   high prices, and the sign *folds* any such person back to the other side of zero, which gives a
#   *folded normal* law.
#
# Each person's last three choices are held out, to test the fit later.

# %% tags=["nbval-ignore-output"]
to_come = pd.Series(data.groups).groupby(data.groups).cumcount(ascending=False).to_numpy()
train, test = data[to_come >= 3], data[to_come < 3]

with seconds("siolib, own tastes"):
    post = sio.fit_posterior(
        train, random=data.feature_names, intercepts=False, signs={"price": -1}, **quiet
    )
print(heading(post))

# %% [markdown]
# ## Willingness to pay
#
# Divide a person's coefficient of `contract` by the size of their coefficient of `price`. The
# result is their *willingness to pay* for one more year of contract, in cents a kWh. A value of
# −0.2 means that they would pay 0.2 cents more to be rid of a year.
#
# Each row below is a quantile of that value over the population, with its posterior median and its
# 90 % credible interval. We give no mean, since a person who hardly minds the price has a ratio
# without bound.

# %% tags=["nbval-ignore-output"]
contract = post.tastes(per="price").loc["contract"]
save_table(contract, figures, "contract")
contract.round(2)

# %% [markdown]
# The figure draws those quantiles on the left. We know the population well: people differ far more
# than our doubt about any quantile. A person's nine choices also say something about their own
# value, and on the right is a line for each person's 90 % interval. These are wide, and the axis
# cuts off the longest.

# %% tags=["nbval-ignore-output"]
own = post.tastes(per="price", by_group=True).loc["contract"]
dislikes, likes = np.mean(own["upper"] < 0), np.mean(own["lower"] > 0)
print(f"The interval lies below 0 for {dislikes:.0%} of customers, and above 0 for {likes:.0%}.")
plots.show(draw.willingness_to_pay(contract, own), figures, "willingness_to_pay")

# %% jupyter={"source_hidden": true} tags=["check"]
# The fit converges, the spread dwarfs the doubt, and the quantiles are those of the answer.
middle = contract["median"]
assert post.converged
assert middle["75%"] - middle["25%"] > np.ptp(contract.loc["50%", ["lower", "upper"]])
if real:
    assert len(post.groups) == 361
    assert -0.7 < middle["25%"] < -0.5 < -0.26 < middle["50%"] < -0.2
    assert 0.25 < middle["share above 0"] < 0.33
    assert dislikes + likes < 0.5

# %% [markdown]
# ## Does it predict?
#
# First a predictive check of the matter at hand. We simulate the held-out choices many times, and
# count how often each length of contract is taken. `lower` and `upper` hold 90 % of the
# simulations.

# %% tags=["nbval-ignore-output"]
years = test.features[..., data.feature_names.index("contract")]
simulated = post.predict(test, draws=500, **quiet).draws
rows = {}
for length in 0, 1, 5:
    shares = np.mean(np.sum(simulated * (years == length), axis=2), axis=1)
    observed = np.mean(years[test.x > 0] == length)
    rows[length] = [observed, shares.mean(), *np.quantile(shares, [0.05, 0.95])]
taken = pd.DataFrame(rows, ["observed", "forecast", "lower", "upper"]).T.rename_axis("years")
save_table(taken, figures, "lengths")
taken.round(3)

# %% [markdown]
# Each forecast is within about three points of the real share. But contracts of one year were taken
# a little more often than the fit expects, so the first year may be minded less than the later
# ones.
#
# Next we compare models by their mean log score on the held-out choices, where higher is better.
# One rival gives everybody the same tastes. The other is the usual tool, a *mixed logit* by the
# package xlogit. Its coefficients vary by person too, **but its model has no correlations** between
# them. Like our fit, it predicts a person from their earlier choices. It integrates over tastes by
# simulation, and we give it 100 draws and then 1,000.

# %% tags=["nbval-ignore-output"]
with seconds("siolib, own tastes"):
    each = {"siolib, own tastes": post.log_score(test, **quiet)}
alike = sio.read_decisions(table, columns={"group": None})
with seconds("siolib, same tastes"):
    same = sio.fit_posterior(alike[to_come >= 3], intercepts=False, **quiet)
    each["siolib, same tastes"] = same.log_score(alike[to_come < 3], **quiet)
for draws in logit_draws:
    with seconds(name := f"Mixed logit, {draws} draws"):
        each[name] = mixed_logit(train, test, draws=draws, constants=False).scores

scores = sio.compare_fits(each, test)
save_table(scores, figures, "scores")
scores.round(3).join(pd.Series(seconds, name="CPU seconds").round(1))

# %% [markdown]
# Each `difference` is from the best model. All score the same choices, so it is known better than
# the scores themselves. The seconds are for fitting and scoring. Giving people their own tastes
# gains about 0.4 a choice. Our fit leads the mixed logit by about 0.06, which is several standard
# errors. The logit scores as well with 100 draws as with 1,000, and with 100 it is about as quick
# as siolib.

# %% jupyter={"source_hidden": true} tags=["check"]
# Both of our fits converge, and the scores are those of the text.
gaps = -scores["difference"]
assert same.converged
assert gaps["siolib, same tastes"] > 0.1
if real:
    logits = gaps.filter(like="logit")
    assert 0.35 < gaps["siolib, same tastes"] < 0.45
    assert logits.between(0.045, 0.075).all()
    assert np.all(logits > 3 * scores["difference_se"][logits.index])
    assert np.ptp(logits) < 0.01

# %% [markdown]
# ## The answer, and its limits
#
# The median customer would pay about 0.23 cents a kWh more for each year less of contract. That is
# over a cent to be rid of five years, on a price of 7 or 9. But a quarter would pay over 0.5 cents
# a year, and nearly three in ten *prefer* a long contract, perhaps because it also fixes the price.
# Nine choices are too few to tell which way most single customers lean.
#
# - These are stated choices among imagined offers. With real money, people may choose otherwise.
# - The population is taken to be normal, and each year of contract to count the same. The outer
#   quantiles lean on that, and on the few people who hardly mind the price.
# - The lead over xlogit is that of a richer model, and says nothing of probit against logit. Other
#   packages, such as Apollo, can correlate a logit's tastes too, and shared random terms can do so
#   in xlogit, as for [yogurt](1_yogurt.ipynb). We have run neither here.
#
# ## Exercises
#
# ### Exercise 1: which tastes go together?
#
# xlogit's model takes $\Omega$ to be diagonal. Find the correlations in our fit's $\Omega$, which
# is `post.draws["random_covariance"]`. Which are largest? Explain them from the way that the survey
# records a price.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# An offer whose rates vary has the price 0, so the coefficients of `by_time` and `by_season` stand
# for what its electricity costs. A person who minds a fixed price must mind those two as well, and
# the three are strongly correlated. So are `local` and `known`, since both are measured against an
# unknown supplier. A model with independent tastes can say neither.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
omega = post.draws["random_covariance"].mean(axis=(0, 1))
sd = np.sqrt(np.diag(omega))
together = pd.DataFrame(omega / np.outer(sd, sd), data.feature_names, data.feature_names)
if real:
    assert together.loc["price", ["by_time", "by_season"]].min() > 0.7
    assert together.loc["local", "known"] > 0.6
together.round(2)
