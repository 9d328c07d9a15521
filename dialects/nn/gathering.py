"""Ops that read at indices given as a tensor. A negative index counts from the end."""

import numpy as np

from ...kernels.arrays import Array
from ...kernels.indexing import along_axis, from_tuples, positions, reverse_sequences
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Shape, Tensor, Value, dtype, shape, tensor, type_of
from .base import NN
from .partial_values import Rearranging, check_indices
from .shapes import check_order, normalize_axis, same_dim, same_shape, static


@op("nn.gather", onnx="Gather")
class Gather(Rearranging):
    """The slices of `x` at `indices` along `axis`."""

    x: Value
    indices: Value
    axis: int = 0

    def infer(self) -> Tensor:
        check_indices(indices=self.indices)
        x, indices = shape(self.x), shape(self.indices)
        if x is None or indices is None:
            return tensor(dtype(self.x), None)
        axis = normalize_axis(self.axis, len(x))
        return tensor(dtype(self.x), [*x[:axis], *indices, *x[axis + 1 :]])

    def compute(self, x: Array, indices: Array) -> Array:
        return np.take(x, positions(indices, x.shape[self.axis]), self.axis)


def check_elements(x: Shape | None, indices: Shape | None, axis: int) -> None:
    """Refuse `indices` unless, apart from `axis`, each of its elements has a twin in `x`."""
    if x is None or indices is None:
        return
    check(len(x) == len(indices), f"data of rank {len(x)} and indices of rank {len(indices)}")
    for other in set(range(len(x))) - {normalize_axis(axis, len(x))}:
        check_order(indices[other], x[other], f"the indices exceed the data on axis {other}")


@op("nn.gather_elements", onnx="GatherElements")
class GatherElements(NN):
    """For each element of `indices`, that of `x` at the same place, but at the index on `axis`."""

    x: Value
    indices: Value
    axis: int = 0

    def infer(self) -> Tensor:
        check_indices(indices=self.indices)
        check_elements(shape(self.x), shape(self.indices), self.axis)
        return tensor(dtype(self.x), shape(self.indices))

    def compute(self, x: Array, indices: Array) -> Array:
        return x[along_axis(indices, self.axis, x.shape)]


def selected_by_tuples(x: Shape | None, indices: Shape | None, batch_dims: int = 0) -> Shape | None:
    """The shape of the slices of `x` at the coordinates in the last axis of `indices`."""
    if x is None or indices is None:
        return None
    check(0 <= batch_dims < len(indices), f"indices of rank {len(indices)} list no coordinates")
    if not isinstance(depth := indices[-1], int):
        return None
    check(batch_dims + depth <= len(x), f"{depth} coordinates are too many for rank {len(x)}")
    for have, need in zip(x[:batch_dims], indices, strict=False):
        if have != 1:
            same_dim(need, have, "batch extents")
    return (*indices[:-1], *x[batch_dims + depth :])


@op("nn.gather_nd", onnx="GatherND")
class GatherND(NN):
    """The slices of `x` at the coordinates in the last axis of `indices`, batch by batch."""

    x: Value
    indices: Value
    batch_dims: int = 0

    def infer(self) -> Tensor:
        check_indices(indices=self.indices)
        dims = selected_by_tuples(shape(self.x), shape(self.indices), self.batch_dims)
        return tensor(dtype(self.x), dims)

    def compute(self, x: Array, indices: Array) -> Array:
        batches, extents = (
            self.batch_dims,
            selected_by_tuples(x.shape, indices.shape, self.batch_dims),
        )
        assert extents is not None
        x = np.broadcast_to(x, indices.shape[:batches] + x.shape[batches:])
        places = np.indices(indices.shape[:-1], sparse=True)
        coordinates = (*places[:batches], *from_tuples(indices, x.shape[batches:]))
        return np.broadcast_to(x[coordinates], static(extents))


@op("nn.reverse_sequence", onnx="ReverseSequence")
class ReverseSequence(NN):
    """`x` with the first `sequence_lens[b]` steps of each batch entry `b` in reverse."""

    x: Value
    sequence_lens: Value
    batch_axis: int = 1
    time_axis: int = 0

    def infer(self) -> Tensor:
        check_indices(sequence_lens=self.sequence_lens)
        check({self.batch_axis, self.time_axis} == {0, 1}, "batch and time must be axes 0 and 1")
        if (x := shape(self.x)) is not None:
            check(len(x) >= 2, "expected a batch axis and a time axis")
            same_shape(shape(self.sequence_lens), (x[self.batch_axis],), "sequence_lens")
        return type_of(self.x)

    def compute(self, x: Array, lengths: Array) -> Array:
        steps = x.swapaxes(0, self.time_axis)
        return reverse_sequences(steps, lengths).swapaxes(0, self.time_axis)
