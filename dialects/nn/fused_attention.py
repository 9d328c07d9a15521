"""ONNX Runtime's attention for encoders, and its rotary embedding."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from typing import ClassVar

from ...kernels.arrays import I64, Ints
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Dim, Shape, Tensor, Value, rank, shape, tensor, type_of
from .arithmetic import Add
from .attention import Attention, RotaryEmbedding, merge_heads, split_heads
from .base import constant, constant_like, ints
from .bounded import rows_at
from .casts import cast
from .extents import extent_of, known_shape, positions_along
from .filling import Expand, Range
from .fused import Fused, biased
from .gathering import Gather
from .kinds import Kind
from .linear import MatMul
from .logic import And, Greater, GreaterOrEqual, Less, Where
from .measures import Shape as ShapeOf
from .partial_values import check_indices
from .shapes import (
    check_broadcasts_to,
    divided_evenly,
    plus,
    ranked,
    same_dim,
    same_dtype,
    same_shape,
    times,
)
from .slicing import Concat, Split
from .views import Unsqueeze


def head_size(hidden: Dim, heads: int) -> Dim:
    check(heads > 0, "the number of heads must be positive")
    return divided_evenly(hidden, heads, f"{hidden} features do not form {heads} heads")


def pieces(x: Value, sizes: Sequence[Dim], axis: int) -> Sequence[Value]:
    known = [size for size in sizes if isinstance(size, int)]
    check(len(known) == len(sizes), "the sizes of the queries, keys and values are not known")
    return Split(x, ints(known), axis=axis, outputs=len(known)).results


@op("nn.multi_head_attention", onnx="MultiHeadAttention")
class MultiHeadAttention(Fused):
    """`nn.attention` on `q`, `k` and `v` plus their parts of `bias`.

    `mask_filter_value` is added to the score of each key that `mask` hides. The mask holds the
    number of keys of each sample, then optionally the first key of each; or else a flag for each
    key, or for each query and key. The further results are the keys and values with their past.
    """

    q: Value
    k: Value
    v: Value
    bias: Value | None = None
    mask: Value | None = None
    attention_bias: Value | None = None
    past_key: Value | None = None
    past_value: Value | None = None
    _: KW_ONLY
    num_heads: int
    scale: float = 0.0
    mask_filter_value: float = -10000.0
    unidirectional: bool = False
    outputs: int = 1

    def infer(self) -> list[Tensor]:
        check(1 <= self.outputs <= 3, f"expected 1 to 3 outputs, got {self.outputs}")
        paired = (self.past_key is None) == (self.past_value is None)
        check(paired, "past_key and past_value must come together")
        floats = (operand for operand in self.operands if operand is not self.mask)
        element = Kind.FLOATS.checked(same_dtype(*floats))
        batch, queries, hidden = ranked(self.q, 3, "the query")
        k, v = self.cached_shape(self.k, self.past_key), self.cached_shape(self.v, self.past_value)
        same_shape(k, (batch, self.num_heads, None, head_size(hidden, self.num_heads)), "the keys")
        same_shape(v, (*k[:3], None), "the values")
        if self.unidirectional and (dims := shape(self.k)) is not None:
            same_dim(dims[-2], queries, "new keys against queries, which are unidirectional")
        self.check_mask(batch, queries, k[2])
        if self.attention_bias is not None:
            scores = ranked(self.attention_bias, 4, "attention_bias")
            check_broadcasts_to(scores[:2], k[:2], "attention_bias")
            same_shape(scores[2:], (queries, k[2]), "attention_bias")
        y = tensor(element, [batch, queries, times(self.num_heads, v[3])])
        return [y, tensor(element, k), tensor(element, v)][: self.outputs]

    def cached_shape(self, new: Value, past: Value | None) -> Shape:
        if rank(new) == 4:
            check(past is None, "keys that are split into heads cannot take a past")
            return known_shape(new)
        batch, length, hidden = ranked(new, 3, "a key or value")
        size = head_size(hidden, self.num_heads)
        if past is not None:
            earlier = ranked(past, 4, "the past")
            same_shape(earlier, (batch, self.num_heads, None, size), "the past")
            length = plus(earlier[2], length)
        return batch, self.num_heads, length, size

    def check_mask(self, batch: Dim, queries: Dim, keys: Dim) -> None:
        if self.mask is None or (dims := shape(self.mask)) is None:
            return
        check_indices(mask=self.mask)
        check(1 <= len(dims) <= 3, f"a mask of rank {len(dims)} is not supported")
        if dims != (times(2, batch),):
            forms = [(batch,), (batch, keys), (batch, queries, keys)]
            same_shape(dims, forms[len(dims) - 1], "the mask")

    def expand(self) -> Sequence[Value]:
        q, k, v = self.q, self.k, self.v
        if self.bias is not None:
            biases = pieces(self.bias, [_features(x) for x in (q, k, v)], 0)
            q, k, v = map(_biased_unless_cached, (q, k, v), biases)
        q, k, v = (split_heads(x, self.num_heads) for x in (q, k, v))
        added = self.attention_bias if self.mask is None else self.penalties(self.mask, k)
        y, *present = Attention(
            q,
            k,
            v,
            added,
            self.past_key,
            self.past_value,
            scale=self.scale or None,
            is_causal=self.unidirectional,
            outputs=self.outputs,
        ).results
        return [merge_heads(y), *present]

    def penalties(self, mask: Value, k: Value) -> Value:
        """What is added to the scores."""
        if len(known_shape(mask)) == 1:
            visible = self.within(mask, k)
        else:
            keys = self.cached_shape(self.k, self.past_key)[2]
            check(known_shape(mask)[-1] == keys, "the mask is not known to cover the keys")
            flags = Unsqueeze(mask, ints([1] if rank(mask) == 3 else [1, 2])).out
            visible = Greater(flags, constant_like(mask, 0)).out
        hidden = constant_like(k, self.mask_filter_value)
        return biased(Where(visible, constant_like(k, 0), hidden).out, self.attention_bias)

    def within(self, bounds: Value, k: Value) -> Value:
        count = extent_of(k, 2)
        if self.past_key is not None:
            count = Add(extent_of(self.past_key, 2), count).out
        key = Range(constant(0, I64), count, constant(1, I64)).out
        (length,), batch = known_shape(bounds), known_shape(k)[0]
        check(batch is not None and length in (batch, 2 * batch), "the mask's form is not known")
        column = Unsqueeze(cast(bounds, I64), ints([1, 2, 3])).out
        if length == batch:
            return Less(key, column).out
        ends, starts = Split(column, outputs=2).results
        return And(Less(key, ends).out, GreaterOrEqual(key, starts).out).out


def _features(x: Value) -> Dim:
    """The features of one token, over all heads."""
    dims = known_shape(x)
    return times(dims[1], dims[3]) if len(dims) == 4 else dims[2]


def _biased_unless_cached(x: Value, bias: Value) -> Value:
    """What is split into heads comes from an earlier step, which has added the bias."""
    return x if rank(x) == 4 else biased(x, bias)


class ProjectedAttention(Fused):
    """Self-attention on one projection. A past holds the keys and then the values."""

    switched_off: ClassVar[Mapping[str, object]] = {
        "do_rotary": 0,
        "rotary_embedding_dim": 0,
        "past_present_share_buffer": 0,
    }

    _: KW_ONLY
    num_heads: int
    scale: float = 0.0
    mask_filter_value: float = -10000.0
    unidirectional: bool = False
    outputs: int = 1

    def attend(
        self,
        qkv: Value,
        sizes: Ints | None,
        mask: Value | None,
        past: Value | None,
        attention_bias: Value | None = None,
    ) -> Sequence[Value]:
        check(1 <= self.outputs <= 2, f"expected 1 or 2 outputs, got {self.outputs}")
        check(sizes is None or len(sizes) == 3, "expected three qkv_hidden_sizes")
        q, k, v = Split(qkv, ints(sizes) if sizes else None, axis=-1, outputs=3).results
        if mask is not None and (shape(mask) or ())[1:] == (1,):
            check_broadcasts_to(shape(mask), (ranked(qkv, 3, "the input")[0], 1), "the mask")
            mask = None  # One flag for all keys moves their scores alike.
        past_key = past_value = None
        if past is not None:
            same_dim(ranked(past, 5, "the past")[0], 2, "the halves of the past")
            past_key, past_value = (Gather(past, constant(half, I64)).out for half in (0, 1))
        y, *present = MultiHeadAttention(
            q,
            k,
            v,
            mask=mask,
            attention_bias=attention_bias,
            past_key=past_key,
            past_value=past_value,
            num_heads=self.num_heads,
            scale=self.scale,
            mask_filter_value=self.mask_filter_value,
            unidirectional=self.unidirectional,
            outputs=1 if self.outputs == 1 else 3,
        ).results
        halves = [Unsqueeze(half, ints([0])).out for half in present]
        return [y, Concat(halves, axis=0).out] if halves else [y]


@op("nn.self_attention", onnx="Attention")
class SelfAttention(ProjectedAttention):
    """`nn.multi_head_attention` on the three parts of `x @ weights + bias`."""

    x: Value
    weights: Value
    bias: Value | None = None
    mask: Value | None = None
    past: Value | None = None
    attention_bias: Value | None = None
    _: KW_ONLY
    qkv_hidden_sizes: Ints | None = None

    def expand(self) -> Sequence[Value]:
        qkv = biased(MatMul(self.x, self.weights).out, self.bias)
        return self.attend(qkv, self.qkv_hidden_sizes, self.mask, self.past, self.attention_bias)


@op("nn.contrib_rotary_embedding", onnx="RotaryEmbedding")
class ContribRotaryEmbedding(Fused):
    """`nn.rotary_embedding`, where `position_ids` may also be just the first position."""

    switched_off: ClassVar[Mapping[str, object]] = {"is_packed_batching": 0, "scale": 1.0}

    x: Value
    position_ids: Value
    cos_cache: Value
    sin_cache: Value
    _: KW_ONLY
    interleaved: bool = False
    num_heads: int = 0
    rotary_embedding_dim: int = 0

    def infer(self) -> Tensor:
        Kind.FLOATS.checked(same_dtype(self.x, self.cos_cache, self.sin_cache))
        check_indices(position_ids=self.position_ids)
        same_shape(shape(self.sin_cache), ranked(self.cos_cache, 2, "cos_cache"), "sin_cache")
        x, positions = shape(self.x), shape(self.position_ids)
        check(x is None or len(x) in (3, 4), "the input must have rank 3 or 4")
        if x is not None and positions:
            same_shape(positions, (1,) if len(positions) == 1 else (x[0], x[-2]), "position_ids")
        return type_of(self.x)

    def expand(self) -> Sequence[Value]:
        x, positions = self.x, self.position_ids
        if len(known_shape(positions)) < 2:
            counted = Add(cast(positions, I64), positions_along(x, -2)).out
            tokens = Concat([ShapeOf(x, end=1).out, ShapeOf(counted).out], axis=0).out
            positions = Expand(counted, tokens).out
        pairs = known_shape(self.cos_cache)[1]
        size = self.rotary_embedding_dim or times(2, pairs)
        heads = self.num_heads
        if len(known_shape(x)) == 3 and not heads:
            check(not self.rotary_embedding_dim, "rotary_embedding_dim needs num_heads")
            hidden = known_shape(x)[2]
            check(isinstance(hidden, int) and isinstance(size, int), "the head size is not known")
            assert isinstance(hidden, int) and isinstance(size, int)
            heads = hidden // max(size, 1)
        cos, sin = angles_at(positions, self.cos_cache, self.sin_cache)
        return RotaryEmbedding(
            x,
            cos,
            sin,
            interleaved=self.interleaved,
            num_heads=heads or None,
            rotary_embedding_dim=self.rotary_embedding_dim,
        ).results


def angles_at(positions: Value, *caches: Value) -> list[Value]:
    """Looked up apart from the rotation, so that all layers come to share them."""
    return [rows_at(cache, positions, "a position") for cache in caches]
