"""Attention as one kernel, which never holds the scores of more than a few queries."""

from dataclasses import KW_ONLY

import numpy as np

from ...kernels.arrays import BOOL, I64, Array
from ..definition import op
from ..nn.shapes import broadcast, same_dim, same_dtype
from ..tensor_op import check
from ..tensor_types import Tensor, Value, dtype, exact_shape, tensor
from .kernel import Kernel


@op("npu.attention")
class Attention(Kernel):
    """`softmax(q @ k.T * scale + mask) @ v`, all `[batch, heads, sequence, size]`.

    Neighbouring query heads share a head of keys. The past keys and values come before the others,
    and are read where they lie.
    """

    q: Value
    k: Value
    v: Value
    mask: Value | None = None
    """Added to the scores; or, if boolean, true where a query sees a key."""
    past_key: Value | None = None
    past_value: Value | None = None
    start: Value | None = None
    """The position among the keys of the first query, for all samples or for each; else 0."""
    lengths: Value | None = None
    """How many of each sample's keys are not padding."""
    filled: Value | None = None
    """How many of each sample's past keys count. Its new keys have the positions after those."""
    kept: Value | None = None
    fill: Value | None = None
    """Takes the place of each score that is not `kept`, before the mask is added."""
    _: KW_ONLY
    scale: float
    zeroes: str = "blind"
    """Which rows of weights become 0: the "blind" that see no key, those with "nan", or "none"."""
    softcap: float = 0.0
    behind: int = -1
    ahead: int = -1
    """How far from its own position a query sees, or -1 for no limit. Causal is `ahead = 0`."""

    @property
    def stretches(self) -> list[tuple[Value, Value]]:
        """The keys and their values, in the order of their positions."""
        if self.past_key is None or self.past_value is None:
            return [(self.k, self.v)]
        return [(self.past_key, self.past_value), (self.k, self.v)]

    @property
    def hides_keys(self) -> bool:
        is_windowed = max(self.behind, self.ahead) >= 0
        return is_windowed or self.mask is not None or self.lengths is not None

    def core_type(self) -> Tensor:
        check((self.past_key is None) == (self.past_value is None), "the past lacks a half")
        is_ragged = self.past_key is not None and self.lengths is not None and self.mask is None
        check(self.filled is None or is_ragged, "filled needs a past and lengths, and no mask")
        factors = [self.q, *(x for pair in self.stretches for x in pair)]
        check(all(len(exact_shape(x)) == 4 for x in factors), "expected operands of rank 4")
        element = same_dtype(*factors)
        check(element.kind == "f" and element.itemsize >= 4, "expected float32 or float64")
        batch, heads, queries, size = exact_shape(self.q)
        shared = exact_shape(self.k)[1]
        width = exact_shape(self.v)[3]
        check(shared != 0 and heads % shared == 0, f"{heads} heads cannot share {shared}")
        for k, v in self.stretches:
            length = exact_shape(k)[2]
            wanted = (batch, shared, length, size, batch, shared, length, width)
            for found, extent in zip((*exact_shape(k), *exact_shape(v)), wanted, strict=True):
                same_dim(found, extent, "extents of queries, keys and values")
        check(self.zeroes in ("blind", "nan", "none"), f"bad zeroes {self.zeroes!r}")
        check((self.kept is None) == (self.fill is None), "kept and fill must come together")
        keys = sum(exact_shape(k)[2] for k, _ in self.stretches)
        scores = tensor(element, [batch, heads, queries, keys])
        for mask, types in (
            (self.mask, [element, BOOL]),
            (self.kept, [BOOL]),
            (self.fill, [element]),
        ):
            if mask is not None:
                check(dtype(mask) in types, "the mask has another element type")
                widest = Tensor(element, broadcast(scores.shape, exact_shape(mask)))
                check(scores.compatible(widest), "the mask is larger than the scores")
        for x in (x for x in (self.start, self.lengths, self.filled) if x is not None):
            check(dtype(x) == I64 and len(exact_shape(x)) <= 1, "positions are int64, by sample")
            for extent in exact_shape(x):
                same_dim(extent, batch, "batches")
        return tensor(element, [batch, heads, queries, width])

    def core(
        self,
        q: Array,
        k: Array,
        v: Array,
        mask: Array | None,
        past_key: Array | None,
        past_value: Array | None,
        start: Array | None,
        lengths: Array | None,
        filled: Array | None,
        kept: Array | None,
        fill: Array | None,
    ) -> Array:
        positions = np.arange(int(k.shape[2]))
        if past_key is not None and past_value is not None:
            positions = _positions(past_key.shape[2], k.shape[2], filled)
            k = np.concatenate([past_key, k], axis=2)
            v = np.concatenate([past_value, v], axis=2)
        group = q.shape[1] // k.shape[1]
        scores = q @ k.repeat(group, axis=1).swapaxes(2, 3) * self.scale
        if self.softcap > 0:
            scores = np.tanh(scores / self.softcap) * self.softcap
        if kept is not None and fill is not None:
            scores = np.where(kept, scores, fill)
        bias = self._bias(scores, positions, mask, start, lengths)
        scores = scores + bias
        powers = np.exp(scores - scores.max(3, keepdims=True, initial=-np.inf))
        weights = powers / powers.sum(3, keepdims=True)
        if self.zeroes == "blind" and self.hides_keys:
            weights = np.where(np.isneginf(bias).all(3, keepdims=True), 0, weights)
        elif self.zeroes == "nan":
            weights = np.where(np.isnan(weights), 0, weights)
        return weights @ v.repeat(group, axis=1)

    def _bias(
        self,
        scores: Array,
        keys: Array,
        mask: Array | None,
        start: Array | None,
        lengths: Array | None,
    ) -> Array:
        bias = np.zeros_like(scores)
        if mask is not None:
            bias += np.where(mask, 0, -np.inf) if mask.dtype == BOOL else mask
        queries = np.arange(int(scores.shape[2]))[:, None]
        distance = keys - queries - (0 if start is None else start.reshape(-1, 1, 1, 1))
        if self.ahead >= 0:
            bias = np.where(distance > self.ahead, -np.inf, bias)
        if self.behind >= 0:
            bias = np.where(distance < -self.behind, -np.inf, bias)
        if lengths is not None:
            bias = np.where((keys < 0) | (keys >= lengths.reshape(-1, 1, 1, 1)), -np.inf, bias)
        return bias


def _positions(past: int, new: int, filled: Array | None) -> Array:
    """Of each key; -1 where the past is not filled."""
    index = np.arange(past + new)
    if filled is None:
        return index
    filled = filled.reshape(-1, 1, 1, 1)
    return np.where(index < past, np.where(index < filled, index, -1), index - past + filled)
