"""Exact text for Python values: numbers, strings and nested lists of them."""

import math
from typing import TypeAlias

from xdsl.parser import AttrParser

from .names import escape, unescape

Literal: TypeAlias = bool | int | float | str | tuple["Literal", ...]

_WORDS: dict[str, Literal] = {"true": True, "false": False, "nan": math.nan, "inf": math.inf}


def format_literal(value: Literal) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(format_literal, value))}]"
    if isinstance(value, str):
        return f'"{escape(value)}"'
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
        return -math.inf if parser.parse_optional_keyword("inf") else -parser.parse_number()
    if (word := parser.parse_optional_keyword_in(_WORDS)) is not None:
        return _WORDS[word]
    return parser.parse_number(context_msg=", a string or a list")
