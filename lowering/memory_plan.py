"""Place buffers in one arena, reusing the space of those that no later step needs."""

from bisect import insort
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import NamedTuple

from xdsl.dialects.func import FuncOp

from ..dialects import loop
from ..dialects.loop.dependence import Lifetime, lifetimes, nested
from ..dialects.names import describe, node_names
from ..errors import Error, OverBudget
from ..kernels.arrays import CACHE_LINE
from ..kernels.extents import Extent, ceil_div, maximum
from .register_blocks import typical


class Tenant(NamedTuple):
    size: int
    lifetime: Lifetime


def plan_memory(function: FuncOp, *, tight: bool = False) -> None:
    """Set the offset of every buffer but the outputs, which are the caller's."""
    for arena in lifetimes(function).values():
        _place_open(arena, start=_place_static(arena, tight))


def needed_bytes(function: FuncOp, threads: int) -> int:
    """Of the planned arena and the threads' own ones."""
    arenas = lifetimes(function)
    shared = arenas.pop(None, {})
    private = [alloc for arena in arenas.values() for alloc in arena]
    return _end_of(shared) + threads * _end_of(private)


def check_budget(function: FuncOp, budget: int, threads: int) -> None:
    """Raise unless all arenas fit in `budget` bytes, and name the step during which most lives."""
    if (needed := needed_bytes(function, threads)) <= budget:
        return
    steps = [op for op in nested(function) if isinstance(op, loop.Step)]
    live = [dict[loop.Alloc, int]() for _ in steps]
    for owner, arena in lifetimes(function).items():
        for alloc, (first, last) in arena.items():
            for time in range(len(steps))[first : last + 1]:
                live[time][alloc] = typical(_size(alloc)) * (1 if owner is None else threads)
    step, sizes = max(zip(steps, live, strict=True), key=lambda own: sum(own[1].values()))
    raise OverBudget(budget, needed, _culprit(step, sizes))


def _culprit(step: loop.Step, sizes: Mapping[loop.Alloc, int]) -> str:
    """Within a chain, it is the layer with the largest window."""
    windows = [alloc for alloc in sizes if node_names(alloc)]
    if not windows:
        return describe(step).replace(step.name, step.kernel)
    largest = max(windows, key=sizes.__getitem__)
    layer = describe(largest).removesuffix(f" ({largest.name})")
    window = f"their largest window ({sizes[largest]} bytes)"
    return f"layers that run row by row; {window} is that of {layer}"


def _end_of(allocs: Iterable[loop.Alloc]) -> int:
    ends = loop.static((alloc.offset or 0) + _size(alloc) for alloc in allocs)
    if ends is None:
        raise Error("a budget for the arena needs fixed shapes; give those of the inputs")
    return max(ends, default=0)


def is_planned(function: FuncOp) -> bool:
    return all(op.offset is not None for arena in lifetimes(function).values() for op in arena)


def aligned(size: int) -> int:
    return size + -size % CACHE_LINE


def _size(alloc: loop.Alloc) -> Extent:
    return ceil_div(loop.layout_of(alloc.results[0]).nbytes, CACHE_LINE) * CACHE_LINE


def _set_offset(alloc: loop.Alloc, offset: Extent) -> None:
    alloc.properties["offset"] = alloc.fields["offset"].codec.encode(offset)


def _place_static(arena: Mapping[loop.Alloc, Lifetime], tight: bool) -> int:
    """Returns where the highest ends."""
    sizes = {alloc: _size(alloc) for alloc in arena}
    tenants = {op: Tenant(size, arena[op]) for op, size in sizes.items() if isinstance(size, int)}
    listed = list(tenants.values())
    offsets = tightest_offsets(listed) if tight else _offsets_in_time(listed)
    for alloc, offset in zip(tenants, offsets, strict=True):
        _set_offset(alloc, offset)
    return top_of(listed, offsets)


def top_of(tenants: Sequence[Tenant], offsets: Sequence[int]) -> int:
    return max((at + own.size for at, own in zip(offsets, tenants, strict=True)), default=0)


def tightest_offsets(tenants: Sequence[Tenant]) -> list[int]:
    """The best of a few orders of placing them, as none wins everywhere."""
    plans = (
        _offsets_in_time(tenants),
        _offsets_by(tenants, lambda own: own.size),
        _offsets_by(tenants, lambda own: own.lifetime.last - own.lifetime.first),
        _offsets_by(tenants, lambda own: own.size * (own.lifetime.last > own.lifetime.first)),
    )
    return min(plans, key=partial(top_of, tenants))


def _offsets_in_time(tenants: Sequence[Tenant]) -> list[int]:
    """In the order of their first uses, so that a buffer takes a place that is still in cache."""
    offsets = [0] * len(tenants)
    live: list[tuple[int, int, int]] = []
    for index in sorted(range(len(tenants)), key=lambda index: tenants[index].lifetime.first):
        size, (first, last) = tenants[index]
        live = [span for span in live if span[2] >= first]
        offsets[index] = start = _lowest_gap(live, size)
        insort(live, (start, start + size, last))
    return offsets


def _offsets_by(tenants: Sequence[Tenant], priority: Callable[[Tenant], int]) -> list[int]:
    offsets: dict[int, int] = {}
    for index in sorted(range(len(tenants)), key=lambda index: -priority(tenants[index])):
        size, (first, last) = tenants[index]
        placed = ((offset, tenants[other]) for other, offset in offsets.items())
        taken = [
            (offset, offset + other.size)
            for offset, other in placed
            if other.lifetime.first <= last and first <= other.lifetime.last
        ]
        offsets[index] = _lowest_gap(sorted(taken), size)
    return [offsets[index] for index in range(len(tenants))]


def _lowest_gap(taken: Sequence[tuple[int, ...]], size: int) -> int:
    """`taken` is sorted, and each starts with where it begins and ends."""
    start = 0
    for span in taken:
        if span[0] - start >= size:
            break
        start = max(start, span[1])
    return start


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
