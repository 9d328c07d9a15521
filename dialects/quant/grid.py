"""The values that a quantized activation can take, and how far through a graph they hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...kernels.arrays import F32, I8, I16, U8, Array, DType, integer_range
from .. import nn
from ..tensor_types import Value, dtype
from .linear import Dequantize, Linear, Quantize
from .notes import CodedRange

_PICKING = (
    *(nn.Reshaping, nn.Transpose, nn.Slice, nn.Split, nn.Gather, nn.Expand, nn.Tile),
    *(nn.DepthToSpace, nn.SpaceToDepth, nn.MaxPool, nn.GlobalMaxPool, nn.Relu),
)
_HEADROOM = 2
"""Sixteen bits can spare one for values beyond those that calibration saw."""
_U16 = np.dtype(np.uint16)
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
    def stated(cls, op: object) -> Self | None:
        """That of a Quantize or Dequantize op with one constant scale and codes of 8 or 16 bits."""
        if not isinstance(op, Quantize | Dequantize) or not op.is_per_tensor:
            return None
        scale = nn.constant_value(op.scale)
        zero = nn.constant_value(op.zero_point)
        if scale is None or (zero is None and op.zero_point is not None):
            return None
        codes = dtype(op.out if isinstance(op, Quantize) else op.x)
        if codes not in (I8, U8, I16, _U16) or not 0 < scale.item() < np.inf:
            return None
        return cls(scale.item(), 0 if zero is None else int(zero.item()), codes)

    @classmethod
    def of(cls, op: object) -> Self | None:
        """That of a Quantize or Dequantize op, if it is one that `covering` can give."""
        grid = cls.stated(op)
        usual = grid and grid.is_usual and grid.scale >= _SMALLEST_STEP
        return grid if usual else None

    @property
    def is_usual(self) -> bool:
        return self.code_type == I8 or (self.code_type == I16 and self.zero_point == 0)

    @property
    def signed(self) -> "Grid":
        """The same values, in signed codes."""
        code_type = I8 if self.code_type.itemsize == 1 else I16
        shift = integer_range(code_type)[0] - integer_range(self.code_type)[0]
        return Grid(self.scale, self.zero_point + shift, code_type)

    @property
    def widened(self) -> "Grid":
        """A grid of int16 codes that has all its values."""
        return self if self.code_type.itemsize > 1 else Grid(self.scale / 128, 0, I16)

    def parameters(self) -> tuple[Value, Value]:
        """New constants for a Quantize or Dequantize op."""
        return nn.constant(self.scale, F32), nn.constant(self.zero_point, self.code_type)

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


def _storable(scale: float) -> float:
    return float(np.float32(max(scale, _SMALLEST_STEP)))


def picked_from(op: object) -> Sequence[Value]:
    """If each element of the results of `op` is zero or an element of an operand: those."""
    if isinstance(op, nn.Concat):
        return op.inputs
    if isinstance(op, nn.Pad):
        fill = np.zeros(()) if op.constant_value is None else nn.constant_value(op.constant_value)
        return [op.x] if fill is not None and not fill.any() else []
    if isinstance(op, _PICKING) or (isinstance(op, nn.Resize) and op.mode == "nearest"):
        return [op.operands[0]]
    return []


def grid_behind(value: Value) -> Grid | None:
    """The one grid of the Dequantize ops that real values come from, or of Quantize for codes."""
    found, grids = [value], set[Grid | None]()
    for tensor in found:  # Grows as it goes.
        if sources := picked_from(tensor.owner):
            found += (source for source in dict.fromkeys(sources) if source not in found)
        else:
            grids.add(Grid.stated(tensor.owner))
    return grids.pop() if len(grids) == 1 else None


def grid_ahead(value: Value) -> Grid | None:
    """The one grid of the Quantize ops that real values end in, or of Dequantize for codes.

    To round `value` to it at once would change no result.
    """
    found, grids = [value], set[Grid | None]()
    for tensor in found:  # Grows as it goes.
        for op in (use.operation for use in tensor.uses):
            clamps = isinstance(op, nn.Clip | nn.Pad) and op.x is tensor
            if clamps or tensor in picked_from(op):
                alike = (y for y in op.results if dtype(y) == dtype(value))
                found += (y for y in alike if y not in found)
                grids.update(None for y in op.results if dtype(y) != dtype(value))
            else:
                grids.add(Grid.stated(op) if isinstance(op, Linear) and op.x is tensor else None)
    return grids.pop() if len(grids) == 1 else None
