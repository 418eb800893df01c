"""Inner products of some rows with a panel of others.

Every sum runs over the columns in order, whatever the layout and however many rows there are. So a row's answer does
not depend on its company, and its distance from itself is exactly zero.
"""

from typing import Any, NamedTuple

import numpy as np

from headway.data.arrays import Array, Floats, Integers
from headway.models.compiling import bare_kernel, kernel, signed, unsigned
from headway.models.lanes import LINE_BYTES, count, fma, load, narrow, store, strip
from headway.models.svm.table import Table

# A panel holds its rows turned on their side, in strips of one vector; or as a list of rows for each column, if they
# are very sparse; or only by number, if the table is itself a kernel matrix.
STRIPS, LISTS, GIVEN = range(3)
TILE = 6  # rows that meet one strip at a time


class Panel(NamedTuple):
    layout: int
    strips: Floats  # (strips * columns, lanes)
    spans: Array  # (columns, 2): where each column's list begins and ends
    members: Array  # of the lists; for a given kernel, the rows
    values: Floats  # of the lists


@bare_kernel
def padded(size: int, like: Floats) -> int:
    """Round up to whole strips."""
    lanes = count(strip(like))
    return (size + lanes - 1) // lanes * lanes


@kernel
def aligned(rows: int, columns: int, like: Floats) -> Floats:
    """An empty matrix: what `on_a_line` is to Python, this is to kernels."""
    room = np.empty(rows * columns + LINE_BYTES, like.dtype)
    skip = (LINE_BYTES - signed(room.ctypes.data % unsigned(LINE_BYTES))) // room.itemsize
    return room[skip : skip + rows * columns].reshape(rows, columns)


