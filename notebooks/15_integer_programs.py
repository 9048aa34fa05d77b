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
# # What does a decision say when the items are whole? (beyond the paper)
#
# A hiker takes a stove or leaves it, and a voter backs a project or does not. Such a decision
# solves an *integer program*: a linear program in which the quantities must be whole numbers. It
# usually leaves part of the budget unspent, which a [linear program](02_model.ipynb) reads as
# "nothing else was worth having". The truth may be "nothing else fitted".
#
# We shall see that the decision still confines the objective to a cone. That cone can have too many
# facets to list, so we learn to sample from it by asking a solver. You need the
# [Gibbs sampler](05_posterior_sampling.ipynb), and for one fit
# [the Gaussian family](14_gaussian_family.ipynb).

# %% tags=["parameters"]
T = 400  # small: 100
draws = None  # small: 30
seed = 0
figures = ""

# %%
import sys
from pathlib import Path

# The book's drawing code and baselines are in notebooks/helpers, wherever this was opened.
sys.path += [str(folder / "notebooks") for folder in (Path.cwd(), *Path.cwd().parents)]

# %%
import warnings
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.special import ndtr, ndtri

import siolib as sio
from helpers import plots
from helpers.chains import az, rank_plot
from helpers.drawings import integer as drawings
from helpers.tables import save_table
from siolib.base.arrays import unit

warnings.showwarning = lambda message, *_: print(f"Warning: {message}")
rng, quiet = np.random.default_rng(seed), {"seed": seed, "progress": False}

# %% [markdown]
# ## Two items, by brute force
#
# A pie costs 4 and a cake costs 7, and there is 19.5 to spend. List everything that can be bought.
# A solver then needs one line: it tries them all. Which decisions does it ever make?

# %%
prices, budget = np.array([4, 7]), 19.5
points = np.array([x for x in product(range(5), range(3)) if prices @ x <= budget])


def solve(c):
    return points[np.argmax(c @ points.T, axis=-1)]


objectives = rng.standard_normal((100_000, 2))
corners = np.unique(solve(objectives), axis=0)
print(len(points), "feasible points, of which these occur:", corners.tolist())

# %% jupyter={"source_hidden": true} tags=["drawing"]
program = sio.LinearPrograms.budget(prices, budget, integrality=1)
plots.show(drawings.hull(sio.Decisions(program, corners), points, prices, budget), figures, "hull")

# %% [markdown]
# The dots are the feasible points, and the dashed line is the budget. The grey polygon is the
# smallest convex set around the dots, which is called the *integer hull*. A linear objective is
# highest at a vertex of it. So an integer program is a linear program after all, over the hull, and
# each vertex has its cone, drawn in colour. On the right, the five cones fill the circle of
# objectives.
#
# Two things are new. The hull's facets are not the constraints that we wrote down: no decision
# lies on the budget line. And a feasible point such as $(2, 1)$ lies between others, so that no
# objective makes it the one best choice. siolib names such a decision, and refuses it.

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the five vertices all leave money unspent, and siolib's solver agrees with ours.
assert corners.tolist() == [[0, 0], [0, 2], [1, 2], [3, 1], [4, 0]]
assert np.all(corners @ prices < budget)
assert np.array_equal(program.solve(objectives[:1000]), solve(objectives[:1000]))

# %% [markdown]
# ## A solver finds the facets
#
# With 24 yes-or-no items there are millions of feasible points, and nobody knows the hull's facets.
# But the decision $x$ is optimal under $c$ exactly when no feasible $y$ beats it:
#
# $$c \cdot (x - y) \ge 0 \quad \text{for every feasible } y.$$
#
# Each such inequality is called a *cut*. To test a $c$, solve with it. If the answer $y$ beats $x$,
# then $c$ is outside the cone, and we have learnt a cut that excludes it. The cuts found so far
# make a *pool*, whose cone holds the true one.
#
# That gives a sampler for a normal $c$ within the cone. Move each coordinate in turn within the
# pool's cone, as a Gibbs sampler would, and then solve once. If $x$ is still optimal, keep the
# move. Otherwise *reject* it ("refused", in the code): go back, and add the cut.


# %%
def move(c, i, pool):
    """Draw coordinate i of a standard normal c afresh, so that pool @ c >= 0 still holds."""
    low, high = -np.inf, np.inf
    for cut in pool:
        others = cut @ c - cut[i] * c[i]  # the cut says that cut[i] * c[i] + others >= 0
        if cut[i] > 0:
            low = max(low, -others / cut[i])
        elif cut[i] < 0:
            high = min(high, -others / cut[i])
    c[i] = ndtri(rng.uniform(ndtr(low), ndtr(high)))


