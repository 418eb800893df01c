"""A system as bytes, without pickle: one safetensors file, with its structure as JSON."""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from typing import Any
lazy from importlib.metadata import version

import numpy as np
import safetensors.numpy
lazy import skops.io

from headway.data.arrays import Array
from headway.data.errors import InputError
from headway.data.limits import check_unpacked
from headway.data.sentences import WORD
from headway.data.tasks.catalogue import TASKS
from headway.models.neural.faults import Training
from headway.models.neural.history import History
from headway.models.neural.layers import Layers
from headway.models.transfer.alignment import Affine
from headway.systems.encoding import Encoder
from headway.systems.features.bag import Vocabulary
from headway.systems.features.embedded import Sense
from headway.systems.features.featuriser import Featuriser
from headway.systems.features.scaling import Scaling
from headway.systems.imports import expect_user_code
from headway.systems.learners.base import Constant, Widened
from headway.systems.learners.boosted import Boosted
from headway.systems.learners.boosted_text import check_text
from headway.systems.learners.fine_tune import FineTuned
from headway.systems.learners.forest import Forest
from headway.systems.learners.kernel import Kernel
from headway.systems.learners.linear import Linear
from headway.systems.learners.mlp import Network
from headway.systems.learners.own import Own
from headway.systems.learners.svm import Calibrated, SupportVectors
from headway.systems.learners.tagger import Tagger
from headway.systems.senses.backbones import Backbone
from headway.systems.steps.alignment import Alignment, Stretch
from headway.systems.steps.deciding import Decision
from headway.systems.steps.pooling import Pool
from headway.systems.system import Member, System

# Only these can be built from a file. Their names and fields are part of the stored format.
_PARTS: dict[str, Any] = {
    part.__name__: part
    for part in (
        *TASKS.values(), System, Member, Featuriser, Encoder, Vocabulary, Scaling,
        Constant, Widened, Boosted, Linear, Forest, Kernel, Own, Alignment, Stretch, Pool, Decision, FineTuned,
        Calibrated, SupportVectors, Network, Layers, Training, History, Sense, Backbone, Affine,
    )
}  # fmt: skip
Vet = Callable[[Sequence[str]], None]  # given the types in a user's estimator that skops does not vouch for
_VERSION = re.compile(rb'"_sklearn_version": \{[^{}]{0,300}"content": "\\"([\w.+]{1,20})\\""')


def to_bytes(system: System, vet: Vet = lambda types: None) -> bytes:
    arrays: dict[str, Array] = {}

    def stored(kind: str, array: Array) -> dict[str, str]:
        arrays[str(len(arrays))] = np.ascontiguousarray(array)
        return {kind: str(len(arrays) - 1)}

    def packed(value: Any) -> Any:
        if isinstance(value, Own):
            estimator = stored("skops", np.frombuffer(_dumped(value.estimator, vet), np.uint8))
            return {"part": "Own", "fields": {"estimator": estimator, "classes": value.classes}}
        if isinstance(value, Tagger):
            return {"tagger": packed(value.to_record())}
        if type(value) in _PARTS.values():
            return {
                "part": type(value).__name__,
                "fields": {f.name: packed(getattr(value, f.name)) for f in fields(value)},
            }
        if isinstance(value, np.ndarray | bytes):
            return (
                stored("bytes", np.frombuffer(value, np.uint8)) if isinstance(value, bytes) else stored("array", value)
            )
        if isinstance(value, dict):
            return {"dict": {name: packed(item) for name, item in value.items()}}
        if isinstance(value, list | tuple):
            return {type(value).__name__: [packed(item) for item in value]}
        return value

    arrays["structure"] = np.frombuffer(json.dumps(packed(system)).encode(), np.uint8)
    arrays["checksum"] = _checksum(arrays)
    return safetensors.numpy.save(arrays)


def from_bytes(data: bytes, vet: Vet, backbones: Iterable[Backbone] = ()) -> System:
    """`vet` must raise an error, or else make the types importable. `backbones` say where folders have moved to."""
    places = {one.revision: one.name for one in backbones if one.revision}

    def unpacked(value: Any) -> Any:
        match value:
            case {"part": "Backbone", "fields": parts}:
                return Backbone(**parts | {"name": places.get(parts["revision"], parts["name"])})
            case {"part": "Boosted", "fields": parts}:
                boosted = Boosted(**unpacked({"dict": parts}))
                check_text(boosted.text)
                return boosted
            case {"part": name, "fields": parts}:
                return _PARTS[name](**{field: unpacked(part) for field, part in parts.items()})
            case {"tagger": record}:
                return Tagger.from_record(unpacked(record))
            case {"array": name}:
                return arrays[name]
            case {"bytes": name}:
                return arrays[name].tobytes()
            case {"skops": name}:
                return _loaded(arrays[name].tobytes(), vet)
            case {"dict": items}:
                return {name: unpacked(item) for name, item in items.items()}
            case {"list": items}:
                return [unpacked(item) for item in items]
            case {"tuple": items}:
                return tuple(map(unpacked, items))
        return value

    try:
        arrays = safetensors.numpy.load(data)
        if not np.array_equal(arrays.pop("checksum"), _checksum(arrays)):
            raise ValueError("its checksum is wrong")
        system = unpacked(json.loads(arrays["structure"].tobytes()))
        _check_outline(system)
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The saved model cannot be loaded: {error}. Train it again with headway fit --run."
        ) from error
    return system


def _check_outline(system: Any) -> None:
    """What is asked of a system before it answers. A fault in its other parts shows when it does."""
    if not (isinstance(system, System) and isinstance(system.task.class_names, tuple)):
        raise TypeError("it holds no system")
    names = [*system.task.class_names, *system.kinds, *system.kinds.values(), *system.columns]
    if not all(isinstance(name, str) for name in names) or not set(system.columns) <= {*system.kinds, WORD}:
        raise TypeError("its classes or its columns are misnamed")


def _checksum(arrays: dict[str, Array]) -> Array:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return np.frombuffer(digest.digest(), np.uint8)


def _dumped(estimator: Any, vet: Vet) -> bytes:
    """Load it again at once, so that an estimator which skops cannot bring back is found out now."""
    try:
        data: bytes = skops.io.dumps(estimator)
        types = skops.io.get_untrusted_types(data=data)
        skops.io.loads(data, trusted=types)
    except Exception as error:
        raise InputError(f"The estimator cannot be saved without pickle ({type(error).__name__}: {error}).") from error
    vet(types)
    return data


def _loaded(data: bytes, vet: Vet) -> Any:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(part.file_size for part in archive.infolist())
    check_unpacked(size, len(data), "The saved estimator", "Train it again with headway fit --run.")
    expect_user_code()
    types = skops.io.get_untrusted_types(data=data)
    vet(types)
    try:
        return skops.io.loads(data, trusted=types)
    except Exception as error:
        then, now = _saved_with(data), version("scikit-learn")
        if then in (None, now):
            raise
        raise InputError(
            f"The estimator was saved with scikit-learn {then}, and {now} cannot load it. "
            f"Install scikit-learn=={then}, or train it again with headway fit --run."
        ) from error


def _saved_with(data: bytes) -> str | None:
    """The version that scikit-learn wrote into its estimators, if there are any."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        found = _VERSION.search(archive.read("schema.json"))
    return found[1].decode() if found else None
