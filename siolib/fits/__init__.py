"""The posterior of a random objective's law: its samplers, its forecasts and its scores."""
