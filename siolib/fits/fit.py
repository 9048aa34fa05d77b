"""A fit: draws and a law, however they were made, and the questions that it answers."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from siolib.base.arrays import (
    Bools,
    Floats,
    Ints,
    Seed,
    generator,
    interval_ends,
    read_only,
    whole_number,
)
from siolib.base.errors import InputError, silenced, warn
from siolib.base.findings import Caveat, Finding, Limit
from siolib.base.limits import MOST_DRAW_BYTES
from siolib.base.names import bulleted, listed
from siolib.data.decisions import Decisions
from siolib.data.identification import Identification, RecessionDirections
from siolib.data.noise import ESTIMATE
from siolib.data.reading import Reading, as_fitted, remembered
from siolib.data.requirements import checked_decisions
from siolib.fits.alignment import aligned
from siolib.fits.forecast import Forecast, simulate
from siolib.fits.leaning import LEANS, leans, marked_directions, with_edge
from siolib.fits.score import log_scores
from siolib.models.law import Draws, Law, pooled, with_noise
from siolib.models.regression import MOST_DRAWS
from siolib.problems.polyhedra import Polyhedra
from siolib.problems.programs import Programs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(ABC):
    """An estimate of the objective's law. A subclass adds its summary, and documents the fields."""

    _MOST_FORECAST = MOST_DRAWS  # of its draws, that `predict` uses
    _MOST_PRINTED: ClassVar[int | None] = None  # rows of the summary
    _log_scores = log_scores  # a fit by moments has its own way with these two
    _leans = leans

    draws: Draws
    items: list[str]
    sense: str
    notes: list[str]
    converged: bool = True
    _law: Law
    _heading: str  # lines on what was fitted, on the program, and on how the method ended
    _named: bool  # did the user name the items? If not, they match by position
    _caveats: list[Caveat]  # for each of the law's rows
    _recession_directions: RecessionDirections
    _reading: Reading = field(default_factory=dict)
    _seen: dict[str, Any] = field(default_factory=dict)  # see `ranges_seen`

    @classmethod
    def _of(
        cls,
        data: Decisions,
        law: Law,
        draws: Draws,
        identification: Identification | None,
        doubts: list[str],
        findings: list[Finding],
        title: str,
        state: str = "",
        **fields: Any,
    ) -> Self:
        """Wrap up a method's result. Its `doubts` are notes that nobody has been warned of."""
        for doubt in doubts:
            warn(doubt)
        marks = law.caveats(findings)
        program = data._describe() + law.describe(data.sense)
        fit = cls(
            draws={name: read_only(values.copy()) for name, values in draws.items()},
            items=data.items,
            sense=data.sense,
            notes=[*doubts, *data.notes, *(finding.note for finding in findings)],
            _law=law,
            _heading=f"{title}.\nEach decision was taken to {program}.\n{state}".strip(),
            _named=data.problem.names.items is not None,
            _caveats=marks,
            _reading=remembered(data),
            _seen=ranges_seen(data),
            _recession_directions=(
                identification.recession_directions if identification else marked_directions(marks)
            ),
            **fields,
        )
        return replace(fit, _recession_directions=with_edge(fit, data))

    @property
    def family(self) -> str:
        """The name of the law, such as "gaussian" or "vmf"."""
        return self._law.family

    @property
    def groups(self) -> list[str]:
        """The groups that were fitted, in the order of "group_effect" and "group_coef"."""
        return self._law.axes.get("group", [])

    @property
    def direction(self) -> Floats:
        """(n,) The typical objective at unit length, less any part that no decision could show."""
        return self._law.direction(self.draws)

    @abstractmethod
    def summary(self) -> pd.DataFrame:
        """A row for each item, and then for anything else, with a `caveat` in the last column."""

    def predict(
        self,
        programs: Programs,
        *,
        features: ArrayLike | None = None,
        context: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        draws: int = 1000,
        seed: Seed = None,
        progress: bool = True,
    ) -> Forecast:
        """Forecast the decision in each program, without any measurement noise.

        Parameters
        ----------
        programs : LinearPrograms, SolverPrograms or Decisions
            T programs. Named items align by name, and items of the fit may be left out.
        features : array_like, shape (T, n, p), optional
        context : array_like, shape (T, q), optional
            A fit with covariates needs them here, unless `programs` hold them. One program, or
            one row, serves all T.
        groups : array_like, shape (T,), optional
            Who decides. A group of the fit gets its own effect. A new one, or None, gets a draw
            from the population, which all programs with its label share.
        draws : int, default 1000
            Simulated objectives for each program.
        seed : int or Generator, optional
            Two forecasts with one seed use the same random numbers, so their difference is paired.
        progress : bool, default True
            Show a progress bar on standard error.

        Returns
        -------
        Forecast

        Warns
        -----
        SiolibWarning
            If it leans on what the fit could not identify, or a program can be unbounded.

        Examples
        --------
        >>> import siolib as sio
        >>> data = sio.read_decisions(sio.example("shoppers"))
        >>> sio.fit_posterior(data, seed=0).predict(data[:2], seed=0).mean.shape
        (2, 6)
        """
        programs = aligned(self, programs, features, context, groups)
        decisions = self._forecast(programs, checked_draws(draws, programs), seed, progress)
        x = np.fromiter(decisions, (float, (draws, programs.problem.n)), len(programs))
        forecast = Forecast(
            draws=read_only(x.swapaxes(0, 1)),
            items=programs.items,
            caveat=LEANS if self._leaning({"": programs}) else str(self._convergence),
        )
        if forecast.unbounded.any():
            place = programs.problem.names.place(int(forecast.unbounded.argmax()))
            warn(
                f"Under some objectives a program is unbounded and has no decision: up to "
                f"{forecast.unbounded.max():.1%} of them, for {place}. The forecast describes the "
                "others, and its `unbounded` gives each share."
            )
        return forecast

    def log_score(self, data: Decisions, *, seed: Seed = 0, progress: bool = True) -> Floats:
        """The log predictive probability of each decision.

        Each is an importance-sampling estimate that aims at a standard error of 0.03, however
        rare the decision. Very rare ones among many items can fall short, and a warning says when
        the error seems to pass 0.2. The lognormal family counts simulated decisions instead, and
        so cannot score rare ones.

        Parameters
        ----------
        data : Decisions
            With the covariates that the fit uses.
        seed : int or Generator, default 0
        progress : bool, default True
            Show a progress bar on standard error.

        Returns
        -------
        ndarray, shape (T,)
            For noisy decisions it is a log density, with an error of about 0.07. With diminishing
            returns it is the log density on the face that holds the decision, per unit of that
            face's own area.

        Notes
        -----
        Each decision is scored by itself, so a new group's other decisions teach nothing.

        Under diminishing returns a vertex gets a log probability, and the density integrates to one
        over all faces. Other models may use another measure. Under a fixed sum of x with M items
        taken, MDCEV's density is per unit of M - 1 of the amounts, so subtract log(M)/2 from its
        log to compare.

        The lognormal family simulates until it has 1,000 matches or has tried 100,000 times, or
        5,000 with HiGHS or your own solver. It warns below 25 matches.

        Examples
        --------
        >>> import siolib as sio
        >>> data = sio.read_decisions(sio.example("shoppers"))
        >>> sio.fit_posterior(data, seed=0).log_score(data[:2]) < 0
        array([ True,  True])
        """
        return checked_fit(self)._log_scores(self._own(data), seed, progress)

    def coefficients(
        self,
        *,
        per: str | None = None,
        known: Mapping[str, float] | None = None,
        level: float = 0.9,
    ) -> pd.DataFrame:
        """The coefficients in real units.

        Parameters
        ----------
        per : str, optional
            A feature that is paid, such as "price", which gives willingness to pay in its units.
            Or an item, which gives rates of exchange for it.
        known : dict, optional
            The true coefficients of some items or features. One sets the scale, and one more is
            needed for each equality that all decisions share, such as a power balance.
        level : float, default 0.9
            The probability of the central intervals.

        Returns
        -------
        DataFrame
            `mean`, `sd`, `median`, `lower`, `upper` and `caveat`. Ratios have long tails, so prefer
            the median. The lognormal family gives each item's median coefficient, at the average
            covariates, and takes only items as anchors. Each type of people follows, as in
            "type 1: tea", anchored by its own coefficients.

        Notes
        -----
        With a feature as an anchor, items are valued with all covariates at 0, and otherwise at
        their average covariates. Under a fixed sum of x, `per="price"` measures items from their
        average, so add `known={"brand": 0}` for a baseline. A context's coefficients take no
        anchor.

        Spare anchors are fitted by least squares, with a warning if they disagree. An anchor that
        the decisions hardly pin down warns, and one that they contradict is refused. A lognormal
        fit to rankings or single choices has no real units, since any power of the objective keeps
        the items' order.

        Examples
        --------
        >>> import siolib as sio
        >>> post = sio.fit_posterior(sio.read_decisions(sio.example("shoppers")), seed=0)
        >>> print(post.coefficients(known={"bread": 3}).loc["bread", "median"].round(6))
        3.0
        """
        from siolib.questions.types import coefficients

        return coefficients(checked_fit(self), per, known, level)

    def objectives(
        self,
        programs: Programs,
        *,
        draws: int = 1000,
        per: str | None = None,
        known: Mapping[str, float] | None = None,
        features: ArrayLike | None = None,
        context: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        seed: Seed = None,
    ) -> Floats:
        """Draw the hidden objective of each program.

        The draws hold both the doubt about the fit and the scatter between decisions. Under
        diminishing returns they are the values of each item's first unit.

        Parameters
        ----------
        programs : LinearPrograms, SolverPrograms or Decisions
            T programs, as for `predict`.
        draws : int, default 1000
        per : str, optional
            A feature that is paid, such as "price": each objective is divided by its owner's worth
            of money. Or an item, whose mean is then 1.
        known : dict, optional
            The true mean values of some items, as for `coefficients`. With neither this nor
            `per`, objectives are on the fit's own scale.
        features, context, groups : array_like, optional
            As for `predict`.
        seed : int or Generator, optional

        Returns
        -------
        ndarray, shape (draws, T, n)
            In the programs' own sense, and their order of items. One draw serves all programs.

        Warns
        -----
        SiolibWarning
            If any item's coefficient has a caveat, or the fit has not converged.

        Examples
        --------
        >>> import siolib as sio
        >>> data = sio.read_decisions(sio.example("shoppers"))
        >>> c = sio.fit_posterior(data, seed=0).objectives(data[:2], known={"bread": 3}, seed=0)
        >>> c.shape, round(c[..., data.items.index("bread")].mean())
        ((1000, 2, 6), 3)
        """
        from siolib.questions.objectives import objectives
        from siolib.questions.scenarios import matched

        programs = matched(checked_fit(self), programs, features, context, groups)
        return objectives(self, programs, checked_draws(draws, programs), per, known, seed)

    def plot(self, *, level: float = 0.9, per: str | None = None) -> "Figure":
        """Draw each coefficient with its interval, beside the objective's spread.

        Parameters
        ----------
        level : float, default 0.9
            The probability of the intervals.
        per : str, optional
            Draw the coefficients in units of this feature or item, beside their spread over
            people if any is random.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import siolib as sio
        >>> post = sio.fit_posterior(sio.read_decisions(sio.example("shoppers")), seed=0)
        >>> post.plot().axes[0].get_yticklabels()[0].get_text()
        'bread'
        """
        from siolib.plots.fits import in_units, parameters

        return parameters(checked_fit(self), level) if per is None else in_units(self, per, level)

    def to_arviz(
        self, data: Decisions | None = None, *, seed: Seed = 0, progress: bool = True
    ) -> Any:
        """The draws, for ArviZ.

        Parameters
        ----------
        data : Decisions, optional
            The fitted decisions. They add `log_likelihood`, `observed_data` and
            `posterior_predictive`, each with the variable "x", so that `arviz.loo` and
            `arviz.compare` work. If the predictive draws would pass 20 million numbers, all groups
            are thinned alike.
        seed : int or Generator, default 0
        progress : bool, default True
            Show a progress bar on standard error.

        Returns
        -------
        InferenceData under ArviZ 0.x, and DataTree under 1.x

        Notes
        -----
        A row with count k becomes k decisions, so that one is left out at a time. Survey weights,
        noise, whole items and your own solver are refused. A group's likelihood is given its own
        effects, so with few decisions a person ArviZ warns of large Pareto k, and held-out scores
        are safer.

        Examples
        --------
        >>> import siolib as sio
        >>> post = sio.fit_posterior(sio.read_decisions(sio.example("shoppers")), seed=0)
        >>> post.to_arviz().posterior["intercept"].dims
        ('chain', 'draw', 'item')
        """
        from siolib.io.inference_data import to_arviz

        return to_arviz(checked_fit(self), data, seed, progress)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a netCDF file that `siolib.load` reads.

        Parameters
        ----------
        path : str or path
            An existing file is replaced only if it is empty or a saved fit, and never by halves.

        Examples
        --------
        >>> import os, tempfile
        >>> import siolib as sio
        >>> post = sio.fit_posterior(sio.read_decisions(sio.example("shoppers")), seed=0)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     post.save(f"{folder}/fit.nc")
        ...     os.listdir(folder)
        ['fit.nc']
        """
        from siolib.io.saved import save

        save(self, path)

    def __repr__(self) -> str:
        return f"{self._heading}\n\n{self._text()}\n\n{bulleted(self.notes)}"

    def _text(self) -> str:
        """The summary, for printing."""
        return printed(self.summary(), "{:.3f}", self._MOST_PRINTED)

    @property
    def _refusal(self) -> str:
        """Why it can give no intervals and no probabilities, if it cannot."""
        return ""

    @property
    def _describes_new_items(self) -> bool:
        """Does its law hold for an item that it has not seen, given that item's features?"""
        return False

    @property
    def _count(self) -> int:
        """Of the draws, in all chains."""
        return len(pooled(next(iter(self.draws.values()))))

    def _own(self, data: Decisions) -> Decisions:
        """Decisions to score, read as the fitted ones were."""
        return as_fitted(self._reading, checked_decisions(data))

    def _take(self, draws: Ints) -> Self:
        """With only these draws, in one chain."""
        return replace(self, draws={k: pooled(x)[None, draws] for k, x in self.draws.items()})

    def _thinned(self, most: int) -> Self:
        """With at most so many evenly spaced draws, starting from the first."""
        return self._take(np.linspace(0, self._count - 1, min(most, self._count), dtype=int))

    def _intervals(self, level: float) -> pd.DataFrame:
        """The law's rows as the draws show them, and then any noise."""
        rows = pooled(with_noise(self._law.rows(self.draws), self.draws))
        labels = [*self._law.labels(self.items), "noise"][: rows.shape[1]]
        return described(rows, labels, [*self._caveats, Caveat.NONE], level)

    def _forecast(
        self, programs: Programs, draws: int, seed: Seed, progress: bool
    ) -> Iterator[Floats]:
        """The decisions that `predict` reports, for each aligned program."""
        fit = self._thinned(self._MOST_FORECAST)
        rng = generator(seed)
        order = np.resize(rng.permutation(fit._count), draws)
        return simulate(fit, programs, order, rng, progress)

    @property
    def _convergence(self) -> Caveat:
        return Caveat.NONE if self.converged else Caveat.UNCONVERGED

    def _warn_if_unconverged(self) -> None:
        if not self.converged:
            warn("The fit had not converged, so this answer may be wrong. Its notes say why.")

    def _leaning(self, settings: Mapping[str, Programs]) -> list[str]:
        """The names of those whose decisions depend on what is not identified, with a warning.

        Every answer about programs asks this, so it also warns of a fit that has not converged.
        """
        self._warn_if_unconverged()
        with silenced():  # the forecast itself speaks of covariates that are not used
            names = [name for name, programs in settings.items() if self._leans(programs)]
        if names:
            which = f"Under {listed(names)}, the" if any(names) else "These"
            note = (
                f"{which} programs open a trade-off that the fitted decisions did not identify, "
                "such as an item that was not on offer or a covariate that never varied. The prior "
                "settles it, so the answer may be far off. The fit's notes say what is open."
            )
            warn(Limit(note))
        return names

    def _noise_sd(self, data: Decisions) -> float:
        """Of these decisions: as given, or as this fit estimated it."""
        is_estimated = data.noise == ESTIMATE and "noise" in self.draws
        return float(self.draws["noise"].mean()) if is_estimated else data.noise_sd


