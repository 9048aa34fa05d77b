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
# # How fast does the posterior find the truth? (Section 3.2)
#
# We can now [draw from the posterior](05_posterior_sampling.ipynb). But is it worth drawing from?
# We never see an objective, only the cone that held it, and the likelihood
# [can have spurious maxima](04_maximum_likelihood.ipynb). Theorem 1 of
# [Birge, Li and Sun](../docs/notation.md#bibliography) says that the posterior concentrates at the
# truth all the same. In Bayesian theory that property is *posterior consistency*, and its speed is
# the *contraction rate*. This chapter explains what the theorem means, shows why it is true, and
# measures the rate.
#
# As before, there are $T$ decisions over $n$ items. Each objective $c$ is a unit vector with the
# von Mises-Fisher density $f(c) = C_n(\kappa) \exp(\eta \cdot c)$. The natural parameter
# $\eta = \kappa \mu$ holds both the mean direction $\mu$ and the concentration $\kappa$, and the
# truth is $\eta^*$. The [prior](05_posterior_sampling.ipynb) $P_0$ is flat in $\mu$ and in
# $1 < \kappa < \bar\kappa = 10$, and the posterior is $P_T$. Our programs follow the paper's design
# (i): one budget row, with prices uniform on $[1, 2]$ and a budget uniform on $[1, n]$. See also
# the [page of notation](../docs/notation.md).

# %% tags=["parameters"]
lengths = [100, 300, 1000, 3000]  # small: [100, 400]
trials = 20  # small: 2
sizes = [3, 5, 10, 20]  # small: [3, 5]
repeats = 10  # small: 2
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
from scipy.optimize import brentq
from scipy.special import ive, logsumexp
from scipy.stats import binom

import siolib as sio
from helpers import plots
from helpers.chains import az, rank_plot
from helpers.circle import CIRCLE, outcome_probabilities
from helpers.drawings import concentration as draw
from helpers.formulas import kl_divergence
from helpers.repeats import repeat
from helpers.tables import save_table
from siolib.base.arrays import unit
from siolib.paper import total_variation

rng, norm, kappa_bar = np.random.default_rng(seed), np.linalg.norm, 10

# %% [markdown]
# ## A distance that decisions can see
#
# What should "near the truth" mean? If two values of $\eta$ led to the same decisions equally
# often, no method could tell them apart, however far apart they were as vectors. So we measure
# distance by what we observe.
#
# In one program, $\eta$ gives each vertex $x$ a probability $P_\eta(x)$ of being the decision,
# which is the mass of its cone. With two items we can add that up on the circle of objectives. Here
# are two values of $\eta$, in the program with the row $x_1 + 2 x_2 \le 2.5$.

# %%
program = sio.LinearPrograms([[1, 2]], [2.5], bounds=(0, 1))
decisions = program.solve(CIRCLE).round(9)  # one for each of 720 directions
vertices = np.unique(decisions, axis=0)
in_cone = (decisions[:, None] == vertices).all(axis=2)  # (directions, vertices)


def probabilities(eta):
    density = np.exp(CIRCLE @ eta)
    return density @ in_cone / density.sum()


star, rival = np.array([4, 3]), np.array([1, 3])
p, q = probabilities(star), probabilities(rival)
figure = draw.two_distributions(vertices, {"η = (4, 3)": p, "η = (1, 3)": q})
plots.show(figure, figures, "two_distributions")

# %% [markdown]
# To turn the blue bars into the orange ones, some probability must move. The share that must move
# is the *total variation distance*, TV for short. When the programs are random, we average it over
# them:
#
# $$d_{TV}(\eta, \eta') = \mathrm E\; \tfrac12 \sum_x |P_\eta(x) - P_{\eta'}(x)|.$$
#
# It is 0 when no number of decisions could tell the two apart, and 1 when a single decision always
# does. It has a second meaning, which the proof will use. An *outcome* is a program together with
# its decision. Collect in a set $B$ the outcomes that are likelier under the second distribution
# than under the first. The two distributions' probabilities for $B$ then differ by exactly
# $d_{TV}$, and no other set does better.


# %%
def tv(p, q):
    return np.abs(p - q).sum(axis=-1) / 2


