"""Softmax and norms: several tile ops that are later tiled together, a few rows at a time."""

from collections.abc import Sequence
from contextlib import nullcontext
from math import prod

from ...dialects import npu
from ...dialects.loop import View
from ...dialects.tensor_types import dtype, exact_shape
from ...kernels.arrays import Ints
from ...kernels.scalar import Formula, Scalar, argument, exp, sqrt
from .emitter import Emitter
from .kernels import extras, reduce_into
from .movement import Lowerings


def statistic(
    emitter: Emitter, x: View, axes: Ints, combiner: str, result: Scalar, more: Sequence[View] = ()
) -> View:
    """`result`, a formula of the reduction of `x` over `axes` and of `more`, in a new buffer."""
    out = emitter.scratch(
        x.dtype, tuple(1 if axis in axes else n for axis, n in enumerate(x.shape))
    )
    reduce_into(emitter, out, x, axes, combiner, [*more], Formula.of(result))
    return out


def mapped(emitter: Emitter, inputs: list[View], result: Scalar) -> View:
    out = emitter.scratch(result.dtype, inputs[0].shape)
    emitter.map([out], inputs, Formula.of(result))
    return out


def _finish(op: npu.Kernel, emitter: Emitter, out: View, inputs: list[View], core: Scalar) -> None:
    """Store the epilogue of `core`, which is a formula of `inputs`."""
    more = [argument(len(inputs) + i, dtype(extra)) for i, extra in enumerate(op.extras)]
    emitter.map([out], [*inputs, *extras(op, emitter)], Formula.of(*op.formula(core, *more)))


def _softmax(op: npu.Softmax, emitter: Emitter) -> None:
    a, b = (argument(i, dtype(op.x)) for i in range(2))
    is_last = prod(exact_shape(op.x)[op.axis + 1 :]) == 1
    with emitter.step(op, op.route):
        x, out, axes = emitter.view(op.x), emitter.destination(op.out), (op.axis,)
        with emitter.rowwise(op.axis) if is_last else nullcontext():
            powers = mapped(emitter, [x, statistic(emitter, x, axes, "max", a)], exp(a - b))
            _finish(
                op, emitter, out, [powers, statistic(emitter, powers, axes, "add", 1 / a)], a * b
            )


def _normalize(op: npu.Normalize, emitter: Emitter) -> None:
    a, b, c = (argument(i, dtype(op.x)) for i in range(3))
    with emitter.step(op, op.route):
        x, out = emitter.view(op.x), emitter.destination(op.out)
        axes, count = tuple(range(op.axis, x.rank)), prod(x.shape[op.axis :])
        with emitter.rowwise(op.axis):
            open_count: list[View] = []
            size = emitter.number(count, x.dtype, open_count, first=1)
            inputs = (
                [x, statistic(emitter, x, axes, "add", a / size, open_count)] if op.centred else [x]
            )
            centred, gain = (a - b, c) if op.centred else (a, b)
            squares = mapped(emitter, inputs, centred * centred)
            inputs.append(
                statistic(
                    emitter, squares, axes, "add", 1 / sqrt(a / size + op.epsilon), open_count
                )
            )
            _finish(op, emitter, out, inputs, centred * gain)


LOWERINGS: Lowerings = {npu.Softmax: _softmax, npu.Normalize: _normalize}
