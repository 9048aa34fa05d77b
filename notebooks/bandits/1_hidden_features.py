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
# # How should we choose among options whose features are partly hidden?
#
# A site recommends one film to each visitor, and then sees how that visitor rates it. It knows each
# film's year and genre, but not whether the film is any good. It learns only about the films that
# it recommends, so every choice both earns a rating and decides what will be known tomorrow.
#
# This is a *multi-armed bandit*, named after a row of slot machines. It trades *exploration* of
# what is unknown against *exploitation* of what looks best. The options are *arms*, to choose one
# is to *play* it, what comes back is a *reward*, and a rule for choosing is a *policy*. This
# chapter builds the policy of [Xu, Xie and Lui](../../docs/notation.md#bibliography), starting from
# two arms. You need Bayes' rule for normal laws. It helps to have met
# [a Gibbs sampler](../05_posterior_sampling.ipynb), but no linear program appears. So the letters
# $x$, $\theta$, $a$, $m$ and $\sigma$ do not follow [the book's notation](../../docs/notation.md)
# here, and we define each as it comes.
#
# We have only the supplement to their paper, which holds the proofs. **Every statement here is
# rebuilt from its proof**, and the paper itself may put it differently.

# %% tags=["parameters"]
runs = 120  # small: 60
problems = 20  # small: 6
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
from helpers.bandits.worlds import Truth
from helpers.chains import az, from_draws, rank_plot
from helpers.tables import save_table
from siolib.bandit import LatentBandit

rng, toy = np.random.default_rng(seed), np.random.default_rng([seed, 1])

# %% [markdown]
# ## Two arms
#
# Arm $a$ pays its *mean* $m_a$ plus standard normal noise. We do not know the two means, and give
# each the prior $N(0, 1)$. After $n_a$ plays of arm $a$, whose rewards add up to $S_a$, Bayes' rule
# gives the posterior
#
# $$m_a \sim N\Big(\frac{S_a}{1 + n_a},\ \frac{1}{1 + n_a}\Big).$$
#
# The *greedy* policy plays the arm whose posterior mean is higher. *Posterior sampling*, also
# called *Thompson sampling* after [Thompson (1933)](../../docs/notation.md#bibliography), draws one
# value from each posterior and plays the arm whose draw is higher. The code plays many separate
# problems at once, one for each row of `m`.


# %%
def two_arms(m, T, sampling):
    """The arms played (T, problems), and the posteriors' means and sds before each round."""
    n, S, rows = np.zeros(m.shape), np.zeros(m.shape), np.arange(len(m))
    record = []
    for _ in range(T):
        mean, sd = S / (1 + n), 1 / np.sqrt(1 + n)
        a = np.argmax(toy.normal(mean, sd) if sampling else mean, axis=1)
        n[rows, a] += 1
        S[rows, a] += toy.normal(m[rows, a])
        record.append((a, mean, sd))
    return map(np.array, zip(*record, strict=True))


played, means, sds = two_arms(np.array([[0.0, 1.0]]), 201, sampling=True)

# %% jupyter={"source_hidden": true} tags=["drawing"]
# Draw both posteriors at three moments of that run.
figure, axes = plots.panels(3, height=2.6)
grid = np.linspace(-3, 3, 400)
for panel, t in zip(axes, [0, 3, 200], strict=True):
    for a, colour in enumerate([plots.BLUE, plots.ORANGE]):
        density = stats.norm.pdf(grid, means[t, 0, a], sds[t, 0, a])
        label = f"Arm {a}: $n_{a}$ = {np.sum(played[:t] == a)}"
        panel.plot(grid, density, ["-", "--"][a], color=colour, label=label)
        panel.axvline(a, ymax=0.72, color=colour, ls=":")
    panel.set(title=f"After {t} rounds", xlabel="Mean reward", ylim=(0, 1.4 * panel.get_ylim()[1]))
    panel.legend(frameon=False, loc="upper left")
axes[0].set_ylabel("Posterior density")
plots.show(figure)

# %% [markdown]
# The figure follows one run of posterior sampling, and the dotted lines are the true means. While
# the two curves overlap, either draw can be the higher, so both arms get played. As they part, the
# worse arm is played less and less. Its curve stays the wider: the policy learns only enough about
# it to know that it is worse.
#
# That is the whole idea. **Each arm is played with the posterior probability that it is the best.**
#
# To score a policy we use its *regret*: the expected reward of the best arm, less that of the arm
# played, added up over the rounds. Averaged over problems drawn from the prior, it is called the
# *Bayesian regret*. It is a sum, where the regret of [online learning](../09_online_regret.ipynb)
# was a mean.

