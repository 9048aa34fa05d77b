"""What the command line and the report show of a fit, beside its summary."""

from siolib.base.errors import InputError, recorded, silenced
from siolib.fits.fit import Fit
from siolib.fits.posterior import Posterior
from siolib.questions.real_units import Known
from siolib.questions.tastes import tastes, varies_per


class Results:
    """A fit's tables. A request for real units that fails must not lose the rest."""

    def __init__(self, fit: Fit, per: str | None, known: Known) -> None:
        self.fit = fit
        self.real = None  # the coefficients in real units
        self.units = ""  # its caption
        self.failure = ""  # why there are none, though they were asked for
        self.tastes = None  # how random coefficients are spread over people
        self.spread = "The random coefficients over people, on the model's scale."  # its caption
        if "random" in fit._law.axes:
            with silenced():  # the fit's notes say what is not identified
                self.tastes = tastes(fit, None)
        self.types = None  # their shares and coefficients, in real units if there are any
        with recorded() as notes:
            try:
                if per is not None or known is not None:
                    self._add_real_units(per, known)
            except InputError as error:
                self.failure = str(error)
        if isinstance(fit, Posterior) and "type" in fit._law.axes:
            with silenced():
                self.types = fit.types() if self.failure else fit.types(per=per, known=known)
        self.notes = [*fit.notes, *notes]

    def _add_real_units(self, per: str | None, known: Known) -> None:
        self.real = self.fit.coefficients(per=per, known=known)
        if varies_per(self.fit, per):
            self.tastes = tastes(self.fit, per)
            self.spread = "Willingness to pay over people, each in their own value of money."
        parts = [] if per is None else [f"in units of {per}"]
        if known is not None and len(known):
            given = ", ".join(f"{name} = {float(value):g}" for name, value in known.items())
            parts.append(f"with {given} taken as known")
        self.units = f"{'Values' if self.fit.sense == 'max' else 'Costs'} {', '.join(parts)}."
