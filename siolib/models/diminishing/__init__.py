"""The Gaussian family with diminishing returns, whose decisions need not be at vertices."""
