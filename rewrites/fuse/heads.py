"""Absorbing the ops that split, repeat and merge heads into attention and rotary embedding."""

from ...dialects import nn
from ...dialects.nn import NN, Attention, Reshape, Reshaping, Transpose, ints
from ...dialects.nn.extents import known_shape, reshape
from ...dialects.tensor_types import Value, rank, shape
from ..matching import known_array, producer, require
from ..pieces import share_of
from ..rule import rule
from ..viewing import positive_extent

_SWAP_HEADS = (0, 2, 1, 3)
"""Between `[batch, sequence, heads, size]` and `[batch, heads, sequence, size]`."""
_UNPACK_HEADS = (2, 0, 3, 1, 4)
"""From `[batch, sequence, 3, heads, size]` to a stack of queries, keys and values."""


def _split_heads(x: Value, heads: int, size: int) -> Value:
    return Transpose(reshape(x, 0, 0, heads, size), _SWAP_HEADS).out


def _swapped_heads(value: Value) -> Value:
    """What `value` is with its heads and its sequence swapped."""
    transpose = producer(value, Transpose, only_use=True)
    require(transpose.perm == _SWAP_HEADS, "the transpose does not swap heads and sequence")
    return transpose.x


def _same_tokens(a: Value, b: Value, features: int) -> bool:
    """Whether `a` is `[batch, sequence, features]` for the batch and the sequence of `b`."""
    dims = shape(a) or (None,)
    return None not in dims and dims == (*(shape(b) or ())[:2], features)


def _flat_features(x: Value, features: int) -> Value:
    """`[batch, sequence, ...]` as `[batch, sequence, features]`, which it usually was before."""
    if isinstance(x.owner, Reshape) and _same_tokens(x.owner.x, x, features):
        return x.owner.x
    return reshape(x, 0, 0, features)


def _stack_entry(value: Value) -> tuple[Value, int]:
    """The tensor that has `value` as an entry along its first axis, and the entry's index."""
    pick = producer(value, (nn.Gather, nn.Squeeze, Reshape), only_use=True)
    if isinstance(pick, nn.Gather):
        index = known_array(pick.indices, "the index")
        require(pick.axis == 0 and index.ndim == 0, "no single entry is taken")
        return pick.x, int(index) % positive_extent(pick.x, 0)
    piece = share_of(pick.x)
    single = piece.axis == 0 and shape(pick.x) == (1, *known_shape(value))
    require(single and None not in known_shape(value), "no single entry is taken")
    return piece.whole, piece.position


def _merged_heads(value: Value) -> Value:
    """`[batch, heads, sequence, size]` as the `[batch, sequence, heads * size]` it came from."""
    features = positive_extent(value, 1) * positive_extent(value, 3)
    if isinstance(value.owner, Transpose):
        return _flat_features(_swapped_heads(value), features)
    if isinstance(value.owner, nn.RotaryEmbedding):
        rotary = producer(value, nn.RotaryEmbedding, only_use=True)
        return rotary.replacing(x=_merged_heads(rotary.x), num_heads=positive_extent(value, 1)).out
    stack, index = _stack_entry(value)
    unpack = producer(stack, Transpose)
    require(unpack.perm == _UNPACK_HEADS, "the transpose does not unpack heads")
    packed = _flat_features(unpack.x, positive_extent(stack, 0) * features)
    return nn.Slice(packed, ints([index * features]), ints([(index + 1) * features]), ints([2])).out


def _require_plain(op: Attention) -> None:
    require(rank(op.q) == rank(op.k) == rank(op.v) == 4, "the heads have no axis of their own")
    require(op.past_key is None and op.outputs == 1, "the attention keeps a cache")


def _multi_head(q: Value, k: Value, v: Value) -> NN:
    y = Attention(_split_heads(q, 2, 4), _split_heads(k, 2, 4), _split_heads(v, 2, 4)).out
    return Reshape(Transpose(y, _SWAP_HEADS).out, ints([2, 3, 8]))


