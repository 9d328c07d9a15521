"""An ONNX model to a module with one function of `nn` ops."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import IO, cast

from onnx import GraphProto, ModelProto, TensorProto, ValueInfoProto, defs
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block

from ...dialects.function import make_function
from ...dialects.nn.fused import MICROSOFT
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import (
    UNKNOWN,
    Tensor,
    Value,
    dtype,
    from_attribute,
    to_attribute,
    type_of,
)
from ...errors import Error, blaming
from .functions import Functions
from .graphs import GraphImporter, Place, Source
from .metadata import module_attributes, opsets_of
from .structure import describe_node, nested_nodes, subgraphs
from .tensors import TensorReader
from .value_types import value_type
from .wire import read_model

_FIRST_IR_WITH_DEFAULTS = 4
"""Earlier IR versions list every initializer as an input, without meaning it to be fed."""
_IMPLIED_OPSETS = {MICROSOFT: 1, defs.ONNX_ML_DOMAIN: defs.onnx_ml_opset_version()}
"""ONNX Runtime needs no import of these domains, so tools may write none."""


def read_onnx(stream: IO[bytes], name: str, exposed: Iterable[str] = ()) -> ModuleOp:
    """Import the model in `stream`, which comes from the file `name`."""
    with blaming(name):
        model, lifted = read_model(stream)
        return _import(model, TensorReader(Path(name), lifted), exposed)


def import_model(model: object, exposed: Iterable[str] = ()) -> ModuleOp:
    """The tensors in `exposed` follow the outputs, since not every name outlives the import."""
    if isinstance(model, bytes | bytearray | memoryview):
        model, lifted = read_model(BytesIO(cast(bytes, model)))
        return _import(model, TensorReader(lifted=lifted), exposed)
    if not isinstance(model, ModelProto):
        raise Error(f"expected a path, bytes, a ModelProto or a Graph, not {type(model).__name__}")
    return _import(model, TensorReader(), exposed)


def _import(model: ModelProto, tensors: TensorReader, exposed: Iterable[str]) -> ModuleOp:
    if not model.graph.output:
        raise Error("not an ONNX model, or a truncated one (it has no graph with outputs)")
    if not model.opset_import:
        raise Error("not an ONNX model, or a truncated one (it imports no opset)")
    _check_names(model)
    source = Source(tensors, Functions(model.functions))
    source.functions.check_expansion(model.graph)
    importer = GraphImporter(model.graph, source, Place(_IMPLIED_OPSETS | opsets_of(model)))
    inputs = [
        info
        for info in model.graph.input
        if info.name not in importer.initializers
        or (model.ir_version >= _FIRST_IR_WITH_DEFAULTS and not _holds_strings(info))
    ]
    block = Block()
    defaults: dict[str, TensorData] = {}
    for info in inputs:
        with blaming(f"input {info.name!r}"):
            argument = block.insert_arg(_input_type(info), len(block.args))
            if info.name in importer.initializers:
                default = defaults[info.name] = tensors.read(importer.initializers.pop(info.name))
                if not type_of(argument).compatible(default.type):
                    raise Error(f"it is {type_of(argument)}, but its initializer is {default.type}")
            importer.define(info.name, argument)
    outputs = [*model.graph.output, *(ValueInfoProto(name=n) for n in importer.expose(exposed))]
    importer.add_nodes()
    results = [_output(importer, info) for info in outputs]
    block.add_ops(importer.ops)
    names = [info.name for info in inputs], [info.name for info in outputs]
    attributes = module_attributes(model, source.least_opset)
    return ModuleOp([make_function(block, results, *names, defaults)], attributes)


def _check_names(model: ModelProto) -> None:
    """Protobuf hands over a name that is not UTF-8 as bytes, and takes none back."""
    for body in (model.graph, *model.functions):
        for outermost in body.node:
            with blaming(describe_node(outermost)):
                for node in nested_nodes([outermost]):
                    _check_utf8([node.op_type, node.domain, *node.input, *node.output])
                    _check_utf8(attribute.name for attribute in node.attribute)
                    for graph in subgraphs(node):
                        _check_interface(graph)
    _check_interface(model.graph)
    _check_utf8(name for f in model.functions for name in (*f.input, *f.output))


def _check_interface(graph: GraphProto) -> None:
    _check_utf8(entry.name for entry in (*graph.input, *graph.output, *graph.initializer))


def _check_utf8(names: Iterable[str | bytes]) -> None:
    for name in names:
        if isinstance(name, bytes):
            raise Error(f"the name {name!r} is not UTF-8")


def _holds_strings(info: ValueInfoProto) -> bool:
    """Only numbers can be a default, so an initializer of strings is a constant."""
    return info.type.tensor_type.elem_type == TensorProto.STRING


def _input_type(info: ValueInfoProto) -> Attribute:
    type = value_type(info.type)
    if type == to_attribute(Tensor(UNKNOWN, None)):
        raise Error("it has no type")
    return type


def _output(importer: GraphImporter, info: ValueInfoProto) -> Value:
    """Declared output shapes are often stale, so inference has the say on them."""
    with blaming(f"output {info.name!r}"):
        value = importer.lookup(info.name)
        declared = from_attribute(value_type(info.type)).dtype
        if declared != UNKNOWN and dtype(value) not in (declared, UNKNOWN):
            raise Error(f"it is declared {declared.name}, but is {dtype(value).name}")
        return value
