"""Where decisions lie under diminishing returns, and what q and γ add to their likelihood.

A decision says that its gain, less the drop q log(1 + x/γ), lies in its cone. The likelihood also
has the Jacobian det(Zᵀ diag(q/(γ + x)) Z), for an orthonormal basis Z of the decision's face.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from siolib.base.arrays import Bools, Floats, Ints
from siolib.cones.cone import RANK_TOLERANCE
from siolib.data.decisions import Decisions
from siolib.models.diminishing.predictive import above_the_floor

FLAT = 1e-9  # a linear item's curvature, beside another's


class Faces(NamedTuple):
    """Each decision's *face*: the directions in which it could move and keep its active rows."""

    amounts: Floats  # (T, n) above the origin, and 0 for a linear item
    moves: Bools  # (T, n) can the item change within the face?
    rows: Floats  # (T, r, n) a basis of what holds those items to the face, padded with zeros
    centres: Floats  # (2, n) of the priors on log q and log γ

    @classmethod
    def of(cls, data: Decisions, units: Floats, origin: Floats) -> "Faces":
        T, n = data.x.shape
        at_floor = data.located.active[:, -2 * n : -n]
        lower = data.problem.bounds[0]
        amounts = above_the_floor(np.where(at_floor, lower, data.x), lower, origin)
        moves = np.zeros((T, n), dtype=bool)
        held = []
        for cone, decisions in data._cones:
            face = cone.face
            moves[decisions] = free = np.linalg.norm(face, axis=0) > RANK_TOLERANCE
            if free.any():
                held.append((decisions, null_space(face[:, free]).T @ np.eye(n)[free]))
        rows = np.zeros((T, max((len(basis) for _, basis in held), default=0), n))
        for decisions, basis in held:
            rows[decisions, : len(basis)] = basis
        return cls(amounts, moves, rows, np.log([units, typical_amounts(amounts, units)]))

    def take(self, rows: Ints) -> "Faces":
        return Faces(self.amounts[rows], self.moves[rows], self.rows[rows], self.centres)

    def values(self, offsets: Floats) -> Floats:
        """(B, 2n) q and then γ, from their logs less the priors' means."""
        return np.exp(offsets + self.centres.ravel())

    def drops(self, offsets: Floats) -> tuple[Floats, Floats]:
        """(B, T, n) They are their own slopes in log q. Their slopes in log γ follow."""
        q, gamma = np.split(self.values(offsets)[:, None], 2, axis=2)
        return q * np.log1p(self.amounts / gamma), -q * self.amounts / (gamma + self.amounts)

    def log_jacobians(self, offsets: Floats) -> tuple[Floats, Floats, Floats]:
        """(B, T), with their slopes (B, T, n) in log q and in log γ."""
        q, gamma = np.split(self.values(offsets)[:, None], 2, axis=2)
        widths = gamma + self.amounts
        # The determinant over the face is that over all its items, times one over the rows.
        yields = widths / (q * np.where(self.amounts > 0, 1.0, FLAT))
        scaled = self.rows * yields[:, :, None]
        padding = np.eye(self.rows.shape[1]) * ~self.rows.any(axis=2, keepdims=True)
        gram = np.einsum("btrn,tsn->btrs", scaled, self.rows) + padding
        logs = np.linalg.slogdet(gram)[1] - np.einsum("btn,tn->bt", np.log(yields), self.moves)
        slopes = self.moves - np.einsum(
            "btrs,btrn,tsn->btn", np.linalg.inv(gram), scaled, self.rows
        )
        return logs, slopes, -slopes * gamma / widths


def typical_amounts(amounts: Floats, units: Floats) -> Floats:
    """(n,) Each item's mean positive amount. One that has none takes the others' mean use."""
    counts = np.count_nonzero(amounts, axis=0)
    overall = np.sum(amounts * units) / counts.sum() if counts.any() else 1.0
    return np.where(counts > 0, amounts.sum(axis=0) / np.maximum(counts, 1), overall / units)
