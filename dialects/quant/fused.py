"""ONNX Runtime's fused operators on quantized weights."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

import numpy as np

from ...kernels.arrays import I8, I64, U8, is_integer
from ...kernels.extents import ceil_div
from .. import nn
from ..definition import op
from ..nn.extents import extent_of, known_shape
from ..nn.fused_attention import ProjectedAttention
from ..nn.kinds import Kind
from ..nn.partial_values import check_indices
from ..nn.shapes import normalize_axis, same_dtype, same_shape, with_dim
from ..tensor_op import check
from ..tensor_types import Shape, Tensor, Value, dtype, shape, static_shape, tensor
from .linear import Dequantize
from .packed import Unpack
from .products import MatMulIntegerToFloat


@op("quant.attention", onnx="QAttention")
class QAttention(ProjectedAttention):
    """`nn.self_attention`, whose projection multiplies codes."""

    x: Value
    weights: Value
    bias: Value
    x_scale: Value
    weight_scale: Value
    mask: Value | None = None
    x_zero_point: Value | None = None
    weight_zero_point: Value | None = None
    past: Value | None = None

    def expand(self) -> Sequence[Value]:
        scales = self.x_scale, self.weight_scale
        zero_points = self.x_zero_point, self.weight_zero_point
        qkv = MatMulIntegerToFloat(self.x, self.weights, *scales, *zero_points, self.bias).out
        return self.attend(qkv, None, self.mask, self.past)


@op("quant.gather_blocks", onnx="GatherBlockQuantized")
class GatherBlockQuantized(nn.Fused):
    """A gather from `(data - zero_points) * scales` that decompresses only what it reads.

    Bytes hold codes of `bits` bits along their last axis. An index out of range gives zeros.
    """

    foldable = False

    data: Value
    indices: Value
    scales: Value
    zero_points: Value | None = None
    _: KW_ONLY
    bits: int = 4
    block_size: int = 128
    gather_axis: int = 0
    quantize_axis: int = 1

    @property
    def is_packed(self) -> bool:
        return dtype(self.data) == U8

    @property
    def table(self) -> Shape:
        """The shape of the decompressed data."""
        dims = static_shape(self.data)
        check(dims, "the shape of the data is not known")
        assert dims
        return (*dims[:-1], dims[-1] * 8 // self.bits) if self.is_packed else dims

    @property
    def axes(self) -> tuple[int, int]:
        """The gathered axis and the blocked one."""
        count = len(self.table)
        return normalize_axis(self.gather_axis, count), normalize_axis(self.quantize_axis, count)

    def infer(self) -> Tensor:
        codes = same_dtype(self.data, self.zero_points)
        check(is_integer(codes) and codes.itemsize == 1, f"{codes.name} codes are not supported")
        check(self.bits in ((2, 4, 8) if self.is_packed else (4,)), f"bad bits {self.bits}")
        check(self.block_size > 0, "block_size must be positive")
        check_indices(indices=self.indices)
        table, (gathered, blocked) = self.table, self.axes
        if self.is_packed:
            check(gathered == 0 < blocked == len(table) - 1, "bytes must be gathered by rows")
        extent = table[blocked]
        assert extent is not None
        blocks = with_dim(table, blocked, ceil_div(extent, self.block_size))
        same_shape(shape(self.scales), blocks, "the scales")
        element, indices = Kind.FLOATS.checked(dtype(self.scales)), shape(self.indices)
        if indices is None:
            return tensor(element, None)
        return tensor(element, [*table[:gathered], *indices, *table[gathered + 1 :]])

    def expand(self) -> Sequence[Value]:
        gathered, blocked = self.axes
        given, count = nn.cast(self.indices, I64), extent_of(self.data, gathered)
        wrapped = nn.Where(nn.Less(given, _number(0)).out, nn.Add(given, count).out, given).out
        index = nn.Clip(wrapped, _number(0), nn.Sub(count, _number(1)).out).out
        block = nn.Div(index, _number(self.block_size)).out if gathered == blocked else index
        codes = self.codes_at(self.data, index, self.table[-1])
        scales = nn.Gather(self.scales, block, axis=gathered).out
        if self.zero_points is None:
            middle = np.array(1 << self.bits - 1 if self.is_packed else 0, dtype(codes))
            zero_points = nn.Expand(nn.constant(middle), nn.Shape(scales).out).out
        else:
            zero_points = self.codes_at(self.zero_points, block, known_shape(self.scales)[-1])
        after = len(self.table) - 1 - gathered
        axis = blocked if blocked < gathered else blocked - len(self.table)
        size = 1 if gathered == blocked else self.block_size
        y = _dequantized(codes, scales, zero_points, axis, size)
        found = nn.Equal(index, wrapped).out
        found = nn.Unsqueeze(found, nn.ints(range(-after, 0))).out if after else found
        return nn.Where(found, y, nn.constant_like(y, 0)).results

    def codes_at(self, table: Value, index: Value, count: object) -> Value:
        """One code to a byte, and `count` of them to a row."""
        if not self.is_packed:
            return nn.Gather(_as_bytes(table), index, axis=self.gather_axis).out
        check(isinstance(count, int), "the number of blocks is not known")
        assert isinstance(count, int)
        rows = nn.Gather(table, index).out
        return rows if self.bits == 8 else Unpack(rows, bits=self.bits, count=count).out


def _number(value: int) -> Value:
    return nn.constant(value, I64)


def _as_bytes(nibbles: Value) -> Value:
    """No kernel reads 4-bit elements, which take a byte each in memory anyway."""
    known = nn.constant_value(nibbles)
    return nn.cast(nibbles, I8) if known is None else nn.constant(known.astype(I8))


def _dequantized(codes: Value, scales: Value, zero_points: Value, axis: int, size: int) -> Value:
    if size > 1:
        return Dequantize(codes, scales, zero_points, axis=axis, block_size=size).out
    real = dtype(scales)
    return nn.Mul(nn.Sub(nn.cast(codes, real), nn.cast(zero_points, real)).out, scales).out
