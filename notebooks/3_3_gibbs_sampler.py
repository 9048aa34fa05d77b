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
# # Can we draw from the posterior without computing any integral?
#
# Each of $T$ decisions says that its hidden objective $c_t$, a unit vector over $n$ items, lay in a
# [cone](2_model.ipynb) $\mathcal C_t$. The objectives have the von Mises-Fisher density
# $f(c) = C_n(\kappa) \exp(\eta \cdot c)$, where $\eta = \kappa \mu$ joins the mean direction $\mu$
# and the concentration $\kappa$. We want draws of $\theta = (\mu, \kappa)$ from the posterior.
#
# [Algorithm 3](3_2_posterior_sampling.ipynb) gets them by estimating the mass of every cone, and
# breaks down when the cones become too small to find. This chapter builds the sampler that siolib
# uses instead. From that chapter you need the Metropolis rule and detailed balance. We keep its
# prior, which is flat in $\mu$ and in $1 < \kappa < 10$, and the book's
# [notation](../docs/notation.md).

# %% tags=["parameters"]
T = 400  # full: 1000
kappa = 5.0
few = 5
many = 25
iterations = 200  # full: 1000
seed = 0
figures = ""

# %%
import warnings

import numpy as np
import pandas as pd
from scipy.special import ive, ndtr, ndtri

import siolib as sio
from helpers import plots
from helpers.formulas import vmf_log_density
from siolib import vmf
from siolib.base.arrays import unit

warnings.simplefilter("ignore", FutureWarning)  # ArviZ 0.23 announces 1.0
warnings.simplefilter("ignore", sio.SiolibWarning)  # we read the diagnostics ourselves
import arviz as az

rng, norm = np.random.default_rng([seed, 1]), np.linalg.norm
settings = {"kappa_bounds": (1, 10), "chains": 4, "seed": seed}

# %% [markdown]
# ## The idea: guess what is hidden
#
# If we could see the objectives, learning $\theta$ would be easy: $\mu$ would be near their
# average. If we knew $\theta$, guessing an objective would be easy: it is a draw from $f$ that lies
# in its cone. We know neither, so we take turns.
#
# To see why that is allowed, treat the objectives as $T$ more unknowns. Given the decisions, all
# the unknowns have the joint density
#
# $$p(\theta, c_1, \dots, c_T) \;\propto\;
#   P_0(\theta) \prod_{t=1}^T f(c_t;\, \theta)\; \mathbf 1[c_t \in \mathcal C_t],$$
#
# where $P_0$ is the prior, and $\mathbf 1[\cdot]$ is 1 if its condition holds and 0 if not. There
# is no integral here. Yet integrating each $c_t$ away gives back the masses of the cones, and so
# the posterior. Hence we may draw everything, and simply ignore the $c_t$. Adding unknowns to make
# a problem easier is called *data augmentation*
# ([Tanner and Wong, 1987](../docs/bibliography.md)).
#
# A *Gibbs step* redraws some of the unknowns from their law given all the others. If the state was
# a draw from $p$ before the step, it still is one afterwards. The same is true of a Metropolis step
# on that conditional law. One round of steps over all the unknowns is a *sweep*:
#
# 1. Given $\theta$, move each $c_t$ within its cone.
# 2. Given the $c_t$, draw $\kappa$ and then $\mu$.
#
# The second half is the easier one, so we start there.
#
# ## The parameters, given the objectives
#
# Multiply the $T$ densities. The objectives enter only through their sum, $S = \sum_t c_t$:
#
# $$p(\mu, \kappa \mid S) \;\propto\; C_n(\kappa)^T \exp(\kappa\, \mu \cdot S).$$
#
# As a function of $\mu$, this is itself a von Mises-Fisher (vMF) density, with the direction
# $S / |S|$ and the concentration $\kappa |S|$. So its integral over $\mu$ is $1 / C_n(\kappa |S|)$,
# and
#
# $$p(\kappa \mid S) \propto \frac{C_n(\kappa)^T}{C_n(\kappa |S|)}, \qquad
#   \mu \mid \kappa, S \;\sim\; \mathrm{vMF}\big(S / |S|,\; \kappa |S|\big).$$
#
# The first is a law of one number, which we can draw from a fine grid. For the second there is a
# standard routine. The constant is $C_n(\kappa) = \kappa^\nu / ((2\pi)^{n/2} I_\nu(\kappa))$, where
# $I_\nu$ is the Bessel function of order $\nu = n/2 - 1$. SciPy's `ive` gives
# $I_\nu(\kappa)\, e^{-\kappa}$, which does not overflow.


