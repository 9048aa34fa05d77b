import io
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from siolib import plots
from siolib.plots.style import as_labels


def test_the_posterior_plot_shows_the_summary_and_takes_names_as_text(post):
    post = replace(post, items=["$5 \\frac off $", *post.items[1:]], converged=False)
    figure = post.plot(level=0.5)
    figure.savefig(io.BytesIO())
    axes, table = figure.axes[0], post.summary(level=0.5).iloc[: len(post.items)]
    assert [label.get_text() for label in axes.get_yticklabels()] == post.items
    assert np.allclose(
        np.array(axes.collections[0].get_segments())[..., 0], table[["lower", "upper"]]
    )
    assert "not converged" in figure.get_suptitle()
    plt.close(figure)


@pytest.mark.filterwarnings("error")  # a missing glyph or a collapsed layout only warns
def test_a_legend_takes_any_name():
    long = ["a" * 150 + mark + "z" * 150 for mark in "12"]
    names = ["_tea", "$\\frac$", "茶\n\x01", "𝒜", *long]
    rows = [(x, name, x, x - 1, x + 1) for name in names for x in (1.0, 2.0)]
    figure = plots.demand(pd.DataFrame(rows, columns=["times", "item", "mean", "lower", "upper"]))
    figure.savefig(io.BytesIO())
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    plt.close(figure)
    assert labels[:2] == names[:2]
    assert labels[2:4] == ["<8336> <0001>", "<1D49C>"]
    assert len(set(labels)) == 6
    assert max(map(len, labels)) < 40


def test_a_font_that_the_user_adds_is_used():
    with plt.rc_context({"font.family": ["DejaVu Sans", "STIXGeneral"]}):
        assert as_labels(["𝒜"]) == ["𝒜"]


def test_long_names_keep_both_ends():
    assert as_labels(["start " + "x" * 99 + " end"], 13) == ["start …xx end"]
