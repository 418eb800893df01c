"""Several tasks learnt by one network, with a head for each."""

from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from headway.data.arrays import Floats, Integers
from headway.data.errors import InputError, listing, shorten
from headway.models.neural.loop import History, seeded
from headway.models.neural.network import linear
from headway.models.neural.plan import FRACTION
from headway.models.settings import NONE, POSITIVE, SWITCH, Rule, sample_weights
from headway.models.transfer.estimator import TASK, Featured, dev_rows
from headway.models.transfer.lessons import Lesson
from headway.models.transfer.reading import Reading, joined, through
from headway.models.transfer.rows import as_array, stacked
from headway.models.transfer.targets import Target, Values, held_rows

_STEPS, _RATE = 1500, 1e-3


def _for_each_task(rule: Rule) -> Rule:
    text = f"a dict that gives tasks {rule.text}"
    return Rule(lambda value: isinstance(value, Mapping) and all(map(rule.allows, value.values())), text) | NONE


class Beside(nn.ModuleList):
    """Gives each part the same input, and puts their outputs side by side."""

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.cat([part(inputs) for part in self], dim=1)


@dataclass(frozen=True)
class _Tasks:
    """Every answer that is known counts the same, so a task with few is not learnt by heart before the others."""

    targets: Sequence[Target]
    shares: Sequence[float]

    def known(self) -> Integers:
        return np.unique(np.concatenate([target.known() for target in self.targets]))

    def strata(self) -> Integers:
        """Rows go with the rarest of the tasks that they answer, so that each task keeps rows to learn from."""
        strata = np.zeros(len(self.targets[0]), np.intp)
        for place, rows in enumerate(sorted((target.known() for target in self.targets), key=len, reverse=True)):
            strata[rows] = place
        return strata

    def loss(self, outputs: Tensor, rows: Tensor) -> Tensor:
        return torch.stack([share * target.loss(part, rows) for target, part, share in self._each(outputs)]).sum()

    def misses(self, outputs: Tensor, rows: Tensor) -> Tensor:
        return torch.stack([share * target.misses(part, rows) for target, part, share in self._each(outputs)]).sum(0)

    def _each(self, outputs: Tensor) -> list[tuple[Target, Tensor, float]]:
        parts, total = torch.split(outputs, [target.width for target in self.targets], dim=1), sum(self.shares)
        return [(*each[:2], each[2] / total) for each in zip(self.targets, parts, self.shares, strict=True)]


