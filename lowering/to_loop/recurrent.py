"""Recurrent layers: one product for all the inputs, and then a loop over time."""

from collections.abc import Callable
from dataclasses import dataclass

from ...dialects import loop, nn
from ...dialects.loop import View
from ...dialects.names import describe
from ...dialects.tensor_types import Value, dtype
from ...kernels.arrays import I64, accumulator_type
from ...kernels.scalar import Formula, Scalar, argument, constant, select
from .emitter import Emitter
from .kernels import with_dense_rows, with_rows_joined
from .movement import Lowerings, call, has_kernel
from .reads import Reads


def _layer(op: nn.Recurrent, emitter: Emitter) -> None:
    if not has_kernel(op):
        return call(op, emitter)
    with emitter.step(op, "recurrent"):
        layer = _Layer(op, emitter)
        for number, backwards in enumerate(op.reversals):
            _Direction(layer, number, backwards).run()
        if op.results and op.out.first_use is not None:
            layer.give_sequence()


class _Layer:
    """What the directions share. Its views have time before the batch, whatever the layout."""

    def __init__(self, op: nn.Recurrent, emitter: Emitter) -> None:
        self.op = op
        self.emitter = emitter
        self.element = accumulator_type(dtype(op.x))
        self.x = self.widened(emitter.view(op.x).move_axis(op.layout, 0))
        self.steps, self.batch, _ = self.x.shape
        directions, _, self.size = emitter.view(op.r).shape
        shape = (self.steps + 2, directions, self.batch, self.size)
        self.history = emitter.buffer(self.element, shape)
        """The hidden states, with room at either end for the one that a direction starts from."""
        self.lengths = None if op.sequence_lens is None else self._checked(op.sequence_lens)

    def widened(self, view: View) -> View:
        if view.dtype == self.element:
            return view
        wide = self.emitter.scratch(self.element, view.shape)
        self.emitter.map([wide], [view], Formula.of(argument(0, view.dtype).astype(self.element)))
        return wide

    def _checked(self, lengths: Value) -> View:
        """As a column."""
        column, read = self.emitter.view(lengths).split(0, self.batch, 1), Reads()
        length = read(column).astype(I64)
        is_wrong = (length < 0) | (length > self.emitter.number(self.steps, I64, read.views))
        problem = f"{describe(self.op)}: a sequence length is negative, or exceeds that of x"
        self.emitter.forbid(is_wrong, read.views, problem)
        return column

    def times(self) -> View:
        return View.of(self.emitter.add(loop.Iota(self.steps)).results[0])

    def is_running(self, time: Scalar, read: Reads) -> Scalar:
        assert self.lengths is not None
        return time < read(self.lengths).astype(I64)

    def give_sequence(self) -> None:
        """Past its length, a sequence gives 0."""
        op, emitter = self.op, self.emitter
        hidden = self.history.slice(0, 1, self.steps)
        if self.lengths is None and self.element == dtype(op.out):
            return emitter.alias(op.out, hidden.move_axis(2, 0) if op.layout else hidden)
        out, read = emitter.destination(op.out), Reads()
        value = read(hidden)
        if self.lengths is not None:
            time = read(self.times().split(0, self.steps, 1, 1, 1))
            value = select(self.is_running(time, read), value, 0)
        out = out.move_axis(0, 2) if op.layout else out
        emitter.map([out], read.views, Formula.of(value.astype(out.dtype)))


@dataclass(frozen=True)
class _Moment:
    """Views that move with the loop over time."""

    projected: View
    before: View
    after: View
    time: View | None


