"""A vector of 16 float32 lanes for Numba kernels.

Numba cannot keep a row of sums in registers by itself. With this type it does, and LLVM lowers it
to whatever the processor has: AVX-512, AVX2 or NEON. Offsets count elements from the start of a
C-contiguous array, and are not checked.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic as _intrinsic
from numba.extending import models, register_model

from pubench.nn.jit import inlined, kernel

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZERO = ir.Constant(_VECTOR, [0.0] * LANES)
_FIRST_LANE = ir.Constant(ir.VectorType(ir.IntType(32), LANES), [0] * LANES)

intrinsic: Callable[..., Callable[..., Any]] = _intrinsic  # callers do not pass `context`


@kernel
def aligned(size: int) -> np.ndarray:
    """Uninitialised floats that start on a cache line."""
    floats = np.empty(size + LANES, np.float32)
    start = LANES - int(floats.ctypes.data) // 4 % LANES
    return floats[start : start + size]


class _Lanes(types.Type):
    pass


lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _emits(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: emit(builder, *arguments)


def _declared(builder: Any, name: str, kind: Any) -> Any:
    """One of LLVM's own functions."""
    return builder.module.globals.get(name) or ir.Function(builder.module, kind, name)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def load(context: Any, array: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (lanes(array, types.intp), emit) if array.dtype == types.float32 else None


@intrinsic
def store(context: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return (types.void(array, types.intp, lanes), emit) if array.dtype == types.float32 else None


@intrinsic
def prefetch(context: Any, array: Any, offset: Any) -> Any:
    """Ask for a cache line that will be needed soon. Any offset is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, flag = _address(context, builder, signature, arguments), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = _declared(builder, "llvm.prefetch.p0", kind)
        builder.call(function, [address, flag(0), flag(2), flag(1)])  # to read, into L2, data
        return context.get_dummy_value()

    return types.void(array, types.intp), emit


@intrinsic
def splat(context: Any, scalar: Any) -> Any:
    """The scalar in every lane."""

    def emit(builder: Any, scalar: Any) -> Any:
        first = builder.insert_element(_ZERO, scalar, ir.IntType(32)(0))
        return builder.shuffle_vector(first, _ZERO, _FIRST_LANE)

    return lanes(types.float32), _emits(emit)


@intrinsic
def add(context: Any, a: Any, b: Any) -> Any:
    return lanes(lanes, lanes), _emits(lambda builder, a, b: builder.fadd(a, b))


@intrinsic
def fma(context: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`."""

    def emit(builder: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        name = f"llvm.fmuladd.v{LANES}f32"
        return builder.call(_declared(builder, name, kind), arguments)

    return lanes(lanes, lanes, lanes), _emits(emit)


@intrinsic
def gate(context: Any, vector: Any, switch: Any) -> Any:
    """The vector, zeroed where `switch <= 0`. `gate(v, v)` is a ReLU that keeps NaN."""

    def emit(builder: Any, vector: Any, switch: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<=", switch, _ZERO), _ZERO, vector)

    return lanes(lanes, lanes), _emits(emit)


@intrinsic
def if_above(context: Any, vector: Any, limit: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes where `vector > limit`, and `no` in the others, with no branch."""

    def emit(builder: Any, vector: Any, limit: Any, yes: Any, no: Any) -> Any:
        # The fence hides that both may be splats, whose comparison LLVM would make a branch.
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        limit = builder.call(
            _declared(builder, f"llvm.arithmetic.fence.v{LANES}f32", kind), [limit]
        )
        return builder.select(builder.fcmp_ordered(">", vector, limit), yes, no)

    return lanes(lanes, lanes, lanes, lanes), _emits(emit)


@intrinsic
def total(context: Any, vector: Any) -> Any:
    """The sum of the lanes, added pairwise."""

    def emit(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            kind = ir.VectorType(ir.IntType(32), half)
            low, high = (ir.Constant(kind, list(range(at, at + half))) for at in (0, half))
            vector = builder.fadd(
                builder.shuffle_vector(vector, vector, low),
                builder.shuffle_vector(vector, vector, high),
            )
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(lanes), _emits(emit)


@inlined
def dot(x: np.ndarray, x_offset: int, y: np.ndarray, y_offset: int, length: int) -> float:
    """The inner product of two runs of whole vectors."""
    products = splat(0)
    for lane in range(0, length, LANES):
        products = fma(load(x, x_offset + lane), load(y, y_offset + lane), products)
    return total(products)
