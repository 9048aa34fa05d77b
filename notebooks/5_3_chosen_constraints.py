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
# # If we may choose the constraints, what should we ask?
#
# A customer solves $\max c \cdot x$ under constraints that we set. Each visit has a new hidden unit
# objective $c$, with density proportional to $\exp(\kappa\, \mu \cdot c)$: $\mu$ is the typical
# direction, and $\kappa$ says how closely objectives keep to it. We want $\eta = \kappa \mu$.
#
# The paper's Appendix D.2 gives two fixed questions, and Section 5.3 suggests asking about a few
# items at a time. We try both, and then let the posterior choose. The baseline is the paper's
# *design (i)*: $0 \le x \le 1$, prices uniform on $[1, 2]$, and a budget uniform on $[1, n]$.

# %% tags=["parameters"]
repeats = 4  # full: 30
block_trials = 1  # full: 8
many = 15  # full: 25
budget_trials = 2  # full: 200
box_trials = 2  # full: 20
seed = 0  # full: 2026
figures = ""

# %%
from functools import partial

import numpy as np
import pandas as pd
from scipy.integrate import quad
from scipy.special import iv

import siolib as sio
from siolib import plots, vmf
from siolib.arrays import unit
from siolib.experiments.layout import save_table
from siolib.experiments.repeats import ratio_of_means, repeat
from siolib.paper import design, in_blocks, match_signs, simulate
from siolib.paper.blocks import fit_in_blocks
from siolib.paper.signs import positive_probability

rng, norm, show_progress = np.random.default_rng(seed), np.linalg.norm, bool(figures)

# %% [markdown]
# ## Equation (45): how often is an item worth having?
#
# Give every item the price 1, and a budget of $n$. Then item $i$ is bought exactly when $c_i > 0$.
# With $\mu_i = \cos\phi$, and $I_\nu$ the Bessel function, that has probability
#
# $$\int_0^{\pi/2} \sqrt{\frac{\kappa}{2\pi}}\;
#   \frac{\sin^{(n-1)/2}\psi\; I_{(n-3)/2}(\kappa \sin\phi \sin\psi)}
#        {\sin^{(n-3)/2}\phi\; I_{n/2-1}(\kappa)}\; e^{\kappa \cos\phi \cos\psi}\, d\psi .$$
#
# Our copy ends the integrand with a factor $\psi$ in place of $d\psi$. We test both readings.


# %% tags=["nbval-ignore-output"]
def integrand(psi, phi, kappa, n):
    bessels = iv((n - 3) / 2, kappa * np.sin(phi) * np.sin(psi)) / iv(n / 2 - 1, kappa)
    sines = np.sin(psi) ** ((n - 1) / 2) / np.sin(phi) ** ((n - 3) / 2)
    return np.sqrt(kappa / 2 / np.pi) * sines * bessels * np.exp(kappa * np.cos(phi) * np.cos(psi))


rows = {}
for n in (2, 3, 5, 25):
    mu, law = np.pad([0.3, np.sqrt(0.91)], (0, n - 2)), (np.arccos(0.3), 5, n)
    rows[f"n = {n}"] = {
        "Simulated": np.mean(vmf.sample(rng, mu, 5, 200_000)[:, 0] > 0),
        "With dψ": quad(integrand, 0, np.pi / 2, law)[0],
        "positive_probability": float(positive_probability(0.3, 5, n)),
        "With a factor ψ": quad(lambda psi, *law: psi * integrand(psi, *law), 0, np.pi / 2, law)[0],
    }
simulated, corrected, ours, printed = (table := pd.DataFrame(rows)).to_numpy()
assert np.allclose(corrected, ours)
assert np.abs(corrected - simulated).max() < 0.005 < np.abs(printed - simulated).min()
table.round(4)

