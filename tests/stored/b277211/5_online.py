# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,points,-all
#     notebook_metadata_filter: kernelspec,jupytext,-jupytext.text_representation
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Assignment 5: online learning and bandits
#
# Data now come one round at a time, and we must act before we see them. In the first part we guess
# a shopper's decision, and then see it. In the second we choose an arm, and see only what *that*
# arm pays. What changes when our actions decide what we learn?
#
# **Learning goals.** By the end you can
#
# - run projected gradient descent on the suboptimality loss;
# - measure regret against the right benchmark;
# - derive the posterior of arms that have both observed and latent features;
# - write posterior sampling, for rewards that are seen through a link.
#
# Allow two hours. Replace each `raise NotImplementedError()` with your code, and run the visible
# checks under it. Hidden checks then try the same function on other inputs, within what its step
# describes. Use NumPy and SciPy freely, add cells as you like, and hand in this one file.
# Take all random numbers from the `rng` that a function is given.

# %% tags=["setup"]
seed = 0  # your class's

import matplotlib.pyplot as plt
import numpy as np
from numpy.testing import assert_allclose
from scipy import special

import siolib as sio
from siolib.bandit import LatentBandit

# For a standard normal ε, the mean of g(ε) is about g(NODES) @ WEIGHTS.
NODES = np.linspace(-8, 8, 65)
WEIGHTS = special.softmax(-(NODES**2) / 2)

# %% [markdown]
# ## Step 1: project onto the simplex (15 minutes)
#
# The objective $c = 0$ has no loss and says nothing, so we keep our guesses on the *simplex*:
# $c \ge 0$ and $\sum_i c_i = 1$. The nearest such point to $y$ is $\max(y - \theta, 0)$, for the
# one number $\theta$ that makes it sum to 1. Find $\theta$ by sorting or by bisection, to
# $10^{-9}$. Cutting off the negatives and rescaling gives a different point.


# %% tags=["answer"]
def onto_simplex(y):
    """(n,): the point of the simplex that is nearest to y (n,)."""
    # BEGIN SOLUTION
    levels = (np.sort(y)[::-1].cumsum() - 1) / np.arange(1, len(y) + 1)
    return np.maximum(y - levels.max(), 0)
    # END SOLUTION


# %% tags=["visible"] points=1
assert_allclose(onto_simplex(np.array([0.2, 0.8])), [0.2, 0.8], atol=1e-8)
assert_allclose(onto_simplex(np.array([1.0, 0.6, -1.0])), [0.7, 0.3, 0], atol=1e-8)

# %% tags=["hidden"] points=2
rng = np.random.default_rng([seed, 1])
for n, shift in (2, 0), (5, -4), (8, 0), (30, 3):
    y = rng.normal(shift, 0.6, n)
    c = np.asarray(onto_simplex(y.copy()))
    assert c.min() >= -1e-8, "not on the simplex"
    assert abs(c.sum() - 1) < 1e-6, "not on the simplex"
    assert (y - c).max() <= (y - c) @ c + 1e-6, "some corner leads to a nearer point"

# %% [markdown]
# ## Step 2: learn an objective online (20 minutes)
#
# In round $t = 1, 2, \dots$ we hold a guess $c_t$, predict the decision $\hat x_t$ that it makes,
# and then see the real $x_t$. The loss $c_t \cdot (\hat x_t - x_t)$ is convex in the guess, with
# the subgradient $\hat x_t - x_t$. So start at the centre of the simplex, and step:
#
# $$c_{t+1} = \text{project}\Big(c_t - \frac{\hat x_t - x_t}{\sqrt{n t}}\Big).$$
#
# `programs[k].solve(c)[0]` is the decision that `c` makes in the program with index `k`.


# %% tags=["answer"]
def descend(programs, x):
    """(T, n): the guess held before each of the decisions x (T, n) was seen."""
    # BEGIN SOLUTION
    T, n = x.shape
    guesses = np.full((T, n), 1 / n)
    for t in range(1, T):
        slope = programs[t - 1].solve(guesses[t - 1])[0] - x[t - 1]
        guesses[t] = onto_simplex(guesses[t - 1] - slope / np.sqrt(n * t))
    return guesses
    # END SOLUTION


# %% tags=["visible"] points=1
programs = sio.LinearPrograms.budget([[2.0, 4.0]] * 2, [1.0, 1.0], upper=1)
guesses = descend(programs, np.array([[0.0, 0.25], [0.0, 0.25]]))
assert_allclose(guesses, [[0.5, 0.5], [0.2348, 0.7652]], atol=1e-4)

