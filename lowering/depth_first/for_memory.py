"""Which steps to chain so that the arena is small."""

from math import inf
from operator import add
from typing import NamedTuple

from ...dialects.loop.dependence import Lifetime
from ..memory_plan import Tenant, aligned, tightest_offsets, top_of
from .chain import Chain
from .spans import Choice, Steps, cheapest, least_bytes

_MOST_STEPS = 32
"""It bounds the search."""
_CALL_BYTES = 256
"""Running an op on one more row is taken to cost as much as sliding this many bytes."""


class _Option(NamedTuple):
    span: range
    chain: Chain | None
    """None for one step that stays as it is."""
    peak: int
    """The bytes that live while it runs."""


class Candidate(NamedTuple):
    spans: list[range]
    arena_bytes: int
    """An estimate, as later passes may add buffers."""


class MemorySearch:
    def __init__(self, steps: Steps) -> None:
        self._tenants = {
            buffer: Tenant(aligned(least_bytes(buffer)), lifetime)
            for buffer, lifetime in steps.lifetimes.items()
        }
        self._options = [self._option(span, None) for span in steps.singles]
        self._options += [
            self._option(span, chain)
            for start in range(len(steps.all))
            for span in steps.spans(start, _MOST_STEPS)
            if (chain := steps.chain(span))
        ]
        lowest: dict[range, float] = {}
        for span, _, peak in self._options:
            lowest[span] = min(peak, lowest.get(span, inf))
        self._least_peak, _ = cheapest(lowest, max)

    def within(self, budget: int) -> Candidate:
        """The chains with the least extra work that fit `budget`, or else the least arena."""
        limit = max(budget, self._least_peak)
        while True:
            # Where a step fits both whole and by rows, it stays whole.
            fitting = {own.span: own for own in reversed(self._options) if own.peak <= limit}
            _, spans = cheapest({span: _overhead(own.chain) for span, own in fitting.items()}, add)
            choice = [(span, chain) for span in spans if (chain := fitting[span].chain)]
            arena_bytes = self._arena_bytes(choice)
            limit = max((fitting[span].peak for span in spans), default=0) - 1
            # Gaps between buffers can make the arena larger than what lives at any one time.
            if limit < self._least_peak or arena_bytes <= budget:
                return Candidate([span for span, _ in choice], arena_bytes)

    def _option(self, span: range, chain: Chain | None) -> _Option:
        windows = chain.windows if chain else {}
        whole = sum(
            size
            for buffer, (size, (first, last)) in self._tenants.items()
            if first < span.stop and last >= span.start and buffer not in windows
        )
        return _Option(span, chain, whole + sum(map(aligned, chain.scratch_bytes if chain else ())))

    def _arena_bytes(self, choice: Choice) -> int:
        starts = {number: span.start for span, _ in choice for number in span}
        windows = {buffer for _, chain in choice for buffer in chain.windows}
        tenants = [
            Tenant(size, Lifetime(starts.get(first, first), starts.get(last, last)))
            for buffer, (size, (first, last)) in self._tenants.items()
            if buffer not in windows
        ]
        tenants += [
            Tenant(aligned(size), Lifetime(span.start, span.start))
            for span, chain in choice
            for size in chain.scratch_bytes
        ]
        return top_of(tenants, tightest_offsets(tenants))


def _overhead(chain: Chain | None) -> int:
    """In bytes slid."""
    if chain is None:
        return 0
    slid = sum(window.kept * window.row_bytes for window in chain.windows.values())
    return len(chain.trips) * slid + _CALL_BYTES * sum(op.rows for op in chain.ops)
