"""Planting faults in a real table, and knowing what each truly costs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.tables import MOST_ROWS, RealTable


@dataclass(frozen=True)
class Part:
    features: pl.DataFrame
    labels: np.ndarray

    def __getitem__(self, rows: Any) -> Part:
        return Part(self.features[rows], self.labels[rows])

    def __add__(self, other: Part) -> Part:
        return Part(pl.concat([self.features, other.features]), np.concatenate([self.labels, other.labels]))

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True)
class Planted:
    name: str
    group: str  # "gross", "subtle" or "sound"
    causes: tuple[str, ...]  # none for a sound model
    table: pl.DataFrame
    took: bool = True  # the fault costs enough to be worth finding; judged without Headway


class Bench:
    """One real table, split 60/20/20 by one seed."""

    def __init__(self, real: RealTable, seed: int) -> None:
        self.real, self.rng, self.numbers = real, np.random.default_rng(seed), real.task == "regression"
        features = real.features.with_columns(pl.selectors.numeric().cast(pl.Float64))
        whole = Part(features, real.labels)[self.rng.permutation(len(real.labels))[:MOST_ROWS]]
        first, second = 6 * len(whole) // 10, 8 * len(whole) // 10
        self.train, self.train_dev, self.dev = whole[:first], whole[first:second], whole[second:]
        self.levels = {c.name: c.drop_nulls().unique().sort().to_list() for c in features if c.dtype == pl.String}
        self.fill = np.nanmedian(self._raw(self.train.features), axis=0)
        self.sound = self.fit(real.sound(), self.train)
        forest = self.fit(self.forest(), self.train)
        self.reference = forest
        order = np.argsort(-forest.feature_importances_)
        self.by_importance = [features.columns[j] for j in order]
        self.varying = [name for name in self.by_importance if name not in self.levels]

    def _raw(self, features: pl.DataFrame) -> np.ndarray:
        codes = [
            pl.col(n).replace_strict(v, range(len(v)), default=None) for n, v in self.levels.items() if n in features
        ]
        return features.select(self.train.features.columns).with_columns(codes).cast(pl.Float64).to_numpy()

    def matrix(self, part: Part) -> np.ndarray:
        raw = self._raw(part.features)
        return np.where(np.isnan(raw), self.fill, raw)

    def fit(self, model: Any, part: Part) -> Any:
        return model.fit(self.matrix(part), part.labels)

    def tree(self, **settings: Any) -> Any:
        return (DecisionTreeRegressor if self.numbers else DecisionTreeClassifier)(random_state=0, **settings)

    def forest(self) -> Any:
        return (RandomForestRegressor if self.numbers else RandomForestClassifier)(
            60, max_features="sqrt", random_state=0
        )

    def losses(self, model: Any, part: Part) -> np.ndarray:
        guesses = model.predict(self.matrix(part))
        wrong = (guesses - part.labels) ** 2 if self.numbers else guesses != part.labels
        return wrong.reshape(len(part), -1).mean(axis=1)

    def took(self, worse: np.ndarray, better: np.ndarray) -> bool:
        """A fault took if it makes up a tenth of the loss, and four standard errors of a difference of rungs."""
        rise, error = worse.mean() - better.mean(), np.sqrt(worse.var() / len(worse) + better.var() / len(better))
        return bool(rise > (0.2 if self.numbers else 0.1) * worse.mean() and rise > 4 * error)

    def table(self, model: Any, **splits: Part | None) -> pl.DataFrame:
        parts = {"train": self.train, "train_dev": self.train_dev, "dev": self.dev} | splits
        frames = [self._rows(model, part).with_columns(split=pl.lit(name)) for name, part in parts.items() if part]
        return pl.concat(frames)

    def _rows(self, model: Any, part: Part) -> pl.DataFrame:
        matrix = self.matrix(part)
        if self.real.task == "multilabel":
            proba = [1 - p[:, 0] for p in model.predict_proba(matrix)]
            columns = {f"label_{j}": v for j, v in enumerate(part.labels.T)} | {
                f"proba_{j}": p for j, p in enumerate(proba)
            }
        else:
            columns = {"label": part.labels, "prediction": model.predict(matrix)}
            if not self.numbers:
                columns |= {f"proba_{c}": p for c, p in zip(model.classes_, model.predict_proba(matrix).T, strict=True)}
        return part.features.hstack(pl.DataFrame(columns))

    def flipped(self, part: Part, rate: float) -> Part:
        labels = part.labels
        if self.numbers:
            wrong = self.rng.permutation(labels)
        else:
            classes = self.real.labels.max() + 1
            wrong = (labels + self.rng.integers(1, classes, size=labels.shape)) % classes
        return replace(part, labels=np.where(self.rng.random(labels.shape) < rate, wrong, labels))

    def altered(self, part: Part, names: list[str], shift: float = 0.0, jitter: float = 0.0) -> Part:
        """Move or shake columns by so many of their standard deviations."""
        changed = [
            part.features[name] + (shift + jitter * self.rng.normal(size=len(part))) * self.train.features[name].std()
            for name in names
        ]
        return replace(part, features=part.features.with_columns(changed))

    def difficulty(self, part: Part) -> np.ndarray:
        """How hard each row looks to a third model, from its features alone."""
        if self.numbers:
            misses = np.sqrt(self.losses(self.reference, self.train_dev))
            spread = ExtraTreesRegressor(60, min_samples_leaf=30, random_state=0).fit(
                self.matrix(self.train_dev), misses
            )
            return spread.predict(self.matrix(part))
        proba = self.reference.predict_proba(self.matrix(part))
        return -np.mean([p.max(axis=1) for p in proba], axis=0) if isinstance(proba, list) else -proba.max(axis=1)


def plant(real: RealTable, seed: int) -> Iterator[Planted]:
    bench = Bench(real, seed)
    yield from _sound(bench)
    yield from _model_faults(bench)
    yield from _data_faults(bench)
    yield from _dev_faults(bench)


def _sound(b: Bench) -> Iterator[Planted]:
    yield Planted("none", "gross", (), b.table(b.sound))
    yield Planted("none, no train-dev", "sound", (), b.table(b.sound, train_dev=None))
    yield Planted("none, 300 dev rows", "sound", (), b.table(b.sound, train_dev=None, dev=b.dev[:300]))
    yield Planted("none, 150 + 150 rows", "sound", (), b.table(b.sound, train_dev=b.train_dev[-150:], dev=b.dev[-150:]))

    drifting = pl.Series("humidity", b.rng.normal(size=len(b.train) + len(b.train_dev) + len(b.dev)))
    table = b.table(b.sound).with_columns(drifting + 2 * (pl.col("split") == "dev"))
    yield Planted("harmless drift", "subtle", (), table)
    yield Planted("harmless drift, no train-dev", "subtle", (), table.filter(pl.col("split") != "train_dev"))

    rank = np.argsort(np.argsort(b.difficulty(b.dev))) / len(b.dev)
    harder = b.dev[np.flatnonzero(b.rng.random(len(b.dev)) < rank**2)]
    yield Planted("harder dev", "subtle", (), b.table(b.sound, dev=harder))
    yield Planted("harder dev, no train-dev", "subtle", (), b.table(b.sound, train_dev=None, dev=harder))

    names = b.by_importance[:4]
    edges = {
        n: np.unique(np.nanquantile(b.train.features[n].to_numpy(), [0.25, 0.5, 0.75]))
        for n in names
        if n not in b.levels
    }
    coarse = b.real.features.select(
        pl.Series(n, np.digitize(b.real.features[n], edges[n])) if n in edges else n for n in names
    )
    few = Bench(replace(b.real, features=coarse, sound=lambda: b.tree(min_samples_leaf=10)), 0)
    yield Planted("chance repeats", "subtle", (), few.table(few.sound))


def _model_faults(b: Bench) -> Iterator[Planted]:
    usual = b.losses(b.sound, b.dev)
    stump, deep = b.fit(b.tree(max_depth=2), b.train), b.fit(b.tree(), b.train)
    for name, cause, model in (("underfit", "avoidable_bias", stump), ("overfit", "variance", deep)):
        took = b.took(b.losses(model, b.dev), usual)
        yield Planted(name, "gross", (cause,), b.table(model), took)
        yield Planted(f"{name}, no train-dev", "subtle", (cause,), b.table(model, train_dev=None), took)

    shifted = b.altered(b.dev, b.varying[: max(3, len(b.varying) // 4)], shift=1.5)
    for name, cause, model in (
        ("underfit", "avoidable_bias", b.fit(b.tree(max_depth=3), b.train)),
        ("overfit", "variance", deep),
    ):
        own = b.losses(model, b.dev)
        took = b.took(own, usual) and b.took(b.losses(model, shifted), own)
        took = took and own.mean() - usual.mean() > 0.15 * b.losses(model, shifted).mean()
        yield Planted(f"{name} and shift", "subtle", (cause, "data_mismatch"), b.table(model, dev=shifted), took)

    copied, kept = b.train[: 2 * len(b.dev) // 5], b.dev[2 * len(b.dev) // 5 :]
    near = b.altered(copied, b.varying, jitter=0.02)
    for name, group, dev in (("copies", "gross", copied + kept), ("near copies", "subtle", near + kept)):
        took = b.took(b.losses(b.reference, b.dev), b.losses(b.reference, dev))
        yield Planted(name, group, ("leakage",), b.table(b.reference, dev=dev), took)


def _data_faults(b: Bench) -> Iterator[Planted]:
    for name, group, rate in (("20% noise", "gross", 0.2), ("7% noise", "subtle", 0.07)):
        parts = {split: b.flipped(getattr(b, split), rate) for split in ("train", "train_dev", "dev")}
        model = b.fit(b.real.sound(), parts["train"])
        took = b.took(b.losses(model, parts["dev"]), b.losses(model, b.dev))
        yield Planted(name, group, ("label_noise",), b.table(model, **parts), took)


def _dev_faults(b: Bench) -> Iterator[Planted]:
    main = b.varying[: max(3, len(b.varying) // 4)]
    lost = b.by_importance[: max(1, len(b.by_importance) // 12)]
    emptied = b.dev.features.with_columns(pl.lit(None, b.dev.features[name].dtype).alias(name) for name in lost)
    key = b.dev.features[b.varying[0]].to_numpy()
    region = (key > np.nanquantile(key, 0.7)) | (key == np.nanmax(key))
    labels = b.dev.labels
    changed = labels + labels.std() if b.numbers else (labels + 1) % (b.real.labels.max() + 1)
    ruled = np.where(region.reshape(-1, *[1] * (labels.ndim - 1)), changed, labels)
    devs = {
        "shift": b.altered(b.dev, main, shift=1.5),
        "noisy inputs": b.altered(b.dev, b.varying, jitter=1.0),
        "lost column": replace(b.dev, features=emptied),
        "changed rule": replace(b.dev, labels=ruled),
    }
    for name, dev in devs.items():
        took = b.took(b.losses(b.sound, dev), b.losses(b.sound, b.dev))
        group = "gross" if name in ("shift", "noisy inputs") else "subtle"
        yield Planted(name, group, ("data_mismatch",), b.table(b.sound, dev=dev), took)
        yield Planted(
            f"{name}, no train-dev", "subtle", ("data_mismatch",), b.table(b.sound, train_dev=None, dev=dev), took
        )
