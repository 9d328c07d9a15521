"""Ops that write at indices given as a tensor, into a copy of their operand."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace

import numpy as np

from ...kernels.arrays import BOOL, I64, Array
from ...kernels.indexing import along_axis, from_tuples, positions, scatter
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, shape
from .base import NN
from .gathering import check_elements, selected_by_tuples
from .onnx_node import OnnxNode
from .onnx_spelling import Spelling
from .partial_values import check_indices
from .shapes import normalize_axis, same_dtype, same_shape, with_dim

_REDUCTIONS = {"none": 11, "add": 16, "mul": 16, "max": 18, "min": 18, "mean": 29}
"""The opset that brought each."""


class Scattering(NN):
    """`x` with `updates` written at `indices`, or combined with what is there by `reduction`."""

    x: Value
    indices: Value
    updates: Value
    _: KW_ONLY
    reduction: str = "none"

    def infer(self) -> Tensor:
        check(self.reduction in _REDUCTIONS, f"bad reduction {self.reduction!r}")
        check(self.reduction != "mean" or dtype(self.x) != BOOL, "booleans have no mean")
        check_indices(indices=self.indices)
        return Tensor(same_dtype(self.x, self.updates), shape(self.x))

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        return [replace(node, since=_REDUCTIONS[self.reduction]) for node in super().to_onnx(opset)]


@op("nn.scatter_elements", onnx="ScatterElements")
class ScatterElements(Scattering):
    """`x` with `updates` at the elements that `nn.gather_elements` would read."""

    _: KW_ONLY
    axis: int = 0

    def infer(self) -> Tensor:
        check_elements(shape(self.x), shape(self.indices), self.axis)
        same_shape(shape(self.updates), shape(self.indices), "updates")
        return super().infer()

    def compute(self, x: Array, indices: Array, updates: Array) -> Array:
        return scatter(x, along_axis(indices, self.axis, x.shape), updates, self.reduction)


@op("nn.scatter", onnx="Scatter")
class Scatter(ScatterElements):
    """The name that `nn.scatter_elements` had before opset 11, and that it imports as."""

    def expand(self) -> Sequence[Value]:
        return ScatterElements(**{name: getattr(self, name) for name in self.fields}).results

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        return ScatterElements.from_onnx(node)


@op("nn.scatter_nd", onnx="ScatterND")
class ScatterND(Scattering):
    """`x` with `updates` at the slices that `nn.gather_nd` would read."""

    def infer(self) -> Tensor:
        slices = selected_by_tuples(shape(self.x), shape(self.indices))
        same_shape(shape(self.updates), slices, "updates")
        return super().infer()

    def compute(self, x: Array, indices: Array, updates: Array) -> Array:
        # An axis of its own keeps the updates apart where the tuples are empty.
        coordinates = np.zeros(indices.shape[:-1], I64), *from_tuples(indices, x.shape)
        return scatter(x[None], coordinates, updates, self.reduction)[0]


@op("nn.tensor_scatter", onnx="TensorScatter")
class TensorScatter(NN):
    """`cache` with `update` written along `axis`, from `write_indices[b]` in batch entry `b`."""

    cache: Value
    update: Value
    write_indices: Value | None = None
    axis: int = -2
    mode: str = "linear"

    def infer(self) -> Tensor:
        check(self.mode in ("linear", "circular"), f"bad mode {self.mode!r}")
        check_indices(write_indices=self.write_indices)
        if (cache := shape(self.cache)) is not None:
            check(normalize_axis(self.axis, len(cache)) > 0, "axis cannot be the batch axis")
            same_shape(shape(self.update), with_dim(cache, self.axis, None), "update")
            if self.write_indices is not None:
                same_shape(shape(self.write_indices), cache[:1], "write_indices")
        return Tensor(same_dtype(self.cache, self.update), cache)

    def compute(self, cache: Array, update: Array, starts: Array | None) -> Array:
        capacity, length = cache.shape[self.axis], update.shape[self.axis]
        check(length <= capacity, f"an update of {length} exceeds a cache of {capacity}")
        steps = np.add(np.arange(length, dtype=I64), 0 if starts is None else starts[:, None])
        steps = steps % capacity if self.mode == "circular" else steps
        places = np.arange(len(cache))[:, None], positions(steps, capacity, from_end=False)
        result = cache.copy()
        result.swapaxes(1, self.axis)[places] = update.swapaxes(1, self.axis)
        return result
