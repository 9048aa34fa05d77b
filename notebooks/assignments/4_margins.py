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
# # Assignment 4: corruption and margins
#
# Most shoppers follow one objective $c^*$, and a share $\delta$ follow something else. We are not
# told which. Can we still find $c^*$?
#
# Each shopper solves $\max c \cdot x$ subject to $p \cdot x \le 1$ and $x \ge 0$, with positive
# prices $p$. The vertices are $0$, which buys nothing, and $e_j / p_j$, which spends all on item
# $j$.
#
# **Learning goals.** By the end you can
#
# - measure how deep an objective lies in a cone;
# - explain why ties, and why a convex loss, each reward the wrong objective;
# - maximise a count by smoothing it;
# - choose among objectives that fit equally well, and judge them by their decisions.
#
# Allow two hours. Replace each `raise NotImplementedError()` with your code, and run the visible
# checks under it. Hidden checks then try the same function on other inputs, within what its step
# describes. Use NumPy and SciPy freely, add cells as you like, and hand in this one file.

# %% tags=["setup"]
seed = 0  # your class's

import matplotlib.pyplot as plt
import numpy as np
from numpy.testing import assert_allclose
from scipy import optimize, special

import siolib as sio


def shop(prices, c):
    """The decisions (T, n) at these prices (T, n), under c of shape (n,) or (T, n)."""
    return sio.LinearPrograms.budget(prices, 1.0).solve(c)


def market(c, delta, rng, rival=None, T=300):
    """Prices and decisions. Corrupted shoppers follow the rival, or else a random objective."""
    prices = np.exp(rng.normal(0, 0.5, (T, len(c))))
    others = rng.standard_normal(prices.shape) if rival is None else rival
    corrupted = rng.permutation(T) < delta * T
    return prices, shop(prices, np.where(corrupted[:, None], others, c))


# %% [markdown]
# ## Step 1: the walls of each cone (20 minutes)
#
# A vertex $x$ is optimal when $(x - x') \cdot c \ge 0$ for each of the $n$ other vertices $x'$.
# Scale each $x - x'$ to unit length, and call it a *wall* $v$. Without that scaling, a margin would
# depend on the currency. A decision's walls may come in any order. Some shoppers buy nothing.


# %% tags=["answer"]
def walls(prices, x):
    """V (T, n, n), where V[t] has a row for each wall of decision t. prices and x are (T, n)."""
    # BEGIN SOLUTION
    rivals = np.eye(x.shape[1]) / prices[:, None, :]
    rivals[x > 1e-9] = 0  # the vertex chosen gives its place to the origin
    steps = x[:, None, :] - rivals
    return steps / np.linalg.norm(steps, axis=2, keepdims=True)
    # END SOLUTION


# %% tags=["visible"] points=1
V = np.asarray(walls(np.array([[3.0, 4.0]]), np.array([[1 / 3, 0.0]])))
assert V.shape == (1, 2, 2)
assert_allclose(sorted(V[0].tolist()), [[0.8, -0.6], [1, 0]], atol=1e-9)

# %% tags=["hidden"] points=2
rng = np.random.default_rng([seed, 1])
for n in 2, 5:
    prices, tastes = rng.uniform(0.5, 3, (30, n)), rng.standard_normal((30, n))
    tastes[0] = -1
    x, probe = shop(prices, tastes), rng.standard_normal(n)
    V = np.asarray(walls(prices.copy(), x.copy()))
    assert V.shape == (30, n, n), "the wrong shape"
    for t in range(30):
        gaps = [x[t] - other for other in [np.zeros(n), *np.diag(1 / prices[t])]]
        expected = [gap @ probe / np.linalg.norm(gap) for gap in gaps if np.abs(gap).max() > 1e-6]
        assert_allclose(np.sort(V[t] @ probe), np.sort(expected), atol=1e-9, err_msg="wrong walls")

# %% [markdown]
# ## Step 2: margins (10 minutes)
#
# A decision's *margin* under $c$ is the least $v \cdot c / |c|$ over its walls. It is positive when
# the decision is the only optimum, zero at a tie, and negative when another is better.


# %% tags=["answer"]
def margins(V, c):
    """(T,): each decision's margin, for walls V (T, k, n) and a c (n,) that is not zero."""
    # BEGIN SOLUTION
    return (V @ c).min(axis=1) / np.linalg.norm(c)
    # END SOLUTION


# %% tags=["visible"] points=1
V = np.array([[[0.8, -0.6], [1, 0]], [[-0.8, 0.6], [0, 1]]])
assert_allclose(margins(V, np.array([1.0, 0.0])), [0.8, -0.8])

