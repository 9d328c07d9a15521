"""Windows that are too large or too far apart for the target, cut out of the image beforehand."""

from collections.abc import Callable
from math import prod

import numpy as np

from ...dialects import nn, quant
from ...dialects.nn.extents import reshape
from ...dialects.tensor_types import Value
from ...kernels.arrays import Array, Ints
from ...kernels.extents import ceil_div
from ...kernels.windows import Window
from ..example_targets import limited
from ..examples import rand
from ..legality import (
    is_dequantized,
    known_window,
    own_weights,
    require_refused,
    runnable,
    static_extents,
)
from ..matching import known_array, require
from ..pieces import Cut, cut_out, sliced
from ..rule import Context, rule

_Sliding = nn.Conv | nn.MaxPool | nn.AveragePool
_MAX_COPIES = 64
"""How many times larger than the image its patches may be."""


def _whole_shape(x: Value) -> Ints:
    return static_extents(x, slice(None), "the shape")


def _explicit_window(op: _Sliding) -> Window:
    require(len(op.results) == 1, "the indices are wanted")
    window = known_window(op.window)
    require(min(window.pads) >= 0, "its padding is negative")
    return window


def _whole_image(x: Value) -> nn.NN:
    return nn.AveragePool(x, kernel_shape=(4, 2), strides=(4, 2))


@rule(_whole_image, (1, 2, 5, 4), target=limited(nn.AveragePool, stride=2))
def decompose_unused_stride(op: _Sliding, context: Context) -> Value:
    """A window that stops only once along an axis -> stride 1 there, on the cells that it covers"""
    require_refused(op, context)
    window = _explicit_window(op)
    stops = static_extents(op.out, slice(2, None), "the result")
    sizes = static_extents(op.x, slice(2, None), "the image")
    unused = [axis for axis, count in enumerate(stops) if count == 1 < window.strides[axis]]
    require(unused, "it takes each of its strides")
    strides, after, cuts = list(window.strides), list(window.after), dict[int, Cut]()
    for axis in unused:
        reach = window.spans[axis] - window.before[axis]
        require(reach > 0, "it covers only padding")
        strides[axis] = 1
        after[axis] = max(reach - sizes[axis], 0)
        if reach < sizes[axis]:
            cuts[2 + axis] = Cut(0, reach)
    pads = (*window.before, *after)
    moved = op.replacing(x=sliced(op.x, cuts), strides=tuple(strides), pads=pads, auto_pad="NOTSET")
    if isinstance(moved, nn.MaxPool | nn.AveragePool):
        moved = moved.replacing(ceil_mode=False)
    if isinstance(op, nn.AveragePool) and isinstance(moved, nn.AveragePool):
        cells = moved.divisors(static_extents(moved.x, slice(2, None), "the image"))
        require(np.array_equal(op.divisors(sizes), cells), "it would average other cells")
    return runnable(moved, context).out


def _side_by_side(x: Value, axis: int, kernel: int, stride: int, count: int) -> Value:
    """`x` with the cells of `count` windows one after the other along `axis`.

    Folded into rows of one stride, a window is a few whole rows and the start of the next.
    """
    dims = _whole_shape(x)
    stride = kernel if count == 1 else stride
    rows = count + ceil_div(kernel, stride) - 1
    if (missing := rows * stride - dims[axis]) > 0:
        x = nn.Pad(x, nn.ints([missing * (i == 4 + axis) for i in range(8)])).out
    elif missing:
        x = cut_out(x, axis, 0, rows * stride)
    if kernel == stride:
        return x
    folded = reshape(x, prod(dims[:axis]), rows, stride, prod(dims[axis + 1 :]))
    parts = [
        sliced(folded, {1: Cut(row, row + count), 2: Cut(0, min(stride, kernel - start))})
        for row, start in enumerate(range(0, kernel, stride))
    ]
    joined = nn.Concat(parts, axis=2).out if len(parts) > 1 else parts[0]
    return reshape(joined, *dims[:axis], count * kernel, *dims[axis + 1 :])


