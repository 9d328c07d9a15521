"""Tile ops on weights that stay packed, several codes to a word."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

from ...kernels.arrays import F32, I8, U32, DType, Ints
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Value
from .layout import layout_of
from .tiles import Product, TileOp, reductions


class Compressed(Product):
    """A product with codes of `bits` in `words[g, w, n]`, with a scale and zero for each g, n."""

    obeys = (*TileOp.obeys, "prefetch")

    a: Value
    words: Value
    scale: Value
    zero: Value
    _: KW_ONLY
    bits: int
    signed: bool = False

    @staticmethod
    def accumulator_for(factors: Sequence[DType], combiner: str) -> DType:
        return F32


@op("loop.compressed_matmul")
class CompressedMatMul(Compressed):
    """`out[*M, n] = Σ a[*M, g, w, f] * (field f of words[g, w, n] - zero[g, n]) * scale[g, n]`

    A word's fields are `bits` wide, the first the lowest.
    """

    @property
    def fields_per_word(self) -> int:
        *_, fields = 0, *layout_of(self.a).shape
        return fields if isinstance(fields, int) else 0

    def input_labels(self, out: Ints) -> list[Ints]:
        a, words, scale = map(layout_of, (self.a, self.words, self.scale))
        fits = (
            self.bits in (2, 4, 8)
            and 0 < self.fields_per_word * self.bits <= 8 * words.dtype.itemsize
        )
        fits = fits and words.dtype.kind in "iu" and words.dtype.itemsize <= 4
        check(fits, "the words do not hold their fields")
        check(a.dtype == scale.dtype == F32, "it computes in float32")
        group, word, field = reductions(3)
        columns = (group, *out[-1:])
        return [(*out[:-1], group, word, field), (group, word, *out[-1:]), columns, columns]


@op("loop.compressed_dot")
class CompressedDot(Compressed):
    """The same for activations `a[*M, g, w, p, b] * step[*M, g]`, where `a` is int8.

    Their codes are field p of byte b of `words[g, w, n]`, so that one shift and one mask give the
    partners of four neighbours. `total[*M, g]` must be the sum of each group of `a`. With 8-bit
    codes, `a` must not hold -128.
    """

    step: Value
    total: Value

    def input_labels(self, out: Ints) -> list[Ints]:
        a, words, scale, _, step, total = map(layout_of, self.ins)
        fits = self.bits in (2, 4, 8) and a.shape[-2:] == (8 // self.bits, 4)
        check(fits and words.dtype == U32, "the words do not hold their fields")
        check(a.dtype == I8 and a.strides[-1] == 1, "it takes adjacent int8 activations")
        check(scale.dtype == step.dtype == total.dtype == F32, "it scales in float32")
        group, word, plane, byte = reductions(4)
        rows = (*out[:-1], group)
        columns = (group, *out[-1:])
        return [(*rows, word, plane, byte), (group, word, *out[-1:]), columns, columns, rows, rows]
