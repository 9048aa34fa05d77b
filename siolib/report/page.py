"""Gather what a report says, and fill its template."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import resources
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from siolib.base.arrays import Seed, generator
from siolib.base.errors import InputError, recorded, warn
from siolib.base.files import FilePath, replacing
from siolib.base.names import counted, listed
from siolib.decisions.decisions import Decisions, require_decisions
from siolib.posterior.result import Posterior
from siolib.questions.checks import GROUPS, TOGETHER, check_fit
from siolib.questions.expected import is_quick
from siolib.report.units import RealUnits, Units
from siolib.report.unrevealed import unrevealed
from siolib.robust.result import RobustFit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CHECKED, MOST_CHECKED_BY_HIGHS = 20_000, 200  # decisions
MOST_PLOTTED = 150  # rows of a summary
HEADINGS = {"lower": "5 %", "upper": "95 %", "r_hat": "R-hat", "ess": "ESS"}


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
    require_decisions(data)
    if not isinstance(fit, Posterior | RobustFit):
        raise InputError(f"Expected a fit, not {type(fit).__name__}.")
    if fit.items != data.items or (isinstance(fit, RobustFit) and len(fit.explained) != len(data)):
        raise InputError(f"These are not the decisions that were fitted, over {listed(fit.items)}.")
    if isinstance(fit, RobustFit):
        Units(per, known).check(data, is_robust=True)
    if (real := Units(per, known).of(fit)) and real.problem:
        raise InputError(real.problem)
    html, remarks = page(fit, data, real, title, seed, progress)
    with replacing(path) as scratch:
        scratch.write_bytes(html)
    for remark in remarks:
        warn(remark)


def page(
    fit: Posterior | RobustFit,
    data: Decisions,
    real: RealUnits | None,
    title: str,
    seed: Seed,
    progress: bool,
) -> tuple[bytes, list[str]]:
    """The page, and remarks for whoever asked for it. A part that fails is left out, by name."""
    import jinja2

    from siolib import __version__, plots

    summary, program, rng = fit.summary(), data._describe(), generator(seed)
    rules = (data.programs._names.inequalities or ()) + (data.programs._names.equalities or ())
    failures: list[str] = []
    parts: dict[str, Any] = dict.fromkeys(["plot", "checks", "checks_plot", "unexplained"])
    with recorded() as notes:
        if isinstance(fit, Posterior):
            if len(summary) <= MOST_PLOTTED:
                with _attempt("figure of the coefficients", failures):
                    parts["plot"] = _image(fit.plot)
            with _attempt("predictive check", failures):
                most = MOST_CHECKED if is_quick(data.programs) else MOST_CHECKED_BY_HIGHS
                some = data[np.sort(rng.permutation(len(data))[:most])]
                table = check_fit(fit, some, seed=rng, progress=progress)
                parts["checks"] = _verdict(fit, table) | {"decisions": len(some)}
                parts["checks_plot"] = _image(lambda: plots.checks(table))
        else:
            parts["unexplained"] = np.array(data.labels, dtype=object)[~fit.explained].tolist()
    template = resources.files("siolib.report").joinpath("report.html").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"counted": counted, "cell": _cell}
    html = environment.from_string(template).render(
        title=title,
        version=__version__,
        fit=fit,
        data=data,
        family=fit.family if isinstance(fit, Posterior) else "robust",
        centred=isinstance(fit, Posterior) and plots.fits.is_centred(fit),
        program=program,
        rules=[rule for rule in rules if rule not in program],
        heading=fit._heading.replace(f"Each decision was taken to {program}.\n", "").split("\n"),
        limits=unrevealed(data, summary, real.table if real else None),
        summary=summary,
        real=real,
        notes=list(dict.fromkeys([*fit.notes, *(real.notes if real else []), *notes])),
        failures=failures,
        headings=HEADINGS if isinstance(fit, Posterior) else {},
        **parts,
    )
    verdict = parts["checks"]
    remarks = [verdict["remark"]] if verdict and len(verdict["flagged"]) else []
    return html.encode("utf-8", "xmlcharrefreplace"), remarks + failures


def _verdict(post: Posterior, table: pd.DataFrame) -> dict[str, Any]:
    flagged = table[table["flagged"]].sort_values("z", key=abs, ascending=False)
    advice = "A feature, a context or a constraint may be missing."
    if post.family == "vmf" and flagged["check"].isin([TOGETHER, GROUPS]).any():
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


def _image(draw: Callable[[], "Figure"]) -> str:
    """A figure as an address that holds it."""
    import matplotlib.pyplot as plt

    from siolib.plots.text import for_a_browser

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
