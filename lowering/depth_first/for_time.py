"""Which steps to chain for speed, from shapes and cache sizes alone."""

from math import prod
from operator import add

from xdsl.dialects.func import FuncOp

from ...dialects import loop
from ...dialects.loop.dependence import nested
from ...dialects.tensor_types import Value
from ...kernels.extents import ceil_div
from ...targets.machine import Machine
from .chain import Chain
from .spans import Choice, Steps, at_least, cheapest, least_bytes

_WIDE = 16
"""A sample of a tensor is worth a window if it is this many times L2. A smaller one stays in L3."""
_RESIDENT = 0.75
"""The share of L2 that the windows and weights of a chain may take."""
_BANDS = (4, 2, 1)
"""The rows that a trip may finish. The first that fits is taken, as more rows slide less often."""
_MOST_STEPS = 4
_MIN_ROW_PIXELS = 24
"""A shorter row leaves too many of a product's register blocks part empty."""
_MOST_RECOMPUTED = 0.1


def has_wide_buffer(function: FuncOp, machine: Machine) -> bool:
    """A quick test, which most functions fail."""
    allocs = (op for op in nested(function) if isinstance(op, loop.Alloc))
    return any(_is_wide(alloc.results[0], machine) for alloc in allocs)


def _is_wide(buffer: Value, machine: Machine) -> bool:
    return _sample_bytes(buffer) > _WIDE * machine.l2_bytes


def chains_for_time(steps: Steps, machine: Machine) -> Choice:
    """Those that keep the most bytes from leaving the cache."""
    sizes = {buffer: _sample_bytes(buffer) for buffer in steps.lifetimes}
    wide = {buffer for buffer in sizes if _is_wide(buffer, machine)}
    stops = {steps.lifetimes[buffer].last + 1 for buffer in wide}
    chains: dict[range, Chain] = {}
    for start in sorted({steps.lifetimes[buffer].first for buffer in wide}):
        for span in steps.spans(start, _MOST_STEPS):
            if span.stop in stops and (chain := _cached_chain(steps, span, machine)):
                chains[span] = chain
    costs = dict.fromkeys(steps.singles, 0)
    for span, chain in chains.items():
        if saved := sum(sizes[buffer] for buffer in wide.intersection(chain.windows)):
            costs[span] = len(span) - saved
    _, spans = cheapest(costs, add)
    return [(span, chains[span]) for span in spans if costs[span] < 0]


def _sample_bytes(buffer: Value) -> int:
    """0 if they are open."""
    dtype, shape, _ = loop.layout_of(buffer)
    size = prod(shape[1:]) * dtype.itemsize
    return size if isinstance(size, int) else 0


def _cached_chain(steps: Steps, span: range, machine: Machine) -> Chain | None:
    if (narrowest := steps.chain(span)) is None:
        return None
    if any(op.is_total for op in narrowest.ops):  # Its order of sums would depend on the threads.
        return None
    products = [op for op in narrowest.ops if isinstance(op.op, loop.Product)]
    if any(at_least(prod(op.out.shape[:-1])) < _MIN_ROW_PIXELS for op in products):
        return None
    read = {view.buffer for op in narrowest.ops for view in op.views}
    weights = sum(least_bytes(buffer) for buffer in read if isinstance(buffer.owner, loop.Constant))
    room = _RESIDENT * machine.l2_bytes - weights
    windows = narrowest.windows.values()
    kept = sum(window.kept * window.row_bytes for window in windows)
    fresh = sum(window.rate * window.row_bytes for window in windows)
    band = next((band for band in _BANDS if kept + band * fresh <= room), None)
    if band is None:
        return None
    tasks = machine.threads
    samples = max(at_least(narrowest.ops[0].samples), 1)
    strips = 1 if samples % tasks == 0 or samples > 4 * tasks else tasks
    rows = ceil_div(narrowest.ops[-1].rows, strips)
    while strips > 1 and rows % band:  # Else the last strip would be short.
        band -= 1
    chain = steps.chain(span, band, strips)
    return chain if chain and chain.recomputed <= _MOST_RECOMPUTED else None
