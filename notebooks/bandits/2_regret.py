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
# # How much can posterior sampling lose?
#
# [The chapter on bandits](1_hidden_features.ipynb) built GCL-PS, which draws the unknowns from
# their posterior and plays the best arm under that draw. Its regret seemed to bend over. Must it?
# This chapter shows that over $T$ rounds the regret grows at most about as $\sqrt T$, and that no
# policy can promise less. It then turns to GCL-PSMC, which replaces the exact draw by a few Gibbs
# sweeps.
#
# We keep that chapter's symbols, which differ from [the book's notation](../../docs/notation.md).
# Arm $a$ of $K$ has $d$ observed features $x_a$ and the mean
# $m_a = x_a \cdot \theta + y_a \cdot \vartheta$. A play gives the score
# $z = m_a + \sigma_a \varepsilon$ and the reward $g(z)$, whose expectation is $\bar R(a)$. In round
# $t$ the policy plays $a_t$, and the best arm on offer is $a_t^*$. The *Bayesian regret* is
#
# $$E \sum_{t=1}^T \big[\bar R(a_t^*) - \bar R(a_t)\big],$$
#
# where the expectation is also over a truth that is drawn from the prior.
#
# We have only the supplement of [Xu, Xie and Lui](../../docs/notation.md#bibliography), which holds
# their proofs and not their statements. **Every statement here is rebuilt from its proof**, and the
# paper itself may put it differently.

# %% tags=["parameters"]
trials = 60  # small: 6
problems = 150  # small: 6
replicas = 1000  # small: 150
seed = 0
figures = ""

# %%
import sys
from pathlib import Path

# The book's drawing code and baselines are in notebooks/helpers, wherever this was opened.
sys.path += [str(folder / "notebooks") for folder in (Path.cwd(), *Path.cwd().parents)]

# %%
import numpy as np
import pandas as pd
from scipy import special, stats

from helpers import plots
from helpers.bandits import bounds
from helpers.bandits.contests import latent, regrets, standings
from helpers.bandits.worlds import Truth, random_offers
from helpers.chains import az, from_draws, rank_plot
from helpers.tables import save_table
from siolib.bandit import LatentBandit, Link, Priors
from siolib.bandit.exact import ExactSampler
from siolib.bandit.gibbs import BanditState, advance
from siolib.bandit.history import History
from siolib.bandit.priors import BanditModel

rng, toy = np.random.default_rng(seed), np.random.default_rng([seed, 1])

# %% [markdown]
# ## A small case: intervals that shrink
#
# Take three arms with no features and standard normal noise. After $n_a$ plays, the posterior of
# $m_a$ has the standard deviation $s_a = 1 / \sqrt{1 + n_a}$. Around each posterior mean, draw an
# interval of $b = 3$ such deviations on either side. We watch these intervals while posterior
# sampling plays. The policy itself never uses them.

# %%
m, n, S, record = np.array([0.0, 0.5, 1.0]), np.zeros(3), np.zeros(3), []
for _ in range(300):
    estimate, s = S / (1 + n), 1 / np.sqrt(1 + n)
    a = toy.normal(estimate, s).argmax()
    record.append((a, estimate, s))
    n[a], S[a] = n[a] + 1, S[a] + toy.normal(m[a])
played, estimate, s = map(np.array, zip(*record, strict=True))
width = 2 * 3 * s[np.arange(300), played]

# %% jupyter={"source_hidden": true} tags=["drawing"]
# Draw the intervals early and late, and the width of the one played in each round.
figure, axes = plots.panels(3, height=3)
for panel, t in zip(axes, [10, 299], strict=False):
    panel.errorbar(range(3), estimate[t], 3 * s[t], fmt="none", lw=3, capsize=6, label="Interval")
    panel.plot(m, "*", color=plots.ORANGE, markersize=12, label="True mean", zorder=3)
    panel.set(title=f"Round {t + 1}", xlabel="Arm", xticks=range(3), xlim=(-0.5, 2.5), ylim=(-4, 5))
axes[0].set_ylabel("Mean score")
axes[1].legend(frameon=False, loc="upper right")
axes[2].plot(np.arange(1, 301), width, ".", markersize=3, label="Width of the arm played")
axes[2].plot(np.arange(1, 301), m.max() - m[played], ".", markersize=3, label="Regret")
axes[2].set(xlabel="Round", title="Round by round")
axes[2].legend(frameon=False)
plots.show(figure)

