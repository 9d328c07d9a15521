"""Ops that pick elements by their values, so that a result's extent may depend on data."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

import numpy as np

from ...kernels.arrays import BOOL, I64, Array, widen
from ...kernels.indexing import positions
from ..definition import op
from ..tensor_op import check
from ..tensor_types import UNKNOWN, Dim, Shape, Tensor, Value, dtype, rank, shape, tensor
from .base import NN, constant_ints, constant_value, ints
from .onnx_node import OnnxNode
from .partial_values import check_indices, known_dims
from .shapes import check_order, check_scalars, normalize_axis, product, ranked, with_dim


def _thinned(x: Shape | None, axis: int | None, count: Dim) -> Shape | None:
    """The shape of `count` slices along `axis`, or without one, of `count` elements."""
    if axis is None:
        return (count,)
    return None if x is None else with_dim(x, axis, count)


@op("nn.compress", onnx="Compress")
class Compress(NN):
    """The slices of `x` along `axis`, or else its elements, for which `condition` holds."""

    x: Value
    condition: Value
    axis: int | None = None

    def infer(self) -> Tensor:
        check(dtype(self.condition) in (BOOL, UNKNOWN), "the condition must be boolean")
        ranked(self.condition, 1, "the condition")
        condition = constant_value(self.condition)
        count = None if condition is None else int(condition.sum())
        return tensor(dtype(self.x), _thinned(shape(self.x), self.axis, count))

    def compute(self, x: Array, condition: Array) -> Array:
        extent = x.size if self.axis is None else x.shape[self.axis]
        return x.take(positions(np.flatnonzero(condition), extent), self.axis)


@op("nn.non_zero", onnx="NonZero")
class NonZero(NN):
    """The coordinates of the elements of `x` that are not zero, one to a column."""

    x: Value

    def infer(self) -> Tensor:
        return tensor(I64, [rank(self.x), None])

    def compute(self, x: Array) -> Array:
        return np.argwhere(x.astype(BOOL)).T.astype(I64, copy=False)


@op("nn.top_k", onnx="TopK")
class TopK(NN):
    """The `k` largest or smallest values along `axis`, and their indices. Ties go to the first."""

    x: Value
    k: Value
    _: KW_ONLY
    axis: int = -1
    largest: bool = True
    sorted: bool = True
    """Whether the order of the results matters. They are sorted either way."""

    def check_count(self, k: Dim, x: Shape) -> None:
        extent = x[normalize_axis(self.axis, len(x))]
        problem = f"cannot take the top {k} of {extent} values"
        check_order(0, k, problem)
        check_order(k, extent, problem)

    def infer(self) -> list[Tensor]:
        check_indices(k=self.k)
        check_scalars(k=self.k)
        x, k = shape(self.x), (known_dims(self.k) or [None])[0]
        if x is not None:
            self.check_count(k, x)
        return [tensor(element, _thinned(x, self.axis, k)) for element in (dtype(self.x), I64)]

    def compute(self, x: Array, k: Array) -> list[Array]:
        self.check_count(k.item(), x.shape)
        rows = np.moveaxis(widen(x), self.axis, -1)
        if self.largest:  # Negating would overflow integers; reversing twice keeps ties in order.
            order = rows.shape[-1] - 1 - np.argsort(rows[..., ::-1], kind="stable")[..., ::-1]
        else:
            order = np.argsort(rows, kind="stable")
        indices = np.moveaxis(order[..., : k.item()], -1, self.axis).astype(I64)
        return [np.take_along_axis(x, indices, self.axis), indices]

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        if node.opset < 10:  # `k` was a scalar attribute; as an input it has to be a vector.
            node.inputs[1:] = [ints(constant_ints(k) or ()) for k in node.inputs[1:]]
        return super().from_onnx(node)


@op("nn.unique", onnx="Unique")
class Unique(NN):
    """The distinct slices of `x` along `axis`, or else its distinct elements.

    Further results say where each first occurs, which one each slice of `x` is, and their counts.
    """

    x: Value
    _: KW_ONLY
    axis: int | None = None
    sorted: bool = True
    outputs: int = 1

    def infer(self) -> list[Tensor]:
        check(self.outputs <= 4, f"there are no {self.outputs} results")
        x = shape(self.x)
        distinct, length = tensor(dtype(self.x), _thinned(x, self.axis, None)), None
        if x is not None:
            length = product(x) if self.axis is None else x[self.axis]
        return [distinct, *(tensor(I64, [dim]) for dim in (None, length, None))][: self.outputs]

    def compute(self, x: Array) -> list[Array]:
        _, first, inverse, counts = np.unique(
            widen(x), return_index=True, return_inverse=True, return_counts=True, axis=self.axis
        )
        if not self.sorted:
            order = np.argsort(first)
            first, inverse, counts = first[order], np.argsort(order)[inverse], counts[order]
        indices = [array.astype(I64).ravel() for array in (first, inverse, counts)]
        return [x.take(first, self.axis), *indices][: self.outputs]
