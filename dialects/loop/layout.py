"""Memref types as plain values.

A memref has `?` for each extent or stride that depends on symbols, and then lists what those are:
`memref<?x8xf32, #loop.extents<["batch * seq"]>>`.
"""

from collections.abc import Iterable
from functools import lru_cache
from math import prod
from operator import index
from typing import NamedTuple, cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    IntegerAttr,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
)
from xdsl.ir import Attribute, Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ...errors import ShapeError
from ...kernels import extents
from ...kernels.arrays import DType, Ints
from ...kernels.extents import Extent, Extents
from ..literals import format_literal, literal_of
from ..names import unescape
from ..properties import CODECS, Codec
from ..tensor_op import check
from ..tensor_types import ELEMENT_TYPES, Value, element_dtype
from ..xdsl_internals import kept_on


class Layout(NamedTuple):
    """Strides count elements, and may be zero or negative."""

    dtype: DType
    shape: Extents
    strides: Extents

    @classmethod
    def dense(cls, dtype: DType, shape: Extents) -> "Layout":
        return cls(dtype, shape, tuple(prod(shape[axis + 1 :]) for axis in range(len(shape))))

    @property
    def nbytes(self) -> Extent:
        return prod(self.shape) * self.dtype.itemsize


def static(numbers: Iterable[Extent]) -> Ints | None:
    """`numbers`, unless one depends on symbols."""
    listed = tuple(numbers)
    return cast(Ints, listed) if all(type(number) is int for number in listed) else None


def spelled(extent: Extent) -> str:
    return format_literal(extent)


def parse_extent(parser: AttrParser) -> Extent:
    start = parser.pos
    if (text := parser.parse_optional_str_literal()) is None:
        return parser.parse_integer(allow_boolean=False)
    try:
        return extents.parse_extent(unescape(text))
    except ValueError as error:
        parser.raise_error(str(error), start)


def _decode_extent(attr: Attribute) -> Extent:
    value = literal_of(attr)
    return extents.parse_extent(value) if isinstance(value, str) else index(cast(int, value))


CODECS[Extent] = Codec(
    lambda value: (
        CODECS[int].encode(value) if type(value) is int else CODECS[str].encode(str(value))
    ),
    lambda attr: attr.value.data if type(attr) is IntegerAttr else _decode_extent(attr),
)


def spelled_list(items: Extents) -> str:
    return f"[{', '.join(map(spelled, items))}]"


def parse_extents(parser: AttrParser) -> Extents:
    square = parser.Delimiter.SQUARE
    return tuple(parser.parse_comma_separated_list(square, lambda: parse_extent(parser)))


@irdl_attr_definition
class ExtentsAttr(Data[Extents]):
    name = "loop.extents"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Extents:
        with parser.in_angle_brackets():
            return parse_extents(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{spelled_list(self.data)}>")


@lru_cache(maxsize=4096)
def memref(layout: Layout, view: bool = False) -> Attribute:
    shape = [n if isinstance(n, int) else DYNAMIC_INDEX for n in layout.shape]
    strides = [n if isinstance(n, int) else None for n in layout.strides]
    stated = (*layout.shape, *layout.strides) if view else layout.shape
    open_ones = tuple(n for n in stated if not isinstance(n, int))
    return MemRefType(
        ELEMENT_TYPES[layout.dtype],
        shape,
        StridedLayoutAttr(strides, None) if view else NoneAttr(),
        ExtentsAttr(open_ones) if open_ones else NoneAttr(),
    )


def layout_of(value: Value) -> Layout:
    return kept_on(value.type, "_npuc_layout", decode)


def decode(attr: Attribute) -> Layout:
    if not isinstance(attr, MemRefType):
        raise ShapeError(f"expected a memref, not {attr}")
    type = cast(MemRefType[Attribute], attr)
    space = type.memory_space
    check(isinstance(space, ExtentsAttr | NoneAttr), f"{type} has a memory space")
    check(isinstance(type.layout, StridedLayoutAttr | NoneAttr), f"{type} has no strides")
    shape = [None if n < 0 else n for n in type.get_shape()]
    strides = type.layout.get_strides() if isinstance(type.layout, StridedLayoutAttr) else ()
    given = list(space.data) if isinstance(space, ExtentsAttr) else []
    check(len(given) == [*shape, *strides].count(None), f"{type} needs an extent for each ?")
    filled = tuple(given.pop(0) if n is None else n for n in (*shape, *strides))
    dense = Layout.dense(element_dtype(type.element_type), filled[: len(shape)])
    return dense._replace(strides=filled[len(shape) :]) if strides else dense
