"""Suspected label errors for any task: how many, which, and whether they are worth fixing."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from headway.data.arrays import Array, Booleans, Floats, Integers
from headway.data.rows import Rows
from headway.data.tasks.base import DecisionTask, Task
from headway.diagnosis.labels.suspects import Suspects, among_classes, among_numbers
from headway.metrics.units import show

_TOO_WIDE = 0.15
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

    def flagged_rows(self, rows: Rows) -> Rows:
        """The most suspect first, with the suggested labels as their predictions."""
        return replace(rows.with_features(()), prediction=self.suggested).take(self.ranking[self.flagged[self.ranking]])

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
    found: dict[int, Suspects] = {}  # by target; a label that is never known has none
    alone = suspected if len(targets) == 1 else None  # a rate over several labels says little of each
    sizes = []
    for j, (target, proba) in enumerate(zip(targets, task.chances(rows), strict=True)):
        known = ~np.isnan(rows.labels.reshape(len(rows), -1)[:, j])
        if not known.any():
            continue
        chosen = slice(None) if known.all() else known
        one = (
            among_numbers(rows, alone)
            if proba is None
            else among_classes(target.values[chosen].astype(int), proba[chosen], alone)
        )
        score[chosen, j], flagged[chosen, j], suggested[chosen, j] = one.score, one.flagged, one.suggested
        found[j] = one
        sizes.append(known.sum())
    if len(targets) > 1:  # change only the flagged labels of a row, or else its most suspect one
        change = flagged | (score == score.max(axis=1, keepdims=True))
        suggested = np.where(change & ~np.isnan(rows.labels), suggested, rows.labels)

    rate, bound, least = (
        float(np.average([getattr(f.rate, part) for f in found.values()], weights=sizes))
        for part in ("value", "bound", "least")
    )
    errors = [one.error for one in found.values() if one.error is not None]
    if errors:
        worth = least > 0 and is_worth_fixing((rate + least) / 2, float(np.average(errors, weights=sizes)))
    else:  # for numbers, by the share of the loss that the flagged rows hold
        worth = is_worth_fixing(float(task.row_loss(rows) @ flagged[:, 0]), float(task.row_loss(rows).sum()))
    habit = _habit(task, found)
    pattern = "systematic" if habit else "random" if errors and least * len(rows) >= 30 else None
    worst, rate = score.max(axis=1), suspected or rate
    result = LabelErrors(
        rate, max(bound, rate), len(rows), int(flagged.any(axis=1).sum()), pattern, worth or bool(suspected), "",
        np.argsort(-worst), flagged.sum(axis=1) > 0, suggested.reshape(rows.labels.shape), worst,
    )  # fmt: skip
    return replace(result, summary=_summary(result, habit, clear=least > 0 or bool(suspected)))


def _habit(task: Task, found: dict[int, Suspects]) -> str | None:
    """Describe a systematic mistake: one class given another's name, or one label far worse than the rest."""
    if not isinstance(task, DecisionTask):
        return None
    index = max(found, key=lambda i: found[i].rate.least)
    if pair := found[index].systematic:
        truth, given = (task.cell_names()[2 * index + code] for code in pair)
        return f'most often "{truth}" labelled "{given}"'
    others = [one.rate.value for i, one in found.items() if i != index]
    return (
        f'most of all in "{task.scored_names()[index]}"'
        if others and found[index].rate.least > 3 * np.mean(others) + 0.01
        else None
    )


def _summary(found: LabelErrors, habit: str | None, clear: bool) -> str:
    bound = show(found.bound, True)
    if not clear and found.bound > _TOO_WIDE:
        return f"The outputs are too unsure, or too few, to tell how many labels are wrong: at most {bound}."
    if not clear and not found.n_flagged:
        return f"No clear sign of flipped labels: at most {bound}. Mistakes on ambiguous rows would not show."
    text = f"About {show(found.rate, True)} of the labels may be wrong (at most {bound} if at random)"
    if found.pattern:
        text += f"; they look {found.pattern}{f', {habit}' if habit else ''}"
    advice = "If a review confirms that, they are worth fixing" if found.worth_fixing else "That is not urgent"
    return f"{text}. {advice} at this level of error."
