"""Split tile ops on whole tensors into loops over tiles. Peeled tails keep every size static."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ..dialects import loop
from ..dialects.definition import recording
from ..dialects.loop import View
from ..dialects.tensor_types import Value
from ..kernels.arrays import CACHE_LINE, Ints
from ..targets.machine import Machine
from .tile_sizes import compressed_tile, matmul_tile, rowwise_tile, streaming_tile, wanted_tasks


class _Run(NamedTuple):
    """`count` equal tiles along one axis."""

    axis: int
    start: int
    size: int
    count: int  # pyright: ignore[reportIncompatibleMethodOverride]


@dataclass(frozen=True)
class _Work:
    """A tile op, on views that may be smaller than its own."""

    op: loop.TileOp
    views: Sequence[View]

    @classmethod
    def of(cls, op: loop.TileOp) -> _Work:
        return cls(op, [View.of(operand) for operand in op.operands])

    @property
    def shape(self) -> Ints:
        return self.views[0].shape

    @property
    def labels(self) -> list[Ints]:
        return self.op.labels([view.rank for view in self.views])

    @property
    def cost(self) -> int:
        """Roughly the operations for each output element."""
        reduced = prod(self.views[1].shape) // prod(self.shape) if len(self.views) > 1 else 1
        return max(reduced, 1) + len(self.op.formula.instructions) // 2

    def narrowed(self, run: _Run, counter: Value | None, private: Mapping[Value, Value]) -> _Work:
        views: list[View] = []
        for view, labels in zip(self.views, self.labels, strict=True):
            if run.axis in labels:
                axis = labels.index(run.axis)
                view = view.slice(axis, 0 if view.buffer in private else run.start, run.size)
                if counter is not None and view.buffer not in private:
                    view = view.advance(axis, counter, run.size)
            views.append(view)
        return _Work(self.op, views)

    def emit(self) -> None:
        self.op.with_operands([view.emit() for view in self.views])


def _runs(axis: int, extent: int, size: int) -> list[_Run]:
    count, tail = divmod(extent, size)
    runs = [_Run(axis, 0, size, count), _Run(axis, count * size, tail, 1)]
    return [run for run in runs if run.size and run.count]


def _tiles(
    kind: type[loop.Loop],
    works: Sequence[_Work],
    sizes: Mapping[int, int],
    private: Sequence[loop.Alloc] = (),
) -> Iterator[list[_Work]]:
    """Open each loop that tiling needs in turn, and yield the work of one of its iterations.

    Each iteration gets its own share of the `private` buffers.
    """
    shape = works[0].shape
    for runs in product(*(_runs(axis, shape[axis], size) for axis, size in sizes.items())):
        counts = [run.count for run in runs if run.count > 1]
        with kind.over(counts) if counts or kind is loop.Parallel else nullcontext(()) as counters:
            shares: dict[Value, Value] = {
                alloc.results[0]: loop.Alloc(
                    alloc.dtype, (*(run.size for run in runs), *alloc.shape[len(runs) :])
                ).results[0]
                for alloc in private
            }
            tile, unused = list(works), iter(counters)
            for run in runs:
                counter = next(unused) if run.count > 1 else None
                tile = [work.narrowed(run, counter, shares) for work in tile]
            yield [
                _Work(w.op, [replace(v, buffer=shares.get(v.buffer, v.buffer)) for v in w.views])
                for w in tile
            ]


def _emit_in_panels(work: _Work, width: int) -> None:
    for (panel,) in _tiles(loop.For, [work], {len(work.shape) - 1: width}):
        panel.emit()


def _tile_matmul(op: loop.TileOp, rows: Ints, width: int, machine: Machine) -> None:
    work = _Work.of(op)
    sizes = dict(enumerate(rows))
    if prod(work.shape[:-1]) // prod(rows) < wanted_tasks(machine):
        sizes[len(rows)] = width
    for (tile,) in _tiles(loop.Parallel, [work], sizes):
        _emit_in_panels(tile, width)


def _tile_alone(op: loop.TileOp, machine: Machine) -> None:
    if isinstance(op, loop.MatMul):
        return _tile_matmul(op, *matmul_tile(op, machine), machine)
    if isinstance(op, loop.Compressed):
        return _tile_matmul(op, *compressed_tile(op, machine), machine)
    work = _Work.of(op)
    sizes = streaming_tile(work.shape, work.cost, machine, granule=CACHE_LINE)
    for (tile,) in _tiles(loop.Parallel, [work], dict(enumerate(sizes))):
        tile.emit()


def _tile_together(rowwise: loop.Rowwise, machine: Machine) -> None:
    """One loop runs all of the ops on a few rows, while those are in cache."""
    works = [_Work.of(op) for op in rowwise.body.ops if isinstance(op, loop.TileOp)]
    private = [op for op in rowwise.body.ops if isinstance(op, loop.Alloc)]
    rows = works[0].shape[: rowwise.axes]
    cost = sum(prod(work.shape[rowwise.axes :]) * work.cost for work in works)
    held = sum(loop.layout_of(alloc.results[0]).nbytes for alloc in private) // prod(rows)
    sizes = rowwise_tile(rows, cost, held, machine)
    for tile in _tiles(loop.Parallel, works, dict(enumerate(sizes)), private):
        for work in tile:
            if isinstance(work.op, loop.MatMul):
                _emit_in_panels(work, matmul_tile(work.op, machine)[1])
            else:
                work.emit()


def tile_loops(function: FuncOp, machine: Machine) -> None:
    steps = [op for op in function.body.ops if isinstance(op, loop.Step)]
    for op in [op for step in steps for op in step.body.ops]:
        if isinstance(op, loop.Rowwise | loop.TileOp):
            with recording() as loops:
                if isinstance(op, loop.Rowwise):
                    _tile_together(op, machine)
                else:
                    _tile_alone(op, machine)
            Rewriter.insert_op(loops, InsertPoint.before(op))
            erase_with_operands([op])


def erase_with_operands(ops: Sequence[Operation]) -> None:
    """Erase `ops`, and the views and buffers that only they used."""
    for op in ops:
        sources = dict.fromkeys(operand.owner for operand in op.operands)
        op.detach()
        op.erase()
        op.properties = {}  # Frees its weights now; the op itself waits for the collector.
        unused = [s for s in sources if isinstance(s, Operation) and not s.results[0].uses]
        erase_with_operands(unused)
