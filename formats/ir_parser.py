"""xDSL's parser, made to remember where each op is and to report every fault at its place."""

import re
from dataclasses import replace

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.parser import Parser, ParserState
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Span
from xdsl.utils.mlir_lexer import MLIRLexer

from ..dialects.definition import FieldOp, OpError
from ..errors import Error

_MAX_SHOWN = 200
"""How much of an op's line a message repeats."""


class _Lexer(MLIRLexer):
    # Possessive: xDSL's own pattern takes exponential time on a string that is not closed.
    _unescaped_characters_regex = re.compile(r'"(?:[^"\\\n\v\f]++|\\["nt\\]|\\[0-9A-Fa-f]{2})*+"')


class LocatingParser(Parser):
    """The places stay here, since an op's own location names its ONNX nodes."""

    def __init__(self, context: Context, text: str, name: str) -> None:
        super().__init__(context, "", name)
        self._parser_state = ParserState(_Lexer(Input(text, name)))
        self._starts: dict[Operation, int] = {}

    def parse_module(self, allow_implicit_module: bool = True) -> ModuleOp:
        try:
            return super().parse_module(allow_implicit_module)
        except (ParseError, RecursionError):
            raise
        except OpError as error:
            if error.op in self._starts:
                raise
            self.raise_error(str(error))
        except Exception as error:  # xDSL lets these escape from types and attributes it builds.
            self.raise_error(str(error) or type(error).__name__)

    def parse_operation(self) -> Operation:
        start = self.pos
        try:
            op = super().parse_operation()
        except OpError:
            raise
        except Error as error:  # From an op that is constructed as it is parsed.
            self.raise_error(str(error), start)
        self._starts[op] = start
        if isinstance(op, FieldOp):
            try:
                op.settle_properties()
            except Error as error:
                raise OpError(op, str(error)) from None
        return op

    def _get_op_by_name(self, name: str) -> type[Operation]:
        try:
            return super()._get_op_by_name(name)
        except ParseError as error:
            hint = "if a plugin defines it, load that with --load or npuc.load_plugin"
            raise ParseError(error.span, f"{error.msg}; {hint}") from None

    def locate(self, error: OpError, lines_before: int) -> str:
        """The message of `error` after its file, line and column, and then the op's text."""
        op: Operation | None = error.op
        while op is not None and op not in self._starts:  # It may be implied by its parent's text.
            op = op.parent_op()
        start = 0 if op is None else self._starts[op]
        source = self.lexer.input
        place = replace(Span(start, start, source), line_offset=lines_before).get_location()
        line = source.content[start : start + _MAX_SHOWN].partition("\n")[0]
        return f"{place}: {error}\n  {line.rstrip()}"
