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
# # How fast does the posterior find the truth?
#
# Someone solves $T$ linear programs over $n$ items, $\max c \cdot x$, each with known constraints
# and a new hidden objective $c$. Objectives are unit vectors with the von Mises-Fisher density
# $C_n(\kappa) \exp(\kappa\, \mu \cdot c)$, where $\mu$ is the mean direction, $\kappa$ is the
# concentration, and $C_n$ makes the total one. We write both parameters as one vector,
# $\eta = \kappa \mu$, and the truth as $\eta^*$.
#
# The prior is flat in $\mu$ and in $1 < \kappa < \bar\kappa = 10$, and the *posterior* is that
# prior reweighted by the probability of the decisions $x$ that we saw. Section 3.2 of the paper
# bounds how fast it gathers round $\eta^*$. We measure what each bound is about, and compare.
#
# Programs have one budget, $a \cdot x \le b$, and $0 \le x \le 1$. They come from three *designs*:
#
# | Design | Each price in $a$ | The budget $b$ |
# |---|---|---|
# | (i) | uniform on $[1, 2]$ | uniform on $[1, n]$ |
# | (ii) | 1 or 2 | one of $1, \dots, n$ |
# | (iii) | 1 | one of $1, \dots, n$ |
#
# A figure after ± is one standard error, and so is a shaded band unless we say otherwise.

# %% tags=["parameters"]
points = 10  # full: 80
fresh = 200  # full: 1500
lengths = [100, 300, 1000]  # full: [100, 300, 1000, 3000]
trials = 4  # full: 30
sizes = [3, 5, 10]  # full: [3, 5, 10, 20]
repeats = 3  # full: 12
seed = 0  # full: 2026
figures = ""

# %%
import warnings

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ive

import siolib as sio
from siolib import plots, vmf
from siolib.arrays import unit
from siolib.experiments.layout import save_table
from siolib.experiments.repeats import repeat
from siolib.paper.distances import kl_divergence, total_variation

warnings.simplefilter("ignore", sio.SiolibWarning)  # we read the diagnostics ourselves
rng, norm, kappa_bar = np.random.default_rng(seed), np.linalg.norm, 10
settings = {"kappa_bounds": (1, kappa_bar), "progress": False}
truth = 5 * unit(np.array([5, 4, 3, 3.6, -2]))


def from_prior(count, n=5):
    return rng.uniform(1, kappa_bar, (count, 1)) * unit(rng.standard_normal((count, n)))


# %% [markdown]
# ## A distance that decisions can see
#
# In one program, $\eta$ gives each vertex $x$ a probability $P_\eta(x)$ of being the decision. The
# *total variation distance* is the share of that probability which must move to turn one law into
# the other, averaged over the design's programs:
#
# $$\mathrm{TV}(\eta, \eta') = \mathrm E\; \tfrac12 \sum_x |P_\eta(x) - P_{\eta'}(x)|.$$
#
# It is 0 when no number of decisions could tell them apart, and never exceeds 1. With two items, we
# can add up each vertex's probability on the circle of objectives.

# %%
angles = np.radians(np.arange(0.25, 360, 0.5))
circle = np.column_stack([np.cos(angles), np.sin(angles)])
small = sio.paper.design("i", 2, 10, seed=0)
solved = [small[t].solve(circle).round(9) for t in range(len(small))]
owners = [np.unique(x, axis=0, return_inverse=True) for x in solved]
leads_to = np.hstack([np.eye(len(vertices))[owner.ravel()] for vertices, owner in owners])


def law(eta):
    """The probability of each program in `small` with each of its vertices."""
    density = np.exp(eta @ circle.T)
    return density @ leads_to / density.sum(axis=-1, keepdims=True) / len(small)


# %% [markdown]
# With more items we must simulate. Comparing the frequencies in two samples would mistake their
# noise for distance, which matters most for the close laws that we care about. `total_variation`
# weights one sample by the ratio of the two densities. It gives a `lower` estimate, too low on
# average, an `upper` one, and their midpoint.

