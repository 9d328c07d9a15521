"""Gathers: maps that read at computed distances, and never outside their tables."""

from functools import reduce
from operator import add

from ...dialects import loop, nn, npu
from ...dialects.loop import View
from ...dialects.names import describe
from ...dialects.tensor_types import dtype
from ...kernels.arrays import I64, U8
from ...kernels.scalar import Formula, Scalar, argument, clamp, load, select
from ...targets.routes import Unsupported, require_kernel_operands
from .emitter import Emitter
from .kernels import extras
from .movement import Lowerings, call


def _gather(op: npu.Gather, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        x, indices, axis = emitter.view(op.x), emitter.view(op.indices), op.axis
        x = emitter.dense_copy(x) if x.strides[axis] < 0 else x
        extent, stride = x.axes[axis]
        if nn.constant_value(op.indices) is None:
            _check_range(op, indices, extent, emitter)
        table = x.with_axes([*x.axes[:axis], *[(1, 0)] * indices.rank, *x.axes[axis + 1 :]])
        indices = indices.with_axes([*indices.axes, *[(1, 0)] * (x.rank - axis - 1)])
        element = load(argument(0, x.dtype), _position(argument(1, indices.dtype), extent) * stride)
        more = [argument(2 + i, dtype(extra)) for i, extra in enumerate(op.extras)]
        formula = Formula.of(*op.formula(element, *more))
        emitter.map([emitter.destination(op.out)], [table, indices, *extras(op, emitter)], formula)


def _gather_elements(op: nn.GatherElements, emitter: Emitter) -> None:
    if not _has_kernel(op):
        return call(op, emitter)
    with emitter.step(op, "gather"):
        x, indices = _forwards(emitter, emitter.view(op.x)), emitter.view(op.indices)
        axis = op.axis % x.rank
        strides = [0 if other == axis else stride for other, stride in enumerate(x.strides)]
        table = x.with_axes(list(zip(indices.shape, strides, strict=True)))
        _read(op, table, [indices], [x.axes[axis]], emitter)


def _gather_tuples(op: nn.GatherND, emitter: Emitter) -> None:
    if not _has_kernel(op):
        return call(op, emitter)
    with emitter.step(op, "gather"):
        x, tuples, batches = (
            _forwards(emitter, emitter.view(op.x)),
            emitter.view(op.indices),
            op.batch_dims,
        )
        *places, depth = tuples.axes
        end = batches + depth[0]
        table = x.with_axes([*x.axes[:batches], *[(1, 0)] * len(places[batches:]), *x.axes[end:]])
        coordinates = [
            tuples.pick(-1, i).with_axes([*places, *[(1, 0)] * (x.rank - end)])
            for i in range(depth[0])
        ]
        _read(op, table, coordinates, x.axes[batches:end], emitter)


def _has_kernel(op: nn.NN) -> bool:
    try:
        require_kernel_operands(op)
    except Unsupported:
        return False
    return True


def _forwards(emitter: Emitter, x: View) -> View:
    return emitter.dense_copy(x) if min(x.strides) < 0 else x


def _read(
    op: nn.NN, table: View, coordinates: list[View], axes: list[tuple[int, int]], emitter: Emitter
) -> None:
    """Store what lies beyond each cell of `table` by a coordinate along each of `axes`."""
    distances: list[Scalar] = []
    for number, (indices, (extent, stride)) in enumerate(zip(coordinates, axes, strict=True), 1):
        _check_range(op, indices, extent, emitter)
        distances.append(_position(argument(number, indices.dtype), extent) * stride)
    element = load(argument(0, table.dtype), reduce(add, distances))
    emitter.map([emitter.destination(op.out)], [table, *coordinates], Formula.of(element))


def _position(index: Scalar, extent: int) -> Scalar:
    index = index.astype(I64)
    return clamp(select(index < 0, index + extent, index), 0, extent - 1)


def _check_range(op: nn.NN, indices: View, extent: int, emitter: Emitter) -> None:
    problem = f"{describe(op)}: an index is out of range for an axis of {extent}"
    index, outside = argument(0, indices.dtype).astype(I64), emitter.scratch(U8, indices.shape)
    emitter.map(
        [outside], [indices], Formula.of(((index < -extent) | (index >= extent)).astype(U8))
    )
    failed = emitter.buffer(U8, ())
    emitter.accumulate(
        loop.Reduce, failed, [outside], [], Formula.of(argument(0, U8)), combiner="max"
    )
    emitter.add(loop.Assert(emitter.value(failed), problem))


LOWERINGS: Lowerings = {
    npu.Gather: _gather,
    nn.GatherElements: _gather_elements,
    nn.GatherND: _gather_tuples,
}
