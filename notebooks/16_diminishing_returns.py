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
# # If people worked less, where would the hours go? (beyond the paper)
#
# A day is a budget of 24 hours. Someone with a linear objective would spend all of it on the one
# activity that they value most, and real people mix several. Here we see why no linear objective
# explains a mixture, and repair the model with one idea: the more you have of a thing, the less
# the next unit is worth. Then we fit diaries, and cap the working day at six hours.
#
# You need the [cone of a decision](02_model.ipynb) and
# [the Gaussian family](14_gaussian_family.ipynb). The data are real, and are downloaded on first
# use: an experiment by [Choi and others (2014)](../docs/notation.md#bibliography), and the diaries
# of [Calastri and others (2020)](../docs/notation.md#bibliography).

# %% tags=["parameters"]
real = True  # small: False
cap = 6
chains = 4  # small: 1
draws = None  # small: 30
simulations = 100_000  # small: 4000
seed = 0
figures = ""

# %%
import sys
from pathlib import Path

# The book's drawing code and baselines are in notebooks/helpers, wherever this was opened.
sys.path += [str(folder / "notebooks") for folder in (Path.cwd(), *Path.cwd().parents)]

# %%
import warnings

import numpy as np
import pandas as pd
from scipy.stats import norm

import siolib as sio
from helpers import plots
from helpers.drawings import diminishing as drawings
from helpers.mdcev import fit_mdcev
from helpers.simulated_days import simulated_diaries, simulated_lines
from helpers.tables import save_table
from siolib.studies.time_use import as_days, budget_lines, diaries

warnings.showwarning = lambda message, *_: print(f"Warning: {message}")
rng, quiet = np.random.default_rng(seed), {"seed": seed, "progress": False}

# %% [markdown]
# ## One budget line
#
# In the experiment, people divided points between two accounts, of which a coin toss chose one to
# be paid. They picked a point $x$ on a line $p \cdot x = 1$, where $p$ holds the accounts' prices.
# Take a choice that has some of both, although account 1 is much dearer. Which linear objectives
# lead to it?

# %% tags=["nbval-ignore-output"]
lines = budget_lines() if real else simulated_lines()
is_mixed = (lines["x1"] > 0) & (lines["x2"] > 0)
first = lines[is_mixed].query("most2 > 1.5 * most1").iloc[0]
x, p = first[["x1", "x2"]].to_numpy(), 1 / first[["most1", "most2"]].to_numpy()
x = x / (p @ x)  # the record is rounded, and so lies a little off its line

optima = sio.LinearPrograms(A_eq=[p], b_eq=[1]).solve(rng.standard_normal((10_000, 2)))
print(f"People mix the accounts in {is_mixed.mean():.0%} of their choices, such as {x.round(1)}.")
print("10,000 random objectives lead to", np.unique(optima.round(1), axis=0).tolist())

# %% [markdown]
# A linear objective $c$ puts everything into the account with the larger $c_i / p_i$. It allows a
# mixture only at an exact tie, $c = \lambda p$. So the cone of a mixture is *flat*: it is a line in
# the plane of objectives, and a random $c$ lands on it with probability zero. Worse, every mixture
# has that same cone, so even a tie would not say why this one was chosen.
#
# ## What the cone becomes
#
# An item's *marginal utility* is the worth of one more unit. Let $c_i$ be that of item $i$'s first
# unit, and let it fall to
#
# $$c_i - g_i(x_i), \qquad g_i(x_i) = q_i \log(1 + x_i / \gamma_i)$$
#
# at the amount $x_i$. The number $q_i > 0$ says how fast it falls, and $\gamma_i > 0$ beyond what
# amount the fall slows down. The objective is now concave, with the gradient $c - g(x)$. So the
# [KKT conditions](02_model.ipynb) still decide which $x$ is optimal, with that gradient in place
# of $c$:
#
# $$x \text{ is optimal} \iff c - g(x) \text{ lies in the normal cone at } x.$$
#
# Each decision keeps its cone, *shifted* by its own $g(x)$. To solve the program, let $\lambda$ be
# the budget's multiplier, which is the marginal utility of money. Buy each item until its own
# marginal utility falls to $\lambda p_i$. That is
# $x_i = \gamma_i (e^{(c_i - \lambda p_i) / q_i} - 1)$, or zero if this is negative. Then adjust
# $\lambda$ until the budget is just spent.


# %%
def g(x, q, gamma):
    return q * np.log1p(x / gamma)


def best(c, p, q, gamma):
    """The optimum on p·x = 1 for each row of c, by bisection on λ, the worth of money."""
    low, high = (c - g(1 / p, q, gamma)) / p, c / p
    low, high = low.max(axis=1, keepdims=True), high.max(axis=1, keepdims=True)
    for _ in range(50):
        worth = (low + high) / 2
        x = gamma * np.expm1(np.maximum(c - worth * p, 0) / q)
        is_over = (x @ p > 1)[:, None]
        low, high = np.where(is_over, worth, low), np.where(is_over, high, worth)
    return x