# %% jupyter={"source_hidden": true} tags=["check"]
# The widths add up to more than the regret, and to at most 4 b √(KT).
assert np.sum(m.max() - m[played]) < width.sum() <= 4 * 3 * np.sqrt(3 * 300)

# %% [markdown]
# The two left panels show that an interval shrinks when its arm is played. On the right, the width
# of the interval played lies above that round's regret. These widths cannot stay large: an arm's
# successive plays have $s_a = 1, 1/\sqrt 2, 1/\sqrt 3, \dots$, and $n$ of those add up to at most
# $2 \sqrt n$. Over $K$ arms and $T$ rounds the sum is largest when the plays are shared equally, so
# it is at most $2 \sqrt{KT}$, whatever is played. So if regret is at most width, regret grows at
# most as $\sqrt T$. The theorem makes this exact.
#
# ## Intervals for arms with features
#
# The product $y_a \cdot \vartheta$ looks awkward, but it is just one number for each arm. Let $e_a$
# be the vector of $K$ zeros with a 1 in place $a$. Then the model is a linear regression with
# $D = d + K$ weights:
#
# $$m_a = \tilde x_a \cdot \tilde\theta, \qquad \tilde x_a = (x_a, e_a), \qquad
#   \tilde\theta = (\theta,\ y_1 \cdot \vartheta, \dots, y_K \cdot \vartheta).$$
#
# *Ridge regression* is least squares with the penalty $|\tilde\theta|^2$. Before round $t$ it gives
# an estimate $\hat m_t(a)$ of each mean, and a measure $s_t(a)$ of how little is known about it:
#
# $$V_t = I + \sum_{r < t} \tilde x_{a_r} \tilde x_{a_r}^\top, \qquad
#   \hat m_t(a) = \tilde x_a^\top V_t^{-1} \sum_{r < t} \tilde x_{a_r} z_r, \qquad
#   s_t(a)^2 = \tilde x_a^\top V_t^{-1} \tilde x_a.$$
#
# With no features these are the estimates and deviations of the small case.


# %%
def ridge(x, arms, z):
    """The estimates and the s of every arm before each round, both (T, K)."""
    tilde = np.hstack([x, np.eye(len(x))])
    V, total, record = np.eye(tilde.shape[1]), np.zeros(tilde.shape[1]), []
    for a, score in zip(arms, z, strict=True):
        solved = np.linalg.solve(V, tilde.T).T
        record.append((solved @ total, np.sqrt(np.sum(solved * tilde, axis=1))))
        V, total = V + np.outer(tilde[a], tilde[a]), total + tilde[a] * score
    return map(np.array, zip(*record, strict=True))


_, found = ridge(np.empty((3, 0)), played, np.zeros(300))
assert np.allclose(found, s)

