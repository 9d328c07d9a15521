"""A check of numbers that only a run can make."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

from ...kernels.arrays import Array
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, type_of
from .base import NN
from .extents import extent_of
from .gathering import Gather
from .onnx_spelling import Spelling
from .partial_values import check_indices
from .shapes import ranked


@op("nn.bounded")
class Bounded(NN):
    """`x`, each element of which must be at least 0 and below the scalar `end`."""

    x: Value
    end: Value
    _: KW_ONLY
    what: str
    """What the error calls an element."""

    @property
    def problem(self) -> str:
        return f"{self.what} is out of range"

    def infer(self) -> Tensor:
        check_indices(x=self.x, end=self.end)
        ranked(self.end, 0, "end")
        return type_of(self.x)

    def compute(self, x: Array, end: Array) -> Array:
        check(((x >= 0) & (x < end)).all(), self.problem)
        return x

    def to_onnx(self, opset: int) -> Sequence[Spelling]:
        return [Spelling("Identity", [self.x], [self.out])]  # ONNX has no way to fail.


def rows_at(table: Value, indices: Value, what: str) -> Value:
    """A gather in which no index counts from the end."""
    return Gather(table, Bounded(indices, extent_of(table, 0), what=what).out).out
