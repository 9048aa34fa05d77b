"""Checks of the noise model. Under it, the errors of any one posterior draw are plain normal."""

import numpy as np
from scipy.special import chdtr

from siolib.base.arrays import Floats
from siolib.base.names import counted
from siolib.decisions.decisions import Decisions
from siolib.decisions.noise import Measured

FALSE_ALARMS = 1e-4  # for a whole fit
NOTABLE = 0.1  # a relative error in the sd


def misfits(data: Decisions, measured: Measured, vertices: Floats, sd: float) -> list[str]:
    """Notes on errors that noise of this sd would not make, given a draw of the true decisions."""
    notes, squares = [], measured.misfit(vertices)
    found = measured.sd_from(vertices)
    below = chdtr(measured.varies.sum(), squares.sum() / sd**2)
    if abs(found / sd - 1) > NOTABLE and min(below, 1 - below) < FALSE_ALARMS:
        notes.append(
            f"The quantities lie about {found:.2g} from their vertices, which does not fit noise "
            f"of sd {sd:g}, so the intervals may be wrong. Try noise='estimate' (--noise estimate)."
        )
    excess = squares / measured.reach(max(sd, found), FALSE_ALARMS / len(data))
    if count := np.count_nonzero(excess > 1):
        notes.append(
            f"Further from any vertex found than the noise explains: {counted(count, 'decision')}, "
            f"most of all {data.programs._names.place(int(excess.argmax()))}. Check the "
            "quantities and the constraints there, since such decisions distort the fit."
        )
    return notes
