"""A token's sentence, with its spans marked, for the page and for the export."""

from typing import Any

import numpy as np
import polars as pl

from headway.data.arrays import Integers
from headway.data.dataset import positions
from headway.data.rows import Rows
from headway.data.sentences import WORD
from headway.data.tasks.tagging import Tagging

_REACH = 60  # tokens on either side


def around(rows: Rows, number: int) -> Rows:
    """Return the sentence of the row with this number, in reading order; of a very long one, the part nearby."""
    assert rows.chain is not None and rows.origin is not None
    own = rows.chain[rows.origin == number][0]
    near = np.flatnonzero(np.abs(rows.chain - own) <= _REACH)
    near = near[np.argsort(rows.chain[near])]
    sentence = rows.chain[near] - np.arange(len(near))  # steady until a gap
    return rows.take(near[sentence == sentence[rows.chain[near] == own]])


def words_of(sentence: Rows) -> list[str]:
    """Predictions that came without words are shown by their places."""
    return (
        sentence.features[WORD].to_list() if WORD in sentence.features else [f"[{n + 1}]" for n in range(len(sentence))]
    )


def in_context(rows: Rows, numbers: Integers) -> pl.Series:
    """Write the sentence of each of these rows, with the token itself in double brackets."""
    texts = []
    for number in numbers.tolist():
        sentence = around(rows, number)
        pairs = zip(words_of(sentence), np.asarray(sentence.origin), strict=True)
        texts.append(" ".join(f"[[{word}]]" if own == number else word for word, own in pairs))
    return pl.Series("context", texts, pl.String)


def shown(task: Tagging, sentence: Rows, number: int, versions: dict[str, Integers]) -> dict[str, Any]:
    """`versions` gives the tags of the sentence by a title. A part that the first and the last disagree on is `odd`."""
    parts = {title: _parts(task, tags) for title, tags in versions.items()}
    agreed = set.intersection(*map(set, parts.values()))
    return {
        "words": words_of(sentence),
        "own": int(positions(np.array([number]), np.asarray(sentence.origin))[0]),
        "lines": [
            {
                "title": title,
                "parts": [
                    dict(zip(("first", "last", "name"), part, strict=True), odd=part not in agreed) for part in own
                ],
            }
            for title, own in parts.items()
        ],
    }


def _parts(task: Tagging, tags: Integers) -> list[tuple[int, int, str]]:
    """The spans; or where tags mark none, each token with its tag."""
    if not task.chunked:
        return [(place, place, task.classes[tag]) for place, tag in enumerate(tags.tolist())]
    spans = task.scheme.spans(tags, np.arange(len(tags)) == 0)
    return list(zip(spans.first.tolist(), spans.last.tolist(), [task.scheme.types[k] for k in spans.kind], strict=True))
