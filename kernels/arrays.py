"""Array and element-type vocabulary, including the narrow types that NumPy lacks."""

from functools import cache
from importlib import import_module
from itertools import zip_longest
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Ints: TypeAlias = tuple[int, ...]

CACHE_LINE = 64

BOOL: DType = np.dtype(np.bool_)
I8: DType = np.dtype(np.int8)
U8: DType = np.dtype(np.uint8)
I16: DType = np.dtype(np.int16)
I32: DType = np.dtype(np.int32)
U32: DType = np.dtype(np.uint32)
I64: DType = np.dtype(np.int64)
F16: DType = np.dtype(np.float16)
F32: DType = np.dtype(np.float32)
F64: DType = np.dtype(np.float64)


def _narrow_types() -> Any:
    return import_module("ml_dtypes")  # On demand: it takes longer than all the rest of start-up.


def dtype_named(name: str) -> DType:
    return np.dtype(name if name in np.sctypeDict else getattr(_narrow_types(), name))


def common_shape(*shapes: Ints) -> Ints:
    """What `shapes` broadcast to. `np.broadcast_shapes` stops at 32 axes, and arrays have 64."""
    axes = zip_longest(*map(reversed, shapes), fillvalue=1)
    stretched = [set(extents) - {1} for extents in axes]
    if any(len(extents) > 1 for extents in stretched):
        raise ValueError(f"the shapes {', '.join(map(str, shapes))} do not broadcast")
    return tuple(max(extents, default=1) for extents in reversed(stretched))


def first_elements(array: Array, count: int) -> Array:
    """Without copying the others. `flat` stops at 32 axes, so those of extent 1 go first."""
    return array.squeeze().flat[:count] if array.size else array.ravel()


def is_float(dtype: DType) -> bool:
    return dtype.kind == "f" or (
        dtype.isbuiltin != 1 and dtype.name.startswith(("float", "bfloat"))
    )


@cache
def is_integer(dtype: DType) -> bool:
    return dtype.name.startswith(("int", "uint"))


@cache
def is_unsigned(dtype: DType) -> bool:
    return dtype.name.startswith("uint")


def number_info(dtype: DType) -> Any:
    """`finfo` or `iinfo`, for the narrow types too."""
    library: Any = np if dtype.isbuiltin == 1 else _narrow_types()
    return library.finfo(dtype) if is_float(dtype) or dtype.kind == "c" else library.iinfo(dtype)


def integer_range(dtype: DType) -> tuple[int, int]:
    info = number_info(dtype)
    return int(info.min), int(info.max)


def arithmetic_type(dtype: DType) -> DType:
    """The type that values of `dtype` are computed in: narrow floats widen to float32."""
    return F32 if is_float(dtype) and dtype.itemsize < 4 else dtype


def widen(x: Array) -> Array:
    return x.astype(arithmetic_type(x.dtype), copy=False)


def aligned_empty(shape: Ints, dtype: DType) -> Array:
    """Like `np.empty`, but starting on a cache line, which vector loads then never straddle."""
    size = prod(shape) * dtype.itemsize
    raw = np.empty(size + CACHE_LINE, U8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def accumulator_type(dtype: DType, combiner: str = "add") -> DType:
    """The type in which elements of `dtype` are combined: sums of narrow ones take 32 bits."""
    if combiner in ("max", "min") or dtype.itemsize >= 4:
        return dtype
    return F32 if is_float(dtype) else I32
