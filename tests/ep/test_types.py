"""Types of people: recovered where they were planted, and their answers beside simulation."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import planted
import pytest
import typed
from oracles import quietly, unit
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax
from scipy.stats import sem

import siolib as sio
from siolib.cli import main

QUIET = {"seed": 0, "progress": False}
CHOICE = sio.LinearPrograms(A_eq=np.ones((1, 3)), b_eq=[1], sense="min")


def matched(case, post):
    """For each fitted type, the planted one that it is nearest to."""
    found = post.types().iloc[:, 3:].to_numpy()
    return linear_sum_assignment(np.linalg.norm(found[:, None] - case.coefficients, axis=2))[1]


def coverage(case, post):
    """The shares of the types' shares, and of their coefficients, that their intervals hold."""
    order = matched(case, post)
    types = post.types()
    labels = [f"type {k}: {name}" for k in types.index for name in types.columns[3:]]
    pairs = (types, case.shares[order]), (post.summary().loc[labels], case.coefficients[order])
    return [
        np.mean((table["lower"] <= truth.ravel()) & (truth.ravel() <= table["upper"]))
        for table, truth in pairs
    ]


def coverage_at_unit_length(case, post):
    """The same share for the types' intercepts, as one vector without its scale."""
    draws = post.draws["type_intercept"].mT
    truth = case.coefficients[matched(case, post), : len(post.items)].ravel()
    lower, upper = np.quantile(unit(draws.reshape(-1, len(truth))), [0.05, 0.95], axis=0)
    return np.mean((lower <= unit(truth)) & (unit(truth) <= upper))


@pytest.fixture(scope="module")
def case():
    return typed.panel(0, 2, people=120)


@pytest.fixture(scope="module")
def post(case):
    return sio.fit_posterior(case.data, types="auto", **QUIET)


def test_auto_finds_two_planted_types_and_their_members(case, post):
    types = post.types()
    assert post.converged
    assert list(types.columns[:4]) == ["share", "lower", "upper", "x0"]
    assert types["share"].to_numpy() == pytest.approx(case.shares, abs=0.12)
    assert types.iloc[:, 3:].to_numpy() == pytest.approx(case.coefficients, abs=0.45)
    assert post.summary()["mean"][:6].to_numpy() == pytest.approx(
        types["share"] @ types.iloc[:, 3:].to_numpy(), abs=0.02
    )
    assert np.mean(post.membership(case.data).to_numpy().argmax(axis=1) == case.of) > 0.9


def test_auto_keeps_one_type_where_there_is_one():
    data = typed.panel(0, 1, people=80).data
    post = sio.fit_posterior(data, types="auto", **QUIET)
    assert post.types().iloc[:, :3].to_numpy().tolist() == [[1, 1, 1]]
    assert post.types(per="price")["feature_price"].tolist() == pytest.approx([-1])
    assert post.membership(data).to_numpy().tolist() == [[1]] * 80


def test_types_that_the_decisions_do_not_bear_out_are_marked():
    data = typed.panel(0, 1, people=150).data
    with pytest.warns(sio.SiolibWarning) as caught:
        post = sio.fit_posterior(data, types=2, max_sweeps=100, **QUIET)
    assert any("do not bear out 2 types: BIC prefers 1" in str(w.message) for w in caught)
    caveats = post.summary()["caveat"]
    assert (caveats != "").tolist() == caveats.index.str.contains("type").tolist()
    with pytest.warns(sio.SiolibWarning, match="do not settle these types"):
        post.types()


def test_auto_gives_up_types_that_are_far_from_normal(case, monkeypatch):
    monkeypatch.setattr("siolib.ep.fit.MOST_DEPARTURE_FOR_BIC", 0.0)
    assert len(sio.fit_posterior(case.data, types="auto", **QUIET).types()) == 1


def test_real_units_are_each_type_s_own(post):
    by_type = post.draws["type_feature_coef"].reshape(-1, 2, 2)
    willingness = -by_type[:, 1] / by_type[:, 0]
    table = post.coefficients(per="price").loc[[f"type {k}: feature_quality" for k in (1, 2)]]
    assert table["upper"].to_numpy() == pytest.approx(np.quantile(willingness, 0.95, axis=0))
    found = post.types(per="price")["feature_quality"].to_numpy()
    assert found == pytest.approx(np.median(willingness, axis=0))


def test_a_type_against_the_anchor_does_not_lose_the_others():
    data = typed.panel(0, 3, people=150).data
    post = quietly(sio.fit_posterior, data, types=3, draws=100, **QUIET)
    with pytest.warns(sio.SiolibWarning, match="For type .: The decisions contradict"):
        table = post.types(known={"quality": 1})
    assert table["feature_price"].isna().sum() == 1


