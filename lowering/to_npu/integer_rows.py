"""Softmax and norms, once spelled out in primitives, in int32 arithmetic and 8-bit tables."""

from collections.abc import Callable
from contextlib import suppress
from functools import reduce
from math import prod

import numpy as np

from ...dialects import nn, npu, quant
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import Value, dtype, extents
from ...kernels.arrays import F64, I8, I32, Array, Ints
from ...rewrites.matching import Miss, producer, require
from ...rewrites.rule import Context, rule
from ...targets.routes import require_integer_kernel
from .codes import rounded
from .fixed_point import (
    CODE_TYPES,
    WIDE_TYPES,
    fixed,
    parameters,
    real_constant,
    require_integer_only,
)
from .support import supported

_MAX_ROW = 4096
"""The constants below keep every product and sum over such a row within int32."""
_ONE_POWER, _ONE_PROBABILITY = 2**14 - 1, 2**30
_CODE_STEPS, _VARIANCE_STEPS, _ONE_GAIN = 2**4, 2**12, 2**16
_NORMAL_STEPS, _WEIGHT_STEPS = 2**10, 2**13
_WIDE_CODE_STEPS = 2**7
_EXPONENT_STEP = 1 / 24
"""After 255 of these, a power rounds to 0."""
_ONE_CORRECTION = 2**14


def _table(index: Value, entries: Array, zero_point: int = 0) -> Value:
    """`entries[index + 128] + zero_point`, for an int8 index."""
    codes = (np.rint(entries) + zero_point).astype(I8)
    return quant.Table(index, TensorData.of(np.roll(codes, 128))).out


def _falling(x: Value, f: Callable[[Array], Array], low: int, high: int, context: Context) -> Value:
    """`f(x)` for a falling `f`, from `low` to `high`: a range too wide for one table.

    Each table holds the fall of `f` over one fourfold stretch, so that their sum telescopes.
    """
    terms: list[Value] = []
    while low < high:
        step = 4 * low / 255
        values = f(np.maximum(np.arange(256) * step, low))
        unit = max(float(values[0] - values[-1]), 1) / 255
        index = fixed(x, 1 / step, I8, context, (0, -128))
        fall = _table(index, (values - values[-1]) / unit, -128)
        terms.append(fixed(fall, unit, I32, context, (-128, 0)))
        low *= 4
    return reduce(
        lambda a, b: nn.Add(a, b).out, [*terms, nn.constant(np.rint(f(np.array(low))), I32)]
    )


def _reduced(x: Value, axes: Ints, combiner: str) -> Value:
    fields = npu.Epilogue(dtype(x)).finish()
    return npu.Reduce(x, axes=axes, combiner=combiner, route="reduce", **fields).out


def _rows(reduction: nn.Reduction, context: Context) -> tuple[Ints, int]:
    """The axes of a reduction, and how many cells they hold."""
    supported(require_integer_kernel, reduction, context.target)
    axes, dims = tuple(sorted(reduction.reduced_axes or ())), extents(reduction.x)
    require(axes and len(extents(reduction.out)) == len(dims), "the reduction drops its axes")
    cells = prod(dims[axis] for axis in axes)
    require(cells <= _MAX_ROW, f"a row of {cells} cells might overflow int32")
    return axes, cells


def _codes(value: Value) -> tuple[Value, float, int]:
    """The codes that `value` is dequantized from, their scale and their zero point."""
    source = producer(value, quant.Dequantize)
    scale, zero = parameters(source)
    require(dtype(source.x) in CODE_TYPES and scale > 0, "the codes are not 8- or 16-bit")
    return source.x, scale, zero


def _requantized(x: Value, step: float, op: quant.Quantize, context: Context) -> Value:
    scale, zero = parameters(op)
    require(op.code_type in CODE_TYPES, "the result is not 8- or 16-bit")
    return fixed(x, step / scale, op.code_type, context, (0, zero))


def _softmax(x: Value) -> Value:
    x, last = rounded(x), nn.ints([-1])
    powers = nn.Exp(nn.Sub(x, nn.ReduceMax(x, last).out).out).out
    return rounded(nn.Mul(powers, nn.Reciprocal(nn.ReduceSum(powers, last).out).out).out, 0.01)


@rule(_softmax, (3, 6), exactness="approximate", stage="lowering", target="npu")
def quant_integer_softmax(op: quant.Quantize, context: Context) -> Value:
    """Q(e / sum(e)), with e = exp(DQ(x) - max) -> tables for exp and for 1 / sum, in int32"""
    require_integer_only(context)
    powers, inverse = _over(op.x)
    total = producer(inverse, nn.ReduceSum)
    require(total.x is powers, "it is not divided by its own sum")
    axes, cells = _rows(total, context)
    shifted = producer(producer(powers, nn.Exp).x, nn.Sub)
    require(extents(shifted.b) == extents(total.out), "the shift varies within a row")
    codes, scale, _ = _codes(shifted.a)

    powers = _powers(codes, scale, axes, context)
    sums, most = _reduced(powers, axes, "add"), _ONE_POWER * cells
    inverse = _falling(sums, lambda s: _ONE_PROBABILITY / s, _ONE_POWER, most + 1, context)
    if op.code_type in WIDE_TYPES:  # The tables give 8 bits, and a step of Newton's twice that.
        missing = nn.Sub(nn.constant(_ONE_PROBABILITY, I32), nn.Mul(sums, inverse).out).out
        share = fixed(missing, _ONE_CORRECTION / _ONE_PROBABILITY, I32, context)
        inverse = _corrected(inverse, share, context)
    return _requantized(nn.Mul(powers, inverse).out, 1 / _ONE_PROBABILITY, op, context)


