"""Saved fits: netCDF files with a format version. docs/files.md describes the layout."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from siolib.base.arrays import read_only
from siolib.base.errors import InputError
from siolib.base.files import FilePath, replacing
from siolib.families.gaussian.law import Gaussian
from siolib.families.law import Common, Law, Linear, Shifted
from siolib.io.inference_data import DIMENSIONS, coordinates
from siolib.posterior.result import Posterior
from siolib.robust.result import RobustFit

FORMAT_VERSION = 1


def save(fit: Posterior | RobustFit, path: FilePath) -> None:
    import xarray as xr  # slow to import

    about: dict[str, Any] = {"sense": fit.sense, "notes": fit.notes, "heading": fit._heading}
    if isinstance(fit, Posterior):
        about |= {"family": fit.family, "converged": fit.converged}
        about |= {"named": fit._named, "caveats": fit._caveats, "interrupted": fit.interrupted}
        chains, draws = next(iter(fit.draws.values())).shape[:2]
        variables = {
            name: (("chain", "draw", *DIMENSIONS[name]), values)
            for name, values in fit.draws.items()
        }
        axes = {"chain": np.arange(chains), "draw": np.arange(draws), **coordinates(fit)}
        own: dict[str, Any] = {"unseen": (("direction", "item"), fit._law.unseen)}
        if isinstance(law := fit._law, Linear):
            about |= {"features": law.feature_names, "context": law.context_names}
            own["feature_means"] = ("item", "feature"), law.feature_means
            own["context_means"] = "context", law.context_means
            own["mean_direction"] = "item", law.mean_direction
        groups = {"posterior": xr.Dataset(variables, axes), "siolib": xr.Dataset(own)}
    else:
        about |= {"family": "robust", "delta": fit.delta, "anchor": fit._anchor}
        about |= {"noise": fit.noise}
        results = {
            "direction": ("item", fit.direction),
            "ranges": (("end", "item"), fit._ranges),
            "explained": ("decision", fit.explained),
        }
        groups = {"siolib": xr.Dataset(results, {"item": fit.items})}
    groups["siolib"].attrs = {"format_version": FORMAT_VERSION, "about": json.dumps(about)}
    content: Any = io.BytesIO()  # HDF5 crashes the interpreter when a disk fills under it
    with replacing(path) as scratch:
        for k, (name, group) in enumerate(groups.items()):
            group.to_netcdf(content, mode="a" if k else "w", group=name, engine="h5netcdf")
        scratch.write_bytes(content.getvalue())


def load(path: FilePath) -> Posterior | RobustFit:
    """Read a fit that `save` wrote, in this version of siolib or an earlier one."""
    if not Path(path).is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    try:
        own = _group(path, "siolib")
        if (version := int(own.attrs["format_version"])) <= FORMAT_VERSION:
            about = json.loads(own.attrs["about"])
            shared = {
                "sense": about["sense"],
                "notes": about["notes"],
                "_heading": about["heading"],
            }
            if about["family"] == "robust":
                return RobustFit(
                    direction=read_only(own["direction"].to_numpy()),
                    explained=read_only(own["explained"].to_numpy()),
                    delta=about["delta"],
                    noise=about.get("noise"),
                    items=_names(own, "item"),
                    _anchor=about["anchor"],
                    _find_ranges=own["ranges"].to_numpy().copy,
                    **shared,
                )
            draws = _group(path, "posterior")
            return Posterior(
                draws={
                    name: read_only(draws[name].to_numpy()) for name in DIMENSIONS if name in draws
                },
                items=_names(draws, "item"),
                converged=about["converged"],
                interrupted=about.get("interrupted", False),
                _named=about["named"],
                _law=_law(about, own, draws),
                _caveats=about["caveats"],
                **shared,
            )
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is not a fit saved by siolib, or is damaged: {error}") from error
    raise InputError(
        f"{path} has format version {version}, and this siolib reads up to {FORMAT_VERSION}. "
        "Upgrade siolib to open it."
    )


def _law(about: dict[str, Any], own: Any, draws: Any) -> Law:
    unseen = own["unseen"].to_numpy()
    if "features" not in about:
        return Common(unseen)
    means = own["feature_means"].to_numpy(), own["context_means"].to_numpy()
    names = tuple(about["features"]), tuple(about["context"])
    linear = unseen, *names, *means, own["mean_direction"].to_numpy()
    if about["family"] == "vmf":
        return Shifted(*linear)
    return Gaussian(*linear, tuple(_names(draws, "group")) if "group_effect" in draws else ())


def _group(path: FilePath, name: str) -> Any:
    import xarray as xr

    return xr.load_dataset(path, group=name, engine="h5netcdf")


def _names(group: Any, axis: str) -> list[str]:
    return [str(name) for name in group[axis].to_numpy()]
