"""Which columns differ between two sets of rows?"""

import numpy as np
import polars as pl
from scipy.special import chdtrc

from headway.data.arrays import Integers
from headway.data.errors import shorten
from headway.data.features import as_numbers, is_free_text
from headway.data.media import is_media
from headway.data.rows import Rows
from headway.diagnosis.mismatch.content_drift import gist_difference, in_words
from headway.diagnosis.result import Move
from headway.metrics.units import show
from headway.systems.perceived import is_perceived, traits_in

EMPTY = "empty throughout"
_SAMPLE = 20_000
_FALSE_ALARMS = 0.005
_SMALLEST = 0.03
_CATEGORIES = 30


def moved_columns(source: Rows, target: Rows) -> list[Move]:
    """Return the columns that clearly differ, most changed first."""
    source, target = source.head(_SAMPLE), target.head(_SAMPLE)
    moves, worth = list[Move](), (_independent_share(source), _independent_share(target))
    for before, after in zip(source.features, target.features, strict=True):
        if is_perceived(before) or is_media(before):
            moves += filter(None, [_moved_content(before, after, worth, _FALSE_ALARMS / source.features.width)])
            continue
        text = is_free_text(before)
        if text:
            before, after = (cells.str.count_matches(r"\S+").cast(pl.Float64) for cells in (before, after))
        size, chance = _difference(*_binned(before, after), worth)
        if size >= _SMALLEST and chance < _FALSE_ALARMS / source.features.width:
            moves.append(Move(before.name, size, _change(before, after) + " words" * text))
    return sorted(moves, key=lambda move: -move.size)


def _moved_content(before: pl.Series, after: pl.Series, worth: tuple[float, float], level: float) -> Move | None:
    """The traits share half of the false alarms. The embedding and the missing cells share the rest."""
    gaps = [cells.is_null().to_numpy().astype(int) for cells in (before, after)]
    lost, chance = _difference(gaps[0], gaps[1], worth)
    missing = Move(before.name, lost, _missing(before, after)) if lost >= _SMALLEST and chance < level / 4 else None
    if not (is_perceived(before) and before.count() and after.count()):
        return missing
    traits = [traits_in(cells.drop_nulls()) for cells in (before, after)]
    tests = {ours.name: _difference(*_binned(ours, theirs), worth) for ours, theirs in zip(*traits, strict=True)}
    sizes = {name: size for name, (size, p) in tests.items() if size >= _SMALLEST and p < level / 2 / len(tests)}
    size, chance = gist_difference(before, after, worth)
    size = max([size * (chance < level / 4), *sizes.values()])
    return in_words(before, after, size, sizes) if size >= max(_SMALLEST, missing.size if missing else 0) else missing


def shares_differ(source: Rows, target: Rows, before: Integers, after: Integers) -> bool:
    """Tell whether two sets of codes, one for each row, clearly differ in their shares."""
    size, chance = _difference(before, after, (_independent_share(source), _independent_share(target)))
    return size >= _SMALLEST and chance < _FALSE_ALARMS


def _independent_share(rows: Rows) -> float:
    """What a row is worth if a column is constant within each group, which is the cautious view."""
    return 1.0 if rows.group is None else len(rows) / float((np.bincount(rows.units()) ** 2).sum())


def _binned(before: pl.Series, after: pl.Series) -> tuple[Integers, Integers]:
    """Code 0 is missing. Numbers fall between deciles, and a common value has a bin to itself."""
    both = pl.concat([before, after])
    if both.dtype == pl.String:
        counts = both.drop_nulls().alias("value").value_counts().sort("count", "value", descending=True)
        common = counts.filter(pl.col("count") >= 10)["value"].head(_CATEGORIES).to_list()
        codes = both.replace_strict(common, range(2, len(common) + 2), default=1, return_dtype=pl.Int64).to_numpy()
    else:
        values = as_numbers(both).to_numpy()
        ordered = np.sort(values[~np.isnan(values)])
        edges = ordered[np.arange(1, 10) * len(ordered) // 10] if len(ordered) else ordered
        repeated = edges[1:][np.diff(edges) == 0]
        codes = 1 + np.searchsorted(np.union1d(edges, np.nextafter(repeated, -np.inf)), values)
    codes = np.where(both.is_null().to_numpy(), 0, codes)
    return codes[: len(before)], codes[len(before) :]


def _difference(before: Integers, after: Integers, worth: tuple[float, float]) -> tuple[float, float]:
    """Return the total variation distance, and the chance of one so large by a chi-squared test."""
    bins = max(before.max(), after.max()) + 1
    counts = np.array([np.bincount(before, minlength=bins) * worth[0], np.bincount(after, minlength=bins) * worth[1]])
    totals = counts.sum(axis=1, keepdims=True)
    size = float(np.abs(np.subtract(*counts / totals)).sum() / 2)
    expected = (totals * counts.sum(axis=0) / totals.sum())[:, counts.any(axis=0)]
    # The 0.5 keeps a bin of one or two rows from deciding the test.
    statistic = ((counts[:, counts.any(axis=0)] - expected) ** 2 / (expected + 0.5)).sum()
    return size, float(chdtrc(max(expected.shape[1] - 1, 1), statistic))


def _missing(before: pl.Series, after: pl.Series) -> str:
    was, now = (cells.null_count() / len(cells) for cells in (before, after))
    return EMPTY if now == 1 else f"empty cells went from {was:.0%} to {now:.0%}"


def _change(before: pl.Series, after: pl.Series) -> str:
    missing = [cells.null_count() / len(cells) for cells in (before, after)]
    if abs(missing[1] - missing[0]) > 0.05 or 1 in missing:
        return _missing(before, after)
    if before.dtype == pl.String:
        old, new = (
            dict(cells.drop_nulls().alias("v").value_counts(normalize=True).rows()) for cells in (before, after)
        )
        value = max(sorted(new), key=lambda value: new[value] - old.get(value, 0))
        return f'"{shorten(value, 24)}" went from {old.get(value, 0):.0%} of rows to {new[value]:.0%}'
    if before.dtype.is_temporal():
        return f"the median went from {before.median()!s:.10} to {after.median()!s:.10}"
    ours, theirs = (cells.drop_nulls().to_numpy() for cells in (before, after))
    if np.ptp(theirs) == 0:
        return f"it went from a mean of {show(ours.mean(), False)} to always {theirs[0]:g}"
    means, spreads = (float(ours.mean()), float(theirs.mean())), (float(ours.std()), float(theirs.std()))
    name, (was, now) = ("mean", means) if np.ptp(means) >= np.ptp(spreads) else ("spread", spreads)
    return f"the {name} went from {show(was, False)} to {show(now, False)}"
