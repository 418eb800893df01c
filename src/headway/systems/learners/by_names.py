"""Classes placed among the texts by their names or descriptions, with a few examples or none."""

import re
from collections.abc import Mapping

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.data.errors import InputError, listing
from headway.data.media import TEXT
from headway.data.rows import Rows
from headway.data.tasks.base import Task
from headway.models.transfer.prototypes import fit_prototypes, in_words
from headway.systems.features.embedded import Sense, sensed
from headway.systems.features.featuriser import Featuriser
from headway.systems.learners.base import Effort, Taught
from headway.systems.learners.linear import Linear
from headway.systems.learning import Lesson
from headway.systems.senses.embedding import embed

ZERO_SHOT, FEW_SHOT = "zero-shot", "few-shot"


def phrases(task: Task, descriptions: Mapping[str, str]) -> list[str]:
    """Each class's description, or else its name in words."""
    return [descriptions.get(name, in_words(name).lower()) for name in task.class_names]


def are_words(names: list[str]) -> bool:
    return sum(bool(re.search(r"[^\W\d_]{3}|[^\W\x00-\x7f]", name)) for name in names) > len(names) / 2


def fit_by_names(
    model: str, task: Task, rows: Rows, fold: Integers, descriptions: Mapping[str, str], effort: Effort
) -> tuple[Featuriser, Taught]:
    """Zero-shot reads the rows and not their labels. Neither model heeds weights, or how common a class is."""
    texts = [name for name, one in effort.backbones.items() if one.medium == TEXT and name in rows.features]
    if len(texts) != 1:
        way = f"Leave out all but one of {listing(texts)}" if texts else "Name it: --backbone COLUMN=auto"
        raise InputError(f"{model} reads one column of text with a backbone, but there are {len(texts)}. {way}.")
    names = phrases(task, descriptions)
    if model == ZERO_SHOT and not are_words(names):
        raise InputError(
            f"The classes {listing(task.class_names)} say nothing to go by. Describe them: --classes FILE."
        )
    backbone = effort.backbones[texts[0]]
    sense = Sense(texts[0], backbone, 0, np.zeros(1, np.float32), np.ones(1, np.float32), is_direction=True)
    featuriser = Featuriser.passing("dense", texts, [sense])
    vectors, (matrix,) = embed(backbone, names)[0], sensed([sense], rows.features)
    extra = [] if effort.unlabelled is None else sensed([sense], effort.unlabelled)

    def placed(learn: Integers) -> Linear:
        learn = learn[matrix[learn].any(axis=1)]
        pool = np.vstack([matrix if model == ZERO_SHOT else matrix[:0], *extra])
        pool = pool[pool.any(axis=1)]
        found = fit_prototypes(vectors, matrix[learn], rows.labels[learn], pool if len(pool) else None)
        return _as_linear(found.weights, found.bias)

    if model == ZERO_SHOT:
        return featuriser, Taught(placed(np.arange(0)))
    lesson = Lesson(matrix, [], task.targets(rows.labels)[0], rows.weight, fold)
    folds = [placed(learn).scores for learn, _ in lesson.splits()]
    loss = lesson.loss(lesson.held_out(folds)) if folds else float("inf")
    return featuriser, Taught(placed(np.arange(len(rows))), loss)


def _as_linear(weights: Floats, bias: Floats) -> Linear:
    if len(bias) == 2:  # as the log odds of the second
        return Linear(np.diff(weights, axis=0).T, np.diff(bias), 2)
    return Linear(weights.T, bias, len(bias))
