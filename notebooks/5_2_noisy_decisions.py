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
# # Can we still learn when the decisions are measured with error?
#
# Someone solves $\max c \cdot x$ subject to a budget $a \cdot x \le b$ and $0 \le x \le 1$, each
# time with a new hidden objective $c$. Objectives are unit vectors with density proportional to
# $\exp(\eta \cdot c)$, where $\eta = \kappa \mu$: $\mu$ is the typical direction, and $\kappa$ says
# how closely objectives keep to it. The optimum $x^*$ is a vertex, but we record
#
# $$\tilde x = x^* + \varepsilon, \qquad \varepsilon \sim N(0, \sigma^2 I).$$
#
# The paper's Theorem 5 says that the posterior still concentrates. The obvious shortcut is to
# *snap* each record to its nearest vertex, and carry on as if it were exact. We compare the two.
# Programs follow the paper's design (i): prices uniform on $[1, 2]$, and a budget on $[1, n]$.

# %% tags=["parameters"]
n = 5  # full: 10
T = 400  # full: 1000
sigma = 0.4
draws = 300  # full: None
trials = 4  # full: 60
repeats = 2  # full: 10
seed = 0  # full: 2026
figures = ""

# %%
import warnings

import numpy as np
import pandas as pd

import siolib as sio
from siolib import plots
from siolib.arrays import unit
from siolib.experiments.layout import save_table
from siolib.experiments.repeats import repeat
from siolib.experiments.trials import same

rng, norm, show_progress = np.random.default_rng(seed), np.linalg.norm, bool(figures)


def recorded(exact, sigma, rng):
    x = exact.x + sigma * rng.standard_normal(exact.x.shape)
    return sio.Decisions(exact.programs, x, noise=sigma)


def snapped(noisy):
    return sio.Decisions(noisy.programs, noisy.nearest)


# %% [markdown]
# ## What snapping does, with two items
#
# One program has five vertices, and the objectives favour the first item. Each dot is a record,
# coloured by its true decision.

# %% tags=["nbval-ignore-output"]
program = sio.LinearPrograms.budget([1, 1], np.full(1500, 1.5), upper=1)
exact, _ = sio.paper.simulate(program, [0.9, 0.4], 5, seed=rng)
noisy = recorded(exact, sigma, rng)
corners = np.array([[0, 0], [1, 0], [1, 0.5], [0.5, 1], [0, 1]])
true, near = (norm(x[:, None] - corners, axis=2).argmin(axis=1) for x in (exact.x, noisy.nearest))
assert np.mean(near == norm(noisy.x[:, None] - corners, axis=2).argmin(axis=1)) > 0.99
shares = pd.DataFrame({"True": np.bincount(true, minlength=5), "Snapped": np.bincount(near)}) / 1500
assert shares["Snapped"].max() < shares["True"].max() - 0.1

# %%
figure, (left, right) = plots.panels(2)
for k in range(len(corners)):
    left.plot(*noisy.x[true == k].T, ".", markersize=3)
left.fill(*corners.T, fill=False, edgecolor="black", zorder=3)
left.set(aspect="equal", xlabel="$x_1$", ylabel="$x_2$")
shares.set_axis([f"({a:g}, {b:g})" for a, b in corners]).plot.bar(ax=right, rot=0)
right.set(xlabel="Vertex", ylabel="Share of decisions")
plots.show(figure, figures, "snapping")

# %% [markdown]
# Snapping moves decisions from common vertices to rare ones. The objective then seems to vary more
# than it does, and more data will not undo that.
#
# ## The exact posterior
#
# A record no longer confines its objective to one cone. Instead it weights every objective by how
# well that objective's optimum explains it:
#
# $$p(c \mid \tilde x, \eta) \propto
#   \exp\Big(\eta \cdot c - \frac{|\tilde x - x^*(c)|^2}{2\sigma^2}\Big).$$
#
# `fit_posterior` samples each $c$ from this law, and follows $x^*(c)$ by simplex pivots as $c$
# moves. With `noise="estimate"` it samples $\sigma$ too.

# %% tags=["nbval-ignore-output"]
programs = sio.paper.design("i", 4, 400, seed=rng)
noisy = recorded(sio.paper.simulate(programs, [4, 3, 2, -2], 5, seed=rng)[0], sigma, rng)
metered = sio.Decisions(programs, noisy.x, noise="estimate")
with warnings.catch_warnings():
    if draws:  # too few to pass the diagnostics
        warnings.filterwarnings("ignore", "The chains have not converged")
    post = sio.fit_posterior(metered, draws=draws, seed=0, progress=False)
table = post.summary().assign(truth=[*unit(np.array([4.0, 3, 2, -2])), 5, sigma])
assert np.all(np.abs(table["mean"] - table["truth"]) < 4 * table["sd"])
table[["truth", "mean", "lower", "upper"]].round(3)

# %% [markdown]
# ## Are the intervals honest?
#
# Each trial draws $\mu$ at random, sets $\kappa = 5$, and fits the same decisions three ways, under
# the paper's prior, in which $\kappa$ is uniform on $(1, 10)$. We count how often a 90 % interval
# holds the true coordinate of $\eta$, and measure the error of the posterior mean. Standard errors
# treat each trial as one observation.


# %%
short = {"chains": 1, "draws": 800, "progress": False}


