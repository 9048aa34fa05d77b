"""Posterior-sampling bandits whose arms have observed and latent features (Xu, Xie and Lui)."""

from siolib.bandit.links import Link
from siolib.bandit.policy import LatentBandit
from siolib.bandit.priors import Priors

__all__ = ["LatentBandit", "Link", "Priors"]
