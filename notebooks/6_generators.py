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
# # What does each generator cost to run?
#
# **The dispatch here is simulated, on a real network.** The grid is the IEEE 39-bus model of New
# England, and demand follows Victoria's in 2014. The costs are ours, so we can check the answers.
# [The manual](../docs/examples.md) has the sources and the design.
#
# Each hour, an operator meets the demand $d_t$ from ten generators at least cost:
#
# $$\min c_t \cdot x \quad \text{subject to} \quad \sum_i x_i = d_t, \quad
# |H x - h\, d_t| \le \text{ratings}, \quad 0 \le x \le \text{capacity}_t ,$$
#
# where $H x - h\, d_t$ gives the flows on 46 lines. An analyst sees the model, and outputs metered
# to 1 MW. Each generator's cost varies from hour to hour, and its mean is the secret.

# %% tags=["parameters"]
draws = 2000  # full: None
simulations = 0  # full: 50
seed = 0
figures = ""

# %% [markdown]
# To be quick, this page runs short chains, and does not wait for their diagnostics to pass.
# `make figures` runs them until they do, and repeats the whole experiment 50 times. The last
# section reads those stored results.

# %%
import re
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import siolib as sio
from siolib import plots
from siolib.experiments.dispatch import coverage, trial
from siolib.experiments.layout import save_table
from siolib.experiments.repeats import repeat
from siolib.io import power
from siolib.plots.style import label_rows

warnings.filterwarnings("ignore", "The chains have not converged")
warnings.showwarning = lambda message, *_: print(message)
quiet = {"seed": seed, "progress": False}

# %% [markdown]
# ## The analyst's two files
#
# `grid.mps` holds the LP. `hours.csv` has a row for each of 500 hours: the outputs, and the bounds
# and right-hand sides that held then.

# %%
truth, folder = power.simulate(500, seed=0), tempfile.TemporaryDirectory()
log, model = power.write_files(truth, Path(folder.name))
pd.read_csv(log).filter(regex=r"^G|upper_G0|demand|line_2_3$").head(4).round(2)

# %% [markdown]
# Rounded outputs hardly ever add up to the demand. Given `resolution=1`, the reader finds the
# vertex behind each row, and with it the lines and generators that were at their limits.

# %%
data = sio.read_decisions(log, program=model, sense="min", resolution=1)
assert np.allclose(data.x, truth.exact, atol=1e-6)
print(*data.notes, sep="\n")

# %% [markdown]
# ## The fit, and what dispatch cannot reveal

# %% tags=["nbval-ignore-output"]
post = sio.fit_posterior(data, family="gaussian", chains=1 if draws else 4, draws=draws, **quiet)
assert draws or post.converged

# %% [markdown]
# G3 ran flat out whenever it was in service. That shows that it is cheap, but not how cheap: any
# lower cost would give the same 500 hours. The report, which `siolib fit --out` also writes, says
# so at its top.

# %%
report = Path(folder.name, "report.html")
sio.write_report(post, data, report, **quiet)
(line,) = [
    line
    for line in report.read_text("utf-8").splitlines()
    if "cannot reveal" in line and "G3" in line
]
assert np.allclose(data.x[:, 3], data.programs.upper[:, 3])
print(re.sub("<a .*</a>|<.*?>", "", line))

# %% [markdown]
# ## Costs in money
#
# The costs $c$ and $3c + 40$ give the same dispatch, because the total output is fixed. So one
# known cost is not enough.

# %%
try:
    post.coefficients(known={"G0": 41.8})
except sio.InputError as error:
    print(error)
else:
    raise AssertionError("one anchor was accepted")

# %% [markdown]
# Suppose that we know two, from fuel contracts, and that they lie well apart. The figure shows the
# others, with 90 % intervals.

# %% tags=["nbval-ignore-output"]
known = truth.costs[["G1", "G4"]]
costs = post.coefficients(known=known).assign(truth=truth.costs)
free = costs.drop(known.index).query("caveat == ''")
assert np.all(np.abs(free["median"] - free["truth"]) < free["upper"] - free["lower"])
save_table(costs, figures, "costs")
costs[["truth", "median", "lower", "upper", "caveat"]].round(1)

# %%
figure, axes = plots.panels(height=3.8)
ordered = costs.sort_values("truth").reset_index(names="generator")
kinds = np.where(ordered["caveat"] != "", "Bounded on one side only", "Estimated")
kinds = np.where(ordered["generator"].isin(known.index), "Known", kinds)
for kind, rows in ordered.groupby(kinds):
    reach = np.abs(rows[["lower", "upper"]].T - rows["median"])
    axes.errorbar(rows["median"], rows.index, xerr=reach, fmt="o", label=kind)
