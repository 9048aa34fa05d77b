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
# # Why not simply maximise the likelihood? (Sections 3.1 and 5.3)
#
# The [chapter on the model](02_model.ipynb) ended with a likelihood. Decision $t$ says that its
# hidden objective lay in a cone $\mathcal C_t$, the objectives have the von Mises-Fisher density
# $f$, and so
#
# $$\log L(\mu, \kappa) = \sum_t \log \int_{\mathcal C_t} f(c;\, \mu, \kappa)\, dc.$$
#
# The textbook's next step is to maximise it, which gives an estimate and a standard error with no
# prior. The paper samples the posterior instead. To see why, we try maximising, and meet three
# obstacles.
#
# 1. $\log L$ is not concave. Two decisions are enough to give it a *spurious local maximum*, one
#    that is not the global maximum.
# 2. Its integrals have no closed form. The EM algorithm gets round that, and with many decisions it
#    works well.
# 3. With few decisions, there may be no maximum at all.
#
# The [notation](../docs/notation.md) is the book's.

# %% tags=["parameters"]
kappa = 5.0
starts = 180  # small: 18
draws = 250_000  # small: 5000
n = 10  # small: 3
T = 1000  # small: 200
trials = 100  # small: 2
compared = 10  # small: 2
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
import sympy as sp
from scipy.optimize import brentq, minimize, minimize_scalar
from scipy.special import i0, ive

import siolib as sio
from helpers import plots
from helpers.chains import az, rank_plot
from helpers.circle import angle_of, at_angle
from helpers.drawings import likelihood as draw
from helpers.notices import printed_warnings
from helpers.repeats import repeat
from helpers.tables import save_table
from siolib import vmf
from siolib.base.arrays import unit

rng, norm = np.random.default_rng(seed), np.linalg.norm

# %% [markdown]
# ## Two decisions, and two maxima
#
# With two items, an objective is a point $c = (\cos\psi, \sin\psi)$ on the circle. Write the mean
# direction as $\mu = (\cos\phi, \sin\phi)$. With the Bessel function $I_0$ for its constant, the
# density is
#
# $$f(\psi) = \frac{\exp(\kappa \cos(\psi - \phi))}{2 \pi I_0(\kappa)}.$$
#
# Within the unit square, let the feasible set be the segment $x_1 - x_2 = 1/2$, and then the
# segment $x_1 + x_2 = 1$. Choosing the right-hand end of the first says that $c_1 + c_2 \ge 0$, and
# of the second that $c_1 - c_2 \ge 0$. So the cones are two half circles: $\psi$ from $-45°$ to
# $135°$, and from $-135°$ to $45°$.

# %%
segments = sio.LinearPrograms(A_eq=[[[1, -1]], [[1, 1]]], b_eq=[[0.5], [1]], bounds=(0, 1))
pair = sio.Decisions(segments, [[1, 0.5], [1, 0]])
degrees = np.arange(-89.75, 270, 0.5)
angles, circle = np.radians(degrees), at_angle(degrees)
pair_cones = np.array([pair.explained_by(c) for c in circle])  # (directions, decisions)

# %% [markdown]
# The second cone mirrors the first, so one integral $J$ gives the mass of both. Up to the density's
# constant, the first has $J(-\phi)$ and the second has $J(\phi)$:
#
# $$L(\phi, \kappa) = \frac{J(\phi)\, J(-\phi)}{4 \pi^2 I_0(\kappa)^2}, \qquad
#   J(\phi) = \int_{-\pi/4}^{3\pi/4} \exp(\kappa \cos(\psi + \phi))\, d\psi.$$
#
# We integrate by *Gauss-Legendre quadrature*, which is a weighted sum over well-chosen points.

# %%
nodes, weights = np.polynomial.legendre.leggauss(100)


def J(phi, kappa):
    psi = np.pi / 4 + np.pi / 2 * nodes
    integrand = np.exp(np.expand_dims(kappa, -1) * np.cos(np.add.outer(phi, psi)))
    return integrand @ weights * np.pi / 2


def L(phi, kappa):
    return J(phi, kappa) * J(-phi, kappa) / (2 * np.pi * i0(kappa)) ** 2


plots.show(draw.cones_and_likelihood(degrees, pair_cones, L), figures, "figure_2")

# %% jupyter={"source_hidden": true} tags=["check"]
# L agrees with a plain sum over siolib's cones.
density = np.exp(kappa * circle @ circle.T)
summed = np.prod(density @ pair_cones / density.sum(axis=1, keepdims=True), axis=1)
assert np.allclose(summed, L(angles, kappa), rtol=1e-3, atol=0)

