"""From θ to the rows that the model names, with a draw of each group's effects and coefficients."""

from dataclasses import dataclass, field

import numpy as np

from siolib.base.arrays import Floats, Rng
from siolib.families.ep.gibbs import times
from siolib.families.ep.hmc import Hamiltonian
from siolib.families.ep.laplace import Laplace
from siolib.families.ep.target import Target
from siolib.families.gaussian.normal import lower_half
from siolib.families.gaussian.tastes import folded

TURN = 25  # draws a chain at a time, which is what Ctrl-C can lose


@dataclass
class Drawer:
    """Draws from the `hamiltonian` chains if there are any, and else from the `normal` law."""

    rng: Rng
    target: Target
    normal: Laplace
    hamiltonian: Hamiltonian | None
    chains: int
    skew: Floats
    correction: Floats
    stretch: Floats | None
    _turns: list[Floats] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.target.sample.model.law.groups:
            (self._own,), (covariance,) = self.target.groups(self.normal.mode[None])
            self._own_root = np.linalg.cholesky(covariance)

    @property
    def count(self) -> int:
        return sum(turn.shape[1] for turn in self._turns)

    def extend(self, count: int) -> None:
        while (size := min(count - self.count, TURN)) > 0:
            self._turns.append(self._draws(size).reshape(self.chains, size, -1))

    def rows(self, most: int) -> Floats:
        """(chains, ·, width) Thinned to at most `most`."""
        return np.hstack(self._turns)[:, :: -(-self.count // most)]

    def _draws(self, size: int) -> Floats:
        mode, root, own_slopes = self.normal
        if self.hamiltonian:
            steps = self.hamiltonian.draws(size).reshape(-1, len(mode)) - mode
        else:
            steps = self.skew + self.rng.standard_normal((self.chains * size, len(mode))) @ root
        steps = steps if self.stretch is None else steps @ self.stretch
        steps = steps + self.correction

        own = np.empty((len(steps), 0, self.target.batches[0].folds.shape[1]))
        if self.target.sample.model.law.groups:
            white = self.rng.standard_normal((len(steps), *self._own.shape))
            if self.hamiltonian:
                means, covariances = self.target.groups(mode + steps)
                own = means + times(np.linalg.cholesky(covariances).astype(float), white)
            else:  # an evaluation for each draw would take longer than all the rest
                own = self._own + np.tensordot(steps, own_slopes, 1)
                own += (self._own_root @ white.transpose(1, 2, 0)).transpose(2, 0, 1)
        return self._as_rows(mode + steps, own)

    def _as_rows(self, theta: Floats, own: Floats) -> Floats:
        """In the order of the exact sampler's."""
        model, (count, _, r) = self.target.sample.model, own.shape
        coefficients, covariance, others = self.target.parameters.at(theta).values
        basis = self.target.parameters.basis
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