B = q > p
assert np.isclose(q[B].sum() - p[B].sum(), tv(p, q))
print(f"The TV between the blue bars and the orange is {tv(p, q):.2f}.")

# %% [markdown]
# ## The theorem
#
# The theorem rests on two assumptions. [Assumption 1](02_model.ipynb) says that the programs are
# drawn independently of the objectives, and have finite optima. The $T$ observations are
# independent draws of that kind. [Assumption 2](05_posterior_sampling.ipynb) says that the prior is
# flat, with known bounds on $\kappa$ that hold the truth.
#
# > **Theorem 1 (the posterior concentrates).** Let the objectives be von Mises-Fisher, and let
# > Assumptions 1 and 2 hold. Put $r = \max(1, \bar\kappa)\, \sqrt n\, \log T / \sqrt T$, and let
# > $\Theta_T$ be the set of parameters with $d_{TV}(\eta, \eta^*) \le 8r$. Then, on average over
# > the data, $\mathrm E\, [P_T(\Theta_T)] \ge 1 - 3/T$. In particular, the posterior's mass outside
# > $\Theta_T$ tends to 0 in probability.
#
# In words: take a draw $\eta$ from the posterior, and let it generate objectives, and so decisions.
# The *distribution* of those decisions is almost always close to the true one, and "close" shrinks
# about as $1 / \sqrt T$.
#
# The theorem compares those two distributions, and nothing else. It asks nothing of how varied the
# programs are. In return it does not say that $\eta$ is near $\eta^*$, nor that the one decision
# which is optimal under the draw's $\mu$ is the one that is optimal under $\mu^*$. Those are the
# claims of Corollaries 1 and 2. The [next chapter](07_identification.ipynb) shows that the first
# needs a further condition, and that the second is false as stated.
#
# ### Why it is true
#
# The idea is to bound the numerator and the denominator of Bayes' rule separately. Fix a small
# $\epsilon$, and call $\eta$ *far* if $d_{TV}(\eta, \eta^*) > 2\epsilon$. Let
# $R(\eta) = L(\eta) / L(\eta^*)$ be its *likelihood ratio* against the truth. By Bayes' rule,
#
# $$P_T(\text{far}) = \frac{\int_\text{far} R(\eta)\, dP_0}{\int_\text{all} R(\eta)\, dP_0}.$$
#
# The numerator falls exponentially in $T$, because the data can refute every far $\eta$. The
# denominator falls much more slowly, because the prior has some mass so near the truth that it is
# never refuted. With two items we can compute both on a grid. We use ten programs, and
# $\epsilon = 0.15$. The helper `outcome_probabilities` does what our `probabilities` did, for every
# vertex of all ten, and takes each program to be equally likely.

# %%
ten, epsilon = sio.paper.design("i", 2, 10, seed=0), 0.15
grid = np.arange(1.125, kappa_bar, 0.25)[:, None, None] * CIRCLE[::4]  # even under the prior
etas = grid.reshape(-1, 2)
P, P_star = outcome_probabilities(etas, ten), outcome_probabilities(star, ten)  # (..., outcomes)
far = tv(P, P_star) > 2 * epsilon

seen = rng.multinomial(1, P_star, 300).cumsum(axis=0)  # each outcome's count, as T grows
log_R = seen @ np.log(P / P_star).T
log_numerator = logsumexp(log_R[:, far], axis=1) - np.log(len(etas))
log_denominator = logsumexp(log_R, axis=1) - np.log(len(etas))
plots.show(draw.integrals(log_numerator, log_denominator), figures, "integrals")

