"""Loops and branches whose types are fixed: each is one step, with the tile ops of its regions."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from xdsl.ir import Block

from ...dialects import loop, nn
from ...dialects.loop import View
from ...dialects.names import describe
from ...dialects.tensor_types import Value, dtype, exact_shape, shape
from ...errors import Error
from ...kernels.arrays import BOOL, I64
from ...kernels.scalar import Scalar, constant
from .emitter import Emitter
from .reads import Reads

_LowerBlock: TypeAlias = Callable[[Block, Emitter], None]


def lower_control_flow(op: nn.If | nn.Loop | nn.Scan, emitter: Emitter, lower: _LowerBlock) -> None:
    if any(shape(result) is None or None in (shape(result) or ()) for result in op.results):
        raise Error(f"{describe(op)} cannot be lowered to loops: its shapes depend on data")
    with emitter.step_around(op, "branch" if isinstance(op, nn.If) else "loop"):
        if isinstance(op, nn.If):
            _branch(op, emitter, lower)
        elif isinstance(op, nn.Scan):
            _scan(op, emitter, lower)
        else:
            _loop(op, emitter, lower)


def _scalar(value: Value, emitter: Emitter) -> View:
    return emitter.view(value).with_axes([])


def _branch(op: nn.If, emitter: Emitter, lower: _LowerBlock) -> None:
    outs = [emitter.destination(result) for result in op.results]
    for out in outs:  # The verifier cannot tell that one side always runs.
        emitter.assign(out, lambda _, out=out: constant(0, out.dtype))
    condition, opposite = _scalar(op.condition, emitter), emitter.scratch(BOOL, ())
    emitter.assign(opposite, lambda read: ~read(condition))
    for flag, side in (condition, op.then_branch), (opposite, op.else_branch):
        with emitter.conditional(loop.If, flag):
            lower(side.block, emitter)
            for out, value in zip(outs, nn.yielded(side), strict=True):
                emitter.copy(out, emitter.view(value))


class _Carried:
    """A buffer for each value that passes from one iteration to the next, and is then a result."""

    def __init__(
        self,
        op: nn.Loop | nn.Scan,
        initial: Sequence[Value],
        arguments: Sequence[Value],
        emitter: Emitter,
    ) -> None:
        self._emitter = emitter
        self._states = [emitter.buffer(dtype(value), exact_shape(value)) for value in initial]
        for state, value, argument, result in zip(
            self._states, initial, arguments, op.results, strict=False
        ):
            emitter.copy(state, emitter.view(value))
            emitter.alias(argument, state)
            emitter.alias(result, state)

    def advance(self, values: Sequence[Value]) -> None:
        """All at once: one's next value may be a view of another, or of itself."""
        emitter, buffers = self._emitter, {state.buffer for state in self._states}
        moves = [
            (state, emitter.dense_copy(view) if view.buffer in buffers else view)
            for state, view in zip(self._states, map(emitter.view, values), strict=False)
            if view != state
        ]
        for state, view in moves:
            emitter.copy(state, view)


def _slice_at(view: View, counter: Value, axis: int, step: int) -> View:
    return view.advance(axis, counter, step).pick(axis, 0 if step > 0 else view.shape[axis] - 1)


def _scan(op: nn.Scan, emitter: Emitter, lower: _LowerBlock) -> None:
    count, arguments = len(op.inputs) - op.num_scan_inputs, op.body.block.args
    carried = _Carried(op, op.inputs[:count], arguments, emitter)
    scanned = [emitter.view(value) for value in op.inputs[count:]]
    stacks = [emitter.destination(result) for result in op.results[count:]]
    with emitter.loop(loop.For, [scanned[0].shape[op.input_ways[0][0]]]) as (counter,):
        for argument, whole, way in zip(arguments[count:], scanned, op.input_ways, strict=True):
            emitter.alias(argument, _slice_at(whole, counter, *way))
        lower(op.body.block, emitter)
        results = nn.yielded(op.body)
        for stack, piece, way in zip(stacks, results[count:], op.output_ways, strict=True):
            emitter.copy(_slice_at(stack, counter, *way), emitter.view(piece))
        carried.advance(results)


def _loop(op: nn.Loop, emitter: Emitter, lower: _LowerBlock) -> None:
    number, going, *arguments = op.body.block.args
    carried = _Carried(op, op.initial, arguments, emitter)
    done, flag = emitter.scratch(I64, ()), emitter.scratch(BOOL, ())
    emitter.assign(done, lambda _: constant(0, I64))
    emitter.assign(flag, lambda _: constant(True, BOOL))
    emitter.alias(number, done.broadcast_to(exact_shape(number)))
    emitter.alias(going, emitter.dense_copy(flag).broadcast_to(exact_shape(going)))
    stacks = [emitter.destination(result) for result in op.results[len(op.initial) :]]
    if stacks and not op.is_unconditional:
        raise Error(f"{describe(op)} cannot be lowered to loops: its trips depend on data")
    if not stacks:
        return _while(op, carried, done, flag, emitter, lower)
    with emitter.loop(loop.For, [stacks[0].shape[0]]) as (counter,):
        lower(op.body.block, emitter)
        _, *results = nn.yielded(op.body)
        for stack, piece in zip(stacks, results[len(op.initial) :], strict=True):
            emitter.copy(_slice_at(stack, counter, 0, 1), emitter.view(piece))
        carried.advance(results)
        emitter.assign(done, lambda read: read(done) + 1)


def _while(
    op: nn.Loop, carried: _Carried, done: View, flag: View, emitter: Emitter, lower: _LowerBlock
) -> None:
    def decide(condition: Value | None, trips: int) -> None:
        def goes_on(read: Reads) -> Scalar:
            holds = constant(True, BOOL) if condition is None else read(_scalar(condition, emitter))
            if op.trip_count is not None:
                holds &= read(done) + trips < read(_scalar(op.trip_count, emitter))
            for failed in emitter.failures:  # Or else a failed run might never end.
                holds &= read(failed) < 1
            return holds

        emitter.assign(flag, goes_on)

    decide(op.condition, 0)
    with emitter.conditional(loop.While, flag):
        lower(op.body.block, emitter)
        condition, *results = nn.yielded(op.body)
        decide(condition, 1)
        carried.advance(results)
        emitter.assign(done, lambda read: read(done) + 1)
