"""Making a run: from a recipe, or from someone else's predictions."""

import time
from collections.abc import Mapping
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np

from headway.api.diagnose import amounts
from headway.api.projects.intake import take_predictions
from headway.api.projects.ranking import Judge
from headway.api.projects.workspace import OPEN, Workspace
from headway.data.dataset import dataset_of, positions
from headway.data.errors import InputError, counted
from headway.data.predictions import Predictions
from headway.data.rows import Rows, join
from headway.data.splits import BLANK, SPLITS
from headway.metrics.scorer import UndefinedError
from headway.store.marks import CORRECTION
from headway.store.records import Run, StoredTable, now, versions
from headway.systems.course import Course, course_of
from headway.systems.recipe import Recipe
from headway.systems.saving import to_bytes
from headway.systems.system import System
from headway.systems.training import Trained, train


def check_scoring(work: Workspace, table: StoredTable) -> None:
    """Refuse a metric, a limit or a human figure that does not fit, before anything is trained or saved."""
    judge, settings = Judge(work, table), work.settings
    amounts(judge.scorer.metric, settings.human, settings.human_target, settings.min_cost)
    try:
        judge.scorer.value(work.task.perfect(judge.rows))
    except UndefinedError as error:
        raise InputError(f"The dev rows cannot be scored: {error}. Choose another --metric.") from error


def open_course(work: Workspace, table: StoredTable, recipe: Recipe) -> Course:
    factories = work.factories(recipe)
    return replace(course_of(work.dataset(table, OPEN)), factories=factories)


def fit_run(work: Workspace, table: StoredTable, recipe: Recipe, name: str | None) -> Run:
    course = open_course(work, table, recipe)
    if not course.train.features.width:
        ignored = "".join(f" {column} was left out ({why})." for column, why in list(table.layout.ignored.items())[:3])
        raise InputError(f"The data has no features to learn from.{ignored}")
    work.progress(f"Training on {counted(len(course.train) + len(course.dev) * (course.fold is not None), 'row')}")
    start = time.perf_counter()
    trained = train(course, recipe)
    run = new_run(work, table, name or str(trained.chosen["model"]).rpartition(":")[2].strip("<>"), "fit", recipe)
    work.progress("Saving the run")
    run, model = measured(work, replace(run, seconds=time.perf_counter() - start), trained)
    return work.store.save_run(run, all_outputs(course, trained), model)


def new_run(work: Workspace, table: StoredTable, name: str, source: str, recipe: Recipe | None) -> Run:
    packages = [factory.partition(":")[0].partition(".")[0] for factory in recipe.factories] if recipe else []
    corrections = len(work.store.marks.values(CORRECTION))
    known = versions(*filter(str.isidentifier, packages))
    return Run(name, source, table.id, work.task, now(), known, recipe, corrections=corrections)


def measured(work: Workspace, run: Run, trained: Trained) -> tuple[Run, bytes | None]:
    """Return the run with its latency and size, and its model as it is saved."""
    model = None
    try:
        model = to_bytes(trained.system, work.consent.saved)
    except InputError as error:
        work.note(f"{error} The run is recorded, but has no model to predict with.")
    size = None if model is None else len(model) / 1e6
    return replace(run, chosen=trained.chosen, latency_ms=_latency(trained.system, trained.dev), size_mb=size), model


def all_outputs(course: Course, trained: Trained) -> dict[str, Rows]:
    seen = {"train": course.train if len(course.train) else course.dev, "train_dev": course.train_dev}
    return {split: trained.system.answer(rows) for split, rows in seen.items() if len(rows)} | {"dev": trained.dev}


def _latency(system: System, rows: Rows) -> float:
    """The median time to answer one row, in milliseconds, once the model is loaded."""
    times = []
    for row in range(min(len(rows), 7)):
        one, start = rows.take(slice(row, row + 1)), time.perf_counter()
        system.answer(one)
        times.append(1000 * (time.perf_counter() - start))
        if row >= 2 and sum(times) > 50:
            break
    return median(times)


def add_run(work: Workspace, predictions: Predictions, name: str, figures: Mapping[str, Any], new_dev: bool) -> Run:
    given = dataset_of(predictions)
    table, taken = take_predictions(work, given, predictions.declared)
    parts: dict[str, list[Rows]] = {}
    for rows in predictions.splits.values():
        assert rows.origin is not None
        place = positions(rows.origin, given.numbers)
        rows = replace(work.adopted(rows.with_features(()), rows, predictions.task), origin=taken.numbers[place])
        for code in np.unique(taken.split[place]):
            if code != BLANK:
                parts.setdefault(SPLITS[code], []).append(rows.take(taken.split[place] == code))
    check_scoring(work, table)
    run = replace(new_run(work, table, name, "add", None), **figures)
    with work.store.database.writing():
        before = work.store.fact("reference")
        run = work.store.save_run(run, {split: join(parts[split]) for split in SPLITS if split in parts})
        if before is None or new_dev or _supersedes(work, table, work.tables[before]):
            work.store.set_fact("reference", table.id)
    if "test" in parts:
        work.note(f"Sealed {counted(table.sizes['test'], 'test row')}: only headway test scores them.")
    if table.dev_rows != work.reference().dev_rows:
        work.note(
            f"{run.name} was scored on other dev rows than the project's, so it is not ranked with the other runs. "
            "If they are the same rows, give both tables an id column. To rank on these instead, add with --new-dev."
        )
    work.notes[:0] = table.layout.notes
    return run


def _supersedes(work: Workspace, table: StoredTable, reference: StoredTable) -> bool:
    """In a project of added runs alone, a dev set that has grown is the one to rank on."""
    if work.store.fact("data") is not None or table.id == reference.id:
        return False
    ours, theirs = (work.store.dataset(one, ["dev"]) for one in (table, reference))
    keeps_roles = all(role in table.layout.roles for role in ("group", "weight") if role in reference.layout.roles)
    return bool(np.isin(theirs.numbers, ours.numbers).all()) and (keeps_roles or len(ours) > len(theirs))
