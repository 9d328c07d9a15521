"""Ops that read an image at fractional coordinates given as a tensor."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from math import prod

import numpy as np

from ...kernels.arrays import F64, Array, Ints, is_float, widen
from ...kernels.resample import narrow
from ...kernels.sampling import sample
from ...kernels.windows import Window
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, rank, shape, static_shape, tensor
from .base import NN
from .onnx_node import OnnxNode
from .onnx_spelling import Spelling
from .shapes import ranked, same_dim, same_dtype, same_shape
from .windowed import explicit_window, slid_extents


@op("nn.grid_sample", onnx="GridSample")
class GridSample(NN):
    """`x[N, C, *spatial]` at the points of `grid[N, *output, rank]`.

    A point lists its coordinates from the last axis to the first; each spans -1 to 1.
    """

    x: Value
    grid: Value
    _: KW_ONLY
    mode: str = "linear"
    padding_mode: str = "zeros"
    align_corners: bool = False

    def infer(self) -> Tensor:
        check(self.mode in ("nearest", "linear", "cubic"), f"bad mode {self.mode!r}")
        padding = self.padding_mode
        check(padding in ("zeros", "border", "reflection"), f"bad padding_mode {padding!r}")
        axes = rank(self.grid) if rank(self.x) is None else rank(self.x)
        if axes is None:
            return tensor(dtype(self.x), None)
        check(axes >= 3, "expected a batch axis, a channel axis and a spatial axis")
        x, grid = ranked(self.x, axes, "x"), ranked(self.grid, axes, "the grid")
        same_dim(grid[-1], axes - 2, "coordinates against spatial axes")
        return tensor(dtype(self.x), [same_dim(x[0], grid[0], "batch extents"), x[1], *grid[1:-1]])

    def compute(self, x: Array, grid: Array) -> Array:
        batch, *output, axes = grid.shape
        points = widen(grid).reshape(batch, prod(output), axes)[..., ::-1] + 1
        coordinates = [
            points[..., axis] / 2 * (extent - 1)
            if self.align_corners
            else (points[..., axis] * extent - 1) / 2
            for axis, extent in enumerate(x.shape[2:])
        ]
        image = widen(x) if is_float(x.dtype) or self.mode == "nearest" else x.astype(F64)
        y = sample(image, coordinates, self.mode, self.padding_mode, corners=self.align_corners)
        return narrow(y, x.dtype).reshape(*x.shape[:2], *output)

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        if node.opset < 20 and "mode" in node.attributes:
            node.attributes["mode"] = node.attributes["mode"].removeprefix("bi")
        return super().from_onnx(node)

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        mode = f"bi{self.mode}" if opset < 20 and self.mode != "nearest" else self.mode
        node = Spelling.of(self, "GridSample", mode=mode)
        return [replace(node, since=16 if rank(self.out) in (4, None) else 20)]


@op("nn.deform_conv", onnx="DeformConv")
class DeformConv(NN):
    """A convolution in which each tap is moved by `offset` and weighted by `mask`.

    These are `[N, offset_group * taps * rank, *output]` and `[N, offset_group * taps, *output]`.
    """

    x: Value
    w: Value
    offset: Value
    bias: Value | None = None
    mask: Value | None = None
    _: KW_ONLY
    strides: Ints | None = None
    dilations: Ints | None = None
    pads: Ints | None = None
    group: int = 1
    offset_group: int = 1

    def window_for(self, kernel: Ints, rank: int) -> Window:
        return explicit_window(kernel, rank, self.strides, self.dilations, self.pads)

    def infer(self) -> Tensor:
        element = same_dtype(self.x, self.w, self.offset, self.bias, self.mask)
        check(min(self.group, self.offset_group) > 0, "the groups must be positive")
        x, w = shape(self.x), static_shape(self.w)
        if x is None or w is None:
            return tensor(element, None)
        check(len(x) == len(w) >= 3, f"an input of rank {len(x)} and weights of rank {len(w)}")
        channels, taps = w[1] * self.group, self.offset_group * prod(w[2:])
        same_dim(x[1], channels, "input channels against the weights")
        check(w[0] % self.group == channels % self.offset_group == 0, "the groups are uneven")
        output = slid_extents(self.window_for(w[2:], len(x) - 2), x[2:])
        same_shape(shape(self.offset), (x[0], taps * len(output), *output), "offset")
        if self.mask is not None:
            same_shape(shape(self.mask), (x[0], taps, *output), "mask")
        if self.bias is not None:
            same_shape(shape(self.bias), w[:1], "bias")
        return tensor(element, [x[0], w[0], *output])

    def compute(
        self, x: Array, w: Array, offset: Array, bias: Array | None, mask: Array | None
    ) -> Array:
        (batch, channels, *extents), output = x.shape, offset.shape[2:]
        window, axes = self.window_for(w.shape[2:], len(extents)), len(extents)
        images, taps, pixels = batch * self.offset_group, prod(window.kernel), prod(output)
        moves = widen(offset).reshape(images, taps, axes, pixels)
        grid = np.indices(window.kernel + output).reshape(2, axes, taps, pixels)
        coordinates: list[Array] = []
        for axis, (tap, stop) in enumerate(zip(*grid, strict=True)):
            regular = stop * window.strides[axis] + tap * window.dilations[axis]
            moved = regular - window.before[axis] + moves[:, :, axis]
            coordinates.append(moved.reshape(images, taps * pixels))
        image = widen(x).reshape(images, channels // self.offset_group, *extents)
        patches = sample(image, coordinates, "linear", "zeros")
        if mask is not None:
            patches *= widen(mask).reshape(images, 1, taps * pixels)
        filters = widen(w).reshape(self.group, len(w) // self.group, prod(w.shape[1:]))
        y = filters @ patches.reshape(batch, self.group, filters.shape[2], pixels)
        y = y.reshape(batch, len(w), pixels) + (0 if bias is None else widen(bias)[:, None])
        return y.reshape(batch, len(w), *output).astype(x.dtype, copy=False)

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        node.attributes.pop("kernel_shape", None)  # The weights say it too.
        return super().from_onnx(node)
