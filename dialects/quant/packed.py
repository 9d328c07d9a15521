"""Codes that are stored several to a byte."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

from ...errors import ShapeError
from ...kernels.arrays import U8, Array
from ...kernels.compressed import unpack
from .. import nn
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, rank, shape, tensor


@op("quant.unpack")
class Unpack(nn.NN):
    """The first `count` unsigned codes in each row of bytes, the earliest in the lowest bits.

    `accuracy_level` is that of the MatMulNBits which they came from, kept for their product.
    """

    foldable = False

    x: Value
    _: KW_ONLY
    bits: int
    count: int
    accuracy_level: int = 0

    def infer(self) -> Tensor:
        check(
            self.bits in (2, 4, 8) and dtype(self.x) == U8, "expected bytes of 2, 4 or 8-bit codes"
        )
        dims = shape(self.x)
        if not dims:
            return tensor(U8, None)
        *rows, width = dims
        enough = not isinstance(width, int) or width * 8 >= self.count * self.bits
        check(enough, f"{width} bytes do not hold {self.count} codes")
        return tensor(U8, [*rows, self.count])

    def compute(self, x: Array) -> Array:
        return unpack(x, self.bits)[..., : self.count]

    def expand(self) -> Sequence[Value]:
        if (axes := rank(self.x)) is None:
            raise ShapeError("the rank is not known")
        # Each code is shifted to the top of its own byte, and from there to the bottom.
        ups = nn.constant(range(8 - self.bits, -1, -self.bits), U8)
        raised = nn.BitShift(nn.Unsqueeze(self.x, nn.ints([-1])).out, ups, direction="LEFT").out
        codes = nn.BitShift(raised, nn.constant(8 - self.bits, U8), direction="RIGHT").out
        rows = nn.Reshape(codes, nn.ints([*[0] * (axes - 1), -1])).out
        return nn.Slice(rows, nn.ints([0]), nn.ints([self.count]), nn.ints([-1])).results
