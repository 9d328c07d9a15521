"""Buffers, and strided views of them."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY
from math import prod
from typing import Self

from xdsl.ir import Attribute, OpTraits
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import Pure

from ...kernels.arrays import I64, DType
from ...kernels.extents import Extent, Extents
from ..definition import FieldOp, Values, op
from ..extents_attr import parse_extent, spelled
from ..tensor_data import TensorData
from ..tensor_op import check
from ..tensor_types import Value
from .counters import trip_count
from .layout import Layout, decode, layout_of, memref, static


def defined_value(parser: Parser, name: UnresolvedOperand) -> Value:
    """The value called `name`. It was defined earlier, so its use need not repeat its type."""
    values = parser.ssa_values.get(name.operand_name, ())
    if name.index >= len(values):
        parser.raise_error(f"%{name.operand_name} is not defined yet", name.span)
    return values[name.index]


def print_sum(printer: Printer, offset: Extent, terms: Iterable[tuple[Value, Extent]]) -> None:
    """As `[offset + %counter * step]`."""
    with printer.in_square_brackets():
        printer.print_string(spelled(offset))
        for counter, step in terms:
            printer.print_string(" + ")
            printer.print_ssa_value(counter)
            printer.print_string(f" * {spelled(step)}")


def parse_sum(parser: Parser) -> tuple[Extent, list[Value], list[Extent]]:
    """The offset, the counters and their steps."""
    counters: list[Value] = []
    steps: list[Extent] = []
    with parser.in_square_brackets():
        offset = parse_extent(parser)
        while parser.parse_optional_punctuation("+"):
            counters.append(defined_value(parser, parser.parse_unresolved_operand()))
            parser.parse_punctuation("*")
            steps.append(parse_extent(parser))
    return offset, counters, steps


def check_inside(
    offset: Extent, moves: Sequence[tuple[Extent, Extent]], size: Extent, problem: str = ""
) -> None:
    """Prove that a count and a stride on each axis stay in a buffer of `size` elements.

    What depends on symbols is checked when a run starts.
    """
    if not isinstance(size, int):
        return
    numbers = static([offset, size, *(number for move in moves for number in move)])
    if numbers is None or any(count == 0 for count, _ in moves):
        return
    start, end, *pairs = numbers
    reach = [(count - 1) * stride for count, stride in zip(pairs[::2], pairs[1::2], strict=True)]
    first = start + sum(distance for distance in reach if distance < 0)
    last = start + sum(distance for distance in reach if distance > 0)
    check(first >= 0 and last < end, f"{problem}elements {first} to {last} of a buffer of {end}")


@op("loop.alloc")
class Alloc(FieldOp):
    """An uninitialized buffer, at `offset` bytes into the arena once memory is planned.

    Inside a `loop.parallel` it is private to the iteration, and lies in the thread's own arena.
    """

    dtype: DType
    shape: Extents
    _: KW_ONLY
    offset: Extent | None = None

    def result_attributes(self) -> Sequence[Attribute]:
        check(not isinstance(self.offset, int) or self.offset >= 0, "the offset is negative")
        return [memref(Layout.dense(self.dtype, self.shape))]

    def print(self, printer: Printer) -> None:
        if self.offset is not None:
            printer.print_string(f" at {spelled(self.offset)}")
        printer.print_string(" : ")
        printer.print_attribute(self.results[0].type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        offset = parse_extent(parser) if parser.parse_optional_keyword("at") else None
        parser.parse_punctuation(":")
        type = parser.parse_type()
        layout = decode(type)
        alloc = cls(layout.dtype, layout.shape, offset=offset)
        if alloc.results[0].type != type:
            parser.raise_error(f"a buffer is dense, and has the type {alloc.results[0].type}")
        return alloc


class ReadOnly(FieldOp):
    """A buffer whose elements are there when a run starts."""

    traits = OpTraits(lambda: (Pure(),))


@op("loop.constant")
class Constant(ReadOnly):
    """Elements that are known at compile time."""

    value: TensorData

    def result_attributes(self) -> Sequence[Attribute]:
        return [memref(Layout.dense(self.value.data.dtype, self.value.data.shape))]

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        self.value.print_parameter(printer)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls(TensorData(TensorData.parse_parameter(parser)))


@op("loop.sizes")
class Sizes(ReadOnly):
    """The values of `extents`, as int64."""

    extents: Extents

    def result_attributes(self) -> Sequence[Attribute]:
        return [memref(Layout.dense(I64, (len(self.extents),)))]


@op("loop.iota")
class Iota(ReadOnly):
    """The whole numbers below `count`, as int64."""

    count: Extent

    def result_attributes(self) -> Sequence[Attribute]:
        return [memref(Layout.dense(I64, (self.count,)))]


@op("loop.view")
class ViewOp(FieldOp):
    """A strided window on a whole buffer, which starts at `offset + Σ counter * step` elements.

    It must stay inside the buffer on every iteration.
    """

    traits = OpTraits(lambda: (Pure(),))

    buffer: Value
    counters: Values
    _: KW_ONLY
    shape: Extents
    strides: Extents
    steps: Extents = ()
    offset: Extent = 0

    def result_attributes(self) -> Sequence[Attribute]:
        whole = layout_of(self.buffer)
        counters = self.counters
        shape, strides, steps = self.shape, self.strides, self.steps
        check(not isinstance(self.buffer.owner, ViewOp), "a view is taken of a whole buffer")
        check(len(shape) == len(strides), "expected a stride for each axis")
        check(len(steps) == len(counters), "expected a step for each counter")
        counts = (*shape, *map(trip_count, counters))
        check_inside(self.offset, [*zip(counts, strides + steps, strict=True)], prod(whole.shape))
        return [memref(Layout(whole.dtype, shape, strides), view=True)]

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.buffer)
        print_sum(printer, self.offset, zip(self.counters, self.steps, strict=True))
        printer.print_string(" : ")
        printer.print_attribute(self.results[0].type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        buffer = defined_value(parser, parser.parse_unresolved_operand())
        offset, counters, steps = parse_sum(parser)
        parser.parse_punctuation(":")
        type = parser.parse_type()
        _, shape, strides = decode(type)
        values = {"shape": shape, "strides": strides, "steps": steps, "offset": offset}
        properties = {name: cls.fields[name].codec.encode(v) for name, v in values.items()}
        return cls.create(operands=[buffer, *counters], result_types=[type], properties=properties)
