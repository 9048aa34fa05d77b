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
# # Can we still learn when the decisions are measured with error? (Section 5.2)
#
# So far we have seen each decision exactly. It was a vertex, and its [normal cone](02_model.ipynb)
# held the hidden objective. But real quantities come from scales, meters and people's memories. A
# measured decision is hardly ever a vertex, and may not even be feasible, so it has no cone.
#
# The model is otherwise the same. Decision $t$ maximises $c_t \cdot x$ subject to a budget
# $a \cdot x \le b$ and $0 \le x \le 1$. Each $c_t$ is a unit vector from the von Mises-Fisher law,
# with density $f(c) \propto \exp(\eta \cdot c)$. In $\eta = \kappa \mu$, the direction $\mu$ is the
# typical objective, and $\kappa$ says how closely objectives keep to it. In place of the optimum
# $x_t$ we now see a *record*
#
# $$\tilde x_t = x_t + \varepsilon_t, \qquad \varepsilon_t \sim N(0, \sigma^2 I).$$
#
# The obvious shortcut is to *snap* each record to its nearest vertex, and carry on as if it were
# exact. We shall see why that fails, and what works. You need the chapters on
# [posterior sampling](05_posterior_sampling.ipynb) and on [concentration](06_concentration.ipynb).

# %% tags=["parameters"]
n = 10  # small: 4
T = 500  # small: 100
sigma = 0.4
trials = 5  # small: 1
grid_trials = 40  # small: 2
repeats = 5  # small: 1
draws = None  # small: 50
seed = 0
figures = ""

# %%
import sys
from pathlib import Path

# The book's drawing code and baselines are in notebooks/helpers, wherever this was opened.
sys.path += [str(folder / "notebooks") for folder in (Path.cwd(), *Path.cwd().parents)]

# %%
import warnings

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import norm as normal

import siolib as sio
from helpers import plots
from helpers.chains import az, rank_plot
from helpers.drawings import noise as drawings
from helpers.tables import save_table
from siolib.base.arrays import unit
from siolib.experiments.trials import same

warnings.showwarning = lambda message, *_: print(f"Warning: {message}")
rng, norm = np.random.default_rng(seed), np.linalg.norm

# %% [markdown]
# ## What snapping does, with two items
#
# Take the budget $x_1 + x_2 \le 1.5$, which leaves five vertices. We simulate 1,500 decisions with
# $\kappa = 5$ and a $\mu$ that favours the first item, add noise with $\sigma = 0.4$, and snap.

# %%
vertices = np.array([[0, 0], [1, 0], [1, 0.5], [0.5, 1], [0, 1]])
names = [f"({a:g}, {b:g})" for a, b in vertices]


def nearest(x):
    """The number of the vertex that is nearest to each row of x."""
    return norm(x[:, None] - vertices, axis=2).argmin(axis=1)


def recorded(exact, sigma, rng):
    x = exact.x + sigma * rng.standard_normal(exact.x.shape)
    return sio.Decisions(exact.programs, x, noise=sigma)


program = sio.LinearPrograms.budget([1, 1], np.full(1500, 1.5), upper=1)
exact, _ = sio.paper.simulate(program, [0.9, 0.4], 5, seed=rng)
records = recorded(exact, sigma, rng)
true, near = nearest(exact.x), nearest(records.x)

# %% jupyter={"source_hidden": true} tags=["drawing"]
counts = {"True": np.bincount(true, minlength=5), "Snapped": np.bincount(near, minlength=5)}
shares = pd.DataFrame(counts, names) / 1500
plots.show(drawings.snapping(vertices, records.x, true, shares), figures, "snapping")

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: siolib snaps as we do, and snapping drains the commonest vertex.
assert np.mean(nearest(records.nearest) == near) > 0.99
assert shares["Snapped"].max() < shares["True"].max() - 0.1

# %% [markdown]
# On the left, each dot is a record, coloured by its true decision. The clouds overlap, so some
# records snap to the wrong vertex. These mistakes do not cancel. A common vertex has many records
# to lose, and a rare one has few to give back, so the bars on the right even out. The objective
# then seems to vary more than it does, and more data will not undo that.
#
# ## The idea: let every vertex explain the record
#
# Take the record $(0.7, 0.8)$. Its nearest vertex is $(0.5, 1)$. But $(1, 0.5)$ is only a little
# further off, and is chosen far more often, so it is the likelier source. We need not choose
# between them. The density of a record is a sum over the vertices $v$, of the chance that $v$ is
# the decision times the density of the error that it would take:
#
# $$p(\tilde x \mid \eta) = \sum_v P(v \mid \eta)\; g(\tilde x - v), \qquad
#   g(\varepsilon) \propto \exp\Big(-\frac{|\varepsilon|^2}{2\sigma^2}\Big).$$
#
# As always, $P(v \mid \eta)$ is the mass of $v$'s cone. With two items it is a sum over a grid on
# the circle.

