"""Ops that fill a tensor with copies of another, with a progression or with a pattern."""

from math import ceil, isfinite

import numpy as np

from ...kernels.arrays import BOOL, F32, F64, I64, Array, DType, common_shape, is_float, widen
from ...kernels.extents import Extent, Symbolic, at_most, ceil_div, maximum
from ..definition import op
from ..tensor import Dim
from ..tensor_data import TensorData
from ..tensor_op import check
from ..tensor_types import Shape, Tensor, Value, dtype, rank, shape, tensor, type_of
from .base import NN, as_ints, constant_value
from .partial_values import (
    check_indices,
    check_vectors,
    is_known_natural,
    known_dims,
    known_elements,
)
from .premises import presume_order, rely_on_order
from .shapes import (
    as_extents,
    broadcast,
    check_scalars,
    normalize_axis,
    product,
    ranked,
    same_dtype,
    same_shape,
    static,
    unknown_dims,
)


@op("nn.expand", onnx="Expand")
class Expand(NN):
    """`x` broadcast against a tensor with extents `shape`."""

    x: Value
    shape: Value

    def infer(self) -> Tensor:
        check_vectors(shape=self.shape)
        return tensor(dtype(self.x), broadcast(shape(self.x), as_extents(known_dims(self.shape))))

    def compute(self, x: Array, target: Array) -> Array:
        return np.broadcast_to(x, common_shape(x.shape, as_ints(target)))


@op("nn.tile", onnx="Tile")
class Tile(NN):
    """`x`, `repeats[i]` times over along axis `i`."""

    x: Value
    repeats: Value

    def tiled(self, dims: Shape, repeats: Shape) -> Shape:
        check(len(repeats) == len(dims), f"expected {len(dims)} repeats, got {len(repeats)}")
        check(not any(isinstance(n, int) and n < 0 for n in repeats), "a repeat is negative")
        return tuple(map(product, zip(dims, as_extents(repeats) or (), strict=True)))

    def infer(self) -> Tensor:
        check_vectors(repeats=self.repeats)
        (element, x), repeats = type_of(self.x), known_dims(self.repeats)
        if x is None or repeats is None:
            return tensor(element, unknown_dims(repeats if x is None else x))
        return tensor(element, self.tiled(x, repeats))

    def compute(self, x: Array, repeats: Array) -> Array:
        extents = static(self.tiled(x.shape, as_ints(repeats)))
        return np.tile(x, as_ints(repeats)).reshape(extents)


@op("nn.constant_of_shape", onnx="ConstantOfShape")
class ConstantOfShape(NN):
    """A tensor with extents `shape` that holds `value`, or else float32 zeros."""

    shape: Value
    value: TensorData | None = None

    @property
    def fill(self) -> Array:
        """The value, as a scalar."""
        value = np.zeros((), F32) if self.value is None else self.value.data
        check(value.size == 1, "value must have one element")
        return value.reshape(())

    def infer(self) -> Tensor:
        check_vectors(shape=self.shape)
        return tensor(self.fill.dtype, as_extents(known_dims(self.shape)))

    def compute(self, extents: Array) -> Array:
        return np.full(as_ints(extents), self.fill)


