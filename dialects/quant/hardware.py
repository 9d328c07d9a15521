"""Steps on codes that an NPU has in hardware and ONNX cannot spell. They are TOSA's."""

from dataclasses import KW_ONLY

import numpy as np

from ...kernels.arrays import I8, I32, U8, Array, Ints
from .. import nn
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, static_shape


def _extents_of_bytes(x: Value) -> Ints:
    dims = static_shape(x) or ()
    check(dtype(x) in (I8, U8) and dims and all(dims), "expected 8-bit codes of a static shape")
    return dims


@op("quant.interpolate")
class Interpolate(nn.NN):
    """The channels-last image `x`, resized bilinearly to `sizes`, in int32 with whole weights.

    Along each axis, new cell `i` lies at `(i * step + offset) / unit`, and two weights add up to
    `unit`. Beyond the image, its edges repeat.
    """

    x: Value
    _: KW_ONLY
    sizes: Ints
    units: Ints
    steps: Ints
    offsets: Ints

    def infer(self) -> Tensor:
        dims = _extents_of_bytes(self.x)
        lists = self.sizes, self.units, self.steps, self.offsets
        check(len(dims) == 4 and all(len(each) == 2 for each in lists), "expected two axes")
        check(min(*self.sizes, *self.units, *self.steps) > 0, "only offsets may be 0 or less")
        check(max(self.units) <= 2048, "a unit is at most 2048")
        return Tensor(I32, (dims[0], *self.sizes, dims[3]))

    def compute(self, x: Array) -> Array:
        y = x.astype(I32)
        geometry = zip(self.sizes, self.units, self.steps, self.offsets, strict=True)
        for axis, (size, unit, step, offset) in enumerate(geometry, 1):
            cells, shares = np.divmod(np.arange(size) * step + offset, unit)
            share = shares.astype(I32).reshape(-1, *[1] * (3 - axis))
            before, after = (y.take(cells + i, axis, mode="clip") for i in (0, 1))
            y = before * (unit - share) + after * share
        return y


@op("quant.largest_code")
class LargestCode(nn.NN):
    """Where along the last axis the largest code first occurs, as an int32."""

    x: Value

    def infer(self) -> Tensor:
        return Tensor(I32, _extents_of_bytes(self.x)[:-1])

    def compute(self, x: Array) -> Array:
        return np.asarray(x.argmax(axis=-1), I32)