# %%
psi = np.radians(np.arange(0.5, 360))
circle = np.column_stack([np.cos(psi), np.sin(psi)])
in_cone = np.eye(5)[nearest(program[0].solve(circle))]  # (direction, vertex)


def P(eta):
    """The probability of each vertex, for each row of eta."""
    return softmax(eta @ circle.T, axis=-1) @ in_cone


def g(x, sigma):
    """(record, vertex) The density of the error, up to a constant."""
    return np.exp(-(norm(x[:, None] - vertices, axis=2) ** 2) / (2 * sigma**2))


eta_star = 5 * unit(np.array([0.9, 0.4]))
terms = P(eta_star) * g(np.array([[0.7, 0.8]]), sigma)
sources = pd.DataFrame(terms / terms.sum(), ["Chance of being the source"], names)
sources.round(2)

# %% [markdown]
# Under a flat prior on the angle of $\mu$ and on $\kappa$, the posterior is proportional to
# $\prod_t p(\tilde x_t \mid \eta)$. We compute it on a grid, from the first 500 records. Snapping
# fits the same formula, with $g$ replaced by 1 at the nearest vertex and 0 at the others.

# %%
phi, kappa = np.meshgrid(np.radians(np.arange(-5, 55.0)), np.linspace(1, 10, 91))
etas = np.column_stack([(kappa * np.cos(phi)).ravel(), (kappa * np.sin(phi)).ravel()])
chances = P(etas)


def posterior(weights):
    """The mass of each grid point. weights[t, v] says how well vertex v explains record t."""
    return softmax(np.log(chances @ weights.T).sum(axis=1))


posteriors = {
    "Noise modelled": posterior(g(records.x[:500], sigma)),
    "Snapped": posterior(np.eye(5)[near[:500]]),
    "No noise": posterior(np.eye(5)[true[:500]]),
}

# %% jupyter={"source_hidden": true} tags=["drawing"]
plots.show(drawings.regions(phi, kappa, posteriors, eta_star), figures, "posteriors")

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the likelier source; modelling the noise widens the posterior, and snapping misplaces it.
assert nearest(np.array([[0.7, 0.8]])) == 3
assert terms.argmax() == 2
centre = {name: mass @ kappa.ravel() for name, mass in posteriors.items()}
sd = {name: np.sqrt(m @ (kappa.ravel() - centre[name]) ** 2) for name, m in posteriors.items()}
assert abs(centre["Noise modelled"] - 5) < 4 * sd["Noise modelled"]
assert sd["Noise modelled"] > sd["No noise"]
assert centre["Snapped"] + 6 * sd["Snapped"] < 5

# %% [markdown]
# Each ring is a 95 % credible region. With the noise modelled, the ring is larger than exact
# decisions would give, which is the price of the noise. The snapped ring lies far below the true
# $\kappa$.
#
# ## More items: sample the hidden objectives
#
# With many items there are too many vertices to sum over. The Gibbs sampler avoided such sums by
# drawing each hidden $c_t$ inside its cone, then $\eta$ given the $c_t$, and repeating. Only the
# first step changes. A record no longer confines its objective to one cone. It weights every
# objective by how well that objective's optimum $x(c)$ explains it:
#
# $$p(c \mid \tilde x, \eta) \propto
#   \exp\Big(\eta \cdot c - \frac{|\tilde x - x(c)|^2}{2\sigma^2}\Big).$$
#
# As $\sigma$ falls to 0, the weight confines $c$ to one cone again. With `family="vmf"`,
# `fit_posterior` samples from this law whenever the decisions have a `noise`. On the first 300 of
# our records it agrees with the grid.


# %% tags=["nbval-ignore-output"]
def fit(data):
    """The paper's model and prior. With draws=None, the chains run until they converge."""
    options = {"kappa_bounds": (1, 10), "draws": draws, "seed": seed, "progress": False}
    post = sio.fit_posterior(data, family="vmf", **options)
    assert post.converged or draws is not None
    return post


