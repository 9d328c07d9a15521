"""Sizes beyond which npuc refuses a model. Each is well above what real models need."""

from collections.abc import Sequence
from math import prod

from .errors import Error, ShapeError

MAX_TENSOR_BYTES = 16 << 30
"""For any one tensor that a program computes, and for its arena."""
MAX_RANK = 64
"""A NumPy array has no more axes."""
MAX_NESTING = 32
"""For subgraphs within subgraphs, and functions that call functions."""
MAX_INLINED_NODES = 1_000_000
"""For all the function bodies and subgraphs that importing one model goes through."""


def check_shape(shape: Sequence[object]) -> None:
    """Refuse a shape that no array can have. Dims that are not numbers pass."""
    if len(shape) > MAX_RANK:
        raise ShapeError(f"a tensor has {len(shape)} axes; the limit is {MAX_RANK}")
    for extent in shape:
        if isinstance(extent, int):
            check_int64(extent)


def check_int64(number: int) -> int:
    """ONNX, MLIR and NumPy all hold extents, strides and attributes in an int64."""
    if not -(2**63) <= number < 2**63:
        raise ShapeError(f"the size or offset {number} does not fit in 64 bits")
    return number


def check_allocation(shape: tuple[int, ...], itemsize: int) -> None:
    if (size := prod(shape) * itemsize) > MAX_TENSOR_BYTES:
        raise Error(
            f"a tensor of shape {list(shape)} would take {size / 2**30:.3g} GiB; "
            f"the limit is {MAX_TENSOR_BYTES >> 30} GiB"
        )


def check_goal(optimize_for: object, arena_bytes: object) -> None:
    if not isinstance(optimize_for, str) or optimize_for not in ("time", "memory"):
        raise Error(f"cannot optimize for {optimize_for!r}; choose from time, memory")
    if arena_bytes is not None and (type(arena_bytes) is not int or not 0 < arena_bytes < 1 << 63):
        raise Error(f"arena_bytes must be a positive whole number, not {arena_bytes!r}")
