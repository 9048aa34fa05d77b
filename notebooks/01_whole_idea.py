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
# # Can we learn what people want from what they buy?
#
# A small shop sells tea, coffee and jam. Its till records the day's prices, what each shopper had
# to spend, and what went into the basket. The shopkeeper would like to know something that the till
# does not record: how much shoppers *value* each item. With that she could tell what they will buy
# at prices that she has never tried.
#
# Optimization goes from values to a decision. Going back from decisions to values is *inverse
# optimization*, and it is *stochastic* when the values differ from one decision to the next. This
# chapter solves one such problem from start to finish, and the method needs only NumPy and SciPy:
#
# 1. A shopper's **decision** solves a linear program.
# 2. The decision confines her hidden values to a **cone**.
# 3. We **guess** each shopper's values inside her cone.
# 4. We alternate between those guesses and the population's tastes, and get the **posterior**.
# 5. The posterior gives a **forecast**.
#
# You need Bayes' rule, and nothing from any other chapter. The rest of the book takes these steps
# slowly, in [the same notation](../docs/notation.md). The `assert` lines check what the text
# claims, and you can skip them.

# %% tags=["parameters"]
T = 300  # shoppers
sweeps = 1500  # small: 700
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
from scipy.stats import vonmises_fisher

from helpers import plots
from helpers.drawings import shop as draw

rng = np.random.default_rng(seed)


def unit(v):
    return v / np.linalg.norm(v, axis=-1, keepdims=True)


# %% [markdown]
# ## 1. A decision
#
# Today a pound of tea costs 1, and a pound of coffee or jam costs 2. Ann has 2.5 to spend. She can
# buy any fraction of a pound, and has no use for more than one pound of anything. To her, a pound
# of tea is worth 2, of coffee 3 and of jam 1. These values are her *objective* $c$. With prices $a$
# and budget $b$, she chooses the basket $x$ that solves the linear program
#
# $$\max_x\; c \cdot x \quad \text{subject to} \quad a \cdot x \le b,\;\; 0 \le x \le 1.$$
#
# She needs no solver. She ranks the items by value for money, $c_i / a_i$, and buys down the list
# until the money runs out. She would pass over an item of negative value.


# %%
def solve(c, a, b):
    """The best basket. The last axis of c and a is the items, and other axes hold many shoppers."""
    c, a = np.broadcast_arrays(c, a)
    order = np.argsort(-c / a)  # the best value for money first
    price = np.take_along_axis(a, order, -1)
    money_left = np.expand_dims(b, -1) - (price.cumsum(-1) - price)  # when an item's turn comes
    x = np.empty(c.shape)
    np.put_along_axis(x, order, np.clip(money_left / price, 0, 1), -1)
    return np.where(c > 0, x, 0)


today = np.array([1.0, 2.0, 2.0]), 2.5
ann = np.array([2.0, 3.0, 1.0])
print(solve(ann, *today))

# %% [markdown]
# Ann buys a pound of tea, and spends the rest on three quarters of a pound of coffee. Notice that
# she buys more tea although she likes coffee better. Sales are not tastes.
#
# ## 2. Its cone
#
# Now stand behind the till. We see Ann's basket, and not her objective. Which objectives would have
# led to this basket? Those under which tea is better value than coffee, coffee is better value than
# jam, and coffee is worth having:
#
# $$\frac{c_1}{1} \ge \frac{c_2}{2} \ge \frac{c_3}{2}, \qquad c_2 \ge 0.$$
#
# If $c$ is in this set then so is $2c$, or any positive multiple. Such a set is a *cone*, and this
# one is the decision's *normal cone*, or just its cone. It is all that the decision tells us. We
# need not work out the inequalities each time, because we can test an objective by shopping with
# it.


# %%
def in_cone(c, a, b, x):
    """Does the objective c lead to the basket x?"""
    return np.abs(solve(c, a, b) - x).max(axis=-1) < 1e-9


print(in_cone([[5, 3, 1], [1, 3, 1]], *today, [1, 0.75, 0]))

# %% [markdown]
# No basket can tell $c$ from $2c$, so from now on every objective has length 1. With three items,
# an objective is then a point on a globe, and the cones divide the globe as countries do.

# %%
figure = draw.cones(solve(draw.SURFACE, *today), unit(ann), solve(ann, *today))
plots.show(figure, figures, "cones")

# %% [markdown]
# Each region holds the objectives that lead to one basket today, and the larger regions are
# labelled with their (tea, coffee, jam). A cross marks a shopper who values that one item and is
# indifferent to the others. The far side, which we do not draw, has shoppers who dislike most
# things. Ann's cone is blue. We know that her dot is somewhere in it, and no more.

