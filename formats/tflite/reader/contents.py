"""What a `.tflite` file holds, as plain data."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ....errors import Error
from ....kernels.arrays import Array, DType, Ints, dtype_named

ABSENT = -1
"""In place of the index of an optional input."""

_NUMBERS = {
    *("BOOL", "FLOAT16", "BFLOAT16", "FLOAT32", "FLOAT64"),
    *(f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
}


class Grid(NamedTuple):
    """A real value is `(code - zero_point) * scale`, with one pair or one for each of `axis`."""

    scales: Array
    zero_points: Array
    axis: int = 0


@dataclass(frozen=True, eq=False)
class FileTensor:
    name: str
    type: str
    shape: Ints
    open_axes: Ints
    """Those that may be resized."""
    grid: Grid | None
    data: Array | None
    """A constant's bytes."""
    is_variable: bool
    obstacle: str
    """Why it cannot be read, if it cannot."""

    @property
    def dtype(self) -> DType:
        """Codes of 4 bits are widened to 8, as the kernels do."""
        if self.obstacle:
            raise Error(f"tensor {self.name!r} {self.obstacle}")
        if self.type == "INT4" and self.data is not None:
            return dtype_named("int8")
        if self.type not in _NUMBERS:
            raise Error(f"tensor {self.name!r} has the type {self.type}, which is not supported")
        return dtype_named(self.type.lower())

    def elements(self) -> Array:
        data = np.zeros(0, np.uint8) if self.data is None else self.data
        element = self.dtype
        count = prod(self.shape)
        size = (count + 1) // 2 if self.type == "INT4" else count * element.itemsize
        if data.size != size:
            raise Error(f"tensor {self.name!r} has {data.size} bytes; its shape needs {size}")
        if self.type == "INT4":
            data = np.stack([data << 4, data], axis=1).view(element).ravel()[:count] >> 4
        elif self.type == "BOOL":
            data = data != 0
        return np.require(data.view(element), requirements="A").reshape(self.shape)


@dataclass(frozen=True, eq=False)
class Operator:
    kind: str
    inputs: Ints
    outputs: Ints
    options_table: str
    options: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Subgraph:
    tensors: list[FileTensor]
    operators: list[Operator]
    inputs: Ints
    outputs: Ints

    def node_name(self, operator: Operator) -> str:
        """An operator has no name of its own, so it goes by its first output's.

        The converter joins the names of all that it has fused with ";". The first will often do.
        """
        if not operator.outputs:
            return operator.kind
        name = self.tensors[operator.outputs[0]].name
        short = _first_part(name)
        return short if short and self._first_parts[short] == 1 else name

    @cached_property
    def _first_parts(self) -> Counter[str]:
        firsts = (operator.outputs[0] for operator in self.operators if operator.outputs)
        return Counter(_first_part(self.tensors[index].name) for index in firsts)


def _first_part(name: str) -> str:
    return name.partition(";")[0]
