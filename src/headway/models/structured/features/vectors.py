"""Sentences that are matrices, dense or sparse, with a row for each token."""

import sys
from typing import Any, Self

import numpy as np
lazy from scipy import sparse

from headway.data.arrays import Array, Floats, Integers, offsets
from headway.data.errors import InputError
from headway.models.compiling import kernel
from headway.models.structured.features.readers import Reader
from headway.models.structured.features.sentences import Sentences, batches, place
from headway.models.structured.state import LARGEST, State, whole


def is_sparse(matrix: object) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # slow to import, and whoever has such a matrix has imported it
    return sparse is not None and type(matrix) is not np.ndarray and sparse.issparse(matrix)


class VectorReader(Reader):
    kind = "vectors"

    def __init__(self, columns: int | None = None) -> None:
        self.columns = columns

    @property
    def size(self) -> int:
        return self.columns or 0

    def read(self, sentences: list[Any]) -> Sentences:
        return self.learn(sentences)[1]

    def learn(self, sentences: list[Any], zeros: bool = False) -> tuple[Self, Sentences]:
        matrices = [_matrix(sentence, n) for n, sentence in enumerate(sentences)]
        bounds = offsets(np.array([matrix.shape[0] for matrix in matrices], np.int64))
        columns = self.columns
        for n, matrix in enumerate(matrices):
            if matrix.shape[0]:
                columns = matrix.shape[1] if columns is None else columns
                if matrix.shape[1] != columns:
                    raise InputError(f"sentences[{n}] has {matrix.shape[1]} columns, and not {columns}.")
        if (columns or 0) >= 2**31:
            raise InputError(f"There are {columns:,} columns. The limit is {2**31 - 1:,}.")
        entries = _sparse_entries if any(map(is_sparse, matrices)) else _dense_entries
        starts, features, values = entries(matrices, bounds)
        if len(values) and not -LARGEST <= values.min() <= values.max() <= LARGEST:
            entry = np.argmin(np.abs(values) <= LARGEST)
            token = int(np.searchsorted(starts, entry, "right")) - 1
            raise InputError(
                f"{place(bounds, token)}: feature {features[entry]} is {values[entry]}. Give a finite number."
            )
        return type(self)(columns), Sentences(bounds, starts, features, values)

    def names(self, features: Integers) -> list[str]:
        return list(map(str, features.tolist()))

    def to_state(self) -> State:
        return {"columns": self.size}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(whole(state, "columns"))


def _matrix(sentence: Any, n: int) -> Any:
    try:
        matrix = sentence if is_sparse(sentence) else np.asarray(sentence)
        if matrix.shape[0] == 0:
            return np.empty((0, 0))
        if matrix.ndim == 2 and matrix.dtype.kind in "biufO":
            return matrix.astype(np.float64) if matrix.dtype == object else matrix
    except TypeError, ValueError, IndexError:
        pass
    raise InputError(f"sentences[{n}] must be a matrix of numbers for this model.")


def _sparse_entries(matrices: list[Any], bounds: Integers) -> tuple[Integers, Integers, Floats]:
    rows = sparse.vstack([m.tocsr() if is_sparse(m) else sparse.csr_array(m) for m in matrices if m.shape[0]], "csr")
    try:
        rows.check_format(full_check=True)
    except ValueError as error:
        raise InputError(f"A sparse matrix is malformed: {error}.") from error
    rows = rows.astype(np.float64)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data


def _dense_entries(matrices: list[Array], bounds: Integers) -> tuple[Integers, Integers, Floats]:
    room = sum(map(np.count_nonzero, matrices)) + 1
    starts, features, values = np.zeros(bounds[-1] + 1, np.int64), np.empty(room, np.int32), np.empty(room)
    for start, stop in batches(bounds):
        if bounds[start] < bounds[stop]:
            rows = np.concatenate([matrix for matrix in matrices[start:stop] if len(matrix)], dtype=np.float64)
            _append_rows(np.ascontiguousarray(rows), starts[bounds[start] :], features, values)
    return starts, features[: starts[-1]], values[: starts[-1]]


@kernel
def _append_rows(rows: Floats, starts: Integers, features: Integers, values: Floats) -> None:
    kept = starts[0]
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            features[kept], values[kept] = column, rows[row, column]
            kept += rows[row, column] != 0
        starts[row + 1] = kept
