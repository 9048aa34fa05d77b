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
# # What does each generator cost to run?
#
# Each hour, the operator of a power grid decides how much each generator shall produce. That
# decision is the *dispatch*, and it comes from a linear program that meets demand at least cost. An
# analyst outside can see the network and the metered outputs, but the costs are secret. Can the
# analyst recover them, and say what a stronger power line would change?
#
# This case study has dozens of constraints, where most of the book had one budget. It builds on
# [what a decision says](../02_model.ipynb) and on
# [what decisions cannot identify](../07_identification.ipynb). **The dispatch here is simulated, on
# a real network.** The grid is the IEEE 39-bus model of New England, and demand follows Victoria's
# in 2014. The costs are ours, so we can check the answers. [The manual](../../docs/data.md) has the
# sources and the design.

# %% tags=["parameters"]
T = 500  # small: 100
forecasts = 20_000  # small: 1600
simulations = 10  # small: 2
options = {}  # small: {"method": "mcmc", "chains": 2, "draws": 50}
seed = 0
figures = ""

# %%
import sys
from pathlib import Path

# The book's drawing code and baselines are in notebooks/helpers, wherever this was opened.
sys.path += [str(folder / "notebooks") for folder in (Path.cwd(), *Path.cwd().parents)]

# %%
import tempfile
from functools import partial

import numpy as np
import pandas as pd

import siolib as sio
from helpers import plots, power
from helpers.cases import heading
from helpers.chains import az, from_draws, rank_plot
from helpers.drawings import cases as draw
from helpers.notices import printed_warnings
from helpers.repeats import repeat
from helpers.tables import save_table

quiet = {"seed": seed, "progress": False}
full = T == 500 and not options

# %% [markdown]
# ## The model
#
# Let $x$ hold the outputs of ten generators, G0 to G9, in megawatts (MW). In hour $t$ their costs
# per MWh are $c_t$, and the demand is $d_t$. The operator solves
#
# $$\min c_t \cdot x \quad \text{subject to} \quad \sum_i x_i = d_t, \quad
# |H x - h\, d_t| \le \text{ratings}, \quad 0 \le x \le \text{capacity}_t .$$
#
# The known matrix $H$ and vector $h$ turn outputs and demand into the flows on 46 lines, which join
# the network's nodes, or *buses*. A line's *rating* is the most that it may carry. This program
# minimises, where the book's [notation](../../docs/notation.md) maximises, which only changes the
# sign of $c_t$.
#
# If no line were full, the operator would run the cheapest generators flat out, and one more in
# part. That one is the *marginal* generator. Costs vary from hour to hour, so generators near it
# trade places, and how often they do shows how far apart their mean costs are.
#
# The analyst has two files. `grid.mps` holds the program, in MPS, a format that solvers share.
# `hours.csv` has a row for each of 500 hours: the outputs, metered to 1 MW, and the bounds and
# right-hand sides that held then. Here are some of its columns.

# %% tags=["nbval-ignore-output"]
truth, folder = power.simulate(T, seed=0), tempfile.TemporaryDirectory()
log, model = power.write_files(truth, Path(folder.name))
pd.read_csv(log).filter(regex=r"^G|upper_G0|demand|line_2_3$").head(4).round(2)

# %% [markdown]
# Rounded outputs often do not add up to the demand, so they are not vertices, and have no normal
# cone. Given `resolution=1`, `read_decisions` finds the vertex behind each row, and with it the
# lines and generators that were at their limits.

# %% tags=["nbval-ignore-output"]
data = sio.read_decisions(log, program=model, sense="min", resolution=1)
folder.cleanup()
assert np.allclose(data.x, truth.exact, atol=1e-6)  # every hour's exact dispatch
print(*data.notes, sep="\n")

# %% [markdown]
# ## The fit, and what dispatch cannot reveal
#
# A dear generator's cost varies by more than a cheap one's: in our design, each varies by 15 % of
# its mean. The vMF family cannot express that, since it scatters equally in every direction. So we
# fit [the Gaussian family](../14_gaussian_family.ipynb), $c_t \sim N(\mu, \Sigma)$, with every
# setting at its default.