# %% [markdown]
# The probability rises with $\mu_i$, so each item's share of purchases can be inverted for it. The
# paper takes $\kappa$ as known, and doubts that the method extends. But $\mu$ has length one, which
# is one more equation. On the right is the length of the inverted vector for each assumed $\kappa$,
# when the truth is 5.

# %%
cosines, kappas = np.linspace(-1, 1, 201), np.geomspace(1, 25, 40)
truth = unit(np.array([5, 4, 3, 1, -2.0]))
curves = np.array([positive_probability(cosines, kappa, 5) for kappa in kappas])
lengths = [norm(np.interp(positive_probability(truth, 5, 5), curve, cosines)) for curve in curves]
assert np.all(np.diff(curves[:, 50:150]) > 0)
assert np.all(np.diff(lengths) < 0)  # so there is one solution
figure, (left, right) = plots.panels(2)
for kappa in (1, 5, 100):
    left.plot(cosines, positive_probability(cosines, kappa, 5), label=f"κ = {kappa}")
left.set(xlabel="$μ_i$", ylabel="P($c_i$ > 0), with five items", xticks=[-1, 0, 1])
left.legend(frameon=False)
right.plot(kappas, lengths)
right.plot([1, 5, 5], [1, 1, 0], ":", color="black")
right.set(xscale="log", xlabel="Assumed κ", ylabel="Length of the estimate of μ", ylim=0)
plots.show(figure, figures, "equation_45")

# %% [markdown]
# ## The two cases of Appendix D.2
#
# In the first case we set the budget. In the second we know only that it is at least 1.5, so we
# offer two items at a time, which the paper does by giving the rest an infinite price. The second
# of two items may then be bought only in part, so we count $x_i > 0$ and not $x_i = 1$.


# %%
def sign_trial(T, kappa, number):
    rng = np.random.default_rng([seed, T, kappa, number])
    ample = sio.LinearPrograms.budget(np.ones(5), np.full(T, 5), upper=1)
    pairs = in_blocks(sio.LinearPrograms.budget(np.ones(2), rng.uniform(1.5, 4, T), upper=1), 5)
    first, second = (simulate(programs, truth, kappa, seed=rng)[0] for programs in (ample, pairs))
    unknown = match_signs(first)
    return {
        "First case": norm(match_signs(first, kappa=kappa).direction - truth),
        "Second case": norm(match_signs(second, kappa=kappa).direction - truth),
        "First case, κ unknown": norm(unknown.direction - truth),
        "Estimate of κ": unknown.kappa,
    }


# %% tags=["nbval-ignore-output"]
sizes = [250, 1000, 4000]
results = repeat(sign_trial, T=sizes, kappa=[5, 100], number=range(repeats), progress=show_progress)
figure, panels = plots.panels(2, sharey=True)
for axes, (kappa, rows) in zip(panels, results.groupby("kappa"), strict=True):
    for name in ("First case", "Second case", "First case, κ unknown"):
        plots.band(axes, sizes, rows.pivot(index="number", columns="T")[name], name, marker="o")
    axes.set(xscale="log", yscale="log", xlabel="Decisions, T", title=f"κ = {kappa}")
    plots.label_sizes(axes, sizes)
panels[0].set_ylabel("Error in μ")
panels[0].legend(frameon=False)
plots.show(figure, figures, "sign_queries")
table = results.drop(columns="number").groupby(["kappa", "T"]).agg(["mean", "sem"])
means = table.xs("mean", axis=1, level=1)
assert np.all(means.loc[5, 4000].iloc[:3] < 0.5 * means.loc[5, 250].iloc[:3])
assert abs(means.loc[(5, 4000), "Estimate of κ"] - 5) < 0.2
assert means.loc[(100, 4000), "First case"] > 3 * means.loc[(5, 4000), "First case"]
save_table(table, figures, "sign_queries")
means.round(3)

