"""An ONNX node to be written, as plain values, so that ops can export without importing `onnx`."""

from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

from ..definition import FieldOp
from ..tensor_data import TensorData
from ..tensor_types import Tensor, Value


@dataclass(frozen=True, eq=False)
class Temporary:
    """A tensor between two nodes that spell one op."""

    type: Tensor


Wire: TypeAlias = Value | TensorData | Temporary
"""What a node reads or writes. `TensorData` becomes an initializer."""


@dataclass
class Spelling:
    """One node. The exporter fits it to the operator's schema at the opset being written."""

    op_type: str
    inputs: list[Wire | None]
    outputs: list[Wire | None]
    attributes: dict[str, Any] = field(default_factory=dict[str, Any])
    """Values as an op's fields have them, regions included. None leaves one out."""
    domain: str = ""
    since: int = 1
    """The first opset of `domain` that will do, where the schemas do not tell."""

    @classmethod
    def of(cls, op: FieldOp, op_type: str, since: int = 1, **overrides: Any) -> Self:
        """The inverse of `OnnxNode.build`: operands are inputs, other fields are attributes."""
        fields = (*op.property_fields, *op.region_fields)
        attributes = {f.name: getattr(op, f.name) for f in fields if f.name != "outputs"}
        return cls(
            op_type, [*op.operand_slots()], [*op.results], attributes | overrides, since=since
        )