@op("nn.range", onnx="Range")
class Range(NN):
    """`start`, `start + delta`, and so on, short of `limit`."""

    start: Value
    limit: Value
    delta: Value
    stash_type: int = 1
    """Narrow floats are computed in float32 at least, whatever this says."""

    def length(self, start: float, limit: float, delta: float) -> int:
        check(delta != 0, "delta is 0")
        is_whole = all(isinstance(number, int) for number in (start, limit, delta))
        steps = -((start - limit) // delta) if is_whole else (limit - start) / delta
        check(isfinite(steps) and steps < 2**63, f"the range from {start} to {limit} is endless")
        return max(ceil(steps), 0)

    def infer(self) -> Tensor:
        element = same_dtype(self.start, self.limit, self.delta)
        check_scalars(start=self.start, limit=self.limit, delta=self.delta)
        bounds = [_known_number(operand) for operand in self.operands]
        match bounds:
            case [int() | float() as start, int() | float() as limit, int() | float() as delta]:
                return tensor(element, [self.length(start, limit, delta)])
            case [
                int() | Symbolic() as start,
                int() | Symbolic() as limit,
                int() | Symbolic() as delta,
            ]:
                return tensor(element, [self._symbolic_length(limit - start, delta)])
            case _:
                return tensor(element, [None])

    def _symbolic_length(self, distance: Extent, delta: Extent) -> Dim:
        check(delta != 0, "delta is 0")
        if at_most(delta, -1):
            return maximum(ceil_div(-distance, -delta), 0)
        if not presume_order(1, delta):
            return None
        steps = ceil_div(distance, delta)
        return steps if is_known_natural(self.limit, distance) else maximum(steps, 0)

    def compute(self, start: Array, limit: Array, delta: Array) -> Array:
        first, last, step = (widen(bound).item() for bound in (start, limit, delta))
        counts = np.arange(
            self.length(first, last, step), dtype=F64 if is_float(start.dtype) else I64
        )
        return (first + counts * step).astype(start.dtype, copy=False)


def _known_number(scalar: Value) -> float | Dim:
    if (array := constant_value(scalar)) is not None:
        number = widen(array).item()
        is_whole = isinstance(number, float) and number.is_integer() and abs(number) < 2**24
        return int(number) if is_whole else number
    return (known_elements(scalar) or [None])[0]


@op("nn.trilu", onnx="Trilu")
class Trilu(NN):
    """Each matrix of `x`, zeroed below diagonal `k` if `upper` and otherwise above it."""

    x: Value
    k: Value | None = None
    upper: bool = True

    def infer(self) -> Tensor:
        check_indices(k=self.k)
        check_scalars(k=self.k)
        check(rank(self.x) not in (0, 1), "expected matrices")
        return type_of(self.x)

    def compute(self, x: Array, k: Array | None) -> Array:
        rows, columns = x.shape[-2:]
        diagonals = np.subtract(np.arange(columns, dtype=I64), np.arange(rows, dtype=I64)[:, None])
        edge = 0 if k is None else int(k.item())
        kept = diagonals >= edge if self.upper else diagonals <= edge
        return np.where(kept, x, np.zeros((), x.dtype))


@op("nn.eye_like", onnx="EyeLike")
class EyeLike(NN):
    """A matrix shaped like `x`, with ones on diagonal `k` and zeros elsewhere."""

    x: Value
    dtype: DType | None = None
    k: int = 0

    def infer(self) -> Tensor:
        return tensor(dtype(self.x) if self.dtype is None else self.dtype, ranked(self.x, 2, "x"))

    def compute(self, x: Array) -> Array:
        rows, columns = x.shape
        element = x.dtype if self.dtype is None else self.dtype
        return np.eye(rows, columns, self.k, BOOL).astype(element)


@op("nn.one_hot", onnx="OneHot")
class OneHot(NN):
    """A new `axis` of extent `depth`: `values[1]` at `indices` and `values[0]` elsewhere.

    An index outside `[-depth, depth)` selects nothing.
    """

    indices: Value
    depth: Value
    values: Value
    axis: int = -1

    def infer(self) -> Tensor:
        check_scalars(depth=self.depth)
        same_shape(shape(self.values), (2,), "values")
        if (dims := shape(self.indices)) is None:
            return tensor(dtype(self.values), None)
        axis, depth = normalize_axis(self.axis, len(dims) + 1), _known_number(self.depth)
        if isinstance(depth, float):
            check(isfinite(depth), f"depth is {depth}")
            depth = int(depth)
        rely_on_order(0, depth)
        return tensor(dtype(self.values), [*dims[:axis], depth, *dims[axis:]])

    def compute(self, indices: Array, depth: Array, values: Array) -> Array:
        classes, hot = depth.astype(I64).item(), indices.astype(I64)[..., None]
        check(classes >= 0, f"depth is {classes}")
        chosen = np.equal(np.where(hot < 0, hot + classes, hot), np.arange(classes, dtype=I64))
        return np.where(np.moveaxis(chosen, -1, self.axis), values[1:], values[:1])
