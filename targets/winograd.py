"""Where Winograd's algorithm is allowed, and where it pays."""

import numpy as np

from ..dialects import nn
from ..dialects.tensor_types import Value, dtype, exact_shape
from ..kernels.arrays import F32, is_float
from ..kernels.extents import ceil_div
from ..kernels.winograd import INTEGER_GAIN

_MACS_PER_CYCLE, _BYTES_PER_CYCLE = 16, 5
"""A core with 256-bit vectors, whose weights come from memory. Only the ratio matters."""
_TYPICAL_SHAPE = (1, 0, 24, 24)
"""What open extents of a result are taken to be."""
_MIN_CHANNELS, _MIN_OPEN_CHANNELS = 8, 64
"""An open height or width takes one more pass over the result, and more code."""


def winograd_outputs(op: nn.Conv, weights: Value) -> int | None:
    """The m of the quickest F(m, 3) for `op` with these weights; None if direct is as good."""
    w, window = nn.constant_value(weights), op.window
    if w is None or window is None or op.group > 1 or dtype(op.x).itemsize != 4:
        return None
    if (window.kernel, window.strides, window.dilations) != ((3, 3), (1, 1), (1, 1)):
        return None
    if is_float(w.dtype):
        sizes = (2, 4) if w.dtype == F32 and np.isfinite(w).all() else ()
    else:
        largest_sum = 255 * int(np.abs(w.astype(np.int32)).sum(axis=(1, 2, 3)).max())
        sizes = (2,) if largest_sum * INTEGER_GAIN < 2**31 else ()
    pairs = zip(exact_shape(op.out), _TYPICAL_SHAPE, strict=True)
    batch, _, height, width = (n if isinstance(n, int) else usual for n, usual in pairs)
    features, channels = w.shape[:2]
    is_open = not all(isinstance(extent, int) for extent in exact_shape(op.out)[2:])
    if min(channels, features) < (_MIN_OPEN_CHANNELS if is_open else _MIN_CHANNELS):
        return None
    if is_open and not is_float(w.dtype):
        return None
    speed, itemsize = (1, 4) if is_float(w.dtype) else (1.6, 2)

    def cycles(m: int, side: int, transforms: float) -> float:
        tiles = batch * ceil_div(height, m) * ceil_div(width, m)
        weights = side**2 * channels * features
        products = max(
            tiles * weights / _MACS_PER_CYCLE / speed, weights * itemsize / _BYTES_PER_CYCLE
        )
        return products + transforms * tiles * side**2 * (max(channels, 8) + max(features, 8))

    costs: dict[int | None, float] = {m: cycles(m, m + 2, transforms=0.4) for m in sizes}
    costs[None] = 0.85 * cycles(1, 3, transforms=0)
    return min(costs, key=costs.__getitem__)
