"""A multilayer perceptron. Training takes PyTorch; what is stored is plain arrays, which answer without it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
lazy from torch import nn

from headway.data.arrays import Floats
from headway.data.errors import InputError
from headway.models.neural.cures import usual_rate
from headway.models.neural.design import RULES, Design
from headway.models.neural.examples import Examples, Loss
from headway.models.neural.extra import has_torch, needs_torch
from headway.models.neural.faults import Training
from headway.models.neural.layers import Layers, layers_of
from headway.systems.learners.base import Effort, Model, Taught
from headway.systems.learners.linear import linked
from headway.systems.learners.own import Own
from headway.systems.learning import Lesson
from headway.systems.system import Member, System
lazy from headway.models.neural.loop import best_device
lazy from headway.models.neural.supervised import fit_network, new_network

_USUAL = Design((256, 256), early_stopping=True, max_iter=500)
_SETTINGS = {name: rule for name, rule in RULES.items() if name not in ("normalise", "validation_fraction")}
DEFAULTS = {name: getattr(_USUAL, name) for name in _SETTINGS} | {"hidden_layer_sizes": [256, 256]}
_STEPS, _BATCHES = 24, (16, 512)  # an epoch has about this many steps, with batches within these bounds


@dataclass(frozen=True)
class Network:
    layers: Layers
    classes: int  # of each target; 0 for numbers
    training: Training | None = None

    def scores(self, matrix: Any) -> Floats:
        return linked(self.layers.raw(matrix), self.classes)


def from_module(module: nn.Module, classes: int) -> Network:
    """Take a Sequential of the parts that `multilayer` has. For two classes it may have one output or two."""
    layers = layers_of(module, np.float32)
    if classes == 2 and len(layers.biases[-1]) == 2:
        layers.weights[-1], layers.biases[-1] = np.diff(layers.weights[-1]), np.diff(layers.biases[-1])
    return Network(layers, classes)


def fit_mlp(lessons: Sequence[Lesson], given: Mapping[str, Any], effort: Effort) -> Taught:
    """One network for all the targets. It stops early by one fold, and then settles on all the rows."""
    if not has_torch():
        raise InputError(needs_torch("The model mlp"))
    examples, fold = _examples(lessons), lessons[0].fold
    known = np.flatnonzero(examples.cell_weights.any(axis=1))
    examples, held = examples.take(known) if len(known) < len(fold) else examples, fold[known] == 0
    design, chosen = replace(_USUAL, **given), dict[str, Any]()
    if design.batch_size == "auto":
        design.batch_size = chosen["batch_size"] = int(np.clip(len(examples) // _STEPS, *_BATCHES))
    if design.solver != "adam" and "learning_rate_init" not in given:
        design.learning_rate_init = chosen["learning_rate_init"] = usual_rate(design)
    # The matrix is normalised already.
    network = new_network(replace(design, normalise=False), examples.matrix.shape[1], examples.outputs, effort.seed)
    common: dict[str, Any] = {"seed": effort.seed, "device": best_device()}
    if design.early_stopping and held.any() and not held.all():
        learnt, judged = (examples.take(np.flatnonzero(rows)) for rows in (~held, held))
        training = fit_network(network, design, learnt, judged, is_new=True, **common)
        if (epochs := training.history.kept_epoch) and training.history.converged:
            settling = replace(design, max_iter=-(-epochs // 3), learning_rate="linear", n_iter_no_change=None)
            fit_network(network, settling, examples, None, is_new=False, **common)
    else:
        training = fit_network(network, design, examples, None, is_new=True, **common)
    learner = Network(layers_of(network, np.float32), lessons[0].target.classes, training)
    return Taught(learner, chosen=chosen | {"epochs": len(training.history.loss), "training": training.state})


def training_of(system: System, state: str) -> Training | None:
    """That of the first of its networks which ended so. There is one for each fold."""
    members = [member for member in system.members if isinstance(member, Member)]
    learners = [one for member in members for one in member.bare_learners]
    found = [one.training for one in learners if isinstance(one, Network | Own)]
    nested = (training_of(member, state) for member in system.members if isinstance(member, System))
    return next((one for one in (*found, *nested) if one and one.state == state), None)


def _examples(lessons: Sequence[Lesson]) -> Examples:
    first, targets = lessons[0], np.column_stack([lesson.target.values for lesson in lessons]).astype(float)
    loss: Loss = "softmax" if first.target.classes > 2 else "logistic" if first.target.classes else "squared"
    return Examples(first.matrix, targets, first.weight / first.weight.mean(), loss, first.width * len(lessons))


MODEL = Model("dense", lambda lesson, given, effort: fit_mlp([lesson], given, effort), _SETTINGS, fit_mlp)
