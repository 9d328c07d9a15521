"""ArgMax and ArgMin: the extreme, and then the first or the last position that holds it."""

import numpy as np

from ...dialects import nn, quant
from ...dialects.nn.reduction import ArgReduction
from ...dialects.tensor_data import TensorData
from ...kernels.arrays import BOOL, I32, accumulator_type, is_float
from ...kernels.scalar import Formula, argument, constant, select
from .emitter import Emitter
from .kernels import reduce_into
from .movement import Lowerings, call, has_kernel
from .rows import mapped, statistic

_LONGEST_AXIS = 2**20
"""Its positions are a constant."""


def _arg_reduction(op: ArgReduction, emitter: Emitter) -> None:
    combiner = "max" if isinstance(op, nn.ArgMax) else "min"
    _find(op, emitter, op.axis, combiner, op.select_last_index)


def _largest_code(op: quant.LargestCode, emitter: Emitter) -> None:
    _find(op, emitter, -1, "max", last=False)


def _find(
    op: ArgReduction | quant.LargestCode, emitter: Emitter, axis: int, combiner: str, last: bool
) -> None:
    x = emitter.view(op.x)
    axis %= x.rank
    length = x.shape[axis]
    if not isinstance(length, int) or length > _LONGEST_AXIS:
        return call(op, emitter)
    if x.dtype == BOOL or not has_kernel(op):
        return call(op, emitter)
    which, nowhere = ("max", -1) if last else ("min", length)
    with emitter.step(op, "reduce"):
        total = argument(0, accumulator_type(x.dtype, combiner))
        extreme = statistic(emitter, x, (axis,), combiner, total.astype(x.dtype))
        numbers = np.arange(length, dtype=I32).reshape(-1, *[1] * (x.rank - axis - 1))
        positions = emitter.constant(TensorData.of(numbers))
        element, best, position = argument(0, x.dtype), argument(1, x.dtype), argument(2, I32)
        found = select(element.equals(best), position, constant(nowhere, I32))
        if is_float(x.dtype):  # NaN is the extreme wherever there is one.
            found = select(element.equals(element), found, position)
        candidates = mapped(emitter, [x, extreme, positions], found)
        out = emitter.destination(op.out)
        if out.rank < x.rank:
            out = out.with_axes([*out.axes[:axis], (1, 0), *out.axes[axis:]])
        widened = Formula.of(argument(0, I32).astype(out.dtype))
        reduce_into(emitter, out, candidates, (axis,), which, [], widened)


LOWERINGS: Lowerings = {ArgReduction: _arg_reduction, quant.LargestCode: _largest_code}
