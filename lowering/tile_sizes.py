"""How large tiles should be, from shapes and cache sizes alone."""

from math import prod

from ..dialects import loop
from ..dialects.loop import Schedule, static
from ..kernels.arrays import CACHE_LINE, Ints
from ..kernels.extents import Extent, Extents, ceil_div, maximum, minimum
from ..targets.machine import Machine
from .register_blocks import typical

_MIN_TASK_VECTORS = 2048
"""Less work than this many vector operations is not worth handing to a thread."""
_MIN_PANEL_ROWS = 48
"""Weights that stream from beyond L2 must serve this many rows to stay ahead of the arithmetic."""
_MIN_NUMPY_ROWS = 512
_MIN_LONE_ROW_BYTES = 512


def tile_of(op: loop.TileOp, schedule: Schedule, machine: Machine) -> Extents:
    if isinstance(op, loop.MatMul):
        return _product_tile(op, _matmul_rows(op, schedule, machine), schedule, machine)
    if isinstance(op, loop.Compressed):
        return _compressed_tile(op, schedule, machine)
    order = schedule.order or range(len(op.shape))
    shape = tuple(op.shape[axis] for axis in order)
    sizes = _leading_tile(shape, _streamed(shape, _cost(op), machine), CACHE_LINE)
    return tuple(size for _, size in sorted(zip(order, sizes, strict=True)))


