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
# # Does posterior sampling work when arms have hidden features?
#
# Each round offers some of $K$ arms, and we play one. Arm $a$ has features $x_a$ that we see,
# features $y_a$ that we do not, and noise of its own. It pays
#
# $$R_t = g_t(m_a + \sigma_a \varepsilon_t), \qquad m_a = x_a \cdot \theta + y_a \cdot \vartheta,$$
#
# where the *link* $g_t$ is known and increasing. Xu, Xie and Lui's GCL-PS draws all unknowns from
# their posterior, and plays the arm with the best expected reward under that draw. GCL-PSMC
# replaces the draw with $N$ Gibbs sweeps. *Regret* is the expected reward lost beside the best arm
# on offer.
#
# We have only the supplement to their *Generalized Contextual Bandits With Latent Features*, which
# holds the proofs. **Every statement below is rebuilt from its proof.** The priors' values, the
# warm start and the exact samplers are our choices.

# %% tags=["parameters"]
trials = 8  # full: 60
replicas = 150  # full: 1000
seed = 0  # full: 2026
figures = ""

# %%
import numpy as np
import pandas as pd
from scipy import special, stats

from siolib import plots
from siolib.bandit import LatentBandit, Link, Priors
from siolib.bandit.exact import Exact
from siolib.bandit.gibbs import State, advance
from siolib.bandit.history import History
from siolib.bandit.priors import Model
from siolib.bandit.worlds import Truth, random_offers
from siolib.experiments.bandits import bounds
from siolib.experiments.bandits.contests import latent, regrets, standings
from siolib.experiments.layout import save_table
from siolib.io.inference_data import import_arviz

rng = np.random.default_rng(seed)

# %% [markdown]
# ## Lemma 1: the posterior
#
# With $z_s = g_s^{-1}(R_s)$, the posterior is the prior times
# $\prod_s N(z_s;\, m_{a_s}, \sigma_{a_s}^2)$. The supplement leaves out the Jacobian of $g^{-1}$,
# which is free of the unknowns and so does no harm. We check this without the formula: simulate the
# whole model, and keep the runs whose rewards come close to two observed ones.

# %%
x, seen, count = np.array([[1.0], [-0.5], [0.8]]), np.array([0.8, 0.35]), 2_000_000
theta, vartheta = rng.standard_normal((2, count, 1))
m = theta * x[:, 0] + vartheta * rng.standard_normal((count, 3))
sigma = np.sqrt(2 / rng.standard_gamma(3, (count, 2)))
rewards = special.expit(m[:, :2] + sigma * rng.standard_normal((count, 2)))
kept = m[np.abs(rewards - seen).max(axis=1) < 0.02]

policy = LatentBandit(x, latent_dim=1, link="logistic")
policy.update(0, seen[0])
policy.update(1, seen[1])
drawn = policy.sample(draws=5000, seed=rng)["mean"].reshape(-1, 3)
for a in range(3):
    assert stats.ks_2samp(kept[:, a], drawn[:, a]).statistic < 0.04
    assert stats.ks_2samp(m[:20_000, a], drawn[:, a]).statistic > 0.1  # the prior would fail

# %%
figure, axes = plots.panels(3, sharey=True, height=2.8)
bins = np.linspace(-4, 4, 33)
for a, panel in enumerate(axes):
    panel.hist(kept[:, a], bins, density=True, alpha=0.4, label="Runs kept")
    panel.hist(drawn[:, a], bins, density=True, histtype="step", lw=2, label="Sampler")
    panel.hist(m[:200_000, a], bins, density=True, histtype="step", color=plots.GREY, label="Prior")
    panel.set(xlabel=f"$m_{a}$" + ", never played" * (a == 2))
axes[0].set_ylabel("Density")
axes[0].legend(frameon=False, loc="upper left")
plots.show(figure, figures, "lemma_1")

