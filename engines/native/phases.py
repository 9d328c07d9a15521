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
from .parameters import Parameters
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
    scope: int
    """Which of the phase's lists of arguments is the tile's."""


class Nest(NamedTuple):
    counts: Extents
    body: tuple["Node", ...]


class Guarded(NamedTuple):
    flag: Address
    repeats: bool
    body: Nest


class Clipped(NamedTuple):
    stop: Extent
    offset: int
    steps: Extents
    """For each counter within the step, outermost first."""
    body: Nest


Node: TypeAlias = TileCall | Nest | Guarded | Clipped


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
    arguments: list[Extents]
    """For the parameters of the task itself, and then for those of each tile."""
    tasks: Extent
    waits: bool
    """Whether it needs all earlier phases to have finished."""


def phases_of(step: loop.Step, places: Mapping[Value, Place]) -> Iterator[Phase]:
    """The first waits, as it may reuse the memory of other steps' buffers."""
    running: list[Access] | None = None
    for op in step.body.block.ops:
        if op.results or isinstance(op, loop.Assert):
            continue
        touched = accesses(op)
        waits = running is None or depends(touched, running)
        running = touched if running is None or waits else running + touched
        reader = _Reader()
        node = reader.node(op, [])
        is_shared = isinstance(op, loop.Parallel)
        nest = node if is_shared and isinstance(node, Nest) else Nest((), (node,))
        private = tuple(places[start.buffer].slot == PRIVATE for start in reader.buffers)
        arguments = [reader.parameters.arguments, *reader.tile_arguments]
        tasks = prod(op.counts) if isinstance(op, loop.Parallel) else 1
        yield Phase(Task(nest, private), list(reader.buffers), arguments, tasks, waits)


class _Reader:
    """Turns the ops of one phase into plain values."""

    def __init__(self) -> None:
        self.buffers: dict[View, int] = {}
        self.parameters = Parameters()
        self.tile_arguments: list[Extents] = []

    def node(self, op: Operation, counters: list[Value]) -> Node:
        if isinstance(op, loop.Clip):
            inner = [*counters, op.counter]
            body = (self.node(each, inner) for each in op.body.ops if not _only_defines(each))
            steps = tuple(sum(n for own, n in op.terms if own is each) for each in counters)
            return Clipped(op.counts[0], op.offset, steps, Nest((), tuple(body)))
        if isinstance(op, loop.Loop | loop.Rowwise):
            inner = [*counters, *op.body.block.args]
            counts = (*map(self.parameters.of, op.counts),) if isinstance(op, loop.Loop) else ()
            body = (self.node(each, inner) for each in op.body.ops if not _only_defines(each))
            return Nest(counts, tuple(body))
        if isinstance(op, loop.Conditional):
            body = (self.node(each, counters) for each in op.body.ops if not _only_defines(each))
            flag = self._address(View.of(op.flag), counters)
            return Guarded(flag, op.repeats, Nest((), tuple(body)))
        if not isinstance(op, loop.TileOp) or not op.schedule.block:
            raise Error(f"{op.name} cannot be compiled here, or has no schedule")
        tile, views, arguments = describe_tile(op)
        self.tile_arguments.append(arguments)
        addresses = tuple(self._address(view, counters) for view in views)
        return TileCall(tile, addresses, len(self.tile_arguments))

    def _address(self, view: View, counters: list[Value]) -> Address:
        size, number = view.dtype.itemsize, self.parameters.of
        around = tuple(step for step in view.steps if step[0] not in counters)
        buffer = self.buffers.setdefault(View(view.buffer, (), (), steps=around), len(self.buffers))
        steps = tuple(number(view.step_for(counter)) * size for counter in counters)
        return Address(buffer, number(view.offset) * size, steps)


def _only_defines(op: Operation) -> bool:
    return isinstance(op, loop.Alloc | loop.ReadOnly | loop.ViewOp)
