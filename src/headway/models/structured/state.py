"""A fitted model as plain values and arrays, and the checks that it passes on the way back.

Kernels do not check their indices, so everything that comes from outside is checked here.
"""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from headway.data.arrays import Array, Floats
from headway.data.errors import InputError
from headway.data.writing import write_whole

type State = dict[str, Any]
LARGEST = 1e100  # of a feature or a weight, so that products and their sums stay finite


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise InputError(f"The saved model is damaged: {otherwise}.")


def value(state: State, name: str, kind: type) -> Any:
    require(type(state.get(name)) is kind, f"{name} is missing, or is not of type {kind.__name__}")
    return state[name]


def check_heading(state: State, model: str, newest_format: int, settings: dict[str, Any]) -> None:
    require(isinstance(state, dict), "it is not a dict")
    if value(state, "model", str) != model:
        raise InputError(f"The saved model is a {state['model']!r}, not a {model}.")
    if value(state, "format", int) > newest_format:
        raise InputError("The model was saved by a later Headway. Upgrade to load it.")
    require(value(state, "settings", dict).keys() <= settings.keys(), "it has an unknown setting")


def whole(state: State, name: str, least: int = 0, most: int = 2**31 - 1) -> int:
    require(least <= value(state, name, int) <= most, f"{name} is out of range")
    return state[name]


def texts(state: State, name: str) -> list[str]:
    items = value(state, name, list)
    require(set(map(type, items)) <= {str} and len(set(items)) == len(items), f"{name} is not a list of distinct texts")
    return list(items)


def array(state: State, name: str, dtype: type, *shape: int | None) -> Array:
    """Return a copy. `None` in the shape stands for any length."""
    found = state.get(name)
    require(isinstance(found, np.ndarray) and found.dtype == dtype, f"{name} is not an array of {dtype.__name__}")
    found = np.array(found, order="C")
    require(has_shape(found, shape), f"{name} has the shape {found.shape}")
    return found


def has_shape(found: Array, shape: tuple[int | None, ...]) -> bool:
    return found.ndim == len(shape) and all(n in (None, size) for n, size in zip(shape, found.shape, strict=True))


def floats(state: State, name: str, *shape: int | None) -> Floats:
    found = array(state, name, np.float64, *shape)
    require((np.abs(found) <= LARGEST).all(), f"{name} holds a number that is not finite, or is too large")
    return found


def pack(name: str, table: Floats) -> State:
    """Store a table that may be mostly zeros, as a bit for each cell and the numbers that are not 0."""
    filled = table != 0
    return {name: table[filled], f"{name}_filled": np.packbits(filled)}


def unpack(state: State, name: str, *shape: int) -> Floats:
    size = math.prod(shape)
    filled = np.unpackbits(array(state, f"{name}_filled", np.uint8, -(-size // 8)), count=size).view(bool)
    table = np.zeros(size)
    table[filled] = floats(state, name, int(np.count_nonzero(filled)))
    return table.reshape(shape)


def write_state(state: State, path: Path) -> None:
    arrays = {name: item for name, item in state.items() if isinstance(item, np.ndarray)}
    rest = json.dumps({name: item for name, item in state.items() if name not in arrays})
    write_whole(path, safetensors.numpy.save(arrays | {"json": np.frombuffer(rest.encode(), np.uint8)}))


def read_state(path: Path) -> State:
    data = path.read_bytes()
    try:
        arrays = safetensors.numpy.load(data)
        return json.loads(arrays.pop("json").tobytes()) | arrays
    except Exception as error:
        raise InputError(f"{path} is not a saved model, or is damaged ({error}).") from error
