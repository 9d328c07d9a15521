"""For targets that have no floats: what is done to an int32 sum on its way to codes."""

import numpy as np

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype, exact_shape
from ...kernels.arrays import F32, F64, I8, I32, integer_range
from ...rewrites.evaluate import evaluate
from ...rewrites.matching import Miss, known_array, producer, require
from ...rewrites.rule import Context, rule
from ...targets.routes import require_integer_kernel
from .codes import rounded
from .fixed_point import (
    example_accumulator,
    fixed,
    is_accumulator,
    parameters,
    real_constant,
    require_integer_only,
)
from .post_ops import beginning
from .support import constant_result, supported


def _rescaled(x: Value) -> nn.NN:
    return quant.Rescale(nn.cast(x, I32), nn.constant([0.3, 7.1, 20.2]), to=I8, zero_point=5)


@rule(_rescaled, (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_fixed_point_multiplier(op: quant.Rescale, context: Context) -> Value:
    """Rescale by a float -> by an integer multiplier and a shift, rounding as the target does"""
    require_integer_only(context)
    x, multiplier = op.x, known_array(op.multiplier, "the multiplier")
    if multiplier.max() >= 0.5 and dtype(x) == I32 and op.to.itemsize <= 2:
        # TOSA leaves a result beyond 30 bits undefined, even though it would saturate.
        reach = np.minimum(np.ceil(2**17 / np.maximum(multiplier.astype(F64), 1e-9)), 2**31 - 1)
        x = nn.Min([nn.Max([x, nn.constant(-reach, I32)]).out, nn.constant(reach, I32)]).out
    return fixed(x, multiplier, op.to, context, (0, op.zero_point))


def _biased(x: Value) -> nn.NN:
    return nn.Add(example_accumulator(x), nn.constant([0.5, -0.25, 2.0]))


@rule(_biased, (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_bias_int32(op: nn.Add | nn.Sub, context: Context) -> Value:
    """DQ(an accumulator) + constant -> DQ(the accumulator + an int32 bias)"""
    require_integer_only(context)
    source = producer(op.a, quant.Dequantize, only_use=True)
    require(is_accumulator(op.a), "it is not an accumulator")
    require(exact_shape(op.out) == exact_shape(op.a), "the bias broadcasts the accumulator")
    bias, step = constant_result(op.b), constant_result(source.spread(source.scale))
    if bias is None or step is None:
        raise Miss("the bias or the scale is not a constant")
    with np.errstate(all="ignore"):
        steps = np.rint(bias.astype(F64) / step)
    require((np.abs(steps) < 2**30).all(), "the bias does not fit int32 beside the sum")
    return source.replacing(x=op.with_operands([source.x, nn.constant(steps, I32)]).out).out


def _weighted(x: Value) -> nn.NN:
    return nn.Mul(example_accumulator(x), nn.constant([0.5, -0.25, 0.0]))


@rule(_weighted, (4, 3), stage="lowering", target="npu")
def quant_channel_scale(op: nn.Mul, context: Context) -> Value:
    """DQ(an accumulator) * constant -> DQ(the accumulator * the signs), with other scales"""
    require_integer_only(context)
    source = producer(op.a, quant.Dequantize, only_use=True)
    require(is_accumulator(op.a), "it is not an accumulator")
    require(exact_shape(op.out) == exact_shape(op.a), "the factor broadcasts the accumulator")
    step = real_constant(source.spread(source.scale))
    scale = step * real_constant(op.b)
    varying = [axis - scale.ndim for axis, extent in enumerate(scale.shape) if extent > 1]
    require(len(varying) <= 1, "the scale would vary along several axes")
    x = source.x if (scale > 0).all() else nn.Mul(source.x, nn.constant(np.sign(scale), I32)).out
    magnitudes = nn.constant(np.abs(np.where(scale, scale, step)).reshape(-1), F32)
    return quant.Dequantize(x, magnitudes, axis=varying[0] if varying else 0).out


def _clamped(x: Value) -> Value:
    return rounded(nn.Clip(example_accumulator(x), nn.constant(-1.0), nn.constant(1.0)).out)


@rule(_clamped, (4, 3), exactness="exact", stage="lowering", target="npu")
def quant_integer_clamp(op: quant.Quantize, context: Context) -> Value:
    """Q(Relu or Clip(x)) -> Clip(Q(x)), between the codes of the bounds"""
    require_integer_only(context)
    clamp = producer(op.x, (nn.Relu, nn.Clip), only_use=True)
    require(parameters(op)[0] > 0 and op.code_type.kind in "iu", "quantizing reverses the order")
    supported(require_integer_kernel, clamp, context.target)
    for bound in clamp.operands[1:]:
        known_array(bound, "a bound")
    extremes = np.array([-np.inf, np.inf], dtype(clamp.x)).reshape(
        *[1] * (len(exact_shape(op.x)) - 1), 2
    )
    low, high = evaluate([op.out], {clamp.x: extremes})[0].flat
    codes = op.replacing(x=clamp.x).out
    if (low, high) == integer_range(op.code_type):
        return codes
    return beginning([type(clamp)], nn.Clip(codes, nn.constant(low), nn.constant(high)).out)
