"""Each target of the benchmark, from the tables of one run.

A function is named after its part, and yields a target's number, its measure, the value, and the
bound. A fifth entry says what, other than the value, keeps it from being met.
"""

import operator

import pandas as pd

COMPARE = {">=": operator.ge, "<=": operator.le}


def nuts(table):
    speed = table.pivot(index="seed", columns="method", values="ESS per CPU s")
    for method in speed.filter(regex="siolib$|draws"):
        ratios, measure = speed[method] / speed["NUTS"], f"ESS a CPU second over NUTS's: {method}"
        yield 1, f"{measure}, median", ratios.median(), ">= 250"
        yield 1, f"{measure}, worst", ratios.min(), ">= 100"


def hard(table):
    for case, own in table.groupby("case", sort=False):
        ratio = (own["CPU s"] / own["CPU s at kappa = 5"]).max()
        obstacle = "" if own["converged"].all() else "stopped unconverged"
        bound = "<= 5" if case == "kappa = 500" else "<= 10"
        yield 2, f"Time to converge over kappa = 5's, at worst: {case}", ratio, bound, obstacle


def degenerate(table):
    cost = table.groupby("design")["ms a sweep"].median()
    for design, plain in {"top-k": "(i), m = 1", "(ii), m = 5": "(i), m = 5"}.items():
        yield 3, f"A sweep of {design} over one of {plain}", cost[design] / cost[plain], "<= 2"


def corrupted(table):
    means = table.groupby("method")[["CPU s", "errors, %"]].mean()
    time, errors = means.loc["siolib"] / means.loc["InvOpt"]
    yield 4, "fit_robust's time over InvOpt's", time, "<= 1"
    yield 4, "fit_robust's errors over InvOpt's", errors, "<= 0.1"


def knapsacks(table):
    errors = table.groupby("method")["errors, %"].mean()
    ratio = errors["siolib"] / errors["InvOpt"]
    yield 10, "fit_robust's errors over InvOpt's, on 0/1 knapsacks", ratio, "<= 0.2"


def growth(table):
    rows = table.query("estimator == 'posterior' and varied == 'T'")
    few, many = rows.iloc[-2], rows.iloc[-1]
    for what, column in {"A sweep": "ms a sweep", "Memory": "added MB"}.items():
        measure = f"{what} at T = {many['T']:,} over T = {few['T']:,}"
        obstacle = "too small to measure" * (not few[column] > 0)
        yield 5, measure, many[column] / few[column], "<= 12", obstacle


def large(table):
    fits = table.groupby(["case", "estimator"])
    rows = fits.max().assign(**{"matched, %": fits["matched, %"].min()})  # the worst data set
    post, robust = rows.loc["grid", "posterior"], rows.loc["grid", "robust"]
    obstacle = "" if post["converged"] else "stopped unconverged"
    yield 3, "Grid: minutes for the vMF posterior", post["wall s"] / 60, "<= 10", obstacle
    yield 3, "Grid: CPU minutes for fit_robust", robust["CPU s"] / 60, "<= 10"
    for estimator, row in rows.loc["design (i)"].iterrows():
        yield 5, f"Peak GB at n = {row['n']:,.0f}: {estimator}", row["peak MB"] / 1000, "<= 2"
    row = rows.loc["design (i)", "robust"]
    yield 5, f"Decisions matched at n = {row['n']:,.0f}, %", row["matched, %"], ">= 97"


def cores(table):
    seconds = table.pivot_table("wall s", "fit", "where", "mean", sort=False)
    for fit, ratio in (seconds["one core"] / seconds["two cores"]).items():
        yield 6, f"Speed on two cores over one: {fit}", ratio, ">= 1.7"
    kinds = table.groupby("fit")["draws"].nunique().max()
    yield 6, "Different results among serial, threaded and dask runs", kinds, "<= 1"


def bandit(table):
    seconds = table.groupby("method")["CPU s"].mean()
    ratio = seconds.filter(like="MABWiser").min() / seconds["siolib"]
    yield 7, "Rounds a CPU second, over MABWiser's quicker LinTS", ratio, ">= 5"


def choices(table):
    """Beside xlogit's quicker optimiser, of those that converged, and its better score."""
    for panel, rows in table.groupby("panel"):
        ours, theirs = rows.query("method == 'siolib'"), rows.query("method != 'siolib'")
        obstacle = "" if ours["converged"].all() else "stopped unconverged"
        for has_few, own in theirs.groupby(theirs["method"].str.endswith(", 100 draws")):
            seconds = own.query("converged").groupby("method")["CPU s"].mean()
            ratio = ours["CPU s"].mean() / seconds.min()
            measure = f"{panel}: time over xlogit's" + " with 100 draws" * has_few
            yield 8, measure, ratio, "<= 1.5" if has_few else "<= 1", obstacle
        margin = 0.01 if panel == "Yogurt" else ours["its se"].mean()
        yield 8, f"{panel}: score less xlogit's", ours["gain on xlogit"].mean(), f">= {-margin:.3f}"


def default(table):
    ours, vmf = (table[table["fit"] == fit].set_index("case") for fit in ("default", "vmf"))
    obstacles = ours["converged"].map({True: "", False: "stopped unconverged"})
    seconds, growth = ours["CPU s"], "ten times the decisions"
    T, n = ours.loc[growth, "T"], ours.loc["most items", "n"]
    yield 11, f"CPU minutes at T = {T:,}", seconds[growth] / 60, "<= 3", obstacles[growth]
    yield 11, f"Time for {growth}", seconds[growth] / seconds["many decisions"], "<= 12"
    yield 11, f"Peak GB at T = {T:,}", ours.loc[growth, "peak MB"] / 1000, "<= 4"
    yield 11, f"Peak GB at n = {n}", ours.loc["most items", "peak MB"] / 1000, "<= 4"
    for case in "many items", "noise", "a user's solver", "acyclic routes":
        ratio = seconds[case] / vmf.loc[case, "CPU s"]
        yield 11, f"Time over the vMF fit's: {case}", ratio, "<= 5", obstacles[case]


PARTS = nuts, hard, degenerate, corrupted, growth, large, cores, bandit, choices, knapsacks, default
JUDGES = {own.__name__: own for own in PARTS}


def judge(tables):
    rows = [
        _row(*found) for name in tables if name in JUDGES for found in JUDGES[name](tables[name])
    ]
    table = pd.DataFrame(rows, columns=["target", "measure", "value", "bound", "met"])
    return table.sort_values("target", kind="stable")


def _row(number, measure, value, bound, obstacle=""):
    sign, limit = bound.split()
    met = "yes" if COMPARE[sign](value, float(limit)) else "NO"
    return number, measure, value, bound, f"NO: {obstacle}" if obstacle else met
