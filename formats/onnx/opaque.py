"""ONNX nodes into `nn.opaque`, and out of it again."""

from collections.abc import Mapping, Sequence

import numpy as np
from google.protobuf.message import DecodeError
from onnx import (
    ModelProto,
    NodeProto,
    TensorProto,
    TypeProto,
    defs,
    helper,
    inliner,
    numpy_helper,
    shape_inference,
)
from xdsl.ir import Attribute

from ...dialects import nn
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import (
    UNKNOWN,
    Dim,
    Tensor,
    Value,
    from_attribute,
    shape,
    to_attribute,
)
from ...dialects.xdsl_internals import retype
from ...errors import Error, ShapeError
from .functions import Functions
from .nodes import DEFAULT_DOMAIN, domain_of
from .schemas import check_unchanged
from .structure import captures, nested_nodes, subgraphs
from .tensors import TensorReader, text
from .value_types import type_proto, value_type

_MAX_SHAPE_DATA = 1024
"""Inference reads constants such as shapes and axes; none of those has more elements."""


def stored_model(op: nn.Opaque) -> ModelProto:
    """A model whose one node is that of `op`, names unchanged, with the opsets it uses."""
    try:
        model = ModelProto.FromString(op.proto.data.tobytes())
    except DecodeError as error:
        raise Error(f"its ONNX node is corrupt: {error}") from error
    if len(model.graph.node) != 1:
        raise Error(f"it holds {len(model.graph.node)} ONNX nodes, not 1")
    return model


def check_foreign(op: nn.Opaque, opset: int) -> None:
    """Raise unless `op`, with all nodes in its subgraphs, keeps its meaning at `opset`."""
    model = stored_model(op)
    own = next((e.version for e in model.opset_import if domain_of(e) == DEFAULT_DOMAIN), opset)
    for node in nested_nodes(model.graph.node):
        if domain_of(node) == DEFAULT_DOMAIN:
            check_unchanged(node.op_type, own, opset)


def names_read(node: NodeProto) -> list[str]:
    """The node's name for each operand of its `nn.opaque`."""
    return [*filter(None, node.input), *captures(node)]


def standalone_model(
    node: NodeProto, opsets: Mapping[str, int], tensors: TensorReader, functions: Functions
) -> ModelProto:
    """A model of `node` that needs neither the files nor the functions of the one it is from."""
    model = ModelProto(ir_version=10)
    model.graph.node.append(node)
    if any(map(functions.called_by, nested_nodes([node]))):
        model = _without_calls(model, opsets, functions)
    nodes = list(nested_nodes(model.graph.node))
    for inner in nodes:
        for tensor in _tensors_of(inner):
            tensors.embed(tensor)
    used = {DEFAULT_DOMAIN, *map(domain_of, nodes)}
    _import_opsets(model, {domain: opsets[domain] for domain in opsets if domain in used})
    return model


def _without_calls(
    model: ModelProto, opsets: Mapping[str, int], functions: Functions
) -> ModelProto:
    node = model.graph.node[0]
    model.graph.input.extend(map(helper.make_empty_tensor_value_info, {*names_read(node)}))
    model.functions.extend(functions)
    _import_opsets(model, opsets)
    try:
        return inliner.inline_local_functions(model)
    except Exception as error:  # C++ exceptions arrive as many types.
        raise Error(f"cannot inline the functions that its subgraphs call: {error}") from error


def _import_opsets(model: ModelProto, opsets: Mapping[str, int]) -> None:
    del model.opset_import[:]
    for domain, version in opsets.items():
        model.opset_import.add(domain="" if domain == DEFAULT_DOMAIN else domain, version=version)


def _tensors_of(node: NodeProto) -> list[TensorProto]:
    found = [tensor for graph in subgraphs(node) for tensor in graph.initializer]
    for attribute in node.attribute:
        found += [attribute.t] if attribute.HasField("t") else attribute.tensors
    return found


def build_opaque(
    model: ModelProto, inputs: Sequence[Value | None], types: Sequence[Attribute]
) -> nn.Opaque:
    """`inputs` ends with the captures, and `types` has an entry per named output."""
    node = model.graph.node[0]
    op = nn.Opaque(
        inputs,  # pyright: ignore[reportArgumentType] (omitted inputs leave gaps)
        op_type=text(node.op_type),
        domain="" if domain_of(node) == DEFAULT_DOMAIN else domain_of(node),
        opset=next(e.version for e in model.opset_import if domain_of(e) == domain_of(node)),
        outputs=len(types),
        captures=tuple(map(text, captures(node))),
        proto=TensorData.of(np.frombuffer(model.SerializeToString(), np.uint8)),
    )
    for result, type in zip(op.results, types, strict=True):
        retype(result, type)
    return op


def infer_outputs(
    model: ModelProto, schema: defs.OpSchema, operands: Sequence[Value]
) -> dict[str, Attribute]:
    """What ONNX infers for the outputs of the one node. Raises `ShapeError` if it rejects it."""
    node = model.graph.node[0]
    values = dict(zip(names_read(node), operands, strict=True))
    types = {name: type_proto(value.type) for name, value in values.items()}
    if TypeProto() in types.values():
        return {}
    arrays = {name: nn.constant_value(value) for name, value in values.items()}
    data = {
        name: numpy_helper.from_array(array)
        for name, array in arrays.items()
        if array is not None and array.size <= _MAX_SHAPE_DATA
    }
    try:
        inferred = shape_inference.infer_node_outputs(
            schema, node, types, data, opset_imports=list(model.opset_import)
        )
    except Exception as error:  # C++ exceptions arrive as many types.
        raise ShapeError(str(error).strip()) from error
    names = {dim for value in operands for dim in shape(value) or ()}
    return {name: _without_new_names(value_type(type), names) for name, type in inferred.items()}


def _without_new_names(attr: Attribute, known: set[Dim]) -> Attribute:
    """ONNX makes up names for open dims, and would make up the same ones for the next node."""
    type = from_attribute(attr)
    if type.shape is None:
        return attr
    dims = tuple(dim if isinstance(dim, int) or dim in known else None for dim in type.shape)
    return to_attribute(Tensor(type.dtype, dims))


def best_type(inferred: Attribute | None, declared: Attribute) -> Attribute:
    """Declarations go stale, so they only fill in what inference leaves open."""
    if inferred is None or inferred == to_attribute(Tensor(UNKNOWN, None)):
        return declared
    ours, theirs = from_attribute(inferred), from_attribute(declared)
    if ours.dtype == UNKNOWN or not ours.compatible(theirs):
        return inferred
    return to_attribute(ours.refined(theirs))
