"""Dense and sparse rows in the one form that the kernels read."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from headway.data.arrays import Array, Floats, Integers
from headway.data.errors import InputError
from headway.models.compiling import bare_kernel, inlined, inlined_loose, signed, unsigned
from headway.models.lanes import prefetch

_NO_COLUMNS = np.empty(0, np.uint32)
_FEW = 256  # rows


class Table(NamedTuple):
    """Compressed sparse rows, or dense rows, which need no columns. Indices are unsigned."""

    values: Floats
    columns: Array
    starts: Array
    width: int
    is_sparse: bool


def well_formed(matrix: Any, sort: bool = True) -> Any:
    """Return a CSR matrix whose indices are in range, distinct and, if asked, sorted. The given one is not changed."""
    if matrix.shape[1] >= 2**31:
        raise InputError(f"X has {matrix.shape[1]:,} columns, and the most that it may have is {2**31 - 1:,}.")
    indices, starts = _plain(matrix.indices, None), matrix.indptr.astype(np.int64)
    fits = len(starts) == matrix.shape[0] + 1 and starts[0] == 0 and starts[-1] <= min(len(indices), len(matrix.data))
    disorder = _disorder(indices, starts, matrix.shape[1]) if fits else 2
    if disorder == 2:
        raise InputError("The sparse matrix is broken: its indices point outside it.")
    if disorder and (sort or _has_repeats(indices, starts, np.zeros(matrix.shape[1], np.int32))):
        matrix = type(matrix)((matrix.data, indices, starts), matrix.shape, copy=True)
        matrix.sum_duplicates()
    return matrix


@bare_kernel
def _disorder(indices: Integers, starts: Integers, width: int) -> int:
    """0 for none, 1 if indices are unsorted or repeated, 2 if they are out of range."""
    for row in range(len(starts) - 1):
        if starts[row] > starts[row + 1]:
            return 2
    outside = falls = 0
    for cell in range(starts[-1]):
        outside += indices[cell] < 0 or indices[cell] >= width
    for cell in range(starts[-1] - 1):
        falls += indices[cell] >= indices[cell + 1]
    for row in range(len(starts) - 1):  # from one row to the next they may fall
        if starts[row] < starts[row + 1] < starts[-1]:
            falls -= indices[starts[row + 1] - 1] >= indices[starts[row + 1]]
    return 2 if outside else int(falls > 0)


@bare_kernel
def _has_repeats(indices: Integers, starts: Integers, last_met: Integers) -> bool:
    repeats = 0
    for row in range(1, len(starts)):
        for cell in range(unsigned(starts[row - 1]), unsigned(starts[row])):
            column = unsigned(indices[cell])
            repeats, last_met[column] = repeats + (last_met[column] == row), row
    return repeats > 0


def _plain(array: Any, dtype: Any) -> Array:
    """Any other kind of array would have every kernel compiled once more."""
    return np.require(array, dtype, ["C", "A", "W", "E"])


def dense(matrix: Any) -> Any:
    return matrix.toarray() if issparse(matrix) else matrix


def as_table(matrix: Any) -> Table:
    """`matrix` is a checked array or CSR matrix of float64. It is not copied, unless it cannot be written to."""
    rows, width = matrix.shape
    if issparse(matrix):
        values, columns = _plain(matrix.data, float), _plain(matrix.indices, np.int32)
        return Table(values, columns.view(np.uint32), matrix.indptr.astype(np.uint64), width, True)
    starts = np.arange(0, rows * width + 1, width, dtype=np.uint64)
    return Table(_plain(matrix, float).ravel(), _NO_COLUMNS, starts, width, False)


@inlined
def column_of(table: Table, row: int, cell: int) -> int:
    return unsigned(table.columns[cell]) if table.is_sparse else cell - table.starts[row]


@inlined
def row_times(table: Table, row: int, vector: Floats) -> float:
    if not table.is_sparse:
        return _dot(table.values, table.starts[row], vector)
    total = 0.0  # in order: the gathers that the compiler would otherwise choose are several times slower
    for cell in range(table.starts[row], table.starts[row + 1]):
        total += table.values[cell] * vector[table.columns[cell]]
    return total


@inlined_loose
def _dot(values: Floats, first: int, vector: Floats) -> float:
    total = 0.0
    for column in range(unsigned(len(vector))):
        total += values[first + column] * vector[column]
    return total


@inlined
def prefetch_row(table: Table, row: int) -> None:
    """For a row that will be read soon, out of order."""
    first = table.starts[row]
    for line in range(4):
        prefetch(table.values, first + unsigned(8 * line))
        prefetch(table.columns, first + unsigned(16 * (line // 2)))


@inlined
def add_row(table: Table, row: int, amount: float, vector: Floats) -> None:
    values, columns, first = table.values, table.columns, table.starts[row]
    if table.is_sparse:
        for cell in range(first, table.starts[row + 1]):
            vector[columns[cell]] += amount * values[cell]
    else:
        for column in range(unsigned(table.width)):
            vector[column] += amount * values[first + column]


@bare_kernel
def times(table: Table, rows: Integers, vector: Floats, out: Floats) -> None:
    for i, row in enumerate(rows):
        out[i] = row_times(table, row, vector)


@bare_kernel
def add_rows(table: Table, rows: Integers, amounts: Floats, vector: Floats) -> None:
    for i, row in enumerate(rows):
        if amounts[i] != 0:
            add_row(table, row, amounts[i], vector)


def rearranged(table: Table, rows: Integers, shift: Floats | None, dtype: Any, constant: float = 0.0) -> Table:
    """Return a copy of these rows: dense and less `shift`, or sparse if that is None.

    A `constant` other than zero becomes one more column.
    """
    more, is_sparse = int(constant != 0), shift is None
    cells = _filled(table, rows) + more * len(rows) + 1 if is_sparse else len(rows) * (table.width + more)
    columns, starts = np.empty(cells, np.uint32) if is_sparse else _NO_COLUMNS, np.zeros(len(rows) + 1, np.uint64)
    made = Table(np.empty(cells, dtype), columns, starts, table.width + more, is_sparse)
    _copy(table, rows, np.empty(0) if shift is None else shift, float(constant), made)
    return made


def fill_of(table: Table, rows: Integers) -> tuple[Integers, Floats]:
    """Return a few of these rows, and for each column the share of them that are not zero in it."""
    some, filled = rows[:: len(rows) // _FEW + 1].copy(), np.zeros(table.width)
    _count_columns(table, some, filled)
    return some, filled


@bare_kernel
def _count_columns(table: Table, rows: Integers, filled: Floats) -> None:
    share = 1 / len(rows)
    for row in rows:
        for cell in range(table.starts[row], table.starts[row + 1]):
            filled[column_of(table, row, cell)] += share * (table.values[cell] != 0)


@bare_kernel
def _filled(table: Table, rows: Integers) -> int:
    """At least the cells of these rows that are not zero."""
    total = 0
    for row in rows:
        first, last = table.starts[row], table.starts[row + 1]
        total += signed(last - first)
        for cell in range(first, first if table.is_sparse else last):
            total -= table.values[cell] == 0
    return total


@bare_kernel
def _copy(table: Table, rows: Integers, shift: Floats, constant: float, made: Table) -> None:
    values, end, width = made.values, unsigned(0), unsigned(table.width)
    for i, row in enumerate(rows):
        first, last = table.starts[row], table.starts[row + 1]
        if made.is_sparse:
            for cell in range(first, last):  # a zero is written too, and then written over: that needs no branch
                value = table.values[cell]
                values[end], made.columns[end] = value, column_of(table, row, cell)
                end += unsigned(value != 0)
            made.columns[end] = width
        else:
            for column in range(width):
                values[end + column] = (0.0 if table.is_sparse else table.values[first + column]) - shift[column]
            for cell in range(first, last if table.is_sparse else first):
                values[end + table.columns[cell]] = table.values[cell] - shift[table.columns[cell]]
            end += width
        if constant != 0:
            values[end], end = constant, end + unsigned(1)
        made.starts[i + 1] = end
