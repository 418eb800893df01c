"""Two runs side by side."""

from dataclasses import replace
from typing import Any

import numpy as np

from headway.api.projects.ranking import about
from headway.api.projects.workspace import Workspace
from headway.data.dataset import Dataset, positions
from headway.data.errors import InputError
from headway.data.rows import Rows
from headway.data.sentences import WORD
from headway.diagnosis.runs.comparison import Side, changes, differing_knobs, largest, slices_won, summary_of
from headway.diagnosis.runs.results import Comparison, rung_of
from headway.metrics.scorer import UndefinedError
from headway.store.records import Run

_FEWEST_SHARED = 20


def compare_runs(work: Workspace, first: Run, second: Run) -> Comparison:
    reference, tables = work.reference(), [work.tables[run.table] for run in (first, second)]
    dataset = work.dataset(work.yardstick(max(tables, key=lambda table: table.id), reference), ["dev"])
    shared = work.answered(second, work.answered(first, dataset.rows, "dev"), "dev")
    if tables[0].dev_rows != tables[1].dev_rows:
        if len(shared) < _FEWEST_SHARED:
            raise InputError(
                f"{first.name} and {second.name} were scored on different dev rows ({len(shared)} in common), so they "
                "cannot be compared. If the rows are the same, add both again with an id column."
            )
        sizes = " and ".join(f"{table.sizes['dev']:,}" for table in tables)
        what = f"different dev {work.task.row_name}s ({sizes})"
        work.note(f"They were scored on {what}. This is on the {len(shared):,} that they share.")
    ours, scorer = work.answered(first, shared, "dev"), work.scorer(shared)
    try:
        gain = scorer.excess(ours, shared)
        scores = [rung_of(scorer, rows) for rows in (ours, shared)]
    except UndefinedError as error:
        raise InputError(f"{first.name} and {second.name} cannot be compared: {error}.") from error

    change = changes(scorer, ours, shared)
    train = (
        work.store.dataset(tables[0], ["train"]).rows if work.task.has_sentences and tables[0].sizes["train"] else None
    )
    ours = replace(ours, features=work.task.traits(ours, ours if dataset.folded else train))
    won, lost = (
        Side(
            int((sign * change > 0).sum()),
            _examples(dataset, ours, shared, largest(sign * change)),
            slices_won(scorer, ours, shared, sign),
        )
        for sign in (1, -1)
    )
    knobs = differing_knobs(*(_knobs(work, run, other) for run, other in ((first, second), (second, first))))
    winner = None if not gain.excludes_zero() else second.name if gain.value > 0 else first.name
    titled = replace(scorer, metric=replace(scorer.metric, title=about(scorer.metric, work)[1]))
    return Comparison(
        *about(scorer.metric, work), first.name, second.name, summary_of(first.name, second.name, gain, titled), winner,
        len(shared), {"first": scores[0], "second": scores[1]}, gain, won, lost, knobs, bool(work.task.label_choices),
    )  # fmt: skip


def _examples(dataset: Dataset, first: Rows, second: Rows, chosen: list[int]) -> tuple[dict[str, Any], ...]:
    if not chosen:
        return ()
    first, second = (rows.take(np.array(chosen)) for rows in (first, second))
    part, task = dataset.take(positions(np.asarray(first.origin), dataset.numbers)), dataset.task
    answers = {"label": first.labels, "first": first.prediction, "second": second.prediction}
    frame = part.places.with_columns(**{name: task.written(values) for name, values in answers.items()})
    frame = frame.with_columns(cells for cells in part.rows.features if task.has_sentences and cells.name == WORD)
    return tuple((frame.with_columns(id=part.names.to_series()) if part.names.width else frame).to_dicts())


def _knobs(work: Workspace, run: Run, other: Run) -> dict[str, Any]:
    if run.recipe is None or other.recipe is None:
        return {"model": run.chosen.get("model", "trained elsewhere")}
    table, theirs = work.tables[run.table], work.tables[other.table].layout.kinds
    alike = run.chosen.get("model") == other.chosen.get("model")
    knobs = (dict(run.chosen) if alike else {}) | run.recipe.knobs() | {"model": run.chosen.get("model")}
    return knobs | {
        "features": [name for name in table.layout.kinds if name not in theirs] or None,
        f"train {table.task.row_name}s": table.sizes["train"],
        "data": table.digest[:12],
        "corrected labels": run.corrections,
        **{f"{name} version": version for name, version in run.versions.items() if name in other.versions},
    }
