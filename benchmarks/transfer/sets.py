"""The data of these benchmarks, and their command line."""

from collections.abc import Callable, Mapping
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from PIL import Image

from benchmarks.structured.shared import parser


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray

    def at(self, places) -> Rows:
        return Rows(self.X[places], self.y[places])

    def few(self, each: int, seed: int) -> Rows:
        """Draw this many rows of each class."""
        random = np.random.default_rng(seed)
        return self.at(
            np.concatenate([random.permutation(np.flatnonzero(self.y == c))[:each] for c in np.unique(self.y)])
        )


def usps(data: Path) -> tuple[Rows, Rows]:
    """Return train and test, as 256 pixels from 0 to 1."""
    arrays = np.load(data / "usps/usps.npz")
    return tuple(
        Rows(np.float32(arrays[f"X_{part}"] / 255), np.int64(arrays[f"y_{part}"])) for part in ("train", "test")
    )


def mnist(data: Path, border: int = 4) -> tuple[Rows, Rows]:
    """The same, scaled down to 16 × 16. Without a border of 4 pixels the digits fill the frame, as those of USPS do."""
    arrays = np.load(data / "mnist5k/mnist5k.npz")
    images = arrays["X"].reshape(-1, 28, 28)[:, border : 28 - border, border : 28 - border]
    small = [Image.fromarray(image).resize((16, 16), Image.Resampling.BILINEAR) for image in images]
    rows = Rows(np.float32(np.reshape(small, (-1, 256)) / 255), np.int64(arrays["y"]))
    return rows.at(slice(4000)), rows.at(slice(4000, None))


def office_pairs(data: Path, features: str) -> dict[str, tuple[Rows, Rows]]:
    """Return each pair's source and target. SURF's counts become shares, and nothing is scaled by domain."""
    arrays = np.load(data / f"office_caltech/{features}.npz")
    X, domains = np.float64(arrays["X"]), arrays["domain"]
    rows = Rows(X / X.sum(axis=1, keepdims=True) if features == "surf" else X, np.int64(arrays["y"]))
    return {
        f"{a} to {b}": (rows.at(domains == a), rows.at(domains == b)) for a, b in permutations(np.unique(domains), 2)
    }


def multilabel(data: Path, name: str) -> tuple[Rows, Rows]:
    table = pl.read_parquet(data / name / f"{name}.parquet")
    parts = (table.filter(pl.col("split") == part).drop("split") for part in ("train", "test"))
    return tuple(Rows(part.drop("^label_.*$").to_numpy(), part.select("^label_.*$").to_numpy()) for part in parts)


def run(description: str | None, parts: Mapping[str, Callable[[Path], None]]) -> None:
    options = parser(description)
    options.add_argument("--part", choices=list(parts), action="append", help="by default, all of them")
    given = options.parse_args()
    for name in given.part or parts:
        parts[name](given.data)