def checked_fit(fit: Fit) -> Fit:
    """A fit whose draws show how well it is known."""
    if not isinstance(fit, Fit):
        raise InputError(
            f"Expected a fit from fit_posterior or fit_moments, not {type(fit).__name__}."
        )
    if fit._refusal:
        raise InputError(fit._refusal)
    return fit


def checked_draws(draws: int, programs: Programs) -> int:
    size = 8.0 * whole_number(draws, "draws") * len(programs) * programs.problem.n
    if size > MOST_DRAW_BYTES:
        raise InputError(
            f"This forecast would take {size / 1e9:.0f} GB. Lower draws=, or predict in slices."
        )
    return draws


def ranges_seen(data: Decisions) -> dict[str, Any]:
    """Each item's least and greatest value on offer: of each feature, and of a budget's "price"."""
    columns = {label: x for label, x in data.covariates.by_label.items() if x.ndim == 2}
    problem = data.problem
    if isinstance(problem, Polyhedra) and isinstance(rows := problem.stored.A_ub, np.ndarray):
        columns |= {"price": rows[:, 0]} if rows.size else {}
    return {label: extremes(x, problem.offered).tolist() for label, x in columns.items()}


def extremes(values: Floats, offered: Bools) -> Floats:
    """(2, n) Over the programs that offer each item."""
    values = np.broadcast_to(values, offered.shape)
    least = values.min(axis=0, where=offered, initial=np.inf)
    return np.array([least, values.max(axis=0, where=offered, initial=-np.inf)])


def described(rows: Floats, labels: list[str], marks: list[Caveat], level: float) -> pd.DataFrame:
    """A table of draws (S, rows), with their central intervals and their caveats."""
    lower, upper = np.quantile(rows, interval_ends(level), axis=0)
    columns = {"mean": rows.mean(axis=0), "sd": rows.std(axis=0), "lower": lower, "upper": upper}
    return pd.DataFrame(columns | {"caveat": list(map(str, marks[: len(labels)]))}, labels)


def printed(table: pd.DataFrame, style: str, most_rows: int | None = None) -> str:
    """A table with 90 % intervals as text. It shows caveats only if there are any."""
    if not table["caveat"].any():
        table = table.drop(columns="caveat")
    return table.rename(columns={"lower": "5%", "upper": "95%"}).to_string(
        float_format=style.format, formatters={"ess": "{:.0f}".format}, max_rows=most_rows
    )
