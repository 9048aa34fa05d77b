from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray

import siolib as sio
from siolib.io.inference_data import import_arviz

STORED = Path(__file__).parents[1] / "stored"


def test_a_fit_comes_back_whole(post, shoppers, tmp_path):
    post = replace(post, items=["café", "=1+1", "7", "kappa", "a/b", "茶"], _named=False)
    post.save(tmp_path / "fit.nc")
    loaded = sio.load(tmp_path / "fit.nc")
    assert (repr(loaded), loaded.items) == (repr(post), post.items)
    assert np.array_equal(loaded.log_score(shoppers[:3]), post.log_score(shoppers[:3]))
    assert [path.name for path in tmp_path.iterdir()] == ["fit.nc"]


def test_arviz_opens_a_saved_fit(vmf_post, tmp_path):
    vmf_post.save(tmp_path / "fit.nc")
    opened = import_arviz().from_netcdf(tmp_path / "fit.nc")
    assert np.array_equal(opened.posterior["mu"], vmf_post.draws["mu"])


def test_format_1_opens():
    """The file must never be rewritten: it stands for those that users hold."""
    post = sio.load(STORED / "format-1.nc")
    assert (post.items, post.sense, post.converged) == (["car", "bus", "train"], "min", False)
    assert post.draws["mu"].shape == (2, 20, 3)
    assert post.direction == pytest.approx([-0.8041802, 0.2797356, 0.5244446], abs=1e-6)
    assert post.summary().loc["kappa", "caveat"] == "not identified"
    assert "have not converged" in post.notes[0]


def test_a_fit_with_covariates_and_noise_in_format_1_opens():
    post = sio.load(STORED / "format-1-covariates.nc")
    assert list(post.summary().index[2:]) == [
        "feature_advert",
        "context_heat: ice",
        "context_heat: tea",
        "noise",
    ]
    assert post.draws["context_coef"].shape == (2, 20, 2, 1)
    assert post.direction == pytest.approx([0.7464315, 0.6654623], abs=1e-6)
    offer = sio.LinearPrograms.budget([1, 1], 1, upper=1)
    cold, hot = post.predict(offer, features=[[0, 0]], context=[0, 30], seed=0).mean
    assert hot[0] > cold[0] + 0.2


def test_a_robust_fit_in_format_1_opens():
    fit = sio.load(STORED / "format-1-robust.nc")
    assert (fit.items, fit.explained.tolist()) == (["tea", "jam"], [True, True, True, False])
    assert fit.delta == 0.25
    table = fit.summary()
    ratios = table.iloc[:, :5] / fit.direction[::-1, None]
    assert ratios.loc["tea", ["lower_alone", "upper_alone"]].tolist() == pytest.approx([1, 2])


def test_a_robust_fit_predicts_its_optima():
    fit = sio.load(STORED / "format-1-robust.nc")
    prices = pd.DataFrame([[1, 3], [1, 0.5]], columns=["jam", "tea"])
    forecast = fit.predict(sio.LinearPrograms.budget(prices, 3))
    assert (forecast.items, forecast.draws.tolist()) == (["jam", "tea"], [[[3, 0], [0, 6]]])
    with pytest.raises(sio.InputError, match="has one objective"):
        sio.what_if(fit, sio.LinearPrograms.budget(prices, 3))


@pytest.mark.parametrize(
    ("name", "family", "draws"),
    [
        ("format-2.nc", "white", {"mean"}),
        ("format-2-outside.nc", "wider", {"mean", "length", "outer"}),
    ],
)
def test_a_fit_of_a_family_from_outside_opens_with_its_draws_and_notes(name, family, draws):
    post = sio.load(STORED / name)
    assert (post.family, post.items, set(post.draws)) == (family, ["a", "b"], draws)
    assert "have not converged" in post.notes[0]
    assert post.summary()["mean"].to_numpy() == pytest.approx(post.draws["mean"].mean(axis=(0, 1)))
    if family == "white":
        assert post.direction == pytest.approx([0.9447775, 0.3277125], abs=1e-6)
    with pytest.raises(sio.InputError, match=f"no family '{family}'.*fit the decisions again"):
        post.predict(sio.LinearPrograms.budget([1, 1], 1))


@pytest.mark.parametrize("path", sorted(STORED.glob("*.nc")), ids=lambda path: path.stem)
def test_every_stored_fit_says_the_same_once_it_is_saved_again(path, tmp_path):
    old = sio.load(path)
    old.save(tmp_path / "fit.nc")
    new = sio.load(tmp_path / "fit.nc")
    assert (type(new), repr(new)) == (type(old), repr(old))
    assert list(map(type, new.notes)) == list(map(type, old.notes))
    assert all(np.array_equal(new.draws[name], values) for name, values in old.draws.items())


def test_a_failed_save_keeps_the_old_file(post, tmp_path, monkeypatch):
    path, write = tmp_path / "fit.nc", xarray.Dataset.to_netcdf
    post.save(path)
    old = path.read_bytes()

    def write_then_fail(*arguments, **options):
        write(*arguments, **options)
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(xarray.Dataset, "to_netcdf", write_then_fail)
    with pytest.raises(sio.InputError, match="No space left"):
        post.save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (old, [path])


SAVED = ["format-1.nc", "format-1-robust.nc", "format-2-moments.nc", "format-1-bandit.json"]


def opened(path):
    return sio.bandit.LatentBandit.load(path) if path.suffix == ".json" else sio.load(path)


@pytest.mark.parametrize("name", SAVED)
def test_saving_replaces_only_an_empty_file_or_its_own_sort(name, tmp_path):
    own, path = opened(STORED / name), tmp_path / name
    xarray.Dataset({"rain": ("day", [1.0])}).to_netcdf(tmp_path / "rain.nc", engine="h5netcdf")
    foreign = [b"decision,item\n", b"[1]", b'{"kind": "mine"}', (tmp_path / "rain.nc").read_bytes()]
    alike = [b""]
    for old in (STORED / other for other in SAVED):
        (alike if old.suffix == path.suffix else foreign).append(old.read_bytes())
    for content in foreign:
        path.write_bytes(content)
        with pytest.raises(sio.InputError, match=r"is not a (fit|policy) that siolib wrote. Move"):
            own.save(path)
        assert path.read_bytes() == content
    for content in alike:
        path.write_bytes(content)
        own.save(path)
        assert repr(opened(path)) == repr(own)


def test_saving_spares_data_behind_a_link_or_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (data := tmp_path / "d.csv").write_text("mine")
    (tmp_path / "fit.nc").symlink_to(data)
    for path in tmp_path / "fit.nc", "~/d.csv":
        with pytest.raises(sio.InputError, match="is not a fit"):
            sio.load(STORED / "format-1.nc").save(path)
    assert data.read_text() == "mine"


def test_files_that_cannot_be_opened_say_why(post, tmp_path):
    path = tmp_path / "fit.nc"
    with pytest.raises(sio.InputError, match="no such file"):
        sio.load(path)
    post.save(path)
    with h5py.File(path, "r+") as file:
        file["siolib"].attrs["format_version"] = 999
    with pytest.raises(sio.InputError, match=r"version 999.*Upgrade"):
        sio.load(path)
    for content in (path.read_bytes()[:5000], b"decision,item\n"):
        path.write_bytes(content)
        with pytest.raises(sio.InputError, match="not a fit saved by siolib"):
            sio.load(path)