# %% tags=["nbval-ignore-output"]
first, second = np.array([4, 3]), np.array([4, 3.05])
exact = np.abs(law(first) - law(second)).sum() / 2
found = total_variation(small, first, second, draws=5000, seed=rng)
counts = rng.multinomial(5000 * len(small), [law(first), law(second)], (100, 2))
naive = np.abs(counts[:, 0] - counts[:, 1]).sum(axis=1).mean() / 2 / (5000 * len(small))
assert abs(found.value / exact - 1) < 0.05
assert naive > 1.3 * exact
print(f"On the circle {exact:.4f}; total_variation {found.value:.4f}; frequencies {naive:.4f}.")

# %% [markdown]
# ## Lemmas 7 and 11: close parameters make close decisions
#
# $C_n$ is built from the Bessel function $I_\nu$, with $\nu = n/2 - 1$. Lemma 7 says that, for
# any numbers $0 < x < y$ and $\nu > 0$,
#
# $$x - y \;\le\; \log \frac{I_\nu(x) / x^\nu}{I_\nu(y) / y^\nu} \;\le\; y - x.$$
#
# It holds, also at the $\nu = 0$ that two items need, and the upper bound could be 0.

# %%
x, y = np.sort(10 ** rng.uniform(-2, 3, (2, 10_000)), axis=0)
nu = np.array([0, 0.5, 1.5, 4, 11.5])[:, None]
log_ratio = np.log(ive(nu, x) / ive(nu, y)) + x - y - nu * np.log(x / y)  # ive is I / exp
assert np.all((x - y < log_ratio) & (log_ratio < 1e-12))

# %% [markdown]
# The *Kullback-Leibler divergence*, KL, is the mean log ratio of two densities. Decisions cannot
# diverge more than the objectives behind them, and Pinsker's inequality says that
# $\mathrm{TV} \le \sqrt{\mathrm{KL} / 2}$. With $d = |\eta - \eta'|$, Lemma 11 uses Lemma 7 to show
# $\mathrm{KL} \le 2d$, and so $\mathrm{TV} \le \sqrt d$.
#
# More is true. The curvature of KL in $\eta$ is the covariance of $c$, which is at most $1/n$ in
# every direction. So $\mathrm{KL} \le d^2 / 2n$, and $\mathrm{TV} \le d / (2 \sqrt n)$.

# %% tags=["nbval-ignore-output"]
largest = {}
for n in (2, 5, 25):
    one, other = from_prior(20_000, n), from_prior(20_000, n)
    kl, d = kl_divergence(one, other), norm(one - other, axis=1)
    largest[f"n = {n}"] = {"KL / 2d": max(kl / (2 * d)), "KL / (d² / 2n)": max(kl / d**2 * 2 * n)}
largest = pd.DataFrame(largest)
assert np.all(largest < 1)
assert np.all(largest.iloc[1] > 0.8)
largest.round(3)

# %% [markdown]
# The table has the largest ratios over random pairs. The distance must be the one between vectors
# $\kappa \mu$. The proof goes on to write it between pairs $(\mu, \kappa)$, for which the bound
# fails: at a large $\kappa$, a small turn across a tie changes most decisions.

# %%
either = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
one, other = unit(np.array([[1.1, 1], [1, 1.1]]))
found = total_variation(either, 1000 * one, 1000 * other, seed=rng)
assert found.lower > 2 * np.sqrt(norm(one - other))

# %% [markdown]
# Read with $\kappa \mu$, the argument stands. It then bounds the *packing number*,
# the most laws that can lie more than $\epsilon$ from each other in TV, by
# $(1 + 2 \bar\kappa / \epsilon^2)^n$. For two items we pack greedily. Each law of an
# $\epsilon$-packing is within $\epsilon / 2$ of a different member of a greedy
# $\epsilon / 2$-packing, so the two counts enclose the packing number of our 5,000 candidates.


