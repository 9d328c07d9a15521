"""Convolutions, pools and resizes. Their images are NHWC, and those of `nn` are NCHW."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ....dialects import nn
from ....dialects.tensor_types import Value, extents
from ....errors import Error
from ....kernels.arrays import F32, I8, I64, Array, Ints
from ....kernels.extents import ceil_div
from .grids import grid_of, transposed
from .node import TO_NCHW, Node, rank_of, reads
from .products import bias, weights

_LONGEST_RESIZE = 1 << 20
_HALF_UP = "round_prefer_ceil"


def _image(node: Node, position: int, read: Callable[[int], Value]) -> Value:
    if (rank := rank_of(node.stored(position))) != 4:
        raise Error(f"an image has 4 axes, not {rank}")
    node.take_images(position)
    return read(position)


def _pair(node: Node, height: str, width: str) -> Ints:
    pair = node.option(height), node.option(width)
    if min(pair) < 1:
        raise Error(f"{height} and {width} must be positive, not {list(pair)}")
    return pair


def _pads(node: Node, image: Ints, spans: Ints, strides: Ints) -> Ints:
    padding = node.choice("padding", "Padding")
    if padding == "VALID":
        return (0, 0, 0, 0)
    if padding != "SAME":
        raise Error(f"{padding} is unknown")
    totals = [
        max((ceil_div(extent, stride) - 1) * stride + span - extent, 0)
        for extent, span, stride in zip(image, spans, strides, strict=True)
    ]
    return (*(total // 2 for total in totals), *(total - total // 2 for total in totals))


def _filters(node: Node, perm: Ints, *, x: int) -> Value:
    w = weights(node, 1, x=x)
    if rank_of(w) != 4 or 0 in extents(w):
        raise Error(f"filters cannot have the shape {list(extents(w))}")
    grid = grid_of(node.tensor(1))
    if grid is not None and node.tensor(1).dtype == I8 and grid.zero_points.any():
        raise Error("int8 filters must have a zero point of 0")
    return transposed(w, perm)


def _convolution(node: Node, x: Value, w: Value) -> Value:
    strides = _pair(node, "stride_h", "stride_w")
    dilations = _pair(node, "dilation_h_factor", "dilation_w_factor")
    _, depth, *kernel = extents(w)
    spans = tuple((taps - 1) * gap + 1 for taps, gap in zip(kernel, dilations, strict=True))
    pads = _pads(node, extents(x)[2:], spans, strides)
    b = bias(node, 2, x=0, w=1)
    group = extents(x)[1] // depth
    y = nn.Conv(x, w, b, strides=strides, dilations=dilations, pads=pads, group=group).out
    return node.activated(y)


@reads("CONV_2D", options="Conv2D")
def conv(node: Node) -> Value:
    return _convolution(node, _image(node, 0, node.real), _filters(node, TO_NCHW, x=0))


@reads("DEPTHWISE_CONV_2D", options="DepthwiseConv2D")
def depthwise_conv(node: Node) -> Value:
    x = _image(node, 0, node.real)
    w = _filters(node, (3, 0, 1, 2), x=0)
    filters, depth, *_ = extents(w)
    multiplier = node.option("depth_multiplier")  # Newer files leave it to the shapes.
    if depth != 1 or (multiplier and filters != multiplier * extents(x)[1]):
        raise Error(f"the filters do not suit {extents(x)[1]} channels times {multiplier}")
    return _convolution(node, x, w)


@reads("TRANSPOSE_CONV", options="TransposeConv")
def transpose_conv(node: Node) -> Value:
    x = _image(node, 2, node.real)
    w = _filters(node, (3, 0, 1, 2), x=2)
    if len(wanted := node.ints(0)) != 4:
        raise Error(f"an image cannot have the shape {list(wanted)}")
    kernel = extents(w)[2:]
    strides = _pair(node, "stride_h", "stride_w")
    before = _pads(node, wanted[1:3], kernel, strides)[:2]
    spread = [(n - 1) * s + k for n, s, k in zip(extents(x)[2:], strides, kernel, strict=True)]
    after = [n - cut - kept for n, cut, kept in zip(spread, before, wanted[1:3], strict=True)]
    pads = (*before, *(max(cut, 0) for cut in after))
    extra = tuple(max(-cut, 0) for cut in after)
    b = bias(node, 3, x=2, w=1)
    y = nn.ConvTranspose(x, w, b, strides=strides, pads=pads, output_padding=extra).out
    y = node.activated(y)
    if extents(y)[:2] != wanted[::3]:
        raise Error(f"its batch and filters cannot give the shape {list(wanted)}")
    return y


def _pool_window(node: Node, x: Value) -> dict[str, Any]:
    kernel = _pair(node, "filter_height", "filter_width")
    strides = _pair(node, "stride_h", "stride_w")
    pads = _pads(node, extents(x)[2:], kernel, strides)
    return {"kernel_shape": kernel, "strides": strides, "pads": pads}


@reads("AVERAGE_POOL_2D", "MAX_POOL_2D", options="Pool2D")
def pool(node: Node) -> Value:
    x = _image(node, 0, node.moved)
    kind = nn.MaxPool if node.kind == "MAX_POOL_2D" else nn.AveragePool
    return node.activated(kind(x, **_pool_window(node, x)).results[0])


@reads("L2_POOL_2D", options="Pool2D")
def l2_pool(node: Node) -> Value:
    x = _image(node, 0, node.real)
    mean_square = nn.AveragePool(nn.Mul(x, x).out, **_pool_window(node, x)).out
    return node.activated(nn.Sqrt(mean_square).out)


def _new_size(node: Node, x: Value) -> Ints:
    size = node.ints(1)
    if len(size) != 2 or not all(0 < n <= _LONGEST_RESIZE for n in (*size, *extents(x)[2:])):
        raise Error(f"cannot resize {list(extents(x)[2:])} to {list(size)}")
    return size


def _resize(x: Value, size: Ints, **how: Any) -> nn.Resize:
    return nn.Resize(x, sizes=nn.ints([*extents(x)[:2], *size]), **how)


def _coordinates(corners: bool, centres: bool) -> str:
    return "align_corners" if corners else "half_pixel" if centres else "asymmetric"


@reads("RESIZE_BILINEAR", options="ResizeBilinear")
def resize_bilinear(node: Node) -> Value:
    x = _image(node, 0, node.moved)
    corners = node.option("align_corners")
    centres = node.option("half_pixel_centers")
    if corners and centres:
        raise Error("align_corners and half_pixel_centers exclude each other")
    mode = _coordinates(corners, centres)
    y = _resize(x, _new_size(node, x), mode="linear", coordinate_transformation_mode=mode)
    return y.out


@reads("RESIZE_NEAREST_NEIGHBOR", options="ResizeNearestNeighbor")
def resize_nearest(node: Node) -> Value:
    """A `Resize` if that picks the same cells. The last bit of a float32 can make it differ."""
    x = _image(node, 0, node.moved)
    size = _new_size(node, x)
    corners = node.option("align_corners")
    centres = node.option("half_pixel_centers")
    pairs = list(zip(extents(x)[2:], size, strict=True))
    picks = [_nearest_cells(old, new, corners, centres) for old, new in pairs]
    for mode, rounding in ("asymmetric", "floor"), (_coordinates(corners, True), _HALF_UP):
        y = _resize(x, size, coordinate_transformation_mode=mode, nearest_mode=rounding)
        if all(map(np.array_equal, picks, (_cells_of(y, old, new) for old, new in pairs))):
            return y.out
    for axis, cells in enumerate(picks, 2):
        x = nn.Gather(x, nn.constant(cells), axis).out
    return x


def _nearest_cells(old: int, new: int, corners: bool, centres: bool) -> Array:
    trim = int(corners and new > 1)
    places = (np.arange(new, dtype=F32) + centres / 2) * (np.float32(old - trim) / (new - trim))
    return np.minimum(np.floor(places.astype(float) + corners / 2), old - 1).astype(I64)


def _cells_of(resize: nn.Resize, old: int, new: int) -> Array:
    return resize.compute(np.arange(old, dtype=F32), None, None, np.array([new]))


@reads("DEPTH_TO_SPACE", options="DepthToSpace")
def depth_to_space(node: Node) -> Value:
    x = _image(node, 0, node.moved)
    return nn.DepthToSpace(x, node.option("block_size")).out


@reads("SPACE_TO_DEPTH", options="SpaceToDepth")
def space_to_depth(node: Node) -> Value:
    x = _image(node, 0, node.moved)
    return nn.SpaceToDepth(x, node.option("block_size")).out
