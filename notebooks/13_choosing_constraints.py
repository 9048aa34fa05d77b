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
# # If we may choose the constraints, what should we ask? (Section 5.3 and Appendix D.2)
#
# So far the constraints came to us by chance. But a shop sets its own prices, and a survey writes
# its own questions. Then each program is a question that we put to the customer, and the decision
# is the answer. We first fix our questions in advance, and find some so simple that learning needs
# no sampler, only counting. They fail when customers are much alike. The cure is to let the answers
# so far choose the next question.
#
# Each visit has a new hidden unit objective $c$, with the vMF density
# $f(c) \propto \exp(\eta \cdot c)$. In $\eta = \kappa\mu$, the direction $\mu$ is the typical
# objective, and $\kappa$ says how closely objectives keep to it. You need
# [normal cones](02_model.ipynb) and [posterior sampling](05_posterior_sampling.ipynb). The symbols
# are on the [page of notation](../docs/notation.md).

# %% tags=["parameters"]
T = 1000  # small: 400
many = 25  # small: 5
items = 10  # small: 5
narrow = 20  # small: 6
block_trials = 6  # small: 1
repeats = 10  # small: 1
budget_trials = 24  # small: 1
box_trials = 10  # small: 1
seed = 0
figures = ""

# %%
import sys
from pathlib import Path

# The book's drawing code and baselines are in notebooks/helpers, wherever this was opened.
sys.path += [str(folder / "notebooks") for folder in (Path.cwd(), *Path.cwd().parents)]

# %%
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import iv, softmax

import siolib as sio
from helpers import plots
from helpers.blocks import fit_in_blocks
from helpers.chains import az, rank_plot
from helpers.drawings import constraints as draw
from helpers.formulas import positive_probability
from helpers.repeats import repeat
from helpers.tables import save_table
from siolib import vmf
from siolib.base.arrays import unit
from siolib.experiments.results import ratio_of_means
from siolib.paper import design, in_blocks, match_signs, simulate

rng, norm = np.random.default_rng(seed), np.linalg.norm
full = (T, many, items, narrow) == (1000, 25, 10, 20)  # some checks hold only at this size
executor = None if full else ThreadPoolExecutor(1)  # a small run needs no new processes

# %% [markdown]
# ## A budget that shows the signs
#
# Give every item the price 1, and give the customer a budget of $n$, enough for one of each. With
# $0 \le x \le 1$ the budget never stands in the way, so the items do not compete. Item $i$ is
# bought exactly when it is worth having, that is, when $c_i > 0$. The decision shows the sign of
# every coordinate of $c$.


# %%
def ample(n, T):
    """T programs whose budget covers all n items."""
    return sio.LinearPrograms.budget(np.ones(n), np.full(T, n), upper=1)


mu = unit(np.array([0.95, 0.3]))
two, c = simulate(ample(2, 300), mu, 5, seed=rng)
assert np.array_equal(two.x, c > 0)
plots.show(draw.quadrants(c, mu, rng))

# %% [markdown]
# The four cones are the four quadrants, and each dot is a hidden objective, drawn a little off the
# unit circle so that it shows. The first item is bought by the dots to the right of the vertical
# axis, and the second by those above the horizontal one. The bars are those two shares.
# The further $\mu$ leans along an item's axis, the more often that item is bought. So we
# should be able to read $\mu_i$ off item $i$'s share.
#
# ### From a share to a coordinate
#
# For that to work, the probability $p = P(c_i > 0)$ must depend on $\mu$ only through $\mu_i$, and
# must rise with it. Both follow from symmetry.
#
# Turning $\mu$ about the $i$th axis turns the whole law with it, and changes no $c_i$. So only
# $\mu_i$ matters. Next tilt $\mu$ towards that axis, to $\mu'$, and take the mirror that swaps the
# two. It pairs each objective with its image, and going from $\mu$ to $\mu'$ swaps their densities.
# In each pair, the one that gains density is the one on the side of $\mu'$, which also has the
# larger $c_i$, because the two differ by a positive multiple of $\mu' - \mu$. So $p$ rises.
#
# To compute $p$, slice the sphere into rings at an angle $\psi$ from the axis, and add up the rings
# with $\psi$ below 90 degrees. Write $\mu_i = \cos\phi$. The integral round each ring gives a
# Bessel function $I_\nu$, which is `iv` in SciPy:
#
# $$p(\mu_i, \kappa) = \int_0^{\pi/2} \sqrt{\frac{\kappa}{2\pi}}\;
#   \frac{\sin^{(n-1)/2}\psi\; I_{(n-3)/2}(\kappa \sin\phi \sin\psi)}
#        {\sin^{(n-3)/2}\phi\; I_{n/2-1}(\kappa)}\; e^{\kappa \cos\phi \cos\psi}\, d\psi .$$


# %%
def ring(psi, phi, kappa, n):
    bessels = iv((n - 3) / 2, kappa * np.sin(phi) * np.sin(psi)) / iv(n / 2 - 1, kappa)
    sines = np.sin(psi) ** ((n - 1) / 2) / np.sin(phi) ** ((n - 3) / 2)
    return np.sqrt(kappa / 2 / np.pi) * sines * bessels * np.exp(kappa * np.cos(phi) * np.cos(psi))


