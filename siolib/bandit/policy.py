"""The policy: draw every arm's mean and noise from the posterior, and play the best on offer."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from siolib.bandit import saved
from siolib.bandit.exact import Exact
from siolib.bandit.gibbs import State, advance
from siolib.bandit.history import History
from siolib.bandit.links import Link, as_link, expected_reward, is_affine, recipe_of, score_of
from siolib.bandit.priors import Model, Priors, moderate
from siolib.base.arrays import Floats, Ints, Rng, Seed, read_only, streams, whole_number
from siolib.base.errors import InputError, warn
from siolib.base.names import counted
from siolib.io.files import FilePath

METHODS = ("collapsed", "gibbs", "exact")
WARM_UP = 500  # sweeps that a fresh chain discards
CATCH_UP = 100  # a choice sweeps for each reward since the last choice, up to this many
FAR = 8.0  # an arm's average this many prior sds from its prior mean shows a wrong scale
NARROW, NARROW_AT = 10.0, 100  # so do rewards this much tighter than the noise, at this round


class LatentBandit:
    """Posterior sampling among K arms, where arm a pays link(x_a·θ + y_a·ϑ + σ_a ε).

    The features x are observed. The latent features y, the weights θ and ϑ, and each arm's noise σ
    are learned. The cost of a round does not depend on how many came before.

    Args:
        arm_features: (K, d) a row for each arm that may ever be offered. d may be 0.
        latent_dim: The length l of each y. With 0, an arm's mean is linear in its features.
        link: "identity", "logistic" or a `Link`.
        priors: `Priors`. The defaults suit features and scores of about 1 in size.
        method: "gibbs" is GCL-PSMC, "collapsed" adds moves that mix faster to each of its sweeps,
            and "exact" is GCL-PS, for the priors that allow it.
        sweeps: Before each choice, from where the last one left the chain.
        average: Rank arms by the average of this many draws. More than 1 explores less.
        seed: The same seed and the same calls give the same choices.
    """

    def __init__(
        self,
        arm_features: ArrayLike,
        *,
        latent_dim: int = 3,
        link: Link | str = "identity",
        priors: Priors | None = None,
        method: str = "collapsed",
        sweeps: int = 1,
        average: int = 1,
        seed: Seed = None,
    ) -> None:
        x = moderate(arm_features, "arm_features")
        if x.ndim != 2 or not len(x):
            raise InputError(f"arm_features must be (K, d), with a row an arm, not {x.shape}.")
        latent_dim = whole_number(latent_dim, "latent_dim", 0)
        if x.shape[1] + latent_dim == 0:
            raise InputError("The arms have no features, so latent_dim must be 1 or more.")
        if not isinstance(priors, Priors | None):
            raise InputError(f"priors must be Priors, not {type(priors).__name__}.")
        if not isinstance(method, str) or method not in METHODS:
            raise InputError(f"method must be 'collapsed', 'gibbs' or 'exact', not {method!r}.")
        link, priors = as_link(link), priors or Priors()
        sweeps, average = whole_number(sweeps, "sweeps"), whole_number(average, "average")
        self._settings = saved.Settings(x, latent_dim, link, priors, method, sweeps, average)
        self._model = Model.of(x, latent_dim, priors)
        self._exact = Exact.of(self._model) if method == "exact" else None
        self._centre, spread, self._noise = self._model.expectations()
        self._reach = FAR * np.hypot(spread, self._noise)
        (rng,) = streams(seed, 1)
        self._now = saved.Progress(rng, History.empty(len(x)), State.from_prior(rng, self._model))

    def choose(
        self,
        available: Iterable[int] | NDArray[np.bool_] | None = None,
        *,
        link: Link | str | None = None,
    ) -> int:
        """The arm with the highest expected reward under one draw from the posterior.

        `available` holds the indices on offer, or a mask; by default all arms are. `link` replaces
        the policy's own for this call.
        """
        count = len(self._centre)
        offer = np.arange(count) if available is None else checked_offer(available, count)
        link = self._settings.link if link is None else as_link(link)
        if recipe_of(link):
            return self._choose(offer, link)
        # A user's link can fail after the chain has moved.
        before = self._now.rng.bit_generator.state, State(*map(np.copy, self._now.state))
        try:
            return self._choose(offer, link)
        except BaseException:
            self._now.rng.bit_generator.state, self._now.state = before
            raise

    def _choose(self, offer: Ints, link: Link) -> int:
        now, settings = self._now, self._settings
        behind = min(max(now.rounds - now.rounds_at_choice, 1), CATCH_UP)
        drawn = self._draw(now.rng, now.state, (behind - 1) * settings.sweeps, settings.average)
        drawn = drawn.take(offer, axis=2)
        # Under a curved link, the noise moves the expected reward and can change the order.
        worth = drawn[0] if is_affine(link) else expected_reward(link, *drawn)
        now.rounds_at_choice = now.rounds
        return int(offer[(worth.sum(axis=0) if len(worth) > 1 else worth).argmax()])

    def _draw(self, rng: Rng, state: State, warm_up: int, count: int) -> Floats:
        """(2, count, K): draws of m and of σ."""
        history, settings = self._now.history, self._settings
        if self._exact:
            return np.array(self._exact.draw(rng, history, count))
        kept, collapse = np.empty((2, count, len(self._centre))), settings.method == "collapsed"
        advance(rng, self._model, history, state, collapse, warm_up, settings.sweeps, kept)
        return kept

    def update(self, arm: int, reward: float, *, link: Link | str | None = None) -> None:
        """Record a reward of any arm, chosen or not, with the link that it came through."""
        arm = checked_arm(arm, len(self._centre))
        link = self._settings.link if link is None else as_link(link)
        z = score_of(link, reward, arm)
        if not self._now.warned and (doubt := self._doubt(arm, z)):
            warn(  # first, since the user may have made warnings errors
                f"{doubt} The policy will choose poorly. Give the rewards' centre and spread with "
                "link=Link.affine(shift=..., scale=...), or set priors."
            )
            self._now.warned = True
        self._now.history.add(arm, z)
        self._now.rounds += 1

    def _doubt(self, arm: int, z: float) -> str:
        """Why the rewards' scale contradicts the priors, if it does."""
        history = self._now.history
        pulls, average = history.pulls.item(arm), history.average.item(arm)
        average += (z - average) / (pulls + 1)
        if abs(average - self._centre.item(arm)) > self._reach.item(arm):
            return (
                f"Arm {arm}'s scores average {average:.3g}, where the priors expect "
                f"{self._centre[arm]:.3g} ± {self._reach[arm] / FAR:.3g}."
            )
        if self._now.rounds == NARROW_AT and NARROW * history.spread() < self._noise.min():
            return (
                f"The first {NARROW_AT} scores vary by {history.spread():.3g}, where the "
                f"priors expect noise of {self._noise.min():.3g}."
            )
        return ""

    @property
    def pulls(self) -> Ints:
        """(K,) how many rewards each arm has had."""
        return read_only(self._now.history.pulls.astype(np.int64))

    def sample(self, *, draws: int = 1000, chains: int = 4, seed: Seed = None) -> dict[str, Floats]:
        """Posterior draws (chain, draw, K) of each arm's "mean" score and its "noise" σ.

        These are all that rewards identify. The chains are fresh, and the policy is not changed.
        """
        draws, chains = whole_number(draws, "draws"), whole_number(chains, "chains")
        kept = [
            self._draw(rng, State.from_prior(rng, self._model), WARM_UP, draws)
            for rng in streams(seed, chains)
        ]
        mean, noise = read_only(np.stack(kept, axis=1))
        return {"mean": mean, "noise": noise}

    def save(self, path: FilePath) -> None:
        """Write all that `load` needs to continue exactly, as JSON, whole or not at all."""
        saved.write(self._settings, self._now, path)

    @classmethod
    def load(cls, path: FilePath, *, link: Link | None = None) -> "LatentBandit":
        """Resume a saved policy. A file holds no code, so give a link of your own again."""
        with saved.reading(path) as content:
            policy = cls(**saved.arguments(content, link))
            saved.restore(policy._now, content)
        return policy

    def __repr__(self) -> str:
        x, latent_dim, link, _, method, *_ = self._settings
        return (
            f"LatentBandit({counted(len(x), 'arm')}, {x.shape[1]} observed and {latent_dim} latent "
            f"features, {link!r}, method={method!r}, {counted(self._now.rounds, 'reward')})"
        )