# %% tags=["nbval-ignore-output"]
def packed(laws, epsilon):
    count = 0
    while len(laws):
        laws, count = laws[np.abs(laws - laws[0]).sum(axis=1) / 2 > epsilon], count + 1
    return count


laws, epsilons = law(from_prior(5000, 2)), pd.Index([0.4, 0.2, 0.1], name="ε")
packing = pd.DataFrame({"At least": [packed(laws, e) for e in epsilons]}, index=epsilons)
packing["At most"] = [packed(laws, e / 2) for e in epsilons]
packing["Lemma 11"] = np.round((1 + 2 * kappa_bar / epsilons**2) ** 2)
assert np.all(100 * packing["At most"] < packing["Lemma 11"])
packing.astype(int)

# %% [markdown]
# ## Lemma 12: the prior gives the truth a chance
#
# Equation (17) says that, for every $\epsilon$, the prior probability that decisions are within a
# KL of $\epsilon^2$ of the truth's is at least $(2 \epsilon^2 / \bar\kappa)^n$. The KL between
# objectives is larger, so using it gives a floor under that probability.

# %% tags=["nbval-ignore-output"]
kl = kl_divergence(truth, from_prior(200_000))
in_proof = 4 * kappa_bar * 5**0.5 * np.log(1000) / 1000**0.5  # Theorem 1's ε at T = 1000
epsilons = pd.Index([0.3, 0.5, 1, 2, 3, in_proof], name="ε")
mass = pd.DataFrame({"Floor": [np.mean(kl <= e**2) for e in epsilons]}, index=epsilons)
mass["Equation (17)"] = (2 * epsilons**2 / kappa_bar) ** 5
assert np.all(mass.loc[:2, "Floor"] > mass.loc[:2, "Equation (17)"])
assert np.all(mass.loc[3:, "Equation (17)"] > 1)
mass.rename("{:.3g}".format).map("{:.2g}".format)

# %% [markdown]
# The bound cannot hold for every $\epsilon$: beyond $\sqrt{\bar\kappa / 2}$ it asks for a
# probability above 1, as in the last row, which is the proof's $\epsilon$ at $T = 1000$. For a
# small $\epsilon$ it holds here with room to spare. That is the case that matters, since Theorem 1
# says something only when its $\epsilon$ is below $1/2$.
#
# ## Figure 3: do different parameters make different decisions?
#
# Lemma 11 has no converse in general, so the paper assumes one. Condition (3) is that some $M > 0$
# has, for every $\eta$ that the prior allows,
#
# $$\mathrm{TV}(\eta, \eta^*) \ge M\, |\eta - \eta^*|.$$
#
# Its Figure 3 plots one side against the other for $n = 5$. Random points would overstate $M$, so
# we walk downhill from the lowest ratio. The lowest of many noisy ratios is lucky, so we measure
# the end point again, on fresh programs.


# %%
def allowed(eta):
    return unit(eta) * np.clip(norm(eta, axis=-1, keepdims=True), 1, kappa_bar)


def ratio(programs, eta, rng):
    return total_variation(programs, eta, truth, draws=800, seed=rng).value / norm(eta - truth)


def downhill(programs, eta, rng):
    lowest = ratio(programs, eta, rng)
    for step in np.geomspace(3, 0.5, points):
        tried = allowed(eta + step * unit(rng.standard_normal(len(eta))))
        if (found := ratio(programs, tried, rng)) < lowest:
            eta, lowest = tried, found
    return eta


# %%
others = allowed(truth + np.linspace(0.05, 1, points)[:, None] * (from_prior(points) - truth))
others[0] = allowed(truth * 2)  # more of the same, which is a likely weak direction
distances = norm(others - truth, axis=1)


