"""`.mlir` files: a format version, the module, and its large tensors outside the text."""

import re
from collections.abc import Mapping
from io import StringIO, TextIOWrapper
from pathlib import Path
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import DiagnosticException, ParseError

from ..dialects.names import describe
from ..dialects.tensor_data import collecting_references
from ..dialects.tensor_store import sidecar_of, write_comments, write_sidecar
from ..errors import Error
from ..kernels.arrays import Array
from .files import is_stream, reading, writing

_VERSION = 1
_HEADER = "// npuc IR, format "


def read_ir(path: Path, context: Context) -> ModuleOp:
    """The verified module in the file `path`."""
    with reading(path) as stream:
        text = decode_ir(stream.read(), str(path))
    try:
        module = Parser(context, text, str(path)).parse_module()
        module.verify()
        check_order(module)
    except ParseError as error:
        raise Error(str(error)) from error
    except (DiagnosticException, Error) as error:
        raise Error(f"{path}: {error}") from None  # The cause carries a dump of the module.
    except RecursionError:
        raise Error(f"{path}: the text is nested too deeply") from None
    return module


def decode_ir(content: bytes, name: str) -> str:
    """The text of a file that this version can read. Hand-written IR needs no header."""
    if not content:
        raise Error(f"{name}: the file is empty")
    try:
        text = content.decode()
    except UnicodeDecodeError:
        raise Error(f"{name}: not IR text (it is not UTF-8)") from None
    if (header := re.match(rf"{_HEADER}(\S+)", text)) and header[1] != str(_VERSION):
        raise Error(f"{name}: the file has IR format {header[1]}; this npuc reads {_VERSION}")
    return text


def check_order(module: ModuleOp) -> None:
    """Refuse a use before its definition, which xDSL's verifier accepts."""
    seen: set[Operation] = set()

    def comes_later(value: SSAValue) -> bool:
        return isinstance(value.owner, Operation) and value.owner not in seen

    for op in module.walk():
        in_one_block = op.parent is not None and op.parent.next_block is op.parent.prev_block
        if in_one_block and any(map(comes_later, op.operands)):
            raise Error(f"{describe(op)} uses a value before its definition")
        seen.add(op)


def save_ir(module: ModuleOp, path: Path) -> None:
    text = StringIO()
    with collecting_references() as tensors:
        Printer(text, print_debuginfo=True).print_op(module)
    write_ir(f"{text.getvalue()}\n", tensors, path)


def write_ir(text: str, tensors: Mapping[str, Array], path: Path) -> None:
    """Write printed IR to `path`, and the `tensors` that it names by digest beside it."""
    with writing(path) as stream:
        if is_stream(path):
            with TextIOWrapper(stream, "utf-8") as pipe:
                stream_ir(text, tensors, pipe)
            return
        if path.is_dir():
            raise Error(f"cannot write {path}: it is a directory")
        stream.write(f"{_HEADER}{_VERSION}\n{text}".encode())
        stream.flush()  # A full disk has to show before the old sidecar is replaced.
        if tensors:
            with writing(sidecar_of(path.resolve())) as sidecar:
                write_sidecar(sidecar, tensors)


def stream_ir(text: str, tensors: Mapping[str, Array], stream: IO[str]) -> None:
    """Write printed IR with its `tensors` after it, unless a person is reading."""
    if not tensors or stream.isatty():
        stream.write(text)
        return
    stream.write(f"{_HEADER}{_VERSION}\n{text}")
    write_comments(stream, tensors)
