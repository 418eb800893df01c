"""The slices that a task always asks about, such as a tagger's unseen words, whatever the search finds."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from headway.diagnosis.slices.candidates import round_cuts
from headway.diagnosis.slices.conditions import Condition, all_met
from headway.diagnosis.slices.finder import Losses, described
from headway.diagnosis.slices.polish import FEWEST
from headway.diagnosis.slices.slice import Slice

_MOST = 6  # values of one column
_ALIKE = 0.6  # the share of their rows that two slices have in common


def standing_slices(traits: pl.DataFrame, inputs: list[str], losses: Losses) -> list[Slice]:
    """Return those that are clearly worse than the rest, the dearest of each column before any other.

    Only a slice of the `inputs` is called broken or hard: no confidence can foretell what picking by label selects.
    """
    ranked: list[tuple[int, Slice]] = []
    for cells in traits:
        own = losses if cells.name in inputs else replace(losses, expected=None, rival=None)
        masks = ((condition, condition.mask(traits)) for condition in _conditions(cells))
        found = [described((condition,), rows, own) for condition, rows in masks if rows.sum() >= FEWEST]
        ranked += enumerate(sorted(filter(None, found), key=lambda one: -one.gain)[:_MOST])
    return [one for _, one in sorted(ranked, key=lambda pair: (pair[0] > 0, -pair[1].gain))]


def is_new(found: Slice, standing: list[Slice], traits: pl.DataFrame) -> bool:
    """Tell whether a slice from the search says more than the standing ones do."""
    columns = {condition.column for condition in found.conditions}
    for other in standing:
        ours, theirs = (all_met(one.conditions, traits) for one in (found, other))
        if columns == {other.conditions[0].column} or (ours & theirs).sum() > _ALIKE * (ours | theirs).sum():
            return False
    return True


def _conditions(cells: pl.Series) -> Iterator[Condition]:
    """Each value of a column of text, or the lowest and the highest tenth of numbers."""
    if cells.dtype == pl.String:
        yield from (Condition(cells.name, "==", value) for value in cells.drop_nulls().unique().sort())
    elif len(cuts := round_cuts(cells.to_numpy(), np.array([0.1, 0.9]))):
        yield from (Condition(cells.name, "<=", float(cuts[0])), Condition(cells.name, ">", float(cuts[-1])))
