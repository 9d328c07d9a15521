"""Accumulators for a depthwise convolution of bytes, which takes four taps in one dot product."""

from collections.abc import Sequence
from itertools import product

from ...dialects.loop import Axis
from ...kernels.arrays import I32
from ...kernels.extents import evaluate
from .accumulate import Accumulators, in_memory_order
from .cursor import Cursor
from .llvm import Register, value_type
from .tile import Operand


class ByteTaps(Accumulators):
    """A word holds taps that lie below one another, so neighbouring pixels share it."""

    def add_terms(
        self, rows: Sequence[Cursor], written_out: Sequence[Axis], totals: list[Register]
    ) -> None:
        x, w = self.tile.ins
        down, *across = written_out or [self.tile.unit_axis]
        height, *widths = [evaluate(axis.extent, {}) for axis in (down, *across)]
        terms: list[tuple[int, Cursor, int, int]] = []
        for top, *taps in product(range(0, height, 4), *map(range, widths)):
            for cell, (row, first, lanes) in enumerate(self.cells):
                at = rows[row].moved(self.columns, first).moved(down, top)
                for axis, tap in zip(across, taps, strict=True):
                    at = at.moved(axis, tap)
                terms.append((cell, at, lanes, min(4, height - top)))
        terms.sort(key=lambda term: in_memory_order(term[1].key(x)[1]))
        words: dict[object, Register] = {}
        for cell, at, lanes, count in terms:
            factors: list[Register] = []
            for factor in x, w:
                if (key := (factor.number, at.key(factor), lanes, count)) not in words:
                    words[key] = self._words(at, factor, down, lanes, count)
                factors.append(words[key])
            a, b = factors
            totals[cell] = self.code.isa.add_dot_product(self.code, totals[cell], a, b, x.dtype)

    def _words(self, at: Cursor, factor: Operand, down: Axis, lanes: int, count: int) -> Register:
        """`count` taps in each lane. The weights are filled up with zeros, the inputs anyhow."""
        code = self.code
        taps = [at.moved(down, tap).load(factor, self.columns, lanes) for tap in range(count)]
        taps = [code.splat(tap, lanes) for tap in taps]
        spare = taps[0].type(None) if factor is self.tile.ins[1] else taps[0]
        taps += [spare] * (4 - count)
        if lanes == 1:
            return code.builder.bitcast(code.per_lane(4, taps.__getitem__), value_type(I32))
        return code.builder.bitcast(code.interleaved(taps), value_type(I32, lanes))
