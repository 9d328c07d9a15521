"""The values that a quantized activation can take."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..kernels.arrays import F32, I8, I16, Array, DType, integer_range

_HEADROOM = 2
"""Sixteen bits can spare one for values beyond those that calibration saw."""
_SMALLEST_STEP = 1e-12
"""A product of two scales must still be a normal float32."""


@dataclass(frozen=True)
class Grid:
    scale: float
    zero_point: int
    code_type: DType

    @classmethod
    def covering(cls, low: float, high: float, code_type: DType) -> Self:
        """int8 is asymmetric and int16 symmetric, as integer NPUs want. Both hold 0 exactly."""
        low, high = min(low, 0.0), max(high, 0.0)
        if low == high:
            high = 1.0
        if code_type == I16:
            return cls(_storable(_HEADROOM * max(-low, high) / 32767), 0, I16)
        scale = _storable((high - low) / 255)
        return cls(scale, round(-low / scale) - 128, I8)

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = integer_range(self.code_type)
        return (low - self.zero_point) * self.scale, (high - self.zero_point) * self.scale

    def codes(self, x: Array) -> Array:
        return (self._steps(x) + self.zero_point).astype(self.code_type)

    def rounded(self, x: Array) -> Array:
        """`x` through Quantize and Dequantize."""
        return np.asarray(self._steps(x) * self.scale, F32)

    def _steps(self, x: Array) -> Array:
        return np.rint(np.clip(x, *self.bounds) / self.scale)


def _storable(scale: float) -> float:
    return float(np.float32(max(scale, _SMALLEST_STEP)))
