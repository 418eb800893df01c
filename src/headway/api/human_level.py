"""`headway.human_level`."""

from typing import Any

import numpy as np

from headway.data.annotations import read_annotations
from headway.data.tasks.classification import Classification
from headway.diagnosis.humans.level import HumanLevel, Panel
from headway.metrics.catalogue import METRICS
from headway.metrics.scorer import Scorer


def human_level(annotations: Any, *, encoding: str | None = None) -> HumanLevel:
    """Return consensus labels, each annotator's error, and the error of the best annotator or of the team.

    `annotations` is a path or a frame with a row for each vote: `id`, `annotator`, `label`, and optionally
    `gold` and `source`.
    """
    votes = read_annotations(annotations, encoding)
    scorer = Scorer(Classification(votes.classes), METRICS["error"])
    return Panel.of(votes, scorer, np.arange(len(votes.classes))).summed_up()
