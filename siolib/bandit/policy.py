"""The policy: draw every arm's mean and noise from the posterior, and play the best on offer."""

from collections.abc import Iterable
from dataclasses import asdict
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from siolib.bandit import saved
from siolib.bandit.exact import ExactSampler
from siolib.bandit.gibbs import BanditState, advance
from siolib.bandit.history import History
from siolib.bandit.links import AffineLink, BuiltInLink, Link, as_link, restored_link
from siolib.bandit.priors import LARGEST, BanditModel, Priors, moderate
from siolib.base.arrays import (
    Bools,
    Floats,
    Ints,
    Rng,
    Seed,
    read_only,
    real_number,
    streams,
    whole_number,
)
from siolib.base.errors import InputError, warn
from siolib.base.names import counted
from siolib.io.files import FilePath

METHODS = ("collapsed", "gibbs", "exact")
WARM_UP = 500  # sweeps that a fresh chain discards
CATCH_UP = 100  # a choice sweeps for each reward since the last choice, up to this many
FAR = 8.0  # an arm's average this many prior sds from its prior mean shows a wrong scale
NARROW = 10.0  # so do rewards this much tighter than the noise
NARROW_AT = 100  # the round at which that is judged


class LatentBandit:
    """Posterior sampling among K arms, where arm a pays link(x_a·θ + y_a·ϑ + σ_a ε).

    The features x are observed. The latent features y, the weights θ and ϑ, and each arm's noise σ
    are learned. The cost of a round does not depend on how many came before.

    Parameters
    ----------
    arm_features : array_like, shape (K, d)
        A row for each arm that may ever be offered. d may be 0.
    latent_dim : int, default 3
        The length l of each y. With 0, an arm's mean is linear in its features.
    link : {"identity", "logistic"} or Link, default "identity"
        The map from an arm's noisy score to its reward.
    priors : Priors, optional
        The defaults suit features and scores of about 1 in size.
    method : {"collapsed", "gibbs", "exact"}, default "collapsed"
        "gibbs" is GCL-PSMC, "collapsed" adds moves that mix faster to each of its sweeps, and
        "exact" is GCL-PS, for the priors that allow it.
    sweeps : int, default 1
        Before each choice, from where the last one left the chain.
    average : int, default 1
        Rank arms by the average of this many draws. More than 1 explores less.
    seed : int or numpy.random.Generator, optional
        The same seed and the same calls give the same choices.

    Notes
    -----
    "exact" needs one of three kinds of prior. The noise is known, and the latent part is absent, or
    y or ϑ is known. Or the prior is conjugate, and the latent part is absent or y is known. Or the
    noise is known, and each y and ϑ has mean 0 and a multiple of I as its covariance, with ϑ
    independent of θ. Exact draws are many times slower than a sweep, which costs O(K (d + l)²).

    Under a curved link, noise changes the expected reward, so arms are ranked by quadrature and not
    by their mean scores. A policy warns once if its scores contradict the priors' scale. Numbers
    beyond ±1e30 are refused.

    Examples
    --------
    >>> import numpy as np
    >>> from siolib.bandit import LatentBandit
    >>> rng = np.random.default_rng(0)
    >>> appeal = [-2.0, 0.0, 3.0]  # hidden from the policy
    >>> policy = LatentBandit(np.eye(3), seed=0)
    >>> for _ in range(500):
    ...     arm = policy.choose()
    ...     policy.update(arm, rng.normal(appeal[arm]))
    >>> print(policy.pulls.argmax())
    2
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
        self._link = as_link(link)
        self._priors = priors or Priors()
        self._method = method
        self._sweeps = whole_number(sweeps, "sweeps")
        self._average = whole_number(average, "average")
        self._model = BanditModel.of(x, latent_dim, self._priors)
        self._exact = ExactSampler(self._model) if method == "exact" else None
        self._prior_mean, mean_sd, self._prior_noise = self._model.expectations()
        self._prior_sd = np.hypot(mean_sd, self._prior_noise)

        # All that changes as the policy plays.
        (self._rng,) = streams(seed, 1)
        self._history = History.empty(len(x))
        self._state = BanditState.from_prior(self._rng, self._model)
        self._rounds = self._rounds_at_choice = 0
        self._warned = False

    def choose(
        self, available: Iterable[int] | Bools | None = None, *, link: Link | str | None = None
    ) -> int:
        """Choose the arm with the highest expected reward under one draw from the posterior.

        Parameters
        ----------
        available : collection of int or array of bool, optional
            The indices on offer, or a mask. By default all arms are.
        link : str or Link, optional
            Replaces the policy's own link for this call.

        Returns
        -------
        int
            The arm's row in `arm_features`.

        Examples
        --------
        >>> from siolib.bandit import LatentBandit
        >>> policy = LatentBandit([[0.0], [1.0], [2.0]], seed=0)
        >>> policy.choose([0, 2]) in (0, 2)
        True
        """
        offer = checked_offer(available, len(self._model.x))
        link = self._link if link is None else as_link(link)
        if isinstance(link, BuiltInLink):
            return self._choose(offer, link)
        # A user's link can fail after the chain has moved.
        before = self._rng.bit_generator.state, BanditState(*map(np.copy, self._state))
        try:
            return self._choose(offer, link)
        except BaseException:
            self._rng.bit_generator.state, self._state = before
            raise

    def _choose(self, offer: Ints, link: Link) -> int:
        behind = min(max(self._rounds - self._rounds_at_choice, 1), CATCH_UP)
        draws = self._draw(self._rng, self._state, (behind - 1) * self._sweeps, self._average)
        draws = draws.take(offer, axis=2)
        # Under a curved link, the noise moves the expected reward and can change the order.
        worth = draws[0] if isinstance(link, AffineLink) else link._expected_reward(*draws)
        self._rounds_at_choice = self._rounds
        return int(offer[worth.sum(axis=0).argmax()])

    def _draw(self, rng: Rng, state: BanditState, warm_up: int, count: int) -> Floats:
        """(2, count, K): draws of m and of σ."""
        if self._exact:
            return np.array(self._exact.draw(rng, self._history, count))
        draws = np.empty((2, count, len(state.mean)))
        collapse = self._method == "collapsed"
        advance(rng, self._model, self._history, state, collapse, warm_up, self._sweeps, draws)
        return draws

    def update(self, arm: int, reward: float, *, link: Link | str | None = None) -> None:
        """Record a reward. An error leaves the policy as it was.

        Parameters
        ----------
        arm : int
            Any arm, chosen or not, so rewards may come late or from a log.
        reward : float
            Within the link's range.
        link : str or Link, optional
            The link that this reward came through, if not the policy's own.

        Examples
        --------
        >>> from siolib.bandit import LatentBandit, Link
        >>> policy = LatentBandit([[0.0], [1.0]], seed=0)
        >>> policy.update(1, 4.5, link=Link.affine(shift=3.5))
        >>> policy.pulls.tolist()
        [0, 1]
        """
        arm = checked_arm(arm, len(self._model.x))
        link = self._link if link is None else as_link(link)
        score = link._score(real_number(reward, f"The reward of arm {arm}"))
        if abs(score) > LARGEST:
            raise InputError(f"The reward {reward} is too large: its score must be within ±1e30.")
        if not self._warned and (doubt := self._doubt(arm, score)):
            warn(  # first, since the user may have made warnings errors
                f"{doubt} The policy will choose poorly. Give the rewards' centre and spread with "
                "link=Link.affine(shift=..., scale=...), or set priors."
            )
            self._warned = True
        self._history.add(arm, score)
        self._rounds += 1

    def _doubt(self, arm: int, score: float) -> str:
        """Why the rewards' scale contradicts the priors, if it does."""
        history = self._history
        average = history.average.item(arm)
        average += (score - average) / (history.pulls.item(arm) + 1)
        mean = self._prior_mean.item(arm)
        sd = self._prior_sd.item(arm)
        if abs(average - mean) > FAR * sd:
            return (
                f"Arm {arm}'s scores average {average:.3g}, where the priors expect "
                f"{mean:.3g} ± {sd:.3g}."
            )
        if self._rounds == NARROW_AT and NARROW * history.spread() < self._prior_noise.min():
            return (
                f"The first {NARROW_AT} scores vary by {history.spread():.3g}, where the "
                f"priors expect noise of {self._prior_noise.min():.3g}."
            )
        return ""

    @property
    def pulls(self) -> Ints:
        """(K,) How many rewards each arm has had."""
        return read_only(self._history.pulls.astype(np.int64))

    def sample(self, *, draws: int = 1000, chains: int = 4, seed: Seed = None) -> dict[str, Floats]:
        """Draw from the posterior, by fresh chains. The policy is not changed.

        Parameters
        ----------
        draws : int, default 1000
            From each chain, after its warm-up. Convergence is not checked.
        chains : int, default 4
            The number of chains.
        seed : int or numpy.random.Generator, optional
            The same seed gives the same draws.

        Returns
        -------
        dict of ndarray, each of shape (chains, draws, K)
            Each arm's "mean" score and its "noise" σ. These are all that rewards identify.

        Examples
        --------
        >>> from siolib.bandit import LatentBandit
        >>> policy = LatentBandit([[0.0], [1.0], [2.0]], seed=0)
        >>> policy.sample(draws=100, seed=0)["mean"].shape
        (4, 100, 3)
        """
        draws = whole_number(draws, "draws")
        by_chain = [
            self._draw(rng, BanditState.from_prior(rng, self._model), WARM_UP, draws)
            for rng in streams(seed, whole_number(chains, "chains"))
        ]
        mean, noise = read_only(np.stack(by_chain, axis=1))
        return {"mean": mean, "noise": noise}

    def save(self, path: FilePath) -> None:
        """Write all that `load` needs to continue exactly, whole or not at all.

        Parameters
        ----------
        path : str or path-like
            A JSON file. It may replace a saved policy, and nothing else.

        Examples
        --------
        >>> import tempfile
        >>> from siolib.bandit import LatentBandit
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     LatentBandit([[0.0], [1.0]], seed=0).save(f"{folder}/policy.json")
        """
        random = dict(self._rng.bit_generator.state)
        # Many JSON readers would round the generator's 64-bit words.
        random["state"] = [f"{word:016x}" for word in random["state"]["state"]]
        content = {
            "arm_features": self._model.x,
            "latent_dim": self._state.y.shape[1],
            "link": self._link._record(),
            "priors": asdict(self._priors),
            "method": self._method,
            "sweeps": self._sweeps,
            "average": self._average,
            "history": self._history._asdict(),
            "state": self._state._asdict(),
            "random": random,
            "rounds_at_choice": self._rounds_at_choice,
            "warned": self._warned,
        }
        saved.write(content, path)

    @classmethod
    def load(cls, path: FilePath, *, link: Link | None = None) -> Self:
        """Resume a saved policy.

        Parameters
        ----------
        path : str or path-like
            A file that `save` wrote.
        link : Link, optional
            A file holds no code, so a link of your own must be given again.

        Returns
        -------
        LatentBandit
            It makes the choices that the saved one would have made.

        Examples
        --------
        >>> import tempfile
        >>> from siolib.bandit import LatentBandit
        >>> policy = LatentBandit([[0.0], [1.0]], seed=0)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     policy.save(f"{folder}/policy.json")
        ...     resumed = LatentBandit.load(f"{folder}/policy.json")
        >>> resumed.choose() == policy.choose()
        True
        """
        with saved.reading(path) as content:
            policy = cls(
                content["arm_features"],
                link=restored_link(content["link"], link),
                priors=Priors(**content["priors"]),
                **{name: content[name] for name in ("latent_dim", "method", "sweeps", "average")},
            )
            arrays = content["history"] | content["state"]
            for name, array in (policy._history._asdict() | policy._state._asdict()).items():
                array[:] = np.reshape(arrays[name], array.shape)
            words = np.array([int(word, 16) for word in content["random"]["state"]], np.uint64)
            policy._rng.bit_generator.state = content["random"] | {"state": {"state": words}}
            policy._rounds = int(policy.pulls.sum())
            policy._rounds_at_choice = int(content["rounds_at_choice"])
            policy._warned = bool(content["warned"])
        return policy

    def __repr__(self) -> str:
        K, d = self._model.x.shape
        return (
            f"LatentBandit({counted(K, 'arm')}, {d} observed and {self._state.y.shape[1]} latent "
            f"features, {self._link!r}, method={self._method!r}, {counted(self._rounds, 'reward')})"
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
    if available is None:
        return np.arange(count)
    try:
        offer = available if type(available) is np.ndarray else np.array(list(available))
    except (TypeError, ValueError):
        offer = np.array(None)  # no collection, or a ragged one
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
