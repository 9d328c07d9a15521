"""Convolutions and products with constant weights, all seen as matrices."""

from dataclasses import dataclass
from math import prod

import numpy as np
from xdsl.ir import Operation

from ..dialects import nn
from ..dialects.modules import is_inner
from ..dialects.nn.windowed import channels_last
from ..dialects.quant.notes import RANGE, REDUCED, TRAINED_SCALES
from ..dialects.tensor_types import Value
from ..kernels.arrays import F32, F64, I8, Array, integer_range
from .rounding import LARGEST_BIAS, LARGEST_CODE, LARGEST_REDUCED_CODE

Product = nn.Conv | nn.ConvTranspose | nn.Gemm | nn.MatMul


@dataclass(frozen=True)
class Layer:
    op: Product
    weights: Array
    axis: int
    """The axis of the weights that runs over output channels."""

    @property
    def x(self) -> Value:
        return self.op.operands[0]

    @property
    def groups(self) -> int:
        return self.op.group if isinstance(self.op, nn.Conv) else 1

    @property
    def channel_axis(self) -> int:
        """Of the result."""
        return -1 if isinstance(self.op, nn.MatMul) else 1

    @property
    def bias(self) -> Array | None:
        """One per output channel, and zeros if absent. None if the op cannot have such a bias."""
        op, channels = self.op, self.weights.shape[self.axis]
        scaled = isinstance(op, nn.Gemm) and not op.alpha == op.beta == 1
        grouped = isinstance(op, nn.ConvTranspose) and op.group > 1
        if isinstance(op, nn.MatMul) or scaled or grouped:
            return None
        bias = nn.constant_value(op.operands[2]) if len(op.operands) > 2 else np.zeros((), F32)
        if bias is None or prod(bias.shape[:-1]) != 1:
            return None
        return np.broadcast_to(bias.reshape(-1), channels)

    @property
    def bias_add(self) -> nn.Add | None:
        """The Add of a constant that stands for a MatMul's bias, within its module."""
        user = self.op.out.get_user_of_unique_use()
        biased = isinstance(self.op, nn.MatMul) and is_inner(self.op.out)
        return user if biased and isinstance(user, nn.Add) else None

    @property
    def adjustable_bias(self) -> Array | None:
        """`bias`; or for a MatMul, zeros that come on top of the constant of `bias_add`."""
        channels: int = self.weights.shape[self.axis]
        return np.zeros(channels, F32) if self.bias_add else self.bias

    @property
    def matrix(self) -> Array:
        """The weights as `[group, output, depth]`."""
        rows = np.moveaxis(self.weights, self.axis, 0)
        return rows.reshape(self.groups, len(rows) // self.groups, -1)

    @property
    def largest_code(self) -> int:
        """Of its weights."""
        narrow = (given := RANGE.get(self.x)) is not None and given.codes == I8
        return LARGEST_REDUCED_CODE if narrow and REDUCED.get(self.op) else LARGEST_CODE

    @property
    def trained_scales(self) -> Array | None:
        """Those that it came with, unless its range is to be reduced."""
        note = TRAINED_SCALES.get(self.op)
        return note.data if note and self.largest_code == LARGEST_CODE else None

    def nearest_codes(self, scales: Array) -> Array:
        """For `matrix`. Only training makes use of the code -128."""
        return np.rint(self.matrix / scales).clip(*integer_range(I8)).astype(I8)

    def finest_scales(self, input_scale: float) -> Array:
        """As `[group, output, 1]`: as fine as the weights allow, and the bias within an int32."""
        scales = np.abs(self.matrix).max(axis=-1).reshape(-1).astype(F64) / self.largest_code
        scales = np.where(scales > 0, scales, scales.max() or 1.0)
        if (trained := self.trained_scales) is not None:
            scales = trained
        if (bias := self.bias) is not None:
            scales = np.maximum(scales, np.abs(bias) / (input_scale * LARGEST_BIAS / 2))
        return np.maximum(scales, 1e-20).astype(F32).reshape(self.groups, -1, 1)

    def from_matrix(self, matrix: Array) -> Array:
        rows = matrix.reshape(np.moveaxis(self.weights, self.axis, 0).shape)
        return np.ascontiguousarray(np.moveaxis(rows, 0, self.axis))

    def input_rows(self, x: Array, count: int, seed: int) -> Array:
        """Up to `count` of the vectors that `matrix` multiplies, as `[group, row, depth]`."""
        op, kernel = self.op, self.weights.shape[2:]
        if isinstance(op, nn.Conv):
            window = op.window_for(kernel, x.shape[2:])
            assert window is not None
            vectors = np.moveaxis(window.patches(channels_last(x)), -1, x.ndim - 1)
        else:
            vectors = np.atleast_2d(x.T if isinstance(op, nn.Gemm) and op.transA else x)
        places = vectors.shape[: vectors.ndim - len(kernel) - 1]
        total = prod(places)
        chosen = np.random.default_rng(seed).choice(total, min(count, total), replace=False)
        rows = vectors[np.unravel_index(chosen, places)]
        depth = self.weights.size // self.weights.shape[self.axis]
        return rows.reshape(len(chosen), self.groups, depth).swapaxes(0, 1)


def layer_of(op: Operation) -> Layer | None:
    if not isinstance(op, Product):
        return None
    weights = nn.constant_value(op.operands[1])
    if weights is None or weights.dtype != F32 or not weights.size:
        return None
    if isinstance(op, nn.MatMul):
        return Layer(op, weights, 1) if weights.ndim == 2 else None
    outputs_first = op.transB if isinstance(op, nn.Gemm) else isinstance(op, nn.Conv)
    return Layer(op, weights, 0 if outputs_first else 1)
