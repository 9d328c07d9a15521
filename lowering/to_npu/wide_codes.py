"""For targets that have no floats: 16-bit codes, by the kernels for 8 bits."""

from functools import reduce
from itertools import product
from math import ceil, log2, prod
from typing import NamedTuple

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import nn, quant
from ...dialects.tensor_types import Value, dtype, extents
from ...kernels.arrays import F32, I8, I16, I32, integer_range
from ...rewrites.matching import producer, require
from ...rewrites.rule import Context, rule
from ...targets.routes import require_integer_kernel
from . import quantized
from .codes import rounded
from .fixed_point import (
    CODE_TYPES,
    WIDE_TYPES,
    fixed,
    is_wide,
    parameters,
    real_constant,
    require_integer_only,
)
from .support import reshaped, supported

_Product = nn.Conv | nn.MatMul | nn.Gemm
_Sum = nn.AveragePool | nn.GlobalAveragePool | nn.ReduceSum | nn.ReduceMean
_LARGEST_SUM = 2**29
"""That leaves room in int32 for a bias."""


class _Digit(NamedTuple):
    real: Value
    place: int


def _digits(value: Value) -> list[_Digit]:
    """Dequantized bytes that add up to `value`, once each is multiplied by its place."""
    if not is_wide(value):
        return [_Digit(value, 1)]
    source = producer(value, quant.Dequantize)
    _, zero = parameters(source)
    middle = integer_range(dtype(source.x))[0] + 2**15 + 128
    centred = nn.Sub(nn.cast(source.x, I32), nn.constant(middle, I32)).out
    # Not `fixed`: this has to round half up, however the target rounds.
    high = quant.FixedRescale(centred, nn.constant(2**22, I32), nn.constant(30, I8), to=I8).out
    rest = nn.Sub(centred, nn.Mul(nn.cast(high, I32), nn.constant(256, I32)).out).out
    low = quant.FixedRescale(rest, nn.constant(2**30, I32), nn.constant(30, I8), to=I8).out
    high_zero, low_zero = divmod(zero - middle + 128, 256)
    return [
        _Digit(quant.Dequantize(high, source.scale, nn.constant(high_zero, I8)).out, 256),
        _Digit(quant.Dequantize(low, source.scale, nn.constant(low_zero - 128, I8)).out, 1),
    ]


def _accumulator(op: _Product | _Sum, operands: list[Value], context: Context) -> quant.Dequantize:
    """`op` of these 8-bit operands, without its bias."""
    match op:
        case nn.Conv():
            narrow = op.replacing(x=operands[0], w=operands[1], bias=None)
            kernel_rule = quantized.quant_integer_conv
        case nn.Gemm():
            narrow = op.replacing(a=operands[0], b=operands[1], c=None)
            kernel_rule = quantized.quant_integer_matmul
        case nn.MatMul():
            narrow = op.with_operands(operands)
            kernel_rule = quantized.quant_integer_matmul
        case nn.AveragePool() | nn.GlobalAveragePool():
            narrow = op.with_operands(operands)
            kernel_rule = quantized.quant_integer_pool
        case _:
            narrow = op.replacing(x=operands[0])
            kernel_rule = quantized.quant_integer_reduce
    result = kernel_rule.rewrite(narrow, context)
    assert isinstance(result, SSAValue)
    return producer(result, quant.Dequantize)


def _terms(op: _Product | _Sum, accumulator: quant.Dequantize) -> float:
    """How many codes, or products of them, go into one sum. A weighted code counts as several."""
    match op:
        case nn.Conv():
            return prod(extents(op.w)[1:])
        case nn.MatMul() | nn.Gemm():
            return extents(op.a)[0 if isinstance(op, nn.Gemm) and op.transA else -1]
        case nn.ReduceSum():
            return prod(extents(op.x)) // prod(extents(op.out))
        case _:
            scale, _ = parameters(producer(op.x, quant.Dequantize))
            return scale / real_constant(accumulator.scale).item()


def _with_bias(op: _Product | _Sum, y: Value) -> Value:
    if isinstance(op, nn.Conv) and op.bias is not None:
        column = (extents(op.w)[0], *[1] * (len(extents(y)) - 2))
        return nn.Add(y, reshaped(nn.constant(real_constant(op.bias), F32), column)).out
    if isinstance(op, nn.Gemm) and op.c is not None:
        return nn.Add(y, nn.constant(real_constant(op.c) * op.beta, F32)).out
    return y


def _widely_rounded(x: Value) -> Value:
    grid = nn.constant(2e-4), nn.constant(300, I16)
    return quant.Dequantize(quant.Quantize(x, *grid).out, *grid).out


def _wide_matmul(x: Value) -> nn.NN:
    codes = nn.constant(np.arange(10).reshape(5, 2) * 20 - 90, I8)
    return nn.MatMul(_widely_rounded(x), quant.Dequantize(codes, nn.constant(0.01)).out)


@rule(_wide_matmul, (3, 5), exactness="approximate", stage="lowering", target="npu")
def quant_split_wide_codes(op: _Product | _Sum, context: Context) -> Value:
    """f(DQ(16-bit codes)) -> DQ(256 f(the high bytes) + f(the low bytes)), for a product or a sum

    Where int32 could not hold the total, its lowest bits are rounded off.
    """
    require_integer_only(context)
    factors = op.operands[: 2 if isinstance(op, _Product) else 1]
    require(any(map(is_wide, factors)), "no operand has 16-bit codes")
    supported(require_integer_kernel, op, context.target)
    choices = list(product(*map(_digits, factors)))
    sums = [_accumulator(op, [digit.real for digit in choice], context) for choice in choices]
    largest = abs(_terms(op, sums[0])) * prod(2**16 if is_wide(x) else 2**8 for x in factors)
    unit = 2 ** max(ceil(log2(largest / _LARGEST_SUM)), 0)
    parts = [
        fixed(partial.x, prod(digit.place for digit in choice) / unit, I32, context)
        for partial, choice in zip(sums, choices, strict=True)
    ]
    total = reduce(lambda a, b: nn.Add(a, b).out, parts)
    scale = nn.constant(real_constant(sums[0].scale) * unit, F32)
    return _with_bias(op, sums[0].replacing(x=total, scale=scale).out)


def _narrowed(x: Value) -> Value:
    return rounded(_widely_rounded(x))


@rule(_narrowed, (3, 4), exactness="approximate", stage="lowering", target="npu")
def quant_rescale_wide_codes(op: quant.Quantize, context: Context) -> Value:
    """Q(DQ(codes)), from or to 16 bits -> a fixed-point rescale"""
    require_integer_only(context)
    source = producer(op.x, quant.Dequantize)
    types = {dtype(source.x), op.code_type}
    require(types <= {*CODE_TYPES} and types & {*WIDE_TYPES}, "it is not from or to 16-bit codes")
    own, own_zero = parameters(source)
    scale, zero = parameters(op)
    require(scale > 0, "the scale is negative")
    if (dtype(source.x), own, own_zero) == (op.code_type, scale, zero):
        return source.x
    return fixed(source.x, own / scale, op.code_type, context, (own_zero, zero))
