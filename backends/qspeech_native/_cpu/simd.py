"""A vector of `LANES` floats as a numba type.

Explicit vectors keep values in registers and need no alias checks, which a loop left to the
auto-vectoriser does. LLVM maps them to whatever SIMD width the CPU has. A *buffer* is a flat
array read as consecutive vectors.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from .._plans.plan import LANES


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    kind, lane = context.get_value_type(vector), ir.IntType(32)
    scalar = context.cast(builder, value, given, vector.dtype)
    first = builder.insert_element(kind(ir.Undefined), scalar, lane(0))
    return builder.shuffle_vector(first, first, ir.VectorType(lane, LANES)([0] * LANES))


def _address(context: Any, builder: Any, kind: Any, buffer: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, buffer).data
    pointer = context.get_value_type(Vector(kind.dtype)).as_pointer()
    return builder.gep(builder.bitcast(data, pointer), [index])


@intrinsic
def load(typing: Any, buffer: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, buffer, *values), align=4)

    return Vector(buffer.dtype)(buffer, types.int64), generate


@intrinsic
def store(typing: Any, buffer: Any, index: Any, value: Any) -> Any:
    """Write a vector, or one number to every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _as_vector(context, builder, values[2], value, Vector(buffer.dtype))
        builder.store(vector, _address(context, builder, buffer, *values[:2]), align=4)

    return types.void(buffer, types.int64, value), generate


@intrinsic
def splat(typing: Any, buffer: Any, value: Any) -> Any:
    """One number in every lane, in the buffer's precision."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[1], value, signature.return_type)

    return Vector(buffer.dtype)(buffer, value), generate


def _call(builder: Any, name: str, vector: Vector, *values: Any) -> Any:
    kind = values[0].type
    signature = ir.FunctionType(kind, [kind] * len(values))
    full_name = f"llvm.{name}.v{LANES}f{vector.dtype.bitwidth}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, full_name), values
    )


@intrinsic
def rint(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "rint", vector, *values)

    return vector(vector), generate


@intrinsic
def exceeds(typing: Any, vector: Any, bound: Any) -> Any:
    """Whether any lane's magnitude is above `bound`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        limit = _as_vector(context, builder, values[1], bound, vector)
        above = builder.fcmp_ordered(">", _call(builder, "fabs", vector, values[0]), limit)
        bits = ir.IntType(LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(above, bits), bits(0))

    return types.boolean(vector, bound), generate


@intrinsic
def is_above(typing: Any, vector: Any, bound: Any) -> Any:
    """1 in each lane that is above `bound`, a vector or a number, and 0 in the others."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        limit, kind = _as_vector(context, builder, values[1], bound, vector), values[0].type
        above = builder.fcmp_ordered(">", values[0], limit)
        return builder.select(above, kind([1.0] * LANES), kind([0.0] * LANES))

    return vector(vector, bound), generate


@intrinsic(prefer_literal=True)
def swap_lanes(typing: Any, vector: Any, distance: Any) -> Any:
    """Lane l takes the value of lane l XOR `distance`, which must be a constant."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sources = [lane ^ distance.literal_value for lane in range(LANES)]
        order = ir.VectorType(ir.IntType(32), LANES)(sources)
        return builder.shuffle_vector(values[0], values[0], order)

    return vector(vector, distance), generate


@intrinsic
def parity(typing: Any, bits: Any) -> Any:
    """1 if an integer has an odd number of set bits, else 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.and_(builder.ctpop(values[0]), values[0].type(1))

    return types.int64(types.int64), generate


def _define(operators: tuple[Callable[..., Any], ...], instruction: str) -> None:
    @intrinsic
    def compute(typing: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, Vector) else right

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            operands = [_as_vector(context, builder, *pair, vector) for pair in pairs]
            # "contract" allows fused multiply-adds and nothing else, so NaN still propagates.
            return getattr(builder, instruction)(*operands, flags=["contract"])

        return vector(left, right), generate

    def implementation(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, Vector) or isinstance(right, Vector):
            return lambda left, right: compute(left, right)
        return None

    for function in operators:
        overload(function, jit_options={"forceinline": True})(implementation)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul, operator.imul), "fmul")
_define((operator.truediv,), "fdiv")
