"""Place buffers in one arena, reusing the space of those that no later step needs."""

from bisect import insort
from collections import defaultdict

from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ..dialects import loop
from ..dialects.function import returned
from ..kernels.arrays import CACHE_LINE

_END = -1
"""The last use of a buffer that must outlast every step."""


class _Arena:
    def __init__(self) -> None:
        self._live: list[tuple[int, int]] = []

    def take(self, size: int) -> tuple[int, int]:
        """The start and end of the lowest gap that holds `size` bytes."""
        size, start = -(-size // CACHE_LINE) * CACHE_LINE, 0
        for begin, end in self._live:
            if begin - start >= size:
                break
            start = max(start, end)
        insort(self._live, (start, start + size))
        return start, start + size

    def release(self, span: tuple[int, int]) -> None:
        self._live.remove(span)


def plan_memory(function: FuncOp) -> None:
    """Set the offset of every buffer but the outputs, which are the caller's."""
    outputs = set(returned(function))
    lifetimes: dict[loop.Alloc, tuple[int, int]] = {}
    for time, step in enumerate(function.body.block.ops):
        for op in step.walk():
            if isinstance(op, loop.Parallel):
                _place_private(op)
            for buffer in op.operands:
                alloc = buffer.owner
                if (
                    isinstance(alloc, loop.Alloc)
                    and buffer not in outputs
                    and not is_private(alloc)
                ):
                    last = _END if isinstance(op, loop.Assert) else time
                    lifetimes[alloc] = lifetimes.get(alloc, (time,))[0], last
    arena = _Arena()
    ending: dict[int, list[tuple[int, int]]] = defaultdict(list)
    now = 0
    for alloc, (first, last) in lifetimes.items():
        for time in range(now, first):
            for span in ending.pop(time, ()):
                arena.release(span)
        now = first
        ending[last].append(_place(alloc, arena))


def is_private(op: Operation) -> bool:
    """Whether `op` is inside a parallel loop."""
    parent = op.parent_op()
    return parent is not None and (isinstance(parent, loop.Parallel) or is_private(parent))


def _place_private(parallel: loop.Parallel) -> None:
    arena = _Arena()
    for op in parallel.walk():
        if isinstance(op, loop.Alloc):
            _place(op, arena)


def _place(alloc: loop.Alloc, arena: _Arena) -> tuple[int, int]:
    span = arena.take(loop.layout_of(alloc.results[0]).nbytes)
    alloc.properties["offset"] = alloc.fields["offset"].codec.encode(span[0])
    return span
