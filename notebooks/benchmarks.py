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
# # How fast is siolib, and how does it grow?
#
# Here siolib runs beside the paper's Algorithms 3 and 4 and four libraries: xlogit, NumPyro's NUTS,
# InvOpt and MABWiser. A quick wrong answer is worth nothing, so each such time comes with an
# accuracy. Then the problem grows, far past the paper's 25 items.
#
# `make bench` takes the measurements, all on one machine, and this notebook reads what it stored.
# [The manual](../docs/results.md) sums them up.

# %% tags=["parameters"]
n = 5
T = 200
seed = 0

# %%
import sys
from pathlib import Path

# The book's drawing code and baselines are in notebooks/helpers, wherever this was opened.
sys.path += [str(folder / "notebooks") for folder in (Path.cwd(), *Path.cwd().parents)]

# %% [markdown]
# ## One measurement, live
#
# We time the sampler of the paper's model, the vMF family. A sampler's draws are correlated, so
# its output is counted as an *effective sample size* (ESS): the number of independent draws that
# would be as precise. We take the smallest over $\mu$ and $\kappa$, and divide by CPU seconds,
# which count every core.

# %% tags=["nbval-ignore-output"]
import time

import numpy as np
import pandas as pd
from IPython.display import Image

import siolib as sio
from helpers import ROOT

mu = np.random.default_rng(seed).standard_normal(n)
data, _ = sio.paper.simulate(sio.paper.design("i", n, T, seed=seed), mu, 5, seed=seed)
first = sio.fit_posterior(data, family="vmf", seed=seed, progress=False)  # this one compiles

# %% tags=["nbval-ignore-output"]
start = time.process_time()
post = sio.fit_posterior(data, family="vmf", seed=seed, progress=False)
seconds, ess = time.process_time() - start, post.summary()["ess"].min()
cosine = post.direction @ mu / np.linalg.norm(mu)
assert post.converged
assert cosine > 0.95
print(f"{ess:.0f} effective draws in {seconds:.2f} CPU s; cosine to the truth {cosine:.3f}")

# %% [markdown]
# ## The stored run
#
# Its `size` is "full" for the real benchmark, and "quick" for a trial run.

# %% tags=["nbval-ignore-output"]
stored = (ROOT / "figures/benchmarks/manifest.json").parent


def read(name):
    return pd.read_csv(stored / f"{name}.csv")


def rounded(table, digits):
    return table.map(lambda value: f"{float(f'{value:.{digits}g}'):g}")


def means(name, by):
    """Each measure's mean over data sets, with its standard error where there are several."""
    rows = read(name).drop(columns=["seed", "round"], errors="ignore").groupby(by, sort=False)
    error = rows.sem()
    return rounded(rows.mean(), 4) + (" ± " + rounded(error, 2)).where(error > 0, "")


read("about")

# %% [markdown]
# ## The default fit
#
# On real panels of choices, the Gaussian family stands beside xlogit's mixed logit, which has 1,000
# draws unless its row says 100. Electricity's six coefficients are random, and so is Swissmetro's
# of time. The score is the mean log probability of held-out choices, the gain is on xlogit's best
# score, and `its se` is that gain's standard error. siolib's rows average four seeds, those with
# 100 draws average four timings, and `converged` is the share of fits that did.

# %% tags=["nbval-ignore-output"]
means("choices", ["panel", "method"])

# %% [markdown]
# With 1,000 draws xlogit takes several times as long as siolib. But 100 draws score nearly as well,
# and its quicker optimiser is then level with siolib on Electricity, slower on Yogurt, and quicker
# on Swissmetro. Gaps of that size change with the machine, so do not lean on them. siolib's leads
# in score are those of a richer model, whose tastes are correlated, and which has an effect for
# each person and mode on Swissmetro.
#
# Next we allow [types of people](case_studies/3_types.ipynb). Each peer has the setting of a small
# grid that scores best on the held-out decisions themselves, which flatters it. Three types are not
# fitted to Caravan's insurance baskets, where they need HMC and take far longer.

# %% tags=["nbval-ignore-output"]
mixtures = read("mixtures").set_index(["data", "method"])
behind = mixtures.drop(index=["types=1", "types=3", "types=auto"], level="method")["less auto"] < 0
assert list(behind[~behind].index) == [("Caravan", "pairwise logit")]
mixtures.round(3).astype(object).fillna("")

# %% [markdown]
# `types="auto"` scores above the mixtures of logits and of Plackett-Luce models, and the pairwise
# logit wins on Caravan. Where "auto" keeps one type, its score differs from that of `types=1` only
# by the fits' random numbers.
#
# Last come the cases in which the default could be impractical, beside the paper's vMF model. Each
# is one fit, on one core.

# %% tags=["nbval-ignore-output"]
read("default").set_index(["case", "fit"]).round(1)

