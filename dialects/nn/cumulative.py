"""Running sums and products."""

from dataclasses import KW_ONLY
from typing import ClassVar

import numpy as np

from ...kernels.arrays import Array, widen
from ...kernels.reduce import COMBINERS, identity
from ..definition import op
from ..tensor_types import Tensor, Value, dtype, rank, type_of
from .base import NN, constant_value
from .kinds import Kind
from .shapes import normalize_axis, single_int


class Cumulative(NN):
    """Each element combined with those before it along `axis`, or after it if `reverse`."""

    combiner: ClassVar[str]

    x: Value
    axis: Value
    _: KW_ONLY
    exclusive: bool = False
    reverse: bool = False

    def infer(self) -> Tensor:
        Kind.NUMBERS.checked(dtype(self.x))
        axis, axes = constant_value(self.axis), rank(self.x)
        if axis is not None and axes is not None:
            normalize_axis(single_int(axis, "the axis"), axes)
        return type_of(self.x)

    def compute(self, x: Array, along: Array) -> Array:
        axis, step = (
            normalize_axis(single_int(along, "the axis"), x.ndim),
            -1 if self.reverse else 1,
        )
        rows = np.moveaxis(widen(x), axis, 0)[::step]
        totals = COMBINERS[self.combiner].accumulate(rows, dtype=rows.dtype)
        if self.exclusive:
            totals = np.roll(totals, 1, axis=0)
            totals[:1] = identity(self.combiner, rows.dtype)
        return np.moveaxis(totals[::step], 0, axis).astype(x.dtype, copy=False)


@op("nn.cum_sum", onnx="CumSum")
class CumSum(Cumulative):
    """The running sum."""

    combiner = "add"


@op("nn.cum_prod", onnx="CumProd")
class CumProd(Cumulative):
    """The running product."""

    combiner = "mul"
