"""The geometry of a sliding window, for convolution and pooling on channels-last arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import Array, Ints
from .extents import Extent

_E = TypeVar("_E", int, Extent)


@dataclass(frozen=True)
class Window:
    """One entry per spatial axis in each field."""

    kernel: Ints
    strides: Ints
    dilations: Ints
    before: Ints
    after: Ints

    @classmethod
    def unpadded(cls, kernel: Ints, strides: Ints, dilations: Ints) -> Window:
        return cls(kernel, strides, dilations, (0,) * len(kernel), (0,) * len(kernel))

    @property
    def spans(self) -> Ints:
        """How many input cells the window reaches over."""
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilations, strict=True))

    @property
    def pads(self) -> Ints:
        return self.before + self.after

    def output_extent(self, axis: int, extent: _E) -> _E:
        padded = extent + self.before[axis] + self.after[axis]
        return (padded - self.spans[axis]) // self.strides[axis] + 1

    def output_extents(self, extents: Sequence[_E]) -> tuple[_E, ...]:
        return tuple(self.output_extent(axis, extent) for axis, extent in enumerate(extents))

    def patches(self, x: Array, fill: float = 0) -> Array:
        """`[N, *spatial, C]` as `[N, *output, *kernel, C]`; a view unless there is padding."""
        rank = len(self.kernel)
        if any(self.pads):
            widths = [(0, 0), *zip(self.before, self.after, strict=True), (0, 0)]
            x = np.pad(x, widths, constant_values=np.asarray(fill).astype(x.dtype))
        view = sliding_window_view(x, self.spans, axis=tuple(range(1, rank + 1)))
        steps = (1, *self.strides, *self.dilations, 1)
        return np.moveaxis(view, rank + 1, -1)[tuple(slice(None, None, step) for step in steps)]