# %% tags=["hidden"] points=3
rng = np.random.default_rng([seed, 2])
programs = sio.LinearPrograms.budget(rng.uniform(1, 2, (60, 4)), rng.uniform(0.5, 1, 60), upper=1)
x = programs.solve(rng.uniform(0.5, 1.5, (60, 4)))
guesses = np.asarray(descend(programs, x.copy()))
assert guesses.shape == (60, 4), "one guess for each round"
assert_allclose(guesses[0], 0.25, err_msg="the first guess has seen nothing")
assert_allclose(guesses.sum(axis=1), 1, atol=1e-6, err_msg="not on the simplex")
assert guesses.min() >= -1e-8, "not on the simplex"
aims = guesses - (programs.solve(guesses) - x) / np.sqrt(4 * np.arange(1, 61))[:, None]
left = aims[:-1] - guesses[1:]
assert np.all(left.max(axis=1) <= np.sum(left * guesses[1:], axis=1) + 1e-6), "a wrong step"

# %% [markdown]
# A tenth of these decisions are corrupted, and each of them jolts the guess. The running mean of
# the guesses is steadier.

# %%
rng = np.random.default_rng(seed)
truth, programs = rng.dirichlet(np.full(5, 8)), sio.paper.design("i", 5, 600, seed=seed)
data, _ = sio.paper.corrupt(programs, truth, 0.1, seed=seed)
guesses, rounds = descend(programs, data.x), np.arange(1, 601)
for name, c in ("Last guess", guesses), ("Mean guess", guesses.cumsum(axis=0)):
    right = np.isclose(programs.solve(c), programs.solve(truth)).all(axis=1)
    plt.plot(rounds, right.cumsum() / rounds, label=name)
plt.gca().set(xlabel="Round", ylabel="Share of the truth's decisions made, so far")
plt.legend()
plt.show()

# %% [markdown]
# ## Step 3: regret (10 minutes)
#
# Now there are $K$ arms, and each round offers some of them. A round's *regret* is the expected
# reward of the best arm on offer, less that of the arm played. Luck does not enter.


# %% tags=["answer"]
def regret(expected, offers, arms):
    """(T,): the regret so far, for expected rewards (K,), offers (T, k) and arms played (T,)."""
    # BEGIN SOLUTION
    return np.cumsum(expected[offers].max(axis=1) - expected[arms])
    # END SOLUTION


# %% tags=["visible"] points=1
offers = np.array([[0, 2], [1, 2], [0, 2]])
assert_allclose(regret(np.array([1.0, 2.0, 4.0]), offers, np.array([0, 1, 2])), [3, 5, 5])

# %% tags=["hidden"] points=1
rng = np.random.default_rng([seed, 3])
expected, offers = rng.standard_normal(9), np.array([rng.permutation(9)[:3] for _ in range(50)])
lost = [max(expected[arm] for arm in offer) - expected[offer[1]] for offer in offers]
assert_allclose(regret(expected, offers, offers[:, 1]), np.tri(50) @ lost, atol=1e-9)

# %% [markdown]
# ## Step 4: what the arms say about each other (20 minutes)
#
# Playing arm $a$ gives a *score* $z = m_a + \sigma_a \varepsilon$, with standard normal noise
# $\varepsilon$ and a known $\sigma_a$. Its mean is
#
# $$m_a = x_a \cdot \theta + u_a, \qquad \theta \sim N(0, I), \quad u_a \sim N(0, \tau^2).$$
#
# We see the features $x_a$. The term $u_a$ stands for all the *latent* features that we do not see,
# and is independent between arms. First find the prior covariance of the vector $m$. Then condition
# on the scores: each adds $1 / \sigma_a^2$ to one entry of the precision matrix. An arm may have
# been played many times or never, and the history may be empty.


# %% tags=["answer"]
def posterior(features, tau, sigma, arms, scores):
    """The mean (K,) and covariance (K, K) of m. features is (K, d), tau > 0 and sigma is (K,).

    The history is two arrays (t,): the arms played, as integers, and their scores.
    """
    # BEGIN SOLUTION
    K = len(features)
    prior = features @ features.T + tau**2 * np.eye(K)
    pulls, totals = np.bincount(arms, minlength=K), np.bincount(arms, scores, minlength=K)
    covariance = np.linalg.inv(np.linalg.inv(prior) + np.diag(pulls / sigma**2))
    return covariance @ (totals / sigma**2), covariance
    # END SOLUTION