def p(mu_i, kappa, n):
    return quad(ring, 0, np.pi / 2, (np.arccos(mu_i), kappa, n))[0]


# %% [markdown]
# Suppose for now that $\kappa$ is known. Count the share $\hat p_i$ of visits that buy item $i$,
# and solve
#
# $$p(\hat\mu_i, \kappa) = \hat p_i$$
#
# for each item by itself. Then scale $\hat\mu$ to length one. Choosing parameters so that the
# model's averages equal the data's is called the *method of moments*. We try it on five items,
# beside siolib's version, `match_signs`.


# %% tags=["nbval-ignore-output"]
def coordinates(shares, kappa):
    """For each share, the coordinate of μ that gives it, or ±0.999 if none comes that far."""
    n = len(shares)
    shares = np.clip(shares, p(-0.999, kappa, n), p(0.999, kappa, n))
    return np.array([brentq(lambda m, s: p(m, kappa, n) - s, -0.999, 0.999, s) for s in shares])


truth = unit(np.array([5, 4, 3, 1, -2.0]))
data, _ = simulate(ample(5, 4000), truth, 5, seed=rng)
shares = np.mean(data.x > 0, axis=0)
estimate = unit(coordinates(shares, 5))
assert np.allclose(estimate, match_signs(data, kappa=5).direction, atol=0.001)
rows = {"Share bought": shares, "Estimate of μ": estimate, "True μ": truth}
pd.DataFrame(rows, index=pd.RangeIndex(1, 6, name="Item")).T.round(2)

# %% [markdown]
# ### What if κ is unknown?
#
# A share of 90 % could come from a large $\mu_i$ with a wide scatter, or from a small one with a
# narrow scatter. One item cannot tell which. But $\mu$ has length one, and we have not yet used
# that equation. If we assume too small a $\kappa$, every coordinate comes out too far from zero,
# and the vector is too long. So we choose the $\kappa$ at which
#
# $$|\hat\mu(\kappa)| = 1 .$$

# %% tags=["nbval-ignore-output"]
kappa_hat = brentq(lambda kappa: norm(coordinates(shares, kappa)) - 1, 2, 20, xtol=1e-3)
assert abs(kappa_hat - match_signs(data).kappa) < 0.02
print(f"κ is estimated at {kappa_hat:.2f}, and is truly 5.")
plots.show(draw.inversion(truth, 5), figures, "equation_45")

# %% jupyter={"source_hidden": true} tags=["check"]
# The estimates are near the truth, and the length falls as the assumed κ rises.
assert norm(estimate - truth) < 0.07
assert abs(kappa_hat - 5) < 0.5
assert np.all(np.diff([norm(coordinates(shares, kappa)) for kappa in (2, 3, 5, 10, 20)]) < 0)

# %% [markdown]
# On the left is the curve that we invert. On the right is the length of $\hat\mu$ from exact
# shares, which falls through 1 at the true $\kappa$. The left also gives a warning. At
# $\kappa = 100$ the curve is flat over most of its range, and a flat curve cannot be inverted.
#
# ## A few items at a time
#
# Call the design above the *first case*. In the *second case* we set only the prices, and know only
# that the budget is at least 1.5. Then we offer two items at a time, at the price 1, and withhold
# the rest. Even if both are wanted, the second finds some money left. It may be bought only in
# part, which is why we count $x_i > 0$ and not $x_i = 1$.
#
# `in_blocks` turns small programs into such offers. Here are the upper bounds of its first three,
# where 0 means that an item is withheld.


# %%
def pairs(T, rng):
    return in_blocks(sio.LinearPrograms.budget(np.ones(2), rng.uniform(1.5, 4, T), upper=1), 5)


print(pairs(3, rng).upper)

# %% [markdown]
# Offering a few items at a time has a second use. The paper's sampler,
# [Algorithm 3](05_posterior_sampling.ipynb), estimates each cone's mass by counting the random
# objectives that land in it, and with 25 items the cones are so small that few do. With five items
# on offer, the cones are large again.
#
# So we offer *blocks* of five items in turn, fit each block by itself, and join the results. A
# block's fit gives a direction within the block, but not how large its items are beside another
# block's. `fit_in_blocks` recovers that from the scatter: $c$ scatters about equally in every
# coordinate, so a block's mean, in units of its scatter, is on a scale that all blocks share.
# A block holds only a part of the vector $\kappa\mu$, so its own $\kappa$ is smaller. We therefore
# let Algorithm 3's prior reach lower, and give it longer steps. As a control, we also try those
# settings on all the items.
#
# Each fit has 1,000 decisions in all, at $\kappa = 5$ and under design (i): prices uniform on
# $[1, 2]$, and a budget uniform between 1 and the number of items on offer. We measure the value of
# deciding by the estimate, which is the sum of $\mu \cdot x$ over fresh programs, as a share of the
# best possible. Algorithm 3 stops after the paper's 1,000 iterations, converged or not, and we take
# the mean of its later draws. We also give both kinds of data to siolib's Gibbs sampler, which
# needs no joining, and runs until it converges.


