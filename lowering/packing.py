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

_FIRST_WEIGHT = 2
"""A product's operands are the output, the activations, and then its weights."""


def pack_weights(function: FuncOp) -> None:
    for op in list(function.walk()):
        if isinstance(op, loop.MatMul | loop.Depthwise | loop.Compressed):
            _pack_operands(op)


def _pack_operands(op: loop.Accumulating) -> None:
    operands, changes = list(op.operands), dict[str, int]()
    interleaved = isinstance(op, loop.MatMul) and op.is_dot_product
    with recording() as replacement:
        for position in range(_FIRST_WEIGHT, op.first_argument + 1):
            view = View.of(operands[position])
            if not isinstance(source := view.buffer.owner, loop.Constant):
                continue
            tile = _packed(view.move_axis(-2, -1) if interleaved else view, source)
            operands[position] = (tile.move_axis(-1, -2) if interleaved else tile).emit()
            if position == _FIRST_WEIGHT and view.steps and "prefetch" in op.fields:
                changes["prefetch"] = tile.layout.nbytes
        op.with_operands(operands, **changes)
    Rewriter.insert_op(replacement, InsertPoint.before(op))
    erase_with_operands([op])


def _packed(view: View, source: loop.Constant) -> View:
    """The same tiles in a new constant, in which each is one dense stretch."""
    axes = [*((loop.trip_count(counter), step) for counter, step in view.steps), *view.axes]
    shape = tuple(extent if stride else 1 for extent, stride in axes)
    strides = tuple(stride for _, stride in axes)
    gather = partial(_gather, offset=view.offset, shape=shape, strides=strides)
    with recording() as constants:
        packed = loop.Constant(source.value.derive((view.offset, shape, strides), gather))
    Rewriter.insert_op(constants, InsertPoint.before(source))
    tile = View.of(packed.results[0])
    for counter, _ in view.steps:
        tile = tile.advance(0, counter, 1).pick(0, 0)
    return tile.broadcast_to(view.shape)


def _gather(array: Array, offset: int, shape: Ints, strides: Ints) -> Array:
    flat = array.reshape(-1)[offset:]
    tiles = as_strided(flat, shape, [stride * array.itemsize for stride in strides])
    if tiles.flags.c_contiguous:
        return tiles
    packed = aligned_empty(shape, array.dtype)
    np.copyto(packed, tiles)
    return packed
