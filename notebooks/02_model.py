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
# # What does one decision say about the objective? (Section 2)
#
# Someone solves the linear program
#
# $$\max_x\; c \cdot x \quad \text{subject to} \quad A x \le b,\;\; 0 \le x \le 1,$$
#
# and shows us the constraints $A$ and $b$ and the *decision* $x$, but not the *objective* $c$.
# There are $n$ items, and $A$ has $m$ rows. (An equality counts as two opposite rows.) In the
# [opening chapter](01_whole_idea.ipynb) the one row was a shopper's budget, and we tested an
# objective by solving the program with it. Here we find out exactly which objectives a decision
# allows, in any linear program. Everything else in the book is built on that set, and on the one
# assumption that ends this chapter.
#
# You need to know what a vertex is, and a little duality. The symbols are listed on the page of
# [notation](../docs/notation.md).

# %% tags=["parameters"]
T = 25
kappa = 4.0
trials = 2000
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

import siolib as sio
from helpers import plots
from helpers.drawings import cones as draw
from helpers.formulas import vmf_log_density
from siolib import vmf

rng = np.random.default_rng(seed)

# %% [markdown]
# ## Two items, by brute force
#
# Take the constraint $x_1 + 2 x_2 \le 2.5$. Solve the program under many random objectives, and
# list the decisions that come out.


# %%
def corners_of(program, objectives):
    """The distinct decisions that these objectives lead to."""
    return sio.Decisions(program, np.unique(program.solve(objectives).round(12), axis=0))


program = sio.LinearPrograms([[1, 2]], [2.5], bounds=(0, 1))
c = rng.standard_normal((trials, 2))
corners = corners_of(program, c)
print(corners.x)

# %% [markdown]
# Only the five vertices of the feasible set occur. On the left below, each vertex carries the wedge
# of objectives that lead to it, which is its *normal cone*, or just its *cone*. On the right the
# same wedges fill the circle, and share only their borders, where two vertices tie. To see a
# decision is to learn which wedge holds the objective. In the [explorer](03_explorer.ipynb) you can
# move the prices and watch the wedges.

# %%
plots.show(plots.polygon(corners), figures, "cones_in_2d")

# %% [markdown]
# ## The cone is cut out by linear inequalities
#
# Stand at the vertex $x = (1, 0.75)$. Two edges leave it. Going down the first gives up some of
# item 2, in the direction $(0, -1)$. Going along the second swaps item 1 for item 2 at their
# prices, in the direction $(-2, 1)$. If $x$ is optimal then neither move gains anything:
#
# $$-c_2 \le 0, \qquad -2 c_1 + c_2 \le 0.$$
#
# In words, the second item is worth having, but is no better value for money than the first. These
# two inequalities turn out to be the whole story, and every decision has such a list.
#
# > **Proposition 1 (a decision is a cone of objectives).** Let $x_t$ be a feasible point of linear
# > program $t$. There is a matrix $V_t$, which depends only on $x_t$ and the constraints, such that
# > $x_t$ is optimal exactly under the objectives in
# >
# > $$\mathcal C_t = \{c : V_t\, c \le 0\}.$$
#
# ### Why it is true
#
# The one idea is that a local optimum of a linear program is a global one. If no edge leads uphill
# from a vertex, then no feasible point is higher. So each edge gives one row of $V$.
#
# Write every constraint, the bounds included, as $g \cdot x \le h$. The vector $g$ is its *outward
# normal*. A constraint is *active* at $x$ when it holds with equality. Suppose for now that exactly
# $n$ are active, with independent normals, and let these be the rows of a square matrix $G$. At
# $(1, 0.75)$ they are $(1, 0)$, from $x_1 \le 1$, and $(1, 2)$, from the row.

# %%
plots.show(draw.edges_and_normals(), figures, "edges_and_normals")

