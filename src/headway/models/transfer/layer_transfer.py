"""Copying chosen layers of a network, and training the rest from scratch."""

from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import torch
from torch import nn

from headway.data.errors import InputError
from headway.models.neural.loop import Group, History
from headway.models.neural.network import Standardise, outputs_of, parts_of
from headway.models.settings import SWITCH, Rule
from headway.models.transfer.anatomy import LAYERS, Beneath, chosen, layers_in, network_of, renew
from headway.models.transfer.estimator import OneTask, Problem
from headway.models.transfer.kept_outputs import kept_reading
from headway.models.transfer.lessons import CHUNK, Lesson, input_scaler, new_head
from headway.models.transfer.reading import Reading, sample, through

_STEPS, _RATE = 1000, 2e-3


@dataclass(eq=False, repr=False)
class LayerTransfer(OneTask):
    """A network of the shape of `source`, with the weights of the chosen `layers`, and random ones elsewhere.

    `layers` are names, names of blocks, or places from 0. With `freeze` they stay exactly as they are. Unless the last
    layer is among them, it is made anew for y. After a fit, `layers_` names every layer, and `copied_` the chosen ones.
    """

    source: Any = None
    layers: Any = (0,)
    _: KW_ONLY
    freeze: bool = True
    _rules: ClassVar[Mapping[str, Rule]] = {"layers": LAYERS, "freeze": SWITCH}

    def _reading(self, X: Any, y: Any) -> Reading:
        module = network_of(self.source)
        self.layers_ = list(layers_in(module, sample(X, module)))
        self.copied_ = chosen(self.layers_, self.layers)
        return (
            kept_reading(self.source, X, y, self.task) if self.layers_[-1] in self.copied_ else super()._reading(X, y)
        )

    def _trained(self, problem: Problem) -> tuple[nn.Module, History]:
        module = network_of(self.source)
        if self.layers_[0] not in self.copied_ and isinstance(first := parts_of(module)[0], Standardise):
            first.load_state_dict(input_scaler(problem.X[problem.rows]).state_dict())  # it belongs to the first layer
        module = self._placed(module)
        layers = layers_in(module, sample(problem.X, module))
        for name in [name for name in layers if name not in self.copied_]:
            renew(layers[name])
        if self.layers_[-1] in self.copied_:
            problem.check_answers(module)
        elif len(layers) == 1:
            raise InputError("The network has only one layer, so there is none to copy beneath new outputs.")
        else:
            body = Beneath(module, self.layers_[-1]).eval()
            features = outputs_of(through(body, problem.X), torch.from_numpy(problem.rows), CHUNK)
            module = nn.Sequential(OrderedDict(body=body, head=new_head(features, (), problem.target)))
        frozen = {value for name in self.copied_ if self.freeze for value in layers[name].parameters()}
        paces = problem.paces(module, [value for value in module.parameters() if value not in frozen])
        groups = [Group([value], pace) for value, pace in paces.items()]
        lesson = Lesson(module, through(module, problem.X), problem.target, groups)
        plan = self._plan(len(problem.rows), problem.seed, _STEPS, _RATE, module)
        return module, lesson.settle(plan, problem.held, problem.refit)
