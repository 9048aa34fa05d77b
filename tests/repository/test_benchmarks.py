"""The verdicts of `make bench`, on made-up measurements."""

import pandas as pd
from benchmarks.targets import judge


def test_a_target_is_met_only_within_its_bound_and_by_fits_that_converged():
    nuts = {"seed": [1, 1], "method": ["NUTS", "siolib"], "ESS per CPU s": [3, 297]}
    hard = {"case": ["quick", "slow", "stuck"], "CPU s": [20, 22, 4], "CPU s at kappa = 5": 2}
    hard["converged"] = [True, True, False]
    cores = {"fit": "vmf", "where": ["one core", "two cores", "dask"], "wall s": [9, 5, 1]}
    cores["draws"] = ["a", "a", "b"]
    tables = {"cores": cores, "hard": hard, "nuts": nuts}
    verdicts = judge({name: pd.DataFrame(columns) for name, columns in tables.items()})
    assert verdicts[["target", "value", "met"]].to_numpy().tolist() == [
        [1, 99, "NO"],
        [1, 99, "NO"],
        [2, 10, "yes"],
        [2, 11, "NO"],
        [2, 2, "NO: stopped unconverged"],
        [6, 1.8, "yes"],
        [6, 2, "NO"],
    ]


def test_a_peer_s_failed_run_sets_no_time_and_a_rougher_score_is_no_faster_one():
    choices = {"panel": "Yogurt", "method": ["siolib", "xlogit, a", "xlogit, b"], "its se": 0.1}
    choices |= {"CPU s": [6, 1, 8], "converged": [True, False, True], "gain on xlogit": -0.02}
    release = {"case": "x", "code": ["old", "today"], "ms a score": [9, 1], "report s": [6, 1]}
    release |= {"its error": [0.01, 0.03], "first fit and score s": float("nan")}
    verdicts = judge({"choices": pd.DataFrame(choices), "release": pd.DataFrame(release)})
    assert verdicts["met"].tolist() == ["yes", "NO", "NO: a larger error", "yes"]
