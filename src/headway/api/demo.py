"""The data of `headway demo`: clean scans of digits and blurred phone photos, or the raw files of a tutorial."""

from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
lazy from scipy.ndimage import gaussian_filter
lazy from sklearn.datasets import load_digits

from headway.data.arrays import Floats
from headway.data.errors import InputError
from headway.data.writing import cannot_write

HUMAN = 0.01  # an assumed figure, to show what `--human` does


def demo_table() -> pl.DataFrame:
    """Return scikit-learn's bundled digits, with dev and test made to look photographed."""
    rng = np.random.default_rng(0)
    digits = load_digits()
    order = rng.permutation(len(digits.target))
    images, labels = digits.images[order], digits.target[order]
    split = np.repeat(["train", "train_dev", "dev", "test"], [900, 300, 300, len(labels) - 1500])
    is_photo = np.isin(split, ["dev", "test"])
    images[is_photo] = _photographed(images[is_photo], rng)
    pixels = images.reshape(len(images), -1).round(1)
    return pl.DataFrame(
        {
            "id": order,
            "split": split,
            "label": labels,
            "source": np.where(is_photo, "phone photo", "scan"),
            **{f"pixel_{i // 8}_{i % 8}": pixels[:, i] for i in range(64)},
        }
    )


def write_sample(kind: str, folder: Path) -> list[str]:
    """Write the raw files of a tutorial, and return the names that the folder gains."""
    files = import_module(f"headway.api.samples.{kind}").files()
    names = list(dict.fromkeys(name.partition("/")[0] for name in files))
    try:
        if taken := [name for name in names if (folder / name).exists()]:
            raise InputError(f"The demo would overwrite {taken[0]} in {folder}. Give another folder.")
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    except OSError as error:
        raise cannot_write(folder, error) from error
    return names


def _photographed(images: Floats, rng: np.random.Generator) -> Floats:
    blurred = gaussian_filter(images, sigma=(0, 1.0, 1.0))
    return (blurred + rng.normal(0, 0.5, images.shape)).clip(0, 16)
