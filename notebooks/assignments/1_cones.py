# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,points,-all
#     notebook_metadata_filter: kernelspec,jupytext,-jupytext.text_representation
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Assignment 1: cones
#
# Someone solves $\max c \cdot x$ subject to $Ax \le b$ and $0 \le x \le u$. You see the constraints
# and the decision $x$. What do you know about $c$?
#
# **Learning goals.** By the end you can
#
# - find the constraints that hold a decision in place, whatever their units;
# - describe its normal cone by generators and by facets, and test whether it holds an objective;
# - say what goes wrong at a degenerate vertex;
# - find one objective that explains many decisions, or show that none does.
#
# Allow two hours. Replace each `raise NotImplementedError()` with your code, and run the visible
# checks under it. Hidden checks then try the same function on other inputs, within what its step
# describes. Use NumPy and SciPy freely, add cells as you like, and hand in this one file.

# %% tags=["setup"]
seed = 0  # your class's

import matplotlib.pyplot as plt
import numpy as np
from numpy.testing import assert_allclose
from scipy import optimize

import siolib as sio


def same_rows(first, second):
    """Do two matrices have the same rows, in any order?"""
    first, second = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if first.shape != second.shape:
        return False
    near = np.abs(first[:, None] - second).max(axis=2) < 1e-6
    return near.any(axis=0).all() and near.any(axis=1).all()


# %% [markdown]
# ## Step 1: one form for all constraints (10 minutes)
#
# Bounds are constraints like any other. Write all of them as $Gx \le h$, with one row for each row
# of $A$, each upper bound and each lower bound. The rows may come in any order.


# %% tags=["answer"]
def stack(A, b, upper):
    """G (m + 2n, n) and h (m + 2n,), for arrays A (m, n), b (m,) and a finite upper (n,)."""
    # BEGIN SOLUTION
    identity = np.eye(len(upper))
    return np.vstack([A, identity, -identity]), np.concatenate([b, upper, np.zeros(len(upper))])
    # END SOLUTION


# %% tags=["visible"] points=1
G, h = stack(np.array([[1.0, 2.0]]), np.array([2.5]), np.ones(2))
rows = [[1, 2, 2.5], [1, 0, 1], [0, 1, 1], [-1, 0, 0], [0, -1, 0]]
assert same_rows(np.column_stack([G, h]), rows)

# %% tags=["hidden"] points=1
rng = np.random.default_rng([seed, 1])
for m, n in (1, 3), (3, 2), (4, 5):
    A, b, upper = rng.uniform(-1, 2, (m, n)), rng.uniform(1, 2, m), rng.uniform(0.5, 2, n)
    x = rng.uniform(-1, 2, n)
    slacks = np.sort([*(b - A @ x), *(upper - x), *x])
    G, h = stack(A, b, upper)
    assert_allclose(np.sort(h - np.asarray(G) @ x), slacks, err_msg="wrong slacks")

# %% [markdown]
# ## Step 2: the active constraints (15 minutes)
#
# A constraint is *active* at $x$ when it holds with equality. A solver's $x$ is a little off, on
# either side, so we need a tolerance. But $g \cdot x \le h$ is the same constraint when both sides
# are multiplied by a million, so the tolerance cannot be on $h - g \cdot x$. Put it on the
# *distance* from $x$ to the plane $g \cdot x = h$.


# %% tags=["answer"]
def active_normals(G, h, x, tolerance=1e-7):
    """(k, n): the rows of G whose planes lie within the tolerance of x, scaled to unit length."""
    # BEGIN SOLUTION
    lengths = np.linalg.norm(G, axis=1)
    touching = np.abs(h - G @ x) / lengths <= tolerance
    return G[touching] / lengths[touching, None]
    # END SOLUTION


# %% tags=["visible"] points=1
G, h = np.array([[3.0, 4.0], [1.0, 0.0], [0.0, 1.0]]), np.array([6.0, 1.0, 1.0])
assert same_rows(active_normals(G, h, np.array([1.0, 0.75])), [[0.6, 0.8], [1, 0]])
assert len(active_normals(G, h, np.array([0.5, 0.5]))) == 0