def survey(design):
    rng = np.random.default_rng([seed, len(design)])
    programs, check = (sio.paper.design(design, 5, size, seed=rng) for size in (60, fresh))
    ratios = np.array([ratio(programs, eta, rng) for eta in others])
    worst = downhill(programs, others[ratios.argmin()], rng)
    found, d = total_variation(check, worst, truth, seed=rng), norm(worst - truth)
    summary = {"M": found.value / d, "s.e.": found.se / d, "distance": d, "κ": norm(worst)}
    return summary | {"TV": ratios * distances}


surveys = repeat(survey, design=["i", "ii", "iii"]).set_index("design")

# %% tags=["nbval-ignore-output"]
figure, panels = plots.panels(3, sharey=True)
d = np.linspace(0, 15, 301)
for axes, (design, row) in zip(panels, surveys.iterrows(), strict=True):
    axes.plot(distances, row["TV"], "o", markersize=3, label="Measured")
    axes.plot(d, row["M"] * d, "-", label="M d")
    axes.plot(row["distance"], row["M"] * row["distance"], "D", color=plots.ORANGE)
    axes.plot(d, np.sqrt(d), "--", label="Lemma 11, √d")
    axes.plot(d, d / (2 * 5**0.5), ":", label="d / (2√n)")
    axes.set(title=f"Design ({design})", xlabel="d = |κμ − κ*μ*|", ylim=(0, 1.05))
    assert np.all(row["TV"] < np.sqrt(kl_divergence(others, truth) / 2))
    assert 0.01 < row["M"] < 0.05
    assert row["κ"] > norm(truth)
panels[0].set_ylabel("TV between laws of the decision")
entries = panels[0].get_legend_handles_labels()
figure.legend(*entries, loc="outside lower center", ncols=4, frameon=False)
plots.show(figure, figures, "figure_3")
save_table(surveys.drop(columns="TV"), figures, "constant_m")
surveys.drop(columns="TV").round(4)

# %% [markdown]
# TV vanishes only at the truth, so the figure supports condition (3) for all three designs, as the
# paper says. The diamond is the worst point that we found, and sets the line's slope. The table
# gives its $\kappa$: a law that is too concentrated is the hardest to rule out. A search can miss a
# worse point, so these values of $M$ are estimates from above, and their standard errors cover
# only the measurement at that point.
#
# ## Theorem 1 and Corollary 1: the rate in T and in n
#
# Let $r = \bar\kappa \sqrt n\, \log T / \sqrt T$. Theorem 1 says that a draw $\eta$ from the
# posterior has $\mathrm{TV}(\eta, \eta^*) \le 8r$, with probability at least $1 - 3/T$. Corollary 1
# adds that, under condition (3), its mean distance from $\eta^*$ is very likely at most $9r / M$.
# No TV exceeds 1, so the theorem is silent until $8r$ falls below that.


# %%
def r(n, T):
    return kappa_bar * np.sqrt(n) * np.log(T) / np.sqrt(T)


for n in (3, 5, 25):
    T = int(np.ceil(brentq(lambda T, n=n: 8 * r(n, T) - 1, 10, 1e12)))
    assert T > 1e6
    print(f"n = {n}: the radius is {8 * r(n, 1000):.0f} at T = 1,000, and below 1 from T = {T:,}.")

# %% [markdown]
# What happens at usable sizes? A trial simulates decisions under design (i), and samples the
# posterior until its checks pass. We record, for one draw, its TV from the truth, and for all
# draws, their mean distance. The *error* is the distance of the posterior's mean from $\eta^*$. A
# 90 % interval for a coordinate of $\eta$ *covers* if it holds the true value. The last two
# measures are for Corollary 2, below.


# %%
def fit(programs, eta, rng):
    """Draws of η, shuffled, from the posterior after one decision in each program."""
    data, _ = sio.paper.simulate(programs, eta, norm(eta), seed=rng)
    post = sio.fit_posterior(data, seed=rng, **settings)
    draws = post.draws["kappa"][..., None] * post.draws["mu"]
    return rng.permutation(draws.reshape(-1, len(eta))), post.converged