# %% [markdown]
# The picture shows the two ways to describe the cone. It lies *between* the blue normals, and it
# makes an angle of at least 90 degrees with each orange edge. Here is why they agree.
#
# 1. Write the objective as a linear combination of the active normals, $c = G^\top \lambda$. Since
#    $G$ is invertible there is just one way, $\lambda = G^{-\top} c$, where $G^{-\top}$ is the
#    inverse of $G^\top$. The weights $\lambda$ are the *Lagrange multipliers*, or dual variables,
#    of the active constraints.
# 2. Any feasible point $y$ leaves some slack $s = G x - G y \ge 0$ in those constraints. Moving
#    from $x$ to $y$ gains $c \cdot (y - x) = -\lambda \cdot s$.
# 3. If $\lambda \ge 0$, that gain is never positive, so $x$ is optimal.
# 4. If some $\lambda_j < 0$, loosen constraint $j$ a little and keep the others tight. This is a
#    step along an edge. A short step breaks no inactive constraint, and it gains. So $x$ is not
#    optimal.
#
# Therefore $x$ is optimal exactly when $\lambda \ge 0$, which is to say
#
# $$V c \le 0, \qquad V = -G^{-\top}.$$
#
# Row $j$ of $V$ is the direction of the edge in step 4. We check the formula against the solver.

# %%
x = np.array([1, 0.75])
G = np.array([[1, 0], [1, 2]])
V = -np.linalg.inv(G).T
leads_to_x = np.isclose(program.solve(c), x).all(axis=1)
assert np.array_equal(np.all(c @ V.T <= 0, axis=1), leads_to_x)
print(V + 0)

# %% [markdown]
# These are our two edges, at half the length. siolib's `explained_by` makes this test for any
# linear program, and we use it from now on.

# %%
assert np.array_equal(sio.Decisions(program, [x] * trials).explained_by(c), leads_to_x)

# %% [markdown]
# ### Two descriptions of one cone
#
# We have met the cone in two forms, and the rest of the book uses both.
#
# $$\mathcal C = \{G^\top \lambda : \lambda \ge 0\} = \{c : V c \le 0\}.$$
#
# **By its extreme rays.** A sum of vectors with non-negative weights is a *conic combination*. So
# $x$ is optimal exactly when $c$ is a conic combination of the normals that are active at $x$.
# Together with the feasibility of $x$, these are the *Karush-Kuhn-Tucker conditions*, KKT for
# short. They are often written with a multiplier for every constraint, which must be zero if the
# constraint is inactive (*complementary slackness*). A direction in the cone that is no conic
# combination of other directions in it is an *extreme ray*. Here the extreme rays are the two blue
# normals. This form makes it easy to *generate* objectives in the cone, as a sampler must.
#
# **By its facets.** A *facet* is a flat side of the cone: the part of its boundary on which one
# inequality of $V c \le 0$ holds with equality, provided that the others do not imply it. On a
# facet, $x$ ties with a neighbouring vertex. This form makes it easy to *test* an objective, and to
# say how far inside the cone it is.
#
# With two items, a cone's facets are its extreme rays. With three, think of a pyramid with its tip
# at the origin: the faces are the facets, and the lines in which they meet are the extreme rays.
#
# **Where it loses sharpness.** The proposition is exact, but our formula for $V$ needs exactly $n$
# active constraints. The KKT conditions hold with any number. The conic combinations of finitely
# many vectors can always be described by finitely many inequalities (the Minkowski-Weyl theorem),
# so a $V$ exists. But one matrix inverse no longer gives it, and the cone may have far more than
# $n$ facets.
#
# ## Three items, and a degenerate vertex
#
# To see that happen, choose at most two of three items: $x_1 + x_2 + x_3 \le 2$. Scaling $c$
# changes no decision, so from now on objectives have length 1 and live on the unit sphere. On the
# right, each vertex owns the patch of its colour.

# %%
program = sio.LinearPrograms([[1, 1, 1]], [2], bounds=(0, 1))
c = rng.standard_normal((trials, 3))
plots.show(plots.polytope(corners_of(program, c)), figures, "cones_in_3d")

# %% [markdown]
# At $(1, 1, 0)$ four constraints are active in three dimensions. Such a vertex is *degenerate*, and
# it is common when prices and budgets are whole numbers. Its cone has four extreme rays. It is
# tempting to drop one and invert the rest, but any three of the four give only part of the cone. So
# siolib keeps them all. Assumption 3, in the chapter on
# [corrupted decisions](08_corrupted_decisions.ipynb), rules such vertices out.

