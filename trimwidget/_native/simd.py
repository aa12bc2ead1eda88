"""A SIMD vector of sixteen doubles, so that kernels process a tile of rows in vector registers.

Vectors support the arithmetic and comparison operators, with each other and with scalars. LLVM
lowers them to the processor's vector width. Offsets count elements and are not checked.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .jit import inline, intrinsic

WIDTH, HALF_WIDTH = 16, 8
Vector = Any

_DOUBLE, _INT32 = ir.DoubleType(), ir.IntType(32)
_DOUBLES = ir.VectorType(_DOUBLE, WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)


class _VectorType(types.Type):
    pass


class _MaskType(types.Type):
    pass


_vector, _mask = _VectorType("Vector"), _MaskType("VectorMask")
register_model(_VectorType)(
    lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _DOUBLES)
)
register_model(_MaskType)(
    lambda manager, numba_type: models.PrimitiveModel(manager, numba_type, _INTEGERS)
)


def _shuffle(builder: Any, vector: Any, indices: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(indices))(indices))


def _convert_operands(context: Any, builder: Any, numba_types: Any, values: Any) -> list[Any]:
    """Broadcast scalars to all lanes, and convert masks to vectors of i1."""
    operands = []
    for numba_type, value in zip(numba_types, values, strict=True):
        if numba_type == _mask:
            value = builder.icmp_signed("<", value, _INTEGERS(None))
        elif numba_type != _vector:
            scalar = context.cast(builder, value, numba_type, types.float64)
            first = builder.insert_element(_DOUBLES(None), scalar, _INT32(0))
            value = _shuffle(builder, first, [0] * WIDTH)
        operands.append(value)
    return operands


def _make_lowering(build: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = build(builder, *_convert_operands(context, builder, signature.args, values))
        return builder.sext(result, _INTEGERS) if signature.return_type == _mask else result

    return lower


def _register_operator(
    symbol: Any, build: Callable[..., Any], result: Any, numba_type: Any = _vector
) -> None:
    type_callable(symbol)(lambda _: lambda a, b: result if numba_type in (a, b) else None)
    type_class = type(numba_type)
    for pair in ((type_class, type_class), (type_class, types.Number), (types.Number, type_class)):
        lower_builtin(symbol, *pair)(_make_lowering(build))


def _make_arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


def _make_comparison(predicate: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(predicate, a, b)


for _name, _opcode in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _register_operator(getattr(operator, _name), _make_arithmetic(_opcode), _vector)
    _register_operator(getattr(operator, f"i{_name}"), _make_arithmetic(_opcode), _vector)
for _name, _opcode in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _register_operator(getattr(operator, _name), _make_comparison(_opcode), _mask)
_register_operator(operator.and_, lambda builder, a, b: builder.and_(a, b), _mask, _mask)
_register_operator(operator.or_, lambda builder, a, b: builder.or_(a, b), _mask, _mask)


def _define_unary(build: Callable[..., Any], result: Any = _vector) -> Any:
    return intrinsic(lambda typing, a: (result(a), _make_lowering(build)))


def _define_binary(build: Callable[..., Any]) -> Any:
    return intrinsic(lambda typing, a, b: (_vector(a, b), _make_lowering(build)))


def _build_maximum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _build_minimum(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _define_reduction(combine: Callable[..., Any]) -> Any:
    def build(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            low = _shuffle(builder, vector, list(range(half)))
            vector = combine(builder, low, _shuffle(builder, vector, list(range(half, 2 * half))))
        return builder.extract_element(vector, _INT32(0))

    return _define_unary(build, types.float64)


def _make_llvm_call(name: str) -> Callable[..., Any]:
    def build(builder: Any, a: Any) -> Any:
        function_type = ir.FunctionType(_DOUBLES, [_DOUBLES])
        symbol = f"llvm.{name}.v{WIDTH}f64"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, function_type, symbol), [a]
        )

    return build


def _define_bitwise(build: Callable[..., Any]) -> Any:
    return _define_unary(lambda b, a: b.bitcast(build(b, b.bitcast(a, _INTEGERS)), _DOUBLES))


def _splat_integer(integer: int) -> Any:
    return _INTEGERS([integer] * WIDTH)


splat: Any = _define_unary(lambda builder, a: a)
sqrt: Any = _define_unary(_make_llvm_call("sqrt"))
absolute: Any = _define_unary(_make_llvm_call("fabs"))
maximum: Any = _define_binary(_build_maximum)
minimum: Any = _define_binary(_build_minimum)
reduce_sum: Any = _define_reduction(lambda builder, a, b: builder.fadd(a, b))
reduce_max: Any = _define_reduction(_build_maximum)
reduce_min: Any = _define_reduction(_build_minimum)
to_bitmask: Any = _define_unary(
    lambda b, a: b.zext(b.bitcast(a, ir.IntType(WIDTH)), ir.IntType(64)), types.int64
)

_TWO_TO_52 = 0x4330000000000000
_low_bits_as_exponent = _define_bitwise(lambda b, a: b.shl(a, _splat_integer(52)))
_exponent_as_low_bits = _define_bitwise(
    lambda b, a: b.or_(b.lshr(a, _splat_integer(52)), _splat_integer(_TWO_TO_52))
)
_mantissa = _define_bitwise(
    lambda b, a: b.or_(b.and_(a, _splat_integer(2**52 - 1)), _splat_integer(1023 << 52))
)


@intrinsic
def where(typing: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    return _vector(mask, if_true, if_false), _make_lowering(
        lambda builder, *operands: builder.select(*operands)
    )


def _define_memory_access(lane_count: int) -> tuple[Any, Any]:
    """A load and a store of the first `lane_count` lanes. The load repeats them in the others."""

    def get_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, vector_type = values[0], ir.VectorType(_DOUBLE, lane_count)
        if isinstance(signature.args[0], types.Array):  # a global constant
            pointer = context.make_array(signature.args[0])(context, builder, pointer).data
        return builder.bitcast(builder.gep(pointer, [values[1]]), vector_type.as_pointer())

    def lower_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = builder.load(get_address(context, builder, signature, values), align=8)
        return _shuffle(builder, vector, [lane % lane_count for lane in range(WIDTH)])

    def lower_store(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _shuffle(builder, values[2], list(range(lane_count)))
        builder.store(vector, get_address(context, builder, signature, values), align=8)

    return (
        intrinsic(lambda typing, array, offset: (_vector(array, types.intp), lower_load)),
        intrinsic(
            lambda typing, array, offset, _: (types.void(array, types.intp, _vector), lower_store)
        ),
    )


load, store = _define_memory_access(WIDTH)
load_half, store_half = _define_memory_access(HALF_WIDTH)


@intrinsic
def gather(typing: Any, pointer: Any, offsets: Any) -> Any:
    """The elements at a vector of offsets."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        indices, result = builder.fptosi(values[1], ir.VectorType(_INT32, WIDTH)), _DOUBLES(None)
        for lane in map(_INT32, range(WIDTH)):
            address = builder.gep(values[0], [builder.extract_element(indices, lane)])
            result = builder.insert_element(result, builder.load(address), lane)
        return result

    return _vector(pointer, _vector), lower