def eta_draws(post):
    return np.vstack(post.draws["kappa"][..., None] * post.draws["mu"])


sampled = eta_draws(fit(sio.Decisions(program[:300], records.x[:300], noise=sigma))).mean(axis=0)
on_grid = posterior(g(records.x[:300], sigma)) @ etas
assert norm(sampled - on_grid) < (0.3 if draws is None else 2)
print(f"Posterior mean of η: {on_grid.round(1)} on the grid, and {sampled.round(1)} by sampling.")

# %% [markdown]
# With `noise="estimate"` it samples $\sigma$ too, from the gaps between the records and the optima.
# Here are ten items, whose programs follow the paper's design (i): prices uniform on $[1, 2]$, and
# a budget uniform on $[1, n]$. The truth is $\kappa = 5$ and $\sigma = 0.4$.

# %% tags=["nbval-ignore-output"]
mu_star = unit(np.linspace(2, -1, n))
programs = sio.paper.design("i", n, T, seed=rng)
noisy = recorded(sio.paper.simulate(programs, mu_star, 5, seed=rng)[0], sigma, rng)
post = fit(sio.Decisions(programs, noisy.x, noise="estimate"))
az.summary(post.to_arviz(), var_names=["kappa", "noise"])

# %%
plots.show(rank_plot(post.to_arviz(), ["kappa", "noise"]))

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: every estimate, of μ too, is near its true value.
table = post.summary()
if draws is None:
    assert np.all(np.abs(table["mean"] - [*mu_star, 5, sigma]) < 4 * table["sd"])

# %% [markdown]
# The chains agree, and find both numbers.

# %% [markdown]
# ## The posterior still concentrates
#
# Do enough data always overcome the noise? As before, we measure the gap between two laws by their
# total variation distance $d_{TV}$. Write $\tilde P_\theta$ for the law of one program and its
# record, when $\theta = (\mu, \kappa)$.
#
# > **Theorem 5 (the posterior concentrates under noise).** Let [Assumption 1](02_model.ipynb) hold:
# > objectives and constraints are drawn independently of each other, and each program has an
# > optimum. Let the objectives be von Mises-Fisher, under
# > [Assumption 2](05_posterior_sampling.ipynb): the true $\kappa^*$ lies between known bounds
# > $\underline\kappa$ and $\bar\kappa$, and the prior is uniform. Let the errors be independent
# > draws from a known law, which the posterior uses. Then, on average over data sets of $T$
# > records, the posterior gives a probability of at least $1 - 3/T$ to the $\theta$ with
# >
# > $$d_{TV}(\tilde P_\theta, \tilde P_{\theta^*}) \le
# >   8 \max(1, \bar\kappa)\, \frac{\sqrt n \log T}{\sqrt T}.$$
#
# This is [Theorem 1](06_concentration.ipynb) with two changes. The posterior is built
# from the density of the records, and the distance is between laws of records, not of exact
# decisions. The radius and the probability are the same.
#
# ### Why it is true
#
# The one idea is that **noise cannot move two laws further apart**. If some test could tell two
# laws of records apart, then someone who saw the exact decisions could do as well, by adding the
# noise and running that test. This is called the *data-processing inequality*.
#
# For a picture, take one item, which is either bought or not. One law buys it 80 % of the time and
# the other 50 %, so their distance is 0.3. Each curve below is the density of a record, and
# $d_{TV}$ is half of the shaded area.

# %%
line, densities, distances = np.linspace(-3, 4, 1401), {}, {}
for s in (0.1, 0.4, 0.8):
    one, other = (p * normal.pdf(line, 1, s) + (1 - p) * normal.pdf(line, 0, s) for p in (0.8, 0.5))
    densities[s] = pd.DataFrame({"80 %": one, "50 %": other}, line)
    distances[s] = np.trapezoid(np.abs(one - other), line) / 2
plots.show(drawings.blurred(densities, distances))

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the distance starts at that of exact decisions, and falls as the noise grows.
assert abs(distances[0.1] - 0.3) < 0.001
assert distances[0.1] > distances[0.4] > distances[0.8]