# %% jupyter={"source_hidden": true} tags=["check"]
# The three inequalities describe Ann's cone.
anyone = np.random.default_rng(0).standard_normal((10_000, 3))
tea, coffee, jam = anyone.T
by_hand = (tea >= coffee / 2) & (coffee >= jam) & (coffee >= 0)
assert np.array_equal(in_cone(anyone, *today, [1, 0.75, 0]), by_hand)

# %% [markdown]
# ### Many shoppers, many cones
#
# Shoppers differ, so we describe them by a probability distribution on the globe. The simplest is
# the *von Mises-Fisher* distribution, vMF for short, which is the globe's bell curve. Its density
# is
#
# $$f(c) = C_3(\kappa) \exp(\kappa\, \mu \cdot c), \qquad
#   C_3(\kappa) = \frac{\kappa}{4 \pi \sinh \kappa}.$$
#
# The *mean direction* $\mu$ is the typical objective. The *concentration* $\kappa$ says how closely
# shoppers keep to it: near 0 they are spread over the whole globe, and at a large $\kappa$ they are
# nearly all alike. The constant $C_3$ makes the density integrate to one, and its 3 is the number
# of items. Our task is to learn $\mu$ and $\kappa$.
#
# We simulate the shop, so that we can mark our own answer. A star denotes the truth. Shopper $t$
# meets prices $a_t$, has a budget $b_t$, draws an objective $c_t$ and buys $x_t$.

# %%
mu_star, kappa_star = unit(np.array([3.0, 4.0, 2.0])), 10.0
a = rng.uniform(1, 3, (T, 3))
b = rng.uniform(1, 4, T)
hidden = vonmises_fisher.rvs(mu_star, kappa_star, T, random_state=rng)
x = solve(hidden, a, b)

# %%
first_cones = [in_cone(draw.SURFACE, a[t], b[t], x[t]) for t in range(3)]
plots.show(draw.shoppers(hidden, x, first_cones), figures, "shoppers")

# %% [markdown]
# The orange dots on the left are a sample from the distribution that we are after. But the till
# gives us only `a`, `b` and `x`, that is, one blue cone for each shopper. The borders move with the
# prices, and this is what saves us: each day cuts the distribution in a different place.
#
# We might look for one objective that lies in all the cones. There is none, because the shoppers
# really do differ. We have to fit the whole distribution.

# %% jupyter={"source_hidden": true} tags=["check"]
# Each objective is in its own cone, and none is in all: each item is bought by someone, yet some
# shopper leaves one on the shelf with money to spare.
assert in_cone(hidden, a, b, x).all()
assert (x > 0).any(axis=0).all()
assert np.any((x == 0).any(axis=1) & ((a * x).sum(axis=1) < b - 1e-9))

# %% [markdown]
# ## 3. Guess the hidden objectives
#
# If we knew the distribution, we could make a good guess at each shopper's objective. If we knew
# the objectives, we could fit the distribution. We know neither, so we shall write both halves, and
# let them take turns.
#
# Suppose first that we know $\mu$ and $\kappa$. By Bayes' rule, the distribution of $c_t$ given the
# basket is the population's distribution, cut down to that basket's cone $\mathcal C_t$:
#
# $$p(c_t \mid x_t, \mu, \kappa) \propto \begin{cases} \exp(\kappa\, \mu \cdot c_t) &
#   \text{if } c_t \text{ is in } \mathcal C_t, \\ 0 & \text{otherwise.} \end{cases}$$
#
# To draw from it, invent a shopper from the population, and send her into the shop with the same
# prices and budget. If she comes out with the same basket, her objective is our new guess. This is
# *rejection sampling*. If a few tries all fail, we keep our old guess. That does no harm: whether a
# try succeeds has nothing to do with the old guess, so if that was a draw from this distribution,
# we hold one either way.


# %%
def guess_objectives(c, mu, kappa, tries=5):
    """New guesses (T, 3), each inside its shopper's cone, from the old guesses c."""
    invented = vonmises_fisher.rvs(mu, kappa, (tries, T), random_state=rng)
    for fresh, same_basket in zip(invented, in_cone(invented, a, b, x), strict=True):
        c = np.where(same_basket[:, None], fresh, c)
    return c


# %% [markdown]
# For the very first guesses we know nothing, so we invent shoppers from all over the globe until
# every cone holds one.

# %%
first_guesses = unit(rng.standard_normal((T, 3)))
while (outside := ~in_cone(first_guesses, a, b, x)).any():
    first_guesses[outside] = unit(rng.standard_normal((outside.sum(), 3)))