# %% [markdown]
# On this logarithmic scale the numerator falls steadily, and the denominator hardly moves. The gap
# between them is $\log P_T(\text{far})$. The proof bounds each curve, in five steps.
#
# **1. Close parameters give close distributions.** Let $d = |\eta - \eta'|$. Since $|c| = 1$,
# changing $\eta$ to $\eta'$ multiplies $\exp(\eta \cdot c)$ by at most $e^d$ either way. The same
# then goes for its integral, $1 / C_n$. So the density changes by a factor of at most $e^{2d}$, and
# so does the mass of any cone. Every outcome thus keeps at least the share $e^{-2d}$ of its
# probability, and $d_{TV} \le 1 - e^{-2d} \le 2d$. This is the only step that has to deal with the
# objectives being hidden.
#
# **2. A test can refute one far alternative.** There is a set $B$ of outcomes to which the
# alternative gives over $2\epsilon$ more probability than the truth does. So count how often the
# data fall in $B$, and *reject* the truth if that share exceeds the truth's probability by
# $3\epsilon / 4$. Such a rule is a *hypothesis test*. *Hoeffding's inequality* says that a share of
# $T$ independent trials overshoots its mean by $u$ with probability at most $e^{-2Tu^2}$, and
# likewise undershoots. Put $u = 3\epsilon / 4$. Then under the truth the test rejects, which is a
# *type I error*, with probability below $e^{-T\epsilon^2}$. Under the alternative, or any
# distribution within $\epsilon / 2$ of it, a failure to reject is a *type II error*. That is as
# rare, since the share would have to fall $3\epsilon / 4$ short.
#
# **3. Finitely many tests refute them all.** Place points in the far set, more than $\epsilon / 2$
# apart in TV, until no more fit. This is a maximal *packing*, and every far $\eta$ is then within
# $\epsilon / 2$ of one of its points.


# %%
def packing(P, spacing):
    """Keep the first distribution, drop all those near it, and repeat. Gives the rows kept."""
    kept, left = [], np.arange(len(P))
    while len(left):
        kept.append(left[0])
        left = left[tv(P[left], P[left[0]]) > spacing]
    return kept


shuffled = rng.permutation(np.flatnonzero(far))
points = shuffled[packing(P[shuffled], epsilon / 2)]
plots.show(draw.packing(grid, tv(P, P_star), 2 * epsilon, etas[points], star), figures, "packing")

# %% [markdown]
# The figure shows every $\eta$ that the prior allows. The star is the truth, the orange part is
# far, and the dots are the packing. By step 1, they are at least $\epsilon / 4$ apart as vectors.
# So balls of radius $\epsilon / 8$ round them do not overlap, and all fit in one of radius
# $\bar\kappa + \epsilon / 8$. Comparing volumes bounds their number, the *packing number*, by
# $N = (1 + 8 \bar\kappa / \epsilon)^n$. Run all their tests. By the *union bound*, the chance under
# the truth that any of them rejects is at most $N e^{-T\epsilon^2}$.
#
# **4. If no test rejects, the numerator is small.** A data set's probability under the truth, times
# $R(\eta)$, is its probability under $\eta$. So the mean of
# $R(\eta)\, \mathbf 1[\text{no test rejects}]$ under the truth is the chance under $\eta$ that no
# test rejects. For a far $\eta$ that is below $e^{-T\epsilon^2}$, the type II error of its nearest
# point's test. The prior's total is 1, so the same bound holds for the mean of the numerator,
# counted only when no test rejects.
#
# **5. The denominator is not small.** Take the $\eta$ within $d = \epsilon^2 / 4$ of $\eta^*$. By
# step 1, each decision costs them a factor of at most $e^{2d}$, so they have
# $R \ge e^{-T\epsilon^2 / 2}$. The prior of Assumption 2 is not flat in $\eta$: it spreads each
# $\kappa$ over a sphere of area $\omega \kappa^{n-1}$, where $\omega$ is the unit sphere's. So its
# density is at least $1 / (\omega \bar\kappa^n)$. Our ball has the volume $\omega d^n / n$, and
# lies within the prior's bounds once $d$ is small. Its *prior mass* $p$ is then at least
# $(d / \bar\kappa)^n / n$. So the denominator is at least $p\, e^{-T\epsilon^2 / 2}$.
#
# Either some test rejects, and we bound the fraction by 1, or none does, and we divide step 4 by
# step 5:
#
# $$\mathrm E\, [P_T(\text{far})] \;\le\; N e^{-T\epsilon^2} + \frac1p\, e^{-T\epsilon^2 / 2}.$$
#
# Both $\log N$ and $\log (1/p)$ are about $n \log (1 / \epsilon)$. The exponentials win as soon as
# $T\epsilon^2$ is a few times $n \log T$, which is where $\sqrt{n / T}$ comes from. The theorem
# takes $\epsilon = 4r$, so that far means beyond $8r$. Then $T\epsilon^2 \ge 16\, n \log^2 T$,
# which is ample to bring each term below $1/T$, and their sum below the theorem's $3/T$.
#
# **Where it loses sharpness.** Step 3 adds up the type I errors of $N$ tests as though they never
# coincided, although neighbouring tests are nearly the same. Step 5 counts only a tiny ball, and
# charges it the worst case at every decision. These two cost a factor $\sqrt{\log T}$. The largest
# loss is in the last line: the choice $\epsilon = 4r$ carries a factor $4 \bar\kappa$ and another
# $\sqrt{\log T}$ on top of $\sqrt{n \log T / T}$. No TV exceeds 1, so the theorem is silent until
# $8r$ falls below that.


