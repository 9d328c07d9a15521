"""The `xdsl.universe` entry point, which gives stock `xdsl-opt` our dialects, passes and ONNX."""

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.universe import Universe
from xdsl.utils.frontend import Frontend

from ..api.passes import all_dialects, all_passes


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


UNIVERSE = Universe(
    all_dialects=all_dialects(),
    all_passes=all_passes(),
    all_frontends={OnnxFrontend.name: lambda: OnnxFrontend, Pt2Frontend.name: lambda: Pt2Frontend},
)
