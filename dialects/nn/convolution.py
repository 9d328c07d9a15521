"""Convolution."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

import numpy as np

from ...kernels.arrays import Array, widen
from ...kernels.conv import conv
from ...kernels.windows import Window
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, shape, static_shape, tensor
from .onnx_node import OnnxNode
from .shapes import product, same_dim, same_dtype
from .windowed import Windowed, channels_first, channels_last, slid_extents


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
        return tensor(element, [x[0], w[0], *slid_extents(self.window, x[2:])])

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
