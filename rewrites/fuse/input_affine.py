"""Folding what precedes a convolution or a Linear into its weights and bias."""

import numpy as np

from ...dialects.nn import NN, Add, Conv, Gemm, MatMul, Mul, constant_like
from ...dialects.tensor_types import Value, rank, shape
from ...kernels.arrays import F64, Array
from ..examples import rand
from ..facts import is_decompressed
from ..matching import Miss, known_array, known_rank, require
from ..rule import rule
from ..viewing import known_extent
from .affine import Affine, Channels, scale_grouped
from .chains import LARGEST_SHIFT, is_normal, step_of
from .linear import feature_axis

_Product = Conv | Gemm | MatMul


def _normalized_input(x: Value) -> NN:
    return Conv(Add(Mul(x, rand(4, 1, 1)).out, rand(4, 1, 1)).out, rand(6, 2, 3, 3), group=2)


@rule(_normalized_input, (2, 4, 5, 5))
def fuse_input_affine(op: Conv | Gemm | MatMul) -> Value:
    """Conv(x * a + b, W) -> Conv(x, W * a) + W . b, and likewise for a Linear

    Where the op cannot take the shift, as with zero padding, the scale alone folds:
    Conv(x * a + b, W) -> Conv(x + b / a, W * a).
    """
    x, amount, scales = _match_step(op, op.operands[0])
    weights = known_array(op.operands[1], "the weight")
    require(isinstance(op, Conv) or weights.ndim == 2, "the weights are not a matrix")
    require(not (isinstance(op, Gemm) and op.transA), "the operand is transposed")
    if scales:
        return _with_scale(op, x, amount)
    require(np.abs(amount).max() <= LARGEST_SHIFT, "the shift is too large to move")
    if _takes_shift(op):
        return _with_shift(op, x, amount, weights)
    require(step_of(x), "the op pads with zeros or has no bias, so the shift stays")
    source, scale, scales = _match_step(op, x)
    require(scales and (np.abs(scale) > 1 / LARGEST_SHIFT).all(), "no safe scale precedes")
    trailing = (1,) * (weights.ndim - 2)
    shift = amount / scale
    shift = shift[0] if (shift == shift[0]).all() else shift.reshape(-1, *trailing)
    return _with_scale(op, Add(source, constant_like(x, shift)).out, scale)


def _match_step(op: _Product, value: Value) -> tuple[Value, Array, bool]:
    """What is scaled or shifted to give `value`, by how much per channel, and which of the two."""
    if (step := step_of(value)) is None:
        raise Miss("the operand is not scaled or shifted by a constant")
    require(value.has_one_use(), "the operand has other users")
    require(not is_decompressed(step.x), "the arithmetic dequantizes")
    require(shape(step.x) == shape(value), "the constant broadcasts the operand")
    require(step.amount.size and is_normal(step.amount), "the constant is extreme")
    axes = known_rank(value)
    axis = 1 if isinstance(op, Conv) else axes - 1
    channels = Channels(known_extent(value, axis), axis, axes)
    return step.x, channels.vector(step.amount, "the constant"), step.scales


def _takes_shift(op: _Product) -> bool:
    if isinstance(op, Conv):
        return op.window is not None and not any(op.window.pads)
    if isinstance(op, Gemm) or rank(op.out) == 2:
        return True
    add = op.out.get_user_of_unique_use()  # The bias of a MatMul, which will take in the new one.
    return isinstance(add, Add) and step_of(add.out) is not None


def _with_scale(op: _Product, x: Value, scale: Array) -> Value:
    require(op.operands[1].has_one_use(), "the weight is shared")
    if isinstance(op, Conv):
        return op.replacing(x=x, w=scale_grouped(op.w, scale, op.group)).out
    return op.replacing(a=x, b=Affine(scale).fold_weights(op.b, 1 - feature_axis(op))).out


def _with_shift(op: _Product, x: Value, shift: Array, weights: Array) -> Value:
    if isinstance(op, Conv):
        taps = weights.reshape(op.group, -1, weights.shape[1], weights[0, 0].size).sum(3, F64)
        extra = (taps @ shift.reshape(op.group, -1, 1)).ravel()
        bias = 0 if op.bias is None else known_array(op.bias, "the bias")
        return op.replacing(x=x, bias=_finite(x, extra + bias)).out
    extra = shift @ (weights if feature_axis(op) else weights.T)
    if isinstance(op, MatMul):
        return Add(MatMul(x, op.b).out, _finite(x, extra)).out
    bias = 0 if op.c is None else known_array(op.c, "the bias").astype(F64) * op.beta
    return op.replacing(a=x, c=_finite(x, extra * op.alpha + bias), beta=1.0).out


def _finite(like: Value, bias: Array) -> Value:
    require(is_normal(bias), "the folded bias would be extreme")
    return constant_like(like, bias)
