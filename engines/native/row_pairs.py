"""Accumulators for a matmul on runs of eight bytes, which multiplies two rows by two columns."""

from collections.abc import Sequence
from itertools import product

from ...dialects.loop import Axis
from ...kernels.arrays import I32, I64
from .accumulate import Accumulators
from .cursor import Cursor, at_each_term
from .llvm import Register, value_type


class RowPairs(Accumulators):
    """Each register holds a square of 2x2 sums. An odd last row or column is its own partner."""

    @property
    def _squares(self) -> list[tuple[int, int]]:
        """The first column and row of each."""
        return list(product(range(0, self.width, 2), range(0, len(self.rows), 2)))

    def start_values(self) -> list[Register]:
        return [value_type(I32, 4)(None) for _ in self._squares]

    def add_terms(
        self, rows: Sequence[Cursor], written_out: Sequence[Axis], totals: list[Register]
    ) -> None:
        code = self.code
        _, b = self.tile.ins
        for at in at_each_term(rows, written_out):
            inputs = {row: self._inputs(at[row : row + 2]) for row in range(0, len(at), 2)}
            weights: dict[int, Register] = {}
            for square, (column, row) in enumerate(self._squares):
                if column not in weights:
                    count = min(2, self.width - column)
                    runs = at[0].moved(self.columns, column).load(b, self.columns, count)
                    weights[column] = code.splat(runs, 2)
                factors = inputs[row], weights[column]
                totals[square] = code.isa.add_matrix_product(code, totals[square], *factors)

    def _inputs(self, pair: Sequence[Cursor]) -> Register:
        a, _ = self.tile.ins
        runs = [self.code.load(row.address(a), I64, 1, 0) for row in pair]
        return self.code.splat(self.code.per_lane(len(runs), runs.__getitem__), 2)

    def finish(self, totals: Sequence[Register]) -> None:
        squares = dict(zip(self._squares, totals, strict=True))

        def vector(row: int, first: int, lanes: int) -> Register:
            def element(lane: int) -> Register:
                square = squares[first + lane - lane % 2, row - row % 2]
                return self.code.lane(square, row % 2 * 2 + lane % 2)

            return self.code.per_lane(lanes, element)

        super().finish([vector(*cell) for cell in self.cells])
