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
# # Can the answers so far choose the next question?
#
# When we set the constraints, each program is a question to the customer. The chapter on
# [chosen constraints](5_3_chosen_constraints.ipynb) fixed its questions in advance, and they failed
# when customers were much alike: everyone gave the same answer, and we learned nothing new. A
# better question depends on the very tastes that we are trying to learn. So we ask a little, look
# at the posterior, and let it choose what to ask next. This is called *adaptive design*.
#
# As before, each visit has a new hidden unit objective $c$, with the von Mises-Fisher density
# $f(c) \propto \exp(\eta \cdot c)$. In $\eta = \kappa\mu$, the direction $\mu$ is the typical
# objective, and $\kappa$ says how closely objectives keep to it. You need
# [normal cones](2_model.ipynb) and [the posterior](3_2_posterior_sampling.ipynb). The symbols are
# on the [notation page](../docs/notation.md).

# %% tags=["parameters"]
budget_trials = 2  # full: 100
box_trials = 2  # full: 20
seed = 0  # full: 2026
figures = ""

# %%
import warnings

import numpy as np
import pandas as pd
from scipy.special import softmax

import siolib as sio
from helpers import plots
from helpers.repeats import repeat
from helpers.tables import save_table
from siolib import vmf
from siolib.base.arrays import unit
from siolib.experiments.results import ratio_of_means
from siolib.paper import design, simulate

rng, norm, show_progress = np.random.default_rng(seed), np.linalg.norm, bool(figures)

# %% [markdown]
# ## Two items: prices place a wall
#
# Write the objective as $c = (\cos\psi, \sin\psi)$ and the mean direction as
# $\mu = (\cos\phi, \sin\phi)$. Suppose that $\kappa$ is known, so that only the angle $\phi$ is to
# be learned.
#
# We give the customer a budget of 1 and the prices $a = (\cos w, \sin w)$, with no upper bounds.
# All the money goes on the item with the larger $c_i / a_i$, unless neither is worth having. The
# first item wins when $\psi < w$, and the second when $\psi > w$. So the prices place a *wall*
# between two cones at the angle $w$, and the answer says on which side of it $c$ lay.
#
# We allow 17 walls. The probability $P(v \mid \phi)$ of each answer $v$ is the mass of its cone, a
# sum over a grid on the circle.

# %%
walls = np.radians(np.arange(5, 90, 5))
questions = sio.LinearPrograms.budget(np.column_stack([np.cos(walls), np.sin(walls)]), 1)
psi = np.radians(np.arange(-179.5, 180))
circle = np.column_stack([np.cos(psi), np.sin(psi)])

# The answer is 0 for nothing, 1 for the first item and 2 for the second.
answers = np.array([(questions[q].solve(circle) > 0) @ [1, 2] for q in range(len(walls))])
in_cone = np.eye(3)[answers]  # (question, direction, answer)


def P(phi, kappa):
    """(question, answer) The probability of each answer to each question."""
    return softmax(kappa * np.cos(psi - phi)) @ in_cone


# %% [markdown]
# ## How much does an answer tell?
#
# Let the truth be $\phi = 30$ degrees, with $\kappa = 20$. A wall at 75 degrees is a poor question.
# Almost everyone buys the first item, and would still do so if $\phi$ were a little different. A
# wall at 30 degrees splits the customers evenly, and a small change in $\phi$ carries many of them
# across it.
#
# The *Fisher information* puts a number on this. It is large when the answers' probabilities move
# quickly with the parameter:
#
# $$I(\phi) = \sum_v \frac{1}{P(v \mid \phi)}
#   \Big(\frac{\partial P(v \mid \phi)}{\partial \phi}\Big)^2 .$$
#
# Information adds up over decisions, and after many of them the posterior's variance is about one
# over the total. So a question with twice the information needs half as many customers.


# %%
def information(phi, kappa, h=1e-4):
    """The Fisher information about φ in the answer to each question."""
    slope = (P(phi + h, kappa) - P(phi - h, kappa)) / (2 * h)
    return np.sum(slope**2 / P(phi, kappa), axis=1)


phi_star = np.radians(30)

# %% [markdown]
# For a yardstick, imagine seeing $c$ itself. The slope of $\log f$ in $\phi$ is
# $\kappa \sin(\psi - \phi)$, and the information is the mean of its square. No question can do
# better, since whoever sees $c$ can work out the answer to any program.


# %%
def seeing_c(kappa):
    return softmax(kappa * np.cos(psi)) @ (kappa * np.sin(psi)) ** 2