# %%
def log_C(n, kappa):
    nu = n / 2 - 1
    return nu * np.log(kappa) - n / 2 * np.log(2 * np.pi) - np.log(ive(nu, kappa)) - kappa


def from_grid(grid, log_density, rng, size=None):
    """Points of an even grid, drawn in proportion to the density."""
    total = np.exp(log_density - log_density.max()).cumsum()
    return grid[np.searchsorted(total, total[-1] * rng.random(size))]


def draw_parameters(c, rng):
    (T, n), S, grid = c.shape, c.sum(axis=0), np.arange(1.025, 10, 0.05)
    kappa = from_grid(grid, T * log_C(n, grid) - log_C(n, grid * norm(S)), rng)
    return vmf.sample(rng, unit(S), kappa * norm(S), 1)[0], kappa


# %% [markdown]
# ## The objectives, given the parameters
#
# We could draw from $f$ until a draw lands in the cone, but with many items that takes as long as
# finding the cone with uniform points. It is better to start inside, and never leave.
#
# ### Coordinates in which the cone is simple
#
# Take one budget row, $a \cdot x \le b$ with $0 \le x \le 1$. A decision's cone is made of the
# non-negative mixes of the outward normals of its active constraints. We put those normals in the
# rows $g_1, \dots, g_n$ of a matrix $G$, and call them the cone's *edges*. (They are not the edges
# of the feasible set, which were the rows of $V$ in the chapter on the model.) So
#
# $$\mathcal C = \{\lambda_1 g_1 + \dots + \lambda_n g_n : \lambda \ge 0\}.$$
#
# An item that is bought in full gives the edge $e_i$, its own axis. One that is not bought gives
# $-e_i$. If the budget runs out, one item is bought in part, and in its place stands the row's
# normal $a$. In terms of the *multipliers* $\lambda$, staying in the cone means only that no
# $\lambda_j$ goes below zero.


# %%
def edges(a, x):
    G = np.diag(np.where(x > 0.5, 1.0, -1.0))
    G[(x > 1e-9) & (x < 1 - 1e-9)] = a  # the item that is bought in part, if there is one
    return G


edges(a=[1, 2], x=np.array([1, 0.75]))

# %% [markdown]
# ### The lift that makes the law normal
#
# We would like to move along an edge, but a straight step leaves the sphere. So we leave it on
# purpose. Give $c$ a random length $r$, independent of it, and work with $z = r c$. A cone does not
# care about length, so $z$ is in the cone exactly when $c$ is, and $c = z / |z|$ can be had back at
# any time. This is data augmentation again, and the law of $r$ is ours to choose. We choose
#
# $$q(r) \propto r^{n-1} \exp(\rho r - s r^2 / 2), \qquad s = \rho + n - 1,$$
#
# where $\rho = \kappa\, I_{n/2}(\kappa) / I_{n/2-1}(\kappa)$ is the mean of $\eta \cdot c$ under
# $f$. This $s$ puts the peak of $q$ at $r = 1$, so $z$ stays near the sphere.
#
# Any $\rho$ and any positive $s$ would give a correct sampler, and we shall see that these keep its
# correction small. The sphere of radius $r$ has $r^{n-1}$ times the area of the unit sphere, so the
# density of $z$ is $f(c)\, q(r) / r^{n-1}$, and the powers of $r$ cancel. What is left, up to a
# constant, can be split in two by using $\eta \cdot z = r\, \eta \cdot c$:
#
# $$\log p(z) = \eta \cdot c + \rho r - \frac{s r^2}{2}
#   = \underbrace{\eta \cdot z - \frac{s |z|^2}{2}}_{\text{normal}}
#   + \underbrace{(\eta \cdot c - \rho)(1 - r)}_{\log w(z)} + \rho.$$
#
# The first part is the log density of a normal vector, with the mean $\eta / s$ and the variance
# $1 / s$ in each coordinate. The second is a product of two numbers that both hover round zero,
# since $\rho$ is the mean of $\eta \cdot c$ and $r$ is near 1. So $z$ is *a normal vector held in
# the cone, times a weight $w$ that is near 1*.