# %% tags=["nbval-ignore-output"]
def sample_in_cone(x, c, sweeps):
    pool, kept, refused = [], [], {}
    for sweep in range(sweeps):
        new = c.copy()
        for i in rng.permutation(len(x)):
            move(new, i, pool)
        cut = x - solve(new)
        if cut @ new >= 0:
            c = new
        else:
            pool.append(cut)
            refused[sweep + 1] = new
        kept.append(c)
    return np.array(kept), refused, np.array(pool)


x = np.array([3, 1])
kept, refused, pool = sample_in_cone(x, np.array([1.0, 1.5]), 2000)
print(f"Of 2,000 sweeps, only {list(refused)} were refused. The cuts: {pool.tolist()}")
plots.show(drawings.cuts(pool, kept, np.array(list(refused.values()))), figures, "cuts")

# %% [markdown]
# Each rejection drew one line, and after a few the pool had both facets of the cone. Why are the
# draws right?
#
# **For a fixed pool, each step is exact.** The order of the coordinates is random, so a sweep is
# reversible under the normal law within the pool's cone. Our target is that same law, cut down to a
# smaller cone. Metropolis's rule for such a proposal is to accept it exactly when it lands in the
# smaller cone, which is what we did. So the pool need not be complete, and a poor one only wastes
# moves.
#
# **But the pool is not fixed.** It depends on the chain's own past, which makes this *adaptive
# MCMC*. An adaptive chain can converge to the wrong law, even though each of its steps would be
# exact by itself ([Roberts and Rosenthal, 2007](../docs/notation.md#bibliography)). Ours is sound
# because the pool stops growing. A rejected point obeyed all the old cuts, so each rejection adds a
# new one, and there are only finitely many feasible points to supply them. After the last, we have
# an ordinary Markov chain, and the earlier sweeps are just more warm-up. siolib also caps each
# pool, at 512 cuts.
#
# Here are the draws' means, beside those of *plain rejection*: draw objectives freely, and keep
# those that lead to this decision.

# %% tags=["nbval-ignore-output"]
by_rejection = objectives[np.all(solve(objectives) == x, axis=1)]
means = {"By cuts": kept.mean(axis=0), "By rejection": by_rejection.mean(axis=0)}
pd.DataFrame(means, ["c1", "c2"]).round(2)

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the pool has both facets and no cut twice, and the two samples agree.
assert {(2, -1), (-1, 1)} <= set(map(tuple, pool))
assert len(np.unique(pool, axis=0)) == len(pool) < 10
assert np.allclose(*means.values(), atol=0.15)

# %% [markdown]
# ## Does it matter?
#
# Let 400 hikers each pack some of eight things, with their own weights and limits. Their objectives
# follow the paper's model. With `integrality=1`, siolib's sampler gives each hidden objective the
# move above.

# %% tags=["nbval-ignore-output"]
truth = unit(np.linspace(1, 0, 8))
weights, limits = rng.uniform(1, 4, (T, 8)), rng.uniform(4, 12, T)
whole = sio.LinearPrograms.budget(weights, limits, upper=1, integrality=1)
data, _ = sio.paper.simulate(whole, truth, kappa=20, seed=seed)
post = sio.fit_posterior(data, family="vmf", draws=draws, **quiet)
az.summary(post.to_arviz(), var_names=["mu", "kappa"])

# %%
plots.show(rank_plot(post.to_arviz(), ["kappa"]))

# %% [markdown]
# The chains agree. They put $\kappa$ near 24, about two posterior standard deviations above the
# true 20. Before we compare $\mu$ with the truth, we make two more fits of the same decisions.
#
# - The default fit uses the solver in the same way, to collect cuts until it seldom finds a new
#   one. Expectation propagation then takes them as the cone's facets.
# - The *relaxation* is the same program with divisible items. It is what we would fit if we
#   overlooked that they are whole.

# %% tags=["nbval-ignore-output"]
default = sio.fit_posterior(data, draws=draws, **quiet)
divisible = sio.LinearPrograms.budget(weights, limits, upper=1, integrality=0)
relaxed = sio.fit_posterior(sio.Decisions(divisible, data.x), family="vmf", draws=draws, **quiet)
directions = {
    "Whole items, vMF": post.draws["mu"],
    "Whole items, default": unit(default.draws["intercept"]),
    "Relaxation, vMF": relaxed.draws["mu"],
}
directions = {name: np.vstack(own) for name, own in directions.items()}
plots.show(drawings.estimates(truth, directions), figures, "relaxation")

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: the fits converge, and only those with whole items are near the truth.
found = {name: pd.DataFrame(own).agg(["mean", "std"]).T for name, own in directions.items()}
table = pd.concat(found, names=["fit", "item"]).rename(columns={"std": "se"})
save_table(table, figures, "estimates")
exact, quick, wrong = (np.abs(own["mean"] - truth) / own["std"] for own in found.values())
assert np.sum(np.quantile(directions["Relaxation, vMF"], 0.95, axis=0) < 0) >= 3
if draws is None:
    assert all(fit.converged for fit in (post, default, relaxed))
    assert max(exact.max(), quick.max()) < 3.5 < wrong.mean()