# %% [markdown]
# We borrow one fact about ridge regression, the *self-normalized bound*, from
# [Lattimore and Szepesvári (2020)](../../docs/notation.md#bibliography). Suppose that
# $\sigma_a \le \xi$, $|x_a|^2 \le L$ and $|\tilde\theta| \le B$. Then, however the arms are chosen,
# with probability at least $1 - 1/(2T)$ *every* mean lies in its *confidence interval* in *every*
# round:
#
# $$|m_a - \hat m_t(a)| \le b\, s_t(a), \qquad b = \xi \sqrt{D \log(T + T^2 (L + 1))} + B.$$
#
# ## The upper bound
#
# > **Bandit Theorem 1 (the regret of GCL-PS).** Suppose that
# >
# > 1. the truth is drawn from the policy's prior, the offers are independent of it, and the
# >    policy's draws are exact;
# > 2. the noise is normal, and $\sigma_a \le \xi$, $|x_a|^2 \le L$ and $|\tilde\theta| \le B$;
# > 3. expected rewards lie in a range of length $\Delta$, and the link is increasing with a slope
# >    of at most $\zeta$;
# > 4. the noise levels $\sigma_a$ are known, or the link is a straight line.
# >
# > Then, with $b$ as above and $D = d + K$, the Bayesian regret after $T$ rounds is at most
# >
# > $$(2 \zeta b + \Delta) \sqrt{2 T D \log(1 + T (L + 1) / D)} + \Delta.$$
#
# Since $b$ grows as $\sqrt D$, this is of order $(d + K) \sqrt T$, apart from logarithms. So the
# regret *per round* tends to zero. The logistic link has $\Delta = 1$ and $\zeta = 1/4$.
#
# ### Why it is true
#
# The one idea, from [Russo and Van Roy (2014)](../../docs/notation.md#bibliography), is a swap.
# Given the history, the truth and the policy's draw have the same law: the posterior. So **the best
# arm and the arm played have the same law**, and in any expectation that otherwise involves only
# the history, one can stand for the other. Take the link $g(z) = z$ first, and let
# $U_t(a) = \hat m_t(a) + b\, s_t(a)$ be the upper end of arm $a$'s interval, its *upper confidence
# bound*.
#
# 1. *Swap.* $U_t$ depends only on the history, so $E\, U_t(a_t^*) = E\, U_t(a_t)$. Subtract the one
#    and add the other, and a round's expected regret becomes
#
#    $$E\big[m_{a_t^*} - U_t(a_t^*)\big] + E\big[U_t(a_t) - m_{a_t}\big].$$
#
# 2. *Use the intervals.* While they hold, no mean is above its $U_t$, so the first term is at most
#    0. The second is at most the full width, $2 b\, s_t(a_t)$. The best arm, which we do not know,
#    has gone from the bound. Some interval fails in at most $1/(2T)$ of the runs. We may cut the
#    intervals off at the range of the expected rewards, so that even then each of the two terms is
#    at most $\Delta$. Over $T$ rounds those runs add at most $2 \Delta T / (2T) = \Delta$, the
#    theorem's last term.
# 3. *Pass through the link.* By the fourth assumption, an arm's expected reward is a known
#    increasing function of its mean, so an interval for the one gives an interval for the other.
#    Its width is at most $2 \zeta b\, s_t(a_t)$, and at most $\Delta$. Both cases are covered by
#    $(2 \zeta b + \Delta) \min(1, s_t(a_t))$.
# 4. *Add up the widths.* This is the *elliptical potential lemma*. Playing $a_t$ multiplies
#    $\det V_t$ by $1 + s_t(a_t)^2$. But the trace of $V$ grows by at most $L + 1$ a round. For a
#    given trace the determinant is largest when the $D$ eigenvalues are equal, so it never passes
#    $(1 + T (L + 1) / D)^D$. Take logarithms, and use $\min(1, u) \le 2 \log(1 + u)$:
#
#    $$\sum_t \min\big(1, s_t(a_t)^2\big) \le 2 D \log(1 + T (L + 1) / D).$$
#
#    By the Cauchy-Schwarz inequality, a sum of $T$ numbers is at most the root of $T$ times their
#    sum of squares. That gives the square root in the theorem.
#
# The picture is the one above: regret lies under width, and a wide interval shrinks when it is
# played. Step 1 is the only step that uses the policy. Here it is on many two-armed problems, in
# which one arm has paid well in three plays and the other is untried. The swap holds for posterior
# sampling. It fails for the greedy policy, which never tries the arm with the wide interval.

# %% tags=["nbval-ignore-output"]
n, means = np.array([3, 0]), toy.standard_normal((100_000, 2))
S = n * means + np.sqrt(n) * toy.standard_normal(means.shape)
estimate, s = S / (1 + n), 1 / np.sqrt(1 + n)
U, hopeful = estimate + 3 * s, estimate[:, 0] > 0  # look at histories in which arm 0 paid well
ranked_by = {"best arm": means, "sampled arm": toy.normal(estimate, s), "greedy arm": estimate}
U_of = {name: U[hopeful, own[hopeful].argmax(axis=1)].mean() for name, own in ranked_by.items()}
assert abs(U_of["sampled arm"] - U_of["best arm"]) < 0.02 < U_of["best arm"] - U_of["greedy arm"]
pd.Series(U_of, name="mean of U").round(2)

# %% [markdown]
# **Where it loses sharpness.** Mostly in step 2. The radius $b$ must hold for all $D$ weights at
# once, in all rounds, under the noise of the noisiest arm. The step then charges every round the
# whole width, even when the best arm was played and nothing was lost. Step 3 takes the link at its
# steepest everywhere. Step 4 loses the least. We measure these losses next.
#
# ### The bound at size
#
# We draw problems from the prior, with 50 arms and 5 observed features, and let siolib play 2,000
# rounds under the logistic link. For each we take $\xi$ and $B$ from its truth, and find the least
# radius with which the intervals would have held. This goes a little beyond the theorem, since the
# policy makes one sweep a round and must learn the noise levels too.

