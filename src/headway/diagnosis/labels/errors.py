"""Suspected label errors for any task: how many, which, and whether they are worth fixing."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from headway.data.arrays import Array, Booleans, Floats, Integers
from headway.data.rows import Rows
from headway.data.tasks.base import Task
from headway.diagnosis.labels.suspects import Suspects, among_classes, among_numbers
from headway.metrics.units import show

_WORTH = 0.15  # of the error: wrong labels then blur the choice between models


@dataclass(frozen=True)
class LabelSummary:
    rate: float  # the estimated share of labels that are wrong
    bound: float  # a 95% upper limit on random flips; mistakes on ambiguous rows escape it
    n: int
    n_flagged: int
    pattern: str | None  # "random" or "systematic"; None if there are too few to tell
    worth_fixing: bool
    summary: str


@dataclass(frozen=True)
class LabelErrors(LabelSummary):
    """Suspicions: only a person can confirm that a label is wrong."""

    ranking: Integers = field(repr=False)  # every row, from 0, the most suspect first
    flagged: Booleans = field(repr=False)  # more likely wrong than right
    suggested: Array = field(repr=False)  # for every row
    score: Floats = field(repr=False)

    def without_rows(self) -> LabelSummary:
        return LabelSummary(*(getattr(self, part.name) for part in fields(LabelSummary)))


def is_worth_fixing(rate: float, error: float) -> bool:
    """0.6 points of a 10% error is not urgent; 0.6 of 2% is."""
    return rate > 0 and rate >= _WORTH * error


def label_errors(task: Task, rows: Rows, suspected: float | None = None) -> LabelErrors:
    """The outputs in `rows` must come from a model that was not trained on them.

    `suspected` is the rate of a finding that covers these rows.
    """
    targets = task.targets(rows.labels)
    score, flagged = np.zeros((len(rows), len(targets))), np.zeros((len(rows), len(targets)), dtype=bool)
    suggested: Any = rows.labels.reshape(len(rows), -1).copy()
    found: list[Suspects] = []
    sizes = []
    for j, (target, proba) in enumerate(zip(targets, task.chances(rows), strict=True)):
        known = ~np.isnan(target.values)
        chosen = slice(None) if known.all() else known
        one = (
            among_numbers(rows, suspected)
            if proba is None
            else among_classes(target.values[chosen].astype(int), proba[chosen], suspected)
        )
        score[chosen, j], flagged[chosen, j], suggested[chosen, j] = one.score, one.flagged, one.suggested
        found.append(one)
        sizes.append(known.sum())
    if len(targets) > 1:  # change only the flagged labels of a row, or else its most suspect one
        change = flagged | (score == score.max(axis=1, keepdims=True))
        suggested = np.where(change & ~np.isnan(rows.labels), suggested, rows.labels)

    rate, bound, least = (
        float(np.average([getattr(f.rate, part) for f in found], weights=sizes)) for part in ("value", "bound", "least")
    )
    errors = [one.error for one in found if one.error is not None]
    if errors:
        worth = is_worth_fixing((rate + least) / 2, float(np.average(errors, weights=sizes)))
    else:  # for numbers, by the share of the loss that the flagged rows hold
        worth = is_worth_fixing(float(task.row_loss(rows) @ flagged[:, 0]), float(task.row_loss(rows).sum()))
    patterned = [one.systematic for one in found if one.systematic]
    pattern = (
        "systematic" if 2 * len(patterned) >= len(found) else "random" if errors and least * len(rows) >= 30 else None
    )
    worst = score.max(axis=1)
    result = LabelErrors(
        rate, bound, len(rows), int(flagged.any(axis=1).sum()), pattern, worth or bool(suspected), "",
        np.argsort(-worst, kind="stable"), flagged.sum(axis=1) > 0, suggested.reshape(rows.labels.shape), worst,
    )  # fmt: skip
    return replace(result, summary=_summary(result, task, patterned))


def _summary(found: LabelErrors, task: Task, patterned: list[tuple[int, int]]) -> str:
    text = f"About {show(found.rate, True)} of the labels may be wrong (at most {show(found.bound, True)} if at random)"
    if found.rate < 0.001:
        bound = show(found.bound, True)
        return f"At most {bound} of the labels look flipped at random. Mistakes on ambiguous rows do not show."
    if found.pattern == "systematic" and task.class_names:
        truth, given = (task.class_names[code] for code in patterned[0])
        text += f'; they look systematic, most often "{truth}" labelled "{given}"'
    elif found.pattern:
        text += f"; they look {found.pattern}"
    advice = "If a review confirms that, they are worth fixing" if found.worth_fixing else "That is not urgent"
    return f"{text}. {advice} at this level of error."
