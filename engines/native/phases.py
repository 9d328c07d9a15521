"""Steps as phases: pieces of work whose tasks any thread may run, in any order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import prod
from typing import NamedTuple, TypeAlias

from xdsl.ir import Operation

from ...dialects import loop
from ...dialects.loop import View
from ...dialects.tensor_types import Value
from ...kernels.arrays import Ints
from ..memory import PRIVATE, Place
from .tile import Tile, describe_tile


class Address(NamedTuple):
    buffer: int
    """Which of the phase's buffers."""
    offset: int
    steps: Ints
    """Bytes per increment of each enclosing counter, outermost first."""


class TileCall(NamedTuple):
    tile: Tile
    addresses: tuple[Address, ...]


class Nest(NamedTuple):
    counts: Ints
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
    places: list[Place]
    waits: bool
    """Whether it needs all earlier phases to have finished."""

    @property
    def tasks(self) -> int:
        return prod(self.task.nest.counts)


def phases_of(step: loop.Step, places: Mapping[Value, Place]) -> Iterator[Phase]:
    """Peeled tails and border fills touch nothing that their neighbours write, so do not wait."""
    read: set[Value] = set()
    written: set[Value] = set()
    for op in step.body.block.ops:
        if not isinstance(op, loop.Loop | loop.Rowwise | loop.TileOp):
            continue
        tiles = [inner for inner in op.walk() if isinstance(inner, loop.TileOp)]
        reads = {View.of(v).buffer for tile in tiles for v in tile.operands[tile.written :]}
        writes = {View.of(v).buffer for tile in tiles for v in tile.operands[: tile.written]}
        waits = not written or bool(reads & written or writes & read)
        read, written = (reads, writes) if waits else (read | reads, written | writes)
        buffers: dict[Value, int] = {}
        node = _node(op, [], buffers)
        nest = (
            node if isinstance(node, Nest) and isinstance(op, loop.Parallel) else Nest((), (node,))
        )
        used = [places[buffer] for buffer in buffers]
        yield Phase(Task(nest, tuple(place.slot == PRIVATE for place in used)), used, waits)


def _node(op: Operation, counters: list[Value], buffers: dict[Value, int]) -> Node:
    if isinstance(op, loop.Loop | loop.Rowwise):
        inner = [*counters, *op.body.block.args]
        body = (_node(o, inner, buffers) for o in op.body.block.ops if not o.results)
        return Nest(op.counts if isinstance(op, loop.Loop) else (), tuple(body))
    assert isinstance(op, loop.TileOp)
    tile, views = describe_tile(op)
    return TileCall(tile, tuple(_address(view, counters, buffers) for view in views))


def _address(view: View, counters: list[Value], buffers: dict[Value, int]) -> Address:
    size = view.dtype.itemsize
    steps = tuple(size * sum(step for c, step in view.steps if c is own) for own in counters)
    return Address(buffers.setdefault(view.buffer, len(buffers)), view.offset * size, steps)
