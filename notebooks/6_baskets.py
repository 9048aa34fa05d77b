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
# # Which insurance policies go together?
#
# A Dutch insurer's records say which of ten kinds of policy each of 5,129 customers holds. They are
# real, from Sentient Machine Research and the CoIL Challenge 2000, and are for non-commercial
# research and education only; [the manual](../docs/examples.md) has the details.
#
# A customer with $k$ policies is taken to have chosen the best $k$:
#
# $$\max c \cdot x \quad \text{subject to} \quad \sum_i x_i = k, \quad 0 \le x \le 1 .$$
#
# The paper's von Mises-Fisher law (vMF) scatters $c$ evenly in every direction, so that a taste for
# one policy says nothing of the taste for another. Is that good enough?

# %% tags=["parameters"]
draws = 400  # full: None
vmf_draws = 200  # full: 1500
seed = 0
figures = ""

# %% [markdown]
# To be quick, this page runs one short chain for each fit, and does not wait for its diagnostics to
# pass. `make figures` runs the Gaussian fits until they do, and the vMF for longer. It stores its
# results in [`figures/6_baskets/`](../figures/6_baskets).

# %%
import warnings

import numpy as np
import pandas as pd

import siolib as sio
from siolib import plots
from siolib.experiments.layout import save_table
from siolib.experiments.logits import basket_logit
from siolib.plots.style import matrix

warnings.filterwarnings("ignore", "The chains have not converged")
warnings.showwarning = lambda message, *_: print(message)
quiet = {"seed": seed, "progress": False}
data = sio.read_decisions(sio.example("caravan"))


def in_words(baskets):
    return pd.Series([", ".join(np.array(data.items)[x > 0.5]) for x in baskets], name="basket")


in_words(data.x).value_counts().head(8)

# %% [markdown]
# ## Two families
#
# Every fifth row of the source is held out. The Gaussian family gives $c$ a mean and a full
# covariance.

# %% tags=["nbval-ignore-output"]
held_out = np.array(data.labels, dtype=int) % 5 == 0
train, test = data[~held_out], data[held_out]
options = {"family": "gaussian", "draws": draws, "chains": 1 if draws else 4, **quiet}
even = sio.fit_posterior(train, family="vmf", chains=1, draws=vmf_draws, **quiet)
full = sio.fit_posterior(train, **options)
assert draws or full.converged

# %% [markdown]
# We simulate the held-out customers from each fit. The vMF gets each policy's popularity, but not
# which are held together: fire goes with private liability, a tractor with farm liability, and a
# moped with nothing.

# %% tags=["nbval-ignore-output"]
checks = {"vMF": sio.check_fit(even, test, **quiet), "Gaussian": sio.check_fit(full, test, **quiet)}
plots.show(plots.checks(checks["vMF"]), figures, "checks_vmf")
assert set(checks["vMF"].query("flagged")["check"]) == {"together"}

# %% [markdown]
# The covariance removes much of that misfit. The check still flags the gap that is left in fire
# with private liability, whose cause we find below.

# %%
plots.show(plots.checks(checks["Gaussian"]), figures, "checks_gaussian")
misfit = {name: np.sum(table["z"] ** 2) for name, table in checks.items()}
assert misfit["Gaussian"] < misfit["vMF"] / 2
assert checks["Gaussian"].query("item == 'fire' and other == 'private liability'")["flagged"].all()

# %% [markdown]
# ## The correlations
#
# Adding one number to all of a customer's values changes no choice. So these are correlations of
# each value *less the customer's average*. The taste for a moped varies most and sways that
# average, which raises the correlations among the rest. Compare them with each other, not with 0.

# %%
covariance = full.draws["covariance"].reshape(-1, 10, 10)
sd = np.sqrt(np.einsum("sii->si", covariance))
correlations = covariance / sd[:, :, None] / sd[:, None, :]
mean = pd.DataFrame(correlations.mean(axis=0), data.items, data.items)
figure, axes = plots.panels(height=5.5)
figure.set_figwidth(7.5)
matrix(axes, mean, 1, "Correlation of tastes")
plots.show(figure, figures, "correlations")
assert mean.loc["fire", "private liability"] > 0.7
assert mean.loc["tractor", "farm liability"] > 0.5
assert mean.loc["moped", ["fire", "car", "private liability"]].max() < -0.3

# %% [markdown]
# ## Scores, beside two logits
#
# The *score* is the mean log of the probability given to a held-out basket. The conditional logit
# gives a basket a probability proportional to $\exp \sum_i \alpha_i x_i$, among those of its size.
# The pairwise logit adds $\sum_{i<j} \beta_{ij} x_i x_j$, with a standard normal prior on each
# $\beta_{ij}$. Both list all 1,024 baskets.

# %% tags=["nbval-ignore-output"]
each = {"vMF": even.log_score(test, **quiet), "Gaussian": full.log_score(test, **quiet)}
each["Logit"] = basket_logit(train, test).scores
each["Pairwise logit"] = basket_logit(train, test, pair_sd=1).scores
scores = sio.compare_fits(each, test, **quiet)
assert list(scores.index[:2]) == ["Pairwise logit", "Gaussian"]
assert scores.loc["Gaussian", "score"] > scores.loc[["Logit", "vMF"], "score"].max() + 0.15
scores.round(3)

