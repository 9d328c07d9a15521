"""Ops that work along some axes: reductions, Softmax and CumSum."""

from ....dialects import nn
from ....dialects.tensor_types import Value, extents
from ....errors import Error
from ....kernels.arrays import I32, Ints
from .elementwise import unary_grids
from .flatbuffer import SCHEMA
from .operands import Operands, all_but, holds_codes
from .subgraph import Tensor
from .views import Frame, View

REDUCTIONS: dict[type[nn.NN], str] = {
    nn.ReduceMean: "MEAN",
    nn.ReduceSum: "SUM",
    nn.ReduceMax: "REDUCE_MAX",
    nn.ReduceMin: "REDUCE_MIN",
}


def _kept(x: Value, axes: Ints) -> Ints:
    return tuple(1 if axis in axes else extent for axis, extent in enumerate(extents(x)))


def _define(held: Operands, y: Value, tensor: Tensor, kept: Ints, frame: Frame) -> None:
    held.views[y] = View.of(tensor, kept, frame.order).reshaped(extents(y))


def write_reduction(op: nn.Reduction, held: Operands) -> None:
    builtin, dims = REDUCTIONS[type(op)], extents(op.x)
    if op.reduced_axes is None:
        raise Error("TFLite Micro needs the axes to be constant")
    axes = tuple(axis for axis in op.reduced_axes if dims[axis] > 1)
    if not axes:
        held.views[op.out] = held.views[op.x].reshaped(extents(op.out))
        return
    kinds = [None if extent == 1 else axis in axes for axis, extent in enumerate(dims)]
    frame = held.frame(op.x, [op.x], kinds)
    is_image = len(frame.groups) == 4 and {*map(frame.position, axes)} <= {1, 2}
    frame = frame if is_image else frame.merged(kinds).padded(4)  # As an NPU wants it.
    if builtin in ("MEAN", "SUM"):
        to, grid = held.integer_grids(builtin, op.out, [op.x])
    else:
        to = grid = held.common_grid(builtin, op.out, [op.x])
    positions = held.graph.ints(sorted({*map(frame.position, axes)}))
    kept = _kept(op.x, axes)
    inputs = [held.get(op.x, frame, grid), positions]
    y = held.graph.emit(builtin, inputs, frame.shape(kept), to, KeepDims=True)
    _define(held, op.out, y, kept, frame)


def _rows(held: Operands, x: Value, axis: int) -> Frame:
    """A frame whose last axis is `axis`."""
    order = (*(other for other in held.views[x].order if other != axis), axis)
    frame = Frame.of(order, all_but([axis], extents(x)))
    return frame if frame.groups[-1] == (axis,) else Frame((order[:-1], (axis,)))


def write_arg_reduction(op: nn.ArgMax | nn.ArgMin, held: Operands) -> None:
    if op.select_last_index:
        raise Error("of equal elements, TFLite finds only the first")
    builtin = "ARG_MAX" if isinstance(op, nn.ArgMax) else "ARG_MIN"
    axis, grid = op.axis % len(extents(op.x)), held.grid(op.x)
    frame = _rows(held, op.x, axis)
    x = held.get(
        op.x, frame, grid if grid and (grid.code_type.itemsize == 1 or holds_codes(op.x)) else None
    )
    inputs = [x, held.graph.ints(len(x.shape) - 1)]
    y = held.graph.emit(builtin, inputs, x.shape[:-1], I32, OutputType=SCHEMA.TensorType.INT32)
    _define(held, op.out, y, _kept(op.x, (axis,)), frame)


def write_softmax(op: nn.Softmax | nn.LogSoftmax, held: Operands) -> None:
    builtin = "SOFTMAX" if isinstance(op, nn.Softmax) else "LOG_SOFTMAX"
    frame = _rows(held, op.x, op.axis % len(extents(op.x)))
    to, grid = unary_grids(held, builtin, op.out, op.x)
    inputs = [held.get(op.x, frame, grid)]
    if isinstance(op, nn.Softmax):
        held.define(op.out, held.graph.emit(builtin, inputs, to=to, Beta=1.0), frame)
    else:
        held.define(op.out, held.graph.emit(builtin, inputs, to=to), frame)


def write_cumsum(op: nn.CumSum, held: Operands) -> None:
    axis = int(held.known(op.axis, "the axis").values.item()) % len(extents(op.x))
    frame = held.frame(op.x, [op.x], all_but([axis], extents(op.x)))
    inputs = [held.get(op.x, frame, None), held.graph.ints(frame.position(axis))]
    y = held.graph.emit("CUMSUM", inputs, Exclusive=op.exclusive, Reverse=op.reverse)
    held.define(op.out, y, frame)
