"""Convolutions and matrix products."""

from dataclasses import replace
from functools import partial

import numpy as np
from xdsl.ir import SSAValue

from ....dialects import nn, npu, quant
from ....dialects.tensor_types import Value, dtype, exact_shape
from ....kernels.arrays import I8, I16, I32, I64, Array
from ....rewrites.matching import Miss, producer, require
from ....rewrites.rule import Context, rule
from ....targets.routes import conv_route, matmul_route
from ..codes import rounded
from ..fitting import quant_convtranspose_to_conv
from ..fixed_point import multiplier_and_shift, real_constant
from ..images import conv_kernel
from ..quantized import Factor, factor_of, longest_sum
from ..support import constant_result, supported, transposed
from .operands import Codes, codes_of, example_codes, result_of, running


def _weights(*shape: int) -> Value:
    codes = np.arange(np.prod(shape)).reshape(shape) * 37 % 255 - 127
    return quant.Dequantize(nn.constant(codes, I8), nn.constant(0.001)).out


def _convolved(x: Value) -> Value:
    return example_codes(nn.Conv(rounded(x), _weights(2, 3, 3, 3), nn.constant([0.5, -1.0])).out)


@rule(_convolved, (1, 3, 5, 5), exactness="approximate", stage="lowering", target="tflite")
def quant_tflite_conv(op: quant.Quantize, context: Context) -> Value:
    """Q(Conv(DQ(x), DQ(w))) -> one kernel from codes to codes, as TFLite's CONV_2D"""
    y = result_of(op, context)
    conv = running(op.x, nn.Conv, context)
    x = codes_of(conv.x)
    w = factor_of(conv.w, "the weights", channel_axis=0)
    weights = w.centred()
    route = supported(conv_route, conv, weights, context.target, context.disabled)
    _require_room(x, weights, axis=0)
    epilogue = _epilogue(x, _step(x, w), conv.bias, y, context)
    return conv_kernel(conv, x.value, weights, route, epilogue, _zero_point(x))


def _spread(x: Value) -> Value:
    return example_codes(nn.ConvTranspose(rounded(x), _weights(3, 2, 3, 3), strides=(2, 2)).out)


@rule(_spread, (1, 3, 2, 2), stage="lowering", target="tflite")
def quant_tflite_transposed_conv(op: quant.Quantize, context: Context) -> Value:
    """Q(ConvTranspose(DQ(x), DQ(w))) -> Q(a Conv of x with zeros between its cells)"""
    result_of(op, context)
    conv = producer(op.x, nn.ConvTranspose, only_use=True)
    codes_of(conv.x)
    lacking = replace(context.target.without(nn.ConvTranspose), quantized=True)
    real = quant_convtranspose_to_conv.rewrite(conv, replace(context, target=lacking))
    assert isinstance(real, SSAValue)
    return op.replacing(x=real).out


def _multiplied(x: Value) -> Value:
    return example_codes(nn.MatMul(rounded(x), _weights(5, 2)).out)


@rule(_multiplied, (3, 5), exactness="approximate", stage="lowering", target="tflite")
def quant_tflite_matmul(op: quant.Quantize, context: Context) -> Value:
    """Q(MatMul(DQ(a), DQ(b)) + bias) -> one kernel, as TFLite's FULLY_CONNECTED; Gemm likewise"""
    y = result_of(op, context)
    real, bias = op.x, None
    if isinstance(add := real.owner, nn.Add):
        real, bias = add.a, add.b
    product = running(real, (nn.MatMul, nn.Gemm), context)
    require(exact_shape(real) == exact_shape(op.x), "the bias broadcasts the product")
    require(all(len(exact_shape(v)) > 1 for v in (product.a, product.b)), "an operand is a vector")
    gemm = product if isinstance(product, nn.Gemm) else None
    if gemm:
        require(gemm.alpha == gemm.beta == 1, "alpha or beta scales it")
        require(bias is None or gemm.c is None, "it has two biases")
        bias = bias or gemm.c
    x = codes_of(product.a)
    last = len(exact_shape(product.b)) - 1
    axis = 0 if gemm and gemm.transB else last
    w = factor_of(product.b, "the weights", axis, wide=x.type == I16)
    a = transposed(x.value, (1, 0)) if gemm and gemm.transA else x.value
    b = transposed(w.centred(), (1, 0)) if gemm and gemm.transB else w.centred()
    route = supported(matmul_route, product, context.disabled)
    if x.type == I16 and dtype(b) != I8:  # No kernel adds up their products in 64 bits.
        require(w.zero_point is None and not context.target.quantized, "both factors are wide")
        a, b = nn.cast(a, I64), nn.cast(b, I64)
    _require_room(x, b, axis=last)
    epilogue = _epilogue(x, _step(x, w), bias, y, context)
    return npu.MatMul(a, b, _zero_point(x), route=route, **epilogue.finish()).out


def _zero_point(x: Codes) -> Value | None:
    return nn.constant(x.zero, x.type) if x.zero else None


def _require_room(x: Codes, weights: Value, axis: int) -> None:
    """The accumulator must hold the sum for each channel along `axis`."""
    if x.type == I16:
        require(x.zero == 0 and dtype(weights) != I16, "16-bit codes need zero points of 0")
        return
    known = constant_result(weights)
    if known is None:
        require(axis > 0, "the filters are not constant")
        largest = longest_sum(transposed(weights, (*range(axis - 1), axis, axis - 1))) * 255
    else:
        channels = np.moveaxis(known, axis, 0).reshape(known.shape[axis], -1)
        largest = np.abs(channels, dtype=I16).sum(axis=1, dtype=I64).max()
    require(largest * 255 < 2**31, "the sum might overflow int32")


def _step(x: Codes, w: Factor) -> Array:
    """What one unit of the sum stands for."""
    if w.scale is None:
        raise Miss("the weights have no scale")
    step = x.scale * real_constant(w.scale)
    require((step > 0).all(), "a scale is not positive")
    return step


def _epilogue(
    x: Codes, step: Array, bias: Value | None, y: Codes, context: Context
) -> npu.Epilogue:
    accumulator = I64 if x.type == I16 else I32
    require(accumulator == I32 or context.target.wide_accumulator, "the target adds up in 32 bits")
    epilogue = npu.Epilogue(accumulator)
    if bias is not None:
        steps = _bias_steps(bias, step)
        require(np.abs(steps).max() < 2 ** (47 if x.type == I16 else 31), "the bias is too large")
        epilogue.then(nn.Add, nn.constant(steps, accumulator))
    rescale = partial(epilogue.then, quant.FixedRescale, to=y.type, zero_point=y.zero)
    if accumulator == I64:
        rescale(*multiplier_and_shift(step / y.scale, 15))
    else:
        twice = context.target.rounding == "double"
        rescale(*multiplier_and_shift(step / y.scale, 31), double_round=twice)
    return epilogue


def _bias_steps(bias: Value, step: Array) -> Array:
    """Its own codes, if it has them: float32 would lose the last bits of a large one."""
    source = bias.owner
    if isinstance(source, quant.Dequantize) and quant.is_zero(source.zero_point):
        own = real_constant(source.spread(source.scale))
        if not source.block_size and np.allclose(own, step, rtol=1e-6, atol=0):
            return real_constant(source.x)
    return np.rint(real_constant(bias) / step)
