"""Learners that see one decision at a time: ours, and the paper's Algorithms 1 and 2."""

from siolib.online.descent import GradientDescent
from siolib.online.leader import FollowTheLeader
from siolib.online.robust import RobustLeader

__all__ = ["FollowTheLeader", "GradientDescent", "RobustLeader"]
