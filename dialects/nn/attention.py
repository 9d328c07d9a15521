"""Scaled dot-product attention and rotary position embedding."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from functools import reduce
from math import inf

import numpy as np

from ...kernels.arrays import BOOL, I64, DType, arithmetic_type
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Dim, Shape, Tensor, Value, dtype, rank, shape, tensor, type_of
from .activations import Tanh
from .arithmetic import Add, Div, Mul, Sub
from .base import constant, constant_like, ints
from .casts import cast
from .composite import Composite
from .elementary import Sqrt
from .extents import extent_of, known_shape, positions_along, reshape
from .gathering import Gather
from .kinds import Kind
from .linear import MatMul
from .logic import And, Equal, GreaterOrEqual, Less, LessOrEqual, Where
from .premises import rely_on_equal
from .reduction import ReduceMax
from .shapes import check_broadcasts_to, divided_evenly, plus, product, same_dim, same_dtype
from .slicing import Concat, Pad, Slice
from .softmax import Softmax
from .views import Transpose, Unsqueeze


def _head_shape(x: Value, heads: int | None) -> Shape:
    """`[batch, heads, sequence, size]`, for that or for `[batch, sequence, heads * size]`."""
    dims = shape(x)
    if dims is None or len(dims) == 4:
        return dims or (None,) * 4
    check(len(dims) == 3, f"expected rank 3 or 4, got {len(dims)}")
    check(heads is not None and heads > 0, "an operand of rank 3 needs its number of heads")
    assert heads is not None
    batch, sequence, hidden = dims
    size = divided_evenly(hidden, heads, f"{hidden} features do not form {heads} heads")
    return batch, heads, sequence, size


def split_heads(x: Value, heads: int | None) -> Value:
    if len(known_shape(x)) == 4 or heads is None:
        return x
    size = _head_shape(x, heads)[3]
    split = reshape(x, 0, 0, heads, size if isinstance(size, int) else -1)
    return Transpose(split, (0, 2, 1, 3)).out


def merge_heads(x: Value) -> Value:
    hidden = product(known_shape(x)[1::2])
    merged = hidden if isinstance(hidden, int) else -1
    return reshape(Transpose(x, (0, 2, 1, 3)).out, 0, 0, merged)


@op("nn.attention", onnx="Attention")
class Attention(Composite):
    """`softmax(q @ k.T * scale + mask) @ v` for each head; a query that sees no key gives zeros.

    The further results are the keys and values with their past, and the scores: raw, capped,
    masked or after the softmax, for `qk_matmul_output_mode` 0 to 3.
    """

    q: Value
    k: Value
    v: Value
    attn_mask: Value | None = None
    past_key: Value | None = None
    past_value: Value | None = None
    nonpad_kv_seqlen: Value | None = None
    _: KW_ONLY
    scale: float | None = None
    is_causal: bool = False
    q_num_heads: int | None = None
    kv_num_heads: int | None = None
    softcap: float = 0.0
    softmax_precision: DType | None = None
    qk_matmul_output_mode: int = 0
    left_window_size: int = -1
    right_window_size: int = -1
    outputs: int = 1

    def infer(self) -> list[Tensor]:
        self.check_options()
        element = Kind.FLOATS.checked(same_dtype(self.q, self.k, self.past_key))
        batch, heads, queries, size = _head_shape(self.q, self.q_num_heads)
        k, v = self.cached_shape(self.k, self.past_key), self.cached_shape(self.v, self.past_value)
        same_dim(size, k[3], "head sizes of queries and keys")
        same_dim(k[1], v[1], "heads of keys and values")
        new_keys, new_values = (_head_shape(x, self.kv_num_heads)[2] for x in (self.k, self.v))
        same_dim(new_keys, new_values, "lengths of keys and values")
        same_dim(k[2], v[2], "lengths of keys and values")
        batch = same_dim(same_dim(batch, k[0], "batches"), v[0], "batches")
        if isinstance(heads, int) and isinstance(k[1], int):
            check(k[1] and heads % k[1] == 0, f"{heads} heads cannot share {k[1]} heads of keys")
        if self.nonpad_kv_seqlen is not None:
            check_broadcasts_to(shape(self.nonpad_kv_seqlen), (batch,), "nonpad_kv_seqlen")
        self.check_mask((batch, heads, queries), k[2])
        y = {3: [batch, queries, product([heads, v[3]])], 4: [batch, heads, queries, v[3]]}
        return [
            tensor(element, y.get(rank(self.q) or 0)),
            tensor(element, k),
            tensor(same_dtype(self.v, self.past_value), v),
            tensor(element, [batch, heads, queries, k[2]]),
        ][: self.outputs]

    def check_options(self) -> None:
        check(1 <= self.outputs <= 4, f"expected 1 to 4 outputs, got {self.outputs}")
        check(0 <= self.qk_matmul_output_mode <= 3, "qk_matmul_output_mode must be 0 to 3")
        check(min(self.left_window_size, self.right_window_size) >= -1, "a window is negative")
        paired = (self.past_key is None) == (self.past_value is None)
        check(paired, "past_key and past_value must come together")
        one_cache = self.past_key is None or self.nonpad_kv_seqlen is None
        check(one_cache, "nonpad_kv_seqlen cannot be combined with past_key")

    def check_mask(self, rows: Shape, keys: Dim) -> None:
        """A mask may stop short of the last keys, but one of open length seldom does."""
        if self.attn_mask is None or not (dims := shape(self.attn_mask)):
            return
        check_broadcasts_to(dims[:-1], rows, "the mask")
        if not isinstance(dims[-1], int):
            rely_on_equal(dims[-1], keys)

    def cached_shape(self, new: Value, past: Value | None) -> Shape:
        batch, heads, length, size = _head_shape(new, self.kv_num_heads)
        if past is None:
            return batch, heads, length, size
        past_batch, past_heads, earlier, past_size = _head_shape(past, None)
        batch = same_dim(batch, past_batch, "batch against the past")
        total = plus(earlier, length)
        heads = same_dim(heads, past_heads, "heads against the past")
        return batch, heads, total, same_dim(size, past_size, "head size against the past")

    def expand(self) -> Sequence[Value]:
        element = dtype(self.q)
        wide = arithmetic_type(element)
        q = cast(split_heads(self.q, self.q_num_heads), wide)
        keys, values = self.cached(self.k, self.past_key), self.cached(self.v, self.past_value)
        k, v = (_for_each_head(cast(x, wide), q) for x in (keys, values))

        raw = MatMul(self.scaled(q), Transpose(k, (0, 1, 3, 2)).out).out
        capped = raw
        if self.softcap > 0:
            cap = constant_like(raw, self.softcap)
            capped = Mul(Tanh(Div(raw, cap).out).out, cap).out
        bias, precision = self.bias(q, k), self.softmax_precision
        masked = capped if bias is None else Add(capped, bias).out
        weights = cast(Softmax(cast(masked, wide if precision is None else precision)).out, wide)
        if bias is not None:
            blind = Equal(ReduceMax(bias, ints([-1])).out, constant_like(bias, -inf)).out
            weights = Where(blind, constant_like(weights, 0), weights).out

        y = MatMul(weights, v).out
        results = [cast(merge_heads(y) if rank(self.q) == 3 else y, element), keys, values]
        if self.outputs == 4:
            scores = (raw, capped, masked, weights)[self.qk_matmul_output_mode]
            results.append(cast(scores, element))
        return results[: self.outputs]

    def cached(self, new: Value, past: Value | None) -> Value:
        new = split_heads(new, self.kv_num_heads)
        return new if past is None else Concat([past, new], axis=2).out

    def scaled(self, q: Value) -> Value:
        if self.scale is not None:
            return Mul(q, constant_like(q, self.scale)).out
        return Div(q, Sqrt(cast(extent_of(q, 3), dtype(q))).out).out

    def bias(self, q: Value, k: Value) -> Value | None:
        """What to add to the scores: -inf wherever a query may not see a key."""
        conditions, bias = self.visibility(q, k), None
        if self.attn_mask is not None and dtype(self.attn_mask) == BOOL:
            conditions.append(padded_to_keys(self.attn_mask, k))
        elif self.attn_mask is not None:
            bias = padded_to_keys(cast(self.attn_mask, dtype(q)), k)
        if not conditions:
            return bias
        visible = reduce(lambda a, b: And(a, b).out, conditions)
        return Where(visible, bias or constant_like(q, 0), constant_like(q, -inf)).out

    def visibility(self, q: Value, k: Value) -> list[Value]:
        """The conditions that causality, the window and padding put on a query and a key."""
        ahead = 0 if self.is_causal else self.right_window_size
        behind = self.left_window_size
        if ahead < 0 and behind < 0 and self.nonpad_kv_seqlen is None:
            return []
        key, conditions = positions_along(k, 2), list[Value]()
        offset = constant(0, I64) if self.past_key is None else extent_of(self.past_key, 2)
        if self.nonpad_kv_seqlen is not None:
            lengths = reshape(self.nonpad_kv_seqlen, -1, 1, 1, 1)
            conditions.append(Less(key, lengths).out)
            offset = Sub(lengths, extent_of(q, 2)).out
        if ahead >= 0 or behind >= 0:
            distance = Sub(key, Add(reshape(positions_along(q, 2), -1, 1), offset).out).out
            if ahead >= 0:
                conditions.append(LessOrEqual(distance, constant(ahead, I64)).out)
            if behind >= 0:
                conditions.append(GreaterOrEqual(distance, constant(-behind, I64)).out)
        return conditions


def _for_each_head(shared: Value, q: Value) -> Value:
    """Keys or values, each head repeated for the query heads that share it."""
    heads, shared_heads = known_shape(q)[1], known_shape(shared)[1]
    if heads is not None and heads == shared_heads:
        return shared
    group = Div(extent_of(q, 1), extent_of(shared, 1)).out
    return Gather(shared, Div(positions_along(q, 1), group).out, axis=1).out


def padded_to_keys(mask: Value, k: Value) -> Value:
    """A mask may stop short of the last keys, which it then hides."""
    dims = known_shape(mask)
    if not dims or (dims[-1] is not None and dims[-1] == known_shape(k)[2]):
        return mask
    missing = reshape(Sub(extent_of(k, 2), extent_of(mask, -1)).out, 1)
    pads = Concat([ints([0] * (2 * len(dims) - 1)), missing], axis=0).out
    return Pad(mask, pads, constant_like(mask, False if dtype(mask) == BOOL else -inf)).out


@op("nn.rotary_embedding", onnx="RotaryEmbedding")
class RotaryEmbedding(Composite):
    """Rotates pairs among the first `rotary_embedding_dim` features of each head (0 for all).

    A pair is two neighbours if `interleaved`, and otherwise one feature from each half.
    """

    x: Value
    cos_cache: Value
    sin_cache: Value
    position_ids: Value | None = None
    _: KW_ONLY
    interleaved: bool = False
    num_heads: int | None = None
    rotary_embedding_dim: int = 0

    def infer(self) -> Tensor:
        Kind.FLOATS.checked(same_dtype(self.x, self.cos_cache, self.sin_cache))
        size = _head_shape(self.x, self.num_heads)[3]
        rotated = self.rotary_embedding_dim or size
        if isinstance(rotated, int):
            fits = rotated >= 0 and (not isinstance(size, int) or rotated <= size)
            check(fits and rotated % 2 == 0, f"cannot rotate {rotated} of {size} features")
        for cache in map(shape, (self.cos_cache, self.sin_cache)):
            expected = 3 if self.position_ids is None else 2
            check(cache is None or len(cache) == expected, f"the caches must have rank {expected}")
            if cache is not None and isinstance(rotated, int):
                same_dim(cache[-1], rotated // 2, "angles against pairs of features")
        return type_of(self.x)

    def expand(self) -> Sequence[Value]:
        x = cast(split_heads(self.x, self.num_heads), arithmetic_type(dtype(self.x)))
        cos, sin = (self.angles(cache, dtype(x)) for cache in (self.cos_cache, self.sin_cache))
        size = self.rotary_embedding_dim or known_shape(x)[3]
        check(isinstance(size, int), "the head size is not known")
        assert isinstance(size, int)
        if self.interleaved:
            first, second = _features(x, 0, size, 2), _features(x, 1, size, 2)
        else:
            first, second = _features(x, 0, size // 2), _features(x, size // 2, size)
        parts = [
            Sub(Mul(first, cos).out, Mul(second, sin).out).out,
            Add(Mul(first, sin).out, Mul(second, cos).out).out,
        ]
        if self.interleaved:
            pairs = Concat([Unsqueeze(part, ints([-1])).out for part in parts], axis=-1).out
            parts = [reshape(pairs, 0, 0, 0, size)]
        if size != known_shape(x)[3]:
            parts.append(_features(x, size, np.iinfo(np.int64).max))
        y = Concat(parts, axis=-1).out if len(parts) > 1 else parts[0]
        return [cast(merge_heads(y) if rank(self.x) == 3 else y, dtype(self.x))]

    def angles(self, cache: Value, element: DType) -> Value:
        """`[batch, 1, sequence, pairs]`"""
        rows = cache if self.position_ids is None else Gather(cache, self.position_ids, axis=0).out
        return Unsqueeze(cast(rows, element), ints([1])).out


def _features(x: Value, start: int, end: int, step: int = 1) -> Value:
    return Slice(x, ints([start]), ints([end]), ints([-1]), ints([step])).out
