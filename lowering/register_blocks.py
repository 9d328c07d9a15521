"""What the code for one tile keeps in registers, writes out in a row and fetches ahead."""

from functools import lru_cache
from math import prod

from ..dialects import loop
from ..dialects.loop import Axis, Schedule, View, merged
from ..kernels.arrays import CACHE_LINE, Ints
from ..kernels.extents import Extent, ceil_div, evaluate, symbols_of
from ..targets.machine import Machine

_COMPRESSED_PREFETCH = 16 * CACHE_LINE
_SHORT_FORMULA = 32
_MOST_TAPS = 11
_MOST_OPEN_ROWS = 6
"""Open rows take code for several heights, and a taller block is no faster."""
_MOST_BYTE_TAPS = 49


@lru_cache(maxsize=4096)
def typical(extent: Extent) -> int:
    """A stand-in for an extent that may vary, where a choice affects only speed."""
    if isinstance(extent, int):
        return extent
    return evaluate(extent, dict.fromkeys(symbols_of(extent), 512))


def loop_order(op: loop.TileOp) -> Ints:
    """A map walks through its output's memory, and a reduction through its input's."""
    if isinstance(op, loop.Product):
        return ()
    walked = loop.layout_of(op.x if isinstance(op, loop.Reduce) else op.outs[0])
    axes = [axis for axis, extent in enumerate(op.shape) if extent != 1]
    order = sorted(axes, key=lambda axis: -abs(typical(walked.strides[axis])))
    return () if order == axes else (*(a for a in range(len(op.shape)) if a not in axes), *order)


def register_block(op: loop.TileOp, order: Ints, machine: Machine) -> Schedule:
    parallel, summed = op.axes()
    parallel = [parallel[axis] for axis in order] or parallel
    if isinstance(op, loop.MatMul):
        return _matmul(op, machine)
    if isinstance(op, loop.Compressed):
        return _compressed(op, machine)
    if isinstance(op, loop.Depthwise):
        return _sliding(op, merged(parallel[:-1]), merged(summed), machine)
    if isinstance(op, loop.Reduce):
        return _reduce(op, merged(parallel), merged(summed), machine)
    return _map(op, merged(parallel), machine)


def streaming_block(op: loop.TileOp) -> Ints:
    """What stays in SME2's ZA array, whose size only the running CPU knows."""
    if isinstance(op, loop.MatMul):
        return 16, 96  # The columns fill three tiles evenly, at any length up to 1024 bits.
    # An open row that is shorter than a block runs a pixel at a time.
    is_open = any(not isinstance(extent, int) for extent in op.shape[-2:-1])
    return 8 if is_open else 16, 64