# %% [markdown]
# Now follow the proof of Theorem 1. Call a parameter *far* if its law of records is far from the
# true one. The posterior probability of the far parameters is a fraction. Its numerator is their
# likelihood ratio to the truth, integrated over the prior. Its denominator is the same integral
# over all parameters.
#
# 1. **Close parameters make close records.** Moving $\eta$ by a distance $d$ changes the density of
#    $c$, and so each $P(v \mid \eta)$, by a factor of at most $e^{2d}$. The density of a record is
#    a sum of those probabilities, with weights $g(\tilde x - v)$ that do not depend on $\eta$. So
#    it changes by at most the same factor. This is the one idea again, for ratios in place of
#    distances.
# 2. **The numerator is tiny.** For one far parameter, some set of records has a clearly different
#    probability under it than under the truth. Counting how many of $T$ independent records fall in
#    that set is a test between the two, whose errors fall exponentially in $T$. By step 1, a finite
#    grid of such tests serves for all far parameters, and parameters that the data reject so surely
#    have little likelihood.
# 3. **The denominator is not small.** The prior gives some weight to a small ball round $\eta^*$.
#    By step 1, the parameters in it explain every record nearly as well as the truth does.
#
# Only step 1 looks at how an observation arises, and it holds with the same constant as for exact
# decisions. So the rest of the proof, and its result, carry over unchanged.
#
# **Where it loses sharpness.** It keeps all the slack of Theorem 1, and step 1 adds more, by
# treating a noisy record as if it told as much as an exact decision. That is why $\sigma$ is
# missing from the bound. Noise is not free, though. It pulls all the laws of records together, so
# the same radius takes in more values of $\theta$. Under enormous noise the theorem holds because
# every $\theta$ predicts the same records, and nothing has been learned about $\theta$.
#
# ### The rate, measured
#
# With two items the grid gives the posterior with no sampling, so we can afford many data sets of
# growing size. For each we take the posterior mean of the distance between the laws of *exact*
# decisions, which is half of $\sum_v |P(v \mid \eta) - P(v \mid \eta^*)|$. By the data-processing
# inequality, the theorem's distance is no larger.

# %% tags=["nbval-ignore-output"]
distance = np.abs(chances - P(eta_star)).sum(axis=1) / 2  # of each grid point
lengths = np.array([100, 400, 1600])


def grid_trial(T):
    x = vertices[rng.choice(5, T, p=P(eta_star))] + rng.normal(0, sigma, (T, 2))
    weights = {"Noise modelled": g(x, sigma), "Snapped": np.eye(5)[nearest(x)]}
    return {(name, T): posterior(own) @ distance for name, own in weights.items()}


errors = pd.concat([pd.DataFrame(map(grid_trial, [T] * grid_trials)) for T in lengths], axis=1)
errors.columns = pd.MultiIndex.from_tuples(errors.columns)
radius = 8 * 10 * np.sqrt(2) * np.log(lengths) / np.sqrt(lengths)
plots.show(drawings.rates(errors, radius), figures, "theorem_5")

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the distance falls at about the rate 1/√T only when the noise is modelled.
first, _, last = errors["Noise modelled"].mean()
assert last < 0.5 * errors["Snapped", 1600].mean()
assert radius.min() > 1
if grid_trials >= 40:
    assert 3 < first / last < 5.5
    assert errors["Snapped", 1600].mean() > 0.7 * errors["Snapped", 100].mean()

# %% [markdown]
# When the noise is modelled, the distance about halves each time that the data grow fourfold. Under
# snapping it stalls. The theorem's radius is above 1, which no distance can exceed, so at these
# sizes the theorem holds without saying anything.
#
# ## Do the intervals cover?
#
# Back to ten items. Each trial draws $\mu$ at random, sets $\kappa = 5$, and fits the same 500
# decisions three ways, each to convergence. We record the share of the 90 % credible intervals that
# hold their true coordinate of $\eta$, and the error of the posterior mean.


# %%
def snapped(noisy):
    return sio.Decisions(noisy.programs, noisy.nearest)


def trial(number):
    rng = np.random.default_rng([seed, n, T, number])
    eta = 5 * unit(rng.standard_normal(n))
    exact, _ = sio.paper.simulate(sio.paper.design("i", n, T, seed=rng), eta, 5, seed=rng)
    noisy = recorded(exact, sigma, rng)
    given = {"Noise modelled": noisy, "Snapped": snapped(noisy), "No noise": exact}
    for name, data in given.items():
        found = eta_draws(fit(data))
        low, high = np.quantile(found, [0.05, 0.95], axis=0)
        covered, error = np.mean((low < eta) & (eta < high)), norm(found.mean(axis=0) - eta)
        yield {"fit": name, "covered": covered, "kappa": norm(found, axis=1).mean(), "error": error}