# %% [markdown]
# On the left are the two cones, and on the right is $\log L$ as $\mu$ goes round the circle. The
# direction $\mu = (1, 0)$, at 0 degrees, lies in both cones and is the best. Its opposite lies in
# neither, and yet for a large $\kappa$ it is a local maximum too. Turning from there towards one
# cone gains less than is lost by turning away from the other.
#
# > **Proposition 2 (the likelihood can have a spurious maximum).** There are data for which the
# > likelihood, as a function of $\mu$ at a fixed and large enough $\kappa$, has a local maximum
# > that is not the global one. As $\kappa$ grows, the gap in $\log L$ between the two grows without
# > bound.
#
# ### Why it is true
#
# The one idea is that a concentrated distribution reaches a distant cone only at the cone's nearest
# point. If that point is an angle $d$ away from $\mu$, the density there is
# $\exp(-\kappa (1 - \cos d))$ times its peak, and it falls fast beyond. So for a large $\kappa$,
#
# $$\log P(\text{cone}) \approx -\kappa\, (1 - \cos d),$$
#
# where $d = 0$ if the cone holds $\mu$. Judging an integral by the peak of its integrand is
# *Laplace's method*. In the language of large deviations, $1 - \cos d$ is the *rate function*: the
# rate at which the cone's probability decays as $\kappa$ grows.
#
# 1. At 0 degrees, $\mu$ is inside both cones. Both rates are 0, and $L$ tends to 1.
# 2. At 180 degrees, each cone is 45 degrees away, one on either side. The two rates add up to
#    $2 (1 - \cos 45°) = 2 - \sqrt2$.
# 3. Turn from there by an angle $\varepsilon$, of at most 45 degrees. One cone comes nearer and the
#    other recedes. The rate grows faster the further away a cone is, so the sum goes up:
#
# $$2 - \cos(45° - \varepsilon) - \cos(45° + \varepsilon) = 2 - \sqrt2 \cos\varepsilon.$$
#
# This is least at $\varepsilon = 0$. So for a large $\kappa$, the likelihood is higher at 180
# degrees than some way off on either side, and there must be a local maximum in between. It lies
# about $(2 - \sqrt2)\, \kappa$ below the global one in $\log L$.


# %%
def rates(phi):
    """1 - cos d for each cone (..., 2). Their middles are at ±45°, and they reach 90° each way."""
    from_middle = np.arccos(np.cos(np.subtract.outer(phi, np.radians([45, -45]))))
    return 1 - np.cos(np.maximum(from_middle - np.pi / 2, 0))


assert np.abs(np.log(L(angles, 200)) / 200 + rates(angles).sum(axis=1)).max() < 0.04
plots.show(draw.rate_functions(degrees, rates(angles), L), figures, "rate_functions")

# %% [markdown]
# On the left, the sum of the rates has a dip at 180 degrees, between the two directions that are
# furthest from a cone. On the right, $\log L / \kappa$ approaches that sum, turned upside down.
#
# A likelihood here is a probability, so the gap between the two maxima in $L$ itself stays below 1.
# It is the gap in $\log L$ that has no bound. It exceeds our estimate, since the rate function
# leaves out a factor that changes slowly with $\kappa$, but it comes to grow at the same pace.

# %%
kappas = pd.Index([5, 10, 20, 40, 80], name="κ")
highest, spurious = L(0, kappas.to_numpy()), L(np.pi, kappas.to_numpy())
gaps = pd.DataFrame({"In L": highest - spurious, "In log L": np.log(highest / spurious)}, kappas)
gaps["(2 − √2) κ"] = (2 - 2**0.5) * kappas
assert abs((gaps["In log L"][80] - gaps["In log L"][40]) / 40 - (2 - 2**0.5)) < 0.02
gaps.round(3)

# %% [markdown]
# **Where it loses sharpness.** The rate function ignores all of a cone but its nearest point, so
# the argument says nothing at a small $\kappa$, where the spurious maximum does vanish. It also
# holds $\kappa$ fixed. We take up these two points in turn.
#
# ### How large must κ be?
#
# By symmetry the derivative at $\phi = \pi$ is zero, so that point is a local maximum when its
# curvature is negative. The second derivative of $J(\phi) J(-\phi)$ there is $2 J J'' - 2 J'^2$.
# Changing $\phi$ only slides the two ends of the integral, so $J'$ is the integrand at the upper
# end less that at the lower. With $s = \kappa / \sqrt2$, this gives $J'(\pi) = 2 \sinh s$ and
# $J''(\pi) = 2 s \cosh s$, and so
#
# $$\frac{\partial^2 L}{\partial \phi^2}(\pi, \kappa) =
#   \frac{2 \sqrt2\, \kappa \cosh(s)\, J(\pi) - 8 \sinh^2(s)}{4 \pi^2 I_0(\kappa)^2}.$$
#
# We look for the $\kappa$ at which the numerator changes sign.


# %%
def numerator(kappa):
    s = kappa / np.sqrt(2)
    return 2 * np.sqrt(2) * kappa * np.cosh(s) * J(np.pi, kappa) - 8 * np.sinh(s) ** 2


