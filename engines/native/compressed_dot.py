"""Code for int8 activations against compressed weights, which are unpacked to bytes."""

from ...kernels.arrays import F32, I32, U32
from . import arithmetic
from .compressed import CompressedAccumulators, register_blocks
from .cursor import Cursor, moved_together
from .instructions.portable import ByteProducts
from .llvm import Register


def emit_compressed_dot(start: Cursor) -> None:
    for block in register_blocks(start):
        _InBytes(*block).emit_groups()


class _InBytes(CompressedAccumulators):
    def emit_groups(self) -> None:
        groups, totals = self.tile.reduction[0], self.start_values()
        with self.code.loop(groups.extent, totals) as group:
            rows = moved_together(self.rows, groups, group)
            products = [arithmetic.cast(self.code, x, I32, F32) for x in self.dot_products(rows)]
            _, total = self.of_groups
            sums = [row.load(total, self.columns, 1) for row in rows]
            self.add_group(rows, products, sums, totals)
        self.finish(totals)

    def adder(self, lanes: int) -> ByteProducts:
        return self.code.isa.byte_products(self.code, lanes, self.tile.bits)

    def centre(self, lanes: int) -> int:
        return self.adder(lanes).centre

    def scale(self, rows: list[Cursor], row: int, first: int, lanes: int) -> Register:
        steps, _ = self.of_groups
        step = rows[row].load(steps, self.columns, 1)
        return self.apply("mul", super().scale(rows, row, first, lanes), step)

    def dot_products(self, rows: list[Cursor]) -> list[Register]:
        """Of one group, as int32."""
        code, words = self.code, self.tile.reduction[1]
        most = ByteProducts.TERMS // self.field_count
        run = next(count for count in range(most, 0, -1) if self.word_count % count == 0)
        adders = [self.adder(lanes) for _, _, lanes in self.cells]
        totals = [code.splat(arithmetic.number(0, I32), lanes) for _, _, lanes in self.cells]
        with code.loop(self.word_count // run, totals) as stretch:
            tops = moved_together(rows, words, code.scaled(stretch, run))
            partial = [adder.zero() for adder in adders]
            for word in range(run):
                self.add_word([top.moved(words, word) for top in tops], adders, partial)
            for cell, adder in enumerate(adders):
                widened = adder.widened(partial[cell])
                totals[cell] = self.apply("add", totals[cell], widened, dtype=I32)
        return totals

    def add_word(
        self, rows: list[Cursor], adders: list[ByteProducts], partial: list[Register]
    ) -> None:
        code, planes = self.code, self.tile.reduction[2]
        for words in self.unsigned_words(rows[0], 32 // self.tile.bits):
            for plane in range(self.field_count):
                codes = {vector: self.plane_of(word, plane) for vector, word in words.items()}
                for row, at in enumerate(rows):
                    four = code.load(at.moved(planes, plane).address(self.a), I32, 1, 0)
                    for vector, factor in codes.items():
                        cell = self.cell(row, vector)
                        activations = code.splat(four, adders[cell].lanes)
                        partial[cell] = adders[cell].add(partial[cell], factor, activations)

    def plane_of(self, word: Register, plane: int) -> Register:
        """One code of each byte, alone in it."""
        bits = self.tile.bits
        shifted = self.apply("shr", word, plane * bits, dtype=U32)
        return self.apply("and", shifted, 0x01010101 * ((1 << bits) - 1), dtype=U32)