def rowwise_tile(rowwise: loop.Rowwise, machine: Machine) -> Extents:
    """As many rows as keep their buffers in cache."""
    ops = [op for op in rowwise.body.ops if isinstance(op, loop.TileOp)]
    allocs = [op for op in rowwise.body.ops if isinstance(op, loop.Alloc)]
    if not ops:
        return ()
    rows = ops[0].shape[: rowwise.axes]
    held = sum(prod(op.shape[rowwise.axes :]) * op.dtype.itemsize for op in allocs)
    if machine.is_numpy:
        return _leading_tile(rows, machine.l2_bytes // maximum(held, 1))
    if products := [op for op in ops if isinstance(op, loop.MatMul)]:  # Rows share their weights.
        each = typical(prod(products[0].shape[rowwise.axes : -1]))
        return _leading_tile(rows, ceil_div(_MIN_PANEL_ROWS, each))
    if machine.threads == 1 and (tile := _tile_without_tail(rows, typical(held), machine)):
        return tile
    cost = sum(typical(prod(op.shape[rowwise.axes :])) * _cost(op) for op in ops)
    fits_l1 = typical(held) <= machine.l1_bytes // 2
    cached = (machine.l1_bytes if fits_l1 else machine.l2_bytes) // 2 // maximum(held, 1)
    return _leading_tile(rows, minimum(_streamed(rows, cost, machine), cached))


def _tile_without_tail(rows: Extents, row_bytes: int, machine: Machine) -> Extents:
    """Open axes one at a time, if that is work enough: a tail would double the code."""
    last_open = max((axis for axis, n in enumerate(rows) if not isinstance(n, int)), default=None)
    if last_open is None:
        return ()
    inner = rows[last_open + 1 :]
    held = row_bytes * typical(prod(inner))
    suits = _MIN_LONE_ROW_BYTES <= held <= max(row_bytes, machine.l1_bytes // 2)
    return (1,) * (last_open + 1) + inner if suits else ()


def _wanted_tasks(machine: Machine) -> int:
    """Enough that no thread waits long for another's last task."""
    return 16 * machine.threads if machine.threads > 1 else 1


def _cost(op: loop.TileOp) -> int:
    """Roughly the operations for each output element."""
    terms = typical(prod(axis.extent for axis in op.axes()[1]))
    return max(terms, 1) + len(op.formula.instructions) // 2


def _streamed(shape: Extents, cost: int, machine: Machine) -> Extent:
    """The positions in a tile, for work of `cost` operations per position that reuses no data."""
    if machine.is_numpy:  # Large enough to hide the cost of a call, small enough to stay in L2.
        return machine.l2_bytes // 4 // min(cost, 2)
    if machine.threads == 1:
        return prod(shape)
    least = _MIN_TASK_VECTORS * machine.lanes(4) // max(cost, 1)
    return maximum(least, prod(shape) // _wanted_tasks(machine))


def _leading_tile(shape: Extents, positions: Extent, granule: int = 1) -> Extents:
    """A tile of about `positions` consecutive positions: inner axes whole, outer axes one wide."""
    if positions == prod(shape):
        return shape
    if (known := static(shape)) is None or not isinstance(positions, int):
        return _open_tile(shape, positions)
    sizes: list[int] = []
    for extent in reversed(known):
        sizes.append(_even_share(extent, max(positions, 1), 1 if sizes else granule))
        positions = positions // extent if sizes[-1] == extent else 1
    return tuple(reversed(sizes))


def _even_share(extent: int, wanted: int, granule: int) -> int:
    """A size near `wanted` that leaves no tail, or else a tail not much smaller."""
    if extent <= wanted * 1.25:
        return extent
    fewest = ceil_div(extent, wanted)
    for count in range(max(2, int(fewest * 0.8)), int(fewest * 1.5) + 1):
        if extent % (count * granule) == 0:
            return extent // count
    return min(extent, ceil_div(extent, fewest * granule) * granule)


def _open_tile(shape: Extents, positions: Extent) -> Extents:
    """Cuts one axis only, since each cut doubles the code: the first open one after the batch."""
    open_axes = [axis for axis, extent in enumerate(shape) if not isinstance(extent, int)]
    cut = next((axis for axis in open_axes if axis > 0), 0 if open_axes else len(shape) - 1)
    if not shape:
        return ()
    inner = shape[cut + 1 :]
    if (known := static(inner)) is not None and prod(known) > max(typical(positions), 1):
        return (1,) * (cut + 1) + _leading_tile(known, typical(positions))
    wanted = maximum(positions // prod(inner), 1)
    size = ceil_div(shape[cut], ceil_div(shape[cut], wanted))
    return (1,) * cut + (size, *inner)


def _product_tile(op: loop.Product, rows: Extents, schedule: Schedule, machine: Machine) -> Extents:
    """Threads share the panels of columns too, unless the tiles of rows are surely enough."""
    *all_rows, columns = op.shape
    tiles = prod(all_rows) // prod(rows)
    are_enough = isinstance(tiles, int) and tiles >= _wanted_tasks(machine)
    if are_enough or machine.threads == 1 or not schedule.block or not isinstance(columns, int):
        return (*rows, columns)
    return (*rows, min(columns, schedule.block[-1]))


def _matmul_rows(op: loop.MatMul, schedule: Schedule, machine: Machine) -> Extents:
    rows = op.shape[:-1]
    columns = max(typical(op.shape[-1]), 1)
    a = loop.layout_of(op.a)
    inner = [typical(extent) for extent in a.shape[len(rows) :]]
    depth = max(prod(inner), 1)
    if machine.is_numpy:  # NumPy gathers the patches of a tile into one matrix.
        budget = 2 * machine.l2_bytes // (a.dtype.itemsize * max(depth, columns))
        return _leading_tile(rows, max(budget, _MIN_NUMPY_ROWS))
    granule, width = schedule.block
    row_bytes = _distinct_row_elements(inner, tuple(map(typical, a.strides))) * a.dtype.itemsize
    if depth * columns * a.dtype.itemsize <= machine.l2_bytes // 4:  # The weights stay near.
        height = max(machine.l1_bytes // 2 // row_bytes, _MIN_PANEL_ROWS // 2)
    else:
        height = max(machine.l2_bytes // 3 // row_bytes, _MIN_PANEL_ROWS)
    tiles = ceil_div(_wanted_tasks(machine) * width, columns)
    least = max(_MIN_TASK_VECTORS * machine.lanes(4) // (depth * width), _MIN_PANEL_ROWS // 2)
    return _leading_tile(rows, min(height, max(typical(prod(rows)) // tiles, least)), granule)


def _compressed_tile(op: loop.Compressed, schedule: Schedule, machine: Machine) -> Extents:
    """Each tile unpacks its panel anew, so it takes many rows."""
    rows = op.shape[:-1]
    a = loop.layout_of(op.a)
    depth = typical(prod(a.shape[len(rows) :]))
    if machine.is_numpy:
        return (*rows, minimum(op.shape[-1], max(machine.l2_bytes // depth, 64)))
    if static(rows) is None:  # Its panels are wide, so the rows need not stay in L2.
        return _product_tile(op, rows, schedule, machine)
    height = max(machine.l2_bytes // 3 // (a.dtype.itemsize * depth), 4 * _MIN_PANEL_ROWS)
    return _product_tile(op, _leading_tile(rows, height), schedule, machine)


def _distinct_row_elements(inner: list[int], strides: Ints) -> int:
    """About how many elements of `a` a row adds to the cache: patches overlap their neighbours."""
    moves = [stride for stride in strides[: -len(inner)] if stride]
    pairs = zip(inner, strides[-len(inner) :], strict=True)
    taps = [extent for extent, stride in pairs if moves and stride >= min(moves)]
    return max(prod(inner) // max(prod(taps) // 2, 1), 1)
