"""The knobs that mend each fault of training. The diagnosis names them, and `improve` turns them."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from headway.models.neural.design import Design, widths_of

SOUND, UNFINISHED, VANISHING, EXPLODING = "sound", "unfinished", "vanishing", "exploding"
_SHALLOW = 3  # hidden layers
_USUAL_SPREAD = 0.15  # of first weights, roughly


class Cure(NamedTuple):
    what: str
    changes: dict[str, Any]

    @property
    def advice(self) -> str:
        values = {name: json.dumps(value, separators=(",", ":")).strip('"[]') for name, value in self.changes.items()}
        return f"Try {self.what}: {', '.join(f'{name}={value}' for name, value in values.items())}."


def usual_rate(design: Design) -> float:
    return 1e-3 if design.solver == "adam" else float(f"{min(0.2 * (1 - design.momentum), 0.1):.2g}")


def cures(state: str, design: Design) -> list[Cure]:
    """First those that undo an unusual setting, which is the likely cause, and then those that help whatever it is."""
    ways = {UNFINISHED: _for_unfinished, VANISHING: _for_vanishing, EXPLODING: _for_exploding}
    found: dict[str, Cure] = {}
    for cure in ways[state](design) if state in ways else ():
        if changes := {name: value for name, value in cure.changes.items() if getattr(design, name) != value}:
            found.setdefault(cure.what, Cure(cure.what, changes))
    return list(found.values())


def _for_exploding(design: Design) -> Iterator[Cure]:
    rate = design.learning_rate_init
    if not isinstance(design.init, str) and design.init > _USUAL_SPREAD:
        yield _sound_start(design)
    if rate > 3 * usual_rate(design):
        yield Cure("smaller steps", {"learning_rate_init": usual_rate(design)})
    yield Cure("normalised inputs", {"normalise": True})
    if not isinstance(design.init, str):
        yield _sound_start(design)
    yield from _fewer_layers(design)
    yield Cure("clipping", {"clip": min(design.clip or 1.0, 1.0)})
    yield Cure("smaller steps", {"learning_rate_init": float(f"{rate / 10:.2g}")})
    yield from _batch_norm(design)


def _for_vanishing(design: Design) -> Iterator[Cure]:
    if design.learning_rate_init > 10 * usual_rate(design):
        yield Cure("smaller steps, since large ones kill units", {"learning_rate_init": usual_rate(design)})
    if design.alpha > 1 or design.l1 > 0.03:
        yield Cure("a weaker penalty", {"alpha": min(design.alpha, 0.01), "l1": min(design.l1, 1e-3)})
    if design.activation == "logistic":
        yield Cure("an activation that does not saturate", {"activation": "relu", "init": "he"})
    yield _sound_start(design)
    yield from _batch_norm(design)
    yield from _fewer_layers(design)
    yield _ADAM if design.solver != "adam" else Cure("units that cannot die", {"activation": "leaky_relu"})


def _for_unfinished(design: Design) -> Iterator[Cure]:
    rate, usual = design.learning_rate_init, usual_rate(design)
    if rate < usual / 3:
        yield Cure("larger steps", {"learning_rate_init": usual})
    yield Cure("longer training", {"max_iter": max(4 * int(design.max_iter), 200)})
    if design.solver != "adam":
        yield _ADAM
    if rate <= 3 * usual:
        yield Cure("larger steps", {"learning_rate_init": float(f"{3 * rate:.2g}")})


_ADAM = Cure("Adam", {"solver": "adam", "learning_rate_init": 1e-3})


def _sound_start(design: Design) -> Cure:
    init = "he" if design.activation.endswith(("relu", "gelu")) else "glorot"
    return Cure("first weights that keep the signal's size", {"init": init})


def _batch_norm(design: Design) -> Iterator[Cure]:
    if widths_of(design.hidden_layer_sizes) and design.batch_size != 1:
        yield Cure("batch norm", {"batch_norm": True})


def _fewer_layers(design: Design) -> Iterator[Cure]:
    if len(widths := widths_of(design.hidden_layer_sizes)) > _SHALLOW + 2:
        yield Cure("fewer layers", {"hidden_layer_sizes": [int(width) for width in widths[:_SHALLOW]]})
