"""The runs of steps that can be chains, and the best way to cover a function with them."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import TypeAlias

from xdsl.dialects.func import FuncOp

from ...dialects import loop
from ...dialects.loop.dependence import lifetimes, nested
from ...dialects.tensor_types import Value
from ...kernels.extents import Extent, evaluate, symbols_of
from ...targets.routes import SME2
from .chain import Chain, plan_chain
from .rows import row_step

Choice: TypeAlias = list[tuple[range, Chain]]


class Steps:
    """The steps of a function by their numbers, and the buffers that live during each."""

    def __init__(self, function: FuncOp) -> None:
        self.all = [op for op in nested(function) if isinstance(op, loop.Step)]
        self.singles = [range(number, number + 1) for number in range(len(self.all))]
        arena = lifetimes(function).get(None, {})
        self.lifetimes = {alloc.results[0]: lifetime for alloc, lifetime in arena.items()}
        self._row_step = cache(row_step)

    def within(self, span: range) -> list[loop.Step]:
        return self.all[span.start : span.stop]

    def spans(self, start: int, longest: int) -> Iterator[range]:
        """Those from `start` on whose steps work by rows, and can share a line of the plan."""
        first = self.all[start]
        precisions: set[str] = set()
        for stop, step in enumerate(self.all[start : start + longest], start + 1):
            if any(isinstance(op, loop.Product) for op in step.body.ops):
                precisions.add(step.precision)
            is_alike = (step.device, step.reason) == (first.device, first.reason)
            if not is_alike or len(precisions) > 1 or step.parent is not first.parent:
                return
            if step.route == SME2 or self._row_step(step) is None:  # A row would not fill ZA.
                return
            yield range(start, stop)

    def chain(self, span: range, band: int = 1, strips: int = 1) -> Chain | None:
        inner = {
            buffer
            for buffer, (first, last) in self.lifetimes.items()
            if first in span and last in span
        }
        by_rows = [found for step in self.within(span) if (found := self._row_step(step))]
        return plan_chain(by_rows, inner, band, strips)


def cheapest(
    costs: Mapping[range, float], combine: Callable[[float, float], float]
) -> tuple[float, list[range]]:
    """The spans that cover all steps at the least combined cost, and that cost."""
    best: dict[int, tuple[float, list[range]]] = {0: (0, [])}
    for span in sorted(costs, key=lambda span: span.stop):
        if span.start in best:
            so_far, spans = best[span.start]
            cost = combine(so_far, costs[span])
            if span.stop not in best or cost < best[span.stop][0]:
                best[span.stop] = (cost, [*spans, span])
    return best[max(best)]


def at_least(extent: Extent) -> int:
    """With 1 for each open dim."""
    return evaluate(extent, dict.fromkeys(symbols_of(extent), 1))


def least_bytes(buffer: Value) -> int:
    return at_least(loop.layout_of(buffer).nbytes)
