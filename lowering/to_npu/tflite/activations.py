"""Activations of 8-bit codes, each as the table of what TFLite's kernel gives for every code."""

from collections.abc import Callable

import numpy as np

from ....dialects import nn, quant
from ....dialects.tensor_types import Value
from ....kernels.arrays import I8, I16, I64, U8, Array, integer_range
from ....rewrites.evaluate import evaluate
from ....rewrites.matching import require
from ....rewrites.rule import Context, rule
from ..codes import rounded, table
from .fractions import (
    ONE,
    doubled,
    exp_of_negative,
    inverse,
    inverse_root,
    shifted_down,
    significand,
    times,
)
from .operands import Codes, codes_of, example_codes, int32, result_of, running

_WHOLE_BITS = 4
"""Of the argument of a sigmoid or tanh."""
_ROOT_BITS = 20
"""An inverse root has so many after the point."""

_Recipe = Callable[[Array, float, Codes], Array]
"""From centred codes and their scale to the centred codes of a result."""


def _argument(steps: Array, scale: float) -> tuple[Array, Array]:
    """The magnitude of each value as Q4, and whether it is too large for that."""
    multiplier, exponent = significand(scale * 2 ** (31 - _WHOLE_BITS))
    require(0 <= exponent < 31, "the scale is extreme")
    saturates = np.abs(steps) >= ((2**_WHOLE_BITS - 1) << (31 - _WHOLE_BITS)) >> exponent
    return np.abs(times(steps * ~saturates << exponent, multiplier)), saturates


def _over_half_sum(x: Array) -> Value:
    """`2 / (1 + x)` as Q2, for a Q0."""
    return inverse(int32((x + ONE + 1) // 2))


def _doubled(x: Value) -> Array:
    return evaluate([doubled(x)], {})[0].astype(I64)


def _sigmoid(steps: Array, scale: float, y: Codes) -> Array:
    require((y.type, y.scale, y.zero) == (I8, 1 / 256, -128), "the result has another scale")
    magnitude, saturates = _argument(steps, scale)
    upper = _doubled(_over_half_sum(exp_of_negative(-magnitude, _WHOLE_BITS)))
    upper = np.select([saturates, magnitude == 0], [ONE, 2**30], upper)
    return shifted_down(np.where(steps > 0, upper, ONE - upper), 31 - 8)


def _tanh(steps: Array, scale: float, y: Codes) -> Array:
    require((y.type, y.scale, y.zero) == (I8, 1 / 128, 0), "the result has another scale")
    magnitude, saturates = _argument(steps, scale)
    quotient = _over_half_sum(exp_of_negative(-magnitude, _WHOLE_BITS + 1))
    upper = np.minimum(2 * _doubled(nn.Sub(quotient, int32(2**29)).out), ONE)
    return np.sign(steps) * shifted_down(np.where(saturates, ONE, upper), 31 - 7)


def _short_significand(real: float) -> tuple[int, int]:
    multiplier, exponent = significand(real)
    return min((multiplier + 2**15) >> 16, 2**15 - 1), exponent


def _hard_swish(steps: Array, scale: float, y: Codes) -> Array:
    """It computes in int16, where the gate runs from -1 to 1 as the value does from -3 to 3."""
    limits = integer_range(I16)
    fine, fine_scale = steps * 128, scale / 128
    multiplier, exponent = _short_significand(fine_scale / y.scale)
    require(-31 <= exponent <= 0, "the scales lie too far apart")
    slope, slope_exponent = _short_significand(fine_scale / (3 / 2**15))
    require(abs(slope_exponent) < 31, "the scale is extreme")
    if slope_exponent > 0:
        gate = times((fine << slope_exponent - 1).clip(*limits), slope, 15)
        gate = (gate * 2).clip(*limits)
    else:
        gate = shifted_down(times(fine, slope, 15), -slope_exponent)
    gated = times(fine, multiplier, 15) * ((gate + 2**15) >> 1)
    return shifted_down(np.sign(gated) * (np.abs(gated) >> 15), -exponent)


def _inverse_root(steps: Array, scale: float, y: Codes) -> Array:
    """Zero gives the largest code. So do the negative values, on which TFLite stops."""
    multiplier, exponent = significand(1 / (scale**0.5 * y.scale))
    require(-11 <= exponent <= _ROOT_BITS, "the scales are extreme")
    roots, shifts = np.transpose([inverse_root(int(step)) for step in steps])
    whole = times(1 << _ROOT_BITS - shifts, roots)
    return np.where(steps > 0, shifted_down(times(whole, multiplier), _ROOT_BITS - exponent), 2**8)


_RECIPES: dict[type[nn.Elementwise], _Recipe] = {
    nn.Sigmoid: _sigmoid,
    nn.Tanh: _tanh,
    nn.HardSwish: _hard_swish,
    nn.Reciprocal: _inverse_root,
}


def _activated(x: Value) -> Value:
    return example_codes(nn.HardSwish(rounded(x)).out, 0.03)


@rule(_activated, (4, 3), exactness="approximate", stage="lowering", target="tflite")
def quant_tflite_table(op: quant.Quantize, context: Context) -> Value:
    """Q(Sigmoid, Tanh, HardSwish or 1 / Sqrt(DQ(x))) -> a table of TFLite's fixed-point results"""
    y = result_of(op, context)
    chain = [running(op.x, tuple(_RECIPES), context)]
    if isinstance(chain[0], nn.Reciprocal):
        chain.append(running(chain[0].x, nn.Sqrt, context))
    x = codes_of(chain[-1].operands[0])
    require(I16 not in (x.type, y.type), "the codes are not 8-bit")
    steps = np.arange(256, dtype=U8).view(x.type).astype(I64) - x.zero
    entries = _RECIPES[type(chain[0])](steps, x.scale, y) + y.zero
    entries = entries.clip(*integer_range(y.type)).astype(y.type)
    return table(x.value, entries, chain, context)
