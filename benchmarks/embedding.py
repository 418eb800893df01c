"""Time headway.embed beside transformers in float32, from an empty cache, and score a linear head on each."""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import soundfile
import torch
import transformers
from PIL import Image
from scipy.signal import resample_poly
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score

import headway
from benchmarks.media_sets import unpacked
from benchmarks.svm import show
from headway.systems.senses.backbones import DEFAULTS, find_backbone, folder_of
from headway.systems.senses.networks.loading import frozen


def stock_texts(folder: Path, texts: Sequence[str], batch: int) -> np.ndarray:
    """As on the model's card."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model, rows = transformers.AutoModel.from_pretrained(folder), []
    for start in range(0, len(texts), batch):
        given = tokenizer(texts[start : start + batch], padding=True, truncation=True, return_tensors="pt")
        mask = given["attention_mask"][..., None]
        rows.append((model(**given).last_hidden_state * mask).sum(1) / mask.sum(1))
    return torch.cat(rows).numpy()


def stock_images(folder: Path, files: Sequence[str], batch: int) -> np.ndarray:
    processor = transformers.BitImageProcessorPil.from_pretrained(folder)
    model, rows = transformers.AutoModel.from_pretrained(folder), []
    for start in range(0, len(files), batch):
        images = [Image.open(file).convert("RGB") for file in files[start : start + batch]]
        rows.append(model(**processor(images, return_tensors="pt")).pooler_output)
    return torch.cat(rows).numpy()


def stock_sounds(folder: Path, files: Sequence[str], batch: int) -> np.ndarray:
    """The mean is over the clip's own frames, and leaves out the padding."""
    extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
    model, rows = transformers.AutoModel.from_pretrained(folder).encoder, []
    for start in range(0, len(files), batch):
        waves = [resample_poly(wave, 16_000, rate) for wave, rate in map(soundfile.read, files[start : start + batch])]
        frames = model(**extractor(waves, sampling_rate=16_000, return_tensors="pt")).last_hidden_state
        rows += [own[: len(wave) // 320 + 1].mean(0) for own, wave in zip(frames, waves, strict=True)]
    return torch.stack(rows).numpy()


def ours(items: Sequence[str], kind: str, precision: str) -> np.ndarray:
    frozen.cache_clear()
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(HEADWAY_CACHE=cache, HEADWAY_PRECISION=precision)
        return headway.embed(items, kind=kind)


def timed(work: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    start = time.perf_counter()
    with torch.inference_mode():
        result = work()
    return time.perf_counter() - start, result


def accuracy(vectors: np.ndarray, labels: pl.Series) -> float:
    """From five rows of each class, over the same twenty draws."""
    vectors = vectors - vectors.mean(axis=0)
    vectors /= np.sqrt(np.square(vectors).sum(axis=1).mean())
    draws = StratifiedShuffleSplit(20, train_size=5 * labels.n_unique(), random_state=0)
    return cross_val_score(LogisticRegression(alpha=1 / 30, max_iter=300), vectors, labels.to_list(), cv=draws).mean()


def race(name: str, kind: str, table: pl.DataFrame, stock: Callable[..., np.ndarray]) -> None:
    """Each way is timed from its files to its vectors, loading included. The peer gets its best size of batch."""
    items, folder = table["text" if kind == "text" else "file"].to_list(), folder_of(find_backbone(kind))
    ours(items[:8], kind, "auto"), timed(partial(stock, folder, items[:2], 1))  # so that nothing is left to import
    batches, some = ((8, 32, 128), items[:256]) if kind == "text" else ((1, 4, 12), items[:12])
    batch = min(batches, key=lambda batch: timed(partial(stock, folder, some, batch))[0])
    ways = [partial(stock, folder, items, batch), *(partial(ours, items, kind, way) for way in ("auto", "float32"))]
    runs = [timed(way) for way in ways]
    cells = [
        f"{1000 * seconds / len(items):.3g} ms, {runs[0][0] / seconds:.1f}×, {accuracy(vectors, table['label']):.1%}"
        for seconds, vectors in runs
    ]
    show(f"{len(items):,} of {name}", DEFAULTS[kind], *cells)


def _even(table: pl.DataFrame, each: int) -> pl.DataFrame:
    shuffled = table.sample(fraction=1, shuffle=True, seed=0)
    return shuffled.filter(pl.int_range(pl.len()).over("label") < each)


def text(data: Path, scratch: Path) -> None:
    race("banking77", "text", _even(pl.read_parquet(data / "banking77/banking77.parquet"), 35), stock_texts)


def image(data: Path, scratch: Path) -> None:
    race("office_caltech_photos", "image", _even(unpacked(data, "office_caltech_photos", scratch), 30), stock_images)


def sound(data: Path, scratch: Path) -> None:
    race("fsdd", "sound", _even(unpacked(data, "fsdd", scratch), 15), stock_sounds)


PARTS = {part.__name__: part for part in (text, image, sound)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    arguments = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    show("Items", "Backbone", "transformers", "Headway", "Headway in float32")
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts:
            PARTS[part](arguments.data, Path(scratch))
