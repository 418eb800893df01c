"""Rows that a network learns from, and their scaling."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
lazy from scipy.special import entr

from headway.data.arrays import Floats, Integers, sums
from headway.data.errors import InputError

Loss = Literal["softmax", "logistic", "squared"]
_FARTHEST = 10.0  # that two values of a normalised column may be apart
_CELLS = 2_000_000  # that are held in float64 at one time


@dataclass(frozen=True)
class Examples:
    matrix: Any  # an array, or a CSR matrix
    targets: Floats  # (rows, outputs), with NaN where unknown; for the softmax, (rows, 1): the class's number
    weight: Floats  # (rows,), all above 0
    loss: Loss
    outputs: int

    def __len__(self) -> int:
        return len(self.weight)

    @property
    def is_dense(self) -> bool:
        return isinstance(self.matrix, np.ndarray)

    @property
    def cell_weights(self) -> Floats:
        return self.weight[:, None] * ~np.isnan(self.targets)

    def take(self, rows: Integers) -> Examples:
        return replace(self, matrix=self.matrix[rows], targets=self.targets[rows], weight=self.weight[rows])

    def merged(self) -> Examples:
        """The distinct rows in a fixed order, each with the weight of all its copies."""
        cells = self.matrix if self.is_dense else self.matrix[:, np.unique(self.matrix.indices)].toarray()
        keys = np.ascontiguousarray(np.hstack([cells, self.targets], dtype=float))
        _, firsts, same = np.unique(keys.view(f"V{keys[0].nbytes}")[:, 0], return_index=True, return_inverse=True)
        return replace(self.take(firsts), weight=sums(same, self.weight))

    def repeated(self) -> Examples:
        """Each row as many times as its weight, which must be whole."""
        rows = np.repeat(np.arange(len(self)), self.weight.astype(int))
        return replace(self.take(rows), weight=np.ones(len(rows)))

    def split(self, share: float, rng: np.random.Generator) -> tuple[Examples, Examples]:
        """Hold a share out, evenly over the classes, but never the last row of one."""
        is_one_class = self.loss != "squared" and self.targets.shape[1] == 1
        groups = self.targets[:, 0] if is_one_class else np.zeros(len(self))
        order = np.lexsort([rng.random(len(self)), groups])
        spare = order[1:][np.diff(groups[order]) == 0]
        if not len(spare):
            raise InputError("Early stopping has no row to hold out, with 1 sample of each kind. Turn it off.")
        count = min(max(round(share * len(self)), 1), len(spare))
        held = spare[((np.arange(count) + 0.5) * len(spare) / count).astype(int)]
        return self.take(np.setdiff1d(order, held)), self.take(held)

    def target_moments(self) -> tuple[Floats, Floats]:
        """Each output's mean and standard deviation."""
        shares, values = self.cell_weights, np.nan_to_num(self.targets)
        shares = shares / np.maximum(shares.sum(axis=0), np.finfo(float).tiny)
        mean = (shares * values).sum(axis=0)
        return mean, np.sqrt((shares * (values - mean) ** 2).sum(axis=0))

    def plain_loss(self) -> float:
        """That of the best answer which ignores the inputs."""
        if self.loss == "softmax":
            return float(entr(np.bincount(self.targets[:, 0].astype(int), self.weight) / self.weight.sum()).sum())
        (mean, spread), known = self.target_moments(), self.cell_weights.sum(axis=0) / self.weight.sum()
        if self.loss == "squared":
            return float(known @ spread**2 / 2)
        return float(known @ (entr(mean) + entr(1 - mean.clip(0, 1))))


def check_answered(y: Any) -> None:
    """In a list of texts, NumPy would turn a NaN into the class "nan"."""
    for row, cell in enumerate(y if isinstance(y, list | tuple) else ()):
        if cell is None or (isinstance(cell, float) and np.isnan(cell)):
            raise InputError(f"y[{row}] is None or NaN. Give every row an answer, or leave those without one out.")


def input_scaling(matrix: Any, weight: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation, as float32.

    A column that is seldom far from its mean, such as a pixel at the edge, would be blown up by that, so its scale
    is at least a share of its range. Sparse columns are not shifted, and only shrunk to within 1.
    """
    if isinstance(matrix, np.ndarray):
        shares, span = weight / weight.sum(), np.ptp(matrix, axis=0).astype(float)
        chunks = row_chunks(matrix)
        mean = sum(shares[rows] @ matrix[rows] for rows in chunks)
        variance = sum(shares[rows] @ (matrix[rows] - mean) ** 2 for rows in chunks)
        scale = np.where(span > 1e-30, np.maximum(np.sqrt(variance), span / _FARTHEST), 0)
        scale = np.where(scale > 0, scale, max(scale.max(), 1e-30) if scale.any() else 1)
    else:
        scale = np.maximum(abs(matrix).max(axis=0).toarray().ravel(), 1)
        mean = np.zeros(len(scale))
    return np.asarray(mean, np.float32), scale.astype(np.float32)


def row_chunks(matrix: Any) -> list[slice]:
    step = _CELLS // matrix.shape[1] + 32
    return [slice(start, start + step) for start in range(0, matrix.shape[0], step)]
