"""The spans that chunk tags such as `B-PER` mark, by the rules of conlleval."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from headway.data.arrays import Booleans, Integers

OUTSIDE = "O"
OTHER_ENDS = "(other ends)"  # what a span is taken for if only its type is right
_CHUNK_TAG = re.compile(r"([BIMELSU])(?:[-_](.+))?")
_MOST = 0.9  # of the tags that are not O: a few may be slips of the pen


@dataclass(frozen=True)
class Spans:
    """Places are in reading order, and `last` is inside the span."""

    first: Integers
    last: Integers
    kind: Integers  # index into the scheme's types

    def are_among(self, others: Spans) -> Booleans:
        """Mark those that the others have too, with the same ends and the same type."""
        if not len(others.first):
            return np.zeros(len(self.first), dtype=bool)
        twin = np.searchsorted(others.first, self.first).clip(max=len(others.first) - 1)
        return (others.first[twin] == self.first) & (others.last[twin] == self.last) & (others.kind[twin] == self.kind)


@dataclass(frozen=True)
class Scheme:
    """What each tag says of its span. It covers IOB1, IOB2, IOE, IOBES, BILOU and BMES alike."""

    types: tuple[str, ...]
    kind: Integers  # of each tag; -1 for O, and for whatever is no chunk tag
    opens: Booleans  # B, S and U
    closes: Booleans  # E, L, S and U

    @staticmethod
    def of(tags: Sequence[str]) -> Scheme:
        matches = [_CHUNK_TAG.fullmatch(tag) for tag in tags]
        names = [match and (match[2] or "span") for match in matches]
        types = tuple(sorted(set(filter(None, names))))
        opens, closes = (np.array([m is not None and m[1] in marks for m in matches]) for marks in ("BSU", "ELSU"))
        return Scheme(types, np.array([types.index(name) if name else -1 for name in names], np.int16), opens, closes)

    def spans(self, tags: Integers, starts: Booleans) -> Spans:
        """`starts` marks the first token of each sentence. An `I-X` that continues nothing opens a span."""
        kind = self.kind[tags]
        border = starts | self.opens[tags]
        border[1:] |= self.closes[tags[:-1]] | (kind[1:] != kind[:-1])
        inside = kind >= 0
        first = np.flatnonzero(border & inside)
        return Spans(first, np.flatnonzero(np.append(border[1:], True) & inside), kind[first].astype(int))


def are_chunk_tags(tags: Sequence[str], counts: Integers) -> bool:
    """Tell `B-PER` and `O` from `NOUN` and `VERB`. `counts` is how often each tag is given."""
    others = np.array([tag != OUTSIDE for tag in tags], dtype=bool)
    chunks = counts[Scheme.of(tags).kind >= 0].sum()
    # Single letters may be just that, unless there is a B to open a span.
    given = [tag for tag, count in zip(tags, counts, strict=True) if count and _CHUNK_TAG.fullmatch(tag)]
    return bool(chunks >= _MOST * counts[others].sum()) and any(len(tag) > 1 or tag == "B" for tag in given)
