"""The sign of flipped labels.

A good model is nearly always right where it is surest. If labels were flipped at random, its errors
instead level off at the rate of flips, however sure it is. Data that is truly that unpredictable looks
the same, so this is only ever a suspicion.
"""

from dataclasses import dataclass, replace

import numpy as np

from headway.data.arrays import Booleans, Integers
from headway.data.rows import Rows
from headway.data.tasks.base import Claims, Target, Task
from headway.diagnosis.case import Z_CLEAR
from headway.diagnosis.mismatch.likeness import Likeness
from headway.metrics.estimate import Z95, Estimate
from headway.metrics.intervals import loss_interval
from headway.systems.quick import sketch

FEWEST = 160
_LOWEST, _HIGHEST = 0.015, 0.33


@dataclass(frozen=True)
class Plateau:
    disputed: Estimate  # the share of labels that disagree with the surest claims
    count: int
    scrambled: float  # the share of labels that would have to be drawn at random to give that


def find_plateau(task: Task, rows: Rows) -> Plateau | None:
    claims = task.claims(rows)
    if claims is None or (level := level_of(claims)) is None:
        return None
    random = task.claims(replace(rows, labels=task.scrambled(rows.labels, np.random.default_rng(0))))
    assert random is not None
    return Plateau(*level, min(level[0].value / float(random.disputed.mean()), 0.9))


def level_of(claims: Claims) -> tuple[Estimate, int] | None:
    """Return the share at which disputes level off over all classes together, and the claims that it rests on."""
    if len(claims.row) < FEWEST or len(np.unique(claims.confidence)) < 20:
        return None
    order = surest_first(claims)
    level = next(filter(None, (level_stretch(claims, order, parts) for parts in (4, 8))), None) or _elbow(claims, order)
    # A rare class that is hard to foresee leaves a level stretch too, but is never itself claimed with success.
    others = order[claims.side[order] != np.bincount(claims.side).argmax()]
    if level is None or len(others) < 40:
        return None
    return level if claims.disputed[others[: len(others) // 4]].mean() <= min(level[0].value + 0.25, 0.4) else None


def level_stretch(claims: Claims, order: Integers, parts: int) -> tuple[Estimate, int] | None:
    """Return the disputed share among the surest claims, if the next surest are hardly disputed more.

    A merely hard problem gets steadily easier as confidence rises, with no level stretch at the end.
    """
    size = len(order) // parts
    first, second, last = (
        share_of(claims.disputed[chosen]) for chosen in (order[:size], order[size : 2 * size], order[-size:])
    )
    if not (first.exceeds(_LOWEST, Z_CLEAR) and first.value < _HIGHEST):
        return None
    rise = second - first
    most = rise.value + (rise.high - rise.value) / Z95 * (1 + 5 * first.value)  # a weak judge is often level by luck
    if most * parts > min(max(last.value - first.value, 1.2 * first.value), 4 * first.value):
        return None
    if rise.value > 0:  # some of the disputes are the model's own mistakes
        return (first - Estimate.exactly(rise.value / 2)).at_least(0), size
    return share_of(claims.disputed[order[: 2 * size]]), 2 * size


def _elbow(claims: Claims, order: Integers) -> tuple[Estimate, int] | None:
    """Where nothing is quite level, flips still show as a high start that rises slowly, and only later fast."""
    size, place = len(order) // 2, np.linspace(-0.5, 0.5, len(order) // 2)
    halves = [claims.disputed[order[start : start + size]] for start in (0, size)]
    early, late = (float(place @ half / (place @ place)) for half in halves)
    luck = [float(half.std() / np.sqrt(place @ place)) for half in halves]
    first = share_of(halves[0][: size // 2])
    bends = 0.55 * late - early > 1.3 * np.hypot(luck[0], 0.55 * luck[1])
    if not (
        bends and early + luck[0] < 1.2 * first.value and first.exceeds(_LOWEST, Z_CLEAR) and first.value < _HIGHEST
    ):
        return None
    return (first - Estimate.exactly(max(early, 0) / 4)).at_least(0), size // 2


def is_patternless(task: Task, rows: Rows) -> bool:
    """Tell whether nothing in the features foretells which sure claims are disputed. A new rule would."""
    claims = task.claims(rows)
    assert claims is not None
    sure = surest_first(claims)[: 3 * len(claims.row) // 4][:20_000]
    disputed, row = claims.disputed[sure], claims.row[sure]
    features = rows.features[row].with_columns(**{"": claims.side[sure].astype(float)})
    fitted = sketch(features, Target(disputed.astype(float), 2), row % 3)
    if fitted is None or disputed.all() or not disputed.any():
        return False
    return Likeness(fitted[0][~disputed], fitted[0][disputed]).separation < 0.62


def surest_first(claims: Claims) -> Integers:
    return np.argsort(-claims.confidence, kind="stable")


def share_of(disputed: Booleans) -> Estimate:
    each = np.full(len(disputed), 1 / len(disputed))
    return loss_interval(float(disputed.mean()), each * (disputed - disputed.mean()), each, None, bounded=True)


def surest_disputed(task: Task, rows: Rows) -> Estimate:
    claims = task.claims(rows)
    assert claims is not None
    return share_of(claims.disputed[surest_first(claims)[: len(claims.row) // 4 + 1]])