# %% [markdown]
# ## Lemma 2: the three conditionals
#
# Arm $a$ has $n_a$ scores $z$, with sum $S_a$. Write $w = (\theta, \vartheta)$ and
# $f_a = (x_a, y_a)$. Under standard normal priors, and $\sigma_a^2 \sim IG(3, 2)$,
#
# $$y_a \sim N(Ch, C), \quad C^{-1} = I + n_a \vartheta \vartheta' / \sigma_a^2, \quad
#   h = \vartheta\, (S_a - n_a x_a \cdot \theta) / \sigma_a^2,$$
# $$w \sim N(Ch, C), \quad C^{-1} = I + \textstyle\sum_a n_a f_a f_a' / \sigma_a^2, \quad
#   h = \sum_a f_a S_a / \sigma_a^2,$$
# $$\sigma_a^2 \sim IG\big(3 + n_a / 2,\ 2 + \textstyle\sum_s (z_s - m_a)^2 / 2\big).$$
#
# The supplement does not write out the third. A conditional is right if its log density differs
# from the joint one by a constant.

# %%
x, y, w = rng.standard_normal((4, 2)), rng.standard_normal((4, 3)), rng.standard_normal(5)
v, arms, z = rng.uniform(0.5, 2, 4), np.arange(12) % 4, rng.standard_normal(12)
n, S, f = np.bincount(arms), np.bincount(arms, z), np.hstack([x, y])


def log_joint(y=y, w=w, v=v):
    fit = stats.norm.logpdf(z, (np.hstack([x, y]) @ w)[arms], np.sqrt(v[arms])).sum()
    return fit - ((y**2).sum() + w @ w) / 2 + stats.invgamma.logpdf(v, 3, scale=2).sum()


def normal(precision, h):
    return stats.multivariate_normal(np.linalg.solve(precision, h), np.linalg.inv(precision))


def mismatch(law, joint):
    return np.ptp([law.logpdf(point) - joint(point) for point in law.rvs(20, random_state=rng)])


# %%
precision = np.eye(3) + n[0] * np.outer(w[2:], w[2:]) / v[0]
of_y = normal(precision, w[2:] * (S[0] - n[0] * x[0] @ w[:2]) / v[0])
of_w = normal(np.eye(5) + f.T * (n / v) @ f, f.T @ (S / v))
of_v = stats.invgamma(3 + n[0] / 2, scale=2 + np.sum((z[arms == 0] - f[0] @ w) ** 2) / 2)
assert mismatch(of_y, lambda own: log_joint(y=np.vstack([own, y[1:]]))) < 1e-9
assert mismatch(of_w, lambda own: log_joint(w=own)) < 1e-9
assert mismatch(of_v, lambda own: log_joint(v=np.append(own, v[1:]))) < 1e-9

# %% [markdown]
# One step of the proof has $g^{-1}(R - x \cdot \theta)$, where it needs
# $g^{-1}(R) - x \cdot \theta$. Under a curved link these can differ even in sign.

# %%
printed, needed = special.logit(0.8 - 0.5), special.logit(0.8) - 0.5
assert printed < 0 < needed
print(f"Logistic link, R = 0.8, x·θ = 0.5: {printed:.2f} against {needed:.2f}")

# %% [markdown]
# ## The confidence bounds
#
# The proof of Theorem 1 treats the model as a regression on $\tilde x_a = (x_a, e_a)$, where $e_a$
# marks the arm. It has $D = d + K$ weights $\tilde\theta = (\theta, Y\vartheta)$. With
# $V = I + \sum_s \tilde x \tilde x'$, every $m_a$ should stay within
# $b\, (\tilde x_a' V^{-1} \tilde x_a)^{1/2}$ of its ridge estimate, in all $T$ rounds, with
# probability $1 - 1/T$. Here
#
# $$b = \xi \sqrt{D \log(T + T^2 (L + 1))} + |\tilde\theta|,$$
#
# and we take $L$ as the largest $|x_a|^2$. The supplement prints $V$ for $V^{-1}$, which would
# widen the bounds with every reward. We let GCL-PSMC play, and find the least $b$ that would have
# held.

