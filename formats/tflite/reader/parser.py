"""The bytes of a `.tflite` file to its contents.

The generated bindings trust every offset and length. So all is read here, at once, and checked.
"""

import re
import struct
from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np

from ....errors import Error
from ....kernels.arrays import Array, Ints
from ....limits import MAX_RANK
from ...onnx.unique_names import UniqueNames
from .. import is_tflite
from .contents import ABSENT, FileTensor, Grid, Operator, Subgraph

_schema: Any = import_module("tflite")  # It has no types.

_VERSION = 3
_REREADS = 8
"""Tables may share their parts, so a small file could stand for a vast one."""
_BINDING_FAULTS = (struct.error, TypeError, ValueError, IndexError, OverflowError)
"""What the bindings raise for an offset that leads outside the file."""


def parse(content: bytes) -> list[Subgraph]:
    """The first subgraph is the model. The others are its branches and loop bodies."""
    if not is_tflite(content):
        raise Error("not a .tflite file: it lacks the identifier TFL3")
    try:
        return _Parser(content).subgraphs()
    except _BINDING_FAULTS as error:
        raise _damaged("an offset leads outside it") from error


def enum_name(enum: str, value: int) -> str:
    """What the schema calls `value`, or its number if the schema is older than the file."""
    return _enum_names(enum).get(value, f"{enum} {value}")


@cache
def _enum_names(enum: str) -> dict[int, str]:
    members: dict[str, Any] = getattr(_schema, enum).__dict__
    return {value: name for name, value in members.items() if not name.startswith("_")}


def _damaged(fault: str) -> Error:
    return Error(f"a damaged or truncated .tflite file: {fault}")


