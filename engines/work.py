"""How much a step computes and how much memory it touches, counted from its tiles and loops."""

from collections import defaultdict
from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from xdsl.ir import Operation

from ..dialects import loop
from ..dialects.loop import View
from ..dialects.tensor_types import Value
from ..kernels.intervals import load_ranges
from ..lowering.memory_plan import is_private


class Work(NamedTuple):
    multiply_adds: int
    bytes_touched: int


def work_of(step: loop.Step) -> Work:
    multiply_adds, reached = 0, defaultdict[Value, dict[View, int]](dict)
    for op, runs in _statements(step, 1):
        if isinstance(op, loop.MatMul | loop.Compressed | loop.Depthwise):
            multiply_adds += runs * _terms(op)
        tables = _tables(op) if isinstance(op, loop.Map) else set[int]()
        views = [View.of(operand) for operand in op.operands]
        for position, view in enumerate(views):
            # A gather reads one element of its table for each that it writes.
            count = runs * prod(views[0].shape) if position in tables else _distinct_elements(view)
            reached[view.buffer][view] = count * view.dtype.itemsize
    touched = (
        min(sum(sizes.values()), loop.layout_of(buffer).nbytes)
        for buffer, sizes in reached.items()
        if not (isinstance(buffer.owner, loop.Alloc) and is_private(buffer.owner))
    )
    return Work(multiply_adds, sum(touched))


def _statements(
    parent: loop.Step | loop.Loop | loop.Rowwise, runs: int
) -> Iterator[tuple[Operation, int]]:
    """Each op that reads or writes, and how often it runs."""
    for op in parent.body.ops:
        if isinstance(op, loop.Loop):
            yield from _statements(op, runs * prod(op.counts))
        elif isinstance(op, loop.Rowwise):
            yield from _statements(op, runs)
        elif isinstance(op, loop.TileOp | loop.Call):
            yield op, runs


def _terms(op: loop.Accumulating) -> int:
    """How many products one run of `op` adds up, over all its outputs."""
    shapes = [layout.shape for layout in op.layouts]
    extents: dict[int, int] = {}
    for labels, shape in zip(op.labels([len(shape) for shape in shapes]), shapes, strict=True):
        extents.update(zip(labels, shape, strict=True))
    return prod(extents.values())


def _tables(op: loop.Map) -> set[int]:
    """The operands that are read at computed indices."""
    return {op.first_argument + table for table, _, _ in load_ranges(op.formula)}


def _distinct_elements(view: View) -> int:
    """Over all iterations. Where strides overlap, the copies are taken to interlock evenly."""
    moves = [*view.axes, *((loop.trip_count(counter), step) for counter, step in view.steps)]
    count = span = 1
    for stride, extent in sorted((abs(stride), extent) for extent, stride in moves):
        if extent == 0:
            return 0
        wider = span + (extent - 1) * stride
        count = count * extent if stride >= span else count * wider // span
        span = wider
    return count
