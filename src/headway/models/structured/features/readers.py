"""What every kind of sentence is read by."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar, Self

from headway.data.arrays import Integers
from headway.data.errors import InputError, shorten
from headway.models.structured.features.sentences import Sentences, bounds_of, place
from headway.models.structured.features.vocabulary import Vocabulary
from headway.models.structured.state import State


class Reader(ABC):
    """Turns one kind of sentence into numbered features. Once a model holds a reader, it never changes."""

    kind: ClassVar[str]  # part of the stored format

    @property
    @abstractmethod
    def size(self) -> int:
        """How many features there are."""

    @abstractmethod
    def read(self, sentences: list[Any]) -> Sentences:
        """Features that were never learnt are left out."""

    @abstractmethod
    def learn(self, sentences: list[Any], zeros: bool = False) -> tuple[Self, Sentences]:
        """Return a reader that also knows these features. With `zeros`, one that is written down as 0 is kept."""

    @abstractmethod
    def names(self, features: Integers) -> list[str]: ...

    @abstractmethod
    def to_state(self) -> State: ...

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self: ...


class NamedReader(Reader):
    """A reader whose features are in a vocabulary."""

    def __init__(self, vocabulary: Vocabulary | None = None) -> None:
        self.vocabulary = vocabulary or Vocabulary()

    @abstractmethod
    def _read(self, sentences: list[Any], grow: bool, zeros: bool) -> Sentences: ...

    @property
    def size(self) -> int:
        return self.vocabulary.features.size

    def read(self, sentences: list[Any]) -> Sentences:
        return self._read(sentences, grow=False, zeros=False)

    def learn(self, sentences: list[Any], zeros: bool = False) -> tuple[Self, Sentences]:
        wider = copy.copy(self)
        wider.vocabulary = self.vocabulary.copy()
        return wider, wider._read(sentences, grow=True, zeros=zeros)

    def names(self, features: Integers) -> list[str]:
        return self.vocabulary.names(features)

    def to_state(self) -> State:
        return self.vocabulary.to_state()

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Vocabulary.from_state(state))


def listed(sentences: Any, name: str = "sentences") -> list[Any]:
    """Return the sentences as a list, having made sure that each is a sequence of tokens and not a token itself."""
    if isinstance(sentences, str | bytes | dict) or not isinstance(sentences, Iterable):
        raise InputError(f"{name} must be a list with an item for each sentence, not {type(sentences).__name__}.")
    items = list(sentences)
    for kind in set(map(type, items)):
        if issubclass(kind, str | bytes | dict | set) or not (hasattr(kind, "__len__") or hasattr(kind, "tocsr")):
            n = list(map(type, items)).index(kind)
            raise InputError(
                f"{name}[{n}] is {shorten(repr(items[n]))}, but must be a list with an item for each token. "
                "Split text into tokens, and put a lone sentence in a list."
            )
    return items


def token_bounds(sentences: list[Any], name: str = "sentences") -> Integers:
    """Return where each sentence begins. Tables are refused, since looping over one does not give its rows."""
    for kind in set(map(type, sentences)):
        if hasattr(kind, "columns") or hasattr(kind, "tocsr"):
            raise InputError(
                f"{name} holds a {kind.__name__}, where this model takes a list with an item for each token."
            )
    return bounds_of(sentences)


def check_total(bounds: Integers, items: int) -> None:
    if items != bounds[-1]:
        raise InputError(f"The sentences' lengths come to {bounds[-1]:,}, but they hold {items:,} items. Give lists.")


def wrong_token(bounds: Integers, position: int, token: object, wanted: str) -> InputError:
    return InputError(f"{place(bounds, position)} is {shorten(repr(token))}, but this model takes {wanted}.")
