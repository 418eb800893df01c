"""Making a table of some thousand rows count as one that is too large to hold."""

import numpy as np

from headway.api.projects import predicting
from headway.data.streaming import cutting, loading, survey


def shrink(monkeypatch):
    monkeypatch.setattr(loading, "HELD_CELLS", 10_000)
    monkeypatch.setattr(cutting, "PIECE_CELLS", 40_000)
    monkeypatch.setattr(survey, "MOST_DRAWN", np.array([2500, 1500, 1500, 1500, 1500]))
    monkeypatch.setattr(predicting, "_PIECE_ROWS", 700)
