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
# # What can decisions identify, and what can they not? (Section 3.2)
#
# [Theorem 1](06_concentration.ipynb) says that a draw from the posterior soon gives nearly the true
# *distribution* of decisions, in the programs that we have been watching. Often we want more. We
# want to know what people value, so as to predict them under prices that we have never seen. That
# needs the parameters themselves, and whether the decisions hold them depends on the programs.
#
# From that chapter we need three things. The objective is von Mises-Fisher, with the natural
# parameter $\eta = \kappa \mu$, with the truth at $\eta^*$ and a prior that is flat in $\mu$ and in
# $1 < \kappa < \bar\kappa = 10$. The total variation distance $d_{TV}(\eta, \eta')$ is the share of
# probability that must move to turn one distribution of the decision into the other. And with $T$
# decisions over $n$ items, Theorem 1 puts nearly all of the posterior within $8r$ of the truth in
# that distance, where $r = \bar\kappa \sqrt n\, \log T / \sqrt T$. See also the
# [page of notation](../docs/notation.md).

# %% tags=["parameters"]
points = 80  # small: 3
fresh = 1000  # small: 20
repeats = 12  # small: 2
draws = 15_000  # small: 2000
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
from helpers.chains import az, rank_plot
from helpers.circle import CIRCLE, outcome_probabilities
from helpers.drawings import concentration as draw
from helpers.notices import printed_warnings
from helpers.repeats import repeat
from helpers.tables import save_table
from helpers.wedges import Wedges
from siolib import vmf
from siolib.base.arrays import unit
from siolib.paper import total_variation

rng, norm, kappa_bar = np.random.default_rng(seed), np.linalg.norm, 10

# %% [markdown]
# ## One question, asked a thousand times
#
# A café offers tea or coffee at one price, and each customer takes one cup: $x_1 + x_2 = 1$. A
# decision says only whether $c_1 > c_2$. All the decisions together give one number, the share who
# take tea, and $\eta$ has two unknowns. If 65 % take tea, do they all like it slightly more, or do
# they like it much more on average, and vary a lot?
#
# Now let the café change its prices on some days, to $x_1 + 3 x_2 = 1$. Those decisions say whether
# $3 c_1 > c_2$, which is a second number. As in the previous chapter, we get each outcome's
# probability by adding up the density on the circle, and the posterior from a grid.

# %%
cafes = {
    "One price list": sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1]),
    "Two price lists": sio.LinearPrograms(A_eq=[[[1, 1]], [[1, 3]]], b_eq=[1]),
}
eta_star, posteriors = np.array([1.6, 0.8]), {}
grid = np.arange(1.1, kappa_bar, 0.2)[:, None, None] * CIRCLE[::2]  # even under the prior
etas = grid.reshape(-1, 2)
for name, programs in cafes.items():
    counts = 1000 * outcome_probabilities(eta_star, programs)  # in just the expected shares
    log_L = np.log(outcome_probabilities(etas, programs)) @ counts
    posteriors[name] = np.exp(log_L - log_L.max())
plots.show(draw.ridges(grid, posteriors, eta_star, kappa_bar), figures, "ridges")

# %% jupyter={"source_hidden": true} tags=["check"]
# About 65 % take tea. One price list leaves a ridge across the prior, and two leave a spot.
assert abs(outcome_probabilities(eta_star, cafes["One price list"])[1] - 0.65) < 0.01
away = norm(etas - eta_star, axis=1)
assert away[posteriors["One price list"] > 0.5].max() > 10
assert away[posteriors["Two price lists"] > 0.02].max() < 2

