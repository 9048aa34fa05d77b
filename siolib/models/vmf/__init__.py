"""The von Mises-Fisher family: the paper's law, on the unit sphere."""
