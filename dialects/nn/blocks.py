"""Ops that move blocks of pixels into channels, or back."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from math import prod

from ...kernels.arrays import Array, Ints, widen
from ...kernels.overlap import overlap_add
from ...kernels.windows import Window
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Dim, Shape, Tensor, Value, dtype, tensor
from .arithmetic import Div, Mul
from .base import NN, as_ints, ints
from .gathering import Gather
from .measures import Shape as ShapeOf
from .partial_values import check_vectors, known_dims, known_ints
from .shapes import divided_evenly, product, ranked, same_dim, static
from .slicing import Concat
from .views import Reshape, Transpose
from .windowed import explicit_window, slid_extents


def _divided(dim: Dim, divisor: int) -> Dim:
    return divided_evenly(dim, divisor, f"an extent of {dim} is not a multiple of {divisor}")


class BlockShuffle(NN):
    """A reshape to six axes, a transpose, and a reshape back to four.

    In mode "DCR" the place within a block varies slowest along the channels; in "CRD", fastest.
    """

    x: Value
    blocksize: int
    mode: str = "DCR"

    def steps(self, x: Shape) -> tuple[Shape, Ints, Shape]:
        """The first shape, the permutation and the last shape."""
        raise NotImplementedError

    def factors(self) -> tuple[Ints, str, Ints]:
        """What divides the operand's shape to give `nchw`, the six axes in those letters and `b`,
        and what multiplies `nchw` to give the result's shape."""
        raise NotImplementedError

    def infer(self) -> Tensor:
        check(self.blocksize > 0, "blocksize must be positive")
        check(self.mode in ("DCR", "CRD"), f"bad mode {self.mode!r}")
        return tensor(dtype(self.x), self.steps(ranked(self.x, 4, "x"))[2])

    def compute(self, x: Array) -> Array:
        split, perm, merged = self.steps(x.shape)
        return x.reshape(static(split)).transpose(perm).reshape(static(merged))

    def expand(self) -> Sequence[Value]:
        x = ranked(self.x, 4, "x")
        if not all(isinstance(dim, int) and dim for dim in x[1:]):
            return self._expand_at_any_shape(self.steps(x)[1])
        split, perm, merged = self.steps((0, *x[1:]))  # To a reshape, 0 means "as it is".
        shuffled = Transpose(Reshape(self.x, ints(static(split))).out, perm)
        return Reshape(shuffled.out, ints(static(merged))).results

    def _expand_at_any_shape(self, perm: Ints) -> Sequence[Value]:
        divisors, axes, multipliers = self.factors()
        nchw = Div(ShapeOf(self.x).out, ints(divisors)).out
        nchwb = Concat([nchw, ints([self.blocksize])], axis=0).out
        split = Gather(nchwb, ints(["nchwb".index(axis) for axis in axes])).out
        shuffled = Transpose(Reshape(self.x, split, allowzero=True).out, perm)
        return Reshape(shuffled.out, Mul(nchw, ints(multipliers)).out, allowzero=True).results


@op("nn.depth_to_space", onnx="DepthToSpace")
class DepthToSpace(BlockShuffle):
    """`x[N, C * b * b, H, W]` as `[N, C, H * b, W * b]`."""

    def steps(self, x: Shape) -> tuple[Shape, Ints, Shape]:
        (n, depth, h, w), b = x, self.blocksize
        c = _divided(depth, b * b)
        merged = n, c, product([h, b]), product([w, b])
        if self.mode == "DCR":
            return (n, b, b, c, h, w), (0, 3, 4, 1, 5, 2), merged
        return (n, c, b, b, h, w), (0, 1, 4, 2, 5, 3), merged

    def factors(self) -> tuple[Ints, str, Ints]:
        b = self.blocksize
        return (1, b * b, 1, 1), "nbbchw" if self.mode == "DCR" else "ncbbhw", (1, 1, b, b)


@op("nn.space_to_depth", onnx="SpaceToDepth")
class SpaceToDepth(BlockShuffle):
    """`x[N, C, H * b, W * b]` as `[N, C * b * b, H, W]`."""

    def steps(self, x: Shape) -> tuple[Shape, Ints, Shape]:
        (n, c, height, width), b = x, self.blocksize
        h, w = _divided(height, b), _divided(width, b)
        perm = (0, 3, 5, 1, 2, 4) if self.mode == "DCR" else (0, 1, 3, 5, 2, 4)
        return (n, c, h, b, w, b), perm, (n, product([c, b, b]), h, w)

    def factors(self) -> tuple[Ints, str, Ints]:
        b = self.blocksize
        return (1, 1, b, b), "nchbwb", (1, b * b, 1, 1)


@op("nn.col2im", onnx="Col2Im")
class Col2Im(NN):
    """The sum of the blocks in `x[N, C * prod(block_shape), stops]`, each at its window's place."""

    x: Value
    image_shape: Value
    block_shape: Value
    _: KW_ONLY
    strides: Ints | None = None
    dilations: Ints | None = None
    pads: Ints | None = None

    def geometry(self, x: Shape, image: Shape, block: Ints) -> tuple[Window, Dim, list[Dim]]:
        """The window, the number of channels, and how often the window stops along each axis."""
        window = explicit_window(block, len(image), self.strides, self.dilations, self.pads)
        stops = slid_extents(window, image)
        same_dim(x[2], product(stops), "the number of blocks")
        return window, _divided(x[1], prod(block)), stops

    def infer(self) -> Tensor:
        check_vectors(image_shape=self.image_shape, block_shape=self.block_shape)
        x, image = ranked(self.x, 3, "x"), known_dims(self.image_shape)
        if image is None:
            return tensor(dtype(self.x), None)
        block = known_ints(self.block_shape)
        channels = None if block is None else self.geometry(x, image, block)[1]
        return tensor(dtype(self.x), [x[0], channels, *image])

    def compute(self, x: Array, image: Array, block: Array) -> Array:
        window, channels, stops = self.geometry(x.shape, as_ints(image), as_ints(block))
        patches = widen(x).reshape(static([len(x), channels, *window.kernel, *stops]))
        return overlap_add(patches, window, as_ints(image)).astype(x.dtype, copy=False)
