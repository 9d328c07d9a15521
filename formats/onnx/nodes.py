"""One ONNX node to `nn` ops: what is the same for every operator. The rest is in `NN.from_onnx`."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum
from functools import lru_cache
from math import inf
from typing import Any, cast

import numpy as np
from onnx import AttributeProto, NodeProto, OperatorSetIdProto, TensorProto, defs
from xdsl.ir import Operation

from ...dialects import nn, quant
from ...dialects.definition import discard
from ...dialects.nn.onnx_node import OnnxNode, Refused
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import Tensor, Value, dtype, to_attribute
from ...dialects.xdsl_internals import retype
from ...errors import Error, ShapeError
from ...kernels.arrays import F32, I64, DType
from .structure import describe_node
from .tensors import TensorReader, element_type, text

DEFAULT_DOMAIN = "ai.onnx"

_log = logging.getLogger("npuc")

_OPERATORS = {
    (cls.onnx_domain or DEFAULT_DOMAIN, cls.onnx): cls
    for cls in (*nn.DIALECT.operations, *quant.DIALECT.operations)
    if issubclass(cls, nn.NN) and cls.onnx
}
_OPERATORS[DEFAULT_DOMAIN, "FakeQuantize"] = quant.FakeQuantize  # OpenVINO takes it there too.
_DEFAULT_IF_EMPTY = ("auto_pad", "reduction")
"""The attributes for which ONNX Runtime reads an empty string as the default."""
_LENIENT_BEFORE = {"LayerNormalization": 17, "SimplifiedLayerNormalization": inf}
_CONSTANT_SPELLINGS = {"value_float": F32, "value_floats": F32, "value_int": I64, "value_ints": I64}
_REFUSALS = (Error, ValueError, LookupError, ArithmeticError)
"""What building an op raises for attributes and constants that make no sense to it."""


class Inexpressible(Error):
    """An op class cannot stand for a node, which may yet be valid."""


def domain_of(proto: NodeProto | OperatorSetIdProto) -> str:
    return text(proto.domain) or DEFAULT_DOMAIN


def class_of(proto: NodeProto) -> type[nn.NN] | None:
    return _OPERATORS.get((domain_of(proto), proto.op_type))


def without_stray_attributes(proto: NodeProto, opset: int) -> NodeProto:
    """ONNX Runtime's own norms pass over attributes that they do not know, so models carry some."""
    if domain_of(proto) != DEFAULT_DOMAIN or opset >= _LENIENT_BEFORE.get(proto.op_type, 0):
        return proto
    cleaned = NodeProto()
    cleaned.CopyFrom(proto)
    for attribute in list(cleaned.attribute):
        if attribute.name not in ("axis", "epsilon", "stash_type"):
            _log.warning("%s: attribute %r has no effect", describe_node(proto), attribute.name)
            cleaned.attribute.remove(attribute)
    return cleaned


def checked_schema(proto: NodeProto, opset: int) -> defs.OpSchema | None:
    """ONNX's description of the operator, if it has one. Raises an `Error` if `proto` defies it."""
    if not proto.op_type:
        raise Error("it names no operator")
    schema = _schema(domain_of(proto), proto.op_type, opset)
    if schema is not None:
        _check_operands(proto, schema)
        _check_attributes(proto, schema, opset)
    return schema


@lru_cache(maxsize=1024)
def _schema(domain: str, op_type: str, opset: int) -> defs.OpSchema | None:
    domain = "" if domain == DEFAULT_DOMAIN else domain
    known = defs.has(op_type, opset, domain)
    return defs.get_schema(op_type, opset, domain) if known else None


def _check_operands(proto: NodeProto, schema: defs.OpSchema) -> None:
    if len(proto.input) > schema.max_input:
        raise Error(f"expected at most {schema.max_input} inputs, got {len(proto.input)}")
    if len(proto.output) > schema.max_output:
        raise Error(f"expected at most {schema.max_output} outputs, got {len(proto.output)}")
    if not any(proto.output) and schema.min_output:
        raise Error("it has no output")
    formals = schema.inputs
    for position in range(max(len(proto.input), schema.min_input)):
        formal = formals[min(position, len(formals) - 1)]
        given = position < len(proto.input) and proto.input[position]
        if not given and formal.option != defs.OpSchema.FormalParameterOption.Optional:
            raise Error(f"input {formal.name!r} is missing")


def _check_attributes(proto: NodeProto, schema: defs.OpSchema, opset: int) -> None:
    formals = schema.attributes
    for attribute in proto.attribute:
        if attribute.name not in formals:
            raise Error(f"opset {opset} defines no attribute {attribute.name!r}")
        kind = cast(Enum, formals[attribute.name].type)
        if attribute.type != kind.value:
            raise Error(f"attribute {attribute.name!r} must be of type {kind.name}")
    given = {attribute.name for attribute in proto.attribute}
    for name, formal in formals.items():
        if formal.required and name not in given:
            raise Error(f"attribute {name!r} is missing")


