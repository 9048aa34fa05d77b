"""What is asked of a model, and what a method makes of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from siolib.base.arrays import Floats, Rng
from siolib.base.errors import InputError
from siolib.base.executors import needs_whole_fits
from siolib.base.fits import Finding
from siolib.base.limits import MOST_DRAW_BYTES
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification
from siolib.data.noise import ESTIMATE
from siolib.hidden.objectives import Hidden
from siolib.models.law import Draws, Law
from siolib.sampling.diagnostics import Verdict
from siolib.sampling.sampler import Sampler

USUAL_BYTES, LEAST_STORED = 2e8, 300  # of all draws, and the draws that a chain may always hold
LEAST_KEPT = 20  # draws a chain, below which an interrupted fit has nothing to show
GROWTH = 1.3  # of the chains, from one check of their diagnostics to the next


class Model(ABC):
    """A family, set up for one set of decisions."""

    data: Decisions
    law: Law
    about: str  # its prior or its scale, for a fit's heading
    work: int  # the cost of a sweep, in moves of one item of one objective
    width: int  # the numbers in one draw
    ignored: tuple[str, ...] = ()  # notes on what in the data it cannot use
    in_python = True  # is much of a sweep in Python?
    steps = 1  # in a sweep; each moves the parameters, and can give a draw

    @abstractmethod
    def chain(self, rng: Rng) -> Sampler: ...

    @abstractmethod
    def draws(self, rows: Floats) -> Draws:
        """The parameters (chain, draw, ...) by name, and in the problem's own sense."""

    @property
    def estimates_noise(self) -> bool:
        return self.data.noise == ESTIMATE

    def diagnosed(self, account: Identification, rows: Floats) -> tuple[Draws, Verdict]:
        if self.estimates_noise:
            found = self.draws(rows[..., :-1]) | {"noise": rows[..., -1]}
        else:
            found = self.draws(rows)
        return found, self.law.verdict(found, account)

    def draw_until_converged(
        self,
        identification: Identification,
        lengthen: Callable[[int], None],
        rows: Callable[[], Floats],
        count: int,
        cap: int,
        bar: "tqdm[Any]",
    ) -> tuple[Draws, Verdict, bool]:
        """Lengthen chains from `count` steps until they pass, reach `cap`, or meet Ctrl-C.

        `lengthen(count)` brings them to that many steps, and `rows()` gives the rows to keep,
        (chain, draw, width). Returns the draws, their verdict, and whether Ctrl-C ended them.
        """
        try:
            while True:
                lengthen(count)
                draws, verdict = self.diagnosed(identification, rows())
                bar.set_postfix_str(str(verdict.main), refresh=False)
                if verdict.passed or count >= cap:
                    return draws, verdict, False
                count = min(int(GROWTH * count), cap)
        except KeyboardInterrupt:
            if needs_whole_fits() or rows().shape[1] < LEAST_KEPT:
                raise
            return *self.diagnosed(identification, rows()), True

    def room_for(self, length: "Length", most: int) -> int:
        """How many draws a chain may hold. The larger they are, the fewer."""
        draw_bytes = 8.0 * length.chains * self.width
        stored = int(np.clip(USUAL_BYTES // draw_bytes, LEAST_STORED, most))
        if (size := draw_bytes * (length.draws or stored)) > MOST_DRAW_BYTES:
            raise InputError(f"The draws would take {size / 1e9:.0f} GB. Lower draws= or chains=.")
        return stored

    def doubts(self, account: Identification) -> list[str]:
        """Why this family may not suit the decisions, and what to do about it."""
        return []

    def fitted_law(self, draws: Draws) -> Law:
        """The law, with the mean objective over these decisions where it depends on them."""
        return self.law

    def findings(self, account: Identification, draws: Draws) -> list[Finding]:
        """What the decisions leave open in this family's own parameters, such as a covariance."""
        return []


class Length(NamedTuple):
    """What the user asked of the chains."""

    chains: int
    draws: int | None
    max_sweeps: int | None

    def advice(self, cap: int) -> str:
        """For chains that ended unconverged."""
        if self.draws:
            return "Ask for more draws, or leave draws=None to run until they do."
        return f"They stopped at the cap of {cap:,} sweeps; raise max_sweeps (--max-sweeps)."


class Outcome(NamedTuple):
    """What a method made of a model."""

    draws: Draws
    verdict: Verdict
    how: str  # for the heading, after "4 chains of"
    advice: str  # if the verdict is bad
    interrupted: bool = False
    doubts: tuple[str, ...] = ()  # why it has not converged, whatever the verdict
    hidden: Hidden | None = None  # one draw of the objectives, if the decisions are noisy
