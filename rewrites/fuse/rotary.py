"""Recovering rotary position embedding, in the form that pairs the two halves of a head."""

import numpy as np

from ...dialects import nn
from ...dialects.nn import NN, Add, Concat, Mul, constant, constant_value, ints
from ...dialects.nn.extents import known_shape, reshape
from ...dialects.tensor_types import Shape, Value
from ...kernels.arrays import F32
from ..matching import Miss, known_rank, producer, require
from ..pieces import joined_halves
from ..rule import Context, rule
from ..viewing import positive_extent
from .formulas import line_of, require_kernel, scalar_step


def _quarter_turned(value: Value) -> Value:
    """The `x` for which `value` is `Concat(-second half of x, first half of x)`."""
    concat = producer(value, Concat, only_use=True)
    require(len(concat.inputs) == 2, "there are not two halves")
    second, slope, offset = line_of(concat.inputs[0])
    require((slope, offset) == (-1, 0), "the half that comes first is not negated")
    x, axis = joined_halves(concat.inputs[1], second)
    require(known_rank(x) == 4, "the rotated tensor is not of rank 4")
    require(axis == concat.axis % 4 == 3, "the halves are not those of the last axis")
    return x


def _one_half(table: Value) -> Value:
    """Either half of the last axis of `table`, which must provably equal the other."""
    op, last = table.owner, known_rank(table) - 1
    if (array := constant_value(table)) is not None:
        first, second = np.array_split(array, 2, axis=-1)
        require(np.array_equal(first, second), "the two halves are turned by different angles")
        return constant(first.copy())
    if isinstance(op, Concat) and op.axis in (-1, last) and len(op.inputs) == 2:
        require(op.inputs[0] is op.inputs[1], "the two halves are turned by different angles")
        return op.inputs[0]
    if isinstance(op, nn.Cos | nn.Sin | nn.Cast) or (
        isinstance(op, nn.Gather) and op.axis == 0 and known_rank(op.x) > 1
    ):
        return op.with_operands([_one_half(op.x), *op.operands[1:]]).out
    if isinstance(op, Mul) and (step := scalar_step(table)):
        return op.with_operands([_one_half(x) if x is step.x else x for x in op.operands]).out
    if isinstance(op, nn.Unsqueeze) and positive_extent(table, -1) > 1:
        return op.replacing(x=_one_half(op.x)).out
    if isinstance(op, nn.Slice) and _spares_last_axis(op):
        return op.replacing(x=_one_half(op.x)).out
    raise Miss("the two halves are not known to be turned by the same angles")


def _spares_last_axis(op: nn.Slice) -> bool:
    axes, rank = nn.constant_ints(op.axes), known_rank(op.x)
    return axes is not None and all(axis % rank != rank - 1 for axis in axes)


def _cache(table: Value, x: Value, head_axis: int) -> Value:
    """`table`, which all heads of `x` share, as `[batch, sequence, pairs]`."""
    dims, wanted = _padded_shape(table), known_shape(x)
    tokens = 3 - head_axis
    require(dims[head_axis] == 1, "the heads are turned by different angles")
    require(
        all(dims[axis] is not None and dims[axis] == wanted[axis] for axis in (tokens, 3)),
        "there is not known to be an angle for each position and feature",
    )
    cache = _one_half(table)
    if missing := 4 - known_rank(cache):
        cache = nn.Unsqueeze(cache, ints(range(missing))).out
    cache = nn.Squeeze(cache, ints([head_axis])).out
    if dims[0] is not None and dims[0] == wanted[0]:
        return cache
    require(dims[0] == 1, "the angles are not known to have the batch of the rotated tensor")
    return nn.Expand(cache, Concat([nn.Shape(x, end=1).out, ints([1, 1])], axis=0).out).out


def _padded_shape(table: Value) -> Shape:
    require(known_rank(table) <= 4, "the angles have more axes than the rotated tensor")
    return (1, 1, 1, 1, *known_shape(table))[-4:]


def _rotated(x: Value) -> NN:
    angles = np.tile(np.outer(np.arange(3), [1.0, 0.1]), 2)
    first, second = nn.Split(x, axis=-1, outputs=2).results
    turned = Concat([nn.Neg(second).out, first], axis=-1).out
    cos, sin = constant(np.cos(angles), F32), constant(np.sin(angles), F32)
    return Add(Mul(x, cos).out, Mul(turned, sin).out)


@rule(_rotated, (2, 2, 3, 4))
def fuse_rotary(op: Add, context: Context) -> Value:
    """x * cos + Concat(-x2, x1) * sin, where x1, x2 = Split(x) -> RotaryEmbedding(x, cos, sin)"""
    straight, crossed = (producer(term, Mul, only_use=True) for term in op.operands)
    turned, sin = crossed.operands
    if not isinstance(turned.owner, Concat):
        turned, sin = sin, turned
    x = _quarter_turned(turned)
    require(x in straight.operands, "the two terms rotate different tensors")
    cos = straight.b if straight.a is x else straight.a
    require_kernel(context, nn.RotaryEmbedding, x)
    if _padded_shape(cos)[1] == 1 and _padded_shape(cos)[2] == known_shape(x)[2]:
        return nn.RotaryEmbedding(x, _cache(cos, x, 1), _cache(sin, x, 1)).out
    # The sequence comes before the heads.
    heads, size = positive_extent(x, 2), positive_extent(x, 3)
    flat = reshape(x, 0, 0, heads * size)
    y = nn.RotaryEmbedding(flat, _cache(cos, x, 2), _cache(sin, x, 2), num_heads=heads)
    return reshape(y.out, 0, 0, heads, size)