# %% tags=["nbval-ignore-output"]
normals = {"x1 <= 1": [1, 0, 0], "x2 <= 1": [0, 1, 0], "x3 >= 0": [0, 0, -1], "row": [1, 1, 1]}
in_cone = c[np.isclose(program.solve(c), [1, 1, 0]).all(axis=1)]
shares = {}
for left_out in normals:
    G = np.array([normal for name, normal in normals.items() if name != left_out])
    shares[left_out] = np.all(in_cone @ np.linalg.inv(G) >= 0, axis=1).mean()
    print(f"Without {left_out}: {shares[left_out]:.0%} of the cone")

# %% jupyter={"source_hidden": true} tags=["check"]
# No three normals give this whole cone, and siolib's test does.
assert max(shares.values()) < 0.9
assert sio.Decisions(program, [[1, 1, 0]] * len(in_cone)).explained_by(in_cone).all()

# %% [markdown]
# ## Many decisions, and an empty intersection
#
# Back to two items, now with $T$ programs whose prices and budgets vary. We make two samples. In
# one, every decision serves the same objective $\mu$. In the other, each has its own, drawn from
# the *von Mises-Fisher* (vMF) distribution, whose density on the sphere is
#
# $$f(c;\, \mu, \kappa) = C_n(\kappa) \exp(\kappa\, \mu \cdot c).$$
#
# It is a bell around the *mean direction* $\mu$, which narrows as the *concentration* $\kappa$
# grows. The constant $C_n(\kappa)$ makes it integrate to one.
#
# **The paper's "Gaussian setting" is this vMF family.** The name comes from a normal vector
# $N(\mu, I / \kappa)$, whose density on the unit sphere is proportional to $f$, since there
# $|c - \mu|^2 = 2 - 2\, \mu \cdot c$. In siolib it is `family="vmf"`, and chapters 1 to 7 use no
# other. siolib's `family="gaussian"` is a different model: a normal objective of any length, with a
# covariance matrix of its own. It goes beyond the paper, and has
# [its own chapter](14_gaussian_family.ipynb).

# %%
programs = sio.paper.design("i", n=2, T=T, seed=seed)  # prices and budgets uniform on [1, 2]
mu = np.array([0.8, 0.6])
fixed = sio.Decisions(programs, programs.solve(mu))
varying, hidden = sio.paper.simulate(programs, mu, kappa, seed=seed)
figure = plots.arcs({"One objective": fixed, "A random objective": varying})
plots.show(figure, figures, "figure_1")

# %% [markdown]
# The circle of objectives is unrolled here, so each cone is a bar. The lower panels count the bars
# above each direction. On the left, the count reaches $T$ near $\mu$, at 37 degrees. Classical
# inverse optimization looks for such a point. On the right there is none, although each cone holds
# its own hidden objective.
#
# ## From cones to a likelihood
#
# So we ask for the *distribution* of $c$ instead. A tie has probability zero, since the borders of
# the cones have no area. Ties apart, a decision is made exactly when the objective falls in its
# cone, so its probability is the cone's mass:
#
# $$P(x_t \mid \mu, \kappa) = \int_{\mathcal C_t} f(c;\, \mu, \kappa)\, dc.$$
#
# On the circle, the integral is a sum over a fine grid of directions.

# %%
angles = np.linspace(-np.pi, np.pi, 720, endpoint=False) + np.pi / 720
circle = np.column_stack([np.cos(angles), np.sin(angles)])
inside = np.array([varying.explained_by(direction) for direction in circle])  # (720, T)
mass = np.exp(vmf_log_density(circle, mu, kappa)) @ inside * 2 * np.pi / len(circle)

# %% [markdown]
# It should be how often a fresh objective repeats the decision. Here are the first five decisions.

# %% tags=["nbval-ignore-output"]
repeats = [programs.solve(c) for c in vmf.sample(rng, mu, kappa, trials)]
frequency = np.isclose(repeats, varying.x).all(axis=2).mean(axis=0)
assert np.abs(mass - frequency).max() < 0.01 + 2 / np.sqrt(trials)
pd.DataFrame({"Mass of the cone": mass, "Frequency": frequency}).head().round(3)

