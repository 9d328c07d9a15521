"""`load`, and the `Graph` that it returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import index
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ..dialects.function import input_defaults, input_names, main_function
from ..dialects.tensor_types import Tensor, type_of
from ..errors import Error, blaming
from ..formats.files import reading
from ..formats.ir import read_ir, save_ir
from ..rewrites.refine import refine_types, set_type
from .passes import new_context

if TYPE_CHECKING:
    from onnx import ModelProto

    from ..quantizer.report import QuantizationReport

Source: TypeAlias = "str | PathLike[str] | ModelProto | Graph"
InputShapes: TypeAlias = Mapping[str, Sequence[int]]


@dataclass(eq=False)
class Graph:
    """A model as IR."""

    module: ModuleOp = field(repr=False)
    applied: dict[str, int] = field(default_factory=dict[str, int])
    """How many times each rule has fired on it."""
    opset: int | None = None
    """The opset that it exports to by default. None stands for the model's own, at least 13."""
    quantization: QuantizationReport | None = field(default=None, repr=False)
    """If `quantize` made it: the error of each layer and output, as plain data."""

    def to_onnx(self, *, opset: int | None = None) -> ModelProto:
        """The graph as an ONNX model.

        An op that the opset lacks is spelled out in ops that it has. A type or a feature that
        needs a later opset raises it, and the logger "npuc" says so.
        """
        from ..formats.onnx.exporter import export_model

        return export_model(self.module, self.opset if opset is None else opset)

    def save(self, path: str | PathLike[str], *, opset: int | None = None) -> None:
        """Write an `.onnx` or `.mlir` file, atomically.

        Large tensors go beside it: in `<path>.data` for ONNX over 2 GB, in `<path>.weights` for IR.
        """
        path = Path(path)
        if path.suffix.lower() == ".onnx":
            from ..formats.onnx.exporter import save_onnx

            save_onnx(self.module, path, self.opset if opset is None else opset)
        elif path.suffix.lower() != ".mlir":
            raise Error(f"cannot write {path}: a graph is saved as .onnx or .mlir")
        elif opset is not None:
            raise Error(f"cannot write {path}: only an .onnx file has an opset")
        else:
            save_ir(self.module, path)


def load(source: Source, *, input_shapes: InputShapes | None = None) -> Graph:
    """A new graph from a `.onnx` or `.mlir` file, an `onnx.ModelProto` or another graph.

    `input_shapes`, such as `{"x": (1, 3, 224, 224)}`, fixes dims that the model leaves open.
    """
    if isinstance(source, Graph):
        graph = Graph(source.module.clone(), dict(source.applied), source.opset)
    elif isinstance(source, str | PathLike):
        graph = Graph(_read(Path(source)))
    else:
        from ..formats.onnx.importer import import_model

        graph = Graph(import_model(source))
    if input_shapes is not None:
        with blaming("input_shapes"):
            fix_input_shapes(main_function(graph.module), input_shapes)
    return graph


def _read(path: Path) -> ModuleOp:
    if path.suffix.lower() == ".mlir":
        module = read_ir(path, new_context())
        with blaming(str(path)):
            main_function(module)
        return module
    from ..formats.onnx.importer import read_onnx

    with reading(path) as stream:
        return read_onnx(stream, str(path))


def fix_input_shapes(function: FuncOp, shapes: InputShapes) -> None:
    """Retype the named inputs in place, and all that follows from them."""
    if not isinstance(shapes, Mapping):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise Error(f"expected a mapping from input names to shapes, not {shapes!r}")
    arguments = dict(zip(input_names(function), function.args, strict=True))
    defaults = input_defaults(function)
    for name, dims in shapes.items():
        if name not in arguments:
            raise Error(f"the model has no input {name!r}; its inputs are {list(arguments)}")
        with blaming(f"input {name!r}"):
            fixed = _with_shape(type_of(arguments[name]), dims)
            if name in defaults and defaults[name].type != fixed:
                raise Error(f"its default value is {defaults[name].type}, not {fixed}")
        set_type(arguments[name], fixed)
    refine_types(function)


def _with_shape(declared: Tensor, dims: Sequence[int]) -> Tensor:
    try:
        shape = tuple(index(dim) for dim in dims)
    except TypeError:
        raise Error(f"{dims!r} is not a sequence of integers") from None
    if min(shape, default=0) < 0:
        raise Error(f"{list(shape)} has a negative extent")
    if declared.shape is not None and len(declared.shape) != len(shape):
        raise Error(f"it is {declared}, but {list(shape)} has rank {len(shape)}")
    fixed = Tensor(declared.dtype, shape)
    if not declared.compatible(fixed):
        raise Error(f"it is {declared}, which cannot be {list(shape)}")
    return fixed
