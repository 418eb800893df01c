"""Dense columns beside sparse ones. As one sparse matrix, embeddings would multiply ten times slower."""

from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.sparse import csr_array, hstack

from headway.data.arrays import Floats, Integers


@dataclass(frozen=True)
class Blocks:
    """It offers what linear models ask of a matrix."""

    dense: Floats
    sparse: Any
    is_turned: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.dense), self.dense.shape[1] + self.sparse.shape[1]

    @property
    def T(self) -> Blocks:
        return Blocks(self.dense, self.sparse, not self.is_turned)

    def __getitem__(self, rows: Integers) -> Blocks:
        return Blocks(self.dense[rows], self.sparse[rows])

    def __matmul__(self, other: Floats) -> Floats:
        if self.is_turned:
            return np.vstack([self.dense.T @ other, self.sparse.T @ other])
        width = self.dense.shape[1]
        return self.dense @ other[:width] + self.sparse @ other[width:]


def merged(matrix: Any) -> Any:
    """For a model that wants an array, dense or sparse."""
    if not isinstance(matrix, Blocks):
        return matrix
    return hstack([csr_array(matrix.dense), matrix.sparse], format="csr")
