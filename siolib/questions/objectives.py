"""Draws of the hidden objective, in real units."""

import numpy as np

from siolib.base.arrays import Floats, Seed, generator
from siolib.base.errors import warn
from siolib.base.findings import Limit
from siolib.base.names import listed
from siolib.fits.fit import Fit
from siolib.problems.programs import Programs
from siolib.questions.changes import targets
from siolib.questions.crowd import Crowd, whole_law
from siolib.questions.real_units import Known, anchored


def objectives(
    fit: Fit, programs: Programs, draws: int, per: str | None, known: Known, seed: Seed
) -> Floats:
    """See `Fit.objectives`. The random numbers are those of `predict`."""
    is_real = per is not None or known is not None
    table = fit.coefficients(per=per, known=known) if is_real else fit._intervals(0.9)
    marks = table["caveat"][: len(fit.items)]
    for caveat, items in marks[marks != ""].groupby(marks):
        warn(Limit(f"The values of {listed(items.index)} have a caveat: {caveat}."))
    fit._leaning({"": programs})

    fit = fit._thinned(fit._MOST_FORECAST)
    rng = generator(seed)
    order = np.resize(rng.permutation(fit._count), draws)
    crowd = Crowd.drawn(fit, whole_law(fit), programs, order[:, None], rng)
    c = programs.problem.sign * crowd.gains
    if not is_real:
        return c

    anchors, coefficients = anchored(fit, crowd.law, per, known)
    centres = coefficients[order]
    scales = anchors.scales(centres)[:, None]
    if per is not None and (label := anchors.labels[anchors._row(per, "per")]) not in fit.items:
        scales = crowd.worth(targets(programs, label)[0])
    carry = anchors.carry.take(programs.columns, axis=0, mode="clip")
    levels = centres[:, None, anchors.rows] @ carry.T
    return (c - levels) / scales[..., None] + carry @ anchors.values
