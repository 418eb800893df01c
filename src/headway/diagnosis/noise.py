"""Do some labels look wrong?

A good model is nearly always right where it is surest. If labels were flipped at random, its errors
instead level off at the rate of flips, however sure it is. Data that is truly that unpredictable looks
the same, so this is only ever a suspicion.
"""

from dataclasses import dataclass, replace

import numpy as np

from headway.data.arrays import Integers
from headway.data.rows import Rows
from headway.data.tasks.base import Claims, Target, Task
from headway.diagnosis.case import Z_CLEAR, Case, Lead, Pair, Report, join_pairs, skipping
from headway.diagnosis.likeness import Likeness
from headway.metrics.estimate import Z95, Estimate
from headway.metrics.intervals import loss_interval
from headway.systems.quick import sketch

_FEWEST = 160
_LOWEST, _HIGHEST = 0.015, 0.33


@dataclass(frozen=True)
class Plateau:
    disputed: Estimate  # the share of labels that disagree with the surest claims
    count: int
    scrambled: float  # the share of labels that would have to be drawn at random to give that


def check_noise(case: Case, general: list[Pair], dev: Pair | None, dev_differs: bool, trust_challenger: bool) -> Report:
    """`general` is unseen rows like train's. Whichever of the two models is the better judge is asked."""
    parts = [*general, *([] if dev is None or dev_differs else [dev])]
    judges = [pair.challenger if trust_challenger else pair.model for pair in parts]
    pool = [Pair(pair.model, judge) for pair, judge in zip(parts, judges, strict=True) if judge is not None]
    if not pool:
        return skipping("label_noise", "It needs held-out rows like train's, or features to train a challenger on.")
    whole = join_pairs(pool)
    assert whole.challenger is not None
    if case.task.claims(whole.challenger.head(2)) is None:
        return skipping("label_noise", "It needs proba_<class> columns, or features that a challenger can learn from.")
    if len(whole.model) < _FEWEST:
        return skipping("label_noise", f"It needs at least {_FEWEST} held-out rows.")

    where = "labels"
    if len(pool) > 1 and dev is not None and not dev_differs:  # dev may have been labelled with more care
        others = join_pairs(pool[:-1])
        assert others.challenger is not None and pool[-1].challenger is not None
        ours, theirs = (_surest_disputed(case.task, rows) for rows in (others.challenger, pool[-1].challenger))
        if (ours - theirs.times(2)).exceeds(0, Z_CLEAR):
            whole, where = others, "training labels"
    assert whole.challenger is not None
    plateau = find_plateau(case.task, whole.challenger)
    # The model's own surest rows bound the noise too, and it may know more than the challenger.
    held_out = pool[-1].model if where == "labels" else None
    if plateau is None or (held_out is not None and _contradicts(case.task, held_out, plateau)):
        return Report()
    return Report((noise_lead(case, plateau, whole.challenger, where),))


def noise_lead(case: Case, plateau: Plateau, rows: Rows, where: str) -> Lead:
    rate = plateau.disputed
    wrong = plateau.scrambled * float(np.mean(_differs(case.task, rows)))
    evidence = (
        f"Even where the prediction is surest, {rate.value:.1%} of {plateau.count:,} labels disagree with it, "
        "and that share does not fall as confidence rises.",
        "Data that is simply this unpredictable would look the same. Only a review can tell.",
    )
    summary = f"About {wrong:.0%} of the {where} may be wrong. This is a suspicion until a person has checked."
    cost = _cost(case, rows, plateau.scrambled)
    spread = Estimate(cost, cost * rate.low / rate.value, cost * rate.high / rate.value)
    return Lead("label_noise", spread, summary, "dev", evidence, rate=wrong)