# %%
def gibbs(data, rng, **prior):
    post = sio.fit_posterior(data, family="vmf", chains=1, seed=rng, progress=False, **prior)
    assert post.converged
    return post


# %%
def block_trial(number):
    rng = np.random.default_rng([seed, number])
    mu, fresh = unit(rng.standard_normal(many)), design("i", many, 1000, seed=rng)
    whole = simulate(design("i", many, T, seed=rng), mu, 5, seed=rng)[0]
    blocks = simulate(in_blocks(design("i", 5, T, seed=rng), many), mu, 5, seed=rng)[0]
    small_fit = partial(sio.paper.algorithm3, kappa_bounds=(0.1, 10), mu_step=0.2, seed=rng)
    estimates = {
        "Algorithm 3, all items": sio.paper.algorithm3(whole, seed=rng).direction,
        "Algorithm 3, in blocks": fit_in_blocks(blocks, small_fit),
        "siolib, all items": gibbs(whole, rng, kappa_bounds=(1, 10)).direction,
        "siolib, in blocks": gibbs(blocks, rng, kappa_bounds=(1, 10)).direction,
        "Algorithm 3, all items, as set for blocks": small_fit(whole).direction,
    }
    return {name: np.sum(fresh.solve(c) @ mu) for name, c in (estimates | {"Best": mu}).items()}


# %% tags=["nbval-ignore-output"]
results = repeat(block_trial, number=range(block_trials), executor=executor)
values = {name: ratio_of_means(results[name], results["Best"]) for name in results.columns[1:-1]}
table = pd.DataFrame(values, index=["value", "s.e."]).T
save_table(table.rename_axis("estimator"), figures, "blocks")
table.round(3)

# %% jupyter={"source_hidden": true} tags=["check"]
# Blocks help Algorithm 3, and hinder the Gibbs sampler.
paper_whole, paper_blocks, our_whole, our_blocks, _ = table["value"]
if full:
    assert paper_whole < paper_blocks < our_whole
    assert our_blocks < our_whole

# %% [markdown]
# Within its 1,000 iterations, Algorithm 3 does better in blocks, and there it does as well as
# siolib. The last row shows that the blocks' settings alone do not help. The table rests on six
# trials, and none of Algorithm 3's runs is checked for convergence. Splitting also has a price,
# since each decision speaks of five items only. A sampler that copes with all the items does better
# by offering them all.
#
# ## Where fixed questions fail
#
# Return to counting signs, with five items. We measure the error in $\mu$ as the number of
# decisions grows, for a wide scatter and a narrow one.


# %%
def sign_trial(T, kappa, number):
    rng = np.random.default_rng([seed, T, kappa, number])
    cases = ample(5, T), pairs(T, rng)
    first, second = (simulate(programs, truth, kappa, seed=rng)[0] for programs in cases)
    unknown = match_signs(first)
    return {
        "First case": norm(match_signs(first, kappa=kappa).direction - truth),
        "Second case": norm(match_signs(second, kappa=kappa).direction - truth),
        "First case, κ unknown": norm(unknown.direction - truth),
        "Estimate of κ": unknown.kappa,
    }


# %% tags=["nbval-ignore-output"]
sizes = [250, 1000, 4000]
results = repeat(sign_trial, T=sizes, kappa=[5, 100], number=range(repeats), executor=executor)
groups = results.drop(columns="number").groupby(["kappa", "T"])
means = groups.mean()
table = pd.DataFrame({"mean": means.stack(), "se": groups.sem().stack()})
save_table(table.rename_axis(["kappa", "T", "measure"]), figures, "sign_queries")
plots.show(draw.sign_errors(results), figures, "sign_queries")
means.round(3)

# %% jupyter={"source_hidden": true} tags=["check"]
# At κ = 5 the errors fall and κ is found at no cost. At κ = 100 the method stalls.
assert abs(means.loc[(5, 4000), "Estimate of κ"] - 5) < 0.5
assert means.loc[(100, 4000), "First case"] > 3 * means.loc[(5, 4000), "First case"]
if full:
    assert np.all(means.loc[5, 4000].iloc[:3] < 0.5 * means.loc[5, 250].iloc[:3])
    assert np.allclose(means.loc[5, "First case"], means.loc[5, "First case, κ unknown"], rtol=0.15)

# %% [markdown]
# Shaded bands are one standard error over trials. At $\kappa = 5$ all three errors fall. They come
# from the errors of shares, which shrink like $1/\sqrt T$. The second case lags, since each item is
# on offer in only some of the visits. Not knowing $\kappa$ costs so little that two curves
# coincide. At $\kappa = 100$ the method stalls, for $\kappa$ as well as for $\mu$. `repeat` hides
# its trials' warnings, so here is what `match_signs` says in such a case.

# %% tags=["nbval-ignore-output"]
with warnings.catch_warnings(record=True, action="always") as caught:
    match_signs(simulate(ample(5, 4000), truth, 100, seed=rng)[0], kappa=100)
