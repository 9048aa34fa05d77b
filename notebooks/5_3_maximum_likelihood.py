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
# # Can EM find the maximum of the likelihood?
#
# Most of this book samples a posterior. Often one wants something plainer: a single estimate, with
# a standard error and no prior. The usual choice is the law that makes the data likeliest.
#
# Each of $T$ decisions solves a linear program under a hidden unit objective $c_t$. Its law is von
# Mises-Fisher, with the density $f_\eta(c) = C_n(\kappa) \exp(\eta \cdot c)$. Here
# $\eta = \kappa \mu$ joins the mean direction and the concentration in one vector, which may be any
# vector at all. A decision says only that $c_t$ lies in its [cone](2_model.ipynb) $\mathcal C_t$,
# so the log-likelihood is
#
# $$\log L(\eta) = \sum_t \log \int_{\mathcal C_t} f_\eta(c)\, dc.$$
#
# These integrals have no closed form. The *expectation-maximisation* algorithm, EM, climbs $\log L$
# without ever computing it. It is a close cousin of the loop in the
# [opening chapter](1_whole_idea.ipynb), and uses the same [notation](../docs/notation.md).

# %% tags=["parameters"]
n = 5  # full: 10
T = 500  # full: 1000
trials = 6  # full: 100
compared = 3  # full: 20
seed = 0  # full: 2026
figures = ""

# %%
import numpy as np
import pandas as pd
from scipy.optimize import brentq, minimize
from scipy.special import ive

import siolib as sio
from helpers import plots
from helpers.repeats import repeat
from helpers.tables import save_table
from siolib import vmf
from siolib.base.arrays import unit

rng = np.random.default_rng(seed)


def sample(mu, T, rng):
    """Decisions at κ = 5, each under one budget row with random prices."""
    return sio.paper.simulate(sio.paper.design("i", len(mu), T, seed=rng), mu, 5, seed=rng)[0]


# %% [markdown]
# ## If we saw the objectives
#
# Then the log-likelihood would be $T \log C_n(\kappa) + \eta \cdot \sum_t c_t$. Differentiating the
# integral that defines $C_n$ shows that the gradient of $\log C_n$ in $\eta$ is
# $-\mathrm E_\eta[c]$. So at the maximum, the model's mean equals the sample's mean $\bar c$.
#
# The model's mean points along $\mu$. Its length rises from 0 to 1 as $\kappa$ grows, and is a
# ratio of Bessel functions. So $\mu$ is the direction of $\bar c$, and its length gives $\kappa$:
#
# $$\mu = \frac{\bar c}{|\bar c|}, \qquad \frac{I_{n/2}(\kappa)}{I_{n/2-1}(\kappa)} = |\bar c|.$$


# %%
def m_step(mean):
    """The η under which E[c] is this vector."""
    n, length = len(mean), np.linalg.norm(mean)
    kappa = brentq(lambda k: ive(n / 2, k) / ive(n / 2 - 1, k) - length, 1e-9, 1e6)
    return kappa * mean / length


assert np.allclose(m_step(np.array([0.3, -0.4, 0.5])), vmf.natural(np.array([0.3, -0.4, 0.5])))

# %% [markdown]
# ## Exact EM, for two items
#
# We do not see the objectives, so EM puts what it expects of them in their place, and repeats.
#
# - The **E-step** finds the mean of each $c_t$ within its cone, under the current $\eta$.
# - The **M-step** fits a new $\eta$ as if those means were the data.
#
# $$\mathrm E_{\eta_\text{new}}[c] = \frac1T \sum_t \mathrm E_\eta[c \mid c \in \mathcal C_t].$$
#
# With two items the objectives lie on a circle, and each integral is a sum over a grid. So we can
# run EM exactly. We start from $\eta = 0$, the uniform law, which favours no direction.

# %%
data, angles = sample([0.8, 0.6], 200, rng), np.radians(np.arange(0.25, 360, 0.5))
circle = np.column_stack([np.cos(angles), np.sin(angles)])
inside = np.array([data.explained_by(c) for c in circle], float)  # (directions, decisions)


def e_step(eta):
    """(T, 2) The mean of each objective, given its cone."""
    weights = np.exp(circle @ eta)[:, None] * inside
    return weights.T @ circle / weights.sum(axis=0)[:, None]


path = [np.zeros(2)]
for _ in range(150):
    path.append(m_step(e_step(path[-1]).mean(axis=0)))
path = np.array(path)

# %% [markdown]
# On a grid we can also compute $\log L$, and hand it to an ordinary optimiser. EM should never go
# downhill, and should end at the same place.


