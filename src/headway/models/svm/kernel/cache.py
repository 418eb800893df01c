"""The kernel values among one problem's rows, computed a batch of rows at a time as they are wanted."""

from typing import Any, NamedTuple

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import bare_kernel, inlined, kernel, uncompiled
from headway.models.lanes import on_a_line
from headway.models.svm.kernel.formulas import Space, apply_formula, cells_in, gathered
from headway.models.svm.products import STRIPS, TILE, Panel, new_panel, pack, products

BATCH = 2 * TILE  # rows


class Cache(NamedTuple):
    """When it is full, the oldest rows make way."""

    rows: Integers
    lengths: Floats
    matrix: Floats  # (slots, rows padded to whole strips)
    slots: Integers  # of each row, or -1
    owners: Integers  # of each slot, or -1; and then the slot that is next
    panel: Panel
    batch: Integers  # room for the rows that are fetched together


def new_room(held: int, rows: int, dtype: Any) -> Floats:
    """For so many of a problem's kernel rows. NumPy asks for large pages, and only those in use take memory."""
    return on_a_line(np.empty, held * (rows + 64), dtype)


def new_cache(space: Space, rows: Integers, room: Floats) -> Cache:
    panel = uncompiled(new_panel)(space.table, space.layout, len(rows), cells_in(space.table, rows))
    return uncompiled(opened)(space, rows, panel, room)


@kernel
def opened(space: Space, rows: Integers, panel: Panel, room: Floats) -> Cache:
    """It packs the panel. Cheap rows are fetched one by one, which wastes none."""
    pack(space.table, rows, panel)
    lengths = gathered(space.lengths, rows)
    held = min(len(rows), len(room) // max(len(lengths), 1))
    matrix, owners = room[: held * len(lengths)].reshape(held, len(lengths)), np.full(held + 1, -1)
    owners[-1] = 0
    is_cheap = space.layout != STRIPS or cells_in(space.table, rows) < 24 * len(rows)
    batch = np.empty(1 if is_cheap else BATCH, np.int64)
    return Cache(rows, lengths, matrix, np.full(len(rows), -1), owners, panel, batch)


@bare_kernel
def claim(cache: Cache, wanted: Integers) -> int:
    """Give these rows slots side by side, and return the first. `wanted` becomes their numbers in the space."""
    owners = cache.owners
    first = owners[-1] if owners[-1] + len(wanted) <= len(cache.matrix) else 0
    for k, i in enumerate(wanted):
        if owners[first + k] >= 0:
            cache.slots[owners[first + k]] = -1
        wanted[k], cache.slots[i], owners[first + k] = cache.rows[i], first + k, i
    owners[-1] = first + len(wanted)
    return first


@bare_kernel
def fill(space: Space, cache: Cache, rows: Integers, first: int) -> None:
    products(space.table, rows, cache.panel, len(cache.rows), cache.matrix[first:])
    apply_formula(space, rows, cache.lengths, len(cache.rows), cache.matrix[first:])


@inlined
def fetch(space: Space, cache: Cache, wanted: Integers) -> None:
    fill(space, cache, wanted, claim(cache, wanted))


def kernel_matrix(space: Space, rows: Integers, room: Floats) -> Floats:
    cache = new_cache(space, rows, room)
    fill(space, cache, rows, 0)
    return cache.matrix[:, : len(rows)].copy()
