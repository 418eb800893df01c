"""A quick model of the table's features, to show what can be reached."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from headway.data.arrays import Booleans
from headway.data.limits import MOST_TAGS
from headway.data.ordering import independent_units, passages
from headway.data.rows import Rows, join
from headway.diagnosis.case import HELD_OUT, Case, Pair
from headway.diagnosis.leakage.neighbours import neighbourhoods
from headway.diagnosis.mismatch.drift import moved_columns
from headway.metrics.scorer import UndefinedError
from headway.systems.folds import spread_over_folds
from headway.systems.quick import QuickModel, fit_quick

_FEWEST_ROWS = 40


@dataclass(frozen=True)
class Challenger:
    model: QuickModel
    home: str  # the split that it learnt from
    own: Pair  # rows of that split which it answers without having learnt them
    answers: Mapping[str, Rows]  # for the held-out splits, where it answers every row
    borrowed: bool = False  # it learnt from train-dev too

    def pair(self, split: str, rows: Rows) -> Pair:
        return Pair(rows, self.answers.get(split))


def train_challenger(
    case: Case, held: Mapping[str, Rows], hidden: Booleans | None, barred: Collection[str]
) -> Challenger | None:
    """Learn from train, less its `hidden` rows and the `barred` columns; with no train rows, from the next split."""
    home = next((split for split in ("train", *HELD_OUT) if split in case.splits), None)
    if home is None or (case.task.has_sentences and len(case.task.class_names) > MOST_TAGS):
        return None
    rows = case.splits[home] if hidden is None else case.splits[home].take(~hidden)
    own_count = len(rows)
    # A model of very few rows can only be shown what more rows would buy by a challenger that has more.
    borrowed = home == "train" and hidden is None and len(held.get("train_dev", ())) >= 3 * own_count
    if borrowed:
        rows = join([rows, held["train_dev"]])
    if len(rows) < _FEWEST_ROWS or rows.features.width == len(barred):
        return None
    case.progress("Training a challenger on the features")
    usable = replace(rows, features=rows.features.drop(barred))
    is_own_judge = case.folded or home != "train"  # then no other rows will show whether its folds flatter it
    units = passages(usable) if case.task.has_sentences and is_own_judge else independent_units(usable)
    model = fit_quick(case.task, usable, spread_over_folds(units), every_fold=case.folded)
    if model is None:
        return None
    if case.folded:  # dev is these same rows, so only the answers from the folds are honest
        unseen = replace(model.held_out, features=rows.features)
        if case.scorer.metric.follows_threshold:
            unseen = case.task.as_eager_as(unseen, unseen, held["dev"])
        return Challenger(model, home, Pair(rows, unseen), {"dev": unseen})
    if outside := [part for split, part in held.items() if split != home and not borrowed]:
        model = _without_self_flattery(
            case, model, usable, outside[0] if case.task.has_sentences else outside[0].head(5000)
        )

    hidden_answers = replace(model.held_out, features=rows.features[model.held])
    own = Pair(rows.take(model.held), hidden_answers)
    answers = {split: model.answer(part) for split, part in held.items() if split != home}
    if case.scorer.metric.follows_threshold:  # compare the models, not their thresholds
        split = next(iter(answers), None)
        ours, theirs = (hidden_answers, own.model) if split is None else (answers[split], held[split])
        answers = {split: case.task.as_eager_as(part, ours, theirs) for split, part in answers.items()}
        own = Pair(own.model, case.task.as_eager_as(hidden_answers, ours, theirs))
    if borrowed:
        del answers["train_dev"]
    return Challenger(model, home, own, answers, borrowed)


def _without_self_flattery(case: Case, model: QuickModel, rows: Rows, outside: Rows) -> QuickModel:
    """Augmented rows, or several of one patient, put near twins in different folds. Then fold by neighbourhood."""
    inside = case.scorer.loss(model.held_out)
    step = case.scorer.loss(model.answer(outside)) - inside
    if not case.is_finding(step):
        return model
    if case.task.has_sentences:  # the sentences of one text share its names and topics
        return fit_quick(case.task, rows, spread_over_folds(passages(rows))) or model
    # Rows that have moved lie far from train for another reason.
    moved = any(move.size > 0.25 for move in moved_columns(rows, outside.with_features(rows.features.columns)))
    if (cells := neighbourhoods(rows.features, None if moved else outside.features)) is None:
        return model
    apart = fit_quick(case.task, rows.head(len(cells)), spread_over_folds(cells))
    return apart if apart and case.scorer.value(apart.held_out) - inside.value > step.value / 3 else model


def is_informative(case: Case, challenger: Challenger, judged: Rows) -> bool:
    """Tell whether the features hold most of what the model knows. `judged` is rows that the model never saw."""
    assert challenger.own.challenger is not None

    def skill(rows: Rows) -> float:
        constant = case.scorer.value(case.task.constant(rows))
        return 1 - case.scorer.value(rows) / constant if constant > 0 else 0.0

    try:
        best = max(map(skill, [challenger.own.challenger, *list(challenger.answers.values())[:1]]))
        return challenger.model.learnt > 0.03 and best >= 0.75 * skill(judged) - 0.1
    except UndefinedError:
        return False