def summarise(rows, by):
    """Each measure's mean over the trials, beside its standard error."""
    table = pd.DataFrame(rows).groupby(by, sort=False).agg(["mean", "sem"])
    return table.set_axis([name + " se" * (kind == "sem") for name, kind in table], axis=1)


# %% tags=["nbval-ignore-output"]
table = summarise([row for number in range(trials) for row in trial(number)], "fit")
save_table(table, figures, "coverage")
table.round(2)

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: modelling the noise covers, and snapping neither covers nor finds κ.
covered, fitted = table["covered"], table["kappa"]
if draws is None:
    assert covered["Snapped"] < 0.6 < 0.78 < covered["Noise modelled"]
    assert fitted["Snapped"] < 3.8 < 4.5 < fitted["Noise modelled"] < 5.5
    assert table["error"].idxmin() == "No noise"

# %% [markdown]
# The columns `se` are standard errors over five trials, which measure coverage only roughly. With
# the noise modelled, the error is larger than with exact decisions, and the intervals widen to
# match. Snapping puts $\kappa$ near 3.3, and about half of its intervals miss.
#
# ## One objective, with corruption and noise
#
# In the book's other model, most decisions follow one objective $c^*$, and a share $\delta$ are
# [corrupted](08_corrupted_decisions.ipynb) and follow any other. There snapping has a good defence:
# a wrongly snapped decision is just one more corrupted decision, and the robust search is built to
# ignore those.
#
# Given noisy records, `fit_robust` starts from the snapped ones, and then moves its estimate to
# bring the optima closer to the records. With $\delta = 0.1$, we ask how often each estimate makes
# $c^*$'s decision on fresh programs.


# %%
def robust_trial(sigma, number):
    rng = np.random.default_rng([seed, number])
    c = np.append(1, rng.standard_normal(n - 1))  # something must be worth buying
    seen, fresh = (sio.paper.design("i", n, T, seed=rng) for _ in range(2))
    noisy = recorded(sio.paper.corrupt(seen, c, 0.1, seed=rng)[0], sigma, rng)
    fits = {"Noise modelled": noisy, "Snapped": snapped(noisy)}
    fits = {name: sio.fit_robust(data, seed=rng).direction for name, data in fits.items()}
    right = {name: same(fresh.solve(own), fresh.solve(c)).mean() for name, own in fits.items()}
    return {"sigma": sigma, **right}


# %% tags=["nbval-ignore-output"]
with warnings.catch_warnings(record=True) as caught:
    table = summarise([robust_trial(s, k) for s in (0.05, 0.4) for k in range(repeats)], "sigma")
notes = pd.Series([str(warning.message) for warning in caught], dtype=str)
for _, alike in notes.groupby(notes.str[:10]):
    print(f"{len(alike)} of the {4 * repeats} fits warned like this: {alike.iloc[0]}")
save_table(table, figures, "robust")
table.round(3)

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: both do well under little noise, and modelling it does better under much.
assert table.loc[0.05, ["Noise modelled", "Snapped"]].min() > 0.8
if repeats >= 5:
    assert notes.str.startswith("No majority").any()
    assert table["Noise modelled"].min() > 0.93
    assert table.loc[0.05, "Snapped"] > 0.97
    assert table.loc[0.4, "Noise modelled"] > table.loc[0.4, "Snapped"] > 0.75

