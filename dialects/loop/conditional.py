"""Work that runs, or goes on running, depending on a value."""

from math import prod
from typing import ClassVar

from xdsl.ir import OpTraits, Region
from xdsl.traits import NoTerminator

from ...kernels.arrays import BOOL, U8
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Value
from .layout import layout_of
from .statement import Statement


class Conditional(Statement):
    """Its body runs only when the one byte of `flag` is set. It lies within a step."""

    traits = OpTraits(lambda: (NoTerminator(),))
    repeats: ClassVar[bool]

    flag: Value
    body: Region

    def check_results(self) -> None:
        dtype, shape, _ = layout_of(self.flag)
        check(dtype in (BOOL, U8) and prod(shape) == 1, "the flag must be one byte")
        check(not self.body.block.args, "the body takes no arguments")


@op("loop.if")
class If(Conditional):
    """Run the body once, if the flag is set."""

    repeats = False


@op("loop.while")
class While(Conditional):
    """Run the body until the flag is clear. It is read before each iteration."""

    repeats = True
