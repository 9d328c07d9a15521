"""Tile ops on weights that stay packed, several codes to a word."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from math import prod

from ...kernels.arrays import F32, I8, U32, DType, Ints
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Value
from .tiles import Accumulating, reductions


class Compressed(Accumulating):
    """A product with codes of `bits` in `words[g, w, n]`, with a scale and zero for each g, n."""

    a: Value
    words: Value
    scale: Value
    zero: Value
    _: KW_ONLY
    bits: int
    signed: bool = False
    prefetch: int = 0

    @staticmethod
    def accumulator_for(factors: Sequence[DType], combiner: str) -> DType:
        return F32


@op("loop.compressed_matmul")
class CompressedMatMul(Compressed):
    """`out[*M, n] = Σ a[*M, g, w, f] * (field f of words[g, w, n] - zero[g, n]) * scale[g, n]`

    A word's fields are `bits` wide, the first the lowest.
    """

    def labels(self, ranks: Sequence[int]) -> list[Ints]:
        _, a, words, scale, *_ = self.layouts
        fits = self.bits in (2, 4, 8) and prod(a.shape[-1:]) * self.bits <= 8 * words.dtype.itemsize
        check(fits and words.dtype.kind in "iu", "the words do not hold their fields")
        check(a.dtype == scale.dtype == F32, "it computes in float32")
        out, (group, word, field) = tuple(range(ranks[0])), reductions(3)
        own = [(*out[:-1], group, word, field), (group, word, *out[-1:]), *[(group, *out[-1:])] * 2]
        return [out, *own, *[out] * len(ranks[5:])]


@op("loop.compressed_dot")
class CompressedDot(Compressed):
    """The same for activations `a[*M, g, w, p, b] * step[*M, g]`, where `a` is int8.

    Their codes are field p of byte b of `words[g, w, n]`, so that one shift and one mask give the
    partners of four neighbours. `total[*M, g]` must be the sum of each group of `a`.
    """

    step: Value
    total: Value

    def labels(self, ranks: Sequence[int]) -> list[Ints]:
        _, a, words, scale, _, step, total, *_ = self.layouts
        fits = self.bits in (2, 4) and a.shape[-2:] == (8 // self.bits, 4) and words.dtype == U32
        check(fits, "the words do not hold their fields")
        check(a.dtype == I8 and a.strides[-1] == 1, "it takes adjacent int8 activations")
        check(scale.dtype == step.dtype == total.dtype == F32, "it scales in float32")
        out, (group, word, plane, byte) = tuple(range(ranks[0])), reductions(4)
        rows, columns = (*out[:-1], group), (group, *out[-1:])
        own = [(*rows, word, plane, byte), (group, word, *out[-1:]), columns, columns, rows, rows]
        return [out, *own, *[out] * len(ranks[7:])]
