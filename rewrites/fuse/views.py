"""Merging changes of shape with each other and with the ops beside them."""

from ...dialects.nn import (
    NN,
    DepthToSpace,
    Flatten,
    ReduceSum,
    Reduction,
    Reshape,
    Reshaping,
    SpaceToDepth,
    Squeeze,
    Transpose,
    Unsqueeze,
    constant_ints,
    ints,
)
from ...dialects.nn.extents import known_shape
from ...dialects.nn.shapes import normalize_axes
from ...dialects.tensor_types import Value, dtype, shape
from ...kernels.arrays import F32
from ...targets.files import load_target
from ..legality import require_refused, runnable
from ..matching import Miss, known_rank, producer, require
from ..rule import Context, rule
from ..viewing import known_extent, same_extents, view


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


def _pixel_shuffle(x: Value) -> NN:
    blocks = Transpose(Reshape(x, ints([1, 2, 2, 2, 3, 3])).out, (0, 1, 4, 2, 5, 3))
    return Reshape(blocks.out, ints([1, 2, 6, 6]))


@rule(_pixel_shuffle, (1, 8, 3, 3), exactness="exact")
def fuse_pixel_shuffle(op: Reshape, context: Context) -> Value:
    """Reshape(Transpose(Reshape(x))) through six axes -> DepthToSpace(x) or SpaceToDepth(x)"""
    transpose = producer(op.x, Transpose, only_use=True)
    require(known_rank(transpose.x) == 6, "the transpose does not have six axes")
    x = producer(transpose.x, Reshape, only_use=True).x
    require(known_rank(x) == 4 and dtype(x) == F32, "the operand is not a float32 image")
    split, perm = known_shape(transpose.x), transpose.order(6)
    if perm == (0, 3, 5, 1, 2, 4):
        fused = SpaceToDepth(x, known_extent(transpose.x, 3))
    else:
        mode = "DCR" if perm == (0, 3, 4, 1, 5, 2) else "CRD"
        require(mode == "DCR" or context.opset >= 11, "mode CRD needs opset 11")
        fused = DepthToSpace(x, known_extent(transpose.x, 2), mode)
    first, order, last = fused.steps(known_shape(x))
    same = order == perm and same_extents(first, split) and same_extents(last, shape(op.out))
    require(same, "the views do not move square blocks")
    return runnable(fused, context).out


@rule(Flatten, (2, 3, 4), exactness="exact", target=load_target("onnx").without(Flatten))
def replace_view_with_reshape(op: Flatten | Squeeze | Unsqueeze, context: Context) -> Value:
    """Flatten(x), Squeeze(x), Unsqueeze(x) -> Reshape(x), for a target that has only that"""
    require_refused(op, context)
    return runnable(producer(view(op.x, known_shape(op.out)), Reshape), context).out
