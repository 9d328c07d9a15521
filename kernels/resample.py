"""Resampling along one axis at a time: each new cell is a weighted sum of a few old ones."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import TypeAlias

import numpy as np

from .arrays import BOOL, F64, I64, Array, DType, arithmetic_type, integer_range, is_float

Taps: TypeAlias = tuple[Array, Array]
"""Source indices `[out, T]`, and their weights `[out, T]`."""

ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def triangle(distance: Array) -> Array:
    """The weight of a cell in linear interpolation."""
    return np.maximum(1 - np.abs(distance), 0)


def cubic(distance: Array, a: float = -0.75) -> Array:
    """The weight of a cell in Keys' cubic convolution."""
    d = np.abs(distance)
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4)
    return np.where(d <= 1, near, np.where(d < 2, far, 0))


def nearest_taps(coordinates: Array, extent: int, rounding: str) -> Taps:
    cells = np.clip(ROUNDINGS[rounding](coordinates), 0, extent - 1).astype(I64)[:, None]
    return cells, np.ones(cells.shape)


def filter_taps(
    coordinates: Array,
    extent: int,
    weight: Callable[[Array], Array],
    radius: float,
    *,
    exclude_outside: bool,
) -> Taps:
    """Weigh the cells within `radius`. Those beyond an edge repeat it, unless they are excluded."""
    reach = ceil(radius)
    cells = np.floor(coordinates).astype(I64)[:, None] + np.arange(1 - reach, reach + 1)
    weights = weight(cells - coordinates[:, None])
    if exclude_outside:
        weights = np.where((cells >= 0) & (cells < extent), weights, 0)
    sums = weights.sum(axis=1, keepdims=True)
    return np.clip(cells, 0, extent - 1), weights / np.where(sums == 0, 1, sums)


def resample(x: Array, taps: Sequence[Taps | None]) -> Array:
    """Apply `taps[i]` to axis `i` of `x`."""
    y, wide = x, arithmetic_type(x.dtype) if is_float(x.dtype) else F64
    axes = {axis: pair for axis, pair in enumerate(taps) if pair is not None}
    # Shrinking first keeps every intermediate within the size of the operand or the result.
    for axis in sorted(axes, key=lambda axis: len(axes[axis][0]) > x.shape[axis]):
        cells, weights = axes[axis]
        if cells.shape[1] == 1:
            y = y.take(cells[:, 0], axis)
            continue
        source = y.astype(wide, copy=False)
        weights = weights.astype(wide).reshape(*cells.shape, *[1] * (x.ndim - axis - 1))
        y = source.take(cells[:, 0], axis) * weights[:, 0]
        for tap in range(1, cells.shape[1]):
            y += source.take(cells[:, tap], axis) * weights[:, tap]
    return narrow(y, x.dtype)


def narrow(x: Array, dtype: DType) -> Array:
    """Interpolated values as `dtype`: integers round to nearest and saturate."""
    if x.dtype != dtype and not is_float(dtype) and dtype != BOOL:
        x = np.clip(np.rint(x), *integer_range(dtype))
    return x.astype(dtype, copy=False)
