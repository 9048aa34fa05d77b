"""A policy as a JSON file, whose numbers read back bit for bit."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from siolib.bandit.gibbs import State
from siolib.bandit.history import History
from siolib.bandit.links import PROBES, Link, as_link, recipe_of, rewards_at
from siolib.bandit.priors import Priors
from siolib.base.arrays import Floats, Rng
from siolib.base.errors import InputError
from siolib.io.files import FilePath, replacing, require_own

KIND, FORMAT = "siolib bandit policy", 1


class Settings(NamedTuple):
    """The arguments of `LatentBandit`, but for the seed."""

    arm_features: Floats
    latent_dim: int
    link: Link
    priors: Priors
    method: str
    sweeps: int
    average: int


@dataclass
class Progress:
    """All that changes as a policy plays."""

    rng: Rng
    history: History
    state: State
    rounds: int = 0
    rounds_at_choice: int = 0
    warned: bool = False


def write(settings: Settings, progress: Progress, path: FilePath) -> None:
    require_own(path, "a policy", lambda old: json.loads(old.read_bytes())["kind"] == KIND)
    link, random = settings.link, dict(progress.rng.bit_generator.state)
    # Many JSON readers would round the generator's 64-bit words.
    random["state"] = [f"{word:016x}" for word in random["state"]["state"]]
    content = settings._asdict() | {
        "link": recipe_of(link) or {"kind": "own", "probes": rewards_at(link, PROBES)},
        "priors": asdict(settings.priors),
        "rounds_at_choice": progress.rounds_at_choice,
        "history": progress.history._asdict(),
        "state": progress.state._asdict(),
        "random": random,
        "warned": progress.warned,
    }
    record = {"kind": KIND, "format": FORMAT, "sha256": _digest(content), "policy": content}
    with replacing(path) as scratch:
        scratch.write_text(_text(record) + "\n", encoding="utf-8")


@contextmanager
def reading(path: FilePath) -> Iterator[Any]:
    """The file's content. An error in the block is put down to the file."""
    content = _content(path)
    try:
        yield content
    except InputError as error:
        raise InputError(f"Cannot resume {path}. {error}") from None
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is damaged: {error!r}.") from None


def arguments(content: Any, link: Link | None) -> dict[str, Any]:
    """Those that start the saved policy afresh."""
    given = {name: content[name] for name in Settings._fields}
    return given | {"link": _link(given["link"], link), "priors": Priors(**given["priors"])}


def restore(progress: Progress, content: Any) -> None:
    """Bring a fresh policy to where the saved one stood."""
    for name, arrays in ("history", progress.history), ("state", progress.state):
        for part, array in arrays._asdict().items():
            array[:] = np.array(content[name][part], dtype=float).reshape(array.shape)
    words = np.array([int(word, 16) for word in content["random"]["state"]], dtype=np.uint64)
    progress.rng.bit_generator.state = content["random"] | {"state": {"state": words}}
    progress.rounds, progress.warned = int(progress.history.pulls.sum()), bool(content["warned"])
    progress.rounds_at_choice = int(content["rounds_at_choice"])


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


def _link(recipe: dict[str, Any], given: Link | None) -> Link:
    kind = recipe.pop("kind")
    if kind == "own":
        if given is None:
            raise InputError("It had a link of your own, so give that again: load(path, link=...).")
        own, probes = as_link(given), recipe["probes"]
    else:
        makers: dict[str, Any] = {"affine": Link.affine, "logistic": Link.logistic}
        own = makers[kind](**recipe)
        probes = rewards_at(own, PROBES)
    if given is not None and not np.allclose(rewards_at(as_link(given), PROBES), probes, 1e-12, 0):
        raise InputError("The link given is not the one that the policy was saved with.")
    return own


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=lambda array: array.tolist())


def _digest(content: Any) -> str:
    return hashlib.sha256(_text(content).encode()).hexdigest()