# %%
def lift(c, eta, rng):
    """z = r c for each row of c, with ρ and s."""
    n, kappa, r = len(eta), norm(eta), np.arange(0.0025, 5, 0.005)
    rho = kappa * ive(n / 2, kappa) / ive(n / 2 - 1, kappa)
    s = rho + n - 1
    log_q = (n - 1) * np.log(r) + rho * r - s * r**2 / 2
    return from_grid(r, log_q, rng, (len(c), 1)) * c, rho, s


def log_w(z, eta, rho):
    r = norm(z, axis=1)
    return (z @ eta / r - rho) * (1 - r)


# %% [markdown]
# ### A step along an edge
#
# Forget $w$ for a moment, and move from $z$ to $z' = z + h g_j$. That adds $h$ to $\lambda_j$, and
# leaves the other multipliers alone. A normal law is normal along any line, and completing the
# square in $h$ gives
#
# $$h \sim N\Big(\frac{g_j \cdot (\eta / s - z)}{|g_j|^2},\; \frac{1}{s\, |g_j|^2}\Big),
#   \qquad \text{cut off to } h \ge -\lambda_j.$$
#
# A normal with one tail cut off is a *truncated normal*. To draw it, pick a uniform share of the
# probability that lies above the cut, and find the point that has that much above it. `ndtr` is the
# standard normal distribution function, and `ndtri` is its inverse.


# %%
def normal_above(low, mean, sd, rng):
    above = ndtr((mean - low) / sd) * (1 - rng.random(len(low)))
    return mean - sd * ndtri(above)


# %% [markdown]
# This would be an exact Gibbs step if $w$ were 1. To make up for $w$, treat $z'$ as a proposal, and
# accept it with the probability
#
# $$\min\{1,\; w(z') / w(z)\}.$$
#
# Detailed balance shows that this is exact. Write $Q$ for the truncated normal density on the line,
# so that our target there is $Q\, w$. The proposal $z'$ is a draw from $Q$, wherever on the line we
# stand. The flow from $z$ to $z'$ is the target at $z$, times $Q(z')$, times the chance of
# accepting. That is $Q(z)\, Q(z') \min\{w(z), w(z')\}$, which is the same in both directions.
#
# The code moves all $T$ objectives at once, along each one's first edge, then its second, and so
# on. `G` has the shape $(T, n, n)$, and `c` has the shape $(T, n)$.


# %%
def move_objectives(c, G, eta, rng, log_w=log_w):
    z, rho, s = lift(c, eta, rng)
    lam = np.linalg.solve(G.transpose(0, 2, 1), z[..., None])[..., 0]  # z = Σ λ_j g_j
    for j in range(len(eta)):
        g = G[:, j]
        g_g = np.sum(g * g, axis=1)
        mean, sd = np.sum(g * (eta / s - z), axis=1) / g_g, 1 / np.sqrt(s * g_g)
        proposal = z + normal_above(-lam[:, j], mean, sd, rng)[:, None] * g
        log_u = -rng.standard_exponential(len(z))  # the logs of uniform numbers
        accept = log_u <= log_w(proposal, eta, rho) - log_w(z, eta, rho)
        z[accept] = proposal[accept]
    return unit(z)


# %% [markdown]
# Let us watch it on the cone above, whose edges are $(1, 0)$ and $(1, 2)$, with $\mu$ at 50 degrees
# and $\kappa = 5$. We start 5,000 objectives at one point near an edge, and move each 25 times.

# %%
eta = 5 * np.array([np.cos(np.radians(50)), np.sin(np.radians(50))])
G = np.tile(edges([1, 2], np.array([1, 0.75])), (5000, 1, 1))
c = np.tile(unit(np.array([1, 0.05])), (5000, 1))
for _ in range(25):
    c = move_objectives(c, G, eta, rng)

