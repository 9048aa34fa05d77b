"""A fit, under the names by which `log_scores` reads it."""

from functools import partial
from typing import TYPE_CHECKING

from siolib.fits.alignment import aligned
from siolib.models.family import family_named

if TYPE_CHECKING:
    from siolib.fits.fit import Fit


class Fitted:
    def __init__(self, fit: "Fit") -> None:
        self.law = fit._law
        self.draws = fit.draws
        self.items = fit.items
        self.family = family_named("gaussian", fit._law.returns)
        self.match = partial(aligned, fit)
        self.leaning = fit._leaning
        self.noise_sd = fit._noise_sd
