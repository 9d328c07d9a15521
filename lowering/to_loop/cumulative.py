"""Running sums and products: a loop along the axis, which combines one slice at a time."""

from operator import add, mul

from ...dialects import loop, nn
from ...dialects.tensor_types import dtype
from ...kernels.arrays import accumulator_type, is_float
from ...kernels.scalar import constant
from .emitter import Emitter
from .movement import Lowerings, call, has_kernel

_COMBINERS = {"add": (add, 0), "mul": (mul, 1)}


def _cumulative(op: nn.Cumulative, emitter: Emitter) -> None:
    along = nn.constant_value(op.axis)
    if along is None or not has_kernel(op):
        return call(op, emitter)
    x, (combine, identity) = emitter.view(op.x), _COMBINERS[op.combiner]
    axis = int(along.item()) % x.rank
    length = x.shape[axis]
    wide = accumulator_type(x.dtype) if is_float(x.dtype) else x.dtype
    with emitter.step(op, "cumulative"):
        totals = emitter.buffer(wide, (*x.shape[:axis], length + 1, *x.shape[axis + 1 :]))
        result = totals.slice(axis, int(op.exclusive == op.reverse), length)
        if op.reverse:
            x = x.slice(axis, length - 1, length, -1)
            totals = totals.slice(axis, length, length + 1, -1)
        emitter.assign(totals.pick(axis, 0), lambda _: constant(identity, wide))
        with emitter.loop(loop.For, [length]) as (counter,):
            term, totals = x.advance(axis, counter, 1), totals.advance(axis, counter, 1)
            emitter.assign(
                totals.pick(axis, 1),
                lambda read: combine(
                    read(totals.pick(axis, 0)), read(term.pick(axis, 0)).astype(wide)
                ),
            )
        if wide == dtype(op.out):
            return emitter.alias(op.out, result)
        emitter.assign(emitter.destination(op.out), lambda read: read(result).astype(x.dtype))


LOWERINGS: Lowerings = {nn.Cumulative: _cumulative}
