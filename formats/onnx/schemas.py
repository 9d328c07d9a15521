"""Fitting a node to its operator's schema at one opset, or finding the opset that it needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache
from typing import Any, cast

import numpy as np
from onnx import AttributeProto, TensorProto, defs, helper

from ...dialects.nn import constant_value
from ...dialects.nn.onnx_spelling import Spelling, Temporary, Wire
from ...dialects.tensor_data import TensorData
from ...dialects.tensor_types import UNKNOWN, Tensor, type_of
from ...errors import Error
from ...kernels.arrays import Array, DType
from .retired import is_retired

OLDEST_OPSET, NEWEST_OPSET = 11, defs.onnx_opset_version()
"""The opsets that can be written."""
USUAL_OPSET = 13
"""What a model gets whose own opset cannot be written."""

STANDARD_SINCE = {"LayerNormalization": 17, "ThresholdedRelu": 10}
"""Operators that ONNX Runtime also takes, with the same meaning, at the opsets before their own."""

_NEW_MEANING = {"GroupNormalization": 21, "Resize": 11, "RoiAlign": 16}
"""Opsets at which an operator changes although its old attributes and inputs stay valid."""


class Unfit(Error):
    """A node cannot be written at this opset. A later one may do."""


@dataclass(frozen=True)
class Formal:
    """An attribute in a schema."""

    kind: int
    """An `AttributeProto.AttributeType`."""
    default: Any
    required: bool


@dataclass(frozen=True)
class Schema:
    """ONNX's description of an operator, read once: each access to its own is a copy."""

    since: int
    inputs: tuple[str, ...]
    attributes: dict[str, Formal]
    input_types: tuple[frozenset[str], ...]
    output_types: tuple[frozenset[str], ...]
    variadic: bool


@cache
def schema_at(op_type: str, opset: int) -> Schema | None:
    if not defs.has(op_type, opset) or (found := defs.get_schema(op_type, opset)).deprecated:
        return None
    attributes = {
        name: Formal(cast(Enum, formal.type).value, _default(formal.default_value), formal.required)
        for name, formal in found.attributes.items()
    }
    return Schema(
        found.since_version,
        tuple(formal.name for formal in found.inputs),
        attributes,
        tuple(frozenset(formal.types) for formal in found.inputs),
        tuple(frozenset(formal.types) for formal in found.outputs),
        found.max_input > len(found.inputs),
    )


def _default(proto: AttributeProto) -> Any:
    return _comparable(helper.get_attribute_value(proto)) if proto.type else None


def _comparable(value: Any) -> Any:
    """An attribute's value as a file would hold it."""
    if isinstance(value, list | tuple):
        return tuple(map(_comparable, cast(Sequence[Any], value)))
    if isinstance(value, float):
        with np.errstate(over="ignore"):
            return float(np.float32(value))
    return value.decode() if isinstance(value, bytes) else value


def is_defined(node: Spelling, opset: int) -> bool:
    return bool(node.domain) or schema_at(node.op_type, opset) is not None


def fit(node: Spelling, opset: int) -> Spelling:
    """`node`, which has its newest form, as `opset` writes it. Raises `Unfit` if it cannot."""
    if node.domain:
        return node
    schema = schema_at(node.op_type, opset)
    if schema is None:
        raise Unfit(f"there is no {node.op_type}")
    if opset < node.since:
        raise Unfit(f"{node.op_type} cannot do this")
    newest = schema_at(node.op_type, NEWEST_OPSET) or schema
    inputs, attributes = list(node.inputs), dict(node.attributes)
    while len(inputs) > len(schema.inputs) and not schema.variadic:
        if (extra := inputs.pop()) is not None:
            name = newest.inputs[len(inputs)]
            attributes[name] = _demoted(node.op_type, name, extra, schema)
    _check_types(node.op_type, inputs, schema.input_types)
    _check_types(node.op_type, node.outputs, schema.output_types)
    kept = {k: v for k, v in attributes.items() if _is_needed(node.op_type, k, v, schema, newest)}
    return replace(node, inputs=inputs, attributes=kept)


def _demoted(op_type: str, name: str, wire: Wire, schema: Schema) -> Any:
    """The attribute that stands for an input of later opsets, such as ReduceMean's `axes`."""
    if name not in schema.attributes:
        raise Unfit(f"{op_type} has no input {name!r}")
    if (array := constant_of(wire)) is None:
        raise Unfit(f"{name!r} of {op_type} must be a constant")
    if schema.attributes[name].kind in (AttributeProto.INT, AttributeProto.FLOAT):
        return array.item()
    if schema.attributes[name].required and not array.size:
        raise Unfit(f"{name!r} of {op_type} must not be empty")
    return tuple(array.flatten().tolist()) or None


def _is_needed(op_type: str, name: str, value: Any, schema: Schema, newest: Schema) -> bool:
    if value is None:
        return False
    if formal := schema.attributes.get(name):
        # A list stays even if it is the default: function bodies that read one fail without it.
        is_list = isinstance(value, tuple) and value != ()
        return formal.required or is_list or not _is_default(value, formal)
    if name not in newest.attributes or not _is_default(value, newest.attributes[name]):
        raise Unfit(f"{op_type} has no attribute {name!r}")
    return False


def _is_default(value: Any, formal: Formal) -> bool:
    """An empty list says no more than an absent one. An element type is never a default."""
    plain = _comparable(value)
    return not isinstance(plain, np.dtype) and plain in ((), formal.default)


def _check_types(
    op_type: str, wires: Sequence[Wire | None], allowed: Sequence[frozenset[str]]
) -> None:
    for position, wire in enumerate(wires):
        if wire is None or (dtype := wire_type(wire).dtype) == UNKNOWN:
            continue
        if _type_string(dtype) not in allowed[min(position, len(allowed) - 1)]:
            raise Unfit(f"{op_type} does not take {dtype.name}")


@cache
def _type_string(dtype: DType) -> str:
    return f"tensor({TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(dtype)).lower()})"


def wire_type(wire: Wire) -> Tensor:
    return wire.type if isinstance(wire, TensorData | Temporary) else type_of(wire)


def constant_of(wire: Wire) -> Array | None:
    if isinstance(wire, Temporary):
        return None
    return wire.data if isinstance(wire, TensorData) else constant_value(wire)


def check_unchanged(op_type: str, own: int, opset: int) -> None:
    """Raise unless a node written for the opset `own` means the same at `opset`."""
    if is_retired(op_type, own):
        raise Error(f"npuc keeps this {op_type} as opset {own} has it, but opset {opset} lacks it")
    if own < STANDARD_SINCE.get(op_type, 0):
        return
    before, after = schema_at(op_type, own), schema_at(op_type, opset)
    if own == opset or not defs.has(op_type) or (before and after and before.since == after.since):
        return
    if opset < own:
        raise Unfit(f"{op_type} is kept as opset {own} defines it")
    if not (before and after and _extends(after, before)) or (
        own < _NEW_MEANING.get(op_type, 0) <= opset
    ):
        raise Error(
            f"npuc keeps this {op_type} as opset {own} defines it, but opset {opset} defines "
            "it differently; convert the model first, with onnx.version_converter"
        )


def _extends(new: Schema, old: Schema) -> bool:
    added = [formal for name, formal in new.attributes.items() if name not in old.attributes]
    return (
        new.inputs[: len(old.inputs)] == old.inputs
        and all(new.attributes.get(name) == formal for name, formal in old.attributes.items())
        and not any(formal.required for formal in added)
    )