@intrinsic
def count_ones(typing: Any, integer: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def count_trailing_zeros(typing: Any, integer: Any) -> Any:
    return types.int64(types.int64), lambda _, b, __, values: b.cttz(values[0], ir.IntType(1)(1))


def _define_polynomial(coefficients: list[float]) -> Any:
    """Horner's rule, the constant term first."""

    def build(builder: Any, x: Any) -> Any:
        value = _DOUBLES([coefficients[-1]] * WIDTH)
        for coefficient in reversed(coefficients[:-1]):
            product = _make_arithmetic("fmul")(builder, value, x)
            value = _make_arithmetic("fadd")(builder, product, _DOUBLES([coefficient] * WIDTH))
        return value

    return _define_unary(build)


_exp_series = _define_polynomial([1 / math.factorial(power) for power in range(13)])
_atanh_series = _define_polynomial([2 / (2 * power + 1) for power in range(10)])
_LOG_2 = math.log(2)
_ROUNDING_BIAS = 1.5 * 2**52 + 1023  # adding it leaves the nearest integer, biased, in the low bits


@inline
def exp(x: Vector) -> Vector:
    """Returns 0 below −300, so that later products are never subnormal, which is slow."""
    bounded = minimum(maximum(x, -300.0), 709.0)
    rounded = bounded * (1 / _LOG_2) + _ROUNDING_BIAS
    remainder = bounded - (rounded - _ROUNDING_BIAS) * _LOG_2
    return where(x > -300.0, _exp_series(remainder) * _low_bits_as_exponent(rounded), 0.0)


@inline
def log(x: Vector) -> Vector:
    """For positive, finite, normal numbers."""
    mantissa = _mantissa(x)
    is_large = mantissa > math.sqrt(2.0)
    mantissa = where(is_large, mantissa * 0.5, mantissa)
    exponent = _exponent_as_low_bits(x) - where(is_large, 2.0**52 + 1022, 2.0**52 + 1023)
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    return exponent * _LOG_2 + ratio * _atanh_series(ratio * ratio)


@inline
def replace_nan(x: Vector, replacement: Vector) -> Vector:
    return where(x == x, x, replacement)


@inline
def clip(x: Vector, low: float, high: float) -> Vector:
    return minimum(maximum(x, low), high)
