"""Links: the known, increasing maps from an arm's noisy score to the reward that is seen."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from siolib.base.arrays import Floats, positive_number, real_number
from siolib.base.errors import InputError

# The trapezoid rule. With as many Gauss-Hermite nodes, a link that is steep beside σ fares worse.
NODES = np.linspace(-8, 8, 65)
WEIGHTS = softmax(-(NODES**2) / 2)
PROBES = np.array([-1.0, -0.3, 0.0, 0.4, 1.0])  # the scores at which a user's link is checked


class Link:
    """An increasing map from an arm's score to its reward.

    `Link.affine` and `Link.logistic` make the usual links.

    Parameters
    ----------
    forward : callable
        Takes an array of any real scores to their rewards.
    inverse : callable
        Takes one reward to its score.

    Examples
    --------
    >>> import numpy as np
    >>> from siolib.bandit import LatentBandit, Link
    >>> policy = LatentBandit(np.eye(3), link=Link(np.exp, np.log), seed=0)
    >>> policy.update(0, 2.5)
    >>> policy.pulls.tolist()
    [1, 0, 0]
    """

    def __init__(self, forward: Callable[[Any], Any], inverse: Callable[[Any], Any]) -> None:
        self.forward = forward
        self.inverse = inverse
        rewards = self._rewards(PROBES)
        if not np.all(np.diff(rewards) > 0):
            raise InputError(f"A link must increase, but this takes {PROBES} to {rewards}.")
        scores = np.array([self._undone(reward) for reward in rewards.tolist()])
        if not np.allclose(scores, PROBES, atol=1e-3):
            raise InputError(f"The link's inverse must undo it, but {PROBES} return as {scores}.")

    @staticmethod
    def affine(*, scale: float = 1.0, shift: float = 0.0) -> "Link":
        """The link reward = shift + scale * score.

        Parameters
        ----------
        scale : float, default 1
            The rewards' spread. It is positive.
        shift : float, default 0
            Their centre.

        Returns
        -------
        Link

        Examples
        --------
        >>> from siolib.bandit import Link
        >>> Link.affine(shift=3.5, scale=0.5).inverse(4.5)
        2.0
        """
        return AffineLink(positive_number(scale, "scale"), real_number(shift, "shift"))

    @staticmethod
    def logistic(
        *, low: float = 0.0, high: float = 1.0, scale: float = 1.0, shift: float = 0.0
    ) -> "Link":
        """The link reward = low + (high - low) / (1 + exp(-(shift + scale * score))).

        Parameters
        ----------
        low, high : float, default 0 and 1
            Every reward lies strictly between these.
        scale : float, default 1
            The slope of the log odds in the score. It is positive.
        shift : float, default 0
            The log odds at a score of 0.

        Returns
        -------
        Link

        Examples
        --------
        >>> from siolib.bandit import Link
        >>> Link.logistic(low=1, high=5).inverse(3)
        0.0
        """
        if real_number(low, "low") >= real_number(high, "high"):
            raise InputError(f"low must be below high, but they are {low:g} and {high:g}.")
        return LogisticLink(
            float(low), float(high), positive_number(scale, "scale"), real_number(shift, "shift")
        )

    def __repr__(self) -> str:
        return f"Link({self.forward!r}, {self.inverse!r})"

    def _record(self) -> dict[str, Any]:
        """What a saved policy keeps of the link. It holds no code."""
        return {"kind": "own", "probes": self._rewards(PROBES)}

    def _expected_reward(self, mean: Floats, sd: Floats) -> Floats:
        """E forward(mean + sd ε) for a standard normal ε, entry by entry."""
        rewards = self._rewards(mean[..., None] + sd[..., None] * NODES)
        if np.isnan(rewards).any():
            raise InputError("The link gives NaN at some scores. It must take any real number.")
        return rewards @ WEIGHTS

    def _score(self, reward: float) -> float:
        score = self._undone(reward)
        if math.isfinite(score):
            # An inverse may answer outside the range too, as a square does for a square root.
            below, above = self._rewards(score + np.array([-1e-3, 1e-3]) * (1 + abs(score)))
            if below <= reward <= above:
                return score
        raise InputError(
            f"The reward {reward!r} is outside the link's range, or its inverse is wrong."
        )

    @np.errstate(all="ignore")
    def _rewards(self, scores: Floats) -> Floats:
        try:
            rewards = np.asarray(self.forward(scores.copy()), dtype=float)
        except (TypeError, ValueError, ArithmeticError) as error:
            raise InputError(f"The link must take an array of any scores: {error}") from error
        if rewards.shape != scores.shape:
            raise InputError(f"The link took shape {scores.shape} to shape {rewards.shape}.")
        return rewards

    @np.errstate(all="ignore")
    def _undone(self, reward: float) -> float:
        try:
            return float(self.inverse(reward))
        except (TypeError, ValueError, ArithmeticError):
            return math.nan


class BuiltInLink(Link):
    """A link that its numbers describe, and that needs no checks at the probes."""

    kind: str  # the method of `Link` that makes it

    def __repr__(self) -> str:
        numbers = ", ".join(f"{name}={value:g}" for name, value in vars(self).items())
        return f"Link.{self.kind}({numbers})"

    def _record(self) -> dict[str, Any]:
        return {"kind": self.kind, **vars(self)}

    def _score(self, reward: float) -> float:
        return self.inverse(reward)


@dataclass(frozen=True, repr=False)
class AffineLink(BuiltInLink):
    kind = "affine"
    scale: float
    shift: float

    def forward(self, score: Floats) -> Floats:
        return self.shift + self.scale * score

    def inverse(self, reward: float) -> float:
        return (reward - self.shift) / self.scale


@dataclass(frozen=True, repr=False)
class LogisticLink(BuiltInLink):
    kind = "logistic"
    low: float
    high: float
    scale: float
    shift: float

    def forward(self, score: Floats) -> Floats:
        return self.low + (self.high - self.low) * expit(self.shift + self.scale * score)

    def inverse(self, reward: float) -> float:
        if not self.low < reward < self.high:
            raise InputError(
                f"The reward {reward!r} is outside the logistic link's range, strictly between "
                f"{self.low:g} and {self.high:g}. For ratings that reach the ends, widen it or use "
                "Link.affine."
            )
        log_odds = math.log(reward - self.low) - math.log(self.high - reward)
        return (log_odds - self.shift) / self.scale


def as_link(link: Link | str) -> Link:
    match link:
        case Link():
            return link
        case str("identity"):
            return Link.affine()
        case str("logistic"):
            return Link.logistic()
    raise InputError(f"link must be 'identity', 'logistic' or a Link, not {link!r}.")


def restored_link(record: dict[str, Any], given: Link | None) -> Link:
    """The link of a saved policy. One that is given must match its record."""
    kind = record.pop("kind")
    if kind != "own":
        link = getattr(Link, kind)(**record)
        probes = link._rewards(PROBES)
    elif given is None:
        raise InputError("It had a link of your own, so give that again: load(path, link=...).")
    else:
        link = given
        probes = record["probes"]
    if given is not None and not np.allclose(as_link(given)._rewards(PROBES), probes, 1e-12, 0):
        raise InputError("The link given is not the one that the policy was saved with.")
    return link
