"""A matrix product whose weights stay compressed."""

from dataclasses import KW_ONLY
from math import prod

import numpy as np

from ...errors import ShapeError
from ...kernels.arrays import F32, I8, Array, DType, Ints
from ...kernels.compressed import rounded_in_blocks, unpack
from ...kernels.extents import ceil_div
from ...kernels.matmul import matmul
from ..definition import op
from ..nn import Constant
from ..nn.shapes import same_dim
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, exact_shape, extents, rank, tensor
from .kernel import Kernel

_ROUNDING_NEEDS = "only constant codes take rounded activations"


def axis_order(order: str, wanted: str) -> Ints:
    """The permutation that puts axes named by `order` as they come in `wanted`."""
    return tuple(order.index(letter) for letter in wanted if letter in order)


@op("npu.compressed_matmul")
class CompressedMatMul(Kernel):
    """`a[..., K] @ ((codes - zero_point) * scale)`, with parameters for each `group_size` of K.

    Each operand's order names its axes, so that none is guessed from a shape: N for the columns,
    K for the inner axis or else G and S for its groups and the position in a group. If `packed`,
    the codes are "NK" and share bytes.

    With an `activation_block`, each such stretch of a row of `a` is first rounded to int8, in steps
    of 1/127 of its largest magnitude.
    """

    a: Value
    codes: Value
    scale: Value
    zero_point: Value | None = None
    _: KW_ONLY
    bits: int
    group_size: int
    codes_order: str
    scale_order: str
    zero_point_order: str = ""
    packed: bool = False
    activation_block: int = 0

    @property
    def precision(self) -> DType:
        return I8 if self.activation_block else dtype(self.a)

    @property
    def depth(self) -> int:
        """The extent of the inner axis, which is always static."""
        depth = exact_shape(self.a)[-1]
        if not isinstance(depth, int):
            raise ShapeError("the inner extent must be static")
        return depth

    @property
    def groups(self) -> int:
        return ceil_div(self.depth, self.group_size)

    def core_type(self) -> Tensor:
        check(self.bits in (2, 4, 8) and self.group_size > 0, "bad bits or group_size")
        check(sorted(self.codes_order) in (["K", "N"], ["G", "N", "S"]), "bad codes_order")
        check(rank(self.a) and dtype(self.codes).itemsize == 1, "expected rows, and byte codes")
        rows = exact_shape(self.a)[:-1]
        depth = self.depth
        columns = dict(zip(self.codes_order, extents(self.codes), strict=False)).get("N", 0)
        wanted = {"K": depth, "G": self.groups, "S": self.group_size, "N": columns}
        if self.packed:
            check(self.codes_order == "NK", "packed codes run along their last axis")
            wanted["K"] = max(extents(self.codes)[-1], ceil_div(depth * self.bits, 8))
        orders = self.codes_order, self.scale_order, self.zero_point_order
        for operand, order in zip((self.codes, self.scale, self.zero_point), orders, strict=True):
            dims = () if operand is None else extents(operand)
            check(len(dims) == len(order) and set(order) <= set(wanted), f"{order!r} names no axes")
            for letter, extent in zip(order, dims, strict=True):
                same_dim(extent, wanted[letter], f"axis {letter}")
        if block := self.activation_block:
            check(isinstance(self.codes.owner, Constant), _ROUNDING_NEEDS)
            fits = block > 0 and block % 16 == 0 and (block == self.group_size or self.groups == 1)
            check(fits, "activation_block must be a multiple of 16, and the size of any groups")
        return tensor(F32, [*rows, columns])

    def core(self, a: Array, codes: Array, scale: Array, zero_point: Array | None) -> Array:
        depth = a.shape[-1]
        codes = unpack(codes, self.bits)[:, :depth] if self.packed else codes
        weights = codes.transpose(axis_order(self.codes_order, "KGSN")).reshape(depth, -1)

        def per_row(parameter: Array, order: str) -> Array:
            grouped = parameter.transpose(axis_order(order, "GN")).astype(F32)
            grouped = grouped.reshape(prod(grouped.shape[:1]) if "G" in order else 1, -1)
            return grouped[np.arange(depth) // self.group_size] if "G" in order else grouped

        zero = 0 if zero_point is None else per_row(zero_point, self.zero_point_order)
        a = a.astype(F32)
        a = rounded_in_blocks(a, self.activation_block) if self.activation_block else a
        return matmul(a, (weights.astype(F32) - zero) * per_row(scale, self.scale_order))
