"""`fit` and `add` from start to end. The input is read first, so that a bad one leaves no project behind."""

import math
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from headway.api.projects import data_files, intake
from headway.api.projects.aids import take_aids
from headway.api.projects.diagnosing import diagnose_run, keep_brief
from headway.api.projects.home import Home
from headway.api.projects.judging import Judge
from headway.api.projects.options import Wish, recipe_of
from headway.api.projects.ranking import rank
from headway.api.projects.recording import add_run, check_scoring, fit_run
from headway.api.projects.workspace import Workspace
from headway.api.results import RunDiagnosis
from headway.data.dataset import Dataset
from headway.data.errors import InputError
from headway.data.header import key
from headway.data.loading import load_dataset, load_predictions
from headway.data.paths import within
from headway.data.roles import Choices
from headway.data.sources import listed
from headway.data.splits import SPLITS
from headway.data.splitting.summary import summarise
from headway.data.table import Table
from headway.data.tasks.classification import Classification
from headway.remedies.brief import Brief
from headway.store.records import Run, StoredTable
from headway.store.settings import FILE, Settings, read_settings, update_settings
from headway.store.store import is_project

Given = Mapping[str, Any]  # None where the caller said nothing


def fit(
    home: Home, sources: Any, reading: Given, scoring: Given, aids: Given, wish: Wish, name: str | None
) -> RunDiagnosis:
    folder = home.folder
    before, reading, scoring = read_settings(folder), _said(reading), _said(scoring)
    if sources is not None:
        reading["files"] = data_files.file_names(sources, folder)
    data = {option: value for option, value in {**before.data, **reading}.items() if value not in ("", [])}
    state, loaded = data_files.state_of(data, folder), None
    if sources is not None or state is not None:
        home.progress("Reading the data")
        files = [(split, within(path, Path.cwd())) for split, path in data_files.files_of(data, folder)]
        sources = files if sources is None else sources
        loaded = _load_for(wish, sources, data)
    elif not is_project(folder):
        raise InputError("Give the data to learn from, as in: headway fit data.csv --label churn.")
    if loaded and wish.run is None and not is_project(folder):
        recipe_of(wish, None, loaded[0].task)  # a bad model or setting leaves no project behind either

    with home.opened(replace(before, **scoring, data=data), notice_changes=False) as work:
        if name is not None:
            work.store.check_name(name)
        lasting = take_aids(work, aids)
        earlier = None if wish.run is None else work.run_named(wish.run)
        with intake.provisionally(work):
            if loaded is None:
                table, recipe = _stored_table(work, reading), recipe_of(wish, earlier, work.task)
            else:
                loaded = data_files.as_before(work, loaded, sources, data)
                recipe = recipe_of(wish, earlier, loaded[0].task)
                _check_label(work, before, loaded[1].frame.columns, data)
                home.progress("Splitting the rows")
                table = intake.take_data(work, *loaded, data)
                work.notes[:0], loaded = table.layout.notes, None
            check_scoring(work, table)
            run = fit_run(work, table, recipe, wish, name)
        with work.store.database.writing():
            was = work.store.fact("reference")
            data_files.adopt_data(work, table, data, state)
            work.store.set_fact("reference", table.id)
            label = (
                {} if "label" in data or not table.layout.kinds else {"label": ",".join(table.layout.roles["label"])}
            )
            task = {"task": table.task.name} if table.task.has_sentences else {}  # a table alone may not say so
            _remember(work, before, scoring, {option: data.get(option) for option in reading} | label | task | lasting)
        work.reload()
        if was is not None and work.tables[was].dev_rows != table.dev_rows:
            work.note(
                "Dev has changed, so earlier runs are no longer ranked. Train one again with headway fit --run NAME."
            )
        return _diagnosed(work, run, work.store.dataset(table, SPLITS))