@pytest.fixture(scope="module")
def commuters():
    """Costs, with a context, groups' effects, and a random coefficient that has a sign."""
    rng, people, visits = np.random.default_rng(0), 120, 6
    who = np.arange(people).repeat(visits)
    is_second = (rng.random(people) < 0.4)[who, None]
    features = rng.normal([3, 0], [2, 1], (len(who), 3, 2))
    context = rng.normal(2, 0.5, (len(who), 1))
    c = features[..., 0] * np.abs(rng.normal(0.4, 0.3, people))[who, None]
    c += np.where(is_second, 1.2, -0.6) * features[..., 1] + is_second * context * [0.5, 0, 0]
    c += rng.normal(0, 0.5, (people, 3))[who] + rng.normal(size=c.shape)
    data = sio.Decisions(
        CHOICE,
        CHOICE.solve(c),
        items=["bus", "car", "bike"],
        features=features,
        feature_names=["time", "hills"],
        context=context,
        context_names=["rain"],
        groups=who,
    )
    options = {"random": ["time"], "signs": {"time": 1}, "max_sweeps": 100}
    return data, quietly(sio.fit_posterior, data, types=2, **options, **QUIET)


def simulated(post, data, rng, repeats=100):
    """(types,) The chance of each type together with these decisions, which are one person's."""
    draws = {name: x.reshape(-1, *x.shape[2:]).repeat(repeats, 0) for name, x in post.draws.items()}

    def normal(name):
        root = np.linalg.cholesky(draws[name] + 1e-9 * np.eye(draws[name].shape[1]))
        return (root @ rng.standard_normal((*root.shape[:2], 1)))[..., 0]

    chances = []
    for k in range(2):
        slopes = draws["type_feature_coef"][..., k].copy()
        slopes[:, :1] = np.abs(draws["type_random_centre"][..., k] + normal("random_covariance"))
        own = draws["type_intercept"][..., k] + normal("group_covariance")
        hits = draws["type_share"][:, k].copy()
        for x, features, context in zip(data.x, data.features, data.context, strict=True):
            c = own + slopes @ features.T + draws["type_context_coef"][..., k] @ context
            hits *= (c + normal("covariance")).argmin(axis=1) == x.argmax()
        chances.append(hits.mean())
    return np.array(chances)


def test_membership_and_scores_agree_with_simulation(commuters):
    data, post = commuters
    rng = np.random.default_rng(0)
    expected = []
    for start in (0, 12, 30):
        some = data[start : start + 2]
        chances = simulated(post, some, rng)
        expected.append(chances[0] / chances.sum())
        assert post.membership(some).iloc[0, 0] == pytest.approx(expected[-1], abs=0.04)
        stranger = data[start : start + 1]
        stranger.groups = None
        chances = simulated(post, stranger, rng)
        assert post.log_score(stranger, progress=False) == pytest.approx(
            np.log(chances.sum()), abs=0.12
        )
        assert post.membership(stranger).iloc[0].to_numpy() == pytest.approx(
            chances / chances.sum(), abs=0.04
        )
    assert np.ptp(expected) > 0.2  # the control: the shares alone would fail


def test_the_fit_s_own_draws_of_each_group_s_type_agree_with_membership(commuters):
    data, post = commuters
    drawn = np.mean(post.draws["group_type"] == 1, axis=(0, 1))
    table = post.membership(data)
    assert table.index.tolist() == post.groups
    assert np.abs(table[1] - drawn).mean() < 0.02


def test_membership_follows_names_and_not_places(commuters):
    data, post = commuters
    some = data[:24]
    shuffled = sio.Decisions(
        CHOICE,
        some.x[:, ::-1],
        items=some.items[::-1],
        features=some.features[:, ::-1, ::-1],
        feature_names=some.feature_names[::-1],
        context=some.context,
        context_names=["rain"],
        groups=some.groups,
    )
    expected = post.membership(data)[:4].to_numpy()
    assert post.membership(shuffled).to_numpy() == pytest.approx(expected, abs=0.005)


def test_tastes_mix_the_types(commuters):
    _, post = commuters
    table = quietly(post.tastes, per="time")["median"]
    assert table["hills", "share above 0"] == pytest.approx(post.types()["share"][2], abs=0.03)


def test_a_known_person_s_history_predicts_them():
    case = typed.panel(1, 2, people=150, effects=0.0)
    is_held_out = np.arange(len(case.data)) % 8 > 4
    train, test = case.data[~is_held_out], case.data[is_held_out]
    post = quietly(sio.fit_posterior, train, types=2, intercepts=False, **QUIET)
    known = post.log_score(test, progress=False)
    test.groups = None
    assert np.mean(known - post.log_score(test, progress=False)) > 0.03


def test_a_newcomer_keeps_one_type_in_all_their_programs(case, post):
    programs = case.data.programs[:1]
    features = np.zeros((2, 4, 2))
    features[:, 0] = [10, 10]  # dear and good: only the second type takes it
    for groups, together in (["new", "new"], True), (["one", "other"], False):
        draws = post.predict(programs, features=features, groups=groups, **QUIET).draws[..., 0]
        assert draws.mean() == pytest.approx(post.types()["share"][2], abs=0.06)
        assert (np.corrcoef(draws.T)[0, 1] > 0.5) == together


