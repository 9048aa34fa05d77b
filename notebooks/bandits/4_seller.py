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
# # What does a seller gain by reading the basket?
#
# A seller wants to find the prices that earn most, and can learn only by trying them. Each sale
# shows a profit, but it also shows what the customer bought. This chapter joins the two halves of
# the book, to see how much that second piece of news is worth.
#
# Each round the seller shows one of 50 price lists $a$. A customer with a random objective $c$
# chooses a *basket* $x$, by solving
#
# $$\max\ c \cdot x \quad \text{subject to} \quad a \cdot x \le 5, \quad 0 \le x \le 1,$$
#
# and the seller earns $(a - \text{cost}) \cdot x$. The symbols are
# [the book's](../../docs/notation.md). There are two ways to learn.
#
# - **Profit alone.** Treat each price list as an arm of [a bandit](1_hidden_features.ipynb), with
#   its prices as observed features. The policy GCL-PSMC draws every list's mean profit from its
#   posterior, and shows the list with the best draw. Its latent features take up what is not linear
#   in price.
# - **The whole basket.** A basket puts $c$ in its [normal cone](../02_model.ipynb), the set of
#   objectives under which it is optimal. Draw the law of $c$ from
#   [its posterior](../05_posterior_sampling.ipynb), and show the list that earns most under that
#   law.
#
# Both are posterior sampling, also called *Thompson sampling*. They differ in what they learn from.

# %% tags=["parameters"]
T = 500  # small: 150
trials = 30  # small: 2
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
from helpers.bandits.contests import latent, priors_like, regrets, standings, tuned_peers
from helpers.bandits.market import Market
from helpers.bandits.seller import BasketSeller
from helpers.tables import save_table

BASKET, PROFIT = "Thompson on baskets", "GCL-PSMC on profit"
KINDS = {
    "Spenders": {"saving": False},
    "Savers": {"saving": True},
    "Two camps of savers": {"saving": True, "camps": 2},
}


def setting(kind, number, pilot=False):
    rng = np.random.default_rng([seed, pilot, number])
    market = Market.random(rng, **KINDS[kind])
    customers = market.customers(rng, T)
    return market, customers, market.world(rng, customers)


# %% [markdown]
# ## Three kinds of market
#
# There are four goods. *Spenders* have no other use for their budget. *Savers* value the money that
# they keep, as a fifth item with price 1, so a high price loses the sale. In both markets, $c$
# scatters around one mean direction by the vMF law, with the concentration
# $\kappa = 100$. That is the family that the basket seller assumes. With *two camps* of unrelated
# tastes, its model is wrong.
#
# Each dot below is a price list in one market. It sets the list's expected profit against the best
# linear fit in prices. Where dots leave the dotted line, prices alone do not predict profit, and a
# bandit needs its latent features.

# %% jupyter={"source_hidden": true} tags=["drawing"]
# Draw each list's expected profit against its linear fit.
figure, axes = plots.panels(3, height=3)
for panel, kind in zip(axes, KINDS, strict=True):
    *_, world = setting(kind, 0)
    linear = world.features @ np.linalg.lstsq(world.features, world.expected)[0]
    panel.plot(linear, world.expected, "o", markersize=4)
    panel.axline((linear[0], linear[0]), slope=1, ls=":", color=plots.GREY)
    panel.set(title=kind, xlabel="Best linear fit in prices")
axes[0].set_ylabel("Expected profit")
plots.show(figure, figures, "markets")

# %% [markdown]
# ## Is the seller's chain the posterior?
#
# The basket seller cannot afford a fresh fit in every round. It keeps one Markov chain running, and
# takes in one basket at a time. After the last, its draws should match those of `fit_posterior` on
# the same baskets. The table has the mean and standard deviation of each entry of the mean
# direction $\mu$, from both, after the diagnostics of the fresh fit's chains. They agree.

# %% tags=["nbval-ignore-output"]
market, customers, _ = setting("Savers", 0)
seller = BasketSeller(market.shop, seed=seed)
programs = market.shop.programs(market.shop.prices[seller.play(customers[:100])])
post = sio.fit_posterior(
    sio.Decisions(programs, programs.solve(customers[:100])),
    family="vmf",
    seed=seed,
    progress=False,
)
ours = []
for _ in range(1000):
    seller.move()
    ours.append(seller.mu.copy())
table = post.summary().iloc[:5][["r_hat", "ess", "mean", "sd"]]
table = table.assign(seller_mean=np.mean(ours, axis=0), seller_sd=np.std(ours, axis=0))
table.round(3)

# %% jupyter={"source_hidden": true} tags=["check"]
# The seller's chain has the means and the spreads of a fresh fit.
assert post.converged
assert np.all(np.abs(table["seller_mean"] - table["mean"]) < 0.4 * table["sd"])
assert np.allclose(table["seller_sd"], table["sd"], rtol=0.3)

# %% [markdown]
# ## The comparison
#
# We add the *peers* of [the comparison of bandits](3_comparison.ipynb), which also see profit
# alone. In their names, `x` stands for the prices and `e` for an intercept for each list. With
# `average=2`, GCL-PSMC averages two draws, and so explores less. Every policy meets the same 500
# customers, in each of 30 markets of each kind. Those that see profit alone are helped by *pilot*
# markets of the same kind, which tune the peers and set GCL-PSMC's priors. The basket seller keeps
# the vMF family's usual prior. *Regret* is the expected profit lost beside the best list.