# %% tags=["hidden"] points=2
rng = np.random.default_rng([seed, 2])
for n in 2, 3, 6:
    unit = rng.standard_normal((8, n))
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    x, distance = rng.uniform(0, 1, n), np.array([0, 1e-9, -1e-9, 1e-9, 1e-4, 1e-4, 0.3, 2])
    scale = np.array([1, 1e6, 1e6, 1e-6, 1e-6, 1, 1e-9, 5])
    found = active_normals(unit * scale[:, None], (unit @ x + distance) * scale, x)
    assert same_rows(found, unit[:4]), "rows in very large or small units"

# %% [markdown]
# ## Step 3: from generators to facets (20 minutes)
#
# Let the rows of $N$ be the active normals. By duality, $x$ is optimal exactly when $c$ lies in the
# *normal cone* that they generate:
#
# $$c = N^\top \lambda \quad \text{for some } \lambda \ge 0.$$
#
# At a *non-degenerate* vertex $N$ is square and invertible. Solve for $\lambda$, and so write the
# cone as $Vc \ge 0$. Scale each row of $V$ to unit length: it is then the inward normal of a
# *facet*, and $v \cdot c$ is the distance from $c$ to that facet. Mind the transposes.


# %% tags=["answer"]
def facets(N):
    """(n, n): the unit rows V for which the cone of N's rows is V c >= 0."""
    # BEGIN SOLUTION
    multipliers = np.linalg.inv(N).T
    return multipliers / np.linalg.norm(multipliers, axis=1, keepdims=True)
    # END SOLUTION


# %% tags=["visible"] points=1
assert same_rows(facets(np.array([[1.0, 0.0], [0.6, 0.8]])), [[0.8, -0.6], [0, 1]])

# %% tags=["hidden"] points=2
rng = np.random.default_rng([seed, 3])
for n in 2, 3, 5:
    N = np.linalg.qr(rng.standard_normal((n, n)))[0] + rng.uniform(-0.8, 0.8, (n, n)) / n
    N /= np.linalg.norm(N, axis=1, keepdims=True)
    # A facet holds all generators but one, and faces that one.
    across = np.array([np.linalg.svd(np.delete(N, j, axis=0))[2][-1] for j in range(n)])
    across *= np.sign(np.sum(across * N, axis=1, keepdims=True))
    assert same_rows(facets(N), across), "not the unit inward normals"

# %% [markdown]
# Now see your three functions at work. Each vertex of this polygon carries the arc of objectives
# that your facets give it. Together the arcs should make one whole circle.

# %%
rng = np.random.default_rng(seed)
A = rng.uniform(1, 2, (1, 2))
b = A.sum(axis=1) * rng.uniform(0.7, 0.8)
angles = np.linspace(0, 2 * np.pi, 720, endpoint=False) + 0.001
circle = np.column_stack([np.cos(angles), np.sin(angles)])
vertices = np.unique(sio.LinearPrograms(A, b, bounds=(0, 1)).solve(circle).round(12), axis=0)
around = vertices[np.argsort(np.arctan2(*(vertices - vertices.mean(axis=0)).T))]
plt.fill(*around.T, color="0.9")
for x in vertices:
    inside = np.all(circle @ facets(active_normals(*stack(A, b, np.ones(2)), x)).T >= 0, axis=1)
    plt.plot(*(x + 0.2 * circle[inside]).T, ".", markersize=3)
plt.gca().set(aspect="equal", xlabel="$x_1$", ylabel="$x_2$")
plt.show()

# %% [markdown]
# ## Step 4: any cone (20 minutes)
#
# Choose at most two of three items. At $x = (1, 1, 0)$ four constraints are active in three
# dimensions: the vertex is *degenerate*, and any three of its normals give only part of the cone.
# Along an edge there are too few normals instead. So go back to the definition, and ask whether
# some $\lambda \ge 0$ gives $c$. `optimize.nnls` finds the nearest point of the cone.
#
# The cone includes its boundary. The length of $c$ must not matter, be it $10^{-9}$ or $10^9$.


# %% tags=["answer"]
def in_cone(N, c):
    """Is c (n,), at unit length, within 1e-7 of the cone of the k >= 1 rows of N (k, n)?"""
    # BEGIN SOLUTION
    return optimize.nnls(N.T, c / np.linalg.norm(c))[1] <= 1e-7
    # END SOLUTION


# %% tags=["visible"] points=1
N = np.array([[1, 0, 0], [0, 1, 0], [0, 0, -1], np.ones(3) / 3**0.5])
assert in_cone(N, np.array([3.0, 2.0, 1.0]))
assert in_cone(N, np.array([3.0, 2.0, -1.0]))
assert not in_cone(N, np.array([3.0, 1.0, 2.0]))

