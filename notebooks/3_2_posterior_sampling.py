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
# # How do we sample the posterior, and how do we know that it is right?
#
# Each decision says that its hidden objective $c_t$ lies in a cone $\mathcal C_t$. Objectives are
# unit vectors with the von Mises-Fisher density $f(c) = C_n(\kappa) \exp(\kappa\, \mu \cdot c)$.
# Under the prior of the paper's Section 3.2, flat in $\mu$ and in $1 < \kappa < 10$,
#
# $$p(\mu, \kappa \mid \text{decisions}) \propto
#   \prod_{t=1}^T \int_{\mathcal C_t} f(c;\, \mu, \kappa)\, dc.$$
#
# The integrals have no closed form. The paper's sampler loses much of its accuracy at $n = 25$
# items, and the authors ask whether that is intrinsic. We run it beside siolib's to find out.

# %% tags=["parameters"]
T = 1000
kappa = 5.0
few = 5
many = 25
iterations = 300  # full: 1000
seed = 0
figures = ""

# %%
import warnings

import numpy as np
import pandas as pd

import siolib as sio
from siolib import plots, vmf

warnings.simplefilter("ignore", FutureWarning)  # ArviZ 0.23 announces 1.0
warnings.simplefilter("ignore", sio.SiolibWarning)  # we read the diagnostics ourselves
import arviz as az

rng = np.random.default_rng(seed)
settings = {"kappa_bounds": (1, 10), "chains": 4, "seed": seed}

# %% [markdown]
# ## The exact answer for two items
#
# Simulate 30 decisions under the paper's design (i): one row of random prices, and a random budget.
# On the circle, each integral is a sum over a grid, and so is the posterior.

# %%
data, _ = sio.paper.simulate(sio.paper.design("i", 2, 30, seed=seed), [0.8, 0.6], kappa, seed=seed)
angles, kappas = np.linspace(-np.pi, np.pi, 721)[1:] - np.pi / 720, np.arange(1.05, 10, 0.1)
circle = np.column_stack([np.cos(angles), np.sin(angles)])
inside = np.array([data.explained_by(c) for c in circle])


def likelihood(kappa):
    """For each mu on the circle, up to a constant."""
    density = np.exp(vmf.log_peak(2, kappa) + kappa * (circle @ circle.T - 1))
    return np.prod(density @ inside, axis=1)


exact = np.array([likelihood(k) for k in kappas])
exact /= exact.sum()

# %% [markdown]
# ## Two samplers
#
# **The paper's Algorithm 3** is a random walk. It perturbs $(\mu, \kappa)$, and accepts the move
# with the ratio of posteriors. Each integral is estimated from the points, out of 20,000 uniform
# ones on the sphere, that fall in the cone.
#
# **siolib** computes no integral. It treats each $c_t$ as one more unknown, and alternates:
#
# 1. Given $(\mu, \kappa)$, move each $c_t$ within its cone, along the cone's edges.
# 2. Given the $c_t$, only their sum $S$ matters. Update $\kappa$ and then $\mu$ under
#
# $$p(\kappa \mid S) \propto \frac{C_n(\kappa)^T}{C_n(\kappa |S|)}, \qquad
#   \mu \mid \kappa, S \sim \mathrm{vMF}(S / |S|,\; \kappa |S|).$$
#
# `docs/method.md` has the details. Both should reproduce the grid's answer.

# %%
wide_steps = {"mu_step": 0.2, "kappa_step": 2.5, "iterations": 6000, "points": 5000}
posts = {
    "Algorithm 3": sio.paper.algorithm3(data, **wide_steps, **settings),
    "siolib": sio.fit_posterior(data, draws=3000, progress=False, **settings),
}
figure, (left, right) = plots.panels(2)
for name, post in posts.items():
    angle = np.degrees(np.arctan2(post.draws["mu"][..., 1], post.draws["mu"][..., 0]))
    left.hist(angle.ravel(), 30, density=True, histtype="step", label=name)
    right.hist(post.draws["kappa"].ravel(), 18, density=True, histtype="step")
    assert abs(angle.mean() - exact.sum(axis=0) @ np.degrees(angles)) < 1
    assert abs(post.draws["kappa"].mean() - exact.sum(axis=1) @ kappas) < 0.3
left.plot(np.degrees(angles), exact.sum(axis=0) / 0.5, color="black", label="Grid")
right.plot(kappas, exact.sum(axis=1) / 0.1, color="black")
left.set(xlim=(angle.min(), angle.max()), xlabel="Direction of μ, in degrees", ylabel="Density")
right.set(xlabel="κ")
left.legend(frameon=False)
plots.show(figure, figures, "against_the_grid")