# %%
def r(n, T):
    return kappa_bar * np.sqrt(n) * np.log(T) / np.sqrt(T)


def needed(n, radius):
    return int(np.ceil(brentq(lambda T: 8 * r(n, T) - radius, 10, 1e12)))


for n in (3, 5, 25):
    print(f"n = {n}: 8r is {8 * r(n, 1000):.0f} at T = 1,000; below 1 from T = {needed(n, 1):,}.")

# %% jupyter={"source_hidden": true} tags=["check"]
# Steps 1, 2, 4 and 5 hold on our grid.
d = norm(etas - star, axis=1)
assert np.all(np.abs(np.log(P / P_star)).max(axis=1) <= 2 * d)

B = P[points] > P_star
critical = 300 * (B @ P_star + 3 * epsilon / 4)  # the count above which each test rejects
type_1 = binom.sf(critical, 300, B @ P_star)
type_2 = binom.cdf(critical, 300, np.minimum(np.sum(B * P[points], axis=1), 1))
assert max(type_1.max(), type_2.max()) < np.exp(-300 * epsilon**2)
assert log_numerator[-1] < -20 < -10 < log_denominator[-1]

# %% [markdown]
# ## The rate at usable sizes
#
# The theorem starts at millions of decisions. Does the posterior really need so many? To find out,
# we must measure TV beyond two items, and that takes simulation. Comparing the frequencies in two
# samples would mistake their noise for distance, which matters most for the close distributions
# that we care about. `sio.paper.total_variation` uses importance sampling instead: it weights one
# sample by the ratio of the two densities. It gives a `lower` estimate, too low on average, an
# `upper` one, and their midpoint, `value`. We try both methods on two close values of $\eta$ with
# two items, where we know the exact answer.

# %% tags=["nbval-ignore-output"]
close = np.array([[4, 3], [4, 3.05]])
pair = outcome_probabilities(close, ten)
found = total_variation(ten, *close, draws=5000, seed=rng).value
first, second = rng.multinomial(50_000, pair) / 50_000  # two samples of the same total size
print(f"Exact {tv(*pair):.4f}; total_variation {found:.4f}; frequencies {tv(first, second):.4f}.")
assert abs(found / tv(*pair) - 1) < 0.05

# %% [markdown]
# The frequencies overstate the distance, and `total_variation` finds it. Now we need posteriors to
# measure. Here is one fit, to 300 decisions over five items with $\kappa^* = 5$. We shall need
# many, so we run two chains for each, and siolib lengthens them until they pass the
# [diagnostics](05_posterior_sampling.ipynb).


# %% tags=["nbval-ignore-output"]
def fit(eta, T, rng):
    programs = sio.paper.design("i", len(eta), T, seed=rng)
    data, _ = sio.paper.simulate(programs, eta, norm(eta), seed=rng)
    settings = {"kappa_bounds": (1, kappa_bar), "chains": 2, "progress": False}
    return sio.fit_posterior(data, family="vmf", seed=rng, **settings)


truth = 5 * unit(np.array([5, 4, 3, 3.6, -2]))
post = fit(truth, 300, rng)
az.summary(post.to_arviz(), var_names=["mu", "kappa"], round_to=3)

# %%
plots.show(rank_plot(post.to_arviz(), ["mu", "kappa"]), figures, "ranks")

