"""Code for a few rows against compressed weights, which are unpacked in registers.

A code costs a mask, a conversion and a multiply-add. It is not shifted down: its activation is
scaled instead. The scale and the zero point are applied once a group, the latter through the sum
of the group's activations.
"""

from ...kernels.arrays import CACHE_LINE, F32, I32, DType
from . import arithmetic
from .accumulate import Block, across_lanes, row_blocks
from .code import Code, Cursor, lanes_of, moved_together
from .llvm import WORD, Register
from .tile import merged

_A, _WORDS, _SCALE, _ZERO = 1, 2, 3, 4
_PREFETCH_BYTES = 16 * CACHE_LINE


def emit_compressed_matmul(code: Code, start: Cursor) -> None:
    *leading, columns = start.tile.parallel
    rows = merged(leading) or [start.tile.unit_axis]
    for panel, width in code.blocks(start, columns, 4 * code.machine.lanes(4)):
        height = max(1, code.machine.registers // 2 // -(-width // code.machine.lanes(4)))
        for block in row_blocks(code, panel, rows, height, []):
            _Unpacking(code, block, columns, width).emit_groups()


class _Unpacking(Block):
    @property
    def bias(self) -> int:
        """What flipping a signed code's top bit adds to it."""
        return self.tile.signed << self.tile.bits - 1

    def apply(self, primitive: str, *args: Register | float, dtype: DType = F32) -> Register:
        given = [arithmetic.number(x, dtype) if isinstance(x, int | float) else x for x in args]
        return arithmetic.apply(self.code, primitive, given, dtype, dtype)

    def vector(self, at: Cursor, operand: int, first: int, lanes: int, dtype: DType) -> Register:
        return self.load(at.moved(self.columns, first), operand, lanes, dtype)

    def emit_groups(self) -> None:
        groups, words, _ = self.tile.reduction
        totals = self.start_values()
        with self.code.loop(groups.extent, totals) as group:
            rows = moved_together(self.rows, groups, group)
            state = [*self.start_values(), *[arithmetic.number(0, F32)] * len(rows)]
            with self.code.loop(words.extent, state) as word:
                self.add_word(moved_together(rows, words, word), state)
            for cell, (row, first, lanes) in enumerate(self.cells):
                zero = self.vector(rows[0], _ZERO, first, lanes, F32)
                zero = self.apply("add", zero, self.bias) if self.bias else zero
                offset = self.apply("mul", zero, state[len(self.cells) + row])
                centred = self.apply("sub", state[cell], offset)
                scaled = self.apply("mul", centred, self.vector(rows[0], _SCALE, first, lanes, F32))
                totals[cell] = self.apply("add", totals[cell], scaled)
        self.finish(totals)

    def add_word(self, rows: list[Cursor], state: list[Register]) -> None:
        """`state` is a sum of products for each cell, then a sum of activations for each row."""
        bits, fields = self.tile.bits, self.tile.reduction[-1]
        words = [self.vector(rows[0], _WORDS, *vector, I32) for vector in self.vectors]
        if self.bias:
            flips = sum(self.bias << field * bits for field in range(fields.extent))
            words = [self.apply("xor", word, flips, dtype=I32) for word in words]
        if self.tile.prefetch:
            for line in range(0, 4 * sum(lanes for _, lanes in self.vectors), CACHE_LINE):
                self.code.prefetch(rows[0].address(_WORDS), _PREFETCH_BYTES + line)
        for field in range(fields.extent):
            shift = field * bits % 16
            if field and not shift:  # The upper half reuses the masks, and keeps clear of the sign.
                words = [
                    self.code.builder.lshr(w, self.code.splat(WORD(16), lanes_of(w))) for w in words
                ]
            masked = [
                self.apply("and", word, (1 << bits) - 1 << shift, dtype=I32) for word in words
            ]
            codes = [arithmetic.cast(self.code, value, I32, F32) for value in masked]
            for row, at in enumerate(rows):
                x = at.moved(fields, field).load(_A, self.columns, 1)
                x = (
                    self.code.splat(x, self.vectors[0][1])
                    if len({n for _, n in self.vectors}) == 1
                    else x
                )
                x = self.apply("mul", x, 2.0**-shift) if shift else x
                for position, value in enumerate(codes):
                    cell = row * len(codes) + position
                    state[cell] = self.apply("add", state[cell], self.apply("mul", value, x))
        for row, at in enumerate(rows, len(self.cells)):
            together = at.load(_A, fields, fields.extent)
            total = across_lanes(self.code, together, "add", F32)
            state[row] = self.apply("add", state[row], total)