threshold = brentq(numerator, 0.5, 10)
print(f"The spurious maximum appears at κ = {threshold:.5f}.")


# %% jupyter={"source_hidden": true} tags=["check"]
# Counting the local maxima on a grid gives one below the threshold, and two above it.
def maxima(kappa):
    height = L(angles + np.radians(0.25), kappa)  # a grid through 0 and π
    return np.sum((height > np.roll(height, 1)) & (height > np.roll(height, -1)))


assert maxima(threshold - 0.01) == 1
assert all(maxima(k) == 2 for k in np.geomspace(threshold + 0.01, 40, 20))

# %% [markdown]
# ### Does it trap an optimiser?
#
# *Gradient ascent* takes small steps along the gradient of $\log L$. Here it keeps $\kappa$ within
# bounds, so that we can hold $\kappa$ fixed or set it free.


# %%
def ascend(phi, kappa, bounds, steps=1000, size=0.1, h=1e-5):
    """The path of φ and κ, of shape (steps + 1, 2, ...), from one start or from many."""
    path = [np.broadcast_arrays(phi, kappa)]
    for _ in range(steps):
        turn = np.log(L(phi + h, kappa) / L(phi - h, kappa)) / (2 * h)
        tighten = np.log(L(phi, kappa + h) / L(phi, kappa - h)) / (2 * h)
        phi, kappa = phi + size * turn, np.clip(kappa + size * tighten, *bounds)
        path.append((phi, kappa))
    return np.array(path)


held, free = (ascend(np.radians(150), kappa, bounds) for bounds in ((kappa, kappa), (1, 10)))
assert np.allclose(np.cos([held[-1, 0], free[-1, 0]]), [-1, 1], atol=0.001)
figure = draw.ascents(degrees, L, {"κ fixed": held, "κ free": free}, threshold)
plots.show(figure, figures, "two_ascents")

# %% [markdown]
# Lighter shades are higher. Both paths start at 150 degrees, and their dots mark the last step.
# Only the one with a fixed $\kappa$ is trapped. At 180 degrees the likelihood always rises as
# $\kappa$ falls, since a wider distribution puts more of itself in cones that it points away from.
# So the free path follows a ridge down past the threshold, and turns round.
#
# With $\kappa$ fixed, the starts that end on the spurious maximum are its *basin of attraction*.
# That should be the arc between the two minima of $L$. We try starts all round the circle.

# %% tags=["nbval-ignore-output"]
valley = minimize_scalar(lambda phi: np.log(L(phi, kappa)), bounds=(0, np.pi)).x
origins = 2 * np.pi * (np.arange(starts) + 0.25) / starts
ends = ascend(origins, kappa, (kappa, kappa), steps=400)[-1, 0]
trapped = np.cos(ends) < 0
assert np.array_equal(trapped, np.cos(origins) < np.cos(valley))
print(f"The basin is {1 - valley / np.pi:.1%} of the circle.")
print(f"It traps {trapped.sum()} of {starts} starts.")

# %% [markdown]
# ## Maximising without the integrals: EM
#
# So the trap is real, but in this example an optimiser that is free to change $\kappa$ escapes it.
# That is encouragement enough to face the second obstacle, the integrals. The
# *expectation-maximisation* algorithm, EM, raises $\log L$ without ever computing it. It is a close
# cousin of the loop in the [opening chapter](01_whole_idea.ipynb).
#
# It is simplest in the *natural parameter* $\eta = \kappa \mu$, which may be any vector at all. The
# density for $n$ items is then $f_\eta(c) = C_n(\kappa) \exp(\eta \cdot c)$, an *exponential
# family*.
#
# ### If we saw the objectives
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
    n, length = len(mean), norm(mean)
    kappa = brentq(lambda k: ive(n / 2, k) / ive(n / 2 - 1, k) - length, 1e-9, 1e6)
    return kappa * mean / length


# %% [markdown]
# ### Exact EM, for two items
#
# We do not see the objectives, so EM puts what it expects of them in their place, and repeats.
#
# - The **E-step** finds the mean of each $c_t$ within its cone, under the current $\eta$.
# - The **M-step** fits a new $\eta$ as if those means were the data.
#
# $$\mathrm E_{\eta_\text{new}}[c] = \frac1T \sum_t \mathrm E_\eta[c \mid c \in \mathcal C_t].$$
#
# With two items, each of these means is a sum over our grid on the circle.


# %%
def e_step(eta, inside):
    """(T, 2) The mean of each objective, given its cone."""
    weights = np.exp(circle @ eta)[:, None] * inside
    return weights.T @ circle / weights.sum(axis=0)[:, None]


def em(eta, inside, steps):
    path = [eta]
    for _ in range(steps):
        path.append(m_step(e_step(path[-1], inside).mean(axis=0)))
    return np.array(path)


