"""The `xdsl.universe` entry point, which gives stock `xdsl-opt` our dialects, passes and ONNX."""

import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.universe import Universe
from xdsl.utils.frontend import Frontend

from ..api.passes import built_in_passes
from ..dialects.registry import all_dialects


@dataclass(frozen=True)
class OnnxFrontend(Frontend):
    name = "onnx"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        from ..formats.onnx.importer import read_onnx

        return read_onnx(input, input_name)


@dataclass(frozen=True)
class Pt2Frontend(Frontend):
    name = "pt2"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        from ..formats.pytorch import read_pt2

        return read_pt2(input, input_name)


@dataclass(frozen=True)
class TfliteFrontend(Frontend):
    name = "tflite"

    def parse(self, ctx: Context, input: IO[bytes], input_name: str) -> ModuleOp:
        from ..formats.tflite.reader.importer import read_tflite

        return read_tflite(input, input_name)


UNIVERSE = Universe(
    all_dialects=all_dialects(),
    all_frontends={
        OnnxFrontend.name: lambda: OnnxFrontend,
        Pt2Frontend.name: lambda: Pt2Frontend,
        TfliteFrontend.name: lambda: TfliteFrontend,
    },
    all_passes={cls.name: (lambda cls=cls: cls) for cls in built_in_passes()},
)


@cache
def other_packages() -> Universe:
    """The dialects and passes that other packages give xDSL. The first to use a name keeps it."""
    found = Universe()
    for entry in sorted(entry_points(group="xdsl.universe"), key=lambda entry: entry.name):
        if entry.module.partition(".")[0] in ("npuc", "xdsl"):
            continue
        try:
            universe = entry.load()
            found.all_dialects = universe.all_dialects | found.all_dialects
            found.all_passes = universe.all_passes | found.all_passes
        except Exception as error:  # It was not written for npuc, so it must not stop npuc.
            print(
                f"npuc-opt: warning: skipped the xDSL package {entry.name}: {error}",
                file=sys.stderr,
            )
    return found
