"""Lay constant weights out in the order in which their tiles are read."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import as_strided
from xdsl.dialects.func import FuncOp
from xdsl.rewriter import InsertPoint, Rewriter

from ..dialects import loop
from ..dialects.definition import recording
from ..dialects.loop import View
from ..kernels.arrays import Array, Ints, aligned_empty
from .tiling import erase_with_operands

_WEIGHTS = 2
"""The position of the weights among the operands of `loop.matmul` and `loop.depthwise`."""


def pack_weights(function: FuncOp) -> None:
    for op in list(function.walk()):
        if isinstance(op, loop.MatMul | loop.Depthwise):
            view = View.of(op.operands[_WEIGHTS])
            if isinstance(source := view.buffer.owner, loop.Constant):
                _pack(op, view, source)


def _pack(op: loop.TileOp, view: View, source: loop.Constant) -> None:
    """Give each tile one dense stretch of a new constant."""
    counters = [counter for counter, _ in view.steps]
    axes = [*((loop.trip_count(counter), step) for counter, step in view.steps), *view.axes]
    shape = tuple(extent if stride else 1 for extent, stride in axes)
    strides = tuple(stride for _, stride in axes)
    gather = partial(_gather, offset=view.offset, shape=shape, strides=strides)
    with recording() as constants:
        packed = loop.Constant(source.value.derive((view.offset, shape, strides), gather))
    Rewriter.insert_op(constants, InsertPoint.before(source))
    tile = View.of(packed.results[0])
    for counter in counters:
        tile = tile.advance(0, counter, 1).pick(0, 0)
    with recording() as replacement:
        operands = list(op.operands)
        operands[_WEIGHTS] = tile.broadcast_to(view.shape).emit()
        streamed = isinstance(op, loop.MatMul) and counters
        op.with_operands(operands, **{"prefetch": tile.layout.nbytes} if streamed else {})
    Rewriter.insert_op(replacement, InsertPoint.before(op))
    erase_with_operands([op])


def _gather(array: Array, offset: int, shape: Ints, strides: Ints) -> Array:
    flat = array.reshape(-1)[offset:]
    tiles = as_strided(flat, shape, [stride * array.itemsize for stride in strides])
    if tiles.flags.c_contiguous:
        return tiles
    packed = aligned_empty(shape, array.dtype)
    np.copyto(packed, tiles)
    return packed
