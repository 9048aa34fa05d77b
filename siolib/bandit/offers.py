"""Checks of the arms that a user names."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from siolib.base.arrays import Ints
from siolib.base.errors import InputError


def checked_arm(arm: Any, count: int) -> int:
    if isinstance(arm, bool) or not isinstance(arm, int | Integral) or not 0 <= int(arm) < count:
        shown = arm.item() if isinstance(arm, np.generic) else arm
        raise InputError(
            f"Unknown arm {shown!r}: an arm is the index of its row in arm_features, from 0 to "
            f"{count - 1}."
        )
    return int(arm)


def checked_offer(available: Any, count: int) -> Ints:
    """The indices on offer, given as any collection of them or as a boolean mask."""
    offer = available
    if type(offer) is not np.ndarray:
        try:
            offer = np.array(list(offer) if isinstance(offer, Iterable) else offer)
        except ValueError:
            raise InputError("available must be a flat list of arms.") from None
    if offer.ndim != 1:
        raise InputError(f"available must be a flat list of arms, not {available!r}.")
    if offer.dtype.kind == "b":
        if len(offer) != count:
            raise InputError(f"The mask in available has {len(offer)} entries for {count} arms.")
        offer = np.flatnonzero(offer)
    arms = offer.tolist()
    if not arms:
        raise InputError("The offer is empty: available must hold at least one arm.")
    if offer.dtype.kind not in "iu" or min(arms) < 0 or max(arms) >= count:
        offer = np.array([checked_arm(arm, count) for arm in arms])
    if len(arms) == count > 2 and max(arms) <= 1:
        raise InputError(
            "available holds only 0 and 1, once for each arm. Give a mask as booleans, and "
            "indices without repeats."
        )
    return offer
