"""Merging changes of shape with each other, and with the reductions that cause them."""

from ...dialects.nn import (
    NN,
    Flatten,
    ReduceSum,
    Reduction,
    Reshape,
    Reshaping,
    Squeeze,
    Unsqueeze,
    constant_ints,
    ints,
)
from ...dialects.nn.shapes import normalize_axes
from ...dialects.tensor_types import Value, shape
from ..matching import Miss, known_rank, producer, require
from ..rule import rule
from ..viewing import known_shape, same_extents, view


def _three_views(x: Value) -> NN:
    return Reshape(Flatten(Unsqueeze(x, ints([0])).out, 3).out, ints([0, 2, -1]))


@rule(_three_views, (2, 3, 4), exactness="exact")
def fuse_reshape_chain(op: Reshaping) -> Value:
    """Reshape(Reshape(x)) -> Reshape(x), and likewise for Flatten, Squeeze and Unsqueeze

    The inner one may have other users: it then stays, and the count does not grow.
    """
    x = producer(op.x, Reshaping).x
    if same_extents(shape(x), shape(op.out)):
        return x
    if isinstance(op, Reshape):
        target = constant_ints(op.shape)
        if op.allowzero or (target is not None and 0 not in target):  # Nothing is copied.
            return op.replacing(x=x).out
    return view(x, known_shape(op.out))


def _restored_axis(x: Value) -> NN:
    return Unsqueeze(ReduceSum(x, ints([1]), keepdims=False).out, ints([1]))


@rule(_restored_axis, (2, 3, 4), exactness="exact")
def fuse_reduce_keepdims(op: Reshaping) -> Value:
    """Unsqueeze(Reduce(x)) -> Reduce(x, keepdims), Squeeze(Reduce(x, keepdims)) -> Reduce(x)"""
    reduction = producer(op.x, Reduction, only_use=True)
    if (axes := reduction.reduced_axes) is None:
        raise Miss("the reduced axes are unknown")
    toggled = reduction.replacing(keepdims=not reduction.keepdims).out
    if isinstance(op, Squeeze | Unsqueeze) and (listed := constant_ints(op.axes)):
        toggles = isinstance(op, Squeeze) == reduction.keepdims
        same = toggles and set(normalize_axes(listed, known_rank(reduction.x))) == set(axes)
    else:
        same = same_extents(shape(toggled), shape(op.out))
    require(same, "the axes are not exactly the reduced ones")
    return toggled