def _panel_width(rows: int, columns: int, lanes: int, machine: Machine) -> int:
    vectors = machine.registers // 8
    if rows <= 2:  # Few rows need many columns to hide the latency of a multiply-add.
        vectors = 8 // rows
    else:  # A panel that divides the columns leaves no narrow one over.
        near = (vectors, vectors + 1, vectors * 3 // 2, max(2, vectors - 1))
        vectors = next((count for count in near if columns % (count * lanes) == 0), vectors)
    return min(columns, vectors * lanes)


def _rows_per_matrix(op: loop.MatMul) -> int:
    *leading, _ = op.axes()[0]
    b = op.operands.index(op.b, 2)
    return max(1, prod(typical(axis.extent) for axis in leading if not axis.strides[b]))


def _row_group(op: loop.MatMul, machine: Machine) -> int | None:
    """A height that fills every block, where open rows come in groups, as heads that share keys."""
    if not isinstance(op.parent_op(), loop.Rowwise) or len(op.shape) < 3:
        return None
    *_, rows, group, _ = op.shape
    if isinstance(rows, int) or not isinstance(group, int):
        return None
    tallest = (machine.registers - 3) // 2
    return next((height for height in range(tallest, 1, -1) if group % height == 0), None)


def _matmul(op: loop.MatMul, machine: Machine) -> Schedule:
    lanes = machine.lanes(op.accumulator.itemsize)
    columns = max(1, typical(op.shape[-1]))
    if group := _row_group(op, machine):
        vectors = min(4, (machine.registers - 1) // (group + 1))
        return Schedule(block=(group, min(columns, vectors * lanes)), unroll=4)
    width = _panel_width(_rows_per_matrix(op), columns, lanes, machine)
    vectors = ceil_div(width, lanes)
    # The accumulators leave room for one row of weights and one input.
    tallest = 8 if loop.static(op.shape[:-1]) is not None else _MOST_OPEN_ROWS
    height = max(1, min(tallest, (machine.registers - vectors - 1) // vectors))
    if op.is_dot_product and _run(op) == 8:  # Rows go in pairs.
        return Schedule(block=(max(2, height - height % 2), width), unroll=1)
    return Schedule(block=(height, width), unroll=2 if op.is_dot_product else 4)


def _run(op: loop.MatMul) -> int:
    """How many terms of a sum one instruction takes."""
    return typical(loop.layout_of(op.a).shape[-1]) if op.is_dot_product else 1


def prefetch_distance(op: loop.TileOp, schedule: Schedule, machine: Machine) -> int:
    """Packed weights lie panel after panel. The next is fetched if this one leaves time for it."""
    if not isinstance(op, loop.MatMul | loop.Compressed):
        return 0
    weights = View.of(op.weights[0])
    if not isinstance(weights.buffer.owner, loop.Constant):
        return 0
    if isinstance(op, loop.Compressed):
        return _COMPRESSED_PREFETCH
    height, width = schedule.block
    depth = typical(prod(axis.extent for axis in op.axes()[1]))
    size = depth * width * weights.dtype.itemsize
    rows = min(_rows_per_matrix(op), typical(prod((schedule.tile or op.shape)[:-1])))
    terms = schedule.unroll * _run(op)
    steps = ceil_div(rows, height) * ceil_div(depth, terms)
    is_only_panel = size >= typical(loop.layout_of(weights.buffer).nbytes)
    worthwhile = machine.l1_bytes // 8 <= size <= steps * 4 * CACHE_LINE
    return size if worthwhile and not is_only_panel else 0


def _compressed(op: loop.Compressed, machine: Machine) -> Schedule:
    lanes = machine.lanes(4)
    rows = prod(op.shape[:-1])
    # All that a decoder does after its prompt has one row, so open rows are planned for that.
    width = _panel_width(
        rows if isinstance(rows, int) else 1, typical(op.shape[-1]), lanes, machine
    )
    return Schedule(block=(max(1, machine.registers // 2 // ceil_div(width, lanes)), width))


def _sliding(
    op: loop.Accumulating, outer: list[Axis], taps: list[Axis], machine: Machine
) -> Schedule:
    """Each lane accumulates on its own, as in a depthwise convolution or a pooling."""
    height = max(1, min(typical(outer[-1].extent) if outer else 1, machine.registers // 2))
    width = machine.lanes(op.accumulator.itemsize) * max(1, 8 // height // 2 * 2)
    whole = typical(prod(axis.extent for axis in taps))
    if _takes_four_taps(op, machine) and 0 < whole <= _MOST_BYTE_TAPS:
        return Schedule(block=(height, width), unroll=whole)
    unroll = whole if whole <= 9 else typical(taps[-1].extent)
    return Schedule(block=(height, width), unroll=unroll if 0 < unroll <= _MOST_TAPS else 1)


def _takes_four_taps(op: loop.Accumulating, machine: Machine) -> bool:
    factors = [loop.layout_of(factor).dtype for factor in op.ins]
    return len(factors) == 2 and machine.dots_in_lanes(factors[0], factors[1])


def _reduce(
    op: loop.Reduce, parallel: list[Axis], summed: list[Axis], machine: Machine
) -> Schedule:
    if not summed or summed[-1].strides[op.operands.index(op.x, 1)] != 1:
        return _sliding(op, parallel[:-1], summed, machine)
    lanes = machine.lanes(op.accumulator.itemsize)
    length = summed[-1].extent
    return Schedule(block=(lanes * (4 if isinstance(length, int) and length >= 16 * lanes else 1),))


def _map(op: loop.TileOp, axes: list[Axis], machine: Machine) -> Schedule:
    sizes = [instruction.dtype.itemsize for instruction in op.formula.instructions]
    lanes = machine.lanes(max(sizes))
    is_simple = len(sizes) < _SHORT_FORMULA and len(op.outs) == 1
    narrows = loop.layout_of(op.outs[0]).dtype.itemsize < max(sizes)
    is_dense = axes and {*axes[-1].strides} <= {-1, 0, 1}
    if (is_simple or narrows) and is_dense and not _may_be_short(axes[-1].extent, 4 * lanes):
        lanes *= 4 if isinstance(op, loop.Copy) else 2  # Independent vectors hide latency.
    return Schedule(block=(lanes,))


def _may_be_short(extent: Extent, lanes: int) -> bool:
    """What is shorter than one block of an open extent runs an element at a time."""
    return (
        not isinstance(extent, int) and evaluate(extent, dict.fromkeys(extent.symbols, 1)) < lanes
    )
