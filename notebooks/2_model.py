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
# # What does one decision say about the objective?
#
# Someone solves
#
# $$\max_x\; c \cdot x \quad \text{subject to} \quad A x \le b,\;\; 0 \le x \le 1,$$
#
# and shows us $A$, $b$ and the decision $x$, but not $c$. This notebook follows Section 2 of Birge,
# Li and Sun's *Stochastic Inverse Optimization*. It finds the set of objectives that a decision
# allows, and shows why no single objective explains many decisions.

# %% tags=["parameters"]
T = 25
kappa = 4.0
trials = 2000
seed = 0
figures = ""

# %%
import numpy as np

import siolib as sio
from siolib import plots, vmf

rng = np.random.default_rng(seed)

# %% [markdown]
# ## Two items, by brute force
#
# Take the constraint $x_1 + 2 x_2 \le 2.5$. Solve it under many objectives, and list the decisions.


# %%
def corners_of(program, objectives):
    """The distinct decisions that these objectives lead to."""
    return sio.Decisions(program, np.unique(program.solve(objectives).round(12), axis=0))


program = sio.LinearPrograms([[1, 2]], [2.5], bounds=(0, 1))
c = rng.standard_normal((trials, 2))
corners = corners_of(program, c)
print(corners.x)

# %% [markdown]
# Only the five vertices occur. On the left, each vertex carries the wedge of objectives that lead
# to it, its *normal cone*. On the right the same wedges fill the circle without overlapping.

# %%
plots.show(plots.polygon(corners), figures, "cones_in_2d")

# %% [markdown]
# ## Proposition 1: the cone is cut out by linear inequalities
#
# A constraint is *active* at $x$ when it holds with equality. The decision is optimal exactly when
# $c$ is a non-negative mix of the outward normals of the active constraints. With those normals as
# the rows of $G$, and as many of them as there are items,
#
# $$c = G^\top \lambda,\;\; \lambda \ge 0 \iff V c \le 0, \qquad V = -G^{-\top}.$$
#
# This is the paper's $\mathcal C_t = \{c : V_t c \le u_t\}$, with $u_t = 0$. At $x = (1, 0.75)$,
# the active constraints are $x_1 \le 1$ and the row.

# %%
x = np.array([1, 0.75])
G = np.array([[1, 0], [1, 2]])
V = -np.linalg.inv(G).T
leads_to_x = np.isclose(program.solve(c), x).all(axis=1)
assert np.array_equal(np.all(c @ V.T <= 0, axis=1), leads_to_x)
print(V + 0)

# %% [markdown]
# So $c_2 \le 2 c_1$ and $c_2 \ge 0$: the second item is worth having, but is no better value for
# money than the first. `explained_by` makes this test for any linear program.

# %%
assert np.array_equal(sio.Decisions(program, [x] * trials).explained_by(c), leads_to_x)

# %% [markdown]
# The paper works in standard form, $Ax = b$ and $x \ge 0$, where the same condition is on the
# reduced costs of the items $N$ outside the basis $B$:
#
# $$c_N - A_N^\top A_B^{-\top} c_B \le 0.$$
#
# Our copy of its equation (9) has the opposite sign and no transposes. The solver agrees with the
# form above.

# %%
A = rng.uniform(1, 2, (2, 4))
standard = sio.LinearPrograms(A_eq=A, b_eq=A.sum(axis=1))
objectives = rng.standard_normal((200, 4))
for objective, decision in zip(objectives, standard.solve(objectives), strict=True):
    B = decision > 1e-9
    reduced = objective[~B] - A[:, ~B].T @ np.linalg.solve(A[:, B].T, objective[B])
    assert np.all(reduced < 0)

# %% [markdown]
# ## Three items, and a degenerate vertex
#
# Now choose at most two of three items: $x_1 + x_2 + x_3 \le 2$. Scaling $c$ changes nothing, so
# objectives live on the unit sphere, and each vertex owns the patch of its colour.

