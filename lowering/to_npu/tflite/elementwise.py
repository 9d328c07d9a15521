"""Arithmetic between codes, and changes of scale."""

import numpy as np

from ....dialects import nn, quant
from ....dialects.tensor_types import Value, dtype, extents
from ....kernels.arrays import F32, I16, I32, integer_range
from ....rewrites.matching import known_array, require
from ....rewrites.rule import Context, rule
from ..codes import rounded
from ..fixed_point import fixed, round_away
from ..post_ops import beginning
from .operands import Codes, codes_of, example_codes, first_step, int32, result_of, running

_UNDER_HALF = np.nextafter(F32.type(0.5), F32.type(0))


def _transposed(x: Value) -> Value:
    return example_codes(nn.Transpose(x).out)


@rule(_transposed, (3, 4), exactness="exact", stage="lowering", target="tflite")
def quant_tflite_view(op: quant.Quantize, context: Context) -> Value:
    """Q(Reshape or Transpose(x)) -> the same view of Q(x), so that Q meets the op that it ends"""
    result_of(op, context)
    view = running(op.x, (nn.Reshaping, nn.Transpose), context)
    require(op.x.has_one_use(), "the view has other users")
    return view.replacing(x=op.replacing(x=view.x).out).out


def _requantized(x: Value) -> Value:
    return example_codes(rounded(x), 0.07)


@rule(_requantized, (3, 4), exactness="approximate", stage="lowering", target="tflite")
def quant_tflite_requantize(op: quant.Quantize, context: Context) -> Value:
    """Q(DQ(x)) -> a fixed-point rescale, as TFLite's QUANTIZE"""
    y = result_of(op, context)
    x = codes_of(op.x)
    if x.is_like(y):
        return x.value
    return fixed(x.value, x.scale / y.scale, y.type, context, (x.zero, y.zero))


def _sum(a: Value, b: Value) -> Value:
    return example_codes(nn.Add(rounded(a), rounded(b, 0.03)).out, 0.07)


@rule(_sum, (4, 3), (4, 3), exactness="approximate", stage="lowering", target="tflite")
def quant_tflite_add(op: quant.Quantize, context: Context) -> Value:
    """Q(DQ(a) + DQ(b)) -> both shifted up, rescaled, added and rescaled, as TFLite's ADD; - too"""
    y = result_of(op, context)
    add = running(op.x, (nn.Add, nn.Sub), context)
    a, b = codes_of(add.a), codes_of(add.b)
    headroom = 2**15 if I16 in (a.type, b.type) else 2**20
    total, step = _aligned(add, a, b, headroom, context)
    return y.rescaling(total, step / y.scale, context)


