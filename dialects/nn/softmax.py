"""Softmax and its relatives, which weigh the elements of one axis against each other."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...kernels.arrays import Array, arithmetic_type, widen
from ..definition import op
from ..tensor_types import Tensor, Value, dtype, rank, shape, type_of
from .arithmetic import Div, Sub
from .base import NN, ints
from .casts import cast
from .composite import Composite
from .elementary import Exp, Log
from .extents import reshape_like
from .kinds import Kind
from .onnx_node import OnnxNode
from .onnx_spelling import Spelling, Temporary
from .reduction import ReduceMax, ReduceSum
from .shapes import normalize_axis
from .views import Flatten

SINGLE_AXIS_SINCE = 13
"""Before this opset, everything from `axis` on counts as one axis."""


class AlongAxis(NN):
    x: Value
    axis: int = -1

    def infer(self) -> Tensor:
        Kind.FLOATS.checked(dtype(self.x))
        if (x := shape(self.x)) is not None:
            normalize_axis(self.axis, len(x))
        return type_of(self.x)

    @property
    def is_along_rows(self) -> bool:
        return self.axis == -1 or self.axis + 1 == rank(self.x)

    def below_peak(self) -> Value:
        """`x` less its largest element, whose `exp` cannot overflow."""
        x = cast(self.x, arithmetic_type(dtype(self.x)))
        return Sub(x, ReduceMax(x, ints([self.axis])).out).out

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        x = node.inputs[0]
        if node.opset >= SINGLE_AXIS_SINCE or x is None:
            return super().from_onnx(node)
        axis, dims = node.attributes.get("axis", 1), shape(x)
        if axis == -1:
            return cls(x).results
        if dims is not None:
            axis = normalize_axis(axis, len(dims))
            wide = [i for i in range(axis, len(dims)) if dims[i] != 1]
            if len(wide) <= 1:
                return cls(x, max(wide, default=len(dims) - 1)).results
        return [reshape_like(cls(Flatten(x, axis).out).out, x)]

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        (node,) = super().to_onnx(opset)
        if opset >= SINGLE_AXIS_SINCE or self.is_along_rows:
            return [node]
        if (dims := shape(self.x)) is None:
            return [replace(node, since=SINGLE_AXIS_SINCE)]
        axis = normalize_axis(self.axis, len(dims))
        if all(dim == 1 for dim in dims[axis + 1 :]):
            return [node]
        perm = list(range(len(dims)))
        perm[axis], perm[-1] = perm[-1], axis
        swapped = Tensor(dtype(self.x), tuple(dims[i] for i in perm))
        rows, weights = Temporary(swapped), Temporary(swapped)
        return [
            Spelling("Transpose", [self.x], [rows], {"perm": tuple(perm)}),
            Spelling(node.op_type, [rows], [weights], {"axis": -1}),
            Spelling("Transpose", [weights], [self.out], {"perm": tuple(perm)}),
        ]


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