def find_plateau(task: Task, rows: Rows) -> Plateau | None:
    claims = task.claims(rows)
    if claims is None or len(claims.row) < _FEWEST or len(np.unique(claims.confidence)) < 20:
        return None
    order = _surest_first(claims)
    level = next(filter(None, (_level_stretch(claims, order, parts) for parts in (4, 8))), None)
    if level is None:
        return None
    # A rare class that is hard to foresee leaves a level stretch too, but is never itself claimed with success.
    others = order[claims.side[order] != np.bincount(claims.side).argmax()]
    disputed, count = level
    if len(others) < 40 or claims.disputed[others[: len(others) // 4]].mean() > min(disputed.value + 0.25, 0.4):
        return None
    random = task.claims(replace(rows, labels=task.scrambled(rows.labels, np.random.default_rng(0))))
    assert random is not None
    return Plateau(disputed, count, min(disputed.value / float(random.disputed.mean()), 0.9))


def _level_stretch(claims: Claims, order: Integers, parts: int) -> tuple[Estimate, int] | None:
    """Return the disputed share among the surest claims, if the next surest are hardly disputed more.

    A merely hard problem gets steadily easier as confidence rises, with no level stretch at the end.
    """
    size = len(order) // parts
    first, second, last = (_share(claims, chosen) for chosen in (order[:size], order[size : 2 * size], order[-size:]))
    if not (first.exceeds(_LOWEST, Z_CLEAR) and first.value < _HIGHEST):
        return None
    rise = second - first
    most = rise.value + (rise.high - rise.value) / Z95
    if most * parts > min(max(last.value - first.value, 1.2 * first.value), 4 * first.value):
        return None
    if rise.value > 0:  # some of the disputes are the model's own mistakes
        return (first - Estimate.exactly(rise.value / 2)).at_least(0), size
    return _share(claims, order[: 2 * size]), 2 * size


def is_patternless(task: Task, rows: Rows) -> bool:
    """Tell whether nothing in the features foretells which sure claims are disputed. A new rule would."""
    claims = task.claims(rows)
    assert claims is not None
    sure = _surest_first(claims)[: 3 * len(claims.row) // 4][:20_000]
    disputed, row = claims.disputed[sure], claims.row[sure]
    features = rows.features[row].with_columns(**{"": claims.side[sure].astype(float)})
    fitted = sketch(features, Target(disputed.astype(float), 2), row % 3)
    if fitted is None or disputed.all() or not disputed.any():
        return False
    return Likeness(fitted[0][~disputed], fitted[0][disputed]).separation < 0.62


def _surest_first(claims: Claims) -> Integers:
    return np.argsort(-claims.confidence, kind="stable")


def _share(claims: Claims, chosen: Integers) -> Estimate:
    disputed = claims.disputed[chosen]
    each = np.full(len(chosen), 1 / len(chosen))
    return loss_interval(float(disputed.mean()), each * (disputed - disputed.mean()), each, None, bounded=True)


def _surest_disputed(task: Task, rows: Rows) -> Estimate:
    claims = task.claims(rows)
    assert claims is not None
    return _share(claims, _surest_first(claims)[: len(claims.row) // 4 + 1])


def _contradicts(task: Task, rows: Rows, plateau: Plateau) -> bool:
    return task.claims(rows.head(2)) is not None and _surest_disputed(task, rows).high < 0.7 * plateau.disputed.low


def _differs(task: Task, rows: Rows) -> np.ndarray:
    """Which known labels a random draw would change."""
    drawn = task.scrambled(rows.labels, np.random.default_rng(0))
    return (drawn != rows.labels)[~np.isnan(rows.labels)]


def _cost(case: Case, rows: Rows, share: float) -> float:
    """Scramble the same share again, and run the rise in the loss backwards to no noise at all."""
    rng, power = np.random.default_rng(0), case.scorer.metric.power
    now, again = case.scorer.value(rows) ** power, []
    for _ in range(int(np.clip(200_000 // len(rows), 1, 20))):
        chosen = (rng.random(len(rows)) < share).reshape(-1, *[1] * (rows.labels.ndim - 1))
        labels = np.where(chosen, case.task.scrambled(rows.labels, rng), rows.labels)
        again.append(case.scorer.value(replace(rows, labels=labels)) ** power)
    clean = max(now - (float(np.mean(again)) - now) / (1 - share), 0)
    return now ** (1 / power) - clean ** (1 / power)
