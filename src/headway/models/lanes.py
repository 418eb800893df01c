"""Vectors that live in registers, for kernels. numba vectorises neither a tile of sums nor an argmax by itself.

They are LLVM's portable vectors, so they are right on every CPU; only their length is chosen to suit this one. They
take `+ - * /`, with one another or with a number. Nothing here checks bounds.
"""

# mypy: disable-error-code="no-untyped-call, import-untyped"

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import llvmlite.binding
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from headway.data.arrays import Array


def _strip_bytes() -> int:
    """Six vectors of sums and one of operands must fit in the registers. numba's cache is keyed by these features."""
    features = config.CPU_FEATURES  # type: ignore[attr-defined]
    features = (llvmlite.binding.get_host_cpu_features().flatten() if features is None else features).split(",")
    return 256 if "+avx512f" in features else 64 if {"+avx", "+neon"} & set(features) else 32


STRIP_BYTES = _strip_bytes()
NARROW_BYTES, LINE_BYTES = 16, 64
_INT = ir.IntType(32)
_FUSING = ("contract",)  # an instruction that has flags is not given those of a loose kernel, which would reorder it
operation: Callable[[Callable[..., Any]], Any] = intrinsic  # callers leave out the first argument


def on_a_line(make: Callable[[int, Any], Array], size: int, dtype: Any) -> Array:
    """`make(size, dtype)`, at the start of a cache line. A vector that straddles two is read at half the speed."""
    room = make(size + LINE_BYTES, dtype)
    skip = -room.ctypes.data % LINE_BYTES // room.itemsize
    return room[skip : skip + size]


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        vector = ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count)
        super().__init__(manager, kind, vector)


def spread_over(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    """Put a number in every lane."""
    if isinstance(given, Lanes):
        return value
    if not isinstance(wanted, Lanes):
        return context.cast(builder, value, given, wanted)
    blank = ir.Constant(context.get_value_type(wanted), None)
    first = builder.insert_element(blank, context.cast(builder, value, given, wanted.dtype), _INT(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INT, wanted.count), None))


def lanewise(build: Callable[..., Any], *kinds: Any) -> tuple[Any, Callable[..., Any]]:
    """The signature and the code of an operation on vectors and numbers. On numbers alone it has the last's type."""
    result = next((kind for kind in kinds if isinstance(kind, Lanes)), kinds[-1])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return build(
            builder, *(spread_over(context, builder, *pair, result) for pair in zip(values, kinds, strict=True))
        )

    return result(*kinds), generate


def _overload(function: Any, instruction: str) -> None:
    def typer(one: Any, other: Any) -> Any:
        return next((kind for kind in (one, other) if isinstance(kind, Lanes)), None)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        build = partial(getattr(ir.IRBuilder, instruction), flags=_FUSING)
        return lanewise(build, *signature.args)[1](context, builder, signature, values)

    type_callable(function)(lambda context: typer)
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(function, *kinds)(generate)


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _overload(getattr(operator, _name), _instruction)
    _overload(getattr(operator, f"i{_name}"), _instruction)


def _fma(builder: Any, one: Any, other: Any, added: Any) -> Any:
    kind = added.type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(kind, [kind] * 3), f"llvm.fmuladd.{suffix}"
    )
    return builder.call(function, [one, other, added])


def _if_above(builder: Any, one: Any, other: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", one, other), yes, no)


def _zeros(array: Any, size: int) -> Any:
    kind = Lanes(array.dtype, 8 * size // array.dtype.bitwidth)
    return kind(array), lambda context, *_: ir.Constant(context.get_value_type(kind), None)


def address(context: Any, builder: Any, kind: Any, array: Any, index: Sequence[tuple[Any, Any]], cell: Any) -> Any:
    """A pointer to a `cell` in an array. `index` has the value and the type of each of its numbers."""
    places = [context.cast(builder, value, given, types.intp) for value, given in index]
    pointer = cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, array), places
    )
    return builder.bitcast(pointer, cell.as_pointer())


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """Of the vector `values[0]` in the array `values[1]` at the index `values[2]`, a number or a tuple."""
    index = [(values[2], kinds[2])]
    if isinstance(kinds[2], types.Tuple | types.UniTuple):
        index = [*zip(cgutils.unpack_tuple(builder, values[2]), kinds[2].types, strict=True)]
    return address(context, builder, kinds[1], values[1], index, values[0].type)