# %%
m = toy.standard_normal((2000, 2))
regret, (figure, axes) = {}, plots.panels()
for name, sampling in ("Greedy", False), ("Posterior sampling", True):
    played, *_ = two_arms(m, 500, sampling)
    regret[name] = np.cumsum(m.max(axis=1) - m[np.arange(len(m)), played], axis=0).T
    plots.band(axes, np.arange(1, 501), regret[name], name)
axes.set(xlabel="Round", ylabel="Bayesian regret")
axes.legend(frameon=False)
plots.show(figure)

# %% jupyter={"source_hidden": true} tags=["check"]
# Greedy play keeps losing at a steady rate, and posterior sampling does not.
greedy, sampled = (np.diff(own.mean(axis=0)[[99, 299, 499]]) for own in regret.values())
assert greedy[1] > 0.9 * greedy[0]
assert sampled[1] < 0.7 * sampled[0]
assert regret["Posterior sampling"][:, -1].mean() < 0.5 * regret["Greedy"][:, -1].mean()
assert sds[-1, 0, 0] > sds[-1, 0, 1]

# %% [markdown]
# The greedy policy's regret grows along a straight line. In some of the problems it has settled on
# the worse arm, and nothing that it sees can correct it. The regret of posterior sampling bends
# over, because its mistakes teach it. The bands reach one standard error either way.
#
# ## Many arms, with features
#
# With thousands of films we cannot try each one many times. So let the arms inform each other
# through their features, which makes a *contextual bandit*. Each of the $K$ arms has $d$ *observed
# features* $x_a$, such as its genre. It also has $l$ *latent features* $y_a$, which we never see.
# All arms share the *weights* $\theta$ and $\vartheta$:
#
# $$m_a = x_a \cdot \theta + y_a \cdot \vartheta.$$
#
# A play of arm $a$ makes a *score* $z = m_a + \sigma_a \varepsilon$, where $\varepsilon$ is
# standard normal and $\sigma_a$ is the arm's own noise level. We see the reward $R = g(z)$. The
# *link* $g$ is a known increasing function, which says how a person turns a score into a rating.
# The *logistic* link $g(z) = 1 / (1 + e^{-z})$ squeezes it between 0 and 1. The link may change
# from round to round, as the raters do, but we keep it fixed. Here are five arms, numbered from 0,
# with $d = l = 1$.

# %%
features = np.array([[-1.5], [-0.7], [0.0], [0.8], [1.5]])
latent_part = np.array([0.3, -0.6, 0.4, 1.0, -0.9])  # each arm's y·ϑ
noise = np.array([0.5, 1.0, 0.7, 0.6, 1.2])
five = Truth(features, np.array([0.8]), 0.8 * features[:, 0] + latent_part, noise)

# %% jupyter={"source_hidden": true} tags=["drawing"]
# Draw the five means, and the link.
figure, (left, right) = plots.panels(2, height=3)
line = features @ five.theta
left.plot(features, line, color=plots.GREY, label="Observed part, x·θ")
left.vlines(features, line, five.mean, color=plots.ORANGE, lw=3, label="Latent part, y·ϑ")
left.plot(features, five.mean, "o", color=plots.BLUE, label="Mean, m")
for a, point in enumerate(zip(features[:, 0], five.mean, strict=True)):
    left.annotate(a, point, xytext=(7, -3), textcoords="offset points")
left.set(xlabel="Observed feature, x", ylabel="Score")
left.legend(frameon=False)
right.plot(2 * grid, special.expit(2 * grid))
right.set(xlabel="Score, z", ylabel="Reward, g(z)")
plots.show(figure)
assert (line.argmax(), five.mean.argmax()) == (4, 3)

