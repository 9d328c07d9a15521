"""The part of TOSA's flatbuffer schema (`tosa.fbs`, version 1.0) that npuc writes."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import TypeAlias

from ...kernels.arrays import Array, Ints

VERSION = (1, 0, 0)


class Type(IntEnum):
    INT8 = 3
    INT16 = 4
    INT32 = 5
    INT48 = 6
    SHAPE = 10


class Op(IntEnum):
    """Each op's attribute table has the same number in the schema's `Attribute` union."""

    CONV2D = 3
    DEPTHWISE_CONV2D = 5
    MATMUL = 7
    MAX_POOL2D = 8
    CLAMP = 11
    ADD = 15
    MAXIMUM = 26
    MINIMUM = 27
    MUL = 28
    SUB = 30
    TABLE = 31
    REDUCE_MAX = 51
    REDUCE_MIN = 52
    REDUCE_SUM = 54
    CONCAT = 55
    PAD = 56
    RESHAPE = 57
    SLICE = 59
    TILE = 60
    TRANSPOSE = 61
    GATHER = 62
    RESIZE = 64
    RESCALE = 66
    CONST = 67
    IDENTITY = 68
    CONST_SHAPE = 75


SINGLE_ROUND, DOUBLE_ROUND = 1, 3
NEAREST = 1
PROPAGATE_NAN = 1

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
    origin: str
    """The ONNX node that it stands for."""
