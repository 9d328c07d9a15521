"""Moving data with the ops that nearly every target has: Slice, Concat and Reshape."""

from collections.abc import Sequence
from math import prod

import numpy as np

from ...dialects import nn
from ...dialects.nn.extents import reshape
from ...dialects.nn.shapes import normalize_axis
from ...dialects.tensor_types import Value
from ...kernels.arrays import I64, Array, Ints
from ..evaluate import evaluate
from ..example_targets import lacking, limited
from ..legality import require_refused, runnable, softmax_axes, static_extents
from ..matching import known_array, known_rank, require
from ..pieces import cut_out
from ..rule import Context, rule

_MAX_PIECES = 256
_HIDDEN = -1e3
"""No quantized score that counts is anywhere near this."""
_MAX_CELLS = 2**22
"""Of a tensor whose cells are followed one by one."""


def _whole_shape(x: Value) -> Ints:
    return static_extents(x, slice(None), "the shape")


def _joined(pieces: Sequence[Value], axis: int, context: Context) -> Value:
    require(len(pieces) <= _MAX_PIECES, f"it would take {len(pieces)} pieces")
    return pieces[0] if len(pieces) == 1 else runnable(nn.Concat(pieces, axis=axis), context).out


def _in_runs(x: Value, axis: int, indices: Array, context: Context) -> Value:
    """The cells of `axis` at the flat `indices`, from a slice for each run of neighbours."""
    runs = np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1)
    require(len(runs) <= _MAX_PIECES, f"its indices make {len(runs)} runs")
    require(context.has(nn.Slice), "the target has no Slice")
    return _joined([cut_out(x, axis, int(run[0]), int(run[-1]) + 1) for run in runs], axis, context)


def _shuffled(x: Value) -> nn.NN:
    return nn.Gather(x, nn.constant([[3, 4], [0, -3]], I64), axis=1)


@rule(_shuffled, (2, 5), exactness="exact", target=lacking(nn.Gather))
def replace_gather_with_concat(op: nn.Gather, context: Context) -> Value:
    """Gather(x, constant indices) -> Concat of a Slice for each run of neighbours"""
    require_refused(op, context)
    indices, dims = known_array(op.indices, "the index"), _whole_shape(op.x)
    axis = normalize_axis(op.axis, len(dims))
    require(((indices >= -dims[axis]) & (indices < dims[axis])).all(), "an index is out of range")
    result = _whole_shape(op.out)
    picked = _in_runs(op.x, axis, indices.reshape(-1) % dims[axis], context)
    return picked if indices.ndim == 1 else reshape(picked, *result)


def _tiled(x: Value) -> list[Value]:
    return [nn.Tile(x, nn.ints([2, 3])).out, nn.Expand(x, nn.ints([2, 1, 4])).out]


@rule(_tiled, (3, 1), exactness="exact", target=lacking(nn.Tile, nn.Expand))
def replace_tile_with_concat(op: nn.Tile | nn.Expand, context: Context) -> Value:
    """Tile(x) or Expand(x) -> Concat(x, x, ...) along each axis that grows"""
    require_refused(op, context)
    require(nn.constant_value(op.x) is None, "copies of a constant would only take up room")
    old, new = _whole_shape(op.x), _whole_shape(op.out)
    ranked = (1,) * (len(new) - len(old)) + old
    x = op.x if ranked == old else reshape(op.x, *ranked)
    for axis in reversed(range(len(new))):
        copies = new[axis] // ranked[axis]
        require(copies <= _MAX_PIECES, f"it would take {copies} pieces")
        x = _joined([x] * copies, axis, context)
    return x


def _spread_pixel(x: Value) -> nn.NN:
    return nn.Resize(x, sizes=nn.ints([1, 2, 3, 5]), mode="linear")


@rule(_spread_pixel, (1, 2, 1, 1), target=limited(nn.Resize, scale=2))
def replace_resize_with_expand(op: nn.Resize, context: Context) -> Value:
    """Resize(x) along axes of one cell -> Expand(x)"""
    require(context.target.quantized, "the target interpolates as quickly")
    old, new = _whole_shape(op.x), _whole_shape(op.out)
    require(old != new and op.taps() is not None, "it keeps its shape, or extrapolates")
    changed = (extent for extent, taps in zip(old, op.taps() or (), strict=True) if taps)
    require(set(changed) == {1}, "it resizes an axis of several cells")
    require(context.has(nn.Expand) or context.target.refusal(op), "the target runs it as it is")
    return nn.Expand(op.x, nn.ints(new)).out


