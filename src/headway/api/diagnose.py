"""`headway.diagnose`."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from headway.api.arguments import several
from headway.api.display import Diagnosis
from headway.api.partitions import mapper_on
from headway.api.sight import sight_for
from headway.data.annotations import read_annotations
from headway.data.errors import InputError
from headway.data.loading import load_predictions
from headway.data.progress import Say, unsaid
from headway.data.roles import Choices
from headway.data.sources import listed
from headway.data.splits import main_split
from headway.data.streaming.loading import load_or_stream
from headway.data.streaming.parts import with_parts
from headway.diagnosis.content.sight import PLAIN_SIGHT
from headway.diagnosis.humans.ladder import Humans, from_annotations
from headway.diagnosis.verdict import diagnose_predictions
from headway.metrics.catalogue import choose_metric
from headway.metrics.estimate import Estimate
from headway.metrics.metric import Metric
from headway.metrics.scorer import Scorer
from headway.metrics.units import read_amount
lazy from headway.api.projects.sealing import sealed_in
lazy from headway.diagnosis.census.census import take_census


def diagnose(
    table: Any,
    human: float | str | None = None,
    metric: str | Callable[..., float] | None = None,
    *,
    human_target: float | str | None = None,
    annotations: Any = None,
    suspects: bool = False,
    backbone: str | Sequence[str] | None = None,
    costs: Any = None,
    min_cost: float | str | None = None,
    label: str | None = None,
    prediction: str | None = None,
    id: str | None = None,
    group: str | None = None,
    weight: str | None = None,
    ignore: str | Sequence[str] = (),
    task: str | None = None,
    positive: object = None,
    encoding: str | None = None,
    project: str | os.PathLike[str] | None = None,
    cluster: str | None = None,
    progress: Say | None = None,
) -> Diagnosis:
    """Find what holds a model back, from its predictions.

    Args:
        table: A path, a Polars or pandas frame, or a mapping such as `{"train": a, "dev": b}`.
        human: The best person's score in the metric's units, such as `0.01` or `"1%"`.
        metric: A metric's name, or a function of the labels and the predictions.
        human_target: The human score on data like dev's, where that differs.
        annotations: A table of votes (id, annotator, label, and optionally gold and source) to measure human level on.
        suspects: Whether to rank every row by how likely its label is to be wrong, as `Diagnosis.suspects`.
        backbone: A pretrained network to read texts, images and sounds with: `"auto"`, a name on Hugging Face, a
            folder, or several as `COLUMN=NAME`. It is downloaded if need be, and its embeddings are cached.
        costs: The price of each mistake: `{true: {predicted: cost}}`, a square array or a table.
        min_cost: The least that a finding must cost. By default, a twentieth of the dev loss.
        label, prediction, id, group, weight: The column that plays each role.
        ignore: Columns to leave out.
        task: `classification`, `multilabel`, `regression` or `tagging`, if the inferred one is wrong.
        positive: The class that precision, recall and F1 are about.
        encoding: That of a text file which is not in UTF-8, UTF-16 or cp1252.
        project: A project's folder. Test rows, the table's own and the project's, are then left out.
        cluster: A Dask scheduler's address, or `"local"`, to read the table on. The result is the same.
        progress: Called with a few words as each step begins.

    Raises:
        InputError: With the place, the cause and the way out.
    """
    progress = progress or unsaid
    progress("Reading the table")
    positive = None if positive is None else str(positive)
    choices = Choices(label, prediction, id, group, weight, several(ignore), task, positive, encoding)
    with mapper_on(cluster) as mapper:
        predictions, stream = load_or_stream(table, choices, mapper, progress, remotely=cluster is not None)
        if project is not None:
            whole = partial(load_predictions, with_parts(listed(table)), choices)
            predictions, stream = sealed_in(project, predictions, stream, whole)
        main = predictions.splits[main_split(predictions.splits)]
        chosen = choose_metric(metric, predictions.task, main, costs, encoding)
        humans, least = amounts(chosen, human, human_target, min_cost)
        if annotations is not None:
            if human is not None or human_target is not None:
                raise InputError("--annotations measures human level, so it cannot go with --human or --human-target.")
            progress("Finding the annotators' consensus")
            humans = from_annotations(read_annotations(annotations, encoding), predictions, chosen, stream)
        predictions, sight = sight_for(predictions, backbone, PLAIN_SIGHT, progress)
        census = None
        if stream is not None:
            census = take_census(stream, predictions, Scorer(predictions.task, chosen))
        found = diagnose_predictions(predictions, chosen, humans, least, suspects, progress, sight=sight, census=census)
    return Diagnosis(**vars(found))


def amounts(
    metric: Metric, human: float | str | None, human_target: float | str | None, min_cost: float | str | None
) -> tuple[Humans, float | None]:
    floor, target_floor, least = (
        None if given is None else read_amount(given, metric, option)
        for option, given in (("--human", human), ("--human-target", human_target), ("--min-cost", min_cost))
    )
    general, target = (None if value is None else Estimate.exactly(value) for value in (floor, target_floor))
    return Humans(general, target), least