def plain_node(
    proto: NodeProto, opset: int, inputs: Sequence[Value | None], tensors: TensorReader
) -> OnnxNode:
    attributes = {a.name: _attribute_value(a, tensors) for a in proto.attribute}
    for name in _DEFAULT_IF_EMPTY:
        if attributes.get(name) == "":
            del attributes[name]
    outputs = max((i + 1 for i, name in enumerate(proto.output) if name), default=0)
    return OnnxNode(opset, list(inputs), attributes, outputs)


def build_ops(
    cls: type[nn.NN], node: OnnxNode, built: list[Operation], *, may_never_run: bool
) -> Sequence[Value]:
    """Build the ops for `node`, which `built` is recording, and return the values of its outputs.

    If `cls` refuses the node, trying it without shapes tells why: either the shapes are at fault,
    which is no error in a branch until it is taken, or the class cannot express the node.
    """
    try:
        return _build(cls, node)
    except Refused:
        raise
    except _REFUSALS as error:
        problem = str(error)
    if issubclass(cls, nn.Fused):  # ONNX Runtime takes more shapes than npuc does.
        raise Inexpressible(problem)
    discard(built)
    built.clear()
    try:
        results = _build_without_shapes(cls, node)
    except _REFUSALS:
        raise Inexpressible(problem) from None
    if not may_never_run:
        raise ShapeError(problem)
    return results


def _build(cls: type[nn.NN], node: OnnxNode) -> Sequence[Value]:
    node = replace(node, inputs=list(node.inputs), attributes=dict(node.attributes))
    if cls is nn.Constant:
        _spell_as_tensor(node)
    _promote_attributes(node, cls)
    for f in cls.property_fields:
        if f.type == DType and (code := node.attributes.pop(f.name, TensorProto.UNDEFINED)):
            node.attributes[f.name] = element_type(code)
    return cls.from_onnx(node)


def _build_without_shapes(cls: type[nn.NN], node: OnnxNode) -> Sequence[Value]:
    types = {value: value.type for value in node.inputs if value is not None}
    try:
        for value in types:
            retype(value, to_attribute(Tensor(dtype(value), None)))
        return _build(cls, node)
    finally:
        for value, type in types.items():
            retype(value, type)


def _attribute_value(proto: AttributeProto, tensors: TensorReader) -> Any:
    match proto.type:
        case AttributeProto.INT:
            return proto.i
        case AttributeProto.INTS:
            return tuple(proto.ints)
        case AttributeProto.FLOAT:
            return _shortest(proto.f)
        case AttributeProto.FLOATS:
            return tuple(map(_shortest, proto.floats))
        case AttributeProto.STRING:
            return text(proto.s)
        case AttributeProto.STRINGS:
            return tuple(map(text, proto.strings))
        case AttributeProto.TENSOR if proto.t.data_type != TensorProto.STRING:
            return tensors.read(proto.t)
        case AttributeProto.SPARSE_TENSOR:
            return tensors.read(proto.sparse_tensor)
        case AttributeProto.GRAPH:
            return proto.g
        case _:
            raise Inexpressible(f"attribute {proto.name!r} is not supported")


def _shortest(value: float) -> float:
    """The shortest decimal that gives the same float32: 0.1, not 0.10000000149011612."""
    return float(str(np.float32(value)))


def _spell_as_tensor(node: OnnxNode) -> None:
    """Constant has six ways to state a number."""
    if len(node.attributes) != 1:
        raise Error(f"expected one value, got {len(node.attributes)}")
    ((name, value),) = node.attributes.items()
    if name in _CONSTANT_SPELLINGS:
        node.attributes = {"value": TensorData.of(np.array(value, _CONSTANT_SPELLINGS[name]))}
    elif name == "sparse_value":
        node.attributes = {"value": value}


def _promote_attributes(node: OnnxNode, cls: type[nn.NN]) -> None:
    """Old opsets have attributes where new ones have inputs, such as Clip's `min`."""
    for position, operand in enumerate(cls.operand_fields):
        if operand.name not in node.attributes:
            continue
        value = np.asarray(node.attributes.pop(operand.name))
        node.inputs += [None] * (position + 1 - len(node.inputs))
        data = node.inputs[0]
        if value.dtype.kind != "f" or value.size == 0:
            node.inputs[position] = nn.constant(value, I64)
        elif value.ndim == 0 and data is not None:  # A scalar stands for an element of the data.
            with np.errstate(over="ignore"):
                node.inputs[position] = nn.constant_like(data, value.astype(F32))
        else:
            node.inputs[position] = nn.constant(value, F32)
