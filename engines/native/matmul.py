"""Code for `loop.matmul`, and so for every dense convolution."""

from math import prod

from ...kernels.arrays import CACHE_LINE, U8
from .accumulate import B, Block, Prefetcher, row_blocks, unroll_inner
from .code import Code, Cursor
from .tile import merged

_LONG_ROW = 20
"""From this many pixels on, a row splits into register blocks that are all nearly full."""


def emit_matmul(code: Code, start: Cursor) -> None:
    tile, machine = start.tile, code.machine
    *leading, columns = tile.parallel
    batch = merged(axis for axis in leading if axis.strides[B])
    rows = merged(axis for axis in leading if not axis.strides[B]) or [tile.unit_axis]
    itemsize, row_count = tile.accumulator.itemsize, prod(axis.extent for axis in rows)
    width = machine.panel_width(row_count, columns.extent, itemsize)
    if columns.extent <= machine.lanes(itemsize) * (machine.registers // 8 + 1):
        width = columns.extent
    looped, unrolled = unroll_inner(
        merged(tile.reduction), whole=4, most=2 if tile.dot_of is not None else 4
    )
    for matrix in code.nest(start, batch):
        for panel, count in code.blocks(matrix, columns, width):
            height = machine.block_height(-(-count // machine.lanes(itemsize)))
            # Short image rows are not blocked one by one: each pixel gets a pointer of its own.
            long_rows = rows[-1].extent >= _LONG_ROW or rows[-1].extent % height == 0
            outer, blocked = (rows[:-1], rows[-1:]) if long_rows else ([], rows)
            steps = -(-row_count // height) * prod(axis.extent for axis in looped)
            ahead = _prefetcher(code, panel, tile.prefetch // prod(a.extent for a in batch), steps)
            carried = ahead.position if ahead else []
            for line in code.nest(panel, outer, carried):
                for block in row_blocks(code, line, blocked, height, carried):
                    Block(code, block, columns, count).emit(looped, unrolled, ahead)


def _prefetcher(code: Code, panel: Cursor, size: int, steps: int) -> Prefetcher | None:
    if size < code.machine.l1_bytes // 8 or size > steps * 4 * CACHE_LINE:
        return None
    return Prefetcher(-(-size // steps), [code.address(panel.address(B), size, U8)])
