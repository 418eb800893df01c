"""The tables that networks are measured on, as scaled rows in a random order."""

from pathlib import Path

import numpy as np
import polars as pl
from sklearn.preprocessing import scale

from benchmarks import svm_sets
from benchmarks.svm_sets import Split

NUMBERS = ("housing",)  # whose label is one


def load(data: Path, name: str) -> Split:
    """Return training rows, their labels, test rows and theirs."""
    if name == "housing":
        frame = (
            pl.read_parquet(data / "housing" / "housing.parquet").drop_nulls().sample(fraction=1, shuffle=True, seed=0)
        )
        y = scale(frame["median_house_value"].to_numpy())
        x = scale(frame.drop("median_house_value").select(pl.selectors.numeric()).to_numpy()).clip(-20, 20)
        x, y, test_x, test_y = x[:16_000], y[:16_000], x[16_000:], y[16_000:]
    else:
        x, y, test_x, test_y = getattr(svm_sets, name)(data)
        y, test_y = (np.searchsorted(np.unique(y), labels) for labels in (y, test_y))
    x, test_x = (np.asarray(rows.toarray() if name == "a9a" else rows, np.float32) for rows in (x, test_x))
    order = np.random.default_rng(0).permutation(len(y))
    return x[order], y[order], np.ascontiguousarray(test_x), test_y


def loss_of(name: str, guesses: np.ndarray, truths: np.ndarray) -> float:
    """The error rate, or the RMSE in standard deviations."""
    return float(np.sqrt(np.mean((guesses - truths) ** 2)) if name in NUMBERS else np.mean(guesses != truths))