# %% tags=["hidden"] points=1
rng = np.random.default_rng([seed, 2])
V, c = rng.standard_normal((20, 3, 4)), 9 * rng.standard_normal(4)
V /= np.linalg.norm(V, axis=2, keepdims=True)
expected = [min(v @ c for v in own) / (c @ c) ** 0.5 for own in V]
assert_allclose(margins(V, c), expected, atol=1e-9)

# %% [markdown]
# ## Step 3: count what is explained (10 minutes)
#
# The natural estimate is the $c$ that explains the most decisions. Count those whose margin
# *exceeds* $\gamma$. The example after the checks shows why the inequality must be strict.


# %% tags=["answer"]
def explained(V, c, gamma=0.0):
    """How many decisions have a margin above gamma."""
    # BEGIN SOLUTION
    return int(np.sum(margins(V, c) > gamma))
    # END SOLUTION


# %% tags=["visible"] points=1
V = np.array([[[0.8, -0.6], [1, 0]], [[-0.8, 0.6], [0, 1]]])
assert explained(V, np.array([1.0, 0.0])) == 1
assert explained(V, np.array([1.0, 0.0]), 0.9) == 0

# %% tags=["hidden"] points=1
rng = np.random.default_rng([seed, 3])
inside, tied, outside = rng.integers(3, 30, 3)
kinds = np.array([[[0.6, 0.8], [0.8, 0.6]], [[0.6, 0.8], [0, 1]], [[1, 0], [-0.6, 0.8]]])
V, c = np.repeat(kinds, [inside, tied, outside], axis=0), np.array([4.0, 0.0])
counts = [explained(V, c), explained(V, c, 0.7), explained(V, c, -0.1)]
assert counts == [inside, 0, inside + tied], "ties, or the length of c"

# %%
rng = np.random.default_rng(seed)
truth = np.append(rng.uniform(1, 1.5, 3), 0.4)
prices, x = market(truth, 0.3, rng)
V = walls(prices, x)
for name, c in ("The truth", truth), ("Dislike the last item", np.array([0.0, 0, 0, -1])):
    print(f"{name}: {explained(V, c, -1e-9)} with ties, {explained(V, c)} without, of {len(x)}")

# %% [markdown]
# ## Step 4: a convex loss (15 minutes)
#
# A count is hard to maximise, so a popular substitute is the *suboptimality loss*: how much more
# the shoppers could have had, if their objective were $c$. It is convex in $c$:
#
# $$\ell(c) = \frac1T \sum_t \Big( \max_{x' \text{ feasible at } t} c \cdot x'
#   - c \cdot x_t \Big).$$
#
# Find the maximum yourself, without a solver. Do not rescale $c$, which may have any signs.


# %% tags=["answer"]
def suboptimality(prices, x, c):
    """The mean loss of c (n,), over prices and decisions of shape (T, n)."""
    # BEGIN SOLUTION
    return np.mean((c / prices).max(axis=1, initial=0) - x @ c)
    # END SOLUTION


# %% tags=["visible"] points=1
prices, x = np.array([[1.0, 2.0], [2.0, 1.0]]), np.array([[1.0, 0.0], [0.5, 0.0]])
assert_allclose(suboptimality(prices, x, np.array([1.0, 1.0])), 0.25)

# %% tags=["hidden"] points=2
rng = np.random.default_rng([seed, 4])
prices, x = market(rng.uniform(1, 2, 4), 0.5, rng, T=50)
for c in rng.uniform(1, 3, 4), rng.uniform(1, 3, 4) * [1, -1, 1, -1], -rng.uniform(1, 3, 4):
    expected = np.mean((shop(prices, c) - x) @ c)
    assert_allclose(suboptimality(prices, x, c), expected, err_msg=f"signs {np.sign(c)}")

# %% [markdown]
# With two items we can draw both criteria. Here 35 % of the shoppers follow a rival objective. The
# count peaks at the truth, but the loss is pulled towards the rival.

# %%
rng = np.random.default_rng(seed)
truth, rival = rng.uniform(0.45, 0.55), 1.3  # as angles
prices, x = market([np.cos(truth), np.sin(truth)], 0.35, rng, [np.cos(rival), np.sin(rival)])
angles, V = np.linspace(0.05, 1.5, 200), walls(prices, x)
circle = np.column_stack([np.cos(angles), np.sin(angles)])
figure, axes = plt.subplots(2, sharex=True)
axes[0].plot(angles, [explained(V, c) for c in circle])
axes[1].plot(angles, [suboptimality(prices, x, c) for c in circle])
for panel, name in zip(axes, ["Explained", "Loss"], strict=True):
    panel.axvline(truth, color="black", linestyle=":", label="Truth")
    panel.set(ylabel=name)
