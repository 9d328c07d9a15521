"""Functions of fixed-point numbers, to the bit as TFLite has them from the gemmlowp library.

Qm is an int32 with m bits before the point, so Q0 runs from -1 to just under 1.
"""

from math import frexp

import numpy as np

from ....dialects import nn, quant
from ....dialects.tensor_types import Value
from ....kernels.arrays import I8, I32, I64, Array
from .operands import int32

ONE = 2**31 - 1
"""The Q0 nearest to 1."""


def _fraction(real: float, whole_bits: int = 0) -> int:
    return round(real * 2 ** (31 - whole_bits))


def significand(real: float) -> tuple[int, int]:
    """A positive number as a Q0 from a half to 1, and the power of two that multiplies that."""
    fraction, exponent = frexp(real)
    rounded = int(fraction * 2**31 + 0.5)
    return (2**30, exponent + 1) if rounded > ONE else (rounded, exponent)


def times(a: Array, b: Array | int, bits: int = 31) -> Array:
    """The product of `a` and a fraction of so many bits, rounded half up."""
    return (a.astype(I64) * b + 2 ** (bits - 1)) >> bits


def shifted_down(x: Array, bits: int) -> Array:
    """`x / 2**bits`, with ties rounded away from zero."""
    return np.sign(x) * ((np.abs(x) + 2**bits // 2) >> bits)


def exp_of_negative(x: Array, whole_bits: int) -> Array:
    """`exp(x)` as Q0, for an `x` of at most 0 with so many bits before the point.

    A polynomial covers a quarter of a unit, and each higher bit of `x` brings one more factor.
    """
    quarter = 2 ** (29 - whole_bits)
    within = (x & (quarter - 1)) - quarter
    t = (within << whole_bits) + _fraction(1 / 8)
    square = times(t, t)
    higher = shifted_down(times(square, square), 2) + times(square, t)
    series = t + shifted_down(times(higher, _fraction(1 / 3)) + square, 1)
    middle = _fraction(np.exp(-1 / 8))
    result = middle + times(series, middle)
    quarters = (within - x) // quarter
    for bit in range(7):
        factor = _fraction(np.exp(-(2**bit) / 4))
        result = np.where(quarters >> bit & 1, times(result, factor), result)
    result = np.where(quarters >> 7 > 0, 0, result)
    return np.where(x == 0, ONE, result)


def inverse_root(x: int) -> tuple[int, int]:
    """`1 / sqrt(x)` as a Q0 and the shift down that follows it, for a whole `x` below 2**27."""
    if x <= 1:
        return ONE, 0
    pairs = (31 - x.bit_length()) // 2 - 1
    half = shifted_down(np.array(x << 2 * pairs >> 1), 1)
    guess = np.array(_fraction(1, 3))
    for _ in range(5):
        cube = times(times(guess, guess), guess) << 6
        guess = times(guess, _fraction(1.5, 3)) - times(half, cube) << 3
    root = int(times(guess, _fraction(0.5**0.5)))
    return root << max(pairs - 11, 0), max(11 - pairs, 0)


def product(x: Value, positive: Value) -> Value:
    """`times`, at run time."""
    return quant.FixedRescale(x, positive, nn.constant(31, I8), to=I32, double_round=True).out


def inverse(x: Value) -> Value:
    """`1 / x` as Q2, for a Q0 from a half to 1, by three steps of Newton's method."""
    guess = nn.Add(product(int32(_fraction(-32 / 17, 2)), x), int32(_fraction(48 / 17, 2))).out
    for _ in range(3):
        missing = nn.Sub(int32(_fraction(1, 2)), product(x, guess)).out
        guess = nn.Add(guess, nn.Mul(product(missing, guess), int32(4)).out).out
    return guess


def doubled(x: Value) -> Value:
    """`2 * x`, or `ONE` if that is more."""
    return nn.Add(nn.Min([x, int32(2**30 - 1)]).out, nn.Min([x, int32(2**30)]).out).out
