"""The cones of rankings with ties: each item is worth at least as much as any in a lower tier."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import eye_array

from siolib.base.arrays import Floats, Ints, unit
from siolib.cones.facets import Facets
from siolib.cones.solved import SolvedCones
from siolib.solvers.matrices import blocks


class TierCones(SolvedCones):
    """A tie of m items has 2^m rays, too many to hold, so sorting stands in for them.

    The facets are few. One between tiers that are not neighbours would be redundant.
    """

    def facet_batches(self, decisions: Ints, *_: float) -> Iterator[Facets]:  # type: ignore[override]
        axes = eye_array(self.n, format="csr") / 2**0.5
        for part in blocks(len(decisions), self.n**2):
            rows = decisions[part]
            points = pd.DataFrame(self.x[rows]).mask(self.fixed[rows])
            tiers = points.rank(axis=1, method="dense").to_numpy()
            owner, better, worse = np.nonzero(tiers[..., None] == tiers[:, None] + 1)
            yield Facets.of(axes[better] - axes[worse], rows[owner])

    @cached_property
    def inside(self) -> Floats:
        return unit(self.x - self.x.mean(axis=1, keepdims=True) + 0.1)  # never 0, if all tie