axes[1].set(xlabel="Angle of c")
axes[0].legend()
plt.show()

# %% [markdown]
# ## Step 5: smooth the count (15 minutes)
#
# The count is flat almost everywhere, so it gives a climber no slope. Soften each wall with the
# sigmoid $s(z) = 1 / (1 + e^{-z})$, at a temperature $\tau$:
#
# $$F(c) = \sum_t \log\Big(\varepsilon + \prod_{v \in V_t} s\big(v \cdot c / (\tau |c|)\big)\Big).$$
#
# The floor $\varepsilon > 0$ caps what one corrupted decision can cost. As $\tau$ falls, $F$ tends
# to an increasing linear function of the count. Give a finite answer down to $\tau = 10^{-6}$.


# %% tags=["answer"]
def smoothed(V, c, tau, epsilon):
    """F(c), for walls V (T, k, n)."""
    # BEGIN SOLUTION
    softly_inside = special.expit(V @ c / (tau * np.linalg.norm(c))).prod(axis=1)
    return np.log(epsilon + softly_inside).sum()
    # END SOLUTION


# %% tags=["visible"] points=1
V = np.array([[[0.8, -0.6], [1, 0]], [[-0.8, 0.6], [0, 1]]])
assert_allclose(smoothed(V, np.array([1.0, 0.0]), 1e-3, 0.1), np.log(1.1 * 0.1))
assert_allclose(smoothed(V, np.array([1.0, 0.0]), 1e9, 0.25), np.log(0.5 * 0.5))

# %% tags=["hidden"] points=2
rng = np.random.default_rng([seed, 5])
V, c = rng.standard_normal((400, 3, 4)), 5 * rng.standard_normal(4)
V /= np.linalg.norm(V, axis=2, keepdims=True)
for tau, epsilon in (0.3, 0.05), (0.02, 0.5), (1e-6, 1e-3):
    logs = -np.logaddexp(0, -V @ c / (tau * (c @ c) ** 0.5)).sum(axis=1)
    expected = np.logaddexp(np.log(epsilon), logs).sum()
    assert_allclose(smoothed(V, c, tau, epsilon), expected, rtol=1e-6, err_msg=f"tau = {tau}")

# %% [markdown]
# ## Step 6: the robust fit (20 minutes)
#
# Find an objective that strictly explains at least 95 % as many decisions as $c^*$ does. Expect
# four items that are all wanted, 300 decisions, and $\delta$ up to 0.3, either scattered or all
# following one rival. The hidden checks try five markets, and allow one miss.
#
# Any method will do, within a few seconds a fit. One that works: score a few hundred random
# directions by their count, and take the best three as starts. From each, climb $F$ with
# `optimize.minimize` and $\varepsilon = 0.1$, while $\tau$ falls from 0.03 to 0.003. Keep the end
# with the highest count.


# %% tags=["answer"]
def fit(V, rng):
    """An objective (n,) that explains as many decisions as you can find, for walls V (T, n, n)."""

    # BEGIN SOLUTION
    def count(c):
        return explained(V, c)

    def climb(c):
        for tau in 0.03, 0.01, 0.003:
            c = optimize.minimize(lambda c, tau: -smoothed(V, c, tau, 0.1), c, (tau,), tol=0.1).x
            c = c / np.linalg.norm(c)
        return c

    guesses = rng.dirichlet(np.ones(V.shape[2]), 300)
    return max(map(climb, sorted(guesses, key=count)[-3:]), key=count)
    # END SOLUTION


# %% tags=["visible"] points=1
rng = np.random.default_rng(1)  # one market for every class
truth = np.array([1.0, 1.5, 0.8, 1.2])
V = walls(*market(truth, 0.2, rng))
assert explained(V, fit(V, rng)) >= 0.95 * explained(V, truth) > 200

# %% tags=["hidden"] points=4
rng = np.random.default_rng([seed, 6])
misses = 0
for k in range(5):
    truth = np.roll(rng.uniform(0.9, 1.1, 4) * [2, 1, 1.6, 0.8], k)
    prices, x = market(truth, 0.3, rng, rival=truth**-3.0 if k > 1 else None)
    corners = np.concatenate([np.zeros((300, 1, 4)), np.eye(4) / prices[:, None]], axis=1)
    gaps = x[:, None] - corners
    gaps = gaps[np.abs(gaps).max(axis=2) > 1e-6].reshape(300, 4, 4)
    found = np.asarray(fit(gaps / np.linalg.norm(gaps, axis=2, keepdims=True), rng))
    ours, theirs = (np.all(gaps @ c > 0, axis=1).sum() for c in (truth, found))
    misses += theirs < 0.95 * ours
