"""What each changed column costs, with the challenger standing in for the user's model."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from headway.data.rows import Rows
from headway.diagnosis.case import Case
from headway.metrics.estimate import Estimate
from headway.systems.quick import QuickModel

MOST_COLUMNS = 10
_SAMPLE = 1500


def column_costs(
    case: Case, model: QuickModel, source: Rows, target: Rows, columns: Sequence[str]
) -> dict[str, Estimate]:
    """Return how much less each column helps on the target rows than on the source's.

    A column's help is what is lost when its values are replaced by those of random source rows. One that is
    shifted, lost or noisy in the target helps less there, or even harms.
    """
    rng = np.random.default_rng(0)
    sides = [model.answer(rows.head(_SAMPLE)) for rows in (source, target)]

    def help_of(column: str, rows: Rows) -> Estimate:
        drawn = source.features[column].gather(rng.integers(len(source), size=len(rows)))
        return case.scorer.excess(model.answer(rows, rows.features.with_columns(drawn)), rows)

    return {column: help_of(column, sides[0]) - help_of(column, sides[1]) for column in columns}


def cost_of_losing(case: Case, model: QuickModel, source: Rows, columns: Sequence[str]) -> Estimate:
    """Return what emptying the columns costs on the source rows."""
    emptied = source.features.with_columns(pl.lit(None, source.features[name].dtype).alias(name) for name in columns)
    return case.scorer.excess(model.answer(source, emptied), model.answer(source))
