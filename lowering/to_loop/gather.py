"""Gathers: maps that read at computed distances, and never outside their tables."""

from ...dialects import loop, nn, npu
from ...dialects.loop import View
from ...dialects.names import describe
from ...dialects.tensor_types import dtype
from ...kernels.arrays import I64, U8
from ...kernels.scalar import Formula, argument, clamp, load, select
from .emitter import Emitter, scratch
from .kernels import extras
from .movement import Lowerings, dense_copy


def _gather(op: npu.Gather, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        x, indices, axis = emitter.view(op.x), emitter.view(op.indices), op.axis
        x = dense_copy(x) if x.strides[axis] < 0 else x
        extent, stride = x.axes[axis]
        if nn.constant_value(op.indices) is None:
            problem = f"{describe(op)}: an index is out of range for an axis of {extent}"
            _check_range(indices, extent, problem, emitter)
        table = x.with_axes([*x.axes[:axis], *[(1, 0)] * indices.rank, *x.axes[axis + 1 :]])
        indices = indices.with_axes([*indices.axes, *[(1, 0)] * (x.rank - axis - 1)])
        index = argument(1, indices.dtype).astype(I64)
        position = clamp(select(index < 0, index + extent, index), 0, extent - 1)
        element = load(argument(0, x.dtype), position * stride)
        more = [argument(2 + i, dtype(extra)) for i, extra in enumerate(op.extras)]
        formula = Formula.of(*op.formula(element, *more))
        loop.Map.of([emitter.destination(op.out)], [table, indices, *extras(op, emitter)], formula)


def _check_range(indices: View, extent: int, problem: str, emitter: Emitter) -> None:
    index, outside = argument(0, indices.dtype).astype(I64), scratch(U8, indices.shape)
    loop.Map.of(
        [outside], [indices], Formula.of(((index < -extent) | (index >= extent)).astype(U8))
    )
    failed = emitter.buffer(U8, ())
    loop.Reduce.of(failed, [outside], [], Formula.of(argument(0, U8)), combiner="max")
    loop.Assert(failed.emit(), problem)


LOWERINGS: Lowerings = {npu.Gather: _gather}
