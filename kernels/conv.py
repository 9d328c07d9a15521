"""Convolution on channels-last arrays."""

from math import prod

import numpy as np

from .arrays import Array, accumulator_type
from .matmul import matmul
from .windows import Window


def conv(x: Array, w: Array, window: Window, groups: int = 1) -> Array:
    """`x[N, *spatial, C]` with `w[*kernel, C / groups, O]` gives `[N, *output, O]`."""
    *kernel, depth, features = w.shape
    if depth == 1 and features == groups:
        return depthwise(window.patches(x), w[..., 0, :])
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


def depthwise(patches: Array, w: Array) -> Array:
    """`patches[*pixels, *kernel, C]` with `w[*kernel, C]` gives `[*pixels, C]`."""
    axes, first_tap = list(range(patches.ndim)), patches.ndim - w.ndim
    pixels, taps, channel = axes[:first_tap], axes[first_tap:-1], axes[-1]
    wide = accumulator_type(w.dtype)
    patches, w = patches.astype(wide, copy=False), w.astype(wide, copy=False)
    # With the weights repeated along a row, einsum's inner loop covers the row, not one pixel.
    row = np.repeat(w[..., None, :], patches.shape[first_tap - 1], axis=-2)
    return np.einsum(patches, axes, row, [*taps, pixels[-1], channel], [*pixels, channel])