# %%
program = sio.LinearPrograms([[1, 1, 1]], [2], bounds=(0, 1))
c = rng.standard_normal((trials, 3))
plots.show(plots.polytope(corners_of(program, c)), figures, "cones_in_3d")

# %% [markdown]
# At $(1, 1, 0)$ four constraints are active in three dimensions. Such a vertex is *degenerate*.
# The paper assumes this away, yet it is the usual case when the data are whole numbers. Any three
# of the four normals give only part of the cone, so siolib keeps them all.

# %% tags=["nbval-ignore-output"]
normals = {"x1 <= 1": [1, 0, 0], "x2 <= 1": [0, 1, 0], "x3 >= 0": [0, 0, -1], "row": [1, 1, 1]}
in_cone = c[np.isclose(program.solve(c), [1, 1, 0]).all(axis=1)]
for left_out in normals:
    G = np.array([normal for name, normal in normals.items() if name != left_out])
    share = np.all(in_cone @ np.linalg.inv(G) >= 0, axis=1).mean()
    print(f"Without {left_out}: {share:.0%} of the cone")
    assert share < 0.9
assert sio.Decisions(program, [[1, 1, 0]] * len(in_cone)).explained_by(in_cone).all()

# %% [markdown]
# ## Figure 1: many decisions, and an empty intersection
#
# Back to two items, now with $T$ programs whose prices and budgets vary. In one sample every
# decision serves the same objective $\mu$. In the other each has its own, drawn from the
# *von Mises-Fisher* law, with density $f(c) \propto \exp(\kappa\, \mu \cdot c)$.

# %%
programs = sio.paper.design("i", n=2, T=T, seed=seed)
mu = np.array([0.8, 0.6])
fixed = sio.Decisions(programs, programs.solve(mu))
varying, hidden = sio.paper.simulate(programs, mu, kappa, seed=seed)
figure = plots.arcs({"One objective": fixed, "A random objective": varying})
plots.show(figure, figures, "figure_1")

# %% [markdown]
# Each bar is one decision's cone, and the lower panels count the bars above each direction. On the
# left, the count reaches $T$ near $\mu$, at 37 degrees. Classical inverse optimization looks for
# such a point. On the right there is none, although each cone holds its own hidden objective.

# %%
angles = np.linspace(-np.pi, np.pi, 720, endpoint=False) + np.pi / 720
circle = np.column_stack([np.cos(angles), np.sin(angles)])
inside = np.array([varying.explained_by(direction) for direction in circle])
assert fixed.explained_by(mu).all()
assert varying.explained_by(hidden).all()
assert inside.sum(axis=1).max() < T

# %% [markdown]
# ## From cones to a likelihood
#
# So we ask for the *law* of $c$ instead. A decision's probability is the mass of its cone,
#
# $$P(x_t \mid \mu, \kappa) = \int_{\mathcal C_t} f(c;\, \mu, \kappa)\, dc,$$
#
# which on the circle is a sum over a grid. It should be how often simulation repeats the decision.

# %%
mass = np.exp(vmf.log_density(circle, mu, kappa)) @ inside * 2 * np.pi / len(circle)
repeats = [programs.solve(c) for c in vmf.sample(rng, mu, kappa, trials)]
frequency = np.isclose(repeats, varying.x).all(axis=2).mean(axis=0)
assert np.abs(mass - frequency).max() < 0.01 + 2 / np.sqrt(trials)

# %% [markdown]
# ## The answer, and its limits
#
# A decision says that the objective lies in the normal cone at its vertex, and nothing more. When
# objectives vary, the cones need not meet, but their masses give a likelihood for the law of $c$.
#
# The length of $c$ can never be learned. Nor can a part of $c$ along an equality that all
# decisions share: under $\sum_i x_i = 1$, adding one number to every $c_i$ changes no decision.
# And a grid is hopeless beyond three or four items, which the notebook on posterior sampling
# takes up.
