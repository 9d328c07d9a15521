"""Recovering normalizations from their formulas, and folding what surrounds them."""

from math import prod
from typing import NamedTuple

import numpy as np

from ...dialects import nn
from ...dialects.nn import NN, Add, Div, Mul, Sub, constant, constant_like, ints
from ...dialects.nn.extents import known_shape
from ...dialects.tensor_types import Value, dtype, shape
from ...kernels.arrays import F32, F64, Array, Ints, is_float
from ..examples import positive, rand
from ..matching import known_array, known_rank, producer, require
from ..rule import Context, rule
from ..viewing import positive_extent, same_extents
from .affine import Channels, scale_of, shift_of
from .formulas import (
    about,
    divisor_of,
    kept_axes,
    line_of,
    require_op,
    scalar,
    single_axis,
    squared,
)


class _Mean(NamedTuple):
    """`mean(x) + offset` over the last axes, whose extents are `window`."""

    x: Value
    window: Ints
    offset: float

    @classmethod
    def of(cls, value: Value) -> "_Mean":
        source, slope, offset = line_of(value)
        reduction = producer(source, (nn.ReduceMean, nn.ReduceSum), only_use=True)
        axes, rank = kept_axes(reduction), known_rank(source)
        require(axes[0] == rank - len(axes), "the mean is not over the last axes")
        window = tuple(positive_extent(reduction.x, axis) for axis in axes)
        count = prod(window) if isinstance(reduction, nn.ReduceSum) else 1
        require(about(slope * count, 1, value), "the mean is scaled")
        return cls(reduction.x, window, offset)

    def unit_scale(self) -> Value:
        return constant_like(self.x, np.ones(self.window))


def _radicand(op: Mul | Div) -> Value:
    """The value by whose square root `op` divides."""
    power = op.b.owner
    if isinstance(op, Mul) and isinstance(power, nn.Pow) and scalar(power.b, power.a) == -0.5:
        return producer(op.b, nn.Pow, only_use=True).a
    root = producer(divisor_of(op), (nn.Sqrt, nn.Pow), only_use=True)
    if isinstance(root, nn.Sqrt):
        return root.x
    require(scalar(root.b, root.a) == 0.5, "the power is not a square root")
    return root.a


def _mean_square(op: Mul | Div) -> _Mean:
    """Matches `x / sqrt(mean(x * x) + epsilon)`."""
    mean = _Mean.of(_radicand(op))
    require(squared(mean.x) is op.a, "the mean is not that of the numerator's square")
    require(mean.offset >= 0, "epsilon is negative")
    return mean


def _over_root_mean_square(x: Value) -> NN:
    mean = nn.ReduceMean(nn.Pow(x, constant(2.0)).out, ints([-1])).out
    return Div(x, nn.Sqrt(Add(mean, constant(1e-3)).out).out)


def _standardized(x: Value) -> NN:
    return _over_root_mean_square(Sub(x, nn.ReduceMean(x, ints([-1])).out).out)


@rule(_standardized, (2, 3, 8))
def fuse_layernorm(op: Mul | Div, context: Context) -> Value:
    """(x - mean(x)) / sqrt(variance(x) + epsilon) -> LayerNorm(x)"""
    centered = producer(op.a, Sub)
    variance, mean = _mean_square(op), _Mean.of(centered.b)
    require(mean.x is centered.a and not mean.offset, "what is subtracted is not the mean")
    require(mean.window == variance.window, "the mean and the variance cover different axes")
    require_op(context, nn.LayerNorm, mean.x)
    axis = -len(mean.window)
    return nn.LayerNorm(mean.x, mean.unit_scale(), axis=axis, epsilon=variance.offset).out


@rule(_over_root_mean_square, (2, 3, 8))
def fuse_rmsnorm(op: Mul | Div, context: Context) -> Value:
    """x / sqrt(mean(x * x) + epsilon) -> RMSNorm(x)"""
    mean = _mean_square(op)
    require_op(context, nn.RMSNorm, op.a)
    return nn.RMSNorm(op.a, mean.unit_scale(), axis=-len(mean.window), epsilon=mean.offset).out


def _parameters(norm: nn.LayerNorm | nn.RMSNorm | nn.GroupNorm | nn.InstanceNorm) -> list[Array]:
    """The scale, and the bias if there is one, in float64."""
    require(len(norm.results) == 1, "the statistics are results too")
    return [known_array(value, "the scale or bias").astype(F64) for value in norm.operands[1:]]


def _channels_of(norm: nn.LayerNorm | nn.RMSNorm | nn.GroupNorm | nn.InstanceNorm) -> Channels:
    rank = known_rank(norm.x)
    axis = rank - 1 if isinstance(norm, nn.LayerNorm | nn.RMSNorm) else 1
    return Channels(positive_extent(norm.x, axis), axis, rank)


def _scaled_norm(x: Value) -> NN:
    return Mul(nn.LayerNorm(x, rand(8), rand(8)).out, rand(8))