print(caught[0].message)

# %% [markdown]
# Everyone gives the same answer, so a further customer teaches us nothing. We need questions whose
# answers are in doubt, and those depend on the very tastes that we are trying to learn. So we ask a
# little, look at the posterior, and let it choose what to ask next. This is *adaptive design*.
#
# ## How much does an answer tell?
#
# Start again with two items. Write the objective as $c = (\cos\psi, \sin\psi)$ and the mean
# direction as $\mu = (\cos\phi, \sin\phi)$. Suppose that $\kappa$ is known, so that only the angle
# $\phi$ is to be learned.
#
# We give the customer a budget of 1 and the prices $a = (\cos w, \sin w)$, with no upper bounds.
# All the money goes on the item with the larger $c_i / a_i$, unless neither is worth having. The
# first item wins when $\psi < w$, and the second when $\psi > w$. So the prices put the facet
# between two cones at the angle $w$, and the answer says on which side of it $c$ lay.
#
# We allow 17 angles. The probability $P(v \mid \phi)$ of each answer $v$ is the mass of its cone, a
# sum over a grid on the circle.

# %%
angles = np.radians(np.arange(5, 90, 5))
questions = sio.LinearPrograms.budget(np.column_stack([np.cos(angles), np.sin(angles)]), 1)
psi = np.radians(np.arange(-179.5, 180))
circle = np.column_stack([np.cos(psi), np.sin(psi)])

# The answer is 0 for nothing, 1 for the first item and 2 for the second.
answers = np.array([(questions[q].solve(circle) > 0) @ [1, 2] for q in range(len(angles))])
in_cone = np.eye(3)[answers]  # (question, direction, answer)


def P(phi, kappa):
    """(question, answer) The probability of each answer to each question."""
    return softmax(kappa * np.cos(psi - phi)) @ in_cone


# %% [markdown]
# Let the truth be $\phi = 30$ degrees, with $\kappa = 20$. A facet at 75 degrees is a poor
# question. Almost everyone buys the first item, and would still do so if $\phi$ were a little
# different. A facet at 30 degrees splits the customers evenly, and a small change in $\phi$ carries
# many of them across it.
#
# The *Fisher information* puts a number on this. It is large when the answers' probabilities move
# quickly with the parameter:
#
# $$I(\phi) = \sum_v \frac{1}{P(v \mid \phi)}
#   \Big(\frac{\partial P(v \mid \phi)}{\partial \phi}\Big)^2 .$$
#
# Information adds up over decisions, and after many of them the posterior's variance is about one
# over the total. So a question with twice the information needs half as many customers.


# %%
def information(phi, kappa, h=1e-4):
    """The Fisher information about φ in the answer to each question."""
    derivative = (P(phi + h, kappa) - P(phi - h, kappa)) / (2 * h)
    return np.sum(derivative**2 / P(phi, kappa), axis=1)


phi_star = np.radians(30)

# %% [markdown]
# For a yardstick, imagine seeing $c$ itself. The derivative of $\log f$ in $\phi$ is
# $\kappa \sin(\psi - \phi)$, and the information is the mean of its square. No question can do
# better, since whoever sees $c$ can work out the answer to any program.


# %%
def seeing_c(kappa):
    return softmax(kappa * np.cos(psi)) @ (kappa * np.sin(psi)) ** 2


kept = {kappa: information(phi_star, kappa) / seeing_c(kappa) for kappa in (5, 20, 100)}
objectives = vmf.sample(rng, np.array([np.cos(phi_star), np.sin(phi_star)]), 20, 200)
plots.show(draw.information(objectives, angles, kept, rng))

# %% jupyter={"source_hidden": true} tags=["check"]
# The best facet is at the truth, keeps about two thirds, and gains more as κ grows.
assert all(np.isclose(angles[share.argmax()], phi_star) for share in kept.values())
assert all(0.6 < share.max() < 0.72 for share in kept.values())
assert np.all(np.diff([share.max() / share.mean() for share in kept.values()]) > 0)

# %% [markdown]
# On the left are objectives at $\kappa = 20$, with the two facets. On the right is every facet's
# information. The best facet runs through the mean direction, and its one answer is worth about two
# thirds of seeing $c$. When objectives scatter widely, many facets are nearly as good. When they
# keep close to $\mu$, most facets are useless, and choosing well matters.
#
# ## Ask, update, and ask again
#
# We do not know $\phi$, so we cannot put the facet through it. But we have a posterior, and can ask
# the question whose information is largest on average over it. Write $I_w$ and $P_w$ for the
# information and the probabilities of the facet $w$, and $p_t$ for the posterior after $t$ answers.
# We choose $w_t$ by averaging over $p_{t-1}$. Its answer then multiplies the posterior by its
# probability, as Bayes' rule says:
#
# $$w_t = \arg\max_w\; E\big[I_w(\phi)\big], \qquad
#   p_{t}(\phi) \propto p_{t-1}(\phi)\; P_{w_t}(v_t \mid \phi).$$
#
# The update need not allow for how the question was chosen. The choice rested only on earlier
# answers, which the posterior already holds, so it says nothing more about $\phi$.

