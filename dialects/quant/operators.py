"""The base of ONNX's all-in-one quantized operators, such as QLinearConv.

Each stays one op, and so exports as it came, until a target wants what `expand` gives: the one
form of quantize, dequantize and `nn` ops that everything else is written for.
"""

from ...kernels.arrays import F32
from .. import nn
from ..tensor_types import UNKNOWN, Value, dtype, rank, static_shape
from .linear import Centre, Dequantize, Quantize


class Operator(nn.Composite):
    """A subclass writes `expand`, which gives its types too."""

    foldable = False


def is_single(parameter: Value | None) -> bool:
    return parameter is None or static_shape(parameter) in ((), (1,))


def single_precision(scale: Value) -> Value:
    """Operators sum in int32, which a narrow float could not stand in for."""
    return scale if dtype(scale) == UNKNOWN else nn.cast(scale, F32)


def dequantized(x: Value, scale: Value, zero_point: Value | None, axis: int = 1) -> Value:
    """The real values of `x`. The parameters lie along `axis`, or broadcast if they have more."""
    scale = single_precision(scale)
    if (rank(scale) or 0) > 1:
        return nn.Mul(nn.cast(Centre(x, zero_point).out, F32), scale).out
    per_tensor = is_single(scale) and is_single(zero_point)
    return Dequantize(x, scale, zero_point, axis=1 if per_tensor else axis).out


def quantized(y: Value, scale: Value, zero_point: Value | None, like: Value) -> Value:
    """`y` as codes, which have the type of `like` unless there is a zero point to tell."""
    if zero_point is None:
        zero_point = nn.constant_like(like, 0)
    return Quantize(y, single_precision(scale), zero_point).out


def dequantized_bias(bias: Value | None, a_scale: Value, b_scale: Value, axis: int) -> Value | None:
    """An int32 bias counts in steps of the product of both scales."""
    if bias is None:
        return None
    scale = nn.Mul(single_precision(a_scale), single_precision(b_scale)).out
    return dequantized(bias, scale, None, axis)
