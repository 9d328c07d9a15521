"""Buffers, and strided views of them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from functools import lru_cache
from math import prod
from typing import NamedTuple, Self, cast

from xdsl.dialects.builtin import IndexType, MemRefType, NoneAttr, StridedLayoutAttr
from xdsl.ir import Attribute, OpTraits
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import Pure

from ...errors import ShapeError
from ...kernels.arrays import DType, Ints
from ..definition import FieldOp, Values, op
from ..tensor_data import TensorData
from ..tensor_op import check
from ..tensor_types import ELEMENT_TYPES, Value, element_dtype
from .counters import trip_count


class Layout(NamedTuple):
    """A memref type as plain values. Strides count elements, and may be zero or negative."""

    dtype: DType
    shape: Ints
    strides: Ints

    @classmethod
    def dense(cls, dtype: DType, shape: Ints) -> "Layout":
        return cls(dtype, shape, tuple(prod(shape[axis + 1 :]) for axis in range(len(shape))))

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize


_DECODED = "_npuc_layout"


@lru_cache(maxsize=4096)
def memref(layout: Layout, view: bool = False) -> Attribute:
    strided = StridedLayoutAttr(layout.strides, None) if view else NoneAttr()
    return MemRefType(ELEMENT_TYPES[layout.dtype], layout.shape, strided)


def layout_of(value: Value) -> Layout:
    if _DECODED not in vars(value.type):
        object.__setattr__(value.type, _DECODED, _decode(value.type))
    return getattr(value.type, _DECODED)


def _decode(attr: Attribute) -> Layout:
    if not isinstance(attr, MemRefType):
        raise ShapeError(f"expected a memref, not {attr}")
    type = cast(MemRefType[Attribute], attr)
    dense = Layout.dense(element_dtype(type.element_type), type.get_shape())
    stated = type.layout
    strides = (
        tuple(stated.get_strides()) if isinstance(stated, StridedLayoutAttr) else dense.strides
    )
    check(min(dense.shape, default=0) >= 0 and None not in strides, f"{type} is not static")
    return dense._replace(strides=cast(Ints, strides))


def defined_value(parser: Parser, name: UnresolvedOperand) -> Value:
    """The value called `name`. It was defined earlier, so its use need not repeat its type."""
    values = parser.ssa_values.get(name.operand_name, ())
    if name.index >= len(values):
        parser.raise_error(f"%{name.operand_name} is not defined yet", name.span)
    return values[name.index]


@op("loop.alloc")
class Alloc(FieldOp):
    """An uninitialized buffer, at `offset` bytes into the arena once memory is planned.

    Inside a `loop.parallel` it is private to the iteration, and lies in the thread's own arena.
    """

    dtype: DType
    shape: Ints
    _: KW_ONLY
    offset: int | None = None

    def result_attributes(self) -> Sequence[Attribute]:
        return [memref(Layout.dense(self.dtype, self.shape))]

    def print(self, printer: Printer) -> None:
        if self.offset is not None:
            printer.print_string(f" at {self.offset}")
        printer.print_string(" : ")
        printer.print_attribute(self.results[0].type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        placed = parser.parse_optional_keyword("at")
        offset = parser.parse_integer(allow_negative=False) if placed else None
        parser.parse_punctuation(":")
        layout = _decode(parser.parse_type())
        return cls(layout.dtype, layout.shape, offset=offset)


@op("loop.constant")
class Constant(FieldOp):
    """A read-only buffer."""

    traits = OpTraits(lambda: (Pure(),))

    value: TensorData

    def result_attributes(self) -> Sequence[Attribute]:
        return [memref(Layout.dense(self.value.data.dtype, self.value.data.shape))]

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        self.value.print_parameter(printer)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cls(TensorData(TensorData.parse_parameter(parser)))


@op("loop.view")
class ViewOp(FieldOp):
    """A strided window on a whole buffer, which starts at `offset + Σ counter * step` elements.

    The verifier proves that it stays inside the buffer on every iteration.
    """

    traits = OpTraits(lambda: (Pure(),))

    buffer: Value
    counters: Values
    _: KW_ONLY
    shape: Ints
    strides: Ints
    steps: Ints = ()
    offset: int = 0

    def result_attributes(self) -> Sequence[Attribute]:
        whole, shape, strides = layout_of(self.buffer), self.shape, self.strides
        check(not isinstance(self.buffer.owner, ViewOp), "a view is taken of a whole buffer")
        check(len(shape) == len(strides), "expected a stride for each axis")
        check(len(self.steps) == len(self.counters), "expected a step for each counter")
        check(all(c.type == IndexType() for c in self.counters), "counters must be indices")
        counts = (*shape, *map(trip_count, self.counters))
        if 0 not in counts:
            reach = [(n - 1) * s for n, s in zip(counts, strides + self.steps, strict=True)]
            first = self.offset + sum(r for r in reach if r < 0)
            last, size = self.offset + sum(r for r in reach if r > 0), prod(whole.shape)
            check(first >= 0 and last < size, f"elements {first} to {last} of a buffer of {size}")
        return [memref(Layout(whole.dtype, shape, strides), view=True)]

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_ssa_value(self.buffer)
        with printer.in_square_brackets():
            printer.print_string(str(self.offset))
            for counter, step in zip(self.counters, self.steps, strict=True):
                printer.print_string(" + ")
                printer.print_ssa_value(counter)
                printer.print_string(f" * {step}")
        printer.print_string(" : ")
        printer.print_attribute(self.results[0].type)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        buffer = defined_value(parser, parser.parse_unresolved_operand())
        counters: list[Value] = []
        steps: list[int] = []
        with parser.in_square_brackets():
            offset = parser.parse_integer()
            while parser.parse_optional_punctuation("+"):
                counters.append(defined_value(parser, parser.parse_unresolved_operand()))
                parser.parse_punctuation("*")
                steps.append(parser.parse_integer())
        parser.parse_punctuation(":")
        type = parser.parse_type()
        _, shape, strides = _decode(type)
        values = {"shape": shape, "strides": strides, "steps": steps, "offset": offset}
        properties = {name: cls.fields[name].codec.encode(v) for name, v in values.items()}
        return cls.create(operands=[buffer, *counters], result_types=[type], properties=properties)
