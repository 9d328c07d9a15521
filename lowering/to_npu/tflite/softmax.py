"""Softmax."""

from math import isclose
from typing import NamedTuple

import numpy as np

from ....dialects import nn, npu, quant
from ....dialects.tensor_data import TensorData
from ....dialects.tensor_types import Value, dtype, exact_shape
from ....kernels.arrays import I8, I16, I32, I64, U8, Array, DType, integer_range
from ....rewrites.matching import Miss, require
from ....rewrites.rule import Context, rule
from ..codes import rounded
from ..fixed_point import fixed, real_constant
from ..support import follows_from_constants
from .fractions import ONE, doubled, exp_of_negative, inverse, product, significand, times
from .operands import Codes, codes_of, example_codes, int32, plus, result_of, running
from .wide_tables import interpolated

_EXPONENT_BITS = 5
_SUM_BITS = 12
"""How many bits lie before the point."""
_WIDE_REACH = 10
"""For int16 codes, how far below the peak the table for `exp` goes."""


class _Probabilities(NamedTuple):
    """They are `shares * gain / 2**bits`."""

    shares: Value
    gain: Value
    bits: int


def _softmax(x: Value) -> Value:
    return example_codes(nn.Softmax(rounded(x)).out, 1 / 256, -128)


@rule(_softmax, (3, 6), exactness="approximate", stage="lowering", target="tflite")
def quant_tflite_softmax(op: quant.Quantize, context: Context) -> Value:
    """Q(Softmax(DQ(x) * beta)) -> a table for exp, and 1 / sum in int32, as TFLite's SOFTMAX"""
    y = result_of(op, context)
    softmax = running(op.x, nn.Softmax, context)
    x, beta = _logits(softmax.x)
    axis = softmax.axis % len(exact_shape(op.x))
    cells = exact_shape(op.x)[axis]
    if not isinstance(cells, int) or cells >= 2**_SUM_BITS:
        raise Miss("the sum of a row might overflow int32")
    peak = _reduced(x.value, axis, "max")
    below = nn.Sub(nn.cast(x.value, I32), nn.cast(peak, I32)).out
    if x.type == I16:
        shares, gain, bits = _wide_shares(below, x.scale * beta, axis, cells, context)
        own_bits, own_zero = 15, 0
    else:
        shares, gain, bits = _shares(below, x.scale * beta, axis, cells)
        own_bits, own_zero = 8 * y.type.itemsize, integer_range(y.type)[0]

    def probabilities(kept: int, to: DType, zero: int) -> Value:
        shift = nn.constant(bits - kept, I8)
        return quant.FixedRescale(shares, gain, shift, to=to, zero_point=zero).out

    if y.zero == own_zero and isclose(y.scale, 2.0**-own_bits, rel_tol=1e-3):
        return probabilities(own_bits, y.type, y.zero)
    return y.rescaling(probabilities(30, I32, 0), 2.0**-30 / y.scale, context)


def _shares(below: Value, scale: float, axis: int, cells: int) -> _Probabilities:
    distance = nn.cast(nn.Neg(below).out, U8)
    powers = quant.Table(distance, TensorData.of(_powers(scale))).out
    total = _reduced(product(powers, int32(2 ** (31 - _SUM_BITS))), axis, "add")
    gain = _normalizing_gain(total, 31 - _SUM_BITS, cells)
    shares = product(powers, doubled(inverse(nn.Mul(total, gain).out)))
    return _Probabilities(shares, gain, 30 + _SUM_BITS)


def _wide_shares(
    below: Value, scale: float, axis: int, cells: int, context: Context
) -> _Probabilities:
    index = fixed(below, scale / (_WIDE_REACH / 65535), I16, context, (0, 2**15 - 1))
    powers = interpolated(index, np.exp, -_WIDE_REACH, 0)
    total = _reduced(powers, axis, "add")
    gain = _normalizing_gain(total, 14, 2 * cells)
    # From 1 to 2, the normalized sum covers all of int16.
    steps = quant.FixedRescale(total, gain, nn.constant(14, I8), to=I32).out
    index = fixed(plus(steps, -3 * 2**15), 1, I16, context)
    shares = nn.Mul(powers, interpolated(index, lambda x: 1 / (1 + x), 0, 1)).out
    return _Probabilities(shares, gain, 45)


def _logits(real: Value) -> tuple[Codes, float]:
    """Their codes, and the number that they are multiplied by."""
    mul = real.owner
    if not isinstance(mul, nn.Mul) or not follows_from_constants(mul.b):
        return codes_of(real), 1
    beta = real_constant(mul.b)
    require(beta.size == 1 and beta.item() > 0, "beta is not one positive number")
    require(exact_shape(mul.a) == exact_shape(real), "beta broadcasts the logits")
    return codes_of(mul.a), beta.item()


def _reduced(x: Value, axis: int, combiner: str) -> Value:
    fields = npu.Epilogue(dtype(x)).finish()
    return npu.Reduce(x, axes=(axis,), combiner=combiner, route="reduce", **fields).out


def _powers(scale: float) -> Array:
    """`exp(-distance * scale)` as Q0, for each distance from the peak."""
    fraction_bits = 31 - _EXPONENT_BITS
    multiplier, exponent = significand(min(scale * 2**fraction_bits, ONE))
    require(exponent >= 0, "the scale is too fine")
    distances = np.arange(256, dtype=I64)
    near = distances <= ((2**_EXPONENT_BITS - 1) << fraction_bits) >> exponent
    exponents = times(-distances * near << exponent, multiplier)
    return (exp_of_negative(exponents, _EXPONENT_BITS) * near).astype(I32)


def _normalizing_gain(total: Value, fraction_bits: int, most: int) -> Value:
    """The power of two that brings a sum of 1 to `most` between a half and 1 as Q0."""
    gain = int32(2 ** (30 - fraction_bits))
    for bits in range(fraction_bits + 1, fraction_bits + most.bit_length()):
        gain = nn.Where(nn.Less(total, int32(2**bits)).out, gain, int32(2 ** (30 - bits))).out
    return gain
