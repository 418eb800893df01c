"""Eight floats as one value, for use inside kernels.

A row of tags is too short for the compiler to vectorise a plain loop over it well. So rows are padded to a multiple of
`LANES`, and kernels step through them eight at a time. The code is LLVM's own, and runs on any CPU.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types

from headway.data.arrays import Floats

LANES = 8
_numba: Any = extending
_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)


def width_of(columns: int) -> int:
    return -(-columns // LANES) * LANES


def blank(rows: int, columns: int) -> Floats:
    """Return zeros with room for `columns`, in rows of whole cache lines."""
    width = width_of(columns)
    room = np.zeros(rows * width + LANES)
    skip = -room.ctypes.data // room.itemsize % LANES
    return room[skip : skip + rows * width].reshape(rows, width)


def padded(table: Floats, fill: float = 0.0) -> Floats:
    wider = blank(*table.shape)
    wider[:, : table.shape[1]] = table
    wider[:, table.shape[1] :] = fill
    return wider


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()


@_numba.register_model(_LanesType)
class _LanesModel(_numba.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _operation(result: Any, *takes: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function that kernels can call out of one that writes its instructions."""

    def declare(write: Callable[..., Any]) -> Any:
        def call() -> None:
            raise TypeError(f"{write.__name__} works only inside a kernel.")

        call.__name__ = call.__qualname__ = write.__name__
        signature = result(*takes)
        _numba.type_callable(call)(lambda context: _TYPERS[len(takes)](signature))
        _numba.lower_builtin(call, *takes)(lambda context, builder, _, values: write(context, builder, *values))
        return call

    return declare


# numba reads the number of arguments from the function that gives the signature.
_TYPERS: dict[int, Callable[[Any], Any]] = {
    1: lambda signature: lambda a: signature,
    2: lambda signature: lambda a, b: signature,
    3: lambda signature: lambda a, b, c: signature,
    4: lambda signature: lambda a, b, c, d: signature,
}
_TABLE = types.Array(types.float64, 2, "C", readonly=True)


_SMALL_TABLE = types.Array(types.int16, 2, "C")


def _address(context: Any, builder: Any, table: Any, row: Any, column: Any, kind: Any = _TABLE) -> Any:
    array = context.make_array(kind)(context, builder, table)
    offset = builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), column)
    return builder.bitcast(
        builder.gep(array.data, [offset]), ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer()
    )


def _all(value: float, kind: Any = _FLOATS) -> Any:
    return ir.Constant(kind, [value] * LANES)


