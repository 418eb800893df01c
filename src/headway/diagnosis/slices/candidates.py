"""The conditions worth trying, each as a set of bits."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np
import polars as pl

from headway.data.arrays import Array, Booleans, Floats, Integers
from headway.data.features import codes_among, distinct_values, is_free_text
from headway.data.media import is_media
from headway.diagnosis.slices.conditions import Condition, measured, words_of
from headway.systems.perceived import bare, is_perceived, traits_in

_QUANTILES = np.array([0.04, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.96])
_FEW_VALUES = 12
_MOST_VALUES = 150  # categories or words of one column; those that stand out most are kept
_MOST_CONDITIONS = 800

_Family = list[tuple[Condition, Booleans]]  # near twins, such as all the `<=` conditions of one column


@dataclass(frozen=True)
class Candidates:
    conditions: list[Condition]
    bits: Array  # (conditions, words); one bit a row
    family: Integers  # (conditions,)
    considered: int  # with those that were screened out: each was a chance for a false alarm


def pack(mask: Booleans) -> Array:
    """Return 64 rows a word, or 8 for a small table, where the rows of a word must be more alike in loss."""
    packed = np.packbits(mask)
    return (
        packed if len(mask) <= 4096 else np.concatenate([packed, np.zeros(-len(packed) % 8, np.uint8)]).view(np.uint64)
    )


def reordered(bits: Array, order: Integers) -> Array:
    return np.array([pack(np.unpackbits(words.view(np.uint8)).take(order) > 0) for words in bits])


def gather_candidates(features: pl.DataFrame, loss: Floats, fewest: int) -> Candidates:
    """Keep the conditions that at least `fewest` rows meet, and at least as many do not."""
    conditions, bits, family, considered, numbers = [], [], [], 0, count()
    high = pack(loss > loss.mean())
    for cells in features:
        families, screened = _families(cells, loss, fewest)
        considered += screened
        for members, number in zip(families, numbers, strict=False):
            for condition, mask in members:
                if fewest <= np.count_nonzero(mask) <= len(loss) - fewest:
                    conditions.append(condition)
                    bits.append(pack(mask))
                    family.append(number)
    considered += len(conditions)
    if not conditions:
        return Candidates([], np.empty((0, len(high)), high.dtype), np.empty(0, int), 0)
    matrix = np.array(bits)
    size, hits = (np.bitwise_count(words).sum(axis=1) for words in (matrix, matrix & high))
    surprise = (hits - size * np.mean(loss > loss.mean())) / np.sqrt(size * (1 - size / len(loss)))
    kept = np.sort(np.argsort(-surprise, kind="stable")[:_MOST_CONDITIONS])
    return Candidates([conditions[i] for i in kept], matrix[kept], np.array(family)[kept], considered)


def round_cuts(values: Floats, quantiles: Floats) -> Floats:
    """Return round numbers near the quantiles, or every value but the largest if there are few."""
    ordered = np.sort(values)
    ordered = ordered[~np.isnan(ordered)]
    distinct = ordered[np.diff(ordered, prepend=-np.inf) > 0]
    if len(distinct) <= max(_FEW_VALUES, len(quantiles)):
        return np.array([_short(float(low), float(high)) for low, high in pairwise(distinct)])
    at, reach = (quantiles * (len(ordered) - 1)).astype(int), max(len(ordered) // (8 * len(quantiles)), 1)
    cuts, room = ordered[at], ordered[np.minimum(at + reach, len(ordered) - 1)] - ordered[np.maximum(at - reach, 0)]
    whole = (distinct % 1 == 0).all()
    digits = [-int(np.floor(np.log10(max(r, whole)))) if r > 0 else None for r in room]
    return np.unique([cut if d is None else round(float(cut), d) for cut, d in zip(cuts, digits, strict=True)])


def _short(low: float, high: float) -> float:
    """The number with the fewest digits that parts two values. The lower one will do, if it is short."""
    if float(f"{low:.6g}") == low or low % 1 == 0:
        return low
    middles = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 13))
    return next((cut for cut in middles if low <= cut < high), low)


def _families(cells: pl.Series, loss: Floats, fewest: int) -> tuple[list[_Family], int]:
    """Return the column's conditions, and how many more were looked at and dropped."""
    families: list[_Family] = []
    if cells.has_nulls():
        missing = cells.is_null().to_numpy()
        families += [
            [(Condition(cells.name, "is missing"), missing)],
            [(Condition(cells.name, "is present"), ~missing)],
        ]
    if is_perceived(cells):
        families += [family for trait in traits_in(cells).columns for family in _ordered(cells, trait)]
    if is_media(cells := bare(cells)):
        return families, 0
    if cells.dtype.is_temporal():
        return [*families, *(f for measure in ("date", "weekday", "hour") for f in _ordered(cells, measure))], 0
    if cells.dtype != pl.String:
        return [*families, *_ordered(cells, "value")], 0

    text = is_free_text(cells)
    values, total = _standing_out(words_of(cells).list.unique() if text else cells, loss, fewest)
    if text:
        families += _ordered(cells, "words")
    present = cells.is_not_null().to_numpy()
    for value, mask in values:
        families.append([(Condition(cells.name, "contains" if text else "==", value), mask)])
        if not text and total > 2 and mask.mean() >= 0.1:
            families.append([(Condition(cells.name, "!=", value), present & ~mask)])
    return families, total - len(values)


def _ordered(cells: pl.Series, measure: str) -> Iterator[_Family]:
    values = measured(cells, measure)
    cuts = [float(cut) for cut in round_cuts(values, _QUANTILES)]
    few = len(np.unique(values[:: len(values) // 500 + 1])) <= _FEW_VALUES + 1
    levels = np.unique(values[~np.isnan(values)]) if few else values[:0]
    if 0 < len(levels) <= _FEW_VALUES:  # few numbers may be codes
        for level in levels if len(levels) == 2 else levels[1:-1]:
            yield [(Condition(cells.name, "==", float(level), measure), values == level)]
    if len(levels) != 2:
        yield [(Condition(cells.name, "<=", cut, measure), values <= cut) for cut in cuts]
        yield [(Condition(cells.name, ">", cut, measure), values > cut) for cut in cuts]


def _standing_out(cells: pl.Series, loss: Floats, fewest: int) -> tuple[list[tuple[str, Booleans]], int]:
    """Return the common values, or words of lists, with the highest loss; and how many were common."""
    rows = np.arange(len(cells))
    if cells.dtype == pl.List:
        words = pl.DataFrame({"word": cells, "row": rows}).explode("word")
        cells, rows = words["word"], words["row"].to_numpy()
    names = distinct_values(cells)
    codes = np.fmin(codes_among(cells, names), len(names)).astype(int)  # a gap has the last
    size, excess = (np.bincount(codes, by, len(names) + 1)[:-1] for by in (None, (loss - loss.mean())[rows]))
    common = np.flatnonzero(size >= fewest)
    values = []
    for code in common[np.argsort((excess / np.sqrt(size))[common].round(9), kind="stable")[::-1][:_MOST_VALUES]]:
        mask = np.zeros(len(loss), dtype=bool)
        mask[rows[codes == code]] = True
        values.append((names[code], mask))
    return values, len(common)
