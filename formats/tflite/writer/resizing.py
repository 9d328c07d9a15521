"""Resize, where one of TFLite's ways to place the new cells gives the same weights."""

from typing import NamedTuple

import numpy as np

from ....dialects import nn
from ....dialects.tensor_types import extents
from ....kernels.arrays import F32, Array, Ints
from ....kernels.resample import Taps, filter_taps, nearest_taps, triangle
from .operands import Operands
from .views import Frame


class Resizing(NamedTuple):
    is_nearest: bool
    align_corners: bool
    half_pixel: bool
    axes: Ints

    def taps(self, old: int, new: int) -> Taps:
        corners = self.align_corners and new > 1
        scale = np.float32(old - corners) / np.float32(new - corners)
        places = (np.arange(new, dtype=F32) + 0.5 * self.half_pixel) * scale
        if self.is_nearest:
            return nearest_taps(places, old, "round_prefer_ceil" if self.align_corners else "floor")
        return filter_taps(places - 0.5 * self.half_pixel, old, triangle, 1, exclude_outside=False)


def as_matrix(taps: Taps, old: int) -> Array:
    """The weight of each old cell (a column) in each new one (a row)."""
    cells, weights = taps
    matrix = np.zeros((len(cells), old))
    np.add.at(matrix, (np.arange(len(cells))[:, None], cells), weights)
    return matrix


def resizing_of(op: nn.Resize) -> Resizing | None:
    old, new = extents(op.x), extents(op.out)
    wanted = {axis: taps for axis, taps in enumerate(op.taps() or ()) if taps is not None}
    if not 1 <= len(wanted) <= 2:
        return None
    for align_corners, half_pixel in ((False, False), (False, True), (True, False)):
        way = Resizing(op.mode == "nearest", align_corners, half_pixel, tuple(wanted))
        differences = (
            as_matrix(taps, old[axis]) - as_matrix(way.taps(old[axis], new[axis]), old[axis])
            for axis, taps in wanted.items()
        )
        if all(np.abs(difference).max() < 1e-4 for difference in differences):
            return way
    return None


def write_resize(op: nn.Resize, held: Operands) -> None:
    """Lowering has left only a Resize that has a `Resizing`."""
    way, order = resizing_of(op), held.views[op.x].order
    assert way is not None
    others = [axis for axis in order if axis not in way.axes]
    resized = [(axis,) for axis in order if axis in way.axes]
    batch = others[:1] if order[0] in others else []
    frame = Frame((tuple(batch), *[(), *resized][-2:], tuple(others[len(batch) :])))
    if way.is_nearest:
        builtin = "RESIZE_NEAREST_NEIGHBOR"
        grid = held.common_grid(builtin, op.out, [op.x])
    else:
        builtin = "RESIZE_BILINEAR"
        _, grid = held.integer_grids(builtin, op.out, [op.x])
    shape = frame.shape(extents(op.out))
    inputs = [held.get(op.x, frame, grid), held.graph.ints(shape[1:3])]
    y = held.graph.emit(
        builtin, inputs, shape, AlignCorners=way.align_corners, HalfPixelCenters=way.half_pixel
    )
    held.define(op.out, y, frame)