# %% [markdown]
# Both histograms follow the black curve. For two items, either sampler will do.
#
# ## A few items, with ArviZ's diagnostics
#
# Beyond a grid's reach we rely on diagnostics. $\hat R$ compares chains from different starts, and
# should be at most 1.01. The *effective sample size* (ESS) is the number of independent draws that
# the chains are worth, and should be at least 400. Algorithm 3 gets the paper's 1,000 iterations
# at full size, of which the second half is kept.
#
# We also report the paper's measure of accuracy. On fresh programs, decide as the estimate would,
# and take the value of those decisions under the true $\mu$, as a share of the best possible.


# %%
def experiment(n):
    """Fit both samplers to one simulated sample, draw their chains, and tabulate the result."""
    mu = rng.standard_normal(n)
    mu *= np.sign(mu.max()) / np.linalg.norm(mu)  # something must be worth buying
    seen, fresh = (sio.paper.design("i", n, T, seed=rng) for _ in range(2))
    data, hidden = sio.paper.simulate(seen, mu, kappa, seed=rng)
    posts = {
        "Algorithm 3": sio.paper.algorithm3(data, iterations=iterations, **settings),
        "siolib": sio.fit_posterior(data, progress=False, **settings),
    }
    plots.show(plots.chains(posts, mu, kappa), figures, f"chains_for_{n}_items")
    estimates = {name: post.direction for name, post in posts.items()}
    estimates["Mean of the hidden c"] = hidden.mean(axis=0)
    value = pd.Series({name: np.sum(fresh.solve(c) @ mu) for name, c in estimates.items()})
    table = pd.DataFrame({name: diagnostics(post) for name, post in posts.items()}).T
    return posts, table.reindex(value.index).assign(accuracy=value / np.sum(fresh.solve(mu) @ mu))


def diagnostics(post):
    r_hat, ess = az.rhat(post.to_arviz()), az.ess(post.to_arviz())
    return {
        "largest R-hat": max(float(r_hat[name].max()) for name in post.draws),
        "smallest ESS": round(min(float(ess[name].min()) for name in post.draws)),
    }


# %% tags=["nbval-ignore-output"]
posts, table = experiment(few)
assert table.loc["siolib", "largest R-hat"] <= 1.01 < table.loc["Algorithm 3", "largest R-hat"]
assert table["accuracy"].min() > 0.95
table.round(3)

# %% [markdown]
# Each colour is a chain, and the dashed line is the true $\kappa$. Both samplers find a good
# direction. But the random walk holds still for long stretches, so its draws are too few to give
# intervals. siolib's chains overlap, and ArviZ's own summary of them passes.

# %% tags=["nbval-ignore-output"]
az.summary(posts["siolib"].to_arviz(), round_to=3)

# %% [markdown]
# ## Many items

# %% tags=["nbval-ignore-output"]
posts, table = experiment(many)
accuracy = table["accuracy"]
assert table.loc["siolib", "largest R-hat"] <= 1.01
assert accuracy["siolib"] > accuracy["Mean of the hidden c"] - 0.05
assert accuracy["siolib"] > accuracy["Algorithm 3"] + 0.1
table.round(3)

# %% [markdown]
# Now Algorithm 3 is well short, while siolib is close to an observer who sees every $c_t$. More
# iterations would not cure it. A cone in 25 dimensions covers so little of the sphere that uniform
# points almost never fall in it, and a cone without a point has no estimate.

# %% tags=["nbval-ignore-output"]
missed = next(note for note in posts["Algorithm 3"].notes if "Monte Carlo points" in note)
print(missed)

# %% [markdown]
# ## The answer, and its limits
#
# Sampling the hidden objectives avoids the integrals, and with them the collapse at $n = 25$. The
# difficulty lay in the computation: the decisions hold most of what the objectives would tell.
#
# - These are single samples. The notebook of tables has many, with standard errors.
# - The paper does not give Algorithm 3's step sizes, or its way of estimating the integrals. A
#   better estimate of them would take it further than ours does.
# - Passing diagnostics does not prove a sampler right. The comparison with the grid does that for
#   one case; the tests repeat it for many, and add simulation-based calibration.
# - These two steps alone are slow when cones are wide beside the spread of $c$, as with a large
#   $\kappa$. A chain that finds itself slow adds a third, which carries the $c_t$ along with
#   $\kappa \mu$. `docs/method.md` says when it can.
