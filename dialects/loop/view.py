"""`View`: index arithmetic on a buffer as a Python value, which becomes one `loop.view`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

from ...kernels.arrays import DType
from ...kernels.extents import Extent, Extents
from ...kernels.windows import Window
from ..tensor_types import Value
from ..xdsl_internals import kept_with_operands
from .buffers import ViewOp
from .counters import trip_count
from .layout import Layout, layout_of


@dataclass(frozen=True)
class View:
    buffer: Value
    shape: Extents
    strides: Extents
    offset: Extent = 0
    steps: tuple[tuple[Value, Extent], ...] = ()
    """How far the view moves with each loop counter."""

    @classmethod
    def of(cls, value: Value) -> View:
        if isinstance(op := value.owner, ViewOp):
            return kept_with_operands(op, "_npuc_view", lambda: cls._read(op))
        _, shape, strides = layout_of(value)
        return cls(value, shape, strides)

    @classmethod
    def _read(cls, op: ViewOp) -> View:
        _, shape, strides = layout_of(op.results[0])
        steps = tuple(zip(op.counters, op.steps, strict=True))
        return cls(op.buffer, shape, strides, op.offset, steps)

    @property
    def dtype(self) -> DType:
        return layout_of(self.buffer).dtype

    @property
    def layout(self) -> Layout:
        return Layout(self.dtype, self.shape, self.strides)

    @property
    def is_dense(self) -> bool:
        """Whether its elements lie in one piece, in row-major order."""
        strides = zip(
            self.shape, self.strides, Layout.dense(self.dtype, self.shape).strides, strict=True
        )
        return all(extent in (0, 1) or own == dense for extent, own, dense in strides)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def axes(self) -> list[tuple[Extent, Extent]]:
        """The extent and stride of each axis."""
        return list(zip(self.shape, self.strides, strict=True))

    @property
    def moves(self) -> list[tuple[Extent, Extent]]:
        """The same for each counter, and then for each axis."""
        return [*((trip_count(counter), step) for counter, step in self.steps), *self.axes]

    def step_for(self, counter: Value) -> Extent:
        return sum(step for own, step in self.steps if own is counter)

    def at(self, counters: Mapping[Value, Extent]) -> View:
        """Where it is when some of the counters have these values."""
        if not (counters and self.steps):
            return self
        moved = sum(counters[own] * step for own, step in self.steps if own in counters)
        others = tuple(step for step in self.steps if step[0] not in counters)
        return replace(self, offset=self.offset + moved, steps=others)

    def with_axes(self, axes: Sequence[tuple[Extent, Extent]], moved: Extent = 0) -> View:
        shape, strides = zip(*axes, strict=True) if axes else ((), ())
        return View(self.buffer, shape, strides, self.offset + moved, self.steps)

    def permute(self, order: Sequence[int]) -> View:
        axes = self.axes
        return self.with_axes([axes[axis] for axis in order])

    def move_axis(self, source: int, target: int) -> View:
        axes = self.axes
        axes.insert(target % self.rank, axes.pop(source))
        return self.with_axes(axes)

    def slice(self, axis: int, start: Extent, extent: Extent, step: Extent = 1) -> View:
        """`extent` elements along `axis`. The range may reach into padding around the view."""
        axes, stride = self.axes, self.strides[axis]
        axes[axis] = (extent, stride * step)
        return self.with_axes(axes, start * stride)

    def pick(self, axis: int, index: Extent) -> View:
        axes = self.axes
        _, stride = axes.pop(axis)
        return self.with_axes(axes, index * stride)

    def advance(self, axis: int, counter: Value, distance: Extent) -> View:
        """Move `distance` elements along `axis` with each increment of `counter`."""
        step = distance * self.strides[axis]
        return replace(self, steps=(*self.steps, (counter, step))) if step else self

    def broadcast_to(self, shape: Extents) -> View:
        if shape == self.shape:
            return self
        own = [(1, 0)] * (len(shape) - self.rank) + self.axes
        pairs = zip(shape, own, strict=True)
        return self.with_axes([(n, 0 if m == 1 != n else stride) for n, (m, stride) in pairs])

    def split(self, axis: int, *extents: Extent) -> View:
        """One axis as several, which is always possible."""
        axes, axis = self.axes, axis % self.rank
        inner = Layout.dense(self.dtype, extents).strides
        axes[axis : axis + 1] = [
            (n, s * self.strides[axis]) for n, s in zip(extents, inner, strict=True)
        ]
        return self.with_axes(axes)

    def reshape(self, shape: Extents) -> View | None:
        """The same elements in row-major order under `shape`, if strides can express that."""
        if prod(shape) == 0:
            return replace(self, shape=shape, strides=(0,) * len(shape))
        runs: list[tuple[Extent, Extent]] = []  # Evenly spaced stretches, outermost first.
        for extent, stride in self.axes:
            if runs and runs[-1][1] == extent * stride:
                runs[-1] = (runs[-1][0] * extent, stride)
            elif extent != 1:
                runs.append((extent, stride))
        if len(runs) <= 1:  # Then it matters not how the number of elements is spelled.
            runs = [(prod(shape), runs[0][1] if runs else 1)] if prod(shape) != 1 else []
        axes: list[tuple[Extent, Extent]] = []
        left = stride = 1
        for extent in reversed(shape):
            if left == 1 and extent != 1 and runs:
                left, stride = runs.pop()
            if left % extent:
                return None
            axes.append((extent, stride))
            left, stride = left // extent, stride * extent
        return None if runs or left != 1 else self.with_axes(axes[::-1])

    def patches(self, window: Window) -> View:
        """`[N, *spatial, C]` as `[N, *output, *kernel, C]`; the buffer must hold the padding."""
        batch, *spatial, channels = self.axes
        extents, strides = zip(*spatial, strict=True)
        output = zip(window.output_extents(extents), window.strides, strides, strict=True)
        taps = zip(window.kernel, window.dilations, strides, strict=True)
        slid = [(n, step * stride) for n, step, stride in (*output, *taps)]
        corner = sum(pad * stride for pad, stride in zip(window.before, strides, strict=True))
        return self.with_axes([batch, *slid, channels], -corner)
