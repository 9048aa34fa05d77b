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
# # What if the objective depends on the day?
#
# A kiosk's customers each solve $\max c \cdot x$ subject to a budget and $0 \le x \le 1$, with a
# hidden unit objective $c$ of their own. On hot days they want ice cream, and an advert makes any
# item more tempting. The paper's Section 5.2 remarks that its posterior carries over to such a
# *context*, and leaves the model open. Ours gives $c$ a density proportional to
# $\exp(\eta_t \cdot c)$, with
#
# $$\eta_t = \alpha + F_t\, \beta + \Gamma z_t .$$
#
# The *context* $z_t$ describes decision $t$, and has a coefficient for each item, in $\Gamma$. The
# *features* $F_t$ describe the items, and each has one coefficient, in $\beta$. The direction of
# $\eta_t$ is the typical objective, and its length says how closely customers keep to it.

# %% tags=["parameters"]
T = 800
trials = 4  # full: 60
seed = 0  # full: 2026
figures = ""

# %%
import numpy as np
import pandas as pd

import siolib as sio
from siolib import plots, vmf
from siolib.arrays import unit
from siolib.experiments.layout import save_table
from siolib.experiments.repeats import repeat

items, rng = ["ice cream", "tea", "soup"], np.random.default_rng(seed)
alpha, beta, gamma = np.array([-2, 4, 7]), 2.0, np.array([0.35, 0, -0.3])


def objectives(adverts, heat, rng):
    eta = alpha + beta * adverts + np.outer(heat, gamma)
    return vmf.sample(rng, unit(eta), np.linalg.norm(eta, axis=1), len(eta))


def kiosk(T, rng):
    programs = sio.paper.design("i", 3, T, seed=rng)  # random prices, and a random budget
    adverts, heat = rng.random((T, 3)) < 0.3, rng.uniform(0, 30, T)
    x = programs.solve(objectives(adverts, heat, rng))
    names = {"items": items, "feature_names": ["advert"], "context_names": ["heat"]}
    return sio.Decisions(programs, x, features=adverts, context=heat, **names)


# %% [markdown]
# ## The fit
#
# The sampler alternates as before. Each hidden $c_t$ moves within the cone of objectives that lead
# to its decision. Given the $c_t$, the coefficients are those of a regression on the sphere.

# %% tags=["nbval-ignore-output"]
data = kiosk(T, rng)
post = sio.fit_posterior(data, seed=seed, progress=False)
truth = np.array([*alpha, beta, *gamma])
table = post.summary().assign(truth=truth)
assert post.converged
assert np.all(np.abs(table["mean"] - truth) < 4 * table["sd"])
table[["truth", "mean", "lower", "upper"]].round(3)

# %% [markdown]
# The first rows are $\alpha$, which is $\eta$ at zero degrees with no advert. The others are per
# advert and per degree.

# %%
plots.show(post.plot(), figures, "coefficients")

# %% [markdown]
# ## Forecasts for new days
#
# Take one price list, with no adverts, and vary the heat. Lines are the forecast's mean quantities,
# and dots are simulated from the truth.

# %%
offer, heat = sio.LinearPrograms.budget([1.5, 1.2, 1.5], 2, upper=1), np.arange(0, 31, 3)
forecast = post.predict(
    offer, features=np.zeros((1, 3)), context=heat, draws=4000, seed=seed, progress=False
)
real = np.array([offer.solve(objectives(0, np.full(4000, h), rng)).mean(axis=0) for h in heat])
figure, axes = plots.panels()
for i, item in enumerate(items):
    (line,) = axes.plot(heat, forecast.mean[:, i], label=item)
    axes.plot(heat, real[:, i], "o", color=line.get_color(), markersize=4)
axes.set(xlabel="Heat, in degrees", ylabel="Mean quantity bought")
axes.legend(frameon=False)
plots.show(figure, figures, "forecast")
assert np.abs(forecast.mean - real).max() < 0.1

# %% [markdown]
# ## What does ignoring the context cost?
#
# The *log score* is the log of the probability given to a decision that the fit has not seen. A fit
# without covariates mistakes the weather for differences between customers.

# %% tags=["nbval-ignore-output"]
fresh = kiosk(400, rng)
blind = sio.fit_posterior(sio.Decisions(data.programs, data.x), seed=seed, progress=False)
scores = {
    "With covariates": post.log_score(fresh, progress=False),
    "Without": blind.log_score(sio.Decisions(fresh.programs, fresh.x), progress=False),
}
scores = pd.DataFrame(scores).assign(Gain=lambda s: s["With covariates"] - s["Without"])
assert scores["Gain"].mean() > 3 * scores["Gain"].sem()
save_table(scores.agg(["mean", "sem"]), figures, "scores")
scores.agg(["mean", "sem"]).round(3)

# %% [markdown]
# ## Are the intervals honest?
#
# We repeat the experiment, and count how often the 90 % intervals hold the true coefficients.


# %% tags=["nbval-ignore-output"]
def trial(number):
    rng = np.random.default_rng([seed, number])
    rows = sio.fit_posterior(
        kiosk(T, rng), chains=1, draws=1000, seed=rng, progress=False
    ).summary()
    return {"covered": np.mean((rows["lower"] < truth) & (truth < rows["upper"]))}


covered = repeat(trial, number=range(trials), progress=bool(figures))[["covered"]]
assert abs(covered["covered"].mean() - 0.9) < (0.07 if trials >= 50 else 0.35)
save_table(covered.agg(["mean", "sem"]), figures, "coverage")
covered.agg(["mean", "sem"]).round(3)

# %% [markdown]
# ## The answer, and its limits
#
# Let the context shift $\eta$. The coefficients are recovered in their own units, forecasts follow
# new contexts, and held-out decisions are predicted better.
#
# - The shift is linear. Add columns for curves and for interactions.
# - Covariates change the length of $\eta_t$ as well as its direction. A customer with a strong
#   reason to buy one item therefore seems more certain about all of them.
# - These are causal effects only if the covariates were set independently of the customers.
# - `make verify` tests this sampler against quadrature and by simulation-based calibration.
