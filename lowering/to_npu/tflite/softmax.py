"""Softmax."""

import numpy as np

from ....dialects import nn, npu, quant
from ....dialects.tensor_data import TensorData
from ....dialects.tensor_types import Value, dtype, exact_shape
from ....kernels.arrays import I8, I16, I32, I64, U8, Array, DType, integer_range
from ....rewrites.matching import Miss, require
from ....rewrites.rule import Context, rule
from ..codes import rounded
from ..fixed_point import real_constant
from ..support import follows_from_constants
from .fractions import ONE, doubled, exp_of_negative, inverse, product, significand, times
from .operands import Codes, codes_of, example_codes, int32, result_of, running

_EXPONENT_BITS = 5
_SUM_BITS = 12
"""How many bits lie before the point."""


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
    require(x.type != I16, "the codes are not 8-bit")

    peak = _reduced(x.value, axis, "max")
    distance = nn.cast(nn.Sub(nn.cast(peak, I32), nn.cast(x.value, I32)).out, U8)
    powers = quant.Table(distance, TensorData.of(_powers(x.scale * beta))).out
    terms = product(powers, int32(2 ** (31 - _SUM_BITS)))
    total = _reduced(terms, axis, "add")
    gain = _normalizing_gain(total, cells)
    shares = product(powers, doubled(inverse(nn.Mul(total, gain).out)))

    def probabilities(bits: int, to: DType, zero: int) -> Value:
        shift = nn.constant(31 + _SUM_BITS - 1 - bits, I8)
        return quant.FixedRescale(shares, gain, shift, to=to, zero_point=zero).out

    bits = 8 * y.type.itemsize
    if (y.scale, y.zero) == (2.0**-bits, integer_range(y.type)[0]):
        return probabilities(bits, y.type, y.zero)
    return y.rescaling(probabilities(30, I32, 0), 2.0**-30 / y.scale, context)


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


def _normalizing_gain(total: Value, cells: int) -> Value:
    """The power of two that brings a sum of 1 to `cells` between a half and 1 as Q0."""
    gain = int32(2 ** (_SUM_BITS - 1))
    for bits in range(1, cells.bit_length()):
        is_less = nn.Less(total, int32(2 ** (31 - _SUM_BITS + bits))).out
        gain = nn.Where(is_less, gain, int32(2 ** (_SUM_BITS - 1 - bits))).out
    return gain
