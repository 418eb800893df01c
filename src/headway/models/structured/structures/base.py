"""The one abstraction that every learner works with."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from headway.data.arrays import Floats, Integers, sums
from headway.data.errors import InputError, counted
from headway.models.settings import check_count, check_number, sample_weights
from headway.models.structured.features.vectors import is_sparse
from headway.models.structured.learners.examples import Examples, Parts, Violation
from headway.models.structured.state import LARGEST, State


class Structure(ABC):
    """A kind of output. An output `y` for an input `x` has the score `weights · joint_features(x, y)`.

    A subclass sets `size` and writes the four abstract methods. The rest are for speed and convenience.
    """

    size: int  # how many weights there are

    @abstractmethod
    def joint_features(self, x: Any, y: Any) -> Any:
        """Return `size` numbers, as an array, a sparse row, a dict by index, or a tuple of indices and values."""

    @abstractmethod
    def best(self, x: Any, weights: Floats) -> Any:
        """Return the output with the highest score."""

    @abstractmethod
    def cost(self, y: Any, guess: Any) -> float:
        """Return how bad it is to answer `guess` when `y` is right: 0 if they are the same, and never less."""

    @abstractmethod
    def best_with_cost(self, x: Any, y: Any, weights: Floats) -> Any:
        """Return the output with the highest sum of its score and its cost."""

    def prepare(self, x: Any) -> Any:
        """Return an input as the four methods take it. This is done once for each input."""
        return x

    def fitted(self, inputs: list[Any], outputs: list[Any]) -> Self:
        """Return the structure as it should be for this data, such as a copy that knows its size."""
        return self

    def examples(self, inputs: Any, outputs: Any, sample_weight: Any) -> tuple[Self, Examples]:
        """Return the fitted structure, and the training data as learners take it."""
        inputs, outputs = paired(inputs, outputs)
        weights = sample_weights(sample_weight, len(outputs))
        fitted, used = self.fitted(inputs, outputs), np.flatnonzero(weights)
        size = check_count(f"{type(self).__name__}.size", getattr(fitted, "size", None))
        pairs = list(zip(fitted.prepare_all(inputs), outputs, strict=True))
        return fitted, Examples(_Searches(fitted, [pairs[n] for n in used]), Parts.of_none(size), weights[used])

    def checked(self, weights: Floats) -> Floats:
        """Return the weights as kernels take them, and so that no search can change them."""
        view = np.require(weights, np.float64, ["C", "A", "E"]).view()
        if view.shape != (self.size,):
            raise InputError(f"This structure takes {self.size:,} weights, not an array of the shape {view.shape}.")
        view.flags.writeable = False
        return view

    def prepare_all(self, inputs: Any) -> Iterator[Any]:
        for n, x in enumerate(inputs):
            try:
                yield self.prepare(x)
            except InputError as error:
                raise InputError(f"X[{n}]: {error}") from None

    def predict(self, inputs: Any, weights: Floats) -> Any:
        return [self.best(x, self.checked(weights)) for x in self.prepare_all(inputs)]

    def accuracy(self, outputs: list[Any], guesses: list[Any]) -> float:
        """Return what `score` gives. Unless a structure knows better, it is the share of answers that cost nothing."""
        return float(np.mean([self.cost(y, guess) == 0 for y, guess in zip(outputs, guesses, strict=True)]))

    def to_state(self) -> State:
        """Return what `fitted` found, as JSON values and arrays, to be saved with the weights."""
        return {}

    def restored(self, state: State) -> Self:
        """Return the fitted structure that `to_state` described."""
        return self


def paired(inputs: Any, outputs: Any) -> tuple[list[Any], list[Any]]:
    inputs, outputs = list(inputs), list(outputs)
    if len(inputs) != len(outputs) or not outputs:
        raise InputError(f"There are {counted(len(inputs), 'input')} and {counted(len(outputs), 'output')}.")
    return inputs, outputs


class _Searches:
    """Finds violations by calling a structure's four methods, and checks what they give."""

    def __init__(self, structure: Structure, pairs: list[tuple[Any, Any]]) -> None:
        self._structure, self._pairs = structure, pairs

    def __call__(self, example: int, weights: Floats, with_cost: bool) -> Violation:
        structure, (x, y) = self._structure, self._pairs[example]
        weights = structure.checked(weights)
        guess = structure.best_with_cost(x, y, weights) if with_cost else structure.best(x, weights)
        cost = check_number(f"What {type(structure).__name__}.cost returns", structure.cost(y, guess))
        (right, gains), (wrong, losses) = self._features(x, y), self._features(x, guess)
        terms, places = np.unique(np.concatenate([right, wrong]), return_inverse=True)
        amounts = sums(places, np.concatenate([gains, -losses]), len(terms))
        return terms[amounts != 0], amounts[amounts != 0], cost

    def _features(self, x: Any, y: Any) -> tuple[Integers, Floats]:
        found, size = self._structure.joint_features(x, y), self._structure.size
        name = f"{type(self._structure).__name__}.joint_features"
        if isinstance(found, Mapping):
            found = list(found), list(found.values())
        elif is_sparse(found) and math.prod(found.shape) == size:
            row = found.reshape(1, size).tocoo()
            found = row.col, row.data
        if not (isinstance(found, tuple) and len(found) == 2 and np.ndim(found[0]) == 1):
            dense = np.asarray(found).ravel()
            if len(dense) != size:
                raise InputError(f"{name} must return {size:,} numbers, which is the structure's size.")
            found = np.flatnonzero(dense), dense[dense != 0]
        indices, values = np.asarray(found[0]), np.asarray(found[1], np.float64)
        are_places = not len(indices) or (indices.dtype.kind in "iu" and 0 <= indices.min() <= indices.max() < size)
        if not are_places or indices.shape != values.shape:
            raise InputError(f"{name} must return one value for each index, and whole indices from 0 to {size - 1:,}.")
        if not (np.abs(values) <= LARGEST).all():
            raise InputError(f"{name} returned {values[~(np.abs(values) <= LARGEST)][0]}. Features must be finite.")
        return indices.astype(np.int64), values
