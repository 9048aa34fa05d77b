"""Families of laws for the objective. `family` says what one must supply."""