# %% [markdown]
# The star is the truth, and the grey circles bound the prior. With one price list, the posterior is
# a ridge that runs right across it. Every point on its crest gives tea the same share, so more
# decisions would make the ridge thinner, but never shorter. Theorem 1 is content with that, since
# the whole crest has $d_{TV} = 0$. With two price lists, two such ridges cross, and the posterior
# is a spot, which the star nearly hides.
#
# Two parameters are *observationally equivalent* if they give the same distribution of the
# decision. The truth is *identified* if no other parameter is equivalent to it. Otherwise the most
# that data can find is the *identified set*, of all the parameters that are equivalent to it, which
# here is the crest. The remedy is more varied programs, and not more decisions.
#
# ## When the parameters are learned
#
# To get a rate, it is not enough that $d_{TV}$ is positive away from the truth. It must grow at
# least in proportion to the distance. That is the paper's *condition (3)*: there is an $M > 0$ such
# that, for every $\eta$ that the prior allows,
#
# $$d_{TV}(\eta, \eta^*) \;\ge\; M\, |\eta - \eta^*|.$$
#
# Think of $M$ as a rate of exchange, from errors in the parameter to errors that can be seen. It
# belongs to the programs and to the truth. The café with one price list has no such $M$.
#
# > **Corollary 1 (the parameters are learned).** Let the objectives be von Mises-Fisher, and let
# > Assumptions 1 and 2 hold. If the truth is identified, the posterior converges, with probability
# > one, to a point mass at the truth. If condition (3) holds too, then with probability at least
# > $1 - (1 + 4M) / \sqrt T$ over the data, the mean of $|\eta - \eta^*|$ under the posterior is at
# > most $9r / M$.
#
# The assumptions are Theorem 1's:
# [programs that are independent of the objectives](02_model.ipynb), and
# [a flat prior that covers the truth](05_posterior_sampling.ipynb).
#
# ### Why it is true
#
# The idea is to read condition (3) backwards, as $|\eta - \eta^*| \le d_{TV} / M$.
#
# 1. The draws that Theorem 1 puts within $8r$ in TV are within $8r / M$ as vectors.
# 2. The other draws are at most $2 \bar\kappa$ away, since no $\eta$ is longer than $\bar\kappa$.
# 3. Their posterior mass is at most $3/T$ on average. *Markov's inequality* says that a positive
#    quantity exceeds $k$ times its mean with probability at most $1/k$. So their mass exceeds
#    $r / (2 \bar\kappa M)$ with probability at most $6 \bar\kappa M / (r T)$, which is below
#    $4M / \sqrt T$ once $T \ge 3$. Otherwise they add at most $r / M$ to the mean. That makes
#    $9r / M$, with $1 / \sqrt T$ of the corollary's probability to spare.
#
# Without $M$, the idea still gives convergence. Outside any small ball round the truth, $d_{TV}$ is
# continuous and positive on a closed and bounded set, so it has a positive minimum. Sooner or later
# $8r$ falls below that.
#
# **Where it loses sharpness.** It inherits all of Theorem 1's slack. And in step 1, $M$ is set by
# the one worst point of the whole prior, although the posterior soon lives close to the truth. The
# previous chapter [plots this bound](06_concentration.ipynb), far above the measured errors.
#
# ## Do the paper's programs have an M?
#
# The paper tries three *designs*, or distributions of the program. Each has one budget row,
# $a \cdot x \le b$, and $0 \le x \le 1$.
#
# | Design | Each price in $a$ | The budget $b$ |
# |---|---|---|
# | (i) | uniform on $[1, 2]$ | uniform on $[1, n]$ |
# | (ii) | 1 or 2 | one of $1, \dots, n$ |
# | (iii) | 1 | one of $1, \dots, n$ |
#
# Its Figure 3 plots one side of condition (3) against the other, for $n = 5$. We do the same, with
# `total_variation` to estimate $d_{TV}$ by simulation. $M$ is the lowest ratio of the two sides.
# Random points would overstate it, so we walk downhill from the lowest that we find.

# %%
truth = 5 * unit(np.array([5, 4, 3, 3.6, -2]))


def allowed(eta):
    return unit(eta) * np.clip(norm(eta, axis=-1, keepdims=True), 1, kappa_bar)


def ratio(programs, eta, rng):
    return total_variation(programs, eta, truth, draws=800, seed=rng).value / norm(eta - truth)


def downhill(programs, eta, rng):
    lowest = ratio(programs, eta, rng)
    for step in np.geomspace(3, 0.5, points):
        tried = allowed(eta + step * unit(rng.standard_normal(len(eta))))
        if (found := ratio(programs, tried, rng)) < lowest:
            eta, lowest = tried, found
    return eta


