"""The files of earlier releases, in formats 1 and 2, brought to today's form."""

from typing import Any

import numpy as np

from siolib.base.names import numbered

RENAMED = {
    "unseen": "null_space",
    "features": "feature_names",
    "context": "context_names",
    "effects": "has_effects",
    "leeway": "recession_directions",
}


def migrate(old: dict[str, Any], group: Any) -> dict[str, Any]:
    """The fields of format 3, from those of an earlier one and the group that labels its axes."""
    labels = {axis: list(map(str, group[axis].to_numpy())) for axis in group.coords}
    items = labels["item"]
    defaults = {
        "kind": "posterior",
        "law": "centre only",
        "items": items,
        "named": tuple(items) != numbered("x", len(items)),
        "converged": True,
        "interrupted": False,
        "noise": None,
        "caveats": [""] * len(items),
        "note_kinds": map(_kind_by_wording, old["notes"]),
        "recession_directions": None,
        "null_space": np.empty((0, len(items))),
        "groups": labels.get("group", ()),
        "has_effects": "group" in labels,
        "random": {},
        "origin": np.full(len(items), np.inf),
    }
    fields = defaults | {RENAMED.get(name, name): value for name, value in old.items()}
    match old["family"]:
        case "gaussian":
            return fields | {"law": old.get("returns", "gaussian")}
        case "vmf":
            return fields | {"law": "vmf regression" if "features" in old else "vmf"}
        case "robust":
            draws = {"direction": old["direction"][None, None]}
            return fields | {"kind": "robust", "centre": "direction", "draws": draws}
        case "moments":
            return fields | _of_moments(old, len(items))
    # A family from outside siolib. Its first vector over the items is taken for its centre.
    vectors = [name for name in old["draws"] if group[name].dims[2:] == ("item",)]
    return fields | {"centre": vectors[0] if vectors else ""}


def _of_moments(old: dict[str, Any], n: int) -> dict[str, Any]:
    """Its summary becomes one draw. Without intercepts it had no rows for the items."""
    absent = 0 if old["intercepts"] else n
    p = len(old["features"])
    q = len(old["context"])
    estimate = np.pad(old["estimate"], (absent, 0))
    intercept, slopes, by_context, sd = np.split(estimate, np.cumsum([n, p, n * q]))
    draws = {
        "intercept": intercept[None, None],
        "feature_coef": slopes[None, None],
        "context_coef": by_context.reshape(q, n).T[None, None],
        "sd": sd[None],
    }
    return {
        "kind": "moments",
        "law": "independent",
        "family": old["law"],
        "draws": {name: values for name, values in draws.items() if values.size},
        "se": np.pad(old["se"], (absent, 0)),
        "caveats": [""] * absent + old["caveats"],
        "feature_means": np.zeros((n, p)),
        "context_means": np.zeros(q),
        "mean_direction": old["direction"],
    }


def _kind_by_wording(note: str) -> str:
    """For the oldest files, which have only a note's words."""
    if note.startswith(("No majority", "A rival objective comes")):
        return "alarm"
    return "limit" if "identified" in note or "prior" in note else "plain"