# %% tags=["nbval-ignore-output"]
with printed_warnings():
    post = sio.fit_posterior(data, **options, **quiet)
print(heading(post))

# %% [markdown]
# The warning is about the data. G3 ran flat out whenever it was in service. That shows that it is
# cheap, but not how cheap: any lower cost would give the same 500 hours. siolib attaches a *caveat*
# to such a coefficient, a note that the decisions leave it to the prior.
#
# A posterior that is bounded on one side only is far from normal, so the fit has turned to
# Hamiltonian Monte Carlo (HMC). We look at its chains for three mean costs, G3's among them. They
# agree.

# %% tags=["nbval-ignore-output"]
watched = ["G0", "G3", "G9"]
means = post.draws["intercept"]
chains = from_draws({item: means[..., data.items.index(item)] for item in watched})
plots.show(rank_plot(chains, watched))
az.summary(chains, var_names=watched)

# %% jupyter={"source_hidden": true} tags=["check"]
# The design's variation, G3 always at its capacity, and a fit that converges.
assert power.VARIATION == 0.15
if full:
    assert np.allclose(data.x[:, 3], data.programs.upper[:, 3])
    assert post.converged

# %% [markdown]
# ## Costs in money
#
# The costs $c$ and $3c + 40$ give the same dispatch. Tripling never changes an optimum, and adding
# 40 to every cost adds the same amount to every plan, because the total output is fixed. So
# dispatch leaves a scale and a shift unknown. To get money we need *anchors*, costs that are known
# from elsewhere, and two unknowns take two anchors.
#
# Suppose that we know the mean costs of G1 and G4, from fuel contracts. Each posterior draw is
# shifted and scaled to match them, which puts the other costs in money, with 90 % credible
# intervals.

# %% tags=["nbval-ignore-output"]
known = truth.costs[["G1", "G4"]]
costs = post.coefficients(known=known).assign(truth=truth.costs)
shown = costs[["truth", "median", "lower", "upper", "caveat"]].rename_axis("generator")
save_table(shown.drop(columns="caveat"), figures, "costs")
plots.show(draw.costs(costs, known.index), figures, "costs")
shown.round(1)

# %% [markdown]
# The figure lists the generators from the cheapest down, with a cross at each true cost. Costs
# between the two anchors have narrow intervals, and those outside them wider ones. The estimates
# err together: all are too high here, and the intervals of G6 and G8 just miss the truth.

# %% jupyter={"source_hidden": true} tags=["check"]
# Each estimate is near the truth, and the widest interval is outside the anchors.
free = costs.drop(known.index).query("caveat == ''")
width = free["upper"] - free["lower"]
if full:
    assert np.all(np.abs(free["median"] - free["truth"]) < width)
    assert width.idxmax() in ("G2", "G5", "G9")

# %% [markdown]
# ## What if a line were stronger?
#
# G0 can make 1,040 MW, but its line from bus 30 to bus 2 carries only 900. We raise that rating by
# 140 MW, in every 25th hour. `what_if` draws costs from the posterior, and solves each hour with
# the old line and with the new. This needs no anchor, since shift and scale change no dispatch.
#
# Since the costs are ours, we can check the prediction. Solving the same hours under the true law
# of the costs gives the column `truth`, with its standard error.

# %% tags=["nbval-ignore-output"]
upgrade = {"stronger": sio.Change("limit_line_30_2", plus=140)}
answer = sio.what_if(post, data[::25], upgrade, simulations=forecasts, **quiet)
answer = answer.query("scenario == 'stronger'").set_index("item").filter(like="change")

changes = power.true_changes(truth.data.programs[::25], truth.costs, "line_30_2", 140, seed=seed)
answer["truth"], answer["truth_se"] = changes.mean(), changes.sem()
save_table(answer.round(6) + 0.0, figures, "stronger_line")  # without the solver's rounding errors
answer.round(1)

# %% [markdown]
# These are changes in mean output, in MW. G0 gains only about 20 of the 140, since it is not always
# cheap enough to run flat out. The generators that are often marginal give way. Each forecast is
# within a few MW of the truth.

