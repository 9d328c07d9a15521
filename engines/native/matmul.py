"""Code for `loop.matmul`, and so for every dense convolution."""

from math import prod

from ...dialects.loop import merged
from ...kernels.arrays import CACHE_LINE, I64, U8
from ...kernels.extents import Extent, ceil_div, minimum
from .accumulate import Accumulators, Prefetcher
from .cursor import Cursor
from .row_pairs import RowPairs
from .runs import Runs

_LONG_ROW = 20
"""From this many pixels on, a row splits into register blocks that are all nearly full."""
_NARROW_PANEL = 16
"""For open columns that do not fill a wide panel, as the keys of a short sentence."""


def emit_matmul(start: Cursor) -> None:
    tile = start.tile
    _, b = tile.ins
    height, width = tile.schedule.block
    *leading, columns = tile.parallel
    batch = merged(axis for axis in leading if b.stride(axis))
    rows = merged(axis for axis in leading if not b.stride(axis)) or [tile.unit_axis]
    # Short image rows are not blocked one by one: each pixel gets a pointer of its own.
    length = rows[-1].extent
    is_short = isinstance(length, int) and length < _LONG_ROW and length % height and not tile.run
    outer, blocked = ([], rows) if is_short else (rows[:-1], rows[-1:])
    blocks = ceil_div(prod(axis.extent for axis in rows), height)
    kind = RowPairs if tile.dot_of is not None and b.dtype == I64 else Accumulators
    kind = Runs if tile.run else kind
    widths = (width, _NARROW_PANEL) if width > 2 * _NARROW_PANEL else (width,)
    for matrix in start.nest(batch):
        for panel, count in matrix.output_blocks(columns, *widths):
            ahead = _prefetcher(panel, blocks)
            carried = ahead.position if ahead else []
            for line in panel.nest(outer, carried):
                for block in line.row_blocks(blocked, height, carried):
                    sums = kind(block, columns, count, None if blocked[1:] else blocked[0])
                    # Such a block runs twice at most, which would not repay its unrolled code.
                    is_leftover = not isinstance(length, int) and 1 < len(block) < height
                    sums.emit(None if is_leftover else ahead, unrolled=not is_leftover)


def _prefetcher(panel: Cursor, blocks: Extent) -> Prefetcher | None:
    """Spreads the distance over all the steps that this panel takes, a few lines at most each."""
    tile = panel.tile
    if not (distance := tile.prefetch):
        return None
    terms = prod(axis.extent for axis in tile.reduction)
    stride = ceil_div(distance, blocks * ceil_div(terms, tile.schedule.unroll or 1))
    most = 4 * CACHE_LINE if isinstance(stride, int) else CACHE_LINE
    _, b = tile.ins
    return Prefetcher(minimum(stride, most), [panel.code.address(panel.address(b), distance, U8)])
