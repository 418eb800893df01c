"""The rest of what a token's features may be: lists of names, nested dicts, and vectors."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from headway.data.arrays import Array, Floats, Integers
from headway.data.errors import InputError, shorten
from headway.models.structured.features.readers import wrong_token
from headway.models.structured.features.sentences import place
from headway.models.structured.state import LARGEST

NUMBERS: Any = (float, int, np.bool_, Real, Decimal)
_LISTS = (list, tuple, set, frozenset, np.ndarray)
type Vectors = dict[str, tuple[Integers, Floats]]  # by key: the tokens that have it, and a row for each


class _BadFeature(Exception):
    """Its arguments are the feature's name and what is wrong with it."""


def flattened(tokens: list[Any], bounds: Integers, first: int) -> tuple[list[dict[str, Any]], Vectors]:
    """Return dicts of texts and finite numbers, and the vectors apart. `first` is the first token's position."""
    flat: list[dict[str, Any]] = []
    found: dict[str, dict[int, Array]] = defaultdict(dict)
    for n, token in enumerate(tokens):
        plain: dict[str, Any] = {}
        vectors: dict[str, Array] = {}
        try:
            if isinstance(token, Mapping):
                _unfold(token, "", plain, vectors)
            elif isinstance(token, _LISTS) and _are_names(token):
                plain = _counted(token)
            else:
                raise wrong_token(bounds, first + n, token, "a dict of features for each token")
        except _BadFeature as error:
            raise _refusal(bounds, first + n, *error.args) from None
        flat.append(plain)
        for key, vector in vectors.items():
            found[key][n] = vector
    return flat, {key: _stacked(key, rows, bounds, first) for key, rows in found.items()}


def _unfold(features: Mapping[Any, Any], prefix: str, plain: dict[str, Any], vectors: dict[str, Array]) -> None:
    for key, value in features.items():
        name = f"{prefix}{_text(key)}"
        if isinstance(value, str | bytes):
            plain[name] = _text(value)
        elif isinstance(value, NUMBERS):
            if value != value or not -LARGEST <= (value.item() if isinstance(value, np.generic) else value) <= LARGEST:
                raise _BadFeature(name, f"is {shorten(value)}")
            plain[name] = value
        elif isinstance(value, Mapping):
            _unfold(value, f"{name}:", plain, vectors)
        elif isinstance(value, _LISTS) and _are_names(value):
            plain.update((f"{name}:{item}", times) for item, times in _counted(value).items())
        elif value is not None:
            try:
                vectors[name] = np.asarray(value).astype(np.float64, casting="same_kind", copy=False).ravel()
            except TypeError, ValueError:
                raise _BadFeature(name, f"is {shorten(repr(value))}") from None


def _stacked(key: str, rows: dict[int, Array], bounds: Integers, first: int) -> tuple[Integers, Floats]:
    tokens, vectors = np.array(list(rows)), list(rows.values())
    for token, vector in rows.items():
        if len(vector) != len(vectors[0]):
            raise _refusal(bounds, first + token, key, f"has {len(vector)} numbers, but had {len(vectors[0])} before")
    table = np.array(vectors)
    for row, column in np.argwhere(~(np.abs(table) <= LARGEST))[:1]:
        raise _refusal(bounds, first + tokens[row], key, f"holds {table[row, column]}")
    return tokens, table


def _are_names(items: Any) -> bool:
    return getattr(items, "ndim", 1) == 1 and all(isinstance(item, str | bytes) for item in items)


def _counted(names: Any) -> dict[str, Any]:
    ordered = sorted(names) if isinstance(names, set | frozenset) else names  # a set's order differs between processes
    once = dict.fromkeys(ordered, 1)
    return once if len(once) == len(names) and set(map(type, once)) == {str} else Counter(map(_text, ordered))


def _text(name: object) -> str:
    return name.decode(errors="surrogateescape") if isinstance(name, bytes) else str(name)


def _refusal(bounds: Integers, token: int, name: str, fault: str) -> InputError:
    return InputError(
        f'{place(bounds, token)}: the feature "{shorten(name)}" {fault}. '
        "Give a text, a finite number or a vector of one length, or leave the feature out."
    )
