"""A 256-bit value for Numba kernels: four 64-bit lanes with ^, &, |, +, shifts and a bit count.

Numba does not vectorise bit counts over short rows by itself. LLVM turns these portable operations into
AVX2, AVX-512 or NEON instructions, whichever the machine has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 32  # bytes
SHORTS = WIDTH // 2
EACH_BYTE, EACH_SHORT = 0x0101010101010101, 0x0001000100010001  # times a value, it fills every part of a word
_VECTOR, _AS_SHORTS, _AS_BYTES = (ir.VectorType(ir.IntType(bits), 8 * WIDTH // bits) for bits in (64, 16, 8))


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


_LANES = Lanes()


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The 32 bytes from element `offset` of a contiguous array, counted flat. Nothing checks the bounds."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments), align=1)

    return _LANES(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, arguments), align=1)

    return types.void(array, types.intp, _LANES), emit


@intrinsic
def load_word(_: Any, array: Any, offset: Any) -> Any:
    """As `load`, but eight bytes, as an integer."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments, ir.IntType(64)), align=1)

    return types.int64(array, types.intp), emit


@intrinsic
def store_word(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, arguments, ir.IntType(64)), align=1)

    return types.void(array, types.intp, types.int64), emit


def _address(context: Any, builder: Any, array: Any, arguments: Any, kind: Any = _VECTOR) -> Any:
    start = context.make_array(array)(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(start, [arguments[1]]), kind.as_pointer())


@intrinsic
def repeat(_: Any, word: Any) -> Any:
    """`word` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value = ir.Constant(_VECTOR, None)
        for index in range(4):
            value = builder.insert_element(value, arguments[0], ir.IntType(32)(index))
        return value

    return _LANES(types.int64), emit


@intrinsic
def nonzero(_: Any, value: Any) -> Any:
    """All ones in each byte that is not zero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_set = builder.icmp_unsigned("!=", builder.bitcast(arguments[0], _AS_BYTES), ir.Constant(_AS_BYTES, None))
        return builder.bitcast(builder.sext(is_set, _AS_BYTES), _VECTOR)

    return _LANES(_LANES), emit


@intrinsic
def reverse_bytes(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        as_bytes = builder.bitcast(arguments[0], _AS_BYTES)
        order = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), list(reversed(range(WIDTH))))
        return builder.bitcast(builder.shuffle_vector(as_bytes, as_bytes, order), _VECTOR)

    return _LANES(_LANES), emit


@intrinsic
def sums_of_lanes(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Sixteen 16-bit parts: the sum of the bytes in each lane of `a`, then of `b`, and so on. No byte may pass 63."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def halved(left: Any, right: Any, kind: Any) -> Any:
            """Each part added to its neighbour, for both values in one."""
            both, count = [builder.bitcast(value, kind) for value in (left, right)], kind.count
            orders = (ir.Constant(ir.VectorType(ir.IntType(32), count), list(range(s, 2 * count, 2))) for s in (0, 1))
            return builder.add(*(builder.shuffle_vector(*both, order) for order in orders))

        words = ir.VectorType(ir.IntType(32), WIDTH // 4)
        a, b, c, d = arguments
        pairs = halved(halved(a, b, words), halved(c, d, words), _AS_SHORTS)
        low = builder.and_(pairs, ir.Constant(_AS_SHORTS, [255] * SHORTS))
        return builder.bitcast(builder.add(low, builder.lshr(pairs, ir.Constant(_AS_SHORTS, [8] * SHORTS))), _VECTOR)

    return _LANES(_LANES, _LANES, _LANES, _LANES), emit


@intrinsic
def least_shorts(_: Any, left: Any, right: Any) -> Any:
    """The smaller of each pair of unsigned 16-bit parts."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b = (builder.bitcast(argument, _AS_SHORTS) for argument in arguments)
        return builder.bitcast(builder.select(builder.icmp_unsigned("<", a, b), a, b), _VECTOR)

    return _LANES(_LANES, _LANES), emit


@intrinsic
def count_bits(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "llvm.ctpop.v4i64", _VECTOR, arguments[0])

    return _LANES(_LANES), emit


@intrinsic
def count_bits_by_byte(_: Any, value: Any) -> Any:
    """Cheaper than `count_bits` without AVX-512. Up to 31 of these may be added before `byte_sum`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counts = _call(builder, "llvm.ctpop.v32i8", _AS_BYTES, builder.bitcast(arguments[0], _AS_BYTES))
        return builder.bitcast(counts, _VECTOR)

    return _LANES(_LANES), emit


@intrinsic
def byte_sum(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = builder.zext(builder.bitcast(arguments[0], _AS_BYTES), ir.VectorType(ir.IntType(64), WIDTH))
        return _call(builder, "llvm.vector.reduce.add.v32i64", ir.IntType(64), wide)

    return types.int64(_LANES), emit


@intrinsic
def lane(_: Any, value: Any, index: Any) -> Any:
    return types.int64(_LANES, types.intp), lambda context, builder, signature, args: builder.extract_element(*args)


@intrinsic
def lane_sum(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "llvm.vector.reduce.add.v4i64", ir.IntType(64), arguments[0])

    return types.int64(_LANES), emit


def _call(builder: Any, name: str, result: Any, argument: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [argument])


def _instruction(name: str) -> Any:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda context, builder, signature, args: getattr(builder, name)(*args)

    return apply


def _define(operation: Callable[..., Any], instruction: str) -> None:
    apply = _instruction(instruction)

    @overload(operation)
    def choose(left, right):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202 (Numba wants both signatures alike)
        return (lambda left, right: apply(left, right)) if left == right == _LANES else None


def _define_shift(operation: Callable[..., Any], instruction: str) -> None:
    apply = _instruction(instruction)

    @overload(operation)
    def choose(left, right):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        return (lambda left, right: apply(left, repeat(right))) if left == _LANES else None


_define_shift(operator.lshift, "shl")
_define_shift(operator.rshift, "lshr")
_define(operator.or_, "or_")
_define(operator.xor, "xor")
_define(operator.and_, "and_")
_define(operator.add, "add")
_define(operator.iadd, "add")