# %%
def contest(kind):
    pilots = [setting(kind, number, pilot=True)[-1] for number in range(2 * trials)]
    markets, customers, worlds = zip(*(setting(kind, k) for k in range(trials)), strict=True)
    priors = priors_like(pilots)
    players = {
        BASKET: lambda _, k: BasketSeller(markets[k].shop, seed=k).play(customers[k]),
        PROFIT: latent(priors=priors),
        f"{PROFIT}, average=2": latent(priors=priors, average=2),
    }
    return regrets(players | tuned_peers(pilots), worlds)


curves = {kind: contest(kind) for kind in KINDS}

# %% [markdown]
# `ratio` is the basket seller's regret over each policy's, so below 1 it wins. `lower` and `upper`
# are a 95 % interval over markets. `at the end` is the regret per round in the last fifth.

# %% tags=["nbval-ignore-output"]
tables = {kind: standings(own, BASKET) for kind, own in curves.items()}
for kind, own in curves.items():
    late = pd.DataFrame({name: np.diff(c)[:, -T // 5 :].mean(axis=1) for name, c in own.items()})
    tables[kind]["at the end"], tables[kind]["at the end se"] = late.mean(), late.sem()
table = pd.concat(tables, names=["customers"])
save_table(table.assign(markets=trials, rounds=T), figures, "regret")
table.round(3)

# %% jupyter={"source_hidden": true} tags=["check"]
# The basket seller beats GCL-PSMC. It beats every peer, and GCL-PSMC is never second.
assert table.xs(PROFIT, level=1)["ratio"].max() < (0.3 if trials >= 30 else 1)
if trials >= 30:
    assert table.drop(BASKET, level=1)["upper"].max() < 1
    assert all(own["regret"].drop(BASKET).idxmin() != PROFIT for own in tables.values())

# %% jupyter={"source_hidden": true} tags=["drawing"]
# Draw the regret of four policies in each kind of market.
figure, axes = plots.panels(3, height=3.6)
shown = [BASKET, PROFIT, "LinUCB on [x; e]", "LinUCB on x"]
for panel, (kind, own) in zip(axes, curves.items(), strict=True):
    for name in shown:
        plots.band(panel, np.arange(1, T + 1), own[name], name)
    panel.set(title=kind, xlabel="Round")
axes[0].set_ylabel("Regret")
figure.legend(*panel.get_legend_handles_labels(), frameon=False, loc="outside lower center", ncol=4)
plots.show(figure, figures, "regret")

# %% [markdown]
# The figure shows the regret so far, with a band of one standard error. The flatter a curve, the
# nearer that policy has come to the best list. It leaves out tuned UCB1, which in both markets of
# savers has the least regret of the policies that see profit alone.
#
# ## The answer, and its limits
#
# Reading the basket removes about four fifths of the regret of GCL-PSMC on profit alone. It also
# beats every tuned peer, in all three kinds of market. A profit is one noisy number about one list,
# and a basket bears on all of them.
#
# Among the policies that see profit alone, GCL-PSMC is not the best. With spenders, profit is
# nearly linear in prices, and linear policies do at least as well, though `average=2` is level with
# them. With savers, the noise is large beside the gaps between lists, and GCL-PSMC is still
# exploring when the rounds run out.
#
# - The basket seller is told the customers' program and budget. The others need to know neither.
# - With two camps its law is wrong, so it can settle on a list that is not the best. It still wins
#   here, but a policy that learns each list's profit may overtake it in a much longer run.
# - Its rounds cost more, and their cost grows with a long history. Its chain is warm-started and
#   short, so its draws are not exact.
# - Customers do not react to past prices, and expected profits are averages over 20,000 of them.
#
# ## Notes on the paper
#
# This problem is our own. It joins the posterior of
# [Birge, Li and Sun](../../docs/notation.md#bibliography) to the policy of
# [Xu, Xie and Lui](../../docs/notation.md#bibliography), and tests no claim of either.

# %% [markdown]
# ## Exercises
#
# ### Exercise 1: the cost of a linear model
#
# Suppose that a policy learned the best linear fit of profit in prices exactly, and then always
# showed the list that this fit ranks first. What share of the best list's profit would it lose, in
# each kind of market?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# It loses the gap between the best list and the fit's favourite, in every round and for ever. So
# its regret grows along a straight line, however long it learns. The table has the mean share lost,
# and its standard error over markets. Latent features, or an intercept for each list, remove that
# floor, at the price of more to learn.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
lost = {kind: [] for kind in KINDS}
for kind, shares in lost.items():
    for number in range(trials):
        *_, world = setting(kind, number)
        linear = world.features @ np.linalg.lstsq(world.features, world.expected)[0]
        shares.append(1 - world.expected[linear.argmax()] / world.expected.max())
lost = pd.DataFrame(lost).agg(["mean", "sem"]).T
assert trials < 30 or lost.loc["Savers", "mean"] > 0
lost.round(3)
