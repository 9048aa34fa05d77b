"""Many cones as one sparse matrix of inequalities v·c > 0, so that counting is one product."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from siolib.arrays import Bools, Floats, Ints, unit
from siolib.cones import TIE_TOLERANCE


@dataclass(frozen=True, eq=False)
class Facets:
    """K cones, each with one row or more.

    Attributes:
        normals: (N, n) unit inward normals, cone by cone.
        start: (K + 1,) where each cone's rows begin.
        weight: (K,) how many decisions have each cone.
    """

    normals: csr_array
    start: Ints
    weight: Ints

    @property
    def n(self) -> int:
        return self.normals.shape[1]

    @cached_property
    def arrays(self) -> tuple[Ints, Ints, Floats, Ints]:
        """For compiled kernels: entry starts, items, values and row starts."""
        entries, items = self.normals.indptr.astype(np.int64), self.normals.indices.astype(np.int64)
        return entries, items, self.normals.data, self.start

    def margins(self, c: Floats) -> Floats:
        """(K,) for a unit vector c."""
        return np.minimum.reduceat(self.normals @ c, self.start[:-1])

    def explained(self, c: Floats) -> Bools:
        """(K,) Strictly, since on closed cones a vector that ties everything would win."""
        return self.margins(c) > TIE_TOLERANCE

    def explained_in_any_units(self, c: Floats) -> Bools:
        """`explained`, where a coefficient that is tiny only through its unit is not a tie."""
        units = self.natural_units()
        return self.in_units(units).explained(unit(c / units))

    def count(self, c: Floats) -> int:
        return int(self.weight @ self.explained(c))

    def only(self, cones: Bools) -> "Facets":
        sizes = np.diff(self.start)
        start = np.append(0, np.cumsum(sizes[cones]))
        return Facets(self.normals[np.repeat(cones, sizes)], start, self.weight[cones])

    def in_units(self, units: Floats) -> "Facets":
        """The same cones for the objective c / units."""
        normals = self.normals.copy()
        normals.data *= units[normals.indices]
        lengths = np.sqrt(np.add.reduceat(normals.data**2, normals.indptr[:-1]))
        normals.data /= np.repeat(lengths, np.diff(normals.indptr))
        return replace(self, normals=normals)

    def natural_units(self) -> Floats:
        """(n,) A size for each coefficient under which a row's entries are alike in size.

        With one budget row these are the typical prices, so grams and tonnes get the same search.
        """
        sizes = np.diff(self.normals.indptr)
        trades = self.normals[sizes > 1]
        sizes, log_units = sizes[sizes > 1], np.zeros(self.n)
        if not len(sizes):
            return np.ones(self.n)
        logs, uses = np.log(np.abs(trades.data)), np.bincount(trades.indices, minlength=self.n)
        for _ in range(30):
            entries = logs + log_units[trades.indices]
            entries -= np.repeat(np.add.reduceat(entries, trades.indptr[:-1]) / sizes, sizes)
            step = np.bincount(trades.indices, entries, self.n) / np.maximum(uses, 1)
            log_units -= step
            if np.abs(step).max() < 0.05:
                break
        return np.exp(log_units)

    def distinct_rows(self) -> csr_array:
        # Equal rows have equal products with a vector of unrelated numbers, and others do not.
        probe = np.random.default_rng(0).standard_normal(self.n)
        return self.normals[np.unique((self.normals @ probe).round(13), return_index=True)[1]]
