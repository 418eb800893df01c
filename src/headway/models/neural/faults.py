"""What went wrong in training, if anything.

Losses are judged against two that need no training: the plain loss of the best constant answer, and that of a
network which is undecided. A healthy layer's gradient is within a few powers of ten of the plain loss's root.
"""

import math
from dataclasses import dataclass
from statistics import median

from headway.data.errors import counted
from headway.models.neural.cures import EXPLODING, SOUND, UNFINISHED, VANISHING, cures, usual_rate
from headway.models.neural.design import Design
from headway.models.neural.examples import Examples
from headway.models.neural.history import History


@dataclass(frozen=True)
class Training:
    state: str  # "sound", "unfinished", "vanishing" or "exploding"
    summary: str
    knobs: tuple[str, ...]  # what to do about it, the likeliest to help first
    history: History


def examine(history: History, design: Design, examples: Examples) -> Training:
    plain = examples.plain_loss()
    undecided = max(plain, 0.5 if examples.loss == "softmax" else examples.outputs / 2)
    signs = _Signs(history, plain, undecided, design.learning_rate_init / usual_rate(design))
    for state, check in ((EXPLODING, _exploding), (VANISHING, _vanishing), (UNFINISHED, _unfinished)):
        if summary := check(signs):
            return Training(state, summary, tuple(cure.advice for cure in cures(state, design)), history)
    ending = "stopped improving" if history.converged else "reached its limit with little left to gain"
    return Training(SOUND, f"Training {ending} after {_epochs(history)}.", (), history)


@dataclass(frozen=True)
class _Signs:
    history: History
    plain: float
    undecided: float
    pace: float  # the rate, over the usual one

    @property
    def scores(self) -> tuple[float, ...]:
        return self.history.held_out or self.history.loss

    @property
    def has_learnt(self) -> bool:
        """Whether it ended clearly below the plain loss. Where the labels are all alike, there is nothing to learn."""
        return self.history.loss[-1] < 0.85 * self.plain or self.plain < 1e-9

    def late_gradient(self, layer: int) -> float:
        gradients = self.history.gradients
        return median(sizes[layer] for sizes in gradients[-(len(gradients) // 4 or 1) :])


def _exploding(signs: _Signs) -> str | None:
    history = signs.history
    first, last = history.first_gradients[0], history.first_gradients[-1]
    if history.diverged:
        return f"Gradients exploded: the loss overflowed in epoch {len(history.loss):,}."
    if history.first_loss > 100 * signs.undecided:
        return (
            f"Gradients exploded from the first step, where their size was {max(history.first_gradients):.2g} "
            f"and the loss {history.first_loss:.2g}. A constant answer has a loss of {signs.plain:.2g}."
        )
    if first > 100 * max(last, 1):
        return f"Gradients exploded on their way back: from {last:.2g} in the last layer to {first:.2g} in the first."
    start = max(history.first_loss, signs.undecided)
    has_leapt = signs.pace > 3 and history.peak_loss > 3 * start and not signs.has_learnt
    if has_leapt or max(history.loss) > 30 * start:
        leap = f"from {history.first_loss:.2g} to {history.peak_loss:.2g}"
        return f"Gradients exploded: steps overshot, and the loss leapt {leap}."
    return None


def _vanishing(signs: _Signs) -> str | None:
    history, healthy = signs.history, math.sqrt(signs.plain)
    if len(history.layers) < 2 or signs.plain < 1e-9:
        return None
    first, last = history.first_gradients[0], history.first_gradients[-1]
    if first < 1e-4 * healthy and min(signs.scores) > 0.25 * signs.plain:
        return f"Gradients vanished on their way back: from {last:.2g} in the last layer to {first:.2g} in the first."
    late = signs.late_gradient(0)
    if not signs.has_learnt and late < max(min(0.01 * healthy, 0.15 * signs.late_gradient(-1)), 1e-5 * healthy):
        return (
            f"Gradients vanished: the first layer's began at {first:.2g} and ended at {late:.2g}, "
            "with the loss still near that of a constant answer."
        )
    return None


def _unfinished(signs: _Signs) -> str | None:
    history, scores = signs.history, signs.scores
    which, best = "held-out" if history.held_out else "training", min(scores)
    if signs.plain < 1e-9:
        return None
    if signs.pace < 0.2 and not signs.has_learnt and max(scores) - best < 0.05 * signs.plain:
        return f"Training had barely begun: its steps are so small that the loss hardly moved in {_epochs(history)}."
    if history.converged:
        return None
    if len(scores) == 1:
        return "Training had not finished: it was stopped after one epoch."
    # The training loss falls long after that has ceased to help, so more is asked of it.
    least_fall, least_left = (0.01, 0.0) if history.held_out else (0.02, 0.1)
    recent = len(scores) // 4 or 1
    before = min(scores[:-recent])
    if before - best > least_fall * signs.plain and best > least_left * signs.plain:
        return (
            f"Training had not finished when it reached its limit of {_epochs(history)}: "
            f"the {which} loss had fallen from {before:.3g} to {best:.3g} since epoch {len(scores) - recent:,}."
        )
    return None


def _epochs(history: History) -> str:
    return counted(len(history.loss), "epoch")