# %% jupyter={"source_hidden": true} tags=["check"]
# One objective explains the first sample. None explains the second, but each of its own does.
assert fixed.explained_by(mu).all()
assert varying.explained_by(hidden).all()
assert inside.sum(axis=1).max() < T

# %% [markdown]
# The *likelihood* of a distribution is the probability that it gives to all the decisions together:
#
# $$L(\mu, \kappa) = \prod_{t=1}^T P(x_t \mid \mu, \kappa).$$
#
# ## What the likelihood assumes
#
# That product uses one distribution for every decision, whatever its constraints, and has no term
# for a decision that could not be made. Those are assumptions, and the rest of the book leans on
# them.
#
# > **Assumption 1 (how the data arise).** The programs are drawn independently of each other, and:
# >
# > 1. every objective $c_t$ comes from the same unknown distribution;
# > 2. the constraints $(A_t, b_t)$ come from a distribution of their own, independently of $c_t$;
# > 3. with probability one, the program has a finite optimum.
#
# We need not know the distribution of the constraints. By part 2 it would only multiply $L$ by a
# factor that has no $\mu$ or $\kappa$ in it. The bounds $0 \le x \le 1$ ensure part 3 in any
# feasible program.
#
# To see what each part is for, we break them one at a time. We try a grid of directions and
# concentrations, and keep the pair with the highest likelihood, which is the *maximum likelihood
# estimate*.


# %%
def best_fit(a, b, c):
    """Watch shoppers with objectives c, and return the likeliest direction (degrees) and κ."""
    shops, grid = sio.LinearPrograms.budget(a, b, upper=1), circle[::4]
    x = shops.solve(c)
    inside = np.array([np.isclose(shops.solve(point), x).all(axis=1) for point in grid], float)
    kappas = np.geomspace(0.5, 16, 21)
    density = np.exp(kappas[:, None, None] * (grid @ grid.T))  # for each κ, μ and c
    log_L = np.log(density @ inside / density.sum(axis=2, keepdims=True)).sum(axis=2)
    k, j = np.unravel_index(log_L.argmax(), log_L.shape)
    return np.degrees(angles[::4][j]), kappas[k]


a, b = rng.uniform(1, 2, (600, 2)), rng.uniform(1, 2, 600)  # 600 shoppers' prices and budgets
c = vmf.sample(rng, mu, 4, 600)
fits = {"The assumption holds": best_fit(a, b, c)}

# %% [markdown]
# **Without part 1: tastes change.** The first half of the shoppers had a mean direction of $-53$
# degrees, at right angles to today's. The data are *non-stationary*.

# %%
earlier = vmf.sample(rng, np.array([0.6, -0.8]), 4, 300)
fits["1. Tastes change"] = best_fit(a, b, np.vstack([earlier, c[300:]]))

# %% [markdown]
# **Without part 2: the seller reads minds.** The more a shopper values an item, the more he charges
# her for it. An economist would call these prices *endogenous*.

# %%
fits["2. Prices follow tastes"] = best_fit(1 + 3 * c.clip(0), b, c)

# %% [markdown]
# **Without part 3: some programs have no optimum.** On two days in three, item 2 is free and
# unlimited. A shopper who likes it then has no best decision, and leaves no record. On those days
# we see only the shoppers who dislike it, which is *selection bias*. They take none of it, so the
# code can give them a tiny price and the usual bound of 1 without changing their decisions.

# %%
free = (np.arange(600) % 3 > 0)[:, None] & np.array([False, True])
seen = ~(free & (c > 0)).any(axis=1)
fits["3. Some are unbounded"] = best_fit(np.where(free, 1e-6, a)[seen], b[seen], c[seen])

# %%
plots.show(draw.fitted_densities(fits, mu, 4), figures, "broken_assumptions")

