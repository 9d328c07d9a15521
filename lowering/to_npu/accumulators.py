"""For targets that have no floats: what is done to an int32 sum on its way to codes."""

import numpy as np

from ...dialects import nn, npu, quant
from ...dialects.tensor_types import Value, dtype, exact_shape
from ...kernels.arrays import F32, F64, I8, I32, Array, integer_range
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

_LARGEST_BIAS = 2**30


def _rescaled(x: Value) -> nn.NN:
    return quant.Rescale(nn.cast(x, I32), nn.constant([0.3, 7.1, 20.2]), to=I8, zero_point=5)


@rule(_rescaled, (4, 3), exactness="approximate", stage="lowering", target="npu")
def quant_fixed_point_multiplier(op: quant.Rescale, context: Context) -> Value:
    """Rescale by a float -> by an integer multiplier and a shift, rounding as the target does"""
    require_integer_only(context)
    x, multiplier = op.x, known_array(op.multiplier, "the multiplier")
    narrows = dtype(x) == I32 and op.to.itemsize <= 2
    if narrows and multiplier.max() >= 0.5 and (_largest_sums(x) * multiplier).max() >= 2**29:
        # TOSA leaves a result beyond 30 bits undefined, even though it would saturate.
        reach = np.minimum(np.ceil(2**17 / np.maximum(multiplier.astype(F64), 1e-9)), 2**31 - 1)
        x = nn.Min([nn.Max([x, nn.constant(-reach, I32)]).out, nn.constant(reach, I32)]).out
    return fixed(x, multiplier, op.to, context, (0, op.zero_point))


def _largest_sums(x: Value) -> Array:
    """The most that each channel of the accumulator `x` can be, which broadcasts against it."""
    kernel = x.owner
    if isinstance(kernel, nn.Transpose):
        order = kernel.order(len(exact_shape(x)))
        return np.array(_largest_sums(kernel.x), ndmin=len(order)).transpose(order)
    anything = np.array(2.0**31)
    if not isinstance(kernel, npu.Product) or dtype(kernel.operands[0]).itemsize > 1:
        return anything
    w, bias = constant_result(kernel.operands[1]), _bias(kernel)
    if w is None or bias is None:
        return anything
    return np.abs(w.astype(F64)).reshape(-1, w.shape[-1]).sum(axis=0) * 255 + np.abs(bias)


def _bias(kernel: npu.Kernel) -> Array | None:
    """The constant that its epilogue adds, if it does no more than that."""
    add = kernel.yielded.owner
    if kernel.yielded is kernel.epilogue.block.args[0]:
        return np.zeros(())
    if not isinstance(add, nn.Add) or (add.a, add.b) != kernel.epilogue.block.args:
        return None
    return constant_result(kernel.extras[0])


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
    require(np.isfinite(steps).all(), "the bias does not fit int32 beside the sum")
    if np.abs(steps).max() >= _LARGEST_BIAS:  # Beside such a bias, the sum's last bits are noise.
        coarser = np.maximum(np.abs(steps) * 2 / _LARGEST_BIAS, 1)
        source = _accumulator(fixed(source.x, 1 / coarser, I32, context), step * coarser)
        steps = np.rint(steps / coarser)
    return source.replacing(x=op.with_operands([source.x, nn.constant(steps, I32)]).out).out


def _accumulator(x: Value, scale: Array) -> quant.Dequantize:
    """`x` times a `scale` that broadcasts against it."""
    varying = [axis - scale.ndim for axis, extent in enumerate(scale.shape) if extent > 1]
    require(len(varying) <= 1, "the scale would vary along several axes")
    return quant.Dequantize(
        x, nn.constant(scale.reshape(-1), F32), axis=varying[0] if varying else 0
    )


def _weighted(x: Value) -> nn.NN:
    return nn.Mul(example_accumulator(x), nn.constant([0.5, -0.25, 0.0]))


@rule(_weighted, (4, 3), stage="lowering", target="npu")
def quant_channel_scale(op: nn.Mul | nn.Div, context: Context) -> Value:
    """DQ(an accumulator) * constant -> DQ(the accumulator * the signs), with other scales; / too"""
    require_integer_only(context)
    source = producer(op.a, quant.Dequantize, only_use=True)
    require(is_accumulator(op.a), "it is not an accumulator")
    require(exact_shape(op.out) == exact_shape(op.a), "the factor broadcasts the accumulator")
    step = real_constant(source.spread(source.scale))
    factor = real_constant(op.b)
    require(isinstance(op, nn.Mul) or factor.all(), "it divides by zero")
    scale = step * factor if isinstance(op, nn.Mul) else step / factor
    x = source.x if (scale > 0).all() else nn.Mul(source.x, nn.constant(np.sign(scale), I32)).out
    return _accumulator(x, np.abs(np.where(scale, scale, step))).out


def _normalized(x: Value) -> nn.NN:
    gains = nn.constant(np.reshape([0.5, -0.25, 0.0], (3, 1, 1, 1)), F32)
    return nn.Conv(example_accumulator(x), gains, nn.constant([1.0, 0.5, -2.0]), group=3)


@rule(_normalized, (1, 3, 2, 2), stage="lowering", target="npu")
def quant_channel_affine(op: nn.Conv, context: Context) -> Value:
    """A depthwise 1x1 Conv of DQ(an accumulator) -> a Mul and an Add, which join its rescale

    That is what the optimizer makes of a BatchNorm after quantized weights.
    """
    require_integer_only(context)
    require(is_accumulator(op.x), "it is not an accumulator")
    gains = real_constant(op.w)
    is_pointwise = gains.size == op.group and exact_shape(op.out) == exact_shape(op.x)
    unpadded = op.window is not None and not any(op.window.pads)
    require(is_pointwise and unpadded, "it does more than scale each channel")
    column = (-1, *[1] * (gains.ndim - 2))
    y = nn.Mul(op.x, nn.constant(gains.reshape(column), F32)).out
    if op.bias is None:
        return y
    return nn.Add(y, nn.constant(real_constant(op.bias).reshape(column), F32)).out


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