# %% tags=["nbval-ignore-output"]
T, truths = 2000, [Truth.from_prior(rng) for _ in range(trials)]
shares, curves = [], []
for truth in truths:
    world = truth.world(rng, rounds=T, link="logistic")
    arms = world.play(LatentBandit(truth.features, link="logistic", seed=rng))
    scores = special.logit(world.rewards[np.arange(T), arms])
    shares.append(bounds.needed_radii(truth, arms, scores).max() / bounds.radius(truth, T))
    curves.append(world.regret(arms))
found = pd.DataFrame({"mean": np.mean(shares), "se": stats.sem(shares)}, ["share of b needed"])
save_table(found.rename_axis("measure"), figures, "radius")
found.assign(largest=max(shares)).round(3)

# %% [markdown]
# The intervals hold in every run, and a small part of $b$ would have done. For the last of these
# runs, here is each stage of the proof's chain of inequalities, from the regret up to the theorem.

# %% tags=["nbval-ignore-output"]
estimate, s = ridge(truth.features, arms, scores)
needed, b = np.max(np.abs(estimate - truth.mean) / s), bounds.radius(truth, T)
s_played, zeta = np.minimum(1, s[np.arange(T), arms]), 0.25
chain = {
    "the regret": curves[-1][-1],
    "widths, with the least radius that held": (2 * zeta * needed + 1) * s_played.sum(),
    "widths, with the radius b": (2 * zeta * b + 1) * s_played.sum(),
    "Bandit Theorem 1": bounds.upper_bound(truth, T, zeta=zeta, reward_range=1),
}
pd.Series(chain, name="bound").round()

# %% jupyter={"source_hidden": true} tags=["check"]
# The intervals hold with room, `ridge` agrees with `bounds`, and the last step loses the least.
assert max(shares) < 0.5
assert np.isclose(needed / b, shares[-1])
losses = np.diff(np.log(list(chain.values())))
assert np.all(losses > 0)
assert losses.argmin() == 2

# %% [markdown]
# Could a quiet arm use its own small $\sigma_a$ in place of $\xi$? No. All arms share one estimate,
# so a noisy arm disturbs a quiet one. Here two arms have the same features, and only the noisy one
# is played, for 100 rounds. The intervals should fail in under 1 % of the runs. With the largest
# $\sigma$ they keep to that, and with each arm's own they do not.

# %% tags=["nbval-ignore-output"]
pair, short = Truth(np.ones((2, 1)), np.zeros(1), np.zeros(2), np.array([0.01, 10])), 100
noisy = np.ones(short, dtype=int)
needed = np.array([bounds.needed_radii(pair, noisy, rng.normal(0, 10, short)) for _ in range(1000)])
missed = {
    "each arm's own σ": np.any(needed > bounds.radius(pair, short, pair.noise), axis=1).mean(),
    "the largest σ": np.any(needed > bounds.radius(pair, short), axis=1).mean(),
}
assert missed["the largest σ"] <= 1 / short < missed["each arm's own σ"] / 10
pd.Series(missed, name="share of runs with a miss")

# %% [markdown]
# ## The lower bound
#
# Could a cleverer policy avoid the $\sqrt T$? Take $K$ arms with no observed features, unit noise
# and the link $g(z) = z$. All have the mean 0, except for one *leader*, whose mean is $\epsilon$.
#
# > **Bandit Theorem 2 (no policy does much better).** Let the prior choose the leader uniformly,
# > with $\epsilon = (1 - 1/K) \sqrt{K / T}$, and let every arm be on offer. Then every policy has a
# > Bayesian regret of at least $(1 - 1/K)^2 \sqrt{KT} / 2$ after $T$ rounds.
#
# A bound that holds for every policy in this way is a *minimax* lower bound. The idea is to hide
# the lead in the noise. A typical arm gets $T / K$ plays, which measure its mean to about
# $\sqrt{K / T}$. A lead of that size cannot be found in time, so a fixed share of the $T$ rounds
# each lose $\epsilon$. A larger lead would be found, and a smaller one would cost less. The two
# theorems agree on $\sqrt T$, and leave a gap between $\sqrt K$ and $K$. Notice that the hard prior
# depends on $T$: one fixed problem gets easier as the rounds go by.


