"""The benchmark's plots."""

from matplotlib.ticker import LogLocator, NullFormatter

from helpers import plots

PEERS = {
    "nuts": ("One posterior", "smallest ESS", "Smallest ESS (more is better)"),
    "corrupted": ("Corrupted LPs", "errors, %", "Wrong decisions, %"),
    "knapsacks": ("Corrupted knapsacks", "errors, %", "Wrong decisions, %"),
    "bandit": ("Bandits", "regret", "Regret"),
}
AXES = {"T": "Decisions, T", "n": "Items, n", "m": "Constraint rows, m"}
GROWTH = {
    "sweep": ("posterior", {"ms a sweep": "a sweep, ms", "set-up s": "set-up, s"}, "CPU time"),
    "memory": ("posterior", {"added MB": "data and one chain"}, "Memory added, MB"),
    "robust_time": ("robust", {"CPU s": "fit_robust"}, "CPU seconds"),
    "robust_accuracy": ("robust", {"matched, %": "fit_robust"}, "Fresh decisions matched, %"),
}


def figures(tables):
    yield "peers", _peers(tables)
    for name, (estimator, lines, label) in GROWTH.items():
        rows = tables["growth"][tables["growth"]["estimator"] == estimator]
        if name == "memory":  # less is lost in the noise of the process's own
            rows = rows[rows["added MB"] >= 1]
        yield f"growth_{name}", _growth(rows, lines, label)


def _peers(tables):
    """Accuracy against time, with a point for each data set."""
    figure, axes = plots.panels(len(PEERS), height=4.6)
    for panel, (part, (title, column, label)) in zip(axes, PEERS.items(), strict=True):
        methods = sorted(tables[part]["method"].unique(), key=lambda name: name != "siolib")
        for k, method in enumerate(methods):
            own = tables[part][tables[part]["method"] == method]
            marker = "o" if method.startswith("siolib") else "s"
            panel.plot(
                own["CPU s"], own[column], marker, c=plots.colour(k), label=method, alpha=0.8
            )
        panel.set(title=title, xlabel="CPU seconds", ylabel=label)
        _logarithmic(panel, "xy" if part == "nuts" else "x")
        panel.legend(frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.2), fontsize=9)
    return figure


def _growth(rows, lines, label):
    figure, axes = plots.panels(rows["varied"].nunique(), height=3, sharey=True)
    for panel, (axis, own) in zip(axes, rows.groupby("varied", sort=False), strict=True):
        for column, name in lines.items():
            panel.plot(own[axis], own[column], "o-", label=name, ms=4)
        if "%" not in label:
            x, last = own[axis], own[next(iter(lines))].iloc[-1]
            panel.plot(x, last * x / x.iloc[-1], ":", c=plots.GREY, label="proportional")
            _logarithmic(panel, "y")
        panel.set(xscale="log", xlabel=AXES[axis])
        plots.label_sizes(panel, own[axis])
    axes[0].set_ylabel(label)
    axes[0].legend(frameon=False)
    return figure


def _logarithmic(panel, which):
    """With plain numbers, which a range of less than a decade would otherwise lack."""
    for name in which:
        panel.set(**{f"{name}scale": "log"})
        axis = getattr(panel, f"{name}axis")
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 50 * low else (1,)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
