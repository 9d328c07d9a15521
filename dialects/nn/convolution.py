"""Convolution."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from operator import sub

import numpy as np

from ...kernels.arrays import Array, Ints, widen
from ...kernels.conv import conv
from ...kernels.overlap import conv_transpose
from ...kernels.windows import Window
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Dim, Tensor, Value, shape, static_shape, tensor
from .onnx_node import OnnxNode
from .onnx_spelling import Spelling
from .shapes import product, same_dim, same_dtype, same_shape, static
from .windowed import Windowed, channels_first, channels_last, spread_extents


@op("nn.conv", onnx="Conv")
class Conv(Windowed):
    """Convolve `x[N, C, *spatial]` with `w[O, C / group, *kernel]` and add `bias[O]`."""

    w: Value
    bias: Value | None = None
    _: KW_ONLY
    group: int = 1

    @property
    def window(self) -> Window | None:
        """The window, if the operands' types are known well enough."""
        x, w = shape(self.x), static_shape(self.w)
        return None if x is None or w is None else self.window_for(w[2:], x[2:])

    def infer(self) -> Tensor:
        element, x, w = same_dtype(self.x, self.w, self.bias), shape(self.x), shape(self.w)
        if x is None or w is None:
            return tensor(element, None)
        check(len(x) == len(w) >= 3, f"an input of rank {len(x)} and weights of rank {len(w)}")
        check(self.group > 0, "group must be positive")
        same_dim(x[1], product([w[1], self.group]), "input channels against the weights")
        if isinstance(w[0], int):
            check(w[0] % self.group == 0, f"{w[0]} filters do not form {self.group} groups")
        if self.bias is not None and (bias := shape(self.bias)) is not None:
            check(len(bias) == 1, "the bias must be a vector")
            same_dim(bias[0], w[0], "bias against filters")
        return tensor(element, [x[0], w[0], *self.slid(self.window, x[2:])])

    def compute(self, x: Array, w: Array, bias: Array | None) -> Array:
        window = self.window_for(w.shape[2:], x.shape[2:])
        assert window is not None
        filters = np.moveaxis(widen(w), (1, 0), (-2, -1))
        y = conv(channels_last(widen(x)), filters, window, self.group)
        return channels_first(y if bias is None else y + widen(bias)).astype(x.dtype, copy=False)

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        node.attributes.pop("kernel_shape", None)  # The weights say it too.
        return super().from_onnx(node)

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        w = static_shape(self.w)  # The attribute is optional, but many NPU toolchains need it.
        return [Spelling.of(self, "Conv", kernel_shape=w and w[2:])]


@op("nn.conv_transpose", onnx="ConvTranspose")
class ConvTranspose(Windowed):
    """Each pixel of `x[N, C, *spatial]` adds `w[C, O / group, *kernel]` to a window of the result.

    Cell `i` of an axis reaches `i * stride + tap * dilation - before`.
    """

    w: Value
    bias: Value | None = None
    _: KW_ONLY
    group: int = 1
    output_padding: Ints | None = None
    output_shape: Ints | None = None

    @property
    def window(self) -> Window | None:
        """The window, if the operands' types are known well enough."""
        x, w = shape(self.x), static_shape(self.w)
        return None if x is None or w is None else self.spread_window(w[2:], x[2:])

    def spread_window(self, kernel: Ints, extents: Sequence[Dim]) -> Window | None:
        """The window whose padding is what to crop. A negative `after` extends the result."""
        rank = len(kernel)
        window = self.window_for(kernel, [1] * len(extents))
        assert window is not None
        extra = self.output_padding or (0,) * rank
        check(len(extra) == rank and min(extra) >= 0, f"bad output_padding {list(extra)}")
        if self.output_shape:
            check(len(self.output_shape) in (rank, rank + 2), f"expected {rank} output extents")
            full = spread_extents(
                Window.unpadded(kernel, window.strides, window.dilations), extents
            )
            wanted = zip(full, self.output_shape[-rank:], strict=True)
            crops = [have - want for have, want in wanted if isinstance(have, int)]
            if len(crops) < rank:
                return None
        elif self.auto_pad.startswith("SAME"):
            crops = [span - step for span, step in zip(window.spans, window.strides, strict=True)]
        else:
            return replace(window, after=tuple(map(sub, window.after, extra)))
        totals = [max(crop + more, 0) for crop, more in zip(crops, extra, strict=True)]
        before = tuple(t // 2 if self.auto_pad == "SAME_UPPER" else t - t // 2 for t in totals)
        return replace(window, before=before, after=tuple(map(sub, crops, before)))

    def infer(self) -> Tensor:
        element, x, w = same_dtype(self.x, self.w, self.bias), shape(self.x), shape(self.w)
        if x is None or w is None:
            return tensor(element, None)
        check(len(x) == len(w) >= 3, f"an input of rank {len(x)} and weights of rank {len(w)}")
        check(self.group > 0, "group must be positive")
        if isinstance(channels := same_dim(x[1], w[0], "input channels against the weights"), int):
            check(
                channels % self.group == 0, f"{channels} channels do not form {self.group} groups"
            )
        features = product([w[1], self.group])
        if self.bias is not None:
            same_shape(shape(self.bias), (features,), "bias")
        spread = spread_extents(self.window, x[2:])
        stated = self.output_shape and self.output_shape[2 - len(x) :]
        return tensor(element, [x[0], features, *(stated or spread)])

    def compute(self, x: Array, w: Array, bias: Array | None) -> Array:
        window = self.spread_window(w.shape[2:], x.shape[2:])
        assert window is not None
        extents = static(spread_extents(window, x.shape[2:]))
        y = conv_transpose(widen(x), widen(w), window, extents, self.group)
        if bias is not None:
            y = channels_first(channels_last(y) + widen(bias))
        return y.astype(x.dtype, copy=False)

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        node.attributes.pop("kernel_shape", None)  # The weights say it too.
        return super().from_onnx(node)
