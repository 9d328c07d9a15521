"""llvmlite, which has no type annotations, behind names that say so."""

from importlib import import_module
from typing import Any, TypeAlias

from ...kernels.arrays import BOOL, DType, is_float
from ..lock import HELD_ACROSS_FORK

ir: Any = import_module("llvmlite.ir")
binding: Any = import_module("llvmlite.binding")
HELD_ACROSS_FORK.append(binding.ffi.lib._lock._lock)  # Any thread takes it when it frees a program.

Register: TypeAlias = Any
"""An LLVM value: a scalar, a vector or a pointer."""

WORD: Any = ir.IntType(32)
BYTE: Any = ir.IntType(8)
POINTER: Any = ir.PointerType()

_FLOATS = {2: ir.HalfType(), 4: ir.FloatType(), 8: ir.DoubleType()}


class Scalable(int):
    """A number of lanes for each 128 bits of a vector whose length only the running CPU knows."""


class _ScalableVector(ir.VectorType):
    def _to_string(self) -> str:
        vector: Any = self
        return f"<vscale x {vector.count} x {vector.element}>"


def stored_type(dtype: DType) -> Any:
    native_float = is_float(dtype) and dtype.isbuiltin == 1
    return _FLOATS[dtype.itemsize] if native_float else ir.IntType(8 * dtype.itemsize)


def value_type(dtype: DType, lanes: int = 1) -> Any:
    element = ir.IntType(1) if dtype == BOOL else stored_type(dtype)
    return vector_of(element, lanes)


def vector_of(element: Any, lanes: int) -> Any:
    if isinstance(lanes, Scalable):
        return _ScalableVector(element, lanes)
    return element if lanes == 1 else ir.VectorType(element, lanes)


def lanes_of(value: Register) -> int:
    return value.type.count if isinstance(value.type, ir.VectorType) else 1
