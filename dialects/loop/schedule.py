"""How a tile op is to be run. No schedule changes what it computes, beyond the order of sums."""

from dataclasses import dataclass, fields
from typing import Any

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ...kernels.arrays import Ints
from ...kernels.extents import Extents
from ..extents_attr import parse_extents, spelled_list
from ..properties import CODECS, Codec
from ..tensor_op import check
from .layout import static

_MAX_BLOCK = 2048
_MAX_UNROLL = 64
_MAX_PREFETCH = 1 << 40


@dataclass(frozen=True)
class Schedule:
    """How a tile op runs. `choose-schedule` fills in what is left out."""

    tile: Extents = ()
    """One task's size along each output axis. `tile-loops` turns it into a loop."""
    order: Ints = ()
    """The output axes, outermost first: for the loop over tiles, and then within each tile."""
    block: Ints = ()
    """What stays in registers: rows and columns, or the elements that one vector spans."""
    unroll: int = 0
    """How many terms of a sum are written out in a row."""
    prefetch: int = 0
    """How many bytes ahead the weights are fetched."""
    streaming: int = 0
    """1 to keep the sums in the ZA array of Arm's SME2, in its streaming mode."""
    across: int = 0
    """1 to let the vectors run along the last summed axis, and keep each sum in a scalar."""

    def given(self) -> dict[str, Any]:
        """The fields that are set, by name."""
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name))}

    def verify(self, axes: int, allowed: tuple[str, ...]) -> None:
        """Raise unless it suits an op with that many output `axes` and the `allowed` fields."""
        for name in self.given():
            check(name in allowed, f"its schedule takes {', '.join(allowed)}, but not {name}")
        check(len(self.tile) in (0, axes), f"a tile needs a size for each of {axes} axes")
        sizes = [size for size in (*self.tile, *self.block) if isinstance(size, int)]
        check(min(sizes, default=1) > 0, "the sizes of tiles and blocks must be positive")
        check(sorted(self.order) in ([], [*range(axes)]), f"an order lists each of {axes} axes")
        rows, columns = (1, 1, *self.block)[-2:]
        check(rows * columns <= _MAX_BLOCK, f"a block has at most {_MAX_BLOCK} elements")
        check(0 <= self.unroll <= _MAX_UNROLL, f"unroll is at most {_MAX_UNROLL}")
        check(0 <= self.prefetch <= _MAX_PREFETCH, "prefetch is out of range")
        check(self.streaming in (0, 1), "streaming is 0 or 1")
        check(self.across in (0, 1), "across is 0 or 1")
        is_tuned = self.unroll or self.prefetch
        check(not (self.streaming and is_tuned), "streaming takes neither unroll nor prefetch")


@irdl_attr_definition
class ScheduleAttr(Data[Schedule]):
    name = "loop.schedule"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Schedule:
        unused = {field.name: field.type for field in fields(Schedule)}
        given: dict[str, Any] = {}

        def parse_field() -> None:
            name = parser.parse_optional_keyword_in(unused)
            if name is None:
                parser.raise_error(f"expected one of {', '.join(unused)}")
            parser.parse_punctuation("=")
            type = unused.pop(name)
            value = parser.parse_integer() if type is int else parse_extents(parser)
            if type == Ints and isinstance(value, tuple) and static(value) is None:
                parser.raise_error(f"{name} cannot depend on symbols")
            given[name] = value

        parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parse_field)
        return Schedule(**given)

    def print_parameter(self, printer: Printer) -> None:
        parts = (
            f"{name} = {value if isinstance(value, int) else spelled_list(value)}"
            for name, value in self.data.given().items()
        )
        printer.print_string(f"<{', '.join(parts)}>")


def _schedule_in(attr: object) -> Schedule:
    if not isinstance(attr, ScheduleAttr):
        raise TypeError
    return attr.data


CODECS[Schedule] = Codec(ScheduleAttr, _schedule_in, literal=False)
UNSCHEDULED = Schedule()