def _hidden_scores(x: Value) -> nn.NN:
    kept = nn.constant(np.tril(np.ones((3, 3), bool)))
    return nn.Softmax(nn.Where(kept, x, nn.constant(-np.inf)).out)


@rule(_hidden_scores, (2, 3, 3), exactness="approximate", target=lacking(nn.Where))
def replace_where_with_mask(op: nn.Where, context: Context) -> Value:
    """Softmax(Where(constant, x, -inf or nearly)) -> Softmax(x + a constant mask)"""
    require_refused(op, context)
    require(context.target.quantized, "an infinite score that is hidden would become NaN")
    condition = known_array(op.condition, "the condition")
    keeps_true = nn.constant_value(op.a) is None
    scores, fill = (op.a, op.b) if keeps_true else (op.b, op.a)
    least = known_array(fill, "the fill")
    require((least <= _HIDDEN).all(), "the fill does not hide a score")
    kept = np.array(condition == keeps_true, ndmin=known_rank(op.out))
    require(kept.any(axis=softmax_axes(op.out)).all(), "a whole row is hidden")
    return runnable(nn.Add(scores, nn.constant_like(scores, np.where(kept, 0, least))), context).out


_Picking = (
    nn.GatherElements
    | nn.GatherND
    | nn.ScatterElements
    | nn.ScatterND
    | nn.ReverseSequence
    | nn.Trilu
    | nn.Where
)


def _data_of(op: _Picking) -> list[Value]:
    match op:
        case nn.Where():
            return [op.a, op.b]
        case nn.ScatterElements() | nn.ScatterND():
            require(op.reduction == "none", "it combines cells")
            return [op.x, op.updates]
        case _:
            return [op.x]


def _triangle(x: Value) -> list[Value]:
    chosen = nn.Where(nn.constant([True, False, False]), x, nn.constant(0.5))
    return [nn.Trilu(x).out, chosen.out]


@rule(_triangle, (3, 3), exactness="exact", target=lacking(nn.Trilu, nn.Where))
def replace_picking_with_gather(op: _Picking, context: Context) -> Value:
    """A gather, scatter, Where or Trilu by constants -> Gather from its operands end to end"""
    require_refused(op, context)
    require(context.target.quantized, "the target's own fallback is as quick")
    data, dims = _data_of(op), _whole_shape(op.out)
    require(any(nn.constant_value(x) is None for x in data), "its data is constant")
    require(len(set(data)) == len(data), "it picks from one tensor twice")
    for x in op.operands:
        require(x in data or nn.constant_value(x) is not None, "it picks at run time")
        require(prod(_whole_shape(x)) <= _MAX_CELLS >= prod(dims), "it has too many cells")

    # The op is run on the cells' numbers. They start at 1, since Trilu fills in 0.
    rows, numbers, taken = list[Value](), dict[Value, Array](), 1
    for x in data:
        known = nn.constant_value(x)
        is_fill = known is not None and isinstance(op, nn.Where)  # In full, it gives longer runs.
        own = dims if is_fill else _whole_shape(x)
        flat = None if known is None else np.broadcast_to(known, own).reshape(-1)
        rows.append(reshape(x, prod(own)) if flat is None else nn.constant(flat))
        numbers[x] = np.arange(taken, taken + prod(own)).reshape(own)
        taken += prod(own)
    twin = op.with_operands([nn.constant(numbers[x]) if x in data else x for x in op.operands])
    indices = evaluate([twin.out], {})[0].reshape(-1) - 1
    if zeros := np.count_nonzero(indices < 0):
        rows.append(nn.constant_like(op.out, np.zeros(zeros)))
        indices[indices < 0] = np.arange(zeros) + taken - 1
    cells = _joined(rows, 0, context)
    gather = nn.Gather(cells, nn.constant(indices, I64))
    picked = _in_runs(cells, 0, indices, context) if context.target.refusal(gather) else gather.out
    return reshape(picked, *dims)
