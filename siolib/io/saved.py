"""Saved fits: netCDF files with a format version. docs/files.md describes the layout."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from siolib.base.arrays import Floats, read_only
from siolib.base.errors import InputError
from siolib.base.fits import Alarm, Caveat, Limit
from siolib.data.identification import RecessionDirections
from siolib.fits.moments.result import FAMILIES, MomentFit
from siolib.fits.posterior import Posterior, fitted
from siolib.fits.robust.fit import RobustFit
from siolib.io.files import FilePath, replacing, require_own
from siolib.io.inference_data import coordinates
from siolib.models.family import family_named, family_names
from siolib.models.law import Stored

FORMAT_VERSION = 2  # the latest
NOTE_KINDS = {"alarm": Alarm, "limit": Limit, "plain": str}
MOMENT_AXES = {"direction": "item", "estimate": "row", "se": "row"}


def save_posterior(post: Posterior, path: FilePath, heading: str, caveats: list[Caveat]) -> None:
    fit = fitted(post)
    law, (chains, draws) = fit.law.stored(), next(iter(fit.draws.values())).shape[:2]
    about: dict[str, Any] = {"sense": post.sense, "notes": post.notes, "heading": heading}
    about |= {"family": post.family, "converged": post.converged, "named": fit.named}
    about |= {"caveats": caveats, "interrupted": post.interrupted}
    if fit.recession_directions.open.any():
        about["leeway"] = {
            k: np.asarray(x).tolist() for k, x in fit.recession_directions._asdict().items()
        }
    variables = {
        name: (("chain", "draw", *axes), fit.draws[name]) for name, axes in fit.dimensions.items()
    }
    axes = {"chain": np.arange(chains), "draw": np.arange(draws), **coordinates(fit)}
    groups = {"posterior": xr.Dataset(variables, axes), "siolib": xr.Dataset(law.arrays)}
    _write(groups, max(fit.family.format_version, law.format_version), about | law.about, path)


def save_robust(fit: RobustFit, path: FilePath, heading: str, anchor: int, ranges: Floats) -> None:
    about: dict[str, Any] = {
        "sense": fit.sense,
        "notes": fit.notes,
        "heading": heading,
        "family": "robust",
    }
    about |= {"delta": fit.delta, "anchor": anchor, "noise": fit.noise}
    results = {
        "direction": ("item", fit.direction),
        "ranges": (("end", "item"), ranges),
        "explained": ("decision", fit.explained),
    }
    _write({"siolib": xr.Dataset(results, {"item": fit.items})}, 1, about, path)


def save_moments(fields: dict[str, Any], path: FilePath) -> None:
    """Its family is "moments", so that no reader takes it for a Gaussian posterior."""
    own = {name.lstrip("_"): value for name, value in fields.items()}
    results = {name: (axis, own.pop(name)) for name, axis in MOMENT_AXES.items()}
    group = xr.Dataset(results, {"item": own.pop("items")})
    _write({"siolib": group}, 2, own | {"family": "moments", "law": own["family"]}, path)


def is_saved_fit(path: Path) -> bool:
    """Of any family and any format, even one that this siolib cannot load."""
    return "format_version" in xr.load_dataset(path, group="siolib", engine="h5netcdf").attrs


def _write(groups: dict[str, Any], version: int, about: dict[str, Any], path: FilePath) -> None:
    require_own(path, "a fit", is_saved_fit)
    kinds = [next(k for k in NOTE_KINDS if isinstance(x, NOTE_KINDS[k])) for x in about["notes"]]
    about = about | {"note_kinds": kinds}
    groups["siolib"].attrs = {"format_version": version, "about": json.dumps(about)}
    content = io.BytesIO()  # HDF5 crashes the interpreter when a disk fills under it
    with replacing(path) as scratch:
        for k, (name, group) in enumerate(groups.items()):
            group.to_netcdf(content, mode="a" if k else "w", group=name, engine="h5netcdf")
        scratch.write_bytes(content.getvalue())


def load(path: FilePath) -> Posterior | RobustFit | MomentFit:
    """Read a fit that `save` wrote, in this version of siolib or an earlier one."""
    if not (path := Path(path).expanduser()).is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    try:
        own = xr.load_dataset(path, group="siolib", engine="h5netcdf")
        if (version := int(own.attrs["format_version"])) > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this siolib reads up to "
                f"{FORMAT_VERSION}. Upgrade siolib to open it."
            )
        about = json.loads(own.attrs["about"])
        if about["family"] == "moments":
            return _moments(own, about)
        return _robust(own, about) if about["family"] == "robust" else _posterior(path, own, about)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{path} is not a fit saved by siolib, or is damaged: {error}") from error


def _posterior(path: FilePath, own: Any, about: dict[str, Any]) -> Posterior:
    if about["family"] not in family_names():
        raise InputError(
            f"{path} holds a fit of the family {about['family']!r}, which is not known here. "
            "Import the module that registers it, or upgrade siolib."
        )
    draws = xr.load_dataset(path, group="posterior", engine="h5netcdf")
    arrays = {name: (array.dims, array.to_numpy()) for name, array in own.items()}
    axes = {str(axis): _names(draws, axis) for axis in draws.coords}
    family = family_named(about["family"], about.get("returns", "linear"))
    law = family.restore(Stored(about, arrays, axes))
    names = [name for name in (*law.dimensions, "noise") if name in draws]
    found = {name: read_only(draws[name].to_numpy()) for name in names}
    caveats = list(map(Caveat, about["caveats"]))
    return Posterior(
        draws=found,
        items=axes["item"],
        sense=about["sense"],
        converged=about["converged"],
        interrupted=about.get("interrupted", False),
        notes=_notes(about),
        _heading=about["heading"],
        _named=about["named"],
        _law=law,
        _recession_directions=_recession_directions(
            about, caveats[: law.coefficients(found).shape[-1]]
        ),
        _caveats=caveats,
    )


def _recession_directions(about: dict[str, Any], caveats: list[Caveat]) -> RecessionDirections:
    """Where a file has none, the caveats say which coefficients are unfit to be anchors."""
    if own := about.get("leeway"):
        free, open_, way = (np.array(own[name]) for name in ("free", "open", "way"))
        return RecessionDirections(free, open_, way, own["decisions"], own.get("back", 0.0))
    is_open = [caveat.is_one_sided or caveat is Caveat.UNIDENTIFIED for caveat in caveats]
    zero = np.zeros(len(caveats))
    return RecessionDirections(
        zero, np.random.default_rng(0).uniform(1, 2, len(zero)) * is_open, zero, 1
    )


def _robust(own: Any, about: dict[str, Any]) -> RobustFit:
    return RobustFit(
        direction=read_only(own["direction"].to_numpy()),
        explained=read_only(own["explained"].to_numpy()),
        delta=about["delta"],
        noise=about.get("noise"),
        items=_names(own, "item"),
        sense=about["sense"],
        notes=_notes(about),
        _heading=about["heading"],
        _anchor=about["anchor"],
        _find_ranges=own["ranges"].to_numpy().copy,
    )


def _moments(own: Any, about: dict[str, Any]) -> MomentFit:
    if about["law"] not in FAMILIES:
        raise InputError(f"This fit by moments is {about['law']!r}. Upgrade siolib to open it.")
    private = "features", "context", "intercepts", "fits_sd", "named", "heading"
    return MomentFit(
        family=about["law"],
        items=_names(own, "item"),
        sense=about["sense"],
        direction=read_only(own["direction"].to_numpy()),
        converged=about["converged"],
        notes=_notes(about),
        _estimate=own["estimate"].to_numpy(),
        _se=own["se"].to_numpy(),
        _caveats=list(map(Caveat, about["caveats"])),
        **{f"_{name}": about[name] for name in private},
    )


def _notes(about: dict[str, Any]) -> list[str]:
    kinds = about.get("note_kinds") or map(_kind_by_wording, about["notes"])
    return [NOTE_KINDS.get(k, str)(note) for k, note in zip(kinds, about["notes"], strict=True)]


def _kind_by_wording(note: str) -> str:
    """For older files, which have only a note's words."""
    if note.startswith(("No majority", "A rival objective comes")):
        return "alarm"
    return "limit" if "identified" in note or "prior" in note else "plain"


def _names(group: Any, axis: Any) -> list[str]:
    return [str(name) for name in group[axis].to_numpy()]