kept = {kappa: information(phi_star, kappa) / seeing_c(kappa) for kappa in (5, 20, 100)}

# %% tags=["drawing"] jupyter={"source_hidden": true}
# Drawing: a good wall and a poor one, and the information of every wall.
figure, (left, right) = plots.panels(2, width_ratios=[2, 3])
cloud = vmf.sample(rng, np.array([np.cos(phi_star), np.sin(phi_star)]), 20, 200)
left.plot(*(cloud * rng.uniform(0.92, 1.08, (200, 1))).T, ".", markersize=3, color=plots.ORANGE)
for degrees, name in ((30, "Good wall"), (75, "Poor wall")):
    end = 1.25 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    left.plot(*np.outer([0, 1], end).T, color="black", linewidth=1)
    left.text(end[0], end[1] + 0.04, name, ha="center")
left.set(aspect="equal", xlabel="$c_1$", ylabel="$c_2$", xlim=(0, 1.4), ylim=(-0.2, 1.4))
for kappa, share in kept.items():
    right.plot(np.degrees(walls), share, "o-", markersize=3, label=f"κ = {kappa}")
right.set(xlabel="The wall's angle, in degrees", ylabel="Information, as a share of seeing c")
right.set(ylim=(0, 1))
right.legend(frameon=False)
plots.show(figure)

# %% tags=["check"] jupyter={"source_hidden": true}
# Check: walls lie where the prices put them; the best is at the truth, and gains more as κ grows.
quadrant = (psi > 0) & (psi < np.pi / 2)
assert np.array_equal(answers[:, quadrant], 1 + (psi[quadrant] > walls[:, None]))
assert all(np.isclose(walls[share.argmax()], phi_star) for share in kept.values())
assert all(0.6 < share.max() < 0.72 for share in kept.values())
assert np.all(np.diff([share.max() / share.mean() for share in kept.values()]) > 0)

# %% [markdown]
# On the left are objectives at $\kappa = 20$, with the two walls. On the right is every wall's
# information. The best wall runs through the mean direction, and its one answer is worth about two
# thirds of seeing $c$. When objectives scatter widely, many walls are nearly as good. When they
# keep close to $\mu$, most walls are useless, and choosing well matters.
#
# ## Ask, update, and ask again
#
# We do not know $\phi$, so we cannot put the wall through it. But we have a posterior, and can ask
# the question whose information is largest on average over it. Write $I_w$ and $P_w$ for the
# information and the probabilities of the wall $w$, and $p_t$ for the posterior after $t$ answers.
# We choose $w_t$ by averaging over $p_{t-1}$. Its answer then multiplies the posterior by its
# probability, as Bayes' rule says:
#
# $$w_t = \arg\max_w\; E\big[I_w(\phi)\big], \qquad
#   p_{t}(\phi) \propto p_{t-1}(\phi)\; P_{w_t}(v_t \mid \phi).$$
#
# The update need not allow for how the question was chosen. The choice rested only on earlier
# answers, which the posterior already holds, so it says nothing more about $\phi$.

# %%
grid = np.radians(np.arange(0, 90.5, 0.5))  # the prior on φ is flat over these
chances = np.array([P(phi, 20) for phi in grid])  # (φ, question, answer)
worth = np.array([information(phi, 20) for phi in grid])  # (φ, question)
true_chances = P(phi_star, 20)


def interview(T, adaptive, rng):
    """The questions asked, their answers, and the posterior after each."""
    posterior, history = np.full(len(grid), 1 / len(grid)), []
    for _ in range(T):
        q = np.argmax(posterior @ worth) if adaptive else rng.integers(len(walls))
        v = rng.multinomial(1, true_chances[q]).argmax()
        posterior = posterior * chances[:, q, v] / (posterior @ chances[:, q, v])
        history.append((q, v, posterior))
    return [np.array(column) for column in zip(*history, strict=True)]


# %% [markdown]
# We run 200 interviews of 40 customers each, with chosen walls and with random ones, and measure
# the error of the posterior mean.

# %%
runs = {
    name: [interview(40, adaptive, rng) for _ in range(200)]
    for name, adaptive in (("Random walls", False), ("Adaptive", True))
}
squared_errors = {
    name: np.array([np.degrees(posteriors @ grid - phi_star) ** 2 for *_, posteriors in found])
    for name, found in runs.items()
}

# %% tags=["drawing"] jupyter={"source_hidden": true}
# Drawing: the walls of one interview of each kind, and the errors over all of them.
figure, (left, right) = plots.panels(2)
visits = np.arange(1, 41)
for name, found in runs.items():
    left.plot(visits, np.degrees(walls[found[0][0]]), "o", markersize=4)
    plots.band(right, visits, squared_errors[name], name)
