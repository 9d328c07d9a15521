"""ONNX Runtime's attention for decoders."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from typing import ClassVar

from ...kernels.arrays import I64
from ..definition import op
from ..tensor_op import check
from ..tensor_types import Dim, Tensor, Value, shape, tensor
from .arithmetic import Add, Max, Min, Sub
from .attention import Attention, RotaryEmbedding, merge_heads, split_heads
from .base import constant, ints
from .bounded import Bounded
from .cache import Append, rows_after
from .casts import cast
from .extents import extent_of, known_shape, positions_along, reshape
from .fused import Fused
from .fused_attention import angles_at, head_size, pieces
from .kinds import Kind
from .partial_values import check_indices
from .premises import rely_on_equal
from .shapes import (
    check_broadcasts_to,
    check_order,
    check_scalars,
    product,
    ranked,
    same_dim,
    same_dtype,
    same_shape,
    times,
)
from .views import Unsqueeze


@op("nn.group_query_attention", onnx="GroupQueryAttention")
class GroupQueryAttention(Fused):
    """Causal attention over a cache in which sample `b` has `seqlens_k[b] + 1` keys, new ones last.

    Without `k` and `v`, `q` holds all three. The further results are the caches, which grow to
    `total_sequence_length` if they are shorter. A query sees `local_window_size` keys at most.
    """

    switched_off: ClassVar[Mapping[str, object]] = {
        "causal": 1,
        "qk_output": 0,
        "sliding_window_cache": 0,
        "k_quant_type": "NONE",
        "v_quant_type": "NONE",
        "kv_cache_bit_width": 0,
    }

    q: Value
    k: Value | None
    v: Value | None
    past_key: Value | None
    past_value: Value | None
    seqlens_k: Value
    total_sequence_length: Value
    cos_cache: Value | None = None
    sin_cache: Value | None = None
    position_ids: Value | None = None
    attention_bias: Value | None = None
    _: KW_ONLY
    num_heads: int
    kv_num_heads: int
    scale: float = 0.0
    softcap: float = 0.0
    local_window_size: int = -1
    do_rotary: bool = False
    rotary_interleaved: bool = False
    smooth_softmax: int | None = None
    outputs: int = 1

    def infer(self) -> list[Tensor]:
        self.check_options()
        floats = self.q, self.k, self.v, self.past_key, self.past_value, self.attention_bias
        element = Kind.FLOATS.checked(same_dtype(*floats))
        batch, new, hidden = ranked(self.q, 3, "the query")
        packed_heads = 2 * self.kv_num_heads if self.k is None else 0
        size = head_size(hidden, self.num_heads + packed_heads)
        for x in filter(None, (self.k, self.v)):
            same_shape(shape(x), (batch, new, times(self.kv_num_heads, size)), "a key or value")
        if (lengths := shape(self.seqlens_k)) is not None:
            same_dim(product(lengths), batch, "seqlens_k against the batch")
        cache = batch, self.kv_num_heads, self.earlier(), size
        for past in filter(None, (self.past_key, self.past_value)):
            same_shape(shape(past), cache, "the past")
        keys = new if self.past_key is None else rows_after(cache[2], self.total_sequence_length)
        check_order(new, keys, "total_sequence_length is less than the number of new tokens")
        if self.position_ids is not None:
            same_shape(shape(self.position_ids), (batch, new), "position_ids")
        if self.attention_bias is not None:
            scores = ranked(self.attention_bias, 4, "attention_bias")
            check_broadcasts_to(scores[:2], (batch, self.num_heads), "attention_bias")
            same_dim(scores[2], new, "attention_bias against the queries")
        y = tensor(element, [batch, new, times(self.num_heads, size)])
        present = tensor(element, [batch, self.kv_num_heads, keys, size])
        return [y, present, present][: self.outputs]

    def check_options(self) -> None:
        check(1 <= self.outputs <= 3, f"expected 1 to 3 outputs, got {self.outputs}")
        shared = self.kv_num_heads > 0 and self.num_heads % self.kv_num_heads == 0
        check(shared, f"{self.num_heads} heads cannot share {self.kv_num_heads} heads of keys")
        check((self.k is None) == (self.v is None), "key and value must come together")
        paired = (self.past_key is None) == (self.past_value is None)
        check(paired, "past_key and past_value must come together")
        check(not self.do_rotary or (self.cos_cache and self.sin_cache), "do_rotary needs caches")
        check(self.smooth_softmax in (None, -1, 0), "smooth_softmax is not supported")
        check(self.local_window_size == -1 or self.local_window_size > 0, "bad local_window_size")
        check(self.softcap >= 0, "softcap is negative")
        check_indices(seqlens_k=self.seqlens_k, total_sequence_length=self.total_sequence_length)
        check_scalars(total_sequence_length=self.total_sequence_length)

    def earlier(self) -> Dim:
        """The rows of the past. Those of the other layers are usually as many."""
        if self.past_key is None:
            return 0
        rows = ranked(self.past_key, 4, "the past")[2]
        for use in self.total_sequence_length.uses:
            layer = use.operation
            if layer is not self and isinstance(layer, GroupQueryAttention) and layer.past_key:
                theirs = ranked(layer.past_key, 4, "the past")[2]
                if not isinstance(rows, int) and not isinstance(theirs, int):
                    rely_on_equal(rows, theirs)
                break
        return rows

    def expand(self) -> Sequence[Value]:
        new = extent_of(self.q, 1)
        ends = self.ends(new)
        starts = Sub(ends, new).out
        q, k, v = self.heads(starts)
        if self.past_key is not None and self.past_value is not None:
            k = Append(self.past_key, k, starts, self.total_sequence_length).out
            v = Append(self.past_value, v, starts, self.total_sequence_length).out
        y = Attention(
            q,
            k,
            v,
            self.attention_bias,
            nonpad_kv_seqlen=ends,
            is_causal=True,
            scale=self.scale or None,
            softcap=self.softcap,
            left_window_size=max(self.local_window_size - 1, -1),
        ).out
        return [merge_heads(y), k, v][: self.outputs]

    def ends(self, new: Value) -> Value:
        """Where the new tokens end in each sample's cache. A prompt's padding counts among them."""
        room = new
        if self.past_key is not None:
            earlier = extent_of(self.past_key, 2)
            total = cast(reshape(self.total_sequence_length), I64)
            room = Min([Add(earlier, new).out, Max([earlier, total]).out]).out
        last = cast(reshape(self.seqlens_k, -1), I64)
        last = Bounded(last, room, what="an element of seqlens_k").out
        return Max([Add(last, constant(1, I64)).out, new]).out

    def heads(self, starts: Value) -> Sequence[Value]:
        """The new queries, keys and values, rotated."""
        if self.k is not None and self.v is not None:
            q = split_heads(self.q, self.num_heads)
            k, v = (split_heads(x, self.kv_num_heads) for x in (self.k, self.v))
            return [*self.rotated([q, k], starts), v]
        counts = self.num_heads, self.kv_num_heads
        packed = split_heads(self.q, sum(counts) + self.kv_num_heads)
        both, v = pieces(packed, [sum(counts), self.kv_num_heads], 1)
        (both,) = self.rotated([both], starts)
        return [*pieces(both, counts, 1), v]

    def rotated(self, tensors: list[Value], starts: Value) -> list[Value]:
        if not self.do_rotary or self.cos_cache is None or self.sin_cache is None:
            return tensors
        positions = self.position_ids
        if positions is None:
            positions = Add(Unsqueeze(starts, ints([1])).out, positions_along(self.q, 1)).out
        cos, sin = angles_at(positions, self.cos_cache, self.sin_cache)
        pairs = known_shape(cos)[-1]
        check(isinstance(pairs, int), "the width of cos_cache is not known")
        assert isinstance(pairs, int)
        return [
            RotaryEmbedding(
                x, cos, sin, interleaved=self.rotary_interleaved, rotary_embedding_dim=2 * pairs
            ).out
            for x in tensors
        ]
