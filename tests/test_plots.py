import io
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np


def test_the_posterior_plot_shows_the_summary_and_takes_names_as_text(post):
    post = replace(post, items=["$5 \\frac off $", *post.items[1:]], converged=False)
    figure = post.plot(level=0.5)
    figure.savefig(io.BytesIO())
    axes, table = figure.axes[0], post.summary(level=0.5).iloc[:-1]
    assert [label.get_text() for label in axes.get_yticklabels()] == post.items
    assert np.allclose(
        np.array(axes.collections[0].get_segments())[..., 0], table[["lower", "upper"]]
    )
    assert "not converged" in figure.get_suptitle()
    plt.close(figure)
