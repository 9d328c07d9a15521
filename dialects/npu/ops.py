"""The kernels. Images are channels-last: `[N, *spatial, C]`."""

from dataclasses import KW_ONLY

import numpy as np

from ...errors import ShapeError
from ...kernels.arrays import Array, DType, Ints
from ...kernels.conv import conv, depthwise
from ...kernels.elementwise import evaluate
from ...kernels.matmul import matmul
from ...kernels.overlap import conv_transpose
from ...kernels.reduce import COMBINERS, identity, reduce_trailing
from ...kernels.windows import Window
from ..definition import op
from ..nn.shapes import broadcast, normalize_axes, same_dim, same_dtype
from ..nn.windowed import channels_first, channels_last, slid_extents
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, extents, tensor
from .kernel import Kernel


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
        """What the padding holds."""
        return 0

    @property
    def window(self) -> Window:
        rank = len(self.kernel_shape)
        lengths = (
            len(extents(self.x)) - 2,
            len(self.strides),
            len(self.dilations),
            len(self.pads) / 2,
        )
        check(set(lengths) == {rank}, f"the input and window must all have {rank} spatial axes")
        check(min(self.strides + self.dilations, default=0) > 0, "steps must be positive")
        check(min(self.pads) >= 0, "pads cannot be negative")
        pads = self.pads[:rank], self.pads[rank:]
        return Window(self.kernel_shape, self.strides, self.dilations, *pads)

    def slid(self, element: DType, channels: int) -> Tensor:
        window, x = self.window, extents(self.x)
        return tensor(element, [x[0], *slid_extents(window, x[1:-1]), channels])


@op("npu.conv")
class Conv(Windowed):
    """Convolve `x` with `w[*kernel, C / groups, O]`."""

    w: Value
    _: KW_ONLY
    groups: int = 1

    @property
    def kernel_shape(self) -> Ints:
        return extents(self.w)[:-2]

    def core_type(self) -> Tensor:
        check(len(extents(self.w)) >= 3 and self.groups > 0, "bad weights or groups")
        *_, depth, features = extents(self.w)
        result = self.slid(same_dtype(self.x, self.w), features)
        same_dim(extents(self.x)[-1], depth * self.groups, "input channels against the weights")
        check(features % self.groups == 0, f"{features} filters do not form {self.groups} groups")
        return result

    def core(self, x: Array, w: Array) -> Array:
        return conv(x, w, self.window, self.groups)


@op("npu.depthwise_conv")
class DepthwiseConv(Windowed):
    """Convolve each channel of `x` with its own M filters of `w[*kernel, C * M]`."""

    w: Value

    @property
    def kernel_shape(self) -> Ints:
        return extents(self.w)[:-1]

    def core_type(self) -> Tensor:
        check(len(extents(self.w)) >= 2, "bad weights")
        result = self.slid(same_dtype(self.x, self.w), features := extents(self.w)[-1])
        channels = extents(self.x)[-1]
        check(channels and features % channels == 0, f"{features} filters for {channels} channels")
        return result

    def core(self, x: Array, w: Array) -> Array:
        return depthwise(self.window.patches(x.repeat(w.shape[-1] // x.shape[-1], axis=-1)), w)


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
        lengths = {len(extents(self.x)) - 2, len(kernel), len(self.dilations), len(pads[1])}
        check(lengths == {rank}, f"the input and window must all have {rank} spatial axes")
        return Window(kernel, self.strides, self.dilations, *pads)

    def core_type(self) -> Tensor:
        window, (batch, *spatial, channels) = self.window, extents(self.x)
        same_dim(channels, extents(self.w)[-2] * self.groups, "input channels against the weights")
        axes = zip(spatial, window.strides, window.spans, window.before, window.after, strict=True)
        spread = [(n - 1) * stride + span - low - high for n, stride, span, low, high in axes]
        return tensor(same_dtype(self.x, self.w), [batch, *spread, extents(self.w)[-1]])

    def core(self, x: Array, w: Array) -> Array:
        w = np.moveaxis(w.reshape(*w.shape[:-1], self.groups, -1), (-2, -3, -1), (0, 1, 2))
        w, spread = w.reshape(-1, *w.shape[2:]), extents(self.out)[1:-1]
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
        return self.slid(dtype(self.x), extents(self.x)[-1])

    def core(self, x: Array) -> Array:
        patches = np.moveaxis(self.window.patches(x, self.fill), -1, x.ndim - 1)
        return reduce_trailing(patches, self.combiner, x.ndim - 2)


@op("npu.matmul")
class MatMul(Kernel):
    """`a[..., M, K] @ b[..., K, N]`, whose batch axes broadcast."""

    a: Value
    b: Value

    def core_type(self) -> Tensor:
        a, b = extents(self.a), extents(self.b)
        check(min(len(a), len(b)) >= 2, "expected matrices")
        same_dim(a[-1], b[-2], "inner extents")
        return tensor(
            same_dtype(self.a, self.b), [*(broadcast(a[:-2], b[:-2]) or ()), a[-2], b[-1]]
        )

    def core(self, a: Array, b: Array) -> Array:
        return matmul(a, b)


@op("npu.reduce")
class Reduce(Kernel):
    """Combine along `axes` by `add`, `mul`, `max` or `min`. The axes remain, with extent 1."""

    x: Value
    _: KW_ONLY
    axes: Ints
    combiner: str

    def core_type(self) -> Tensor:
        check(self.combiner in COMBINERS, f"{self.combiner!r} is not a combiner")
        x = extents(self.x)
        check(normalize_axes(self.axes, len(x)) == self.axes, "axes cannot be negative")
        return tensor(dtype(self.x), [1 if axis in self.axes else n for axis, n in enumerate(x)])

    def core(self, x: Array) -> Array:
        return COMBINERS[self.combiner].reduce(x, axis=self.axes, dtype=x.dtype, keepdims=True)


@op("npu.gather")
class Gather(Kernel):
    """The slices of `x` along `axis` at `indices`, which may count from the end."""

    x: Value
    indices: Value
    _: KW_ONLY
    axis: int

    def core_type(self) -> Tensor:
        x, axis = extents(self.x), self.axis
        check(0 <= axis < len(x), f"axis {axis} is out of range")
        return tensor(dtype(self.x), [*x[:axis], *extents(self.indices), *x[axis + 1 :]])

    def core(self, x: Array, indices: Array) -> Array:
        return x.take(indices, self.axis)


@op("npu.elementwise")
class Elementwise(Kernel):
    """An epilogue alone, with no accumulator."""

    _: KW_ONLY
    shape: Ints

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
        return np.broadcast_to(evaluate(self.formula, extras)[0], self.shape)
