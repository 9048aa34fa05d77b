"""A joint move of one item's q and γ with all that is tied to them.

As in `collapsed`, each decision holds the item's gain to an interval along its axis d, and the gain
is integrated out. A point of the move is three logs. The first stretches the item by s: its drop,
and its part of every mean, effect and covariance. The second scales its drop alone, and the third
changes γ at the same size of drop. As far as the other items and the context predict how the
intervals shift, the means and covariances follow, by weighted least squares. So every parameter
takes the linear map I + s d tiltᵀ, whose inverse is I - d tiltᵀ.
"""

import math
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints
from siolib.base.compute import compiled, compiled_for_sums
from siolib.families.diminishing.effects import log_likelihood, move_effects
from siolib.families.diminishing.parameters import PRIOR_SD, CurvedParameters, Faces
from siolib.families.gaussian.collapsed import FREE, draw_values, intervals
from siolib.families.gaussian.normal import inverse
from siolib.families.gaussian.parameters import SIZE_SHAPE
from siolib.families.gaussian.walls import Walls, rooms, take_steps

FLAT = 1e7  # how much further a linear item yields than any other
RIDGE = 1e-3


class Proposal(NamedTuple):
    point: Floats
    height: float  # the log posterior, with the Jacobian of the move
    q: float
    gamma: float
    logs: Floats  # log(1 + x/γ), where x is positive
    rise: Floats  # (T,) of the drop
    fitted: Floats  # the regression that the parameters follow
    start: Floats  # (T,) of the intervals, standardised
    weights: Floats  # (T,) the curvature of their log probabilities


