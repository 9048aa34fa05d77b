"""The quick start's findings in words. Every name and number comes from the data or the fit."""

import re
import warnings
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

import siolib as sio
from siolib.data.decisions import Decisions
from siolib.fits.posterior import Posterior

BRANDS = {"yoplait": "Yoplait", "dannon": "Dannon", "hiland": "Hiland", "weight": "Weight Watchers"}
SOURCES = {"yogurt": "real purchases of yogurt", "shoppers": "simulated baskets"}


def example_table(name: str) -> pd.DataFrame:
    """One of siolib's examples, with the yogurts under their brands' full names."""
    return sio.example(name).replace({"item": BRANDS})


def findings(data: Decisions, post: Posterior, example: str, seed: int) -> str:
    """Markdown: what the table holds, and a list of what the fit says of it."""
    is_yogurt = example == "yogurt"
    what = SOURCES.get(example, "decision" + "s" * (len(data) > 1))
    source = f"The table holds {len(data):,} {what}, with {len(data.items)} items."
    if not post.converged:
        source += " **The fit has not converged, so treat all of this as rough.**"
    found = list(_ranking(data, post, "an ounce" if is_yogurt else "a unit"))
    found += _yogurt_market(data, post, seed) if is_yogurt else []
    found += _variety(data, post)
    return "\n".join([source, "", *(f"- {finding}" for finding in found)])


def _ranking(data: Decisions, post: Posterior, unit: str) -> Iterator[str]:
    """Equalities that all decisions share hide ratios. Only a fixed total leaves the order."""
    names, known = _names(data), _known(post)
    rows = data.programs.A_eq
    has_ratios = any("only ratios" in note for note in post.notes)
    has_total = rows.shape[1] == 1 and not np.ptp(rows, axis=2).any()
    if len(known) < 2:
        yield "**These decisions are not enough to compare the items.**"
    elif not (has_ratios or has_total):
        yield "**The items cannot simply be ranked:** shared equalities hide part of the objective."
    else:
        verb = "costs" if post.sense == "min" else "is valued"
        among = "Of the items that can be measured, " * (len(known) < len(names))
        top, bottom = names[known[0]], names[known[-1]]
        yield f"{among}**{top} {verb} most per unit, and {bottom} least,** at our best estimate."
        if has_ratios:
            yield from _rates(data, post, unit)
        else:
            yield "The total is fixed, so only gaps between items mean anything, and not ratios."
    if unknown := [name for i, name in enumerate(names) if i not in known]:
        yield f"The decisions do not pin down {_listed(unknown)}. The notes below say why."


def _rates(data: Decisions, post: Posterior, unit: str) -> Iterator[str]:
    names, known, is_cost = _names(data), _known(post), post.sense == "min"
    try:
        with warnings.catch_warnings(action="error", category=sio.SiolibWarning):
            worth = 100 * post.coefficients(per=data.items[known[0]])[["median", "lower", "upper"]]
    except (sio.InputError, sio.SiolibWarning):  # even the top item is not clearly above zero
        return
    middle, low, high = worth.to_numpy().T
    if others := [i for i in known[1:] if high[i] > 0]:
        amounts = (f"{names[i]} {middle[i]:.0f} ({low[i]:.0f} to {high[i]:.0f})" for i in others)
        yield (
            f"If {unit} of {names[known[0]]} {'costs' if is_cost else 'is worth'} 100, then the "
            f"same amount of the others comes to: {_listed(amounts)}. The brackets are 90&nbsp;% "
            "credible intervals: by the model, each holds the true number with that probability."
        )
    if below := [names[i] for i in known if high[i] <= 0]:
        meaning = "cost, which makes it a gain" if is_cost else "value: unwanted even for free"
        yield f"For {_listed(below)}, the fit finds a typically negative {meaning}."


def _variety(data: Decisions, post: Posterior) -> Iterator[str]:
    if data.features is not None or data.context is not None:
        yield "The objective shifts with the table's features or context. These are its averages."
    elif not data.noise and _known(post):
        share = data.explained_by(post.direction).mean()
        kind = "costs" if post.sense == "min" else "tastes"
        rest = f" The rest are put down to differences in {kind}." * bool(share < 1)
        yield f"The typical {kind} alone account for {_percent(share)} of the decisions.{rest}"


def _yogurt_market(data: Decisions, post: Posterior, seed: int) -> Iterator[str]:
    names = _names(data)
    sold, prices = (data.x > 0).mean(axis=0), data.programs.A_ub[:, 0].mean(axis=0)
    seller, top = sold.argmax(), post.direction.argmax()
    if seller != top and prices[top] > prices[seller]:
        yield (
            f"**Sales alone would mislead.** {names[seller]} is bought most often, in "
            f"{_percent(sold[seller])} of purchases against {_percent(sold[top])} for "
            f"{names[top]}. But it is cheaper, at {prices[seller]:.1f} cents an ounce on average "
            f"against {prices[top]:.1f}."
        )
    level = sio.LinearPrograms.budget(np.ones(len(sold)), 1)
    shares = post.predict(level, draws=20_000, seed=seed, progress=False).mean[0]
    amounts = _listed(f"{_percent(shares[i])} for {names[i]}" for i in np.argsort(-shares))
    yield f"If all brands cost the same, the fit forecasts shares of {amounts}."


def _known(post: Posterior) -> list[int]:
    """The items that the decisions pin down, from the largest coefficient to the smallest."""
    caveats = post.summary()["caveat"].to_numpy()
    return [i for i in np.argsort(-post.direction) if not caveats[i]]


def _names(data: Decisions) -> list[str]:
    """As text that Markdown will leave as it is."""
    return [re.sub(r"[^\w ,.]|_", lambda m: f"&#{ord(m[0])};", str(item)) for item in data.items]


def _listed(words: Iterable[str], most: int = 6) -> str:
    shown = list(words)
    if len(shown) > most:
        shown = [*shown[: most - 1], f"{len(shown) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _percent(share: float) -> str:
    return "under 1&nbsp;%" if 0 < share < 0.01 else f"{100 * share:.0f}&nbsp;%"
