"""The folder of a build: the object file and weights, with a C header and an example for them."""

from collections.abc import Iterable, Sequence
from math import prod
from pathlib import Path
from string import Template, ascii_letters, digits
from typing import TypeAlias

from ...dialects.tensor import Tensor
from .standalone import Standalone

Ports: TypeAlias = Sequence[tuple[str, Tensor]]
"""The names and types of a model's inputs, or of its outputs."""

_PLAIN = frozenset(f"{ascii_letters}{digits} _-.,:;/'()[]".encode())


def write_c_files(folder: Path, built: Standalone, inputs: Ports, outputs: Ports) -> None:
    templates = Path(__file__).with_name("c")
    header = Template((templates / "model.h").read_text()).substitute(
        triple=built.cpu.triple,
        cpu=built.cpu.name,
        weights_bytes=len(built.weights),
        arena_bytes=built.arena_bytes,
        input_count=len(inputs),
        output_count=len(outputs),
        inputs=_rows(map(_port, inputs)),
        outputs=_rows(map(_port, outputs)),
        errors=_rows(map(_literal, built.errors)),
    )
    (folder / "model.h").write_text(header)
    (folder / "model.o").write_bytes(built.object_file)
    (folder / "weights.bin").write_bytes(built.weights)
    (folder / "main.c").write_bytes((templates / "main.c").read_bytes())


def _rows(entries: Iterable[str]) -> str:
    return "".join(f"\n    {entry}," for entry in entries)


def _port(port: tuple[str, Tensor]) -> str:
    name, type = port
    size = prod(type.static_shape or ()) * type.dtype.itemsize
    return f"{{{_literal(name)}, {_literal(str(type))}, {size}}}"


def _literal(text: str) -> str:
    """The only way for a model's text into C. Octal escapes end by themselves; hex ones do not."""
    encoded = text.encode(errors="backslashreplace")
    return '"' + "".join(chr(c) if c in _PLAIN else f"\\{c:03o}" for c in encoded) + '"'
