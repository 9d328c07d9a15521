"""One ONNX node to `nn` ops: what is the same for every operator. The rest is in `NN.from_onnx`."""

from collections.abc import Mapping, Sequence
from enum import Enum
from functools import cache
from typing import Any, cast

import numpy as np
from onnx import AttributeProto, NodeProto, defs

from ...dialects import nn
from ...dialects.nn.onnx_node import OnnxNode
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import Value
from ...errors import Error
from ...kernels.arrays import F32, I64
from .tensors import TensorReader, text

DEFAULT_DOMAIN = "ai.onnx"

_OPERATORS = {cls.onnx: cls for cls in nn.DIALECT.operations if issubclass(cls, nn.NN) and cls.onnx}
_CONSTANT_SPELLINGS = {"value_float": F32, "value_floats": F32, "value_int": I64, "value_ints": I64}


def import_node(
    proto: NodeProto,
    inputs: Sequence[Value | None],
    opsets: Mapping[str, int],
    tensors: TensorReader,
) -> Sequence[Value]:
    """Build the ops for `proto`, and return the values of its outputs."""
    domain = proto.domain or DEFAULT_DOMAIN
    if domain != DEFAULT_DOMAIN or proto.op_type not in _OPERATORS:
        raise Error(f"the operator {domain}.{proto.op_type} is not supported")
    if domain not in opsets:
        raise Error(f"the model imports no opset for {domain}; is the file truncated?")
    _check_schema(proto, opsets[domain])
    cls = _OPERATORS[proto.op_type]
    attributes = {a.name: _attribute_value(a, tensors) for a in proto.attribute}
    outputs = max((i + 1 for i, name in enumerate(proto.output) if name), default=0)
    node = OnnxNode(opsets[domain], list(inputs), attributes, outputs)
    if cls is nn.Constant:
        _spell_as_tensor(node)
    _promote_attributes(node, cls)
    return cls.from_onnx(node)


@cache
def _schema(op_type: str, opset: int) -> defs.OpSchema:
    if not defs.has(op_type, opset):
        raise Error(f"opset {opset} has no operator {op_type}")
    return defs.get_schema(op_type, opset)


def _check_schema(proto: NodeProto, opset: int) -> None:
    """Spares each op's mapping the checks that ONNX's own description of it can make."""
    schema = _schema(proto.op_type, opset)
    if len(proto.input) > schema.max_input:
        raise Error(f"expected at most {schema.max_input} inputs, got {len(proto.input)}")
    for position, formal in enumerate(schema.inputs):
        given = position < len(proto.input) and proto.input[position]
        if not given and formal.option != defs.OpSchema.FormalParameterOption.Optional:
            raise Error(f"input {formal.name!r} is missing")
    for attribute in proto.attribute:
        formal = schema.attributes.get(attribute.name)
        if formal is None:
            raise Error(f"opset {opset} defines no attribute {attribute.name!r}")
        kind = cast(Enum, formal.type)
        if attribute.type != kind.value:
            raise Error(f"attribute {attribute.name!r} must be of type {kind.name}")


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
        case AttributeProto.TENSOR:
            return tensors.read(proto.t)
        case _:
            raise Error(f"attribute {proto.name!r} is not supported")


def _shortest(value: float) -> float:
    """The shortest decimal that gives the same float32: 0.1, not 0.10000000149011612."""
    return float(str(np.float32(value)))


def _spell_as_tensor(node: OnnxNode) -> None:
    """Constant has five ways to state a number."""
    if len(node.attributes) != 1:
        raise Error(f"expected one value, got {len(node.attributes)}")
    ((name, value),) = node.attributes.items()
    if name in _CONSTANT_SPELLINGS:
        node.attributes = {"value": TensorData.of(np.array(value, _CONSTANT_SPELLINGS[name]))}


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
