"""The folder of a build: the object file and weights, with a C header and an example for them."""

from collections.abc import Iterable, Sequence
from math import prod
from pathlib import Path
from string import Template, ascii_letters, digits
from typing import TypeAlias

from ...dialects.quant.grid import Grid
from ...dialects.tensor import Tensor
from .standalone import Standalone

Port: TypeAlias = tuple[str, Tensor, Grid | None]
"""The name and type of an input or an output, and what its codes stand for."""
Ports: TypeAlias = Sequence[Port]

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


def _port(port: Port) -> str:
    name, type, grid = port
    size = prod(type.static_shape or ()) * type.dtype.itemsize
    codes = f"{grid.scale:.8e}f, {grid.zero_point}" if grid else "0, 0"
    return f"{{{_literal(name)}, {_literal(str(type))}, {size}, {codes}}}"


def _literal(text: str) -> str:
    """The only way for a model's text into C. Octal escapes end by themselves; hex ones do not."""
    encoded = text.encode(errors="backslashreplace")
    return '"' + "".join(chr(c) if c in _PLAIN else f"\\{c:03o}" for c in encoded) + '"'