# %%
def log_likelihood(eta):
    density = np.exp(eta @ circle.T)
    return np.log(density @ inside / density.sum(axis=-1, keepdims=True)).sum(axis=-1)


best = minimize(lambda eta: -log_likelihood(eta), [1, 1]).x
assert np.all(np.diff(log_likelihood(path)) > -1e-9)
assert np.allclose(path[-1], best, atol=0.01)

# %% [markdown]
# ### Why it is true
#
# Why can a step never go downhill? The one idea is that the M-step climbs to the top of a curve
# that lies below $\log L$, and touches it at the current estimate $\eta_0$.
#
# 1. The ratio of a cone's mass under $\eta$ to its mass under $\eta_0$ is the mean of
#    $f_\eta(c) / f_{\eta_0}(c)$, for $c$ drawn from $f_{\eta_0}$ within that cone.
# 2. The log of a mean is at least the mean of the logs, by Jensen's inequality. Summing over the
#    decisions gives a floor under the log-likelihood:
#
# $$\log L(\eta) \ge \log L(\eta_0) + \sum_t \mathrm E_{\eta_0}\big[\log f_\eta(c)
#   - \log f_{\eta_0}(c) \mid c \in \mathcal C_t\big].$$
#
# 3. Since $\log f_\eta(c)$ is linear in $c$, the floor needs only the E-step's means. Up to a
#    constant it is the log-likelihood of seeing those means, which the M-step maximises.
# 4. The two sides are equal at $\eta_0$. The step raises the floor, so it raises $\log L$ by at
#    least as much.


# %%
def floor(eta, eta_0):
    """The right-hand side, for each row of eta."""
    log_C, log_C_0 = (-np.log(np.exp(e @ circle.T).sum(axis=-1)) for e in (eta, eta_0))
    gain = len(data) * (log_C - log_C_0) + (eta - eta_0) @ e_step(eta_0).sum(axis=0)
    return log_likelihood(eta_0) + gain


# %% tags=["drawing"] jupyter={"source_hidden": true}
# The log-likelihood along the best direction, with the floors of three steps along that line.
figure, axes = plots.panels()
kappas = np.linspace(0.02, 1.4, 300) * np.linalg.norm(best)
line = np.outer(kappas, unit(best))
top, k = log_likelihood(line), 20
axes.plot(kappas, top, color="black", label="log L")
for step in range(3):
    below = floor(line, line[k])
    assert np.all(below <= top + 1e-9)
    axes.plot(kappas, below, "--", color=plots.BLUE, lw=1, label=None if step else "Floors")
    new = below.argmax()
    axes.plot(kappas[[k, new, new]], [top[k], below[new], top[new]], "o-", color=plots.ORANGE, ms=4)
    k = new
axes.set(xlabel="κ, along the best direction", ylabel="Log-likelihood")
axes.set_ylim(top[0], top.max() + 0.1 * np.ptp(top))
axes.legend(frameon=False, loc="upper left")
plots.show(figure)

# %% [markdown]
# The figure is a slice along the best direction. Each dashed floor touches the black curve at the
# current estimate. The orange path goes to the floor's top, and finds $\log L$ higher still.
#
# **Where it loses sharpness.** Jensen's inequality is loose when a cone leaves much doubt about its
# objective. The floor then bends more sharply than $\log L$, and the steps are short. And a step
# that never goes downhill may still be climbing a [false peak](3_1_non_convexity.ipynb).
#
# ## EM without the integrals
#
# With more items there is no grid, but a mean can be replaced by a draw. As in the opening chapter,
# we draw fresh objectives from the current law, and keep each one that leads to the observed
# decision. A decision with no such *hit* keeps its old guess. The estimates then jitter around the
# maximum, so we average the later ones. This is *stochastic EM*, and it works for any $n$ at which
# a fresh objective has a fair chance of a hit.


