"""Progressive networks: a new column for each task, which reads the frozen columns before it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from headway.data.arrays import Array
from headway.data.errors import InputError
from headway.models.neural.design import widths_of
from headway.models.neural.loop import Group, History
from headway.models.neural.network import multilayer
from headway.models.neural.plan import FRACTION
from headway.models.settings import NONE, Rule
from headway.models.transfer.anatomy import LAYERS, chosen, flat, layers_in, network_of, watching
from headway.models.transfer.estimator import WIDTHS, OneTask, Problem
from headway.models.transfer.kept_outputs import reading_of
from headway.models.transfer.lessons import CHUNK, Lesson, input_scaler, standardiser
from headway.models.transfer.reading import Reading, feeder, sample
from headway.models.transfer.targets import Target

_STEPS, _RATE = 1000, 2e-3
_LATERAL_PACE = 3.0
_GRID = 4  # a convolution's maps are averaged down to this many cells a side


class Borrowed(nn.Module):
    """Anyone's module as a first column. It shows what its layers `taps` are given."""

    def __init__(self, module: nn.Module, taps: Sequence[str]) -> None:
        super().__init__()
        self.module, self.taps = module, list(taps)

    def forward(self, inputs: Tensor, earlier: Sequence[list[Tensor]]) -> tuple[list[Tensor], Tensor]:
        seen: dict[str, Tensor] = {}
        parts = {name: self.module.get_submodule(name) for name in self.taps}
        with watching(parts, lambda name, arguments: seen.update({name: _pooled(arguments[0], len(inputs))})):
            outputs = self.module(inputs)
        return [seen[name] for name in self.taps], flat(outputs, len(inputs))


def _pooled(activations: Tensor, rows: int) -> Tensor:
    if activations.ndim == 4:
        height, width = activations.shape[2:]
        activations = functional.adaptive_avg_pool2d(activations, (min(height, _GRID), min(width, _GRID)))
    return flat(activations, rows).clone()  # a later layer may work in place


class Column(nn.Module):
    """A multilayer network whose layers, after the first, also read the layer below in each earlier column.

    Columns of other depths are lined up at the top. Lateral weights start at zero, so a source is used only as far as
    it lowers the loss.
    """

    def __init__(
        self, scaler: nn.Module, inputs: int, hidden: Sequence[int], dropout: float, target: Target,
        earlier: Sequence[list[Tensor]],
    ) -> None:  # fmt: skip
        super().__init__()
        self.normalise, self.ending = scaler, nn.Sequential(*target.ending())
        self.own = multilayer(inputs, hidden, target.width, dropout=dropout)
        self.lateral = nn.ModuleDict()
        for place, width in enumerate([*hidden[1:], target.width], 1):
            if (read := self._read(earlier, place)) is not None:
                nn.init.zeros_((link := nn.Linear(read.shape[1], width, bias=False)).weight)
                self.lateral[str(place)] = nn.Sequential(standardiser(read), nn.Dropout(dropout), link)

    def _read(self, earlier: Sequence[list[Tensor]], place: int) -> Tensor | None:
        """The second layer also gets whatever lies lower in a deeper column."""
        back = len(self.own) - place
        taps = [tap for column in earlier for tap in column[::-1][back - 1 : None if place == 1 else back]]
        return torch.cat(taps, dim=1) if taps else None

    def forward(self, inputs: Tensor, earlier: Sequence[list[Tensor]]) -> tuple[list[Tensor], Tensor]:
        values, shown = self.normalise(flat(inputs).to(next(self.parameters()).dtype)), []
        for place, block in enumerate(self.own):
            weighted, *rest = block if isinstance(block, nn.Sequential) else [block]
            if str(place) in self.lateral:  # first, so that the last layer to run, where `FineTuner` cuts, is its own
                values = self.lateral[str(place)](self._read(earlier, place)) + weighted(values)
            else:
                values = weighted(values)
            for part in rest:
                values = part(values)
            shown.append(values)
        return shown[:-1], self.ending(values)