def _aligned(
    add: nn.Add | nn.Sub, a: Codes, b: Codes, headroom: int, context: Context
) -> tuple[Value, float]:
    """The sum or difference in int32, and what one unit of it stands for."""
    largest = max(a.scale, b.scale)

    def addend(x: Codes) -> Value:
        centred = first_step(add, x)
        if x.scale == largest and headroom > 1:  # Halving it loses nothing.
            return nn.Mul(centred, int32(headroom // 2)).out
        return fixed(nn.Mul(centred, int32(headroom)).out, x.scale / (2 * largest), I32, context)

    return add.with_operands([addend(a), addend(b)]).out, 2 * largest / headroom


def _product(a: Value, b: Value) -> Value:
    return example_codes(nn.Mul(rounded(a), rounded(b, 0.03)).out, 0.07)


@rule(_product, (4, 3), (4, 3), exactness="approximate", stage="lowering", target="tflite")
def quant_tflite_mul(op: quant.Quantize, context: Context) -> Value:
    """Q(DQ(a) * DQ(b)) -> a product in int32, rescaled, as TFLite's MUL"""
    y = result_of(op, context)
    mul = running(op.x, nn.Mul, context)
    a, b = codes_of(mul.a), codes_of(mul.b)
    require(a.type != I16 or b.type != I16 or a.zero == b.zero == 0, "it might overflow int32")
    product = nn.Mul(first_step(mul, a), first_step(mul, b)).out
    return y.rescaling(product, a.scale * b.scale / y.scale, context)


def _squared_difference(a: Value, b: Value) -> Value:
    difference = nn.Sub(rounded(a), rounded(b, 0.03)).out
    return example_codes(nn.Mul(difference, difference).out, 0.2)


@rule(
    _squared_difference, (4, 3), (4, 3), exactness="approximate", stage="lowering", target="tflite"
)
def quant_tflite_squared_difference(op: quant.Quantize, context: Context) -> Value:
    """Q((DQ(a) - DQ(b))²) -> the same in int32, as TFLite's SQUARED_DIFFERENCE"""
    y = result_of(op, context)
    square = running(op.x, (nn.Mul, nn.Pow), context)
    base, other = square.operands
    is_two = np.array_equal(nn.constant_value(other), 2)  # pyright: ignore[reportArgumentType]
    require(is_two if isinstance(square, nn.Pow) else other is base, "it is no square")
    sub = running(base, nn.Sub, context)
    a, b = codes_of(sub.a), codes_of(sub.b)
    is_wide = I16 in (a.type, b.type)
    require(not is_wide or a.zero == b.zero == 0, "it might overflow int32")
    difference, step = _aligned(sub, a, b, 1 if is_wide else 2**7, context)
    return y.rescaling(nn.Mul(difference, difference).out, step * step / y.scale, context)


def _larger(a: Value, b: Value) -> Value:
    return example_codes(nn.Max([rounded(a), rounded(b)]).out)


@rule(_larger, (4, 3), (4, 3), exactness="exact", stage="lowering", target="tflite")
def quant_tflite_extremum(op: quant.Quantize, context: Context) -> Value:
    """Q(Max(DQ(a), DQ(b))) -> Max(a, b), where all have one scale and zero point; Min likewise"""
    y = result_of(op, context)
    extremum = running(op.x, (nn.Max, nn.Min), context)
    operands = [codes_of(x) for x in extremum.operands]
    require(all(x.is_like(y) for x in operands), "it changes the scale or the zero point")
    return beginning([type(extremum)], extremum.with_operands([x.value for x in operands]).out)


def _leaky(x: Value) -> Value:
    return example_codes(nn.LeakyRelu(rounded(x), alpha=0.2).out, 0.03)


@rule(_leaky, (4, 3), exactness="approximate", stage="lowering", target="tflite")
def quant_tflite_slopes(op: quant.Quantize, context: Context) -> Value:
    """Q(LeakyRelu or PRelu(DQ(x))) -> a rescale for each side of zero, as in TFLite"""
    y = result_of(op, context)
    bent = running(op.x, (nn.LeakyRelu, nn.PRelu), context)
    x = codes_of(bent.x)
    centred = first_step(bent, x)
    above, below = (side([centred, int32(0)]).out for side in (nn.Max, nn.Min))
    if isinstance(bent, nn.PRelu):
        slope = codes_of(bent.slope)
        require(I16 not in (x.type, slope.type) or slope.type != x.type, "it might overflow int32")
        below = nn.Mul(below, slope.centred()).out
        steepness = slope.scale
    else:
        below = nn.Neg(below).out if bent.alpha < 0 else below
        steepness = abs(float(F32.type(bent.alpha)))
    above = fixed(above, x.scale / y.scale, I32, context)
    below = fixed(below, x.scale * steepness / y.scale, I32, context)
    return y.rescaling(nn.Add(above, below).out, 1, context)


def _magnitude(x: Value) -> Value:
    return example_codes(nn.Abs(rounded(x)).out, 0.03)


@rule(_magnitude, (4, 3), exactness="approximate", stage="lowering", target="tflite")
def quant_tflite_abs(op: quant.Quantize, context: Context) -> Value:
    """Q(Abs(DQ(x))) -> the same in int32, rescaled, as TFLite's ABS"""
    y = result_of(op, context)
    magnitude = running(op.x, nn.Abs, context)
    x = codes_of(magnitude.x)
    return y.rescaling(nn.Abs(first_step(magnitude, x)).out, x.scale / y.scale, context)


def _clamped(x: Value) -> Value:
    return example_codes(nn.Clip(rounded(x), nn.constant(-1.0), nn.constant(1.0)).out, 0.03)


@rule(_clamped, (4, 3), exactness="approximate", stage="lowering", target="tflite")
def quant_tflite_clamp(op: quant.Quantize, context: Context) -> Value:
    """Q(Relu or Clip(x)) -> Clip(Q(x)), between the codes that TFLite gives the bounds"""
    y = result_of(op, context)
    clamp = running(op.x, (nn.Relu, nn.Clip), context)
    bounds = np.array([0, np.inf] if isinstance(clamp, nn.Relu) else _bounds(clamp), F32)
    with np.errstate(over="ignore"):
        steps = round_away(bounds / F32.type(y.scale))
    low, high = (steps + y.zero).clip(*integer_range(y.type))
    codes = op.replacing(x=clamp.x).out
    if (low, high) == integer_range(y.type):
        return codes
    clipped = nn.Clip(codes, nn.constant(low, y.type), nn.constant(high, y.type)).out
    return beginning([type(clamp)], clipped)


def _bounds(clip: nn.Clip) -> list[float]:
    given = ((clip.min, -np.inf), (clip.max, np.inf))
    return [end if bound is None else known_array(bound, "a bound").item() for bound, end in given]


@rule(example_codes, (4, 3), exactness="approximate", stage="lowering", target="tflite")
def quant_tflite_quantize(op: quant.Quantize, context: Context) -> Value:
    """Q(x) of floats -> the same with ties rounded away from zero, as TFLite's QUANTIZE"""
    y = result_of(op, context)
    require(not context.target.quantized, "an NPU leaves this step to its host")
    require(dtype(op.x) == F32, "the values are not float32")
    if y.scale == 1 and isinstance(mul := op.x.owner, nn.Mul):
        is_whole = all(isinstance(x.owner, nn.Floor | nn.Sign) for x in mul.operands)
        require(not is_whole, "it has no ties")
    steps = nn.Div(op.x, nn.constant(y.scale, F32)).out
    whole = nn.Floor(nn.Add(nn.Abs(steps).out, nn.constant(_UNDER_HALF)).out).out
    signed = nn.Mul(whole, nn.Sign(steps).out).out
    return op.replacing(x=signed, scale=nn.constant(np.ones(extents(op.scale)), F32)).out