# %% tags=["nbval-ignore-output"]
T, truths = 2000, [Truth.from_prior(rng) for _ in range(trials)]
shares, curves = [], []
for truth in truths:
    world = truth.world(rng, rounds=T, link="logistic")
    arms = world.play(LatentBandit(truth.features, link="logistic", seed=rng))
    scores = special.logit(world.rewards[np.arange(T), arms])
    shares.append(bounds.needed_radii(truth, arms, scores).max() / bounds.radius(truth, T))
    curves.append(world.regret(arms))
coverage = pd.Series({"covered": np.mean(np.less(shares, 1)), "largest share of b": max(shares)})
assert max(shares) < 0.5
save_table(coverage.to_frame("value"), figures, "coverage")
coverage.round(2)

# %% [markdown]
# They always hold, with much to spare. But the supplement gives each arm its own noise scale
# $\xi_a$. All arms share one estimate, so a noisy arm disturbs a quiet one, and $\xi$ must be the
# largest. Here two arms have the same features, and only the noisy one is played.

# %% tags=["nbval-ignore-output"]
pair, short = Truth(np.ones((2, 1)), np.zeros(1), np.zeros(2), np.array([0.01, 10])), 100
noisy = np.ones(short, dtype=int)
needed = np.array([bounds.needed_radii(pair, noisy, rng.normal(0, 10, short)) for _ in range(1000)])
missed = {
    "each arm's own ξ": np.any(needed > bounds.radius(pair, short, pair.noise), axis=1).mean(),
    "the largest ξ": np.any(needed > bounds.radius(pair, short), axis=1).mean(),
}
assert missed["the largest ξ"] <= 1 / short < missed["each arm's own ξ"] / 10
pd.Series(missed, name="share of runs with a miss")

# %% [markdown]
# ## Theorems 1 and 2: regret from above and below
#
# If rewards span $\Delta$ and links are $\zeta$-Lipschitz, Theorem 1 bounds the regret, averaged
# over the prior, by
#
# $$(2 \zeta\, E[b] + \Delta) \sqrt{2 T D \log(1 + T (L + 1) / D)} + \Delta.$$
#
# The supplement multiplies only the first term of $b$ by $2\zeta$, and drops the last $\Delta$. The
# logistic link has $\Delta = 1$ and $\zeta = 1/4$.
#
# Theorem 2 says that some prior forces a regret of order $\sqrt{KT}$. Its proof puts all the prior
# on one hard problem, but then the policy knows the answer. Spread over the $K$ problems in which
# one arm leads by $(1 - 1/K) \sqrt{K / T}$, it forces $(1 - 1/K)^2 \sqrt{KT} / 2$ on any policy.


# %%
def hard_regret(T, K=10, told=False):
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
assert np.all(floor < hard.mean(axis=0))
assert hard_regret(100, told=True) == 0

# %%
times = np.unique(np.geomspace(10, T, 30).round().astype(int))
ceiling = [[bounds.upper_bound(own, t, zeta=0.25, reward_range=1) for t in times] for own in truths]
figure, (left, right) = plots.panels(2)
plots.band(left, times, np.array(curves)[:, times - 1], "GCL-PSMC")
plots.band(left, times, ceiling, "Theorem 1")
left.plot(times, times, ":", color=plots.GREY, label="The most possible, ΔT")
plots.band(right, horizons, hard, "GCL-PSMC", marker="o")
right.plot(horizons, floor, label="Theorem 2")
right.plot(horizons, 2 * floor, ":", color=plots.GREY, label="Random play")
left.set_ylim(1, 1e7)
for panel, title in (left, "Truths from the prior"), (right, "The hard problems"):
    panel.set(xscale="log", yscale="log", xlabel="Rounds, T", ylabel="Regret", title=title)
    panel.legend(frameon=False, loc="upper left")
plots.show(figure, figures, "theorems_1_and_2")
assert np.all(np.mean(ceiling, axis=0) > times)
assert np.mean(ceiling, axis=0)[-1] > 500 * np.mean(curves, axis=0)[-1]

