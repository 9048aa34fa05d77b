"""Gather what a report says, and fill its template."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import resources
from typing import Any, NamedTuple

import jinja2
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from siolib import plots
from siolib.base import __version__
from siolib.base.arrays import Rng, Seed, generator
from siolib.base.errors import InputError, recorded, warn
from siolib.base.fits import Alarm, Caveat, Fit, Limit, account_of
from siolib.base.names import counted, listed
from siolib.data.decisions import Decisions
from siolib.data.requirements import checked_decisions
from siolib.data.weights import counted_rows
from siolib.fits.posterior import Posterior, fitted
from siolib.fits.robust.fit import RobustFit
from siolib.io.files import FilePath, replacing
from siolib.models.family import Family
from siolib.plots.fits import is_centred
from siolib.plots.style import for_a_browser
from siolib.problems.polyhedra import MOST_ROWS_DESCRIBED
from siolib.questions.checks import GROUPS, TOGETHER, check_fit
from siolib.questions.real_units import RealUnits, Units, spread_of_tastes

MOST_CHECKED, MOST_CHECKED_BY_HIGHS = 20_000, 200  # decisions
MOST_PLOTTED = 150  # rows of a summary
HEADINGS = {"lower": "5 %", "upper": "95 %", "r_hat": "R-hat", "ess": "ESS"}
MEANINGS = {
    Caveat.LEFT_TO_THE_PRIOR: "The decisions say too little, so the prior sets the interval.",
    Caveat.ONLY_FROM_ABOVE: "Any lower value would explain the decisions as well.",
    Caveat.ONLY_FROM_BELOW: "Any higher value would explain the decisions as well.",
    Caveat.ONLY_ITS_SIGN: (
        "With one trade-off open, the decisions show its direction but not its size."
    ),
}
INHERITED = "It belongs to an item whose own coefficient is bounded on one side only."
OTHERWISE = "Other values would explain the decisions as well. The notes below say why."


def write_report(
    fit: Posterior | RobustFit,
    data: Decisions,
    path: FilePath,
    *,
    per: str | None = None,
    known: Mapping[str, float] | None = None,
    title: str = "",
    seed: Seed = None,
    progress: bool = True,
) -> None:
    """Write one self-contained HTML page about a fit and the decisions that it was fitted to.

    It gives the program, convergence, what the decisions cannot reveal, the coefficients and a
    predictive check. `per` or `known` adds real units, as in `Posterior.coefficients`.
    """
    seen = checked_decisions(data)
    if not isinstance(fit, Posterior | RobustFit):
        raise InputError(
            f"Expected a fit from fit_posterior or fit_robust, not {type(fit).__name__}."
        )
    explained = account_of(fit).explained
    if fit.items != data.items or (explained is not None and len(explained) != len(data)):
        raise InputError(f"These are not the decisions that were fitted, over {listed(fit.items)}.")
    if explained is not None:
        Units(per, known).check(seen, has_draws=False)
    if (real := Units(per, known).of(fit)) and real.problem:
        raise InputError(real.problem)
    html, remarks = page(fit, data, real, title, seed, progress)
    with replacing(path) as scratch:
        scratch.write_bytes(html)
    for remark in remarks:
        warn(remark)


def page(
    fit: Fit, data: Decisions, real: RealUnits | None, title: str, seed: Seed, progress: bool
) -> tuple[bytes, list[str]]:
    """The page, and remarks for whoever asked for it. A part that fails is left out, by name."""
    account, summary, seen = account_of(fit), fit.summary(), counted_rows(checked_decisions(data))
    failures: list[str] = []
    parts: dict[str, Any] = dict.fromkeys(["law", "plot", "checks", "checks_plot", "unexplained"])
    with recorded() as notes:
        if isinstance(fit, Posterior):
            parts |= _of_a_posterior(fit, seen, generator(seed), progress, failures)
    if account.explained is not None:
        parts["unexplained"] = np.array(data.labels, dtype=object)[~account.explained].tolist()
    notes = list(dict.fromkeys([*fit.notes, *(real.notes if real else []), *notes]))
    program, names = in_words(fit, seen._describe()), seen.problem.names
    kinds = names.inequalities or (), names.equalities or ()

    template = resources.files("siolib.report").joinpath("report.html").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"counted": counted, "cell": _cell}
    environment.tests |= {
        "alarm": lambda note: isinstance(note, Alarm),
        "limit": lambda note: isinstance(note, Limit),
        "unidentified": lambda caveat: Caveat(caveat).is_unidentified,
    }
    html = environment.from_string(template).render(
        title=title,
        version=__version__,
        fit=fit,
        size=seen._how_many(),
        model=account.model,
        program=program,
        rules=[row for rows in kinds if len(rows) > MOST_ROWS_DESCRIBED for row in rows],
        heading=account.heading.replace(f"Each decision was taken to {program}.\n", "").split("\n"),
        limits=unrevealed(seen, summary, real.table if real else None),
        summary=summary,
        real=real,
        tastes=_tastes(fit, real),
        notes=notes,
        failures=failures,
        headings=HEADINGS if parts["law"] else {},
        **parts,
    )
    verdict = parts["checks"]
    remarks = [verdict["remark"]] if verdict and len(verdict["flagged"]) else []
    return html.encode("utf-8", "xmlcharrefreplace"), remarks + failures


def in_words(fit: Fit, program: str) -> str:
    """The program, with the objective that this fit gave it."""
    return fitted(fit).law.describe(program) if isinstance(fit, Posterior) else program


def _of_a_posterior(
    post: Posterior, data: Decisions, rng: Rng, progress: bool, failures: list[str]
) -> dict[str, Any]:
    """Its family's words, its figure and its predictive check."""
    fit = fitted(post)
    parts: dict[str, Any] = {"law": fit.law, "assumption": fit.family.assumption}
    parts["centred"] = fit.law.panels("", "").correlations and is_centred(fit.law)
    if len(fit.law.item_of()) <= MOST_PLOTTED:
        with _attempt("figure of the coefficients", failures):
            parts["plot"] = _image(post.plot)
    with _attempt("predictive check", failures):
        most = MOST_CHECKED if data.problem.is_quick else MOST_CHECKED_BY_HIGHS
        ends = data._sizes.cumsum()  # the sample is of decisions, and not of rows
        chosen = np.sort(rng.choice(ends[-1], min(most, ends[-1]), replace=False))
        singly = data._replace(counts=None)
        some = singly._take(ends.searchsorted(chosen, side="right"))
        table = check_fit(post, some, seed=rng, progress=progress)
        parts["checks"] = _verdict(fit.family, table) | {"sample": most if most < ends[-1] else 0}
        parts["checks_plot"] = _image(lambda: plots.checks(table))
    return parts


