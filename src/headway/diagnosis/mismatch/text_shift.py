"""Why is a tagger worse on dev than on unseen text like train's: new words, or old words with new tags?"""

from dataclasses import replace

import numpy as np
import polars as pl

from headway.data.errors import shorten
from headway.data.ordering import passages
from headway.data.rows import Rows
from headway.data.sentences import WORD
from headway.data.tasks.tagging import UNSEEN
from headway.diagnosis.case import Case
from headway.metrics.estimate import Estimate

_EXAMPLES = 3


def by_passage(case: Case, step: Estimate, source: Rows, target: Rows) -> Estimate:
    """Neighbouring sentences share a topic, so two samples of one kind of text differ by more than sentences show."""
    before, after = (case.scorer.loss(replace(rows, group=passages(rows))) for rows in (source, target))
    wide = after - before + Estimate.exactly(step.value - after.value + before.value)
    return Estimate(step.value, min(step.low, wide.low), max(step.high, wide.high))


def explain_text(case: Case, source: Rows, target: Rows) -> tuple[str | None, tuple[str, ...]]:
    """Return the kind of mismatch, and the evidence."""
    if UNSEEN not in target.features:
        return None, ()
    unseen = [(rows.features[UNSEEN] == "yes").to_numpy() for rows in (source, target)]
    wrong = [rows.labels != rows.prediction for rows in (source, target)]
    evidence = []
    if all(own.any() for own in unseen):
        evidence.append(
            f"{unseen[1].mean():.0%} of dev's tokens are words that train lacks, and {wrong[1][unseen[1]].mean():.0%} "
            f"of those are tagged wrong. In text like train's, it is {unseen[0].mean():.0%} and "
            f"{wrong[0][unseen[0]].mean():.0%}."
        )
    if examples := _retagged(case, case.splits["train"], target):
        evidence.append(f"Words whose usual tag differs: {'; '.join(examples)}.")
    rise, on_unseen = (np.mean(wrong[1] & part[1]) - np.mean(wrong[0] & part[0]) for part in (wrong, unseen))
    return "new_words" if on_unseen > rise / 3 else "rule", tuple(evidence)


def _retagged(case: Case, train: Rows, dev: Rows) -> list[str]:
    """The commonest words that nearly always have one tag in train, and mostly another in dev."""

    def usual(rows: Rows, share: float) -> pl.DataFrame:
        counts = pl.DataFrame({WORD: rows.features[WORD], "tag": rows.labels}).group_by(WORD, "tag").len()
        return counts.filter(pl.col("len") >= 10, pl.col("len") > share * pl.col("len").sum().over(WORD))

    both = usual(dev, 0.7).join(usual(train, 0.9), on=WORD).filter(pl.col("tag") != pl.col("tag_right"))
    names, commonest = case.task.class_names, both.sort("len", WORD, descending=True).head(_EXAMPLES)
    return [
        f'"{shorten(word, 24)}" is {names[before]} in train and {names[after]} in dev'
        for word, after, _, before, _ in commonest.rows()
    ]
