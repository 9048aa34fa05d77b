"""Gather what a report says, and fill its template."""

import base64
import io
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jinja2
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

from siolib import plots
from siolib.base import __version__
from siolib.base.arrays import Rng, Seed, generator
from siolib.base.errors import InputError, recorded, warn
from siolib.base.findings import Alarm, Caveat, Limit
from siolib.base.names import counted, listed
from siolib.data.decisions import Decisions
from siolib.data.requirements import checked_decisions
from siolib.fits.fit import Fit, checked_fit
from siolib.fits.robust.fit import RobustFit
from siolib.io.files import FilePath, replacing
from siolib.plots.fits import is_centred, parameters
from siolib.problems.polyhedra import MOST_ROWS_DESCRIBED
from siolib.questions.checks import GROUPS, TOGETHER, check_fit
from siolib.questions.ranking import comparable, in_order
from siolib.questions.real_units import Known
from siolib.report.results import Results

MOST_CHECKED = 20_000  # decisions
MOST_CHECKED_BY_HIGHS = 200
MOST_PLOTTED = 150  # rows of a summary
FOR_A_BROWSER: Any = {"svg.fonttype": "none", "svg.hashsalt": "siolib"}  # its own fonts draw


def write_report(
    fit: Fit,
    data: Decisions,
    path: FilePath,
    *,
    per: str | None = None,
    known: Known = None,
    title: str = "",
    seed: Seed = None,
    progress: bool = True,
) -> None:
    """Write one self-contained HTML page about a fit.

    It opens with the finding in a sentence. Then come convergence, the program, what the decisions
    cannot reveal, the coefficients in order of size, and a predictive check.

    Parameters
    ----------
    fit : Posterior, MomentFit or RobustFit
    data : Decisions
        Those that were fitted.
    path : str or path
    per : str, optional
    known : dict, optional
        Either adds real units, as in `Posterior.coefficients`.
    title : str, optional
    seed : int or Generator, optional
        For the check.
    progress : bool, default True
        Show a progress bar on standard error.

    Warns
    -----
    SiolibWarning
        When the check flags something, or a part of the page had to be left out.

    Notes
    -----
    The check uses a random 20,000 decisions at most, or 200 where the programs need HiGHS. A robust
    fit lists its unexplained decisions in place of a check. A summary of over 150 rows gets no
    figure.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import siolib as sio
    >>> choice = sio.LinearPrograms(A_eq=[[1, 1]], b_eq=[1])
    >>> data = sio.Decisions(choice, [[1, 0]] * 9 + [[0, 1]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "report.html")
    ...     sio.write_report(sio.fit_robust(data, seed=0), data, path)
    ...     "explains 9 of 10 decisions" in path.read_text("utf-8")
    True
    """
    checked_decisions(data)
    if not isinstance(fit, RobustFit):
        checked_fit(fit)
    if fit.items != data.items or len(getattr(fit, "explained", data)) != len(data):
        raise InputError(f"These are not the decisions that were fitted, over {listed(fit.items)}.")
    results = Results(fit, per, known)
    if results.failure:
        raise InputError(results.failure)
    html, remarks = page(results, data, title, seed, progress)
    with replacing(path) as scratch:
        scratch.write_bytes(html)
    for remark in remarks:
        warn(remark)


def page(
    results: Results, data: Decisions, title: str, seed: Seed, progress: bool
) -> tuple[bytes, list[str]]:
    """The page, and remarks for whoever asked for it. A part that fails is left out, by name."""
    fit = results.fit
    failures: list[str] = []
    parts: dict[str, Any] = dict.fromkeys(["plot", "check", "check_plot", "remark", "unexplained"])
    with recorded() as notes:
        if isinstance(fit, RobustFit):
            parts["unexplained"] = np.compress(~fit.explained, data.labels).tolist()
        else:
            with _attempt("figure of the coefficients", failures):
                if len(fit._caveats) <= MOST_PLOTTED:
                    parts["plot"] = _image(lambda: parameters(fit, 0.9, is_sorted=True))
            with _attempt("predictive check", failures):
                parts |= _check(fit, data, generator(seed), progress)
                parts["check_plot"] = _image(lambda: plots.checks(parts["check"]))

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("siolib.report", ""),
        extensions=["jinja2.ext.do"],
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "cell": _cell,
        "in_order": in_order,
        "comparable": comparable,
    }
    environment.tests |= {
        "alarm": lambda note: isinstance(note, Alarm),
        "limit": lambda note: isinstance(note, Limit),
    }
    html = environment.get_template("report.html").render(
        parts | vars(results),
        data=data,
        title=title,
        notes=dict.fromkeys(results.notes + notes),
        failures=failures,
        centred=is_centred(fit),
        version=__version__,
        Caveat=Caveat,
        most_rows=MOST_ROWS_DESCRIBED,
    )
    remarks = filter(None, [parts["remark"], *failures])
    return html.encode("utf-8", "xmlcharrefreplace"), list(remarks)


def _check(fit: Fit, data: Decisions, rng: Rng, progress: bool) -> dict[str, Any]:
    """The predictive check of a sample of decisions, with a remark if it flags anything."""
    most = MOST_CHECKED if data.problem.is_quick else MOST_CHECKED_BY_HIGHS
    ends = data._sizes.cumsum()  # the sample is of decisions, and not of rows
    chosen = np.sort(rng.choice(ends[-1], min(most, ends[-1]), replace=False))
    sample = data._replace(counts=None)[ends.searchsorted(chosen, side="right")]
    table = check_fit(fit, sample, seed=rng, progress=progress)
    flagged = table[table["flagged"]].sort_values("z", key=abs, ascending=False)
    advice = "A feature, a context or a constraint may be missing."
    if "covariance" not in fit.draws and flagged["check"].isin([TOGETHER, GROUPS]).any():
        advice = (
            "Tastes seem to be correlated or to differ by group: try a posterior with --model "
            "gaussian (family='gaussian')."
        )
    remark = f"The predictive check flags {len(flagged):,} of {len(table):,} statistics. {advice}"
    return {
        "check": table,
        "flagged": flagged,
        "remark": remark if len(flagged) else "",
        "sample": most if most < ends[-1] else 0,
    }


@contextmanager
def _attempt(what: str, failures: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the rest of the report is still worth having
        failures.append(f"The report lacks the {what}: {str(error) or type(error).__name__}")


def _image(draw: Callable[[], Figure]) -> str:
    """A figure as an address that holds it."""
    svg = io.BytesIO()
    with plt.ioff(), plt.rc_context(FOR_A_BROWSER), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw()
        plt.close(figure)
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def _cell(value: float, column: str) -> str:
    if not math.isfinite(value):
        return {math.inf: "∞", -math.inf: "−∞"}.get(value, "")
    if column == "ess" or 1000 <= abs(value) < 1e12:
        text = f"{value:,.0f}"
    else:
        text = f"{value:.3f}" if column == "r_hat" else f"{value + 0.0:#.3g}".rstrip(".")
    return text.replace("-", "−")