q, gamma = 1.0, 20.0  # for the drawing; a fit learns them

# %% jupyter={"source_hidden": true} tags=["drawing"]
plots.show(drawings.shifted_cones(x, p, lambda x: g(x, q, gamma)), figures, "cones")

# %% [markdown]
# Each decision on the left has the colour of the objectives that lead to it. In the middle, the two
# ends of the budget line share the whole plane, and all mixtures crowd onto the border. On the
# right the shifts have pulled the two halves apart. The band between them is filled by lines, one
# for each mixture. A random $c$ often lands in the band, and the line that it hits picks the
# mixture.

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: people mix and linear objectives do not. The shifted cone leads to the choice.
assert is_mixed.mean() > 0.9
assert np.all(np.count_nonzero(optima > 1e-9, axis=1) == 1)
on_the_line = g(x, q, gamma) + np.outer([-1, 0, 2], p / np.linalg.norm(p))
assert np.allclose(best(on_the_line, p, q, gamma), x)
assert not np.isclose(best(on_the_line + np.array([0.1, 0]), p, q, gamma), x).any()

# %% [markdown]
# ## The likelihood of a mixture
#
# One line still has probability zero, as any exact quantity should. What it has is a *density*.
# Let $z$ be the unit vector along the budget line, so that $z \cdot p = 0$. The mixture $x$ is
# chosen when $z \cdot c = z \cdot g(x)$. If $c \sim N(\mu, I)$, then $z \cdot c$ is normal, and a
# change of variables gives the density per unit of the budget line's length:
#
# $$f(x) = \varphi\big(z \cdot (g(x) - \mu)\big) \; \sum_i z_i^2 \frac{q_i}{\gamma_i + x_i}.$$
#
# Here $\varphi$ is the standard normal density. The sum is the *Jacobian*, which says how fast the
# lines in the band move as $x$ does. We check the formula against the solver.


# %% tags=["nbval-ignore-output"]
def density(x, mu, p, q, gamma):
    z = np.array([p[1], -p[0]]) / np.linalg.norm(p)
    gap = (g(x, q, gamma) - mu) @ z
    jacobian = (q / (gamma + x)) @ z**2
    return norm.pdf(gap) * jacobian


mu, length = np.array([2.0, 1.5]), np.linalg.norm(1 / p)
steps = (np.arange(1000) + 0.5) / 1000
points = np.column_stack([steps, 1 - steps]) / p
by_formula = length * density(points, mu, p, q, gamma).mean()
by_solver = np.all(best(rng.normal(mu, 1, (50_000, 2)), p, q, gamma) > 1e-9, axis=1).mean()
print(f"The chance of a mixture: {by_formula:.2f} by the formula, {by_solver:.2f} by the solver")
assert abs(by_formula - by_solver) < 0.01

# %% [markdown]
# The same holds under any linear constraints. A decision lies inside one *face* of the feasible
# set: a vertex, an edge, or something larger. Let the columns of $Z$ be an orthonormal basis of
# that face. The likelihood is the density of $c$ integrated over the shifted cone, times
# $\det\big(Z^\top \mathrm{diag}(q / (\gamma + x))\, Z\big)$. At a vertex there is no $Z$, and it is
# the probability of a cone, as before.
#
# ## Days
#
# The diaries have 2,826 days of 447 people, in twelve activities.

# %% tags=["nbval-ignore-output"]
table = diaries() if real else simulated_diaries(best)
table.head(3).round(1)

# %% [markdown]
# A day's program is $\sum_i x_i = 24$ and $x \ge 0$. We take $c$ to be normal with any covariance,
# and let its mean depend on whether it is a weekend and whether the person works full time. A
# random quarter of the *people* is kept out of the fit.

