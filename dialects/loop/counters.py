"""Loops over tiles."""

from typing import Self

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block, BlockArgument, OpTraits, Region
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import NoTerminator

from ...errors import ShapeError
from ...kernels.extents import Extent, Extents
from ..definition import FieldOp, op
from ..extents_attr import parse_extents, spelled_list
from ..tensor_op import check
from ..tensor_types import Value
from .schedule import UNSCHEDULED, Schedule


class Loop(FieldOp):
    """Runs its body for every combination of counters, each from 0 to its count."""

    traits = OpTraits(lambda: (NoTerminator(),))

    counts: Extents
    body: Region

    def check_results(self) -> None:
        expected = (IndexType(),) * len(self.counts)
        check(tuple(self.body.block.arg_types) == expected, "expected an index for each count")
        check(all(n > 0 for n in self.counts if isinstance(n, int)), "counts must be positive")

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        with printer.in_parens():
            printer.print_list(self.body.block.args, printer.print_ssa_value)
        printer.print_string(f" in {spelled_list(self.counts)} ")
        printer.print_region(self.body, print_entry_block_args=False, print_empty_block=False)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parser.parse_argument(expect_type=False)
        )
        parser.parse_keyword("in")
        counts = parse_extents(parser)
        body = parser.parse_region([name.resolve(IndexType()) for name in names])
        return cls(counts, body if body.blocks else Region(Block()))


@op("loop.for")
class For(Loop):
    """Iterations run in order, the last counter fastest. It may hold steps, or lie within one."""


@op("loop.parallel")
class Parallel(Loop):
    """No iteration touches what another writes. Neighbours tend to run on the same thread."""


@op("loop.rowwise")
class Rowwise(FieldOp):
    """Tile ops that can be tiled as one along their first `axes` axes.

    They and the buffers made here share those axes, and no op looks beyond its own position.
    """

    traits = OpTraits(lambda: (NoTerminator(),))

    axes: int
    body: Region
    schedule: Schedule = UNSCHEDULED

    def check_results(self) -> None:
        check(self.axes >= 0 and not self.body.block.args, "expected a number of axes and a body")
        self.schedule.verify(self.axes, ("tile", "order"))


def trip_count(counter: Value) -> Extent:
    if isinstance(counter, BlockArgument):
        loop = counter.block.parent_op()
        if isinstance(loop, Loop) and counter.index < len(loop.counts):
            return loop.counts[counter.index]
    raise ShapeError("a view's counters must be those of enclosing loops")
