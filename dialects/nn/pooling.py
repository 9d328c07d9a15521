"""Pooling."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from math import prod
from operator import gt

import numpy as np

from ...kernels.arrays import I64, Array, Ints, widen
from ...kernels.extents import ceil_div
from ...kernels.indexing import positions
from ...kernels.reduce import identity, reduce_trailing
from ...kernels.windows import Window
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Dim, Shape, Tensor, Value, dtype, shape, static_shape, tensor
from .base import NN, as_ints
from .onnx_node import OnnxNode
from .onnx_spelling import Spelling
from .partial_values import check_indices, check_vectors, known_dims
from .shapes import ranked, same_shape, static, unknown_dims
from .windowed import (
    Windowed,
    channels_first,
    channels_last,
    explicit_window,
    spread_extents,
)


def ceiled(window: Window, extents: Sequence[Dim]) -> Window:
    """`window`, with what `ceil_mode` adds as padding at the end."""
    after = list(window.after)
    for axis, (extent, stride) in enumerate(zip(extents, window.strides, strict=True)):
        if not isinstance(extent, int):
            # Enough for the last window at any extent, and too little for one more.
            most = min(after[axis] + stride, window.spans[axis]) - 1
            after[axis] = max(after[axis], most)
            continue
        reach = extent + window.before[axis]
        start = ceil_div(reach + after[axis] - window.spans[axis], stride) * stride
        if start < reach:  # No window may start in the trailing padding.
            after[axis] = start + window.spans[axis] - reach
    return replace(window, after=tuple(after))


class Pool(Windowed):
    _: KW_ONLY
    kernel_shape: Ints
    ceil_mode: bool = False

    @property
    def window(self) -> Window | None:
        """The window, if the operand's type is known well enough."""
        x = shape(self.x)
        return None if x is None else self.pool_window(x[2:])

    def pool_window(self, extents: Sequence[Dim]) -> Window | None:
        """The window, with what `ceil_mode` adds turned into padding at the end."""
        window = self.window_for(self.kernel_shape, extents)
        if window is None or not self.ceil_mode:
            return window
        return ceiled(window, extents)

    def infer(self) -> Tensor | list[Tensor]:
        return self.pooled_type()

    def pooled_type(self) -> Tensor:
        x = shape(self.x)
        if x is None:
            return tensor(dtype(self.x), [None] * (2 + len(self.kernel_shape)))
        return tensor(dtype(self.x), [*x[:2], *self.slid(self.window, x[2:])])

    def pooled(self, x: Array, combiner: str) -> Array:
        """Combine the cells of each window; padding counts for nothing."""
        window, rank = self.pool_window(x.shape[2:]), x.ndim - 2
        assert window is not None
        patches = window.patches(channels_last(x), identity(combiner, x.dtype))
        return channels_first(reduce_trailing(np.moveaxis(patches, -1, rank + 1), combiner, rank))

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        (node,) = super().to_onnx(opset)
        # Before opset 22, ONNX's shape inference counts a window that starts in the padding.
        if self.ceil_mode and opset < 22 and (x := static_shape(self.x)) is not None:
            stated, actual = self.window_for(self.kernel_shape, x[2:]), self.window
            assert stated is not None and actual is not None
            node.attributes["ceil_mode"] = any(map(gt, actual.after, stated.after))
        return [node]


@op("nn.max_pool", onnx="MaxPool")
class MaxPool(Pool):
    """The largest value in each window and, as a second result, where in all of `x` it is.

    With `storage_order = 1`, that index counts the spatial axes in column-major order.
    """

    _: KW_ONLY
    storage_order: int = 0
    outputs: int = 1

    def infer(self) -> list[Tensor]:
        check(self.outputs in (1, 2), f"there are no {self.outputs} results")
        check(self.storage_order in (0, 1), f"bad storage_order {self.storage_order}")
        values = self.pooled_type()
        return [values, Tensor(I64, values.shape)][: self.outputs]

    def compute(self, x: Array) -> list[Array]:
        largest = self.pooled(widen(x), "max")
        values = largest.astype(x.dtype, copy=False)
        return [values] if self.outputs == 1 else [values, self.locate(widen(x), largest)]

    def locate(self, x: Array, largest: Array) -> Array:
        """The index of the first cell in each window that holds its `largest` value."""
        window, extents = self.pool_window(x.shape[2:]), x.shape[2:]
        assert window is not None
        cells = np.arange(prod(extents)).reshape(extents, order="F" if self.storage_order else "C")
        indices = np.add.outer(
            np.arange(prod(x.shape[:2])).reshape(x.shape[:2]) * cells.size, cells
        )
        taps = (len(x), *largest.shape[2:], prod(window.kernel), x.shape[1])
        values = window.patches(channels_last(x)).reshape(taps)
        places = window.patches(channels_last(indices), -1).reshape(taps)
        holds = (values == channels_last(largest)[..., None, :]) | np.isnan(values)
        first = (holds & (places >= 0)).argmax(axis=-2, keepdims=True)
        return channels_first(np.take_along_axis(places, first, -2)[..., 0, :])


