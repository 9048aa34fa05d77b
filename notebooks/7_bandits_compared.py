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
# # Is GCL-PSMC better than the usual bandits?
#
# [The last notebook](7_bandits.ipynb) checked the theory. Here the policy plays 2,000 rounds among
# 50 arms, with 10 on offer each round. Each arm has 5 observed and 3 latent features, and the truth
# comes from the prior. All policies meet the same offers and the same noise.
#
# | Peer | What it learns |
# |---|---|
# | Linear Thompson, LinUCB on $x$ | Weights of the observed features alone |
# | UCB1 | Each arm's mean, without features |
# | LinUCB on $[x; e]$ | Both: $e$ marks the arm, which gives it an intercept of its own |
#
# Peers are tuned on *pilot* problems that the results do not use. GCL-PSMC keeps its defaults.

# %% tags=["parameters"]
trials = 10  # full: 200
pilots = 3  # full: 80
fewer = 6  # full: 50
seed = 0  # full: 2026
figures = ""

# %%
import numpy as np
import pandas as pd

from siolib import plots
from siolib.bandit import LatentBandit
from siolib.bandit.worlds import Truth
from siolib.experiments.bandits.baselines import lin_ucb, ucb1
from siolib.experiments.bandits.contests import (
    Peer,
    latent,
    priors_like,
    regrets,
    standings,
    tuned,
    tuned_peers,
)
from siolib.experiments.bandits.ratings import Films
from siolib.experiments.layout import save_table

OURS, CALMER, RIVAL = "GCL-PSMC", "GCL-PSMC, average=2", "LinUCB on [x; e]"
full = trials >= 200


def worlds(count, pilot=False, **options):
    for number in range(count):
        rng = np.random.default_rng([seed, pilot, number])
        yield Truth.from_prior(rng).world(rng, **options)


# %%
def contest(name, pilot_worlds, test_worlds, extra=None, **options):
    peers = tuned_peers(list(pilot_worlds)) | {"UCB1": Peer(ucb1, {"alpha": 1})}
    ours = {OURS: latent(**options), CALMER: latent(average=2, **options)}
    curves = regrets(ours | peers | (extra or {}), test_worlds)
    table = standings(curves, OURS).join(pd.Series(peers, name="settings").map(str)).fillna("")
    save_table(table, figures, name)
    return curves, table


def draw(axes, curves, title):
    for name in OURS, CALMER, RIVAL, "UCB1, tuned", "UCB1", "Linear Thompson on x":
        plots.band(axes, np.arange(1, 2001)[::10], curves[name][:, ::10], name)
    top = 1.8 * curves[OURS][:, -1].mean()
    axes.set(xlabel="Round", ylabel="Regret", title=title, ylim=(0, top))


# %% [markdown]
# ## The identity link
#
# `ratio` is GCL-PSMC's regret over each policy's, so below 1 it wins. `lower` and `upper` are a 95
# % interval. The method `"gibbs"` has Lemma 2's steps alone, and `average=2` ranks arms by the
# average of two draws.

# %% tags=["nbval-ignore-output"]
plain = {"GCL-PSMC, gibbs": latent(method="gibbs")}
identity, table = contest("identity", worlds(pilots, True), worlds(trials), plain)
assert table.loc["Linear Thompson on x", "ratio"] < (0.25 if full else 0.5)
assert table.loc["UCB1", "ratio"] < (0.8 if full else 1)
assert table.loc[RIVAL, "ratio"] > (1 if full else 0.5)
table.round(2)

# %% [markdown]
# ## The logistic link
#
# Rewards now lie between 0 and 1. The peers regress on them as they are.

# %% tags=["nbval-ignore-output"]
link = {"link": "logistic"}
logistic, table = contest("logistic", worlds(pilots, True, **link), worlds(trials, **link), **link)
assert table.loc["Linear Thompson on x", "ratio"] < 0.5
assert table.loc[RIVAL, "ratio"] > (1 if full else 0.5)
table.round(2)

# %%
figure, axes = plots.panels(2, height=3.8)
draw(axes[0], identity, "Identity link")
draw(axes[1], logistic, "Logistic link")
figure.legend(*axes[0].get_legend_handles_labels(), frameon=False, loc="outside right center")
plots.show(figure, figures, "regret")

# %% [markdown]
# Policies without a term for each arm never stop losing. But tuned LinUCB on $[x; e]$ beats
# GCL-PSMC under both links.
#
# ## Why does tuned LinUCB win?
#
# It fits nearly the same model, since $y_a \cdot \vartheta$ acts as an intercept for each arm. What
# differs is how much they explore. Posterior sampling tries an arm as often as it may be the best,
# however few rounds are left to profit from the answer. LinUCB's width was tuned for 2,000 rounds.
#
# If that is the cause, the loss should come early, and should shrink when only the exploration is
# cut, as `average=2` does. And LinUCB should pay for it now and then, by giving up on a good arm.