class Stretch:
    """`scratch[0]` holds the design, (k + 1 + q, T): the gains, and then the constants."""

    def __init__(
        self,
        own: CurvedParameters,
        item: int,
        walls: Walls,
        slack: Floats,
        scratch: Floats,
        weights: Floats,
    ) -> None:
        self.own, self.item, (self.design, self.weighted) = own, item, scratch
        self.weights = weights
        self.length = math.sqrt(own.inward[item] @ own.inward[item])
        self.axis = d = own.inward[item] / self.length
        self.where = walls, slack, item, len(own.q)
        self.lows, highs = rooms(*self.where)
        self.end, self.sign, self.width = intervals(self.lows, highs, self.length)

        # Given the other items, the gain along d is normal, with this centre and sd 1/rate.
        pull, along = own.precision @ d, d @ self.design[: len(d)]
        self.rate = math.sqrt(pull @ d)
        pulls = np.append(pull, -own.coefficients @ pull) @ self.design
        if len(own.effects):
            pulls -= (own.effects @ pull)[own.design.group_of]
        self.ends, self.centre = along + self.end, along - pulls / self.rate**2

        # To be reversible, the regression must not see the gain, even by which end is nearer.
        half = np.where(np.isfinite(self.width), self.width / 2, 0.0)
        self.anchors = (self.ends + self.sign * half) * (self.width != FREE)
        others = np.eye(len(self.design))
        others[: len(d), : len(d)] -= np.outer(d, d)
        gram = np.multiply(self.design, weights, out=self.weighted) @ self.design.T
        self.solve = others @ inverse(others @ gram @ others + RIDGE * np.eye(len(gram))) @ others

        self.taken = np.flatnonzero(own.faces.amounts[item])
        self.amounts, self.logs = own.faces.amounts[item, self.taken], own.logs[item, self.taken]
        self.leverage = _leverage(own.faces, own.q, own.gamma, item, self.taken)

        # The Wishart priors are quadratic in the tilt.
        priors = [(own.precision, scatter := own.scatter)]
        self.scatter = own.freedom * own.sizes[item] * np.sum(own.design.seen[item] ** 2)
        self.share = self.scatter * d @ inverse(scatter) @ d  # the item's, of its determinant
        if len(own.effects):
            priors.append((own.effect_precision, own.freedom * own.effect_size * np.eye(len(d))))
        self.force = sum(scatter @ (precision @ d) for precision, scatter in priors)
        self.curvature = sum(d @ precision @ d * scatter for precision, scatter in priors)
        self.power = len(own.coefficients) - own.freedom * len(priors) + 2 * SIZE_SHAPE
        self.stiffness, self.means = own.stiffness, own.coefficients @ d

    def propose(self, point: Floats) -> Proposal:
        old_q, old_gamma = self.own.q[self.item], self.own.gamma[self.item]
        s, gamma = math.exp(point[0]), old_gamma * math.exp(point[2])
        logs = np.log1p(self.amounts / gamma)
        q = old_q * s * math.exp(point[1]) * math.sqrt(self.logs @ self.logs / (logs @ logs))
        rise = np.zeros(len(self.ends))
        rise[self.taken] = self.length * q * logs - self.length * old_q * self.logs
        fitted = self.solve @ (self.weighted @ (rise + (1 - s) * self.anchors)) / s
        gaps = (self.ends + rise) / s - fitted @ self.design - self.centre
        start = self.rate * self.sign * gaps

        height, _, weights = log_likelihood(start, self.width, self.rate / s)
        ratio = q / old_q * (old_gamma + self.amounts) / (gamma + self.amounts)
        height += np.log(1 + self.leverage * (ratio - 1)).sum()
        height += self._log_prior(s, q, gamma, fitted)
        return Proposal(point, height, q, gamma, logs, rise, fitted, start, weights)

    def apply(self, new: Proposal) -> None:
        """Change the parameters. `draw` must follow."""
        own, item, d, s = self.own, self.item, self.axis, math.exp(new.point[0])
        tilt, shifts = self._map(s, new.fitted)
        undo = np.eye(len(d)) - np.outer(d, tilt)
        own.precision = undo.T @ own.precision @ undo
        own.sizes[item] *= s * s
        own.coefficients += np.outer(shifts, d)
        if len(own.effects):
            own.effect_precision = undo.T @ own.effect_precision @ undo
            _add_along(own.effects.T, d, s * (own.effects @ tilt))
        own.q[item], own.gamma[item], own.logs[item, self.taken] = new.q, new.gamma, new.logs

    def draw(self, new: Proposal) -> None:
        """The item's gains, once its effects have made use of their absence too."""
        own, start, rate = self.own, new.start, self.rate / math.exp(new.point[0])
        width = np.where(self.width == FREE, FREE, self.width * rate)
        if len(own.effects):
            start = move_effects(own, self.axis, start, rate * self.sign, width, self.weights)
        steps = draw_values(own.rng, self.lows, (self.end, self.sign, width), start, rate)
        take_steps(*self.where, steps / self.length)
        _add_along(self.design, self.axis, new.rise + steps)

    def _map(self, s: float, fitted: Floats) -> tuple[Floats, Floats]:
        """The tilt, and how far each row of coefficients moves along the axis."""
        k = len(self.axis)
        tilt = (1 - 1 / s) * self.axis + fitted[:k]
        return tilt, s * (self.own.coefficients @ tilt + fitted[k:])

    def _log_prior(self, s: float, q: float, gamma: float, fitted: Floats) -> float:
        own, (tilt, shifts) = self.own, self._map(s, fitted)
        total = self.power * math.log(s) + tilt @ (self.force - self.curvature @ tilt / 2)
        # The item's typical variance, in the prior, grows by s² too.
        total += own.freedom * math.log1p(self.share * (s * s - 1)) / 2
        total -= self.scatter * self.rate**2 * (1 - 1 / s**2) / 2
        total -= SIZE_SHAPE * own.sizes[self.item] * s * s
        total -= self.stiffness @ (self.means + shifts) ** 2 / 2
        gaps = np.log([q, gamma]) - own.faces.centres[:, self.item]
        return float(total - gaps @ gaps / PRIOR_SD**2 / 2)


@compiled
def _leverage(faces: Faces, q: Floats, gamma: Floats, item: int, among: Ints) -> Floats:
    """The share of each decision's Jacobian that is proportional to the item's q/(γ + x).

    The determinant is linear in it. The share is what the item's axis keeps when it is projected
    off the rows, in units that give all items the same curvature.
    """
    (_, count, n), amounts = faces.rows.shape, faces.amounts
    found, rows, units = np.zeros(len(among)), np.empty((count, n)), np.empty(n)
    squares = np.empty(count)
    for place, t in enumerate(among):
        if not faces.moves[item, t]:
            continue
        linear, found[place] = 0.0, 1.0
        for i in range(n):
            units[i] = math.sqrt((gamma[i] + amounts[i, t]) / q[i]) if amounts[i, t] else 0.0
            linear = max(linear, FLAT * units[i])
        for j in range(count):  # Gram-Schmidt
            for i in range(n):
                rows[j, i] = faces.rows[t, j, i] * (units[i] or linear)
            for earlier in range(j):
                rows[j] -= np.dot(rows[j], rows[earlier]) / squares[earlier] * rows[earlier]
            squares[j] = 1e-300  # a row of padding stays 0
            for i in range(n):
                squares[j] += rows[j, i] ** 2
            found[place] -= rows[j, item] ** 2 / squares[j]
    return found


@compiled_for_sums
def _add_along(columns: Floats, axis: Floats, steps: Floats) -> None:
    for j in range(len(axis)):
        for t in range(len(steps)):
            columns[j, t] += axis[j] * steps[t]
