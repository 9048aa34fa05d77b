"""Chains as bytes, apart from the arrays that they share, which need reach a worker only once."""

import io
import pickle
import threading
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

MOST_REMEMBERED = 2  # fits whose constants a worker keeps


@dataclass(frozen=True)
class Constants:
    """Arrays that chains read and never write, such as the cones."""

    name: str
    arrays: list[Any]

    @cached_property
    def packed(self) -> bytes:
        return pickle.dumps(self.arrays, protocol=5)


_remembered: dict[str, Constants] = {}
_lock = threading.Lock()


def constants_of(chains: Sequence[object]) -> Constants:
    """What two chains share must be constant, or they could not run on threads."""
    first, last = _arrays(chains[0]), _arrays(chains[-1]) if len(chains) > 1 else {}
    return Constants(uuid.uuid4().hex, [array for key, array in first.items() if key in last])


def remembered(name: str, packed: bytes | None) -> Constants | None:
    """On a worker: the named constants, if they come now or came lately."""
    with _lock:
        if name not in _remembered and packed is not None:
            _remembered[name] = Constants(name, pickle.loads(packed))
            for old in list(_remembered)[:-MOST_REMEMBERED]:
                del _remembered[old]
        return _remembered.get(name)


def wrap(chain: object, constants: Constants) -> bytes:
    places = {id(array): k for k, array in enumerate(constants.arrays)}
    return _dumps(chain, lambda part: places.get(id(part)))


def unwrap(state: bytes, constants: Constants) -> Any:
    class Reader(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return constants.arrays[place]

    return Reader(io.BytesIO(state)).load()


def _arrays(chain: object) -> dict[int, Any]:
    found = {}

    def note(part: object) -> int | None:
        if not isinstance(part, np.ndarray):
            return None
        found[id(part)] = part
        return 0

    _dumps(chain, note)
    return found


def _dumps(value: object, place_of: Callable[[object], int | None]) -> bytes:
    """Pickle, with a number in place of each part that has one."""

    class Writer(pickle.Pickler):
        def persistent_id(self, part: object) -> int | None:
            return place_of(part)

    Writer(stream := io.BytesIO(), protocol=5).dump(value)
    return stream.getvalue()
