"""Choosing among boxes, and pooling the part of an image `[C, H, W]` that a box covers."""

from itertools import product
from math import ceil

import numpy as np

from .arrays import I64, Array, Ints

MAX_SAMPLES = 2**13
"""Along one side of a box. Only a box far larger than any feature map asks for more."""
_BLOCK = 128
"""How many candidates are compared at once. Those after the last block needed cost nothing."""


def suppress(low: Array, high: Array, candidates: Array, limit: int, overlap: Array) -> Array:
    """Take up to `limit` of `candidates` in order, skipping those that overlap one already taken.

    `low` and `high` are the corners `[boxes, 2]`. Overlap is intersection over union.
    """
    boxes = np.vstack([low[candidates].T, high[candidates].T])
    taken = np.empty(0, I64)
    for first in range(0, len(candidates), _BLOCK):
        if len(taken) >= limit:
            break
        block = np.arange(first, min(first + _BLOCK, len(candidates)))
        if len(taken):
            block = block[~_overlaps(boxes[:, taken], boxes[:, block], overlap).any(axis=0)]
        chosen = _greedy(_overlaps(boxes[:, block], boxes[:, block], overlap))
        taken = np.append(taken, block[chosen])
    return candidates[taken[:limit]]


def _overlaps(a: Array, b: Array, overlap: Array) -> Array:
    """A row for each box of `a` and a column for each of `b`. Both are corners `[4, boxes]`."""
    a, b = np.ascontiguousarray(a)[:, :, None], np.ascontiguousarray(b)[:, None]
    sides = np.minimum(a[2:], b[2:])
    sides -= np.maximum(a[:2], b[:2])
    height, width = np.maximum(sides, 0, out=sides)
    shared = height * width
    return shared / (_area(a) + _area(b) - shared) > overlap


def _area(boxes: Array) -> Array:
    return (boxes[2] - boxes[0]) * (boxes[3] - boxes[1])


def _greedy(clashes: Array) -> list[int]:
    """The rows, in order, that clash with no earlier one that is chosen."""
    rows = np.packbits(clashes, axis=1, bitorder="little")
    chosen: list[int] = []
    excluded = 0  # A bit for each row.
    for row in range(len(rows)):
        if not excluded >> row & 1:
            chosen.append(row)
            excluded |= int.from_bytes(rows[row].tobytes(), "little")
    return chosen


def align_region(
    image: Array, start: Array, size: Array, bins: Ints, ratio: int, mode: str
) -> Array:
    """Pool `ratio` bilinear samples a side in each bin; with 0, about one to a pixel."""
    counts = [ratio or max(ceil(side / n), 0) for side, n in zip(size, bins, strict=True)]
    if max(count * n for count, n in zip(counts, bins, strict=True)) > MAX_SAMPLES:
        raise ValueError(f"a region of {size[0]} by {size[1]} needs too many samples")
    if 0 in counts:
        return np.zeros((len(image), *bins), image.dtype)
    rows, columns = map(_neighbours, start, size, bins, counts, image.shape[1:])
    corners = [
        image[:, y[:, None], x] * (down[:, None] * across).astype(image.dtype)
        for (y, down), (x, across) in product(rows, columns)
    ]
    terms = np.reshape(corners, (4, len(image), bins[0], counts[0], bins[1], counts[1]))
    return terms.max(axis=(0, 3, 5)) if mode == "max" else terms.sum(axis=0).mean(axis=(2, 4))


def _neighbours(
    start: float, size: float, bins: int, count: int, extent: int
) -> list[tuple[Array, Array]]:
    """The cells before and after each sample along one axis, with their weights."""
    points = start + (np.arange(bins * count) + 0.5) * (size / (bins * count))
    inside = (points >= -1) & (points <= extent)
    fraction, below = np.modf(np.clip(points, 0, extent - 1))
    above = np.minimum(below + 1, extent - 1)
    return [(below.astype(I64), (1 - fraction) * inside), (above.astype(I64), fraction * inside)]


def max_region(image: Array, first: Array, last: Array, bins: Ints) -> Array:
    """The largest pixel in each bin between the corners `first` and `last`; 0 in an empty bin."""
    filled = np.ones((), bool)
    for start, end, count in zip(first, last, bins, strict=True):
        step = max(end - start + 1, np.float32(1)) / np.float32(count)
        edges = np.arange(count + 1, dtype=step.dtype) * step
        cells = np.arange(image.shape[1], dtype=I64) - int(start)
        covered = (cells >= np.floor(edges[:-1, None])) & (cells < np.ceil(edges[1:, None]))
        image = np.stack([image[:, rows].max(axis=1, initial=-np.inf) for rows in covered], axis=-1)
        filled = filled[..., None] & covered.any(axis=1)
    return np.where(filled, image, 0)
