from dataclasses import replace

import numpy as np
import pytest

from headway.data.media import TEXT
from headway.data.rows import Rows
from headway.data.tasks.classification import Classification
from headway.systems import member
from headway.systems.learners.base import Effort
from headway.systems.recipe import Recipe
from headway.systems.senses.backbones import find_backbone
from tests.made_media import SMALL_TEXT, sentences

pytest.importorskip("transformers")


def test_auto_learns_from_every_row_once_its_probe_has_beaten_few_shot(monkeypatch):
    table, task = sentences(90), Classification(("cooking", "football", "weather"))
    labels = np.arange(90) % 3
    rows = Rows(labels, labels, None, np.ones(90), table.select("text"))
    effort, real, rivals = Effort(0, 1, backbones={"text": find_backbone(TEXT, SMALL_TEXT)}), member._fit_by_names, []

    def beaten(*given):
        rivals.append(replace(real(*given), loss=np.inf))
        return rivals[-1]

    monkeypatch.setattr(member, "_PROBE", 30)
    monkeypatch.setattr(member, "_fit_by_names", beaten)
    auto, linear = (member.fit_member(task, rows, Recipe(model), effort).member for model in ("auto", "linear"))
    assert len(rivals) == 1 and np.array_equal(auto.scores(rows.features, 90), linear.scores(rows.features, 90))
