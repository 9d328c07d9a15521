"""Moving work to a unit that the target has: convolution, matrix product, pooling or slicing."""

from math import prod

import numpy as np

from ...dialects import nn
from ...dialects.nn.extents import known_shape, reshape
from ...dialects.nn.shapes import normalize_axis
from ...dialects.tensor_types import Value
from ..decompose.arithmetic import batchnorm_terms, lone_batchnorm
from ..example_targets import lacking
from ..examples import rand
from ..legality import (
    known_window,
    own_weights,
    require_float,
    require_refused,
    runnable,
    static_extents,
)
from ..matching import Miss, known_array, known_rank, producer, require
from ..pieces import cut_out
from ..representable import factor_like
from ..rule import Context, rule


def _channels(x: Value) -> int:
    require(known_rank(x) >= 3, "there is no spatial axis")
    return static_extents(x, slice(1, 2), "the channel axis")[0]


@rule(lone_batchnorm, (2, 3, 4, 4), target="npu")
def replace_batchnorm_with_conv(op: nn.BatchNorm, context: Context) -> Value:
    """BatchNorm(x) -> 1x1 depthwise Conv(x)"""
    require_refused(op, context)
    channels, (scale, shift) = _channels(op.x), batchnorm_terms(op)
    filters = known_array(scale, "the scale").reshape(-1, *[1] * (known_rank(op.x) - 1))
    return runnable(nn.Conv(op.x, nn.constant(filters), shift, group=channels), context).out


def _padded_average(x: Value) -> nn.NN:
    return nn.AveragePool(x, kernel_shape=(2, 3), pads=(1, 1, 0, 1), count_include_pad=True)


@rule(_padded_average, (1, 2, 4, 4), target=lacking(nn.AveragePool))
def replace_avgpool_with_conv(op: nn.AveragePool, context: Context) -> Value:
    """AveragePool(x) -> depthwise Conv(x, 1 / k)"""
    require_refused(op, context)
    window, channels = known_window(op.window), _channels(op.x)
    size, pads = prod(window.kernel), tuple(max(pad, 0) for pad in window.pads)
    if any(pads) and (op.ceil_mode or not op.count_include_pad):
        divisors = op.divisors(static_extents(op.x, slice(2, None), "the image"))
        require((divisors == size).all(), "windows at the border average fewer cells")
    filters = factor_like(op.x, np.full((channels, 1, *window.kernel), 1 / size))
    conv = nn.Conv(
        op.x, filters, group=channels, strides=op.strides, dilations=op.dilations, pads=pads
    )
    return runnable(conv, context).out


def _spatial_mean(x: Value) -> nn.NN:
    return nn.ReduceMean(x, nn.ints([2, 3]), keepdims=False)


@rule(_spatial_mean, (2, 3, 4, 5), target=lacking(nn.ReduceMean))
def replace_mean_with_pool(
    op: nn.ReduceMean | nn.ReduceMax | nn.GlobalAveragePool | nn.GlobalMaxPool, context: Context
) -> Value:
    """A mean or a maximum over spatial axes -> a Pool whose window covers them"""
    require_refused(op, context)
    require_float(op.x)
    spatial = range(2, known_rank(op.x))
    axes = op.reduced_axes if isinstance(op, nn.Reduction) else tuple(spatial)
    if not axes or axes[0] < 2:
        raise Miss("the axes are not known to be spatial")
    kernel = tuple(
        static_extents(op.x, slice(i, i + 1), "a reduced axis")[0] if i in axes else 1
        for i in spatial
    )
    kind = nn.MaxPool if isinstance(op, nn.ReduceMax | nn.GlobalMaxPool) else nn.AveragePool
    pooled = runnable(kind(op.x, kernel_shape=kernel), context).out
    drops_axes = isinstance(op, nn.Reduction) and not op.keepdims
    return nn.Squeeze(pooled, nn.ints(axes)).out if drops_axes else pooled


def _token_projection(x: Value) -> nn.NN:
    return nn.MatMul(x, rand(4, 2))


@rule(_token_projection, (2, 3, 4), target=lacking(nn.MatMul, nn.Gemm))
def replace_linear_with_conv(op: nn.MatMul | nn.Gemm, context: Context) -> Value:
    """x @ W + b -> 1x1 Conv(x, W, b), with each row of x as an image of one pixel"""
    require_refused(op, context)
    require_float(op.out)
    weights, bias = own_weights(op.b), None
    require(weights.ndim == 2, "the weights are not a matrix")
    filters = weights if isinstance(op, nn.Gemm) and op.transB else weights.T
    if isinstance(op, nn.Gemm):
        require(context.has(nn.Gemm) or not context.has(nn.MatMul), "a MatMul will do")
        require(not op.transA and op.alpha == op.beta == 1, "it transposes its input or scales")
        if op.c is not None:
            addend = known_array(op.c, "the bias")
            require(prod(addend.shape[:-1]) == 1, "the bias varies from row to row")
            bias = nn.constant(np.broadcast_to(addend.ravel(), len(filters)).copy())
    rows = known_shape(op.a)[:-1]
    dims = [dim if isinstance(dim, int) else -1 for dim in rows]
    require(dims.count(-1) <= 1 and 0 not in dims, "the rows have several unknown extents")
    pixels = reshape(op.a, -1, filters.shape[1], 1, 1)
    conv = runnable(nn.Conv(pixels, nn.constant(filters[:, :, None, None]), bias), context)
    return reshape(conv.out, *dims, len(filters))