# %% tags=["hidden"] points=3
rng = np.random.default_rng([seed, 4])
N = np.vstack([np.diag([1.0, 1, -1, -1]), np.full(4, 0.5)])  # the best two of four items
for length in np.tile([1e-9, 1, 1e9], 40):
    c = rng.normal([1, 1, 0, 0], 1)
    lead = c[:2].min() - max(*c[2:], 0)
    if abs(lead) > 1e-4:
        assert bool(in_cone(rng.permutation(N), length * c)) == (lead > 0), "a degenerate vertex"
assert in_cone(N[:2], np.array([*rng.uniform(1, 2, 2), 0, 0])), "an edge or a face"
assert not in_cone(N[:2], np.array([1, 1, rng.uniform(0.1, 1), 0])), "an edge or a face"
assert in_cone(N, np.array([2.0, 1, 1, 0])), "a tie is optimal"

# %% [markdown]
# ## Step 5: one budget, by hand (20 minutes)
#
# With one row $p \cdot x \le b$ of positive prices, and $0 \le x \le 1$, no solver is needed. The
# budget has one multiplier $\lambda \ge 0$, which is 0 if money is left over. Work out how each
# item's value for money, $c_i / p_i$, must compare with $\lambda$ when $x_i$ is 0, when it is 1,
# and when it is in between. Then decide whether such a $\lambda$ exists.
#
# It is tempting to say only that every item bought must be better value than every item not
# bought. That accepts objectives under which $x$ is not optimal. Allow $10^{-9}$ for rounding.


# %% tags=["answer"]
def budget_explains(prices, budget, x, c):
    """Is the feasible x (n,) optimal under c (n,)? Ties count as optimal."""
    # BEGIN SOLUTION
    value = c / prices
    at_most = value[x > 1e-9].min(initial=np.inf)
    at_least = value[x < 1 - 1e-9].max(initial=0)
    if prices @ x < budget - 1e-9:
        at_most = min(at_most, 0)
    return at_least <= at_most + 1e-9
    # END SOLUTION


# %% tags=["visible"] points=1
prices, x = np.array([1.0, 2.0, 1.0]), np.array([1.0, 0.5, 0.0])
assert budget_explains(prices, 2.0, x, np.array([3.0, 4.0, 1.0]))
assert not budget_explains(prices, 2.0, x, np.array([3.0, 4.0, 2.5]))
assert not budget_explains(prices, 2.0, x, np.array([1.5, 4.0, 1.0]))

# %% tags=["hidden"] points=3
rng = np.random.default_rng([seed, 5])
prices, budgets = rng.uniform(1, 2, (600, 3)), rng.uniform(1, 6, 600)
prices[:200], budgets[:200] = 1, rng.integers(1, 4, 200)  # degenerate
programs = sio.LinearPrograms.budget(prices, budgets, upper=1)
made = rng.normal(0.5, 1, (600, 3))
x, c = programs.solve(made), made + rng.normal(0, 0.6, (600, 3))
for t, gap in enumerate(np.sum(c * (programs.solve(c) - x), axis=1)):
    if not 1e-12 < gap < 1e-5:
        said = budget_explains(prices[t], budgets[t], x[t], c[t])
        assert bool(said) == (gap <= 1e-12), "disagrees with the solver"

# %% [markdown]
# ## Step 6: how much does a decision say? (10 minutes)
#
# A narrow cone says more than a wide one. Estimate the share of all directions that lie in a cone,
# by drawing them uniformly from the unit sphere. Points that are uniform in a cube will not do:
# think of its corners. Take all random numbers from `rng`.


# %% tags=["answer"]
def cone_share(V, draws, rng):
    """The share of `draws` uniform directions c that have V c >= 0, for V (k, n)."""
    # BEGIN SOLUTION
    directions = rng.standard_normal((draws, V.shape[1]))
    return np.all(directions @ V.T >= 0, axis=1).mean()
    # END SOLUTION


# %% tags=["visible"] points=1
assert abs(cone_share(np.eye(3), 40_000, np.random.default_rng(seed)) - 1 / 8) < 0.012

