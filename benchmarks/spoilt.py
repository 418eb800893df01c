"""Real tables whose training rows are clean, shifted or mislabelled, while dev and the untouched rows stay true."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.faults import Bench, Part
from benchmarks.tables import TABLES

DEV_ROWS = {
    "adult": 2000,
    "letter": 1500,
    "housing": 600,
    "usps": 600,
    "housing_income": 1000,
    "adult_relationship": 600,
}
MORE_DEV_ROWS = {"a9a": 600, "mnist5k": 600, "ocr_letters": 1000}
CONDITIONS = ("clean", "shifted", "mislabelled")


@dataclass(frozen=True)
class Case:
    bench: Bench
    train: Part
    dev: Part
    untouched: Part

    def table(self) -> pl.DataFrame:
        parts = {"train": self.train, "dev": self.dev}
        return pl.concat(p.features.with_columns(label=p.labels, split=pl.lit(name)) for name, p in parts.items())

    def error(self, answers: np.ndarray) -> float:
        """On the untouched rows, in points. For numbers, the RMSE in hundredths of the labels' spread."""
        truth = self.untouched.labels
        return self.points(
            np.sqrt(np.mean((answers - truth) ** 2)) if self.bench.numbers else np.mean(answers != truth)
        )

    def points(self, score: float) -> float:
        return float(100 * score / (self.untouched.labels.std() if self.bench.numbers else 1))

    def sound_error(self) -> float:
        return self.error(self.bench.sound.predict(self.bench.matrix(self.untouched)))


def cases(data: Path, name: str, seed: int) -> dict[str, Case]:
    bench = Bench(TABLES[name](data), seed)
    held, size = bench.train_dev + bench.dev, (DEV_ROWS | MORE_DEV_ROWS)[name]
    trains = bench.train, _shifted(bench), _mislabelled(bench)
    return {
        condition: Case(bench, train, held[:size], held[size:])
        for condition, train in zip(CONDITIONS, trains, strict=True)
    }


def _shifted(bench: Bench) -> Part:
    """The columns that matter most, in turn moved, in another unit, and bent."""
    changed = []
    for turn, name in enumerate(bench.varying[: max(3, len(bench.varying) // 4)]):
        cells = bench.train.features[name]
        spread, above = cells.std(), cells - cells.min()
        changed.append(
            (cells + spread, 2.2 * cells + 0.3 * spread, cells.min() + 2 * (above * spread).sqrt())[turn % 3]
        )
    return replace(bench.train, features=bench.train.features.with_columns(changed))


def _mislabelled(bench: Bench) -> Part:
    """45% of every other class gets the next one's name. Numbers are too high where one column is."""
    labels = bench.train.labels
    if bench.numbers:
        key = bench.train.features[bench.varying[0]].to_numpy()
        return replace(bench.train, labels=labels + 0.6 * labels.std() * (key > np.nanmedian(key)))
    wrong = (labels % 2 == 1) & (bench.rng.random(len(labels)) < 0.45)
    return replace(bench.train, labels=np.where(wrong, (labels + 1) % (labels.max() + 1), labels))