def trial(n, T, sigma, ways, number):
    rng = np.random.default_rng([seed, n, T, number])
    eta = 5 * unit(rng.standard_normal(n))
    exact, _ = sio.paper.simulate(sio.paper.design("i", n, T, seed=rng), eta, 5, seed=rng)
    noisy, rows = recorded(exact, sigma, rng), []
    given = {"Noise modelled": noisy, "Snapped": snapped(noisy), "No noise": exact}
    for name in list(given)[:ways]:
        post = sio.fit_posterior(given[name], kappa_bounds=(1, 10), seed=rng, **short)
        draws = post.draws["kappa"][0, :, None] * post.draws["mu"][0]
        (low, high), mean = np.quantile(draws, [0.05, 0.95], axis=0), draws.mean(axis=0)
        found = {"covered": np.mean((low < eta) & (eta < high)), "error": norm(mean - eta)}
        rows.append({"fit": name, "kappa": post.draws["kappa"].mean(), **found})
    return rows


# %% tags=["nbval-ignore-output"]
levels = {"n": [n], "T": [T], "sigma": [sigma], "ways": [3], "number": range(trials)}
results = repeat(trial, **levels, progress=show_progress)
table = results.groupby("fit", sort=False)[["covered", "kappa", "error"]].agg(["mean", "sem"])
covered, kappa = table["covered", "mean"], table["kappa", "mean"]
assert abs(covered["Noise modelled"] - 0.9) <= (0.05 if trials >= 50 else 0.25)
assert covered["Snapped"] < 0.6
assert kappa["Snapped"] < 4 < kappa["Noise modelled"]
save_table(table, figures, "coverage")
table.round(3)

# %% [markdown]
# With the noise modelled, the error is larger than with exact decisions, and the intervals widen to
# match. Snapping gives a $\kappa$ that is far too low, with narrow intervals around it.
#
# ## Theorem 5: the posterior still concentrates
#
# The theorem bounds the *total variation distance* between the laws of a record under a posterior
# draw and under the truth, by $8 \bar\kappa \sqrt n \log T / \sqrt T$, where $\bar\kappa = 10$ is
# the largest $\kappa$ of the paper's prior. That distance is at most 1. Noise can only shrink it,
# so it is also at most $|\eta - \eta^*| / (2 \sqrt n)$, as the notebook on concentration shows. We
# draw that ceiling for the posterior mean, with five items.

# %% tags=["nbval-ignore-output"]
lengths = np.array([100, 400, 1600])
levels = {"n": [5], "T": lengths, "sigma": [sigma], "ways": [2], "number": range(repeats)}
errors = repeat(trial, **levels, progress=show_progress).pivot(index="number", columns=["fit", "T"])
errors, bound = errors["error"], 80 * np.sqrt(5 / lengths) * np.log(lengths)
figure, (left, right) = plots.panels(2)
for name in ("Noise modelled", "Snapped"):
    plots.band(left, lengths, errors[name], name, marker="o")
plots.band(right, lengths, errors["Noise modelled"] / (2 * 5**0.5), "At most", marker="o")
right.plot(lengths, bound, "--", label="Theorem 5")
for axes, name in ((left, "Error in η"), (right, "Total variation distance")):
    axes.set(xscale="log", yscale="log", xlabel="Decisions, T", ylabel=name)
    plots.label_sizes(axes, lengths)
    axes.legend(frameon=False)
plots.show(figure, figures, "theorem_5")
first, _, last = errors["Noise modelled"].mean()
assert last < min(0.7 * first, 0.5 * errors["Snapped", 1600].mean())
assert bound.min() > 1

# %% [markdown]
# The error falls when the noise is modelled, and stalls under snapping. The bound is above 1, so it
# holds without saying anything at these sizes.
#
# ## One objective, with corruption and noise
#
# Now nine decisions in ten follow one objective $c^*$, and the rest follow random ones. The paper
# suggests snapping, and counting the wrongly snapped decisions as corrupted too. `fit_robust`
# starts there, and then moves the estimate to bring its optima closer to the records. We ask how
# often each estimate makes $c^*$'s decision on fresh programs.


# %%
def robust_trial(sigma, number):
    rng = np.random.default_rng([seed, number])
    c = np.append(1, rng.standard_normal(n - 1))  # something must be worth buying
    seen, fresh = (sio.paper.design("i", n, T, seed=rng) for _ in range(2))
    noisy = recorded(sio.paper.corrupt(seen, c, 0.1, seed=rng)[0], sigma, rng)
    fits = {"Noise modelled": noisy, "Snapped": snapped(noisy)}
    fits = {name: sio.fit_robust(data, seed=rng).direction for name, data in fits.items()}
    return {name: same(fresh.solve(fit), fresh.solve(c)).mean() for name, fit in fits.items()}


# %% tags=["nbval-ignore-output"]
results = repeat(robust_trial, sigma=[0.05, 0.4], number=range(repeats), progress=show_progress)
table = results.drop(columns="number").groupby("sigma").agg(["mean", "sem"])
assert table["Noise modelled", "mean"].min() > 0.9
assert table.loc[0.05, ("Snapped", "mean")] > 0.9
assert table.loc[0.4, ("Noise modelled", "mean")] > table.loc[0.4, ("Snapped", "mean")] - 0.02
save_table(table, figures, "robust")
table.round(3)

# %% [markdown]
# ## The answer, and its limits
#
# Yes. For a random objective, model the noise: snapping is biased, and its intervals hide that. For
# one fixed objective, snapping does well while the noise is small, as the paper suggests.
#
# - The errors must be independent and normal, with one $\sigma$ for every quantity. Records that
#   were clipped at zero do not fit this. The fit warns when the errors' size contradicts $\sigma$.
# - Each trial runs one short chain, which adds a little error of its own. `make verify` tests the
#   sampler against quadrature and by simulation-based calibration.
# - The default sizes are small. The full-size results are in this notebook's folder of `figures/`.
