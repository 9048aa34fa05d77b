"""The paper's tables, open to a reader's own constraint designs and estimators.

`DESIGNS` maps "i", "ii" and "iii" to the paper's designs. `ESTIMATORS` maps each setting to the
paper's estimator and siolib's, by name. Both are read-only, so copy one to add to it.
"""

from siolib.experiments.comparison import DESIGNS, ESTIMATORS, compare
from siolib.experiments.results import Comparison

__all__ = ["DESIGNS", "ESTIMATORS", "Comparison", "compare"]