@rule(_scaled_norm, (2, 3, 8))
def fuse_norm_affine(op: Mul | Div | Add | Sub) -> Value:
    """Norm(x, g, b) * c -> Norm(x, g * c, b * c), and Norm(x, g, b) + c -> Norm(x, g, b + c)"""
    norm = producer(op.a, (nn.LayerNorm, nn.RMSNorm, nn.GroupNorm, nn.InstanceNorm), only_use=True)
    channels = _channels_of(norm)
    affine = scale_of(op, channels) if isinstance(op, Mul | Div) else shift_of(op, channels)
    scale, *biases = _parameters(norm)
    require(scale.shape[-1:] == (channels.count,), "the scale is not one per channel")
    new_scale = affine.fold_weights(norm.scale, scale.ndim - 1)
    old_bias = biases[0] if biases else None if affine.shift is None else np.zeros_like(scale)
    bias = affine.fold_bias(old_bias, norm.scale)
    if isinstance(norm, nn.RMSNorm):
        require(bias is None, f"{norm.name} has no bias")
        return norm.replacing(scale=new_scale).out
    return norm.replacing(scale=new_scale, bias=bias).out


def _widened_norm(x: Value) -> NN:
    half = np.dtype(np.float16)
    norm = nn.RMSNorm(nn.cast(nn.cast(x, half), F32), constant([1.0, 0.5, 2.0, 1.0]))
    return nn.Cast(norm.out, half)


@rule(_widened_norm, (3, 4))
def fuse_norm_casts(op: nn.Cast) -> Value:
    """Cast(Norm(Cast(x, float32)), type of x) -> Norm(x), which computes in float32 anyway"""
    norm = producer(op.x, (nn.LayerNorm, nn.RMSNorm), only_use=True)
    x = producer(norm.x, nn.Cast).x
    narrow = dtype(x) == op.to and is_float(op.to) and op.to.itemsize == 2
    require(
        narrow and dtype(norm.x) == norm.stash_type == F32, "the casts are not to float32 and back"
    )
    parameters = _parameters(norm)
    with np.errstate(over="ignore"):
        exact = all(np.array_equal(p.astype(op.to).astype(F64), p) for p in parameters)
    require(exact, f"the scale or bias does not fit {op.to.name}")
    return norm.with_operands([x, *(constant_like(x, p) for p in parameters)]).out


def _grouped_instances(x: Value) -> NN:
    groups = nn.InstanceNorm(nn.Reshape(x, ints([0, 2, -1])).out, positive(2), rand(2))
    return nn.Reshape(groups.out, ints([2, 6, 3, 3]))


@rule(_grouped_instances, (2, 6, 3, 3))
def fuse_groupnorm(op: nn.Reshape, context: Context) -> Value:
    """Reshape(InstanceNorm(Reshape(x, [N, groups, -1])), shape of x) -> GroupNorm(x)"""
    norm = producer(op.x, nn.InstanceNorm, only_use=True)
    x = producer(norm.x, nn.Reshape).x
    dims, measure = known_shape(x), op.shape.owner
    measured = isinstance(measure, nn.Shape) and measure.x is x and known_rank(op.out) == len(dims)
    restored = measured or same_extents(dims, shape(op.out))
    require(restored and len(dims) > 2, "the second reshape does not restore the shape")
    channels, groups = positive_extent(x, 1), positive_extent(norm.x, 1)
    copied = (nn.constant_ints(producer(norm.x, nn.Reshape).shape) or ())[:1] == (0,)
    same_batch = copied or same_extents(known_shape(norm.x)[:1], dims[:1])
    require(same_batch and channels % groups == 0, "the instances are not groups of channels")
    require_op(context, nn.GroupNorm, x)
    scale, bias = (constant_like(x, p.repeat(channels // groups)) for p in _parameters(norm))
    return nn.GroupNorm(x, scale, bias, num_groups=groups, epsilon=norm.epsilon).out


def _unit_vectors(x: Value) -> NN:
    return Div(x, nn.ReduceL2(x, ints([1])).out)


@rule(_unit_vectors, (2, 5, 3))
def fuse_l2_normalize(op: Mul | Div, context: Context) -> Value:
    """x / sqrt(sum(x * x)) -> LpNorm(x)

    A norm that is kept from zero by an epsilon stays as it is, since LpNorm has none.
    """
    length = producer(divisor_of(op), (nn.ReduceL2, nn.Sqrt), only_use=True)
    if isinstance(length, nn.Sqrt):
        length = producer(length.x, (nn.ReduceSumSquare, nn.ReduceSum), only_use=True)
    x = squared(length.x) if isinstance(length, nn.ReduceSum) else length.x
    require(x is op.a, "the norm is that of another value")
    axis = single_axis(length)
    require_op(context, nn.LpNorm, op.a)
    return nn.LpNorm(op.a, axis=axis).out