@pytest.mark.parametrize("kind", ["knapsacks", "diminishing", "survey", "metered", "best_worst"])
def test_every_kind_of_decision_takes_types(kind):
    data, _, options, _ = getattr(planted, kind)(np.random.default_rng(0), 60)
    post = quietly(sio.fit_posterior, data, types=2, max_sweeps=50, **options, **QUIET)
    table = quietly(post.membership, data[:6]).to_numpy()

    # A decision's probability under one type, by the simulator that scores use.
    shares = post.draws["type_share"].mean(axis=(0, 1))
    scores = []
    for k in range(2):
        only = post.draws | {"type_share": 0 * post.draws["type_share"] + np.eye(2)[k]}
        scores.append(quietly(replace(post, draws=only).log_score, data[:6], progress=False))
    expected = softmax(np.transpose(scores) + np.log(shares), axis=1)
    assert np.abs(table - expected).mean() < 0.1


def test_a_saved_fit_keeps_its_types(case, post, tmp_path):
    post.save(tmp_path / "fit.nc")
    loaded = sio.load(tmp_path / "fit.nc")
    assert repr(loaded) == repr(post)
    assert loaded.membership(case.data[:16]).equals(post.membership(case.data[:16]))
    assert np.array_equal(*(fit.predict(case.data[:3], **QUIET).draws for fit in (loaded, post)))


def test_a_stored_fit_with_types_opens():
    post = sio.load(Path(__file__).parents[1] / "stored/format-3-types.nc")
    assert post.types()["share"].round(1).tolist() == [0.6, 0.4]
    assert post.groups == list(map(str, range(40)))


def test_the_command_line_the_plot_and_the_report(case, post, tmp_path, capsys):
    data = case.data
    table = pd.DataFrame(data.features.reshape(-1, 2), columns=["feature_price", "feature_quality"])
    table["decision"], table["item"] = np.divmod(table.index, 4)
    table.assign(group=data.groups.repeat(4), chosen=data.x.ravel()).to_csv(
        tmp_path / "panel.csv", index=False
    )
    arguments = ["fit", str(tmp_path / "panel.csv"), "--types", "2", "--per", "price", "--json"]
    arguments += ["--choice", "chosen"]
    assert main([*arguments, "--seed", "0", "--out", str(tmp_path / "out")]) == 0
    types = json.loads(capsys.readouterr().out)["types"]
    assert [row["share"] for row in types] == pytest.approx(post.types()["share"], abs=0.02)
    summary = pd.read_csv(tmp_path / "out/summary.csv", index_col=0)
    assert summary.loc["type 2: feature_price", "real_median"] == pytest.approx(-1)
    assert "Types of people" in (tmp_path / "out/report.html").read_text("utf-8")
    for figure in post.plot(), post.plot(per="price"):
        labels = [tick.get_text() for axes in figure.axes for tick in axes.get_yticklabels()]
        assert "type 2: feature_quality" in labels


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": 0}, "types must be 'auto', or a whole number from 1 to 12, not 0"),
        ({"types": 2.0}, "types must be"),
        ({"types": "three"}, "types must be"),
        ({"types": 2, "method": "mcmc"}, "MCMC does not fit types"),
        ({"types": "auto", "family": "vmf"}, "von Mises-Fisher family, does not fit types"),
        ({"types": 2}, "cannot show types. Give groups="),
    ],
)
def test_refusals(options, message):
    data = sio.Decisions(CHOICE, np.eye(3), counts=[50, 30, 20])
    with pytest.raises(sio.InputError, match=message):
        sio.fit_posterior(data, **options, **QUIET)


@pytest.mark.full
@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("kind", ["panel", "baskets"])
def test_auto_finds_the_number_and_the_intervals_cover(kind, count, record):
    found, rows = [], []
    for seed in range(1000, 1050):
        case = getattr(typed, kind)(seed, count)
        post = quietly(sio.fit_posterior, case.data, types="auto", seed=seed, progress=False)
        found.append(len(quietly(post.types)) == count)
        if not found[-1] and count > 1:
            post = quietly(sio.fit_posterior, case.data, types=count, seed=seed, progress=False)
        if count > 1:
            directions = quietly(coverage_at_unit_length, case, post)
            rows.append([*quietly(coverage, case, post), directions, post.converged])
    record("types found", f"{kind}, {count}", found=(np.mean(found), sem(found)))
    assert np.mean(found) >= (0.9 if count == 1 else 0.8)
    if rows:
        means, errors = np.mean(rows, axis=0), sem(rows)
        shares, coefficients, directions, converged = zip(means, errors, strict=True)
        found = {"shares": shares, "coefficients": coefficients, "directions": directions}
        record("types", f"{kind}, {count}", **found)
        assert np.all(means[:3] > 0.85 - 2 * errors[:3])
        # Baskets hardly show the variance along the mean, which is part of the scale. The planted
        # one is the prior's centre, so the coefficients' own intervals cover more often.
        is_bounded = np.array([True, kind == "panel", True, False])
        assert np.all((means < 0.95 + 2 * errors)[is_bounded])
        assert converged[0] > 0.9
