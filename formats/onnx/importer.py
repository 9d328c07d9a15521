"""An ONNX model to a module with one function of `nn` ops."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO

from onnx import GraphProto, ModelProto, NodeProto, ValueInfoProto
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block

from ...dialects import nn
from ...dialects.definition import recording
from ...dialects.function import make_function
from ...dialects.names import set_origin
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import UNKNOWN, Value, dtype, to_attribute
from ...errors import Error, blaming
from .metadata import module_attributes, opsets_of
from .nodes import import_node
from .tensors import TensorReader, element_type, tensor_type, text
from .wire import read_model

_FIRST_IR_WITH_DEFAULTS = 4
"""Earlier IR versions list every initializer as an input, without meaning it to be fed."""


def read_onnx(stream: IO[bytes], name: str) -> ModuleOp:
    """Import the model in `stream`, which comes from the file `name`."""
    with blaming(name):
        model, lifted = read_model(stream)
        return _import(model, TensorReader(Path(name).parent, lifted))


def import_model(model: object) -> ModuleOp:
    if not isinstance(model, ModelProto):
        raise Error(f"expected a path, an onnx.ModelProto or a Graph, not {type(model).__name__}")
    return _import(model, TensorReader())


def _import(model: ModelProto, tensors: TensorReader) -> ModuleOp:
    if not model.graph.output:
        raise Error("not an ONNX model, or a truncated one (it has no graph with outputs)")
    if not model.opset_import:
        raise Error("not an ONNX model, or a truncated one (it imports no opset)")
    importer = _GraphImporter(model.graph, opsets_of(model), tensors)
    function = importer.function(overridable=model.ir_version >= _FIRST_IR_WITH_DEFAULTS)
    return ModuleOp([function], module_attributes(model))


class _GraphImporter:
    """Fills one block from one graph, and knows what each name in that graph stands for."""

    def __init__(self, graph: GraphProto, opsets: Mapping[str, int], tensors: TensorReader) -> None:
        if graph.sparse_initializer:
            raise Error("sparse initializers are not supported")
        self._graph, self._opsets, self._tensors = graph, opsets, tensors
        self._block = Block()
        self._initializers = {tensor.name: tensor for tensor in graph.initializer}
        self._values: dict[str, Value] = {}
        self._unavailable: dict[str, str] = {}
        """Optional outputs that no op computes, and their nodes. Only using one is an error."""

    def function(self, *, overridable: bool) -> FuncOp:
        inputs = [i for i in self._graph.input if overridable or i.name not in self._initializers]
        defaults: dict[str, TensorData] = {}
        for info in inputs:
            with blaming(f"input {info.name!r}"):
                if (default := self._add_input(info)) is not None:
                    defaults[text(info.name)] = default
        for node in self._graph.node:
            name = text(node.name or next(filter(None, node.output), node.op_type))
            with blaming(f"node {name!r} ({node.op_type})"):
                self._add_node(node, name)
        return make_function(
            self._block,
            [self._output(info) for info in self._graph.output],
            [text(info.name) for info in inputs],
            [text(info.name) for info in self._graph.output],
            defaults,
        )

    def _add_input(self, info: ValueInfoProto) -> TensorData | None:
        """Add a block argument, and return its default value if it has one."""
        type, default = tensor_type(info.type), None
        if info.name in self._initializers:
            default = self._tensors.read(self._initializers.pop(info.name))
            if not type.compatible(default.type):
                raise Error(f"it is {type}, but its initializer is {default.type}")
        self._define(info.name, self._block.insert_arg(to_attribute(type), len(self._block.args)))
        return default

    def _add_node(self, node: NodeProto, name: str) -> None:
        inputs = [self._lookup(operand) if operand else None for operand in node.input]
        with recording() as ops:
            results = import_node(node, inputs, self._opsets, self._tensors)
        self._block.add_ops(ops)
        names = dict(zip(results, map(text, node.output), strict=False))
        for op in ops:
            tensors = [names.get(result, "") for result in op.results]
            set_origin(op, [name], tensors if any(tensors) else ())
        for output, result in zip(node.output, results, strict=False):
            if output:
                self._define(output, result)
        self._unavailable |= dict.fromkeys(node.output[len(results) :], name)

    def _output(self, info: ValueInfoProto) -> Value:
        """Declared output shapes are often stale, so inference has the say on them."""
        with blaming(f"output {info.name!r}"):
            value = self._lookup(info.name)
            if code := info.type.tensor_type.elem_type:
                declared = element_type(code)
                if dtype(value) not in (declared, UNKNOWN):
                    raise Error(f"it is declared {declared.name}, but is {dtype(value).name}")
            return value

    def _define(self, name: str, value: Value) -> None:
        if name in self._values or name in self._initializers:
            raise Error(f"{name!r} is defined twice")
        self._values[name] = value

    def _lookup(self, name: str) -> Value:
        if name in self._initializers:  # Placed at its first use, where a reader looks for it.
            with blaming(f"initializer {name!r}"):
                constant = nn.Constant(self._tensors.read(self._initializers.pop(name)))
            self._block.add_op(constant)
            self._define(name, constant.out)
        if name in self._unavailable:
            raise Error(f"output {name!r} of node {self._unavailable[name]!r} is not supported")
        if name not in self._values:
            if any(name in node.output for node in self._graph.node):
                raise Error(f"{name!r} is used before it is computed: a cycle, or unsorted nodes")
            raise Error(f"nothing defines {name!r}")
        return self._values[name]