# %% [markdown]
# ## 4. The posterior
#
# Now suppose instead that we know the objectives. Before seeing any data we think every $\mu$
# equally likely, and every $\kappa$ from 1 to 30. That is our *prior*. Bayes' rule multiplies it by
# the $T$ densities $f(c_t)$, in which the objectives appear only through their sum $S$:
#
# $$p(\mu, \kappa \mid c_1, \dots, c_T) \propto C_3(\kappa)^T \exp(\kappa\, \mu \cdot S), \qquad
#   S = \sum_t c_t.$$
#
# Write $|S|$ for the length of $S$. As a function of $\mu$ this is another von Mises-Fisher
# density, with the mean direction $S / |S|$ and the concentration $\kappa |S|$. So its integral
# over $\mu$ is $1 / C_3(\kappa |S|)$, which leaves
#
# $$p(\kappa \mid c_1, \dots, c_T) \propto \frac{C_3(\kappa)^T}{C_3(\kappa |S|)}.$$
#
# We draw $\kappa$ from this on a fine grid, and then $\mu$. When the objectives agree, their sum is
# long, and $\kappa$ comes out large.


# %%
def log_C(kappa):
    return np.log(kappa / (2 * np.pi)) - kappa - np.log1p(-np.exp(-2 * kappa))  # sinh overflows


def guess_parameters(c):
    """A draw of μ and κ, given the objectives c."""
    S, grid = c.sum(axis=0), np.linspace(1, 30, 600)
    log_p = len(c) * log_C(grid) - log_C(grid * np.linalg.norm(S))
    p = np.exp(log_p - log_p.max())
    kappa = rng.choice(grid, p=p / p.sum())
    mu = vonmises_fisher.rvs(unit(S), kappa * np.linalg.norm(S), random_state=rng)[0]
    return mu, kappa


# %% [markdown]
# Now let the two halves take turns. One round of both is called a *sweep*.

# %%
c, chain, guesses = first_guesses, [], []
for _ in range(sweeps):
    mu, kappa = guess_parameters(c)
    c = guess_objectives(c, mu, kappa)
    chain.append([*mu, kappa])
    guesses.append(c)
chain = np.array(chain)

# %%
moments = {"First guesses": first_guesses, "After 3 sweeps": guesses[2]}
moments["After 100 sweeps"] = guesses[99]
plots.show(draw.guesses(moments, hidden), figures, "guesses")

# %% [markdown]
# The first guesses are scattered, since each is anywhere in its cone. But more cones cover the
# region round $\mu^*$ than any other, so the first fit leans that way. It draws the guesses to that
# side of their cones, which makes the next fit tighter, and so on. The shrinking stops because no
# guess can leave its cone. In the end the blue dots have the centre and the spread of the orange
# ones, which the code never saw.
#
# The loop never settles on one answer, and it should not. Drawing each unknown in turn, given all
# the others, is called *Gibbs sampling*. It is one kind of *Markov chain Monte Carlo*, MCMC, and
# the sequence of its draws is a *chain*. Once the chain has forgotten its start, it visits each
# $(\mu, \kappa)$ in proportion to its probability given the baskets. That distribution, of the
# parameters given the data, is the *posterior*.
#
# We drop the first 100 sweeps as a *warm-up*, and keep the rest as draws from the posterior. Their
# mean is our estimate. A range that holds 90 % of them is a 90 % *credible interval*: given the
# model and the baskets, the parameter lies in it with that probability.

# %% tags=["nbval-ignore-output"]
draws = pd.DataFrame(chain[100:], columns=["tea", "coffee", "jam", "κ"])
truth = np.append(mu_star, kappa_star)
summary = draws.describe(percentiles=[0.05, 0.95]).T[["mean", "std", "5%", "95%"]]
summary.assign(truth=truth).round(3)

# %%
plots.show(draw.posterior(chain, 100, truth), figures, "posterior")

# %% [markdown]
# On the left, $\kappa$ climbs from its vague start during the shaded warm-up, and then wanders over
# the values that the baskets allow. On the right are the draws of each item's value. Orange lines
# mark the truth. We have learned that the typical shopper likes coffee best and jam least, and how
# sure we can be of it. Each truth is inside its credible interval or close to its end. Such an
# interval is not meant to be safe: it should miss about one time in ten.