def trial(n, T, number, eta=None):
    rng = np.random.default_rng([seed, n, T, number, eta is None])
    eta = 5 * unit(rng.standard_normal(n)) if eta is None else eta
    draws, converged = fit(sio.paper.design("i", n, T, seed=rng), eta, rng)
    new, (low, high) = sio.paper.design("i", n, 200, seed=rng), np.quantile(draws, [0.05, 0.95], 0)
    tv = total_variation(new[:20], draws[0], eta, seed=rng)
    return {
        "converged": converged,
        "TV": tv.value,
        "TV, lower": tv.lower,
        "TV, upper": tv.upper,
        "distance": norm(draws - eta, axis=1).mean(),
        "error": norm(draws.mean(axis=0) - eta),
        "covered": np.mean((low < eta) & (eta < high)),
        "plan error": norm(new.solve(draws[:200]) - new.solve(eta), axis=1).mean(),
        "predictive TV": total_variation(new[:20], draws[:100], eta, seed=rng).value,
    }


# %% [markdown]
# We vary $T$ with the five items of Figure 3, and then $n$ with 300 decisions and a new $\mu^*$ in
# each trial. Throughout, $\kappa^* = 5$. A *rate* is the slope of a measure's root mean square
# (RMS) on logarithmic axes, and its standard error comes from resampling the trials.

# %%
options = {"progress": bool(figures)}
by_T = repeat(trial, n=[5], T=lengths, number=range(trials), eta=[truth], **options)
by_n = repeat(trial, n=sizes, T=[300], number=range(repeats), **options)
assert by_T["converged"].all()
assert by_n["converged"].all()


def rate(results, along, measure):
    table = results.pivot(index="number", columns=along, values=measure)
    squares = table.to_numpy() ** 2
    resampled = np.array([rng.choice(column, (2000, len(column))) for column in squares.T])
    means = np.column_stack([squares.mean(axis=0), resampled.mean(axis=2)])
    slopes = np.polyfit(np.log(table.columns), np.log(means) / 2, 1)[0]
    return {"rate": slopes[0], "s.e.": slopes[1:].std()}


# %% tags=["nbval-ignore-output"]
wanted = [("T", measure) for measure in ("error", "distance", "TV", "predictive TV", "plan error")]
wanted += [("n", measure) for measure in ("error", "distance", "TV, upper")]
rates = pd.DataFrame({key: rate({"T": by_T, "n": by_n}[key[0]], *key) for key in wanted}).T
rates = rates.rename_axis(["in", "measure"])
in_T, in_n = rates.loc["T", "rate"], rates.loc["n", "rate"]
assert abs(in_T["distance"] + 0.5) < 0.25
assert in_n["distance"] < 1
if enough := trials >= 30:  # with fewer, the other rates are too noisy to judge
    assert abs(in_T["error"] + 0.5) <= 0.1
    assert np.all(np.abs(in_T + 0.5) < 0.2)
    assert in_n["distance"] > 0.2
save_table(rates, figures, "rates")
rates.round(3)


# %%
def draw_rates(results, along, name, M):
    figure, (left, right) = plots.panels(2, height=4)
    table = results.select_dtypes("number").pivot(index="number", columns=along)
    x, scale = table["TV"].columns, r(results["n"], results["T"]).groupby(results[along]).first()
    plots.band(left, x, table["TV"], "A posterior draw", marker="o")
    left.plot(x, 8 * scale, "--", label="Theorem 1")
    ends = table["TV, lower"].mean(), table["TV, upper"].mean()
    left.fill_between(x, *ends, color="0.88", zorder=0, label="Lower to upper estimate")
    plots.band(right, x, table["distance"], "A posterior draw", marker="o")
    right.plot(x, 9 * scale / M, "--", label=f"Corollary 1, M = {M:.3f}")
    plots.band(right, x, table["error"], "The posterior mean", marker="o")
    for axes, label, most in ((left, "TV from the truth", 1), (right, "|κμ − κ*μ*|", 15)):
        axes.axhline(most, color=plots.GREY, linewidth=0.6)
        axes.set(xscale="log", yscale="log", xlabel=f"{name}, {along}", ylabel=label)
        plots.label_sizes(axes, x)
        axes.legend(frameon=False, loc="center", bbox_to_anchor=(0.5, 0.68))
    plots.show(figure, figures, f"against_{name.lower()}")


