"""What the bandit notebooks compare: worlds, peers, the proofs' bounds, ratings and a seller."""
