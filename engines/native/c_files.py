"""The folder of a build: the object file and weights, with a C header and an example for them."""

from collections.abc import Iterable, Sequence
from math import prod
from pathlib import Path
from string import Template
from typing import NamedTuple

from ...dialects.quant.grid import Grid
from ...dialects.tensor import Tensor
from ...formats.c_text import initializer, literal
from ...kernels.arrays import CACHE_LINE
from .standalone import Standalone

_TEMPLATES = Path(__file__).with_name("c")
_ANY_ADDRESS = "Any address works; multiples of this keep to cache lines."
_WORDS = "Every buffer must start at a multiple of 4; this also keeps to cache lines."


class Port(NamedTuple):
    name: str
    type: Tensor
    grid: Grid | None = None
    """What its codes stand for."""

    @property
    def nbytes(self) -> int:
        return prod(self.type.static_shape or ()) * self.type.dtype.itemsize


class Ports(NamedTuple):
    inputs: Sequence[Port]
    outputs: Sequence[Port]

    @property
    def nbytes(self) -> int:
        return sum(port.nbytes for port in (*self.inputs, *self.outputs))


def write_c_files(
    folder: Path,
    built: Standalone,
    ports: Ports,
    regions: Sequence[Ports] = (),
    stand_ins: Sequence[Standalone] = (),
) -> None:
    """`regions` are the NPU's that `built` calls, and `stand_ins` their code for the CPU."""
    files: dict[str, str | bytes] = {"model.o": built.object_file, "weights.bin": built.weights}
    if built.cpu.is_bare_metal:
        files["weights.c"] = _filled("weights.c", bytes=initializer(built.weights))
        files |= _stand_in(stand_ins) if stand_ins else {}
        sources = [name for name in files if name.endswith((".c", ".o"))]
        listed = "".join(f'\n    "${{CMAKE_CURRENT_LIST_DIR}}/{name}"' for name in sources)
        files["model.cmake"] = _filled("model.cmake", sources=listed)
        files |= _emulated_example(built, ports) if stand_ins or not regions else {}
    else:
        files["main.c"] = _filled("main.c")
    files["model.h"] = _header(built, ports, regions)
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def stand_in_symbol(region: int) -> str:
    return f"model_region{region}_run"


def _filled(template: str, **fields: object) -> str:
    return Template((_TEMPLATES / template).read_text()).substitute(fields)


def _header(built: Standalone, ports: Ports, regions: Sequence[Ports]) -> str:
    is_bare_metal = built.cpu.is_bare_metal
    more = _filled("bare_metal.h", stack_bytes=built.stack_bytes) if is_bare_metal else ""
    return _filled(
        "model.h",
        triple=built.cpu.triple,
        cpu=built.cpu.name,
        weights_bytes=len(built.weights),
        arena_bytes=built.arena_bytes,
        alignment=_WORDS if is_bare_metal else _ANY_ADDRESS,
        input_count=len(ports.inputs),
        output_count=len(ports.outputs),
        tensors=_tensor_lists("model", ports),
        errors=_rows(map(literal, built.errors)),
        more=more + (_region_declarations(regions) if regions else ""),
    )


def _region_declarations(regions: Sequence[Ports]) -> str:
    stems = [f"model_region{number}" for number in range(len(regions))]
    return _filled(
        "regions.h",
        region_count=len(regions),
        tensors="".join(map(_tensor_lists, stems, regions)),
        regions=_rows(f"{{{stem}_inputs, {stem}_outputs}}" for stem in stems),
    )


def _stand_in(regions: Sequence[Standalone]) -> dict[str, str | bytes]:
    definitions = (
        f"\nrun {stand_in_symbol(number)};\n"
        f"static const unsigned char weights{number}[] ALIGNED = {{\n"
        f"{initializer(own.weights)}\n}};\n"
        for number, own in enumerate(regions)
    )
    source = _filled(
        "stand_in.c",
        definitions="".join(definitions),
        regions=_rows(f"{{{stand_in_symbol(n)}, weights{n}}}" for n in range(len(regions))),
        arena_bytes=max(1, *(own.arena_bytes for own in regions)),
    )
    objects = {f"region{number}.o": own.object_file for number, own in enumerate(regions)}
    return {"stand_in.c": source, **objects}


def _emulated_example(built: Standalone, ports: Ports) -> dict[str, str]:
    count = len(ports.inputs) + len(ports.outputs)
    counts = {"input_count": len(ports.inputs), "output_count": len(ports.outputs)}
    cpu = built.cpu.name.replace("m85", "m55")  # GCC knows the M85 only from version 13 on.
    return {
        "main.c": _filled("an547.c", tensor_bytes=ports.nbytes + CACHE_LINE * (count + 1)),
        "an547.ld": _filled("an547.ld"),
        "run.sh": _filled("run.sh", cpu=cpu, file_count=count, **counts),
    }


def _tensor_lists(stem: str, ports: Ports) -> str:
    lists = {f"{stem}_inputs": ports.inputs, f"{stem}_outputs": ports.outputs}
    return "".join(
        f"\nstatic const struct model_tensor {name}[] = {{"
        + _rows([*map(_tensor, own), "{NULL, NULL, 0, 0, 0}"])
        + "\n};\n"
        for name, own in lists.items()
    )


def _tensor(port: Port) -> str:
    codes = f"{port.grid.scale:.8e}f, {port.grid.zero_point}" if port.grid else "0, 0"
    return f"{{{literal(port.name)}, {literal(str(port.type))}, {port.nbytes}, {codes}}}"


def _rows(entries: Iterable[str]) -> str:
    return "".join(f"\n    {entry}," for entry in entries)
