"""Code for matmul, depthwise and reduce: a block of accumulators that stays in registers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

from ...dialects import loop
from ...kernels.arrays import CACHE_LINE, U8, DType
from ...kernels.reduce import identity
from . import arithmetic
from .code import Code, Cursor, lanes_of
from .elementwise import finish
from .llvm import WORD, Register, ir
from .tile import Axis, Tile, by_stride, merged

_A, _B = 1, 2
"""The positions of the factors among a tile's operands."""

_LONG_ROW = 20
"""From this many pixels on, a row splits into register blocks that are all nearly full."""


def _accumulator(tile: Tile) -> DType:
    assert issubclass(tile.kind, loop.Accumulating)
    return tile.kind.accumulator(tile.operands[_A].dtype)


def _start_value(code: Code, tile: Tile, lanes: int) -> Register:
    dtype = _accumulator(tile)
    return code.splat(arithmetic.number(identity(tile.combiner, dtype), dtype), lanes)


def _combine(code: Code, tile: Tile, total: Register, term: Register) -> Register:
    dtype = _accumulator(tile)
    return arithmetic.apply(code, tile.combiner, [total, term], dtype, dtype)


@dataclass
class _Block:
    """Accumulators for some rows, each a few vectors wide."""

    code: Code
    rows: Sequence[Cursor]
    columns: Axis
    width: int

    def __post_init__(self) -> None:
        self.tile = self.rows[0].tile
        lanes = self.code.machine.lanes(_accumulator(self.tile).itemsize)
        self.cells = [
            (row, column, min(lanes, self.width - column))
            for row in range(len(self.rows))
            for column in range(0, self.width, lanes)
        ]
        self.totals = [_start_value(self.code, self.tile, lanes) for _, _, lanes in self.cells]

    def accumulate(
        self, looped: Sequence[Axis], unrolled: Sequence[Axis], ahead: "_Prefetcher | None" = None
    ) -> None:
        state = [*self.totals, *([ahead.pointer] if ahead else [])]
        for rows in self._nest(self.rows, looped, state):
            self._add_terms(rows, unrolled, state)
            if ahead:
                state[-1] = ahead.fetch(state[-1])
        self.totals = state[: len(self.cells)]
        if ahead:
            ahead.pointer = state[-1]
        for (row, column, lanes), total in zip(self.cells, self.totals, strict=True):
            finish(
                self.code, self.rows[row].moved(self.columns, column), self.columns, lanes, [total]
            )

    def _nest(
        self, rows: Sequence[Cursor], axes: Sequence[Axis], state: list[Register]
    ) -> Iterator[Sequence[Cursor]]:
        if not axes:
            yield rows
            return
        with self.code.loop(axes[0].extent, state) as position:
            shared: dict[tuple[int, int], Register] = {}
            yield from self._nest(
                [row.moved(axes[0], position, 1, shared) for row in rows], axes[1:], state
            )

    def _add_terms(
        self, rows: Sequence[Cursor], unrolled: Sequence[Axis], totals: list[Register]
    ) -> None:
        terms: list[tuple[int, Cursor, int]] = []
        for taps in product(*(range(axis.extent) for axis in unrolled)):
            for cell, (row, column, lanes) in enumerate(self.cells):
                at = rows[row].moved(self.columns, column)
                for axis, tap in zip(unrolled, taps, strict=True):
                    at = at.moved(axis, tap)
                terms.append((cell, at, lanes))
        if (
            self.tile.kind is loop.Depthwise
        ):  # Each input serves all its taps, then frees its register.
            terms.sort(key=lambda term: term[1].offsets[_A])
        loaded: dict[object, Register] = {}
        for cell, at, lanes in terms:
            term = self._factor(at, _A, lanes, loaded)
            if self.tile.kind is not loop.Reduce:
                dtype, factors = (
                    _accumulator(self.tile),
                    [term, self._factor(at, _B, lanes, loaded)],
                )
                term = arithmetic.apply(self.code, "mul", factors, dtype, dtype)
            totals[cell] = _combine(self.code, self.tile, totals[cell], term)

    def _factor(
        self, at: Cursor, operand: int, lanes: int, loaded: dict[object, Register]
    ) -> Register:
        key = (operand, at.key(operand), lanes)
        if key not in loaded:
            value, dtype = at.load(operand, self.columns, lanes), self.tile.operands[operand].dtype
            value = arithmetic.cast(self.code, value, dtype, _accumulator(self.tile))
            loaded[key] = self.code.splat(value, lanes)
        return loaded[key]


@dataclass
class _Prefetcher:
    """Pulls the next panel of weights into L2, a little with each step of this one."""

    code: Code
    pointer: Register
    stride: int

    def fetch(self, pointer: Register) -> Register:
        for line in range(0, self.stride, CACHE_LINE):
            address = self.code.address(pointer, line, U8)
            self.code.call("llvm.prefetch.p0", ir.VoidType(), address, WORD(0), WORD(2), WORD(1))
        return self.code.address(pointer, self.stride, U8)