# %% [markdown]
# The default's time grows about in proportion to the number of decisions. The vMF fit is the
# quicker with many items, and with noise.
#
# ## The other estimators, beside their peers
#
# Each point is one data set. Further left is quicker. Higher is better in the first panel, and
# lower in the others.

# %% tags=["nbval-ignore-output"]
Image(stored / "peers.png")

# %% [markdown]
# The three samplers aim at one posterior. The gap is the largest distance between a sampler's
# posterior mean and NUTS's, in posterior standard deviations. Ours agrees with NUTS, which shares
# no code with it. The cosine is between the mean of $\mu$ and the truth.

# %% tags=["nbval-ignore-output"]
samplers = read("nuts").set_index("method")
assert samplers.loc[["siolib"], "gap to NUTS, sd"].max() < 0.5
means("nuts", "method")

# %% [markdown]
# When a tenth of the decisions are corrupted, an estimate is judged by the fresh programs on which
# it decides otherwise than the truth. `fit_robust` makes the fewest such errors.

# %% tags=["nbval-ignore-output"]
assert read("corrupted").groupby("method")["errors, %"].mean().idxmin() == "siolib"
means("corrupted", "method")

# %% [markdown]
# The same contest on 0/1 knapsacks, where an item is taken whole or not at all. Both methods now
# learn by calling a solver. InvOpt lowers a total loss, on which every corrupted decision pulls.
# `fit_robust` counts the decisions explained, so it can ignore those. It makes far fewer errors,
# but here InvOpt is several times quicker.

# %% tags=["nbval-ignore-output"]
whole = read("knapsacks").groupby("method").mean()
assert whole["errors, %"].idxmin() == "siolib"
assert whole["CPU s"].idxmin() == "InvOpt"
means("knapsacks", "method")

# %% [markdown]
# The bandits play the same worlds. Regret is the expected reward lost beside the best arm on
# offer. It flatters siolib, since the worlds are drawn from its prior and MABWiser is not tuned to
# them. MABWiser's one regression cannot learn what an arm's features leave out.

# %% tags=["nbval-ignore-output"]
means("bandit", "method")

# %% [markdown]
# ## Hard data
#
# Chains mix slowly when the objective varies little beside the width of its cones, or when prices
# are very unequal. Each vMF fit stands beside one with $\kappa = 5$ on design (i), at the same
# size.

# %% tags=["nbval-ignore-output"]
means("hard", "case")

# %% [markdown]
# A degenerate vertex has more active constraints than items, so a move within its cone may need a
# few steps of the simplex method. Design (i) has no such vertex.

# %% tags=["nbval-ignore-output"]
means("degenerate", "design")

# %% [markdown]
# ## Growth
#
# From $T = 1000$, $n = 25$ and $m = 1$, each size changes in turn. A line parallel to the dotted
# one is a cost in proportion to the size. First the vMF posterior's time, then its memory where
# that is 1 MB or more.

# %% tags=["nbval-ignore-output"]
Image(stored / "growth_sweep.png")

# %% tags=["nbval-ignore-output"]
Image(stored / "growth_memory.png")

# %% [markdown]
# Next `fit_robust`'s time, and its accuracy, which rises with the number of decisions.

# %% tags=["nbval-ignore-output"]
Image(stored / "growth_robust_time.png")

# %% tags=["nbval-ignore-output"]
matched = read("growth").query("estimator == 'robust' and varied == 'T'")["matched, %"]
assert matched.iloc[0] < matched.iloc[-1]
Image(stored / "growth_robust_accuracy.png")

# %% [markdown]
# The largest cases have many items, or are shortest paths in a grid. On a thousand items
# the vMF posterior runs for only a few sweeps, to measure its memory. On the grid it runs to its
# cap on sweeps, and **has still not converged**, so its time is a lower bound.

# %% tags=["nbval-ignore-output"]
read("large").set_index(["case", "estimator"]).round(3).astype(object).fillna("")

# %% [markdown]
# ## Cores and clusters
#
# These are mean wall seconds for one fit. Wherever it runs, it makes the same draws, bit for bit.

# %% tags=["nbval-ignore-output"]
cores = read("cores")
assert (cores.groupby("fit")["draws"].nunique() == 1).all()
cores.pivot_table("wall s", "fit", "where", "mean", sort=False).round(2)

# %% [markdown]
# ## The answer, and its limits
#
# The default fit takes under a second on a real panel of choices, about a minute on a million
# decisions, and a few on 200 items. The vMF sampler gives far more effective draws a second than
# NUTS. xlogit with few draws can be quicker than siolib, and so is InvOpt on knapsacks.
#
# - Times belong to one machine, and vary from run to run. Ratios within a run travel better.
# - The comparisons rest on a few data sets, and the curves on one.
# - NUTS is a general sampler, and MABWiser does much else. Only their use for this job is measured.
# - Growth is measured for one sweep. A larger problem may also need more sweeps.
