"""Exact text for Python values: numbers, strings and nested lists of them."""

import math
from typing import TypeAlias

from xdsl.dialects.builtin import (
    AnyFloat,
    ArrayAttr,
    DenseArrayBase,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    StringAttr,
    i1,
)
from xdsl.ir import Attribute
from xdsl.parser import AttrParser
from xdsl.utils.hints import isa

from ..errors import Error
from ..kernels.extents import Symbolic
from .extents_attr import ExtentsAttr
from .names import escape, unescape

Literal: TypeAlias = bool | int | float | str | Symbolic | tuple["Literal", ...]

_WORDS: dict[str, Literal] = {"true": True, "false": False, "nan": math.nan, "inf": math.inf}


def format_literal(value: Literal) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(format_literal, value))}]"
    if isinstance(value, str | Symbolic):
        return f'"{escape(str(value))}"'
    text = repr(value).lower()
    # MLIR's lexer wants a point before an exponent.
    return text.replace("e", ".0e") if isinstance(value, float) and "." not in text else text


def parse_literal(parser: AttrParser) -> Literal:
    square = parser.Delimiter.SQUARE
    items = parser.parse_optional_comma_separated_list(square, lambda: parse_literal(parser))
    if items is not None:
        return tuple(items)
    if (text := parser.parse_optional_str_literal()) is not None:
        return unescape(text)
    if parser.parse_optional_punctuation("-"):
        return -math.inf if parser.parse_optional_keyword("inf") else -_parse_finite(parser)
    if (word := parser.parse_optional_keyword_in(_WORDS)) is not None:
        return _WORDS[word]
    return _parse_finite(parser)


def literal_of(attr: Attribute) -> Literal:
    """The value of one of MLIR's builtin attributes."""
    if isinstance(attr, FloatAttr):  # First, since `isa` is slow and notes hold many floats.
        return attr.value.data
    if isinstance(attr, ExtentsAttr):
        return attr.data
    if isa(attr, ArrayAttr):
        return tuple(map(literal_of, attr))
    if isa(attr, DenseArrayBase[IntegerType]):
        return attr.get_values()
    if isa(attr, DenseArrayBase[AnyFloat]):
        return attr.get_values()
    if isa(attr, IntegerAttr):
        return bool(attr.value.data) if attr.type == i1 else attr.value.data
    if isinstance(attr, StringAttr):
        return unescape(attr.data)
    raise Error(f"{attr} has the wrong type here")


def _parse_finite(parser: AttrParser) -> int | float:
    start = parser.pos
    number = parser.parse_number(context_msg=", a string or a list")
    if abs(number) == math.inf:
        parser.raise_error("the number is too large; infinity is written `inf`", start)
    return number