@operation
def strip(typing: Any, array: Any) -> Any:
    """Zeros of the array's type: the vector that is quickest for each lane."""
    return _zeros(array, STRIP_BYTES)


@operation
def narrow(typing: Any, array: Any) -> Any:
    """Zeros of the array's type, for when only a few lanes are of use."""
    return _zeros(array, NARROW_BYTES)


@operation
def count(typing: Any, vector: Any) -> Any:
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.count)


@operation
def positions(typing: Any, like: Any) -> Any:
    """0, 1, 2 and so on."""
    return like(like), lambda context, *_: ir.Constant(context.get_value_type(like), [*map(float, range(like.count))])


@operation
def widened(typing: Any, vector: Any) -> Any:
    """As float64."""
    kind = Lanes(types.float64, vector.count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fpext(values[0], context.get_value_type(kind))

    return kind(vector), generate


@operation
def load(typing: Any, like: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values), align=1)

    return (like(like, array, index), generate) if like.dtype == array.dtype else None


@operation
def store(typing: Any, vector: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[0], _address(context, builder, signature.args, values), align=1)

    return (types.void(vector, array, index), generate) if vector.dtype == array.dtype else None


@operation
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask for a line of memory ahead of its use. Any index is harmless."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        cell = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(cell, cgutils.voidptr_t), _INT(0), _INT(3), _INT(1)])

    return types.void(array, index), generate


@operation
def fma(typing: Any, one: Any, other: Any, added: Any) -> Any:
    """`one * other + added`, rounded alike for numbers and for vectors."""
    return lanewise(_fma, one, other, added)


@operation
def if_above(typing: Any, one: Any, other: Any, yes: Any, no: Any) -> Any:
    """`yes` where `one > other`, else `no`."""
    return lanewise(_if_above, one, other, yes, no)


@operation
def larger(typing: Any, one: Any, other: Any) -> Any:
    """`other` where `one` is NaN."""
    return lanewise(lambda builder, a, b: _if_above(builder, a, b, a, b), one, other)


@operation
def smaller(typing: Any, one: Any, other: Any) -> Any:
    return lanewise(lambda builder, a, b: _if_above(builder, b, a, a, b), one, other)


def _reduction(vector: Any, join: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left = values[0]
        while (half := left.type.count // 2) > 0:
            orders = (ir.Constant(ir.VectorType(_INT, half), [*range(first, first + half)]) for first in (0, half))
            left = join(builder, *(builder.shuffle_vector(left, left, order) for order in orders))
        return builder.extract_element(left, _INT(0))

    return vector.dtype(vector), generate


@operation
def largest(typing: Any, vector: Any) -> Any:
    return _reduction(vector, lambda builder, a, b: _if_above(builder, a, b, a, b))


@operation
def total(typing: Any, vector: Any) -> Any:
    return _reduction(vector, ir.IRBuilder.fadd)


@operation
def exp2(typing: Any, vector: Any) -> Any:
    """Taylor's series for the fraction, with the whole part added to its exponent. The result must be normal."""
    bits, mantissa, degree = (32, 23, 6) if vector.dtype.bitwidth == 32 else (64, 52, 12)

    def build(builder: Any, power: Any) -> Any:
        integers = ir.VectorType(ir.IntType(bits), vector.count)
        rounder = ir.Constant(power.type, [1.5 * 2**mantissa] * vector.count)
        whole = builder.fadd(power, rounder, flags=_FUSING)  # its last bits are now the nearest whole number
        fraction = builder.fsub(power, builder.fsub(whole, rounder, flags=_FUSING), flags=_FUSING)
        terms = [
            ir.Constant(power.type, [math.log(2) ** k / math.factorial(k)] * vector.count) for k in range(degree + 1)
        ]
        series = terms.pop()
        while terms:
            series = _fma(builder, series, fraction, terms.pop())
        exponent = builder.shl(builder.bitcast(whole, integers), ir.Constant(integers, [mantissa] * vector.count))
        return builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), power.type)

    return lanewise(build, vector)
