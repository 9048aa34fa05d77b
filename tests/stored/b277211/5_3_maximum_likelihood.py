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
# # Can EM find the maximum of the likelihood?
#
# Each of $T$ decisions solves a linear program under a hidden unit objective $c_t$, whose density
# is $C_n(\kappa) \exp(\eta \cdot c)$ with $\eta = \kappa \mu$. A decision says only that $c_t$ lies
# in a cone, so the likelihood is a product of integrals over cones, with no closed form. The
# paper's Section 5.3 suggests the *expectation-maximisation* algorithm, EM, and leaves it open.
#
# If we saw the $c_t$, the best $\eta$ would match the model's mean to theirs. EM uses what we
# expect of them instead, and repeats:
#
# $$\mathrm E_{\eta_\text{new}}[c] = \frac1T \sum_t \mathrm E_\eta[c_t \mid \text{decision } t].$$

# %% tags=["parameters"]
n = 5  # full: 10
T = 500  # full: 1000
trials = 6  # full: 100
seed = 0  # full: 2026
figures = ""

# %%
import numpy as np
import pandas as pd
from scipy.optimize import minimize

import siolib as sio
from siolib import plots, vmf
from siolib.arrays import unit
from siolib.experiments.layout import save_table
from siolib.experiments.repeats import repeat

rng = np.random.default_rng(seed)


def sample(mu, T, rng):
    """Decisions at κ = 5, with random prices and budgets: the paper's design (i)."""
    return sio.paper.simulate(sio.paper.design("i", len(mu), T, seed=rng), mu, 5, seed=rng)[0]


# %% [markdown]
# ## Exact EM, for two items
#
# On the circle, each integral is a sum over a grid. So we can run EM exactly, and also maximise the
# likelihood directly.

# %%
data, angles = sample([0.8, 0.6], 200, rng), np.radians(np.arange(0.25, 360, 0.5))
circle = np.column_stack([np.cos(angles), np.sin(angles)])
inside = np.array([data.explained_by(c) for c in circle])


def log_likelihood(eta):
    density = np.exp(eta @ circle.T)
    return np.log(density @ inside / density.sum(axis=-1, keepdims=True)).sum(axis=-1)


def em_step(eta):
    weights = np.exp(circle @ eta)[:, None] * inside
    return vmf.natural(np.mean(circle.T @ weights / weights.sum(axis=0), axis=1))


# %%
path = [np.zeros(2)]
for _ in range(150):
    path.append(em_step(path[-1]))
path, best = np.array(path), minimize(lambda eta: -log_likelihood(eta), [1, 1]).x
assert np.all(np.diff(log_likelihood(path)) > -1e-9)  # EM never goes downhill
assert np.allclose(path[-1], best, atol=0.01)

# %% [markdown]
# ## EM without the integrals
#
# With more items, `maximum_likelihood` samples each $c_t$ within its cone, and averages. EM's steps
# shrink as it nears the top, the more so the less a decision tells about its objective. So after 20
# steps it changes to Newton's method, whose gradient comes from the same averages.
#
# Standard errors come from the curvature at the top, by Louis's identity: the information in the
# decisions is that in the objectives, less what stays unknown about them.
#
# $$I = T \operatorname{Cov}_\eta(c) - \sum_t \operatorname{Cov}_\eta(c_t \mid \text{decision } t)$$

# %% tags=["nbval-ignore-output"]
fit = sio.paper.maximum_likelihood(data, seed=seed)
steps = 0.01 * np.eye(2)
corners = [[s * log_likelihood(best + u + s * steps) for s in (1, -1)] for u in (*steps, *-steps)]
curvature = (np.sum(corners[2:], axis=1) - np.sum(corners[:2], axis=1)) / 0.02**2
errors = np.sqrt(np.diag(np.linalg.inv(curvature)))
table = pd.DataFrame({"Grid": best, "Its s.e.": errors}, index=["η₁", "η₂"])
table = table.assign(**{"EM": fit.path[-1], "Louis's s.e.": np.diag(fit.covariance) ** 0.5})
assert np.all(np.abs(table["EM"] - best) < 0.4 * errors)
assert np.allclose(table["Louis's s.e."], errors, rtol=0.2)
table.round(3)

# %%
figure, axes = plots.panels(height=4)
grid = np.meshgrid(*(np.linspace(0, 1.5 * end, 50) for end in best))
height = log_likelihood(np.dstack(grid)) - log_likelihood(best)
axes.contour(*grid, height, [-100, -30, -10, -3, -1], colors="0.7", linestyles="solid")
axes.plot(*path.T, ".-", label="Exact EM")
axes.plot(*fit.path.T, "x", label="maximum_likelihood")
axes.plot(*best, "*", color="black", markersize=11, label="The maximum")
axes.set(xlabel="$η_1$", ylabel="$η_2$")
axes.legend(loc="upper left", framealpha=1)
plots.show(figure, figures, "path")

# %% [markdown]
# The grey lines are contours of the log-likelihood. Both paths find the direction at once, and then
# climb the ridge along $\kappa$.
#
# ## Are the standard errors honest?
#
# Each trial draws a new $\mu$. We count how often the estimate is within 1.645 standard errors of
# the truth, which should be 90 % of the time, and compare it with the posterior mean.


# %%
def trial(number):
    rng = np.random.default_rng([seed, number])
    data = sample(mu := unit(rng.standard_normal(n)), T, rng)
    fit = sio.paper.maximum_likelihood(data, seed=rng)
    post = sio.fit_posterior(data, chains=1, draws=500, seed=rng, progress=False)
    ours, theirs = fit.summary(), post.summary()
    return {
        "converged": fit.converged,
        "covered": np.mean(np.abs(ours["estimate"] - [*mu, 5]) < 1.645 * ours["se"]),
        "distance from the posterior mean, in s.e.": np.mean(
            np.abs(ours["estimate"] - theirs["mean"]) / ours["se"]
        ),
        "s.e. over the posterior's sd": np.mean(ours["se"] / theirs["sd"]),
    }


# %% tags=["nbval-ignore-output"]
results = repeat(trial, number=range(trials), progress=bool(figures))
table = results.drop(columns="number").astype(float).agg(["mean", "sem"]).T
converged, covered, distance, ratio = table["mean"]
assert converged == 1
assert abs(covered - 0.9) < (0.05 if trials >= 50 else 0.25)
assert distance < 0.3
assert abs(ratio - 1) < 0.15
save_table(table, figures, "coverage")
table.round(3)

# %% [markdown]
# ## The answer, and its limits
#
# Yes. EM needs no integral, finds the maximum, and gives standard errors that hold. With this much
# data it agrees with the posterior.
#
# - The likelihood can have false peaks, as the notebook on non-convexity shows. EM starts from
#   $\kappa = 0$, which favours no direction, but nothing guarantees the highest peak.
# - There is no maximum when one objective explains every decision, and an item that is never
#   chosen may have no finite coefficient. The fit warns, and the posterior is then the better tool.
# - Standard errors rest on a normal approximation, so they need many decisions.
