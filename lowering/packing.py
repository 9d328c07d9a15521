"""Lay constant weights out in the order in which their tiles are read."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import as_strided
from xdsl.dialects.func import FuncOp
from xdsl.rewriter import InsertPoint, Rewriter

from ..dialects import loop
from ..dialects.loop import View, static
from ..dialects.loop.dependence import nested
from ..kernels.arrays import Array, Ints, aligned_empty


def pack_weights(function: FuncOp) -> None:
    for op in list(nested(function)):
        if isinstance(op, loop.Product):
            for position in range(len(op.weights)):
                _pack(op, len(op.outs) + 1 + position)


def _pack(op: loop.Product, position: int) -> None:
    old = op.operands[position]
    view = View.of(old)
    interleaved = isinstance(op, loop.MatMul) and (op.is_dot_product or op.schedule.across)
    tile = _packed(view.move_axis(-2, -1) if interleaved else view)
    if tile is None:
        return
    with loop.building_before(op) as builder:
        op.operands[position] = builder.value(tile.move_axis(-1, -2) if interleaved else tile)
    loop.erase_unused(old)


def _packed(view: View) -> View | None:
    """The same tiles in a new constant, in which each is one dense stretch."""
    source = view.buffer.owner
    shape = static(extent if stride else 1 for extent, stride in view.moves)
    place = static([view.offset, *(stride for _, stride in view.moves)])
    if not isinstance(source, loop.Constant) or shape is None or place is None:
        return None
    gather = partial(_gather, offset=place[0], shape=shape, strides=place[1:])
    packed = loop.Constant(source.value.derive((shape, place), gather))
    Rewriter.insert_op(packed, InsertPoint.before(source))
    tile = View.of(packed.results[0])
    for counter, step in view.steps:
        tile = tile.advance(0, counter, 1 if step else 0).pick(0, 0)
    return tile.broadcast_to(view.shape)


def _gather(array: Array, offset: int, shape: Ints, strides: Ints) -> Array:
    flat = array.reshape(-1)[offset:]
    tiles = as_strided(flat, shape, [stride * array.itemsize for stride in strides])
    if tiles.flags.c_contiguous:
        return tiles
    packed = aligned_empty(shape, array.dtype)
    np.copyto(packed, tiles)
    return packed
