"""The diagnosis of a run, with what the review has found."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from headway.api.diagnose import amounts
from headway.api.projects.judging import rules_digest
from headway.api.projects.predicting import load_system
from headway.api.projects.workspace import Workspace
from headway.api.sight import sight_for
from headway.data.dataset import Dataset, positions
from headway.data.errors import InputError
from headway.data.ordering import in_content_order
from headway.data.predictions import Predictions
from headway.data.progress import unsaid
from headway.data.rows import Rows
from headway.diagnosis.content.sight import Sight
from headway.diagnosis.humans.ladder import Humans
from headway.diagnosis.labels.audit import ENOUGH, Audit
from headway.diagnosis.leakage.removal import leaking_rows
from headway.diagnosis.result import Diagnosis
from headway.diagnosis.training import with_training
from headway.diagnosis.verdict import diagnose_predictions
from headway.metrics.scorer import Scorer
from headway.remedies.brief import Brief
from headway.review.audit import audit_so_far, stored_draw
from headway.store.marks import VERDICT
from headway.store.records import Run
from headway.systems.course import Course, course_of
from headway.systems.features.embedded import backbones_of
from headway.systems.learners.mlp import training_of
from headway.systems.recipe import Recipe
from headway.systems.system import System
from headway.systems.training import seen_answers

UNSEALED = ("train", "train_dev", "dev", "live")
_ROOM = 3


@dataclass(frozen=True)
class Examiner:
    """All that a diagnosis needs besides the answers, in a form that can go to a worker."""

    scorer: Scorer
    humans: Humans
    min_cost: float | None
    audit: Audit | None = None

    def diagnose(
        self, predictions: Predictions, sight: Sight, suspects: bool = False,
        progress: Callable[[str], None] = unsaid,
    ) -> Diagnosis:  # fmt: skip
        splits = {split: in_content_order(rows) for split, rows in predictions.splits.items()}
        if predictions.folded:
            train = predictions.splits["train"]
            splits["train"] = train.take(positions(np.asarray(splits["dev"].origin), np.asarray(train.origin)))
        predictions = replace(predictions, splits=splits)
        return diagnose_predictions(
            predictions, self.scorer.metric, self.humans, self.min_cost, suspects, progress, self.audit, sight
        )


def examiner(work: Workspace, splits: dict[str, Rows]) -> Examiner:
    scorer, settings = work.scorer(splits["dev"]), work.settings
    humans, least = amounts(scorer.metric, settings.human, settings.human_target, settings.min_cost)
    return Examiner(scorer, humans, least, latest_audit(work, scorer, splits))


def sight_of(recipe: Recipe | None) -> Sight:
    """The run's embeddings are in the cache, so more rows can be looked into."""
    return Sight(backbones_of(recipe), keep=True, room=_ROOM) if recipe else Sight(keep=True)


def diagnose_trained(
    examiner: Examiner, course: Course, recipe: Recipe, system: System, dev: Rows, threads: int
) -> Brief:
    """A job for a crew. `dev` is the answers, without the features."""
    splits = seen_answers(course, recipe, system) | {"dev": replace(dev, features=course.dev.features)}
    predictions = Predictions(
        course.task, splits, {"feature": course.dev.features.columns}, {}, folded=not len(course.train)
    )
    return Brief.of(examiner.diagnose(predictions, sight_of(recipe)), examiner.scorer.value(dev))


def answers_of(work: Workspace, run: Run, dataset: Dataset) -> dict[str, Rows]:
    """Return the answers for every open split. A try stores those for dev alone, and its model gives the rest."""
    splits = {}
    if run.has_model and run.recipe and "train" not in run.outputs:
        course, system = replace(course_of(dataset), find_copies=leaking_rows), load_system(work, run)
        for split, rows in seen_answers(course, run.recipe, system).items():
            splits[split] = work.adopted(rows, rows, system.task)
    for split in (split for split in UNSEALED if split in run.outputs):
        # Under S-fold validation with no other train rows, those in the folds are the train rows too.
        marked = dataset.marking("dev" if split == "train" and not dataset.marking("train").any() else split)
        splits[split] = work.answered(run, dataset.rows.take(marked), split)
    return splits


def diagnose_run(
    work: Workspace, run: Run, suspects: bool = False, backbone: str | Sequence[str] | None = None
) -> Diagnosis:
    dataset = work.dataset(work.tables[run.table], UNSEALED)
    splits = answers_of(work, run, dataset)
    judge, layout = examiner(work, splits), dataset.layout
    folded = dataset.folded and not dataset.marking("train").any() and "train" in splits
    # Suspects and examples are named by their place in the table.
    splits = {s: replace(r, origin=positions(np.asarray(r.origin), dataset.numbers)) for s, r in splits.items()}
    places = dataset.places.with_columns(id=dataset.names.to_series()) if dataset.names.width else dataset.places
    predictions = Predictions(
        work.task, splits, layout.roles, layout.ignored, places, names=dataset.names, folded=folded
    )
    sight = sight_of(run.recipe)
    if backbone or run.recipe is None:  # fit has had its say about a run of its own
        predictions, sight = sight_for(predictions, backbone, sight, work.progress)
    diagnosis = judge.diagnose(predictions, sight, suspects, work.progress)
    if run.has_model and "training" in run.chosen:
        with suppress(InputError):  # a model that cannot be loaded still has its answers to be judged by
            if training := training_of(load_system(work, run), run.chosen["training"]):
                return with_training(diagnosis, training)
    return diagnosis


def keep_brief(work: Workspace, run: Run, brief: Brief) -> None:
    """So that `improve` need not spend its budget on the same diagnosis."""
    with suppress(InputError):
        work.store.set_fact(f"brief of run {run.id}", [diagnosis_stamp(work), brief.to_dict()])


def kept_brief(work: Workspace, run: Run) -> Brief | None:
    stamp, record = work.store.fact(f"brief of run {run.id}") or (None, {})
    return Brief.from_dict(record) if stamp == diagnosis_stamp(work) else None


def diagnosis_stamp(work: Workspace) -> str:
    settings, verdicts = work.settings, len(work.store.marks.values(VERDICT))
    return repr((rules_digest(work), settings.human, settings.human_target, settings.min_cost, verdicts))


def latest_audit(work: Workspace, scorer: Scorer, splits: dict[str, Rows]) -> Audit | None:
    """Of an audit of dev and one of train, that of dev, if it has gone far enough."""
    for split in ("dev", "train"):
        if split in splits and (sample := stored_draw(work.store, split, splits[split])) is not None:
            audit = audit_so_far(work.store, scorer, split, sample, splits[split])
            if audit is not None and audit.n >= min(ENOUGH, len(sample.rows)):
                return audit
    return None
