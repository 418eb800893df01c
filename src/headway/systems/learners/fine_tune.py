"""Fine-tuning the backbone of one column. What is stored is a head, and how far the weights moved."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl
lazy import torch

from headway.data.arrays import Array, Floats, Integers, all_classes
from headway.data.errors import InputError, listing, shorten
from headway.data.progress import unsaid
from headway.models.neural.design import RULES
from headway.models.neural.extra import needs_torch
from headway.models.neural.layers import layers_of
from headway.models.neural.plan import Plan
from headway.models.settings import NOT_NEGATIVE, POSITIVE, Rule, one_of, whole
from headway.systems.features.depths import LENGTH
from headway.systems.features.embedded import alike_changed, embedded, items_of
from headway.systems.learners.base import Effort, Model, Taught
from headway.systems.learners.linear import choose_penalty
from headway.systems.learners.mlp import Network
from headway.systems.learning import Lesson
from headway.systems.senses.backbones import PLAIN, Backbone, folder_of, has_deep, is_exact, settings_of
from headway.systems.senses.items import Decoded
lazy from headway.models.transfer.targets import Target
lazy from headway.models.transfer.tuning import Tuning, most_unfrozen, tune
lazy from headway.systems.senses.embedding import gauge_of
lazy from headway.systems.senses.measuring import Gauge, measured, stacked
lazy from headway.systems.senses.networks.loading import load
lazy from headway.systems.senses.networks.network import Network as Body
lazy from headway.systems.senses.networks.tunable import Tunable, operations, shifted
lazy from headway.systems.senses.synthesis import changer

_SETTINGS: dict[str, Rule] = {
    "column": Rule(lambda value: isinstance(value, str), "the name of a column"),
    "unfreeze": one_of("auto") | whole(0),
    "hidden_layer_sizes": RULES["hidden_layer_sizes"],
    "learning_rate": POSITIVE,
    "epochs": whole(1),
    "batch_size": whole(1),
    "weight_penalty": NOT_NEGATIVE,
    "output_penalty": NOT_NEGATIVE,
}
_RATE = 1e-4
_FEW = 1000  # rows, below which training takes more steps, and the held rows are worth training again for
_MOST_HELD = 300  # rows
_TO_CHOOSE = 1000  # rows on which the depth is chosen
_SOLVED = 0.01  # an error so small that the held rows could show only that the answers had grown surer
_CPU_OPERATIONS = 1e13  # that "auto" may spend on training, without a GPU: a minute or two


@dataclass(frozen=True, eq=False)
class FineTuned:
    column: str
    backbone: Backbone
    depth: int  # which of the backbone's embeddings is read
    blank: Floats  # stands for that of an empty cell
    head: Network
    shifts: dict[str, Array] = field(default_factory=dict)  # by the weight's name

    def scores(self, matrix: pl.DataFrame) -> Floats:
        vectors = self._tuned(matrix) if self.shifts else embedded(self.backbone, matrix, self.column)[self.depth]
        return self.head.scores(np.where(np.isnan(vectors), self.blank, vectors))

    def _tuned(self, features: pl.DataFrame) -> Floats:
        vectors = np.empty((features.height, len(self.blank)), np.float32)
        medium, settings = self.backbone.medium, [*settings_of(self.backbone), self.depth, self._fingerprint]
        for rows, changes in alike_changed(features, self.column):
            items = items_of(features[self.column].gather(rows))
            found = measured(medium, settings, lambda: _gauge(self, is_exact()), items, changes, unsaid, True)
            vectors[rows] = stacked(found, len(self.blank))
        return vectors

    @cached_property
    def _fingerprint(self) -> str:
        return hashlib.sha256(b"".join(shift.tobytes() for shift in self.shifts.values())).hexdigest()


@lru_cache(maxsize=1)
def _gauge(tuned: FineTuned, exact: bool) -> Gauge:
    body = _body(tuned.backbone, tuned.depth, exact)
    return gauge_of(tuned.backbone, network=shifted(body, tuned.shifts))


def _body(backbone: Backbone, depth: int, exact: bool) -> Body:
    folder = folder_of(backbone)
    body = load(backbone, folder, exact)
    body.depths = [body.depths[depth]]
    return body


def fit_fine_tuned(lessons: Sequence[Lesson], given: Mapping[str, Any], effort: Effort) -> Taught:
    """One backbone for all the targets. One fold confirms the unfrozen layers, and says when to stop."""
    features, fold = lessons[0].matrix, lessons[0].fold
    column = _column(features, given.get("column"), effort)
    backbone, target = effort.backbones[column], _target(lessons)
    depths = embedded(backbone, features, column)
    if not len(filled := np.flatnonzero(~np.isnan(depths[0][:, 0]))):
        raise InputError(f"{shorten(column)} is empty in every train row, so there is nothing to fine-tune on.")
    depth, is_solved = _probed([vectors[filled] for vectors in depths], lessons[0].take(filled))
    blank = depths[depth][filled].mean(axis=0)
    frozen = torch.from_numpy(np.where(np.isnan(depths[depth]), blank, depths[depth]))

    body, item = _body(backbone, depth, is_exact()), _decoder(features, column, backbone)
    layers, held = list(body.layers)[: body.depths[0]], _held(fold, target.known())
    rows, most = len(target.known()) - len(held), given.get("unfreeze", "auto")
    plan = Plan(
        rate=given.get("learning_rate", _RATE),
        epochs=given.get("epochs", 4 if rows < _FEW else 3),
        batch_size=given.get("batch_size", 16 if rows < _FEW else 32),
        schedule="linear",
        warmup=0.1,
        clip=1.0,
        seed=effort.seed,
    )
    if most == "auto":
        most = 0 if is_solved and len(lessons) == 1 else most_unfrozen(rows, len(layers))
        if most and body.device.type == "cpu":  # a step backwards costs twice the step forwards
            each = 3 * operations(body, [item(row) for row in filled[:8]]) * rows * plan.epochs
            most = min(most, max(int(_CPU_OPERATIONS / each), 1))
    tuning = Tuning(
        hidden=np.atleast_1d(given.get("hidden_layer_sizes", [])).tolist(),
        unfreeze=given.get("unfreeze", "auto"),
        plan=plan,
        weight_penalty=given.get("weight_penalty", 0.0),
        output_penalty=given.get("output_penalty", 0.0),
        most=most,
        refit=rows < _FEW,
    )
    encode = Tunable(body, max(len(layers) - most, 0), item, blank)
    tuned = tune(body, layers, encode, target, held, tuning, frozen)
    head = Network(layers_of(tuned.head, np.float32), lessons[0].target.classes)
    shifts = encode.shifts()
    chosen = {"column": column, "unfreeze": tuned.unfrozen if shifts else 0}
    return Taught(FineTuned(column, backbone, depth, blank, head, shifts), chosen=chosen)


def _column(features: pl.DataFrame, named: str | None, effort: Effort) -> str:
    if not has_deep():
        raise InputError(needs_torch("The model fine-tune"))
    columns = [name for name, one in effort.backbones.items() if one.name != PLAIN and name in features]
    if not columns:
        raise InputError("fine-tune needs a column of text, images or sounds that has a backbone, and there is none.")
    if named is None and len(columns) == 1:
        return columns[0]
    if named not in columns:
        raise InputError(
            f"fine-tune reads one column, and those with a backbone are {listing(columns)}. "
            f"Choose one, as in --set column={columns[0]}."
        )
    return str(named)


def _target(lessons: Sequence[Lesson]) -> Target:
    classes, weights = lessons[0].target.classes, lessons[0].weight
    values = np.column_stack([lesson.target.values for lesson in lessons])
    if classes > 2:
        return Target.of_classes(values[:, 0].astype(np.int64), classes, weights)
    return Target.of_labels(values, weights) if classes else Target.of_values(values, weights)


def _held(fold: Integers, known: Integers) -> Integers:
    held = known[fold[known] == 0][:_MOST_HELD]
    return held if len(held) < len(known) else held[:0]


def _probed(depths: Sequence[Floats], lesson: Lesson) -> tuple[int, bool]:
    """Return the depth at which a linear head does best, and whether that leaves next to no class wrong."""
    lesson, tried = lesson.take(np.arange(len(lesson.fold))[:_TO_CHOOSE]), []
    if lesson.fold.max() < 0:
        return 0, False
    for depth, vectors in enumerate(depths):
        centred = vectors[:_TO_CHOOSE] - vectors.mean(axis=0)
        own = replace(lesson, matrix=centred * np.float32(LENGTH / (np.sqrt(centred.var(axis=0).sum()) or 1)))
        _, loss, models = choose_penalty(own)
        tried.append((loss, depth, own.held_out([model.scores for model in models])))
    _, depth, scores = min(tried)
    is_wrong = all_classes(scores).argmax(axis=1) != lesson.target.values[lesson.fold >= 0]
    return depth, bool(lesson.target.classes and is_wrong.mean() <= _SOLVED)


def _decoder(features: pl.DataFrame, column: str, backbone: Backbone) -> Callable[[int], Decoded | None]:
    items, ways = items_of(features[column]), dict[int, Any]()
    for rows, changes in alike_changed(features, column):
        ways |= dict.fromkeys(rows.tolist(), changer(changes, backbone.medium, 2 * backbone.size))
    return lambda row: None if items[row] is None else ways[row](items[row])


MODEL = Model("items", lambda lesson, given, effort: fit_fine_tuned([lesson], given, effort), _SETTINGS, fit_fine_tuned)
