"""Code for a few rows against compressed weights, which are unpacked in registers.

A code costs a mask, a conversion and a multiply-add. It is not shifted down: its activation is
scaled instead. The scale and the zero point are applied once a group, the latter through the sum
of the group's activations.
"""

from collections.abc import Iterator

from ...dialects.loop import Axis, static
from ...kernels.arrays import CACHE_LINE, F32, I32, U32, DType
from . import arithmetic
from .accumulate import Accumulators, across_lanes
from .cursor import Cursor, moved_together
from .llvm import Register
from .tile import Operand


def emit_compressed_matmul(start: Cursor) -> None:
    for block in register_blocks(start):
        _Unpacking(*block).emit_groups()


def register_blocks(start: Cursor) -> Iterator[tuple[list[Cursor], Axis, int]]:
    height, width = start.tile.schedule.block
    *leading, columns = start.tile.parallel
    for panel, count in start.output_blocks(columns, width):
        for rows in panel.row_blocks(leading or [start.tile.unit_axis], height):
            yield rows, columns, count


class CompressedAccumulators(Accumulators):
    """What both kernels for compressed weights do alike."""

    def __init__(self, rows: list[Cursor], columns: Axis, width: int) -> None:
        super().__init__(rows, columns, width)
        self.a, self.words, self.scales, self.zeros, *self.of_groups = self.tile.ins
        group = static(axis.extent for axis in self.tile.reduction[1:])
        assert group, "an open group is left to the interpreter"
        self.word_count, self.field_count = group[:2]

    @property
    def bias(self) -> int:
        """What flipping a signed code's top bit adds to it."""
        return self.tile.signed << self.tile.bits - 1

    def apply(self, primitive: str, *args: Register | float, dtype: DType = F32) -> Register:
        given = [arithmetic.number(x, dtype) if isinstance(x, int | float) else x for x in args]
        return arithmetic.apply(self.code, primitive, given, dtype, dtype)

    def vector(
        self, at: Cursor, operand: Operand, first: int, lanes: int, dtype: DType
    ) -> Register:
        return self.load(at.moved(self.columns, first), operand, lanes, dtype)

    def unsigned_words(self, at: Cursor, fields: int) -> Iterator[dict[int, Register]]:
        """The columns' words by their vector, the first `fields` codes raised by the bias.

        They come a few at a time, so that they and the sums fit in registers.
        """
        if ahead := self.tile.prefetch:
            for line in range(0, 4 * self.width, CACHE_LINE):
                self.code.prefetch(at.address(self.words), ahead + line)
        flips = sum(self.bias << field * self.tile.bits for field in range(fields))

        def unsigned(vector: int) -> Register:
            word = self.vector(at, self.words, *self.vectors[vector], U32)
            return self.apply("xor", word, flips, dtype=U32) if flips else word

        vectors, batch = range(len(self.vectors)), self.code.isa.registers // 4
        for first in vectors[::batch]:
            yield {vector: unsigned(vector) for vector in vectors[first : first + batch]}

    def cell(self, row: int, vector: int) -> int:
        return row * len(self.vectors) + vector

    def add_group(
        self,
        rows: list[Cursor],
        products: list[Register],
        sums: list[Register],
        totals: list[Register],
    ) -> None:
        """Centre and scale a group's `products`, given each row's sum of activations."""
        for cell, (row, first, lanes) in enumerate(self.cells):
            zero = self.vector(rows[0], self.zeros, first, lanes, F32)
            if shift := self.bias - self.centre(lanes):
                zero = self.apply("add", zero, shift)
            centred = self.apply("sub", products[cell], self.apply("mul", zero, sums[row]))
            scale = self.scale(rows, row, first, lanes)
            totals[cell] = self.apply("add", totals[cell], self.apply("mul", centred, scale))

    def centre(self, lanes: int) -> int:
        """What the products of a vector that wide have taken off each unsigned code."""
        return 0

    def scale(self, rows: list[Cursor], row: int, first: int, lanes: int) -> Register:
        return self.vector(rows[0], self.scales, first, lanes, F32)


class _Unpacking(CompressedAccumulators):
    def emit_groups(self) -> None:
        groups, words, _ = self.tile.reduction
        scaled = [self.code.stack_array(F32, self.word_count * self.field_count) for _ in self.rows]
        totals = self.start_values()
        with self.code.loop(groups.extent, totals) as group:
            rows = moved_together(self.rows, groups, group)
            sums = [self.scale_activations(*pair) for pair in zip(rows, scaled, strict=True)]
            products = self.start_values()
            with self.code.loop(words.extent, products) as word:
                first = self.code.scaled(word, self.field_count)
                activations = [self.code.address(row, first, F32) for row in scaled]
                self.add_word(rows[0].moved(words, word), activations, products)
            self.add_group(rows, products, sums, totals)
        self.finish(totals)

    def shifts(self) -> list[int]:
        """How far up each field is left. One that holds the word's sign has to come down."""
        bits, fields = self.tile.bits, self.field_count
        return [0 if (field + 1) * bits == 32 else field * bits for field in range(fields)]

    def scale_activations(self, row: Cursor, scaled: Register) -> Register:
        """Store a group's activations, each scaled against its field's shift; return their sum."""
        code, (_, words, fields) = self.code, self.tile.reduction
        factors = [arithmetic.number(2.0**-shift, F32) for shift in self.shifts()]
        lanes, total = self.field_count, [code.splat(arithmetic.number(0, F32), self.field_count)]
        with code.loop(words.extent, total) as word:
            x = row.moved(words, word).load(self.a, fields, lanes)
            total[0] = self.apply("add", total[0], x)
            x = self.apply("mul", x, code.per_lane(lanes, factors.__getitem__))
            code.store(x, code.address(scaled, code.scaled(word, lanes), F32), F32, lanes, 1)
        return across_lanes(code, total[0], "add", F32)

    def add_word(self, at: Cursor, activations: list[Register], products: list[Register]) -> None:
        code = self.code
        for words in self.unsigned_words(at, self.field_count):
            for field in range(self.field_count):
                codes = {vector: self.field_of(word, field) for vector, word in words.items()}
                for row, scaled in enumerate(activations):
                    x = code.load(code.address(scaled, field, F32), F32, 1, 0)
                    for vector, factor in codes.items():
                        cell = self.cell(row, vector)
                        term = self.apply("mul", factor, x)
                        products[cell] = self.apply("add", products[cell], term)

    def field_of(self, word: Register, field: int) -> Register:
        """As a float, still raised by its shift."""
        bits, shift = self.tile.bits, self.shifts()[field]
        if shift == field * bits:
            alone = self.apply("and", word, (1 << bits) - 1 << shift, dtype=U32)
        else:
            alone = self.apply("shr", word, 32 - bits, dtype=U32)
        return arithmetic.cast(self.code, alone, I32, F32)