def _corrected(x: Value, share: Value, context: Context) -> Value:
    """`x * (1 + share)`, for a small `share` in steps of `_ONE_CORRECTION`."""
    return nn.Add(x, fixed(nn.Mul(x, share).out, 1 / _ONE_CORRECTION, I32, context)).out


def _powers(codes: Value, scale: float, axes: Ints, context: Context) -> Value:
    """`exp(x - max)`, in steps of `_ONE_POWER`."""
    wide = (fixed(x, 1, I32, context) for x in (codes, _reduced(codes, axes, "max")))
    exponent = nn.Sub(*wide).out
    step = max(scale, _EXPONENT_STEP) if dtype(codes) in WIDE_TYPES else scale
    index = fixed(exponent, scale / step, I8, context, (0, 127))
    # Two digits, because the many small terms of a long row add up.
    high, low = np.divmod(np.rint(np.exp(np.arange(-255, 1) * step) * _ONE_POWER), 128)
    digits = (
        fixed(_table(index, high), 128, I32, context),
        fixed(_table(index, low), 1, I32, context),
    )
    powers = nn.Add(*digits).out
    if step == scale:
        return powers
    exact = fixed(exponent, scale * _ONE_CORRECTION, I32, context)
    looked_up = fixed(index, step * _ONE_CORRECTION, I32, context, (127, 0))
    return _corrected(powers, nn.Sub(exact, looked_up).out, context)


def _over(value: Value) -> tuple[Value, Value]:
    """The dividend and the divisor of `value`."""
    quotient = producer(value, (nn.Div, nn.Mul))
    if isinstance(quotient, nn.Div):
        return quotient.a, quotient.b
    return quotient.a, producer(quotient.b, nn.Reciprocal).x


def _rms_norm(x: Value) -> Value:
    x = rounded(x)
    variance = nn.Add(nn.ReduceMean(nn.Mul(x, x).out, nn.ints([-1])).out, nn.constant(1e-5)).out
    normal = nn.Div(x, nn.Sqrt(variance).out).out
    return rounded(nn.Mul(normal, nn.constant([0.5, -1.0, 2.0, 1.0])).out)


@rule(_rms_norm, (3, 4), exactness="approximate", stage="lowering", target="npu")
def quant_integer_norm(op: quant.Quantize, context: Context) -> Value:
    """Q(c / sqrt(mean(c * c) + epsilon) * scale + bias) -> tables for 1 / sqrt, in int32"""
    require_integer_only(context)
    normal, bias = _without_constant(op.x, nn.Add, 0)
    normal, weight = _without_constant(normal, nn.Mul, 1)
    centred, deviation = _over(normal)
    variance, epsilon = _without_constant(producer(deviation, nn.Sqrt).x, nn.Add, 0)
    require(epsilon.size == 1 and epsilon.item() >= 0, "epsilon is not one small number")
    mean = producer(variance, nn.ReduceMean)
    axes, cells = _rows(mean, context)
    rows = [_row_of(x, axes, cells) for x in (centred, *producer(mean.x, nn.Mul).operands)]
    require(rows[0] == rows[1] == rows[2], "it is not divided by its own deviation")
    require(extents(op.out) == extents(centred), "the scale or the bias broadcasts the rows")
    codes, scale, zero, is_centred = rows[0]

    # A 16-bit code counts as one of 8 bits with a fraction.
    per_byte, steps = (256, _WIDE_CODE_STEPS) if dtype(codes) in WIDE_TYPES else (1, _CODE_STEPS)
    scale *= per_byte
    c = fixed(codes, steps / per_byte, I32, context, (zero, 0))
    if is_centred:
        c = nn.Sub(c, fixed(_reduced(c, axes, "add"), 1 / cells, I32, context)).out
    shares = fixed(nn.Mul(c, c).out, _VARIANCE_STEPS / steps**2 / cells, I32, context)

    def gain(v: Array) -> Array:
        return _ONE_GAIN / np.sqrt(v / _VARIANCE_STEPS + epsilon.item() / scale**2)

    # A deviation under a sixth of a code is rounding noise, and is not magnified further.
    gains = _falling(_reduced(shares, axes, "add"), gain, 128, 255**2 * _VARIANCE_STEPS, context)
    y = fixed(nn.Mul(c, gains).out, _NORMAL_STEPS / steps / _ONE_GAIN, I32, context)
    unit = float(np.abs(weight).max()) / _WEIGHT_STEPS
    step = unit / _NORMAL_STEPS
    require(unit > 0 and np.abs(bias).max() < step * 2**30, "the bias dwarfs the scale")
    y = nn.Mul(y, nn.constant(np.rint(weight / unit), I32)).out
    return _requantized(nn.Add(y, nn.constant(np.rint(bias / step), I32)).out, step, op, context)


def _without_constant(
    value: Value, kind: type[nn.Add | nn.Mul], neutral: float
) -> tuple[Value, Array]:
    """`value` as `kind(x, constant)`, which it may be only trivially."""
    if isinstance(op := value.owner, kind):
        with suppress(Miss):
            return op.a, real_constant(op.b)
    return value, np.array(neutral, F64)


def _row_of(value: Value, axes: Ints, cells: int) -> tuple[Value, float, int, bool]:
    """`value` as dequantized codes, and whether their mean is subtracted."""
    if not isinstance(difference := value.owner, nn.Sub):
        return *_codes(value), False
    codes, scale, zero = _codes(difference.a)
    mean = producer(difference.b, quant.Dequantize)  # As quant-integer-reduce leaves it.
    total = producer(mean.x, npu.Reduce)
    own = (total.x, total.axes, total.combiner) == (codes, axes, "add")
    require(
        own and np.allclose(real_constant(mean.scale) * cells, scale, atol=0), "it is not centred"
    )
    return codes, scale, zero, True