# %%
def hard_regret(T, K=10, told=False):
    """The regret on one hard problem. With `told`, the policy's prior knows the leader."""
    mean = bounds.hard_gap(K, T) * (np.arange(K) == rng.integers(K))
    truth = Truth(np.empty((K, 0)), np.empty(0), mean, np.ones(K))
    spread = Priors(noise_sd=1, latent_cov=K / T)
    point = Priors(noise_sd=1, latent_mean=mean[:, None], latent_cov=0, weight_mean=1, weight_cov=0)
    policy = LatentBandit(truth.features, latent_dim=1, priors=point if told else spread, seed=rng)
    world = truth.world(rng, rounds=T, offered=K)
    return world.regret(world.play(policy))[-1]


horizons = np.array([30, 100, 300, 1000])
hard = np.array([[hard_regret(T) for T in horizons] for _ in range(trials)])
floor = np.array([bounds.lower_bound(10, T) for T in horizons])

# %% jupyter={"source_hidden": true} tags=["drawing"]
# Draw the regret beside both bounds.
times = np.unique(np.geomspace(10, T, 30).round().astype(int))
ceiling = [[bounds.upper_bound(own, t, zeta=0.25, reward_range=1) for t in times] for own in truths]
figure, (left, right) = plots.panels(2)
plots.band(left, times, np.array(curves)[:, times - 1], "GCL-PSMC")
plots.band(left, times, ceiling, "Bandit Theorem 1")
left.plot(times, times, ":", color=plots.GREY, label="The most possible, ΔT")
plots.band(right, horizons, hard, "GCL-PSMC", marker="o")
right.plot(horizons, floor, label="Bandit Theorem 2")
right.plot(horizons, 2 * floor, ":", color=plots.GREY, label="Random play")
left.set_ylim(1, 1e7)
for panel, title in (left, "Truths from the prior"), (right, "The hard problems"):
    panel.set(xscale="log", yscale="log", xlabel="Rounds, T", ylabel="Regret", title=title)
    panel.legend(frameon=False, loc="upper left")
plots.show(figure, figures, "theorems_1_and_2")

# %% jupyter={"source_hidden": true} tags=["check"]
# The upper bound exceeds ΔT, the lower one holds, and a prior that knows the leader has no regret.
assert np.all(np.mean(ceiling, axis=0) > times)
assert np.mean(ceiling, axis=0)[-1] > 500 * np.mean(curves, axis=0)[-1]
assert np.all(floor < hard.mean(axis=0))
assert np.mean(hard / (2 * floor)) > 0.75
assert hard_regret(100, told=True) == 0

# %% [markdown]
# The figure sets each of the two bandit theorems beside its runs. On the left, on the problems
# drawn from the prior earlier, the upper bound lies above the worst regret possible, and ends over
# 500 times above the real one. At these sizes it tells us the shape of the curve, and nothing about
# its height. On the right, the lower bound is half of what random play loses on the hard problems.
# GCL-PSMC does little better than random play, since the lead is too small to find in time.
#
# ## Do the sweeps reach the posterior?
#
# The swap needs exact draws, and GCL-PSMC has only $N$ Gibbs sweeps. We measure the difference
# between two laws by their *total variation distance* $d_{TV}$: the largest difference between the
# probabilities that they give to one event.
#
# > **Bandit Theorem 3 (the chain converges).** For a fixed history, the law of the Gibbs sampler's
# > state after $N$ sweeps tends to the posterior in total variation, as $N$ grows.
#
# Each step draws from a conditional of the posterior, so a sweep leaves the posterior unchanged.
# Every conditional has a positive density, so one sweep can reach any region. A chain with these
# two properties converges ([Robert and Casella](../../docs/notation.md#bibliography)). This gives
# no rate, so we measure one. When $\sigma$ is known, siolib can draw from the posterior exactly. We
# compare the laws of *the arm chosen*, averaged over 20 offers. That is what regret depends on, and
# its distance is at most that between the laws of all the unknowns.