# %% [markdown]
# The true distribution, in orange, has the direction 37 degrees and $\kappa = 4$. When the
# assumption holds, the fit finds it. When tastes change, the fit is a wide blend of the old tastes
# and the new, which describes neither. When prices follow tastes, shoppers are seen to buy the far
# dearer item. The fit can explain that only by extreme tastes, and so spreads the distribution out.
# When unbounded programs go unrecorded, the shoppers who dislike item 2 are over-counted, and the
# fit turns away from that item. None of the three fits complains, and more of the same data would
# not cure them.

# %% jupyter={"source_hidden": true} tags=["check"]
# The first fit is right, and each of the others errs as described.
holds, change, follow, unbounded = fits.values()
assert abs(holds[0] - 37) < 9
assert 2.7 < holds[1] < 5.8
assert -30 < change[0] < 15
assert change[1] < 2.5
assert follow[1] < 2.5
assert unbounded[0] < holds[0] - 6

# %% [markdown]
# ## The answer, and its limits
#
# A decision says that the objective lies in the normal cone at its vertex, and nothing more. The
# KKT conditions give that cone's extreme rays, and the edges of the feasible set give its facets.
# When objectives vary, the cones need not meet. Under Assumption 1, their masses give a likelihood
# for the distribution of $c$.
#
# - The length of $c$ can never be learned. Nor can the part of $c$ along the normal of an equality
#   that all programs share: under $\sum_i x_i = 1$, adding one number to every $c_i$ changes no
#   decision.
# - Items are divisible here, and the objective is linear. [Whole items](15_integer_programs.ipynb)
#   and [diminishing returns](16_diminishing_returns.ipynb) each change the cone.
# - The likelihood may have several local maxima, as the chapter on
#   [maximum likelihood](04_maximum_likelihood.ipynb) shows.
# - A grid is hopeless beyond three or four items, which the chapter on
#   [posterior sampling](05_posterior_sampling.ipynb) takes up.

# %% jupyter={"source_hidden": true} tags=["check"]
# Under a shared equality, neither a shift nor a scale of the objective changes a decision.
one_of_three = sio.LinearPrograms(A_eq=[[1, 1, 1]], b_eq=[1])
tastes = rng.standard_normal((20, 3))
assert np.allclose(one_of_three.solve(3 * tastes + 5), one_of_three.solve(tastes))

# %% [markdown]
# ## Exercises
#
# ### Exercise 1: a cone by hand
#
# Under $3 x_1 + x_2 \le 2$ and $0 \le x \le 1$, someone chooses $x = (2/3, 0)$. Find the cone's
# extreme rays $G$ and its facets $V$, and say in words what each row of $V$ means. What share of
# the circle does the cone cover?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The row is active, and so is $-x_2 \le 0$. So $G$ has the rows $(3, 1)$ and $(0, -1)$, and $V$ has
# the rows $(-1/3, 0)$ and $(-1/3, 1)$. The first says that $c_1 \ge 0$: item 1 is worth having. The
# second says that $c_2 \le c_1 / 3$: item 2 is no better value for money. The cone runs between the
# two normals, from $-90$ degrees to $\arctan(1/3) = 18.4$ degrees, which is 30 % of the circle.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
V = -np.linalg.inv([[3, 1], [0, -1]]).T
chosen = sio.LinearPrograms([[3, 1]], [2], bounds=(0, 1)).solve(circle)
in_it = np.isclose(chosen, [2 / 3, 0]).all(axis=1)
print(f"V = {(V.round(3) + 0).tolist()}, and the cone covers {in_it.mean():.0%} of the circle.")

assert np.allclose(V, [[-1 / 3, 0], [-1 / 3, 1]])
assert np.array_equal(in_it, np.all(circle @ V.T <= 0, axis=1))