left.axhline(30, color="black", linestyle=":")
left.set(xlabel="Customer", ylabel="The wall's angle, in degrees")
right.set(xlabel="Customers so far", ylabel="Mean squared error, in degrees²", yscale="log")
right.legend(frameon=False)
plots.show(figure)

# %% tags=["check"] jupyter={"source_hidden": true}
# Check: the chosen walls settle near the truth, and about halve the squared error.
assert np.mean([abs(walls[q[-1]] - phi_star) for q, *_ in runs["Adaptive"]]) < np.radians(5)
ratio = squared_errors["Adaptive"][:, -1].mean() / squared_errors["Random walls"][:, -1].mean()
assert 0.25 < ratio < 0.75

# %% [markdown]
# On the left, the chosen walls soon settle near the truth, which is the dotted line. On the right,
# they leave about half the squared error of random ones.
#
# siolib's version is `propose`, which takes a fit and a list of candidate programs. We give it the
# decisions of one random interview, with $\kappa$ pinned at 20. By our own measure, its next
# question is about as good as the best.

# %% tags=["nbval-ignore-output"]
q, v, posteriors = runs["Random walls"][0]
x = np.eye(3)[v, 1:] / questions.A_ub[q, 0]  # the whole budget goes on the chosen item
data = sio.Decisions(questions[q], x)
with warnings.catch_warnings(action="ignore", category=sio.SiolibWarning):  # about the pinned κ
    post = sio.fit_posterior(
        data, family="vmf", kappa_bounds=(19.99, 20.01), seed=seed, progress=False
    )
prices = sio.paper.propose(post, 1, among=questions, seed=seed).A_ub[0, 0]
proposed = np.abs(walls - np.arctan2(prices[1], prices[0])).argmin()
expected = posteriors[-1] @ worth
assert expected[proposed] > 0.75 * expected.max()
ours, theirs = np.degrees(walls[[expected.argmax(), proposed]])
print(f"Our next wall is at {ours:.0f} degrees, and siolib's at {theirs:.0f}.")

# %% [markdown]
# ## Ten items, with κ unknown
#
# With more items the unknown is the whole vector $\eta$, and the information is a matrix. It has a
# simple form. The probability $P(x \mid \eta)$ is the integral of $e^{\eta \cdot c}$ over the
# decision's cone, divided by its integral over the sphere. The slope of the logarithm of each
# integral is the mean of $c$ there. So the slope of $\log P(x \mid \eta)$ in $\eta$ is
# $E[c \mid x] - E[c]$, the amount by which the decision moves our guess of $c$. As with one
# parameter, the information is the mean square of that slope, which is now a covariance:
#
# $$I(\eta) = \mathrm{Cov}\big(E[c \mid x]\big),$$
#
# which is the part of the objectives' scatter that the decision reveals. Seeing $c$ would reveal
# all of it. `propose` estimates this matrix for each candidate, by solving it under objectives
# drawn from the posterior. The inverse of the posterior's covariance is the information that we
# hold already. It adds each candidate's matrix to that, inverts the sum, and picks the candidates
# that leave the least total variance.
#
# It can make two kinds of candidate itself:
#
# - **Budget rows** (`among="budget"`) have each price in step with the item's worth, so that the
#   items are close rivals, and a budget that sometimes runs out.
# - **Slanted boxes** (`among="any"`) are feasible sets with $n$ edge directions of our choice. The
#   best corner shows the sign of $c$ along each edge, so one decision answers for $n$ walls, all
#   placed through the likely objectives.
#
# The baseline is *design (i)*: $0 \le x \le 1$, prices uniform on $[1, 2]$, and a budget uniform on
# $[1, n]$. We start from 60 of its decisions, and then fit and propose in turn. Both designs meet
# the same customers, and so does an observer who sees each $c$.


# %%
def estimate(data, kappa, rng):
    draws = max(500, 50 * kappa)  # chains move more slowly when κ is large
    post = sio.fit_posterior(data, family="vmf", chains=1, draws=draws, seed=rng, progress=False)
    return post, np.mean(post.draws["kappa"][..., None] * post.draws["mu"], axis=(0, 1))