class Columns(nn.ModuleList):
    def run(self, inputs: Tensor, count: int) -> tuple[list[list[Tensor]], Tensor]:
        """Return what the first `count` columns show, and the outputs of the last of them."""
        earlier, outputs = list[list[Tensor]](), inputs
        for column in list(self)[:count]:
            shown, outputs = column(inputs, earlier)
            earlier.append(shown)
        return earlier, outputs

    def forward(self, inputs: Tensor, column: int = -1) -> Tensor:
        return self.run(inputs, column % len(self) + 1)[1]


@dataclass(eq=False, repr=False)
class ProgressiveNetwork(OneTask):
    """Learns a task in a new column beside `source`, which is any network, an earlier ProgressiveNetwork, or None.

    Earlier columns never change: `predict(X, column=0)` answers as the first did. `taps` are the layers of a source
    whose inputs are read; by default, as many of the last as the new column has hidden layers.
    """

    source: Any = None
    hidden_layer_sizes: int | Sequence[int] = (128, 64)
    _: KW_ONLY
    taps: Any = None
    dropout: float = 0.2
    _rules: ClassVar[Mapping[str, Rule]] = {"hidden_layer_sizes": WIDTHS, "taps": LAYERS | NONE, "dropout": FRACTION}

    def _trained(self, problem: Problem) -> tuple[nn.Module, History]:
        if not (hidden := widths_of(self.hidden_layer_sizes)):
            raise InputError("A column needs at least one hidden layer. Give hidden_layer_sizes.")
        columns, readings = self._earlier(problem, len(hidden))
        earlier: list[list[Tensor]] = []
        if len(columns):  # they are frozen, so what they show is worked out once
            feed = feeder(problem.X, self._placed(columns).eval())
            with torch.no_grad():
                chunks = [
                    columns.run(feed(rows), len(columns))[0]
                    for rows in torch.split(torch.arange(len(problem.target)), CHUNK)
                ]
            earlier = [[torch.cat(tap) for tap in zip(*column, strict=True)] for column in zip(*chunks, strict=True)]

        def shown(rows: Tensor) -> list[list[Tensor]]:
            return [[tap[rows] for tap in column] for column in earlier]

        scaler = input_scaler(problem.X[problem.rows])
        new = Column(
            scaler, len(scaler.mean), hidden, self.dropout, problem.target, shown(torch.from_numpy(problem.rows))
        )
        self._placed(columns.append(new.to(next(columns.parameters(), scaler.mean).dtype)))
        feed = feeder(problem.X, columns)
        self.readings_ = [*readings, self.reading_]
        plan = self._plan(len(problem.rows), problem.seed, _STEPS, _RATE, new)
        # From zero, and at the rate of a column that may be huge, the lateral weights would lose the race to fit.
        pace = _LATERAL_PACE * (_RATE / plan.rate if isinstance(self.learning_rate, str) else 1)
        groups = [Group(list(new.own.parameters())), Group(list(new.lateral.parameters()), pace)]
        lesson = Lesson(new, lambda rows: new(feed(rows), shown(rows))[1], problem.target, groups)
        return columns, lesson.settle(plan, problem.held, problem.refit)

    def _earlier(self, problem: Problem, depth: int) -> tuple[Columns, list[Reading | None]]:
        if self.source is None:
            return Columns(), []
        module = network_of(self.source)
        names = list(layers_in(module, sample(problem.X, module)))
        if isinstance(module, Columns):
            return module, getattr(self.source, "readings_", [None] * len(module))
        taps = names[1:][-depth:] if self.taps is None else chosen(names, self.taps)
        if not taps:
            raise InputError("The source has no hidden layer for a new column to read.")
        return Columns([Borrowed(module, taps)]), [reading_of(self.source)]

    def predict(self, X: Any, column: int = -1) -> Array:
        """Answer the task of any column. That of a bare module gives its outputs as they are."""
        outputs = self._outputs(X, lambda inputs: self.module_(inputs, column))
        if not -len(self.readings_) <= column < len(self.readings_):
            raise InputError(f"There is no column {column}. They are numbered from 0 to {len(self.readings_) - 1}.")
        return outputs.numpy() if (reading := self.readings_[column]) is None else reading.predictions(outputs)
