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
# # Which insurance policies go together?
#
# A Dutch insurer's records say which of ten kinds of policy each of 5,129 customers holds. The
# insurer would like to know which tastes go together, and how likely any set of policies is. We
# call a customer's set a *basket*.
#
# This case study takes the program that [chooses $k$ items](../12_context_and_choice.ipynb) to real
# data. The first model fails its predictive check, and the failure points to a better one. The
# records are from Sentient Machine Research and the CoIL Challenge 2000, and are for non-commercial
# research and education only; [the manual](../../docs/data.md) has the details.

# %% tags=["parameters"]
every = 1  # small: 12
options = {}  # small: {"method": "mcmc", "chains": 2, "draws": 40}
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
from helpers.cases import heading
from helpers.chains import az, from_draws, rank_plot
from helpers.drawings import cases as draw
from helpers.logits import basket_logit
from helpers.notices import printed_warnings
from helpers.tables import save_table

quiet = {"seed": seed, "progress": False}
full = every == 1 and not options

# %% [markdown]
# These are the commonest baskets, with the number of customers who hold each.

# %% tags=["nbval-ignore-output"]
data = sio.read_decisions(sio.example("caravan"))[::every]


def in_words(baskets):
    return pd.Series([", ".join(np.array(data.items)[x > 0.5]) for x in baskets], name="basket")


in_words(data.x).value_counts().head(8)

# %% [markdown]
# ## The model
#
# Let $c_i$ be what policy $i$ is worth to a customer. A customer with $k$ policies is taken to have
# chosen the best $k$:
#
# $$\max c \cdot x \quad \text{subject to} \quad \sum_i x_i = k, \quad 0 \le x \le 1 .$$
#
# So a basket tells us that each policy in it is worth at least as much as each policy outside it.
# We take $c \sim N(\mu, \Sigma)$, which is [the Gaussian family](../14_gaussian_family.ipynb). Its
# covariance can say that one taste goes with another, which the vMF family cannot. Every setting is
# at its default, and every fifth row of the source is held out.

# %% tags=["nbval-ignore-output"]
held_out = np.array(data.labels, dtype=int) % 5 == 0
train, test = data[~held_out], data[held_out]
post = sio.fit_posterior(train, **options, **quiet)
print(heading(post))

# %% [markdown]
# ## Which tastes go together?
#
# Each posterior draw of $\Sigma$ gives a table of correlations between tastes, and we average those
# tables.

# %% tags=["nbval-ignore-output"]
covariance = post.draws["covariance"].reshape(-1, 10, 10)
sd = np.sqrt(np.einsum("sii->si", covariance))
correlations = np.mean(covariance / sd[:, :, None] / sd[:, None, :], axis=0)
correlations = pd.DataFrame(correlations, data.items, data.items)
plots.show(draw.correlations(correlations), figures, "correlations")

# %% [markdown]
# Red marks tastes that go together. There is a household group at the top left, and a farm group at
# the bottom right. The rows of the moped and the bicycle are mostly blue.
#
# These are correlations of each value *less the customer's average*. A taste that varies much, such
# as the moped's, sways that average and so raises the correlations among the rest. Compare them
# with each other, and not with 0.

# %% tags=["check"] jupyter={"source_hidden": true}
# The fit converges, and has the household group, the farm group and the moped.
if full:
    assert data.x.shape == (5129, 10)
    assert post.converged
    assert correlations.loc["fire", "private liability"] > 0.5
    assert correlations.loc["tractor", "farm liability"] > 0.5
    assert correlations.loc["moped", ["fire", "car", "private liability"]].max() < 0

# %% [markdown]
# ## A check that fails
#
# A *predictive check* simulates the held-out customers from the fit many times, and asks whether
# the real ones stand out. In the figure, each bar holds 90 % of the simulated values of a
# statistic, and the cross or diamond on its row is the real value. Among so many, some miss their
# bars by chance, so a value is *flagged* only when it lies too far out for that.

# %% tags=["nbval-ignore-output"]
checks = {"Gaussian": sio.check_fit(post, test, **quiet)}
plots.show(sio.plots.checks(checks["Gaussian"]), figures, "checks")

# %% [markdown]
# On the left, the fit has each policy's popularity about right. On the right, one pair is flagged:
# fire and private liability are held together far more often than it expects. A car and a moped are
# held together less often, though not by enough to be flagged. Why?
#
# A customer's best policy is also among their best two. So a policy's share can only rise with $k$,
# if $k$ is unrelated to taste. That proviso is the independence of objective and constraints in
# [Assumption 1](../02_model.ipynb). Here are the real shares at each $k$.

# %% tags=["nbval-ignore-output"]
size = pd.Series(data.x.sum(axis=1).astype(int), name="k")
shares = pd.DataFrame(data.x, columns=data.items).groupby(size).mean()
shares.loc[:3, :"moped"].round(2)

# %% [markdown]
# From one policy to two, the shares of cars and mopeds fall. No single law of $c$ could do that, so
# customers with one policy are a different kind of customer. We can tell the fit so through a
# column of [context](../12_context_and_choice.ipynb), which shifts the mean of $c$. This uses
# nothing new, since every model here is given $k$. It is the only column that we tried.

# %% tags=["nbval-ignore-output"]
told = sio.Decisions(data.programs, data.x, context=pd.DataFrame({"several": size > 1}))
with printed_warnings():
    shifted = sio.fit_posterior(told[~held_out], **options, **quiet)
