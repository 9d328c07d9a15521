"""Operators that pick elements, or replace some."""

from collections.abc import Mapping, Sequence

import numpy as np

from ....dialects import nn
from ....dialects.nn.shapes import normalize_axis
from ....dialects.tensor_types import Value, dtype, extents, static_shape
from ....errors import Error
from ....kernels.arrays import I64, is_float, is_integer
from ....limits import MAX_RANK
from .node import Node, rank_of, reads, reshaped

_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
_END = 2**63 - 1
"""Beyond the last cell of any axis. Its negative is before the first."""


def sliced(x: Value, cells: Mapping[int, range]) -> Value:
    """The given cells of some axes."""
    cuts = {axis: kept or range(0) for axis, kept in cells.items()}
    cuts = {axis: kept for axis, kept in cuts.items() if kept != range(extents(x)[axis])}
    if not cuts:
        return x
    starts = nn.ints([kept.start for kept in cuts.values()])
    ends = nn.ints([kept.stop if kept.stop >= 0 else -_END for kept in cuts.values()])
    steps = nn.ints([kept.step for kept in cuts.values()])
    return nn.Slice(x, starts, ends, nn.ints(list(cuts)), steps).out


def reversed_along(x: Value, axes: Sequence[int]) -> Value:
    return sliced(x, {axis: range(extents(x)[axis])[::-1] for axis in axes})


def _indices(node: Node, position: int) -> Value:
    indices = node.stored(position)
    if not is_integer(dtype(indices)):
        raise Error(f"indices cannot be {dtype(indices)}")
    known = nn.constant_value(indices)
    return nn.cast(indices, I64) if known is None else nn.constant(known.astype(I64))


def _is_constant(node: Node, *positions: int) -> bool:
    return all(nn.constant_value(node.stored(position)) is not None for position in positions)


@reads("REVERSE_V2")
def reverse(node: Node) -> Value:
    x = node.moved(0)
    return reversed_along(x, [normalize_axis(axis, rank_of(x)) for axis in node.ints(1)])


@reads("SLICE")
def plain_slice(node: Node) -> Value:
    """A size of -1 reaches to the end."""
    x = node.moved(0)
    if not _is_constant(node, 1, 2) or static_shape(x) is None:
        starts = _indices(node, 1)
        sizes = _indices(node, 2)
        to_end = nn.Less(sizes, nn.constant(0, I64)).out
        ends = nn.Where(to_end, nn.constant(_END, I64), nn.Add(starts, sizes).out).out
        y = nn.Slice(x, starts, ends).out
        is_sized = _is_constant(node, 2) and -1 not in node.ints(2)
        return reshaped(y, node.ints(2)) if is_sized else y
    if not len(node.ints(1)) == len(node.ints(2)) == rank_of(x):
        raise Error("it needs a start and a size for each axis")
    cells: dict[int, range] = {}
    for start, size, extent in zip(node.ints(1), node.ints(2), extents(x), strict=True):
        end = extent if size == -1 else start + size
        if not 0 <= start <= end <= extent:
            raise Error(f"{size} cells from {start} do not fit an extent of {extent}")
        cells[len(cells)] = range(start, end)
    return sliced(x, cells)


@reads("STRIDED_SLICE", options="StridedSlice")
def strided_slice(node: Node) -> Value:
    """As `x[1:, ..., None, 2]` in Python: each entry has a bit in each mask."""
    x = node.moved(0)
    steps = node.ints(3)
    count = len(steps)
    if count > MAX_RANK or any(static_shape(node.stored(n)) != (count,) for n in (1, 2)):
        raise Error("it needs as many starts and ends as strides")
    no_start, no_end, ellipsis, new_axis, shrunk = (
        [bool(mask >> entry & 1) for entry in range(count)] for mask in map(node.option, _MASKS)
    )
    axes = _entry_axes(ellipsis, new_axis, rank_of(x))
    if any(steps[entry] == 0 for entry in axes):
        raise Error("a stride is 0")
    is_offset = node.option("offset")
    if _is_constant(node, 1, 2) and static_shape(x) is not None:
        cells: dict[int, range] = {}
        for entry, axis in axes.items():
            start = node.ints(1)[entry]
            end = node.ints(2)[entry]
            whole = range(extents(x)[axis])
            first = None if no_start[entry] else start
            if is_offset:
                end += whole[first :: steps[entry]].start
            kept = whole[first : None if no_end[entry] or shrunk[entry] else end : steps[entry]]
            cells[axis] = kept[:1] if shrunk[entry] else kept
        x = sliced(x, cells)
    elif is_offset or any(steps[entry] < 0 for entry in axes):
        raise Error("with offset or a negative stride, its bounds must be constant")
    else:
        for entry, axis in axes.items():
            start = nn.ints([0]) if no_start[entry] else _bound(node, 1, entry)
            end = nn.ints([_END]) if no_end[entry] else _bound(node, 2, entry)
            if shrunk[entry]:
                x = nn.Gather(x, start, axis).out
            elif not (no_start[entry] and no_end[entry] and steps[entry] == 1):
                x = nn.Slice(x, start, end, nn.ints([axis]), nn.ints([steps[entry]])).out
    return _with_unit_axes(x, axes, ellipsis, new_axis, shrunk)


