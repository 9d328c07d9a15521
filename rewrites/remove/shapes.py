"""Removing computations on shapes that the types already answer."""

import numpy as np

from ...dialects.nn import (
    NN,
    Cast,
    Concat,
    Constant,
    Gather,
    Reshape,
    Shape,
    constant,
    ints,
    known_dims,
)
from ...dialects.nn.extents import known_shape
from ...dialects.nn.partial_values import Measuring, Rearranging, known_ints
from ...dialects.tensor_types import Value, best_known, dtype, extents, shape
from ...kernels.arrays import I32, I64
from ..matching import Miss, require
from ..rule import rule
from ..viewing import constant_target


def _static_extent(x: Value) -> NN:
    return Gather(Shape(x).out, ints([1]))


@rule(_static_extent, (3, 4), exactness="exact")
def remove_static_shape(op: Measuring | Rearranging | Cast) -> Value:
    """Shape(x), Size(x), or a part of them that is static -> constant"""
    if dtype(op.out) not in (I32, I64):
        raise Miss("the result is not a shape")
    if (known := known_ints(op.out)) is None:
        raise Miss("the extents are not all static")
    return constant(np.reshape(known, extents(op.out)), dtype(op.out))


def _computed_target(x: Value) -> NN:
    return Reshape(x, Concat([Shape(x, end=1).out, ints([2, 3])], 0).out)


@rule(_computed_target, (4, 6), exactness="exact")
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