def _pointwise_and_whole(x: Value) -> list[Value]:
    return [nn.Conv(x, rand(3, 2, 1, 1), rand(3)).out, nn.Conv(x, rand(2, 2, 2, 3), rand(2)).out]


@rule(_pointwise_and_whole, (2, 2, 2, 3), target=lacking(nn.Conv))
def replace_conv_with_linear(op: nn.Conv, context: Context) -> Value:
    """A Conv over one pixel, or over the whole image at once -> x @ W + b"""
    require_refused(op, context)
    window = known_window(op.window)
    require(op.group == 1 and not any(window.pads), "it has groups or padding")
    weights, spatial = own_weights(op.w), len(window.kernel)
    matrix = nn.constant(weights.reshape(len(weights), -1).T)

    def linear(rows: Value) -> Value:
        y = runnable(nn.MatMul(rows, matrix), context).out
        return y if op.bias is None else nn.Add(y, op.bias).out

    if known_shape(op.x)[2:] == window.kernel:
        return reshape(linear(reshape(op.x, 0, weights[0].size)), 0, len(weights), *[1] * spatial)
    require(max(window.kernel + window.strides) == 1, "the window is neither a pixel nor the image")
    y = linear(nn.Transpose(op.x, (0, *range(2, spatial + 2), 1)).out)
    return nn.Transpose(y, (0, spatial + 1, *range(1, spatial + 1))).out


def _strided_slice(x: Value) -> nn.NN:
    return nn.Slice(x, nn.ints([1, 1]), nn.ints([3, 4]), nn.ints([1, 3]), nn.ints([1, 2]))


@rule(_strided_slice, (1, 3, 2, 4), target=lacking(nn.Slice))
def replace_slice_with_conv(op: nn.Slice, context: Context) -> Value:
    """A Slice of channels, or a strided one -> Conv(x, one-hot weights)

    Zero times infinity is NaN, so this is for targets that compute in integers.
    """
    require_refused(op, context)
    require(context.target.quantized, "an infinity that is sliced away would become NaN")
    require_float(op.x)
    channels, extents = _channels(op.x), static_extents(op.x, slice(None), "the input")
    if (ranges := op.ranges) is None:
        raise Miss("the bounds are not known")
    samples, picked, *cells = ranges
    require(samples == range(extents[0]), "it slices the batch")
    require(picked and all(r and r.step > 0 for r in cells), "it is empty or runs backwards")
    # The shortest kernel that reaches the first cell and stops no more often than the slice.
    kernel = [
        max(r.start + 1, extent - len(r) * r.step + 1)
        for r, extent in zip(cells, extents[2:], strict=True)
    ]
    group = channels if picked == range(channels) else 1
    filters = np.zeros((len(picked), channels // group, *kernel))
    sources = list(picked) if group == 1 else 0
    filters[(np.arange(len(picked)), sources, *(r.start for r in cells))] = 1
    w, strides = nn.constant_like(op.x, filters), tuple(r.step for r in cells)
    return runnable(nn.Conv(op.x, w, group=group, strides=strides), context).out


def _every_other(x: Value) -> nn.NN:
    return nn.Gather(x, nn.ints([-4, -2]), axis=1)


@rule(_every_other, (2, 5), exactness="exact", target=lacking(nn.Gather))
def replace_gather_with_slice(op: nn.Gather, context: Context) -> Value:
    """Gather(x, [i, i + s, i + 2 * s, ...]) -> Slice(x)"""
    require_refused(op, context)
    indices, axis = known_array(op.indices, "the index"), normalize_axis(op.axis, known_rank(op.x))
    require(indices.ndim <= 1 and indices.size, "the indices are not a scalar or a vector")
    (extent,) = static_extents(op.x, slice(axis, axis + 1), "the axis")
    require(((indices >= -extent) & (indices < extent)).all(), "an index is out of range")
    taken = [int(index) % extent for index in indices.flat]
    step = taken[1] - taken[0] if len(taken) > 1 else 1
    evenly = step > 0 and taken == list(range(taken[0], taken[-1] + 1, step))
    require(evenly, "the indices do not rise evenly")
    window = cut_out(op.x, axis, taken[0], taken[-1] + 1, step)
    runnable(producer(window, nn.Slice), context)
    return window if indices.ndim else nn.Squeeze(window, nn.ints([axis])).out
