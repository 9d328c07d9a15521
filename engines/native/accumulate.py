"""A block of accumulators that stays in registers: the core of matmul, depthwise and reduce."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

from ...dialects import loop
from ...dialects.loop import Axis
from ...kernels.arrays import CACHE_LINE, U8, DType, is_float
from ...kernels.extents import Extent, Symbolic, evaluate, symbols_of
from ...kernels.reduce import identity
from . import arithmetic
from .code import Code
from .cursor import Cursor, at_each_term, moved_together, runs_of
from .elementwise import finish
from .llvm import Register, lanes_of
from .special_functions import expanded
from .tile import Operand, Tile

_SHORT_EPILOGUE = 8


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

    stride: Extent
    position: list[Register]
    """One pointer, in a list so that loops can carry it."""

    def fetch(self, code: Code, pointer: Register) -> Register:
        for line in range(0, self.stride if isinstance(self.stride, int) else 1, CACHE_LINE):
            code.prefetch(pointer, line)
        return code.address(pointer, self.stride, U8)


class Accumulators:
    """For some rows, each a few vectors wide."""

    def __init__(
        self, rows: Sequence[Cursor], columns: Axis, width: int, along: Axis | None = None
    ) -> None:
        self.rows = rows
        self.along = along
        """The axis on which the rows are neighbours, if they are."""
        self.width = width
        self.columns = columns
        self.code = rows[0].code
        self.tile = rows[0].tile
        lanes = self.code.isa.lanes(self.tile.accumulator.itemsize)
        self.vectors = [(first, min(lanes, width - first)) for first in range(0, width, lanes)]
        self.cells = [(row, *vector) for row in range(len(rows)) for vector in self.vectors]

    def start_values(self) -> list[Register]:
        return [start_value(self.code, self.tile, lanes) for _, _, lanes in self.cells]

    def emit(self, ahead: Prefetcher | None = None, *, unrolled: bool = True) -> None:
        unroll = (self.tile.schedule.unroll or 1) if unrolled else 1
        state = [*self.start_values(), *(ahead.position if ahead else ())]
        for rows, written_out in self._terms(self.rows, self.tile.reduction, unroll, state):
            self.add_terms(rows, written_out, state)
            if ahead:
                state[-1] = ahead.fetch(self.code, state[-1])
        if ahead:
            ahead.position[0] = state.pop()
        self.finish(state)

    def finish(self, totals: Sequence[Register]) -> None:
        """Open rows take code for several heights, so there a long epilogue is written once."""
        is_long = len(expanded(self.tile.formula).instructions) > _SHORT_EPILOGUE
        is_open = any(isinstance(axis.extent, Symbolic) for axis in self.tile.parallel)
        if not (is_long and is_open and self.along and len(self.rows) > 1):
            return self._finish_each(totals)
        code, dtype = self.code, self.tile.accumulator
        spilled = code.stack_array(dtype, len(self.rows) * self.width)
        for (row, first, lanes), total in zip(self.cells, totals, strict=True):
            code.store(
                total, code.address(spilled, row * self.width + first, dtype), dtype, lanes, 1
            )
        with code.loop(len(self.rows)) as row:
            line = code.address(spilled, code.scaled(row, self.width), dtype)
            sums = [code.load(code.address(line, at, dtype), dtype, n, 1) for at, n in self.vectors]
            one = Accumulators([self.rows[0].moved(self.along, row)], self.columns, self.width)
            one.finish(sums)

    def _finish_each(self, totals: Sequence[Register]) -> None:
        """Bytes are stored from two vectors at once, which fills a register."""
        narrow = self.tile.outs[0].dtype.itemsize < self.tile.accumulator.itemsize
        narrow = narrow and not self.code.isa.dots_across  # Helium narrows as it stores.
        pending = list(zip(self.cells, totals, strict=True))
        while pending:
            (row, first, lanes), total = pending.pop(0)
            if narrow and lanes > 1 and pending and pending[0][0] == (row, first + lanes, lanes):
                lanes *= 2
                total = self.code.shuffle(total, range(lanes), pending.pop(0)[1])
            finish(self.rows[row].moved(self.columns, first), self.columns, lanes, total)

    def _terms(
        self, rows: Sequence[Cursor], axes: Sequence[Axis], unroll: int, state: list[Register]
    ) -> Iterator[tuple[Sequence[Cursor], Sequence[Axis]]]:
        """Open the loops of the sum, and yield in each the axes that are written out there."""
        inner = prod(axis.extent for axis in axes[1:])
        if not axes:
            yield rows, ()
        elif isinstance(inner, int) and inner <= unroll:
            axis = axes[0]
            for start, count, size in runs_of(axis.extent, unroll // inner):
                with self.code.loop(count, state) as position:
                    moved = moved_together(moved_together(rows, axis, start), axis, position, size)
                    yield moved, [Axis(size, axis.strides), *axes[1:]]
        else:
            with self.code.loop(axes[0].extent, state) as position:
                yield from self._terms(
                    moved_together(rows, axes[0], position), axes[1:], unroll, state
                )

    def add_terms(
        self, rows: Sequence[Cursor], written_out: Sequence[Axis], totals: list[Register]
    ) -> None:
        code, tile = self.code, self.tile
        terms: list[tuple[int, Cursor, int]] = []
        for at in at_each_term(rows, written_out):
            for cell, (row, first, lanes) in enumerate(self.cells):
                terms.append((cell, at[row].moved(self.columns, first), lanes))
        if tile.kind is loop.Depthwise:  # Each input serves all its taps, and frees its register.
            terms.sort(key=lambda term: in_memory_order(term[1].key(tile.ins[0])[1]))
        loaded: dict[object, Register] = {}
        for cell, at, lanes in terms:
            factors = [self._factor(at, factor, lanes, loaded) for factor in tile.ins]
            if tile.dot_of is not None:
                a, b = factors
                totals[cell] = code.isa.add_dot_product(code, totals[cell], a, b, tile.dot_of)
                continue
            if factors[1:] and tile.combiner == "add" and is_float(tile.accumulator):
                totals[cell] = code.isa.multiply_add(code, totals[cell], *factors)
                continue
            term = combine(code, "mul", tile.accumulator, *factors) if factors[1:] else factors[0]
            totals[cell] = combine(code, tile.combiner, tile.accumulator, totals[cell], term)
            if code.isa.dots_across and factors[1:]:
                totals[cell] = code.isa.opaque(code, totals[cell], in_order=True)

    def _factor(
        self, at: Cursor, operand: Operand, lanes: int, loaded: dict[object, Register]
    ) -> Register:
        key = (operand.number, at.key(operand), lanes)
        if key not in loaded:
            stored = [factor.dtype for factor in self.tile.ins]
            as_stored = stored == [operand.dtype] * 2 and self.code.isa.multiplies(stored[0], lanes)
            value = self.load(at, operand, lanes, operand.dtype if as_stored else None)
            loaded[key] = self.code.splat(value, lanes)
        return loaded[key]

    def load(
        self, at: Cursor, operand: Operand, lanes: int, dtype: DType | None = None
    ) -> Register:
        """Elements along the columns, converted to `dtype` or else to the accumulator's type."""
        wanted = self.tile.accumulator if dtype is None else dtype
        value = at.load(operand, self.columns, lanes)
        return arithmetic.cast(self.code, value, operand.dtype, wanted)


def in_memory_order(offset: Extent) -> int:
    """Where it lies when every symbol is large."""
    return evaluate(offset, dict.fromkeys(symbols_of(offset), 1 << 12))
