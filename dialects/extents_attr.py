"""Extents in IR text: a number, or a formula of symbols in quotes."""

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ..kernels import extents
from ..kernels.extents import Extent, Extents
from .names import escape, unescape


def spelled(extent: Extent) -> str:
    return str(extent) if isinstance(extent, int) else f'"{escape(str(extent))}"'


def parse_extent(parser: AttrParser) -> Extent:
    start = parser.pos
    if (text := parser.parse_optional_str_literal()) is None:
        return parser.parse_integer(allow_boolean=False)
    try:
        return extents.parse_extent(unescape(text))
    except ValueError as error:
        parser.raise_error(str(error), start)


def spelled_list(items: Extents) -> str:
    return f"[{', '.join(map(spelled, items))}]"


def parse_extents(parser: AttrParser) -> Extents:
    square = parser.Delimiter.SQUARE
    return tuple(parser.parse_comma_separated_list(square, lambda: parse_extent(parser)))


@irdl_attr_definition
class ExtentsAttr(Data[Extents]):
    """Holds the formulas themselves: spelling and parsing one takes far longer than using it."""

    name = "nn.extents"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Extents:
        with parser.in_angle_brackets():
            return parse_extents(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{spelled_list(self.data)}>")
