"""xDSL's printer, made to name values after the model and to leave out unknown locations."""

from collections.abc import Generator, Iterable
from contextlib import contextmanager
from dataclasses import dataclass
from io import StringIO
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnknownLoc
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, BlockArgument, Operation
from xdsl.printer import Printer
from xdsl.syntax_printer import SyntaxPrinter
from xdsl.targets.mlir import MLIRTarget

from ..dialects.value_names import value_names
from ..dialects.xdsl_internals import give_names


class _NamingPrinter(Printer):
    _with_locations = False

    def print_module(self, module: ModuleOp) -> None:
        self._with_locations = self.print_debuginfo
        give_names(self, value_names(module))
        self.print_op(module)

    def print_op(self, op: Operation) -> None:
        arguments = op.args if isinstance(op, FuncOp) and not op.is_declaration else ()
        with self._showing(holder.location for holder in (op, *arguments)):
            super().print_op(op)

    def print_block_argument(self, arg: BlockArgument, print_type: bool = True) -> None:
        with self._showing([arg.location]):
            super().print_block_argument(arg, print_type)

    @contextmanager
    def _showing(self, locations: Iterable[Attribute]) -> Generator[None]:
        outer = self.print_debuginfo
        known = any(not isinstance(location, UnknownLoc) for location in locations)
        self.print_debuginfo = self._with_locations and known
        yield
        self.print_debuginfo = outer


class _ColouringPrinter(_NamingPrinter, SyntaxPrinter):
    pass


def ir_text(module: ModuleOp, *, locations: bool = False) -> str:
    text = StringIO()
    _NamingPrinter(text, print_debuginfo=locations).print_module(module)
    return text.getvalue()


@dataclass(frozen=True)
class IRTarget(MLIRTarget):
    """`-t mlir`, through our printer."""

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        printer = (_ColouringPrinter if self.syntax_highlight else _NamingPrinter)(
            output,
            print_generic_format=self.print_generic_format,
            print_properties_as_attributes=self.print_properties_as_attributes,
            print_debuginfo=self.print_debuginfo,
        )
        printer.print_module(module)
        printer.print_metadata(ctx.loaded_dialects)
        output.write("\n\n")
