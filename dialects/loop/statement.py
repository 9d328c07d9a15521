"""Ops without results: the steps of a program, and what they share."""

from dataclasses import KW_ONLY
from typing import Self

from xdsl.ir import Block, OpTraits, Region
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator

from ..definition import FieldOp, Values, op
from ..nn import NN
from ..tensor_op import check
from ..tensor_types import Tensor, Value, type_of
from .buffers import defined_value, layout_of


class Statement(FieldOp):
    """Prints without types, which its operands' definitions already show."""

    def print(self, printer: Printer) -> None:
        if self.operands:
            printer.print_string(" ")
            printer.print_list(self.operands, printer.print_ssa_value)
        self.print_properties(printer)
        self.print_regions(printer)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names = parser.parse_optional_undelimited_comma_separated_list(
            parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
        )
        operands = [defined_value(parser, name) for name in names or ()]
        properties = cls.parse_properties(parser)
        attributes = parser.parse_optional_attr_dict()
        regions = [r if r.blocks else Region(Block()) for r in cls.parse_regions(parser)]
        return cls.create(
            operands=operands, properties=properties, attributes=attributes, regions=regions
        )


@op("loop.yield")
class Yield(Statement):
    traits = OpTraits(lambda: (IsTerminator(),))

    values: Values


@op("loop.step")
class Step(Statement):
    """One step of the plan: all the work of one `npu` op, whose nodes are its location.

    Within a step, two ops write the same element only if the second also reads that buffer.
    """

    traits = OpTraits(lambda: (NoTerminator(),))

    body: Region
    _: KW_ONLY
    kernel: str
    route: str
    precision: str
    device: str = "cpu"
    reason: str | None = None


@op("loop.call")
class Call(Statement):
    """Run one `nn` op whole, through its NumPy meaning. The outputs precede the inputs."""

    traits = OpTraits(lambda: (IsolatedFromAbove(),))

    buffers: Values
    body: Region

    @property
    def callee(self) -> NN:
        callee = self.body.block.first_op
        assert isinstance(callee, NN)
        return callee

    def check_results(self) -> None:
        block = self.body.block
        check(len(block.ops) == 2 and isinstance(block.first_op, NN), "expected one nn op")
        check(tuple(self.callee.operands) == tuple(block.args), "it must take each argument once")
        tensors = [type_of(value) for value in (*self.callee.results, *block.args)]
        held = [Tensor(*layout_of(buffer)[:2]) for buffer in self.buffers]
        check(tensors == held, "the buffers do not match the op's results and operands")


@op("loop.assert")
class Assert(Statement):
    """Fail the run if the one element of `failed` is set. Engines may check it at the very end."""

    failed: Value
    message: str