# %% [markdown]
# Theorem 1's bound is above the worst regret possible at these sizes. On the hard problems the
# floor is half of what random play loses, and GCL-PSMC does little better than that play: the lead
# is too small to find in time.
#
# The proof of Theorem 1 also assumes that the arm with the higher $m$ has the higher expected
# reward. Under a curved link with unequal noise that fails, so the policy ranks arms by quadrature.

# %%
pair = Truth(np.eye(2), np.array([2, 1.8]), np.array([2, 1.8]), np.array([3, 0.1]))
expected = pair.world(0, link=Link.logistic()).expected
assert expected[0] < expected[1]
print(f"m = {pair.mean} and σ = {pair.noise} give expected rewards of {expected.round(2)}")

# %% [markdown]
# ## Theorem 3: the chain converges
#
# The proof only cites a general result on Gibbs samplers, so we read the theorem as convergence in
# total variation, with no rate. With $\sigma$ known, we can draw from the posterior exactly, and
# compare. We measure the distance between the laws of the arm chosen, averaged over 20 offers. That
# is what regret depends on, and it is at most the distance between the laws of all unknowns.

# %%
known = Priors(noise_sd=1)
truth = Truth.from_prior(rng, arms=20, priors=known)
model, offers = Model.of(truth.features, 3, known), random_offers(rng, 20, 20, 5)
world = truth.world(rng, rounds=400, offered=5)
arms = world.play(LatentBandit(truth.features, priors=known, seed=rng))
log = list(zip(arms.tolist(), world.rewards[np.arange(400), arms].tolist(), strict=True))


def exact_draws(rounds, count):
    return Exact.of(model).draw(rng, history_of(log[:rounds]), count)[0]


def history_of(rewards):
    history = History.empty(20)
    for arm, z in rewards:
        history.add(arm, z)
    return history


def distance(ours, theirs):
    laws = [np.eye(5)[m[:, offers].argmax(axis=2)].mean(axis=0) for m in (ours, theirs)]
    return np.abs(laws[0] - laws[1]).sum(axis=1).mean() / 2


# %% [markdown]
# First the chains start cold, from the prior, on a frozen history. Many rewards pin each arm's
# $x_a \cdot \theta + y_a \cdot \vartheta$, so in Lemma 2's steps $w$ and $y$ hold each other in
# place. The default method, `"collapsed"`, adds moves of $w$ with $y$ integrated out.

# %%
sweeps, history, target = 2 ** np.arange(9), history_of(log), exact_draws(400, 10_000)
cold = {}
for method in "gibbs", "collapsed":
    kept = np.empty((replicas, 2, sweeps[-1], 20))
    for own in kept:
        advance(rng, model, history, State.from_prior(rng, model), method != "gibbs", 0, 1, own)
    cold[method] = [distance(kept[:, 0, N - 1], target) for N in sweeps]
chance = np.mean([distance(exact_draws(400, replicas), target) for _ in range(10)])
assert all(distances[-1] < 2 * chance for distances in cold.values())
assert cold["gibbs"][0] > 2 * chance

# %% [markdown]
# ## Theorem 4: what an inexact draw costs
#
# If the distance in round $t$ is at most $\eta / \sqrt t$, the regret exceeds Theorem 1's bound by
# at most $4 \max|R|\, \eta \sqrt T$. The supplement has 2 for 4, since it bounds
# $\sum_t 1 / \sqrt t$ by $\sqrt T$. A fixed $N$ does not guarantee the condition. But a policy's
# chain starts each round where the last one ended, so we replay the history to many such chains.

# %%
assert np.sqrt(T) < np.sum(np.arange(1, T + 1) ** -0.5) < 2 * np.sqrt(T)
checks, warm = np.array([5, 10, 20, 40, 80]), {}
targets = [exact_draws(t, 10_000) for t in checks]
for method, N in ("gibbs", 1), ("gibbs", 5), ("collapsed", 1):
    states, history = [State.from_prior(rng, model) for _ in range(replicas)], History.empty(20)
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
assert np.mean(warm["collapsed, N = 1"]) < 1.5 * np.mean(floors)

