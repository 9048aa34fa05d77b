"""Draws of θ, and from them the model's rows, with each group's effects and coefficients."""

from copy import copy

import numpy as np
from scipy.special import softmax

from siolib.base.arrays import Floats, Ints, Rng
from siolib.ep.hmc import Hamiltonian
from siolib.ep.laplace import Laplace, Normality, bias, sandwich
from siolib.ep.saturated import given_covariances, resampled
from siolib.ep.target import Target
from siolib.models.gaussian.normal import lower_half
from siolib.models.gaussian.tastes import folded

TURN = 25  # draws a chain at a time, which is what Ctrl-C can lose


class Drawer:
    """Draws from the `chains` of HMC if there are any, and else from the `normal` law.

    It takes out EP's bias, and allows for survey weights. Without HMC, `chains` is their number.
    """

    def __init__(
        self,
        rng: Rng,
        target: Target,
        normal: Laplace,
        normality: Normality,
        chains: Hamiltonian | int,
    ) -> None:
        self.rng = rng
        self.normal = normal
        self.chains = chains
        self.centre = normal.mode + normality.skew
        self.is_saturated = target.power < 1
        self.target = copy(target)
        self.target.power = 1.0
        self.turns: list[Floats] = []

        centred = normal._replace(mode=self.centre)
        if self.is_saturated:
            (mode,), (sqrt_cov,) = given_covariances(self.target, normal.mode[None])
            centred = Laplace(mode, sqrt_cov)
        is_curved = target.is_cheap and not normality.is_poor and not self.is_saturated
        self.bias = bias(rng, self.target, centred, is_curved)

        stretch = self.bias.stretch
        if is_curved and isinstance(chains, int):
            stretch = stretch * np.hypot(1, normality.departure)  # what third derivatives add
        if target.sample.is_weighted:
            stretch = stretch @ sandwich(self.target, centred)
        self.stretch = np.linalg.pinv(centred.sqrt_cov) @ stretch @ centred.sqrt_cov
        if target.sample.model.law.groups:
            self.groups_at_mode = target.groups(normal.mode[None])

    @property
    def count(self) -> int:
        """The draws in each chain."""
        return sum(turn.shape[1] for turn in self.turns)

    def extend(self, count: int) -> None:
        """Bring each chain to `count` draws."""
        while self.count < count:
            size = min(count - self.count, TURN)
            theta = self._thetas(size)
            rows = self._rows(theta, *self._groups(theta))
            self.turns.append(rows.reshape(len(theta) // size, size, -1))

    def rows(self, most: int) -> Floats:
        """(chains, ·, width) The draws so far, thinned to at most `most`."""
        if not self.turns:
            return np.empty((0, 0, 0))
        return np.hstack(self.turns)[:, :: -(-self.count // most)]

    def _thetas(self, size: int) -> Floats:
        """(chains × size, d)"""
        centre = self.centre
        if isinstance(self.chains, Hamiltonian):
            theta = np.concatenate(self.chains.draws(size))  # in which types may have swapped
            steps = np.array([self.target.parameters.relabelled(x, centre) for x in theta]) - centre
        else:
            white = self.rng.standard_normal((self.chains * size, len(centre)))
            steps = white @ self.normal.sqrt_cov
        if self.is_saturated:
            centre, sqrt_covs = given_covariances(self.target, centre + steps)
            steps = resampled(self.rng, self.target, centre, sqrt_covs)
        return centre + steps @ self.stretch + self.bias.correction

    def _groups(self, theta: Floats) -> tuple[Ints, Floats]:
        """For each θ, a draw of each group's type (·, groups) and of its u (·, groups, r)."""
        if not self.target.sample.model.law.groups:
            u = np.empty((len(theta), 0, self.target.batches[0].folds.shape[1]))
            return np.empty(u.shape[:2], int), u
        means, chols = self.groups_at_mode
        _, count, _, r, _ = chols.shape
        white = self.rng.standard_normal((count, 1, r, len(theta)))
        if isinstance(self.chains, Hamiltonian):
            means, chols = self.target.groups(theta)
            offsets = np.einsum("bgkij,gkjb->bgki", chols, white)
        else:
            # An evaluation for each draw would take longer than all the rest, so means are linear.
            assert self.normal.group_slopes is not None
            means = means + np.tensordot(theta - self.normal.mode, self.normal.group_slopes, 1)
            offsets = np.moveaxis(chols[0] @ white, 3, 0)
        u = means[..., 1:] + offsets
        if self.target.parameters.types == 1:  # drawing it would double the time
            return np.zeros(u.shape[:2], int), u[:, :, 0]
        types = np.argmax(means[..., 0] + self.rng.gumbel(size=means.shape[:3]), axis=2)
        return types, np.take_along_axis(u, types[..., None, None], axis=2)[:, :, 0]

    def _rows(self, theta: Floats, types: Ints, groups: Floats) -> Floats:
        """In the order of the model's `layout`."""
        model = self.target.sample.model
        parameters = self.target.parameters
        coefficients, covariance, others, logits = parameters.at(theta).values
        covariance = parameters.basis @ covariance @ parameters.basis.T
        random = model.design.random
        r = groups.shape[2]
        effects = r - len(random)

        def triangle(block: slice) -> Floats:
            square = covariance[:, block, block]
            return square[:, lower_half(square.shape[1])]

        parts = [
            coefficients,
            triangle(slice(r, None)),
            triangle(slice(effects)),
            groups[..., :effects],
            triangle(slice(effects, r)),
            folded(groups[..., effects:], model.design.signs[random]),
        ]
        if parameters.types > 1:
            parts += [softmax(logits, axis=1), types.astype(float)]
        if model.faces:
            parts.append(model.faces.values(others))
        if model.estimates_noise:
            parts.append(model.data.noise_sd * np.exp(others))
        return np.hstack([part.reshape(len(theta), part.size // len(theta)) for part in parts])