def _shuffled(builder: Any, lanes: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(lanes, lanes, ir.Constant(ir.VectorType(ir.IntType(32), LANES), order))


def _spread(builder: Any, value: Any, kind: Any) -> Any:
    return _shuffled(builder, builder.insert_element(ir.Constant(kind, None), value, ir.IntType(32)(0)), [0] * LANES)


def _pick(builder: Any, order: str, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(order, a, b), a, b)


def _reduced(builder: Any, lanes: Any, join: Callable[[Any, Any], Any]) -> Any:
    for distance in (4, 2, 1):
        lanes = join(lanes, _shuffled(builder, lanes, [lane ^ distance for lane in range(LANES)]))
    return builder.extract_element(lanes, ir.IntType(32)(0))


@_operation(_LANES, _TABLE, types.intp, types.intp)
def load(context: Any, builder: Any, table: Any, row: Any, column: Any) -> Any:
    """`table[row, column : column + LANES]`. Indices are not checked, and cannot count from the end."""
    return builder.load(_address(context, builder, table, row, column), align=8)


@_operation(types.none, _TABLE, types.intp, types.intp, _LANES)
def store(context: Any, builder: Any, table: Any, row: Any, column: Any, lanes: Any) -> Any:
    builder.store(lanes, _address(context, builder, table, row, column), align=8)
    return context.get_dummy_value()


@_operation(types.none, _SMALL_TABLE, types.intp, types.intp, _LANES)
def store_whole(context: Any, builder: Any, table: Any, row: Any, column: Any, lanes: Any) -> Any:
    """Store small whole numbers in a table of int16."""
    numbers = builder.fptosi(lanes, ir.VectorType(ir.IntType(16), LANES))
    builder.store(numbers, _address(context, builder, table, row, column, _SMALL_TABLE), align=2)
    return context.get_dummy_value()


@_operation(_LANES, _TABLE, types.intp, types.intp)
def repeat(context: Any, builder: Any, table: Any, row: Any, column: Any) -> Any:
    """`table[row, column]` in every lane."""
    cell = builder.bitcast(_address(context, builder, table, row, column), ir.DoubleType().as_pointer())
    return _spread(builder, builder.load(cell), _FLOATS)


@_operation(_LANES, types.float64)
def spread(context: Any, builder: Any, value: Any) -> Any:
    return _spread(builder, value, _FLOATS)


@_operation(_LANES, types.int64, _LANES, _LANES)
def where(context: Any, builder: Any, bits: Any, chosen: Any, other: Any) -> Any:
    """Take `chosen` in the lanes whose bit is set."""
    masked = builder.and_(_spread(builder, bits, _INTEGERS), ir.Constant(_INTEGERS, [1 << n for n in range(LANES)]))
    return builder.select(builder.icmp_signed("!=", masked, _all(0, _INTEGERS)), chosen, other)


@_operation(_LANES, types.int64, _LANES, _LANES)
def first(context: Any, builder: Any, count: Any, chosen: Any, other: Any) -> Any:
    """Take `chosen` in the first `count` lanes."""
    early = builder.icmp_signed("<", ir.Constant(_INTEGERS, list(range(LANES))), _spread(builder, count, _INTEGERS))
    return builder.select(early, chosen, other)


@_operation(_LANES, _LANES, _LANES, _LANES, _LANES)
def if_above(context: Any, builder: Any, a: Any, b: Any, chosen: Any, other: Any) -> Any:
    """Take `chosen` in the lanes where `a > b`."""
    return builder.select(builder.fcmp_ordered(">", a, b), chosen, other)


@_operation(_LANES, _LANES, _LANES)
def larger(context: Any, builder: Any, a: Any, b: Any) -> Any:
    return _pick(builder, ">", a, b)


@_operation(_LANES, _LANES, _LANES)
def smaller(context: Any, builder: Any, a: Any, b: Any) -> Any:
    return _pick(builder, "<", a, b)


@_operation(types.float64, _LANES)
def highest(context: Any, builder: Any, lanes: Any) -> Any:
    return _reduced(builder, lanes, lambda a, b: _pick(builder, ">", a, b))


@_operation(types.float64, _LANES)
def total(context: Any, builder: Any, lanes: Any) -> Any:
    return _reduced(builder, lanes, builder.fadd)


@_operation(_LANES, _LANES)
def exp(context: Any, builder: Any, x: Any) -> Any:
    """Good to about 1e-15 for x up to 709. Below −700 it gives 0, so that no subnormal number slows what follows."""

    def fused(a: Any, b: Any, c: Any) -> Any:
        return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])

    rounder = 1.5 * 2**52 + 1023  # adding it leaves the nearest whole number, as an exponent, in the low bits
    shifted = fused(x, _all(1 / math.log(2)), _all(rounder))
    whole = builder.fsub(shifted, _all(rounder), flags=["contract"])
    rest = fused(whole, _all(-1.9082149292705877e-10), fused(whole, _all(-0.6931471803691238), x))  # log 2, in two
    series = _all(1 / math.factorial(12))
    for power in range(11, -1, -1):
        series = fused(series, rest, _all(1 / math.factorial(power)))
    scale = builder.bitcast(builder.shl(builder.bitcast(shifted, _INTEGERS), _all(52, _INTEGERS)), _FLOATS)
    return builder.select(builder.fcmp_ordered(">", x, _all(-700.0)), builder.fmul(series, scale), _all(0.0))


def _arithmetic(function: Any, instruction: str) -> None:
    _numba.type_callable(function)(lambda context: lambda a, b: _LANES if a == b == _LANES else None)
    _numba.lower_builtin(function, _LanesType, _LanesType)(
        lambda context, builder, _, values: getattr(builder, instruction)(*values, flags=["contract"])
    )


for _name in ("add", "sub", "mul"):
    _arithmetic(getattr(operator, _name), f"f{_name}")
    _arithmetic(getattr(operator, f"i{_name}"), f"f{_name}")
