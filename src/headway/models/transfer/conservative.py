"""Training a network further on its own task, without letting it stray."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from headway.models.neural.loop import Group, History
from headway.models.neural.network import outputs_of
from headway.models.settings import NOT_NEGATIVE, Rule
from headway.models.transfer.anatomy import network_of
from headway.models.transfer.estimator import OneTask, Problem
from headway.models.transfer.kept_outputs import kept_reading
from headway.models.transfer.lessons import CHUNK, Lesson
from headway.models.transfer.reading import Reading, through
from headway.models.transfer.rows import checked_rows
from headway.models.transfer.tuning import tether, tethered

_STEPS, _RATE = 600, 1e-3


@dataclass(eq=False, repr=False)
class ConservativeTuner(OneTask):
    """Trains a copy of `source`, outputs and all, with penalties on leaving its weights and its answers.

    The loss gains `weight_penalty` / 2 times the squared distance from the source's weights, and `output_penalty` times
    the divergence from the source's answers. Those are compared on `X_source` if that is given, and else on X.
    """

    source: Any = None
    _: KW_ONLY
    weight_penalty: float = 0.01
    output_penalty: float = 0.05
    alpha: float = 0.0
    _rules: ClassVar[Mapping[str, Rule]] = {"weight_penalty": NOT_NEGATIVE, "output_penalty": NOT_NEGATIVE}

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_dev: Any = None, y_dev: Any = None, X_source: Any = None
    ) -> Self:
        """`X_source` are rows, without labels, on which the source's answers should be kept."""
        with self._fitting():
            problem = self._problem(X, y, sample_weight, X_dev, y_dev)
            kept = None if X_source is None else checked_rows(self, X_source, "X_source")
            return self._solve(replace(problem, X_source=kept))

    def _reading(self, X: Any, y: Any) -> Reading:
        return kept_reading(self.source, X, y, self.task)

    def _trained(self, problem: Problem) -> tuple[nn.Module, History]:
        module = self._placed(network_of(self.source))
        problem.check_answers(module)
        forward, weights = through(module, problem.X), tethered(module)
        paces = problem.paces(module, weights)
        anchors = problem.X if problem.X_source is None else problem.X_source
        anchored = through(module, anchors)
        before = outputs_of(anchored, torch.arange(anchors.shape[0]), CHUNK)
        prices = {value: self.weight_penalty / pace**2 for value, pace in paces.items()}
        pull = tether(prices, problem.target, before, self.output_penalty)

        def penalty(outputs: Tensor, rows: Tensor) -> Tensor:
            if problem.X_source is None or not self.output_penalty:
                return pull(outputs, rows)
            rows = torch.randint(len(before), (self.batch_size,))
            return pull(anchored(rows), rows)

        lesson = Lesson(
            module, forward, problem.target, [Group([value], pace) for value, pace in paces.items()], penalty
        )
        plan = self._plan(len(problem.rows), problem.seed, _STEPS, _RATE, module)
        return module, lesson.settle(plan, problem.held, problem.refit)