# %% [markdown]
# The lowest of many noisy ratios is a lucky one, so we measure the end point again, on fresh
# programs.

# %%
from_prior = rng.uniform(1, kappa_bar, (points, 1)) * unit(rng.standard_normal((points, 5)))
others = allowed(truth + np.linspace(0.05, 1, points)[:, None] * (from_prior - truth))
others[0] = allowed(truth * 2)  # more of the same, which is a likely weak direction
distances = norm(others - truth, axis=1)


def survey(design):
    rng = np.random.default_rng([seed, len(design)])
    programs, check = (sio.paper.design(design, 5, size, seed=rng) for size in (60, fresh))
    ratios = np.array([ratio(programs, eta, rng) for eta in others])
    worst = downhill(programs, others[ratios.argmin()], rng)
    found, d = total_variation(check, worst, truth, seed=rng), norm(worst - truth)
    summary = {"M": found.value / d, "s.e.": found.se / d, "distance": d, "κ": norm(worst)}
    return summary | {"TV": ratios * distances}


# %% tags=["nbval-ignore-output"]
surveys = repeat(survey, design=["i", "ii", "iii"]).set_index("design")
plots.show(draw.condition_3(distances, surveys, n=5), figures, "figure_3")
save_table(surveys[["M", "s.e."]], figures, "constant_m")
surveys.drop(columns="TV").round(4)

# %% jupyter={"source_hidden": true} tags=["check"]
# M is small but positive, and the worst point has too large a κ.
assert surveys["M"].between(0.01, 0.06).all()
if points >= 80:
    assert np.all(surveys["κ"] > norm(truth))
    assert abs(surveys.loc["i", "M"] - 0.024) < 0.006  # the value in the last chapter's figure

# %% [markdown]
# Each dot is one $\eta$, and condition (3) asks for a line through the origin that passes under
# them all. There is one for each design, with a slope $M$ of about 0.02 to 0.03. The diamond is the
# worst point that we found, and sets that slope. The two broken curves are upper bounds on
# $d_{TV}$, from the previous chapter's notes.
#
# The table gives the worst point's $\kappa$: for its distance from the truth, a distribution that
# is too concentrated is the hardest to rule out. Notice that design (iii) does well although its
# prices never change. Its budget varies, and may be left unspent, so decisions reveal the order of
# the items and which are worth having.
#
# ## What is learned without identification?
#
# There are two things that we might want to predict in a new program from the same design.
#
# - The posterior predictive distribution is a forecast of the next person's decision. Draw $\eta$
#   from the posterior, draw $c$ from $\eta$, and solve.
# - The *plug-in decision* is the one that is optimal when the mean direction $\mu$ itself is the
#   objective. It is what we would choose on behalf of the whole population.
#
# The predictive distribution is always learned. It is an average of the draws' distributions, and
# TV is convex, so it is no further from the truth's than the draws are on average. So Theorem 1
# applies to it, whether or not $\eta^*$ is identified. The paper makes the same claim for the
# plug-in decision, and we shall see that there it fails.
#
# > **Corollary 2 (the plug-in decision, as the paper states it).** Let the objectives be von
# > Mises-Fisher, and let Assumptions 1 and 2 hold. In a new program, let $\tilde x$ be the plug-in
# > decision of a draw from the posterior, and $x^*$ that of the truth. With probability at least
# > $1 - 5 / \sqrt T$ over the data, the mean of $|\tilde x - x^*|$, over the draw and the program,
# > is at most $16r$. Condition (3) is not needed.
#
# The argument is that two distributions which are close in TV seldom give different decisions. That
# is right for the *random* decisions, in the sense that there is a *coupling* of them, a joint
# distribution under which they differ with probability only $d_{TV}$. But the plug-in decision is
# not random, and the distribution of the decision need not fix it. The corollary does not hold as
# stated. To see that, we look for equivalent parameters whose plug-in decisions differ.
#
# ### A counterexample
#
# Let every program be $x_1 + x_2 + 10 x_3 = 1$ with $x \ge 0$. Its three vertices give two free
# probabilities, for three unknowns, so we expect a curve of equivalent parameters, like the café's
# ridge.
#
# To trace it, split $\eta$ into a part $s$ along the prices and a part $u$ in the plane orthogonal
# to them. The part of $c$ along the prices adds the same value to every feasible $x$. So the
# decision depends only on the angle of $c$'s projection on that plane, and each vertex owns a wedge
# of the sphere, like a segment of an orange. The helper `Wedges` integrates over them by
# quadrature. For any $s$, its method `matching` finds the $u$ that gives the vertices stated
# probabilities $p$, by Newton's method. It also returns the Jacobian $J$, the derivative of two of
# those probabilities in $u$.