# %%
known = Priors(noise_sd=1)
truth = Truth.from_prior(rng, arms=20, priors=known)
model, offers = BanditModel.of(truth.features, 3, known), random_offers(rng, 20, 20, 5)
world = truth.world(rng, rounds=400, offered=5)
arms = world.play(LatentBandit(truth.features, priors=known, seed=rng))
log = list(zip(arms.tolist(), world.rewards[np.arange(400), arms].tolist(), strict=True))


# %%
def history_of(rewards):
    history = History.empty(20)
    for arm, z in rewards:
        history.add(arm, z)
    return history


def exact_draws(rounds, count):
    """Draws of the 20 means, from the posterior after this many rounds of the log."""
    return ExactSampler(model).draw(rng, history_of(log[:rounds]), count)[0]


def distance(ours, theirs):
    """The distance between the arms that two sets of draws choose."""
    laws = [np.eye(5)[m[:, offers].argmax(axis=2)].mean(axis=0) for m in (ours, theirs)]
    return np.abs(laws[0] - laws[1]).sum(axis=1).mean() / 2


# %% [markdown]
# First many chains start *cold*, from the prior, on the whole log of 400 rounds. `advance` makes
# the sweeps, and records the means after each. The method `"gibbs"` has the three steps of Bandit
# Lemma 2. Many rewards pin each arm's $x_a \cdot \theta + y_a \cdot \vartheta$, so in those steps
# the weights $w = (\theta, \vartheta)$ and the latent features $y$ hold each other in place.
# siolib's default, `"collapsed"`, frees them by also moving $w$ with $y$ integrated out.

# %%
sweeps, history, target = 2 ** np.arange(9), history_of(log), exact_draws(400, 10_000)
cold = {}
for method in "gibbs", "collapsed":
    kept = np.empty((replicas, 2, sweeps[-1], 20))
    for own in kept:
        state = BanditState.from_prior(rng, model)
        advance(rng, model, history, state, method != "gibbs", 0, 1, own)
    cold[method] = [distance(kept[:, 0, N - 1], target) for N in sweeps]
chance = np.mean([distance(exact_draws(400, replicas), target) for _ in range(10)])

# %% [markdown]
# A policy's chain is *warm* instead: it starts each round where the last one ended. So we also
# replay the log to many such chains, one reward at a time.

# %%
checks, warm = np.array([5, 10, 20, 40, 80]), {}
targets = [exact_draws(t, 10_000) for t in checks]
for method, N in ("gibbs", 1), ("gibbs", 5), ("collapsed", 1):
    states = [BanditState.from_prior(rng, model) for _ in range(replicas)]
    history = History.empty(20)
    kept = np.empty((checks[-1] + 1, replicas, 2, 1, 20))
    for t, reward in enumerate(log[: checks[-1]], 1):
        history.add(*reward)
        for state, own in zip(states, kept[t], strict=True):
            advance(rng, model, history, state, method != "gibbs", 0, N, own)
    warm[f"{method}, N = {N}"] = list(map(distance, kept[checks, :, 0, 0], targets))
floors = [
    np.mean([distance(exact_draws(t, replicas), target) for _ in range(10)])
    for t, target in zip(checks, targets, strict=True)
]

# %% jupyter={"source_hidden": true} tags=["drawing"]
# Draw the distances of the cold and the warm chains.
figure, (left, right) = plots.panels(2, sharey=True)
colours = {"gibbs": plots.ORANGE, "collapsed": plots.BLUE}
for name, distances in cold.items():
    left.plot(sweeps, distances, "o-", color=colours[name], label=name)
for name, distances in warm.items():
    form = "s--" if name.endswith("5") else "o-"
    right.plot(checks, distances, form, color=colours[name.split(",")[0]], label=name)
left.axhline(chance, ls=":", color=plots.GREY, label="exact draws")
right.plot(checks, floors, ":", color=plots.GREY, label="exact draws")
left.set(xscale="log", ylim=0, xlabel="Sweeps, N", title="Cold, after 400 rounds")
right.set(xscale="log", xlabel="Round, t", title="Warm, round by round")
left.set_ylabel("Distance from the exact choice")
for panel, ticks in (left, sweeps[::2]), (right, checks):
    plots.label_sizes(panel, ticks)
    panel.legend(frameon=False)
plots.show(figure, figures, "theorems_3_and_4")

