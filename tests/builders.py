"""Tables whose truth is known by construction."""

import numpy as np
import polars as pl
from scipy.special import expit

from headway.data.loading import load_predictions
from headway.data.roles import Choices


def load(source, **choices):
    return load_predictions(source, Choices(**choices))


def causes(diagnosis):
    return [finding.cause for finding in diagnosis.findings]


def ladder(n=20_000, **percents):
    """A table with no features whose splits have exactly these errors, in percent."""
    parts = []
    for split, percent in percents.items():
        labels = np.arange(n) % 2
        wrong = np.arange(n) < round(n * percent / 100)
        parts.append(pl.DataFrame({"split": [split] * n, "label": labels, "prediction": labels ^ wrong}))
    return pl.concat(parts)


def logit(x):
    return 4 * x[:, 0] + 3 * x[:, 1] * np.sign(x[:, 2]) + 2 * x[:, 3]


def world(seed=0, n=2500, splits=("train", "train_dev", "dev"), columns=5):
    """Rows with labels drawn from `logit`, which leaves out the last column, and no predictions yet."""
    rng = np.random.default_rng(seed)
    split = np.repeat(splits, [2 * n if name == "train" else n for name in splits])
    x = rng.normal(size=(len(split), columns))
    labels = (rng.random(len(x)) < expit(logit(x))).astype(int)
    return pl.DataFrame(x, schema=[f"x{j}" for j in range(columns)]).with_columns(
        split=pl.Series(split), label=pl.Series(labels)
    )


def matrix(frame):
    return frame.select(pl.selectors.matches(r"^x\d+$")).fill_null(0).to_numpy()


def by_oracle(frame):
    """Add the outputs of the best possible model of `world`."""
    return frame.with_columns(proba=expit(logit(matrix(frame))))


def by_model(frame, model):
    train = frame.filter(pl.col("split") == "train")
    model.fit(matrix(train), train["label"].to_numpy())
    return frame.with_columns(prediction=model.predict(matrix(frame)))


def in_dev(frame, split="dev", **changes):
    """Replace columns on the rows of one split."""
    chosen = pl.col("split") == split
    return frame.with_columns(
        pl.when(chosen).then(new).otherwise(pl.col(name)).alias(name) for name, new in changes.items()
    )


def flipped(frame, rate, seed=0):
    flips = pl.Series(np.random.default_rng(seed).random(frame.height) < rate)
    return frame.with_columns(label=pl.when(flips).then(1 - pl.col("label")).otherwise("label"))