# %%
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

# %% [markdown]
# The dotted lines are what chance alone gives with this many replicas. Does the rest show in the
# regret? `ratio` is the regret of exact GCL-PS over each policy's, with its 95 % interval.

# %% tags=["nbval-ignore-output"]
players = {"exact": latent(priors=known, method="exact"), "collapsed": latent(priors=known)}
players |= {f"gibbs, N = {N}": latent(priors=known, method="gibbs", sweeps=N) for N in (1, 5, 25)}
small = (Truth.from_prior(rng, arms=20, priors=known) for _ in range(trials))
table = standings(regrets(players, (t.world(rng, rounds=150, offered=5) for t in small)), "exact")
assert np.all(np.abs(table["ratio"] - 1) < (0.15 if trials >= 50 else 0.5))
save_table(table, figures, "sweeps")
table.round(2)

# %% [markdown]
# ## Diagnostics, when the noise is unknown too
#
# No exact sampler is left, so we ask ArviZ about four chains. Only $m_a$ and $\sigma_a$ are
# identified: for any invertible $M$, the pair $(M y_a, M^{-\top} \vartheta)$ gives the same
# rewards, and a shift of $\theta$ can be undone by the latent part. So we diagnose those, and each
# arm's gap to the best.

# %% tags=["nbval-ignore-output"]
arviz, rows, slowest = import_arviz(), {}, {}
for method in "gibbs", "collapsed":
    policy = LatentBandit(truth.features, method=method)
    for reward in log:
        policy.update(*reward)
    found = policy.sample(draws=1000, seed=rng)
    best = found["mean"].mean(axis=(0, 1)).argmax()
    found["gap"] = np.delete(found["mean"][..., [best]] - found["mean"], best, axis=2)
    for name, draws in found.items():
        own = np.moveaxis(draws, 2, 0)
        ess, r_hat = ([float(of(one)) for one in own] for of in (arviz.ess, arviz.rhat))
        rows[method, name] = {"largest R-hat": max(r_hat), "smallest ESS": min(ess)}
        slowest[method, name] = own[np.argmin(ess)]
table = pd.DataFrame(rows).T
assert table.loc["collapsed", "largest R-hat"].max() < 1.02
assert table.loc["collapsed", "smallest ESS"].min() > 400
save_table(table, figures, "diagnostics")
table.round(3)

# %% [markdown]
# Chains that agree share the ranks of their pooled draws evenly. These are for the slowest $m_a$.

# %%
figure, axes = plots.panels(2, sharey=True, height=2.8)
for panel, method in zip(axes, ["gibbs", "collapsed"], strict=True):
    ranks = stats.rankdata(slowest[method, "mean"]).reshape(4, -1)
    panel.hist(ranks.T, np.linspace(0.5, 4000.5, 11), label=[f"Chain {k}" for k in range(4)])
    panel.axhline(100, ls=":", color=plots.GREY)
    panel.set(xlabel="Rank among all draws", title=method)
axes[0].set_ylabel("Draws")
figure.legend(*panel.get_legend_handles_labels(), frameon=False, loc="outside right center")
plots.show(figure, figures, "ranks")

# %% [markdown]
# ## The answer, and its limits
#
# Yes. Both lemmas hold once a bracket is moved, the chain converges, and one warm sweep a round has
# about the regret of exact sampling. The bounds hold as corrected, but say nothing at these sizes.
#
# - The main paper may state these results differently, or may have corrected them.
# - The distances are for one history, and are lower bounds on those in the theorems. We cannot
#   resolve them below chance, so we have not shown that they fall as $1 / \sqrt t$.
# - Every truth here comes from the model. [The next notebook](7_bandits_compared.ipynb) compares
#   other policies, and uses real ratings.
