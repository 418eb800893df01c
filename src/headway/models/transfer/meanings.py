"""Classes that are known by their names, descriptions or attributes."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from headway.data.arrays import Array, Floats, Integers
from headway.data.errors import InputError, listing, shorten
from headway.models.settings import NONE, Rule
from headway.models.transfer.prototypes import in_words
from headway.models.transfer.rows import as_array

Embed = Callable[[list[Any]], Any]
EMBED = Rule(callable, "a function from a list of texts to a matrix, such as headway.embed") | NONE


def class_vectors(classes: Any, embed: Embed | None) -> tuple[Array, Floats]:
    """Return the classes, sorted, and a vector for each.

    `classes` is a list of names, or a dict from each class to its description or to its attributes.
    """
    if not isinstance(classes, Mapping):
        if isinstance(classes, str) or not isinstance(classes, Iterable):
            raise InputError("classes must be a list of names, or a dict from each class to a text or to attributes.")
        classes = {name: in_words(str(name)) for name in classes}
    if len(classes) < 2 or len({isinstance(name, str) for name in classes}) > 1:
        raise InputError("At least two classes are needed, and they must be all text or all numbers.")
    names = sorted(classes)
    meanings = [as_array(classes[name]) for name in names]
    if any(isinstance(meaning, str) for meaning in meanings):
        if embed is None:
            raise InputError("Classes that are given in words need embed=headway.embed, or an encoder of your own.")
        meanings = as_array(embed(meanings))
    try:
        vectors = np.array(meanings, np.float32)
    except TypeError, ValueError:
        vectors = np.zeros(0, np.float32)
    if vectors.ndim != 2 or len(vectors) != len(names) or not vectors.size:
        raise InputError("Each class's attributes must be a list of numbers, and all of one length.")
    if lacking := [name for name, vector in zip(names, vectors, strict=True) if not np.isfinite(vector).all()]:
        raise InputError(f"The vector of {listing(lacking)} is not finite. Is a description empty?")
    return np.array(names), vectors


def embedded(X: Any, embed: Embed | None) -> Any:
    """Return texts as rows of numbers, and anything else as it is."""
    if getattr(X, "ndim", 1) != 1 or hasattr(X, "columns") or isinstance(X, str) or not isinstance(X, Iterable):
        return X
    cells = list(X)
    if not any(isinstance(cell, str) for cell in cells):
        return X
    if embed is None:
        raise InputError("X holds text, which needs embed=headway.embed, or an encoder of your own.")
    return embed(cells)


def places_in(classes: Array, y: Array) -> Integers:
    places = {name: place for place, name in enumerate(classes.tolist())}
    for label in np.unique(y).tolist():
        if label not in places:
            raise InputError(f"y has the class {shorten(repr(label))}, which is not in classes. Add it there.")
    return np.array([places[label] for label in y.tolist()], np.intp)
