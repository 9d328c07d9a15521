"""Accumulators for a matmul whose vectors run along its sums, as a microcontroller's do."""

from collections.abc import Sequence

from ...dialects.loop import Axis
from .accumulate import Accumulators
from .cursor import Cursor, at_each_term
from .instructions import InstructionSet
from .llvm import WORD, Register
from .tile import Operand


class Runs(Accumulators):
    """Each sum is a scalar. One dot product adds a whole run of terms to it."""

    def start_values(self) -> list[Register]:
        return [WORD(0)] * (len(self.rows) * self.width)

    def add_terms(
        self, rows: Sequence[Cursor], written_out: Sequence[Axis], totals: list[Register]
    ) -> None:
        code, (a, b) = self.code, self.tile.ins
        isa = code.isa if a.dtype == b.dtype else InstructionSet(code.isa.cpu)  # LLVM widens one.

        def run_of(factor: Operand, at: Cursor) -> Register:
            return isa.load_run(code, at.address(factor), factor.dtype, self.tile.run)

        for at in at_each_term(rows, written_out):
            inputs = [run_of(a, row) for row in at]
            for column in range(self.width):
                weights = run_of(b, at[0].moved(self.columns, column))
                for row, run in enumerate(inputs):
                    cell = row * self.width + column
                    totals[cell] = isa.add_run_product(code, totals[cell], run, weights)

    def finish(self, totals: Sequence[Register]) -> None:
        def vector(row: int, first: int, lanes: int) -> Register:
            return self.code.per_lane(lanes, lambda lane: totals[row * self.width + first + lane])

        super().finish([vector(*cell) for cell in self.cells])
