"""A policy as a JSON file, whose numbers read back bit for bit."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from siolib.bandit.links import PROBES, Link, as_link
from siolib.bandit.priors import Priors
from siolib.base.errors import InputError
from siolib.io.files import FilePath, replacing

if TYPE_CHECKING:
    from siolib.bandit.policy import LatentBandit

Own = TypeVar("Own", bound="LatentBandit")

KIND, FORMAT = "siolib bandit policy", 1


def write(policy: "LatentBandit", path: FilePath) -> None:
    link = policy._link
    content = {
        "arm_features": policy._model.x,
        "latent_dim": policy._state.y.shape[1],
        "link": link._recipe or {"kind": "own", "probes": link._rewards(PROBES)},
        "priors": asdict(policy._priors),
        "method": policy._method,
        "sweeps": policy._sweeps,
        "average": policy._average,
        "rounds_at_choice": policy._rounds_at_choice,
        "history": policy._history._asdict(),
        "state": policy._state._asdict(),
        "random": policy._rng.bit_generator.state,
        "warned": policy._warned,
    }
    # Many JSON readers would round the generator's 64-bit words.
    random: Any = content["random"]
    random["state"] = [f"{word:016x}" for word in random["state"]["state"]]
    record = {"kind": KIND, "format": FORMAT, "sha256": _digest(content), "policy": content}
    with replacing(path) as scratch:
        scratch.write_text(_text(record) + "\n", encoding="utf-8")


def read(cls: type[Own], path: FilePath, link: Link | None) -> Own:
    content = _content(path)
    try:
        return _policy(cls, content, link)
    except InputError as error:
        raise InputError(f"Cannot resume {path}. {error}") from None
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is damaged: {error!r}.") from None


def _content(path: FilePath) -> Any:
    try:
        record = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not a saved policy, or has been cut short.") from None
    if not isinstance(record, dict) or record.get("kind") != KIND:
        raise InputError(f"{path} is not a saved policy.")
    if record.get("format") != FORMAT:
        raise InputError(
            f"{path} has format {record.get('format')!r}, and this siolib reads format {FORMAT}. "
            "Upgrade siolib."
        )
    if record.get("sha256") != _digest(record.get("policy")):
        raise InputError(f"{path} is damaged: its contents have changed since it was saved.")
    return record["policy"]


def _policy(cls: type[Own], content: Any, link: Link | None) -> Own:
    options = {name: content[name] for name in ("latent_dim", "method", "sweeps", "average")}
    options |= {"link": _link(content["link"], link), "priors": Priors(**content["priors"])}
    policy = cls(content["arm_features"], **options)
    for name, arrays in ("history", policy._history), ("state", policy._state):
        for part, array in arrays._asdict().items():
            array[:] = np.array(content[name][part], dtype=float).reshape(array.shape)
    words = np.array([int(word, 16) for word in content["random"]["state"]], dtype=np.uint64)
    policy._rng.bit_generator.state = content["random"] | {"state": {"state": words}}
    policy._rounds, policy._warned = int(policy._history.pulls.sum()), bool(content["warned"])
    policy._rounds_at_choice = int(content["rounds_at_choice"])
    return policy


def _link(recipe: dict[str, Any], given: Link | None) -> Link:
    kind = recipe.pop("kind")
    if kind == "own":
        if given is None:
            raise InputError("It had a link of your own, so give that again: load(path, link=...).")
        own, probes = as_link(given), recipe["probes"]
    else:
        makers: dict[str, Any] = {"affine": Link.affine, "logistic": Link.logistic}
        own = makers[kind](**recipe)
        probes = own._rewards(PROBES)
    if given is not None and not np.allclose(as_link(given)._rewards(PROBES), probes, 1e-12, 0):
        raise InputError("The link given is not the one that the policy was saved with.")
    return own


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=lambda array: array.tolist())


def _digest(content: Any) -> str:
    return hashlib.sha256(_text(content).encode()).hexdigest()
