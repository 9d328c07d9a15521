"""`.mlir` files: a format version, the module, and its large tensors outside the text."""

import os
import re
from collections.abc import Mapping
from io import StringIO, TextIOWrapper
from pathlib import Path
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError

from ..dialects.definition import OpError
from ..dialects.tensor_data import collecting_references, store_of
from ..dialects.tensor_store import sidecar_of, write_comments, write_sidecar
from ..dialects.tensor_text import raw_bytes
from ..dialects.verification import verify_module
from ..errors import Error
from ..inputs import note_input
from ..kernels.arrays import Array
from .files import is_stream, reading, writing
from .ir_parser import LocatingParser
from .ir_printer import ir_text
from .onnx import attributes as attributes  # Declares those of an imported model.

_VERSION = 2
_HEADER = "// npuc IR, format "
_LOOSE_PREFETCH = re.compile(r'"[^"\n]*"|#loop\.schedule<[^>]*>|\b(prefetch = \d+)(?: : i64)?')
"""Format 1 has it beside the other properties of a tile op. The other branches skip the rest."""


def read_ir(path: Path, context: Context) -> ModuleOp:
    """The verified module in the file `path`."""
    note_input(sidecar_of(Path(os.path.realpath(path))))
    with reading(path, "mlir") as stream:
        content = stream.read()
    try:
        return parse_ir(content, str(path), context)
    except ParseError as error:
        raise Error(str(error)) from error


def parse_ir(
    content: bytes,
    name: str,
    context: Context,
    *,
    lines_before: int = 0,
    implicit_module: bool = True,
    verify: bool = True,
) -> ModuleOp:
    """Raises `ParseError` for bad syntax, and for a malformed op an `Error` that shows its line."""
    parser = LocatingParser(context, _decode(content, name), name)
    try:
        module = parser.parse_module(implicit_module)
        if verify:
            verify_module(module)
    except OpError as error:
        raise Error(parser.locate(error, lines_before)) from None
    except RecursionError:
        raise Error(f"{name}: the text is nested too deeply") from None
    return module


def _decode(content: bytes, name: str) -> str:
    """The text of a file that this version can read. Hand-written IR needs no header."""
    if not content:
        raise Error(f"{name}: the file is empty")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Error(f"{name}: not IR text (it is not UTF-8)") from None
    header = re.match(rf"{_HEADER}(\S+)", text)
    version = header[1] if header else "1"
    if version not in ("1", str(_VERSION)):
        raise Error(f"{name}: the file has IR format {version}; this npuc reads up to {_VERSION}")
    if version == "1" and "prefetch" in text:
        return _LOOSE_PREFETCH.sub(
            lambda m: f"schedule = #loop.schedule<{m[1]}>" if m[1] else m[0], text
        )
    return text


def save_ir(module: ModuleOp, path: Path) -> None:
    with collecting_references() as tensors:
        text = ir_text(module, locations=True)
    write_ir(f"{text}\n", tensors, path)


def flatten_ir(module: ModuleOp) -> tuple[str, dict[str, Array]]:
    """The text, and the tensors that it names by digest. Only npuc reads it, so it is plain."""
    text = StringIO()
    with collecting_references() as tensors:
        Printer(text, print_debuginfo=True).print_op(module)
    return f"{text.getvalue()}\n", tensors


def unflatten_ir(text: str, tensors: Mapping[str, Array], context: Context) -> ModuleOp:
    parser = LocatingParser(context, text, "<flattened>")
    store_of(parser, {digest: raw_bytes(array) for digest, array in tensors.items()})
    return parser.parse_module()


def write_ir(text: str, tensors: Mapping[str, Array], path: Path) -> None:
    """Write printed IR to `path`, and the `tensors` that it names by digest beside it."""
    with writing(path, "mlir") as stream:
        if is_stream(path):
            with TextIOWrapper(stream, "utf-8") as pipe:
                stream_ir(text, tensors, pipe)
            return
        if path.is_dir():
            raise Error(f"cannot write {path}: it is a directory")
        stream.write(f"{_HEADER}{_VERSION}\n{text}".encode())
        stream.flush()  # A full disk has to show before the old sidecar is replaced.
        if tensors:
            with writing(sidecar_of(path.resolve()), weights_of=path) as sidecar:
                write_sidecar(sidecar, tensors)


def stream_ir(text: str, tensors: Mapping[str, Array], stream: IO[str]) -> None:
    """Write printed IR with its `tensors` after it, unless a person is reading."""
    if not tensors or stream.isatty():
        stream.write(text)
        return
    stream.write(f"{_HEADER}{_VERSION}\n{text}")
    write_comments(stream, tensors)
