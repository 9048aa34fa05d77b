"""Saved fits: netCDF files with a format version. docs/files.md describes the layout."""

import json
from pathlib import Path

import numpy as np

from siolib.arrays import read_only
from siolib.errors import InputError
from siolib.io.files import FilePath, replacing
from siolib.posterior.result import Posterior

FORMAT_VERSION = 1


def save(post: Posterior, path: FilePath) -> None:
    import xarray as xr  # slow to import

    mu = post.draws["mu"]
    draws = xr.Dataset(
        {"mu": (("chain", "draw", "item"), mu), "kappa": (("chain", "draw"), post.draws["kappa"])},
        coords={
            "chain": np.arange(mu.shape[0]),
            "draw": np.arange(mu.shape[1]),
            "item": post.items,
        },
    )
    about = {
        "family": "vmf",
        "sense": post.sense,
        "converged": post.converged,
        "notes": post.notes,
        "heading": post._heading,
        "named": post._named,
        "caveats": post._caveats,
    }
    fit = xr.Dataset(
        {"unseen": (("direction", "item"), post._unseen)},
        attrs={"format_version": FORMAT_VERSION, "about": json.dumps(about)},
    )
    with replacing(path) as scratch:
        draws.to_netcdf(scratch, group="posterior", engine="h5netcdf")
        fit.to_netcdf(scratch, mode="a", group="siolib", engine="h5netcdf")


def load(path: FilePath) -> Posterior:
    """Read a fit that `Posterior.save` wrote, in this version of siolib or an earlier one."""
    import xarray as xr

    if not Path(path).is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    try:
        fit = xr.load_dataset(path, group="siolib", engine="h5netcdf")
        if (version := int(fit.attrs["format_version"])) <= FORMAT_VERSION:
            draws = xr.load_dataset(path, group="posterior", engine="h5netcdf")
            about = json.loads(fit.attrs["about"])
            return Posterior(
                draws={name: read_only(draws[name].to_numpy()) for name in ("mu", "kappa")},
                items=[str(item) for item in draws["item"].to_numpy()],
                sense=about["sense"],
                converged=about["converged"],
                notes=about["notes"],
                _heading=about["heading"],
                _named=about["named"],
                _unseen=fit["unseen"].to_numpy(),
                _caveats=about["caveats"],
            )
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} is not a fit saved by siolib, or is damaged: {error}") from error
    raise InputError(
        f"{path} has format version {version}, and this siolib reads up to {FORMAT_VERSION}. "
        "Upgrade siolib to open it."
    )
