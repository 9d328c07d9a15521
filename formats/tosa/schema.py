"""The tensors and operators of a TOSA 1.0 graph, in the terms of the generated bindings."""

from dataclasses import dataclass, field
from typing import TypeAlias

from xdsl.ir import Operation

from ...dialects.names import node_names
from ...kernels.arrays import Array, Ints
from . import bindings

VERSION = (1, 0, 0)

Type: TypeAlias = bindings.DType
Op: TypeAlias = bindings.Op

SINGLE_ROUND = bindings.RoundingMode.SINGLE_ROUND
DOUBLE_ROUND = bindings.RoundingMode.DOUBLE_ROUND
NEAREST = bindings.ResizeMode.NEAREST
BILINEAR = bindings.ResizeMode.BILINEAR
PROPAGATE_NAN = bindings.NanPropagationMode.PROPAGATE

Field: TypeAlias = bool | int | Ints | bytes
"""One field of an attribute table."""


@dataclass(frozen=True, eq=False)
class Tensor:
    type: Type
    shape: Ints
    data: Array | None = field(default=None, repr=False)
    """The elements of a constant."""


@dataclass(frozen=True, eq=False)
class Operator:
    op: Op
    inputs: tuple[Tensor, ...]
    output: Tensor
    attribute: tuple[Field, ...]
    """The fields of the op's attribute table, in the schema's order."""
    origin: Operation | None
    """The op that it was written for."""

    @property
    def node(self) -> str:
        """The ONNX node that it stands for."""
        return next(iter(node_names(self.origin)), self.origin.name) if self.origin else ""

    @property
    def fields(self) -> dict[str, Field]:
        """`attribute`, by the schema's names."""
        _, table = bindings.ATTRIBUTES[self.op]
        return dict(zip(bindings.TABLES.get(table, ()), self.attribute, strict=True))