# %% [markdown]
# The two chains agree. A *trial* makes such a fit on new data, and records whether it converged,
# with these measures.
#
# | Measure | What it is |
# |---|---|
# | TV | $d_{TV}$ between one draw and the truth, which Theorem 1 bounds |
# | distance | The mean of $\lvert \eta - \eta^* \rvert$ over the draws |
# | error | The distance from the draws' mean to $\eta^*$ |
# | covered | The share of $\eta^*$'s coordinates that lie in their 90 % credible intervals |
# | predictive TV | $d_{TV}$ between the truth and the posterior predictive distribution |
# | plug-in error | The distance between the optimal $x$ under a draw's $\mu$ and under $\mu^*$ |


# %%
def measures(draws, eta, rng):
    """For shuffled draws of η, in fresh programs."""
    new = sio.paper.design("i", len(eta), 200, seed=rng)
    found = total_variation(new[:20], draws[0], eta, seed=rng)
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    return {
        "TV": found.value,
        "TV, lower": found.lower,
        "TV, upper": found.upper,
        "distance": norm(draws - eta, axis=1).mean(),
        "error": norm(draws.mean(axis=0) - eta),
        "covered": np.mean((low < eta) & (eta < high)),
        "predictive TV": total_variation(new[:20], draws[:100], eta, seed=rng).value,
        "plug-in error": norm(new.solve(draws[:200]) - new.solve(eta), axis=1).mean(),
    }


# %%
def trial(n, T, number, eta=None):
    rng = np.random.default_rng([seed, n, T, number, eta is None])
    eta = 5 * unit(rng.standard_normal(n)) if eta is None else eta
    post = fit(eta, T, rng)
    draws = (post.draws["kappa"][..., None] * post.draws["mu"]).reshape(-1, n)
    return {"converged": post.converged} | measures(rng.permutation(draws), eta, rng)


# %% [markdown]
# We vary $T$ with five items and one truth. Then we vary $n$, with 300 decisions and a new $\mu^*$
# in each trial. Throughout, $\kappa^* = 5$.

# %% tags=["nbval-ignore-output"]
by_T = repeat(trial, n=[5], T=lengths, number=range(trials), eta=[truth])
by_n = repeat(trial, n=sizes, T=[300], number=range(repeats))
both = pd.concat([by_T, by_n])
assert both["converged"].all()
print(f"All {len(both)} fits converged.")

# %%
figure = draw.errors_and_bounds(by_T, "T", r(5, np.array(lengths)), 0.024, kappa_bar + 5)
plots.show(figure, figures, "against_decisions")
figure = draw.errors_and_bounds(by_n, "n", r(np.array(sizes), 300), 1 / 15, kappa_bar + 5)
plots.show(figure, figures, "against_items")

# %% [markdown]
# The first figure varies $T$, and the second $n$. The left panels show TV, with the theorem's
# radius dashed. The right panels show the distance between vectors, with the bound of the
# [next chapter's](07_identification.ipynb) Corollary 1. That bound is $9r / M$, where $M$ is the
# least TV per unit of distance from the truth. The first figure uses that chapter's estimate of
# $M$, and the second the largest that it could be, $1 / (\bar\kappa + \kappa^*)$. Coloured bands
# are one standard error. With many items, vertices outnumber our simulated objectives, and TV is
# known only to lie in the grey region.
#
# The thin grey lines are the largest possible values: 1, and $\bar\kappa + \kappa^* = 15$. Both
# bounds lie far above even those. But against $T$, the measured curves fall steadily, and somewhat
# faster than the bounds, which $\log T$ slows. An empirical *rate* says how fast. Take a measure's
# root mean square over the trials at each size, and fit a straight line on logarithmic axes. The
# rate is the line's slope, so that $-0.5$ means $1 / \sqrt T$. Its standard error comes from the
# *bootstrap*: resample the trials with replacement, fit the line again, and see how much the slope
# varies.


# %%
def slope(x, errors):
    """Of log RMS against log x. `errors` has a row for each trial, and a column for each x."""
    rms = np.sqrt(np.mean(errors**2, axis=0))
    return np.polyfit(np.log(x), np.log(rms), 1)[0]


