"""Loops over tiles."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from typing import Self

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block, BlockArgument, OpTraits, Region
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoTerminator

from ...errors import ShapeError
from ...kernels.arrays import Ints
from ..definition import FieldOp, op, recording
from ..literals import format_literal
from ..tensor_op import check
from ..tensor_types import Value


class Loop(FieldOp):
    """Runs its body for every combination of counters, each from 0 to its count."""

    traits = OpTraits(lambda: (NoTerminator(),))

    counts: Ints
    body: Region

    @classmethod
    @contextmanager
    def over(cls, counts: Sequence[int]) -> Generator[Sequence[Value]]:
        """Build a loop from the ops that are constructed in this block."""
        block = Block(arg_types=[IndexType()] * len(counts))
        cls(tuple(counts), Region(block))
        with recording() as body:
            yield block.args
        block.add_ops(body)

    def check_results(self) -> None:
        expected = (IndexType(),) * len(self.counts)
        check(tuple(self.body.block.arg_types) == expected, "expected an index for each count")
        check(min(self.counts, default=1) > 0, "counts must be positive")

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        with printer.in_parens():
            printer.print_list(self.body.block.args, printer.print_ssa_value)
        printer.print_string(f" in {format_literal(self.counts)} ")
        printer.print_region(self.body, print_entry_block_args=False, print_empty_block=False)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parser.parse_argument(expect_type=False)
        )
        parser.parse_keyword("in")
        counts = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
        body = parser.parse_region([name.resolve(IndexType()) for name in names])
        return cls(tuple(counts), body if body.blocks else Region(Block()))


@op("loop.for")
class For(Loop):
    """Iterations run in order, the last counter fastest."""


@op("loop.parallel")
class Parallel(Loop):
    """Iterations are independent; neighbours tend to run on the same thread."""


@op("loop.rowwise")
class Rowwise(FieldOp):
    """Tile ops that can be tiled as one along their first `axes` axes.

    They and the buffers made here share those axes, and no op looks beyond its own position.
    """

    traits = OpTraits(lambda: (NoTerminator(),))

    axes: int
    body: Region

    @classmethod
    @contextmanager
    def along(cls, axes: int) -> Generator[None]:
        """Build one from the ops that are constructed in this block."""
        block = cls(axes, Region(Block())).body.block
        with recording() as body:
            yield
        block.add_ops(body)


def trip_count(counter: Value) -> int:
    if isinstance(counter, BlockArgument):
        loop = counter.block.parent_op()
        if isinstance(loop, Loop) and counter.index < len(loop.counts):
            return loop.counts[counter.index]
    raise ShapeError("a view's counters must be those of enclosing loops")