# %%
draw_rates(by_T, "T", "Decisions", M=surveys.loc["i", "M"])
draw_rates(by_n, "n", "Items", M=1 / 15)
both = pd.concat([by_T, by_n])
assert np.all(8 * r(both["n"], both["T"]) > np.maximum(100 * both["TV, upper"], 10))
assert np.all(9 * r(both["n"], both["T"]) * 15 > np.maximum(100 * both["distance"], 150))

# %% [markdown]
# The thin grey lines are the largest possible values: 1, and $\bar\kappa + \kappa^* = 15$. So $M$
# is at most $1/15$, which we use against $n$, where we have not measured it. Both bounds lie far
# above those lines. Their shape in $T$ is right, though: each curve falls as about $1 / \sqrt T$.
# In $n$, the distance grows more like a modest power than a curse. With many items, vertices
# outnumber our simulated objectives, and TV is known only to lie in the grey region.
#
# ## Are the intervals honest?
#
# The paper does not promise this, but a user needs it. Coordinates in one trial are dependent, so
# the standard errors treat each trial as one observation.

# %% tags=["nbval-ignore-output"]
groups = {f"n = 5, T = {T}": rows for T, rows in by_T.groupby("T")} | {"n = 5, every T": by_T}
groups |= {f"n = {n}, T = 300, random μ*": rows for n, rows in by_n.groupby("n")}
measures = ["covered", "error", "distance", "TV", "predictive TV", "plan error"]
summary = pd.concat({name: rows[measures].agg(["mean", "sem"]) for name, rows in groups.items()})
assert abs(by_T["covered"].mean() - 0.9) <= (0.05 if enough else 0.2)
save_table(summary.rename_axis(["trials", "statistic"]), figures, "recovery")
summary["covered"].unstack().loc[list(groups)].round(3)

# %% [markdown]
# ## Corollary 2: a counterexample
#
# Call the solution of a program under the objective $\mu$ itself its *plan*. Corollary 2 says that
# a posterior draw's plan is, on average, within $16r$ of the truth's, with probability at least
# $1 - 5 / \sqrt T$, and that this needs no condition (3). Under design (i) that "plan error" does
# fall, as the table of rates shows.
#
# But the proof's equation (31) passes from the law of the decision, under a random $c$, to the
# plan, and the first does not fix the second. Let every program be $x_1 + x_2 + 10 x_3 = 1$ with
# $x \ge 0$. Its three vertices give two free probabilities, for three unknowns.
#
# Split $\eta$ into a part $s$ along the prices and a part $u$ in the plane across them. The
# decision depends only on the bearing of $c$ in that plane, so each vertex owns a wedge of the
# sphere, between two bearings at which vertices tie. We integrate over each by Gauss's rule.

# %%
prices = np.array([1.0, 1, 10])
program, corners = sio.LinearPrograms(A_eq=[prices], b_eq=[1]), np.diag(1 / prices)
frame = np.linalg.svd(prices[None])[2]  # η = (s, u) @ frame
edges = (corners - np.roll(corners, 1, axis=0)) @ frame[1:].T @ [1, 1j]
ties = np.sort(np.angle(edges / 1j * np.sign((edges[1] / edges[0]).imag)))
widths = np.diff(ties, append=ties[0] + 2 * np.pi)[:, None, None]
nodes, weights = np.polynomial.legendre.leggauss(20)
bearing, tilt = np.broadcast_arrays(
    ties[:, None, None] + widths * (nodes[:, None] + 1) / 2, np.pi * (nodes + 1) / 2
)
area = (widths * np.outer(weights, weights) * np.sin(tilt)).ravel()
across = np.sin(tilt) * [np.cos(bearing), np.sin(bearing)]
sphere = np.vstack([np.cos(tilt).ravel(), across.reshape(2, -1)]).T
chosen = program.solve(sphere @ frame) > 0
assert np.array_equal(chosen.sum(axis=0), [len(nodes) ** 2] * 3)

