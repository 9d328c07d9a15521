"""ONNX Runtime's matrix product with weights of a few bits."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

import numpy as np

from ...kernels.arrays import U8, Array, Ints
from .. import nn
from ..definition import op
from ..nn.fused import MICROSOFT
from ..nn.onnx_node import OnnxNode, Refused
from ..tensor_op import check
from ..tensor_types import Value, dtype, static_shape
from .linear import Dequantize
from .operators import Operator
from .packed import Unpack


@op("quant.matmul_nbits", onnx="MatMulNBits")
class MatMulNBits(Operator):
    """`a @ ((b - zero_points) * scales).T + bias`, for `b[N, K]` packed in blocks along K.

    `g_idx` names the block of each of the K columns, where they are out of order.
    `accuracy_level` 4 permits a runtime to round `a` to int8.
    """

    onnx_domain = MICROSOFT

    a: Value
    b: Value
    scales: Value
    zero_points: Value | None = None
    g_idx: Value | None = None
    bias: Value | None = None
    _: KW_ONLY
    K: int
    N: int
    bits: int = 4
    block_size: int
    accuracy_level: int = 0

    @property
    def blocks(self) -> int:
        return -(-self.K // self.block_size)

    def expand(self) -> Sequence[Value]:
        size = self.block_size
        check(self.bits in (2, 4, 8), f"bits must be 2, 4 or 8, not {self.bits}")
        check(size >= 16 and size.bit_count() == 1, f"block_size {size} is not 16, 32, 64, ...")
        y = nn.MatMul(self.a, nn.Transpose(self.weights(), (1, 0)).out).out
        return [y if self.bias is None else nn.Add(y, self.bias).out]

    def weights(self) -> Value:
        """The real weights, as `[N, K]`."""
        if 0 in (static_shape(self.b) or ()):
            return _filled((self.N, self.K), np.zeros((), dtype(self.scales)))
        rows = _shaped(self.b, (self.N, self.blocks * self.block_size * self.bits // 8))
        scales, zero_points = _shaped(self.scales, (self.N, self.blocks)), self.block_zero_points()
        if self.g_idx is None and dtype(zero_points) != U8:
            return self.scaled_by_block(rows, scales, zero_points)
        codes = self.codes(rows, self.K)
        if self.g_idx is None:
            return Dequantize(codes, scales, zero_points, axis=1, block_size=self.block_size).out
        by_column = (nn.Gather(v, self.g_idx, axis=1).out for v in (scales, zero_points))
        return _scaled(codes, *by_column)

    def codes(self, rows: Value, count: int) -> Value:
        return Unpack(rows, bits=self.bits, count=count, accuracy_level=self.accuracy_level).out

    def block_zero_points(self) -> Value:
        """One for each block, as `[N, blocks]`."""
        dims = self.N, self.blocks
        if self.zero_points is None:
            return _filled(dims, np.array(1 << self.bits - 1, U8))
        if dtype(self.zero_points) != U8:
            return _shaped(self.zero_points, dims)
        rows = _shaped(self.zero_points, (self.N, -(-self.blocks * self.bits // 8)))
        return Unpack(rows, bits=self.bits, count=self.blocks).out

    def scaled_by_block(self, rows: Value, scales: Value, zero_points: Value) -> Value:
        """The weights for zero points that may be fractional, which `Dequantize` does not take."""
        stored = self.blocks * self.block_size
        codes = self.codes(rows, stored)
        parameters = (_shaped(v, (self.N, self.blocks, 1)) for v in (scales, zero_points))
        blocks = _scaled(_shaped(codes, (self.N, self.blocks, self.block_size)), *parameters)
        weights = _shaped(blocks, (self.N, stored))
        if stored == self.K:
            return weights
        return nn.Slice(weights, nn.ints([0]), nn.ints([self.K]), nn.ints([1])).out

    @classmethod
    def from_onnx(cls, node: OnnxNode) -> Sequence[Value]:
        if node.attributes.pop("weight_prepacked", 0):
            raise Refused("its weights are prepacked for CUDA; export it with weight_prepacked=0")
        return super().from_onnx(node)


def _shaped(x: Value, dims: Ints) -> Value:
    return x if static_shape(x) == dims else nn.Reshape(x, nn.ints(dims)).out


def _filled(dims: Ints, element: Array) -> Value:
    """A constant that takes no more memory than its one element."""
    return nn.constant(np.broadcast_to(element, dims))


def _scaled(codes: Value, scales: Value, zero_points: Value) -> Value:
    real = dtype(scales)
    return nn.Mul(nn.Sub(nn.cast(codes, real), nn.cast(zero_points, real)).out, scales).out