# %% tags=["drawing"] jupyter={"source_hidden": true}
# The lifted objectives in their cone, and their directions against the density f.
z, rho, s = lift(c, eta, rng)
arc = np.linspace(0, np.arctan(2), 200)
target = np.exp(eta @ [np.cos(arc), np.sin(arc)])
ring = np.exp(1j * np.linspace(0, 2 * np.pi, 200))
figure, (left, right) = plots.panels(2, height=3.8)
left.fill([0, 3, 3, 1.5], [0, 0, 3, 3], color=plots.BLUE, alpha=0.08, linewidth=0)
left.plot(*z[:500].T, ".", markersize=2, label="z")
left.plot(ring.real, ring.imag, color="black", linewidth=0.8, label="Unit circle")
for k in (1, 2):
    around = complex(*eta / s) + k * ring / np.sqrt(s)
    name = "Normal law" if k == 1 else None
    left.plot(around.real, around.imag, "--", color=plots.ORANGE, label=name)
for name, end in (("$g_1$", (1, 0)), ("$g_2$", (1, 2))):
    left.annotate("", end, (0, 0), arrowprops={"arrowstyle": "->", "linewidth": 1.5})
    left.text(end[0] + 0.06, end[1] - 0.15, name)
left.set(aspect="equal", xlim=(-0.5, 2.6), ylim=(-0.4, 2.2), xlabel="$z_1$", ylabel="$z_2$")
left.legend(frameon=False, loc="upper right", markerscale=4)
angle = np.arctan2(c[:, 1], c[:, 0])
right.hist(np.degrees(angle), 20, density=True, alpha=0.6, label="After the moves")
height = target / target.mean() / np.degrees(arc[-1])
right.plot(np.degrees(arc), height, color="black", label="f, within the cone")
right.set(xlabel="Direction of c, in degrees", ylabel="Density")
right.legend(frameon=False)
plots.show(figure)

# %% tags=["check"] jupyter={"source_hidden": true}
# The moves stay in the cone and reach f. ρ is the mean of η·c, and log p(z) splits as stated.
assert 0 <= angle.min() < angle.max() <= arc[-1]
below = np.searchsorted(np.sort(angle), arc) / len(angle)
assert np.abs(below - target.cumsum() / target.sum()).max() < 0.035
assert abs(np.mean(vmf.sample(rng, unit(eta), 5, 20_000) @ eta) - rho) < 0.03
r = norm(z, axis=1)
assert np.allclose(c @ eta + rho * r, z @ eta + log_w(z, eta, rho) + rho)
assert np.median(np.abs(log_w(z, eta, rho))) < 0.2
assert np.isclose(log_C(2, 5.0) + 5, vmf_log_density(unit(eta), unit(eta), 5))

# %% [markdown]
# On the left, the lifted objectives fill the shaded cone much as a normal cloud would. The dashed
# circles are one and two standard deviations from $\eta / s$. On the right, their directions have
# forgotten the start, and follow $f$ cut down to the cone. We never needed the cone's mass.
#
# ## The whole sweep
#
# Put the two halves together. The lengths $r$ are dropped after the first half and drawn afresh in
# the next sweep, which matters because their law depends on $\kappa$.


# %%
def gibbs_sweep(c, mu, kappa, G, rng):
    c = move_objectives(c, G, kappa * mu, rng)
    mu, kappa = draw_parameters(c, rng)
    return c, mu, kappa


# %% [markdown]
# A chain starts with $\theta$ from the prior, and with any point inside each cone, such as the sum
# of its edges. We try it on 60 decisions over three items, from the paper's design (i), in which
# prices and budgets are uniform at random. The first 100 sweeps are the warm-up, and are dropped.

# %%
programs = sio.paper.design("i", 3, 60, seed=rng)
data, _ = sio.paper.simulate(programs, [3, 2, 1], kappa, seed=rng)
G = np.array([edges(A[0], x) for A, x in zip(programs.A_ub, data.x, strict=True)])

state, chain = (unit(G.sum(axis=1)), unit(rng.standard_normal(3)), rng.uniform(1, 10)), []
for _ in range(2100):
    state = gibbs_sweep(*state, G, rng)
    chain.append(np.append(state[1], state[2]))  # μ and κ
plain = pd.DataFrame(chain[100:], columns=["μ1", "μ2", "μ3", "κ"])

# %% [markdown]
# With `family="vmf"`, the paper's model, `sio.fit_posterior` is the compiled form of this sweep.
# It uses its random numbers differently, so the draws differ, but their law must be the same.