# %% tags=["visible"] points=1
mean, covariance = posterior(np.ones((2, 1)), 1.0, np.ones(2), np.array([0]), np.array([3.0]))
assert_allclose(mean, [2, 1])  # the arm that was not played gains too
assert_allclose(covariance, np.array([[2, 1], [1, 5]]) / 3)

# %% tags=["hidden"] points=3
rng = np.random.default_rng([seed, 4])
features, tau, sigma = rng.standard_normal((6, 2)), rng.uniform(0.3, 0.7), rng.uniform(0.5, 3, 6)
design = np.hstack([features, tau * np.eye(6)])  # regression on standard normal weights
for count in 0, 25:
    arms, scores = rng.integers(0, 5, count), rng.normal(1, 2, count)
    seen = design[arms] / sigma[arms, None]
    spread = np.linalg.inv(np.eye(8) + seen.T @ seen)
    expected = design @ spread @ seen.T @ (scores / sigma[arms]), design @ spread @ design.T
    for found, right in zip(posterior(features, tau, sigma, arms, scores), expected, strict=True):
        assert_allclose(found, right, atol=1e-6, err_msg=f"after {count} scores")

# %% [markdown]
# ## Step 5: rewards through a link (10 minutes)
#
# People do not report scores. They give a reward $g(z)$, where the *link* $g$ is known, smooth and
# increasing. We want the expected reward $E\, g(m_a + \sigma_a \varepsilon)$, which is not
# $g(m_a)$. Compute it to 0.1 %, for $\sigma_a \le 3$, with the given `NODES` and `WEIGHTS` or as
# you like. In the visible check, the arm with the higher mean is the worse arm.


# %% tags=["answer"]
def expected_reward(link, m, sigma):
    """(K,), for arrays m and sigma (K,). The link takes an array of any shape."""
    # BEGIN SOLUTION
    return link(m[:, None] + sigma[:, None] * NODES) @ WEIGHTS
    # END SOLUTION


# %% tags=["visible"] points=1
worth = expected_reward(special.expit, np.array([2.0, 1.8]), np.array([3.0, 0.1]))
assert_allclose(worth, [0.7174, 0.8577], rtol=2e-3)

# %% tags=["hidden"] points=1
rng = np.random.default_rng([seed, 5])
m, sigma = rng.uniform(-0.5, 1.5, 6), rng.uniform(0.2, 1.5, 6)
assert_allclose(expected_reward(np.exp, m, sigma), np.exp(m + sigma**2 / 2), rtol=2e-3)
probit = special.ndtr(m / np.hypot(1, sigma))
assert_allclose(expected_reward(special.ndtr, m, sigma), probit, rtol=2e-3)

# %% [markdown]
# ## Step 6: posterior sampling (15 minutes)
#
# Draw *one* vector $m$ from the posterior, and play the arm on offer with the highest expected
# reward under that draw. Each arm is then played with the probability that it is the best. Arms
# that share features have correlated means, so draw them together.


# %% tags=["answer"]
def choose(mean, covariance, sigma, link, offer, rng):
    """The arm to play: one of the integers in the array `offer`."""
    # BEGIN SOLUTION
    drawn = mean + np.linalg.cholesky(covariance) @ rng.standard_normal(len(mean))
    return offer[expected_reward(link, drawn[offer], sigma[offer]).argmax()]
    # END SOLUTION


# %% tags=["visible"] points=1
rng = np.random.default_rng(seed)
sure = np.array([0.0, 1.0, 2.0]), 1e-8 * np.eye(3), np.ones(3), special.expit
assert choose(*sure, np.array([0, 1, 2]), rng) == 2
assert choose(*sure, np.array([1, 0]), rng) == 1

# %% tags=["hidden"] points=3
rng = np.random.default_rng([seed, 6])
mean, sigma = np.array([9, 0, rng.uniform(0.1, 0.2)]), np.array([1, 1.2, 0.2])
covariance = np.array([[1, 0, 0], [0, 4, 3.8], [0, 3.8, 4]])
arms = np.array(
    [choose(mean, covariance, sigma, np.exp, np.array([2, 1]), rng) for _ in range(2000)]
)
assert set(arms.tolist()) <= {1, 2}, "an arm that is not on offer"
lead = mean[1] - mean[2] + (sigma[1] ** 2 - sigma[2] ** 2) / 2  # in the log of the expected reward
assert abs(np.mean(arms == 1) - special.ndtr(lead / 0.4**0.5)) < 0.06, "the wrong probabilities"