# %% [markdown]
# We simulate 200 decisions from the paper's *design (i)*. Each program has one budget row, with
# prices uniform on $[1, 2]$ and a budget uniform on $[1, n]$, and has $0 \le x \le 1$. EM starts
# from $\eta = 0$, the uniform distribution, which favours no direction.


# %%
def simulate(mu, T, rng):
    programs = sio.paper.design("i", len(mu), T, seed=rng)
    return sio.paper.simulate(programs, mu, kappa, seed=rng)[0]


data = simulate([0.8, 0.6], 200, rng)
inside = np.array([data.explained_by(c) for c in circle], float)
path = em(np.zeros(2), inside, steps=150)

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
print(f"EM ends at η = {path[-1].round(2)}, and the optimiser at {best.round(2)}.")

# %% [markdown]
# ### Why it is true
#
# Why can a step never go downhill? The one idea is that the M-step maximises a function that lies
# below $\log L$, and touches it at the current estimate $\eta_0$. Such a function is a *minorant*,
# and this one is also known as the *evidence lower bound*.
#
# 1. The ratio of a cone's mass under $\eta$ to its mass under $\eta_0$ is the mean of
#    $f_\eta(c) / f_{\eta_0}(c)$, for $c$ drawn from $f_{\eta_0}$ within that cone.
# 2. The log of a mean is at least the mean of the logs, by Jensen's inequality. Summing over the
#    decisions gives a lower bound on the log-likelihood:
#
# $$\log L(\eta) \ge \log L(\eta_0) + \sum_t \mathrm E_{\eta_0}\big[\log f_\eta(c)
#   - \log f_{\eta_0}(c) \mid c \in \mathcal C_t\big].$$
#
# 3. Since $\log f_\eta(c)$ is linear in $c$, the bound needs only the E-step's means. Up to a
#    constant it is the log-likelihood of seeing those means, which the M-step maximises.
# 4. The two sides are equal at $\eta_0$. The step raises the bound, so it raises $\log L$ by at
#    least as much.


# %%
def lower_bound(eta, eta_0):
    """The right-hand side, for each row of eta."""
    log_C, log_C_0 = (-np.log(np.exp(e @ circle.T).sum(axis=-1)) for e in (eta, eta_0))
    gain = len(data) * (log_C - log_C_0) + (eta - eta_0) @ e_step(eta_0, inside).sum(axis=0)
    return log_likelihood(eta_0) + gain


assert np.all(lower_bound(path, path[2]) <= log_likelihood(path) + 1e-9)
plots.show(draw.lower_bounds(log_likelihood, lower_bound, best), figures, "lower_bounds")

# %% [markdown]
# The figure is a slice along the best direction. Each dashed bound touches the black curve at the
# current estimate. The orange path goes to the bound's maximum, and finds $\log L$ higher still.
#
# **Where it loses sharpness.** Jensen's inequality is loose when a cone leaves much doubt about its
# objective. The bound then bends more sharply than $\log L$, and the steps are short. And steps
# that never go downhill may still end on a spurious maximum.
#
# ### Stochastic EM, for more items
#
# With more items there is no grid, but a mean can be replaced by a draw. As in the opening chapter,
# we use rejection sampling: draw fresh objectives under the current $\eta$, and keep each one that
# leads to the observed decision. A decision with no such hit keeps its old guess. The estimates
# then jitter around the maximum, so we average the later ones. This is *stochastic EM*, and it
# works for any $n$ at which a fresh objective has a fair chance of a hit.


