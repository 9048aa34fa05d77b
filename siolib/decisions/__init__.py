"""Observed decisions, checked against their programs, and what they cannot identify."""

from siolib.base.moved import names_of_old_module

__getattr__ = names_of_old_module(__name__)