assert misses <= 1, f"{misses} of 5 fits explain too few"

# %% [markdown]
# ## Step 7: the middle of what fits (20 minutes)
#
# Many objectives explain the same decisions, and a search may stop at the edge of that region. Move
# to the direction whose *least* margin over those decisions is largest, to within 1 %.
#
# A sphere is not convex, but the scale of $c$ is free. So fix the least $v \cdot c$ at 1 instead,
# and make $c$ as short as you can. That is the quadratic program of a support vector machine, and
# `optimize.minimize` solves it with `method="SLSQP"`. Give it the gradients.


# %% tags=["answer"]
def centre(V):
    """The unit c (n,) with the largest least margin. Some c explains all of V (T, k, n)."""
    # BEGIN SOLUTION
    rows = V.reshape(-1, V.shape[2])
    outside = {"type": "ineq", "fun": lambda c: rows @ c - 1, "jac": lambda c: rows}
    shortest = optimize.minimize(
        lambda c: (c @ c / 2, c), rows.mean(axis=0), jac=True, constraints=outside, method="SLSQP"
    ).x
    return shortest / np.linalg.norm(shortest)
    # END SOLUTION


# %% tags=["visible"] points=1
V = np.array([[[1.0, 0.0], [0.0, 1.0]], [[1.0, 0.0], [0.8, 0.6]]])
assert_allclose(centre(V), [0.5**0.5, 0.5**0.5], atol=0.01)

# %% tags=["hidden"] points=3
rng = np.random.default_rng([seed, 7])
for n, best in (3, 0.6), (4, 0.3), (5, 0.1):
    # n walls evenly around the first axis pin the centre there. The others are further away.
    around = np.linalg.svd(np.ones((1, n)))[2][1:].T
    sideways = np.vstack([around, around[0] + rng.normal(0, 0.5, (5 * n, n - 1))])
    sideways /= np.linalg.norm(sideways, axis=1, keepdims=True)
    depth = np.append(np.full(n, best), rng.uniform(best + 0.05, 0.9, 5 * n))
    rows = np.column_stack([depth, sideways * np.sqrt(1 - depth**2)[:, None]])
    rows = rng.permutation(rows) @ np.linalg.qr(rng.standard_normal((n, n)))[0]
    found = np.asarray(centre(rows.reshape(6, n, n).copy()))
    assert abs(np.linalg.norm(found) - 1) < 1e-6, "not at unit length"
    assert (rows @ found).min() > 0.985 * best, "a larger margin exists"

# %% [markdown]
# Judge an estimate by the decisions that it makes at new prices. Then see how many decisions the
# truth itself explains as the margin $\gamma$ grows.

# %%
rng = np.random.default_rng(seed)
truth = rng.uniform(0.8, 2, 4)
prices, x = market(truth, 0.3, rng, rival=1 / truth**3)
V, fresh = walls(prices, x), np.exp(rng.normal(0, 0.5, (5000, 4)))
found = fit(V, rng)
estimates = {"Mean decision": x.mean(axis=0), "Your fit": found}
estimates["Its centre"] = centre(V[margins(V, found) > 0])
for name, c in estimates.items():
    print(f"{name}: {np.isclose(shop(fresh, c), shop(fresh, truth)).all(axis=1).mean():.1%}")
for gamma in 0, 0.001, 0.01, 0.1, len(x) ** -0.25:
    print(f"γ = {gamma:.3f}: the truth explains {explained(V, truth, gamma)} of {len(x)}")

# %% [markdown]
# ## Open question (10 minutes, 5 points)
#
# An error bound for this estimator suggests the margin $\gamma = T^{-1/4}$. Using the numbers
# above, what does a positive margin buy, what does this one cost, and which would you use? Then
# suppose that an adversary chooses the corrupted objectives. How large can $\delta$ be before no
# method can find $c^*$, and what should a program tell its user near that point?

# %% [markdown] tags=["open"] points=5
# **Your answer**
#
# BEGIN SOLUTION
# - (1 point) Any positive margin excludes ties, and makes the count stable under small errors.
# - (2 points) Here the suggested margin is 0.24, and the truth keeps only a small part of its own
#   decisions, so the maximiser is drawn to wherever cones are wide. It shrinks far too slowly to
#   be of use. Prefer a strict count or a tiny margin, and then centre; or choose the margin on
#   held-out decisions. One of the points is for evidence.
# - (1 point) At one half: with a single rival, the two camps can swap roles and give the same data.
# - (1 point) It should look for a rival among the unexplained decisions, and warn when that comes
#   close. Only the decisions on which the two differ are evidence.
# END SOLUTION
