"""A block of accumulators that stays in registers: the core of matmul, depthwise and reduce."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

from ...dialects import loop
from ...kernels.arrays import CACHE_LINE, U8, DType
from ...kernels.reduce import identity
from . import arithmetic
from .code import Code, Cursor, lanes_of, moved_together
from .dot_product import add_dot_product
from .elementwise import finish
from .llvm import Register
from .tile import Axis, Tile

A, B = 1, 2
"""The positions of the factors among a tile's operands."""


def start_value(code: Code, tile: Tile, lanes: int) -> Register:
    start = identity(tile.combiner, tile.accumulator)
    return code.splat(arithmetic.number(start, tile.accumulator), lanes)


def combine(code: Code, combiner: str, dtype: DType, *args: Register) -> Register:
    return arithmetic.apply(code, combiner, list(args), dtype, dtype)


def across_lanes(code: Code, vector: Register, combiner: str, dtype: DType) -> Register:
    """Combine a vector's lanes, by halves."""
    lanes = lanes_of(vector)
    if lanes % 2 or lanes == 2:
        total = code.lane(vector, 0)
        for lane in range(1, lanes):
            total = combine(code, combiner, dtype, total, code.lane(vector, lane))
        return total
    halves = (code.shuffle(vector, range(at, at + lanes // 2)) for at in (0, lanes // 2))
    return across_lanes(code, combine(code, combiner, dtype, *halves), combiner, dtype)


@dataclass(frozen=True)
class Prefetcher:
    """Pulls the next panel of weights into L2, `stride` bytes with each step of this one."""

    stride: int
    position: list[Register]
    """One pointer, in a list so that loops can carry it."""

    def fetch(self, code: Code, pointer: Register) -> Register:
        for line in range(0, self.stride, CACHE_LINE):
            code.prefetch(pointer, line)
        return code.address(pointer, self.stride, U8)


class Block:
    """Accumulators for some rows, each a few vectors wide."""

    def __init__(self, code: Code, rows: Sequence[Cursor], columns: Axis, width: int) -> None:
        self.code, self.rows, self.columns, self.tile = code, rows, columns, rows[0].tile
        lanes = code.machine.lanes(self.tile.accumulator.itemsize)
        self.vectors = [(first, min(lanes, width - first)) for first in range(0, width, lanes)]
        self.cells = [(row, *vector) for row in range(len(rows)) for vector in self.vectors]

    def start_values(self) -> list[Register]:
        return [start_value(self.code, self.tile, lanes) for _, _, lanes in self.cells]

    def emit(
        self, looped: Sequence[Axis], unrolled: Sequence[Axis], ahead: Prefetcher | None = None
    ) -> None:
        state = [*self.start_values(), *(ahead.position if ahead else ())]
        for rows in self._nest(self.rows, looped, state):
            self._add_terms(rows, unrolled, state)
            if ahead:
                state[-1] = ahead.fetch(self.code, state[-1])
        if ahead:
            ahead.position[0] = state.pop()
        self.finish(state)

    def finish(self, totals: Sequence[Register]) -> None:
        """Run the epilogue. Bytes are stored from two vectors at once, which fills a register."""
        narrow = self.tile.operands[0].dtype.itemsize < self.tile.accumulator.itemsize
        pending = list(zip(self.cells, totals, strict=True))
        while pending:
            (row, first, lanes), total = pending.pop(0)
            if narrow and lanes > 1 and pending and pending[0][0] == (row, first + lanes, lanes):
                lanes *= 2
                total = self.code.shuffle(total, range(lanes), pending.pop(0)[1])
            finish(
                self.code, self.rows[row].moved(self.columns, first), self.columns, lanes, [total]
            )

    def _nest(
        self, rows: Sequence[Cursor], axes: Sequence[Axis], state: list[Register]
    ) -> Iterator[Sequence[Cursor]]:
        if not axes:
            yield rows
            return
        with self.code.loop(axes[0].extent, state) as position:
            yield from self._nest(moved_together(rows, axes[0], position), axes[1:], state)

    def _add_terms(
        self, rows: Sequence[Cursor], unrolled: Sequence[Axis], totals: list[Register]
    ) -> None:
        terms: list[tuple[int, Cursor, int]] = []
        for taps in product(*(range(axis.extent) for axis in unrolled)):
            for cell, (row, first, lanes) in enumerate(self.cells):
                at = rows[row].moved(self.columns, first)
                for axis, tap in zip(unrolled, taps, strict=True):
                    at = at.moved(axis, tap)
                terms.append((cell, at, lanes))
        code, tile = self.code, self.tile
        if tile.kind is loop.Depthwise:
            # Each input serves all its taps, and then frees its register.
            terms.sort(key=lambda term: term[1].offsets[A])
        loaded: dict[object, Register] = {}
        for cell, at, lanes in terms:
            factors = [
                self._factor(at, i, lanes, loaded) for i in range(A, tile.first_argument + 1)
            ]
            if tile.dot_of is not None:
                totals[cell] = add_dot_product(code, totals[cell], *factors, element=tile.dot_of)
                continue
            term = combine(code, "mul", tile.accumulator, *factors) if factors[1:] else factors[0]
            totals[cell] = combine(code, tile.combiner, tile.accumulator, totals[cell], term)

    def _factor(
        self, at: Cursor, operand: int, lanes: int, loaded: dict[object, Register]
    ) -> Register:
        key = (operand, at.key(operand), lanes)
        if key not in loaded:
            loaded[key] = self.code.splat(self.load(at, operand, lanes), lanes)
        return loaded[key]

    def load(self, at: Cursor, operand: int, lanes: int, dtype: DType | None = None) -> Register:
        """Elements along the columns, converted to `dtype` or else to the accumulator's type."""
        value, source = at.load(operand, self.columns, lanes), self.tile.operands[operand].dtype
        return arithmetic.cast(
            self.code, value, source, self.tile.accumulator if dtype is None else dtype
        )


def row_blocks(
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


def unroll_inner(axes: Sequence[Axis], whole: int, most: int) -> tuple[list[Axis], list[Axis]]:
    """Loops, and what to write out: all of a short inner axis, or a factor of a long one."""
    if not axes:
        return [], []
    *outer, (extent, strides) = axes
    factor = extent if extent <= whole else next(f for f in range(most, 0, -1) if extent % f == 0)
    steps = Axis(extent // factor, tuple(stride * factor for stride in strides))
    return [*outer, steps], [Axis(factor, strides)]
