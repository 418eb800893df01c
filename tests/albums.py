"""Photos and clips whose class can be learnt, each with detail of its own, and tables of predictions about them."""

import numpy as np
import polars as pl
import soundfile
from PIL import Image

CLASSES = np.array(["red", "green", "blue"])


def photo(code, rng):
    blots = rng.integers(30, 170, size=(9, 9, 3)) + 50 * (np.arange(3) == code)
    return Image.fromarray(blots.astype(np.uint8)).resize((48, 48), Image.Resampling.BICUBIC)


def clip(code, rng):
    """A note that wavers, with a quiet end. At 8,000 samples a second."""
    pitch = 200 * (1 + code) * (1 + 0.1 * np.interp(np.arange(3000), np.arange(0, 3001, 150), rng.standard_normal(21)))
    phase = 2 * np.pi * np.cumsum(pitch) / 8000
    note = (np.sin(phase) + np.sin(2 * phase) / 2) * np.hanning(3000) / 3
    return np.pad(note, (0, 800)) + rng.normal(0, 1e-3, 3800)


def saved(content, path, **options):
    """Return the path as a table beside it has it."""
    if isinstance(content, Image.Image):
        content.save(path, **options)
    else:
        soundfile.write(path, content, 8000, **options)
    return path.name


def album(folder, make=photo, rows=300):
    """Half is train. The rest is train-dev and dev, one to two."""
    rng, codes, ending = np.random.default_rng(0), np.arange(rows) % 3, "png" if make is photo else "wav"
    files = [saved(make(code, rng), folder / f"{row}.{ending}") for row, code in enumerate(codes)]
    splits = np.repeat(["train", "train_dev", "dev"], [rows // 2, rows // 6, rows - rows // 2 - rows // 6])
    return pl.DataFrame({"split": splits, "input": files, "label": CLASSES[codes]})


def answered(table, chance, seed=0):
    """Wrong with this chance, which may be one for each row, but never on train."""
    wrong = (np.random.default_rng(seed).random(len(table)) < chance) & (table["split"] != "train").to_numpy()
    labels = table["label"].to_numpy()
    return table.with_columns(prediction=pl.Series(np.where(wrong, np.where(labels == "red", "blue", "red"), labels)))


def altered(table, folder, rows, alter, ending, sources=None, **options):
    """These rows get an altered file: their own, or with its label that of the row in `sources`."""
    files, labels = table["input"].to_list(), table["label"].to_list()
    for row, source in zip(rows, rows if sources is None else sources, strict=True):
        path = folder / files[source]
        content = soundfile.read(path)[0] if path.suffix == ".wav" else Image.open(path).convert("RGB")
        files[row], labels[row] = saved(alter(content), folder / f"{row}-{ending}", **options), labels[source]
    return table.with_columns(input=pl.Series(files), label=pl.Series(labels))


def written(table, folder):
    table.write_csv(folder / "table.csv")
    return folder / "table.csv"
