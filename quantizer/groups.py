"""A matrix of `[depth, output]` as codes, with a scale and a zero point for each group of rows."""

from dataclasses import dataclass

import numpy as np

from ..kernels.arrays import F32, F64, Array, DType, dtype_named
from .rounding import DAMPING, compensated

_OVERHANGS = (0, -0.5, 0.4, 0.8, 1.3, 2, 3)
"""By how many steps a group's range may exceed that of its codes. The first is plain rounding."""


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


def covering_groups(matrix: Array, bits: int, size: int) -> Groups:
    """The codes of each group just span its weights and zero."""
    grids = [_grid(*_extremes(matrix[rows]), bits, matrix.dtype) for rows in _spans(matrix, size)]
    return Groups(bits, size, *map(np.stack, zip(*grids, strict=True)))


def searched_groups(matrix: Array, bits: int, size: int, importance: Array) -> Groups:
    """Each group has the scale with the least squared error, weighted by its rows' `importance`."""
    grids = [_best_grid(matrix[rows], bits, importance[rows]) for rows in _spans(matrix, size)]
    return Groups(bits, size, *map(np.stack, zip(*grids, strict=True)))


def _spans(matrix: Array, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, len(matrix), size)]


def _extremes(group: Array) -> tuple[Array, Array]:
    return group.min(0, initial=0).astype(F64), group.max(0, initial=0).astype(F64)


def _grid(
    low: Array, high: Array, bits: int, stored: DType, overhang: float = 0
) -> tuple[Array, Array]:
    """Scales and zero points. The overhang is shared between the two ends."""
    top = 2**bits - 1
    # Round with the scale as it is stored, which must not vanish in a narrow type.
    scale = np.maximum((high - low) / (top + overhang), np.finfo(stored).smallest_subnormal)
    scale = scale.astype(stored)
    zero_point = np.rint(-low / scale - overhang / 2).clip(0, top)
    return scale, zero_point.astype(F32)


def _best_grid(group: Array, bits: int, importance: Array) -> tuple[Array, Array]:
    weights = group.astype(F32, order="C")
    low, high = _extremes(weights)
    grids = [_grid(low, high, bits, group.dtype, overhang) for overhang in _OVERHANGS]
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
