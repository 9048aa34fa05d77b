"""What is asked of a model, and what a method makes of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from siolib.base.arrays import Floats, Rng
from siolib.base.errors import InputError
from siolib.base.executors import needs_whole_fits
from siolib.base.findings import Finding
from siolib.base.limits import MOST_DRAW_BYTES
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification
from siolib.data.noise import ESTIMATE
from siolib.hidden.move import Hidden
from siolib.models.chain import Chain
from siolib.models.law import Draws, Law
from siolib.sampling.diagnostics import Verdict

USUAL_BYTES = 2e8  # of all draws
LEAST_STORED = 300  # the draws that a chain may always hold
LEAST_KEPT = 20  # draws a chain, below which an interrupted fit has nothing to show
GROWTH = 1.3  # of the chains, from one check of their diagnostics to the next


class Model(ABC):
    """A family, set up for one set of decisions.

    A method makes flat *rows*, each of them one draw's numbers in a flat array. `draws` names them.

    Attributes
    ----------
    data : Decisions
    law : Law
        What the draws mean.
    about : str
        Its prior or its scale, for a fit's heading.
    work : int
        The cost of a sweep, in moves of one item of one objective.
    width : int
        About how many numbers one draw takes in memory.
    ignored : tuple of str
        Notes on what in the data it cannot use.
    steps : int
        In a sweep. Each moves the parameters, and can give a draw.
    """

    data: Decisions
    law: Law
    about: str
    work: int
    width: int
    ignored: tuple[str, ...] = ()
    steps = 1

    @abstractmethod
    def chain(self, rng: Rng) -> Chain:
        """A new exact Markov chain."""

    @abstractmethod
    def draws(self, rows: Floats) -> Draws:
        """The parameters (chain, draw, ...) by name, and in the problem's own sense."""

    @abstractmethod
    def findings(self, identification: Identification, draws: Draws) -> list[Finding]:
        """What the decisions leave open in this family's own parameters, such as a covariance."""

    @property
    def estimates_noise(self) -> bool:
        return self.data.noise == ESTIMATE

    def diagnosed(self, identification: Identification, rows: Floats) -> tuple[Draws, Verdict]:
        if self.estimates_noise:
            draws = self.draws(rows[..., :-1]) | {"noise": rows[..., -1]}
        else:
            draws = self.draws(rows)
        return draws, self.law.verdict(draws, identification)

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
        return int(np.clip(USUAL_BYTES // (8 * length.chains * self.width), LEAST_STORED, most))

    def doubts(self, identification: Identification) -> list[str]:
        """Why this family may not suit the decisions, and what to do about it."""
        return []

    def fitted_law(self, draws: Draws) -> Law:
        """The law, with the mean objective over these decisions where it depends on them."""
        return self.law


class Length(NamedTuple):
    """What the user asked of the chains."""

    chains: int
    draws: int | None
    max_sweeps: int | None

    def require_room(self, width: int) -> None:
        """For draws of this many numbers each."""
        size = 8.0 * self.chains * width * (self.draws or LEAST_STORED)
        if size > MOST_DRAW_BYTES:
            raise InputError(f"The draws would take {size / 1e9:.0f} GB. Lower draws= or chains=.")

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
