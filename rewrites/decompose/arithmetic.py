"""Spelling out elementwise ops, means and Gemm in plain arithmetic."""

from collections.abc import Sequence
from math import prod

import numpy as np

from ...dialects import nn
from ...dialects.nn.extents import reshape
from ...dialects.tensor_types import Value, dtype, rank
from ...kernels.arrays import arithmetic_type
from ..example_targets import lacking
from ..examples import positive, rand
from ..fuse.affine import Channels, normalization_of
from ..legality import require_absent, require_float, require_refused, runnable, static_extents
from ..matching import Miss, known_array, known_rank, require
from ..representable import factor_like
from ..rule import Context, rule
from .composites import expanded


def _times(x: Value, factor: float) -> Value:
    return x if factor == 1 else nn.Mul(x, factor_like(x, factor)).out


@rule(nn.HardSwish, (3, 4), target=lacking(nn.HardSwish, nn.HardSigmoid))
def decompose_hardswish(op: nn.HardSwish | nn.HardSigmoid, context: Context) -> Sequence[Value]:
    """HardSwish(x) -> x * HardSigmoid(x), and HardSigmoid(x) -> Clip(alpha * x + beta, 0, 1)"""
    if isinstance(op, nn.HardSwish):
        return expanded(op, context)
    require_absent(op, context)
    beta, low, high = (nn.constant_like(op.x, value) for value in (op.beta, 0, 1))
    return runnable(nn.Clip(nn.Add(_times(op.x, op.alpha), beta).out, low, high), context).results


@rule(nn.LeakyRelu, (3, 4), target=lacking(nn.LeakyRelu, nn.PRelu))
def decompose_leaky_relu(op: nn.LeakyRelu | nn.PRelu, context: Context) -> Value:
    """LeakyRelu(x) or PRelu(x) -> Max(x, 0) + slope * Min(x, 0)"""
    require_absent(op, context)
    slope = op.slope if isinstance(op, nn.PRelu) else factor_like(op.x, op.alpha)
    require(np.isfinite(known_array(slope, "the slope")).all(), "the slope is not finite")
    zero = nn.constant_like(op.x, 0)
    above, below = (runnable(kind([op.x, zero]), context).out for kind in (nn.Max, nn.Min))
    return nn.Add(above, nn.Mul(below, slope).out).out


@rule(nn.Div, (3, 4), (4,), target=lacking(nn.Div))
def decompose_div(op: nn.Div, context: Context) -> Value:
    """x / y -> x * Reciprocal(y)"""
    require_refused(op, context)
    require_float(op.out)
    require(nn.constant_value(op.b) is None, "the divisor is a constant")
    inverse = runnable(nn.Reciprocal(op.b), context).out
    return runnable(nn.Mul(op.a, inverse), context).out


def lone_batchnorm(x: Value) -> nn.NN:
    return nn.BatchNorm(x, rand(3), rand(3), rand(3), positive(3))


def batchnorm_terms(op: nn.BatchNorm) -> tuple[Value, Value]:
    """The vectors that `op` multiplies the channels by and then adds to them."""
    channels = Channels(known_array(op.scale, "a statistic").size, 1, known_rank(op.x))
    affine = normalization_of(op, channels)
    scale = affine.fold_weights(nn.constant_like(op.x, np.ones(channels.count)), 0)
    shift = affine.fold_bias(None, op.x)
    assert shift is not None
    return scale, shift


@rule(lone_batchnorm, (2, 3, 4), target=lacking(nn.BatchNorm))
def decompose_batchnorm(op: nn.BatchNorm, context: Context) -> Value:
    """BatchNorm(x) -> x * a + b"""
    require_absent(op, context)
    column = (-1, *[1] * (known_rank(op.x) - 2))
    scale, shift = (reshape(term, *column) for term in batchnorm_terms(op))
    return nn.Add(nn.Mul(op.x, scale).out, shift).out


def _spatial_mean(x: Value) -> nn.NN:
    return nn.ReduceMean(x, nn.ints([1, -1]), keepdims=False)


@rule(_spatial_mean, (2, 3, 4), target=lacking(nn.ReduceMean))
def decompose_mean(op: nn.ReduceMean, context: Context) -> Value:
    """ReduceMean(x) -> ReduceSum along one axis after the other, times 1 / n"""
    require_absent(op, context)
    require_float(op.x)
    require(arithmetic_type(dtype(op.x)) == dtype(op.x), "the sum could overflow so narrow a type")
    if (axes := op.reduced_axes) is None:
        raise Miss("the axes are not known")
    count = prod(static_extents(op.x, slice(i, i + 1), "a reduced axis")[0] for i in axes)
    total = op.x
    for axis in reversed(axes):
        total = runnable(nn.ReduceSum(total, nn.ints([axis]), keepdims=op.keepdims), context).out
    return _times(total, 1 / count)


def _gemm(x: Value) -> nn.NN:
    return nn.Gemm(x, rand(2, 4), rand(3, 2), alpha=0.5, beta=2.0, transB=True)


@rule(_gemm, (3, 4), target=lacking(nn.Gemm))
def decompose_gemm(op: nn.Gemm, context: Context) -> Value:
    """Gemm(a, b, c) -> alpha * (a @ b) + beta * c"""
    require_absent(op, context)
    require_float(op.out)
    require(rank(op.a) == rank(op.b) == 2, "the rank is unknown")
    a = nn.Transpose(op.a, (1, 0)).out if op.transA else op.a
    b = nn.Transpose(op.b, (1, 0)).out if op.transB else op.b
    require(context.has(nn.MatMul), "the target has no nn.matmul either")
    y = _times(nn.MatMul(a, b).out, op.alpha)
    return y if op.c is None or op.beta == 0 else nn.Add(y, _times(op.c, op.beta)).out
