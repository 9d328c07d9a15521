"""`load`, and the `Graph` that it returns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Protocol, TypeAlias

from xdsl.dialects.builtin import ModuleOp

from ..dialects.function import main_function
from ..errors import Error, blaming, reporting_limits
from ..formats.files import FileContent, as_path, reading
from ..formats.ir import flatten_ir, read_ir, save_ir, unflatten_ir
from ..formats.tflite import is_tflite
from .cut import checked_names, drop_unused_inputs, select_outputs
from .input_shapes import InputShapes, fix_input_shapes
from .passes import new_context
from .plugins import load_installed

if TYPE_CHECKING:
    from onnx import ModelProto

    from ..quantizer.report import QuantizationReport


class _TorchProgram(Protocol):
    """A `torch.export.ExportedProgram`, for type checkers that have no PyTorch."""

    @property
    def graph_signature(self) -> object: ...


Source: TypeAlias = "str | PathLike[str] | bytes | FileContent | ModelProto | Graph | _TorchProgram"


@dataclass(eq=False)
class Graph:
    """A model as IR."""

    module: ModuleOp = field(repr=False)
    applied: dict[str, int] = field(default_factory=dict[str, int])
    """How many times each rule has fired on it."""
    opset: int | None = None
    """The opset that it exports to by default. None stands for the model's own, where it can."""
    quantization: QuantizationReport | None = field(default=None, repr=False)
    """If `quantize` made it: the error of each layer and output, as plain data."""

    def __getstate__(self) -> dict[str, Any]:
        """As text, since pickle would recurse along the chain of ops."""
        return vars(self) | {"module": flatten_ir(self.module)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        text, tensors = state["module"]
        vars(self).update(state, module=unflatten_ir(text, tensors, new_context()))

    @reporting_limits()
    def to_onnx(self, *, opset: int | None = None) -> ModelProto:
        """The graph as an ONNX model.

        An op that the opset lacks is spelled out in ops that it has. A type or a feature that
        needs a later opset raises it, and the logger "npuc" says so.
        """
        from ..formats.onnx.exporter import export_model

        return export_model(self.module, self.opset if opset is None else opset)

    @reporting_limits()
    def save(self, path: str | PathLike[str], *, opset: int | None = None) -> None:
        """Write an `.onnx` or `.mlir` file, atomically.

        Large tensors go beside it: in `<path>.data` for ONNX over 2 GB, in `<path>.weights` for IR.
        """
        path = as_path(path)
        if path.suffix.lower() == ".onnx":
            from ..formats.onnx.exporter import save_onnx

            save_onnx(self.module, path, self.opset if opset is None else opset)
        elif path.suffix.lower() != ".mlir":
            raise Error(f"cannot write {path}: a graph is saved as .onnx or .mlir")
        elif opset is not None:
            raise Error(f"cannot write {path}: only an .onnx file has an opset")
        else:
            save_ir(self.module, path)


@reporting_limits()
def load(
    source: Source, *, input_shapes: InputShapes | None = None, outputs: Iterable[str] | None = None
) -> Graph:
    """A new graph from a `.onnx`, `.tflite`, `.mlir` or `.pt2` file, or from a model in memory.

    That may be ONNX or TFLite bytes, a `ModelProto`, a `torch.export` program or another graph.

    `input_shapes` fixes dims that the model leaves open: by position, as in
    `{"x": (None, 3, 224, 224)}`, or in all inputs by the dim's name, as in `{"batch": 1}`.

    `outputs` names the tensors to return, which may be any in the model. The nodes and the inputs
    that they do not need are left out.
    """
    names = _names(outputs)
    graph = _open(source, names, input_shapes)
    narrow(graph.module, input_shapes, names)
    return graph


def narrow(module: ModuleOp, input_shapes: InputShapes | None, outputs: list[str]) -> None:
    """The shapes need only suit what the outputs leave, and may name an input that goes."""
    if outputs:
        with blaming("outputs"):
            select_outputs(module, outputs)
    if input_shapes is not None:
        with blaming("input_shapes"):
            fix_input_shapes(main_function(module), input_shapes)
    if outputs:
        drop_unused_inputs(main_function(module))


def open_source(source: Source, outputs: Iterable[str] | None) -> Graph:
    """A new graph, which can still be cut at `outputs`."""
    return _open(source, _names(outputs))


def _names(outputs: Iterable[str] | None) -> list[str]:
    with blaming("outputs"):
        return [] if outputs is None else checked_names(outputs)


def _open(source: Source, exposed: list[str], shapes: InputShapes | None = None) -> Graph:
    """Only TFLite needs `shapes` this early: its inputs have extents even where they may vary."""
    load_installed()
    if isinstance(source, Graph):
        return Graph(source.module.clone(), dict(source.applied), source.opset)
    if isinstance(source, str | PathLike):
        return Graph(_read(Path(source), exposed, shapes))
    if isinstance(source, FileContent):
        return Graph(_import_file(BytesIO(source.content), source.path, exposed, shapes))
    if isinstance(source, bytes | bytearray | memoryview) and is_tflite(source):
        from ..formats.tflite.reader.importer import import_tflite

        return Graph(import_tflite(bytes(source), exposed, shapes))
    from ..formats.onnx.importer import import_model
    from ..formats.pytorch import import_program, is_from_pytorch

    if is_from_pytorch(source):
        return Graph(import_program(source, exposed))
    return Graph(import_model(source, exposed))


def _read(path: Path, exposed: list[str], shapes: InputShapes | None) -> ModuleOp:
    if path.suffix.lower() == ".mlir":
        module = read_ir(path, new_context())
        with blaming(str(path)):
            main_function(module)
        return module
    with reading(path, None if path.suffix.lower() in (".pt2", ".tflite") else "onnx") as stream:
        return _import_file(stream, path, exposed, shapes)


def _import_file(
    stream: IO[bytes], path: Path, exposed: list[str], shapes: InputShapes | None
) -> ModuleOp:
    if path.suffix.lower() == ".tflite":
        from ..formats.tflite.reader.importer import read_tflite

        return read_tflite(stream, str(path), exposed, shapes)
    from ..formats.onnx.importer import read_onnx
    from ..formats.pytorch import read_pt2

    read = read_pt2 if path.suffix.lower() == ".pt2" else read_onnx
    return read(stream, str(path), exposed)
