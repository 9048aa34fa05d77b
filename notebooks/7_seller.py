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
# # What does a seller gain by reading the basket?
#
# Each round a seller shows one of 50 price lists $p$. A customer with a random objective $c$ solves
#
# $$\max\ c \cdot x \quad \text{subject to} \quad p \cdot x \le 5, \quad 0 \le x \le 1,$$
#
# and the seller earns $(p - \text{cost}) \cdot x$. The two papers suggest two ways to learn.
#
# - **Profit alone.** Price lists are arms, prices are their features, and GCL-PSMC's latent
#   features take up what is not linear in price.
# - **The whole basket.** A basket puts $c$ in a cone. Draw the law of $c$ from the
#   inverse-optimization posterior, and show the list that earns most under it. This is Thompson
#   sampling too, and every basket teaches it about every list.

# %% tags=["parameters"]
T = 200  # full: 500
trials = 4  # full: 30
seed = 0  # full: 2026
figures = ""

# %%
import numpy as np
import pandas as pd

import siolib as sio
from siolib import plots
from siolib.experiments.bandits.contests import latent, priors_like, regrets, standings, tuned_peers
from siolib.experiments.bandits.market import Market
from siolib.experiments.bandits.seller import BasketSeller
from siolib.experiments.layout import save_table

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
# they keep, as a fifth item with price 1, so a high price loses the sale. In both, $c$ is von
# Mises-Fisher with $\kappa = 100$, the family that the basket seller assumes. With *two camps* of
# unrelated tastes, its model is wrong. Each dot below is a price list in one market.

# %%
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
# It continues from round to round, and takes in one basket at a time. After the last, its draws
# should match those of `fit_posterior` on the same baskets.

# %% tags=["nbval-ignore-output"]
market, customers, _ = setting("Savers", 0)
seller = BasketSeller(market.shop, seed=seed)
programs = market.shop.programs(market.shop.prices[seller.play(customers[:100])])
post = sio.fit_posterior(
    sio.Decisions(programs, programs.solve(customers[:100])), seed=seed, progress=False
)
ours = []
for _ in range(1000):
    seller.move()
    ours.append(seller.mu.copy())
table = post.summary().iloc[:5][["mean", "sd"]]
table = table.assign(seller_mean=np.mean(ours, axis=0), seller_sd=np.std(ours, axis=0))
assert np.all(np.abs(table["seller_mean"] - table["mean"]) < 0.4 * table["sd"])
assert np.allclose(table["seller_sd"], table["sd"], rtol=0.3)
table.round(3)

# %% [markdown]
# ## The comparison
#
# Every policy meets the same customers. Those that see profit alone are helped by pilot markets of
# the same kind, which tune the peers and set GCL-PSMC's priors. The basket seller keeps the default
# prior of `fit_posterior`. Regret is the expected profit lost beside the best list.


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
# are a 95 % interval over markets. The last column is the regret per round in the last fifth.

# %% tags=["nbval-ignore-output"]
tables = {kind: standings(own, BASKET) for kind, own in curves.items()}
for kind, own in curves.items():
    tables[kind]["at the end"] = [np.diff(c[:, -T // 5 - 1 :]).mean() for c in own.values()]
table = pd.concat(tables)
assert table.xs(PROFIT, level=1)["ratio"].max() < (0.25 if trials >= 30 else 0.7)
if trials >= 30:
    assert table.drop(BASKET, level=1)["upper"].max() < 1
save_table(table, figures, "regret")
table.round(3)

# %%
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
# ## The answer, and its limits
#
# Reading the basket removes about four fifths of the regret of GCL-PSMC on profit alone, and beats
# every tuned peer, in all three kinds of market. A profit is one noisy number about one list, and a
# basket bears on all of them.
#
# Among the policies that see profit alone, GCL-PSMC is not the best. With spenders, profit is
# nearly linear in prices, and linear policies do about as well. With savers, the noise is large
# beside the gaps between lists, and it is still exploring when the rounds run out.
#
# - The basket seller is told the customers' program and budget. The others need to know neither.
# - With two camps its law is wrong, so it can settle on a list that is not the best. It still wins
#   here, but a policy that learns each list's profit may overtake it in a much longer run.
# - Its rounds cost more, and their cost grows with a long history. Its chain is warm-started and
#   short, so its draws are not exact.
# - Customers do not react to past prices, and expected profits are averages over 20,000 of them.
