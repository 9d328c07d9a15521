"""For targets with an accumulator of 48 bits: products of int16 codes and constant bytes.

Such a sum never leaves its kernel, whose epilogue starts by rescaling it.
"""

import numpy as np

from ...dialects import nn, npu, quant
from ...dialects.tensor_types import Value, dtype, exact_shape
from ...kernels.arrays import F32, F64, I8, I16, I32, I64, Array, DType
from ...rewrites.matching import producer, require
from ...rewrites.rule import Context, rule
from ...targets.routes import conv_route, matmul_route, require_integer_kernel
from .fixed_point import multiplier_and_shift, parameters, real_constant, require_integer_only
from .images import conv_kernel
from .quantized import constant_weights
from .support import constant_result, supported

_Product = nn.Conv | nn.MatMul | nn.Gemm
_MULTIPLIER_BITS = 15
_LARGEST_BIAS = 2**39
_LARGEST_WEIGHT_SUM = 127 * 2**16
"""Both are the Ethos-U55's, and keep a sum well within 48 bits."""
_LARGEST_RESULT = 2**29
"""That leaves room in int32 for a later bias."""


def _with_bias(op: _Product, channels: int) -> tuple[Value, Array]:
    """The result of `op` or of the Add that gives a MatMul its bias, and that bias."""
    result, bias = op.out, np.zeros(())
    if len(op.operands) > 2:
        bias = real_constant(op.operands[2]) * (op.beta if isinstance(op, nn.Gemm) else 1)
    elif isinstance(op, nn.MatMul) and isinstance(add := op.out.get_user_of_unique_use(), nn.Add):
        addend = constant_result(add.b)
        if addend is not None and addend.shape == (channels,):
            result, bias = add.out, addend.astype(F64)
    require(np.atleast_1d(bias).shape[-1] == bias.size, "the bias varies within a channel")
    return result, np.broadcast_to(bias.reshape(-1), channels)


def _next_rounding(value: Value) -> quant.Quantize | None:
    """The Quantize that is all that reads `value`, unless through a clamp."""
    user = value.get_user_of_unique_use()
    if isinstance(user, nn.Relu | nn.Clip) and user.x is value:
        user = user.out.get_user_of_unique_use()
    if not isinstance(user, quant.Quantize) or not user.is_per_tensor:
        return None
    scale, zero = parameters(user)
    return (
        user if scale > 0 and (user.code_type == I8 or (user.code_type, zero) == (I16, 0)) else None
    )


def _kernel(op: _Product, x: Value, w: Value, epilogue: npu.Epilogue, context: Context) -> Value:
    if isinstance(op, nn.Conv):
        route = supported(conv_route, op, w, context.target, context.disabled)
        return conv_kernel(op, x, w, route, epilogue)
    route = supported(matmul_route, op, context.disabled)
    return npu.MatMul(x, w, route=route, **epilogue.finish()).out


def _wide_matmul(x: Value) -> nn.NN:
    grid = nn.constant(2e-4), nn.constant(0, I16)
    x = quant.Dequantize(quant.Quantize(x, *grid).out, *grid).out
    codes = nn.constant(np.arange(10).reshape(5, 2) * 20 - 90, I8)
    return nn.MatMul(x, quant.Dequantize(codes, nn.constant(0.01)).out)


@rule(_wide_matmul, (3, 5), exactness="approximate", stage="lowering", target="ethos-u55")
def quant_wide_product(op: _Product, context: Context) -> dict[Value, Value]:
    """Conv(DQ(int16 codes), DQ(w)) -> DQ(a sum of 48 bits, rescaled); MatMul and Gemm likewise

    It is rescaled to the codes that it is next rounded to, or else to an int32 accumulator.
    """
    require_integer_only(context)
    require(context.target.wide_accumulator, "the target adds up in 32 bits")
    source = producer(op.operands[0], quant.Dequantize)
    own, own_zero = parameters(source)
    require((dtype(source.x), own_zero) == (I16, 0), "the codes are not symmetric int16")
    supported(require_integer_kernel, op, context.target)
    is_conv, gemm = isinstance(op, nn.Conv), op if isinstance(op, nn.Gemm) else None
    require(len(exact_shape(source.x)) > 1 and not (gemm and gemm.transA), "it has no rows")
    require(is_conv or len(exact_shape(op.operands[1])) == 2, "the weights are not one matrix")

    axis = 0 if is_conv or (gemm and gemm.transB) else 1
    weights, scales = constant_weights(op.operands[1], axis)
    magnitudes = np.abs(np.moveaxis(weights, axis, 0).astype(I64)).reshape(len(scales), -1).sum(1)
    require(magnitudes.max() <= _LARGEST_WEIGHT_SUM, "the sum might overflow 48 bits")
    step = own * scales * (gemm.alpha if gemm else 1)
    require((step > 0).all(), "a scale is not positive")
    result, bias = _with_bias(op, len(scales))
    bias = np.rint(bias / step)
    require((np.abs(bias) < _LARGEST_BIAS).all(), "the bias does not fit 40 bits")
    largest = (magnitudes * 2**15 + np.abs(bias)) * step

    def kernel(scale: Array | float, to: DType, zero: int) -> Value:
        epilogue = npu.Epilogue(I64)
        epilogue.then(nn.Add, nn.constant(bias, I64))
        multiplier, shift = multiplier_and_shift(step / scale, _MULTIPLIER_BITS)
        epilogue.then(quant.FixedRescale, multiplier, shift, to=to, zero_point=zero)
        w = nn.constant(weights.T if gemm and gemm.transB else weights)
        return _kernel(op, source.x, w, epilogue, context)

    if rounding := _next_rounding(result):
        scale, zero = parameters(rounding)
        if largest.max() / scale < _LARGEST_RESULT and step.max() <= scale:
            codes = kernel(scale, rounding.code_type, zero)
            return {result: quant.Dequantize(codes, *rounding.operands[1:]).out}
    # By a power of two, for which so short a multiplier is exact.
    unit = step * 2 ** np.ceil(np.log2(np.maximum(largest / step / _LARGEST_RESULT, 1)))
    total = kernel(unit, I32, 0)
    return {result: quant.Dequantize(total, nn.constant(unit, F32), axis=1 if is_conv else -1).out}