# %% tags=["nbval-ignore-output"]
post = sio.fit_posterior(data, family="vmf", draws=2000, progress=False, **settings)
fast = np.column_stack([post.draws["mu"].reshape(-1, 3), post.draws["kappa"].ravel()])
assert np.all(np.abs(plain.mean() - fast.mean(axis=0)) < 0.3 * fast.std(axis=0))
assert np.allclose(plain.std(), fast.std(axis=0), rtol=0.2, atol=0)
both = {"gibbs_sweep": plain, "fit_posterior": pd.DataFrame(fast, columns=plain.columns)}
pd.concat({name: draws.agg(["mean", "std"]) for name, draws in both.items()}).round(3)

# %% [markdown]
# ## Has a chain run for long enough?
#
# Any such chain is right in the long run, and we only ever have a short one. Two numbers help to
# judge it ([Vehtari and others, 2021](../docs/bibliography.md)).
#
# **$\hat R$, read "R-hat", asks whether chains agree.** Run several from different starts, and cut
# each in half, so that a drift counts as a disagreement too. $\hat R$ is roughly the standard
# deviation of all the draws together, divided by that within one piece. If every piece has explored
# the same ground, it is 1. We ask for at most 1.01.
#
# **The effective sample size, ESS, asks what the draws are worth.** Each draw resembles the one
# before it. If a chain takes about 20 sweeps to forget where it was, then 4,000 draws give a mean
# that is as precise as one from 200 independent draws, and the ESS is 200. The error of that mean
# is the posterior's standard deviation over $\sqrt{\text{ESS}}$. We ask for at least 400.
#
# The ArviZ package computes both. Here are three made-up sets of four chains, each of 1,000 draws.

# %% tags=["nbval-ignore-output"]
independent = rng.standard_normal((4, 1000))
made_up = {
    "Independent draws": independent,
    "Each value held for 20 steps": np.repeat(independent[:, :50], 20, axis=1),
    "One chain is elsewhere": independent + np.array([[0], [0], [0], [2]]),
}
verdicts = {name: {"R-hat": az.rhat(x), "ESS": az.ess(x)} for name, x in made_up.items()}
verdicts = pd.DataFrame(verdicts).T.astype(float)
verdicts.round(2)

# %% tags=["check"] jupyter={"source_hidden": true}
# The first set passes, the second is worth about a twentieth, and R-hat catches the third.
assert verdicts["R-hat"].iloc[0] <= 1.01 < 1.2 < verdicts["R-hat"].iloc[2]
assert verdicts["ESS"].iloc[0] > 3000
assert 80 < verdicts["ESS"].iloc[1] < 400

# %% [markdown]
# Only the first set passes both tests. By default, `fit_posterior` runs four chains until every
# parameter passes.
#
# ## The two samplers at size
#
# Now we give the same $T$ decisions to Algorithm 3 and to the Gibbs sampler, which the figures call
# siolib. The default sizes are small. At full size, whose figures are in this notebook's folder of
# `figures/`, we use as many decisions and iterations of Algorithm 3 as the paper does.
#
# We also score each estimate of the direction by its *value*, as the chapter of
# [tables](5_1_tables.ipynb) does. On fresh programs, decide as the estimate would, and take the
# worth of those decisions under the true $\mu$, as a share of the best possible. It is the column
# `value` below. For a yardstick we add an observer who sees the hidden objectives, and
# averages them.

# %%
market = np.random.default_rng(seed)


def diagnostics(post):
    r_hat, ess = az.rhat(post.to_arviz()), az.ess(post.to_arviz())
    return {
        "largest R-hat": max(float(r_hat[name].max()) for name in post.draws),
        "smallest ESS": round(min(float(ess[name].min()) for name in post.draws)),
    }


# %%
def experiment(n):
    """Fit both samplers to one simulated sample, draw their chains, and tabulate the result."""
    mu = market.standard_normal(n)
    mu *= np.sign(mu.max()) / norm(mu)  # something must be worth buying
    seen, fresh = (sio.paper.design("i", n, T, seed=market) for _ in range(2))
    data, hidden = sio.paper.simulate(seen, mu, kappa, seed=market)
    posts = {
        "Algorithm 3": sio.paper.algorithm3(data, iterations=iterations, **settings),
        "siolib": sio.fit_posterior(data, family="vmf", progress=False, **settings),
    }
    plots.show(plots.chains(posts, mu, kappa), figures, f"chains_for_{n}_items")
    estimates = {name: post.direction for name, post in posts.items()}
    estimates["Mean of the hidden c"] = hidden.mean(axis=0)
    value = pd.Series({name: np.sum(fresh.solve(c) @ mu) for name, c in estimates.items()})
    table = pd.DataFrame({name: diagnostics(post) for name, post in posts.items()}).T
    return posts, table.reindex(value.index).assign(value=value / np.sum(fresh.solve(mu) @ mu))