# %% [markdown]
# The covariance closes most of the gap, but the pairwise logit wins. Where? For each basket, we sum
# what it gains over the Gaussian fit, and show the largest.

# %% tags=["nbval-ignore-output"]
rows = pd.DataFrame(each).assign(basket=in_words(test.x), size=test.x.sum(axis=1))
rows["gain"] = (rows["Pairwise logit"] - rows["Gaussian"]) / len(rows)
rows["observed"] = 1 / rows.groupby("size")["size"].transform("size")
baskets = rows.groupby("basket")
chances = np.exp(baskets[["Gaussian", "Pairwise logit"]].mean())
where = baskets[["gain", "observed"]].sum().join(chances).nlargest(4, "gain")
assert {"car", "fire, private liability"} & set(where.index[:2])
save_table(where, figures, "where_the_logit_wins")
where.round(3)

# %% [markdown]
# The last three columns are shares among baskets of the same size. No law of $c$ could match them
# all. A customer's best policy is also among their best two, so a policy's share can only rise with
# $k$, if $k$ is unrelated to taste. For cars and mopeds it falls.

# %%
shares = pd.DataFrame(data.x, columns=data.items).groupby(data.x.sum(axis=1).astype(int)).mean()
assert np.all(shares.loc[2, ["car", "moped"]] < shares.loc[1, ["car", "moped"]] - 0.1)
shares.loc[:3, :"moped"].rename_axis("k").round(2)

# %% [markdown]
# So customers with one policy are a different kind of customer. We can tell the fit so, through a
# column of *context* that shifts the mean of $c$. This uses nothing new, since every model
# here is given $k$, and it comes close to the pairwise logit. The table above suggested the column,
# and it is the only one that we tried.

# %% tags=["nbval-ignore-output"]
several = pd.DataFrame({"several": data.x.sum(axis=1) > 1})
told = sio.Decisions(data.programs, data.x, context=several)
shifted = sio.fit_posterior(told[~held_out], **options)
assert draws or shifted.converged
each["Gaussian, with context"] = shifted.log_score(told[held_out], **quiet)
scores = sio.compare_fits(each, test, **quiet)
assert scores.loc["Gaussian", "score"] < scores.loc["Gaussian, with context", "score"]
assert scores.loc["Gaussian, with context", "difference"] > -0.05
save_table(scores, figures, "scores")
scores.round(3)

# %% [markdown]
# ## Rare baskets
#
# A simple way to score a basket is to simulate many, and count the hits. That gives log 0 when
# there are none, and one such customer makes the mean score −∞. `log_score` draws objectives that
# lead to the basket, and weights them. These are its scores for the baskets without a hit.

# %% tags=["nbval-ignore-output"]
sizes, first, of_size = np.unique(rows["size"], return_index=True, return_inverse=True)
simulated = full.predict(test[first], draws=2000, **quiet).draws
rows["hits"] = [
    np.all(simulated[:, k].round() == x, axis=1).sum() for k, x in zip(of_size, test.x, strict=True)
]
distinct = rows.drop_duplicates("basket").assign(expected=lambda r: 2000 * np.exp(r["Gaussian"]))
assert (distinct["hits"] == 0).any()
assert np.isfinite(distinct["Gaussian"]).all()
error = np.abs(distinct["hits"] - distinct["expected"])
assert np.all(error < 5 * np.sqrt(distinct["expected"] + 1) + 0.1 * distinct["expected"])
missed = distinct.query("hits == 0").set_index("basket")
missed[["hits", "Gaussian"]].sort_values("Gaussian").round(1)

# %% [markdown]
# Where there are hits, the two ways agree.

# %%
figure, axes = plots.panels()
seen = distinct["hits"] > 0
chance = np.exp(distinct["Gaussian"])
axes.loglog(chance[seen], distinct["hits"][seen] / 2000, "o", markersize=4, label="Counted")
axes.loglog(chance[~seen], np.full((~seen).sum(), 1e-4), "v", label="No hit in 2,000")
axes.plot([3e-4, 1], [3e-4, 1], color=plots.GREY, linewidth=0.8)
axes.set(xlabel="A basket's probability, by log_score", ylabel="Share of simulated baskets")
axes.legend(frameon=False)
plots.show(figure, figures, "rare_baskets")

# %% [markdown]
# ## The answer, and its limits
#
# Policies come in a household group, a farm group, and the moped on its own. The vMF cannot show
# that, and its predictive check says so. A full covariance predicts held-out customers far better.
#
# - To predict baskets of ten items and nothing else, use the pairwise logit. It scores better, and
#   fits in under a second. It must list the baskets, though, and has no place for a budget or for
#   quantities.
# - The number of policies is taken as given. Nothing here says who would buy one more.
# - The correlations mix tastes with needs, such as owning a farm, and with how policies were sold.