# %% [markdown]
# For any $s$, Newton's method finds the $u$ that gives the vertices stated probabilities $p$. The
# Jacobian $J$, the derivative of two of those probabilities in $u$, is a covariance.


# %%
def probabilities(su):
    """For rows (s, u): the vertices' probabilities, and the Jacobian."""
    mass = area * np.exp(su @ sphere.T)
    mass /= mass.sum(axis=1, keepdims=True)
    p, mean = mass @ chosen, mass @ sphere[:, 1:]
    joint = mass @ (chosen[:, :2, None] * sphere[:, None, 1:]).reshape(-1, 4)
    return p, joint.reshape(-1, 2, 2) - p[:, :2, None] * mean[:, None]


def matching(s, p):
    """The η with each s that has probabilities p, and its Jacobian."""
    su = np.column_stack([s, np.zeros((len(s), 2))])
    for _ in range(8):
        found, J = probabilities(su)
        su[:, 1:] += np.linalg.solve(J, (p - found)[:, :2, None])[..., 0]
    assert np.abs(found - p).max() < 1e-9
    return su @ frame, J


# %%
star = np.array([0.01, -1.1, 0.11])
p_star = probabilities(star[None] @ frame.T)[0][0]
twin = matching([-9.5 * np.sign(frame[0, 2])], p_star)[0][0]
for name, eta in (("The truth", star), ("Its twin", twin)):
    simulated = program.solve(vmf.sample(rng, unit(eta), norm(eta), 400_000))
    assert np.allclose(np.mean(simulated > 0, axis=0), p_star, rtol=0, atol=0.004)
    assert 1 < norm(eta) < kappa_bar
    print(f"{name}: η = {eta.round(4)}, with the plan {program.solve(eta)[0]}.")
(difference,) = program.solve(star) - program.solve(twin)
assert norm(difference) > 1
assert 0 < difference @ unit(star) < 0.01
print(f"Both choose the vertices with probabilities {p_star.round(4)}.")

# %% [markdown]
# No data can part these two, and their plans differ. To refute the corollary, though, we need the
# posterior to give such twins real weight, at a $T$ so large that $16r$ is small. No Markov chain
# could read that many decisions, but here only their three counts matter.
#
# Change variables from $\eta$ to $(s, p)$. The likelihood is then a Dirichlet density in $p$, and
# the prior's density is $1 / (\kappa^2 |\det J|)$. So we draw $p$ from the Dirichlet law and $s$
# evenly, and weight by the prior. With 60 decisions we can check this against siolib's sampler.


# %%
def weighted_posterior(counts, size=200):
    p = rng.dirichlet(counts + 1, size)
    eta, J = matching(kappa_bar * (2 * (np.arange(size) + rng.random()) / size - 1), p)
    kappa = norm(eta, axis=1)
    weight = ((kappa > 1) & (kappa < kappa_bar)) / kappa**2 / np.abs(np.linalg.det(J))
    return eta, p, weight / weight.sum()


# %% tags=["nbval-ignore-output"]
counts = np.round(60 * p_star).astype(int)
data = sio.Decisions(program, np.repeat(corners, counts, axis=0))
post = sio.fit_posterior(data, draws=15_000, seed=rng, **settings)
eta, _, weight = weighted_posterior(counts, 2000)
mu, kappa = post.draws["mu"].reshape(-1, 3), post.draws["kappa"]
check = {
    "Sampler": [*np.mean(program.solve(mu) > 0, axis=0), kappa.mean()],
    "Weights": [*weight @ (program.solve(eta) > 0), weight @ norm(eta, axis=1)],
}
assert np.allclose(*check.values(), rtol=0.15, atol=0.04)
pd.DataFrame(check, index=["P(plan 1)", "P(plan 2)", "P(plan 3)", "Mean κ"]).round(2)

