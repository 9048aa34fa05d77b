"""The posterior of a von Mises-Fisher objective: its sampler, and what can be asked of it."""
