"""Gathers: maps that read at computed distances, and never outside their tables."""

from functools import reduce
from operator import add
from typing import TypeAlias

from ...dialects import nn, npu
from ...dialects.loop import View
from ...dialects.names import describe
from ...dialects.tensor_types import dtype, exact_shape
from ...kernels.arrays import I64
from ...kernels.extents import Extent, maximum
from ...kernels.scalar import Formula, Scalar, argument, clamp, load, select
from ..register_blocks import typical
from .emitter import Emitter
from .kernels import extras
from .movement import Lowerings, call, has_kernel

_Axes: TypeAlias = list[tuple[Extent, Extent]]


def _gather(op: npu.Gather, emitter: Emitter) -> None:
    with emitter.step(op, op.route):
        x, indices, axis = forwards(emitter, emitter.view(op.x)), emitter.view(op.indices), op.axis
        table = x.with_axes([*x.axes[:axis], *[(1, 0)] * indices.rank, *x.axes[axis + 1 :]])
        if nn.constant_value(op.indices) is None or not isinstance(x.shape[axis], int):
            _check_range(op, indices, x.shape[axis], emitter)
        inputs = [table, indices.with_axes([*indices.axes, *[(1, 0)] * (x.rank - axis - 1)])]
        element = _indexed(inputs, [x.axes[axis]], emitter)
        more = [argument(len(inputs) + i, dtype(extra)) for i, extra in enumerate(op.extras)]
        formula = Formula.of(*op.formula(element, *more))
        emitter.map([emitter.destination(op.out)], [*inputs, *extras(op, emitter)], formula)


def _gather_elements(op: nn.GatherElements, emitter: Emitter) -> None:
    if not has_kernel(op):
        return call(op, emitter)
    with emitter.step(op, "gather"):
        x, indices = forwards(emitter, emitter.view(op.x)), emitter.view(op.indices)
        axis = op.axis % x.rank
        strides = [0 if other == axis else stride for other, stride in enumerate(x.strides)]
        table = x.with_axes(list(zip(indices.shape, strides, strict=True)))
        _read(op, table, [indices], [x.axes[axis]], emitter)


def _gather_tuples(op: nn.GatherND, emitter: Emitter) -> None:
    if not has_kernel(op) or not isinstance(depth := exact_shape(op.indices)[-1], int):
        return call(op, emitter)
    with emitter.step(op, "gather"):
        x, tuples, batches = (
            forwards(emitter, emitter.view(op.x)),
            emitter.view(op.indices),
            op.batch_dims,
        )
        *places, _ = tuples.axes
        end = batches + depth
        table = x.with_axes([*x.axes[:batches], *[(1, 0)] * len(places[batches:]), *x.axes[end:]])
        coordinates = [
            tuples.pick(-1, i).with_axes([*places, *[(1, 0)] * (x.rank - end)])
            for i in range(depth)
        ]
        _read(op, table, coordinates, x.axes[batches:end], emitter)


def forwards(emitter: Emitter, x: View) -> View:
    return emitter.dense_copy(x) if min(map(typical, x.strides)) < 0 else x


def _read(op: nn.NN, table: View, coordinates: list[View], axes: _Axes, emitter: Emitter) -> None:
    for indices, (extent, _) in zip(coordinates, axes, strict=True):
        _check_range(op, indices, extent, emitter)
    inputs = [table, *coordinates]
    element = _indexed(inputs, axes, emitter)
    emitter.map([emitter.destination(op.out)], inputs, Formula.of(element))


def _indexed(inputs: list[View], axes: _Axes, emitter: Emitter) -> Scalar:
    """What lies beyond a cell of the table, the first input, by the others along each of `axes`."""
    indices: list[Scalar] = []
    for number, (extent, _) in enumerate(axes, 1):
        index = argument(number, inputs[number].dtype).astype(I64)
        indices.append(select(index < 0, index + emitter.number(extent, I64, inputs), index))
    return loaded(inputs, indices, axes, emitter)


def loaded(inputs: list[View], indices: list[Scalar], axes: _Axes, emitter: Emitter) -> Scalar:
    """The same for computed `indices`. One that is out of range reads the nearest element."""
    distances: list[Scalar] = []
    for index, (extent, stride) in zip(indices, axes, strict=True):
        position = clamp(index, 0, emitter.number(extent - 1, I64, inputs))
        distances.append(position * emitter.number(stride, I64, inputs))
    distance = reduce(add, distances)
    if not isinstance(reach := sum((extent - 1) * stride for extent, stride in axes), int):
        emitter.assume_order(0, reach)
        distance = clamp(distance, 0, emitter.number(maximum(reach, 0), I64, inputs))
    return load(argument(0, inputs[0].dtype), distance)


def _check_range(op: nn.NN, indices: View, extent: Extent, emitter: Emitter) -> None:
    problem = f"{describe(op)}: an index is out of range for an axis of {extent}"
    inputs = [indices]
    index = argument(0, indices.dtype).astype(I64)
    end = emitter.number(extent, I64, inputs)
    emitter.forbid((index < -end) | (index >= end), inputs, problem)


LOWERINGS: Lowerings = {
    npu.Gather: _gather,
    nn.GatherElements: _gather_elements,
    nn.GatherND: _gather_tuples,
}
