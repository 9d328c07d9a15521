"""The base of ONNX Runtime's fused operators, such as SkipLayerNormalization.

Each stays one op, and so exports as it came, until a target wants the plain ops of its `expand`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from ...errors import Error
from ...kernels.arrays import Ints
from ..tensor_types import Value
from .arithmetic import Add
from .composite import Composite
from .onnx_node import OnnxNode
from .onnx_spelling import Spelling

MICROSOFT = "com.microsoft"


class Fused(Composite):
    """A node that asks for more than the fields of its class can say stays opaque."""

    onnx_domain = MICROSOFT
    switched_off: ClassVar[Mapping[str, object]] = {}
    """Attributes without a field, each with the one value at which it asks for nothing."""
    skipped_outputs: ClassVar[Ints] = ()
    """The positions of the node's outputs that have no result."""

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        for position, value in enumerate(node.inputs):
            if value is not None and position >= len(cls.operand_fields):
                raise Error(f"input {position} is not supported")
        for name, value in cls.switched_off.items():
            if node.attributes.pop(name, value) != value:
                raise Error(f"attribute {name!r} is supported only as {value!r}")
        if "outputs" in node.attributes:
            raise Error("attribute 'outputs' is not supported")
        node.outputs -= sum(position < node.outputs for position in cls.skipped_outputs)
        try:
            return super().from_onnx(node)
        except (TypeError, AttributeError) as error:  # There is no schema to check them first.
            raise Error(f"an attribute has the wrong type: {error}") from error

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        (node,) = super().to_onnx(opset)
        outputs = list(node.outputs)
        for position in self.skipped_outputs:
            outputs.insert(position, None)
        return [replace(node, outputs=outputs)]


def biased(x: Value, bias: Value | None) -> Value:
    return x if bias is None else Add(x, bias).out
