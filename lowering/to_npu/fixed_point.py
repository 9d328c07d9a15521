"""For targets that have no floats: everything between two Quantizes in integer arithmetic."""

import numpy as np

from ...dialects import nn, quant
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import Value, dtype, extents
from ...kernels.arrays import F32, F64, I8, I32, U8, Array, DType, integer_range
from ...rewrites.evaluate import evaluate
from ...rewrites.matching import Miss, known_array, producer, require
from ...rewrites.rule import Context, rule
from ...targets.routes import require_integer_kernel
from .codes import rounded, unary_chain
from .support import constant_result, supported

_ADD_HEADROOM = 2**20
"""Addends are scaled up this far before they meet, as TensorFlow Lite does."""
_ONE_SLOPE = 2**15


def require_integer_only(context: Context) -> None:
    require(context.target.quantized, "the target computes in float too")


def fixed(
    x: Value, scale: Array | float, to: DType, context: Context, zeros: tuple[int, int] = (0, 0)
) -> Value:
    """`(x - zeros[0]) * scale + zeros[1]`, the scale as a 31-bit multiplier and a shift."""
    require(
        np.all((np.asarray(scale) >= 0) & (np.asarray(scale) < 2**28)), "no shift gives its scale"
    )
    fraction, exponent = np.frexp(np.asarray(scale, F64))
    shift = np.minimum(31 - exponent, 62)
    multiplier = np.minimum(np.rint(np.ldexp(fraction, exponent + shift)), 2**31 - 1)
    return quant.FixedRescale(
        x,
        nn.constant(multiplier, I32),
        nn.constant(shift, I8),
        to=to,
        input_zero_point=zeros[0],
        zero_point=zeros[1],
        double_round=context.target.rounding == "double",
    ).out


def parameters(op: quant.Linear) -> tuple[float, int]:
    require(op.is_per_tensor, "the parameters vary within the tensor")
    zero = 0 if op.zero_point is None else int(known_array(op.zero_point, "the zero point").item())
    return float(known_array(op.scale, "the scale").item()), zero


def real_constant(value: Value) -> Array:
    """The numbers of a constant, which may be dequantized."""
    known = constant_result(value)
    if known is None or not np.isfinite(known).all():
        raise Miss("an operand is not a finite constant")
    return known.astype(F64)


def _accumulator(x: Value) -> Value:
    return quant.Dequantize(nn.cast(nn.Mul(x, nn.constant(999.0)).out, I32), nn.constant(0.001)).out


def _rescaled(x: Value) -> nn.NN:
    return quant.Rescale(nn.cast(x, I32), nn.constant([0.3, 7.1, 20.2]), to=I8, zero_point=5)


