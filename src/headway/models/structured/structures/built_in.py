"""What the built-in structures share: inputs reach kernels, so each must have been checked by its own structure."""

import copy
from abc import abstractmethod
from typing import Any, NamedTuple, Self

from headway.models.structured.structures.base import Structure


class Prepared(NamedTuple):
    owner: Structure
    arrays: Any


class BuiltIn(Structure):
    """Its four methods take an input either as it is or as `prepare` gave it."""

    @abstractmethod
    def _encode(self, x: Any) -> Any: ...

    def prepare(self, x: Any) -> Prepared:
        return Prepared(self, self._encode(x))

    def _arrays(self, x: Any) -> Any:
        return x.arrays if isinstance(x, Prepared) and x.owner is self else self.prepare(x).arrays

    def _with(self, **fields: Any) -> Self:
        """Return a fitted copy, so that the user's own object can be used again."""
        twin = copy.copy(self)
        vars(twin).update(fields)
        return twin

    def _is_unchanged(self, original: type) -> bool:
        """Say whether a compiled search that was written for the `original` class still stands for this one."""
        names = ("joint_features", "best", "cost", "best_with_cost", "prepare", "fitted")
        return all(getattr(type(self), name) is getattr(original, name) for name in names)