# %%
def stochastic_em(data, rng, steps=400, tries=4):
    (T, n), x = data.x.shape, data.x
    c, eta, path = np.zeros((T, n)), np.full(n, 1e-6), []  # each c is 0 until its first hit
    for _ in range(steps):
        for _ in range(tries):
            fresh = vmf.sample(rng, unit(eta), np.linalg.norm(eta), T)
            hit = np.isclose(data.programs.solve(fresh), x).all(axis=1)
            c[hit] = fresh[hit]
        eta = m_step(c.mean(axis=0))
        path.append(eta)
    return np.mean(path[steps // 4 :], axis=0)


# %% [markdown]
# siolib's `maximum_likelihood` moves each guess [inside its cone](3_3_gibbs_sampler.ipynb), so it
# needs no lucky hits. After 20 steps of EM it changes to Newton's method, which does not slow down
# near the top, and whose gradient comes from the same E-step.
#
# It also gives standard errors. The *information* is the curvature of $-\log L$ at the top, and its
# inverse approximates the covariance of the estimate $\hat\eta$. By the identity of
# [Louis (1982)](../docs/bibliography.md), the information in the decisions is that in the
# objectives, less what stays unknown about them:
#
# $$\text{information} = T \operatorname{Cov}_\eta(c)
#   - \sum_t \operatorname{Cov}_\eta(c \mid c \in \mathcal C_t).$$


# %%
def covariance(weights):
    return np.cov(circle.T, aweights=weights, bias=True)


density = np.exp(circle @ best)
complete = len(data) * covariance(density)
missing = sum(covariance(density * cone) for cone in inside.T)
errors = np.sqrt(np.diag(np.linalg.inv(complete - missing)))

# %% [markdown]
# All three methods should find the same maximum, to within a fraction of a standard error.

# %% tags=["nbval-ignore-output"]
fit = sio.paper.maximum_likelihood(data, seed=seed)
table = pd.DataFrame({"Grid": best, "Its s.e.": errors}, index=["η₁", "η₂"])
table["Stochastic EM"] = stochastic_em(data, rng)
table["siolib"], table["siolib's s.e."] = fit.path[-1], np.diag(fit.covariance) ** 0.5
assert np.all(np.abs(table["Stochastic EM"] - best) < 0.8 * errors)
assert np.all(np.abs(table["siolib"] - best) < 0.4 * errors)
assert np.allclose(table["siolib's s.e."], errors, rtol=0.2)
table.round(3)

# %% tags=["check"] jupyter={"source_hidden": true}
# Louis's identity gives the curvature that finite differences of log L give.
steps = 0.01 * np.eye(2)
corners = [[s * log_likelihood(best + u + s * steps) for s in (1, -1)] for u in (*steps, *-steps)]
curvature = (np.sum(corners[2:], axis=1) - np.sum(corners[:2], axis=1)) / 0.02**2
assert np.allclose(curvature, complete - missing, rtol=0.01)

# %% tags=["drawing"] jupyter={"source_hidden": true}
# The paths of exact EM and of siolib, on the contours of log L.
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
# *Full size.* [The stored one](../figures/5_3_maximum_likelihood/path.png) has another seed.

# %% [markdown]
# The grey lines are contours of the log-likelihood. Both paths find the direction at once, and then
# climb the ridge along $\kappa$, in ever shorter steps of EM.

# %% tags=["check"] jupyter={"source_hidden": true}
# After three steps EM has the direction but not the length, and its steps shrink.
assert unit(path[3]) @ unit(best) > 0.99
assert np.linalg.norm(path[3]) < 0.9 * np.linalg.norm(best)
assert np.all(np.diff(np.linalg.norm(np.diff(path[1:20], axis=0), axis=1)) < 0)

# %% [markdown]
# ## Are the standard errors honest?
#
# Now we go to $n$ items. Each trial draws a new $\mu$ and $T$ new decisions. We count how often the
# estimate is within 1.645 standard errors of the truth, which should be 90 % of the time. The
# first few trials also compare it with the posterior mean, which takes longer to find.


# %%
def trial(number):
    rng = np.random.default_rng([seed, number])
    data = sample(mu := unit(rng.standard_normal(n)), T, rng)
    fit = sio.paper.maximum_likelihood(data, seed=rng)
    estimate, se = fit.summary()["estimate"], fit.summary()["se"]
    found = {"converged": fit.converged, "covered": np.mean(abs(estimate - [*mu, 5]) < 1.645 * se)}
    if number < compared:
        post = sio.fit_posterior(
            data, family="vmf", chains=1, draws=500, seed=rng, progress=False
        ).summary()
        gaps = abs(estimate - post["mean"]) / se
        found["distance from the posterior mean, in s.e."] = gaps.mean()
        found["s.e. over the posterior's sd"] = np.mean(se / post["sd"])
    return found


# %% tags=["nbval-ignore-output"]
results = repeat(trial, number=range(trials), progress=bool(figures))
measures = results.drop(columns=["number", "converged"])
table = pd.DataFrame({"mean": measures.mean(), "se": measures.sem()}).rename_axis("measure")
save_table(table, figures, "coverage")
table.round(3)

# %% [markdown]
# The columns are the mean over the trials and its standard error. The intervals cover about as
# often as they should. The estimate is a small part of a standard error from the posterior mean,
# and the two methods report nearly the same uncertainty.

# %% tags=["check"] jupyter={"source_hidden": true}
# Every fit converged, the coverage is near 90 %, and the posterior agrees.
covered, distance, ratio = table["mean"]
assert results["converged"].all()
assert abs(covered - 0.9) < (0.05 if trials >= 50 else 0.25)
assert distance < 0.3
assert abs(ratio - 1) < 0.15

# %% [markdown]
# ## The answer, and its limits
#
# Yes. EM needs no integral, finds the maximum, and gives standard errors that hold. With this much
# data it agrees with the posterior.
#
# - The likelihood can have false peaks. EM starts from $\kappa = 0$, which favours no direction,
#   but nothing guarantees the highest peak.
# - There is no maximum when one objective explains every decision, and if an item is never chosen,
#   its coordinate of $\hat\eta$ may run off to $-\infty$. The fit warns, and the posterior is then
#   the better tool.
# - Standard errors rest on a normal approximation, so they need many decisions.
#
# ## Exercises
#
# ### Exercise 1: one step by hand
#
# There are two items and two decisions. One cone is the quarter circle from 0 to 90 degrees, and
# the other runs from 90 to 180 degrees. Start from $\eta = 0$, and do the E-step with a pencil.
# Then call `m_step`. Where does the new $\mu$ point, and what is $\kappa$?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Under the uniform law, the mean of $(\cos\psi, \sin\psi)$ over the first quarter is
# $(2/\pi, 2/\pi)$, and over the second it is $(-2/\pi, 2/\pi)$. These means lie inside the circle,
# and must not be scaled back to length 1: their shortness records our doubt. Their average is
# $(0, 2/\pi)$. So $\mu$ points at 90 degrees, and $\kappa$ is about 1.7.
#
# </details>

# %% tags=["solution"] jupyter={"source_hidden": true}
quarters = [circle[:180].mean(axis=0), circle[180:360].mean(axis=0)]
assert np.allclose(quarters, np.array([[2, 2], [-2, 2]]) / np.pi, atol=1e-4)
assert np.allclose(m_step(np.mean(quarters, axis=0)), [0, 1.7], atol=0.05)

# %% [markdown]
# ### Exercise 2: the gradient for free
#
# Show that the gradient of $\log L$ is
# $\sum_t \mathrm E_\eta[c \mid c \in \mathcal C_t] - T\, \mathrm E_\eta[c]$. What does that say
# about a point at which EM stands still? Check the formula by finite differences at
# $\eta = (1, 2)$.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# A cone's mass is the integral of $\exp(\eta \cdot c)$ over the cone, divided by that over the
# sphere. The gradient of the log of either integral is the mean of $c$ over its region, with the
# weights $\exp(\eta \cdot c)$. Subtract, and sum over $t$. EM stands still exactly when the two
# terms are equal, that is, where the gradient is zero. That could be a false peak or a saddle.
#
# </details>

# %% tags=["solution"] jupyter={"source_hidden": true}
eta, h = np.array([1.0, 2.0]), 1e-5 * np.eye(2)
model_mean = np.average(circle, axis=0, weights=np.exp(circle @ eta))
measured = (log_likelihood(eta + h) - log_likelihood(eta - h)) / 2e-5
assert np.allclose(e_step(eta).sum(axis=0) - len(data) * model_mean, measured, rtol=1e-4)

# %% [markdown]
# ### Exercise 3: how slow is EM?
#
# Near the top, each step of exact EM multiplies the distance that is left by a constant. Measure it
# from `path`. Then compare it with the eigenvalues of `np.linalg.solve(complete, missing)`, which
# are the shares of the information that the cones hide. What would EM do if cones were tiny?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The constant is the largest eigenvalue. Move $\eta$ a little from the top, by $e$. The sum of the
# E-step's means moves by `missing @ e`, since the derivative of a mean in $\eta$ is a covariance.
# To match it the M-step must move by the $e'$ for which `complete @ e'` is the same. So each step
# multiplies the error by that matrix, and the slowest direction soon dominates. With tiny cones
# nothing would be missing, and EM would arrive in one step.
#
# </details>

# %% tags=["solution"] jupyter={"source_hidden": true}
lengths = np.linalg.norm(np.diff(path, axis=0), axis=1)
hidden_share = np.linalg.eigvals(np.linalg.solve(complete, missing)).real.max()
assert abs(lengths[50] / lengths[49] - hidden_share) < 0.01

# %% [markdown]
# ## Notes on the paper
#
# Section 5.3 of [Birge, Li and Sun](../docs/bibliography.md) names EM as a design that deserves
# study, and leaves it open. So the algorithm here and its settings are ours. EM in general is due
# to [Dempster, Laird and Rubin (1977)](../docs/bibliography.md). The programs are the paper's
# design (i), with prices uniform on $[1, 2]$ and a budget uniform on $[1, n]$.
