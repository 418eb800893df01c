"""An order of rows that looks random but depends only on what they hold."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import polars as pl

from headway.data.arrays import Array, Floats, Integers, count_distinct
from headway.data.media import contents, is_media
from headway.data.repeats import shared_texts
from headway.data.rows import Rows
from headway.data.sentences import SHORTEST_COPY, WORD, Sentences

_PASSAGES = 40
_PLACEHOLDER = 0.08  # of the rows
_LARGEST = np.finfo(np.float32).max
MIX = np.uint64(0x9E3779B97F4A7C15)  # odd, and 2**64 over the golden ratio


def row_hashes(features: pl.DataFrame, rows: int) -> Integers:
    """Return equal hashes for rows whose features are equal, numbers to float32 precision."""
    hashes: Integers = np.zeros(rows, dtype=np.uint64)
    for column in features:
        cells = column.struct[0] if isinstance(column.dtype, pl.Struct) else column  # the rest follows from that
        if cells.dtype == pl.Float64:
            hashes = _mixed(hashes, cells.to_numpy())
        else:
            hashes = _mixed(hashes, (contents(cells) if is_media(cells) else cells).hash().to_numpy())
    return hashes


def shared_files(features: pl.DataFrame) -> Integers | None:
    """Return hashes that are equal for rows of one image or sound, whatever their other cells; None if no file recurs.

    A file that very many rows have, such as a placeholder, is no bond between them.
    """
    files = [cells for cells in features if is_media(cells)] if features.width > 1 else []
    if not files:
        return None
    cells = max(files, key=lambda cells: contents(cells).n_unique())
    hashes = row_hashes(cells.to_frame(), len(cells))
    _, file, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    binds = cells.is_not_null().to_numpy() & (counts[file] <= max(_PLACEHOLDER * len(cells), 4))
    return np.where(binds, hashes, row_hashes(features, len(cells))) if (counts[file] > 1)[binds].any() else None


def mixed_hashes(hashes: Integers, *arrays: Array) -> Integers:
    """Return hashes that are equal where these hashes and all the arrays are."""
    return reduce(_mixed, arrays, hashes)


def lots(numbers: Integers, salt: int) -> Floats:
    """Return a uniform number between 0 and 1 for each number, which depends on it and on the salt alone."""
    hashes = mixed_hashes(np.full(len(numbers), salt, dtype=np.uint64), numbers, numbers)
    return ((hashes >> np.uint64(11)) + 0.5) / 2.0**53


def sentence_hashes(sentences: Sentences, values: Array) -> Integers:
    """Return equal hashes for sentences whose tokens have the same values in the same order."""
    hashes = mixed_hashes(sentences.position.astype(np.uint64) * MIX, values, values)
    return np.add.reduceat(hashes[sentences.order], sentences.starts)


def in_content_order(rows: Rows, limit: int | None = None) -> Rows:
    """Tokens are shuffled by the sentence."""
    if rows.chain is not None and len(rows):
        sentences, inputs = Sentences.of(rows.chain), row_hashes(rows.features, len(rows))
        keys = ([sentence_hashes(sentences, values)] for values in (mixed_hashes(inputs, rows.labels), rows.prediction))
        return rows.take(sentences.rows_of(content_order(*keys))[:limit])
    # The inputs lead, so that two models of the same rows meet the same challenger.
    outputs = [rows.prediction, rows.proba, rows.weight, rows.group, rows.identity]
    order = content_order([row_hashes(rows.features, len(rows)), rows.labels], [v for v in outputs if v is not None])
    return rows.take(order[:limit])


def content_order(*keys: Sequence[Array]) -> Integers:
    """Sort rows by a hash of each key's arrays, and then shuffle them with a fixed seed."""
    start: Integers = np.zeros(len(keys[0][0]), dtype=np.uint64)
    hashes = [mixed_hashes(start, *arrays) for arrays in keys]
    if len(hashes) == 1:
        order = np.argsort(hashes[0])
    else:
        frame = pl.DataFrame(hashes, orient="col")
        order = frame.select(pl.arg_sort_by(frame.columns)).to_series().to_numpy()
    return np.random.default_rng(0).permutation(order)


def _mixed(hashes: Integers, values: Array) -> Integers:
    for column in values.T if values.ndim > 1 else [values]:
        if column.dtype.kind == "f":
            with np.errstate(over="ignore"):  # adding 0 turns -0.0 into 0.0
                column = column.astype(np.float32) + np.float32(0)
            column = np.fmin(column.clip(-_LARGEST, _LARGEST), np.float32(np.inf)).view(np.uint32)  # NaN as infinity
        hashes = (hashes ^ column.astype(np.uint64)) * MIX + MIX
        hashes ^= hashes >> np.uint64(29)
    return hashes


def independent_units(rows: Rows) -> Integers:
    """Keep groups together, and rows that repeat or share a file or a text, unless only a few are different."""
    if rows.group is not None and count_distinct(rows.group) >= 5:
        return rows.group if rows.chain is None else _with_copies(rows, Sentences.of(rows.chain))
    if rows.chain is not None:
        return passages(rows)
    if (files := shared_files(rows.features)) is not None:
        return files
    hashes = row_hashes(rows.features, len(rows))
    units = hashes if count_distinct(hashes) > 0.2 * len(rows) else np.arange(len(rows))
    if rows.features.width > 1 and (texts := shared_texts(rows.features)) is not None:
        return np.where(texts > 0, -texts, np.unique(units, return_inverse=True)[1])
    return units


def passages(rows: Rows) -> Integers:
    """Number the tokens by long runs of neighbouring sentences, or by their groups where the user named some."""
    sentences, units = Sentences.of(rows.chain), rows.units()
    if len(sentences) < 5:  # text that was never cut into sentences
        return sentences.by_row(np.arange(len(rows)) * _PASSAGES // len(rows))
    if 5 <= units.max() + 1 < len(sentences) / 2:
        return units
    runs = sentences.index * _PASSAGES // len(sentences)
    if rows.group is None or units.max() + 1 < 5:
        return runs
    _, first, unit = np.unique(_with_copies(rows, sentences)[sentences.order], return_index=True, return_inverse=True)
    return sentences.by_row(runs[sentences.order][first][unit])  # a small group, or a copy, goes where it first came


def _with_copies(rows: Rows, sentences: Sentences) -> Integers:
    """Return the groups. Where those are just the sentences, a copy joins the first of its kind."""
    assert rows.group is not None
    if WORD not in rows.features or count_distinct(rows.group) < len(sentences):
        return rows.group
    hashes = sentence_hashes(sentences, row_hashes(rows.features.select(WORD), len(rows)))
    _, first, kind = np.unique(hashes, return_index=True, return_inverse=True)
    if len(first) < 5:
        return rows.group
    leader = np.where(sentences.lengths >= SHORTEST_COPY, first[kind], np.arange(len(sentences)))
    return rows.group[sentences.firsts[leader]][sentences.index]