# %%
prices = np.array([1.0, 1, 10])
program, wedges = sio.LinearPrograms(A_eq=[prices], b_eq=[1]), Wedges(prices)
star = np.array([0.01, -1.1, 0.11])
p_star = wedges.probabilities(star)
(twin,), _ = wedges.matching([-9.5], p_star)
for eta in (star, twin):
    print(f"η = {eta.round(4)} has the plug-in decision {program.solve(eta)[0]},")
    print(
        f"  and chooses the vertices with the probabilities {wedges.probabilities(eta).round(4)}."
    )

# %% jupyter={"source_hidden": true} tags=["check"]
# Simulation gives both these probabilities. Their plug-in decisions are close only in value.
for eta in (star, twin):
    simulated = program.solve(vmf.sample(rng, unit(eta), norm(eta), 200_000))
    assert np.allclose(np.mean(simulated > 0, axis=0), p_star, rtol=0, atol=0.006)
    assert 1 < norm(eta) < kappa_bar
(difference,) = program.solve(star) - program.solve(twin)
assert norm(difference) > 1
assert 0 < difference @ unit(star) < 0.01

# %% [markdown]
# No data can tell these two apart, and yet one would spend everything on the third item, and the
# other on the first.
#
# One such point is not quite a counterexample. The posterior must give points like it real weight,
# at a $T$ so large that $16r$ is small. No Markov chain could read that many decisions, but here
# only their three counts $T_1$, $T_2$ and $T_3$ matter. Change variables from $\eta$ to $(s, p)$.
# The likelihood is then $p_1^{T_1} p_2^{T_2} p_3^{T_3}$, which is proportional to a *Dirichlet*
# density in $p$, the multivariate form of the beta density. The prior spreads each $\kappa$ over a
# sphere whose area grows as $\kappa^2$, so its density in $\eta$ is proportional to $1 / \kappa^2$,
# and in $(s, p)$ to $1 / (\kappa^2 |\det J|)$. So we draw $p$ from the Dirichlet distribution and
# $s$ evenly, and weight each draw by the prior, which is importance sampling.


# %%
def weighted_posterior(counts, size=200):
    p = rng.dirichlet(counts + 1, size)
    s = kappa_bar * (2 * (np.arange(size) + rng.random()) / size - 1)  # evenly spaced
    eta, J = wedges.matching(s, p)
    kappa = norm(eta, axis=1)
    weight = ((kappa > 1) & (kappa < kappa_bar)) / kappa**2 / np.abs(np.linalg.det(J))
    return eta, p, weight / weight.sum()


# %% [markdown]
# Before we trust this short cut, we compare it with the Gibbs sampler on 60 decisions.

# %% tags=["nbval-ignore-output"]
counts = np.round(60 * p_star).astype(int)
data = sio.Decisions(program, np.repeat(np.diag(1 / prices), counts, axis=0))
settings = {"kappa_bounds": (1, kappa_bar), "draws": draws, "progress": False}
with printed_warnings():
    post = sio.fit_posterior(data, family="vmf", seed=seed, **settings)
az.summary(post.to_arviz(), var_names=["mu", "kappa"], round_to=3)

# %%
plots.show(rank_plot(post.to_arviz(), ["mu", "kappa"]), figures, "ranks")

# %% [markdown]
# The chains agree, though they need many draws to travel along the ridge. The warning is the
# subject of this chapter: the identified set runs right up to the prior's bounds, so it is the
# prior that limits $\kappa$. Converged chains do not mean an identified parameter. Here is the
# posterior probability of each plug-in decision, by both methods.

