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


def test_a_peer_s_failed_run_sets_no_time():
    choices = {"panel": "Yogurt", "method": ["siolib", "xlogit, a", "xlogit, b"], "its se": 0.1}
    choices |= {"CPU s": [6, 1, 8], "converged": [True, False, True], "gain on xlogit": -0.02}
    verdicts = judge({"choices": pd.DataFrame(choices)})
    assert verdicts["met"].tolist() == ["yes", "NO"]


def test_xlogit_s_runs_with_few_draws_have_a_bound_of_their_own():
    choices = {"panel": "Yogurt", "method": ["siolib", "xlogit, a", "xlogit, a, 100 draws"]}
    choices |= {"CPU s": [2, 10, 1], "converged": True, "gain on xlogit": 0, "its se": 0.1}
    verdicts = judge({"choices": pd.DataFrame(choices)})
    assert verdicts[["value", "met"]][:2].to_numpy().tolist() == [[0.2, "yes"], [2, "NO"]]


def test_the_default_fit_is_judged_by_its_growth_and_beside_the_vmf_fit():
    cases = ["many decisions", "ten times the decisions", "most items", "many items", "noise"]
    cases += ["a user's solver", "acyclic routes"]
    ours = {"case": cases, "fit": "default", "T": 10, "n": 5, "peak MB": 3000}
    ours |= {"CPU s": [10, 150, 1, 4, 6, 1, 1], "converged": [True] * 6 + [False]}
    table = pd.concat([pd.DataFrame(ours), pd.DataFrame(ours | {"fit": "vmf", "CPU s": 1})])
    met = judge({"default": table})["met"].tolist()
    assert met == ["yes", "NO", "yes", "yes", "yes", "NO", "yes", "NO: stopped unconverged"]
