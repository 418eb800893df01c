"""Are wrong labels a cause, and what do they cost?"""

from dataclasses import replace

import numpy as np

from headway.data.arrays import count_distinct
from headway.data.ordering import row_hashes
from headway.data.rows import Rows, join
from headway.data.tasks.base import Task
from headway.diagnosis.case import Z_CLEAR, Case, Lead, Pair, Report, skipping
from headway.diagnosis.labels.plateau import FEWEST, Plateau, find_plateau, level_stretch, surest_disputed, surest_first
from headway.metrics.estimate import Estimate
from headway.systems.perceived import is_perceived

_WHERE = {
    None: ("labels", ("train", "train_dev", "dev")),
    "one_way": ("labels", ("train", "train_dev", "dev")),
    "train_only": ("training labels", ("train", "train_dev")),
    "dev_only": ("dev labels", ("dev",)),
}
SUSPICION = "This is a suspicion until a person has checked."


def check_noise(
    case: Case, general: list[Pair], dev: Pair | None, dev_differs: bool, trust_challenger: bool, inputs_moved: bool
) -> Report:
    """`general` is unseen rows like train's. Whichever of the two models is the better judge is asked."""
    parts = [*general, *([] if dev is None or dev_differs else [dev])]
    judges = [pair.challenger if trust_challenger else pair.model for pair in parts]
    pool = [rows for rows in judges if rows is not None]
    if not pool:
        return skipping("label_noise", "It needs held-out rows like train's, or features to train a challenger on.")
    whole = join(pool)
    if case.task.claims(whole.head(2)) is None:
        return skipping("label_noise", "It needs proba_<class> columns, or features that a challenger can learn from.")
    if len(whole) < FEWEST:
        return skipping("label_noise", f"It needs at least {FEWEST} held-out rows.")

    sample = whole.head(2000)
    if trust_challenger and count_distinct(row_hashes(sample.features, len(sample))) < 0.15 * len(sample):
        return skipping(
            "label_noise", "The features take too few values to tell wrong labels from what they leave open."
        )

    if trust_challenger and not inputs_moved and len(pool) > 1 and (lead := _only_in_train(case, pool[0], pool[1])):
        return Report((lead,))
    kind = None
    if len(pool) > 1 and dev is not None and not dev_differs:  # dev may have been labelled with more care
        others = join(pool[:-1])
        ours, theirs = (surest_disputed(case.task, rows) for rows in (others, pool[-1]))
        if (ours - theirs.times(2)).exceeds(0, Z_CLEAR):
            whole, kind = others, "train_only"
    plateau = find_plateau(case.task, whole)
    # The model's own surest rows bound the noise too, and it may know more than the challenger.
    judged = [pair.model for pair, judge in zip(parts, judges, strict=True) if judge is not None]
    held_out = judged[-1] if kind is None else None
    if plateau is None:
        return Report(tuple(filter(None, [_one_way(case, whole)])))
    if held_out is not None and _contradicts(case.task, held_out, plateau):
        return Report()
    return Report((noise_lead(case, plateau, whole, kind),))


def suspected_rates(report: Report) -> dict[str, float]:
    """Return the rate of wrong labels in each split that a suspicion covers."""
    leads = [lead for lead in report.leads if lead.cause == "label_noise"]
    return {split: lead.rate for lead in leads for split in covered_splits(lead) if lead.rate}


def covered_splits(lead: Lead) -> tuple[str, ...]:
    return _WHERE[lead.kind][1]


def _only_in_train(case: Case, train: Rows, held: Rows) -> Lead | None:
    """A challenger that does far worse on train rows it never saw than on like rows elsewhere has met bad labels."""
    ours, theirs = case.scorer.loss(train), case.scorer.loss(held)
    if not (ours - theirs.times(1.4)).exceeds(0, Z_CLEAR):
        return None
    # With a few items a class, the fifth that a fold hides costs as much. But it leaves the surest answers right.
    if any(map(is_perceived, train.features)):
        disputed = surest_disputed(case.task, train) - surest_disputed(case.task, held)
        if not disputed.exceeds(0, z=1.645):
            return None
    evidence = (
        f"A challenger scores {case.score(ours.value)} on train rows that it never saw, "
        f"but {case.score(theirs.value)} on held-out rows with like inputs.",
        "The cost is an upper limit: how much of it reaches the held-out rows shows only by training again.",
    )
    return Lead(
        "label_noise",
        ours - theirs,
        f"Many of the training labels may be wrong. {SUSPICION}",
        "train",
        evidence,
        kind="train_only",
    )


def _one_way(case: Case, rows: Rows) -> Lead | None:
    """One class is often given another's label, while sure claims of the other classes are never disputed."""
    claims, names = case.task.claims(rows), case.task.class_names
    if claims is None or not names:
        return None
    order = surest_first(claims)
    sides = [order[claims.side[order] == side] for side in np.flatnonzero(np.bincount(claims.side) >= FEWEST)]
    if not sides:
        return None
    own = max(sides, key=lambda own: claims.disputed[own[: len(own) // 2]].mean())
    truth, disputed, level = claims.side[own[0]], own[claims.disputed[own]], level_stretch(claims, own, 3)
    if level is None or not level[0].exceeds(0.1, z=1.0) or len(np.unique(claims.confidence[own])) < 20:
        return None
    given = np.bincount(rows.labels[disputed]).argmax()
    # Two classes that merely look alike are confused in both directions.
    for others in (order[claims.side[order] != truth], order[claims.side[order] == given]):
        if len(others) < FEWEST / 2 or claims.disputed[others[: len(others) // 2]].mean() >= 0.02:
            return None
    rate, mended = level[0], rows.labels.copy()
    mended[disputed[: round(rate.value * len(own))]] = truth
    loss = case.scorer.value(rows)
    cost = loss - case.scorer.value(replace(rows, labels=mended))
    if cost < 0.2 * loss:  # among many classes, some pair is nearly always ambiguous
        return None
    fact = f'About {rate.value:.0%} of the "{names[truth]}" rows may be mislabelled, most as "{names[given]}".'
    wrong = rate.value * len(own) / len(rows)
    return Lead(
        "label_noise",
        rate.times(cost / rate.value),
        f"{fact} {SUSPICION}",
        "dev",
        _evidence(*level),
        kind="one_way",
        rate=wrong,
    )


def _evidence(disputed: Estimate, count: int) -> tuple[str, ...]:
    return (
        f"Even where the prediction is surest, {disputed.value:.1%} of {count:,} labels disagree with it, "
        "and that share does not fall as confidence rises.",
        "Data that is simply this unpredictable would look the same. Only a review can tell.",
    )


def noise_lead(case: Case, plateau: Plateau, rows: Rows, kind: str | None) -> Lead:
    rate = plateau.disputed
    wrong = plateau.scrambled * float(np.mean(_differs(case.task, rows)))
    summary = f"About {wrong:.0%} of the {_WHERE[kind][0]} may be wrong. {SUSPICION}"
    cost = rate.times(_cost(case, rows, plateau.scrambled) / rate.value)
    return Lead("label_noise", cost, summary, "dev", _evidence(rate, plateau.count), kind=kind, rate=wrong)


def _contradicts(task: Task, rows: Rows, plateau: Plateau) -> bool:
    return task.claims(rows.head(2)) is not None and surest_disputed(task, rows).high < 0.7 * plateau.disputed.low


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