def rate(results, along, measure):
    table = results.pivot(index="number", columns=along, values=measure)
    x, errors = table.columns.to_numpy(), table.to_numpy()
    resampled = [slope(x, rng.choice(errors, len(errors))) for _ in range(500)]
    return {"in": along, "measure": measure, "rate": slope(x, errors), "s.e.": np.std(resampled)}


# %% tags=["nbval-ignore-output"]
names = ["error", "distance", "TV", "predictive TV", "plug-in error"]
in_T = [rate(by_T, "T", name) for name in names]
in_n = [rate(by_n, "n", name) for name in ("error", "distance", "TV, upper")]
rates = pd.DataFrame(in_T + in_n).set_index(["in", "measure"])
save_table(rates, figures, "rates")
rates.round(3)

# %% jupyter={"source_hidden": true} tags=["check"]
# The errors fall with T, about as its square root, and grow more slowly than n.
assert rates.loc[("T", "distance"), "rate"] < 0
if trials >= 20:
    assert np.all(abs(rates.loc["T", "rate"] + 0.5) < 0.2)
    assert 0.2 < rates.loc[("n", "distance"), "rate"] < 1

# %% [markdown]
# The measures fall about as $1 / \sqrt T$, so four times the decisions halve the error. The plug-in
# error, of which the theorem says nothing, falls a little more slowly. From 3 to 20 items, the
# errors grow at a rate between $1/2$ and 1. That is faster than the $\sqrt n$ in the bounds, which
# still lie far above them, but it is not exponential. For TV we took the upper estimate here, since
# the grey region is so wide.
#
# ## Do the credible intervals cover the truth?
#
# A 90 % credible interval has that probability under the posterior. Whether it holds one fixed
# truth in nine data sets out of ten is another question, that of its *frequentist coverage*. The
# theorem does not promise it, but a user needs it. The table gives the share of intervals that held
# the truth, with its standard error over trials.

# %% tags=["nbval-ignore-output"]
groups = {f"n = 5, T = {T}": rows for T, rows in by_T.groupby("T")} | {"n = 5, every T": by_T}
groups |= {f"n = {n}, T = 300, random μ*": rows for n, rows in by_n.groupby("n")}
columns = ["covered", *names]
summary = pd.concat({name: rows[columns].agg(["mean", "sem"]).T for name, rows in groups.items()})
summary = summary.rename(columns={"sem": "se"}).rename_axis(["trials", "measure"])
save_table(summary, figures, "recovery")
summary.xs("covered", level="measure").round(3)

# %% jupyter={"source_hidden": true} tags=["check"]
# About nine intervals in ten cover the truth.
assert abs(by_T["covered"].mean() - 0.9) <= (0.05 if trials >= 20 else 0.4)

# %% [markdown]
# Over all the trials with one truth, the coverage is about 90 %. The other rows rest on only 10 or
# 20 trials each, and scatter round that. A standard error of 0 means only that no interval in the
# row missed.
#
# ## The answer, and its limits
#
# About as $1 / \sqrt T$, which is the theorem's rate up to its logarithm, and far sooner than its
# constants promise. Far parameters are refuted exponentially fast, while those next to the truth
# survive. Under design (i), 90 % intervals cover the truth about as often as they should.
#
# - The theorem is about the distribution of the decisions. Whether $\eta^*$ itself is learned
#   depends on the programs, as the chapter on [identification](07_identification.ipynb) shows.
# - The rates are for $\kappa^* = 5$ and a correct model. With many items and few decisions, the
#   prior's bounds on $\kappa$ limit the error, and so flatter the rate in $n$.
#
# ## Exercises
#
# ### Exercise 1: a test by hand
#
# A program has three vertices. The truth chooses them with the probabilities $(0.5, 0.3, 0.2)$, and
# an alternative with $(0.3, 0.3, 0.4)$. Find $d_{TV}$ and the set $B$. Design a test whose
# threshold lies halfway. By Hoeffding's inequality, how many decisions bring its type I and type II
# errors below 1 %?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# $d_{TV} = (0.2 + 0 + 0.2) / 2 = 0.2$, and $B$ holds the third vertex. Reject the truth if more
# than 30 % of the decisions are that vertex. Either error needs a share to stray by $u = 0.1$, so
# we want $e^{-0.02\, T} \le 0.01$, which holds from $T = 231$. The true errors are then smaller
# still.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
enough = int(np.ceil(np.log(100) / 0.02))
type_1, type_2 = binom.sf(0.3 * enough, enough, 0.2), binom.cdf(0.3 * enough, enough, 0.4)
print(f"At T = {enough}, the type I error is {type_1:.2%}, and the type II error {type_2:.2%}.")
assert max(type_1, type_2) < 0.002