def checked_arm(arm: Any, count: int) -> int:
    if isinstance(arm, bool) or not isinstance(arm, int | Integral) or not 0 <= int(arm) < count:
        shown = arm.item() if isinstance(arm, np.generic) else arm
        raise InputError(
            f"Unknown arm {shown!r}: an arm is the index of its row in arm_features, from 0 to "
            f"{count - 1}."
        )
    return int(arm)


def checked_offer(available: Any, count: int) -> Ints:
    """The indices on offer, given as any collection of them or as a boolean mask."""
    offer = available
    if type(offer) is not np.ndarray:
        try:
            offer = np.array(list(offer) if isinstance(offer, Iterable) else offer)
        except ValueError:
            raise InputError("available must be a flat list of arms.") from None
    if offer.ndim != 1:
        raise InputError(f"available must be a flat list of arms, not {available!r}.")
    if offer.dtype.kind == "b":
        if len(offer) != count:
            raise InputError(f"The mask in available has {len(offer)} entries for {count} arms.")
        offer = np.flatnonzero(offer)
    arms = offer.tolist()
    if not arms:
        raise InputError("The offer is empty: available must hold at least one arm.")
    if offer.dtype.kind not in "iu" or min(arms) < 0 or max(arms) >= count:
        offer = np.array([checked_arm(arm, count) for arm in arms])
    if len(arms) == count > 2 and max(arms) <= 1:
        raise InputError(
            "available holds only 0 and 1, once for each arm. Give a mask as booleans, and "
            "indices without repeats."
        )
    return offer
