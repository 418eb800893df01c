"""What the page shows for one row, as plain text and numbers."""

from datetime import datetime
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import polars as pl

from headway.data.dataset import positions
from headway.data.errors import counted, shorten
from headway.data.media import is_media, medium_of, medium_of_file, showable
from headway.data.tasks.tagging import Tagging
from headway.diagnosis.labels.audit import ENOUGH
from headway.metrics.units import show, show_estimate, show_gap, show_range
from headway.review import context
from headway.review.desk import DONE, Desk
from headway.store.marks import CORRECTION, NOTE, VERDICT

_MOST_FIELDS, _LONGEST_CELL = 300, 20_000


def screen(desk: Desk, queue: str, position: int | None) -> dict[str, Any]:
    """With no `position`, the first row that is not done. Past the last, there is no row."""
    rows, done = desk.queues[queue], {name: desk.done(name) for name in DONE}
    if position is None:
        position = next((i for i, row in enumerate(rows) if row not in done[queue]), len(rows))
    position = min(max(position, 0), len(rows))
    return {
        "run": desk.run,
        "queue": queue,
        "position": position,
        "progress": {name: [len(done[name]), len(desk.queues[name])] for name in DONE},
        "choices": desk.task.label_choices,
        "several": desk.dataset.rows.labels.ndim > 1,
        "row": _row(desk, queue, position, done[queue]) if position < len(rows) else None,
        "tags": _tags(desk) if queue == "errors" else [],
        "summary": _SUMMARIES[queue](desk),
    }


def _row(desk: Desk, queue: str, position: int, done: set[int]) -> dict[str, Any]:
    number, marks = desk.queues[queue][position], desk.store.marks
    one = desk.dataset.take(positions(np.array([number]), desk.dataset.numbers))
    cells = [*one.names, *(column for column in one.rows.features[:, :_MOST_FIELDS] if not is_media(column))]
    label = marks.values(CORRECTION).get(number, desk.given_label(number))
    row = {
        "id": number,
        "fields": [[column.name, _cell(column[0])] for column in cells],
        "more": max(one.rows.features.width - _MOST_FIELDS, 0),
        "label": label,
        "done": number in done,
    }
    if files := desk.files(number):
        row["media"] = [_media(file) for file in files]
    if isinstance(desk.task, Tagging):
        row["sentence"] = _sentence(desk, desk.task, queue, number)
    if queue == "audit":
        return row | {"answer": marks.values(VERDICT).get(number)}
    if queue == "correct":  # nothing says whether this is a dev row or a test row, or what any model makes of it
        row["fields"] = [[column.name, _without_folders(_cell(column[0]))] for column in cells]
        return row | {"label": desk.given_label(number), "answer": label if number in done else None}
    answered = desk.wrong.take(slice(position, position + 1))
    sure = answered.proba[0, answered.prediction[0]] if answered.proba is not None and desk.task.class_names else None
    return row | {
        "place": ", ".join(
            value if isinstance(value, str) else f"{name} {value:,}"
            for name, value in one.places.row(0, named=True).items()
        ),
        "prediction": _cell(desk.task.written(answered.prediction)[0]),
        "confidence": None if sure is None else f"{sure:.0%} sure",
        "tags": [tag for tag, tagged in marks.tags().items() if number in tagged],
        "note": marks.values(NOTE).get(number, ""),
    }


def _sentence(desk: Desk, task: Tagging, queue: str, number: int) -> dict[str, Any]:
    """Only the queue of errors shows what the model said."""
    sentence, corrections = context.around(desk.all_rows, number), desk.store.marks.values(CORRECTION)
    numbers = np.asarray(sentence.origin)
    pairs = zip(numbers.tolist(), sentence.labels, strict=True)
    versions = {"Label": np.array([task.read_label(corrections[n]) if n in corrections else tag for n, tag in pairs])}
    if queue == "errors":
        versions["Prediction"] = desk.dev.prediction[positions(numbers, np.asarray(desk.dev.origin))]
    return context.shown(task, sentence, number, versions)


def _media(file: pl.Series) -> dict[str, Any]:
    return {"name": file.name, "medium": medium_of(file), "shown": showable(file[0]) is not None}


def _without_folders(text: str | None) -> str | None:
    """A folder is often named after its split."""
    return PureWindowsPath(text).name if text and medium_of_file(text) else text


def _cell(value: Any) -> str | None:
    if isinstance(value, datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return None if value is None else f"{value:.10g}" if isinstance(value, float) else shorten(value, _LONGEST_CELL)


def _tags(desk: Desk) -> list[dict[str, Any]]:
    is_rate = desk.scorer.metric.is_rate
    return [
        {"name": tag.tag, "n": tag.n, "share": tag.share, "ceiling": show_gap(tag.ceiling, is_rate)}
        | {"interval": show_range(tag.low, tag.high, is_rate)}
        for tag in desk.ceilings()
    ]


def _errors(desk: Desk) -> list[str]:
    metric, errors = desk.scorer.metric, desk.errors
    score = show(metric.from_loss(errors.loss).value, metric.is_rate)
    return [
        f"Dev {metric.title} is {score}, with {counted(errors.sample.population, desk.task.row_name)} wrong.",
        "Tag each error with its cause, in your own words. Every tag then gets a ceiling, the most that fixing all "
        "such errors could gain, with its 95% interval.",
    ]


def _audit(desk: Desk) -> list[str]:
    why = "This only measures. The run had a say in which rows were drawn, so changing their labels would favour it."
    if (audit := desk.audit()) is None:
        return ["No verdicts yet.", why]
    rate = show_estimate(audit.rate, True)
    use = (
        "The diagnosis now uses this." if audit.n >= ENOUGH else f"From {ENOUGH} verdicts on, the diagnosis uses this."
    )
    return [
        f"{rate} of the {audit.split} labels are wrong.",
        f"{audit.n_wrong} of {counted(audit.n, desk.task.row_name)} so far. {use}",
        why,
    ]


def _correct(desk: Desk) -> list[str]:
    return [
        f"{counted(len(desk.store.marks.values(CORRECTION)), 'label')} corrected.",
        "Dev and test rows are drawn alike, at random, and no model's answer is shown, so that no run is favoured.",
        "Every run is ranked again on the corrected labels. Your files are not changed.",
    ]


_SUMMARIES = {"errors": _errors, "audit": _audit, "correct": _correct}
