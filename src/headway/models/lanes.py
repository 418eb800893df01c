"""Vectors that live in registers, for kernels. numba vectorises neither a tile of sums nor an argmax by itself.

They are LLVM's portable vectors, so they are right on every CPU; only their length is chosen to suit this one. They
take `+ - * /`, with one another or with a number. Nothing here checks bounds.
"""

# mypy: disable-error-code="no-untyped-call, import-untyped"

import math
import operator
from collections.abc import Callable
from typing import Any

import llvmlite.binding
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


def _strip_bytes() -> int:
    """Six vectors of sums and one of operands must fit in the registers. numba's cache is keyed by these features."""
    features = config.CPU_FEATURES  # type: ignore[attr-defined]
    features = (llvmlite.binding.get_host_cpu_features().flatten() if features is None else features).split(",")
    return 256 if "+avx512f" in features else 64 if {"+avx", "+neon"} & set(features) else 32


STRIP_BYTES = _strip_bytes()
NARROW_BYTES = 16
_INT = ir.IntType(32)
_intrinsic: Callable[[Callable[..., Any]], Any] = intrinsic  # callers leave out the first argument


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        vector = ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count)
        super().__init__(manager, kind, vector)


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    """Put a number in every lane."""
    if isinstance(given, Lanes):
        return value
    if not isinstance(wanted, Lanes):
        return context.cast(builder, value, given, wanted)
    blank = ir.Constant(context.get_value_type(wanted), None)
    first = builder.insert_element(blank, context.cast(builder, value, given, wanted.dtype), _INT(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INT, wanted.count), None))


def _lanewise(build: Callable[..., Any], *kinds: Any) -> tuple[Any, Callable[..., Any]]:
    """The signature and the code of an operation on vectors and numbers. On numbers alone it has the last's type."""
    result = next((kind for kind in kinds if isinstance(kind, Lanes)), kinds[-1])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return build(builder, *(_spread(context, builder, *pair, result) for pair in zip(values, kinds, strict=True)))

    return result(*kinds), generate


def _overload(operation: Any, instruction: str) -> None:
    def typer(one: Any, other: Any) -> Any:
        return next((kind for kind in (one, other) if isinstance(kind, Lanes)), None)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _lanewise(getattr(ir.IRBuilder, instruction), *signature.args)[1](context, builder, signature, values)

    type_callable(operation)(lambda context: typer)
    for kinds in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(operation, *kinds)(generate)


for _pair in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul"), (operator.truediv, "fdiv")):
    _overload(*_pair)


def _call(builder: Any, name: str, result: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    kind = values[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values, fastmath=flags)


def _fma(builder: Any, one: Any, other: Any, added: Any) -> Any:
    return _call(builder, "fmuladd", added.type, one, other, added)


def _if_above(builder: Any, one: Any, other: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", one, other), yes, no)


def _zeros(array: Any, size: int) -> Any:
    kind = Lanes(array.dtype, 8 * size // array.dtype.bitwidth)
    return kind(array), lambda context, *_: ir.Constant(context.get_value_type(kind), None)


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """Of the vector `values[0]` in the array `values[1]` at the index `values[2]`, a number or a tuple."""
    is_tuple = isinstance(kinds[2], types.BaseTuple)
    index = (
        zip(cgutils.unpack_tuple(builder, values[2]), kinds[2], strict=True) if is_tuple else [(values[2], kinds[2])]
    )
    array = context.make_array(kinds[1])(context, builder, values[1])
    places = [context.cast(builder, value, kind, types.intp) for value, kind in index]
    pointer = cgutils.get_item_pointer(context, builder, kinds[1], array, places)
    return builder.bitcast(pointer, values[0].type.as_pointer())


@_intrinsic
def strip(typing: Any, array: Any) -> Any:
    """Zeros of the array's type: the vector that is quickest for each lane."""
    return _zeros(array, STRIP_BYTES)


@_intrinsic
def narrow(typing: Any, array: Any) -> Any:
    """Zeros of the array's type, for when only a few lanes are of use."""
    return _zeros(array, NARROW_BYTES)


@_intrinsic
def count(typing: Any, vector: Any) -> Any:
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.count)


@_intrinsic
def positions(typing: Any, like: Any) -> Any:
    """0, 1, 2 and so on."""
    return like(like), lambda context, *_: ir.Constant(context.get_value_type(like), [*map(float, range(like.count))])


@_intrinsic
def widened(typing: Any, vector: Any) -> Any:
    """As float64."""
    kind = Lanes(types.float64, vector.count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.fpext(values[0], context.get_value_type(kind))

    return kind(vector), generate


@_intrinsic
def load(typing: Any, like: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values), align=1)

    return (like(like, array, index), generate) if like.dtype == array.dtype else None


@_intrinsic
def store(typing: Any, vector: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[0], _address(context, builder, signature.args, values), align=1)

    return (types.void(vector, array, index), generate) if vector.dtype == array.dtype else None


@_intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Ask for a line of memory ahead of its use. Any index is harmless."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        cell = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(cell, cgutils.voidptr_t), _INT(0), _INT(3), _INT(1)])

    return types.void(array, index), generate


@_intrinsic
def fma(typing: Any, one: Any, other: Any, added: Any) -> Any:
    """`one * other + added`, rounded alike for numbers and for vectors."""
    return _lanewise(_fma, one, other, added)


@_intrinsic
def if_above(typing: Any, one: Any, other: Any, yes: Any, no: Any) -> Any:
    """`yes` where `one > other`, else `no`."""
    return _lanewise(_if_above, one, other, yes, no)


@_intrinsic
def larger(typing: Any, one: Any, other: Any) -> Any:
    """`other` where `one` is NaN."""
    return _lanewise(lambda builder, a, b: _if_above(builder, a, b, a, b), one, other)


@_intrinsic
def smaller(typing: Any, one: Any, other: Any) -> Any:
    return _lanewise(lambda builder, a, b: _if_above(builder, b, a, a, b), one, other)


@_intrinsic
def largest(typing: Any, vector: Any) -> Any:
    """No lane may be NaN."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "vector.reduce.fmax", values[0].type.element, *values, flags=("nnan",))

    return vector.dtype(vector), generate


@_intrinsic
def exp2(typing: Any, vector: Any) -> Any:
    """For powers from -120 to 120: Taylor's series for the fraction, with the whole part added to its exponent."""
    bits, mantissa, degree = (32, 23, 6) if vector.dtype.bitwidth == 32 else (64, 52, 12)

    def build(builder: Any, power: Any) -> Any:
        integers = ir.VectorType(ir.IntType(bits), vector.count)
        rounder = ir.Constant(power.type, [1.5 * 2**mantissa] * vector.count)
        whole = builder.fadd(power, rounder)  # its last bits are now the nearest whole number
        fraction = builder.fsub(power, builder.fsub(whole, rounder))
        terms = [
            ir.Constant(power.type, [math.log(2) ** k / math.factorial(k)] * vector.count) for k in range(degree + 1)
        ]
        total = terms.pop()
        while terms:
            total = _fma(builder, total, fraction, terms.pop())
        exponent = builder.shl(builder.bitcast(whole, integers), ir.Constant(integers, [mantissa] * vector.count))
        return builder.bitcast(builder.add(builder.bitcast(total, integers), exponent), power.type)

    return _lanewise(build, vector)