# %% [markdown]
# Both fits with whole items find the true direction. The relaxation believes that whatever was left
# at home was disliked. It is confident and wrong: it finds a negative value for things that hikers
# would gladly take if they had the room.

# %% [markdown]
# ## Your own solver
#
# The sampler asked only for optima, so any function that finds them will do. A manager gives three
# jobs to three of four workers each day, and one worker is away. An item is a pair of a worker and
# a job, and an *instance* is what the solver must know of the day.


# %%
def assign(c, away):
    values, x = c.reshape(4, 3), np.zeros((4, 3))
    present = np.delete(np.arange(4), away)
    workers, jobs = linear_sum_assignment(values[present], maximize=True)
    x[present[workers], jobs] = 1
    return x.ravel()


pairs = [f"{worker} on job {job}" for worker in "ABCD" for job in "123"]
days = sio.SolverPrograms(assign, rng.integers(4, size=T), items=pairs)
skill = np.zeros(12)
skill[pairs.index("A on job 2")] = 1.5
rota = sio.Decisions(days, days.solve(rng.normal(skill, 1, (T, 12))))

# %% [markdown]
# `fit_posterior(rota)` would call `assign` up to a few thousand times for each day. If that is too
# slow, `fit_moments` needs about a hundred calls. It simulates decisions, and shifts the mean
# objective until they hold as much of each item as the real ones do, which is the *method of
# simulated moments*. Its largest estimate is the one special skill. Adding a number to all of one
# worker's pairs, or to all of one job's, changes no assignment, so the fit removes those averages.
# That turns the true 1.5 into 0.75, and the 0 of another worker on another job into 0.125.

# %% tags=["nbval-ignore-output"]
found = sio.fit_moments(rota, **quiet).summary()
found.sort_values("estimate").tail(3).round(2)

# %% jupyter={"source_hidden": true} tags=["check"]
# Check: it finds the one special skill.
assert found["estimate"][pairs].idxmax() == "A on job 2"

# %% [markdown]
# ## The answer, and its limits
#
# A decision about whole items says that the objective lies in a cone of the integer hull. A solver
# can stand in for that cone's facets, and the sampler still converges to the exact posterior. The
# case studies use this on [ballots](case_studies/7_ballots.ipynb), and go on to
# [rankings](case_studies/6_sushi.ipynb) and [routes](case_studies/8_taxis.ipynb).
# [The manual](../docs/models.md) has the interface.
#
# - The posterior needs a solver that takes microseconds. A general integer program takes
#   milliseconds, and is then a job for `fit_moments`, whose intervals are only approximate.
# - The solver must be exact. A heuristic's cones are not those of any program.
# - A linear objective never picks a point between two others. If people often do, they like
#   variety, and the model is wrong.
#
# ## Exercises
#
# ### Exercise 1: a cone by hand
#
# Someone buys one pie and two cakes. Which two neighbours on the hull give the facets of that cone?
# Could this person like a pie more than a cake?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The neighbours are $(0, 2)$ and $(3, 1)$. The first gives $c_1 \ge 0$, and the second gives
# $c_2 \ge 2 c_1$. So no: a cake is worth at least two pies, though it costs less than two.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
by_hand = np.all(objectives @ np.array([[1, 0], [-2, 1]]).T >= 0, axis=1)
by_solver = np.all(solve(objectives) == [1, 2], axis=1)
print(f"Objectives in the cone: {by_hand.sum():,} by hand, and {by_solver.sum():,} by the solver.")
assert np.array_equal(by_hand, by_solver)

# %% [markdown]
# ### Exercise 2: why not plain rejection?
#
# Draw $c$ from a standard normal, and keep it if the decision is $(3, 1)$. That is exact, and needs
# no pool. How many solves does it take for each draw? What do you expect with 24 yes-or-no items?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The cone runs from 45 degrees to $\arctan 2 = 63.4$, which is a twentieth of the circle. So a draw
# takes about 20 solves. With 24 items there are millions of decisions, and a typical one may take
# as many. Staying near a point that is known to be inside avoids that search.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
solves, by_angle = len(objectives) / len(by_rejection), 360 / (63.4 - 45)
print(f"Solves for each draw: {solves:.1f} as counted, and {by_angle:.1f} by the angle.")
assert abs(solves - by_angle) < 1
