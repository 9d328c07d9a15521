"""Code for a few rows against compressed weights, which are unpacked in registers.

A code costs a mask, a conversion and a multiply-add. It is not shifted down: its activation is
scaled instead. The scale and the zero point are applied once a group, the latter through the sum
of the group's activations.
"""

from ...kernels.arrays import CACHE_LINE, F32, I32, U32, DType
from . import arithmetic
from .accumulate import Block, across_lanes, row_blocks
from .code import Code, Cursor, moved_together
from .llvm import Register
from .tile import merged

_A, _WORDS, _SCALE, _ZERO = 1, 2, 3, 4
_PREFETCH_BYTES = 16 * CACHE_LINE


def emit_compressed_matmul(code: Code, start: Cursor) -> None:
    *leading, columns = start.tile.parallel
    rows = merged(leading) or [start.tile.unit_axis]
    for panel, width in code.blocks(start, columns, code.machine.compressed_panel_width):
        height = max(1, code.machine.registers // 2 // -(-width // code.machine.lanes(4)))
        for block in row_blocks(code, panel, rows, height, []):
            _Unpacking(code, block, columns, width).emit_groups()


class CompressedBlock(Block):
    """What both kernels for compressed weights do alike."""

    @property
    def bias(self) -> int:
        """What flipping a signed code's top bit adds to it."""
        return self.tile.signed << self.tile.bits - 1

    def apply(self, primitive: str, *args: Register | float, dtype: DType = F32) -> Register:
        given = [arithmetic.number(x, dtype) if isinstance(x, int | float) else x for x in args]
        return arithmetic.apply(self.code, primitive, given, dtype, dtype)

    def vector(self, at: Cursor, operand: int, first: int, lanes: int, dtype: DType) -> Register:
        return self.load(at.moved(self.columns, first), operand, lanes, dtype)

    def unsigned_words(self, at: Cursor, fields: int) -> list[Register]:
        """A word for each column, its first `fields` codes raised by the bias."""
        words = [self.vector(at, _WORDS, *vector, U32) for vector in self.vectors]
        if self.bias:
            flips = sum(self.bias << field * self.tile.bits for field in range(fields))
            words = [self.apply("xor", word, flips, dtype=U32) for word in words]
        if self.tile.prefetch:
            for line in range(0, 4 * sum(lanes for _, lanes in self.vectors), CACHE_LINE):
                self.code.prefetch(at.address(_WORDS), _PREFETCH_BYTES + line)
        return words

    def add_group(
        self,
        rows: list[Cursor],
        products: list[Register],
        sums: list[Register],
        totals: list[Register],
    ) -> None:
        """Centre and scale a group's `products`, given each row's sum of activations."""
        for cell, (row, first, lanes) in enumerate(self.cells):
            zero = self.vector(rows[0], _ZERO, first, lanes, F32)
            zero = self.apply("add", zero, self.bias) if self.bias else zero
            centred = self.apply("sub", products[cell], self.apply("mul", zero, sums[row]))
            scale = self.scale(rows, row, first, lanes)
            totals[cell] = self.apply("add", totals[cell], self.apply("mul", centred, scale))

    def scale(self, rows: list[Cursor], row: int, first: int, lanes: int) -> Register:
        return self.vector(rows[0], _SCALE, first, lanes, F32)


class _Unpacking(CompressedBlock):
    def emit_groups(self) -> None:
        groups, words, fields = self.tile.reduction
        scaled = [self.code.stack_array(F32, words.extent * fields.extent) for _ in self.rows]
        totals = self.start_values()
        with self.code.loop(groups.extent, totals) as group:
            rows = moved_together(self.rows, groups, group)
            sums = [self.scale_activations(*pair) for pair in zip(rows, scaled, strict=True)]
            products = self.start_values()
            with self.code.loop(words.extent, products) as word:
                first = self.code.scaled(word, fields.extent)
                activations = [self.code.address(row, first, F32) for row in scaled]
                self.add_word(rows[0].moved(words, word), activations, products)
            self.add_group(rows, products, sums, totals)
        self.finish(totals)

    def shifts(self) -> list[int]:
        """How far up each field is left. One that holds the word's sign has to come down."""
        bits, fields = self.tile.bits, self.tile.reduction[-1].extent
        return [0 if (field + 1) * bits == 32 else field * bits for field in range(fields)]

    def scale_activations(self, row: Cursor, scaled: Register) -> Register:
        """Store a group's activations, each scaled against its field's shift; return their sum."""
        code, (_, words, fields) = self.code, self.tile.reduction
        factors = [arithmetic.number(2.0**-shift, F32) for shift in self.shifts()]
        lanes, total = fields.extent, [code.splat(arithmetic.number(0, F32), fields.extent)]
        with code.loop(words.extent, total) as word:
            x = row.moved(words, word).load(_A, fields, lanes)
            total[0] = self.apply("add", total[0], x)
            x = self.apply("mul", x, code.per_lane(lanes, factors.__getitem__))
            code.store(x, code.address(scaled, code.scaled(word, lanes), F32), F32, lanes, 1)
        return across_lanes(code, total[0], "add", F32)

    def add_word(self, at: Cursor, activations: list[Register], products: list[Register]) -> None:
        code, bits, shifts = self.code, self.tile.bits, self.shifts()
        words = self.unsigned_words(at, len(shifts))
        for field, shift in enumerate(shifts):
            in_place = shift == field * bits
            primitive, operand = (
                ("and", (1 << bits) - 1 << shift) if in_place else ("shr", 32 - bits)
            )
            fields = (self.apply(primitive, word, operand, dtype=U32) for word in words)
            codes = [arithmetic.cast(code, value, I32, F32) for value in fields]
            for cell, (row, _, _) in enumerate(self.cells):
                x = code.load(code.address(activations[row], field, F32), F32, 1, 0)
                term = self.apply("mul", codes[cell % len(codes)], x)
                products[cell] = self.apply("add", products[cell], term)
