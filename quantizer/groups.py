"""A matrix of `[depth, output]` as codes, with a scale and a zero point for each group of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ..kernels.arrays import F32, F64, Array, DType, dtype_named
from .rounding import DAMPING, compensated

_Grid: TypeAlias = tuple[Array, Array]
"""The scales and zero points of one group of rows."""

_OVERHANGS = (0, -0.5, 0.4, 0.8, 1.3, 2, 3)
"""By how many steps a group's range may exceed that of its codes."""


@dataclass(frozen=True)
class Groups:
    bits: int
    size: int
    scales: Array
    """As `[group, output]`, in the type of the weights."""
    zero_points: Array

    @property
    def code_type(self) -> DType:
        return dtype_named(f"uint{self.bits}")

    def encode(self, matrix: Array) -> Array:
        """The nearest codes."""
        codes = np.empty(matrix.shape, np.uint8)
        for index, rows in enumerate(_spans(matrix, self.size)):
            steps = np.rint(matrix[rows].astype(F64) / self.scales[index])
            codes[rows] = (steps + self.zero_points[index]).clip(0, 2**self.bits - 1)
        return codes

    def decode(self, codes: Array) -> Array:
        matrix = np.empty(codes.shape, F32)
        for index, rows in enumerate(_spans(codes, self.size)):
            matrix[rows] = (codes[rows] - self.zero_points[index]) * self.scales[index]
        return matrix

    def encode_for(self, matrix: Array, inputs: Array, damping: float = DAMPING) -> Array:
        """Codes whose errors cancel in `inputs @ matrix`."""
        scales = self.scales.astype(F32)

        def nearest(rows: Array, wanted: Array) -> Array:
            index = rows[0] // self.size
            return _rounded(wanted, scales[index], self.zero_points[index], self.bits)

        (rounded,) = compensated(matrix.T[np.newaxis], inputs[np.newaxis], nearest, damping)
        return self.encode(rounded.T)


def anchored_groups(matrix: Array, bits: int, size: int) -> Groups:
    """The largest weight of each group, which matters most, falls exactly on a code."""
    grids = [_best_anchored_grid(matrix[rows], bits) for rows in _spans(matrix, size)]
    return Groups(bits, size, *map(np.stack, zip(*grids, strict=True)))


def searched_groups(matrix: Array, bits: int, size: int, importance: Array) -> Groups:
    """Each group has the scale with the least squared error, weighted by its rows' `importance`."""
    grids = [_best_grid(matrix[rows], bits, importance[rows]) for rows in _spans(matrix, size)]
    return Groups(bits, size, *map(np.stack, zip(*grids, strict=True)))


def _spans(matrix: Array, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, len(matrix), size)]


def _extremes(group: Array) -> tuple[Array, Array]:
    return group.min(0, initial=0).astype(F64), group.max(0, initial=0).astype(F64)


def _stored(scale: Array, stored: DType) -> Array:
    """Round with the scale as it is stored, which must not vanish in a narrow type."""
    return np.maximum(scale, np.finfo(stored).smallest_subnormal).astype(stored)


def _grid(low: Array, high: Array, bits: int, stored: DType, overhang: float) -> _Grid:
    """The overhang is shared between the two ends."""
    top = 2**bits - 1
    scale = _stored((high - low) / (top + overhang), stored)
    zero_point = np.rint(-low / scale - overhang / 2).clip(0, top)
    return scale, zero_point.astype(F32)


def _best_grid(group: Array, bits: int, importance: Array) -> _Grid:
    low, high = _extremes(group)
    grids = [_grid(low, high, bits, group.dtype, overhang) for overhang in _OVERHANGS]
    return _closest(grids, group, bits, importance)


def _best_anchored_grid(group: Array, bits: int) -> _Grid:
    """The largest weight is a whole number of steps from zero: its share, rounded down or up."""
    top = 2**bits - 1
    low, high = _extremes(group)
    largest = np.maximum(-low, high)
    share = np.divide(largest, high - low, out=np.ones_like(low), where=high > low)
    grids: list[_Grid] = [
        (_stored(largest / steps, group.dtype), np.where(high < -low, steps, top - steps))
        for steps in (np.floor(top * share).astype(F32), np.ceil(top * share).astype(F32))
    ]
    return _closest(grids, group, bits, np.ones(len(group), F32))


def _closest(grids: Sequence[_Grid], group: Array, bits: int, importance: Array) -> _Grid:
    weights = group.astype(F32, order="C")
    losses = [
        importance @ np.square(_rounded(weights, scale.astype(F32), zero_point, bits) - weights)
        for scale, zero_point in grids
    ]
    best = np.argmin(losses, axis=0)
    scales, zero_points = zip(*grids, strict=True)
    return np.choose(best, scales), np.choose(best, zero_points)


def _rounded(weights: Array, scale: Array, zero_point: Array, bits: int) -> Array:
    steps = np.rint(weights / scale)
    np.maximum(steps, -zero_point, out=steps)
    np.minimum(steps, 2**bits - 1 - zero_point, out=steps)
    steps *= scale
    return steps
