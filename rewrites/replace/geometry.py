"""The same convolution or pool, with a window that the target takes."""

import numpy as np

from ...dialects import nn
from ...dialects.nn.extents import known_shape
from ...dialects.tensor_types import Value
from ..example_targets import limited
from ..examples import rand
from ..legality import (
    known_window,
    own_weights,
    require_refused,
    runnable,
    runnable_by_groups,
    static_extents,
)
from ..matching import known_rank, require
from ..rule import Context, rule


def _same_padding(x: Value) -> nn.NN:
    return nn.Conv(x, rand(1, 1, 2, 3), auto_pad="SAME_LOWER", strides=(1, 2))


@rule(_same_padding, (1, 1, 4, 4), exactness="exact", target=limited(nn.Conv, implicit_padding=0))
def replace_auto_pad(op: nn.Conv | nn.MaxPool | nn.AveragePool, context: Context) -> list[Value]:
    """auto_pad or ceil_mode -> explicit pads"""
    rounds_up = not isinstance(op, nn.Conv) and op.ceil_mode
    require(rounds_up or op.auto_pad != "NOTSET", "the padding is explicit")
    require_refused(op, context)
    window = known_window(op.window)
    pads = tuple(max(pad, 0) for pad in window.pads)
    if isinstance(op, nn.Conv):
        return [runnable_by_groups(op.replacing(auto_pad="NOTSET", pads=pads), context).out]
    if isinstance(op, nn.AveragePool) and op.count_include_pad:
        stated = known_window(op.window_for(op.kernel_shape, known_shape(op.x)[2:]))
        within = all(pad <= limit for pad, limit in zip(pads, stated.pads, strict=True))
        require(within, "the cells that ceil_mode adds would enter the average")
    explicit = op.replacing(auto_pad="NOTSET", pads=pads, ceil_mode=False)
    return list(runnable(explicit, context).results)


def _conv1d(x: Value) -> nn.NN:
    return nn.Conv(x, rand(2, 2, 3), rand(2), pads=(2, 1), strides=(2,))


@rule(_conv1d, (1, 2, 6), target="npu")
def replace_conv1d(op: nn.Conv | nn.MaxPool | nn.AveragePool, context: Context) -> Value:
    """A 1-D Conv or Pool -> the 2-D one on an image of one row"""
    require_refused(op, context)
    require(known_rank(op.x) == 3, "it is not 1-D")
    require(len(op.results) == 1, "the indices are wanted")
    row = nn.ints([2])
    planar = {
        "x": nn.Unsqueeze(op.x, row).out,
        "strides": op.strides and (1, *op.strides),
        "dilations": op.dilations and (1, *op.dilations),
        "pads": op.pads and (0, op.pads[0], 0, op.pads[1]),
    }
    if isinstance(op, nn.Conv):
        w = nn.constant(own_weights(op.w)[:, :, None])
        image = runnable_by_groups(op.replacing(w=w, **planar), context)
    else:
        image = runnable(op.replacing(kernel_shape=(1, *op.kernel_shape), **planar), context)
    return nn.Squeeze(image.out, row).out


def _dilated_conv(x: Value) -> nn.NN:
    return nn.Conv(x, rand(1, 2, 2, 2), dilations=(3, 2))


@rule(_dilated_conv, (1, 2, 5, 5), target=limited(nn.Conv, dilation=1))
def replace_dilation(op: nn.Conv, context: Context) -> Value:
    """Conv(x, W, dilations) -> Conv(x, W with zeros between its taps)"""
    require(max(op.dilations or (1,)) > 1, "it is not dilated")
    require_refused(op, context)
    window, weights = known_window(op.window), own_weights(op.w)
    stuffed = np.zeros((*weights.shape[:2], *window.spans), weights.dtype)
    stuffed[(..., *(slice(None, None, step) for step in window.dilations))] = weights
    return runnable_by_groups(op.replacing(w=nn.constant(stuffed), dilations=None), context).out


def _patch_embedding(x: Value) -> nn.NN:
    return nn.Conv(x, rand(2, 2, 2, 2), rand(2), strides=(2, 2))


@rule(_patch_embedding, (1, 2, 4, 6), target=limited(nn.Conv, stride=1))
def replace_patch_conv(op: nn.Conv, context: Context) -> Value:
    """Conv(x, kernel = stride) -> 1x1 Conv(SpaceToDepth(x))"""
    require_refused(op, context)
    window = known_window(op.window)
    size = window.kernel[0]
    square = window.kernel == window.spans == window.strides == (size, size)
    require(square and size > 1, "the windows are not square patches side by side")
    require(op.group == 1 and not any(window.pads), "it has groups or padding")
    extents = static_extents(op.x, slice(2, None), "the image")
    require(all(extent % size == 0 for extent in extents), "the patches do not cover the image")
    weights = own_weights(op.w)
    filters = nn.constant(weights.transpose(0, 2, 3, 1).reshape(len(weights), -1, 1, 1))
    patches = runnable(nn.SpaceToDepth(op.x, size), context).out
    return runnable(nn.Conv(patches, filters, op.bias), context).out