# %% [markdown]
# ### Five items

# %% tags=["nbval-ignore-output"]
posts, table = experiment(few)
table.round(3)

# %% [markdown]
# *Rehearsal.* See [the full experiment](../figures/3_3_gibbs_sampler/chains_for_5_items.png).

# %% tags=["check"] jupyter={"source_hidden": true}
# Both samplers are accurate, but only the Gibbs chains pass.
assert table.loc["siolib", "largest R-hat"] <= 1.01 < table.loc["Algorithm 3", "largest R-hat"]
assert table.loc["siolib", "smallest ESS"] >= 400 > table.loc["Algorithm 3", "smallest ESS"]
assert table["value"].min() > 0.95

# %% [markdown]
# Each colour is a chain. The upper panels follow $\kappa$, with the truth dashed, and the lower
# ones follow $\mu \cdot \mu^*$, which is 1 for a perfect direction. Both samplers find a good
# direction. But the random walk holds still for long stretches, so its draws are too few to give
# intervals. The Gibbs chains overlap, and ArviZ's own summary of them passes.

# %% tags=["nbval-ignore-output"]
az.summary(posts["siolib"].to_arviz(), round_to=3)

# %% [markdown]
# ### Twenty-five items

# %% tags=["nbval-ignore-output"]
posts, table = experiment(many)
print(next(note for note in posts["Algorithm 3"].notes if "Monte Carlo points" in note))
table.round(3)

# %% [markdown]
# *Rehearsal.* See [the full experiment](../figures/3_3_gibbs_sampler/chains_for_25_items.png).

# %% tags=["check"] jupyter={"source_hidden": true}
# siolib's chains pass, come close to the observer, and leave Algorithm 3 well behind.
value = table["value"]
assert table.loc["siolib", "largest R-hat"] <= 1.01
assert value["siolib"] > value["Mean of the hidden c"] - 50 / T
assert value["siolib"] > value["Algorithm 3"] + 0.1

# %% [markdown]
# The panels are laid out as before. Now Algorithm 3's directions are well short of the truth, and
# its message says why: it could not find most of the cones. The Gibbs sampler never has to look for
# a cone, since it is already inside. It comes close to the observer who sees every $c_t$.
#
# ## The answer, and its limits
#
# Yes. Treat the hidden objectives as unknowns. Lift each one off the sphere, move it along its
# cone's edges by truncated normal steps, and correct each step with the weight $w$. Then draw
# $\kappa$ and $\mu$ from the objectives' sum. With that, 25 items are no obstacle, and the
# decisions turn out to hold most of what the objectives would tell about the direction.
#
# - These are single samples. The chapter of [tables](5_1_tables.ipynb) has many, with standard
#   errors.
# - Passing diagnostics does not prove a sampler right. The comparison with
#   [quadrature](3_2_posterior_sampling.ipynb) does that for one case, and siolib's tests repeat it
#   for many.
# - `gibbs_sweep` needs exactly $n$ edges, which design (i) gives. A degenerate vertex has more.
#   siolib handles those, and any number of rows. It also draws $r$ and $\kappa$ without a grid, and
#   has further moves that make the chain forget faster. [The method](../docs/method.md) has them.
# - Taking turns is slow when cones are wide beside the spread of $c$, as with a large $\kappa$. The
#   guessed objectives then hold $\theta$ close to the value that produced them. When siolib finds a
#   chain slow, it adds a step that moves both together.
#
# ## Exercises
#
# ### Exercise 1: one step by hand
#
# The prices are $a = (1, 2, 2)$, the budget is 2, and the decision is $x = (1, 0.5, 0)$. Write down
# $G$, and the multipliers of $z = (3, 2, 1)$. How far can $z$ move backwards along the third edge?
# At the point where it must stop, what has happened to the shopper?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The edges are $(1, 0, 0)$, $(1, 2, 2)$ and $(0, 0, -1)$. The second coordinate of $z$ gives
# $\lambda_2 = 1$, and then $\lambda = (2, 1, 1)$. So $h \ge -1$, and the step must stop at
# $(3, 2, 2)$. There the third item is as good value for money as the second, and any further she
# would buy it instead.
#
# </details>

