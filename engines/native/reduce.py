"""Code for `loop.depthwise` and `loop.reduce`."""

from collections.abc import Sequence

from ...dialects.loop import Axis
from . import arithmetic
from .accumulate import Accumulators, across_lanes, combine, start_value
from .byte_taps import ByteTaps
from .cursor import Cursor, runs_of
from .elementwise import finish


def emit_depthwise(start: Cursor) -> None:
    *outer, channels = start.tile.parallel
    x, w = start.tile.ins
    takes_bytes = start.code.isa.machine().dots_in_lanes(x.dtype, w.dtype)
    _emit_sliding(start, outer, channels, ByteTaps if takes_bytes else Accumulators)


def emit_reduce(start: Cursor) -> None:
    *outer, columns = start.tile.parallel or [start.tile.unit_axis]
    if len(start.tile.schedule.block) == 2:
        return _emit_sliding(start, outer, columns)
    for row in start.nest([*outer, columns]):
        _emit_across(row, columns)


def _emit_sliding(
    start: Cursor, leading: Sequence[Axis], columns: Axis, kind: type[Accumulators] = Accumulators
) -> None:
    """Each lane accumulates on its own, as in a depthwise convolution or a pooling."""
    height, width = start.tile.schedule.block
    *outer, pixels = leading or [start.tile.unit_axis]
    for line in start.nest(outer):
        for rows in line.row_blocks([pixels], height):
            for top, count in rows[0].output_blocks(columns, width):
                block = [top.moved(pixels, row) for row in range(len(rows))]
                kind(block, columns, count, pixels).emit()


def _emit_across(row: Cursor, columns: Axis) -> None:
    """The lanes share the terms of one result, and are combined at the end."""
    code, tile = row.code, row.tile
    (x,) = tile.ins
    (lanes,) = tile.schedule.block
    *looped, along = tile.reduction or [tile.unit_axis]
    widths = list(dict.fromkeys(run.size for run in runs_of(along.extent, lanes)))
    partial = [start_value(code, tile, width) for width in widths]
    for line in row.nest(looped, partial):
        for at, count in line.blocks(along, lanes, partial):
            term = arithmetic.cast(code, at.load(x, along, count), x.dtype, tile.accumulator)
            which = widths.index(count)
            partial[which] = combine(code, tile.combiner, tile.accumulator, partial[which], term)
    totals = [across_lanes(code, vector, tile.combiner, tile.accumulator) for vector in partial]
    total = combine(code, tile.combiner, tile.accumulator, *totals) if totals[1:] else totals[0]
    finish(row, columns, 1, total)
