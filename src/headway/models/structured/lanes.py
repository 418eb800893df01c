"""Tables with a row of numbers for each tag, and their vectors (see `models.lanes`), for use inside kernels.

A row of tags is too short for the compiler to vectorise a plain loop over it well. So rows are padded to a multiple of
`LANES`, and kernels step through them eight at a time.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types

from headway.data.arrays import Floats
from headway.models.compiling import inlined
from headway.models.lanes import Lanes, address, exp2, if_above, on_a_line, operation, positions, spread_over

LANES = 8
_EIGHT = Lanes(types.float64, LANES)


def width_of(columns: int) -> int:
    return -(-columns // LANES) * LANES


def blank(rows: int, columns: int) -> Floats:
    """Return zeros with room for `columns`, in rows of whole cache lines."""
    return on_a_line(np.zeros, rows * width_of(columns), np.float64).reshape(rows, width_of(columns))


def unfilled(rows: int, columns: int) -> Floats:
    """The same, for a table that is written before it is read. What is never written takes no time and no memory."""
    return on_a_line(np.empty, rows * width_of(columns), np.float64).reshape(rows, width_of(columns))


def padded(table: Floats, fill: float = 0.0) -> Floats:
    wider = unfilled(*table.shape)
    wider[:, : table.shape[1]] = table
    wider[:, table.shape[1] :] = fill
    return wider


def _at(context: Any, builder: Any, signature: Any, values: Any, cell: Any) -> Any:
    """The first three arguments are a table, a row and a column."""
    return address(
        context, builder, signature.args[0], values[0], [*zip(values[1:3], signature.args[1:3], strict=True)], cell
    )


@operation
def load(typing: Any, table: Any, row: Any, column: Any) -> Any:
    """`table[row, column : column + LANES]`. Indices are not checked, and cannot count from the end."""

    def generate(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_at(context, builder, call[0], call[1], context.get_value_type(_EIGHT)), align=8)

    return (_EIGHT(table, row, column), generate) if table.dtype == types.float64 else None


@operation
def store(typing: Any, table: Any, row: Any, column: Any, lanes: Any) -> Any:
    """A table of integers takes them as whole numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.VectorType(context.get_data_type(table.dtype), LANES)
        cells = builder.fptosi(values[3], kind) if isinstance(table.dtype, types.Integer) else values[3]
        builder.store(cells, _at(context, builder, signature, values, kind), align=1)

    return types.void(table, row, column, _EIGHT), generate


@operation
def repeat(typing: Any, table: Any, row: Any, column: Any) -> Any:
    """`table[row, column]` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cell = builder.load(_at(context, builder, signature, values, context.get_data_type(table.dtype)))
        return spread_over(context, builder, cell, table.dtype, _EIGHT)

    return _EIGHT(table, row, column), generate


@operation
def spread(typing: Any, value: Any) -> Any:
    return _EIGHT(value), lambda context, builder, _, values: spread_over(context, builder, values[0], value, _EIGHT)


@operation
def first_four(typing: Any, lanes: Any) -> Any:
    """Each of the first four lanes in every lane."""
    kind = types.UniTuple(_EIGHT, 4)  # type: ignore[no-untyped-call]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        orders = (ir.Constant(ir.VectorType(ir.IntType(32), LANES), [lane] * LANES) for lane in range(4))
        return context.make_tuple(builder, kind, [builder.shuffle_vector(values[0], values[0], at) for at in orders])

    return kind(_EIGHT), generate


@operation
def bits_above(typing: Any, one: Any, other: Any) -> Any:
    """A whole number with a bit for each lane, set where `one > other`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(builder.fcmp_ordered(">", *values), ir.IntType(LANES)), ir.IntType(64))

    return types.int64(_EIGHT, _EIGHT), generate


@operation
def where(typing: Any, bits: Any, chosen: Any, other: Any) -> Any:
    """Take `chosen` in the lanes whose bit is set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        every = spread_over(context, builder, values[0], bits, Lanes(types.int64, LANES))
        own = builder.and_(every, ir.Constant(every.type, [1 << lane for lane in range(LANES)]))
        return builder.select(builder.icmp_signed("!=", own, ir.Constant(every.type, None)), values[1], values[2])

    return _EIGHT(bits, _EIGHT, _EIGHT), generate


@inlined
def first(count: int, chosen: Any, other: Any) -> Any:
    """Take `chosen` in the first `count` lanes."""
    return if_above(count, positions(chosen), chosen, other)


@inlined
def exp(x: Any) -> Any:
    """For x up to 709. Below −700 it gives 0, so that no subnormal number slows what follows."""
    return if_above(x, -700.0, exp2(x * (1 / math.log(2))), 0.0)