def _tastes(fit: Fit, real: RealUnits | None) -> tuple[str, pd.DataFrame] | None:
    if not (found := spread_of_tastes(fit, real)):
        return None
    return found[0], found[1].reset_index("people")


def _verdict(family: Family, table: pd.DataFrame) -> dict[str, Any]:
    flagged = table[table["flagged"]].sort_values("z", key=abs, ascending=False)
    advice = "A feature, a context or a constraint may be missing."
    if "groups" not in family.takes and flagged["check"].isin([TOGETHER, GROUPS]).any():
        advice = (
            "Tastes seem to be correlated or to differ by group: try --model gaussian "
            "(family='gaussian')."
        )
    remark = f"The predictive check flags {len(flagged):,} of {len(table):,} statistics. {advice}"
    names = flagged["item"].where(
        flagged["other"] == "", flagged["item"] + " + " + flagged["other"]
    )
    rows = flagged.set_axis(list(names))[["check", "observed", "expected", "lower", "upper"]]
    return {"count": len(table), "flagged": rows, "remark": remark}


@contextmanager
def _attempt(what: str, failures: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the rest of the report is still worth having
        failures.append(f"The report lacks the {what}: {str(error) or type(error).__name__}")


def _image(draw: Callable[[], Figure]) -> str:
    """A figure as an address that holds it."""
    with plt.ioff(), for_a_browser(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw()
        try:
            figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
        finally:
            plt.close(figure)
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _cell(value: float, column: str) -> str:
    if not math.isfinite(value):
        return "" if math.isnan(value) else "−∞" if value < 0 else "∞"
    if column == "ess" or 1000 <= abs(value) < 1e12:
        text = f"{value:,.0f}"
    else:
        text = f"{value:.3f}" if column == "r_hat" else f"{value + 0.0:#.3g}".rstrip(".")
    return text.replace("-", "−")


class Unrevealed(NamedTuple):
    names: list[str]
    caveat: str
    reason: str


def unrevealed(
    data: Decisions, summary: pd.DataFrame, real: pd.DataFrame | None
) -> list[Unrevealed]:
    """Every row with a caveat, gathered by cause. The items are the summary's first rows."""
    facts = _facts(data) + [""] * (len(summary) - len(data.items))
    found: dict[tuple[str, str], list[str]] = {}

    def add(name: str, caveat: Caveat, fact: str = "", prefix: str = "") -> None:
        reason = f"{fact} {MEANINGS.get(caveat, '')}".strip() or OTHERWISE
        found.setdefault((f"{prefix}{caveat}", reason), []).append(name)

    for row, (name, caveat) in enumerate(
        zip(summary.index, map(Caveat, summary["caveat"]), strict=True)
    ):
        if row >= len(data.items) and caveat.is_one_sided:  # true of its item, not of a slope
            add(name, Caveat.UNIDENTIFIED, INHERITED)
        elif caveat.is_unidentified:
            add(name, caveat, facts[row])
    if real is not None and len(real):
        named = {name for names in found.values() for name in names}
        for name, caveat in zip(real.index, map(Caveat, real["caveat"]), strict=True):
            if caveat.is_unidentified and name not in named:
                add(name, caveat, prefix="in real units, ")
    return [Unrevealed(names, *cause) for cause, names in found.items()]


def _facts(data: Decisions) -> list[str]:
    """For each item, what its quantities never did."""
    programs, (at_lower, at_upper) = data.problem, data._cones.always_at_bounds
    cases = {
        "Its quantity was never free to vary.": ~programs.varies.any(axis=0),
        "It was never chosen.": at_lower & ~programs.bounds[0].any(axis=0),
        "It was always at its lower bound.": at_lower,
        "It was always at its upper bound.": at_upper,
    }
    return np.select(list(cases.values()), list(cases), "").tolist()
