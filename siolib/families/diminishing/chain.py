"""The Gaussian family's chain, with steps for q and γ.

A decision says that its gain, less the drop q log(1 + x/γ), lies in its cone. So the Gaussian
family's moves serve as they are, with the drop taken off the means. The likelihood also has the
Jacobian det(Zᵀ diag(q/(γ + x)) Z), for an orthonormal basis Z of the decision's face.
"""

import math
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Bools, Floats, Ints, Rng
from siolib.base.compute import compiled
from siolib.families.gaussian.chain import Exact, GaussianChain
from siolib.families.gaussian.normal import inverse
from siolib.families.gaussian.parameters import Design, Parameters, Space
from siolib.families.gaussian.walls import Walls, first_direction, measure_slacks, room, take_step

PRIOR_SD = 1.5  # of log q and of log γ
ACCEPTANCE = 0.44
FLAT = 1e7  # how much further a linear item yields than any other


class Faces(NamedTuple):
    """Where the decisions lie, which all chains share."""

    amounts: Floats  # (n, T) above the lower bound, and 0 for a linear item
    moves: Bools  # (n, T) can the item change within the face?
    rows: Floats  # (T, r, n) a basis of what holds those items to the face, padded with zeros
    centres: Floats  # (2, n) of the priors on log q and log γ


class CurvedParameters(Parameters):
    """Their `means` are those of the gain less the drop."""

    def __init__(self, design: Design, rng: Rng, inward: Floats, faces: Faces) -> None:
        super().__init__(design, rng)
        self.inward, self.faces = inward, faces
        self.q, self.gamma = np.exp(faces.centres + 0.5 * rng.standard_normal(faces.centres.shape))
        self.logs = np.log1p(faces.amounts / self.gamma[:, None])

    def drops(self) -> Floats:
        """(k, T)"""
        return self.inward.T * self.q @ self.logs

    def means(self) -> Floats:
        return super().means() - self.drops()

    def row(self) -> Floats:
        scale = math.sqrt(inverse(self.precision).trace() / len(self.precision))
        return np.concatenate([super().row(), self.q / scale, self.gamma])

    def move(self, z: Floats) -> float:
        factor = super().move(z + self.drops())
        self.q *= factor
        return factor

    def gain_of_others(self, log_factor: float) -> float:
        gaps = np.log(self.q) - self.faces.centres[0]
        return -log_factor * np.sum(gaps + log_factor / 2) / PRIOR_SD**2


class DiminishingChain(GaussianChain):
    parameters: CurvedParameters

    def __init__(self, space: Space, design: Design, cones: Exact, faces: Faces, rng: Rng) -> None:
        super().__init__(space, design, cones, rng)
        self.parameters = CurvedParameters(design, rng, space.inward, faces)
        self._strides = np.full((len(space.inward), 3), 0.1)
        # No decision depends on the other items' q and γ.
        self._is_shown = faces.amounts.any(axis=1) & (self._angles > 0)

    def sweep(self) -> None:
        super().sweep()
        own, is_idle = self.parameters, ~self._is_shown
        white = self.rng.standard_normal((2, is_idle.sum()))
        own.q[is_idle], own.gamma[is_idle] = np.exp(
            own.faces.centres[:, is_idle] + PRIOR_SD * white
        )
        measure_slacks(self.walls, self.y.T @ self.space.outward.T, self._slack)
        residual = self.y - own.means()
        # The gains, less the features' part: that is shared, so no one item can stretch it.
        gains = residual + own.coefficients.T @ self.design.constants
        if len(own.effects):
            gains += own.effects.T[:, self.design.group_of]
        for item in np.flatnonzero(self._is_shown).tolist():
            gaps = _gaps_to_walls(self.walls, self._slack, item, len(own.q))
            stretch = Stretch(own, item, gains, residual, gaps)
            steps = stretch.apply(self._walk(stretch, self._strides[item]))
            _take_steps(self.walls, self._slack, item, len(own.q), steps)
            self.y += np.outer(self.space.inward[item], steps)

    def _walk(self, stretch: "Stretch", strides: Floats) -> "Proposal":
        """A Metropolis step along each coordinate. The strides adapt, ever more slowly."""
        now = stretch.propose(np.zeros(3))
        for j in range(3):
            point = now.point.copy()
            point[j] += strides[j] * self.rng.standard_normal()
            new = stretch.propose(point)
            is_kept = new.height - now.height > -self.rng.standard_exponential()
            now = new if is_kept else now
            strides[j] *= math.exp((self._sweeps + 4) ** -0.6 * (is_kept - ACCEPTANCE))
        return now


class Proposal(NamedTuple):
    point: Floats
    height: float  # the log posterior, with the Jacobian of the move
    q: float
    gamma: float
    logs: Floats  # where the item's amount is positive
    rise: Floats  # (T,) of the gain along the item's axis
    fitted: Floats  # the regression that the parameters follow
    misfit: Floats  # (T,) and what it leaves


