"""The knobs that networks alone have. Width, L2 and early stopping are in `model_knobs.py`, with everyone's."""

from collections.abc import Iterator
from dataclasses import fields

from headway.models.neural.cures import SOUND, UNFINISHED, Cure, cures, usual_rate
from headway.models.neural.design import Design, widths_of
from headway.remedies.situation import Knob, Situation

_DEEPEST = 4  # hidden layers, beyond which tables seldom gain


def _design(situation: Situation) -> Design | None:
    """Of the built-in network, or of a user's own estimator with its settings, such as scikit-learn's."""
    now = situation.parameters
    if not {"hidden_layer_sizes", "learning_rate_init"} <= now.keys() or now.get("solver") == "lbfgs":
        return None
    return Design(**{field.name: now[field.name] for field in fields(Design) if field.name in now})


def mend_training(situation: Situation) -> Iterator[Knob]:
    """Until the network trains, no other knob can show its worth. One fault may hide another, so all are tried too."""
    if (state := situation.chosen.get("training", SOUND)) != SOUND and (design := _design(situation)):
        found = cures(state, design)
        if len(found) > 2:
            together = {name: value for cure in reversed(found) for name, value in cure.changes.items()}
            found.append(Cure("every cure together", together))
        for place, cure in enumerate(found):
            for knob in situation.turned(f"{state}: {cure.what}", cure.what, cure.changes):
                yield knob._replace(is_urgent=place == 0 or state != UNFINISHED)


def depth(situation: Situation) -> Iterator[Knob]:
    if (design := _design(situation)) and len(widths := widths_of(design.hidden_layer_sizes)) < _DEEPEST:
        deeper = {"hidden_layer_sizes": [*widths, widths[-1] if widths else 128]}
        yield from situation.turned("depth", "another layer", deeper, 1.5)


def easier_training(situation: Situation) -> Iterator[Knob]:
    if (design := _design(situation)) is None:
        return
    rate, usual = design.learning_rate_init, usual_rate(design)
    if not usual / 3 <= rate <= 10 * usual:
        yield from situation.turned("usual rate", "steps of the usual size", {"learning_rate_init": usual})
    if design.activation in ("logistic", "identity", "tanh"):
        yield from situation.turned("activation", "another activation", {"activation": "relu"})
    if design.dropout >= 0.3:
        yield from situation.turned("less dropout", "less dropout", {"dropout": round(design.dropout / 4, 2)})
    if design.solver != "adam":
        yield from situation.turned("optimiser", "another optimiser", {"solver": "adam", "learning_rate_init": 1e-3})
    if len(widths := widths_of(design.hidden_layer_sizes)) > _DEEPEST:
        yield from situation.turned("fewer layers", "fewer layers", {"hidden_layer_sizes": widths[: _DEEPEST - 1]})
    if widths and design.batch_size != 1:
        yield from situation.turned("batch norm", "batch norm", {"batch_norm": True}, 1.3)
    if usual / 3 <= rate < 3 * usual:
        yield from situation.turned("steps", "larger steps", {"learning_rate_init": float(f"{3 * rate:.2g}")})


def dropout(situation: Situation) -> Iterator[Knob]:
    if (design := _design(situation)) and widths_of(design.hidden_layer_sizes) and design.dropout < 0.45:
        yield from situation.turned("dropout", "more dropout", {"dropout": round(min(design.dropout + 0.2, 0.5), 2)}, 2)
