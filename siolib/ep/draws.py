"""From θ to the rows that the model names, with a draw of each group's effects and coefficients."""

from copy import copy

import numpy as np

from siolib.base.arrays import Floats, Rng
from siolib.ep.gibbs import times
from siolib.ep.hmc import Hamiltonian
from siolib.ep.laplace import Laplace, Survey, bias, curved_bias, sandwich
from siolib.ep.saturated import given_covariances, resampled
from siolib.ep.target import Target
from siolib.models.gaussian.normal import lower_half
from siolib.models.gaussian.tastes import folded

TURN = 25  # draws a chain at a time, which is what Ctrl-C can lose


class Drawer:
    """Draws from the `chains` of HMC if there are any, and else from the `normal` law.

    It takes out EP's bias, and allows for survey weights.
    """

    def __init__(
        self, rng: Rng, target: Target, normal: Laplace, survey: Survey, chains: Hamiltonian | int
    ) -> None:
        """Without HMC, `chains` is how many to make."""
        self._rng, self._normal, self._chains = rng, normal, chains
        self._centre = normal.mode + survey.skew
        self._turns: list[Floats] = []
        self._target, self._is_saturated = copy(target), target.power < 1
        self._target.power = 1.0
        centred = normal._replace(mode=self._centre)
        if self._is_saturated:
            (mode,), (root,) = given_covariances(self._target, normal.mode[None])
            centred = normal._replace(mode=mode, root=root)

        is_curved = target.is_cheap and not survey.is_poor and target.power == 1
        self.bias = (curved_bias if is_curved else bias)(rng, self._target, centred)
        stretch = self.bias.stretch
        if is_curved and isinstance(chains, int):
            stretch = stretch * np.hypot(1, survey.departure)  # what third derivatives add
        if target.sample.is_weighted:
            stretch = stretch @ sandwich(self._target, centred)
        self._stretch = np.linalg.pinv(centred.root) @ stretch @ centred.root
        if target.sample.model.law.groups:
            (self._own,), (covariance,) = target.groups(normal.mode[None])
            self._own_root = np.linalg.cholesky(covariance)

    @property
    def count(self) -> int:
        return sum(turn.shape[1] for turn in self._turns)

    def extend(self, count: int) -> None:
        while (size := min(count - self.count, TURN)) > 0:
            self._turns.append(self._draws(size))

    def rows(self, most: int) -> Floats:
        """(chains, ·, width) Thinned to at most `most`."""
        return np.hstack(self._turns)[:, :: -(-self.count // most)]

    def _draws(self, size: int) -> Floats:
        rng, target, (mode, root, own_slopes) = self._rng, self._target, self._normal
        centre = self._centre
        if isinstance(self._chains, Hamiltonian):
            steps = self._chains.draws(size).reshape(-1, len(mode)) - centre
        else:
            steps = rng.standard_normal((self._chains * size, len(mode))) @ root
        if self._is_saturated:
            centre, roots = given_covariances(target, centre + steps)
            steps = resampled(rng, target, centre, roots)
        theta = centre + steps @ self._stretch + self.bias.correction

        own = np.empty((len(steps), 0, target.batches[0].folds.shape[1]))
        if target.sample.model.law.groups:
            white = rng.standard_normal((len(steps), *self._own.shape))
            if isinstance(self._chains, Hamiltonian):
                means, covariances = target.groups(theta)
                own = means + times(np.linalg.cholesky(covariances).astype(float), white)
            else:  # an evaluation for each draw would take longer than all the rest
                own = self._own + np.tensordot(theta - mode, own_slopes, 1)
                own += (self._own_root @ white.transpose(1, 2, 0)).transpose(2, 0, 1)
        return self._as_rows(theta, own).reshape(len(steps) // size, size, -1)

    def _as_rows(self, theta: Floats, own: Floats) -> Floats:
        """In the order of the exact sampler's."""
        model, (count, _, r) = self._target.sample.model, own.shape
        coefficients, covariance, others = self._target.parameters.at(theta).values
        basis = self._target.parameters.basis
        covariance = basis @ covariance @ basis.T
        random, size = model.design.random, covariance.shape[1]
        effects = r - len(random)

        def triangle(start: int, stop: int) -> Floats:
            return covariance[:, start:stop, start:stop][:, lower_half(stop - start)]

        tastes = folded(own[..., effects:], model.design.signs[random])
        parts = [coefficients, triangle(r, size), triangle(0, effects), own[..., :effects]]
        parts += [triangle(effects, r), tastes]
        if model.faces:
            parts.append(model.faces.values(others))
        if model.estimates_noise:
            parts.append(model.data.noise_sd * np.exp(others))
        return np.hstack([part.reshape(count, part.size // count) for part in parts])