# %% [markdown]
# ### Exercise 2: two decisions that contradict each other
#
# With a budget of 1, a shopper buys $(0, 0.5)$ at the prices $(1, 2)$. Another buys $(0.5, 0)$ at
# the prices $(2, 1)$. Show that no objective of length 1 explains both. What is the likelihood of
# the pair when $\kappa = 0$, so that objectives are uniform on the circle?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# Each bought the dearer item. The first cone is $c_2 \ge 0$ and $c_2 \ge 2 c_1$, and the second is
# $c_1 \ge 0$ and $c_1 \ge 2 c_2$. Together they give $c_2 \ge 4 c_2$ with $c_2 \ge 0$, so $c_2 = 0$
# and then $c_1 = 0$. The first cone runs from $\arctan 2 = 63.4$ degrees to 180, and the second is
# its mirror image. So the likelihood is $(116.6 / 360)^2 = 0.105$. Data that no fixed objective can
# explain are unremarkable under a random one.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
pair = sio.LinearPrograms.budget([[1, 2], [2, 1]], 1, upper=1)
pair = sio.Decisions(pair, [[0, 0.5], [0.5, 0]])
both = np.array([pair.explained_by(direction) for direction in circle])
shared, likelihood = both.all(axis=1).sum(), both.mean(axis=0).prod()
print(f"{shared} directions explain both decisions, and the likelihood is {likelihood:.3f}.")

assert shared == 0
assert abs(likelihood - 0.105) < 0.003

# %% [markdown]
# ### Exercise 3: is the likeliest decision the best one under μ?
#
# Return to $x_1 + 2 x_2 \le 2.5$, and let $\mu$ point at 10 degrees. Which vertex is optimal under
# $\mu$? Compute the probability of each of the five vertices at $\kappa = 0.5$ and at
# $\kappa = 20$. Is the likeliest vertex the same?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The cone of $(1, 0.75)$ runs from 0 to 63.4 degrees, so it holds $\mu$. Sum the density over the
# directions that lead to each vertex. At $\kappa = 20$ that vertex is the likeliest. At
# $\kappa = 0.5$ its neighbour $(1, 0)$ is likelier, because the distribution is nearly flat and
# that cone is 90 degrees wide. A probability depends on a cone's width as well as on its place.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution"]
first = sio.LinearPrograms([[1, 2]], [2.5], bounds=(0, 1))
leads_to = np.isclose(first.solve(circle)[:, None], corners.x).all(axis=2)
ten = np.array([np.cos(np.radians(10)), np.sin(np.radians(10))])
p = {f"κ = {k}": np.exp(vmf_log_density(circle, ten, k)) @ leads_to for k in (0.5, 20)}
p = pd.DataFrame(p, index=[f"({x1:g}, {x2:g})" for x1, x2 in corners.x]) * 2 * np.pi / len(circle)

assert np.allclose(first.solve(ten), [1, 0.75])
assert p.idxmax().tolist() == ["(1, 0)", "(1, 0.75)"]
p.round(3)

# %% [markdown]
# ## Notes on the paper
#
# This chapter follows Section 2 of [Birge, Li and Sun](../docs/notation.md#bibliography). We read a
# text copy of one version, so a slip may be the copy's. It has no pictures, so our figure of the
# empty intersection follows the caption of their Figure 1.
#
# - The paper writes the cone as $V_t c \le u_t$, on the unit sphere. One can always take $u_t = 0$.
# - Its Assumption 1 lists the three parts. That the programs are independent of each other is
#   implied by its likelihood, and we have spelled it out.
# - Its proof of Proposition 1 uses one basis, which gives the whole cone at a non-degenerate
#   vertex. The proposition itself holds at every vertex.
# - It works in standard form, $Ax = b$ and $x \ge 0$. There the condition is on the *reduced costs*
#   of the items $N$ outside the basis $B$, which are their gains along the edges:
#
# $$c_N - A_N^\top A_B^{-\top} c_B \le 0.$$
#
# Our copy of its equation (9) has the opposite sign and no transposes. The solver agrees with the
# form above.

# %% jupyter={"source_hidden": true} tags=["check"]
# In standard form, every reduced cost at the solver's optimum is negative.
A = rng.uniform(1, 2, (2, 4))
standard = sio.LinearPrograms(A_eq=A, b_eq=A.sum(axis=1))
objectives = rng.standard_normal((200, 4))
for objective, decision in zip(objectives, standard.solve(objectives), strict=True):
    B = decision > 1e-9
    reduced = objective[~B] - A[:, ~B].T @ np.linalg.solve(A[:, B].T, objective[B])
    assert np.all(reduced < 0)