# %% jupyter={"source_hidden": true} tags=["check"]
# The guesses stay in their cones and tighten, and the posterior finds the truth and the order.
assert in_cone(guesses[-1], a, b, x).all()
first, third, later, real = (np.linalg.norm(c.mean(axis=0)) for c in (*moments.values(), hidden))
assert first < third < later
assert abs(later - real) < 0.06
assert np.all(abs(draws.mean() - truth) < 4 * draws.std())
assert draws["jam"].mean() < draws["tea"].mean() < draws["coffee"].mean()

# %% [markdown]
# ## 5. A forecast
#
# Tomorrow the shopkeeper will put jam on sale at 0.5, which is cheaper than it has ever been. What
# will a shopper with 2.5 to spend buy? Take each draw of $(\mu, \kappa)$, invent a few shoppers
# from it, and let them shop. The forecast then carries both kinds of doubt: shoppers differ, and we
# are not sure of $\mu$ and $\kappa$. It is called the *posterior predictive distribution*.

# %%
tomorrow = np.array([1.0, 2.0, 0.5]), 2.5
crowd = np.vstack([vonmises_fisher.rvs(d[:3], d[3], 40, random_state=rng) for d in chain[100::2]])
forecast = solve(crowd, *tomorrow)

# %% [markdown]
# That is the whole method. We shall look at the forecast in a moment, beside a second opinion.
#
# ## The same with siolib
#
# siolib runs the same loop, with a faster way to move each guess inside its cone. We ask for the
# family `"vmf"`, and our prior. It runs four chains, and the ArviZ package summarises them.

# %% tags=["nbval-ignore-output"]
import siolib as sio
from helpers.chains import az, trace_plot

data = sio.Decisions(sio.LinearPrograms.budget(a, b, upper=1), x, items=["tea", "coffee", "jam"])
post = sio.fit_posterior(data, family="vmf", kappa_bounds=(1, 30), seed=seed, progress=False)
az.summary(post.to_arviz(), var_names=["mu", "kappa"], round_to=3)

# %%
plots.show(trace_plot(post.to_arviz(), ["mu", "kappa"]), figures, "trace")

# %% [markdown]
# The means and standard deviations are close to those that our own loop found. The other columns
# help to judge the chains, and the chapter on [sampling](05_posterior_sampling.ipynb) explains
# them. For now, an `r_hat` near 1 says that the four chains agree. The *trace plot* shows that too.
# On the right are the draws in order, which form level bands, and on the left are the four chains'
# densities, which nearly coincide.

# %% jupyter={"source_hidden": true} tags=["check"]
# siolib's chains have converged, to our posterior.
mean, sd = post.summary()[["mean", "sd"]].to_numpy().T
assert post.converged
assert np.all(abs(draws.mean() - mean) < 0.8 * sd)
assert np.allclose(draws.std(), sd, rtol=0.4)

# %% [markdown]
# siolib should also make the same forecast. And since this is a simulation, we can ask the true
# population too.

# %%
sale = sio.LinearPrograms.budget(*tomorrow, upper=1)
true_crowd = vonmises_fisher.rvs(mu_star, kappa_star, 20_000, random_state=rng)
forecasts = {
    "This chapter": forecast,
    "siolib": post.predict(sale, draws=20_000, seed=seed, progress=False).draws[:, 0],
    "The truth": solve(true_crowd, *tomorrow),
}
baskets = np.unique(forecasts["The truth"].round(9), axis=0)
p = {name: np.isclose(f[:, None], baskets).all(axis=2).mean(0) for name, f in forecasts.items()}
plots.show(draw.forecasts(baskets, p), figures, "forecast")

# %% [markdown]
# The bars show the four likeliest baskets. The two forecasts agree, and both are within several
# points of the truth, at a price that none of the recorded shoppers saw.

# %% jupyter={"source_hidden": true} tags=["check"]
# The sale price is new, and the forecasts agree with each other and roughly with the truth.
assert a[:, 2].min() > tomorrow[0][2]
assert np.abs(p["This chapter"] - p["siolib"]).max() < 0.04
assert np.abs(p["This chapter"] - p["The truth"]).max() < 0.13