# %% [markdown]
# The warnings are deserved. Under much noise most snapped decisions are wrong. So no objective
# explains a majority of them, and the best one's lead over a rival can be small.
#
# Snapping costs nothing under little noise, and about seven points under much, which five data sets
# measure only roughly. That is far less harm than before. Snapping distorts how often each vertex
# occurs, and those shares are what a fit of $\kappa$ rests on. A fit of one objective asks only
# which objective explains the most decisions, and scattered mistakes seldom change that.
#
# ## The answer, and its limits
#
# Yes. For a random objective, put the noise in the likelihood: snapping is biased, and its
# intervals hide that. For one fixed objective, snapping does well while the noise is small.
#
# - siolib takes the errors to be independent and normal, with one $\sigma$ for every quantity.
#   Records that were clipped at zero do not fit this. The fit warns when the errors' size
#   contradicts $\sigma$.
# - A basket that was mixed on purpose is not noise. It needs
#   [diminishing returns](16_diminishing_returns.ipynb).
# - Noise slows the sampler several times over. The default fit, of
#   [the Gaussian family](14_gaussian_family.ipynb), takes `noise` too. It sums over the likely
#   vertices, as our grid did, unless they are too many.
#
# ## Exercises
#
# ### Exercise 1: snapping one item
#
# One item is bought ($x = 1$) with probability $p = 0.9$, and otherwise is not ($x = 0$). Records
# have $\sigma = 0.4$. What share of them snap to 1? Find a formula that recovers $p$ from that
# share. You will need the standard normal distribution function $\Phi$, which has
# $\Phi(-1.25) = 0.106$.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# A record snaps wrongly when its error passes 0.5 towards the other vertex, which has probability
# $e = \Phi(-0.5 / 0.4) = 0.106$. So the share that snaps to 1 is
# $q = p (1 - e) + (1 - p)\, e = 0.815$, and the rare decision seems nearly twice as common as it
# is. Solving for $p$ gives $p = (q - e) / (1 - 2e)$. The correction divides by a number below 1, so
# it also magnifies the sampling error in $q$.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
own = np.random.default_rng([seed, 1])
e = normal.cdf(-0.5 / 0.4)
q = np.mean((own.random(400_000) < 0.9) + 0.4 * own.standard_normal(400_000) > 0.5)
print(f"In a simulation {q:.3f} snap to 1, from which p = {(q - e) / (1 - 2 * e):.3f}.")
assert abs(q - 0.815) < 0.004
assert abs((q - e) / (1 - 2 * e) - 0.9) < 0.005

# %% [markdown]
# ### Exercise 2: the wrong noise
#
# Theorem 5 needs the posterior to use the true law of the errors. Suppose that it assumes
# $\sigma = 0.2$, or $\sigma = 0.6$, for the two-item records, whose $\sigma$ is 0.4. Which way will
# $\kappa$ be wrong in each case? Guess, and then check with `posterior` and `g` on all 1,500
# records.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The records' spread has two sources, the objectives and the errors. With too small a $\sigma$, the
# fit must blame the objectives for more of it, so $\kappa$ is too low. Snapping is the extreme
# case, with $\sigma$ near 0. With too large a $\sigma$, it blames the errors for real differences
# between decisions, and $\kappa$ is too high. Here only the prior's upper limit of 10 stops it.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
means = {s: posterior(g(records.x, s)) @ kappa.ravel() for s in (0.2, 0.4, 0.6)}
assert means[0.2] < 4 < means[0.4] < 6 < means[0.6]
pd.DataFrame({"Posterior mean of κ": means}).rename_axis("Assumed σ").round(1)

# %% [markdown]
# ### Exercise 3: how much closer?
#
# Two laws buy the single item with probabilities $p$ and $p'$, so their distance is $|p - p'|$.
# Show that the distance between the laws of their records is $|p - p'|\,(1 - 2e)$, where
# $e = \Phi(-0.5 / \sigma)$. If Theorem 5 gave a radius of 0.05, how far could $p$ be from the truth
# when $\sigma = 2$?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The two densities differ by $(p - p')\,(g(\tilde x - 1) - g(\tilde x))$, which changes sign at
# $\tilde x = 0.5$. So the event that separates them best is $\tilde x > 0.5$. By the first exercise
# its probability is $e + p\,(1 - 2e)$, and subtracting gives the result. At $\sigma = 2$ the factor
# $1 - 2e$ is about 0.2, so a radius of 0.05 allows an error of about 0.25 in $p$. The radius
# ignores the noise, but what it says about the parameter does not.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
factor = {s: 1 - 2 * normal.cdf(-0.5 / s) for s in (*distances, 2)}
for s, area in distances.items():
    print(f"σ = {s}: {0.3 * factor[s]:.3f} by the formula, and {area:.3f} in the picture")
    assert abs(area - 0.3 * factor[s]) < 0.001
print(f"At σ = 2, a radius of 0.05 allows an error of {0.05 / factor[2]:.2f}.")

# %% [markdown]
# ## Notes on the paper
#
# - Theorem 5 is in Section 5.2 of [Birge, Li and Sun](../docs/notation.md#bibliography), who say
#   that the proof of Theorem 1 carries over. The sketch above is our account of why. The loose
#   constants of that proof carry over too.
# - The paper leaves the law of the errors open. That it is known, and that the errors are
#   independent, is our reading of what the posterior needs. The normal law, the sampler and the
#   experiments are ours.
# - For the corrupted model, the paper suggests counting a record that points to the wrong vertex as
#   corrupted. Our runs bear that out. It does not suggest snapping for a random objective.
