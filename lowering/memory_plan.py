"""Place buffers in one arena, reusing the space of those that no later step needs."""

from bisect import insort
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

from xdsl.dialects.func import FuncOp

from ..dialects import loop
from ..dialects.loop.dependence import Lifetime, lifetimes
from ..kernels.arrays import CACHE_LINE
from ..kernels.extents import Extent, ceil_div, maximum
from .register_blocks import typical


def plan_memory(function: FuncOp) -> None:
    """Set the offset of every buffer but the outputs, which are the caller's."""
    for arena in lifetimes(function).values():
        _place_open(arena, start=_place_static(arena))


def is_planned(function: FuncOp) -> bool:
    return all(op.offset is not None for arena in lifetimes(function).values() for op in arena)


def _size(alloc: loop.Alloc) -> Extent:
    return ceil_div(loop.layout_of(alloc.results[0]).nbytes, CACHE_LINE) * CACHE_LINE


def _set_offset(alloc: loop.Alloc, offset: Extent) -> None:
    alloc.properties["offset"] = alloc.fields["offset"].codec.encode(offset)


def _place_static(arena: Mapping[loop.Alloc, Lifetime]) -> int:
    """Each takes the lowest gap that holds it. Returns where the highest ends."""
    live: list[tuple[int, int, int]] = []
    top = 0
    for alloc, (first, last) in sorted(arena.items(), key=lambda entry: entry[1].first):
        if not isinstance(size := _size(alloc), int):
            continue
        live = [span for span in live if span[2] >= first]
        start = 0
        for begin, end, _ in live:
            if begin - start >= size:
                break
            start = max(start, end)
        insort(live, (start, start + size, last))
        _set_offset(alloc, start)
        top = max(top, start + size)
    return top


@dataclass
class _Slot:
    """Buffers that take turns in one place, which is as large as the largest."""

    members: list[loop.Alloc]
    typical_size: int
    busy_until: int


def _place_open(arena: Mapping[loop.Alloc, Lifetime], start: Extent) -> None:
    """Gaps between open sizes cannot be known, so each takes the free slot nearest in size."""
    slots: list[_Slot] = []
    for alloc, (first, last) in sorted(arena.items(), key=lambda entry: entry[1].first):
        if isinstance(_size(alloc), int):
            continue
        size = typical(_size(alloc))
        free = [slot for slot in slots if slot.busy_until < first]
        if not free:
            slots.append(_Slot([], size, last))
        slot = min(free or slots[-1:], key=lambda slot: abs(slot.typical_size - size))
        slot.members.append(alloc)
        slot.typical_size = max(slot.typical_size, size)
        slot.busy_until = last
    for slot in slots:
        for alloc in slot.members:
            _set_offset(alloc, start)
        start += reduce(maximum, dict.fromkeys(map(_size, slot.members)))
