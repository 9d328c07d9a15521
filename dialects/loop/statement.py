"""Ops without results: the steps of a program, and what they share."""

from dataclasses import KW_ONLY
from math import prod
from typing import Self

from xdsl.ir import Block, OpTraits, Region
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator

from ...kernels.arrays import BOOL, U8
from ..definition import FieldOp, Values, op
from ..nn import NN, ControlFlow, Opaque
from ..tensor_op import check
from ..tensor_types import Tensor, Value, type_of
from ..xdsl_internals import raw_operands
from .buffers import defined_value
from .layout import layout_of


class Statement(FieldOp):
    """Prints without types, which its operands' definitions already show."""

    def print(self, printer: Printer) -> None:
        self.print_operands(printer)
        self.print_properties(printer)
        self.print_regions(printer)

    def print_operands(self, printer: Printer) -> None:
        if self.operands:
            printer.print_string(" ")
            printer.print_list(self.operands, printer.print_ssa_value)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names = parser.parse_optional_undelimited_comma_separated_list(
            parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
        )
        return cls.parse_after(parser, [defined_value(parser, name) for name in names or ()])

    @classmethod
    def parse_after(cls, parser: Parser, operands: Values) -> Self:
        properties = cls.parse_properties(parser)
        attributes = parser.parse_optional_attr_dict()
        regions = [r if r.blocks else Region(Block()) for r in cls.parse_regions(parser)]
        return cls.create(
            operands=operands, properties=properties, attributes=attributes, regions=regions
        )


class Computation(Statement):
    """Writes `outs` from `ins`: `ins(%a, %b) outs(%y) extras(%bias)`.

    A bare list of the operands, the outputs first, means the same.
    """

    @property
    def outs(self) -> Values:
        return raw_operands(self)[:1]

    @property
    def ins(self) -> Values:
        operands = raw_operands(self)
        return operands[len(self.outs) : len(operands) - len(self.extra_inputs)]

    @property
    def extra_inputs(self) -> Values:
        return ()

    def print_operands(self, printer: Printer) -> None:
        for name, values in ("ins", self.ins), ("outs", self.outs), ("extras", self.extra_inputs):
            if values:
                printer.print_string(f" {name}")
                with printer.in_parens():
                    printer.print_list(values, printer.print_ssa_value)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        ins, outs, extras = (_parse_group(parser, name) for name in ("ins", "outs", "extras"))
        if not (ins or outs or extras):
            return super().parse(parser)
        op = cls.parse_after(parser, [*outs, *ins, *extras])
        if "outputs" in cls.fields and len(outs) != 1:
            op.properties.setdefault("outputs", cls.fields["outputs"].codec.encode(len(outs)))
        if (len(op.outs), len(op.extra_inputs)) != (len(outs), len(extras)):
            parser.raise_error(f"{cls.name} takes other numbers of ins and outs", start)
        return op


def _parse_group(parser: Parser, name: str) -> list[Value]:
    if not parser.parse_optional_keyword(name):
        return []
    names = parser.parse_comma_separated_list(
        parser.Delimiter.PAREN, parser.parse_unresolved_operand
    )
    return [defined_value(parser, name) for name in names]


@op("loop.yield")
class Yield(Statement):
    """Ends the region of a tile op or a `call`, with what is to be stored."""

    traits = OpTraits(lambda: (IsTerminator(),))

    values: Values


@op("loop.step")
class Step(Statement):
    """One step of the plan: all the work of one `npu` op, whose nodes are its location."""

    traits = OpTraits(lambda: (NoTerminator(),))

    body: Region
    _: KW_ONLY
    kernel: str
    route: str
    precision: str
    device: str = "cpu"
    reason: str | None = None

    def check_results(self) -> None:
        check(not self.operands and not self.body.block.args, "a step takes no arguments")


@op("loop.call")
class Call(Computation):
    """Run one `nn` op whole, through its NumPy meaning."""

    traits = OpTraits(lambda: (IsolatedFromAbove(),))

    buffers: Values
    body: Region

    @property
    def callee(self) -> NN:
        callee = self.body.block.first_op
        assert isinstance(callee, NN)
        return callee

    @property
    def outs(self) -> Values:
        callee = self.body.block.first_op
        return self.operands[: len(callee.results) if callee else 0]

    def check_results(self) -> None:
        block = self.body.block
        check(len(block.ops) == 2 and isinstance(block.first_op, NN), "expected one nn op")
        is_plain = not isinstance(self.callee, ControlFlow | Opaque)
        check(is_plain, f"{self.callee.name} has no NumPy meaning of its own")
        check(tuple(self.callee.operands) == tuple(block.args), "it must take each argument once")
        end = block.last_op
        yielded = tuple(end.operands) if isinstance(end, Yield) else None
        check(yielded == tuple(self.callee.results), "it must yield the op's results")
        tensors = [type_of(value) for value in (*self.callee.results, *block.args)]
        held = [Tensor(*layout_of(buffer)[:2]) for buffer in self.buffers]
        check(tensors == held, "the buffers do not match the op's results and operands")


@op("loop.assert")
class Assert(Statement):
    """Fail the run if the one element of `failed` is set. Engines may check it at the very end."""

    failed: Value
    message: str

    def check_results(self) -> None:
        dtype, shape, _ = layout_of(self.failed)
        check(dtype in (BOOL, U8) and prod(shape) == 1, "the flag must be one byte")
