"""Code for `loop.depthwise` and `loop.reduce`."""

from collections.abc import Sequence
from math import prod

from . import arithmetic
from .accumulate import A, Block, across_lanes, combine, row_blocks, start_value, unroll_inner
from .code import Code, Cursor
from .elementwise import finish
from .tile import Axis, by_stride, merged


def emit_depthwise(code: Code, start: Cursor) -> None:
    _emit_sliding(code, start, start.tile.parallel[:-1], start.tile.parallel[-1])


def _emit_sliding(code: Code, start: Cursor, outer: Sequence[Axis], columns: Axis) -> None:
    """Each lane accumulates on its own, as in a depthwise convolution or a pooling."""
    tile, machine = start.tile, code.machine
    *outer, pixels = merged(outer) or [tile.unit_axis]
    height = min(pixels.extent, machine.registers // 2)
    width = machine.lanes(tile.accumulator.itemsize) * max(1, 8 // height // 2 * 2)
    taps = merged(tile.reduction)
    small = prod(axis.extent for axis in taps) <= 9
    looped, unrolled = ([], taps) if small else unroll_inner(taps, whole=11, most=1)
    for line in code.nest(start, outer):
        for rows in row_blocks(code, line, [pixels], height, []):
            for top, count in code.blocks(rows[0], columns, width):
                block = [top.moved(pixels, row) for row in range(len(rows))]
                Block(code, block, columns, count).emit(looped, unrolled)


def emit_reduce(code: Code, start: Cursor) -> None:
    tile, dtype = start.tile, start.tile.accumulator
    *outer, columns = by_stride(tile.parallel, A) or [tile.unit_axis]
    *looped, along = by_stride(tile.reduction, A) or [tile.unit_axis]
    if along.strides[A] != 1:
        return _emit_sliding(code, start, outer, columns)
    lanes = code.machine.lanes(dtype.itemsize)
    lanes *= 4 if along.extent >= 16 * lanes else 1
    widths = [w for w in (lanes if along.extent >= lanes else 0, along.extent % lanes) if w]
    for row in code.nest(start, [*outer, columns]):
        partial = [start_value(code, tile, width) for width in widths]
        for line in code.nest(row, looped, partial):
            for at, count in code.blocks(line, along, lanes, partial):
                term = arithmetic.cast(
                    code, at.load(A, along, count), tile.operands[A].dtype, dtype
                )
                which = widths.index(count)
                partial[which] = combine(code, tile.combiner, dtype, partial[which], term)
        totals = [across_lanes(code, vector, tile.combiner, dtype) for vector in partial]
        total = combine(code, tile.combiner, dtype, *totals) if totals[1:] else totals[0]
        finish(code, row, columns, 1, [total])
