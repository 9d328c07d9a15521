"""Softmax and its relatives, which weigh the elements of one axis against each other."""

from collections.abc import Sequence

import numpy as np

from ...kernels.arrays import Array, arithmetic_type, widen
from ..definition import op
from ..tensor_types import Tensor, Value, dtype, shape, type_of
from .arithmetic import Div, Sub
from .base import NN, ints
from .casts import cast
from .composite import Composite
from .elementary import Exp, Log
from .extents import reshape_like
from .kinds import Kind
from .onnx_node import OnnxNode
from .reduction import ReduceMax, ReduceSum
from .shapes import normalize_axis
from .views import Flatten


class AlongAxis(NN):
    x: Value
    axis: int = -1

    def infer(self) -> Tensor:
        Kind.FLOATS.checked(dtype(self.x))
        if (x := shape(self.x)) is not None:
            normalize_axis(self.axis, len(x))
        return type_of(self.x)

    def below_peak(self) -> Value:
        """`x` less its largest element, whose `exp` cannot overflow."""
        x = cast(self.x, arithmetic_type(dtype(self.x)))
        return Sub(x, ReduceMax(x, ints([self.axis])).out).out

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        x = node.inputs[0]
        if node.opset >= 13 or x is None:
            return super().from_onnx(node)
        # Before opset 13, everything from `axis` on counts as one axis.
        axis, dims = node.attributes.get("axis", 1), shape(x)
        if axis == -1:
            return cls(x).results
        if dims is not None:
            axis = normalize_axis(axis, len(dims))
            wide = [i for i in range(axis, len(dims)) if dims[i] != 1]
            if len(wide) <= 1:
                return cls(x, max(wide, default=len(dims) - 1)).results
        return [reshape_like(cls(Flatten(x, axis).out).out, x)]


@op("nn.softmax", onnx="Softmax")
class Softmax(AlongAxis):
    """`exp(x) / sum(exp(x))` along `axis`."""

    def compute(self, x: Array) -> Array:
        wide = widen(x)
        powers = np.exp(wide - wide.max(self.axis, keepdims=True, initial=-np.inf))
        return (powers / powers.sum(self.axis, keepdims=True)).astype(x.dtype, copy=False)

    def expand(self) -> Sequence[Value]:
        powers = Exp(self.below_peak()).out
        return [cast(Div(powers, ReduceSum(powers, ints([self.axis])).out).out, dtype(self.x))]


@op("nn.log_softmax", onnx="LogSoftmax")
class LogSoftmax(Composite, AlongAxis):  # pyright: ignore[reportIncompatibleMethodOverride]
    """`x - log(sum(exp(x)))` along `axis`."""

    def expand(self) -> Sequence[Value]:
        shifted = self.below_peak()
        total = ReduceSum(Exp(shifted).out, ints([self.axis])).out
        return [cast(Sub(shifted, Log(total).out).out, dtype(self.x))]


@op("nn.hardmax", onnx="Hardmax")
class Hardmax(AlongAxis):
    """1 for the first largest element along `axis`, and 0 for the others."""

    def compute(self, x: Array) -> Array:
        y = np.zeros_like(x)
        if x.size:
            np.put_along_axis(y, widen(x).argmax(self.axis, keepdims=True), 1, self.axis)
        return y