class _Parser:
    def __init__(self, content: bytes) -> None:
        self._content = content
        self._budget = _REREADS * len(content)
        self._model = _schema.Model.GetRootAs(content)
        self._buffers = self._tables(self._model, "Buffers", self._buffer)
        self._kinds = self._tables(self._model, "OperatorCodes", self._kind)

    def subgraphs(self) -> list[Subgraph]:
        if (version := self._model.Version()) != _VERSION:
            raise Error(f"the file has schema version {version}; only {_VERSION} is supported")
        metadata = self._tables(self._model, "Metadata", lambda entry: self._text(entry.Name()))
        if "COMPRESSION_METADATA" in metadata:
            raise Error("TFLite Micro's compressed tensors are not supported")
        if not (subgraphs := self._tables(self._model, "Subgraphs", self._subgraph)):
            raise _damaged("it has no subgraph")
        return subgraphs

    def _spend(self, size: int) -> None:
        self._budget -= size
        if self._budget < 0:
            raise _damaged("it lists more than it can hold")

    def _tables(self, owner: Any, field: str, read: Callable[[Any], Any]) -> list[Any]:
        count: int = getattr(owner, f"{field}Length")()
        self._spend(32 * count)
        return [read(getattr(owner, field)(position)) for position in range(count)]

    def _vector(self, owner: Any, field: str) -> Array:
        if getattr(owner, f"{field}IsNone")():
            return np.zeros(0, np.int32)
        vector: Array = getattr(owner, f"{field}AsNumpy")()
        self._spend(vector.size)
        return vector

    def _ints(self, owner: Any, field: str) -> Ints:
        return tuple(self._vector(owner, field).tolist())

    def _text(self, raw: bytes | None) -> str:
        self._spend(len(raw or b""))
        return (raw or b"").decode(errors="replace")

    def _buffer(self, buffer: Any) -> Array | None:
        if buffer.Offset() > 1:  # A file over 2 GB has its weights after the flatbuffer.
            return np.frombuffer(self._content, np.uint8, buffer.Size(), buffer.Offset())
        return buffer.DataAsNumpy() if buffer.DataLength() else None

    def _kind(self, code: Any) -> str:
        kind = enum_name("BuiltinOperator", code.BuiltinCode())
        return f"custom op {self._text(code.CustomCode())!r}" if kind == "CUSTOM" else kind

    def _subgraph(self, graph: Any) -> Subgraph:
        names = UniqueNames()
        tensors = self._tables(graph, "Tensors", lambda tensor: self._tensor(tensor, names))
        operators = self._tables(graph, "Operators", self._operator)
        inputs = self._ints(graph, "Inputs")
        outputs = self._ints(graph, "Outputs")
        indices = {*inputs, *outputs}
        for operator in operators:
            indices.update(operator.outputs, set(operator.inputs) - {ABSENT})
        if stray := [index for index in indices if not 0 <= index < len(tensors)]:
            raise _damaged(f"there is no tensor {stray[0]}")
        return Subgraph(tensors, operators, inputs, outputs)

    def _tensor(self, tensor: Any, names: UniqueNames) -> FileTensor:
        name = names.claim(self._text(tensor.Name()) or "tensor")
        shape = self._ints(tensor, "Shape")
        if len(shape) > MAX_RANK or min(shape, default=0) < 0:
            raise _damaged(f"tensor {name!r} has an impossible shape")
        buffer: int = tensor.Buffer()
        if buffer >= max(len(self._buffers), 1):
            raise _damaged(f"there is no buffer {buffer}")
        signature = self._ints(tensor, "ShapeSignature")
        quantization = tensor.Quantization()
        return FileTensor(
            name,
            enum_name("TensorType", tensor.Type()),
            shape,
            open_axes=tuple(axis for axis, extent in enumerate(signature) if extent < 0),
            grid=quantization and self._grid(quantization),
            data=self._buffers[buffer] if buffer else None,
            is_variable=tensor.IsVariable(),
            obstacle=_obstacle(tensor, quantization),
        )

    def _grid(self, quantization: Any) -> Grid | None:
        scales = self._vector(quantization, "Scale")
        zero_points = self._vector(quantization, "ZeroPoint")
        return Grid(scales, zero_points, quantization.QuantizedDimension()) if scales.size else None

    def _operator(self, operator: Any) -> Operator:
        if (code := operator.OpcodeIndex()) >= len(self._kinds):
            raise _damaged(f"there is no operator code {code}")
        table = enum_name("BuiltinOptions", operator.BuiltinOptionsType())
        return Operator(
            self._kinds[code],
            self._ints(operator, "Inputs"),
            self._ints(operator, "Outputs"),
            table,
            self._options(table, operator.BuiltinOptions()),
        )

    def _options(self, table: str, place: Any) -> dict[str, Any]:
        """By the schema's names. A field that the bindings do not know goes by its number."""
        if place is None or not hasattr(_schema, table):
            return {}
        options = getattr(_schema, table)()
        options.Init(place.Bytes, place.Pos)
        found = {_snake_case(field): self._option(options, field) for field in _fields(table)}
        known = _slot_count(table)
        newer = (slot for slot in range(known, known + 8) if place.Offset(4 + 2 * slot))
        return found | {f"number {slot}": True for slot in newer}

    def _option(self, options: Any, field: str) -> Any:
        if hasattr(options, f"{field}AsNumpy"):
            return self._ints(options, field)
        value = getattr(options, field)()
        return self._text(value) if isinstance(value, bytes) else value


def _obstacle(tensor: Any, quantization: Any) -> str:
    if tensor.Sparsity() is not None:
        return "is sparse, which is not supported"
    if quantization is not None and quantization.DetailsType():
        return "is quantized in blocks or in a custom way, which is not supported"
    return ""


@cache
def _fields(table: str) -> list[str]:
    """The bindings have a function `<table>Add<field>` for each."""
    names = vars(import_module(f"tflite.{table}"))
    return [name.removeprefix(f"{table}Add") for name in names if name.startswith(f"{table}Add")]


@cache
def _slot_count(table: str) -> int:
    """With those of deprecated fields. The bindings tell it only to a builder."""
    counts: list[int] = []
    getattr(_schema, f"{table}Start")(SimpleNamespace(StartObject=counts.append))
    return counts[0]


@cache
def _snake_case(field: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", field).lower()
