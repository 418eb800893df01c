"""A model trained on clean scans of digits meets blurred phone photos."""

import numpy as np
import polars as pl

from headway.data.arrays import Floats

HUMAN = 0.01  # an assumed figure, to show what `--human` does


def demo_table() -> pl.DataFrame:
    """Return scikit-learn's bundled digits, with dev and test made to look photographed."""
    from sklearn.datasets import load_digits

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


def _photographed(images: Floats, rng: np.random.Generator) -> Floats:
    from scipy.ndimage import gaussian_filter

    blurred = gaussian_filter(images, sigma=(0, 1.0, 1.0))
    return (blurred + rng.normal(0, 0.5, images.shape)).clip(0, 16)
