"""Depth-first tiles: chains of steps run row by row, so that what lies between is never whole."""

from collections.abc import Callable, Sequence

from xdsl.dialects.func import FuncOp

from ...targets.machine import Machine
from .for_memory import MemorySearch
from .for_time import chains_for_time, has_wide_buffer
from .in_place import write_in_place
from .spans import Steps
from .writer import write_chain


def fuse_for_time(function: FuncOp, machine: Machine) -> None:
    """Keep in cache the tensors that would not fit it whole."""
    if not has_wide_buffer(function, machine):
        return
    steps = Steps(function)
    for span, chain in chains_for_time(steps, machine):
        write_chain(steps.within(span), chain, threaded=True)


def fuse_for_memory(function: FuncOp) -> None:
    """Make the arena as small as can be."""
    _write_for_memory(function, MemorySearch(Steps(function)).within(0).spans)


def fuse_to_fit(function: FuncOp, budget: int, measure: Callable[[FuncOp], int]) -> None:
    """Make the arena fit `budget` with the least extra work, or else as small as can be.

    Later passes add buffers, so `measure` finishes lowering a copy and says what it needs.
    """
    search, room = MemorySearch(Steps(function)), budget
    while (candidate := search.within(room)).arena_bytes <= room:
        trial = function.clone()
        _write_for_memory(trial, candidate.spans)
        if (excess := measure(trial) - budget) <= 0:
            break
        room = candidate.arena_bytes - excess
    _write_for_memory(function, candidate.spans)


def _write_for_memory(function: FuncOp, spans: Sequence[range]) -> None:
    steps = Steps(function)
    for span, chain in [(span, steps.chain(span)) for span in spans]:
        assert chain is not None
        write_chain(steps.within(span), chain, threaded=False)
    write_in_place(function)
