"""When each op of a chain computes which rows, and how many rows must be kept between them.

The chain runs in trips. On each, every op computes its next few rows, as late as its readers allow.
A buffer that only the chain uses shrinks to a window, which slides down by a few rows a trip.
"""

from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

from ...dialects import loop
from ...dialects.loop import View
from ...dialects.loop.dependence import may_overlap
from ...dialects.tensor_types import Value
from ...kernels.extents import ceil_div, symbols_of
from .rows import Reach, RowOp, RowStep, row_size


class Pace(NamedTuple):
    """On trip `t`, an op computes `rate` rows from `t * rate + lead` on."""

    rate: int
    lead: int
    first: int
    """The first row that is needed, counted from the start of a strip."""


class Window(NamedTuple):
    """On trip `t`, it holds the rows of a buffer from `t * rate + top` on."""

    top: int
    kept: int
    """How many rows come from earlier trips."""
    rate: int
    end: int
    """The row of the buffer at which the padding below starts."""
    below: int
    """How many rows that padding has."""
    fill: loop.Map | None
    row_bytes: int

    @property
    def nbytes(self) -> int:
        return (self.kept + self.rate) * self.row_bytes


@dataclass(frozen=True)
class Chain:
    ops: Sequence[RowOp]
    paces: dict[RowOp, Pace]
    windows: dict[Value, Window]
    slots: Sequence[Sequence[Value]]
    """The buffers whose windows take turns in one place."""
    fills: Sequence[loop.Map]
    """Those of the buffers that stay whole."""
    strips: int
    """How many parts of a sample run on their own. Each computes the halo that it needs."""

    @property
    def trips(self) -> range:
        """Those of one strip. The ones below 0 fill the windows."""
        paces = self.paces.items()
        start = min((self.first_row(op) - pace.lead) // pace.rate for op, pace in paces)
        stop = max(
            ceil_div(op.rows - pace.lead, pace.rate)
            for op, pace in paces
            if op.out.buffer not in self.windows
        )
        return range(start, ceil_div(stop, self.strips))

    @property
    def scratch_bytes(self) -> list[int]:
        """Of each slot, and of each running total."""
        slots = [max(self.windows[buffer].nbytes for buffer in slot) for slot in self.slots]
        totals = [
            op.size * op.op.accumulator.itemsize
            for op in self.ops
            if op.is_total and isinstance(op.op, loop.Reduce)
        ]
        return [*slots, *totals]

    def first_row(self, op: RowOp) -> int:
        first = self.paces[op].first
        return first if self.strips > 1 else max(first, 0)

    @property
    def recomputed(self) -> float:
        """The work that strips repeat, as a share of all."""
        halos = sum(max(pace.lead - pace.first, 0) * op.cost for op, pace in self.paces.items())
        return (self.strips - 1) * halos / sum(op.rows * op.cost for op in self.ops)


def plan_chain(
    steps: Sequence[RowStep], inner: Container[Value], band: int = 1, strips: int = 1
) -> Chain | None:
    """The last op takes `band` rows a trip. Only these steps use the `inner` buffers."""
    ops = [op for step in steps for op in step.ops]
    fills = [fill for step in steps for fill in step.fills]
    writers = defaultdict[Value, list[RowOp]](list)
    for op in ops:
        writers[op.out.buffer].append(op)
    if any(op.samples != ops[0].samples for op in ops) or not _may_reorder(steps, writers):
        return None
    if strips > 1 and any(op.is_total for op in ops):
        return None
    readers = defaultdict[Value, list[tuple[Pace, Reach]]](list)
    paces: dict[RowOp, Pace] = {}
    for op in reversed(ops):
        buffer = op.out.buffer
        if buffer not in readers:
            pace = Pace(band * max(1, round(op.rows / ops[-1].rows)), 0, 0)
        elif (pace := _pace_for(op, readers[buffer])) is None:
            return None
        elif buffer not in inner:
            if strips > 1:  # Two strips would write its halo.
                return None
            pace = pace._replace(first=0)
        paces[op] = pace
        for view, reach in op.reads:
            if view.buffer in writers:
                if reach is None:
                    return None
                readers[view.buffer].append((pace, reach))
    windows: dict[Value, Window] = {}
    for buffer in (buffer for buffer in readers if buffer in inner):
        own = [fill for fill in fills if _target(fill) is buffer]
        window = _window(writers[buffer], paces[writers[buffer][0]], readers[buffer], own)
        if window is None:
            return None
        windows[buffer] = window
    if not windows:
        return None
    whole = [fill for fill in fills if _target(fill) not in windows]
    chain = Chain(ops, paces, windows, _slots(ops, windows), whole, strips)
    return chain if strips == 1 or _strips_stay_apart(chain) else None


def _strips_stay_apart(chain: Chain) -> bool:
    """The verifier takes a short last strip to be whole, so that must run into no other's rows."""
    trips = chain.strips * chain.trips.stop
    return all(
        op.reaches[0] is not None or op.rows == trips * pace.rate
        for op, pace in chain.paces.items()
    )


def _slots(ops: Sequence[RowOp], windows: Mapping[Value, Window]) -> list[list[Value]]:
    """A window that keeps neither rows nor padding is free once a trip has passed its readers."""
    last_uses = {view.buffer: turn for turn, op in enumerate(ops) for view in op.views}
    slots: dict[Value, list[Value]] = {}
    passing: list[list[Value]] = []
    for turn, op in enumerate(ops):
        buffer = op.out.buffer
        if buffer not in windows or buffer in slots:
            continue
        slots[buffer] = [buffer]
        if windows[buffer].kept or windows[buffer].fill:
            continue
        alike = (slot for slot in passing if View.of(slot[0]).dtype == op.out.dtype)
        if free := next((slot for slot in alike if last_uses[slot[-1]] < turn), None):
            free.append(slots[buffer].pop())
        else:
            passing.append(slots[buffer])
    return [slot for slot in slots.values() if slot]


def _target(op: loop.TileOp) -> Value:
    return View.of(op.outs[0]).buffer


def _may_reorder(steps: Sequence[RowStep], writers: dict[Value, list[RowOp]]) -> bool:
    """Whether all writes of a buffer come before its reads, and no element is written twice."""
    read: set[Value] = set()
    for step in steps:
        for fill in step.fills:
            others = writers.get(_target(fill), ())
            if _target(fill) in read or any(_collide(fill, other.op) for other in others):
                return False
        for op in step.ops:
            read.update(view.buffer for view, _ in op.reads)
            if op.out.buffer in read:
                return False
    pairs = (pair for own in writers.values() for pair in combinations(own, 2))
    return not any(_collide(a.op, b.op) for a, b in pairs)


def _collide(a: loop.TileOp, b: loop.TileOp) -> bool:
    """Only the number of samples is open, and two stand for any."""
    symbols = {name: 2 for n in loop.layout_of(_target(a)).shape[:1] for name in symbols_of(n)}
    return any(may_overlap(View.of(x), View.of(y), symbols) for x, y in product(a.outs, b.outs))


def _pace_for(writer: RowOp, readers: Sequence[tuple[Pace, Reach]]) -> Pace | None:
    """The slowest that keeps ahead of all `readers`."""
    written = writer.reaches[0]
    rates = {pace.rate * reach.advance for pace, reach in readers}
    if written is None or (written.advance, written.span) != (1, 1) or len(rates) > 1:
        return None
    end = max(reach.first + (pace.lead - 1) * reach.advance + reach.span for pace, reach in readers)
    start = min(reach.first + pace.first * reach.advance for pace, reach in readers)
    return Pace(rates.pop(), end - written.first, start - written.first)


def _window(
    writers: Sequence[RowOp],
    pace: Pace,
    readers: Sequence[tuple[Pace, Reach]],
    fills: Sequence[loop.Map],
) -> Window | None:
    """Padding is written once for all rows, so it must be one value, around rows that are alike."""
    writer = writers[0]
    written = writer.reaches[0]
    if written is None or any((op.reaches[0], op.rows) != (written, writer.rows) for op in writers):
        return None
    if any(fill.formula != fills[0].formula for fill in fills[1:]):
        return None
    fresh = written.first + pace.lead
    top = min(fresh, *(reach.first + own.lead * reach.advance for own, reach in readers))
    row_bytes = row_size(writer.out.buffer) * writer.out.dtype.itemsize
    end = written.first + writer.rows
    height = loop.layout_of(writer.out.buffer).shape[1]
    assert isinstance(height, int)
    fill = fills[0] if fills else None
    return Window(top, fresh - top, pace.rate, end, height - end, fill, row_bytes)