# %% [markdown]
# ### Exercise 2: which step needs the prior?
#
# Suppose that the truth is $\eta^* = (24, 18)$, so that $\kappa^* = 30$, while the prior still ends
# at 10. Which of the five steps fails? Use `P` to find the least TV from this truth that the prior
# allows in the programs `ten`. What does that mean for the theorem?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Step 5 fails, since the ball round the truth has the prior mass $p = 0$. The tests still work, so
# the numerator falls exponentially, but now the denominator does too. The model is *misspecified*.
# Every allowed $\eta$ is more than 0.05 from the truth in TV. Once $8r$ is below that, $\Theta_T$
# holds nothing that the prior allows, and its posterior probability is 0.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
least = tv(P, outcome_probabilities(np.array([24, 18]), ten)).min()
print(f"The nearest η that the prior allows has a TV of {least:.2f}.")
assert least > 0.05

# %% [markdown]
# ### Exercise 3: promised and needed
#
# With five items, how many decisions does the theorem need before it promises a TV of at most 0.1?
# Look in `by_T` for a number that is enough in practice.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# `needed(5, 0.1)` is about 1.4 billion. In the trials, the mean TV is below 0.1 by $T = 300$, which
# is over a million times sooner. Read the theorem for its shape, and plan a study by simulation.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
measured = by_T.groupby("T")[["TV"]].mean()
print(f"The theorem needs {needed(5, 0.1):,} decisions.")
assert round(needed(5, 0.1) / 1e9, 1) == 1.4
if trials >= 20:
    assert measured.loc[300, "TV"] < 0.1
measured.round(3)

# %% [markdown]
# ## Notes on the paper
#
# Theorem 1 is in Section 3.2, and is proved in Appendix B, after the method of
# [Ghosal, Ghosh and van der Vaart (2000)](../docs/notation.md#bibliography). Our sketch follows
# that plan, with constants of its own. The paper's Lemma 10 supplies the tests, Lemma 11 the
# packing, and Lemma 12 the bound on the denominator. Where we use the factor $e^{2d}$, it uses the
# *Kullback-Leibler divergence*, KL, which is the mean log ratio of two densities. Our runs do not
# contradict the theorem. The rest of these notes check its lemmas, and you can stop here unless you
# are reading the proof.
#
# **Lemma 7** bounds the Bessel function in $C_n$. For $0 < x < y$ and $\nu > 0$,
#
# $$x - y \;\le\; \log \frac{I_\nu(x) / x^\nu}{I_\nu(y) / y^\nu} \;\le\; y - x.$$
#
# It holds, also at the $\nu = 0$ that two items need, and the upper bound could be 0.

# %% jupyter={"source_hidden": true} tags=["check"]
# Lemma 7, with 0 as its upper bound.
x, y = np.sort(10 ** rng.uniform(-2, 3, (2, 10_000)), axis=0)
nu = np.array([0, 0.5, 1.5, 4, 11.5])[:, None]
log_ratio = np.log(ive(nu, x) / ive(nu, y)) + x - y - nu * np.log(x / y)  # ive is I / exp
assert np.all((x - y < log_ratio) & (log_ratio < 1e-12))

# %% [markdown]
# **Lemma 11** uses that to show $\mathrm{KL} \le 2d$. By the *data processing inequality*,
# decisions cannot diverge more than the objectives behind them, and *Pinsker's inequality* says
# that $d_{TV} \le \sqrt{\mathrm{KL} / 2}$, so $d_{TV} \le \sqrt d$. More is true. The Hessian of KL
# in $\eta$, the *Fisher information*, is the covariance of $c$, which is at most $1/n$ in every
# direction. So $\mathrm{KL} \le d^2 / 2n$, and $d_{TV} \le d / (2 \sqrt n)$. The table has the
# largest ratios over random pairs.


