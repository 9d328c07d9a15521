"""The values that a quantized activation can take."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects import nn, quant
from ..dialects.names import describe
from ..dialects.quant.notes import RANGE, CodedRange
from ..dialects.tensor_types import Value, dtype
from ..errors import Error
from ..kernels.arrays import F32, I8, I16, Array, DType, integer_range
from .integer_ops import computed_ops, in_integers, roundable, scale_groups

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

    @classmethod
    def of(cls, op: object) -> Self | None:
        """That of a Quantize or Dequantize op, if it is one that `covering` can give."""
        if not isinstance(op, quant.Quantize | quant.Dequantize) or not op.is_per_tensor:
            return None
        scale = nn.constant_value(op.scale)
        zero = nn.constant_value(op.zero_point)
        if scale is None or (zero is None and op.zero_point is not None):
            return None
        codes = dtype(op.out if isinstance(op, quant.Quantize) else op.x)
        grid = cls(scale.item(), 0 if zero is None else int(zero.astype(float).item()), codes)
        usual = codes == I8 or (codes == I16 and grid.zero_point == 0)
        return grid if usual and _SMALLEST_STEP <= grid.scale < np.inf else None

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = integer_range(self.code_type)
        return (low - self.zero_point) * self.scale, (high - self.zero_point) * self.scale

    @property
    def range(self) -> CodedRange:
        """The inverse of `covering`."""
        low, high = self.bounds
        if self.code_type == I16:
            return CodedRange(-high / _HEADROOM, high / _HEADROOM, I16)
        return CodedRange(low, high, I8)

    def codes(self, x: Array) -> Array:
        return (self._steps(x) + self.zero_point).astype(self.code_type)

    def rounded(self, x: Array) -> Array:
        """`x` through Quantize and Dequantize."""
        return np.asarray(self._steps(x) * self.scale, F32)

    def _steps(self, x: Array) -> Array:
        return np.rint(np.clip(x, *self.bounds) / self.scale)


def grids_of(function: FuncOp) -> dict[Value, Grid]:
    """The grid of each tensor that is rounded, from its range."""
    for op in filter(in_integers, computed_ops(function)):
        if not all(map(RANGE.get, roundable(op))):
            raise Error(f"a tensor of {describe(op)} has no {RANGE.name}; run calibrate")
    ranges = {x: note for group in scale_groups(function) for x in group if (note := RANGE.get(x))}
    for x in (*function.args, *(y for op in function.body.block.ops for y in op.results)):
        if x not in ranges and RANGE.get(x):
            source = describe(x.owner) if isinstance(x.owner, Operation) else "an input"
            raise Error(f"{source} has a {RANGE.name}, but no integer op rounds it")
    return {x: Grid.covering(note.low, note.high, note.codes) for x, note in ranges.items()}


def _storable(scale: float) -> float:
    return float(np.float32(max(scale, _SMALLEST_STEP)))
