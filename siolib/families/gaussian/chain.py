"""One Markov chain of the Gaussian family."""

import math
from typing import NamedTuple

import numpy as np

from siolib.base.arrays import Floats, Ints
from siolib.cones.packing import PackedCones
from siolib.families.family import Sampler
from siolib.families.gaussian.collapsed import Fixed, State, move_items
from siolib.families.gaussian.latent import empty_walls, generator_sweep, noisy_sweep
from siolib.families.gaussian.parameters import Design, Parameters, Space
from siolib.families.gaussian.walls import Walls, measure_slacks, move_along_rows
from siolib.sampling.hidden import InCones, NearObservations


class Exact(NamedTuple):
    """The cones of exact decisions, which all chains share."""

    walls: Walls
    inside: Floats  # (T, n) a point in each cone
    unlisted: Ints  # the decisions whose cones have too many facets
    packed: PackedCones | None  # those cones


class GaussianChain(Sampler):
    def __init__(
        self,
        space: Space,
        design: Design,
        source: Exact | NearObservations,
        rng: np.random.Generator,
    ) -> None:
        self.space, self.design, self.rng = space, design, rng
        self.parameters = Parameters(design, rng)
        k = space.inward.shape[1]
        if isinstance(source, Exact):
            self.walls, self._unlisted, start = source.walls, source.unlisted, source.inside
            self.hidden = InCones(source.packed, rng) if source.packed else None
        else:
            self.walls, self.hidden, start = empty_walls(source.walker.boxed, k), source, source.c
        y = space.inward.T @ start.T
        self.y = y * (math.sqrt(k) / np.maximum(np.linalg.norm(y, axis=0), 1e-3))  # (k, T)
        self._slack = np.empty((len(start), self.walls.most))
        self._scratch = np.empty((2, k + len(design.constants), len(start)))
        can_vary = np.sum(space.inward * space.outward, axis=1) > 1e-10
        self._angles, self._sweeps = 0.5 * can_vary.astype(float), 0

    def row(self) -> Floats:
        return self.parameters.row()

    def sweep(self) -> None:
        own, walls, (inward, outward) = self.parameters, self.walls, self.space
        means = own.means()
        self._move_hidden(means)
        residual = self.y - means
        measure_slacks(walls, self.y.T @ outward.T, self._slack)
        if len(walls.rows):
            pulls = walls.rows @ own.precision
            move_along_rows(self.rng, walls, len(inward), pulls, residual, self._slack)

        prior = own.freedom, own.scatter, own.stiffness, own.effect_precision
        fixed = Fixed(self.design.constants, self.design.group_of, *prior)
        moving = own.precision, own.coefficients, own.effects
        state = State(residual, self._slack, *moving, self._scratch)
        self._sweeps += 1
        gain = (self._sweeps + 4) ** -0.7  # the adaptation dies out
        move_items(self.rng, walls, inward, fixed, state, self._angles, gain)

        self.y = residual + own.means()
        factor = own.move(self.y)
        self.y *= factor
        if isinstance(self.hidden, InCones):
            self.hidden.lam *= factor

    def _move_hidden(self, means: Floats) -> None:
        """The objectives that the items' steps cannot move, or cannot take to another vertex."""
        hidden, (inward, outward) = self.hidden, self.space
        if hidden is None:
            return
        pull = self.parameters.precision @ inward.T
        if isinstance(hidden, InCones):
            pulled = np.broadcast_to(means, self.y.shape)[:, self._unlisted].T @ pull
            z = generator_sweep(self.rng, hidden.cones, hidden.lam, inward @ pull, pulled)
            self.y[:, self._unlisted] = inward.T @ z.T
        else:
            z, pulls = self.y.T @ outward.T, (self.y - means).T @ pull
            noisy_sweep(self.rng, hidden.walker._replace(c=z), inward @ pull, pulls, self.walls)
            hidden.move_sd()
            self.y = inward.T @ z.T