# %%
grid = np.radians(np.arange(0, 90.5, 0.5))  # the prior on φ is flat over these
chances = np.array([P(phi, 20) for phi in grid])  # (φ, question, answer)
worth = np.array([information(phi, 20) for phi in grid])  # (φ, question)
true_chances = P(phi_star, 20)


def interview(T, adaptive, rng):
    """The questions asked, their answers, and the posterior after each."""
    posterior, history = np.full(len(grid), 1 / len(grid)), []
    for _ in range(T):
        q = np.argmax(posterior @ worth) if adaptive else rng.integers(len(angles))
        v = rng.multinomial(1, true_chances[q]).argmax()
        posterior = posterior * chances[:, q, v] / (posterior @ chances[:, q, v])
        history.append((q, v, posterior))
    return [np.array(column) for column in zip(*history, strict=True)]


# %% [markdown]
# We run 200 interviews of 40 customers each, with chosen facets and with random ones, and measure
# the error of the posterior mean.

# %%
runs = {
    name: [interview(40, adaptive, rng) for _ in range(200)]
    for name, adaptive in (("Random", False), ("Adaptive", True))
}
squared_errors = {
    name: np.array([np.degrees(posteriors @ grid - phi_star) ** 2 for *_, posteriors in found])
    for name, found in runs.items()
}
first_asked = {name: angles[found[0][0]] for name, found in runs.items()}
plots.show(draw.interviews(first_asked, squared_errors, phi_star))

# %% jupyter={"source_hidden": true} tags=["check"]
# The chosen facets settle near the truth, and about halve the squared error.
assert np.mean([abs(angles[q[-1]] - phi_star) for q, *_ in runs["Adaptive"]]) < np.radians(5)
ratio = squared_errors["Adaptive"][:, -1].mean() / squared_errors["Random"][:, -1].mean()
assert 0.25 < ratio < 0.75

# %% [markdown]
# On the left is one interview of each kind. The chosen facets soon settle near the truth, which is
# the dotted line. On the right, they leave about half the squared error of random ones.
#
# siolib's version is `propose`, which takes a fit and a list of candidate programs. We fit the
# decisions of one random interview, with $\kappa$ pinned at 20, and check the chains.

# %% tags=["nbval-ignore-output"]
q, v, posteriors = runs["Random"][0]
x = np.eye(3)[v, 1:] / questions.A_ub[q, 0]  # the whole budget goes on the chosen item
data, pinned = sio.Decisions(questions[q], x), (19.99, 20.01)
with warnings.catch_warnings(record=True, action="always", category=sio.SiolibWarning) as caught:
    post = sio.fit_posterior(data, family="vmf", kappa_bounds=pinned, seed=seed, progress=False)
print(*(warning.message for warning in caught), sep="\n")
plots.show(rank_plot(post.to_arviz(), ["mu"]))
az.summary(post.to_arviz(), var_names=["mu"])

# %% [markdown]
# The two warnings are about the bounds on $\kappa$, which we made narrow on purpose. The chains
# agree: their ranks are nearly even, and R-hat is near 1. By our own measure, the question that
# siolib asks next is about as good as the best.

# %% tags=["nbval-ignore-output"]
prices = sio.paper.propose(post, 1, among=questions, seed=seed).A_ub[0, 0]
proposed = np.abs(angles - np.arctan2(prices[1], prices[0])).argmin()
expected = posteriors[-1] @ worth
assert post.converged
assert expected[proposed] > 0.75 * expected.max()
ours, theirs = np.degrees(angles[[expected.argmax(), proposed]])
print(f"Our next facet is at {ours:.0f} degrees, and siolib's at {theirs:.0f}.")

# %% [markdown]
# ## Ten items, with κ unknown
#
# With more items the unknown is the whole vector $\eta$, and the information is a matrix. It has a
# simple form. The probability $P(x \mid \eta)$ is the integral of $e^{\eta \cdot c}$ over the
# decision's cone, divided by its integral over the sphere. The gradient of the logarithm of each
# integral is the mean of $c$ there. So the *score*, the gradient of $\log P(x \mid \eta)$ in
# $\eta$, is $E[c \mid x] - E[c]$: the amount by which the decision moves our guess of $c$. As with
# one parameter, the information is the mean square of the score, which is now a covariance:
#
# $$I(\eta) = \mathrm{Cov}\big(E[c \mid x]\big).$$
#
# This is the part of the objectives' scatter that the decision reveals. Seeing $c$ would reveal all
# of it. `propose` estimates this matrix for each candidate, by solving it under objectives drawn
# from the posterior. The inverse of the posterior's covariance is the information that we hold
# already. `propose` adds each candidate's matrix to that, inverts the sum, and picks the candidates
# that leave the least total variance. That aim is called *Bayesian A-optimal design*.
#
# It can make two kinds of candidate itself:
#
# - **Budget rows** (`among="budget"`) have each price in step with the item's worth, so that the
#   items are close rivals, and a budget that sometimes runs out.
# - **Slanted boxes** (`among="any"`) are feasible sets with $n$ edge directions of our choice. The
#   best corner shows the sign of $c$ along each edge, so one decision answers for $n$ facets, all
#   placed through the likely objectives.
#
# The baseline is 1,000 decisions of design (i). The adaptive design starts from 60 of them, and
# then fits and proposes twice. Both meet the same customers, and so does an observer who sees all
# 1,000 objectives. Each is scored by the squared error of its estimate of $\eta$.
#
# The fits that choose the questions are cut short, and `repeat` hides their warnings that they have
# not converged. A rough fit may choose worse questions, but it biases no later posterior. The fits
# that we score all converge.