# %% tags=["nbval-ignore-output"]
people = table["person"].unique()
unseen = np.random.default_rng(seed).choice(people, len(people) // 4, replace=False)
is_unseen = table["person"].isin(unseen)
train, test = as_days(table[~is_unseen]), as_days(table[is_unseen])
post = sio.fit_posterior(train, returns="diminishing", chains=chains, draws=draws, **quiet)
assert post.converged or draws is not None

q_hat, gamma_hat = (np.median(post.draws[name], axis=(0, 1)) for name in ("q", "gamma"))
sd = np.median(post.draws["covariance"], axis=(0, 1)).diagonal() ** 0.5
pd.DataFrame({"sd of c": sd, "q": q_hat, "γ, in hours": gamma_hat}, train.items).round(2)

# %% [markdown]
# These are posterior medians, from the default fit. Work and home have a $\gamma$ of over a day, so
# their marginal utilities fall along nearly straight lines. Home's falls fast, and its first hour's
# worth varies the most from day to day.
#
# ## Does it predict?
#
# The usual model of such data is *MDCEV*, the multiple discrete-continuous extreme value model of
# [Bhat (2008)](../docs/notation.md#bibliography). With one budget of hours, its *gamma profile* is
# our model with every $q_i = 1$, and with independent Gumbel tastes of one scale in place of normal
# ones. That gives its likelihood a closed form. We maximise it with the same covariates and a free
# scale. It has no *outside good*, an activity that every day must include, because the diaries
# have none: some days are spent wholly away from home.
#
# The log score is now the mean log density of an unseen person's day, and higher is better. Both
# densities are per unit of the face's own area, in hours (see Exercise 2). One person's days are
# alike, so the standard errors count people and not days.

# %% tags=["nbval-ignore-output"]
mdcev = fit_mdcev(train)
each = {"siolib": post.log_score(test, **quiet), "MDCEV": mdcev.log_score(test)}
scores = sio.compare_fits(each, as_days(table[is_unseen], by_person=True)).loc[list(each)]
save_table(scores, figures, "scores")
scores.round(3)

# %% [markdown]
# Where does the difference come from? We split it by the number of activities in the day, where 5
# stands for five or more.

# %% tags=["nbval-ignore-output"]
gain = pd.Series(each["siolib"] - each["MDCEV"])
activities = pd.Series(np.count_nonzero(test.x, axis=1), name="activities").clip(upper=5)
by_size = gain.groupby(activities).agg(days="size", gain="mean")
save_table(by_size, figures, "gains")
by_size.round(2)

# %% [markdown]
# ## A cap on working hours
#
# MDCEV's closed form holds for one budget and no upper bounds, so it has no likelihood for a capped
# day. For us a cap is one more constraint, in a fit or in a forecast. `what_if` draws tastes from
# the fit, and solves each day with and without the cap. We ask about the weekdays of people who
# work full time.

# %% tags=["nbval-ignore-output"]
weekdays = as_days(table[is_unseen].query("full_time == 1 and weekend == 0"))
shorter = {"cap": sio.Change("upper", "work", to=cap)}
one = weekdays[:1]  # they all have the same program and context
answer = sio.what_if(post, one, shorter, simulations=simulations, **quiet)
before, after = (rows.set_index("item") for _, rows in answer.groupby("scenario", sort=False))
hours = pd.DataFrame({"diaries": weekdays.x.mean(axis=0), "forecast": before["mean"]})
hours = hours.join(after[["change", "change_lower", "change_upper"]]).sort_values("change")
save_table(hours, figures, "cap")
hours.round(2)

# %% jupyter={"source_hidden": true} tags=["drawing"]
plots.show(drawings.capped(hours, cap), figures, "cap")

# %% [markdown]
# The left panel checks the forecast where we can, on days without a cap. It is within an hour for
# each activity, but has too little work, and too much of the short activities. The right panel is
# what the cap changes. Its bars sum to zero, since the day still has 24 hours.

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the scores, the cap, and the numbers of the answer below.
lead, error = -scores.loc["MDCEV", "difference"], scores.loc["MDCEV", "difference_se"]
freed = -hours.loc["work", "change"]
shares = hours["change"].drop("work") / freed
assert abs(shares.sum() - 1) < 0.01
assert shares.min() > -0.01
if real:
    home, work = test.items.index("home"), test.items.index("work")
    assert (len(table), len(people), table["home"].min()) == (2826, 447, 0)
    assert min(gamma_hat[[home, work]]) > 24
    assert sd.argmax() == np.argmax(q_hat) == home
    assert 3 * error < lead
    assert 0.2 < lead < 0.3
    assert np.all(test.x[activities == 1, home] == 24)
    assert 0.65 < gain[activities == 1].sum() / gain.sum() < 0.95
    assert 0.15 < np.mean(activities == 1) < 0.25
    assert by_size.loc[2, "gain"] < -0.5
    assert 1.55 < freed < 1.85
    assert 0.65 < shares[["travel", "exercise", "leisure"]].sum() < 0.8
    assert shares["home"] < 0.1
    assert round(np.maximum(weekdays.x[:, work] - cap, 0).mean(), 1) == 1.4

# %% [markdown]
# ## The answer, and its limits
#
# By this fit, a cap of six hours frees about 1.7 hours of a full-time worker's average weekday.
# Some 70 % of that goes to travel, exercise and leisure, and under a tenth is spent at home. The
# fit puts time at home down to a taste that varies widely from day to day, which a cap leaves
# alone. It predicts unseen people's days better than MDCEV does, by about 0.25 in log score and by
# more than three standard errors.
#
# - **The diaries record no cap**, so where the hours go rests on the model. MDCEV's tastes would
#   send most of them home (Exercise 3). The intervals leave out this doubt, and a better score on
#   uncapped days does not settle it.
# - The fit overstates the hours freed. The unseen people worked 1.4 hours beyond the cap on
#   average. Nor does it know that travel serves the other activities, and may fall with work.
# - Most of the lead comes from the fifth of the days that are spent wholly at home. MDCEV wins on
#   the few days with just two activities. Its extensions with correlated tastes were not tried.
# - The fit takes one person's days to be independent, so its intervals are too narrow. `groups`
#   would give each person their own tastes.
#
# ## Exercises
#
# ### Exercise 1: when is an end of the line chosen?
#
# On the budget line above, with $c \sim N(\mu, I)$, find the probability that everything goes into
# account 1. What happens to the chance of a mixture as $q$ shrinks to zero?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Let $z$ point towards that end, $e = (1 / p_1, 0)$. It is chosen when a step back gains nothing,
# that is when $z \cdot (c - g(e)) \ge 0$. So its probability is $\Phi(z \cdot (\mu - g(e)))$, where
# $\Phi$ is the standard normal distribution function. As $q$ shrinks, so does $g$. The band
# closes, and we are back at the linear model, which never mixes.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
z, tastes = np.array([p[1], -p[0]]) / np.linalg.norm(p), rng.normal(mu, 1, (50_000, 2))
chance = norm.cdf(z @ (mu - g(np.array([1 / p[0], 0]), q, gamma)))
simulated = np.mean(best(tastes, p, q, gamma)[:, 1] < 1e-9)
mixed = np.all(best(tastes, p, q / 1000, gamma) > 1e-6, axis=1).mean()
print(f"All in account 1: {chance:.3f} by the formula, and {simulated:.3f} by the solver.")
print(f"With a thousandth of q, {mixed:.1%} of the choices are mixtures.")
assert abs(simulated - chance) < 0.01
assert mixed < 0.005

# %% [markdown]
# ### Exercise 2: a density per unit of what?
#
# A day with $M$ activities is fixed by $M - 1$ of its amounts, and MDCEV's density is usually given
# per unit of those. Ours is per unit of the face's own area. By what factor do they differ? Which
# model would gain if we forgot, and by how much on a day with four activities?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Raising one of the $M - 1$ amounts lowers the last, so the face has the edges $e_i - e_M$. Their
# matrix of inner products is $I + \mathbf{1}\mathbf{1}^\top$, whose determinant is $M$. The face is
# therefore $\sqrt{M}$ times as large as the range of those amounts, and a density on it is smaller
# by that factor. Forgetting would give MDCEV $\log \sqrt{4} = 0.69$ for nothing.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
for M in range(2, 7):
    edges = np.eye(M)[:-1] - np.eye(M)[-1]
    factor = np.sqrt(np.linalg.det(edges @ edges.T))
    print(f"{M} activities: a factor of {factor:.2f}, whose log is {np.log(factor):.2f}")
    assert np.isclose(factor, np.sqrt(M))

# %% [markdown]
# ### Exercise 3: how much of the answer is the model's?
#
# MDCEV cannot score a capped day, but we can hand its tastes to our own solver. Draw them for a
# full-time worker's weekday, and use `best` to find where the freed hours go. What share is spent
# at home?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The objective is concave, so a day that broke the cap now works exactly up to it, and shares the
# other hours among the other activities. About 70 % of the freed time is then spent at home,
# against under 10 % in our fit. An extra hour goes to the activities in use in proportion to
# $(\gamma_i + x_i) / q_i$. MDCEV has one $q$ for all, so the longest activity gains most. Our fit
# gives home a large $q$. Only days under a real cap could say which is right.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
items = np.array(test.items)
n, is_other = len(items), items != "work"
tastes = rng.gumbel(np.array([1, 0, 1]) @ mdcev.effects, mdcev.scale, (10_000, n))
free = best(tastes, np.full(n, 1 / 24), 1, mdcev.gamma)
long_days = np.ix_(free[:, test.items.index("work")] > cap, is_other)
rest = best(tastes[long_days], np.full(n - 1, 1 / (24 - cap)), 1, mdcev.gamma[is_other])
gained = pd.Series(np.mean(rest - free[long_days], axis=0), items[is_other])
both = pd.DataFrame({"MDCEV": gained / gained.sum(), "siolib": shares})
assert gained.idxmax() == "home"
if real:
    assert 0.65 < both.loc["home", "MDCEV"] < 0.77
both.sort_values("MDCEV", ascending=False).rename_axis("Share of the freed time").round(2)
