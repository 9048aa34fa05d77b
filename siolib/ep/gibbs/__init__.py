"""Gibbs sampling within the cones: its `moments`, from its compiled `sweeps`."""
