"""`View`: index arithmetic on a buffer as a Python value, which becomes one `loop.view`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

from ...kernels.arrays import DType, Ints
from ...kernels.windows import Window
from ..tensor_types import Value
from .buffers import Layout, ViewOp, layout_of
from .counters import trip_count


@dataclass(frozen=True)
class View:
    buffer: Value
    shape: Ints
    strides: Ints
    offset: int = 0
    steps: tuple[tuple[Value, int], ...] = ()
    """How far the view moves with each loop counter."""

    @classmethod
    def of(cls, value: Value) -> View:
        _, shape, strides = layout_of(value)
        if not isinstance(op := value.owner, ViewOp):
            return cls(value, shape, strides)
        steps = tuple(zip(op.counters, op.steps, strict=True))
        return cls(op.buffer, shape, strides, op.offset, steps)

    def emit(self) -> Value:
        if self == View.of(self.buffer):
            return self.buffer
        counters, steps = zip(*self.steps, strict=True) if self.steps else ((), ())
        shape, strides, offset = self.shape, self.strides, self.offset
        op = ViewOp(self.buffer, counters, shape=shape, strides=strides, steps=steps, offset=offset)
        return op.results[0]

    @property
    def dtype(self) -> DType:
        return layout_of(self.buffer).dtype

    @property
    def layout(self) -> Layout:
        return Layout(self.dtype, self.shape, self.strides)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def axes(self) -> list[tuple[int, int]]:
        """The extent and stride of each axis."""
        return list(zip(self.shape, self.strides, strict=True))

    @property
    def last_offset(self) -> int:
        """The furthest element that the view reaches on any iteration."""
        moves = [*self.axes, *((trip_count(counter), step) for counter, step in self.steps)]
        return self.offset + sum((count - 1) * max(step, 0) for count, step in moves)

    def with_axes(self, axes: Sequence[tuple[int, int]]) -> View:
        shape, strides = zip(*axes, strict=True) if axes else ((), ())
        return replace(self, shape=shape, strides=strides)

    def permute(self, order: Sequence[int]) -> View:
        axes = self.axes
        return self.with_axes([axes[axis] for axis in order])

    def move_axis(self, source: int, target: int) -> View:
        axes = self.axes
        axes.insert(target % self.rank, axes.pop(source))
        return self.with_axes(axes)

    def slice(self, axis: int, start: int, extent: int, step: int = 1) -> View:
        """`extent` elements along `axis`. The range may reach into padding around the view."""
        axes, stride = self.axes, self.strides[axis]
        axes[axis] = (extent, stride * step)
        return replace(self.with_axes(axes), offset=self.offset + start * stride)

    def pick(self, axis: int, index: int) -> View:
        axes = self.axes
        _, stride = axes.pop(axis)
        return replace(self.with_axes(axes), offset=self.offset + index * stride)

    def advance(self, axis: int, counter: Value, distance: int) -> View:
        """Move `distance` elements along `axis` with each increment of `counter`."""
        step = distance * self.strides[axis]
        return replace(self, steps=(*self.steps, (counter, step))) if step else self

    def broadcast_to(self, shape: Ints) -> View:
        own = [(1, 0)] * (len(shape) - self.rank) + self.axes
        pairs = zip(shape, own, strict=True)
        return self.with_axes([(n, stride if m == n else 0) for n, (m, stride) in pairs])

    def split(self, axis: int, *extents: int) -> View:
        """One axis as several, which is always possible."""
        axes, axis = self.axes, axis % self.rank
        inner = Layout.dense(self.dtype, extents).strides
        axes[axis : axis + 1] = [
            (n, s * self.strides[axis]) for n, s in zip(extents, inner, strict=True)
        ]
        return self.with_axes(axes)

    def reshape(self, shape: Ints) -> View | None:
        """The same elements in row-major order under `shape`, if strides can express that."""
        if prod(shape) == 0:
            return replace(self, shape=shape, strides=(0,) * len(shape))
        runs: list[tuple[int, int]] = []  # Evenly spaced stretches, outermost first.
        for extent, stride in self.axes:
            if runs and runs[-1][1] == extent * stride:
                runs[-1] = (runs[-1][0] * extent, stride)
            elif extent > 1:
                runs.append((extent, stride))
        axes: list[tuple[int, int]] = []
        left, stride = 1, 1
        for extent in reversed(shape):
            if left == 1 and extent > 1:
                left, stride = runs.pop()
            if left % extent:
                return None
            axes.append((extent, stride))
            left, stride = left // extent, stride * extent
        return self.with_axes(axes[::-1])

    def patches(self, window: Window) -> View:
        """`[N, *spatial, C]` as `[N, *output, *kernel, C]`; the buffer must hold the padding."""
        batch, *spatial, channels = self.axes
        extents, strides = zip(*spatial, strict=True)
        output = zip(window.output_extents(extents), window.strides, strides, strict=True)
        taps = zip(window.kernel, window.dilations, strides, strict=True)
        slid = [(n, step * stride) for n, step, stride in (*output, *taps)]
        corner = sum(pad * stride for pad, stride in zip(window.before, strides, strict=True))
        return replace(self.with_axes([batch, *slid, channels]), offset=self.offset - corner)
