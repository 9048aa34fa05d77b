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
# # How do prices and tastes set each decision's probability? (Section 2)
#
# A shopper has a budget $b$, and can buy up to one unit of each of two items, at the prices $a_1$
# and $a_2$. She solves
#
# $$\max_x\; c \cdot x \quad \text{subject to} \quad a_1 x_1 + a_2 x_2 \le b,\;\; 0 \le x \le 1.$$
#
# The [chapter on the model](02_model.ipynb) showed that she chooses a vertex of the feasible set,
# and that the objectives $c$ which lead to one vertex form a wedge, its normal cone. Her $c$ is a
# random unit vector from the von Mises-Fisher distribution: it scatters around the mean direction
# $\mu$, more tightly as the concentration $\kappa$ grows. A vertex's probability is the mass that
# this distribution puts in its cone. Every likelihood in the book is a product of such masses, so
# it pays to get a feel for them. The symbols are those of the
# [page on notation](../docs/notation.md).

# %% tags=["parameters"]
draws = 20_000
seed = 0
figures = ""

# %%
import sys
from pathlib import Path

# The book's drawing code and baselines are in notebooks/helpers, wherever this was opened.
sys.path += [str(folder / "notebooks") for folder in (Path.cwd(), *Path.cwd().parents)]

# %%
import json

import numpy as np
import pandas as pd
from IPython.display import HTML
from scipy.integrate import quad
from scipy.special import i0

import siolib as sio
from helpers import ROOT, plots
from helpers.circle import at_angle
from helpers.drawings import cones as draw
from siolib import vmf

start = {"a1": 1, "a2": 2.5, "b": 3, "angle": 40, "kappa": 4}

# %% [markdown]
# ## The figure
#
# On the left is the feasible set, with the budget as a dashed line and a cone at each vertex. On
# the right the same cones are moved to the origin, where they fill the circle of objectives. The
# solid petal is the density of $c$, drawn so that the share of its area in a cone is that cone's
# probability. Angles are measured anticlockwise from the $c_1$ axis. Drag a slider, or reach it
# with Tab and use the arrow keys.

# %% jupyter={"source_hidden": true} tags=["drawing"]
# The figure is drawn by the browser, so it needs no kernel once this output is stored.
HTML(f"""<div class="explorer"><p><em>The sliders need JavaScript, which is not run here. In
JupyterLab, run this notebook or choose Trust Notebook in the command palette. A still picture
follows below.</em></p></div>
<script>{{
{(ROOT / "notebooks/03_explorer.js").read_text("utf-8")}
mount(document.currentScript.previousElementSibling, {json.dumps(start)});
}}</script>""")

# %% [markdown]
# The sliders work on the book's site, and in JupyterLab once you have run or trusted this notebook.
# GitHub and an untrusted notebook run no scripts. They show a note in the figure's place, and the
# still picture further down.
#
# ## Five things to try
#
# The letters A to E name the cones, anticlockwise from the one in which she buys nothing. Press
# Reset before each trial, and guess before you move anything.
#
# 1. **Take $\kappa$ down to 0, and then up to 30.** At 0 every direction is equally likely, so a
#    probability is just the cone's share of the circle. At 30 nearly all the mass is in C, the cone
#    that holds $\mu$. A fixed objective is the limit of a random one.
# 2. **Turn $\mu$ to 80°.** The objective $\mu$ itself now chooses D, yet the likeliest decision is
#    E, whose cone is wider. So the commonest decision need not be the best one under the mean
#    direction, and an estimate of $\mu$ has to allow for the cones' sizes.
# 3. **Lower the budget slowly.** Down to 2.6 the vertices slide, but no cone and no probability
#    changes. At 2.5 the budget line passes through the corner $(0, 1)$. Three constraints meet
#    there, which makes the vertex degenerate, and D and E merge into one that owns both cones.
# 4. **Raise the budget to 3.5.** Now she can afford everything, and C and D merge. Her decision
#    tells us whether she likes each item, but no longer which is the better value for money.
# 5. **Move $a_1$ between 0.6 and 2.9.** Only the facet that cones C and D share turns. It always
#    points along the prices $(a_1, a_2)$, so each new ratio of prices cuts the distribution of $c$
#    at a new place. That is why varied prices teach us more than fixed ones.
#
# ## The same calculation in Python
#
# The shopper buys the items that she likes ($c_i > 0$), the better value $c_i / a_i$ first, until
# the money runs out. Write $c = (\cos\psi, \sin\psi)$. The two items are equally good value when
# $c$ points along the prices, at the angle $\beta = \arctan(a_2 / a_1)$. So the circle falls into
# five arcs:
#
# | Arc | Angles $\psi$ | She buys |
# |---|---|---|
# | A | −180° to −90° | nothing |
# | B | −90° to 0° | item 1 only |
# | C | 0° to $\beta$ | item 1, and then item 2 with what is left |
# | D | $\beta$ to 90° | item 2, and then item 1 with what is left |
# | E | 90° to 180° | item 2 only |
#
# Neighbouring arcs that end in the same decision make one cone.