# %% [markdown]
# ## The answer, and its limits
#
# Yes. A decision confines its hidden objective to a cone. Many cones, cut at many prices, pin down
# the distribution of the objectives, and that distribution forecasts decisions under new
# constraints. Each thing that we took for granted on the way opens a part of the book.
#
# | We took for granted that | Read on |
# |---|---|
# | there is one budget, so that a cone is easy to find | [The model](02_model.ipynb) |
# | sampling beats maximising the fit | [Maximum likelihood](04_maximum_likelihood.ipynb) |
# | there are few items, so that tries often succeed | [Sampling](05_posterior_sampling.ipynb) |
# | more data bring us to the truth | [Concentration](06_concentration.ipynb) |
# | prices vary enough to reveal tastes | [Identification](07_identification.ipynb) |
# | there are no outliers | [Corrupted decisions](08_corrupted_decisions.ipynb) |
# | baskets are recorded exactly | [Noisy decisions](11_noisy_decisions.ipynb) |
# | tastes vary equally in every direction | [The Gaussian family](14_gaussian_family.ipynb) |
# | any fraction of an item can be bought | [Integer programs](15_integer_programs.ipynb) |
# | the last ounce is as good as the first | [Diminishing returns](16_diminishing_returns.ipynb) |
#
# ## Exercises
#
# ### Exercise 1: what would Ann notice?
#
# Which of these changes can alter a shopper's basket? (a) All prices and her budget double. (b) All
# her values double. (c) All her values rise, or all fall, by the same amount. Answer with a pencil,
# and where the basket can change, find an amount that changes Ann's.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Only (c). In (a) the same baskets are affordable, and in (b) every basket's value doubles, so the
# best stays the best. In (c), a fall of $s$ takes $s / a_i$ from an item's value for money, which
# hurts cheap items most. A rise only widens the lead of Ann's tea, so we need a fall. Her tea and
# coffee tie when $2 - s = (3 - s) / 2$, at $s = 1$. With $s = 1.5$ her values are
# $(0.5, 1.5, -0.5)$, coffee comes first, and she buys $(0.5, 1, 0)$.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
for fall in (0, 0.99, 1.01, 1.5):
    print(f"After a fall of {fall:4.2f}, Ann buys {solve(ann - fall, *today)}.")

assert np.allclose(solve(hidden, 2 * a, 2 * b), x)
assert np.allclose(solve(2 * hidden, a, b), x)
assert in_cone([ann - 0.99, ann - 1.01], *today, [1, 0.75, 0]).tolist() == [True, False]

# %% [markdown]
# ### Exercise 2: why loop at all?
#
# A colleague proposes a short cut. The first guesses already lie in the right cones, so treat them
# as the true objectives, and call `guess_parameters` on them many times. Will his $\kappa$ be too
# large or too small? Will his error bar warn him? Predict, and then try it.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# It is far too small. The first guesses fill their cones evenly, while the true objectives crowd
# into the side of each cone that is nearest to $\mu^*$. So he takes the width of the cones for
# disagreement between shoppers. His error bar is narrower than the posterior's, because it treats
# guesses as facts, and the truth lies many error bars away.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
short_cut = np.array([guess_parameters(first_guesses)[1] for _ in range(100)])
print(f"The short cut: κ = {short_cut.mean():.1f} ± {short_cut.std():.1f}")
print(f"The posterior: κ = {draws['κ'].mean():.1f} ± {draws['κ'].std():.1f}")

assert short_cut.std() < draws["κ"].std()
assert kappa_star - short_cut.mean() > 10 * short_cut.std()

# %% [markdown]
# ### Exercise 3: the typical shopper is not the crowd
#
# The shopkeeper wants to know how much jam to stock at today's prices, for shoppers with Ann's
# budget. She solves the program once, with the posterior mean of $\mu$ as its objective. What does
# she get? Use `crowd` to find a better answer, and explain the difference with the first globe.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# She gets no jam at all: $\mu$ lies in Ann's cone, and so leads to Ann's basket. But the objectives
# around $\mu$ spill over the borders into cones whose baskets hold jam. The mean of
# `solve(crowd, *today)` shows that shoppers buy between a tenth and a third of a pound of it on
# average. The decision under the average objective is not the average decision, which is why we
# learn a distribution and not a single objective.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
typical = solve(draws.mean().to_numpy()[:3], *today)
average = solve(crowd, *today).mean(axis=0)
print(f"The typical shopper buys {typical}, and the average basket is {average.round(2)}.")

assert typical[2] == 0
assert 1 / 10 < average[2] < 1 / 3

# %% [markdown]
# ## Notes on the paper
#
# The model, the von Mises-Fisher distribution, the uniform prior and the plan to sample the
# posterior are from Sections 2 and 3 of [Birge, Li and Sun](../docs/notation.md#bibliography). The
# shop and its numbers are ours. So is the choice of sampler: the paper estimates the probability of
# each cone by simulation, as the chapter on [posterior sampling](05_posterior_sampling.ipynb)
# shows. Treating hidden quantities, or *latent variables*, as further unknowns to be drawn is known
# as *data augmentation*, after [Tanner and Wong (1987)](../docs/notation.md#bibliography).
