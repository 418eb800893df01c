"""Tagged sentences, checked and numbered for training."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from typing import Any

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.data.distinct import distinct, in_handfuls
from headway.data.errors import InputError, counted, shorten
from headway.models.settings import sample_weights
from headway.models.structured.chains.links import count_links
from headway.models.structured.features.dicts import DictReader
from headway.models.structured.features.readers import Reader, check_total, listed, token_bounds
from headway.models.structured.features.sentences import Sentences, tally
from headway.models.structured.features.templates import TokenReader
from headway.models.structured.features.vectors import VectorReader, is_sparse
from headway.models.structured.features.words import WordReader
from headway.models.structured.state import State, require, value

type Tag = str | int | float
MOST_TAGS = 2_000  # the work at each token grows with the square of this
_READERS: dict[str, type[Reader]] = {kind.kind: kind for kind in (DictReader, TokenReader, VectorReader, WordReader)}


@dataclass(frozen=True)
class Corpus:
    """No sentence here is empty, and none has a weight of 0."""

    reader: Reader
    sentences: Sentences
    classes: list[Tag]
    tags: Integers  # (tokens,) int32
    weights: Floats  # (sentences,)

    @cached_property
    def link_counts(self) -> Floats:
        """How often each link is taken, as (tags + 2, tags)."""
        return count_links(self.tags, self.sentences.bounds, self.weights, len(self.classes))

    def totals(self, power: int) -> Floats:
        """Return the weighted sum of each feature's values to this power under each tag, as (features, tags)."""
        weights = np.repeat(self.weights, np.diff(self.sentences.bounds))
        totals = np.zeros((self.reader.size, len(self.classes)))
        tally(self.sentences, self.tags, weights, power, totals)
        return totals


def gather(
    sentences: Any,
    tags: Any,
    sample_weight: Any = None,
    *,
    reader: Reader | None = None,
    classes: Sequence[Tag] = (),
    zeros: bool = False,
    for_tokens: type[Reader] = TokenReader,
) -> Corpus:
    """A `reader` and `classes` from earlier training keep their numbers."""
    sentences = listed(sentences)
    tags = checked_tags(sentences, tags)
    weights, lengths = sample_weights(sample_weight, len(tags)), np.diff(token_bounds(tags, "tags"))
    used = (lengths > 0) & (weights > 0)
    if not used.any():
        raise InputError("There is nothing to learn from: no sentence has both a token and a weight above 0.")
    if not used.all():  # they are emptied and not removed, so that errors still name the right sentence
        sentences = [sentence if keep else [] for sentence, keep in zip(sentences, used, strict=True)]
    all_classes, numbers = number_tags(chain.from_iterable(compress(tags, used)), classes)
    reader, read = (reader or _reader_for(sentences[used.argmax()], for_tokens)).learn(sentences, zeros)
    check_total(read.bounds, len(numbers))
    return Corpus(reader, read._replace(bounds=read.bounds[np.append(True, used)]), all_classes, numbers, weights[used])


def checked_tags(sentences: list[Any], tags: Any) -> list[Any]:
    """Return the tags as a list, having made sure that there is one for each token."""
    tags = listed(tags, "tags")
    if len(sentences) != len(tags):
        raise InputError(f"There are {counted(len(sentences), 'sentence')}, but tags for {len(tags):,}.")
    lengths = [sentence.shape[0] if hasattr(sentence, "shape") else len(sentence) for sentence in sentences]
    if lengths != list(map(len, tags)):
        n = next(n for n, length in enumerate(lengths) if length != len(tags[n]))
        raise InputError(f"sentences[{n}] has {counted(lengths[n], 'token')}, but {counted(len(tags[n]), 'tag')}.")
    return tags


def number_tags(tags: Iterable[Any], known: Sequence[Tag] = ()) -> tuple[list[Tag], Integers]:
    """Return the known classes followed by the new ones in order, and each tag's place among them."""
    try:
        numbers, met = distinct(in_handfuls(tags))
    except TypeError as error:
        raise InputError(f"A tag must be a text or a number ({error}).") from None
    plain = [tag.item() if isinstance(tag, np.generic) else tag for tag in met]
    for tag in plain:
        if not _is_tag(tag):
            raise InputError(f"A tag is {shorten(repr(tag))}, but must be a text or a finite number.")
    classes = [*known, *sorted(set(plain) - set(known), key=lambda tag: (isinstance(tag, str), tag))]
    if len(classes) > MOST_TAGS:
        raise InputError(f"There are {len(classes):,} different tags. The limit is {MOST_TAGS:,}. Are they the words?")
    places = {tag: n for n, tag in enumerate(classes)}
    return classes, np.array([places[tag] for tag in plain], np.int32)[numbers]


def stored_classes(state: State) -> list[Tag]:
    classes = value(state, "classes", list)
    are_sound = all(map(_is_tag, classes)) and 0 < len(set(classes)) == len(classes) <= MOST_TAGS
    require(are_sound, "classes is not a list of distinct tags")
    return list(classes)


def stored_reader(state: State) -> Reader:
    require(value(state, "reader", str) in _READERS, "its kind of input is unknown")
    return _READERS[state["reader"]].from_state(state)


def _is_tag(tag: object) -> bool:
    return isinstance(tag, str | int) or (isinstance(tag, float) and math.isfinite(tag))


def _reader_for(sentence: Any, for_tokens: type[Reader]) -> Reader:
    if is_sparse(sentence) or hasattr(sentence, "columns"):
        return VectorReader()
    token = next(iter(sentence))
    if isinstance(token, str):
        return for_tokens()
    if not hasattr(token, "__len__"):
        raise InputError(
            f"A token is {shorten(repr(token))}, but must be a text, a dict of features or a vector. "
            "Turn the numbers of words into texts, and put a lone measurement in a list."
        )
    has_names = isinstance(token, Mapping) or all(isinstance(item, str | bytes) for item in token)
    return DictReader() if has_names else VectorReader()
