"""Fit the law of the objective by matching mean decisions, which needs no cones."""
