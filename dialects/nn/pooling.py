"""Pooling."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace

import numpy as np

from ...kernels.arrays import Array, Ints, widen
from ...kernels.reduce import identity, reduce_trailing
from ...kernels.windows import Window
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Dim, Tensor, Value, dtype, shape, tensor
from .base import NN
from .windowed import Windowed, channels_first, channels_last, slid_extents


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
        after = list(window.after)
        for axis, (extent, stride) in enumerate(zip(extents, window.strides, strict=True)):
            if not isinstance(extent, int):
                return None
            reach = extent + window.before[axis]
            start = -(-(reach + after[axis] - window.spans[axis]) // stride) * stride
            if start < reach:  # No window may start in the trailing padding.
                after[axis] = start + window.spans[axis] - reach
        return replace(window, after=tuple(after))

    def infer(self) -> Tensor | list[Tensor]:
        x = shape(self.x)
        if x is None:
            return tensor(dtype(self.x), [None] * (2 + len(self.kernel_shape)))
        return tensor(dtype(self.x), [*x[:2], *slid_extents(self.window, x[2:])])

    def pooled(self, x: Array, combiner: str) -> Array:
        """Combine the cells of each window; padding counts for nothing."""
        window, rank = self.pool_window(x.shape[2:]), x.ndim - 2
        assert window is not None
        patches = window.patches(channels_last(x), identity(combiner, x.dtype))
        return channels_first(reduce_trailing(np.moveaxis(patches, -1, rank + 1), combiner, rank))


@op("nn.max_pool", onnx="MaxPool")
class MaxPool(Pool):
    """The largest value in each window."""

    def compute(self, x: Array) -> Array:
        return self.pooled(widen(x), "max").astype(x.dtype, copy=False)


@op("nn.average_pool", onnx="AveragePool")
class AveragePool(Pool):
    """The mean of each window."""

    _: KW_ONLY
    count_include_pad: bool = False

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