@dataclass(eq=False, repr=False)
class MultiTaskNetwork(Featured):
    """Shared layers and a head for each task. The loss skips answers that are None or NaN.

    y is a dict or a data frame with a column for each task, or a matrix. A task in a dict may itself be a matrix of
    labels or values. `tasks` overrides what kind each is taken for, and `tasks_` shows it. With `shared=False` each
    task gets a network of its own, which is the comparison to make.
    """

    _: KW_ONLY
    tasks: Mapping[Any, str] | None = None
    task_weights: Mapping[Any, float] | None = None
    shared: bool = True
    dropout: float = 0.5
    validation_fraction: float = 0.2
    _rules: ClassVar[Mapping[str, Rule]] = {
        **Featured._rules,
        "tasks": _for_each_task(TASK),
        "task_weights": _for_each_task(POSITIVE),
        "shared": SWITCH,
        "validation_fraction": FRACTION,
    }

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, X_dev: Any = None, y_dev: Any = None) -> Self:
        with self._fitting():
            X, seed = self._begin(X)
            columns, weights = _columns(y), sample_weights(sample_weight, rows := X.shape[0])
            kinds, shares = self.tasks or {}, self.task_weights or {}
            if strange := [name for name in (*kinds, *shares) if name not in columns]:
                raise InputError(f"y has no task {shorten(repr(strange[0]))}. It has {listing(columns)}.")
            self.readings_ = {
                name: Reading.of(cells, kinds.get(name, "auto"), _called(name)) for name, cells in columns.items()
            }
            targets = self._targets(columns, weights)
            if has_dev := X_dev is not None or y_dev is not None:
                X_dev, dev_weights = dev_rows(self, X_dev, y_dev, weights)
                self._targets(more := self._matching(y_dev, "y_dev"), dev_weights, "y_dev")
                both = {name: joined(columns[name], more[name]) for name in columns}
                X, targets = stacked(X, X_dev), self._targets(both, np.r_[weights, dev_weights])
            networks, self.histories_ = [], []
            for names in [list(columns)] if self.shared else [[name] for name in columns]:
                tasks = _Tasks([targets[name] for name in names], [shares.get(name, 1.0) for name in names])
                known = tasks.known()
                held = known[known >= rows] if has_dev else held_rows(tasks, self.validation_fraction, seed)
                network, history = self._trained(X, rows, tasks, held, seed)
                networks.append(network)
                self.histories_.append(history)
            self.module_ = (networks[0] if self.shared else Beside(networks)).eval()
            self.tasks_ = {name: reading.task for name, reading in self.readings_.items()}
            self.classes_ = {name: each.classes for name, each in self.readings_.items() if each.classes is not None}
            self._widths, self._is_matrix = [target.width for target in targets.values()], not _has_names(y)
        return self

    def _targets(self, columns: Mapping[Hashable, Any], weights: Floats, y: str = "y") -> dict[Hashable, Target]:
        return {
            name: reading.target(columns[name], weights, _called(name, y)) for name, reading in self.readings_.items()
        }

    def _matching(self, y: Any, called: str) -> dict[Hashable, Any]:
        if (columns := _columns(y)).keys() != self.readings_.keys():
            raise InputError(f"{called} must have the tasks {listing(self.readings_)}. Use None for what is not known.")
        return columns

    def _trained(self, X: Any, rows: int, tasks: _Tasks, held: Integers, seed: int) -> tuple[nn.Module, History]:
        with seeded(seed):
            body, width = self._body(X[:rows])
            heads = Beside(nn.Sequential(linear(width, target.width), *target.ending()) for target in tasks.targets)
        network = self._placed(nn.Sequential(OrderedDict(body=body, heads=heads.to(next(body.parameters()).dtype))))
        plan = self._plan(len(tasks.known()) - len(held), seed, _STEPS, _RATE, network)
        return network, Lesson(network, through(network, X), tasks).settle(plan, held, refit=X.shape[0] == rows)

    def _parts(self, X: Any) -> list[tuple[Hashable, Reading, Tensor]]:
        parts = torch.split(self._outputs(X), self._widths, dim=1)
        return [(*each, part) for each, part in zip(self.readings_.items(), parts, strict=True)]

    def predict(self, X: Any) -> Any:
        """Return a dict by task, or a matrix if y was one."""
        answers = {name: reading.predictions(part) for name, reading, part in self._parts(X)}
        if not self._is_matrix:
            return answers
        is_mixed = len({column.dtype.kind in "biuf" for column in answers.values()}) > 1
        return np.column_stack([column.astype(object) if is_mixed else column for column in answers.values()])

    def predict_proba(self, X: Any) -> dict[Hashable, Floats]:
        """For each task that is not a regression. A matrix's tasks are called 0, 1, 2 and so on."""
        return {name: reading.proba(part) for name, reading, part in self._parts(X) if reading.task != Values.task}

    def scores(self, X: Any, y: Any, sample_weight: Any = None) -> dict[Hashable, float]:
        """Each task's accuracy or R², on the answers that are known."""
        parts, columns = self._parts(X), self._matching(y, "y")
        weights = sample_weights(sample_weight, len(parts[0][2]))
        return {name: reading.score(part, columns[name], weights, _called(name)) for name, reading, part in parts}

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return float(np.nanmean(list(self.scores(X, y, sample_weight).values())))


def _has_names(y: Any) -> bool:
    return isinstance(y, Mapping) or hasattr(y, "columns")


def _columns(y: Any) -> dict[Hashable, Any]:
    if _has_names(y):
        columns = {name: y[name] for name in getattr(y, "columns", y)}
    else:
        matrix = np.array(y, object) if isinstance(y, list | tuple) else np.asarray(as_array(y))
        columns = dict(enumerate(matrix.T)) if matrix.ndim == 2 else {}
    if not columns:
        raise InputError("y must be a dict, a data frame or a matrix, with a column for each task.")
    return columns


def _called(task: Hashable, y: str = "y") -> str:
    return f"{y}[{shorten(repr(task))}]"