def _patches(op: _Sliding, window: Window) -> Value:
    """`[batch * rows, columns, kernel height, kernel width * channels]`, of the result's cells."""
    batch, channels, *sizes = _whole_shape(op.x)
    stops = _whole_shape(op.out)[2:]
    cells = prod(stops) * prod(window.kernel)
    require(cells <= _MAX_COPIES * prod(sizes), "its windows overlap too much")
    x = nn.Transpose(op.x, (0, 2, 3, 1)).out
    if any(window.pads):
        # A repeated edge cannot win a maximum, and unlike -inf it has a code.
        is_max = isinstance(op, nn.MaxPool)
        within = all(pad < k for pad, k in zip(window.pads, window.kernel * 2, strict=True))
        require(within or not is_max, "a window covers only padding")
        pads = nn.ints([0, *window.before, 0, 0, *window.after, 0])
        x = nn.Pad(x, pads, mode="edge" if is_max else "constant").out
    for axis, geometry in enumerate(zip(window.kernel, window.strides, stops, strict=True), 1):
        x = _side_by_side(x, axis, *geometry)
    height, width = window.kernel
    grid = reshape(x, batch * stops[0], height, stops[1], width * channels)
    return nn.Transpose(grid, (0, 2, 1, 3)).out


def _filters(w: Value, rearranged: Callable[[Array], Array]) -> Value:
    """Weights, which may be dequantized, with the cells of each filter in another order."""
    if not isinstance(source := w.owner, quant.Dequantize):
        return nn.constant(rearranged(own_weights(w)))
    along_filters = not source.block_size and source.axis % 4 == 0
    require(source.is_per_tensor or along_filters, "the scale varies within a filter")
    return source.replacing(x=nn.constant(rearranged(known_array(source.x, "the weight")))).out


def _far_apart(x: Value) -> list[Value]:
    window = {"strides": (4, 3), "pads": (1, 0, 2, 1)}
    kernel = 5, 2
    return [
        nn.Conv(x, rand(3, 2, *kernel), rand(3)).replacing(**window).out,
        nn.Conv(x, rand(2, 1, *kernel), group=2).replacing(**window).out,
        nn.MaxPool(x, kernel_shape=kernel).replacing(**window).out,
        nn.AveragePool(x, kernel_shape=kernel).replacing(**window).out,
    ]


@rule(_far_apart, (2, 2, 9, 9), target=limited(nn.Conv, nn.MaxPool, nn.AveragePool, stride=2))
def decompose_into_patches(op: _Sliding, context: Context) -> Value:
    """Conv or Pool(x) -> the cells of each window laid out in a row, and the op on those rows"""
    require_refused(op, context)
    require(context.target.quantized, "the target's own fallback is as quick")
    window = _explicit_window(op)
    require(len(window.kernel) == 2 and window.spans == window.kernel, "it is not a dense image")
    needed = nn.Reshape, nn.Transpose, nn.Slice, nn.Concat, nn.Pad
    require(all(map(context.has, needed)), "the target cannot lay windows out")
    if isinstance(op, nn.Conv):
        require(
            not context.target.refusal(op.replacing(strides=None)), "its stride is not at fault"
        )
    batch, features, *stops = _whole_shape(op.out)
    patches = _patches(op, window)
    if isinstance(op, nn.Conv) and op.group == 1:
        pixels = nn.Transpose(reshape(patches, batch, *stops, -1), (0, 3, 1, 2)).out
        w = _filters(op.w, lambda w: w.transpose(0, 2, 3, 1).reshape(features, -1, 1, 1))
        return runnable(nn.Conv(pixels, w, op.bias), context).out

    area = prod(window.kernel)
    rows = nn.Transpose(reshape(patches, 1, batch * prod(stops), area, -1), (0, 3, 1, 2)).out
    if isinstance(op, nn.Conv):
        w = _filters(op.w, lambda w: w.reshape(features, -1, 1, area))
        reduced = nn.Conv(rows, w, op.bias, group=op.group)
    elif context.target.refusal(reduced := type(op)(rows, kernel_shape=(1, area))):
        kind = nn.ReduceMax if isinstance(op, nn.MaxPool) else nn.ReduceMean
        reduced = kind(rows, nn.ints([3]))
    cells = nn.Transpose(runnable(reduced, context).out, (0, 2, 3, 1)).out
    y = nn.Transpose(reshape(cells, batch, *stops, features), (0, 3, 1, 2)).out
    if isinstance(op, nn.AveragePool):
        shares = area / op.divisors(_whole_shape(op.x)[2:])
        if (shares != 1).any():
            require(not is_dequantized(op.x), "windows at the border average fewer cells")
            return nn.Mul(y, nn.constant_like(y, shares)).out
    return y