# %% tags=["hidden"] points=2
rng = np.random.default_rng([seed, 6])
for middle in 0, np.pi / 4:
    half = rng.uniform(0.25, 0.35)  # a wedge of this half angle, in three dimensions
    turns = middle + np.array([1, -1]) * (np.pi / 2 - half)
    V = np.column_stack([np.cos(turns), np.sin(turns), np.zeros(2)])
    assert abs(cone_share(V, 40_000, rng) - half / np.pi) < 0.01, "not uniform on the sphere"

# %% [markdown]
# ## Step 7: one objective for many decisions (15 minutes)
#
# Stack the facets of many decisions into one $V$. Classical inverse optimization looks for a $c$
# in all their cones. Since $c = 0$ always is, and other objectives get in through ties, ask for
# $Vc > 0$. A linear program cannot state a strict inequality, but it can maximise a margin.
# Remember that `optimize.linprog` minimises, and keeps its variables non-negative by default.


# %% tags=["answer"]
def common_objective(V):
    """Any c (n,) with V c > 0 in every row of V (k, n), or None if there is none."""
    # BEGIN SOLUTION
    k, n = V.shape
    cost, below = np.append(np.zeros(n), -1), np.column_stack([-V, np.ones(k)])
    best = optimize.linprog(cost, A_ub=below, b_ub=np.zeros(k), bounds=(-1, 1)).x
    return best[:n] if best[n] > 1e-9 else None
    # END SOLUTION


# %% tags=["visible"] points=1
V = np.array([[0.8, -0.6], [0.0, 1.0]])
assert np.all(V @ common_objective(V) > 0)
assert common_objective(np.array([[1.0, 0.0], [-0.6, 0.8], [-0.6, -0.8]])) is None

# %% tags=["hidden"] points=3
rng = np.random.default_rng([seed, 7])
for n in 3, 6:
    c = rng.uniform(0.5, 1, n) * (-1) ** np.arange(n)
    V = rng.standard_normal((300, n))
    V /= np.linalg.norm(V, axis=1, keepdims=True)
    V = (V * np.sign(V @ c)[:, None])[np.abs(V @ c) > 0.01]
    found = common_objective(V.copy())
    assert found is not None, "there is such an objective"
    assert np.all(V @ found > 0), "not strictly inside"
    flat = np.linalg.svd(c[None])[2][-1]  # at right angles to c
    assert common_objective(np.vstack([V, flat, -flat])) is None, "only ties are left"

# %% [markdown]
# Here are 40 shoppers with one objective, and 40 whose objectives scatter around it.

# %%
rng = np.random.default_rng(seed)
prices, budgets, taste = rng.uniform(1, 2, (40, 3)), rng.uniform(1, 3, 40), rng.uniform(1, 1.5, 3)
programs = sio.LinearPrograms.budget(prices, budgets, upper=1)
for scatter in 0, 0.5:
    baskets = programs.solve(rng.normal(taste, scatter, (40, 3)))
    walls = [
        facets(active_normals(*stack(prices[[t]], budgets[[t]], np.ones(3)), x))
        for t, x in enumerate(baskets)
    ]
    share = np.mean([cone_share(V, 2000, rng) for V in walls])
    print(f"Scatter {scatter}: one decision leaves {share:.0%} of the directions, on average.")
    c = common_objective(np.vstack(walls))
    print("  All leave", "none." if c is None else f"{c / c[0]}. The truth is {taste / taste[0]}.")

# %% [markdown]
# ## Open question (10 minutes, 5 points)
#
# A firm will watch one customer with a fixed objective, under as many budgets as it likes. In
# design A every price is 1, and the budget is a random whole number. In design B each price is
# uniform on $[1, 2]$, and the budget is uniform on $[1, n]$. What can each design reveal about $c$
# in the end, and what can neither? Give two objectives that B cannot tell apart and that are not
# multiples of each other. Propose a change of constraints that would part them.

# %% [markdown] tags=["open"] points=5
# **Your answer**
#
# BEGIN SOLUTION
# - (1 point) A reveals the signs, and the order of the positive coefficients, and no more.
# - (1 point) B also reveals a ratio of positive coefficients that lies between 1/2 and 2, because
#   the price ratio passes through it, and whatever follows from a chain of such ratios.
# - (1 point) Neither reveals the length of the objective, nor the size of a negative coefficient.
# - (1 point) A valid pair, such as (1, 1, -1) and (1, 1, -5), or (1, 0.1) and (1, 0.2).
# - (1 point) A change that parts that pair: a wider range of prices for a large ratio, or a row
#   that ties the unwanted item to a wanted one, so that it must be traded off.
# END SOLUTION
