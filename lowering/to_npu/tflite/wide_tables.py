"""Functions of int16 codes, by tables that interpolate."""

from collections.abc import Callable
from math import log2

import numpy as np

from ....dialects import nn, quant
from ....dialects.tensor_data import TensorData
from ....dialects.tensor_types import Value
from ....kernels.arrays import F32, I8, I16, I32, U8, Array, DType, integer_range
from ....rewrites.matching import require
from ....rewrites.rule import Context, rule
from ..fixed_point import round_away
from .operands import codes_of, first_step, int32, result_of, running

_STEPS_PER_UNIT = 3 * 4096
"""How finely a sigmoid or a tanh takes its argument."""
_ENTRIES_PER_UNIT = 24


def interpolated(index: Value, f: Callable[[Array], Array], low: float, high: float) -> Value:
    """`f` in steps of 2**-15 as int32, where the int16 `index` runs from `low` to `high`.

    Each entry is moved by half of the error in the middle of its segment.
    """
    exact = f(np.linspace(low, high, 1025, dtype=F32)) * 2**15
    ends, middles = round_away(exact[::2]), round_away(exact[1::2])
    errors = round_away((ends[:-1].astype(F32) + exact[2::2]) / 2) - middles
    ends[:-1] -= round_away(errors / 2)
    entries = ends.clip(*integer_range(I16)).astype(I16)
    return _rounded_shift(quant.Table(index, TensorData.of(entries)).out, 1, 7, I32)


def _rounded_shift(x: Value, multiplier: int, bits: int, to: DType) -> Value:
    """`x * multiplier / 2**bits`, rounded half up."""
    return quant.FixedRescale(x, int32(multiplier), nn.constant(bits, I8), to=to).out


def _sigmoid_entries() -> Array:
    """In steps of 2**-16, each moved by half of the error in the middle of its segment."""
    exact = 2**16 / (1 + np.exp(np.arange(513) / (-2 * _ENTRIES_PER_UNIT)))
    starts, middles, ends = exact[:-1:2], exact[1::2], exact[2::2]
    entries = np.rint(starts + (middles - (starts + ends) / 2) / 2).astype(I32)
    entries[-1] = 2**16 - 1
    return entries


def _exponent(scale: float) -> int | None:
    """That of the power of two which TFLite takes `scale` for."""
    nearest = round(log2(scale))
    return nearest if abs(log2(scale) - nearest) < 1e-3 else None


def _wide_sigmoid(x: Value) -> Value:
    grid = nn.constant(2.0**-12), nn.constant(0, I16)
    real = quant.Dequantize(quant.Quantize(x, *grid).out, *grid).out
    return quant.Quantize(nn.Sigmoid(real).out, nn.constant(2.0**-15), grid[1]).out


@rule(_wide_sigmoid, (4, 3), exactness="approximate", stage="lowering", target="tflite")
def quant_tflite_wide_table(op: quant.Quantize, context: Context) -> Value:
    """Q(Sigmoid or Tanh(DQ(int16 codes))) -> TFLite's table of 255 straight segments"""
    y = result_of(op, context)
    activation = running(op.x, (nn.Sigmoid, nn.Tanh), context)
    x, is_tanh = codes_of(activation.x), isinstance(activation, nn.Tanh)
    require(x.type == y.type == I16 and x.zero == y.zero == 0, "the codes are not symmetric int16")
    require(_exponent(y.scale) == -15, "the result has another scale")
    exponent = _exponent(x.scale)
    scale = 2.0**exponent if exponent == -12 or (is_tanh and exponent == -11) else x.scale
    gain, shift = scale * _STEPS_PER_UNIT, 0
    while gain <= 32767 / 2 and shift <= 30:
        gain, shift = gain * 2, shift + 1
    require(shift > 0, "the scale is too coarse")
    argument = _rounded_shift(first_step(activation, x), int(gain), shift, I32)

    # tanh(x) = 2 * sigmoid(2 * x) - 1, so its segments are half as long.
    segment = _STEPS_PER_UNIT // _ENTRIES_PER_UNIT // (2 if is_tanh else 1)
    magnitude = nn.Min([nn.Abs(argument).out, int32(255 * segment)]).out
    index = nn.cast(nn.Div(magnitude, int32(segment)).out, U8)
    rest = nn.BitwiseAnd(magnitude, int32(segment - 1)).out
    entries = _sigmoid_entries()
    slopes = np.diff(entries, append=entries[-1])
    entries[-1] -= not is_tanh
    start, slope = (quant.Table(index, TensorData.of(t)).out for t in (entries * segment, slopes))
    upper = nn.Add(start, nn.Mul(slope, rest).out).out
    upper = nn.Sub(upper, int32(2**15 * segment)).out if is_tanh else upper
    lower = nn.Sub(int32((0 if is_tanh else 2**16 * segment) - 1), upper).out
    signed = nn.Where(nn.Less(argument, int32(0)).out, lower, upper).out
    return _rounded_shift(signed, 1, 8 if is_tanh else 10, I16)