@rule(_multi_head, (2, 3, 8), (2, 5, 8), (2, 5, 8))
def fuse_attention_heads(op: Reshape) -> Value:
    """merge(Attention(split(q), split(k), split(v))) -> Attention(q, k, v, heads)"""
    attention = producer(_swapped_heads(op.x), Attention, only_use=True)
    _require_plain(attention)
    q, k, v = (_merged_heads(x) for x in (attention.q, attention.k, attention.v))
    heads, shared = positive_extent(attention.q, 1), positive_extent(attention.k, 1)
    size = positive_extent(attention.v, 3)
    y = attention.replacing(q=q, k=k, v=v, q_num_heads=heads, kv_num_heads=shared).out
    if _same_tokens(op.out, op.x, heads * size):
        return y
    return op.replacing(x=reshape(y, 0, 0, heads, size)).out


def _without_group_axis(value: Value) -> Value:
    """`value` without the unit axis 2, which may have been added before the heads were swapped."""
    view = producer(value, (Reshaping, Transpose))
    if isinstance(view, Reshaping):
        return view.x
    swaps_heads = view.perm in ((0, 2, 3, 1, 4), (0, 3, 2, 1, 4)) and positive_extent(value, 2) == 1
    require(swaps_heads, "the transpose does not swap heads and sequence")
    return _split_heads(view.x, positive_extent(value, 1), positive_extent(value, 4))


def _unrepeated(value: Value) -> Value:
    """The tensor that `value` is with each head repeated."""
    copies = producer(producer(value, Reshape).x, nn.Expand)
    x = _without_group_axis(copies.x)
    require(rank(x) == 4 and rank(copies.out) == 5, "what is repeated is not a tensor of heads")
    batch, _, *rest = known_shape(x)
    heads, group = positive_extent(x, 1), positive_extent(copies.out, 2)
    require(
        None not in (batch, *rest)
        and shape(copies.x) == (batch, heads, 1, *rest)
        and shape(copies.out) == (batch, heads, group, *rest)
        and shape(value) == (batch, heads * group, *rest),
        "the copies of a head are not known to be neighbours",
    )
    return x


def shared_heads(k: Value, v: Value) -> tuple[Value, Value]:
    """The keys and values whose heads are repeated in `k` and `v`."""
    k, v = _unrepeated(k), _unrepeated(v)
    require(positive_extent(k, 1) == positive_extent(v, 1), "keys and values differ in their heads")
    return k, v


def _repeated_heads(q: Value, k: Value, v: Value) -> NN:
    def repeated(x: Value) -> Value:
        copies = nn.Expand(nn.Unsqueeze(x, ints([2])).out, ints([1, 2, 3, 5, 4]))
        return reshape(copies.out, 1, 6, 5, 4)

    return Attention(q, repeated(k), repeated(v))


@rule(_repeated_heads, (1, 6, 3, 4), (1, 2, 5, 4), (1, 2, 5, 4))
def fuse_attention_groups(op: Attention) -> Value:
    """Attention(q, repeat(k), repeat(v)) -> Attention(q, k, v), whose query heads share them"""
    _require_plain(op)
    k, v = shared_heads(op.k, op.v)
    return op.replacing(k=k, v=v, q_num_heads=None, kv_num_heads=None).out


def _rotated_heads(x: Value, cos: Value, sin: Value) -> NN:
    return nn.RotaryEmbedding(_split_heads(x, 2, 4), cos, sin)


@rule(_rotated_heads, (2, 3, 8), (2, 3, 2), (2, 3, 2))
def fuse_rotary_heads(op: nn.RotaryEmbedding) -> Value:
    """RotaryEmbedding(split(x)) -> split(RotaryEmbedding(x, heads)), for attention to absorb"""
    producer(_swapped_heads(op.x), Reshape, only_use=True)
    heads, size = positive_extent(op.x, 1), positive_extent(op.x, 3)
    return _split_heads(op.replacing(x=_merged_heads(op.x), num_heads=heads).out, heads, size)