# %% [markdown]
# On the left, the observed feature gives the grey line, and the latent features move each arm off
# it. A policy that knows only the line would play arm 4 for ever, although arm 3 is better. A
# policy that ignores the line must try every arm from scratch. The model does both: the line gives
# a first guess for an arm, and the arm's own rewards correct it. On the right is the logistic link.
#
# The unknowns are $\Psi = (Y, w, \sigma)$, where $Y$ has the rows $y_a$ and
# $w = (\theta, \vartheta)$. Their priors are independent. We take every entry of $Y$ and $w$ to be
# standard normal. Each $\sigma_a^2$ has the *inverse gamma* law $IG(3, 2)$, where
# $IG(\alpha, \beta)$ has a density proportional to $v^{-\alpha - 1} e^{-\beta / v}$. It is the law
# of $\beta$ divided by a gamma variable of shape $\alpha$.
#
# ## The posterior
#
# Since the link is known and increasing, we can undo it and recover each score.
#
# > **Bandit Lemma 1 (the posterior).** Suppose that the noise is independent between rounds, and
# > that the policy uses only the past and its own random numbers. If round $s$ played arm $a_s$ and
# > had the score $z_s = g^{-1}(R_s)$, then
# >
# > $$p(\Psi \mid \text{history}) \propto p(\Psi) \prod_s N(z_s;\, m_{a_s}, \sigma_{a_s}^2),$$
# >
# > where $N(z; m, \sigma^2)$ is the normal density at $z$.
#
# This is Bayes' rule. It may seem that our own choices should appear, since they were far from
# random. But the chance of each choice depended only on what we had already seen, and not on
# $\Psi$, so it is a constant factor.
#
# We can test the lemma without its formula. Simulate the whole model for three arms, many times,
# and keep the runs in which arms 0 and 1 paid nearly 0.8 and 0.35. The means in those runs are
# draws from the posterior. siolib's `LatentBandit` computes the posterior from the lemma.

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
chains = policy.sample(draws=5000, seed=rng)["mean"]
drawn = chains.reshape(-1, 3)

# %% [markdown]
# The sampler's four chains agree about the three means.

# %% tags=["nbval-ignore-output"]
plots.show(rank_plot(from_draws({"m": chains}), ["m"]))
az.summary(from_draws({"m": chains}), var_names=["m"])

# %% jupyter={"source_hidden": true} tags=["drawing"]
# Draw each arm's mean under the prior, in the runs kept, and from the sampler.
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

# %% jupyter={"source_hidden": true} tags=["check"]
# The sampler matches the runs kept, the prior does not, and the unplayed arm has moved up.
for a in range(3):
    assert az.rhat(chains[..., a]) < 1.01
    assert stats.ks_2samp(kept[:, a], drawn[:, a]).statistic < 0.04
    assert stats.ks_2samp(m[:20_000, a], drawn[:, a]).statistic > 0.1
assert drawn[:, 2].mean() > 0.2

# %% [markdown]
# The sampler's outline matches the shaded runs. Look at arm 2, on the right. It was never played,
# yet its posterior has moved up, because its observed feature is like that of arm 0, which paid
# well.
#
# ## Drawing from the posterior
#
# The product $y_a \cdot \vartheta$ of two unknowns makes this posterior non-normal, and we cannot
# draw from it directly. But hold $\vartheta$ fixed, and the scores are linear in $y_a$. Hold $Y$
# fixed, and they are linear in $w$. Each is then a linear regression with a normal prior. A *Gibbs
# sampler* uses this: it draws each group of unknowns in turn, given the newest values of the rest,
# from what is called its *full conditional*. One pass through the groups is a *sweep*.
#
# > **Bandit Lemma 2 (the three conditionals).** Let arm $a$ have $n_a$ scores, with sum $S_a$ and
# > sum of squares $Q_a$, and write $f_a = (x_a, y_a)$. Under our priors, and given everything else,
# >
# > $$y_a \sim N(P^{-1} h, P^{-1}), \quad P = I + \frac{n_a}{\sigma_a^2} \vartheta \vartheta^\top,
# >   \quad h = \frac{S_a - n_a\, x_a \cdot \theta}{\sigma_a^2}\, \vartheta,$$
# >
# > $$w \sim N(P^{-1} h, P^{-1}), \quad P = I + \sum_a \frac{n_a}{\sigma_a^2} f_a f_a^\top, \quad
# >   h = \sum_a \frac{S_a}{\sigma_a^2} f_a,$$
# >
# > $$\sigma_a^2 \sim IG\Big(3 + \frac{n_a}{2},\ 2 + \frac{Q_a - 2 m_a S_a + n_a m_a^2}{2}\Big).$$
#
# To see the first two, take the logarithm of the posterior and keep the terms that hold the unknown
# $u$. They have the form $h \cdot u - u^\top P u / 2$, which is the log density of
# $N(P^{-1} h, P^{-1})$. The matrix $P$ is the *precision*: the prior gives $I$, and each score adds
# to it. For the third, write $v = \sigma_a^2$. The scores multiply the prior by
# $v^{-n_a / 2} \exp(-\sum_s (z_s - m_a)^2 / 2v)$, and the exponents add.