# %%
def mean_eta(post):
    return np.mean(post.draws["kappa"][..., None] * post.draws["mu"], axis=(0, 1))


def adaptive_trial(kappa, among, last, number):
    rng = np.random.default_rng([seed, kappa, number])
    mu = unit(rng.standard_normal(items))
    fixed, c = simulate(design("i", items, T, seed=rng), mu, kappa, seed=rng)
    data = fixed[:60]
    for total in (T // 5, last):
        rough = sio.fit_posterior(data, family="vmf", chains=1, draws=500, seed=rng, progress=False)
        asked = sio.paper.propose(rough, total - len(data), among=among, seed=rng)
        data = sio.concatenate([data, sio.Decisions(asked, asked.solve(c[len(data) : total]))])
    estimates = {
        "Design (i)": mean_eta(gibbs(fixed, rng)),
        "Adaptive": mean_eta(gibbs(data, rng)),
        "Seeing c": vmf.natural(c.mean(axis=0)),  # the η whose objectives have this mean
    }
    return {name: norm(eta - kappa * mu) ** 2 for name, eta in estimates.items()}


# %% [markdown]
# We try budget rows on a wide scatter, $\kappa = 5$, and stop at 900 decisions. We try boxes on a
# narrow one, $\kappa = 20$, and stop at 500.

# %%
plans = {5: ("budget", 9 * T // 10, budget_trials), narrow: ("any", T // 2, box_trials)}
squares = {}
for kappa, (among, last, trials) in plans.items():
    trial = partial(adaptive_trial, kappa, among, last)
    squares[kappa] = repeat(trial, number=range(trials), executor=executor)
titled = {"κ = 5, budget rows": squares[5], f"κ = {narrow}, slanted boxes": squares[narrow]}
plots.show(draw.paired_errors(titled), figures, "adaptive")

# %% [markdown]
# Each dot is a trial, and one below the dashed line has beaten design (i). In both panels the
# adaptive design lies around the line. But with boxes it got there on half as many decisions.
#
# For a summary, we ask how many decisions each design needs to reach the error that design (i) has
# after 1,000. So we divide its squared error by design (i)'s. One large error can swamp a mean, so
# we also take the *typical* ratio, a geometric mean over trials. Squared error falls as $1/T$, so
# the decisions used, times the less favourable ratio, are the decisions needed. Each figure has its
# standard error, `se`, beside it.


# %%
def summarise(ours, theirs, used):
    logs = np.log(ours / theirs)
    of_means = ratio_of_means(ours, theirs)
    typical = np.exp(logs.mean()), np.exp(logs.mean()) * logs.sem()
    return [used, *of_means, *typical, *used * np.array(max(of_means, typical))]


# %% tags=["nbval-ignore-output"]
rows = {}
for kappa, errors in squares.items():
    for name, used in (("Adaptive", plans[kappa][1]), ("Seeing c", T)):
        rows[kappa, name] = summarise(errors[name], errors["Design (i)"], used)
measures = ["Ratio of means", "Typical ratio", "Decisions needed"]
columns = ["T", *(name + end for name in measures for end in ("", " se"))]
table = pd.DataFrame(rows, index=columns).T.rename_axis(["κ", "by"])
save_table(table, figures, "adaptive")
table.round(2)

# %% jupyter={"source_hidden": true} tags=["check"]
# Boxes save many decisions. Budget rows save few, if any, and seeing c about half.
needed = table["Decisions needed"]
if full:
    assert needed[20, "Adaptive"] < 700
    assert 380 < needed[5, "Seeing c"] < 700 < needed[5, "Adaptive"] < 1200

# %% [markdown]
# With a wide scatter, chosen budget rows save few decisions, if any. There is little to win, since
# even seeing $c$ would only about halve the decisions needed. With a narrow scatter, boxes need
# roughly half of design (i)'s 1,000. That figure rests on ten trials, so its error is large. We did
# not try boxes placed at random, so the saving may owe something to their shape as well as to the
# choosing.
#
# ## The answer, and its limits
#
# Ask questions whose answers depend on what we do not know, which means putting the cones' facets
# through the likely objectives. When objectives scatter widely, simple questions already do that.
# An ample budget then gives $\mu$ and $\kappa$ by counting, and random budgets are nearly as good
# as chosen ones. When objectives keep close to $\mu$, most fixed questions get the same answer from
# everyone, and questions chosen from the posterior save many decisions.
#
# - That the equation for an unknown $\kappa$ has one solution is shown for one $\mu$, not proved.
# - Counting leans on the vMF law's even scatter. If tastes for one item varied more than for
#   another, the shares would mix that up with the mean.
# - `propose` picks the best of a few dozen candidates. Other constraints could do better, and a
#   feasible set with very many vertices would come as close as we like to showing $c$.
# - The boxes allow negative quantities, which suits a survey or a simulator more than a shop. Pass
#   programs of your own as `among` to choose only from those that you can run.
# - The questions are chosen to learn, and not to earn. The chapters on
#   [bandits](bandits/1_hidden_features.ipynb) weigh one against the other.
#
# ## Exercises
#
# ### Exercise 1: how many items may be offered?
#
# Every price is 1, and the budget is known to be at least 3.2. What is the largest number of items
# that we can offer, so that $x_i > 0$ exactly when $c_i > 0$? What if the budget is at least 3?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The worst case is a customer who wants all $k$ items. The least wanted comes last, after $k - 1$
# has been spent, and it gets something only if $k - 1$ is strictly below the budget. So we can
# offer four items when the budget is at least 3.2, and only three when it may be exactly 3. In
# general $k$ is the bound, rounded up.
#
# </details>


# %% jupyter={"source_hidden": true} tags=["solution"]
def shows_signs(k, budget):
    c = rng.standard_normal((2000, k))
    x = sio.LinearPrograms.budget(np.ones(k), budget, upper=1).solve(c)
    return np.array_equal(x > 0, c > 0)


for budget, k in ((3.2, 4), (3, 3)):
    shown = {offered: shows_signs(offered, budget) for offered in (k, k + 1)}
    print(f"Budget {budget}. Do so many items show their signs? {shown}")
    assert shown == {k: True, k + 1: False}

# %% [markdown]
# ### Exercise 2: waiting for a refusal
#
# With five items, one has $\mu_i = 0.4$. Use `p` to find how many visits pass, on average, for each
# one that does not buy it, at $\kappa = 5$ and at $\kappa = 100$. What can 4,000 visits say about
# $\mu_i$ at $\kappa = 100$?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The wait is $1 / (1 - p)$. It is between four and five visits at $\kappa = 5$, and nearly 40,000
# at $\kappa = 100$. With so long a wait, 4,000 visits will most likely all buy the item. They would
# also do so if $\mu_i$ were 0.6 or 0.9. They show that $\mu_i$ is not small, and cannot show how
# large it is.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
wide, narrow = (1 / (1 - p(0.4, kappa, 5)) for kappa in (5, 100))
all_buy = p(0.4, 100, 5) ** 4000
print(f"The wait is {wide:.1f} visits at κ = 5, and {narrow:,.0f} at κ = 100.")
print(f"At κ = 100, all of 4,000 visits buy the item with probability {all_buy:.2f}.")
assert 4 < wide < 5
assert 38_000 < narrow < 40_000
assert all_buy > 0.85

# %% [markdown]
# ### Exercise 3: joining two blocks
#
# Four items are offered in two blocks, the first two and the last two. One population has
# $\eta = \kappa\mu = (6, 8, 0.6, 0.8)$, and another has $(0.6, 0.8, 6, 8)$. Show that the blocks'
# mean directions cannot tell them apart. What in the decisions can?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# In both populations, both blocks point along $(0.6, 0.8)$. But a block with a large mean is far
# from zero beside its scatter, so its customers nearly all agree. One with a small mean gets mixed
# answers. Under an ample budget, the first population almost always buys the first item, and the
# second buys it little more than half the time. That is why `fit_in_blocks` uses each block's
# $\kappa$ as well as its direction.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
bought = []
for eta in np.array([[6, 8, 0.6, 0.8], [0.6, 0.8, 6, 8]]):
    block = vmf.sample(rng, unit(eta), norm(eta), 100_000)[:, :2]
    direction = unit(block.mean(axis=0))
    bought.append(np.mean(block[:, 0] > 0))
    print(f"The first block points along {direction.round(1)}, and {bought[-1]:.0%} buy item 1.")
    assert np.allclose(direction, [0.6, 0.8], atol=0.05)
assert bought[0] > 0.95
assert 0.5 < bought[1] < 0.6

# %% [markdown]
# ### Exercise 4: the worth of one yes or no
#
# For a large $\kappa$, the angle $\psi$ is nearly normal, with mean $\phi$ and variance $1/\kappa$,
# and seeing it has the information $\kappa$. Find the information of a facet at $w = \phi$, as a
# share of that. Ignore the customers who buy nothing.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The second item is bought with probability $P = \Phi(\sqrt\kappa\,(\phi - w))$, where $\Phi$ is
# the standard normal distribution function. At $w = \phi$ this is $1/2$, and its derivative in
# $\phi$ is $\sqrt{\kappa / 2\pi}$. The other answer has the same probability and the opposite
# derivative. So $I = 2 \cdot (\kappa / 2\pi) / (1/2) = 2\kappa / \pi$. The share is
# $2 / \pi = 0.64$, which is about the height of the peaks in the figure of information.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
print(f"At κ = 100 the best facet keeps {kept[100].max():.2f}, and 2/π is {2 / np.pi:.2f}.")
assert abs(kept[100].max() - 2 / np.pi) < 0.01
assert abs(seeing_c(100) / 100 - 1) < 0.01

# %% [markdown]
# ### Exercise 5: the best facet for κ
#
# Now let $\phi = 45$ degrees be known, and $\kappa$, which is about 20, be unknown. Change
# `information` to take the derivative in $\kappa$. How good is the facet through the mean
# direction, and which facets are best?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The facet through the mean is useless. It splits the customers evenly whatever $\kappa$ is, so its
# answers' probabilities have no derivative. The best facets are at 25 and 65 degrees, about one and
# a half standard deviations of $\psi$ to either side, where the share beyond the facet depends
# strongly on the scatter. So an answer that is in doubt is not enough: it must depend on what we do
# not know. To learn both $\mu$ and $\kappa$, `propose` needs facets that lie off the mean.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
middle, h = np.radians(45), 1e-3
derivative = (P(middle, 20 + h) - P(middle, 20 - h)) / (2 * h)
about_kappa = pd.Series(np.sum(derivative**2 / P(middle, 20), axis=1), np.degrees(angles).round())
for w, share in (about_kappa / about_kappa.max()).iloc[2:15:2].items():
    print(f"A facet at {w:.0f} degrees has {share:.0%} of the best one's information.")
assert about_kappa[45.0] < 1e-6 * about_kappa.max()
assert set(about_kappa.nlargest(2).index) == {25, 65}

# %% [markdown]
# ### Exercise 6: how many customers?
#
# With $\kappa = 20$ and $\phi = 30$ degrees, about how many customers bring the posterior's
# standard deviation down to one degree, if each meets the best facet? How many if each meets one of
# the 17 facets at random? Use `information`.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The variance is about $1 / (T I)$, with angles in radians, so $T = (180 / \pi)^2 / I$. The best
# facet has an $I$ of about 12.6, which gives about 260 customers. Information adds, so a random
# facet has the mean of the 17 values. That is less than half as much, and about 630 customers are
# needed.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
each = information(phi_star, 20)
best, random = np.degrees(1) ** 2 / np.array([each.max(), each.mean()])
print(f"The best facet has I = {each.max():.1f}, and needs {best:.0f} customers.")
print(f"A random one has I = {each.mean():.1f}, and needs {random:.0f}.")
assert np.allclose([best, random], [260, 630], rtol=0.03)

# %% [markdown]
# ## Notes on the paper
#
# - The two cases are those of Appendix D.2 of
#   [Birge, Li and Sun](../docs/notation.md#bibliography). They withhold an item by giving it an
#   infinite price, where we set its upper bound to 0. The argument by mirrors is ours.
# - The appendix takes $\kappa$ as known, and doubts that the method extends to an unknown one,
#   since the shares might not determine the parameters. That doubt is answered in our runs at
#   $\kappa = 5$, by the unit length of $\mu$. We have no proof that it always is, and at
#   $\kappa = 100$ the method stalls whether $\kappa$ is known or not.
# - Section 5.3 suggests splitting a large problem into small ones, and leaves the details open. The
#   size of the blocks and the rule for joining them are ours.
# - Section 5.3 also asks whether some choice of constraints makes posterior sampling more
#   efficient, and leaves the question open. We read efficiency as the number of decisions needed.
#   The rule, the candidates and the experiments are ours, and
#   [Chaloner and Verdinelli (1995)](../docs/notation.md#bibliography) review the subject.
#   Constraints that depend on earlier answers are outside [Assumption 1](02_model.ipynb), so the
#   theorem on [concentration](06_concentration.ipynb) does not cover them as it stands.
# - The integral for $p$ is the paper's equation (45). Our text copy ends it with a factor $\psi$ in
#   place of $d\psi$, which may be the copy's slip. The table tests both readings at $\mu_i = 0.3$
#   and $\kappa = 5$, and simulation agrees with $d\psi$.

# %% tags=["nbval-ignore-output"]
rows = {}
for n in (2, 3, 5, 25):
    mu, law = np.pad([0.3, np.sqrt(0.91)], (0, n - 2)), (np.arccos(0.3), 5, n)
    rows[f"n = {n}"] = {
        "Simulated": np.mean(vmf.sample(rng, mu, 5, 200_000)[:, 0] > 0),
        "With dψ": p(0.3, 5, n),
        "siolib": float(positive_probability(0.3, 5, n)),
        "With a factor ψ": quad(lambda psi, *law: psi * ring(psi, *law), 0, np.pi / 2, law)[0],
    }
table = pd.DataFrame(rows)
table.round(4)

# %% jupyter={"source_hidden": true} tags=["check"]
# The integral with dψ matches siolib and the simulation, and the other reading does not.
simulated, corrected, ours, printed = table.to_numpy()
assert np.allclose(corrected, ours)
assert np.abs(corrected - simulated).max() < 0.005 < np.abs(printed - simulated).min()