# %% tags=["nbval-ignore-output"]
eta, _, weight = weighted_posterior(counts, 2000)
mu, kappa = post.draws["mu"].reshape(-1, 3), post.draws["kappa"]
check = {
    "Gibbs": [*np.mean(program.solve(mu) > 0, axis=0), kappa.mean()],
    "Weights": [*weight @ (program.solve(eta) > 0), weight @ norm(eta, axis=1)],
}
assert np.allclose(*check.values(), rtol=0.15, atol=0.04 if draws >= 15_000 else 0.5)
pd.DataFrame(check, index=["P(item 1)", "P(item 2)", "P(item 3)", "Mean κ"]).round(2)

# %% [markdown]
# They agree, and put about half of the posterior on item 1, which is the wrong decision. Now we can
# follow both the plug-in decision and the predictive distribution as $T$ grows into the trillions.


# %%
def one_sample(T):
    eta, p, weight = weighted_posterior(rng.multinomial(T, p_star))
    miss = norm(program.solve(eta) - program.solve(star), axis=1)
    return weight @ miss, np.abs(weight @ p - p_star).sum() / 2


huge = 10 ** np.arange(3, 14, 2)
samples = [[one_sample(T) for T in huge] for _ in range(repeats)]
plug_in, predictive = np.transpose(samples, (2, 0, 1))
slopes = np.polyfit(np.log(huge), np.log(predictive).T, 1)[0]
r = kappa_bar * np.sqrt(3) * np.log(huge) / np.sqrt(huge)
plots.show(draw.counterexample(huge, plug_in, predictive, r), figures, "corollary_2")

# %% tags=["nbval-ignore-output"]
ends = {"plug-in error": plug_in[:, -1], "over its bound": plug_in[:, -1] / (16 * r[-1])}
ends = pd.DataFrame(ends | {"predictive TV": predictive[:, -1], "its rate": slopes})
ends = pd.DataFrame({"mean": ends.mean(), "se": ends.sem()}).rename_axis("measure")
save_table(ends, figures, "counterexample")
ends.map("{:.3g}".format)

# %% jupyter={"source_hidden": true} tags=["check"]
# The plug-in error always ends far above its bound. The predictive TV has the rate -1/2.
assert np.all(plug_in[:, -1] > 100 * 16 * r[-1])
assert abs(slopes.mean() + 0.5) < 0.15

# %% [markdown]
# On the left, the error of the plug-in decision stalls, and ends over 100 times the corollary's
# bound. On the right, the predictive distribution converges as $1 / \sqrt T$, although $\eta^*$ is
# never found. The table's first three rows are means over the samples at the last $T$, and the
# fourth is the slope of the right-hand curve.
#
# ## The answer, and its limits
#
# Decisions always identify the distribution of further decisions in programs like those seen. They
# identify $\eta$ only if the programs vary enough that no other parameter is observationally
# equivalent, and under condition (3) they do so about as $1 / \sqrt T$. Anything else, such as the
# plug-in decision, is learned only if it is the same throughout the identified set.
#
# - $M$ was estimated at one truth, by a search that proves nothing about the points it missed. So
#   our values are estimates from above. Their standard errors cover only the last measurement, and
#   another search may end well below them.
# - Our counterexample is close to a tie between two decisions, so the wrong one loses little value.
#   Under design (i), the plug-in error does fall, as the [table of rates](06_concentration.ipynb)
#   shows.
# - If we may choose the programs, we can choose them to be informative. The chapter on
#   [choosing constraints](13_choosing_constraints.ipynb) does that.
#
# ## Exercises
#
# ### Exercise 1: an equivalent parameter by pencil
#
# In the café with one price list, find a parameter that is observationally equivalent to
# $\eta^* = (1.6, 0.8)$, and has the same $\kappa$. Look for a mirror that leaves both cones where
# they are. What do its customers think of the two drinks? Does the second price list tell the two
# apart?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The map $(c_1, c_2) \to (-c_2, -c_1)$ is a reflection that keeps $c_1 - c_2$, and so keeps every
# decision. It gives $(-0.8, -1.6)$, whose customers dislike both drinks, and take the lesser evil.
# The second price list tells them apart: $3 \eta_1 - \eta_2$ is positive for the truth and negative
# for its mirror image, so most customers take tea under one and coffee under the other.
#
# </details>


