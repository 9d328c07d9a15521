"""Push transposes towards the outputs, where they meet their inverses or leave the model.

A transpose is only a view in `loop`, so these rules may copy one that has other users.
"""

from collections.abc import Sequence
from math import prod

import numpy as np

from ...dialects import nn, npu
from ...dialects.nn.shapes import static
from ...dialects.tensor_types import Value, exact_shape, extents, rank
from ...kernels.arrays import Ints
from ...rewrites.matching import Miss, producer, require
from ...rewrites.rule import Context, rule
from ...targets.routes import require_kernel_operands
from ..register_blocks import typical
from .support import channels_first, channels_last, reshaped, supported, transposed


def _incoming_perm(operands: Sequence[Value], result: Value, *, broadcasts: bool = True) -> Ints:
    """The transpose to move past an op: one that all its main operands share, or a kernel's.

    Moving any other would only trade it for its inverse on another operand, without end.
    """
    varying = [x for x in operands if nn.constant_value(x) is None] or operands
    largest = max(typical(prod(exact_shape(x))) for x in varying)
    main = [x for x in varying if typical(prod(exact_shape(x))) == largest or not broadcasts]
    transposes = [
        x.owner for x in main if isinstance(x.owner, nn.Transpose) and rank(x) == rank(result)
    ]
    require(transposes, "no main operand is transposed")
    perms = {t: t.order(len(exact_shape(result))) for t in transposes}
    if len(transposes) == len(main) and len(set(perms.values())) == 1:
        return perms[transposes[0]]
    require(not any(map(_in_kernel_layout, main)), "an operand is in a kernel's layout already")
    for transpose, perm in perms.items():
        if _in_kernel_layout(transpose.x):
            return perm
    raise Miss("no operand is a kernel's transposed result")


def _in_kernel_layout(value: Value, depth: int = 6) -> bool:
    """Whether `value` comes from a kernel by a few steps, none of which moves its axes."""
    source = value.owner
    if isinstance(source, nn.Elementwise | nn.Concat | nn.Split | nn.Slice | nn.Gather) and depth:
        return any(_in_kernel_layout(operand, depth - 1) for operand in source.operands)
    return isinstance(source, npu.Kernel)


def _before(value: Value, perm: Ints) -> Value:
    """What `value` would be before a transpose by `perm`."""
    dims = exact_shape(value)
    if isinstance(source := value.owner, nn.Transpose) and source.order(len(dims)) == perm:
        return source.x
    if prod(dims) == 1:
        return value
    aligned = reshaped(value, (1,) * (len(perm) - len(dims)) + dims)
    return transposed(aligned, np.argsort(perm).tolist())


def _biased_transpose(x: Value, bias: Value) -> nn.NN:
    return nn.Add(nn.Transpose(x, (0, 3, 1, 2)).out, bias)


@rule(_biased_transpose, (1, 4, 5, 3), (3, 1, 1), exactness="exact", stage="lowering")
def layout_propagate_elementwise(op: nn.Elementwise) -> Value:
    """op(T(x), y) -> T(op(x, T⁻¹(y)))"""
    supported(require_kernel_operands, op)
    perm = _incoming_perm(op.operands, op.out)
    moved = op.with_operands([_before(operand, perm) for operand in op.operands])
    return transposed(moved.out, perm)


def _joined_transposes(a: Value, b: Value) -> nn.NN:
    return nn.Concat([nn.Transpose(x, (0, 3, 1, 2)).out for x in (a, b)], axis=1)


@rule(_joined_transposes, (1, 4, 5, 3), (1, 4, 5, 2), exactness="exact", stage="lowering")
def layout_propagate_concat(op: nn.Concat) -> Value:
    """Concat(T(a), T(b)) -> T(Concat(a, b))"""
    supported(require_kernel_operands, op)
    perm = _incoming_perm(op.inputs, op.out, broadcasts=False)
    pieces = [_before(piece, perm) for piece in op.inputs]
    return transposed(nn.Concat(pieces, axis=perm[op.axis]).out, perm)


def _split_transpose(x: Value) -> nn.NN:
    return nn.Split(nn.Transpose(x, (0, 3, 1, 2)).out, nn.ints([1, 2]), axis=1, outputs=2)


@rule(_split_transpose, (1, 4, 5, 3), exactness="exact", stage="lowering")
def layout_propagate_axis_op(op: nn.Split | nn.Slice | nn.Gather | nn.Pad) -> list[Value]:
    """op(T(x)) -> T(op(x)), on the axes that T had moved"""
    transpose = producer(op.x, nn.Transpose)
    supported(require_kernel_operands, op)
    x, perm = transpose.x, transpose.order(len(exact_shape(op.x)))
    if isinstance(op, nn.Split | nn.Gather):
        require(rank(op.out) == len(perm), "it changes the rank")
        moved = op.replacing(x=x, axis=perm[op.axis])
    else:
        require(
            all(isinstance(v.owner, nn.Constant | nn.Dims) for v in op.operands[1:]),
            "its bounds vary",
        )
        axes = nn.constant_ints(op.axes)
        if axes is None:
            axes = range(extents(op.starts)[0] if isinstance(op, nn.Slice) else len(perm))
        moved = op.replacing(x=x, axes=nn.ints([perm[axis] for axis in axes]))
    return [transposed(result, perm) for result in moved.results]


def _pixel_shuffle(x: Value) -> nn.NN:
    return nn.DepthToSpace(nn.Transpose(x, (0, 3, 1, 2)).out, 2, "CRD")


@rule(_pixel_shuffle, (1, 2, 3, 8), exactness="exact", stage="lowering", target="npu")
def layout_propagate_blocks(op: nn.DepthToSpace | nn.SpaceToDepth, context: Context) -> Value:
    """DepthToSpace or SpaceToDepth(T(x)) -> T(the same, channels-last): one copy, not three"""
    require(context.target.quantized, "a transpose is only a view to the host")
    supported(require_kernel_operands, op)
    split, order, _ = op.steps(extents(op.x))
    # Of the six axes, the channels are made of three where they are deep, and else of one.
    before, after = (3, 1) if isinstance(op, nn.DepthToSpace) else (1, 3)
    source = _channels_moved_last(range(6), before)
    result = _channels_moved_last(order, after)
    blocks = reshaped(channels_last(op.x), [static(split)[axis] for axis in source])
    moved = transposed(blocks, [source.index(axis) for axis in result])
    batch, channels, *image = extents(op.out)
    return channels_first(reshaped(moved, (batch, *image, channels)))


def _channels_moved_last(axes: Sequence[int], count: int) -> list[int]:
    return [axes[0], *axes[1 + count :], *axes[1 : 1 + count]]