@kernel
def new_panel(table: Table, layout: int, most_rows: int, most_cells: int) -> Panel:
    lanes, cells = padded(signed(1), table.values), most_cells if layout == LISTS else 0
    strips = aligned(padded(most_rows, table.values) // lanes * table.width * (layout == STRIPS), lanes, table.values)
    spans = np.zeros((table.width * (layout == LISTS), 2), np.uint32)
    return Panel(layout, strips, spans, np.empty(max(cells, most_rows), np.uint32), np.empty(cells, table.values.dtype))


@bare_kernel
def pack(table: Table, rows: Integers, panel: Panel) -> None:
    """Lists must be unpacked before the panel is packed again."""
    if panel.layout == STRIPS:
        _pack_strips(table, rows, panel.strips)
    elif panel.layout == LISTS:
        _pack_lists(table, rows, panel)
    else:
        for i, row in enumerate(rows):
            panel.members[i] = row


@bare_kernel
def unpack(table: Table, rows: Integers, panel: Panel) -> None:
    for row in rows[: len(rows) * (panel.layout == LISTS)]:
        for cell in range(table.starts[row], table.starts[row + 1]):
            panel.spans[table.columns[cell], 0] = panel.spans[table.columns[cell], 1] = 0


@bare_kernel
def _pack_strips(table: Table, rows: Integers, strips: Floats) -> None:
    values, starts, width, zeros = table.values, table.starts, table.width, strip(strips)
    lanes = count(zeros)
    for first in range(0, len(rows), lanes):
        top, used = unsigned(first // lanes * width), min(lanes, len(rows) - first)
        for column in range(unsigned(width * (table.is_sparse or used < lanes))):
            store(zeros, strips, (top + column, 0))
        if table.is_sparse:
            for lane in range(used):
                for cell in range(starts[rows[first + lane]], starts[rows[first + lane] + 1]):
                    strips[top + table.columns[cell], lane] = values[cell]
            continue
        for left in range(0, width, 32):  # few enough lines to stay in the nearest cache
            for lane in range(used):
                start = starts[rows[first + lane]]
                for column in range(unsigned(left), unsigned(min(left + 32, width))):
                    strips[top + column, lane] = values[start + column]


@bare_kernel
def _pack_lists(table: Table, rows: Integers, panel: Panel) -> None:
    """Takes time in proportion to the cells, however many columns there are."""
    spans, columns, starts, end = panel.spans, table.columns, table.starts, 0
    for row in rows:
        for cell in range(starts[row], starts[row + 1]):
            spans[columns[cell], 0] += 1
    for i, row in enumerate(rows):
        for cell in range(starts[row], starts[row + 1]):
            column = columns[cell]
            if spans[column, 1] == 0:  # first met, so its start is still its length; it fills from its end
                end += spans[column, 0]
                spans[column, 0] = spans[column, 1] = end
            spans[column, 0] -= 1
            panel.members[spans[column, 0]], panel.values[spans[column, 0]] = i, table.values[cell]


@bare_kernel
def products(table: Table, rows: Integers, panel: Panel, size: int, out: Floats) -> None:
    """Fill `out[i]` with the products of `rows[i]` and the `size` rows in the panel, and pad it to whole strips."""
    values, columns, starts, width, zeros = table.values, table.columns, table.starts, table.width, strip(out)
    if panel.layout != STRIPS:
        for i, row in enumerate(rows):
            for first in range(0, size, count(zeros)):
                store(zeros, out, (i, first))
            if panel.layout == GIVEN:
                for j in range(size):
                    out[i, j] = values[starts[row] + panel.members[j]]
                continue
            for cell in range(starts[row], starts[row + 1]):
                for entry in range(unsigned(panel.spans[columns[cell], 0]), unsigned(panel.spans[columns[cell], 1])):
                    j = panel.members[entry]
                    out[i, j] = fma(values[cell], panel.values[entry], out[i, j])
    elif table.is_sparse:
        for first in range(0, size, count(zeros)):
            top = first // count(zeros) * width
            for i, row in enumerate(rows):
                total = zeros
                for cell in range(starts[row], starts[row + 1]):
                    total = fma(values[cell], load(zeros, panel.strips, (top + columns[cell], 0)), total)
                store(total, out, (i, first))
    else:
        dense = values.reshape(len(starts) - 1, width)
        for first in range(0, size, count(zeros)):
            corner = (first // count(zeros) * width, signed(0))
            multiply(dense, rows, (signed(0), width), panel.strips, corner, out, (first, size))


@bare_kernel
def multiply(
    left: Floats, rows: Integers, span: tuple[int, int], right: Floats, corner: tuple[int, int], out: Floats,
    place: tuple[int, int],
) -> None:  # fmt: skip
    """Multiply `left[rows, span]` by the strip of `right` at `corner`, into the strip of `out` that `place` begins."""
    if place[1] - place[0] <= count(narrow(out)):
        _tiles(narrow(out), left, rows, span, right, corner, out, place[0])
    else:
        _tiles(strip(out), left, rows, span, right, corner, out, place[0])


@bare_kernel
def _tiles(
    zeros: Any, left: Floats, rows: Integers, span: tuple[int, int], right: Floats, corner: tuple[int, int],
    out: Floats, column: int,
) -> None:  # fmt: skip
    top, begin, end = unsigned(corner[0] - span[0]), unsigned(span[0]), unsigned(span[1])
    whole = len(rows) // TILE * TILE
    for i in range(0, whole, TILE):
        r0, r1, r2, r3, r4, r5 = rows[i], rows[i + 1], rows[i + 2], rows[i + 3], rows[i + 4], rows[i + 5]
        s0 = s1 = s2 = s3 = s4 = s5 = zeros
        for k in range(begin, end):
            other = load(zeros, right, (top + k, corner[1]))
            s0, s1, s2 = fma(left[r0, k], other, s0), fma(left[r1, k], other, s1), fma(left[r2, k], other, s2)
            s3, s4, s5 = fma(left[r3, k], other, s3), fma(left[r4, k], other, s4), fma(left[r5, k], other, s5)
        for offset, total in enumerate((s0, s1, s2, s3, s4, s5)):
            store(total, out, (i + offset, column))
    for i in range(whole, len(rows)):
        total, row = zeros, rows[i]
        for k in range(begin, end):
            total = fma(left[row, k], load(zeros, right, (top + k, corner[1])), total)
        store(total, out, (i, column))


@kernel
def squared_lengths(table: Table) -> Floats:
    lengths = np.zeros(len(table.starts) - 1, table.values.dtype)
    for row in range(len(lengths)):
        total = lengths[row]
        for cell in range(table.starts[row], table.starts[row + 1]):
            total = fma(table.values[cell], table.values[cell], total)
        lengths[row] = total
    return lengths