# %% jupyter={"source_hidden": true} tags=["solution"]
def tv(eta, programs):
    """From the café's truth."""
    gaps = outcome_probabilities(eta, programs) - outcome_probabilities(eta_star, programs)
    return np.abs(gaps).sum(axis=-1) / 2


one, two = (tv(np.array([-0.8, -1.6]), programs) for programs in cafes.values())
print(f"The TV is {one:.3f} with one price list, and {two:.3f} with two.")
assert one < 1e-9 < 0.1 < two

# %% [markdown]
# ### Exercise 2: a decision without the parameters
#
# Show that the café with one price list does learn its plug-in decision, although it never learns
# $\eta$. Why does your argument not work for three items?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The two cones are half circles. The density is symmetric about $\mu$ and falls away from it, so
# the half that holds $\mu$ has more than half of the mass. The plug-in decision is therefore the
# more popular drink, on which equivalent parameters agree. With three items the cones differ in
# size, so the one that holds $\mu$ need not be the most popular. In our counterexample the truth's
# plug-in decision is the third item, while the most popular is the first.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
cafe = cafes["One price list"]
tea_is_popular = outcome_probabilities(etas, cafe)[:, 1] > 0.5
agree = np.mean(tea_is_popular == (cafe.solve(etas)[:, 0] > 0.5))
plugged, popular = program.solve(star).argmax() + 1, p_star.argmax() + 1
print(f"In the café, the plug-in decision is the more popular at {agree:.0%} of the grid.")
print(f"With three items it is item {plugged}, and the most popular is item {popular}.")
assert (agree, plugged, popular) == (1, 3, 1)

# %% [markdown]
# ### Exercise 3: the right to walk away
#
# The café keeps one price list, but lets customers buy nothing: $x_1 + x_2 \le 1$. Count the free
# probabilities, and guess whether $\eta^*$ is now identified. Then use `outcome_probabilities` to
# estimate $M$ on the grid `etas`, for this café and for the original one. Why could no café have
# $M$ above $1 / (\bar\kappa + \kappa^*)$?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Three vertices give two free probabilities for two unknowns, so there is hope. On the grid, the
# lowest ratio is about 0.0035, over a hundred times that of the original café, where only the
# grid's coarseness keeps it from 0. Buying nothing is an *outside option*, and the customers who
# take it reveal whether the drinks are liked at all. For the last part, the prior allows an $\eta$
# opposite the truth, at a distance of nearly $\bar\kappa + \kappa^*$, and its $d_{TV}$ cannot
# exceed 1.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
walk_away = sio.LinearPrograms([[1, 1]], [1])
new, old = (np.min(tv(etas, p) / norm(etas - eta_star, axis=1)) for p in (walk_away, cafe))
print(f"The lowest ratio is {new:.4f} with the outside option, and {old:.6f} without.")
assert 100 * old < new < 1 / (kappa_bar + norm(eta_star))

# %% [markdown]
# ## Notes on the paper
#
# - Condition (3) and both corollaries are in Section 3.2 of
#   [Birge, Li and Sun](../docs/notation.md#bibliography). The paper writes $\max(1, \bar\kappa)$
#   where we have $\bar\kappa$. For Corollary 1's first part it cites Doob's consistency theorem
#   (Lemma 5), which we have not checked. Our sketch gives convergence in probability.
# - The paper reads its Figure 3 as support for condition (3), and our runs agree. Our copy has no
#   pictures, so our figure follows the text. The truth and the search for the worst point are ours.
# - In Corollary 2's proof, equation (31) passes from the distribution of the decision to the
#   plug-in decision, and that is the step that fails. The authors' own explanation of the corollary
#   speaks of the distribution of the optimal solution, and for that distribution their conclusion
#   is right.
# - We rely on a text copy of one version of the paper, so a slip may be the copy's.
