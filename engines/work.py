"""How much a step computes and how much memory it touches, counted from its tiles and loops."""

from collections import defaultdict
from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from ..dialects import loop
from ..dialects.loop import View
from ..dialects.loop.dependence import is_in_step, owner_of
from ..dialects.tensor_types import Value
from ..kernels.extents import Extent, minimum


class Work(NamedTuple):
    multiply_adds: Extent
    bytes_touched: Extent


def work_of(step: loop.Step) -> Work:
    multiply_adds: Extent = 0
    reached = defaultdict[Value, dict[View, Extent]](dict)
    for op, runs in _computations(step, 1):
        if isinstance(op, loop.Product):
            multiply_adds += runs * prod(axis.extent for axes in op.axes() for axis in axes)
        for view in map(View.of, op.operands):
            reached[view.buffer][view] = _distinct_elements(view)
        if isinstance(op, loop.TileOp):
            for view in (View.of(table) for table, _ in op.tables()):
                reached[view.buffer][view] = runs * prod(op.shape)  # One for each that it writes.
    touched = (
        _at_most(sum(counts.values()), prod(layout.shape)) * layout.dtype.itemsize
        for buffer, counts in reached.items()
        if not (isinstance(buffer.owner, loop.Alloc) and owner_of(buffer.owner))
        for layout in [loop.layout_of(buffer)]
    )
    return Work(multiply_adds, sum(touched))


def _at_most(count: Extent, size: Extent) -> Extent:
    """A buffer of an open size counts whole, which keeps the formula short."""
    return minimum(count, size) if isinstance(size, int) else size


def _computations(
    parent: loop.Step | loop.Loop | loop.Rowwise | loop.Conditional, runs: Extent
) -> Iterator[tuple[loop.Computation, Extent]]:
    """Each op that reads or writes, and how often it runs."""
    for op in parent.body.ops:
        if isinstance(op, loop.Clip):  # Each value of its counter counts once.
            tries = prod(map(loop.trip_count, op.counters))
            yield from _computations(op, runs // tries * prod(op.counts))
        elif isinstance(op, loop.Loop):
            yield from _computations(op, runs * prod(op.counts))
        elif isinstance(op, loop.Rowwise | loop.Conditional):  # Trips unknown count as one.
            yield from _computations(op, runs)
        elif isinstance(op, loop.Computation):
            yield op, runs


def _distinct_elements(view: View) -> Extent:
    """Over the step's loops. Where strides overlap, the copies are taken to interlock evenly."""
    around = {counter: 0 for counter, _ in view.steps if not is_in_step(counter)}
    moves = [loop.static(move) for move in view.at(around).moves if move[1]]
    if None in moves:
        return prod(loop.layout_of(view.buffer).shape)
    count = span = 1
    for stride, extent in sorted((abs(move[1]), move[0]) for move in moves if move):
        if extent == 0:
            return 0
        wider = span + (extent - 1) * stride
        count = count * extent if stride >= span else count * wider // span
        span = wider
    return count
