"""An ONNX node as plain values, so that ops can map themselves without importing `onnx`."""

from dataclasses import MISSING, dataclass
from typing import Any, TypeVar

from ...errors import Error
from ..definition import FieldOp
from ..tensor_types import Value

_Op = TypeVar("_Op", bound=FieldOp)


class Refused(Error):
    """A node must not be imported at all, not even as `nn.opaque`."""


@dataclass
class OnnxNode:
    opset: int
    inputs: list[Value | None]
    attributes: dict[str, Any]
    """Lists are tuples, strings are `str` and tensors are `TensorData`."""
    outputs: int

    def build(self, cls: type[_Op], **overrides: Any) -> _Op:
        """Construct `cls`: inputs fill its operands in order, attributes its properties by name.

        A property called `outputs` receives the number of outputs that the node has.
        """
        fields: dict[str, Any] = {"outputs": self.outputs} if "outputs" in cls.fields else {}
        for position, f in enumerate(cls.operand_fields):
            if f.is_variadic:
                fields[f.name] = self.inputs[position:]
            elif position < len(self.inputs) and self.inputs[position] is not None:
                fields[f.name] = self.inputs[position]
        fields |= self.attributes | overrides
        for name in fields.keys() - cls.fields.keys():
            raise Error(f"attribute {name!r} is not supported")
        for f in cls.fields.values():
            if f.type is bool and fields.get(f.name) not in (None, 0, 1):  # Runtimes differ on it.
                raise Error(f"attribute {f.name!r} must be 0 or 1, not {fields[f.name]}")
            if f.name not in fields and f.is_operand and f.optional:
                fields[f.name] = None
            if f.name not in fields and f.default is MISSING:
                raise Error(f"{'input' if f.is_operand else 'attribute'} {f.name!r} is missing")
        return cls(**fields)