# %% [markdown]
# At $\kappa = 5$ all three errors fall as $1/\sqrt T$, and not knowing $\kappa$ costs so little
# that two curves coincide. At $\kappa = 100$ most items are always bought or never, the curve is
# flat there, and the method stalls. `match_signs` warns when that happens.
#
# ## Section 5.3: a few items at a time
#
# The paper's sampler, Algorithm 3, fails with many items, so the authors suggest splitting the
# problem. We offer blocks of five items in turn, fit each block, and join the results. With 1,000
# decisions in all, we measure the *value* of deciding by the estimate, as a share of the best.
# Within a block $\kappa$ is smaller, so Algorithm 3 gets a lower bound on it, and longer steps.


# %%
def block_trial(number):
    rng = np.random.default_rng([seed, number])
    mu, fresh = unit(rng.standard_normal(many)), design("i", many, 1000, seed=rng)
    whole = simulate(design("i", many, 1000, seed=rng), mu, 5, seed=rng)[0]
    blocks = simulate(in_blocks(design("i", 5, 1000, seed=rng), many), mu, 5, seed=rng)[0]
    options = {"kappa_bounds": (1, 10), "chains": 1, "draws": 500, "seed": rng, "progress": False}
    small_fit = partial(sio.paper.algorithm3, kappa_bounds=(0.1, 10), mu_step=0.2, seed=rng)
    estimates = {
        "Algorithm 3, all items": sio.paper.algorithm3(whole, seed=rng).direction,
        "Algorithm 3, in blocks": fit_in_blocks(blocks, small_fit),
        "siolib, all items": sio.fit_posterior(whole, **options).direction,
        "siolib, in blocks": sio.fit_posterior(blocks, **options).direction,
    }
    return {name: np.sum(fresh.solve(c) @ mu) for name, c in (estimates | {"Best": mu}).items()}


# %% tags=["nbval-ignore-output"]
results = repeat(block_trial, number=range(block_trials), progress=show_progress)
values = {name: ratio_of_means(results[name], results["Best"]) for name in results.columns[1:-1]}
table = pd.DataFrame(values, index=["value", "s.e."]).T
paper_whole, paper_blocks, our_whole, our_blocks = table["value"]
assert min(paper_blocks, our_whole) > 0.7
if many == 25 and block_trials >= 8:
    assert paper_whole + 0.1 < paper_blocks < our_whole
    assert our_blocks < our_whole
save_table(table, figures, "blocks")
table.round(3)

# %% [markdown]
# At 25 items, which is this notebook's full size, splitting rescues Algorithm 3. It has a price,
# since each decision now speaks of five items only. A sampler that copes with all the items does
# better by offering them all.
#
# ## Let the posterior choose
#
# The *Fisher information* of a program measures how much its decision moves with $\eta$. `propose`
# estimates it for a set of candidates, under the present posterior, and picks those that most
# reduce the total variance of $\eta$. It has two kinds of candidate:
#
# - **Budget rows**, with each price in step with the item's worth, and a budget that sometimes
#   runs out.
# - **Any constraints**: slanted boxes, each of whose faces splits the likely objectives.
#
# With ten items, we start from 60 decisions of design (i), and then fit and propose in turn. Both
# designs meet the same customers. No design can beat seeing each $c$ itself.


# %%
def estimate(data, kappa, rng):
    post = sio.fit_posterior(data, chains=1, draws=100 * kappa, seed=rng, progress=False)
    return post, np.mean(post.draws["kappa"][..., None] * post.draws["mu"], axis=(0, 1))


def adaptive_trial(kappa, among, stages, number):
    rng = np.random.default_rng([seed, kappa, number])
    mu = unit(rng.standard_normal(10))
    fixed, c = simulate(design("i", 10, 1000, seed=rng), mu, kappa, seed=rng)
    found = {("Design (i)", T): estimate(fixed[:T], kappa, rng)[1] for T in (200, 1000)}
    found |= {("Seeing c", T): vmf.natural(c[:T].mean(axis=0)) for T in (200, 1000)}
    post, _ = estimate(data := fixed[:60], kappa, rng)
    for T in stages:
        asked = sio.paper.propose(post, T - len(data), among=among, seed=rng)
        data = sio.concatenate([data, sio.Decisions(asked, asked.solve(c[len(data) : T]))])
        post, found["Adaptive", T] = estimate(data, kappa, rng)
    return [{"by": by, "T": T, "square": norm(e - kappa * mu) ** 2} for (by, T), e in found.items()]