@op("nn.max_unpool", onnx="MaxUnpool")
class MaxUnpool(NN):
    """Zeros, but for the elements of `x` at the `indices` that `nn.max_pool` gave."""

    x: Value
    indices: Value
    output_shape: Value | None = None
    _: KW_ONLY
    kernel_shape: Ints
    strides: Ints | None = None
    pads: Ints | None = None

    def unpooled(self, x: Shape) -> Shape:
        window = explicit_window(self.kernel_shape, len(x) - 2, self.strides, None, self.pads)
        return (*x[:2], *spread_extents(window, x[2:]))

    def infer(self) -> Tensor:
        check_indices(indices=self.indices)
        check_vectors(output_shape=self.output_shape)
        x = ranked(self.x, 2 + len(self.kernel_shape), "x")
        same_shape(shape(self.indices), x, "indices")
        if self.output_shape is None:
            return tensor(dtype(self.x), self.unpooled(x))
        same_shape(shape(self.output_shape), (len(x),), "output_shape")
        return tensor(dtype(self.x), known_dims(self.output_shape) or unknown_dims(x))

    def compute(self, x: Array, indices: Array, extents: Array | None) -> Array:
        y = np.zeros(
            static(self.unpooled(x.shape)) if extents is None else as_ints(extents), x.dtype
        )
        y.reshape(-1)[positions(indices, y.size, from_end=False)] = x
        return y


@op("nn.lp_pool", onnx="LpPool")
class LpPool(Pool):
    """The `p`-norm of each window."""

    _: KW_ONLY
    p: int = 2

    def infer(self) -> Tensor:
        check(self.p > 0, "p must be positive")
        return self.pooled_type()

    def compute(self, x: Array) -> Array:
        return (self.pooled(np.abs(widen(x)) ** self.p, "add") ** (1 / self.p)).astype(x.dtype)


@op("nn.average_pool", onnx="AveragePool")
class AveragePool(Pool):
    """The mean of each window."""

    _: KW_ONLY
    count_include_pad: bool = False

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        # ONNX's own tests count the cells that `ceil_mode` adds to a dilated window, and runtimes
        # do not. Such a node stays opaque rather than take a side silently.
        dilated = max(node.attributes.get("dilations", ()), default=1) > 1
        disputed = dilated and all(
            node.attributes.get(a) for a in ("ceil_mode", "count_include_pad")
        )
        check(not disputed, "its divisor is ambiguous")
        return super().from_onnx(node)

    def divisors(self, extents: Ints) -> Array:
        """How many cells each window averages. What `ceil_mode` adds is never counted."""
        window, stated = self.pool_window(extents), self.window_for(self.kernel_shape, extents)
        assert window is not None and stated is not None
        counts = np.ones((), np.int64)
        for axis, extent in enumerate(extents):
            starts = np.arange(window.output_extent(axis, extent)) * window.strides[axis]
            taps = np.arange(window.kernel[axis]) * window.dilations[axis]
            cells = starts[:, None] + taps - window.before[axis]
            low, high = (
                (stated.before[axis], stated.after[axis]) if self.count_include_pad else (0, 0)
            )
            counts = counts[..., None] * ((cells >= -low) & (cells < extent + high)).sum(axis=1)
        return counts

    def compute(self, x: Array) -> Array:
        return (self.pooled(widen(x), "add") / self.divisors(x.shape[2:])).astype(x.dtype)


class GlobalPool(NN):
    x: Value

    def infer(self) -> Tensor:
        x = shape(self.x)
        check(x is None or len(x) >= 2, "expected a batch axis and a channel axis")
        return tensor(dtype(self.x), None if x is None else [*x[:2], *[1] * (len(x) - 2)])


@op("nn.global_average_pool", onnx="GlobalAveragePool")
class GlobalAveragePool(GlobalPool):
    """The mean over all spatial axes."""

    def compute(self, x: Array) -> Array:
        return widen(x).mean(axis=tuple(range(2, x.ndim)), keepdims=True).astype(x.dtype)


@op("nn.global_max_pool", onnx="GlobalMaxPool")
class GlobalMaxPool(GlobalPool):
    """The largest value over all spatial axes."""

    def compute(self, x: Array) -> Array:
        return x.max(axis=tuple(range(2, x.ndim)), keepdims=True)


@op("nn.global_lp_pool", onnx="GlobalLpPool")
class GlobalLpPool(GlobalPool):
    """The `p`-norm over all spatial axes."""

    p: int = 2

    def infer(self) -> Tensor:
        check(self.p > 0, "p must be positive")
        return super().infer()

    def compute(self, x: Array) -> Array:
        sums = (np.abs(widen(x)) ** self.p).sum(axis=tuple(range(2, x.ndim)), keepdims=True)
        return (sums ** (1 / self.p)).astype(x.dtype)
