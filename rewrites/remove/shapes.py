"""Removing computations on shapes that the types already answer."""

from collections.abc import Hashable
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
from xdsl.ir import Block

from ...dialects.nn import (
    NN,
    Add,
    Cast,
    Concat,
    Constant,
    Div,
    Equal,
    Gather,
    Greater,
    GreaterOrEqual,
    Less,
    LessOrEqual,
    Mul,
    Reshape,
    Shape,
    Sub,
    Unsqueeze,
    Where,
    constant,
    constant_ints,
    constant_value,
    ints,
    known_dims,
)
from ...dialects.nn.extents import known_shape
from ...dialects.nn.partial_values import Measuring, Rearranging, known_ints, known_truths
from ...dialects.tensor_types import Value, best_known, dtype, extents, shape, type_of
from ...kernels.arrays import I32, I64
from ..matching import Miss, known_array, producer, require
from ..rule import rule
from ..viewing import constant_target

_Comparison = Equal | Less | LessOrEqual | Greater | GreaterOrEqual

_EXTENTS: WeakKeyDictionary[Block, WeakValueDictionary[Hashable, NN]] = WeakKeyDictionary()
"""The op that first gave each list of extents in each block. An entry is checked before use."""


def _static_extent(x: Value) -> NN:
    return Gather(Shape(x).out, ints([1]))


@rule(_static_extent, (3, 4), exactness="exact")
def remove_static_shape(op: Measuring | Rearranging | Cast | Sub | Div | _Comparison) -> Value:
    """Shape(x), Size(x), or a part of them that is static -> constant"""
    if isinstance(op, _Comparison) and (truths := known_truths(op.out)) is not None:
        return constant(truths)
    if dtype(op.out) not in (I32, I64):
        raise Miss("the result is not a shape")
    if (known := known_ints(op.out)) is None:
        raise Miss("the extents are not all static")
    return constant(np.reshape(known, extents(op.out)), dtype(op.out))


def _computed_target(x: Value) -> NN:
    return Reshape(x, Concat([Shape(x, end=1).out, ints([2, 3])], 0).out)


@rule(_computed_target, (4, 6), exactness="exact", allows_refused=True)
def replace_shape_computation(op: Reshape) -> Value:
    """Reshape(x, a shape computed in the graph) -> Reshape(x, constant)

    A symbolic extent becomes 0 where it keeps its position, and a lone other one becomes -1.
    """
    if isinstance(op.shape.owner, Constant):
        raise Miss("the shape is a constant already")
    source, stated = shape(op.x), known_dims(op.shape)
    if stated is None:
        raise Miss("the rank is unknown")
    dims = tuple(map(best_known, known_shape(op.out), op.resolve(source, stated)))
    target = constant_target(source, dims)
    if target is None and -1 in stated:  # The model's own -1 is no more ambiguous than it was.
        axis = stated.index(-1)
        rest = constant_target(source, (*dims[:axis], 1, *dims[axis + 1 :]))
        target = None if rest is None or -1 in rest else (*rest[:axis], -1, *rest[axis + 1 :])
    require(target is not None, "no constant shape describes the result")
    return Reshape(op.x, ints(target or ())).out


def _measured_twice(x: Value, y: Value) -> NN:
    return Concat([Shape(x, end=1).out, Shape(y, start=1).out], 0)


@rule(_measured_twice, ("N", 3), (4, "N"), exactness="exact")
def remove_repeated_extent(op: Measuring | Rearranging | Add | Sub | Mul | Div) -> Value:
    """Computations that give the same symbolic extents -> the first of them"""
    if dtype(op.out) not in (I32, I64) or (key := _extents_key(op)) is None:
        raise Miss("the result is not a list of named extents")
    assert op.parent is not None
    seen = _EXTENTS.setdefault(op.parent, WeakValueDictionary())
    first = seen.get(key)
    if first is None or first is op or first.parent is not op.parent or _extents_key(first) != key:
        seen[key] = op
        raise Miss("nothing else gives these extents")
    return first.out


def _extents_key(op: NN) -> Hashable | None:
    dims = known_dims(op.out)
    return None if dims is None or None in dims else (type_of(op.out), dims)


def _extent_as_vector(x: Value) -> NN:
    return Unsqueeze(Gather(x, constant(1, I64)).out, ints([0]))


@rule(_extent_as_vector, (3,), exactness="exact")
def fuse_gather_unsqueeze(op: Unsqueeze) -> Value:
    """Unsqueeze(Gather(x, i)) -> Gather(x, [i]), for a vector x such as a shape"""
    gather = producer(op.x, Gather, only_use=True)
    require(shape(gather.out) == () and constant_ints(op.axes) in ((0,), (-1,)), "it is no scalar")
    return gather.replacing(indices=constant(known_array(gather.indices, "the index")[None])).out


def _patched_target(x: Value, y: Value) -> NN:
    return Where(constant([False, True]), constant([1.0, 1.0]), Concat([x, y], 0).out)


@rule(_patched_target, (1,), (1,), exactness="exact")
def remove_constant_selection(op: Where) -> Value:
    """Where(constant, c, Concat(a, b)) -> Concat(a, part of c), as PyTorch patches a shape"""
    condition, patch = known_array(op.condition, "the condition"), constant_value(op.a)
    concat = producer(op.b, Concat)
    if patch is None or condition.ndim != 1 or not condition.shape == patch.shape == shape(op.b):
        raise Miss("no vector is patched with constants")
    pieces: list[Value] = []
    start = 0
    for piece in concat.inputs:
        part = slice(start, start := start + extents(piece)[0])
        if (array := constant_value(piece)) is not None:
            pieces.append(constant(np.where(condition[part], patch[part], array)))
        elif condition[part].any():
            require(condition[part].all(), "a piece is patched in part")
            pieces.append(constant(patch[part]))
        else:
            pieces.append(piece)
    return Concat(pieces, 0).out