def _bound(node: Node, position: int, entry: int) -> Value:
    return nn.Gather(_indices(node, position), nn.ints([entry])).out


def _entry_axes(ellipsis: list[bool], new_axis: list[bool], rank: int) -> dict[int, int]:
    """The axis of the input that each entry cuts, if it cuts one."""
    cutting = [n for n in range(len(ellipsis)) if not ellipsis[n] and not new_axis[n]]
    if len(cutting) > rank or sum(ellipsis) > 1:
        raise Error(f"its masks do not suit an input of rank {rank}")
    skipped = rank - len(cutting)
    return {n: axis + skipped * any(ellipsis[:n]) for axis, n in enumerate(cutting)}


def _with_unit_axes(
    x: Value, axes: dict[int, int], ellipsis: list[bool], new_axis: list[bool], shrunk: list[bool]
) -> Value:
    """Without the shrunk axes, and with the new ones."""
    skipped = rank_of(x) - len(axes)
    added: list[int] = []
    position = 0
    for entry in range(len(ellipsis)):
        if ellipsis[entry]:
            position += skipped
        elif new_axis[entry]:
            added.append(position)
            position += 1
        elif not shrunk[entry]:
            position += 1
    if dropped := [axis for entry, axis in axes.items() if shrunk[entry]]:
        x = nn.Squeeze(x, nn.ints(dropped)).out
    return nn.Unsqueeze(x, nn.ints(added)).out if added else x


@reads("GATHER", options="Gather")
def gather(node: Node) -> Value:
    x = node.moved(0)
    indices = _indices(node, 1)
    axis = normalize_axis(node.option("axis"), rank_of(x))
    batch = node.option("batch_dims")
    batch += rank_of(indices) if batch < 0 else 0
    if not 0 <= batch <= min(axis, rank_of(indices)):
        raise Error(f"batch_dims {batch} does not suit axis {axis}")
    if not batch:
        return nn.Gather(x, indices, axis).out
    # GatherND picks along the axis that follows the batch.
    x = nn.Transpose(x, _moving(axis, axis + 1, batch, rank_of(x))).out
    y = nn.GatherND(x, nn.Unsqueeze(indices, nn.ints([-1])).out, batch).out
    end = rank_of(indices)
    return nn.Transpose(y, _moving(end, end + axis - batch, batch, rank_of(y))).out


def _moving(first: int, end: int, place: int, rank: int) -> tuple[int, ...]:
    """The order of axes in which those from `first` to `end` have moved forward to `place`."""
    return (*range(place), *range(first, end), *range(place, first), *range(end, rank))


@reads("GATHER_ND")
def gather_nd(node: Node) -> Value:
    return nn.GatherND(node.moved(0), _indices(node, 1)).out


@reads("EMBEDDING_LOOKUP")
def embedding_lookup(node: Node) -> Value:
    table = node.real(1) if is_float(node.output.dtype) else node.moved(1)
    return nn.Gather(table, _indices(node, 0)).out


@reads("DYNAMIC_UPDATE_SLICE")
def dynamic_update_slice(node: Node) -> Value:
    """The start moves as far as the update needs to fit."""
    x = node.moved(0)
    update = node.moved(1)
    rank = rank_of(x)
    if rank_of(update) != rank or (room := np.subtract(extents(x), extents(update))).min(initial=0):
        raise Error(f"an update of {list(extents(update))} does not fit {list(extents(x))}")
    start = nn.Min([_indices(node, 2), nn.constant(room, I64)]).out
    cells = nn.Max([start, nn.constant(0, I64)]).out
    for axis, extent in enumerate(extents(update)):
        steps = nn.Range(nn.dim(0), nn.dim(extent), nn.dim(1)).out
        column = reshaped(steps, [extent, *[1] * (rank - axis)])
        unit = nn.constant(np.eye(rank, dtype=I64)[axis])
        cells = nn.Add(cells, nn.Mul(column, unit).out).out
    return nn.ScatterND(x, cells, update).out