def _row_blocks(
    code: Code, at: Cursor, axes: Sequence[Axis], height: int, carried: list[Register]
) -> Iterator[list[Cursor]]:
    """Cover `axes`, in row-major order, with blocks of at most `height` rows and even sizes."""
    rows = prod(axis.extent for axis in axes)
    blocks, first = -(-rows // height), 0
    small, larger = divmod(rows, blocks)
    for size, count in ((small + 1, larger), (small, blocks - larger)):
        if count == 0:
            continue
        with code.loop(count, carried) as block:
            if len(axes) == 1:
                top = at.moved(axes[0], first).moved(axes[0], block, size)
                yield [top.moved(axes[0], row) for row in range(size)]
            else:
                top = code.scaled(block, size)
                yield [_unravel(code, at, axes, code.plus(top, first + row)) for row in range(size)]
        first += size * count


def _unravel(code: Code, at: Cursor, axes: Sequence[Axis], row: int | Register) -> Cursor:
    for axis, position in zip(axes, code.unravel(row, [axis.extent for axis in axes]), strict=True):
        at = at.moved(axis, position)
    return at


def _unroll_inner(axes: Sequence[Axis], whole: int, most: int) -> tuple[list[Axis], list[Axis]]:
    """Loops, and what to write out: all of a short inner axis, or a factor of a long one."""
    if not axes:
        return [], []
    *outer, (extent, strides) = axes
    factor = extent if extent <= whole else next(f for f in range(most, 0, -1) if extent % f == 0)
    steps = Axis(extent // factor, tuple(stride * factor for stride in strides))
    return [*outer, steps], [Axis(factor, strides)]


def emit_matmul(code: Code, start: Cursor) -> None:
    tile, machine = start.tile, code.machine
    *leading, columns = tile.parallel
    batch = merged(axis for axis in leading if axis.strides[_B])
    rows = merged(axis for axis in leading if not axis.strides[_B]) or [tile.unit_axis]
    itemsize, row_count = _accumulator(tile).itemsize, prod(axis.extent for axis in rows)
    width = machine.panel_width(row_count, columns.extent, itemsize)
    if columns.extent <= machine.lanes(itemsize) * (machine.registers // 8 + 1):
        width = columns.extent
    looped, unrolled = _unroll_inner(merged(tile.reduction), whole=4, most=4)
    for matrix in code.nest(start, batch):
        for panel, count in code.blocks(matrix, columns, width):
            height = machine.block_height(-(-count // machine.lanes(itemsize)))
            # Short image rows are not blocked one by one: each pixel gets a pointer of its own.
            blocked = (
                1 if rows[-1].extent >= _LONG_ROW or rows[-1].extent % height == 0 else len(rows)
            )
            steps = -(-row_count // height) * prod(axis.extent for axis in looped)
            ahead = _prefetcher(code, panel, steps)
            carried = [ahead.pointer] if ahead else []
            for line in code.nest(panel, rows[:-blocked], carried):
                for block in _row_blocks(code, line, rows[-blocked:], height, carried):
                    if ahead:
                        ahead.pointer = carried[0]
                    _Block(code, block, columns, count).accumulate(looped, unrolled, ahead)
                    if ahead:
                        carried[0] = ahead.pointer


def _prefetcher(code: Code, panel: Cursor, steps: int) -> _Prefetcher | None:
    size = panel.tile.prefetch
    if size < code.machine.l1_bytes // 8 or size > steps * 4 * CACHE_LINE:
        return None
    return _Prefetcher(code, code.address(panel.address(_B), size, U8), -(-size // steps))


def emit_sliding(code: Code, start: Cursor, outer: Sequence[Axis], columns: Axis) -> None:
    """Each lane accumulates on its own, as in a depthwise convolution or a pooling."""
    tile, machine = start.tile, code.machine
    *outer, pixels = merged(outer) or [tile.unit_axis]
    height = min(pixels.extent, machine.registers // 2)
    width = machine.lanes(_accumulator(tile).itemsize) * max(1, 8 // height // 2 * 2)
    taps = merged(tile.reduction)
    small = prod(axis.extent for axis in taps) <= 9
    looped, unrolled = ([], taps) if small else _unroll_inner(taps, whole=11, most=1)
    for line in code.nest(start, outer):
        for rows in _row_blocks(code, line, [pixels], height, []):
            for top, count in code.blocks(rows[0], columns, width):
                block = [top.moved(pixels, row) for row in range(len(rows))]
                _Block(code, block, columns, count).accumulate(looped, unrolled)


def emit_depthwise(code: Code, start: Cursor) -> None:
    emit_sliding(code, start, start.tile.parallel[:-1], start.tile.parallel[-1])


def emit_reduce(code: Code, start: Cursor) -> None:
    tile = start.tile
    *outer, columns = by_stride(tile.parallel, _A) or [tile.unit_axis]
    *looped, along = by_stride(tile.reduction, _A) or [tile.unit_axis]
    if along.strides[_A] != 1:
        return emit_sliding(code, start, outer, columns)
    lanes = code.machine.lanes(_accumulator(tile).itemsize)
    lanes *= 4 if along.extent >= 16 * lanes else 1
    widths = [
        width
        for width in (min(lanes, along.extent // lanes * lanes), along.extent % lanes)
        if width
    ]
    for row in code.nest(start, [*outer, columns]):
        partial = [_start_value(code, tile, width) for width in widths]
        for line in code.nest(row, looped, partial):
            for at, count in code.blocks(line, along, lanes, partial):
                which = widths.index(count)
                partial[which] = _combine(code, tile, partial[which], at.load(_A, along, count))
        first, *rest = (_across_lanes(code, tile, vector) for vector in partial)
        finish(code, row, columns, 1, [_combine(code, tile, first, rest[0]) if rest else first])


def _across_lanes(code: Code, tile: Tile, vector: Register) -> Register:
    """Combine a vector's lanes, by halves."""
    lanes = lanes_of(vector)
    if lanes % 2 or lanes == 2:
        total = code.lane(vector, 0)
        for lane in range(1, lanes):
            total = _combine(code, tile, total, code.lane(vector, lane))
        return total
    low, high = (code.shuffle(vector, range(at, at + lanes // 2)) for at in (0, lanes // 2))
    return _across_lanes(code, tile, _combine(code, tile, low, high))