def adaptive_trial(kappa, among, stages, number):
    rng = np.random.default_rng([seed, kappa, number])
    mu = unit(rng.standard_normal(10))
    fixed, c = simulate(design("i", 10, 1000, seed=rng), mu, kappa, seed=rng)
    found = {("Design (i)", T): estimate(fixed[:T], kappa, rng)[1] for T in (200, 1000)}
    # vmf.natural gives the η whose objectives have this mean.
    found |= {("Seeing c", T): vmf.natural(c[:T].mean(axis=0)) for T in (200, 1000)}
    post, _ = estimate(data := fixed[:60], kappa, rng)
    for T in stages:
        asked = sio.paper.propose(post, T - len(data), among=among, seed=rng)
        data = sio.concatenate([data, sio.Decisions(asked, asked.solve(c[len(data) : T]))])
        post, found["Adaptive", T] = estimate(data, kappa, rng)
    return [{"by": by, "T": T, "square": norm(e - kappa * mu) ** 2} for (by, T), e in found.items()]


# %% [markdown]
# We try budget rows on a wide scatter, $\kappa = 5$, and boxes on a narrow one, $\kappa = 20$.

# %%
trials = {5: budget_trials, 20: box_trials}
plans, squares = {5: ("budget", [200, 900]), 20: ("any", [200, 500])}, {}
for kappa, (among, stages) in plans.items():
    levels = {"kappa": [kappa], "among": [among], "stages": [stages]}
    results = repeat(adaptive_trial, **levels, number=range(trials[kappa]), progress=show_progress)
    squares[kappa] = results.pivot(index="number", columns=["by", "T"], values="square")

# %% tags=["drawing"] jupyter={"source_hidden": true}
# Drawing: each design's squared error against the number of decisions.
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
# *Rehearsal.* See [the full experiment](../figures/5_3_adaptive_design/adaptive.png).

# %% [markdown]
# The figure shows the logarithm, to base 10, of the squared error in $\eta$. Lower is better, and a
# gap of 0.3 is a factor of two. By default each line has only two trials, too few to rank designs
# that are close.
#
# For a summary, we ask how many decisions each design needs to reach the error that design (i) has
# after 1,000. We divide its last squared error by design (i)'s. At $\kappa = 20$ design (i)
# sometimes misses by far, which swamps a mean, so we also take the *typical* ratio, a geometric
# mean over trials. Squared error falls as $1/T$, so $T$ times the less favourable ratio is the
# number of decisions needed.

# %%
rows = {}
for kappa, table in squares.items():
    for name, T in (("Adaptive", plans[kappa][1][-1]), ("Seeing c", 1000)):
        ours, theirs = table[name, T], table["Design (i)", 1000]
        logs, of_means = np.log(ours / theirs), ratio_of_means(ours, theirs)
        typical = np.exp(logs.mean()), np.exp(logs.mean()) * logs.sem()
        rows[kappa, name] = [T, *of_means, *typical, *T * np.array(max(of_means, typical))]
measures = ["Ratio of means", "Typical ratio", "Decisions needed"]
columns = ["T", *(name + end for name in measures for end in ("", " se"))]
table = full = pd.DataFrame(rows, index=columns).T.rename_axis(["κ", "by"])
save_table(table, figures, "adaptive")

# %% [markdown]
# Here are the decisions needed, with their standard errors. Beside this run are the stored results
# of the full size, which has many more trials. Those are the ones to read.
# Beside design (i)'s 1,000 decisions, budget rows save a little, and boxes need under half as many.

# %% tags=["nbval-ignore-output"]
if budget_trials < 100 or box_trials < 20:
    full = pd.read_csv("../figures/5_3_adaptive_design/adaptive.csv", index_col=[0, 1])
pd.concat({"This run": table.iloc[:, -2:], "Full size": full.iloc[:, -2:]}, axis=1).round()

# %% tags=["check"] jupyter={"source_hidden": true}
# Check: boxes need under half the decisions; budget rows save a little, and seeing c about half.
assert table.loc[(20, "Adaptive"), "Decisions needed"] < 1500
needed, se = full["Decisions needed"], full["Decisions needed se"]
assert needed[20, "Adaptive"] < 500
assert 400 < needed[5, "Seeing c"] < 600 < needed[5, "Adaptive"] < 1000
assert needed[5, "Adaptive"] < 900 + 2 * se[5, "Adaptive"]  # a tenth fewer, up to chance