# %%
def law_of_y(x, w, v, n, S):
    """P (K, l, l) and h (K, l), for all arms at once. v holds the variances σ²."""
    theta, vartheta = w[: x.shape[1]], w[x.shape[1] :]
    P = np.eye(len(vartheta)) + (n / v)[:, None, None] * np.outer(vartheta, vartheta)
    return P, np.outer((S - n * (x @ theta)) / v, vartheta)


def law_of_w(f, v, n, S):
    return np.eye(f.shape[1]) + f.T * (n / v) @ f, f.T @ (S / v)


def law_of_v(m, n, S, Q):
    return 3 + n / 2, 2 + (Q - 2 * m * S + n * m**2) / 2


# %% jupyter={"source_hidden": true} tags=["check"]
# Each conditional's log density differs from the joint one of Bandit Lemma 1 by a constant.
x, y, w = rng.standard_normal((4, 2)), rng.standard_normal((4, 3)), rng.standard_normal(5)
v, arms, z = rng.uniform(0.5, 2, 4), np.arange(12) % 4, rng.standard_normal(12)
n, S, Q, f = np.bincount(arms), np.bincount(arms, z), np.bincount(arms, z**2), np.hstack([x, y])


def log_joint(y=y, w=w, v=v):
    fit = stats.norm.logpdf(z, (np.hstack([x, y]) @ w)[arms], np.sqrt(v[arms])).sum()
    return fit - ((y**2).sum() + w @ w) / 2 + stats.invgamma.logpdf(v, 3, scale=2).sum()


def frozen(P, h):
    return stats.multivariate_normal(np.linalg.solve(P, h), np.linalg.inv(P))


def mismatch(law, joint):
    return np.ptp([law.logpdf(point) - joint(point) for point in law.rvs(20, random_state=rng)])


(P, h), (alpha, beta) = law_of_y(x, w, v, n, S), law_of_v(f @ w, n, S, Q)
of_v = stats.invgamma(alpha[0], scale=beta[0])
assert mismatch(frozen(P[0], h[0]), lambda own: log_joint(y=np.vstack([own, y[1:]]))) < 1e-9
assert mismatch(frozen(*law_of_w(f, v, n, S)), lambda own: log_joint(w=own)) < 1e-9
assert mismatch(of_v, lambda own: log_joint(v=np.append(own, v[1:]))) < 1e-9

# %% [markdown]
# A sweep draws from the three laws in turn. If $P = L L^\top$ and $\varepsilon$ is standard normal,
# then $P^{-1}(h + L \varepsilon)$ has the law $N(P^{-1} h, P^{-1})$.


# %%
def normal(P, h, rng):
    shock = np.linalg.cholesky(P) @ rng.standard_normal((*h.shape, 1))
    return np.linalg.solve(P, h[..., None] + shock)[..., 0]


def sweep(x, w, v, n, S, Q, rng):
    """New weights w, variances v and means m."""
    f = np.hstack([x, normal(*law_of_y(x, w, v, n, S), rng)])
    w = normal(*law_of_w(f, v, n, S), rng)
    alpha, beta = law_of_v(f @ w, n, S, Q)
    return w, beta / rng.standard_gamma(alpha), f @ w


# %% [markdown]
# ## Which arm is best under a draw?
#
# We want the highest *expected reward*,
#
# $$\bar R(a) = E\, g(m_a + \sigma_a \varepsilon),$$
#
# which we compute as a weighted sum over a grid of values of $\varepsilon$. Under a curved link
# this need not be the arm with the highest $m_a$. Near the top of the logistic curve, good luck
# adds little and bad luck costs much, so a noisy arm is worth less than a quiet one.

# %%
epsilon = np.linspace(-8, 8, 65)
chances = special.softmax(-(epsilon**2) / 2)


def expected_reward(g, m, sigma):
    return g(m[:, None] + sigma[:, None] * epsilon) @ chances


noisy, quiet = expected_reward(special.expit, np.array([2, 1.8]), np.array([3, 0.1]))
assert noisy < quiet
print(f"m = 2 with σ = 3 is worth {noisy:.2f}, and m = 1.8 with σ = 0.1 is worth {quiet:.2f}")