# %% tags=["nbval-ignore-output"]
# Both bounds on KL hold, and the quadratic one is nearly reached.
def from_prior(count, n=5):
    return rng.uniform(1, kappa_bar, (count, 1)) * unit(rng.standard_normal((count, n)))


largest = {}
for n in (2, 5, 25):
    one, other = from_prior(20_000, n), from_prior(20_000, n)
    kl, d = kl_divergence(one, other), norm(one - other, axis=1)
    largest[f"n = {n}"] = {"KL / 2d": max(kl / (2 * d)), "KL / (d² / 2n)": max(kl / d**2 * 2 * n)}
largest = pd.DataFrame(largest)
assert np.all(largest < 1)
assert np.all(largest.iloc[1] > 0.8)
largest.round(3)

# %% [markdown]
# The distance $d$ must be the one between vectors $\kappa \mu$. The proof goes on to write it
# between pairs $(\mu, \kappa)$, for which the bound fails: at a large $\kappa$, a small turn across
# a tie changes most decisions. Read with $\kappa \mu$, the argument stands. It then bounds the size
# of any $\epsilon$-packing by $(1 + 2 \bar\kappa / \epsilon^2)^n$, which is generous. Two greedy
# packings, at $\epsilon$ and at $\epsilon / 2$, enclose the largest one among 5,000 distributions
# for two items.

# %% tags=["nbval-ignore-output"]
# The bound fails between pairs (μ, κ), and the packing number is under a hundredth of its bound.
either = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
one, other = unit(np.array([[1.1, 1], [1, 1.1]]))
found = total_variation(either, 1000 * one, 1000 * other, seed=rng)
assert found.lower > 2 * np.sqrt(norm(one - other))

candidates = outcome_probabilities(from_prior(5000, 2), ten)
epsilons = pd.Index([0.4, 0.2, 0.1], name="ε")
dots = {e: len(packing(candidates, e)) for e in (0.4, 0.2, 0.1, 0.05)}
packed = pd.DataFrame({"At least": [dots[e] for e in epsilons]}, index=epsilons)
packed["At most"] = [dots[e / 2] for e in epsilons]
packed["Lemma 11"] = np.round((1 + 2 * kappa_bar / epsilons**2) ** 2)
assert np.all(100 * packed["At most"] < packed["Lemma 11"])
packed.astype(int)

# %% [markdown]
# **Lemma 12**, in its equation (17), says that the prior gives at least
# $(2 \epsilon^2 / \bar\kappa)^n$ to the distributions within a KL of $\epsilon^2$ of the truth's.
# That cannot hold for every $\epsilon$, since beyond $\sqrt{\bar\kappa / 2}$ it asks for a
# probability above 1. The table's last row is the proof's $\epsilon$ at $T = 1000$. For a small
# $\epsilon$ it holds here with room to spare, and that is the case that matters: the theorem says
# something only when $\epsilon < 1/2$. The column "At least" is a lower bound on the prior mass,
# since it uses the KL between objectives, which is the larger one.

# %% tags=["nbval-ignore-output"]
# Equation (17) holds for a small ε, and exceeds 1 for a large one.
kl = kl_divergence(truth, from_prior(200_000))
in_proof = 4 * kappa_bar * 5**0.5 * np.log(1000) / 1000**0.5  # Theorem 1's ε at T = 1000
epsilons = pd.Index([0.3, 0.5, 1, 2, 3, in_proof], name="ε")
mass = pd.DataFrame({"At least": [np.mean(kl <= e**2) for e in epsilons]}, index=epsilons)
mass["Equation (17)"] = (2 * epsilons**2 / kappa_bar) ** 5
assert np.all(mass.loc[:2, "At least"] > mass.loc[:2, "Equation (17)"])
assert np.all(mass.loc[3:, "Equation (17)"] > 1)
mass.rename("{:.3g}".format).map("{:.2g}".format)

# %% [markdown]
# We did not test the rest of Lemma 12, nor the results that the proof takes from the literature:
# Pinsker's and the data processing inequalities (Lemmas 1 and 2), the packing of a ball (Lemma 3),
# and Lemma 10. We rely on a text copy of one version of the paper, so a slip may be the copy's.
