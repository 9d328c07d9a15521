"""Giving operands the ranks that the target takes."""

from collections.abc import Sequence
from itertools import groupby

from ...dialects import nn
from ...dialects.nn.extents import known_shape, reshape
from ...dialects.nn.shapes import product
from ...dialects.tensor_types import Shape, Value
from ..example_targets import limited
from ..legality import require_refused, runnable
from ..matching import known_rank, require
from ..rule import Context, rule


@rule(nn.Add, (2, 3, 4), (4,), exactness="exact", target=limited(nn.Add, implicit_axes=0))
def layout_align_ranks(op: nn.Elementwise, context: Context) -> Value:
    """op(x, y) -> op(x, Unsqueeze(y)), so that broadcasting adds no axis"""
    require_refused(op, context)
    missing = [known_rank(op.out) - known_rank(x) if known_rank(x) else 0 for x in op.operands]
    require(any(missing), "no operand but a scalar lacks an axis")
    aligned = [
        nn.Unsqueeze(x, nn.ints(range(count))).out if count else x
        for x, count in zip(op.operands, missing, strict=True)
    ]
    return runnable(op.with_operands(aligned), context).out


def _reshaped(x: Value, dims: Shape) -> Value:
    extents = [dim if isinstance(dim, int) else -1 for dim in dims]
    require(extents.count(-1) <= 1 and 0 not in extents, "several extents are unknown")
    return reshape(x, *extents)


def _merged(x: Value, dims: Shape, runs: Sequence[Sequence[int]]) -> Value:
    return _reshaped(x, tuple(product(dims[axis] for axis in run) for run in runs))


def _flatter_transpose(op: nn.Transpose) -> nn.NN:
    """Axes that stay neighbours move as one."""
    dims = known_shape(op.x)
    wide = [axis for axis, dim in enumerate(dims) if dim != 1]
    order = [axis for axis in op.order(len(dims)) if axis in wide]
    moved = [list(run) for _, run in groupby(order, lambda i: wide.index(i) - order.index(i))]
    runs = sorted(moved)
    return nn.Transpose(_merged(op.x, dims, runs), tuple(map(runs.index, moved)))


def _flatter_elementwise(op: nn.Elementwise) -> nn.NN:
    """Neighbouring axes along which the same operands are broadcast count as one."""
    result = known_shape(op.out)
    shapes = [(1,) * (len(result) - known_rank(x)) + known_shape(x) for x in op.operands]
    wide = [axis for axis, dim in enumerate(result) if dim != 1]
    plain = all(s[i] == 1 or (s[i] and s[i] == result[i]) for s in shapes for i in wide)
    require(plain, "it is not known which axes are broadcast")
    runs = [list(run) for _, run in groupby(wide, lambda i: [s[i] == 1 for s in shapes])]
    operands = zip(op.operands, shapes, strict=True)
    return op.with_operands([_merged(x, s, runs) if known_rank(x) else x for x, s in operands])


def _shuffled_sum(x: Value, y: Value) -> nn.NN:
    return nn.Transpose(nn.Add(x, y).out, (0, 2, 1, 3, 4))


@rule(
    _shuffled_sum,
    (2, 2, 3, 2, 2),
    (3, 1, 1),
    exactness="exact",
    target=limited(nn.Add, nn.Transpose, rank=4),
)
def layout_reduce_rank(op: nn.Elementwise | nn.Transpose, context: Context) -> Value:
    """op(x) -> Reshape(op(Reshape(x))), with the axes that move or broadcast together merged"""
    require_refused(op, context)
    # A Reshape would only hide its codes from the target, and remove-reshape-pair would undo it.
    require(not context.target.refuses_types(op), "the target refuses its types at any rank")
    flat = _flatter_transpose(op) if isinstance(op, nn.Transpose) else _flatter_elementwise(op)
    require(known_rank(flat.out) < known_rank(op.out), "no axes can be merged")
    return _reshaped(runnable(flat, context).out, known_shape(op.out))
