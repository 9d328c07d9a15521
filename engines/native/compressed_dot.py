"""Code for int8 activations against compressed weights, which are unpacked to bytes."""

from math import prod

from ...kernels.arrays import F32, I32, U32
from . import arithmetic
from .accumulate import A, row_blocks
from .code import Code, Cursor, moved_together
from .compressed import CompressedBlock
from .dot_product import ByteProducts
from .llvm import Register
from .tile import merged

_STEP, _TOTAL = 5, 6


def emit_compressed_dot(code: Code, start: Cursor) -> None:
    machine, (*leading, columns) = code.machine, start.tile.parallel
    rows = merged(leading) or [start.tile.unit_axis]
    width = machine.panel_width(prod(axis.extent for axis in rows), columns.extent, 4)
    for panel, count in code.blocks(start, columns, width):
        height = max(1, machine.registers // 2 // -(-count // machine.lanes(4)))
        for block in row_blocks(code, panel, rows, height, []):
            _InBytes(code, block, columns, count).emit_groups()


class _InBytes(CompressedBlock):
    def emit_groups(self) -> None:
        groups, totals = self.tile.reduction[0], self.start_values()
        with self.code.loop(groups.extent, totals) as group:
            rows = moved_together(self.rows, groups, group)
            products = [arithmetic.cast(self.code, x, I32, F32) for x in self.dot_products(rows)]
            sums = [row.load(_TOTAL, self.columns, 1) for row in rows]
            self.add_group(rows, products, sums, totals)
        self.finish(totals)

    def scale(self, rows: list[Cursor], row: int, first: int, lanes: int) -> Register:
        step = rows[row].load(_STEP, self.columns, 1)
        return self.apply("mul", super().scale(rows, row, first, lanes), step)

    def dot_products(self, rows: list[Cursor]) -> list[Register]:
        """Of one group, as int32."""
        code, (_, words, planes, _) = self.code, self.tile.reduction
        most = ByteProducts.TERMS // planes.extent
        run = next(count for count in range(most, 0, -1) if words.extent % count == 0)
        adders = [ByteProducts(code, lanes) for _, _, lanes in self.cells]
        totals = [code.splat(arithmetic.number(0, I32), lanes) for _, _, lanes in self.cells]
        with code.loop(words.extent // run, totals) as stretch:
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
        code, bits, planes = self.code, self.tile.bits, self.tile.reduction[2]
        words = self.unsigned_words(rows[0], 32 // bits)
        mask = 0x01010101 * ((1 << bits) - 1)
        for plane in range(planes.extent):
            shifted = (self.apply("shr", word, plane * bits, dtype=U32) for word in words)
            codes = [self.apply("and", word, mask, dtype=U32) for word in shifted]
            for cell, (row, _, lanes) in enumerate(self.cells):
                four = code.load(rows[row].moved(planes, plane).address(A), I32, 1, 0)
                factors = codes[cell % len(codes)], code.splat(four, lanes)
                partial[cell] = adders[cell].add(partial[cell], *factors)
