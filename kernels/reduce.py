"""Reductions over trailing axes."""

from math import prod

import numpy as np

from .arrays import BOOL, Array, DType, Ints, accumulator_type, integer_range, is_float

COMBINERS: dict[str, np.ufunc] = {
    "add": np.add,
    "mul": np.multiply,
    "max": np.maximum,
    "min": np.minimum,
}


def identity(combiner: str, dtype: DType) -> float:
    """The result of reducing nothing."""
    if combiner in ("add", "mul"):
        return int(combiner == "mul")
    if is_float(dtype):
        return -np.inf if combiner == "max" else np.inf
    low, high = (0, 1) if dtype == BOOL else integer_range(dtype)
    return low if combiner == "max" else high


def reduce_trailing(x: Array, combiner: str, axes: int) -> Array:
    """Combine the last `axes` axes of `x` into a new array of their accumulator type."""
    combine, kept = COMBINERS[combiner], x.ndim - axes
    wide = accumulator_type(x.dtype, combiner)
    initial = identity(combiner, wide)
    if prod(x.shape[kept:]) > 64:
        over = tuple(range(kept, x.ndim))
        return np.asarray(combine.reduce(x, axis=over, dtype=wide, initial=initial))
    # NumPy reduces short axes slowly; a pooling window is quicker one tap at a time.
    total = np.full(x.shape[:kept], initial, wide)
    for tap in np.ndindex(x.shape[kept:]):
        combine(total, x[(..., *tap)], out=total)
    return total


def reduced_image(dims: Ints, axes: Ints) -> Ints | None:
    """`dims` as one channels-last image whose rows and columns are the `axes`, if they can be."""
    first = len(dims) - 1 - len(axes)
    if not axes or sorted(axes) != list(range(first, len(dims) - 1)) or prod(dims[:first]) != 1:
        return None
    return 1, prod(dims[first:-2]), *dims[-2:]
