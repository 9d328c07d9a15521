"""The kernels. Images are channels-last: `[N, *spatial, C]`."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import partial
from typing import ClassVar, TypeAlias

import numpy as np

from ...errors import ShapeError
from ...kernels.arrays import (
    F64,
    I8,
    I16,
    I32,
    I64,
    Array,
    DType,
    Ints,
    accumulator_type,
    common_shape,
    is_float,
    is_integer,
)
from ...kernels.conv import conv, depthwise
from ...kernels.elementwise import evaluate
from ...kernels.extents import Extent, Extents
from ...kernels.matmul import matmul
from ...kernels.overlap import conv_transpose
from ...kernels.reduce import COMBINERS, identity, reduce_trailing
from ...kernels.windows import Window
from ..definition import op
from ..nn import constant_value
from ..nn.shapes import broadcast, normalize_axes, same_dim, same_dtype, static
from ..nn.windowed import channels_first, channels_last, slid_extents, spread_extents
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, exact_shape, extents, tensor
from .kernel import Kernel

_TAPS_NEED = "the route taps takes one group"


def _sum_type(x: Value, w: Value, zero_point: Value | None) -> DType:
    """Narrow operands add up in 32 bits, but int16 codes times bytes in 64.

    Integers are exact, with a zero point for `x` alone.
    """
    narrow = all(is_integer(dtype(v)) and dtype(v).itemsize < 4 for v in (x, w))
    check(zero_point is None or (narrow and extents(zero_point) == ()), "a bad zero point")
    if (dtype(x), dtype(w)) == (I16, I8) and zero_point is None:
        return I64
    return I32 if narrow else accumulator_type(same_dtype(x, w))


def _sums(
    product: Callable[[Array, Array], Array], x: Array, w: Array, zero_point: Array | None
) -> Array:
    if zero_point is not None:
        return product(x.astype(I16) - zero_point.astype(I16), w)
    if (x.dtype, w.dtype) == (I16, I8):  # float64 holds 48 bits exactly, and BLAS takes it.
        return product(x.astype(F64), w.astype(F64)).astype(I64)
    return product(x, w)


class Windowed(Kernel):
    x: Value
    _: KW_ONLY
    strides: Ints
    dilations: Ints
    pads: Ints

    @property
    def kernel_shape(self) -> Ints:
        raise NotImplementedError

    @property
    def fill(self) -> float:
        """What the padding holds: a real zero."""
        known = constant_value(getattr(self, "zero_point", None))
        return 0 if known is None else known.item()

    @property
    def window(self) -> Window:
        rank = len(self.kernel_shape)
        lengths = (
            len(exact_shape(self.x)) - 2,
            len(self.strides),
            len(self.dilations),
            len(self.pads) / 2,
        )
        check(set(lengths) == {rank}, f"the input and window must all have {rank} spatial axes")
        check(min(self.strides + self.dilations, default=0) > 0, "steps must be positive")
        check(min(self.pads) >= 0, "pads cannot be negative")
        pads = self.pads[:rank], self.pads[rank:]
        return Window(self.kernel_shape, self.strides, self.dilations, *pads)

    def slid(self, element: DType, channels: Extent) -> Tensor:
        window, x = self.window, exact_shape(self.x)
        return tensor(element, [x[0], *slid_extents(window, x[1:-1]), channels])


@op("npu.conv")
class Conv(Windowed):
    """Convolve `x` with `w[*kernel, C / groups, O]`."""

    w: Value
    zero_point: Value | None = None
    _: KW_ONLY
    groups: int = 1
    winograd: int = 0
    """On the route of that name, the side of a tile of outputs: 2 or 4."""

    @property
    def kernel_shape(self) -> Ints:
        return extents(self.w)[:-2]

    def core_type(self) -> Tensor:
        check(len(extents(self.w)) >= 3 and self.groups > 0, "bad weights or groups")
        *_, depth, features = extents(self.w)
        plain = (self.kernel_shape, self.strides, self.dilations) == ((3, 3), (1, 1), (1, 1))
        fixed = self.groups == 1 and constant_value(self.w) is not None
        sizes = (2, 4) if is_float(dtype(self.w)) else (2,)
        check(not self.winograd or (plain and fixed and self.winograd in sizes), "no Winograd form")
        check(self.route != "taps" or self.groups == 1, _TAPS_NEED)
        result = self.slid(_sum_type(self.x, self.w, self.zero_point), features)
        same_dim(exact_shape(self.x)[-1], depth * self.groups, "input channels against the weights")
        check(features % self.groups == 0, f"{features} filters do not form {self.groups} groups")
        return result

    def core(self, x: Array, w: Array, zero_point: Array | None) -> Array:
        return _sums(partial(conv, window=self.window, groups=self.groups), x, w, zero_point)


@op("npu.depthwise_conv")
class DepthwiseConv(Windowed):
    """Convolve each channel of `x` with its own M filters of `w[*kernel, C * M]`."""

    w: Value
    zero_point: Value | None = None

    @property
    def kernel_shape(self) -> Ints:
        return extents(self.w)[:-1]

    def core_type(self) -> Tensor:
        check(len(extents(self.w)) >= 2, "bad weights")
        result = self.slid(
            _sum_type(self.x, self.w, self.zero_point), features := extents(self.w)[-1]
        )
        channels = exact_shape(self.x)[-1]
        problem = f"{features} filters for {channels} channels"
        check(isinstance(channels, int) and channels and features % channels == 0, problem)
        return result

    def core(self, x: Array, w: Array, zero_point: Array | None) -> Array:
        x = x.repeat(w.shape[-1] // x.shape[-1], axis=-1)
        return _sums(lambda x, w: depthwise(self.window.patches(x), w), x, w, zero_point)


@op("npu.conv_transpose")
class ConvTranspose(Kernel):
    """Spread each pixel of `x` through `w[*kernel, C / groups, O]`, then crop `pads` off."""

    x: Value
    w: Value
    _: KW_ONLY
    strides: Ints
    dilations: Ints
    pads: Ints
    groups: int = 1

    @property
    def window(self) -> Window:
        rank = len(self.strides)
        kernel, pads = extents(self.w)[:-2], (self.pads[:rank], self.pads[rank:])
        lengths = {len(exact_shape(self.x)) - 2, len(kernel), len(self.dilations), len(pads[1])}
        check(lengths == {rank}, f"the input and window must all have {rank} spatial axes")
        return Window(kernel, self.strides, self.dilations, *pads)

    def core_type(self) -> Tensor:
        window, (batch, *spatial, channels) = self.window, exact_shape(self.x)
        same_dim(channels, extents(self.w)[-2] * self.groups, "input channels against the weights")
        check(self.route != "taps" or self.groups == 1, _TAPS_NEED)
        spread = spread_extents(window, spatial)
        return tensor(same_dtype(self.x, self.w), [batch, *spread, extents(self.w)[-1]])

    def core(self, x: Array, w: Array) -> Array:
        w = np.moveaxis(w.reshape(*w.shape[:-1], self.groups, -1), (-2, -3, -1), (0, 1, 2))
        w = w.reshape(-1, *w.shape[2:])
        spread = static(spread_extents(self.window, x.shape[1:-1]))
        return channels_last(conv_transpose(channels_first(x), w, self.window, spread, self.groups))


@op("npu.pool")
class Pool(Windowed):
    """Combine each window by `max` or `add`; an average divides in the epilogue."""

    _: KW_ONLY
    kernel: Ints
    combiner: str

    @property
    def kernel_shape(self) -> Ints:
        return self.kernel

    @property
    def fill(self) -> float:
        return identity(self.combiner, dtype(self.x))

    def core_type(self) -> Tensor:
        check(self.combiner in COMBINERS, f"{self.combiner!r} is not a combiner")
        return self.slid(accumulator_type(dtype(self.x), self.combiner), exact_shape(self.x)[-1])

    def core(self, x: Array) -> Array:
        patches = np.moveaxis(self.window.patches(x, self.fill), -1, x.ndim - 1)
        return reduce_trailing(patches, self.combiner, x.ndim - 2)


@op("npu.matmul")
class MatMul(Kernel):
    """`a[..., M, K] @ b[..., K, N]`, whose batch axes broadcast."""

    longest_open_sum: ClassVar[int] = 1 << 15
    """What an open K is assumed not to exceed, so that products of bytes fit in int32."""

    a: Value
    b: Value
    zero_point: Value | None = None

    def core_type(self) -> Tensor:
        a, b = exact_shape(self.a), exact_shape(self.b)
        check(min(len(a), len(b)) >= 2, "expected matrices")
        same_dim(a[-1], b[-2], "inner extents")
        return tensor(
            _sum_type(self.a, self.b, self.zero_point),
            [*(broadcast(a[:-2], b[:-2]) or ()), a[-2], b[-1]],
        )

    def core(self, a: Array, b: Array, zero_point: Array | None) -> Array:
        return _sums(matmul, a, b, zero_point)


@op("npu.reduce")
class Reduce(Kernel):
    """Combine along `axes` by `add`, `mul`, `max` or `min`. The axes remain, with extent 1."""

    x: Value
    _: KW_ONLY
    axes: Ints
    combiner: str

    def core_type(self) -> Tensor:
        check(self.combiner in COMBINERS, f"{self.combiner!r} is not a combiner")
        x = exact_shape(self.x)
        check(normalize_axes(self.axes, len(x)) == self.axes, "axes cannot be negative")
        element = accumulator_type(dtype(self.x), self.combiner)
        return tensor(element, [1 if axis in self.axes else n for axis, n in enumerate(x)])

    def core(self, x: Array) -> Array:
        return COMBINERS[self.combiner].reduce(
            x, axis=self.axes, dtype=self.accumulator, keepdims=True
        )


@op("npu.gather")
class Gather(Kernel):
    """The slices of `x` along `axis` at `indices`, which may count from the end."""

    x: Value
    indices: Value
    _: KW_ONLY
    axis: int

    def core_type(self) -> Tensor:
        x, axis = exact_shape(self.x), self.axis
        check(0 <= axis < len(x), f"axis {axis} is out of range")
        return tensor(dtype(self.x), [*x[:axis], *exact_shape(self.indices), *x[axis + 1 :]])

    def core(self, x: Array, indices: Array) -> Array:
        return x.take(indices, self.axis)


@op("npu.elementwise")
class Elementwise(Kernel):
    """An epilogue alone, with no accumulator."""

    _: KW_ONLY
    shape: Extents

    @property
    def accumulator(self) -> None:
        return None

    @property
    def precision(self) -> DType:
        return max(map(dtype, (*self.extras, self.out)), key=lambda t: (t.kind == "f", t.itemsize))

    def core_type(self) -> Tensor:
        end = self.epilogue.block.last_op
        if end is None or not end.operands:
            raise ShapeError("an epilogue must end in npu.yield")
        return Tensor(dtype(end.operands[0]), self.shape)

    def compute(self, *extras: Array) -> Array:
        given = {pair for x in self.extras for pair in enumerate(reversed(exact_shape(x)))}
        wanted = {pair for pair in enumerate(reversed(self.shape)) if not isinstance(pair[1], int)}
        check(wanted <= given, "no operand gives an open extent of the result")
        known = tuple(extent if isinstance(extent, int) else 1 for extent in self.shape)
        dims = common_shape(known, *(extra.shape for extra in extras))
        return np.broadcast_to(evaluate(self.formula, extras)[0], dims)


Product: TypeAlias = Conv | DepthwiseConv | MatMul
