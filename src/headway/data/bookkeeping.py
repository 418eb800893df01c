"""Columns that describe the table or the outcome rather than the input, and so are no features."""

import re
from functools import partial

import numpy as np
import polars as pl

from headway.data.arrays import Array, Floats, Integers
from headway.data.features import codes_among, distinct_values, is_free_text
from headway.data.header import key
from headway.data.media import is_media
from headway.data.rows import Rows
from headway.data.tasks.base import Task

_INDEX = re.compile(r"unnamed:_\d+(\.\d+)?|_index_level_\d+_|level_0|index|idx|row(_?(id|no|nr|num|number|index))?|#")
_ID = re.compile(r"(.*_)?(id|uuid|guid|key|no|nr|number)")
_OUTCOME = re.compile(
    r"(is_|was_)?(correct|incorrect|wrong|right_answer|misclassified|error)|(row_|log_?)?loss|residuals?"
    r"|(abs|absolute|sq|squared)_(err|error|residual)|nll|cross_entropy"
)
_OUTPUT = re.compile(r"confidence|max_proba?|logits?(_.+)?|(y_)?(pred|prediction|predicted|proba)(_.+)?|y_score")
_ENOUGH = 20
AN_ID, A_ROW_NUMBER = "an id", "a row number"


def row_naming(cells: pl.Series, splits: Integers, thinning: float = 1.0) -> str | None:
    """Return why a column merely names its rows, or None if it may be a feature. Each may stand for `thinning`."""
    name = key(cells.name)
    if name.startswith("unnamed:_") and cells.count() == 0:
        return "empty"
    if cells.dtype.is_temporal() or cells.has_nulls():
        return None
    if cells.dtype != pl.String and any((part.to_numpy() % 1).any() for part in (cells.head(50), cells)):
        return None
    if cells.head(5000).n_unique() < min(len(cells), 5000) / 5:
        return None
    parts = [cells.filter(pl.Series(splits == split)) for split in np.unique(splits)]
    unique = sum(part.n_unique() for part in parts) / len(cells)
    if _INDEX.fullmatch(name) and unique > 0.5:
        return A_ROW_NUMBER
    if unique < 1 - 0.1 / thinning or len(cells) < _ENOUGH:
        return None
    if cells.dtype == pl.String:
        return None if is_free_text(cells) else AN_ID
    if _ID.fullmatch(name) or re.search(r"[a-z](Id|ID)$", cells.name):
        return AN_ID
    spans = sorted((part.to_numpy().min(), part.to_numpy().max(), len(part)) for part in parts)
    dense = all(high - low < 1.1 * len(cells) * thinning for low, high, _ in spans)
    apart = len(spans) > 1 and all(spans[i][1] < spans[i + 1][0] for i in range(len(spans) - 1))
    return A_ROW_NUMBER if unique > 1 - 0.01 / thinning and (dense or apart) else None


def derived_columns(task: Task, rows: Rows) -> dict[str, str]:
    """Return the columns that were computed from the model's outputs, by their names or their values."""
    loss = task.row_loss(rows)
    outcomes = [loss]
    if rows.labels.ndim == 1 and not task.class_names:
        outcomes.append(rows.labels - rows.prediction)
    elif rows.labels.ndim == 1 and rows.proba is not None:
        outcomes.append(rows.proba[np.arange(len(rows)), rows.labels])
    label = rows.labels.reshape(len(rows), -1)[:, 0]
    # Under a model that always says the same, the outcome is the label, and a good feature follows it too.
    outcomes = [outcome for outcome in outcomes if not follows(label, outcome)]

    found = {}
    for cells in rows.features:
        if is_media(cells):
            continue
        if _OUTCOME.fullmatch(key(cells.name)):
            found[cells.name] = "computed from the outcome"
        elif _OUTPUT.fullmatch(key(cells.name)):
            found[cells.name] = "an output of a model"
        elif any(map(partial(_is_function_of, ordinals(cells)), outcomes)):
            found[cells.name] = "computed from the outcome"
    return found


def ordinals(cells: pl.Series) -> Floats:
    """Return numbers that sort as the cells do, with minus infinity for a gap."""
    if cells.dtype == pl.String:
        return np.fmax(codes_among(cells, distinct_values(cells)), -np.inf)
    return np.fmax((cells if cells.dtype == pl.Float64 else cells.rank("dense").cast(pl.Float64)).to_numpy(), -np.inf)


def _is_function_of(values: Floats, outcome: Floats) -> bool:
    is_right, is_wrong = outcome == 0, outcome == 1
    if not (is_right | is_wrong).all():
        return follows(values, outcome)
    right, wrong = values[is_right], values[is_wrong]
    if min(len(right), len(wrong)) < _ENOUGH / 2:
        return False
    if right.max() < wrong.min() or wrong.max() < right.min():
        return True
    filled = values[values > -np.inf]  # TP, FP, TN, FN
    return all(len(set(part.tolist())) <= 4 for part in (filled[:20], filled)) and not np.isin(right, wrong).any()


def follows(one: Array, other: Array) -> bool:
    """Tell whether two columns put the rows in the same order, or in opposite orders. The rows must be shuffled."""
    # A glance settles most columns: at this correlation, at most one pair of rows in twenty is out of order.
    count = min(len(one) // 2, 400)
    ups, downs = ([than(v[:count], v[count : 2 * count]) for v in (one, other)] for than in (np.greater, np.less))
    along, against = (np.count_nonzero(ups[0] & a[1] | downs[0] & b[1]) for a, b in ((ups, downs), (downs, ups)))
    if min(along, against) > 60:
        return False
    ranks = [pl.Series(values).fill_nan(None).rank().fill_null(0).to_numpy() for values in (one * 1.0, other * 1.0)]
    if len(one) < _ENOUGH or min(rank.std() for rank in ranks) == 0:
        return False
    return bool(abs(np.corrcoef(ranks)[0, 1]) > 0.995)
