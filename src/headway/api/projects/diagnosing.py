"""The diagnosis of a run, with what the review has found."""

from dataclasses import replace

import numpy as np

from headway.api.diagnose import amounts
from headway.api.projects.workspace import Workspace
from headway.data.dataset import Dataset, positions
from headway.data.ordering import in_content_order
from headway.data.predictions import Predictions
from headway.data.rows import Rows
from headway.diagnosis.labels.audit import ENOUGH, Audit
from headway.diagnosis.result import Diagnosis
from headway.diagnosis.verdict import diagnose_predictions
from headway.metrics.scorer import Scorer
from headway.review.audit import audit_so_far, stored_draw
from headway.store.records import Run

UNSEALED = ("train", "train_dev", "dev", "live")


def answers_of(work: Workspace, run: Run, dataset: Dataset, split: str) -> Rows:
    """Under S-fold validation with no other train rows, those in the folds are the train rows too."""
    rows = dataset.marking("dev" if split == "train" and not dataset.marking("train").any() else split)
    return work.answered(run, dataset.rows.take(rows), split)


def diagnose_run(work: Workspace, run: Run, suspects: bool = False) -> Diagnosis:
    dataset = work.dataset(work.tables[run.table], UNSEALED)
    splits = {split: answers_of(work, run, dataset, split) for split in UNSEALED if split in run.outputs}
    return diagnose_answers(work, dataset, splits, suspects)


def diagnose_answers(work: Workspace, dataset: Dataset, splits: dict[str, Rows], suspects: bool = False) -> Diagnosis:
    scorer = work.scorer(splits["dev"])
    audit = latest_audit(work, scorer, splits)
    folded = dataset.folded and not dataset.marking("train").any() and "train" in splits
    ordered = {split: in_content_order(rows) for split, rows in splits.items()}
    if folded:
        assert ordered["dev"].origin is not None and splits["train"].origin is not None
        ordered["train"] = splits["train"].take(positions(ordered["dev"].origin, splits["train"].origin))
    if suspects:  # they are listed by their place in the table
        ordered = {s: replace(r, origin=positions(np.asarray(r.origin), dataset.numbers)) for s, r in ordered.items()}
    layout, settings = dataset.layout, work.settings
    places = dataset.places.with_columns(row=dataset.numbers) if "row" not in dataset.places else dataset.places
    predictions = Predictions(work.task, ordered, layout.roles, layout.ignored, places, folded=folded)
    humans, least = amounts(scorer.metric, settings.human, settings.human_target, settings.min_cost)
    return diagnose_predictions(predictions, scorer.metric, humans, least, suspects, work.progress, audit)


def latest_audit(work: Workspace, scorer: Scorer, splits: dict[str, Rows]) -> Audit | None:
    """Of an audit of dev and one of train, that of dev, if it has gone far enough."""
    for split in ("dev", "train"):
        if split in splits and (sample := stored_draw(work.store, split, splits[split])) is not None:
            audit = audit_so_far(work.store, scorer, split, sample, splits[split])
            if audit is not None and audit.n >= min(ENOUGH, len(sample.rows)):
                return audit
    return None