# %% tags=["nbval-ignore-output"]
rows = {}
for name, curves in ("identity", identity), ("logistic", logistic):
    for policy in OURS, CALMER, RIVAL:
        early, final = curves[policy][:, 499], curves[policy][:, -1]
        parts = pd.DataFrame({"to round 500": early, "later": final - early})
        rows[name, policy] = {**parts.mean(), **parts.sem().add_prefix("se, ")}
        rows[name, policy] |= {"median": np.median(final), "worst": final.max()}
parts = pd.DataFrame(rows).T
for name in ("identity", "logistic") if full else ():
    loss = parts.loc[name, OURS] - parts.loc[name, RIVAL]
    assert loss["to round 500"] > loss["later"]
    assert parts.loc[(name, CALMER), "median"] < parts.loc[(name, OURS), "median"]
save_table(parts, figures, "where_it_loses")
parts.round(1)

# %% [markdown]
# At full size, three quarters or more of the gap opens in the first 500 rounds, and `average=2`
# closes more than half of it. LinUCB has the better median and the poorer worst run.
#
# A curved link holds a second trap. A policy that ranks arms by $m$ ignores that noise lowers the
# expected reward where the link is concave, so it can settle on the wrong arm for good. That
# matters most when all arms are on offer, as here. We add LinUCB at twice its tuned width, to see
# whether it too loses by exploring more.


# %% tags=["nbval-ignore-output"]
class ByScore(LatentBandit):
    def choose(self, available):
        return super().choose(available, link="identity")


options = link | {"offered": 50}
rival = tuned(lin_ucb, list(worlds(fewer, True, **options)), alpha=0.2, ridge=0.3, own=1)
players = {RIVAL: rival, OURS: latent(**link)}
players["Ranked by m"] = lambda world, seed: world.play(ByScore(world.features, seed=seed, **link))
wider = {**rival.settings, "alpha": 2 * rival.settings["alpha"]}
players["LinUCB, twice as wide"] = Peer(lin_ucb, wider, rival.centre)
curves = regrets(players, worlds(fewer, **options))
table = standings(curves, RIVAL)  # so `ratio` is LinUCB's regret over each policy's
table["last 500 rounds"] = [np.mean(own[:, -1] - own[:, -501]) for own in curves.values()]
if full:
    assert table.loc["Ranked by m", "last 500 rounds"] > 1.5 * table.loc[OURS, "last 500 rounds"]
save_table(table, figures, "ranking")
table.round(2)

# %% [markdown]
# At full size, ranking by $m$ nearly doubles the late regret, and widening LinUCB more than doubles
# its total. With all arms on offer, the interval cannot part GCL-PSMC from tuned LinUCB.
#
# ## Real ratings
#
# The arms are now 50 films, and a reward is one of the film's real ratings in MovieLens (Harper and
# Konstan 2015, from the R package dslabs). The observed features are its year and seven genres.
# **Ratings come in half stars, and we treat them as continuous**, with the identity link: rounding
# cannot be inverted, so the model is only an approximation.
#
# Of the 300 most rated films, half make the pilots, which tune the peers and set our priors. The
# other half make the results.

# %% tags=["nbval-ignore-output"]
films = Films.most_rated(300)
pilot_worlds = [films.take(slice(1, None, 2)).world([seed, 2, k]) for k in range(fewer)]
test_worlds = (films.take(slice(0, None, 2)).world([seed, 3, k]) for k in range(fewer))
at_random = {"At random": lambda world, seed: world.offers[:, 0]}
priors = priors_like(pilot_worlds)
curves, table = contest("ratings", pilot_worlds, test_worlds, at_random, priors=priors)
assert table.loc["At random", "ratio"] < 0.5
assert table.loc["UCB1", "ratio"] < 1
assert table.loc[RIVAL, "ratio"] > (1 if full else 0.5)
table.round(2)

# %%
figure, axes = plots.panels()
draw(axes, curves, "MovieLens, in stars")
figure.legend(frameon=False, loc="outside right center")
plots.show(figure, figures, "ratings")

# %% [markdown]
# ## The answer, and its limits
#
# With no tuning, GCL-PSMC is far better than policies that see only the observed features, and
# better than UCB1. It loses to a LinUCB that has an intercept for each arm and was tuned on
# problems of the same kind and length, because it explores more. On the ratings, where films differ
# little beside the noise, a nearly greedy UCB1 beats it too. `average=2` wins back much of the
# loss.
#
# - Tuning needs many problems like the real one, and a user seldom has them. In the simulations we
#   had a like advantage, since our prior was the true one.
# - `average=2` is not posterior sampling, and the theorems do not cover it.
# - Viewers chose which films to rate, so a film's mean is not what a random viewer would give. The
#   trials share films, so their intervals speak only of these 150.
