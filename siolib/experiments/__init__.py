"""The paper's tables, open to a reader's own constraint designs and estimators."""

from siolib.experiments.comparison import Comparison, compare
from siolib.experiments.trials import DESIGNS, ESTIMATORS

__all__ = ["DESIGNS", "ESTIMATORS", "Comparison", "compare"]