# %%
trials = {5: budget_trials, 20: box_trials}
plans, squares = {5: ("budget", [200, 900]), 20: ("any", [200, 500])}, {}
for kappa, (among, stages) in plans.items():
    levels = {"kappa": [kappa], "among": [among], "stages": [stages]}
    results = repeat(adaptive_trial, **levels, number=range(trials[kappa]), progress=show_progress)
    squares[kappa] = results.pivot(index="number", columns=["by", "T"], values="square")

figure, panels = plots.panels(2)
for axes, (kappa, table) in zip(panels, squares.items(), strict=True):
    for name in ("Design (i)", "Adaptive", "Seeing c"):
        plots.band(axes, table[name].columns, np.log10(table[name]), name, marker="o")
    kind = "budget rows" if kappa == 5 else "any constraints"
    axes.set(xscale="log", xlabel="Decisions, T", title=f"κ = {kappa}, {kind}")
    plots.label_sizes(axes, [200, 300, 500, 1000])
panels[0].set_ylabel("$\\log_{10}$ of the squared error in η")
panels[0].legend(frameon=False)
plots.show(figure, figures, "adaptive")

# %% [markdown]
# The table divides each last point's squared error by design (i)'s at 1,000 decisions, so a ratio
# of at most 1 means that its error has been reached. At $\kappa = 20$ design (i) sometimes misses
# by far, which swamps a mean. So we also give the *typical* ratio, a geometric mean over trials.
#
# Squared error falls as $1/T$, and the less favourable ratio then gives the number of decisions
# needed. A gain as small as that of budget rows shows only in the 200 trials of the full size.

# %% tags=["nbval-ignore-output"]
rows = {}
for kappa, table in squares.items():
    for name, T in (("Adaptive", plans[kappa][1][-1]), ("Seeing c", 1000)):
        ours, theirs = table[name, T], table["Design (i)", 1000]
        logs, of_means = np.log(ours / theirs), ratio_of_means(ours, theirs)
        typical = np.exp(logs.mean()), np.exp(logs.mean()) * logs.sem()
        rows[kappa, name] = [T, *of_means, *typical, *T * np.array(max(of_means, typical))]
columns = ["T", "Ratio of means", "s.e.", "Typical ratio", "s.e.", "Decisions needed", "s.e."]
table = pd.DataFrame(rows, index=columns).T.rename_axis(["κ", "by"])
needed = table["Decisions needed"]
assert needed[20, "Adaptive"] < (500 if trials[20] >= 20 else 1500)
if trials[5] >= 200:
    assert needed[5, "Seeing c"] < needed[5, "Adaptive"] <= 900
save_table(table, figures, "adaptive")
table.round(2)

# %% [markdown]
# ## The answer, and its limits
#
# Ask questions whose answers are most in doubt. When objectives scatter widely, random budgets
# already do that, and there is little to win: even seeing $c$ would only halve the decisions
# needed. When they keep close to $\mu$, most random programs get the same answer from everyone, and
# chosen constraints need a fraction of the decisions.
#
# - `propose` picks the best of a few dozen candidates. Other constraints could do better, and a
#   polytope with very many faces would come as close as we like to showing $c$.
# - The boxes allow negative quantities, which suits a survey or a simulator more than a shop. Pass
#   programs of your own as `among` to choose only from those that you can run.
# - That the equation for an unknown $\kappa$ has one solution is shown for one $\mu$, not proved.
# - The default sizes are small. The full-size results are in this notebook's folder of `figures/`.