# %% [markdown]
# ## Step 7: play (20 minutes)
#
# Put the pieces together. In each round, choose from that round's offer and call `pull(arm)` once.
# It returns a *reward*, and the posterior needs a *score*: `inverse` undoes the link.


# %% tags=["answer"]
def play(features, tau, sigma, link, inverse, offers, pull, rng):
    """(T,): the arms that posterior sampling plays, for offers (T, k)."""
    # BEGIN SOLUTION
    arms, scores = np.zeros(len(offers), dtype=int), np.zeros(len(offers))
    for t, offer in enumerate(offers):
        belief = posterior(features, tau, sigma, arms[:t], scores[:t])
        arms[t] = choose(*belief, sigma, link, offer, rng)
        scores[t] = inverse(pull(arms[t]))
    return arms
    # END SOLUTION


# %% tags=["visible"] points=1
rng, m = np.random.default_rng(seed), np.array([-1.0, 3.0, 0.0])
model = np.zeros((3, 1)), 5.0, np.full(3, 0.1), np.sinh, np.arcsinh
arms = play(*model, np.tile([0, 1, 2], (100, 1)), lambda arm: np.sinh(m[arm]), rng)
assert len(arms) == 100
assert np.mean(np.asarray(arms)[50:] == 1) > 0.9

# %% tags=["hidden"] points=3
rng = np.random.default_rng([seed, 7])
score, pulled = rng.uniform(0.9, 1.1), []


def pull(arm):
    pulled.append(arm)
    return 50 + 10 * score


# Arm 0 is played twice. That is news about arm 1, which has its features, and not about arm 2.
model = np.array([[1.0], [1.0], [0.0]]), 0.5, np.ones(3), lambda z: 50 + 10 * z
offers = np.array([[0, 0], [0, 0], [2, 1]])
runs = np.array([play(*model, lambda r: (r - 50) / 10, offers, pull, rng) for _ in range(1000)])
assert pulled == runs.ravel().tolist(), "one pull a round, of the arm that is returned"
assert set(runs[:, 2].tolist()) <= {1, 2}, "an arm that is not on offer"
chance = special.ndtr(score / 1.75 / (1.5 - 1 / 1.75) ** 0.5)
assert abs(np.mean(runs[:, 2] == 1) - chance) < 0.095, "the wrong probabilities"

# %% [markdown]
# Here is your policy in a world where latent features matter, beside one that all but denies them,
# and siolib's, which must also learn each arm's noise. This is one world: change the seed before
# you rank them. siolib's first call may take half a minute, to compile.

# %%
rng = np.random.default_rng(seed)
features, sigma = rng.standard_normal((20, 2)), np.ones(20)
m = features @ rng.standard_normal(2) + rng.standard_normal(20)
offers = np.array([rng.permutation(20)[:5] for _ in range(600)])
world = np.positive, np.positive, offers, lambda arm: rng.normal(m[arm])  # the identity link
played = {f"Yours, τ = {tau}": play(features, tau, sigma, *world, rng) for tau in (1.0, 0.01)}
policy, played["siolib"] = LatentBandit(features, seed=seed), np.zeros(600, dtype=int)
for t, offer in enumerate(offers):
    played["siolib"][t] = arm = policy.choose(offer)
    policy.update(arm, rng.normal(m[arm]))
for name, arms in played.items():
    plt.plot(regret(m, offers, np.asarray(arms)), label=name)
plt.gca().set(xlabel="Round", ylabel="Regret so far")
plt.legend()
plt.show()

# %% [markdown]
# ## Open question (10 minutes, 5 points)
#
# The learner of step 2 never explores, and the bandit must. Why? Explain the shape of the curve for
# $\tau = 0.01$, and say what a $\tau$ that is far too large would cost instead. Finally, someone
# wants to claim that one policy beats another. Describe an experiment that would convince you.

# %% [markdown] tags=["open"] points=5
# **Your answer**
#
# BEGIN SOLUTION
# - (1 point) The shopper's decision is shown whatever we guessed. A bandit sees only the arm that
#   it plays, so an arm that it underrates and avoids is never corrected.
# - (2 points) With a tiny τ the model is nearly linear in the features. It grows sure of a ranking
#   that is wrong, and repeats the same mistakes, so its regret grows along a straight line. With a
#   huge τ arms share nothing: each must be tried, which costs early rounds but not the long run.
# - (2 points) Many worlds, with the same offers and noise for both policies, and the paired
#   difference with its standard error. Both are tuned, on other worlds than those reported, and
#   some worlds break the favoured policy's assumptions.
# END SOLUTION