# %% jupyter={"source_hidden": true} tags=["check"]
# Cold chains start above chance and come near it, and one warm collapsed sweep stays near it.
assert all(distances[-1] < 2 * chance for distances in cold.values())
assert cold["gibbs"][0] > (2 if replicas >= 1000 else 1.2) * chance
assert np.mean(warm["collapsed, N = 1"]) < 1.5 * np.mean(floors)

# %% [markdown]
# Even exact draws show some distance, because we have only so many of them. That is the dotted
# line. On the left, cold chains start above it and come down to it. On the right, every warm
# chain stays close to it, even with one sweep a round.
#
# ## What does an inexact draw cost?
#
# > **Bandit Theorem 4 (the regret of GCL-PSMC).** Keep the assumptions of Bandit Theorem 1, but let
# > the draw in round $t$ be within $\eta / \sqrt t$ of the posterior in total variation, for some
# > constant $\eta$. If no reward exceeds $R_{\max}$ in size, the Bayesian regret is at most that
# > theorem's bound plus $4 R_{\max}\, \eta \sqrt T$.
#
# Only the swap changes. If two laws are within $d_{TV}$, the expectations of a quantity of size at
# most $R_{\max}$ differ by at most $2 R_{\max} d_{TV}$. So each round's swap costs that much, and
# $\sum_t 1 / \sqrt t \le 2 \sqrt T$. A fixed $N$ does not guarantee the theorem's condition, so we
# try it. In the table, `ratio` is the regret of exact GCL-PS over each policy's, and `lower` and
# `upper` are its 95 % interval. A ratio near 1 means that the inexact draws cost nothing, and every
# sampler here has about the regret of exact draws.

# %% tags=["nbval-ignore-output"]
players = {"exact": latent(priors=known, method="exact"), "collapsed": latent(priors=known)}
players |= {f"gibbs, N = {N}": latent(priors=known, method="gibbs", sweeps=N) for N in (1, 5, 25)}
small = (Truth.from_prior(rng, arms=20, priors=known) for _ in range(problems))
table = standings(regrets(players, (t.world(rng, rounds=150, offered=5) for t in small)), "exact")
save_table(table, figures, "sweeps")
table.round(2)

# %% jupyter={"source_hidden": true} tags=["check"]
# Every sampler has about the regret of exact draws, and the sum of 1/√t lies between √T and 2√T.
assert np.all(np.abs(table["ratio"] - 1) < (0.15 if problems >= 50 else 0.5))
assert np.sqrt(T) < np.sum(np.arange(1, T + 1) ** -0.5) < 2 * np.sqrt(T)

# %% [markdown]
# ### When the noise is unknown too
#
# Now there is no exact sampler to compare with, so we compare four chains with each other, by
# [R-hat and the effective sample size](../05_posterior_sampling.ipynb). Rewards determine only
# $m_a$ and $\sigma_a$, so we diagnose those, and each arm's gap to the best. For each method and
# each of the three, the table has the arm whose chains mix most slowly.

# %% tags=["nbval-ignore-output"]
slowest = {}
for method in "gibbs", "collapsed":
    policy = LatentBandit(truth.features, method=method)
    for reward in log:
        policy.update(*reward)
    found = policy.sample(draws=1000, seed=rng)
    best = found["mean"].mean(axis=(0, 1)).argmax()
    found["gap"] = np.delete(found["mean"][..., [best]] - found["mean"], best, axis=2)
    for name, draws in found.items():
        slowest[f"{method}: {name}"] = min(np.moveaxis(draws, 2, 0), key=az.ess)
chains = from_draws(slowest)
plots.show(rank_plot(chains, list(slowest)), figures, "ranks")
az.summary(chains, kind="diagnostics")

# %% jupyter={"source_hidden": true} tags=["check"]
# The collapsed chains agree, and are worth hundreds of independent draws.
for name in found:
    assert az.rhat(slowest[f"collapsed: {name}"]) < 1.02
    assert az.ess(slowest[f"collapsed: {name}"]) > 400

# %% [markdown]
# Under both methods the chains agree, and are worth over a thousand independent draws. The
# collapsed ones are worth more.

