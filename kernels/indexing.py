"""Reading and writing at indices that come from data. An index out of range is an `IndexError`."""

import numpy as np

from .arrays import F64, I64, Array, Ints, is_float, is_unsigned, widen
from .reduce import COMBINERS


def positions(indices: Array, extent: int, *, from_end: bool = True) -> Array:
    """`indices` counted from the start of an axis. If `from_end`, -1 is its last cell."""
    indices = indices.astype(I64, copy=False)
    outside = (indices < (-extent if from_end else 0)) | (indices >= extent)
    if outside.any():
        raise IndexError(f"index {indices[outside][0]} is out of range for an extent of {extent}")
    return np.where(indices < 0, indices + extent, indices)


def along_axis(indices: Array, axis: int, extents: Ints) -> tuple[Array, ...]:
    """The coordinates of each element of `indices`, with its value in place of that on `axis`."""
    coordinates: list[Array] = [*np.indices(indices.shape, sparse=True)]
    coordinates[axis] = positions(indices, extents[axis])
    return tuple(coordinates)


def from_tuples(indices: Array, extents: Ints) -> tuple[Array, ...]:
    """The coordinates that the last axis of `indices` lists."""
    return tuple(positions(indices[..., i], extents[i]) for i in range(indices.shape[-1]))


def scatter(x: Array, coordinates: tuple[Array, ...], updates: Array, reduction: str) -> Array:
    """`x` with `updates` written at `coordinates`, or combined with what is there."""
    if reduction == "none":
        y = x.copy()
        y[coordinates] = updates
        return y
    if reduction == "mean":
        return _scatter_mean(x, coordinates, updates)
    y = widen(x).copy()
    COMBINERS[reduction].at(y, coordinates, widen(updates))
    return y.astype(x.dtype, copy=False)


def _scatter_mean(x: Array, coordinates: tuple[Array, ...], updates: Array) -> Array:
    """Each term is divided before it is added, so that no sum overflows. Integers round down."""
    wide = F64 if is_float(x.dtype) else np.uint64 if is_unsigned(x.dtype) else I64
    counts = scatter(np.ones(x.shape, wide), coordinates, np.ones((), wide), "add")
    terms = (x.astype(wide), counts), (updates.astype(wide), counts[coordinates])

    def summed(part: np.ufunc) -> Array:
        return scatter(part(*terms[0]), coordinates, part(*terms[1]), "add")

    if is_float(x.dtype):
        return summed(np.divide).astype(x.dtype)
    return (summed(np.floor_divide) + summed(np.remainder) // counts).astype(x.dtype)


def reverse_sequences(x: Array, lengths: Array) -> Array:
    """`x[T, N, ...]` with the first `lengths[n]` steps of each sequence in reverse."""
    steps = np.arange(len(x))[:, None]
    lengths = positions(lengths, len(x) + 1, from_end=False)
    return x[np.where(steps < lengths, lengths - 1 - steps, steps), np.arange(x.shape[1])]