# %% [markdown]
# ## The policy
#
# One more piece of realism: each round *offers* only some of the arms, such as the films that this
# visitor has not seen. Regret is then measured against the best arm on offer.
#
# > **Bandit Algorithm 1 (GCL-PS).** In each round,
# >
# > 1. draw $\Psi$ from the posterior;
# > 2. play the arm on offer with the highest $\bar R(a)$ under that draw;
# > 3. see its reward, and add the score to the history.
#
# The name stands for posterior sampling in the *generalized contextual* bandit with *latent*
# features. Step 1 can be done exactly only under special priors. *GCL-PSMC*, with MC for Markov
# chain, does it by $N$ sweeps, and approaches GCL-PS as $N$ grows. One new score changes the
# posterior little, so we start each round's sweeps where the last round's ended, which is a *warm
# start*.


# %%
def gcl_ps(x, offers, pull, g, g_inverse, rng, latent_dim=1, N=1):
    """The arms played. `pull(t, a)` gives the reward of arm a in round t."""
    K, d = x.shape
    n, S, Q = np.zeros((3, K))
    w, v = rng.standard_normal(d + latent_dim), 2 / rng.standard_gamma(3, K)  # from the prior
    played = []
    for t, offer in enumerate(offers):
        for _ in range(N):  # step 1
            w, v, m = sweep(x, w, v, n, S, Q, rng)
        a = offer[expected_reward(g, m[offer], np.sqrt(v[offer])).argmax()]  # step 2
        z = g_inverse(pull(t, a))  # step 3
        n[a], S[a], Q[a] = n[a] + 1, S[a] + z, Q[a] + z**2
        played.append(a)
    return np.array(played)


# %% [markdown]
# siolib's `LatentBandit` with `method="gibbs"` is the same policy, compiled. It spends its random
# numbers differently, so single runs differ, but the two must have the same law. We let both play
# our five arms many times, with three on offer, and compare how often each arm is played. A `world`
# holds the offers, and the reward that each arm would pay in each round.


# %%
def plain(world, **options):
    def pull(t, a):
        return world.rewards[t, a]

    return gcl_ps(world.features, world.offers, pull, special.expit, special.logit, toy, **options)


def library(world, **options):
    return world.play(LatentBandit(world.features, link="logistic", seed=toy, **options))


worlds = [five.world(toy, rounds=40, offered=3, link="logistic") for _ in range(runs)]
ours = np.array([np.bincount(plain(world), minlength=5) for world in worlds])
same = {"latent_dim": 1, "method": "gibbs"}
theirs = np.array([np.bincount(library(world, **same), minlength=5) for world in worlds])
assert np.all(np.abs(np.mean(ours - theirs, axis=0)) < 4.5 * stats.sem(ours - theirs))

# %% jupyter={"source_hidden": true} tags=["drawing"]
# Draw the plays of each arm under both.
figure, axes = plots.panels(height=2.8)
for shift, name, own in (-0.2, "gcl_ps", ours), (0.2, "siolib", theirs):
    axes.bar(np.arange(5) + shift, own.mean(axis=0), 0.4, yerr=stats.sem(own), label=name)
axes.axhline(8, ls=":", color=plots.GREY, label="Random play")
axes.set(xlabel="Arm", ylabel="Plays in 40 rounds")
axes.legend(frameon=False)
plots.show(figure)

# %% jupyter={"source_hidden": true} tags=["check"]
# Arm 3 is played most. On one history, our sweeps and siolib's give the same means and noise.
assert ours.mean(axis=0).argmax() == theirs.mean(axis=0).argmax() == 3
arms, policy = np.arange(12) % 4, LatentBandit(features, latent_dim=1)
z = toy.normal(five.mean[arms], five.noise[arms])
for reward in zip(arms, z, strict=True):
    policy.update(*reward)
sums = [np.bincount(arms, z**power, minlength=5) for power in range(3)]
w, v, chain = np.ones(2), np.ones(5), []
for _ in range(4000):
    w, v, m = sweep(features, w, v, *sums, toy)
    chain.append(np.append(m, np.sqrt(v)))
found = policy.sample(draws=2000, seed=toy)
found = np.concatenate([found["mean"], found["noise"]], axis=2).reshape(-1, 10)
assert stats.ks_2samp(chain[100:], found).statistic.max() < 0.08

# %% [markdown]
# The bars agree as closely as their standard errors allow, and both policies favour arm 3, the one
# that the observed feature alone would miss.
#
# ## At size
#
# Now take 50 arms with 5 observed and 3 latent features, drawn from the prior, and offer 10 in each
# of 2,000 rounds. siolib plays them twice: with the latent features in its model, and without.

