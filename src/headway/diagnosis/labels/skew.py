"""Do train's labels lean another way than dev's, and has the model learnt that?

A model that has learnt a systematic confusion can do better on dev than on train, so the ladder shows nothing.
"""

import numpy as np

from headway.data.arrays import Booleans, Floats
from headway.data.ordering import independent_units
from headway.data.rows import Rows
from headway.diagnosis.case import Case, Lead, Report
from headway.diagnosis.labels.noise import SUSPICION
from headway.diagnosis.mismatch.drift import shares_differ
from headway.metrics.scorer import UndefinedError
from headway.systems.folds import cross_fitted, spread_over_folds
from headway.systems.steps.confusion import flips_between
from headway.systems.steps.pooling import fit_pool

_SAMPLE, _FEWEST = 4000, 100
_LARGE = 0.2  # of the loss: on a merely harder mix of rows, moving the odds gains a little too
_MANY = 0.3  # of a class


def check_skew(case: Case, dev: Rows | None) -> Report:
    """The cost is what moving the odds gains on dev, cross-fitted, beyond making them more or less sure."""
    names, train = case.task.class_names, case.splits.get("train")
    if not names or case.folded or train is None or dev is None or dev.proba is None or len(dev) < _FEWEST:
        return Report()
    if len(names) > len(dev) / 10 or not shares_differ(train, dev, train.labels, dev.labels):
        return Report()
    dev = dev.head(_SAMPLE)
    try:
        plain, moved = (_recalibrated(case, dev, offsets) for offsets in (False, True))
        cost = case.scorer.excess(plain, moved).at_most(case.scorer.excess(dev, moved))
    except UndefinedError:
        return Report()
    if not case.is_finding(cost) or cost.value < _LARGE * case.losses["dev"].value:
        return Report()

    assert dev.proba is not None
    ours, theirs = (np.bincount(rows.labels, minlength=len(names)) / len(rows) for rows in (train, dev))
    flips = flips_between(dev.labels, dev.proba) * (1 - np.eye(len(names)))
    evidence = f"Correcting the model's odds on other dev rows gains {case.gap(cost.value)}."
    # Flips take from one class what they give to another, and show even on its surest rows.
    surest = [
        np.quantile(dev.proba[dev.labels == code, code], 0.9) if share else 1 for code, share in enumerate(theirs)
    ]
    flips *= (flips > _MANY) & ((ours < 0.85 * theirs) & (np.array(surest) < 1 - _MANY / 2))[:, None] & (ours > theirs)
    if not flips.any():
        code = int((theirs - ours).argmax())
        change = f'"{names[code]}" went from {ours[code]:.0%} to {theirs[code]:.0%} of the rows'
        summary = f"The shares of the labels changed: {change}."
        return Report((Lead("data_mismatch", cost, summary, "dev", (evidence,), kind="class_shares"),))
    truth, given = np.unravel_index((flips * theirs[:, None]).argmax(), flips.shape)
    summary = (
        f'Train may confuse classes: about {flips[truth, given]:.0%} of its "{names[truth]}" rows seem to be labelled '
        f'"{names[given]}". {SUSPICION}'
    )
    rate = float(theirs @ flips.sum(axis=1))
    return Report((Lead("label_noise", cost, summary, "dev", (evidence,), kind="train_only", rate=rate),))


def _recalibrated(case: Case, dev: Rows, offsets: bool) -> Rows:
    assert dev.proba is not None
    wanted = case.task.perfect_scores(dev.labels)
    scores = dev.proba[:, -wanted.shape[1] :]

    def answer(learn: Booleans, own: Booleans) -> Floats:
        pool = fit_pool([scores[learn]], wanted[learn], dev.weight[learn], case.task.target_classes, offsets)
        return pool([scores[own]])

    return case.task.answered(dev, cross_fitted(spread_over_folds(independent_units(dev)), answer))
