"""How large tiles should be, from shapes and cache sizes alone."""

from math import prod

from ..dialects import loop
from ..dialects.loop import Layout
from ..kernels.arrays import Ints
from ..targets.machine import Machine

_MIN_TASK_VECTORS = 2048
"""Less work than this many vector operations is not worth handing to a thread."""
_MIN_PANEL_ROWS = 48
"""Weights that stream from beyond L2 must serve this many rows to stay ahead of the arithmetic."""


def wanted_tasks(machine: Machine) -> int:
    """Enough that no thread waits long for another's last task."""
    return 16 * machine.threads if machine.threads > 1 else 1


def leading_tile(shape: Ints, positions: int, granule: int = 1) -> Ints:
    """A tile of about `positions` consecutive positions: inner axes whole, outer axes one wide."""
    sizes: list[int] = []
    for extent in reversed(shape):
        sizes.append(_even_share(extent, max(positions, 1), 1 if sizes else granule))
        positions = positions // extent if sizes[-1] == extent else 1
    return tuple(reversed(sizes))


def _even_share(extent: int, wanted: int, granule: int) -> int:
    """A size near `wanted` that leaves no tail, or else a tail not much smaller."""
    if extent <= wanted * 1.25:
        return extent
    fewest = -(-extent // wanted)
    for count in range(max(2, int(fewest * 0.8)), int(fewest * 1.5) + 1):
        if extent % (count * granule) == 0:
            return extent // count
    return min(extent, -(-extent // (fewest * granule)) * granule)


def streaming_tile(shape: Ints, cost: int, machine: Machine, granule: int = 1) -> Ints:
    """A tile of `shape` for work of `cost` operations per position that reuses no data."""
    if machine.is_numpy:  # Large enough to hide the cost of a call, small enough to stay in L2.
        return leading_tile(shape, machine.l2_bytes // 4 // min(cost, 2), granule)
    least = _MIN_TASK_VECTORS * machine.lanes(4) // cost
    return leading_tile(shape, max(least, prod(shape) // wanted_tasks(machine)), granule)


def rowwise_tile(rows: Ints, cost: int, held: int, machine: Machine) -> Ints:
    """A tile of `rows`, each of which costs `cost` operations and holds `held` bytes meanwhile."""
    if machine.is_numpy:
        return leading_tile(rows, machine.l2_bytes // max(held, 1))
    cache = machine.l1_bytes // 2 if held <= machine.l1_bytes // 2 else machine.l2_bytes // 2
    return leading_tile(rows, min(prod(streaming_tile(rows, cost, machine)), cache // max(held, 1)))


def matmul_tile(op: loop.MatMul, machine: Machine) -> tuple[Ints, int]:
    """The rows of a tile, and the width of the panels of `b` that pass over those rows."""
    out, a, b = op.layouts[:3]
    *rows, columns = out.shape
    inner, itemsize = a.shape[len(rows) :], a.dtype.itemsize
    depth = prod(inner)
    if machine.is_numpy:  # NumPy gathers the patches of a tile into one matrix.
        budget = 2 * machine.l2_bytes // (itemsize * max(depth, columns))
        return leading_tile(tuple(rows), max(budget, 512)), columns
    matrices = prod(
        n for n, stride in zip(b.shape[: -len(inner) - 1], b.strides, strict=False) if stride
    )
    width = machine.panel_width(prod(rows) // matrices, columns, op.accumulator.itemsize)
    row_bytes = _distinct_row_elements(a, len(rows)) * itemsize
    if (
        depth * columns * itemsize <= machine.l2_bytes // 4
    ):  # The weights stay near; keep `a` nearer.
        height = max(machine.l1_bytes // 2 // row_bytes, _MIN_PANEL_ROWS // 2)
    else:
        height = max(machine.l2_bytes // 3 // row_bytes, _MIN_PANEL_ROWS)
    tiles = -(-wanted_tasks(machine) * width // columns)
    least = max(_MIN_TASK_VECTORS * machine.lanes(4) // (depth * width), _MIN_PANEL_ROWS // 2)
    height = min(height, max(prod(rows) // tiles, least))
    return leading_tile(
        tuple(rows), height, machine.block_height(-(-width // machine.lanes(4)))
    ), width


def compressed_tile(op: loop.Compressed, machine: Machine) -> tuple[Ints, int]:
    """Like `matmul_tile`. Each tile unpacks its panel anew, so it takes many rows."""
    *rows, columns = op.layouts[0].shape
    a = op.layouts[1]
    depth = prod(a.shape[len(rows) :])
    if machine.is_numpy:
        return tuple(rows), min(columns, max(4 * machine.l2_bytes // (4 * depth), 64))
    width = (
        machine.compressed_panel_width
        if prod(rows) == 1
        else machine.panel_width(prod(rows), columns, 4)
    )
    height = max(machine.l2_bytes // 3 // (a.dtype.itemsize * depth), 4 * _MIN_PANEL_ROWS)
    return leading_tile(tuple(rows), height), min(width, columns)


def _distinct_row_elements(a: Layout, first_inner: int) -> int:
    """About how many elements of `a` a row adds to the cache: patches overlap their neighbours."""
    inner = a.shape[first_inner:]
    moves = a.strides[:first_inner]
    taps = [
        n
        for n, s in zip(inner, a.strides[first_inner:], strict=True)
        if s >= min(filter(None, moves), default=s + 1)
    ]
    return prod(inner) // max(prod(taps) // 2, 1)
