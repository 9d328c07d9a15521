"""Splits, pools and resizes as a series of smaller steps."""

from contextlib import suppress
from itertools import accumulate, pairwise
from math import gcd

from ...dialects import nn
from ...dialects.nn.extents import known_shape
from ...dialects.nn.shapes import normalize_axis
from ...dialects.tensor_types import Value
from ...kernels.arrays import F32, Ints
from ...kernels.windows import Window
from ..example_targets import lacking, limited
from ..legality import (
    is_dequantized,
    known_window,
    require_absent,
    require_refused,
    runnable,
    static_extents,
)
from ..matching import Miss, known_rank, require
from ..pieces import cut_out
from ..rule import Context, rule

_REPEATING = {
    ("asymmetric", "floor"),
    *(
        (coordinates, rounding)
        for coordinates in ("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric")
        for rounding in ("round_prefer_floor", "round_prefer_ceil")
    ),
}
"""The modes in which a nearest Resize by a whole factor repeats each cell equally often."""


def _uneven_split(x: Value) -> nn.NN:
    return nn.Split(x, axis=-1, num_outputs=2, outputs=2)


@rule(_uneven_split, (2, 5), exactness="exact", target=lacking(nn.Split))
def decompose_split(op: nn.Split, context: Context) -> list[Value]:
    """Split(x) -> a Slice of x for each piece"""
    require_absent(op, context)
    axis = normalize_axis(op.axis, known_rank(op.x))
    sizes = [static_extents(y, slice(axis, axis + 1), "each piece")[0] for y in op.results]
    return [cut_out(op.x, axis, *ends) for ends in pairwise(accumulate(sizes, initial=0))]


def _max_chain(x: Value, window: Window, limit: int, context: Context) -> Value:
    """Each step widens the reach by its kernel less one; only the last one strides."""
    reach, pads = [k - 1 for k in window.kernel], list(window.pads)
    while any(reach):
        step = [min(left, limit - 1) for left in reach]
        taken = tuple(map(min, pads, step * 2))
        reach = [left - done for left, done in zip(reach, step, strict=True)]
        pads = [left - done for left, done in zip(pads, taken, strict=True)]
        kernel, strides = tuple(k + 1 for k in step), None if any(reach) else window.strides
        x = runnable(nn.MaxPool(x, kernel_shape=kernel, pads=taken, strides=strides), context).out
    require(not any(pads), "the padding is wider than the kernel")
    return x


def _average_chain(x: Value, kernel: Ints, strides: Ints, limit: int, context: Context) -> Value:
    """A mean of means is the mean only if the inner windows tile the outer ones."""
    while max(kernel) > limit:
        tile = tuple(
            max(size for size in range(1, limit + 1) if gcd(k, stride) % size == 0)
            for k, stride in zip(kernel, strides, strict=True)
        )
        require(max(tile) > 1, "the window has no equal tiles")
        x = runnable(nn.AveragePool(x, kernel_shape=tile, strides=tile), context).out
        kernel = tuple(k // size for k, size in zip(kernel, tile, strict=True))
        strides = tuple(stride // size for stride, size in zip(strides, tile, strict=True))
    return runnable(nn.AveragePool(x, kernel_shape=kernel, strides=strides), context).out


def _large_pools(x: Value) -> list[Value]:
    largest = nn.MaxPool(x, kernel_shape=(5, 4), pads=(2, 3, 1, 0), strides=(2, 1))
    return [largest.out, nn.AveragePool(x, kernel_shape=(6, 4), strides=(1, 2)).out]


@rule(_large_pools, (1, 2, 6, 8), target=limited(nn.MaxPool, nn.AveragePool, kernel=3))
def decompose_large_pool(op: nn.MaxPool | nn.AveragePool, context: Context) -> Value:
    """Pool(x) -> Pool(Pool(x)), with the largest kernels that the target takes"""
    require_refused(op, context)
    require(len(op.results) == 1, "the indices are wanted")
    exact = isinstance(op, nn.MaxPool) or not is_dequantized(op.x)
    require(exact, "the means between the pools would have no codes")
    window = known_window(op.window)
    require(window.spans == window.kernel, "the window is dilated")
    require(isinstance(op, nn.MaxPool) or not any(window.pads), "the average is padded")
    # A window that stops only once may as well stride by its own size.
    extents = known_shape(op.out)[2:]
    stops = zip(window.kernel, window.strides, extents, strict=True)
    strides = tuple(k if extent == 1 else stride for k, stride, extent in stops)
    for limit in range(max(window.kernel) - 1, 1, -1):
        with suppress(Miss):
            if isinstance(op, nn.MaxPool):
                return _max_chain(op.x, window, limit, context)
            return _average_chain(op.x, window.kernel, strides, limit, context)
    raise Miss("no chain of smaller pools suits the target")


def _fourfold(x: Value) -> nn.NN:
    return nn.Resize(x, scales=nn.constant([1, 1, 4, 2], F32))


@rule(_fourfold, (1, 2, 2, 3), exactness="exact", target=limited(nn.Resize, scale=2))
def decompose_resize(op: nn.Resize, context: Context) -> Value:
    """Resize(x, 2 ** n) -> n times Resize(x, 2), for the nearest cell"""
    require_refused(op, context)
    modes = op.coordinate_transformation_mode, op.nearest_mode
    require(op.mode == "nearest" and modes in _REPEATING, "it does not just repeat cells")
    require(op.axes is None and op.keep_aspect_ratio_policy == "stretch", "it picks its own axes")
    stated = nn.constant_value(op.scales)
    if stated is None or not stated.size:
        old, new = (static_extents(x, slice(None), "the shape") for x in (op.x, op.out))
        factors = [b / a for a, b in zip(old, new, strict=True)]
    else:
        factors = [float(factor) for factor in stated.flat]
    whole = all(f >= 1 and f.is_integer() and int(f).bit_count() == 1 for f in factors)
    require(whole and max(factors) > 2, "the factors are not powers of two beyond 2")
    x = op.x
    while max(factors) > 1:
        scales = nn.constant([min(factor, 2) for factor in factors], F32)
        x = runnable(op.replacing(x=x, roi=None, scales=scales, sizes=None), context).out
        factors = [max(factor / 2, 1) for factor in factors]
    return x
