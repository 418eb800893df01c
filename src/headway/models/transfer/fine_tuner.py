"""Fine-tuning, as an estimator."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from torch import nn

from headway.data.errors import InputError
from headway.models.neural.design import widths_of
from headway.models.neural.loop import History
from headway.models.settings import NONE, NOT_NEGATIVE, Rule, one_of, whole
from headway.models.transfer.anatomy import LAYER, Beneath, Flat, chosen, layers_in, network_of
from headway.models.transfer.estimator import AUTO, WIDTHS, OneTask, Problem
from headway.models.transfer.reading import sample, through
from headway.models.transfer.tuning import Tuning, tune

_STEPS, _RATE = 600, 1e-3


@dataclass(eq=False, repr=False)
class FineTuner(OneTask):
    """Replaces the last layer of `source` by new ones, for a new task. `source` itself never changes.

    `cut` is the first layer to drop, or None to keep them all. `new_layers` are the widths of those that come before
    the new outputs. `unfreeze` is how many of the old layers learn too; "auto" follows the number of rows, and is
    confirmed on dev. After a fit, `unfrozen_` names those layers, and `tried_` has dev's squared error at each depth.
    """

    source: Any = None
    new_layers: int | Sequence[int] = ()
    _: KW_ONLY
    cut: int | str | None = -1
    unfreeze: int | str = "auto"
    weight_penalty: float = 0.0
    output_penalty: float = 0.0
    alpha: float = 0.0
    _rules: ClassVar[Mapping[str, Rule]] = {
        "new_layers": WIDTHS,
        "cut": LAYER | NONE,
        "unfreeze": whole(0) | AUTO | one_of("all"),
        "weight_penalty": NOT_NEGATIVE,
        "output_penalty": NOT_NEGATIVE,
    }

    def _trained(self, problem: Problem) -> tuple[nn.Module, History]:
        source = self._placed(network_of(self.source))
        layers = layers_in(source, sample(problem.X, source))
        names = list(layers)
        if self.cut is None:
            body: nn.Module = nn.Sequential(source, Flat())
        elif kept := names.index(cut := chosen(names, self.cut)[0]):
            body, names = Beneath(source, cut), names[:kept]
        else:
            raise InputError("Nothing is left of the network below that cut. Cut higher, or keep it all with cut=None.")
        tuning = Tuning(
            widths_of(self.new_layers), len(names) if self.unfreeze == "all" else self.unfreeze,
            plan=self._plan(len(problem.rows), problem.seed, _STEPS, _RATE, body),
            weight_penalty=self.weight_penalty, output_penalty=self.output_penalty, further=True, refit=problem.refit,
        )  # fmt: skip
        old = [layers[name] for name in names]
        tuned = tune(body.eval(), old, through(body, problem.X), problem.target, problem.held, tuning)
        self.layers_, self.unfrozen_, self.tried_ = names, names[len(names) - tuned.unfrozen :], tuned.tried
        return nn.Sequential(OrderedDict(body=body, head=tuned.head)), tuned.history
