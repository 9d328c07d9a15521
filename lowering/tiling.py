"""Turn the tile sizes of schedules into loops. Tails are peeled: no size depends on a counter."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from xdsl.dialects.func import FuncOp

from ..dialects import loop
from ..dialects.loop import Builder, Schedule, View
from ..dialects.loop.dependence import nested
from ..dialects.tensor_types import Value
from ..kernels.extents import Extent, Extents


class _Run(NamedTuple):
    """`tiles` equal tiles along one axis."""

    axis: int
    start: Extent
    size: Extent
    tiles: Extent


@dataclass(frozen=True)
class _Work:
    """A tile op, on views that may be smaller than its own."""

    op: loop.TileOp
    views: Sequence[View]

    @classmethod
    def of(cls, op: loop.TileOp) -> _Work:
        return cls(op, [View.of(operand) for operand in op.operands])

    @property
    def shape(self) -> Extents:
        return self.views[0].shape

    def narrowed(self, run: _Run, counter: Value | None, shares: Mapping[Value, View]) -> _Work:
        views: list[View] = []
        for view, labels in zip(self.views, self.op.labels(), strict=True):
            if run.axis in labels and view.buffer not in shares:
                axis = labels.index(run.axis)
                view = view.slice(axis, run.start, run.size)
                view = view if counter is None else view.advance(axis, counter, run.size)
            views.append(view)
        return _Work(self.op, views)

    def within(self, shares: Mapping[Value, View], axes: int) -> _Work:
        """With one iteration's `shares` in place of the buffers that they are the rows of."""

        def moved(view: View) -> View:
            if (share := shares.get(view.buffer)) is None:
                return view
            rows = view.with_axes([*share.axes[:axes], *view.axes[axes:]])
            return replace(rows, buffer=share.buffer)

        return _Work(self.op, [*map(moved, self.views)])


def tile_loops(function: FuncOp) -> None:
    for op in list(nested(function)):
        if isinstance(op, loop.Rowwise | loop.TileOp) and op.schedule.tile:
            with loop.replacing(op) as builder:
                _tile(op, builder)


def _tile(op: loop.Rowwise | loop.TileOp, builder: Builder) -> None:
    """The ops of a rowwise region share one loop, so that a few rows stay in cache."""
    inner = list(op.body.ops) if isinstance(op, loop.Rowwise) else [op]
    works = [_Work.of(each) for each in inner if isinstance(each, loop.TileOp)]
    private = [each for each in inner if isinstance(each, loop.Alloc)]
    for constant in (each for each in inner if isinstance(each, loop.ReadOnly)):
        constant.detach()
        builder.add(constant)
    tile = op.schedule.tile
    sizes = {axis: tile[axis] for axis in op.schedule.order or range(len(tile))}
    for parts in _tiles(builder, loop.Parallel, works, sizes, private) if works else ():
        for part in parts:
            for (panel,) in _tiles(builder, loop.For, [part], _panels(part)):
                _emit(builder, panel)


def _panels(work: _Work) -> dict[int, Extent]:
    """A loop over the blocks of a product's columns, by which its weights can be packed."""
    block = work.op.schedule.block
    has_panels = isinstance(work.op, loop.MatMul | loop.Compressed) and block
    is_static = isinstance(work.shape[-1], int) if has_panels else False
    return {len(work.shape) - 1: block[-1]} if is_static else {}


def _emit(builder: Builder, work: _Work) -> None:
    schedule: Schedule = replace(work.op.schedule, tile=())
    builder.add(work.op.with_operands([*map(builder.value, work.views)], schedule=schedule))


def _runs(axis: int, extent: Extent, size: Extent) -> list[_Run]:
    tiles, tail = divmod(extent, size)
    runs = [_Run(axis, 0, size, tiles), _Run(axis, tiles * size, tail, 1)]
    return [run for run in runs if run.size and run.tiles]


def _tiles(
    builder: Builder,
    kind: type[loop.Loop],
    works: Sequence[_Work],
    sizes: Mapping[int, Extent],
    private: Sequence[loop.Alloc] = (),
) -> Iterator[list[_Work]]:
    """Open each loop that tiling needs in turn, and yield the work of one of its iterations.

    Each iteration gets its own share of the `private` buffers.
    """
    shape = works[0].shape
    for runs in product(*(_runs(axis, shape[axis], size) for axis, size in sizes.items())):
        counts = [run.tiles for run in runs if run.tiles != 1]
        needs_loop = counts or kind is loop.Parallel
        with builder.loop(kind, counts) if needs_loop else nullcontext(()) as counters:
            rows = [run.size for run in sorted(runs, key=lambda run: run.axis)]
            shares: dict[Value, View] = {
                alloc.results[0]: builder.scratch(alloc.dtype, (*rows, *alloc.shape[len(rows) :]))
                for alloc in private
            }
            parts, unused = list(works), iter(counters)
            for run in runs:
                counter = next(unused) if run.tiles != 1 else None
                parts = [part.narrowed(run, counter, shares) for part in parts]
            yield [part.within(shares, len(rows)) for part in parts]