# %%
def stochastic_em(data, rng, steps=400, tries=4):
    (T, n), x = data.x.shape, data.x
    c, eta, path = np.zeros((T, n)), np.full(n, 1e-6), []  # each c is 0 until its first hit
    for _ in range(steps):
        for _ in range(tries):
            fresh = vmf.sample(rng, unit(eta), norm(eta), T)
            hit = np.isclose(data.programs.solve(fresh), x).all(axis=1)
            c[hit] = fresh[hit]
        eta = m_step(c.mean(axis=0))
        path.append(eta)
    return np.mean(path[steps // 4 :], axis=0)


# %% [markdown]
# siolib's `maximum_likelihood` moves each guess inside its cone, as the
# [next chapter](05_posterior_sampling.ipynb) explains, so it needs no lucky hits. After 20 steps of
# EM it changes to Newton's method, which does not slow down near the maximum, and whose gradient
# comes from the same E-step.
#
# It also gives standard errors. The *observed information* is the Hessian of $-\log L$ at the
# maximum, and its inverse approximates the covariance of the estimate $\hat\eta$. By the identity
# of [Louis (1982)](../docs/notation.md#bibliography), it is the *complete* information, which the
# objectives would hold, less the *missing* information, which the cones hide:
#
# $$\text{observed information} = T \operatorname{Cov}_\eta(c)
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

# %%
assert unit(path[3]) @ unit(best) > 0.99
plots.show(draw.em_paths(log_likelihood, best, path, fit.path), figures, "path")

# %% [markdown]
# The grey lines are contours of the log-likelihood. Both paths find the direction at once, and then
# climb the ridge along $\kappa$, where the steps of exact EM grow ever shorter.
#
# ### Are the standard errors right?
#
# Now we go to ten items. Each of 100 trials draws a new $\mu$ and 1,000 new decisions. An estimate
# plus or minus 1.645 standard errors is a 90 % *confidence interval*, so its *coverage*, the share
# of such intervals that hold the truth, should be 90 %. The first ten trials also sample the
# posterior, which takes longer.


# %%
def trial(number):
    rng = np.random.default_rng([seed, number])
    mu = unit(rng.standard_normal(n))
    data = simulate(mu, T, rng)
    fit = sio.paper.maximum_likelihood(data, seed=rng)
    estimate, se = fit.summary()["estimate"], fit.summary()["se"]
    covered = abs(estimate - [*mu, kappa]) < 1.645 * se
    found = {"converged": fit.converged, "covered": covered.mean()}
    if number < compared:
        post = sio.fit_posterior(data, family="vmf", chains=2, seed=rng, progress=False)
        mean, sd = post.summary()["mean"], post.summary()["sd"]
        found["converged"] &= post.converged
        found["distance from the posterior mean, in s.e."] = np.mean(abs(estimate - mean) / se)
        found["s.e. over the posterior's sd"] = np.mean(se / sd)
    return found


# %% tags=["nbval-ignore-output"]
results = repeat(trial, number=range(trials))
print(f"Every fit converged in {results['converged'].sum()} of {trials} trials.")
measures = results.drop(columns=["number", "converged"])
table = pd.DataFrame({"mean": measures.mean(), "se": measures.sem()}).rename_axis("measure")
save_table(table, figures, "coverage")
table.round(3)

# %% [markdown]
# The columns are the mean over the trials and its standard error. The last two rows rest on the
# first ten trials. The coverage is about 90 %. The estimate is a small part of a standard error
# from the posterior mean, and the two methods report nearly the same uncertainty. That is what the
# *Bernstein-von Mises theorem* predicts: with enough data, a posterior is nearly normal, with its
# centre at the maximum of the likelihood and the inverse of the information for its covariance.

# %% jupyter={"source_hidden": true} tags=["check"]
# Every fit converged, the coverage is near 90 %, and the posterior agrees.
covered, distance, ratio = table["mean"]
assert results["converged"].all()
assert distance < 0.6
if trials >= 100:
    assert abs(covered - 0.9) < 0.04
    assert distance < 0.25
    assert abs(ratio - 1) < 0.05

# %% [markdown]
# ## When there is no maximum
#
# With plenty of decisions, then, maximising is sound. Let us go back to our first two, and start EM
# right on the spurious maximum.

# %%
etas = em(np.array([-kappa, 0]), pair_cones, steps=1000)
phis, kappas = np.radians(angle_of(etas)), norm(etas, axis=1)
progress = pd.DataFrame({"Direction": abs(angle_of(etas)), "κ": kappas, "L": L(phis, kappas)})
assert np.all(np.diff(progress["κ"][10:]) > 0)
assert progress["Direction"][10] < 1
progress.rename_axis("Step").loc[[0, 1, 2, 3, 10, 100, 1000]].round(3)

# %% [markdown]
# EM escapes: $\eta$ shrinks through the origin, and comes out pointing at 0 degrees. But then it
# never stops. One objective explains both decisions, so $L$ keeps rising towards 1 as $\kappa$
# grows, and the maximum likelihood estimate does not exist. It would have us conclude, from two
# decisions, that everybody is exactly alike. In logistic regression the same trouble is called
# *separation*.
#
# Neither separation nor the spurious maximum troubles the posterior. Its prior bounds $\kappa$, and
# it weighs a maximum by the probability around it, so a low one hardly counts. To see that in the
# hardest case, we pin $\kappa$ at 5 with narrow bounds, and run siolib's chains on the two
# decisions.

# %% tags=["nbval-ignore-output"]
pinned = {"kappa_bounds": (kappa - 0.001, kappa + 0.001), "draws": draws}
with printed_warnings():
    post = sio.fit_posterior(pair, family="vmf", seed=seed, progress=False, **pinned)
az.summary(post.to_arviz(), var_names=["mu"], round_to=3)

# %%
plots.show(rank_plot(post.to_arviz(), ["mu"]), figures, "ranks")

# %% [markdown]
# siolib's warnings are right, and expected. The first two describe the separation that we have just
# met, and the last two say that $\kappa$ is held by our bounds. None is about the chains. Their
# `r_hat` is 1 and their rank plots are flat, which the [next chapter](05_posterior_sampling.ipynb)
# explains as the marks of chains that agree. Under a flat prior the posterior is $L$ scaled to a
# total of one, so we can also check the draws against our grid.

# %% tags=["nbval-ignore-output"]
exact, basin = summed / summed.sum(), np.cos(angles) < np.cos(valley)
visits = (post.draws["mu"][..., 0] < np.cos(valley)).reshape(40, -1).mean(axis=1)  # in 40 batches
error = visits.std(ddof=1) / np.sqrt(40)
print(f"The basin holds {exact[basin].sum():.2%} of the posterior on the grid.")
print(f"The chains spend {visits.mean():.2%} ± {error:.2%} of their time there.")
assert visits.mean() < 0.1
if draws >= 250_000:
    assert post.converged
    assert abs(visits.mean() - exact[basin].sum()) < 4 * error

figure = draw.ascent_and_posterior(origins, ends, post.draws["mu"], degrees, exact, valley)
plots.show(figure, figures, "climbing_against_sampling")

# %% [markdown]
# The basin is shaded. On the left, every ascent that starts in it ends on the spurious maximum, and
# that is over a fifth of them. On the right, whose scale is logarithmic, the chains visit it about
# as often as they should, which is well under 1 % of the time.
#
# ## The answer, and its limits
#
# With many decisions you may maximise. EM needs no integral, its standard errors have the right
# coverage, and it agrees with the posterior. But nothing guarantees that outcome. The likelihood
# can have a spurious maximum that points the opposite way, and with few decisions it may have no
# maximum at all. The posterior copes with both, so the [next chapter](05_posterior_sampling.ipynb)
# samples it.
#
# - Our spurious maximum needs a fixed $\kappa$ above about 2.06, or a lower bound on $\kappa$ that
#   is as high. The example was built to be awkward. It does not say how often such maxima occur,
#   and two or three restarts would usually escape this one.
# - Separation can be partial. If an item is never chosen, its coordinate of $\hat\eta$ may run off
#   to $-\infty$. `maximum_likelihood` warns of that.
# - Standard errors rest on a normal approximation, so they need many decisions.
# - A Markov chain is a local method too. Here it crosses the valleys often enough, but it could be
#   held behind deeper ones, and then only chains that disagree would tell us.
#
# ## Exercises
#
# ### Exercise 1: more of the same data
#
# Suppose that each of our first two decisions is seen ten times. At $\kappa = 5$, what happens to
# the spurious maximum, to its basin, and to the basin's share of the posterior? Which gains from
# the extra data, gradient ascent or the posterior?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The likelihood becomes $L^{10}$, so $\log L$ is multiplied by ten. Its maxima and minima stay
# where they were, and the basin traps the same starts. But the spurious maximum is now ten times as
# far down in $\log L$, and the basin's share of the posterior falls below $10^{-20}$. So the
# posterior gains, and gradient ascent does not. There is a catch for a sampler: the valleys are ten
# times as deep too, so a chain that starts in the basin will be slower to leave it.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
for copies in (1, 10):
    height = L(angles, kappa) ** copies
    lowest = degrees[np.argmin(np.where(degrees < 180, height, np.inf))]
    share = height[basin].sum() / height.sum()
    print(f"{2 * copies:2} decisions: the basin starts at {lowest:.0f}°, and holds {share:.1e}.")
    assert abs(lowest - np.degrees(valley)) < 0.5
assert share < 1e-20

# %% [markdown]
# ### Exercise 2: a lopsided trap
#
# Now the first decision is seen twice, and the second once. Use the rate function to predict
# whether a spurious maximum survives at a large $\kappa$, and where. Check your prediction on a
# grid at $\kappa = 300$. Keep near 180 degrees: near 0, $L$ is so flat that rounding makes maxima
# of its own.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Turn by $\varepsilon$ from 180 degrees towards the first cone. The rates add up to
# $3 - 2 \cos(45° - \varepsilon) - \cos(45° + \varepsilon)$, which is
# $3 - (3 \cos\varepsilon + \sin\varepsilon) / \sqrt2$. That is least at $\tan\varepsilon = 1/3$, or
# 18.4 degrees. So the spurious maximum survives, and tends to 161.6 degrees, nearer to the cone
# that was seen twice. At $\kappa = 300$ it is almost there.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
between = np.arange(135, 225, 0.1)
height = 2 * np.log(J(-np.radians(between), 300)) + np.log(J(np.radians(between), 300))
print(f"At κ = 300 the spurious maximum is at {between[height.argmax()]:.1f}°.")
assert abs(between[height.argmax()] - 161.6) < 1

# %% [markdown]
# ### Exercise 3: one step of EM by hand
#
# There are two items and two decisions. One cone is the quarter circle from 0 to 90 degrees, and
# the other runs from 90 to 180 degrees. Start from $\eta = 0$, and do the E-step with a pencil.
# Then call `m_step`. Where does the new $\mu$ point, and what is $\kappa$?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Under the uniform distribution, the mean of $(\cos\psi, \sin\psi)$ over the first quarter is
# $(2/\pi, 2/\pi)$, and over the second it is $(-2/\pi, 2/\pi)$. These means lie inside the circle,
# and must not be scaled back to length 1: their shortness records our doubt. Their average is
# $(0, 2/\pi)$. So $\mu$ points at 90 degrees, and $\kappa$ is about 1.7.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
quarters = np.column_stack([abs(degrees - 45) < 45, abs(degrees - 135) < 45])
means = e_step(np.zeros(2), quarters)
eta = m_step(means.mean(axis=0))
print(f"The means are {means.round(3).tolist()}.")
print(f"μ points at {angle_of(eta):.0f}°, and κ is {norm(eta):.2f}.")

assert np.allclose(means, np.array([[2, 2], [-2, 2]]) / np.pi, atol=1e-4)
assert np.allclose(eta, [0, 1.7], atol=0.05)

# %% [markdown]
# ### Exercise 4: the gradient for free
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
# terms are equal, that is, where the gradient is zero. That could be a spurious maximum or a saddle
# point. The formula is known as *Fisher's identity*.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
eta, h = np.array([1.0, 2.0]), 1e-5 * np.eye(2)
model_mean = np.average(circle, axis=0, weights=np.exp(circle @ eta))
formula = e_step(eta, inside).sum(axis=0) - len(data) * model_mean
measured = (log_likelihood(eta + h) - log_likelihood(eta - h)) / 2e-5
print(f"The formula gives {formula.round(2)}, and finite differences {measured.round(2)}.")
assert np.allclose(formula, measured, rtol=1e-4)

# %% [markdown]
# ### Exercise 5: how slow is EM?
#
# Near the maximum, each step of exact EM multiplies the distance that is left by a constant.
# Measure it from `path`. Then compare it with the eigenvalues of
# `np.linalg.solve(complete, missing)`, which are the *fractions of missing information*. What would
# EM do if cones were tiny?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The constant is the largest eigenvalue. Move $\eta$ a little from the maximum, by $e$. The sum of
# the E-step's means moves by `missing @ e`, since the derivative of a mean in $\eta$ is a
# covariance. To match it the M-step must move by the $e'$ for which `complete @ e'` is the same. So
# each step multiplies the error by that matrix, and the slowest direction soon dominates. With tiny
# cones nothing would be missing, and EM would arrive in one step.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
lengths = norm(np.diff(path, axis=0), axis=1)
fractions = np.sort(np.linalg.eigvals(np.linalg.solve(complete, missing)).real)
print(f"Each step is {lengths[50] / lengths[49]:.2f} times the one before.")
print(f"The fractions of missing information are {fractions.round(2)}.")
assert abs(lengths[50] / lengths[49] - fractions[-1]) < 0.01

# %% [markdown]
# ## Notes on the paper
#
# Section 5.3 of [Birge, Li and Sun](../docs/notation.md#bibliography) names EM as a method that
# deserves study, and leaves it open. So the algorithm here and its settings are ours. EM in general
# is due to [Dempster, Laird and Rubin (1977)](../docs/notation.md#bibliography).
#
# The two decisions are the example of the paper's Section 3.1 and Appendix B.1, and our first
# figure is its Figure 2. The two programs behind the cones, and the argument by the rate function,
# are ours. We rely on a text copy of one version of the paper, so a slip may be the copy's. It has
# no pictures, so our figure follows the caption and the proof.
#
# **The statement.** The paper speaks of a local optimum in $\theta = (\mu, \kappa)$, with an
# arbitrarily large gap in the likelihood. Its proof holds $\kappa$ fixed, and shows that the gap in
# $L$ tends to 1. We have stated what the proof gives, with the unbounded gap in $\log L$.
#
# **The derivatives.** Our $L$ is the paper's equation (10). Its proof goes by the first derivative
# and the second, or curvature, which the next cells check with sympy. We leave out the constant
# $4 \pi^2 I_0^2$. With $e(\psi) = \exp(\kappa \cos\psi)$, the first derivative is as printed:
#
# $$\big(e(-\tfrac\pi4 - \phi) - e(\tfrac{3\pi}4 - \phi)\big)\, J(\phi)
#   - \big(e(-\tfrac\pi4 + \phi) - e(\tfrac{3\pi}4 + \phi)\big)\, J(-\phi).$$

# %%
# To differentiate J, sympy needs only an antiderivative F of e.
φ, κ = sp.symbols("phi kappa", real=True)
low, high = -sp.pi / 4, 3 * sp.pi / 4


class F(sp.Function):
    def fdiff(self, argindex=1):
        return sp.exp(κ * sp.cos(self.args[0]))


ahead, behind = (F(high + turn) - F(low + turn) for turn in (φ, -φ))  # J(φ) and J(-φ)
first = sp.diff(ahead * behind, φ)
printed_first = (F(low - φ).fdiff() - F(high - φ).fdiff()) * ahead
printed_first -= (F(low + φ).fdiff() - F(high + φ).fdiff()) * behind
assert sp.simplify(first - printed_first) == 0

# %% [markdown]
# For the curvature, equations (11) and (12) are the following with $a = \sqrt2$:
#
# $$\phi = 0: \quad -2a \cosh(s)\, J(0) - 8 \sinh^2(s), \qquad\qquad
#   \phi = \pi: \quad 2a \cosh(s)\, J(\pi) - 8 \sinh^2(s).$$
#
# We let sympy solve for $a$, after checking that the first derivative vanishes at both points.

# %%
# The first derivative vanishes at both points, and a is √2 κ.
a, g = sp.symbols("a J")
s = κ / sp.sqrt(2)
forms = {
    0: -2 * a * sp.cosh(s) * g - 8 * sp.sinh(s) ** 2,
    sp.pi: 2 * a * sp.cosh(s) * g - 8 * sp.sinh(s) ** 2,
}
for point, form in forms.items():
    # J has period 2π, so J(φ) and J(-φ) are one number at these points.
    same = {F(high + turn): F(low + turn) + g for turn in (point, -point)}
    assert sp.simplify(first.subs(φ, point).subs(same)) == 0
    difference = sp.diff(first, φ).subs(φ, point).subs(same) - form
    (factor,) = sp.solve(sp.expand(difference.rewrite(sp.exp)), a)
    assert sp.simplify(factor - sp.sqrt(2) * κ) == 0
    print(f"At φ = {point}, a = {sp.simplify(factor)}")

# %% [markdown]
# So $a$ should be $\sqrt2\, \kappa$: the printed forms have lost a factor $\kappa$ from the chain
# rule. Finite differences of $L$, which use none of this algebra, agree.


# %%
# Finite differences agree with the corrected curvature, and not with the printed one.
def curvature(point, kappa, corrected=True):
    values = {κ: kappa, g: J(float(point), kappa), a: 2**0.5 * (kappa if corrected else 1)}
    return float(forms[point].subs(values)) / (2 * np.pi * i0(kappa)) ** 2


def three_ways(point, kappa, h=1e-3):
    measured = np.diff(L(float(point) + np.array([-h, 0, h]), kappa), 2).item() / h**2
    return measured, curvature(point, kappa), curvature(point, kappa, corrected=False)


cases = {(str(point), k): three_ways(point, k) for point in forms for k in (0.5, 2, 5)}
table = pd.DataFrame(cases, index=["Finite difference", "Corrected", "Printed"]).T
assert np.allclose(table["Corrected"], table["Finite difference"], rtol=1e-3, atol=0)
assert not np.isclose(table["Printed"], table["Finite difference"], rtol=0.1, atol=0).any()
table.rename_axis(["φ", "κ"]).round(4)

# %% [markdown]
# At $\kappa = 2$ and $\phi = \pi$, the printed form is already negative and the true curvature is
# not. So the missing factor moves the threshold.

# %%
# The algebra gives our threshold. At the printed one there is still only one maximum.
as_printed = brentq(lambda k: curvature(sp.pi, k, corrected=False), 0.5, 10)
assert np.isclose(brentq(lambda k: curvature(sp.pi, k), 0.5, 10), threshold)
assert as_printed < 2 < threshold
assert maxima(as_printed + 0.01) == 1
print(f"The threshold is κ = {threshold:.5f}. As printed, it would be {as_printed:.5f}.")

# %% [markdown]
# The missing factor also touches the proof. That divides the expression at $\phi = \pi$ by
# $\exp(\sqrt2\, \kappa)$, and finds the limit $-2$. With the factor restored, the two terms cancel
# and the limit is 0. The conclusion survives, because the ratio approaches 0 from below, as
# $-2\sqrt2 / \kappa$.

# %%
# The printed ratio tends to -2, and the corrected one to 0 from below.
large = np.array([10, 30, 100, 300])
scale = (2 * np.pi * i0(large)) ** 2 / np.exp(2**0.5 * large)
printed, corrected = (scale * [curvature(sp.pi, k, fix) for k in large] for fix in (False, True))
assert abs(printed[-1] + 2) < 0.01
assert np.all(corrected < 0)
assert abs(corrected[-1] * large[-1] + 2 * 2**0.5) < 0.1
ratios = {"Printed": printed, "Corrected": corrected, "−2√2 / κ": -2 * 2**0.5 / large}
pd.DataFrame(ratios, index=pd.Index(large, name="κ")).round(3)