class _Direction:
    def __init__(self, layer: _Layer, number: int, backwards: bool) -> None:
        self._layer = layer
        self._op = layer.op
        self._emitter = layer.emitter
        self._number = number
        self._backwards = backwards
        self._functions = layer.op.functions()[number]
        self._recurrent_weights = self._weights(layer.op.r)

    def run(self) -> None:
        layer, emitter = self._layer, self._emitter
        history = layer.history.pick(1, self._number)
        first, last = (layer.steps + 1, 1) if self._backwards else (0, layer.steps)
        self._start(history.pick(0, first), self._op.initial_h)
        finals = [history.pick(0, last)]
        if isinstance(self._op, nn.LSTM):
            finals.append(self._rows(1))
            self._start(finals[1], self._op.initial_c)
        projected = self._project()
        times = None if layer.lengths is None else layer.times()
        with emitter.loop(loop.For, [layer.steps]) as (counter,):
            moment = _Moment(
                projected=self._now(projected, counter),
                before=self._now(history.slice(0, 2 if self._backwards else 0, 1), counter),
                after=self._now(history.slice(0, 1, 1), counter),
                time=times and self._now(times, counter),
            )
            if isinstance(self._op, nn.LSTM):
                self._lstm_step(self._op, moment, cell=finals[1])
            elif isinstance(self._op, nn.GRU):
                self._gru_step(self._op, moment)
            else:
                self._plain_step(moment)
        for result, final in zip(self._op.results[1:], finals, strict=False):
            self._give_state(result, final)

    def _now(self, view: View, counter: Value) -> View:
        start, step = (self._layer.steps - 1, -1) if self._backwards else (0, 1)
        return view.advance(0, counter, step).pick(0, start)

    def _rows(self, gates: int) -> View:
        layer = self._layer
        return self._emitter.scratch(layer.element, (layer.batch, gates * layer.size))

    def _gates(self, view: View, first: int, count: int = 1) -> View:
        return view.slice(-1, first * self._layer.size, count * self._layer.size)

    def _own(self, value: Value) -> View:
        return self._emitter.view(value).pick(0, self._number)

    def _weights(self, value: Value) -> View:
        """With a column for each unit of each gate."""
        columns = self._layer.widened(self._own(value).permute([1, 0]))
        return with_dense_rows(self._emitter, columns)

    def _start(self, state: View, initial: Value | None) -> None:
        read = Reads()
        if initial is None:
            value = constant(0, state.dtype)
        else:
            value = read(self._emitter.view(initial).pick(self._op.layout, self._number))
        self._emitter.map([state], read.views, Formula.of(value.astype(state.dtype)))

    def _give_state(self, result: Value, state: View) -> None:
        """An empty sequence gives 0, not its initial state."""
        out, read = self._emitter.destination(result).pick(self._op.layout, self._number), Reads()
        value = read(state)
        if self._layer.lengths is not None:
            value = select(self._layer.is_running(constant(0, I64), read), value, 0)
        self._emitter.map([out], read.views, Formula.of(value.astype(out.dtype)))

    def _biased(self, read: Reads, first: int, count: int) -> Scalar:
        """An accumulator, plus the biases of some gates. Those of `r` follow those of `w`."""
        total = argument(0, self._layer.element)
        if self._op.bias is None:
            return total
        return total + read(self._gates(self._own(self._op.bias), first, count)).astype(total.dtype)

    def _project(self) -> View:
        layer, emitter, weights = self._layer, self._emitter, self._weights(self._op.w)
        shape = (layer.steps, layer.batch, weights.shape[1])
        projected, read = emitter.scratch(layer.element, shape), Reads(first=1)
        epilogue = Formula.of(self._biased(read, 0, self._op.gates))
        biases = [bias.broadcast_to(shape) for bias in read.views]
        out, x, *biases = with_rows_joined([projected, layer.x, *biases], 2)
        emitter.accumulate(loop.MatMul, out, [x, weights], biases, epilogue)
        return projected

    def _recur(
        self, out: View, state: View, gates: range, finish: Callable[[Scalar, Reads], Scalar]
    ) -> None:
        """`out = finish(state @ r.T + bias)`, for some of the gates."""
        read = Reads(first=1)
        weights = self._gates(self._recurrent_weights, gates.start, len(gates))
        value = finish(self._biased(read, self._op.gates + gates.start, len(gates)), read)
        self._emitter.accumulate(loop.MatMul, out, [state, weights], read.views, Formula.of(value))

    def _updated(self, moment: _Moment, new: Scalar, old: View, read: Reads) -> Scalar:
        """A sequence keeps its state while time is past its length."""
        if moment.time is None:
            return new
        return select(self._layer.is_running(read(moment.time), read), new, read(old))

    def _plain_step(self, moment: _Moment) -> None:
        def hidden(recalled: Scalar, read: Reads) -> Scalar:
            new = self._functions[0](read(moment.projected) + recalled)
            return self._updated(moment, new, moment.before, read)

        self._recur(moment.after, moment.before, range(1), hidden)

    def _gru_step(self, op: nn.GRU, moment: _Moment) -> None:
        f, g = self._functions
        opened = self._rows(2)
        update, reset = self._gates(opened, 0), self._gates(opened, 1)

        def gate(recalled: Scalar, read: Reads) -> Scalar:
            return f(read(self._gates(moment.projected, 0, 2)) + recalled)

        def hidden(recalled: Scalar, read: Reads) -> Scalar:
            recalled = read(reset) * recalled if op.linear_before_reset else recalled
            candidate = g(read(self._gates(moment.projected, 2)) + recalled)
            new = (1 - read(update)) * candidate + read(update) * read(moment.before)
            return self._updated(moment, new, moment.before, read)

        self._recur(opened, moment.before, range(2), gate)
        state = moment.before
        if not op.linear_before_reset:
            state, read = self._rows(1), Reads()
            product = read(reset) * read(moment.before)
            self._emitter.map([state], read.views, Formula.of(product))
        self._recur(moment.after, state, range(2, 3), hidden)

    def _lstm_step(self, op: nn.LSTM, moment: _Moment, cell: View) -> None:
        f, g, squash = self._functions
        sums = self._rows(4)

        def gate(position: int, read: Reads) -> Scalar:
            total = read(self._gates(sums, position))
            if op.peepholes is not None:
                peephole = read(self._gates(self._own(op.peepholes), position))
                total += peephole.astype(total.dtype) * read(cell)
            return f(total)

        def next_cell(read: Reads) -> Scalar:
            admit = gate(0, read)
            keep = 1 - admit if op.input_forget else gate(2, read)
            new = keep * read(cell) + admit * g(read(self._gates(sums, 3)))
            return self._updated(moment, new, cell, read)

        def hidden(read: Reads) -> Scalar:
            return self._updated(moment, gate(1, read) * squash(read(cell)), moment.before, read)

        self._recur(sums, moment.before, range(4), lambda own, read: read(moment.projected) + own)
        self._emitter.assign(cell, next_cell)
        self._emitter.assign(moment.after, hidden)


LOWERINGS: Lowerings = {nn.Recurrent: _layer}
