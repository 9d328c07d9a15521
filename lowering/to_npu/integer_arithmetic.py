"""For targets that have no floats: arithmetic between codes, in int32."""

from math import isqrt

import numpy as np

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype
from ...kernels.arrays import F32, I8, I32, U8, Array, integer_range
from ...rewrites.matching import producer, require
from ...rewrites.rule import Context, rule
from ...targets.routes import require_integer_kernel
from .codes import rounded, unary_chain
from .fixed_point import (
    CODE_TYPES,
    WIDE_TYPES,
    fixed,
    is_accumulator,
    is_wide,
    parameters,
    real_constant,
    require_integer_only,
)
from .post_ops import beginning
from .support import follows_from_constants, supported

_ADD_HEADROOM = 2**20
"""Addends are scaled up this far before they meet, as TensorFlow Lite does."""
_WIDE_ADD_HEADROOM = 2**14
_ONE_SLOPE = 2**15
_ONE_FACTOR = 2**22
_LARGEST_FACTOR = isqrt(2**31)
_ONE_QUOTIENT = 2**14
_INFINITY = 2**30
_Binary = nn.Add | nn.Sub | nn.Mul | nn.Max | nn.Min


def _sum(a: Value, b: Value) -> Value:
    return rounded(nn.Add(rounded(a), rounded(b, 0.03)).out, 0.07)


