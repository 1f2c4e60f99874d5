"""numba's side of a ScalarRoutine, and the few intrinsics that its loops may use."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from circlet.native.routine import Address, Integer, Real, ScalarRoutine

_BYTES = types.CPointer(types.uint8)
_TYPES = {Address: _BYTES, Integer: types.int64, Real: types.float64}
# Anything else leaves calls to numba's own library in the object code.
_OPTIONS: dict[str, Any] = {"forceinline": True, "error_model": "numpy"}


def compile_loops(routine: ScalarRoutine) -> tuple[str, str]:
    """The name of the C function, and the LLVM assembly that defines it."""
    fields = [_TYPES[kind] for kind in routine.Record.__annotations__.values()]
    signature = types.int64(types.int64, types.int64, *fields)
    # NUMBA_DISABLE_JIT is for debugging the user's own functions; ours cannot run as Python.
    was_disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
    try:
        compiled = numba.cfunc(signature, **_OPTIONS)(routine.loops())
    finally:
        numba.config.DISABLE_JIT = was_disabled
    return compiled.native_name, compiled.inspect_llvm()


def typed(dtype: str) -> Callable[[Any], Any]:
    """A function that turns a pointer to bytes into a pointer to `dtype`."""
    result = types.CPointer(numba.from_dtype(np.dtype(dtype)))

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return intrinsic(lambda typing, pointer: (result(_BYTES), generate))


@intrinsic
def move(typing: Any, target: Any, to: Any, source: Any, start: Any, size: Any) -> Any:
    """memcpy(target + to, source + start, size). A constant size becomes one load and store."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        ends = [builder.gep(arguments[i], [arguments[i + 1]]) for i in (0, 2)]
        memcpy = builder.module.declare_intrinsic(
            "llvm.memcpy", [ends[0].type, ends[1].type, ir.IntType(64)]
        )
        builder.call(memcpy, [*ends, arguments[4], ir.IntType(1)(0)])
        return context.get_dummy_value()

    return types.void(_BYTES, types.int64, _BYTES, types.int64, types.int64), generate