@rule(_rescaled, (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_fixed_point_multiplier(op: quant.Rescale, context: Context) -> Value:
    """Rescale by a float -> by an integer multiplier and a shift, rounding as the target does"""
    require_integer_only(context)
    return fixed(
        op.x, known_array(op.multiplier, "the multiplier"), op.to, context, (0, op.zero_point)
    )


def _biased(x: Value) -> nn.NN:
    return nn.Add(_accumulator(x), nn.constant([0.5, -0.25, 2.0]))


@rule(_biased, (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_bias_int32(op: nn.Add, context: Context) -> Value:
    """DQ(an accumulator) + constant -> DQ(the accumulator + an int32 bias)"""
    require_integer_only(context)
    source = producer(op.a, quant.Dequantize, only_use=True)
    require(dtype(source.x) == I32 and source.zero_point is None, "it is not an accumulator")
    require(extents(op.out) == extents(op.a), "the bias broadcasts the accumulator")
    bias, step = constant_result(op.b), constant_result(source.spread(source.scale))
    if bias is None or step is None:
        raise Miss("the bias or the scale is not a constant")
    with np.errstate(all="ignore"):
        steps = np.rint(bias.astype(F64) / step)
    require((np.abs(steps) < 2**30).all(), "the bias does not fit int32 beside the sum")
    return source.replacing(x=nn.Add(source.x, nn.constant(steps, I32)).out).out


def _clamped(x: Value) -> Value:
    return rounded(nn.Clip(_accumulator(x), nn.constant(-1.0), nn.constant(1.0)).out)


@rule(_clamped, (4, 3), exactness="exact", stage="lowering", target="npu")
def quant_integer_clamp(op: quant.Quantize, context: Context) -> Value:
    """Q(Relu or Clip(x)) -> Clip(Q(x)), between the codes of the bounds"""
    require_integer_only(context)
    clamp = producer(op.x, (nn.Relu, nn.Clip), only_use=True)
    require(parameters(op)[0] > 0 and op.code_type.kind in "iu", "quantizing reverses the order")
    for bound in clamp.operands[1:]:
        known_array(bound, "a bound")
    extremes = np.array([-np.inf, np.inf], dtype(clamp.x)).reshape(
        *[1] * (len(extents(op.x)) - 1), 2
    )
    low, high = evaluate([op.out], {clamp.x: extremes})[0].flat
    codes = op.replacing(x=clamp.x).out
    whole = (low, high) == integer_range(op.code_type)
    return codes if whole else nn.Clip(codes, nn.constant(low), nn.constant(high)).out


def _sum(a: Value, b: Value) -> Value:
    return rounded(nn.Add(rounded(a), rounded(b, 0.03)).out, 0.07)


@rule(_sum, (4, 3), (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_integer_elementwise(op: quant.Quantize, context: Context) -> Value:
    """Q(DQ(a) + DQ(b)) -> both brought to one scale in int32, added and rescaled; -, * and more"""
    require_integer_only(context)
    binary = producer(op.x, (nn.Add, nn.Sub, nn.Mul, nn.Max, nn.Min))
    sources = [producer(operand, quant.Dequantize) for operand in binary.operands]
    types = {op.code_type, *(dtype(source.x) for source in sources)}
    require(types <= {I8, U8}, "the codes are not 8-bit")
    supported(require_integer_kernel, binary, context.target)
    (scale, zero), (scales, zeros) = parameters(op), zip(*map(parameters, sources), strict=True)
    if isinstance(binary, nn.Mul):
        gains, step = (1.0, 1.0), scales[0] * scales[1]
    else:
        step = 2 * max(scales) / _ADD_HEADROOM
        gains = [own / step for own in scales]
    wide = [
        fixed(s.x, gain, I32, context, (z, 0))
        for s, gain, z in zip(sources, gains, zeros, strict=True)
    ]
    return fixed(binary.with_operands(wide).out, step / scale, op.code_type, context, (0, zero))


def _prelu(x: Value) -> Value:
    return rounded(nn.PRelu(rounded(x), nn.constant([0.25, -0.5, 2.0])).out, 0.07)


@rule(_prelu, (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_integer_prelu(op: quant.Quantize, context: Context) -> Value:
    """Q(PRelu(DQ(x), slope)) -> max(x, 0) + min(x, 0) * slope in int32, rescaled"""
    require_integer_only(context)
    prelu = producer(op.x, nn.PRelu)
    source, slope = producer(prelu.x, quant.Dequantize), real_constant(prelu.slope)
    require({op.code_type, dtype(source.x)} <= {I8, U8}, "the codes are not 8-bit")
    supported(require_integer_kernel, prelu, context.target)
    (scale, zero), (own, own_zero) = parameters(op), parameters(source)
    require(np.abs(slope).max() < 2**7, "the slope is too steep")
    x, origin = fixed(source.x, 1, I32, context, (own_zero, 0)), nn.constant(0, I32)
    above = nn.Mul(nn.Max([x, origin]).out, nn.constant(_ONE_SLOPE, I32)).out
    below = nn.Mul(nn.Min([x, origin]).out, nn.constant(np.rint(slope * _ONE_SLOPE), I32)).out
    return fixed(
        nn.Add(above, below).out, own / _ONE_SLOPE / scale, op.code_type, context, (0, zero)
    )


def _silu(x: Value) -> Value:
    y = _accumulator(x)
    silu = nn.Mul(y, nn.Sigmoid(y).out).out
    return quant.Quantize(silu, nn.constant(0.05), nn.constant(-100, I8)).out


@rule(_silu, (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_activation_range(op: quant.Quantize, context: Context) -> Value:
    """Q(f(DQ(an accumulator))) -> a Rescale to 8 bits, and a table

    The table covers the inputs outside which the result no longer changes.
    """
    require_integer_only(context)
    require(op.code_type in (I8, U8) and extents(op.x), "the result is not 8-bit")
    real, _ = unary_chain(op, _is_accumulator)
    require(real is not op.x and extents(real) == extents(op.x), "there is no activation")

    def codes_at(points: Array) -> Array:
        row = points.astype(dtype(real)).reshape(*[1] * (len(extents(real)) - 1), -1)
        return evaluate([op.out], {real: row})[0].reshape(-1)

    magnitudes = np.geomspace(1e-6, 1e6, 8192)
    points = np.concatenate([-magnitudes[::-1], magnitudes])
    changes = np.flatnonzero(np.diff(codes_at(points).astype(I32)))
    require(
        changes.size and changes[0] > 0 and changes[-1] + 2 < points.size, "it never levels off"
    )
    low, high = min(points[changes[0]], 0), max(points[changes[-1] + 1], 0)
    step = F32.type((high - low) / 254)
    zero = -128 + int(np.ceil(-low / step))
    table = codes_at((np.arange(256, dtype=U8).view(I8).astype(F32) - zero) * step)
    index = quant.Quantize(real, nn.constant(step), nn.constant(zero, I8)).out
    return quant.Table(index, TensorData.of(table)).out


def _is_accumulator(value: Value) -> bool:
    return isinstance(source := value.owner, quant.Dequantize) and dtype(source.x) == I32
