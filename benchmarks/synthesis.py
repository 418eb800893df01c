"""`headway improve` where train is clean and dev is not: the share of the gap that it closes, on sealed test rows.

The target's rows are spoilt here, by code that shares nothing with Headway's synthesis.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
import soundfile
from PIL import Image

import headway
from benchmarks.media_sets import unpacked

Spoil = Callable[[str, Path, np.random.Generator], str]  # takes a cell and a free path, and returns the new cell


def noisy(noise: list[str], decibels: float) -> Spoil:
    sounds = [np.trim_zeros(soundfile.read(file)[0]) for file in noise]

    def spoil(file: str, path: Path, rng: np.random.Generator) -> str:
        (samples, rate), sound = soundfile.read(file), sounds[rng.integers(len(sounds))]
        added = np.resize(np.roll(sound, rng.integers(len(sound))), len(samples))
        mixed = samples + added * np.sqrt(np.mean(samples**2) / (np.mean(added**2) + 1e-12)) * 10 ** (-decibels / 20)
        soundfile.write(path := path.with_suffix(".wav"), mixed / max(np.abs(mixed).max(), 1), rate)
        return str(path)

    return spoil


def grainy(file: str, path: Path, rng: np.random.Generator) -> str:
    pixels = np.asarray(Image.open(file).convert("RGB"))
    pixels = (pixels + rng.uniform(-80, 80, pixels.shape)).clip(0, 255).astype(np.uint8)
    Image.fromarray(pixels).save(path := path.with_suffix(".png"))
    return str(path)


def mistyped(text: str, path: Path, rng: np.random.Generator) -> str:
    return "".join(chr(97 + rng.integers(26)) if one.isalpha() and rng.random() < 0.1 else one for one in text)


def case(title: str, table: pl.DataFrame, spoil: Spoil, folder: Path, budget: float, **options: object) -> None:
    """`table` has the input, `label` and `split`, in that order."""
    folder, rng, column = Path(tempfile.mkdtemp(dir=folder)), np.random.default_rng(0), table.columns[0]
    cells = [
        cell if split == "train" else spoil(cell, folder / str(k), rng)
        for k, (cell, _, split) in enumerate(table.rows())
    ]
    os.environ["HEADWAY_CACHE"] = str(folder)  # so that the budget pays for every embedding
    spoilt, project = table.with_columns(pl.Series(column, cells)), headway.Project(folder)

    def error(rows: pl.DataFrame, run: str) -> float:
        rows = rows.filter(split="test")
        return (project.predict(rows, run=run)["prediction"] != rows["label"]).mean()

    first = project.fit(spoilt, "label")
    story = project.improve(budget, **options)
    clean, before, after = error(table, first.run), error(spoilt, first.run), error(spoilt, story.best)
    closed = (before - after) / (before - clean)
    print(
        f"{title}: {first.verdict}; clean {clean:.1%}, spoilt {before:.1%}, improved {after:.1%}; {closed:.0%} closed"
    )
    for step in story.steps:
        if step.kept or "copies" in step.knob:
            result = f"{error(spoilt, step.run):.1%}" if step.kept else step.reason or ""
            print(f"    {step.outcome}: {step.knob}: {result}")
    print(*(f"    {advice.summary}\n" for advice in story.advice if advice.need == "noise"), end="", flush=True)


def dealt(table: pl.DataFrame, train: int, each: int) -> pl.DataFrame:
    splits = ["train"] * train + ["dev"] * each + ["test"] * each
    return table.sample(len(splits), shuffle=True, seed=0).with_columns(split=pl.Series(splits))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["pool", "no-pool", "small-pool", "photos", "typos"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--decibels", type=float, default=0)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        common = Path(scratch), given.budget
        clips = dealt(unpacked(given.data, "fsdd", Path(scratch)).select("file", "label"), 600, 300)
        noise = unpacked(given.data, "esc10_noise", Path(scratch))["file"].to_list()
        for name, pool in (("pool", noise[::2]), ("no-pool", None), ("small-pool", noise[::2][::10])):
            if name in given.cases:
                title = f"fsdd at {given.decibels:g} dB, {len(pool or ())} other recordings of noise"
                case(title, clips, noisy(noise[1::2], given.decibels), *common, noise=pool)
        if "photos" in given.cases:
            photos = unpacked(given.data, "office_caltech_photos", Path(scratch)).select("file", "label")
            case("grainy photos", dealt(photos, 200, 200), grainy, *common)
        if "typos" in given.cases:
            texts = pl.read_parquet(given.data / "sentiment_sentences" / "sentences.parquet").select("text", "label")
            case("typos", dealt(texts.unique("text", maintain_order=True), 1000, 600), mistyped, *common)


if __name__ == "__main__":
    main()