# %% [markdown]
# What Theorem 1 does give is a statement about the *predictive law*: draw $\eta$ from the
# posterior, draw $c$ from $\eta$, and solve. That law is an average of the $P_\eta$, and TV is
# convex, so it is no further from the truth's than the draws are on average. We follow both the
# plan and the predictive law as $T$ grows.


# %%
def one_sample(T):
    eta, p, weight = weighted_posterior(rng.multinomial(T, p_star))
    miss = norm(program.solve(eta) - program.solve(star), axis=1)
    return weight @ miss, np.abs(weight @ p - p_star).sum() / 2


huge = 10 ** np.arange(3, 14, 2)
samples = [[one_sample(T) for T in huge] for _ in range(repeats)]
plan, predictive = np.transpose(samples, (2, 0, 1))
slopes = np.polyfit(np.log(huge), np.log(predictive).T, 1)[0]
assert np.all(plan[:, -1] > 50 * 16 * r(3, huge[-1]))
assert abs(slopes.mean() + 0.5) < 0.15

# %% tags=["nbval-ignore-output"]
figure, (left, right) = plots.panels(2)
plots.band(left, huge, plan, "Measured", marker="o")
left.plot(huge, 16 * r(3, huge), "--", label="Corollary 2")
plots.band(right, huge, predictive, "Measured", marker="o")
right.plot(huge, 8 * r(3, huge), "--", label="Theorem 1's radius")
for axes, name in ((left, "Error of the plan"), (right, "TV of the predictive law")):
    axes.set(xscale="log", yscale="log", xlabel="Decisions, T", ylabel=name)
    axes.legend(frameon=False)
plots.show(figure, figures, "corollary_2")
ends = pd.DataFrame({"plan error": plan[:, -1], "its bound": 16 * r(3, huge[-1])})
ends = ends.assign(**{"predictive TV": predictive[:, -1], "its rate": slopes}).agg(["mean", "sem"])
save_table(ends, figures, "counterexample")
ends.map("{:.3g}".format)

# %% [markdown]
# The table is for the last $T$. The plan's error stalls, and the corollary's bound passes below it
# in every sample. The predictive law converges as $1 / \sqrt T$, although $\eta^*$ is never found.
#
# ## The answer, and its limits
#
# As $1 / \sqrt T$, which is the paper's rate up to its logarithm, and far sooner than its constants
# promise. Under design (i), 90 % intervals cover the truth about as often as they should.
#
# - Theorem 1 and Corollary 1 are not contradicted, but say nothing below millions of decisions.
#   Lemmas 7 and 11 hold. Equation (17) of Lemma 12 needs a small $\epsilon$; we did not test the
#   rest of that lemma.
# - Corollary 2 is false as stated. The law of the next decision is learned without condition (3),
#   and the plan need not be. Our example is close to a tie between two plans, so the wrong one
#   loses little value.
# - $M$ was estimated at one truth, by a search that proves nothing about the points it missed.
# - The rates are for $\kappa^* = 5$ and a correct model. With many items and few decisions, the
#   prior's bounds on $\kappa$ limit the error, and so flatter the rate in $n$.
# - The proofs also use results from the literature, which we have not checked: Pinsker's and the
#   data processing inequalities (Lemmas 1 and 2), the packing of a ball (Lemma 3), Doob's
#   consistency theorem (Lemma 5), and the tests of Ghosal, Ghosh and van der Vaart (Lemma 10).
# - The default sizes are small. The full-size results are in this notebook's folder of `figures/`.
# - We rely on a text copy of one version of the paper, so a slip may be the copy's. It has no
#   pictures, so our Figure 3 follows the text.