# %% jupyter={"source_hidden": true} tags=["check"]
# The line holds G0 back, G0 gains, and every forecast change is near the true one.
assert np.allclose([data.programs.upper[:, 0].max(), data.x[:, 0].max()], [1040, 900])
if full:
    assert answer.loc["G0", "change_lower"] > 0
    assert np.abs(answer["change"] - answer["truth"]).max() < 5

# %% [markdown]
# ## Are the intervals honest?
#
# An interval's *coverage* is the share of repeated experiments in which it holds the truth, and for
# a 90 % interval it should be 90 %. So we repeat the whole experiment ten times, with new costs,
# hours and outages. To save time these fits have two chains and not four, and each runs until it
# converges. Many have a generator like G3. We count its caveat, and do not print its warning.
#
# To compare up to shift and scale, the truth and every draw are centred and scaled over the costs
# that have no caveat. Costs of one simulation err together, so the standard errors are taken over
# simulations.

# %% tags=["nbval-ignore-output"]
trial = partial(power.trial, hours=T, **{"chains": 2} | options)
trials = repeat(trial, seed=1000 * seed + 1 + np.arange(simulations))
save_table(trials.set_index("seed"), figures, "trials")
print(f"{trials.groupby('seed')['converged'].all().sum()} of {simulations} fits converged.")

clear = trials.query("not flagged")
cases = {
    "Without a caveat": power.coverage(clear),
    "In money, from two anchors": power.coverage(clear, "rank_in_money"),
    "With a caveat": power.coverage(trials.query("flagged")),
}
table = pd.DataFrame(cases).T.astype({"costs": int}).rename_axis("case")
save_table(table.drop(columns="costs").assign(simulations=simulations), figures, "coverage")
table.round(2)

# %% [markdown]
# Without a caveat, the 90 % intervals hold the truth about 80 % of the time, and about 85 % in
# money. The shortfall is under two standard errors, so ten simulations cannot tell it from chance,
# but the intervals may be somewhat too narrow. An interval with a caveat rests on the prior, and
# promises nothing. The figure repeats the first row for intervals of other probabilities. Honest
# ones follow the diagonal, and ours lie mostly below it.

# %%
plots.show(draw.calibration(clear), figures, "coverage")

# %% jupyter={"source_hidden": true} tags=["check"]
# Every fit converges, and the coverage is not far from 90 %.
if full:
    assert trials["converged"].all()
    assert 0.75 < table.loc["Without a caveat", "coverage"] < 0.99

# %% [markdown]
# ## The answer, and its limits
#
# Metered dispatch and two known costs give the other costs in money, with intervals, except for
# generators that are never near the margin. The fit names those. Forecasts of dispatch need no
# known cost at all.
#
# - The simulation matches the model: costs are linear, normal and independent between hours. Real
#   plants have start-up costs, limits on how fast they can change, and costs that rise with output,
#   and their offers drift together.
# - In a market, dispatch reveals offers, which need not be costs.
# - Dispatch shows the gap between two generators in units of their variation. Costs far from the
#   anchors rest on a chain of such gaps, so their intervals are wide, and owe part to the prior.
#
# ## Exercises
#
# ### Exercise 1: which costs are worth knowing?
#
# Suppose that you knew only G1's cost. What does `coefficients` do? Then suppose that you knew G6
# and G7, whose costs are 40.3 and 46.5. What happens to the intervals of the other generators?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# One anchor cannot fix both a shift and a scale, so siolib refuses. With two, the scale is their
# known gap over their estimated one. A small gap is estimated with a large relative error, which
# stretches every cost in proportion to its distance from the anchors. The table has the width of
# each 90 % interval. Near G6 and G7 the intervals narrow, but the far ones are about half as wide
# again. Good anchors lie well apart.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
try:
    post.coefficients(known=truth.costs[["G1"]])
except sio.InputError as error:
    print(error)

widths = truth.costs.to_frame("cost")
for anchors in ["G1", "G4"], ["G6", "G7"]:
    found = post.coefficients(known=truth.costs[anchors])
    widths[" and ".join(anchors)] = found["upper"] - found["lower"]
assert not full or np.all(widths["G6 and G7"][["G2", "G9"]] > widths["G1 and G4"][["G2", "G9"]])
widths.sort_values("cost").round(1)
