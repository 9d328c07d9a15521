"""Appending to a ragged cache in one pass over it, and the check of its lengths."""

from ...dialects import nn
from ...dialects.loop import Iota, View
from ...dialects.names import describe
from ...dialects.tensor_types import dtype, exact_shape
from ...kernels.arrays import F16, F32, F64, I64
from ...kernels.scalar import Formula, argument, select
from .emitter import Emitter
from .gather import forwards, loaded
from .movement import Lowerings, call


def _append(op: nn.Append, emitter: Emitter) -> None:
    if 0 in exact_shape(op.new) or dtype(op.new) not in (F16, F32, F64):
        return call(op, emitter)
    earlier, rows = exact_shape(op.past)[2], exact_shape(op.out)[2]
    with emitter.step(op, "gather"):
        out, new = emitter.destination(op.out), forwards(emitter, emitter.view(op.new))
        numbers = View.of(emitter.add(Iota(rows)).results[0])
        starts = emitter.view(op.starts)
        starts = starts.with_axes([*starts.axes, *[(1, 0)] * 3])
        parts = [(0, earlier, emitter.view(op.past)), (earlier, rows - earlier, None)]
        for first, count, past in parts:
            if count != 0:
                places = numbers.slice(0, first, count)
                places = places.with_axes([*places.axes, (1, 0)])
                _fill(out.slice(2, first, count), past, new, places, starts, emitter)


def _fill(
    out: View, past: View | None, new: View, places: View, starts: View, emitter: Emitter
) -> None:
    inputs = [new.with_axes([*new.axes[:2], (1, 0), new.axes[3]]), places, starts]
    row = argument(1, I64) - argument(2, starts.dtype).astype(I64)
    is_new = (row >= 0) & (row < emitter.number(new.shape[2], I64, inputs))
    element = select(is_new, loaded(inputs, [row], [new.axes[2]], emitter), 0)
    if past is not None:
        element = select(row < 0, argument(len(inputs), past.dtype), element)
        inputs.append(past)
    emitter.map([out], inputs, Formula.of(element))


def _bounded(op: nn.Bounded, emitter: Emitter) -> None:
    x, end = emitter.view(op.x), emitter.view(op.end)
    if 0 not in x.shape:
        with emitter.step(op, "map"):
            number, limit = (argument(at, v.dtype).astype(I64) for at, v in enumerate((x, end)))
            outside = (number < 0) | (number >= limit)
            emitter.forbid(outside, [x, end], f"{describe(op)}: {op.problem}")
    emitter.alias(op.out, x)


LOWERINGS: Lowerings = {nn.Append: _append, nn.Bounded: _bounded}
