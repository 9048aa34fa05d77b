"""The Gaussian family with groups, through the checks, the figure and the report."""

import base64
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.stats import norm

import siolib as sio
from siolib.base.errors import silenced
from siolib.report import page
from siolib.studies.examples import TASTES

ITEMS = ["<script>alert(1)</script>", "$\\frac$ & {{ 7 * 7 }}", "茶 -->"]
BOX = sio.LinearPrograms.budget(np.ones(3), 3, upper=1)
QUIET = {"seed": 0, "progress": False}


def households(seed, first):
    rng, groups = np.random.default_rng(seed), np.arange(600) % 30
    tastes = rng.normal([0.5, 0, -0.5], size=(600, 3))
    tastes[:, 1] += 1.5 * tastes[:, 0]
    tastes[:, 2] += rng.normal(0, 2, 30)[groups]
    return sio.Decisions(BOX, BOX.solve(tastes), items=ITEMS, groups=groups + first)


@pytest.fixture(scope="module")
def gaussian():
    """With no more draws than a what-if table uses, so that both see the same ones."""
    with silenced():
        return sio.fit_posterior(households(0, 0), max_sweeps=100, chains=2, **QUIET)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.links = set(), "", []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


def test_the_page_stands_alone_and_takes_names_as_text(gaussian, tmp_path):
    path, known = tmp_path / "r.html", {ITEMS[0]: 2.0}
    sio.write_report(gaussian, households(0, 0), path, known=known, title="<i>", **QUIET)
    found = Page(path)
    assert not found.tags & {"script", "i", "link"}
    images = [link.split(",")[1] for link in found.links if link.startswith("data:image/svg")]
    assert len(images) == 2 == sum(not link.startswith("#") for link in found.links)
    for image in images:
        assert set(ITEMS) <= {
            x.text for x in ElementTree.fromstring(base64.b64decode(image)).iter()
        }
    median = gaussian.coefficients(known=known)["median"].iloc[1]
    for words in *ITEMS, "subject to the budget", "flags nothing", f"{median:#.3g}":
        assert words in found.text
    assert ("NOT converged" in found.text) != gaussian.converged


def test_every_unrevealed_coefficient_is_named_first_with_its_reason(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "_image", lambda draw: "")
    items, rng = [f"item {k:02}" for k in range(12)], np.random.default_rng(0)
    programs = sio.LinearPrograms.budget(np.ones(12), 12, upper=1)
    tastes = rng.normal([-50] * 8 + [50, 0, 0, 0], size=(60, 12))
    data = sio.Decisions(programs, programs.solve(tastes), items=items)
    with silenced():
        post = sio.fit_posterior(data, max_sweeps=50, **QUIET)
        sio.write_report(post, data, tmp_path / "r.html", **QUIET)
    top, rest = Page(tmp_path / "r.html").text.split("The program that was assumed")
    caveats = post.summary()["caveat"]
    finding, top = top.split("The decisions cannot reveal:")
    assert not re.search("item 0[0-8]", finding)
    assert sorted(re.findall(r"(?:sd: )?item \d\d", top)) == sorted(caveats.index[caveats != ""])
    assert caveats[:9].all()  # more than a note lists
    assert re.search(r"item 07\s*Not identified: bounded only from above. Any lower", rest)
    assert re.search(r"item 08\s*Not identified: bounded only from below", rest)
    assert "Never chosen: 'item 00'" in rest
    assert "Always at the upper bound: 'item 08'" in rest
    with pytest.raises(sio.InputError, match="not the decisions that were fitted"):
        sio.write_report(replace(post, items=items[::-1]), data, tmp_path / "r.html")


def opening_and_tables(fit, data, tmp_path, monkeypatch, **options):
    monkeypatch.setattr(page, "_image", lambda draw: "")
    with silenced():
        sio.write_report(fit, data, tmp_path / "r.html", **options, **QUIET)
    html = (tmp_path / "r.html").read_text("utf-8")
    _, opening, *_ = re.findall(r"<p class=.*?>(.*?)</p>", html, re.DOTALL)
    tables = [re.findall('"row" class="text"><bdi>(.*?)<', part) for part in html.split("<table>")]
    return re.sub("<.*?>", "", opening).strip(), tables[1:]


def test_the_page_opens_with_its_finding_and_sorts_its_rows(
    post, vmf_post, shoppers, tmp_path, monkeypatch
):
    order = sorted(TASTES, key=TASTES.get, reverse=True)
    opening, tables = opening_and_tables(vmf_post, shoppers, tmp_path, monkeypatch)
    assert opening == (
        "The decisions show that a unit of coffee has the highest value, and one of liquorice the "
        "lowest."
    )
    assert tables[:2] == [order, ["kappa"]]
    opening, tables = opening_and_tables(post, shoppers, tmp_path, monkeypatch, known={"coffee": 5})
    assert "coffee (5.00) has the highest" in opening
    assert tables[0] == tables[1][:6] == order
    assert post.summary().loc[tables[1][6:], "mean"].is_monotonic_decreasing


@pytest.mark.parametrize(
    ("uses", "means", "words"),
    [
        ([1, 1, 1], [0, 0, -2], r"aside, a unit of (x0 or x1|x1 or x0) has .* x2 the lowest; more"),
        ([1, 2, 3], [0, 1, -2], "show that more price lowers an item's value.$"),
    ],
    ids=["a tie", "an equality that hides the order"],
)
def test_the_finding_claims_only_what_is_known(uses, means, words, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    programs = sio.LinearPrograms(A_eq=[uses], b_eq=[1])
    prices = rng.uniform(0, 3, (300, 3))
    x = programs.solve(rng.normal(means, 1, (300, 3)) - prices)
    data = sio.Decisions(programs, x, features=prices, feature_names=["price"])
    opening, _ = opening_and_tables(sio.fit_posterior(data, **QUIET), data, tmp_path, monkeypatch)
    assert re.search(words, opening)


def test_the_figure_shows_both_kinds_of_correlation(gaussian):
    figure = gaussian.plot()
    images = [axes.images[0].get_array() for axes in figure.axes if axes.images]
    plt.close(figure)
    for image, name in zip(images, ("covariance", "group_covariance"), strict=True):
        c = gaussian.draws[name]
        assert image[0, 1] == pytest.approx(
            np.mean(c[..., 0, 1] / (c[..., 0, 0] * c[..., 1, 1]) ** 0.5)
        )
    assert images[0][0, 1] > 0.7


def test_new_groups_keep_their_effects_from_program_to_program(gaussian):
    table = sio.check_fit(gaussian, households(1, 100), **QUIET)
    assert "between groups" in set(table["check"])
    assert not table["flagged"].any()


def test_what_if_uses_a_group_s_own_effect(gaussian):
    draws = gaussian.draws
    for g in 0, 1:
        table = sio.what_if(gaussian, BOX, groups=[g], simulations=100_000, **QUIET)
        centre = draws["intercept"] + draws["group_effect"][:, :, gaussian.groups.index(str(g))]
        shares = norm.cdf(centre / np.sqrt(np.einsum("...ii->...i", draws["covariance"])))
        ends = np.quantile(shares, [0.05, 0.95], axis=(0, 1)).T
        assert np.allclose(table["mean"], shares.mean(axis=(0, 1)), atol=0.015)
        assert np.allclose(table[["lower", "upper"]], ends, atol=0.04)