@rule(_sum, (4, 3), (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_integer_elementwise(op: quant.Quantize, context: Context) -> Value | dict[Value, Value]:
    """Q(DQ(a) + DQ(b)) -> both brought to one scale in int32, added and rescaled; -, * and more

    An operand may be a constant. Before an activation, the sum is left as an accumulator.
    """
    require_integer_only(context)
    require(op.code_type in CODE_TYPES, "the result is not 8- or 16-bit")
    real = op.x.owner.x if isinstance(op.x.owner, nn.PRelu) else op.x
    if not _combines_codes(real):
        real, _ = unary_chain(op, _combines_codes)
    binary = producer(real, (nn.Add, nn.Sub, nn.Mul, nn.Max, nn.Min))
    supported(require_integer_kernel, binary, context.target)
    wide, step = (_factors if isinstance(binary, nn.Mul) else _addends)(binary, context)
    for x in wide:
        if nn.constant_value(x) is None:
            beginning([type(binary)], x)
    total = binary.with_operands(wide).out
    if real is not op.x:
        return {real: quant.Dequantize(total, nn.constant(step, F32)).out}
    scale, zero = parameters(op)
    return fixed(total, step / scale, op.code_type, context, (0, zero))


def _codes_of(value: Value) -> quant.Dequantize | None:
    if not isinstance(source := value.owner, quant.Dequantize):
        return None
    return source if dtype(source.x) in CODE_TYPES and source.is_per_tensor else None


def _combines_codes(value: Value) -> bool:
    """Whether a binary op makes it of codes, and constants at most."""
    if not isinstance(binary := value.owner, _Binary):
        return False
    others = [x for x in binary.operands if _codes_of(x) is None]
    return len(others) < len(binary.operands) and all(map(follows_from_constants, others))


def _factors(binary: nn.NN, context: Context) -> tuple[list[Value], float]:
    """Its operands as int32, and the step of their product."""
    wide: list[Value] = []
    step = 1.0
    one = _LARGEST_FACTOR if any(map(is_wide, binary.operands)) else _ONE_FACTOR
    for x in binary.operands:
        if source := _codes_of(x):
            own, zero = parameters(source)
            reach = max(abs(end - zero) for end in integer_range(dtype(source.x)))
            gain = min(_LARGEST_FACTOR / reach, 1)
            wide.append(fixed(source.x, gain, I32, context, (zero, 0)))
            own /= gain
        else:
            own = float(np.abs(known := real_constant(x)).max() or 1) / one
            wide.append(nn.constant(np.rint(known / own), I32))
        step *= own
    return wide, step


def _addends(binary: nn.NN, context: Context) -> tuple[list[Value], float]:
    """Its operands as int32 with one step, and that step."""
    sources = [_codes_of(x) for x in binary.operands]
    headroom = _WIDE_ADD_HEADROOM if any(map(is_wide, binary.operands)) else _ADD_HEADROOM
    step = 2 * max(parameters(source)[0] for source in sources if source) / headroom
    require(step > 0, "the scales are negative")
    scales = {parameters(source)[0] if source else None for source in sources}
    if len(scales) == 1 and context.target.rounding == "single":
        step *= headroom / 2  # The bits are the same, and only so is it one job on an Ethos-U55.
    wide: list[Value] = []
    for x, source in zip(binary.operands, sources, strict=True):
        if source:
            own, zero = parameters(source)
            wide.append(fixed(source.x, own / step, I32, context, (zero, 0)))
        else:
            steps = np.rint(real_constant(x) / step)
            require(np.abs(steps).max() < 2**30, "the constant dwarfs the codes")
            wide.append(nn.constant(steps, I32))
    return wide, step


def _quotient(a: Value, b: Value) -> Value:
    return rounded(nn.Div(rounded(a), rounded(b, 0.03)).out, 0.07)


@rule(_quotient, (4, 3), (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_integer_div(op: quant.Quantize, context: Context) -> Value:
    """Q(DQ(a) / DQ(b)) -> a division in int32, rescaled; dividing by 0 saturates"""
    require_integer_only(context)
    div = producer(op.x, nn.Div)
    a = producer(div.a, quant.Dequantize)
    b = producer(div.b, quant.Dequantize)
    require({dtype(a.x), dtype(b.x), op.code_type} <= {I8, U8}, "the codes are not 8-bit")
    supported(require_integer_kernel, div, context.target)
    a_scale, a_zero = parameters(a)
    b_scale, b_zero = parameters(b)
    scale, zero = parameters(op)
    require(b_scale > 0 and scale > 0, "the scales are negative")
    gain = a_scale / b_scale / _ONE_QUOTIENT / scale
    require(256 / _INFINITY <= gain <= 1 / 4, "the quotient's scale is too far from its operands'")

    dividend = beginning([nn.Div], fixed(a.x, _ONE_QUOTIENT, I32, context, (a_zero, 0)))
    divisor = beginning([nn.Div], fixed(b.x, 1, I32, context, (b_zero, 0)))
    by_zero = nn.Sub(nn.constant(1, I32), nn.Abs(_sign(divisor)).out).out
    finite = nn.Div(dividend, nn.Add(divisor, by_zero).out).out
    infinite = nn.Mul(nn.Mul(_sign(dividend), by_zero).out, nn.constant(_INFINITY, I32)).out
    return fixed(nn.Add(finite, infinite).out, gain, op.code_type, context, (0, zero))


def _sign(x: Value) -> Value:
    return nn.Clip(x, nn.constant(-1, I32), nn.constant(1, I32)).out


def _slopes(op: nn.PRelu | nn.LeakyRelu | nn.Abs | nn.Neg) -> tuple[int, Array]:
    """Above zero, and below it."""
    match op:
        case nn.PRelu():
            return 1, real_constant(op.slope)
        case nn.LeakyRelu():
            return 1, np.array(op.alpha)
        case nn.Abs():
            return 1, np.array(-1.0)
        case nn.Neg():
            return -1, np.array(-1.0)


def _prelu(x: Value) -> Value:
    return rounded(nn.PRelu(rounded(x), nn.constant([0.25, -0.5, 2.0])).out, 0.07)


@rule(_prelu, (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_integer_prelu(op: quant.Quantize, context: Context) -> Value:
    """Q(PRelu(DQ(x), slope)) -> max(x, 0) + min(x, 0) * slope in int32, rescaled

    So are LeakyRelu, Abs and Neg of 16-bit codes, which no table takes.
    """
    require_integer_only(context)
    bent = producer(op.x, (nn.PRelu, nn.LeakyRelu, nn.Abs, nn.Neg))
    source = producer(bent.x, quant.Dequantize)
    tabulated = not is_wide(bent.x) and op.code_type not in WIDE_TYPES
    require(isinstance(bent, nn.PRelu) or not tabulated, "a table gives it")
    require(op.code_type in CODE_TYPES, "the result is not 8- or 16-bit")
    supported(require_integer_kernel, bent, context.target)
    rise, slope = _slopes(bent)
    scale, zero = parameters(op)
    origin = nn.constant(0, I32)
    if is_accumulator(bent.x):  # It has no bits to spare, so each side is rescaled on its own.
        require(rise == 1, "it negates an accumulator")
        gain = real_constant(source.spread(source.scale)) / scale
        positive = beginning([type(bent)], nn.Max([source.x, origin]).out)
        negative = beginning([type(bent)], nn.Min([source.x, origin]).out)
        above = fixed(positive, gain, I32, context)
        below = nn.Mul(negative, nn.constant(np.sign(slope), I32)).out
        total = nn.Add(above, fixed(below, gain * np.abs(slope), I32, context)).out
        return fixed(total, 1, op.code_type, context, (0, zero))
    require(dtype(source.x) in CODE_TYPES, "the codes are not 8- or 16-bit")
    steepest = max(float(np.abs(slope).max()), 1)
    require(steepest < 2**7, "the slope is too steep")
    one = int(_ONE_SLOPE / steepest) if is_wide(bent.x) else _ONE_SLOPE
    own, own_zero = parameters(source)
    x = beginning([type(bent)], fixed(source.x, 1, I32, context, (own_zero, 0)))
    above = nn.Mul(nn.Max([x, origin]).out, nn.constant(rise * one, I32)).out
    below = nn.Mul(nn.Min([x, origin]).out, nn.constant(np.rint(slope * one), I32)).out
    return fixed(nn.Add(above, below).out, own / one / scale, op.code_type, context, (0, zero))
