"""Every row that can be judged, the most suspect first, for a person to review."""

from collections.abc import Mapping

import polars as pl

from headway.data.errors import InputError
from headway.data.media import is_media
from headway.data.ordering import independent_units
from headway.data.predictions import Predictions
from headway.data.rows import Rows
from headway.data.sentences import WORD
from headway.data.tasks.base import Task
from headway.diagnosis.challenger import Challenger
from headway.diagnosis.labels.errors import label_errors
from headway.diagnosis.labels.judge import better_judge
from headway.systems.folds import spread_over_folds
from headway.systems.quick import fit_quick


def list_suspects(
    predictions: Predictions, looked: Mapping[str, Rows], challenger: Challenger | None, suspected: Mapping[str, float]
) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """Return the list, and notes on rows that are not in it. `challenger` must be informative.

    `looked` has the rows of each split whose content was perceived, if any was.
    """
    task, parts, notes = predictions.task, [], []
    for split, rows in predictions.splits.items():
        if split == "test":
            continue
        answers = None if challenger is None else _unseen_answers(task, looked.get(split, rows), split, challenger)
        judge = answers if split == "train" else better_judge(task, rows, answers)
        if judge is None:
            needed = "features to cross-fit on" if split == "train" else "features or probabilities"
            notes.append(f"The suspects leave out {split}: that needs {needed}.")
            continue
        if len(judge) < len(rows):
            notes.append(f"The suspects cover a sample of {len(judge):,} {split} rows.")
        found = label_errors(task, judge, suspected.get(split))
        verdicts = {
            "label": task.written(judge.labels),
            "suggested": task.written(found.suggested),
            "score": pl.Series(found.score),
            "flagged": pl.Series(found.flagged),
        }
        assert predictions.places is not None and judge.origin is not None
        words = [judge.features[WORD]] if task.has_sentences and WORD in judge.features else []
        places = predictions.places.with_columns(_paths(predictions, rows))
        parts.append(places[judge.origin].with_columns(*words, split=pl.lit(split), **verdicts))
    if not parts:
        raise InputError(
            "--suspects needs out-of-sample probabilities: proba_<class> columns on dev rows, or features to train a "
            "challenger on. Test rows are never searched; to search them, give them as dev=FILE."
        )
    ranked = pl.concat(parts).sort("flagged", "score", descending=True, maintain_order=True)
    return ranked.with_columns(pl.col("score").round(6)).with_row_index("rank", 1), tuple(notes)


def _paths(predictions: Predictions, rows: Rows) -> list[pl.Series]:
    """Each column of files as the table has it, unless that is the id already."""
    assert predictions.places is not None
    taken = {*predictions.places.columns, "rank", "split", "label", "suggested", "score", "flagged"}
    paths = [predictions.names[c.name] for c in rows.features if is_media(c) and c.name in predictions.names]
    ids = predictions.places.get_column("id", default=pl.Series())
    return [one.alias(f"data {one.name}") if one.name in taken else one for one in paths if not one.equals(ids)]


def _unseen_answers(task: Task, rows: Rows, split: str, challenger: Challenger) -> Rows | None:
    """A model agrees with the labels that it was trained on, so those rows need models that never saw them."""
    if split != challenger.home and not (challenger.borrowed and split == "train_dev"):
        return challenger.model.answer(rows)
    usable = rows.with_features(challenger.model.encoder.columns)
    model = fit_quick(task, usable, spread_over_folds(independent_units(usable)), every_fold=True)
    return None if model is None else model.held_out
