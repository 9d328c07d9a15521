"""Ops that read the extents of a tensor and none of its elements."""

import numpy as np

from ...kernels.arrays import I64, Array
from ..definition import op
from ..tensor_types import Dim, Tensor, Value, shape, tensor
from .partial_values import Measuring
from .shapes import product


@op("nn.shape", onnx="Shape")
class Shape(Measuring):
    """`x.shape[start:end]`"""

    x: Value
    start: int = 0
    end: int | None = None

    def measured(self) -> tuple[Dim, ...] | None:
        x = shape(self.x)
        return None if x is None else x[self.start : self.end]

    def infer(self) -> Tensor:
        dims = self.measured()
        return tensor(I64, [None if dims is None else len(dims)])

    def compute(self, x: Array) -> Array:
        return np.array(x.shape[self.start : self.end], I64)


@op("nn.size", onnx="Size")
class Size(Measuring):
    """How many elements `x` has."""

    x: Value

    def measured(self) -> Dim:
        x = shape(self.x)
        return None if x is None else product(x)

    def infer(self) -> Tensor:
        return tensor(I64, [])

    def compute(self, x: Array) -> Array:
        return np.array(x.size, I64)