# %% tags=["nbval-ignore-output"]
worlds = [Truth.from_prior(toy).world(toy, link="logistic") for _ in range(problems)]
curves, (figure, axes) = {}, plots.panels()
for name, latent_dim in ("Observed features alone", 0), ("With latent features", 3):
    curves[name] = np.array([own.regret(library(own, latent_dim=latent_dim)) for own in worlds])
    plots.band(axes, np.arange(1, 2001), curves[name], name)
axes.set(xlabel="Round", ylabel="Regret")
axes.legend(frameon=False)
plots.show(figure, figures, "regret")
final = pd.DataFrame({name: own[:, -1] for name, own in curves.items()})
table = pd.DataFrame({"regret": final.mean(), "se": final.sem()})
save_table(table.rename_axis("model"), figures, "regret")
table.round(1)

# %% jupyter={"source_hidden": true} tags=["check"]
# Without latent features the late regret is far higher, and with them the curve bends over.
without, within = (np.diff(own.mean(axis=0)[[0, 999, 1999]]) for own in curves.values())
assert without[1] > 2 * within[1]
assert within[1] < 0.5 * within[0]

# %% [markdown]
# Without latent features the policy grows sure of a ranking that is wrong, and keeps paying for it.
# With them, its regret bends over as it did for two arms.
#
# ## The answer, and its limits
#
# Give each arm a latent part beside its observed one, draw all unknowns from their posterior, and
# play the arm that is best under the draw. Two regressions and an inverse gamma draw make a sweep,
# and a round needs only three running sums for each arm.
#
# - The latent features cannot be read. Doubling every $y_a$ and halving $\vartheta$ changes no
#   reward, and a change of $\theta$ can be undone by the latent parts. Rewards determine only $m_a$
#   and $\sigma_a$, and $y_a \cdot \vartheta$ acts as a *random intercept* of the arm's own.
# - The link must be known and invertible. Clicks and rounded ratings do not come through one.
# - Every problem here came from the model. [The comparison](3_comparison.ipynb) brings in
#   other policies and real ratings.
#
# [The chapter on regret](2_regret.ipynb) bounds the regret from above (Bandit Theorem 1)
# and from below (Bandit Theorem 2). It also asks whether the sweeps reach the posterior (Bandit
# Theorem 3), and what stopping them early costs (Bandit Theorem 4).
#
# ## Notes on the paper
#
# Both lemmas hold as we have rebuilt them. These notes say where we had to choose a reading of our
# text copy of the supplement. They are not errors of the paper, which we have not seen.
#
# - The priors' values and the start of each round's sweeps are our choices. The supplement allows
#   any normal priors for $Y$ and $w$, and so does [siolib](../../docs/bandits.md).
# - The density of a reward also holds the derivative of $g^{-1}$. It is free of $\Psi$, so Bandit
#   Lemma 1 can leave it out.
# - The supplement names the law of $\sigma_a^2$ without writing it out, so we derived it.
# - One line of the proof of Bandit Lemma 2 reads $g^{-1}(R - x \cdot \theta)$ in our copy. We use
#   $g^{-1}(R) - x \cdot \theta$, as its other lines do. The two can differ even in sign.

# %% jupyter={"source_hidden": true} tags=["check"]
# Under the logistic link, at R = 0.8 and x·θ = 0.5, the two readings have opposite signs.
assert special.logit(0.8 - 0.5) < 0 < special.logit(0.8) - 0.5

# %% [markdown]
# ## Exercises
#
# ### Exercise 1: how often is the underdog played?
#
# Two arms have the independent posteriors $N(1, 1)$ and $N(0, s^2)$. With what probability does
# posterior sampling play the second? What happens as $s$ grows, and as it shrinks? Check by
# simulation.

# %% [markdown] tags=["solution"]
# <details><summary>Solution</summary>
#
# The second draw less the first is $N(-1, 1 + s^2)$, which is positive with the probability
# $\Phi(-1 / \sqrt{1 + s^2})$, where $\Phi$ is the normal distribution function. At $s = 1$ that is
# 0.24. As $s$ grows it rises towards 1/2, so ignorance alone earns an arm its plays. As $s$ shrinks
# it falls only to 0.16, since the first arm may yet be the worse.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "nbval-ignore-output"]
s = np.array([0.1, 1, 10])
first, second = toy.standard_normal((2, 100_000, 3))
chance = pd.DataFrame({"formula": stats.norm.cdf(-1 / np.sqrt(1 + s**2))}, pd.Index(s, name="s"))
chance["simulated"] = np.mean(s * second > 1 + first, axis=0)
assert np.allclose(chance["formula"], chance["simulated"], atol=0.01)
chance.round(2)
