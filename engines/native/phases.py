"""Steps as phases: pieces of work whose tasks any thread may run, in any order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import prod
from typing import NamedTuple, TypeAlias

from xdsl.ir import Operation

from ...dialects import loop
from ...dialects.loop import View
from ...dialects.loop.dependence import Access, accesses, depends
from ...dialects.tensor_types import Value
from ...errors import Error
from ...kernels.extents import Extent, Extents
from ..memory import PRIVATE, Place
from .tile import Tile, describe_tile


class Address(NamedTuple):
    buffer: int
    """Which of the phase's buffers."""
    offset: Extent
    steps: Extents
    """Bytes per increment of each counter within the step, outermost first."""


class TileCall(NamedTuple):
    tile: Tile
    addresses: tuple[Address, ...]


class Nest(NamedTuple):
    counts: Extents
    body: tuple["Node", ...]


Node: TypeAlias = TileCall | Nest


class Task(NamedTuple):
    """The code of a phase, apart from where its buffers lie. Equal tasks share one function."""

    nest: Nest
    """One iteration of this is one task."""
    private: tuple[bool, ...]
    """For each buffer, whether it lies in the thread's own arena."""


@dataclass(frozen=True)
class Phase:
    task: Task
    buffers: list[View]
    """Each moves with the loops around the step as its views do."""
    waits: bool
    """Whether it needs all earlier phases to have finished."""

    @property
    def tasks(self) -> Extent:
        return prod(self.task.nest.counts)


def phases_of(step: loop.Step, places: Mapping[Value, Place]) -> Iterator[Phase]:
    """The first waits, as it may reuse the memory of other steps' buffers."""
    running: list[Access] | None = None
    for op in step.body.block.ops:
        if op.results or isinstance(op, loop.Assert):
            continue
        touched = accesses(op)
        waits = running is None or depends(touched, running)
        running = touched if running is None or waits else running + touched
        buffers: dict[View, int] = {}
        node = _node(op, [], buffers)
        is_shared = isinstance(node, Nest) and isinstance(op, loop.Parallel)
        nest = node if is_shared and isinstance(node, Nest) else Nest((), (node,))
        private = tuple(places[start.buffer].slot == PRIVATE for start in buffers)
        yield Phase(Task(nest, private), list(buffers), waits)


def _node(op: Operation, counters: list[Value], buffers: dict[View, int]) -> Node:
    if isinstance(op, loop.Loop | loop.Rowwise):
        inner = [*counters, *op.body.block.args]
        body = (_node(o, inner, buffers) for o in op.body.ops if not _only_defines(o))
        return Nest(op.counts if isinstance(op, loop.Loop) else (), tuple(body))
    if not isinstance(op, loop.TileOp) or not op.schedule.block:
        raise Error(f"{op.name} cannot be compiled here, or has no schedule")
    tile, views = describe_tile(op)
    return TileCall(tile, tuple(_address(view, counters, buffers) for view in views))


def _only_defines(op: Operation) -> bool:
    return isinstance(op, loop.Alloc | loop.ReadOnly | loop.ViewOp)


def _address(view: View, counters: list[Value], buffers: dict[View, int]) -> Address:
    size = view.dtype.itemsize
    around = tuple(step for step in view.steps if step[0] not in counters)
    buffer = buffers.setdefault(View(view.buffer, (), (), steps=around), len(buffers))
    return Address(buffer, view.offset * size, tuple(size * view.step_for(c) for c in counters))
