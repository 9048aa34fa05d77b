"""What the bandit notebooks compare: peers, the bounds of the proofs, ratings and a seller."""
