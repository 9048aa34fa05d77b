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
# # How do we get from logged plans to a risk-averse one?
#
# Each week a furniture plant's planner looks at that week's margins, and picks the most profitable
# plan that the stocks allow. The plans were logged, and the margins were not. Now a contract
# requires next week's plan in advance, before its margins are known, and the owner fears a bad week
# more than she values a good one. We learn the margins' law from the log, and plan against it.
#
# The plant is simulated, so that the new plan can be judged by the true law. This case study builds
# on [the Gaussian family](../14_gaussian_family.ipynb). Planning against a learned law of the
# objective follows [Hudson, Charlin and Frejinger (2026)](../../docs/notation.md#bibliography).

# %% tags=["parameters"]
weeks = 500  # small: 200
draws = 4000  # small: 500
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
from scipy import sparse
from scipy.optimize import linprog

import siolib as sio
from helpers import plots
from helpers.tables import save_table

rng = np.random.default_rng(seed)
quiet = {"seed": seed, "progress": False}

# %% [markdown]
# ## The log
#
# In week $t$ the planner solves $\max c_t \cdot x$ subject to $A x \le b_t$ and $0 \le x \le u_t$.
# The rows of $A$ are the wood, labour and finishing that one unit of each product takes. The stocks
# are $b_t$, and the orders $u_t$. The margins $c_t$ are normal, in dollars. Desks earn the most on
# average, and vary the most by far.

# %%
products = ["chairs", "tables", "desks", "shelves", "stools"]
uses = np.array([[3, 7, 8, 5, 2], [4, 5, 9, 3, 2], [1, 2, 2, 3, 1]])
mean = np.array([45, 80, 125, 60, 25])
sd = np.array([6, 12, 50, 9, 4])

stocks = rng.uniform([60, 60, 20], [160, 160, 60], (weeks, 3))
programs = sio.LinearPrograms(uses, stocks, bounds=(0, rng.uniform(5, 20, (weeks, 5))))
log = sio.Decisions(programs, programs.solve(rng.normal(mean, sd, (weeks, 5))), items=products)

# %% [markdown]
# ## Margins in dollars
#
# We fit the Gaussian family to all but the last 50 weeks, and check it on those. Plans do not show
# the scale of the margins, so one must be known: the accounts say that a chair earns \$45 on
# average. `objectives` then draws next week's margins in dollars. Its draws hold both the scatter
# from week to week and the doubt that the log leaves.

# %% tags=["nbval-ignore-output"]
post = sio.fit_posterior(log[:-50], **quiet)
assert post.converged
assert not sio.check_fit(post, log[-50:], **quiet)["flagged"].any()

stock, orders = np.array([120, 130, 40]), 15
next_week = sio.LinearPrograms(uses, stock, bounds=(0, orders))
c = post.objectives(next_week, draws=draws, known={"chairs": 45}, seed=seed)[:, 0]

margins = {"mean": c.mean(axis=0), "true mean": mean, "sd": c.std(axis=0), "true sd": sd}
pd.DataFrame(margins, products).round()

# %% [markdown]
# ## The risk-averse plan
#
# The *conditional value at risk* (CVaR) of a plan is its mean profit in the worst share $a$ of
# weeks. Over $S$ draws $c_s$ of the margins, the plan with the best CVaR solves a linear program
# ([Rockafellar and Uryasev 2000](../../docs/notation.md#bibliography)):
#
# $$\max_{x,\, v,\, z}\ v - \frac{1}{a S} \sum_s z_s \quad \text{subject to} \quad
# z_s \ge v - c_s \cdot x, \quad z_s \ge 0, \quad A x \le b, \quad 0 \le x \le u.$$
#
# At the optimum, $v$ is the profit below which a week counts as one of the worst, and $z_s$ is how
# far draw $s$ falls short of it.


# %% tags=["nbval-ignore-output"]
def best_cvar(c, share):
    """The plan with the highest mean profit over the worst `share` of the rows of c."""
    S, n = c.shape
    loss = np.concatenate([np.zeros(n), [-1], np.full(S, 1 / (share * S))])
    rows = sparse.bmat([[-c, np.ones((S, 1)), -sparse.eye(S)], [uses, None, None]])
    bounds = [(0, orders)] * n + [(None, None)] + [(0, None)] * S
    return linprog(loss, rows, np.append(np.zeros(S), stock), bounds=bounds).x[:n]


plans = {"best mean": next_week.solve(c.mean(axis=0))[0], "best CVaR": best_cvar(c, 0.1)}
pd.DataFrame(plans, products).round(1)

# %% [markdown]
# The plan with the best mean stakes the week on desks. The risk-averse one makes few of them. We
# judge both on new weeks from the true law, beside the plan of an owner who knew that law.

# %% tags=["nbval-ignore-output"]
plans["best CVaR, true law"] = best_cvar(rng.normal(mean, sd, (draws, 5)), 0.1)
future = rng.normal(mean, sd, (100_000, 5))
profits = pd.DataFrame({name: future @ x for name, x in plans.items()})

worst = profits[profits < profits.quantile(0.1)].mean()
results = pd.DataFrame({"mean profit": profits.mean(), "in the worst tenth": worst})
save_table(results.rename_axis("plan"), figures, "plans")
results.round()

# %% jupyter={"source_hidden": true} tags=["drawing"]
# Drawing: the law of each plan's profit.
figure, axes = plots.panels()
for k, name in enumerate(["best mean", "best CVaR"]):
    style = {"color": plots.colour(k), "alpha": 0.6, "label": f"The plan with the {name}"}
    axes.hist(profits[name], np.arange(0, 3500, 40), density=True, **style)
    axes.axvline(worst[name], color=plots.colour(k), linestyle="--")
axes.set(xlabel="A week's profit, in dollars. Dashes mark the mean of the worst tenth.")
axes.set(ylabel="Density", yticks=[])
axes.legend(frameon=False)
plots.show(figure, figures, "profits")

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the numbers of the answer below.
bold, careful, informed = results.to_numpy()
assert plans["best CVaR"][2] < plans["best mean"][2] / 2
assert careful[1] > bold[1]
if weeks >= 500:
    assert 0.07 < 1 - careful[0] / bold[0] < 0.15
    assert careful[1] > 1.7 * bold[1]
    assert careful[1] > 0.95 * informed[1]

# %% [markdown]
# ## The answer, and its limits
#
# The risk-averse plan gives up about a tenth of the mean profit, and earns about twice as much in a
# bad week. There it comes within a few per cent of the plan that knew the true law.
#
# - The plan itself needs no known margin, since scaling all margins changes no best plan. The
#   dollars do.
# - The log shows how margins vary against each other. A slump that scaled them all alike would
#   change no logged plan, so the log cannot reveal that risk.
# - The planner is taken to have known each week's margins. Otherwise we learn the law of her
#   forecasts, which vary less.
#
# ### Exercise 1: how much caution?
#
# Find the plans for the worst 5 %, 25 %, 50 % and 100 % of weeks. Which plan must the last one be?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The mean over the worst 100 % of weeks is the mean, so the last is the plan with the best mean. As
# the share shrinks, desks give way to products with steadier margins.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
frontier = pd.DataFrame({share: best_cvar(c, share) for share in (0.05, 0.25, 0.5, 1)}, products)
assert np.allclose(frontier[1], plans["best mean"], atol=1e-6)
assert frontier.loc["desks"].round(6).is_monotonic_increasing
frontier.round(1)
