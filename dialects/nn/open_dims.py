"""Open extents as values. Only a program, which knows its symbols, can compute them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

from ...errors import Error
from ...kernels.arrays import I64, Array, DType
from ...kernels.extents import Extent, Extents
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Dim, Shape, Tensor, Value, tensor
from .base import constant, ints
from .casts import cast
from .partial_values import Measuring


@op("nn.dims")
class Dims(Measuring):
    """`extents` as an int64 vector, or the only one as a `scalar`."""

    foldable = False

    extents: Extents
    _: KW_ONLY
    scalar: bool = False

    def measured(self) -> Dim | Shape:
        return self.extents[0] if self.scalar else self.extents

    def infer(self) -> Tensor:
        check(not self.scalar or len(self.extents) == 1, "a scalar holds one extent")
        return tensor(I64, [] if self.scalar else [len(self.extents)])

    def compute(self) -> Array:
        raise Error("its symbols have no values here")


def dims(extents: Sequence[Extent]) -> Value:
    """A new int64 vector; a constant if it can be."""
    known = [extent for extent in extents if isinstance(extent, int)]
    return ints(known) if len(known) == len(extents) else Dims(tuple(extents)).out


def dim(extent: Extent, element: DType = I64) -> Value:
    """The same for a scalar."""
    if isinstance(extent, int):
        return constant(extent, element)
    return cast(Dims((extent,), scalar=True).out, element)
