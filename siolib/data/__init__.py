"""Observed decisions, checked against their programs, and what they cannot identify."""
