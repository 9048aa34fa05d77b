"""Links: the known, increasing maps from an arm's noisy score to the reward that is seen."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from siolib.bandit.priors import LARGEST
from siolib.base.arrays import Floats, positive_number, real_number
from siolib.base.errors import InputError

# The trapezoid rule. With as many Gauss-Hermite nodes, a link that is steep beside σ fares worse.
NODES = np.linspace(-8, 8, 65)
WEIGHTS = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
PROBES = np.array([-1.0, -0.3, 0.0, 0.4, 1.0])


@dataclass(frozen=True, eq=False, repr=False)
class Link:
    """reward = forward(score), for an increasing `forward` that takes arrays of any real scores.

    `inverse` takes one reward. `Link.affine` and `Link.logistic` make the usual links.
    """

    forward: Callable[[Any], Any]
    inverse: Callable[[Any], Any]
    _recipe: dict[str, Any] = field(default_factory=dict, init=False)  # of a built-in link

    def __post_init__(self) -> None:
        rewards = rewards_at(self, PROBES)
        if not np.all(np.diff(rewards) > 0):
            raise InputError(f"A link must increase, but this takes {PROBES} to {rewards}.")
        scores = np.array([_undone(self, reward) for reward in rewards.tolist()])
        if not np.allclose(scores, PROBES, atol=1e-3):
            raise InputError(f"The link's inverse must undo it, but {PROBES} return as {scores}.")

    @classmethod
    def affine(cls, *, scale: float = 1.0, shift: float = 0.0) -> "Link":
        """reward = shift + scale * score."""
        own = {"scale": positive_number(scale, "scale"), "shift": real_number(shift, "shift")}
        return cls._built_in("affine", _affine, _affine_inverse, own)

    @classmethod
    def logistic(
        cls, *, low: float = 0.0, high: float = 1.0, scale: float = 1.0, shift: float = 0.0
    ) -> "Link":
        """reward = low + (high - low) / (1 + exp(-(shift + scale * score))), strictly between."""
        own = {"low": real_number(low, "low"), "high": real_number(high, "high")}
        own |= {"scale": positive_number(scale, "scale"), "shift": real_number(shift, "shift")}
        if not low < high:
            raise InputError(f"low must be below high, but they are {low:g} and {high:g}.")
        return cls._built_in("logistic", _logistic, _logistic_inverse, own)

    @classmethod
    def _built_in(cls, kind: str, forward: Any, inverse: Any, own: dict[str, float]) -> "Link":
        link = object.__new__(cls)  # unprobed, since a steep logistic is flat at the probes
        parts = {"forward": partial(forward, **own), "inverse": partial(inverse, **own)}
        link.__dict__.update(parts, _recipe={"kind": kind, **own})
        return link

    def __repr__(self) -> str:
        if not self._recipe:
            return f"Link({self.forward!r}, {self.inverse!r})"
        own = (f"{name}={value:g}" for name, value in self._recipe.items() if name != "kind")
        return f"Link.{self._recipe['kind']}({', '.join(own)})"


def as_link(link: Link | str) -> Link:
    if isinstance(link, Link):
        return link
    if isinstance(link, str) and link in ("identity", "logistic"):
        return Link.affine() if link == "identity" else Link.logistic()
    raise InputError(f"link must be 'identity', 'logistic' or a Link, not {link!r}.")


def recipe_of(link: Link) -> dict[str, Any]:
    """The kind and the numbers of a built-in link. It is empty for a user's own."""
    return link._recipe


def is_affine(link: Link) -> bool:
    return link._recipe.get("kind") == "affine"


def rewards_at(link: Link, scores: Floats) -> Floats:
    try:
        with np.errstate(all="ignore"):
            rewards = np.asarray(link.forward(scores.copy()), dtype=float)
    except (TypeError, ValueError, ArithmeticError) as error:
        raise InputError(f"The link must take an array of any scores: {error}") from error
    if rewards.shape != scores.shape:
        raise InputError(f"The link took shape {scores.shape} to shape {rewards.shape}.")
    return rewards


def expected_reward(link: Link, mean: Floats, sd: Floats) -> Floats:
    """E forward(mean + sd ε) for a standard normal ε, entry by entry."""
    if is_affine(link):
        return link.forward(mean)
    rewards = rewards_at(link, mean[..., None] + sd[..., None] * NODES)
    if np.isnan(rewards).any():
        raise InputError("The link gives NaN at some scores. It must take any real number.")
    return rewards @ WEIGHTS


def score_of(link: Link, reward: float, arm: int) -> float:
    """The score behind a reward of this arm."""
    reward = real_number(reward, f"The reward of arm {arm}")
    if link._recipe:
        score = link.inverse(reward)
    else:
        score = _undone(link, reward)
        # An inverse may answer outside the range too, as a square does for a square root.
        if math.isfinite(score):
            near = rewards_at(link, score + np.array([-1e-3, 1e-3]) * (1 + abs(score)))
            score = score if near[0] <= reward <= near[1] else math.nan
        if not math.isfinite(score):
            raise InputError(
                f"The reward {reward!r} is outside the link's range, or its inverse is wrong."
            )
    if not abs(score) <= LARGEST:
        raise InputError(f"The reward {reward!r} is too large: its score must be within ±1e30.")
    return score


def _undone(link: Link, reward: float) -> float:
    try:
        with np.errstate(all="ignore"):
            return float(link.inverse(reward))
    except (TypeError, ValueError, ArithmeticError):
        return math.nan


def _affine(score: Floats, scale: float, shift: float) -> Floats:
    return shift + scale * score


def _affine_inverse(reward: float, scale: float, shift: float) -> float:
    return (reward - shift) / scale


def _logistic(score: Floats, low: float, high: float, scale: float, shift: float) -> Floats:
    return low + (high - low) * expit(shift + scale * score)


def _logistic_inverse(reward: float, low: float, high: float, scale: float, shift: float) -> float:
    if not low < reward < high:
        raise InputError(
            f"The reward {reward!r} is outside the logistic link's range, strictly between "
            f"{low:g} and {high:g}. For ratings that reach the ends, widen it or use Link.affine."
        )
    return (math.log(reward - low) - math.log(high - reward) - shift) / scale