# %% [markdown]
# ## The answer, and its limits
#
# Yes. Ask the questions whose answers depend most on what we do not know, which put the cones'
# walls through the likely objectives. When objectives scatter widely, random budgets already do
# that, and there is little to win: even seeing $c$ would only halve the decisions needed. When they
# keep close to $\mu$, most random programs get the same answer from everyone, and chosen boxes need
# a fraction of the decisions.
#
# - `propose` picks the best of a few dozen candidates. Other constraints could do better, and a
#   feasible set with very many faces would come as close as we like to showing $c$.
# - The boxes allow negative quantities, which suits a survey or a simulator more than a shop. Pass
#   programs of your own as `among` to choose only from those that you can run.
# - The questions are chosen to learn, and not to earn. The chapters on [bandits](7_bandits.ipynb)
#   weigh one against the other.
# - The full-size results are in [`figures/5_3_adaptive_design/`](../figures/5_3_adaptive_design).
#
# ## Exercises
#
# ### Exercise 1: the worth of one yes or no
#
# For a large $\kappa$, the angle $\psi$ is nearly normal, with mean $\phi$ and variance $1/\kappa$,
# and seeing it has the information $\kappa$. Find the information of a wall at $w = \phi$, as a
# share of that. Ignore the customers who buy nothing.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The second item is bought with probability $P = \Phi(\sqrt\kappa\,(\phi - w))$, where $\Phi$ is
# the standard normal distribution function. At $w = \phi$ this is $1/2$, and its slope in $\phi$ is
# $\sqrt{\kappa / 2\pi}$. The other answer has the same probability and the opposite slope. So
# $I = 2 \cdot (\kappa / 2\pi) / (1/2) = 2\kappa / \pi$. The share is $2 / \pi = 0.64$, which is the
# height of the peaks in the first figure.
#
# </details>

# %% tags=["solution"] jupyter={"source_hidden": true}
# Solution: the peak at κ = 100, and the yardstick.
assert abs(kept[100].max() - 2 / np.pi) < 0.01
assert abs(seeing_c(100) / 100 - 1) < 0.01

# %% [markdown]
# ### Exercise 2: the best wall for κ
#
# Now let $\phi = 45$ degrees be known, and $\kappa$, which is about 20, be unknown. Change
# `information` to take the slope in $\kappa$. How good is the wall through the mean direction, and
# which walls are best?

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The wall through the mean is useless. It splits the customers evenly whatever $\kappa$ is, so its
# answers' probabilities have no slope. The best walls are at 25 and 65 degrees, about one and a
# half standard deviations of $\psi$ to either side, where the share beyond the wall depends
# strongly on the scatter. So an answer that is in doubt is not enough: it must depend on what we do
# not know. To learn both $\mu$ and $\kappa$, `propose` needs walls that lie off the mean.
#
# </details>

# %% tags=["solution"] jupyter={"source_hidden": true}
# Solution: the information about κ of every wall.
middle, h = np.radians(45), 1e-3
slope = (P(middle, 20 + h) - P(middle, 20 - h)) / (2 * h)
about_kappa = pd.Series(np.sum(slope**2 / P(middle, 20), axis=1), np.degrees(walls).round())
assert about_kappa[45.0] < 1e-6 * about_kappa.max()
assert set(about_kappa.nlargest(2).index) == {25, 65}
assert abs(np.radians(20) * np.sqrt(20) - 1.5) < 0.1

# %% [markdown]
# ### Exercise 3: how many customers?
#
# With $\kappa = 20$ and $\phi = 30$ degrees, about how many customers bring the posterior's
# standard deviation down to one degree, if each meets the best wall? How many if each meets one of
# the 17 walls at random? Use `information`.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The variance is about $1 / (T I)$, with angles in radians, so $T = (180 / \pi)^2 / I$. The best
# wall has an $I$ of about 12.6, which gives about 260 customers. Information adds, so a random wall
# has the mean of the 17 values. That is less than half as much, and about 630 customers are needed.
#
# </details>

# %% tags=["solution"] jupyter={"source_hidden": true}
# Solution: the two numbers of customers.
each = information(phi_star, 20)
assert abs(each.max() - 12.6) < 0.1
assert np.allclose(np.degrees(1) ** 2 / np.array([each.max(), each.mean()]), [260, 630], rtol=0.03)

# %% [markdown]
# ## Notes on the paper
#
# Section 5.3 of [Birge, Li and Sun](../docs/bibliography.md) asks whether some choice of
# constraints makes posterior sampling more efficient, and leaves the question open. We read
# efficiency as the number of decisions needed. The rule, the candidates and the experiments here
# are ours. Choosing experiments to shrink the total posterior variance is a standard aim, known as
# Bayesian A-optimal design; [Chaloner and Verdinelli (1995)](../docs/bibliography.md) review the
# subject. Constraints that depend on earlier answers are outside [Assumption 1](2_model.ipynb), so
# the book's theorem on concentration does not cover them as it stands.
