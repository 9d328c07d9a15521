"""Exporters write `x[:, 1:3] = y` and `x[mask] = y[mask]` as scatters, which neither needs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...dialects import nn
from ...dialects.nn.partial_values import known_elements
from ...dialects.tensor_types import Value, dtype, exact_shape, static_shape
from ...kernels.arrays import BOOL, I64, Array
from ...kernels.extents import Extent, at_most
from ..matching import Miss, known_rank, producer, require
from ..rule import rule

_END = np.iinfo(I64).max


def _masked_copy(x: Value, y: Value) -> nn.NN:
    places = nn.Transpose(nn.NonZero(nn.Less(x, y).out).out, (1, 0)).out
    return nn.ScatterND(x, places, nn.GatherND(y, places).out)


@rule(_masked_copy, (3, 4), (3, 4), exactness="exact")
def replace_masked_copy(op: nn.ScatterND) -> Value:
    """x[mask] = y[mask] -> Where(mask, y, x)"""
    require(op.reduction == "none", "it combines values")
    places = producer(op.indices, nn.Transpose)
    mask = producer(places.x, nn.NonZero).x
    require(places.order(2) == (1, 0) and dtype(mask) == BOOL, "its indices are not a mask's")
    chosen = producer(_uncut(op.updates, op.indices), nn.GatherND)
    require(chosen.indices is op.indices and not chosen.batch_dims, "it reads other places")
    require(exact_shape(mask) == exact_shape(op.x) == exact_shape(chosen.x), "the shapes differ")
    return nn.Where(mask, chosen.x, op.x).out


def _uncut(updates: Value, indices: Value) -> Value:
    """What `updates` are the first `len(indices)` of, if they are cut so."""
    if not isinstance(cut := updates.owner, nn.Slice):
        return updates
    require(known_rank(updates) == 1 and _only_element(cut.starts) == 0, "it skips updates")
    require(cut.steps is None or _only_element(cut.steps) == 1, "it skips updates")
    count = producer(cut.ends, nn.Gather)
    dims = producer(count.x, nn.Shape)
    is_length = dims.x is indices and dims.start == 0 and _only_element(count.indices) == 0
    require(is_length, "it may take fewer updates")
    return cut.x


class _Ramp(NamedTuple):
    """A tensor whose elements are `first`, plus their position on `axis` if it has one."""

    first: Extent
    axis: int | None = None


def _last_column(x: Value, updates: Value) -> nn.NN:
    count = nn.Gather(nn.Shape(x).out, nn.constant(0)).out
    rows = nn.Unsqueeze(nn.Range(nn.constant(0), count, nn.constant(1)).out, nn.ints([1])).out
    columns = nn.Expand(nn.constant(-1), nn.Shape(rows).out).out
    return nn.ScatterND(x, nn.Concat([rows, columns], axis=1).out, updates)


@rule(_last_column, ("N", 4), ("N",), exactness="exact")
def replace_scatter_with_concat(op: nn.ScatterND) -> Value:
    """ScatterND to a box of computed indices -> Concat of the updates and the slices around them"""
    require(nn.constant_value(op.indices) is None, "constant indices take fewer nodes")
    return as_concat(op)


def as_concat(op: nn.ScatterND) -> Value:
    require(op.reduction == "none", "it combines values")
    dims, (*grid, depth) = exact_shape(op.x), exact_shape(op.indices)
    if not isinstance(depth, int) or 0 in (*grid, depth):
        raise Miss("it may have no indices")
    require(exact_shape(op.updates) == (*grid, *dims[depth:]), "the updates may not fit")
    ramps = _coordinates(op.indices)
    require(len(ramps) == depth, "its tuples are not joined from single coordinates")
    sizes = [1 if ramp.axis is None else grid[ramp.axis] for ramp in ramps]
    walked = [ramps[axis].axis for axis in _long_axes(sizes)]
    require(walked == _long_axes(grid), "its indices are not a box, in order")
    starts: list[Extent] = []
    for (first, _), size, extent in zip(ramps, sizes, dims, strict=False):
        start = first + extent if at_most(first + size, 0) else first
        require(at_most(0, start) and at_most(start + size, extent), "it may be out of range")
        starts.append(start)
    box = op.updates
    for change, extents in ((nn.Squeeze, grid), (nn.Unsqueeze, sizes)) if grid != sizes else ():
        if units := [axis for axis, extent in enumerate(extents) if extent == 1]:
            box = change(box, nn.ints(units)).out
    return _assigned(op.x, box, [*zip(starts, sizes, dims, strict=False)], 0)


def _assigned(
    x: Value, box: Value, places: Sequence[tuple[Extent, Extent, Extent]], axis: int
) -> Value:
    """`x` with `box` in it, given its start and size and the extent of `x` on each axis."""
    if axis == len(places):
        return box
    start, size, extent = places[axis]
    if size == extent:
        return _assigned(x, box, places, axis + 1)

    def piece(begin: Extent, end: Extent) -> Value:
        bounds = (nn.ints([_bound(position, extent)]) for position in (begin, end))
        return nn.Slice(x, next(bounds), next(bounds), nn.ints([axis])).out

    pieces = [piece(0, start)] if start != 0 else []
    pieces.append(_assigned(piece(start, start + size), box, places, axis + 1))
    pieces += [piece(start + size, extent)] if start + size != extent else []
    return nn.Concat(pieces, axis=axis).out


def _bound(position: Extent, extent: Extent) -> int:
    """As Slice spells it."""
    if isinstance(position, int):
        return position
    if not isinstance(from_end := position - extent, int):
        raise Miss("the box is at no fixed distance from either end")
    return from_end or _END


def _long_axes(dims: Sequence[Extent]) -> list[int]:
    return [axis for axis, extent in enumerate(dims) if extent != 1]


def _coordinates(indices: Value) -> list[_Ramp]:
    if (known := nn.constant_value(indices)) is not None:
        return [*map(_constant_ramp, np.moveaxis(known, -1, 0))]
    if exact_shape(indices)[-1] == 1:
        return [_ramp(indices)]
    concat = producer(indices, nn.Concat)
    require(concat.axis in (-1, len(exact_shape(indices)) - 1), "it joins whole tuples")
    return [*map(_ramp, concat.inputs)]


def _constant_ramp(array: Array) -> _Ramp:
    require(array.size, "it has no indices")
    first = array.flat[0].item()
    for axis, steps in [(None, 0), *enumerate(np.indices(array.shape, sparse=True))]:
        if (array == first + steps).all():
            return _Ramp(first, axis)
    raise Miss("its indices are not evenly spaced")


def _ramp(value: Value) -> _Ramp:
    if (known := nn.constant_value(value)) is not None:
        return _constant_ramp(known)
    if (only := _only_element(value)) is not None:
        return _Ramp(only)
    op = producer(value, (nn.Range, nn.Expand, nn.Reshaping, nn.Slice))
    if isinstance(op, nn.Range):
        if (first := _only_element(op.start)) is None or _only_element(op.delta) != 1:
            raise Miss("its indices do not count up from a known number")
        return _Ramp(first, 0)
    (first, axis), old, new = _ramp(op.x), exact_shape(op.x), exact_shape(value)
    if axis is None or old[axis] == 1:
        return _Ramp(first)
    if isinstance(op, nn.Slice):
        if op.cuts is None or op.cuts[axis].step != 1:
            raise Miss("its indices skip")
        return _Ramp(first + op.cuts[axis].start, axis)
    if isinstance(op, nn.Expand):
        moved = axis + len(new) - len(old)
        require(new[moved] == old[axis], "its indices may repeat")
        return _Ramp(first, moved)
    require([n for n in old if n != 1] == [n for n in new if n != 1], "its indices are regrouped")
    return _Ramp(first, _long_axes(new)[_long_axes(old).index(axis)])


def _only_element(value: Value) -> Extent | None:
    is_single = (dims := static_shape(value)) is not None and {*dims} <= {1}
    return (known_elements(value) or (None,))[0] if is_single else None
