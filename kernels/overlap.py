"""Adding overlapping windows back into a channels-first image: the adjoint of taking patches."""

from math import prod

import numpy as np

from .arrays import Array, Ints
from .windows import Window


def overlap_add(patches: Array, window: Window, extents: Ints) -> Array:
    """`patches[N, C, *kernel, *stops]` gives `[N, C, *extents]`; what lands in padding is lost."""
    stops = patches.shape[2 + len(extents) :]
    image = np.zeros((*patches.shape[:2], *extents), patches.dtype)
    for tap in np.ndindex(window.kernel):
        sources: list[slice] = []
        targets: list[slice] = []
        for axis, stride in enumerate(window.strides):
            offset = tap[axis] * window.dilations[axis] - window.before[axis]
            first = max(-(offset // stride), 0)
            end = max(min(-((offset - extents[axis]) // stride), stops[axis]), first)
            sources.append(slice(first, end))
            targets.append(slice(offset + first * stride, offset + end * stride, stride))
        image[(..., *targets)] += patches[(..., *tap, *sources)]
    return image


def conv_transpose(x: Array, w: Array, window: Window, extents: Ints, groups: int) -> Array:
    """`x[N, C, *spatial]` with `w[C, O / groups, *kernel]` gives `[N, O, *extents]`."""
    batch, channels, *spatial = x.shape
    filters = w.reshape(groups, channels // groups, prod(w.shape[1:])).swapaxes(1, 2)
    patches = filters @ x.reshape(batch, groups, channels // groups, prod(spatial))
    patches = patches.reshape(batch, groups * w.shape[1], *window.kernel, *spatial)
    return overlap_add(patches, window, extents)