# %%
def cones_of(a1, a2, b):
    """Each vertex, with the angles in degrees at which its cone starts and ends."""
    borders = [-180, -90, 0, np.degrees(np.arctan2(a2, a1)), 90, 180]
    money = np.array([[0, 0], [b, 0], [b, b - a1], [b - a2, b], [0, b]])  # on hand for each item
    cones = {}
    for k, x in enumerate(np.clip(money / [a1, a2], 0, 1).round(9)):
        cone = cones.setdefault(tuple(x), {"x1": x[0], "x2": x[1], "from": borders[k]})
        cone["to"] = borders[k + 1]
    return pd.DataFrame(cones.values())


# %% [markdown]
# Let $\mu$ point at the angle $\phi$, so that $\mu \cdot c = \cos(\psi - \phi)$. A vertex $x$ whose
# cone runs from $\psi_1$ to $\psi_2$, in radians, then has the probability
#
# $$P(x \mid \mu, \kappa) = \int_{\psi_1}^{\psi_2}
# \frac{e^{\kappa \cos(\psi - \phi)}}{2 \pi I_0(\kappa)} \, d\psi.$$
#
# The denominator makes the whole circle's mass 1. In it, $I_0$ is a Bessel function that SciPy has.


# %%
def explore(a1, a2, b, angle, kappa):
    def f(psi):
        return np.exp(kappa * np.cos(psi - np.radians(angle))) / (2 * np.pi * i0(kappa))

    cones = cones_of(a1, a2, b)
    cones["probability"] = [quad(f, *arc)[0] for arc in np.radians(cones[["from", "to"]].values)]
    return cones


cones = explore(**start)
cones.set_axis(list("ABCDE")).round(3)

# %% [markdown]
# These are the numbers that the sliders start from. The still picture shows them too: on the left
# each vertex with its cone and its probability, and on the right the petal cut up by the cones.

# %%
mu = at_angle(start["angle"])
plots.show(draw.explorer(cones, mu, start["kappa"]), figures, "still")

# %% [markdown]
# siolib knows nothing of our five arcs. If we let it draw many objectives and solve the program
# under each, every vertex should turn up as often as we computed. We try the starting position, and
# budgets that merge cones, down to a budget of nothing. Any gaps should be no more than sampling
# error, a few thousandths.

# %% tags=["nbval-ignore-output"]
rng = np.random.default_rng(seed)
c = vmf.sample(rng, mu, start["kappa"], draws)
for b in 3, 3.5, 2.5, 1, 0.5, 0:
    ours = explore(**start | {"b": b})
    x = sio.LinearPrograms([[start["a1"], start["a2"]]], [b], bounds=(0, 1)).solve(c)
    chosen = np.isclose(x[:, None], ours[["x1", "x2"]].values).all(axis=2)
    gap = np.abs(chosen.mean(axis=0) - ours["probability"]).max()
    print(f"Budget {b:3}: {len(ours)} of 5 cones remain, and the largest gap is {gap:.4f}.")
    assert gap < 2.5 / np.sqrt(draws)


# %% jupyter={"source_hidden": true} tags=["check"]
# Each of the five things to try comes out as the text says.
def moved(**sliders):
    return explore(**start | sliders)


A, B, C, D, E = range(5)
assert np.allclose(moved(kappa=0)["probability"], (cones["to"] - cones["from"]) / 360)
assert cones["from"][C] < start["angle"] < cones["to"][C]
assert moved(kappa=30)["probability"][C] > 0.98

assert cones["from"][D] < 80 < cones["to"][D]
assert moved(angle=80)["probability"].idxmax() == E

same = ["from", "to", "probability"]
assert np.allclose(moved(b=2.6)[same], cones[same])
assert not np.allclose(moved(b=2.6)[["x1", "x2"]], cones[["x1", "x2"]])
assert np.allclose(moved(b=2.5).iloc[-1, :4], [0, 1, cones["from"][D], cones["to"][E]])

assert moved(b=3.5)["to"].tolist() == [-90, 0, 90, 180]

for a1 in 0.6, 2.9:
    assert (moved(a1=a1)["to"] != cones["to"]).tolist() == [False, False, True, False, False]
    assert np.isclose(np.tan(np.radians(moved(a1=a1)["to"][C])), start["a2"] / a1)

# %% [markdown]
# ## The answer, and its limits
#
# The prices and the budget cut the circle of objectives into cones, $\mu$ and $\kappa$ spread the
# mass over the circle, and each decision gets the mass in its cone. We see the cuts and the
# decisions, and want the mass. The [next chapter](04_maximum_likelihood.ipynb) tries to find it by
# maximising the likelihood.
#
# With two items a cone is an arc, and its mass is an integral over one angle. With $n$ items it is
# a patch on a sphere, and the integral has $n - 1$ dimensions. That is why the later chapters
# [sample](05_posterior_sampling.ipynb) where this one integrates.
#
# The figure's code is in [03_explorer.js](03_explorer.js).