# %% [markdown]
# ## The answer, and its limits
#
# Posterior sampling loses at most about $(d + K) \sqrt T$, because the arm played can stand for the
# best arm, and its interval shrinks when it is played. Some priors force $\sqrt{KT}$ on any policy.
# In our runs, one warm sweep a round has about the regret of exact draws.
#
# - The upper bound is an average over the prior. It promises nothing for one problem, or under a
#   wrong prior, and at our sizes it exceeds any possible regret.
# - Our distances are for one history, and are lower bounds on those in the theorems. We cannot
#   resolve them below chance, so we have not shown that they fall as $1 / \sqrt t$.
# - Every truth here comes from the model. [The comparison](3_comparison.ipynb) brings in
#   other policies and real ratings.
#
# ## Notes on the paper
#
# These notes say where our statements differ from a literal reading of our text copy of the
# supplement. They are not errors of the paper: its own statements, which we have not seen, may
# carry the assumptions and constants that we supply.
#
# - **The intervals.** Our copy has $V_t$ where we use $V_t^{-1}$, without which they would widen
#   with every reward. It gives each arm its own noise level, where we need the largest. It also has
#   a factor $\zeta$ inside the radius, which we apply once, in step 3. We read $L$ as the largest
#   $|x_a|^2$.
# - **The radius.** The supplement puts the truth's own $|\tilde\theta|$ in $b$, and averages over
#   the prior. Our runs do the same. Our statement takes a fixed $B$, since the swap needs intervals
#   that depend on the history alone. A normal prior meets such a bound only with high probability.
# - **The chance of failure.** The supplement allows $1/T$, with which our step 2 would give
#   $2 \Delta$. But the same $b$ is enough for $1/(2T)$. The borrowed bound then asks for the radius
#   $\xi \sqrt{2 \log(2T) + \log \det V_T} + B$. By step 4's argument,
#   $\det V_T \le (1 + (T - 1)(L + 1) / D)^D$, so that radius is at most $b$ when $D \ge 2$.
# - **Bandit Theorem 1.** In our copy $2 \zeta$ multiplies only the first term of $b$, and the last
#   $\Delta$ is absent. The fourth assumption is ours. The supplement bounds a gap in expected
#   reward by $\zeta$ times the gap in $m$, which needs an assumption of some such kind: under a
#   curved link with unequal noise, the arm with the higher $m$ can be the worse.
# - **Bandit Theorem 2.** The supplement gives the order $\sqrt{KT}$, with a prior on one hard
#   problem. A policy that knows such a prior knows the leader, so we spread it over $K$ problems.
#   The constant is ours.
# - **Bandit Theorem 3.** Its proof only cites a general result, so this reading is ours.
# - **Bandit Theorem 4.** Our copy has 2 where we have 4, and the 2 is right if its norm is the
#   $L^1$ distance, which is twice our $d_{TV}$. A round then costs at most
#   $R_{\max}\, \eta / \sqrt t$, and these add up to at most $2 R_{\max}\, \eta \sqrt T$. With our
#   $d_{TV}$ it needs the 4.

# %% jupyter={"source_hidden": true} tags=["check"]
# Under the logistic link, m = 2 with σ = 3 is worth less than m = 1.8 with σ = 0.1.
pair = Truth(np.eye(2), np.array([2, 1.8]), np.array([2, 1.8]), np.array([3, 0.1]))
expected = pair.world(0, link=Link.logistic()).expected
assert expected[0] < expected[1]

# %% [markdown]
# ## Exercises
#
# ### Exercise 1: the hardest lead
#
# Pinsker's inequality shows that under a lead of $\epsilon$ every policy has a regret of at least
# $\epsilon T \big(1 - 1/K - \epsilon \sqrt{T / K} / 2\big)$. The last term is what the rewards can
# reveal about the leader. Which $\epsilon$ makes the bound greatest, and what is it then? Check at
# $K = 10$ and $T = 1000$.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The bound is a parabola in $\epsilon$, which is 0 at no lead, and again at a lead that can be
# found. Its peak is half way between, at $\epsilon = (1 - 1/K) \sqrt{K / T}$. There it is
# $(1 - 1/K)^2 \sqrt{KT} / 2$, as the theorem says. Here those are 0.09 and 40.5.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
K, T, leads = 10, 1000, np.linspace(0, 0.2, 2001)
bound = leads * T * (1 - 1 / K - leads * np.sqrt(T / K) / 2)
assert np.isclose(leads[bound.argmax()], bounds.hard_gap(K, T), atol=1e-4)
assert np.isclose(bound.max(), bounds.lower_bound(K, T))
print(f"The hardest lead is {leads[bound.argmax()]:.2f}, and the bound is then {bound.max():.1f}.")
