"""Convolution on channels-last arrays."""

from math import prod

import numpy as np

from .arrays import Array
from .matmul import matmul
from .windows import Window


def conv(x: Array, w: Array, window: Window, groups: int = 1) -> Array:
    """`x[N, *spatial, C]` with `w[*kernel, C / groups, O]` gives `[N, *output, O]`."""
    *kernel, depth, features = w.shape
    if depth == 1 and features == groups:
        return depthwise_conv(x, w[..., 0, :], window)
    patches = window.patches(x)
    pixels = patches.shape[: x.ndim - 1]
    rows, taps = prod(pixels), prod(kernel)
    if groups == 1:
        y = matmul(patches.reshape(rows, taps * depth), w.reshape(taps * depth, features))
        return y.reshape(*pixels, features)
    patches = patches.reshape(rows, taps, groups, depth).transpose(2, 0, 1, 3)
    w = w.reshape(taps * depth, groups, features // groups).transpose(1, 0, 2)
    y = matmul(patches.reshape(groups, rows, taps * depth), w)
    return y.transpose(1, 0, 2).reshape(*pixels, features)


def depthwise_conv(x: Array, w: Array, window: Window) -> Array:
    """`x[N, *spatial, C]` with `w[*kernel, C]` gives `[N, *output, C]`."""
    patches, rank = window.patches(x), w.ndim - 1
    pixels, taps, channel = list(range(rank + 1)), list(range(rank + 1, 2 * rank + 1)), 2 * rank + 1
    # With the weights repeated along a row, einsum's inner loop covers the row, not one pixel.
    row = np.repeat(w[..., None, :], patches.shape[rank], axis=-2)
    inputs = patches, [*pixels, *taps, channel], row, [*taps, rank, channel]
    return np.einsum(*inputs, [*pixels, channel])
