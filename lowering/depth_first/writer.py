"""Write a chain as one step, in which each op stands once."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from xdsl.ir import Block, Region
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import loop
from ...dialects.loop import Builder, Schedule, View
from ...dialects.names import node_names, nodes_of, set_origin, tensor_names
from ...dialects.tensor_types import Value
from ...kernels.extents import Extent
from ...kernels.reduce import identity
from ...kernels.scalar import Formula, apply, argument, constant
from .chain import Chain, Window
from .rows import RowOp, row_size

_Terms = list[tuple[Value, int]]
"""A sum of counters, each times a step."""


def write_chain(steps: Sequence[loop.Step], chain: Chain, *, threaded: bool) -> None:
    """Replace `steps`. If `threaded`, each strip of each sample is a task with its own windows."""
    for step in steps:
        for op in [op for op in step.body.ops if isinstance(op, loop.Alloc | loop.ReadOnly)]:
            op.detach()
            Rewriter.insert_op(op, InsertPoint.before(step))
    builder = Builder(Block())
    for fill in chain.fills:
        builder.map([View.of(fill.outs[0])], [], fill.formula)
    kind = loop.Parallel if threaded else loop.For
    with builder.loop(kind, [chain.ops[0].samples, chain.strips]) as (sample, strip):
        _Strip(builder, chain, sample, strip).write()
    main = max(chain.ops, key=lambda op: op.rows * op.cost).op.parent_op()
    assert isinstance(main, loop.Step)
    fused = loop.Step(
        Region(builder.block),
        kernel=main.kernel,
        route="+".join(dict.fromkeys(step.route for step in steps)),
        precision=main.precision,
        device=main.device,
        reason=main.reason,
    )
    set_origin(fused, nodes_of(steps), tensor_names(steps[-1]))
    Rewriter.insert_op(fused, InsertPoint.after(steps[-1]))
    for step in steps:
        loop.erase(step)


def _name_after(window: View, writer: RowOp) -> None:
    """So that a budget which is missed can blame one layer of the chain."""
    alloc, step = window.buffer.owner, writer.op.parent_op()
    assert isinstance(alloc, loop.Alloc) and step is not None
    set_origin(alloc, node_names(step))


class _Strip:
    def __init__(self, builder: Builder, chain: Chain, sample: Value, strip: Value) -> None:
        self._builder = builder
        self._chain = chain
        self._sample = sample
        self._strip = strip
        self._trips = chain.trips
        self._windows: dict[Value, View] = {}
        for slot in chain.slots:
            largest = max(slot, key=lambda buffer: chain.windows[buffer].nbytes)
            window = chain.windows[largest]
            shape = (window.kept + window.rate, row_size(largest))
            place = builder.scratch(View.of(largest).dtype, shape)
            _name_after(place, next(op for op in chain.ops if op.out.buffer is largest))
            self._windows |= dict.fromkeys(slot, place)
        self._totals = {op: self._start_total(op) for op in chain.ops if op.is_total}

    def _start_total(self, op: RowOp) -> View:
        assert isinstance(op.op, loop.Reduce)
        total = self._builder.scratch(op.op.accumulator, op.out.shape)
        start = constant(identity(op.op.combiner, total.dtype), total.dtype)
        self._builder.map([total], [], Formula.of(start))
        return total

    def write(self) -> None:
        windows = self._chain.windows
        for buffer, window in windows.items():
            rows = self._windows[buffer]
            if window.fill:
                self._builder.map([rows], [], window.fill.formula)
            elif window.kept:  # The first slides move rows that no op has written.
                self._builder.map([rows], [], Formula.of(constant(0, rows.dtype)))
        last_writers = {op.out.buffer: op for op in self._chain.ops}
        with self._builder.loop(loop.For, [len(self._trips)]) as (trip,):
            for op in self._chain.ops:
                self._compute(op, trip)
                if op.out.buffer in windows and last_writers[op.out.buffer] is op:
                    self._pad_below(op.out.buffer, trip)
            for buffer, window in windows.items():
                self._slide(self._windows[buffer], window)
        for op, total in self._totals.items():
            out, _, *extras = (self._of_sample(op, index) for index in range(len(op.views)))
            self._builder.map([out], [total, *extras], op.op.formula)

    def _compute(self, op: RowOp, trip: Value) -> None:
        builder, pace = self._builder, self._chain.paces[op]
        with self._repeating(pace.rate) as turn:
            start = self._trips.start * pace.rate + pace.lead
            with self._row(op, [(trip, pace.rate), *turn], start) as row:
                if op.is_total:
                    return self._add_to_total(op, self._operand(op, 1, turn, row))
                views = [self._operand(op, index, turn, row) for index in range(len(op.views))]
                schedule = Schedule(tile=views[0].shape if isinstance(op.op, loop.MatMul) else ())
                builder.add(op.op.with_operands([*map(builder.value, views)], schedule=schedule))

    def _add_to_total(self, op: RowOp, row: View) -> None:
        assert isinstance(op.op, loop.Reduce)
        total, combiner = self._totals[op], op.op.combiner
        both = Formula.of(apply(combiner, argument(0, total.dtype), argument(1, total.dtype)))
        self._builder.accumulate(loop.Reduce, total, [row], [total], both, combiner=combiner)

    @contextmanager
    def _row(self, op: RowOp, terms: _Terms, start: int) -> Generator[Value]:
        """Build what runs for the rows that `op` has and that this strip needs."""
        if self._chain.strips == 1:
            with self._builder.clip(op.rows, terms, start) as row:
                yield row
            return
        rate, lead, first = self._chain.paces[op]
        height = self._trips.stop * rate
        with (
            self._builder.clip(height + lead - first, terms, start - first) as own,
            self._builder.clip(op.rows, [(self._strip, height), (own, 1)], first) as row,
        ):
            yield row

    def _of_sample(self, op: RowOp, index: int) -> View:
        return _moving(op.views[index], [(self._sample, op.sample_strides[index])])

    def _operand(self, op: RowOp, index: int, turn: _Terms, row: Value) -> View:
        view, stride = op.views[index], op.row_strides[index]
        if (window := self._chain.windows.get(view.buffer)) is None:
            return _moving(self._of_sample(op, index), [(row, stride)])
        offset = view.offset + self._chain.paces[op].lead * stride
        offset -= window.top * row_size(view.buffer)
        view = replace(view, buffer=self._windows[view.buffer].buffer, offset=offset)
        return _moving(view, [(counter, stride) for counter, _ in turn])

    def _pad_below(self, buffer: Value, trip: Value) -> None:
        """The padding above and beside the rows is there from the start."""
        window = self._chain.windows[buffer]
        if window.fill is None or window.below == 0:
            return
        start = self._trips.start * window.rate + window.top + window.kept - window.end
        with self._repeating(window.rate) as turn:
            terms = [(self._strip, self._trips.stop * window.rate), (trip, window.rate), *turn]
            with self._builder.clip(window.below, terms, start):
                row = self._windows[buffer].pick(0, window.kept)
                row = _moving(row, [(counter, row_size(buffer)) for counter, _ in turn])
                self._builder.map([row], [], window.fill.formula)

    def _slide(self, rows: View, window: Window) -> None:
        """Row by row where the rows that stay overlap their new place."""
        if not window.kept:
            return
        height = window.kept if window.kept <= window.rate else 1
        with self._repeating(window.kept // height) as turn:
            moves = [(counter, rows.strides[0]) for counter, _ in turn]
            target, source = (_moving(rows.slice(0, at, height), moves) for at in (0, window.rate))
            self._builder.copy(target, source)

    @contextmanager
    def _repeating(self, count: int) -> Generator[_Terms]:
        with self._builder.loop(loop.For, [count]) if count > 1 else nullcontext(()) as counters:
            yield [(counter, 1) for counter in counters]


def _moving(view: View, steps: Sequence[tuple[Value, Extent]]) -> View:
    return replace(view, steps=(*view.steps, *(step for step in steps if step[1])))
