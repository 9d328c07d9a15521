"""Steps from codes to codes, with no real values in between. All can join an epilogue."""

from dataclasses import KW_ONLY

from ...kernels.arrays import F32, I16, I32, I64, U8, DType, integer_range
from ...kernels.fixed_point import rescaled
from ...kernels.scalar import Scalar, clamp, lookup, round_even, select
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


@op("quant.fixed_rescale")
class FixedRescale(nn.Elementwise):
    """`saturate(((x - input_zero_point) * multiplier >> shift) + zero_point)`, as TOSA's RESCALE.

    The shift rounds half up. With `double_round`, the product is first rounded at bit 31.
    """

    x: Value
    multiplier: Value
    shift: Value
    _: KW_ONLY
    to: DType
    input_zero_point: int = 0
    zero_point: int = 0
    double_round: bool = False

    def typed_operands(self) -> list[Value]:
        return [self.x]

    def result_dtype(self, operand_dtype: DType) -> DType:
        return self.to

    def formula(self, x: Scalar, multiplier: Scalar, shift: Scalar) -> Scalar:
        value = x.astype(I64) - self.input_zero_point
        steps = rescaled(value, multiplier.astype(I64), shift.astype(I64), twice=self.double_round)
        return clamp(steps + self.zero_point, *integer_range(self.to))


@op("quant.table")
class Table(nn.Elementwise):
    """`entries[x]` for an 8-bit `x`, whose byte is the index: -1 reads entry 255.

    For an int16 `x` it is TOSA's TABLE: 513 int16 entries, one for every 128th code from the least,
    are interpolated to an int32 with 7 bits of fraction.
    """

    x: Value
    entries: TensorData

    def result_dtype(self, operand_dtype: DType) -> DType:
        return I32 if operand_dtype == I16 else self.entries.data.dtype

    def infer(self) -> Tensor:
        entries = self.entries.data
        if dtype(self.x) == I16:
            check((entries.shape, entries.dtype) == ((513,), I16), "expected 513 int16 entries")
        else:
            check(dtype(self.x).itemsize == 1, "a table is indexed by 8 bits, or by int16")
            check(entries.shape == (256,), "a table has 256 entries")
        return super().infer()

    def formula(self, x: Scalar) -> Scalar:
        if x.dtype != I16:
            return lookup(self.entries.data, x.astype(U8))
        code = x.astype(I32)
        byte = (code >> 7).astype(U8)

        def entry(offset: int) -> Scalar:
            below, above = self.entries.data[offset : offset + 512].astype(I32).reshape(2, 256)
            return select(code < 0, lookup(below, byte), lookup(above, byte))

        return entry(0) * 128 + (entry(1) - entry(0)) * (code & 127)
