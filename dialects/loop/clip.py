"""Work that only some iterations of the loops around it do."""

from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Self

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block, Region
from xdsl.parser import Parser
from xdsl.printer import Printer

from ...kernels.arrays import Ints
from ..definition import Values, op
from ..extents_attr import parse_extents, spelled_list
from ..tensor_op import check
from ..tensor_types import Value
from .buffers import parse_sum, print_sum
from .counters import Loop, trip_count
from .layout import static


@op("loop.clip")
class Clip(Loop):
    """Runs its body once, if its own counter, `offset + Σ counter * step`, is in `range(count)`."""

    _: KW_ONLY
    counters: Values
    steps: Ints = ()
    offset: int = 0

    def check_results(self) -> None:
        super().check_results()
        check(len(self.counts) == 1, "expected one count")
        check(len(self.steps) == len(self.counters), "expected a step for each counter")
        counts = static([*self.counts, *map(trip_count, self.counters)])
        check(counts is not None, "its count and those of its counters must be fixed")
        terms = zip((1, *self.steps), counts or (), strict=True)
        reach = abs(self.offset) + sum(abs(step) * count for step, count in terms)
        check(reach < 1 << 31, "its counter must fit in 32 bits")

    @property
    def counter(self) -> Value:
        return self.body.block.args[0]

    @property
    def terms(self) -> list[tuple[Value, int]]:
        return list(zip(self.counters, self.steps, strict=True))

    def position(self, counters: Mapping[Value, int]) -> int:
        return self.offset + sum(counters[counter] * step for counter, step in self.terms)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.counter)
        printer.print_string(" = ")
        print_sum(printer, self.offset, self.terms)
        printer.print_string(f" in {spelled_list(self.counts)} ")
        printer.print_region(self.body, print_entry_block_args=False, print_empty_block=False)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_argument(expect_type=False)
        parser.parse_punctuation("=")
        offset, counters, steps = parse_sum(parser)
        numbers = static([offset, *steps])
        if numbers is None:
            parser.raise_error("the offset and the steps cannot depend on symbols")
        parser.parse_keyword("in")
        counts = parse_extents(parser)
        body = parser.parse_region([name.resolve(IndexType())])
        body = body if body.blocks else Region(Block())
        return cls(counts, body, counters=counters, steps=numbers[1:], offset=numbers[0])