print(heading(shifted))

# %% [markdown]
# This posterior is far from normal, so the fit has turned to Hamiltonian Monte Carlo (HMC). We look
# at its chains for the mean values of a common policy, a rarer one and the rarest. They agree.
#
# **Even so, the fit has not converged.** The default method, expectation propagation (EP),
# approximates the likelihood, and here the fit cannot rule out a bias from that. Chains that agree
# do not show such a bias, since they all share it. So we read no coefficient or interval from this
# fit. We only test its forecasts on the held-out customers, which needs no convergence. They
# helped to suggest the context, though, so the test may flatter it a little. Each such use repeats
# the warning.

# %% tags=["nbval-ignore-output"]
watched = ["fire", "moped", "firm liability"]
means = shifted.draws["intercept"]
chains = from_draws({item: means[..., data.items.index(item)] for item in watched})
plots.show(rank_plot(chains, watched))
az.summary(chains, var_names=watched)

# %% [markdown]
# Now we repeat the predictive check, and count what each fit has flagged. With the context, nothing
# is.

# %% tags=["nbval-ignore-output"]
with printed_warnings():
    checks["context"] = sio.check_fit(shifted, told[held_out], **quiet)
pd.Series({name: own["flagged"].sum() for name, own in checks.items()}, name="flagged")

# %% [markdown]
# ## How well are baskets predicted?
#
# The score is the mean log of the probability that a model gave to each held-out basket, so higher
# is better. As rivals we take two logits, which give each basket a probability directly, with no
# program behind it. The plain logit makes it proportional to $\exp \sum_i \alpha_i x_i$, among the
# baskets of its size. The pairwise logit adds $\sum_{i<j} \beta_{ij} x_i x_j$ to the exponent, with
# a standard normal prior on each $\beta_{ij}$. Each `difference` is from the best model.

# %% tags=["nbval-ignore-output"]
with printed_warnings():
    each = {
        "Gaussian": post.log_score(test, **quiet),
        "Gaussian, with context": shifted.log_score(told[held_out], **quiet),
        "Logit": basket_logit(train, test).scores,
        "Pairwise logit": basket_logit(train, test, pair_sd=1).scores,
    }
scores = sio.compare_fits(each, test)
save_table(scores, figures, "scores")
scores.round(3)

# %% [markdown]
# The Gaussian fit closes about two thirds of the gap between the plain logit and the best model,
# and the context closes most of the rest. **The pairwise logit wins.**

# %% tags=["check"] jupyter={"source_hidden": true}
# The two shares that fall, what the context mends, and the order of the scores.
assert shares.loc[2, "car"] < shares.loc[1, "car"]
if full:
    assert shares.loc[2, "moped"] < shares.loc[1, "moped"]
    assert not shifted.converged
    assert "private liability" in set(checks["Gaussian"].query("flagged")["other"])
    assert not checks["context"]["flagged"].any()
    assert list(scores.index[:3]) == ["Pairwise logit", "Gaussian, with context", "Gaussian"]
    left = scores["difference"] / scores.loc["Logit", "difference"]
    assert 0.25 < left["Gaussian"] < 0.4
    assert left["Gaussian, with context"] < left["Gaussian"] / 2

# %% [markdown]
# ## The answer, and its limits
#
# By the first fit, policies come in a household group and a farm group, and the moped and the
# bicycle each stand alone. That fit predicts held-out customers far better than a plain logit does,
# but it fails a predictive check, since customers with one policy differ from the rest. A fit that
# is told so forecasts better, though it has not converged.
#
# - To predict baskets of ten items and nothing else, use the pairwise logit. It scores better. It
#   must list all $2^{10}$ baskets, though, and has no place for a budget.
# - These cones are hard for EP, since a basket has $k (10 - k)$ facets in only nine dimensions. The
#   first fit had to remove a bias of over one standard deviation, and the second may still be
#   biased. With `options = {"method": "mcmc"}` the fits have no such bias, but take far longer.
# - Few customers hold the rare policies, so do not lean on any one of their correlations.
# - The number of policies is taken as given. Nothing here says who would buy one more.
# - The correlations mix tastes with needs, such as owning a farm, and with how policies were sold.
#
# ## Exercises
#
# ### Exercise 1: why not just count?
#
# A simple way to find a basket's probability is to simulate many customers, and count the *hits*,
# those who choose it. Do so for each held-out basket, with 2,000 customers of each size. Does the
# count agree with `log_score`? What mean score would it give?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Where there are many hits, the two ways agree, and the dots follow the diagonal. But a rare
# basket can have none. It then scores log 0, and one such is enough to make the mean score −∞.
# `log_score` avoids that by importance sampling: it draws only objectives that lead to the basket,
# and weights them to make up for it.
#
# </details>

# %% tags=["solution", "nbval-ignore-output"] jupyter={"source_hidden": true}
baskets, first = np.unique(test.x, axis=0, return_index=True)
simulated = post.predict(test[first], draws=2000, **quiet).draws
hits = np.all(simulated.round() == baskets, axis=2).sum(axis=0)
chances = np.exp(each["Gaussian"][first])
assert np.all(np.abs(hits - 2000 * chances) < 5 * np.sqrt(2000 * chances + 1) + 400 * chances)
assert not full or hits.min() == 0
print(f"{np.sum(hits == 0)} of {len(baskets)} different baskets have no hit.")
plots.show(draw.rare_baskets(chances, hits, 2000), figures, "rare_baskets")