def add(
    home: Home, sources: Any, reading: Given, scoring: Given, figures: Given, name: str | None, new_dev: bool
) -> RunDiagnosis:
    folder = home.folder
    before, reading, scoring = read_settings(folder), _said(reading), _said(scoring)
    if odd := [figure for figure, value in _said(figures).items() if not 0 <= value < math.inf]:
        raise InputError(f"{odd[0]} must be a number, 0 or more.")
    settings = replace(before, **scoring)
    if is_project(folder) and "task" not in reading:
        with home.opened(settings, notice_changes=False) as work:
            if work.store.runs() and not work.task.shows_in_columns:
                reading = {**reading, "task": work.task.name}
    home.progress("Reading the predictions")
    positive = None if settings.positive is None else str(settings.positive)
    predictions = load_predictions(sources, Choices(**reading, positive=positive, usual=before.data))

    with home.opened(settings) as work:
        if name is not None:
            work.store.check_name(name)
        files = [Path(source).name for _, source in listed(sources) if isinstance(source, str | os.PathLike)]
        stem = "".join(filter(str.isprintable, files[0].partition(".")[0]))[:80].strip() if len(files) == 1 else ""
        with intake.provisionally(work):
            run = add_run(work, predictions, name or stem or "added", figures, new_dev)
        with work.store.database.writing():
            roles = ("id", "group", "weight", "label") if work.store.fact("data") is None else ()
            _remember(work, before, scoring, {role: reading[role] for role in roles if role in reading})
        return _diagnosed(work, run, None)


def _load_for(wish: Wish, sources: Any, data: Given) -> tuple[Dataset, Table]:
    """A table of words is classified one by one if that is what the model asked for does."""
    choices = data_files.choices_of(data)
    dataset, table = load_dataset(sources, choices)
    if dataset.task.has_sentences and not table.is_conll and choices.task is None:
        try:
            recipe_of(wish, None, dataset.task)
        except InputError:
            with suppress(InputError):  # a wish that suits neither is refused as one for a tagger
                recipe_of(wish, None, Classification(dataset.task.class_names))
                return load_dataset(sources, replace(choices, task=Classification.name))
    return dataset, table


def _said(options: Given) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _stored_table(work: Workspace, reading: Given) -> StoredTable:
    number = work.store.fact("data") or work.store.fact("reference")
    if number is None or not (work.tables[number].sizes["train"] or work.tables[number].layout.kinds):
        raise InputError("This project has no rows to train on. Give the data: headway fit DATA --label COLUMN.")
    if reading:
        raise InputError(f"--{next(iter(reading))} changes how the data is read. Give the data again with it.")
    if files := work.settings.data.get("files"):
        work.note(f"{', '.join(files)} is not there, so the project's own copy of it was used.")
    return work.tables[number]


def _check_label(work: Workspace, before: Settings, columns: list[str], data: Given) -> None:
    """Another label is another problem, unless the old column is gone and so may have been renamed."""
    old, new = before.data.get("label"), data.get("label")
    if old and new and key(old) != key(new) and key(old) in map(key, columns) and work.store.runs():
        raise InputError(f"This project predicts {old} (see {FILE}). To predict {new}, start one in another folder.")


def _remember(work: Workspace, before: Settings, scoring: Given, data: Given) -> None:
    default = {} if before.metric or before.costs else {"metric": work.task.metrics[0]}
    storable = {name: value for name, value in scoring.items() if name != "metric" or "<" not in value}
    if storable != scoring:
        work.note("A metric that cannot be imported holds for this call alone. Put it in a module to rank by it.")
    update_settings(work.folder, default | storable, data)


def _diagnosed(work: Workspace, run: Run, dataset: Dataset | None) -> RunDiagnosis:
    try:
        diagnosis = diagnose_run(work, run)
        keep_brief(work, run, Brief.of(diagnosis, _loss(work, run)))
        if diagnosis.verdict == "leakage" and run.source == "add":
            with work.store.database.writing():
                work.store.set_fact("leaky runs", [*(work.store.fact("leaky runs") or ()), run.id])
        standings = rank(work).runs
    except InputError as error:
        raise InputError(f"{run.name} was saved, but cannot be diagnosed. {error}") from error
    own, ranked = next(one for one in standings if one.name == run.name), sum(one.rank is not None for one in standings)
    chosen = ", ".join(f"{name} {value}" for name, value in run.chosen.items() if name != "model")
    what = f": {run.chosen['model']}{f' ({chosen})' if chosen else ''}" if run.chosen else ""
    place = f" It ranks {own.rank:,} of {ranked:,}." if own.rank and ranked > 1 else ""
    broken = "".join(f" It breaks the limit {check.limit}." for check in own.limits if check.met is False)
    about = (f"Saved run {run.name}{what}.{place}{broken}", *work.notes)
    split = None if dataset is None else summarise(dataset, diagnosis.metric)
    return RunDiagnosis(**vars(diagnosis), run=run.name, about=about, split=split)


def _loss(work: Workspace, run: Run) -> float:
    judge = Judge(work, work.tables[run.table])
    return judge.scorer.value(work.answered(run, judge.rows, "dev"))
