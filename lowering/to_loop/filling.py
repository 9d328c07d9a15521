"""Tensors that follow from extents alone: views of one element, or of the whole numbers."""

from ...dialects import loop, nn
from ...dialects.loop import View
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import dtype, exact_shape
from ...kernels.arrays import F32, F64, I32, I64, is_float
from ...kernels.scalar import Formula, argument
from .emitter import Emitter
from .movement import Lowerings, call


def _dims(op: nn.Dims, emitter: Emitter) -> None:
    sizes = emitter.sizes(op.extents)
    emitter.alias(op.out, sizes.pick(0, 0) if op.scalar else sizes)


def _constant_of_shape(op: nn.ConstantOfShape, emitter: Emitter) -> None:
    element = emitter.constant(TensorData.of(op.fill))
    emitter.alias(op.out, element.broadcast_to(exact_shape(op.out)))


def _range(op: nn.Range, emitter: Emitter) -> None:
    element = dtype(op.out)
    if element not in (I32, I64, F32, F64) or 0 in exact_shape(op.out):
        return call(op, emitter)
    (count,) = exact_shape(op.out)
    with emitter.step(op, "map"):
        numbers = View.of(emitter.add(loop.Iota(count)).results[0])
        start, delta = (emitter.view(bound).with_axes([]) for bound in (op.start, op.delta))
        wide = F64 if is_float(element) else I64
        number, first, step = (
            argument(at, own).astype(wide) for at, own in enumerate((I64, element, element))
        )
        value = (number * step + first).astype(element)
        emitter.map([emitter.destination(op.out)], [numbers, start, delta], Formula.of(value))


LOWERINGS: Lowerings = {nn.Dims: _dims, nn.ConstantOfShape: _constant_of_shape, nn.Range: _range}
