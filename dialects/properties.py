"""How an op's plain Python fields are stored as xDSL properties, printed and parsed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from operator import index, methodcaller
from typing import Any, TypeAlias

import numpy as np
from xdsl.dialects.builtin import (
    ArrayAttr,
    BoolAttr,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    StringAttr,
    f64,
    i64,
)
from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ..errors import Error, ShapeError
from ..kernels.arrays import DType, Ints
from ..kernels.extents import Extent, Extents, Symbolic, parse_extent
from ..limits import check_int64
from .extents_attr import ExtentsAttr
from .literals import Literal, format_literal, literal_of, parse_literal
from .names import escape, unescape
from .tensor_data import TensorData
from .tensor_types import ELEMENT_TYPES, element_dtype
from .xdsl_internals import kept_on

Floats: TypeAlias = tuple[float, ...]
Strings: TypeAlias = tuple[str, ...]


@dataclass(frozen=True)
class Codec:
    encode: Callable[[Any], Attribute]
    decode: Callable[[Any], Any]
    literal: bool = True
    """Whether the custom syntax shows the Python value rather than the attribute."""

    def print(self, printer: Printer, attr: Attribute) -> None:
        if self.literal:
            printer.print_string(format_literal(self.decode(attr)))
        else:
            printer.print_attribute(attr)

    def parse(self, parser: Parser) -> Attribute:
        if not self.literal:
            return parser.parse_attribute()
        start = parser.pos
        try:
            return self._encode_exactly(parse_literal(parser))
        except Error as error:
            parser.raise_error(str(error), start)

    def convert(self, attr: Attribute) -> Attribute:
        """The same value as `encode` would store it, given `0.5 : f32` or `[1, 0]`, say."""
        return self._encode_exactly(literal_of(attr)) if self.literal else attr

    def accepts(self, attr: Attribute) -> bool:
        """Whether `decode` gives the very value that `attr` holds."""
        try:
            value = self.decode(attr)
            return not self.literal or _same(self.decode(self.convert(attr)), value)
        except (Error, AttributeError, TypeError, ValueError):
            return False

    def _encode_exactly(self, value: Literal) -> Attribute:
        with suppress(TypeError, ValueError, OverflowError, VerifyException, ShapeError):
            attr = self.encode(value)
            if _same(self.decode(attr), value):
                return attr
        raise Error(f"{format_literal(value)} has the wrong type here")


def _same(stored: Literal, given: Literal) -> bool:
    """An integer may stand for the float or the flag that equals it; a flag is no number."""
    if isinstance(stored, tuple) and isinstance(given, tuple):
        return len(stored) == len(given) and all(map(_same, stored, given))
    if isinstance(stored, Symbolic) and isinstance(given, str):
        return stored == parse_extent(given)
    if isinstance(stored, Symbolic):
        return given in (stored, (stored,))
    if type(given) is not int and type(given) is not type(stored):
        return False
    return stored == given or repr(stored) == repr(given) == "nan"


def _tensor_data(attr: Attribute) -> TensorData:
    if not isinstance(attr, TensorData):
        raise TypeError
    return attr


def _list_of(item: Codec) -> Codec:
    return Codec(
        lambda values: ArrayAttr([item.encode(value) for value in values]),
        lambda attr: tuple(item.decode(value) for value in attr.data),
    )


@lru_cache(maxsize=4096)
def _dense(values: Ints) -> Attribute:
    """Shared, since views repeat their shapes and strides, and xDSL builds attributes slowly."""
    return DenseArrayBase.from_list(i64, [*map(check_int64, values)])


@lru_cache(maxsize=4096)
def _integer(value: int) -> Attribute:
    return IntegerAttr(check_int64(value), i64)


def _numbers(attr: Any) -> Ints:
    return kept_on(attr, "_npuc_numbers", methodcaller("get_values"))


def _encode_extents(values: Sequence[Extent | str]) -> Attribute:
    """Numbers alone are stored as `Ints` are. A formula may be given as its spelling."""
    return _extents_attr(tuple(map(_extent, values)))


@lru_cache(maxsize=4096)
def _extents_attr(extents: Extents) -> Attribute:
    is_open = any(isinstance(extent, Symbolic) for extent in extents)
    return ExtentsAttr(extents) if is_open else _dense(extents)


def _decode_extents(attr: Any) -> Extents:
    return attr.data if isinstance(attr, ExtentsAttr) else _numbers(attr)


def _encode_extent(value: Extent | str | Extents) -> Attribute:
    (extent,) = map(_extent, value if isinstance(value, tuple) else [value])
    return _extents_attr((extent,)) if isinstance(extent, Symbolic) else _integer(extent)


def _decode_extent(attr: Any) -> Extent:
    return attr.data[0] if isinstance(attr, ExtentsAttr) else attr.value.data


def _extent(value: Extent | str) -> Extent:
    if isinstance(value, str):
        return parse_extent(value)
    return value if isinstance(value, Symbolic) else index(value)


_FLOAT = Codec(lambda value: FloatAttr(float(value), f64), lambda attr: attr.value.data)
_STRING = Codec(lambda value: StringAttr(escape(value)), lambda attr: unescape(attr.data))

CODECS: dict[object, Codec] = {
    bool: Codec(lambda value: BoolAttr.from_bool(bool(value)), lambda attr: bool(attr.value.data)),
    int: Codec(lambda value: _integer(index(value)), lambda attr: attr.value.data),
    float: _FLOAT,
    str: _STRING,
    Ints: Codec(
        lambda values: _dense(tuple(map(index, values))),
        _numbers,
    ),
    Extent: Codec(_encode_extent, _decode_extent),
    Extents: Codec(_encode_extents, _decode_extents),
    Floats: _list_of(_FLOAT),
    Strings: _list_of(_STRING),
    DType: Codec(lambda value: ELEMENT_TYPES[np.dtype(value)], element_dtype, literal=False),
    TensorData: Codec(lambda attr: attr, _tensor_data, literal=False),
}
