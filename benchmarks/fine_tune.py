"""Fine-tune the default backbones on real data, beside a linear head on the same backbones frozen."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.media_sets import unpacked
from benchmarks.svm import show
from headway.data.media import media_cell
from headway.data.rows import Rows
from headway.data.tasks.classification import Classification
from headway.models.threads import cores
from headway.systems.features.embedded import embedded
from headway.systems.learners.base import Effort
from headway.systems.member import fit_member
from headway.systems.recipe import Recipe
from headway.systems.senses.backbones import find_backbone


def _read(path: Path) -> pl.DataFrame:
    return pl.read_parquet(path).select("text", "label")


SETS: dict[str, tuple[str, Callable[[Path, Path], pl.DataFrame], tuple[int, ...]]] = {
    "sentiment": ("text", lambda data, _: _read(data / "sentiment_sentences/sentences.parquet"), (100, 500, 2000)),
    "banking77": ("text", lambda data, _: _read(data / "banking77/banking77.parquet"), (770, 4000)),
    "photos": ("image", lambda data, scratch: _photos(unpacked(data, "office_caltech_photos", scratch)), (50, 200)),
    "fsdd": ("sound", lambda data, scratch: unpacked(data, "fsdd", scratch).select("file", "label"), (50, 400)),
}
_DEV = 1500  # rows at most


def _photos(table: pl.DataFrame) -> pl.DataFrame:
    """The other two sources show the same few objects again and again."""
    return table.filter(pl.col("domain").is_in(["amazon", "caltech"])).select("file", "label")


def race(name: str, kind: str, table: pl.DataFrame, size: int, seed: int) -> None:
    """The seconds are those of all threads together, for training once the frozen embeddings are cached."""
    column, backbone = table.columns[0], find_backbone(kind)
    table = table.unique(column, maintain_order=True).sample(fraction=1, shuffle=True, seed=seed).head(size + _DEV)
    cells = table[column] if kind == "text" else pl.Series(column, [media_cell(Path(p), False) for p in table[column]])
    classes, codes = np.unique(table["label"].to_numpy(), return_inverse=True)
    rows, task = Rows(codes, codes, None, np.ones(len(codes)), cells.to_frame()), Classification(tuple(classes))
    train, dev = rows.head(size), rows.take(slice(size, None))
    embedded(backbone, rows.features, column)
    wrong = []
    for model in ("linear", "fine-tune"):
        start = time.process_time()
        fitted = fit_member(task, train, Recipe(model, seed=seed), Effort(seed, cores(), backbones={column: backbone}))
        seconds = time.process_time() - start
        wrong.append(task.answered(dev, fitted.member.scores(dev.features, len(dev))).prediction != dev.labels)
    gain = 100 * (wrong[0] * 1.0 - wrong[1])
    gained = f"{gain.mean():+.1f} ± {1.96 * gain.std() / np.sqrt(len(gain)):.1f}"
    show(name, f"{size:,}", *(f"{one.mean():.1%}" for one in wrong), gained, fitted.chosen["unfreeze"], round(seconds))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(SETS), help=", ".join(SETS))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    show("Set", "Train rows", "Frozen", "Fine-tuned", "Points gained", "Layers unfrozen", "CPU seconds")
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.sets:
            kind, load, sizes = SETS[name]
            for size in sizes:
                race(name, kind, load(arguments.data, Path(scratch)), size, arguments.seed)
