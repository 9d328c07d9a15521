"""The real values that a quantize or dequantize op can stand for, where they are known."""

from dataclasses import dataclass

import numpy as np

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype
from ...kernels.arrays import F32, I64, Array, DType, integer_range, is_integer
from ..matching import known_array, require

_SAFE = 1e30
"""Within this factor of 1, no code times a scale overflows or loses digits."""


@dataclass(frozen=True, eq=False)
class Grid:
    """The values `(code - zero) * scale`. Both arrays have one shape, () if it is per tensor."""

    scale: Array
    zero: Array
    code_type: DType
    layout: tuple[int, int] | None
    """The axis and block size, unless it is per tensor."""

    @property
    def steps(self) -> tuple[Array, Array]:
        """How many steps from zero the lowest and highest codes are."""
        low, high = integer_range(self.code_type)
        return low - self.zero, high - self.zero

    def covers(self, other: "Grid") -> bool:
        """Whether every value of `other` is one of its own."""
        if self.layout != other.layout or not np.array_equal(self.scale, other.scale):
            return False
        (low, high), (other_low, other_high) = self.steps, other.steps
        return bool((low <= other_low).all() and (high >= other_high).all())

    def equals(self, other: "Grid") -> bool:
        return self.code_type == other.code_type and self.covers(other) and other.covers(self)


def grid_of(op: quant.Quantize | quant.Dequantize) -> Grid:
    """Declines unless float32 holds each value well enough to find its code again."""
    real, codes = (op.x, op.out) if isinstance(op, quant.Quantize) else (op.out, op.x)
    precision = op.precision if isinstance(op, quant.Quantize) else None
    code_type = dtype(codes)
    require(is_integer(code_type) and code_type.itemsize <= 2, "the codes are not short integers")
    single = dtype(real) == dtype(op.scale) == F32 and (precision is None or precision == F32)
    require(single, "the real values are not float32")
    scale = known_array(op.scale, "the scale")
    require(((abs(scale) > 1 / _SAFE) & (abs(scale) < _SAFE)).all(), "a scale is zero or extreme")
    zero = 0 if op.zero_point is None else known_array(op.zero_point, "the zero point")
    scale, zero = np.broadcast_arrays(scale, np.asarray(zero).astype(I64))
    if scale.size == 1:
        return Grid(scale.reshape(()), zero.reshape(()), code_type, None)
    return Grid(scale, zero, code_type, (op.axis, op.block_size))


def example_parameters(scale: float, zero_point: int, code_type: DType) -> tuple[Value, Value]:
    return nn.constant(scale), nn.constant(zero_point, code_type)


def example_pair(x: Value, scale: float, zero_point: int, code_type: DType) -> Value:
    """`x`, quantized and dequantized."""
    parameters = example_parameters(scale, zero_point, code_type)
    return quant.Dequantize(quant.Quantize(x, *parameters).out, *parameters).out
