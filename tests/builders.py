"""Tables whose truth is known by construction."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from headway.data.loading import load_predictions
from headway.data.roles import Choices

DATA = Path(__file__).parents[2] / "shared" / "data"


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


def customers(rows, seed=0, noise=0.0):
    """A raw table with an id, a category, a date and gaps. `churn` follows a known rule, but for `noise`."""
    rng = np.random.default_rng(seed)
    usage, age = rng.normal(size=rows).round(5), rng.integers(18, 80, rows)
    plan = rng.choice(["basic", "plus", "pro"], rows)
    churn = (usage + (plan == "basic") + (age > 60) > 0.9) ^ (rng.random(rows) < noise)
    return pl.DataFrame(
        {
            "customer_id": [f"c{seed}-{i}" for i in range(rows)],
            "usage": usage,
            "age": age,
            "plan": plan,
            "region": rng.choice(["north", "south"], rows),
            "joined": (np.datetime64("2020-01-01") + rng.integers(1000, size=rows)).astype(str),
            "spend": pl.Series(np.where(rng.random(rows) < 0.1, np.nan, rng.exponential(size=rows).round(4))).fill_nan(
                None
            ),
            "churn": np.where(churn, "yes", "no"),
        }
    )


def graded(wrong, rows=1000, test_wrong=None, **columns):
    """Predictions for dev rows with ids, wrong on the rows in `wrong`; and for as many test rows."""
    label = np.random.default_rng(0).integers(2, size=2 * rows)
    flipped = np.isin(np.arange(2 * rows), [*wrong, *(rows + row for row in test_wrong or ())])
    table = pl.DataFrame(
        {
            "id": np.arange(2 * rows),
            "split": ["dev"] * rows + ["test"] * rows,
            "label": label,
            "prediction": label ^ flipped,
        }
    ).head(rows if test_wrong is None else 2 * rows)
    return table.with_columns(pl.Series(name, np.resize(values, table.height)) for name, values in columns.items())


def stories(sentences, seed=0, slang=False):
    """Sentences and their chunk tags. Names are endless, and known by a capital and by the word before them.

    In `slang` they have no capital, and other words lead up to them.
    """
    rng, syllables = np.random.default_rng(seed), [a + b for a in "bdfgklmnprst" for b in "aeiou"]
    common = [a + b for a in syllables[::3] for b in syllables[::4]]
    cues = {"PER": "yo" if slang else "Mr", "LOC": "@" if slang else "in"}
    text = []
    for _ in range(sentences):
        pairs = []
        for _ in range(rng.integers(2, 12)):
            if rng.random() < 0.2:
                kind = ("PER", "LOC")[rng.integers(2)]
                pairs += [(cues[kind], "O")] if rng.random() < 0.85 else []
                for mark in "BI"[: rng.integers(1, 3)]:
                    name = "".join(syllables[n] for n in rng.integers(len(syllables), size=3))
                    pairs.append((name if slang else name.title(), f"{mark}-{kind}"))
            pairs.append((common[int(len(common) * rng.random() ** 3)], "O"))
        text.append(tuple(map(list, zip(*pairs, strict=True))))
    return text


def write_conll(path, text):
    """Each sentence of `text` is its columns: the words first."""
    sentences = ("".join("\t".join(cells) + "\n" for cells in zip(*columns, strict=True)) for columns in text)
    path.write_text("\n".join(sentences), encoding="utf-8")
    return path
