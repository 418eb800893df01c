"""Making a run: from a recipe, or from someone else's predictions."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from headway.api.backbones import AUTO, column_and_name
from headway.api.diagnose import amounts
from headway.api.projects.aids import noise_files, unlabelled_rows
from headway.api.projects.intake import take_predictions
from headway.api.projects.judging import Judge
from headway.api.projects.options import Wish
from headway.api.projects.transferring import completed
from headway.api.projects.workspace import OPEN, Workspace
from headway.data.dataset import dataset_of, positions
from headway.data.errors import InputError, counted
from headway.data.features import kind_of
from headway.data.media import check_unchanged
from headway.data.numbers import as_text
from headway.data.paths import named_medium
from headway.data.predictions import Predictions
from headway.data.rows import Rows, join
from headway.data.splits import BLANK, SPLITS
from headway.data.splitting.assign import read_target, target_rows
from headway.diagnosis.leakage.removal import leaking_rows
from headway.metrics.scorer import UndefinedError
from headway.store.marks import CORRECTION
from headway.store.records import Run, StoredTable, now, versions
from headway.store.settings import FILE
from headway.systems.course import Course, course_of
from headway.systems.features.embedded import backbones_of, embed_ahead
from headway.systems.recipe import Recipe
from headway.systems.saving import to_bytes
from headway.systems.senses.backbones import cost_of
from headway.systems.training import Trained, seen_answers, train


def check_scoring(work: Workspace, table: StoredTable) -> None:
    """Refuse a metric, a limit or a human figure that does not fit, before anything is trained or saved."""
    judge, settings = Judge(work, table), work.settings
    amounts(judge.scorer.metric, settings.human, settings.human_target, settings.min_cost)
    try:
        judge.scorer.value(work.task.perfect(judge.rows))
    except UndefinedError as error:
        raise InputError(f"The dev rows cannot be scored: {error}. Choose another --metric.") from error


def open_course(work: Workspace, table: StoredTable, recipe: Recipe) -> Course:
    factories, dataset = work.factories(recipe), work.dataset(table, OPEN)
    check_unchanged(dataset.rows.features, "Put it back, or read the data again with headway fit.")
    course = course_of(dataset)
    kinds = course.kinds or {cells.name: kind_of(cells, cells) for cells in course.dev.features}
    is_target = None
    if (target := work.settings.data.get("target")) and len(course.train):
        with suppress(InputError):  # a table from before there was a target may lack its column
            column, value = read_target(target)
            marked = target_rows(as_text(work.column(column, dataset)), value, FILE)
            is_target = marked[positions(np.asarray(course.train.origin), dataset.numbers)]
    is_target = None if is_target is None or is_target.all() else is_target
    scorer, metric = work.scorer(course.dev), work.settings.metric or ""
    code = (*factories.values(), *([work.load(metric)] if ":" in metric else []))
    named = (column_and_name(one)[1] for one in work.settings.data.get("backbone") or ())
    return replace(
        course, kinds=kinds, factories=factories, code=code, scorer=scorer, is_target=is_target,
        find_copies=leaking_rows, unlabelled=unlabelled_rows(work, table, course, kinds), noise=noise_files(work),
        names_backbone=any(name != AUTO for name in named),
    )  # fmt: skip


def fit_run(work: Workspace, table: StoredTable, recipe: Recipe, wish: Wish, name: str | None) -> Run:
    course = open_course(work, table, recipe)
    if not course.train.features.width:
        raise InputError(f"The data has no features to learn from. {_why_none(work, table)}".strip())
    recipe = completed(work, course, recipe, wish)
    inputs = pl.concat([rows.features for rows in (course.train, course.train_dev, course.dev)])
    embed_ahead(backbones_of(recipe).items(), inputs, work.progress)
    work.progress(f"Training on {counted(course.size, course.task.row_name)}")
    trained = train(course, recipe)
    work.notes += trained.cautions
    run = new_run(work, table, name or str(trained.chosen["model"]).rpartition(":")[2].strip("<>"), "fit", recipe)
    work.progress("Saving the run")
    run, model = measured(work, run, trained)
    return work.store.save_run(run, seen_answers(course, recipe, trained.system) | {"dev": trained.dev}, model)


def _why_none(work: Workspace, table: StoredTable) -> str:
    layout = table.layout
    if lost := [note for note in layout.notes if " files, but " in note]:
        return lost[0]
    for cells in work.dataset(table, OPEN).names:
        if cells.name in layout.roles.get("id", ()) and named_medium(cells):
            return f"{cells.name} was taken for the id. To learn from its files, give it another name."
    return " ".join(f"{column} was left out ({why})." for column, why in list(layout.ignored.items())[:3])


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
    size = None if model is None else len(model) / 1e6 + sum(cost_of(one)[1] for one in trained.system.backbones)
    return replace(
        run, chosen=trained.chosen, seconds=trained.seconds, latency_ms=trained.latency_ms, size_mb=size
    ), model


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
        sealed = counted(table.sizes["test"], f"test {table.task.row_name}")
        work.note(f"Sealed {sealed}: only headway test scores them.")
    if table.dev_rows != (reference := work.reference()).dev_rows:
        way_out = (
            "If they are the same rows, give both tables an id column. To rank on these instead, add with --new-dev."
        )
        if work.store.dataset(reference, ["dev"]).folded:
            way_out = (
                f"Here {reference.sizes['dev']:,} rows take turns as dev. To be ranked, answer each by a model that "
                "never saw its fold (headway split --out writes the folds), and add those as dev=FILE."
            )
        work.note(f"{run.name} was scored on other dev rows than the project's, so it is not ranked. {way_out}")
    work.notes[:0] = table.layout.notes
    return run


def _supersedes(work: Workspace, table: StoredTable, reference: StoredTable) -> bool:
    """In a project of added runs alone, a dev set that has grown is the one to rank on."""
    if work.store.fact("data") is not None or table.id == reference.id:
        return False
    ours, theirs = (work.store.dataset(one, ["dev"]) for one in (table, reference))
    keeps_roles = all(role in table.layout.roles for role in ("group", "weight") if role in reference.layout.roles)
    return bool(np.isin(theirs.numbers, ours.numbers).all()) and (keeps_roles or len(ours) > len(theirs))