axes.plot(ordered["truth"], ordered.index, "kx", label="Truth", zorder=3)
label_rows(axes, ordered["generator"])
axes.set(xlabel="Mean cost, in money per MWh")
axes.legend(frameon=False, loc="lower left")
plots.show(figure, figures, "costs")

# %% [markdown]
# ## What if a line were stronger?
#
# G0 can make 1,040 MW, but its line from bus 30 to bus 2 carries only 900. We raise that rating by
# 140 MW, over a sample of the hours. This needs no anchor. The last column solves the same hours
# under the true law of the costs.

# %% tags=["nbval-ignore-output"]
hours = data[::25]
upgrade = {"stronger": sio.Change("limit_line_30_2", plus=140)}
answer = sio.what_if(post, hours, upgrade, simulations=20_000, **quiet)
answer = answer.query("scenario == 'stronger'").set_index("item").filter(like="change")

old = truth.data.programs[::25][np.repeat(np.arange(len(hours)), 200)]
b_ub = old.b_ub + 140 * (np.array(power.network().rows) == "line_30_2")
new = sio.LinearPrograms(old.A_ub, b_ub, old.A_eq, old.b_eq, bounds=(0, old.upper), sense="min")
c = truth.costs.to_numpy() * np.random.default_rng(seed).normal(1, power.VARIATION, old.upper.shape)
answer["truth"] = (new.solve(c) - old.solve(c)).mean(axis=0)
assert answer.loc["G0", "change_lower"] > 0
assert np.abs(answer["change"] - answer["truth"]).max() < 0.3 * answer.loc["G0", "truth"]
save_table(answer, figures, "stronger_line")
answer.round(1)

# %% [markdown]
# These are changes in mean output, in MW. G0 gains, and the generators that are usually at the
# margin give way.
#
# ## Are the intervals honest?
#
# Each simulation draws new costs, hours and outages, and is fitted by one chain of 6,000 draws. To
# compare up to shift and scale, the truth and every draw are centred and scaled over the costs that
# have no caveat. Standard errors are by simulation.
#
# In our design a cost varies by 15 % of its mean. A second design gives all costs one variance. As
# a control we fit the first with the vMF family, which assumes equal variances and mixes slowly.

# %%
if simulations:
    run = partial(repeat, partial(trial, chains=1, draws=6000), progress=True)
    second = range(simulations, simulations * 7 // 5)
    parts = [
        run(seed=range(simulations), family=["gaussian"], equal_variances=[False]),
        run(seed=second, family=["gaussian"], equal_variances=[True]),
        run(seed=range(max(simulations // 10, 2)), family=["vmf"], equal_variances=[False]),
    ]
    trials = pd.concat(parts)
else:
    trials = pd.read_csv("../figures/6_generators/trials.csv")
save_table(trials.set_index("seed"), figures, "trials")

# %%
main = trials.query("family == 'gaussian' and not equal_variances")
designs = {
    "Without a caveat": main.query("not flagged"),
    "Equal variances": trials.query("equal_variances and not flagged"),
    "Control: vMF": trials.query("family == 'vmf' and not flagged"),
}
table = {name: coverage(rows) for name, rows in designs.items()}
table["In money, from two anchors"] = coverage(designs["Without a caveat"], "rank_in_money")
table["With a caveat"] = coverage(main.query("flagged"))
table = pd.DataFrame(table).T.astype({"costs": int})
assert 0.85 <= table.loc["Without a caveat", "coverage"] <= 0.95
assert table.loc["Control: vMF", "coverage"] < 0.7
save_table(table, figures, "coverage")
table.round(3)

# %% [markdown]
# The intervals hold the truth about as often as they say, and the control's do not. Other levels
# keep near the diagonal too.

# %%
figure, axes = plots.panels()
levels = np.array([0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95])
for name, rows in designs.items():
    curve = pd.DataFrame([coverage(rows, level=level) for level in levels])
    axes.errorbar(levels, curve["coverage"], curve["se"], fmt="o-", markersize=4, label=name)
axes.plot([0, 1], [0, 1], color=plots.GREY, linewidth=0.8)
axes.set(xlabel="An interval's stated probability", ylabel="Share that hold the true cost")
axes.legend(frameon=False)
plots.show(figure, figures, "coverage")
folder.cleanup()

# %% [markdown]
# ## The answer, and its limits
#
# Metered dispatch and two known costs give the other costs in money, with intervals, except for
# generators that are never near the margin. The report names those.
#
# - The simulation matches the model: costs are linear, normal and independent between hours. Real
#   plants have start-up costs, ramp limits and rising heat rates, and their offers drift together.
# - In a market, dispatch reveals offers, which need not be costs.
# - Dispatch shows the gap between two generators in units of their variation. Costs far from the
#   anchors rest on a chain of such gaps, so their intervals are wide, and owe part to the prior.
