"""Steps from codes to codes, with no real values in between. Both can join an epilogue."""

from dataclasses import KW_ONLY

from ...kernels.arrays import F32, U8, DType, integer_range
from ...kernels.scalar import Scalar, clamp, lookup, round_even
from .. import nn
from ..definition import op
from ..tensor_data import TensorData
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype


@op("quant.rescale")
class Rescale(nn.Elementwise):
    """`saturate(round(x * multiplier) + zero_point)`: an accumulator as a code of type `to`."""

    x: Value
    multiplier: Value
    _: KW_ONLY
    to: DType
    zero_point: int = 0

    def typed_operands(self) -> list[Value]:
        return [self.x]

    def result_dtype(self, operand_dtype: DType) -> DType:
        return self.to

    def formula(self, x: Scalar, multiplier: Scalar) -> Scalar:
        steps = round_even(x.astype(F32) * multiplier.astype(F32))
        return clamp(steps + self.zero_point, *integer_range(self.to))


@op("quant.table")
class Table(nn.Elementwise):
    """`entries[x]` for an 8-bit `x`, whose byte is the index: -1 reads entry 255."""

    x: Value
    entries: TensorData

    def result_dtype(self, operand_dtype: DType) -> DType:
        return self.entries.data.dtype

    def infer(self) -> Tensor:
        check(dtype(self.x).itemsize == 1, "a table is indexed by 8 bits")
        check(self.entries.data.shape == (256,), "a table has 256 entries")
        return super().infer()

    def formula(self, x: Scalar) -> Scalar:
        return lookup(self.entries.data, x.astype(U8))