# %% tags=["solution"] jupyter={"source_hidden": true}
shop, x, point = sio.LinearPrograms([[1, 2, 2]], [2], bounds=(0, 1)), [1, 0.5, 0], [3, 2, 1]
rows = edges([1, 2, 2], np.array(x))
assert np.array_equal(rows, [[1, 0, 0], [1, 2, 2], [0, 0, -1]])
assert np.allclose(np.linalg.solve(rows.T, point), [2, 1, 1])
assert np.allclose(shop.solve(point - 0.99 * rows[2]), x)
assert np.allclose(shop.solve(point - 1.01 * rows[2]), [1, 0, 0.5])

# %% [markdown]
# ### Exercise 2: what the sum says about κ
#
# Find $p(\kappa \mid S)$ when there is only one objective. Then find it for two objectives that
# point in opposite directions. Explain both answers in words.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# With one objective, $|S| = 1$, and the ratio is $C_n(\kappa) / C_n(\kappa) = 1$. That is the
# prior again: while $\mu$ is unknown, one point says nothing about spread. With opposite
# objectives, $S = 0$, and the density is proportional to $C_n(\kappa)^2$, which falls as $\kappa$
# grows. Objectives that disagree so much speak for a wide law.
#
# </details>

# %% tags=["solution"] jupyter={"source_hidden": true}
alone = np.array([draw_parameters(np.eye(3)[:1], rng)[1] for _ in range(1000)])
assert np.allclose(np.histogram(alone, 3, (1, 10))[0] / 1000, 1 / 3, atol=0.07)
assert np.all(np.diff(2 * log_C(3, np.linspace(1, 10, 50))) < 0)

# %% [markdown]
# ### Exercise 3: is the weight needed?
#
# The hidden objectives that `sio.paper.simulate` returns are exact draws from $f$ within their
# cones, so a correct move must leave their law alone. Simulate 20,000 decisions over three items
# with $\kappa = 5$, apply `move_objectives` five times with the true $\eta$, and compare the mean
# of $\mu \cdot c$ before and after. Then pass a `log_w` that always returns zero, so that every
# proposal is accepted. What changes?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# With the weight, the mean stays where it was, up to chance. Without it, the mean falls: the
# directions of a normal vector are not quite von Mises-Fisher, and here they are more spread out.
# The weight is near 1, but it is not 1.
#
# </details>

# %% tags=["solution"] jupyter={"source_hidden": true}
programs, mu = sio.paper.design("i", 3, 20_000, seed=rng), unit(np.array([3.0, 2, 1]))
data, hidden = sio.paper.simulate(programs, mu, 5, seed=rng)
G = np.array([edges(A[0], x) for A, x in zip(programs.A_ub, data.x, strict=True)])
right = wrong = hidden
for _ in range(5):
    right = move_objectives(right, G, 5 * mu, rng)
    wrong = move_objectives(wrong, G, 5 * mu, rng, log_w=lambda *_: 0)
error = np.std((right - hidden) @ mu) / np.sqrt(len(hidden))
assert abs(np.mean((right - hidden) @ mu)) < 4 * error
assert np.mean((wrong - hidden) @ mu) < -4 * error

# %% [markdown]
# ## Notes on the paper
#
# - This sampler is siolib's, and is not in [Birge, Li and Sun](../docs/bibliography.md). It draws
#   from the same posterior as their Algorithm 3.
# - Their Table 1 shows the value falling at $n = 25$. Section 5.1 first puts the fall down to
#   approximate sampling, and that holds: an exact sampler removes most of it. Only then do the
#   authors wonder whether it also points to a difficulty that is intrinsic to the problem. Our runs
#   do not bear that out at this size.
# - The paper prints its measure as a relative gap, for which 0 is perfect, and tabulates numbers
#   near 100 %. Our value is one minus that gap, with the worths summed over programs before they
#   are divided. We score the posterior's mean direction, where the paper scores one draw.
# - Algorithm 3's step sizes, and its way of estimating the integrals, are our choices. A better
#   estimate would take it further than ours does.