class Stretch:
    """A joint move of one item's q and γ with all that is tied to them.

    A point has three logs. The first stretches the item by s: its drop, its gaps to the cones'
    walls, and its part of every mean, effect and covariance. The second scales its drop alone, and
    the third changes γ at the same size of drop. Whatever of the gain's change the other items and
    the context can predict passes into the covariances and the means, by least squares. So all
    parameters take the linear map I + s d tiltᵀ, where d is the item's axis.
    """

    def __init__(
        self, own: CurvedParameters, item: int, gains: Floats, residual: Floats, gaps: Floats
    ) -> None:
        self.own, self.item, self.gains, self.residual, self.gaps = own, item, gains, residual, gaps
        self.length = math.sqrt(own.inward[item] @ own.inward[item])
        self.axis = d = own.inward[item] / self.length
        self.along = d @ gains
        # The move leaves these as they are, which makes it reversible.
        self.others = np.vstack([gains - np.outer(d, self.along), own.design.constants])
        self.solve = inverse(self.others @ self.others.T + 1e-3 * np.eye(len(self.others)))
        self.pulls, self.stiffness = d @ own.precision @ residual, d @ own.precision @ d

        self.taken = np.flatnonzero(own.faces.amounts[item])
        self.amounts, self.logs = own.faces.amounts[item, self.taken], own.logs[item, self.taken]
        self.leverage = _leverage(own.faces, own.q, own.gamma, item, self.taken)

        # The Wishart priors are quadratic in the tilt.
        priors = [(own.precision, own.scatter)]
        if len(own.effects):
            priors.append((own.effect_precision, own.freedom * own.effect_size * np.eye(len(d))))
        self.force = sum(scatter @ precision @ d for precision, scatter in priors)
        self.curvature = sum(d @ precision @ d * scatter for precision, scatter in priors)
        stretched = np.count_nonzero(gaps) + len(own.coefficients)
        self.power = stretched - len(gaps) - own.freedom * len(priors)

    def propose(self, point: Floats) -> Proposal:
        own, item = self.own, self.item
        old_q, old_gamma = own.q[item], own.gamma[item]
        s, gamma = math.exp(point[0]), old_gamma * math.exp(point[2])
        logs = np.log1p(self.amounts / gamma)
        q = old_q * s * math.exp(point[1]) * math.sqrt(self.logs @ self.logs / (logs @ logs))
        rise = (s - 1) * self.length * self.gaps
        rise[self.taken] += self.length * (q * logs - old_q * self.logs)
        change = (self.along + rise) / s - self.along
        fitted = self.solve @ (self.others @ change)
        misfit = change - fitted @ self.others

        height = self.power * point[0] - misfit @ self.pulls - self.stiffness * misfit @ misfit / 2
        ratio = q / old_q * (old_gamma + self.amounts) / (gamma + self.amounts)
        height += np.log1p(self.leverage * (ratio - 1)).sum()
        tilt, shifts = self._map(s, fitted)
        height += tilt @ self.force - tilt @ self.curvature @ tilt / 2
        height -= own.stiffness @ (own.coefficients @ self.axis + shifts) ** 2 / 2
        white = (np.log([q, gamma]) - own.faces.centres[:, item]) / PRIOR_SD
        return Proposal(point, height - white @ white / 2, q, gamma, logs, rise, fitted, misfit)

    def apply(self, new: Proposal) -> Floats:
        """Change the parameters, the gains and the residuals. Returns the steps within cones."""
        own, item, d, s = self.own, self.item, self.axis, math.exp(new.point[0])
        tilt, shifts = self._map(s, new.fitted)
        undo = np.eye(len(d)) - np.outer(d, tilt)
        own.precision = undo.T @ own.precision @ undo
        own.coefficients += np.outer(shifts, d)
        if len(own.effects):
            own.effect_precision = undo.T @ own.effect_precision @ undo
            own.effects += np.outer(s * own.effects @ tilt, d)
        own.q[item], own.gamma[item], own.logs[item, self.taken] = new.q, new.gamma, new.logs
        self.gains += np.outer(d, new.rise)
        self.residual += np.outer(d, s * (tilt @ self.residual + new.misfit))
        return (s - 1) * self.gaps

    def _map(self, s: float, fitted: Floats) -> tuple[Floats, Floats]:
        """The tilt, and how far each row of coefficients moves along the axis."""
        k = len(self.axis)
        tilt = (1 - 1 / s) * self.axis + fitted[:k]
        return tilt, s * (self.own.coefficients @ tilt + fitted[k:])


@compiled
def _leverage(faces: Faces, q: Floats, gamma: Floats, item: int, among: Ints) -> Floats:
    """The share of each decision's Jacobian that is proportional to the item's q/(γ + x).

    The determinant is linear in it. The share is what the item's axis keeps when it is projected
    off the rows, in units that give all items the same curvature.
    """
    _, count, n = faces.rows.shape
    found, rows, units = np.zeros(len(among)), np.empty((count, n)), np.empty(n)
    for place, t in enumerate(among):
        if not faces.moves[item, t]:
            continue
        for i in range(n):
            units[i] = math.sqrt((gamma[i] + faces.amounts[i, t]) / q[i])
        linear, found[place] = FLAT * units.max(), 1.0
        for j in range(count):  # Gram-Schmidt
            for i in range(n):
                rows[j, i] = faces.rows[t, j, i] * (units[i] if faces.amounts[i, t] else linear)
            for earlier in range(j):
                rows[j] -= np.dot(rows[j], rows[earlier]) * rows[earlier]
            length = math.sqrt(np.dot(rows[j], rows[j]))
            if length == 0:
                break
            rows[j] /= length
            found[place] -= rows[j, item] ** 2
    return found


@compiled
def _gaps_to_walls(walls: Walls, slack: Floats, item: int, n: int) -> Floats:
    """(T,) Along the item's axis, from the wall where there is just one. Elsewhere 0."""
    gaps = np.zeros(len(slack))
    for t in range(len(slack)):
        low, high = room(walls, first_direction(walls, t, n) + item, slack, t)
        if np.isinf(low) != np.isinf(high):
            gaps[t] = -high if np.isinf(low) else -low
    return gaps


@compiled
def _take_steps(walls: Walls, slack: Floats, item: int, n: int, steps: Floats) -> None:
    for t in range(len(slack)):
        take_step(walls, first_direction(walls, t, n) + item, slack, t, steps[t])
