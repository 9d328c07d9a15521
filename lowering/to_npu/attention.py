"""Attention and rotary embedding become one kernel each, also where a model spells them out."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import sqrt

from xdsl.dialects.builtin import ModuleOp

from ...dialects import nn, npu
from ...dialects.function import functions
from ...dialects.nn.attention import merge_heads, padded_to_keys, split_heads
from ...dialects.nn.casts import cast
from ...dialects.nn.partial_values import known_elements
from ...dialects.tensor_types import Value, dtype, exact_shape, rank, shape
from ...kernels.arrays import BOOL, arithmetic_type
from ...rewrites.driver import apply_rules
from ...rewrites.fuse.attention import masked_attention, spelled_attention, summed
from ...rewrites.fuse.heads import fuse_attention_groups, shared_heads
from ...rewrites.fuse.rotary import fuse_rotary
from ...rewrites.matching import Miss, require
from ...rewrites.remove.duplicates import remove_common_subexpression, remove_duplicate_constant
from ...rewrites.rule import Context, rule
from ...rewrites.viewing import positive_extent
from ...targets.routes import require_kernel_operands
from ...targets.target import Unit
from .support import reshaped, supported


def recover_attention(module: ModuleOp, context: Context) -> Counter[str]:
    """The graph rules leave this to lowering, lest a graph be quantized or exported so."""
    ops = (op for function in functions(module) for op in function.body.ops)
    if not _has_kernel(context) or not any(isinstance(op, nn.Softmax | nn.Attention) for op in ops):
        return Counter()
    units = (*context.target.units, Unit("attention", (nn.RotaryEmbedding,)))
    context = replace(context, target=replace(context.target, units=units, portable=False))
    rules = [remove_duplicate_constant, remove_common_subexpression]  # Layers share one mask.
    if replace_attention_route.name not in context.disabled:
        rules += [replace_attention_formula, fuse_attention_groups]
    if replace_rotary_route.name not in context.disabled:
        rules += [fuse_rotary]
    return apply_rules(module, rules, context, explain=False).applied


def _has_kernel(context: Context) -> bool:
    return not context.target.quantized and "gemm" not in context.disabled


def _causal_attention(q: Value, k: Value, v: Value) -> nn.NN:
    return nn.Attention(q, k, v, is_causal=True)


@rule(_causal_attention, (1, 4, 3, 2), (1, 2, 3, 2), (1, 2, 3, 2), stage="lowering", target="cpu")
def replace_attention_route(op: nn.Attention, context: Context) -> Sequence[Value]:
    """Attention -> npu.attention, which reads a cache where it lies"""
    require(_has_kernel(context), "its products go to an NPU, or their route is switched off")
    supported(require_kernel_operands, op)
    require(op.outputs < 4, "its scores are wanted too")
    wide = arithmetic_type(dtype(op.q))
    precision = wide if op.softmax_precision is None else op.softmax_precision
    require(precision == wide == arithmetic_type(dtype(op.v)), "it mixes element types")
    q = split_heads(op.q, op.q_num_heads)
    keys = op.cached(op.k, op.past_key)
    values = op.cached(op.v, op.past_value)
    is_stored = any(present.first_use for present in op.results[1:])
    k, v, past_key, past_value = _stretches(
        keys, values, None if is_stored else _pieces(keys, values, op)
    )
    join = keys.owner
    filled = join.starts if past_key is not None and isinstance(join, nn.Append) else None
    mask = op.attn_mask
    if mask is not None:
        mask = padded_to_keys(mask if dtype(mask) == BOOL else cast(mask, wide), keys)
    _require_one_spelling(q, keys, values, mask)
    if op.nonpad_kv_seqlen is not None:
        each = shape(op.nonpad_kv_seqlen) == exact_shape(q)[:1]
        require(each, "not each sample is known to have a length")
    ahead = 0 if op.is_causal else op.right_window_size
    y = npu.Attention(
        cast(q, wide),
        k,
        v,
        mask,
        past_key,
        past_value,
        _start(op, q) if max(ahead, op.left_window_size) >= 0 else None,
        op.nonpad_kv_seqlen,
        filled,
        scale=1 / sqrt(positive_extent(q, 3)) if op.scale is None else op.scale,
        softcap=op.softcap,
        behind=op.left_window_size,
        ahead=ahead,
        route="attention",
        **npu.Epilogue(wide).finish(),
    ).out
    y = cast(merge_heads(y) if rank(op.q) == 3 else y, dtype(op.q))
    return [y, keys, values][: op.outputs]


@rule(
    masked_attention,
    (2, 3, 4, 8),
    (2, 3, 5, 8),
    (2, 3, 5, 6),
    (2, 1, 1, 5),
    stage="lowering",
    target="cpu",
)
def replace_attention_formula(op: nn.MatMul, context: Context) -> Value:
    """Softmax(q @ k.T * scale + mask) @ v -> npu.attention, with the same NaN"""
    is_on = _has_kernel(context) and replace_attention_route.name not in context.disabled
    require(is_on, "its products go to an NPU, or their route is switched off")
    found = spelled_attention(op)
    supported(require_kernel_operands, op)
    wide = arithmetic_type(dtype(found.q))
    is_flat = rank(found.q) == 3

    def with_heads(x: Value) -> Value:
        return nn.Unsqueeze(x, nn.ints([1])).out if is_flat and rank(x) == 3 else x

    q, keys, values = map(with_heads, (found.q, found.k, found.v))
    with suppress(Miss):
        keys, values = shared_heads(keys, values)
    added, kept, fill = found.masks, None, None
    if added and (where := added[0].select):
        first, added = added[0], added[1:]
        kept = with_heads(
            nn.Not(where.condition).out if where.a is first.source else where.condition
        )
        fill = cast(first.scaled(first.source), wide)
    mask = with_heads(cast(summed(added), wide)) if added else None
    _require_one_spelling(q, keys, values, mask, kept, fill)
    require(0 not in exact_shape(q), "the queries are empty")
    k, v, past_key, past_value = _stretches(keys, values, _pieces(keys, values))
    y = npu.Attention(
        cast(q, wide),
        k,
        v,
        mask,
        past_key,
        past_value,
        kept=kept,
        fill=fill,
        scale=found.scale,
        zeroes="nan" if found.is_guarded else "none",
        route="attention",
        **npu.Epilogue(wide).finish(),
    ).out
    y = nn.Squeeze(y, nn.ints([1])).out if is_flat else y
    return found.as_in_model(cast(y, dtype(op.out)))


def _stretches(
    keys: Value, values: Value, pieces: Sequence[Value] | None
) -> tuple[Value, Value, Value | None, Value | None]:
    """The kernel's new keys and values, and its past ones."""
    k, v, *past = (cast(x, arithmetic_type(dtype(x))) for x in pieces or (keys, values))
    return (k, v, past[0], past[1]) if past else (k, v, None, None)


def _has_other_users(value: Value) -> bool:
    """What the rule has built has no place yet, and is dropped unless the kernel uses it."""
    return len({use.operation for use in value.uses if use.operation.parent}) > 1


def _pieces(keys: Value, values: Value, op: nn.Attention | None = None) -> Sequence[Value] | None:
    """The new keys and values and then the past ones, if they are joined only for the attention."""
    if _has_other_users(keys) or _has_other_users(values):
        return None
    a, b = keys.owner, values.owner
    if isinstance(a, nn.Concat) and isinstance(b, nn.Concat):
        are_joins = _joins_two(a) and _joins_two(b)
    elif isinstance(a, nn.Append) and isinstance(b, nn.Append):
        are_joins = a.starts is b.starts and op is not None and _ends_with(op, a)
    else:
        return None
    if not are_joins:
        return None
    past_key, k = a.operands[:2]
    past_value, v = b.operands[:2]
    leading = [(shape(x) or (None,))[:3] for x in (past_key, past_value, k, v)]
    is_even = leading[0] == leading[1] and leading[2] == leading[3]
    has_rows = not any(0 in dims or None in dims for dims in leading)
    return (k, v, past_key, past_value) if is_even and has_rows else None


def _joins_two(concat: nn.Concat) -> bool:
    return len(concat.inputs) == 2 and concat.axis % 4 == 2


def _ends_with(op: nn.Attention, append: nn.Append) -> bool:
    """Whether the appended rows are the last that `op` sees, as in GroupQueryAttention."""
    starts = append.starts.owner
    if not isinstance(starts, nn.Sub) or starts.a is not op.nonpad_kv_seqlen:
        return False
    return op.attn_mask is None and known_elements(starts.b) == exact_shape(append.new)[2:3]


def _require_one_spelling(q: Value, keys: Value, values: Value, *masks: Value | None) -> None:
    """Tile ops compare extents by their formulas."""
    if any(None in (shape(x) or (None,)) for x in (q, keys, values)):
        raise Miss("the shapes of its heads are not known")
    batch, heads, queries, size = exact_shape(q)
    _, shared, length, width = exact_shape(values)
    require(isinstance(heads, int) and isinstance(shared, int), "the number of heads is open")
    found = [exact_shape(keys), exact_shape(values)]
    wanted = [(batch, shared, length, size), (batch, shared, length, width)]
    require(found == wanted, "the extents of its operands are not known to agree")
    for mask in (mask for mask in masks if mask is not None):
        dims = shape(mask)
        pairs = zip(reversed(dims or ()), (length, queries, heads, batch), strict=False)
        fits = dims is not None and len(dims) <= 4 and all(a in (1, b) for a, b in pairs)
        require(fits, "the mask is not known to broadcast to the scores")


def _start(op: nn.Attention, q: Value) -> Value | None:
    if op.nonpad_kv_seqlen is not None:
        return nn.Sub(op.nonpad_kv_seqlen, nn.dim(exact_shape(q)[2])).out
    return None if op.past_key is None else nn.dim(exact_shape(op.past_key)[2])


def _rotary(x: Value, cos: Value, sin: Value) -> nn.NN:
    return nn.RotaryEmbedding(x, cos, sin)


@rule(_rotary, (1, 2, 3, 4), (1, 3, 2), (1, 3, 2), stage="lowering", target="cpu")
def replace_rotary_route(op: nn.RotaryEmbedding, context: Context) -> Value:
    """RotaryEmbedding([a, b]) -> [a, b] * cos + [b, a] * sin * [-1, 1], for one pass over views"""
    require(not context.target.quantized, "its arithmetic may go to an NPU")
    supported(require_kernel_operands, op)
    require(not op.interleaved, "its pairs are neighbours")
    x = cast(split_heads(op.x, op.num_heads), arithmetic_type(dtype(op.x)))
    size = positive_extent(x, 3)
    require(op.rotary_embedding_dim in (0, size), "it leaves some features as they are")
    require(None not in (shape(x) or ()), "the shapes of its heads are not known")
    halves = reshaped(x, (*exact_shape(x)[:3], 2, size // 2))
    swapped = nn.Slice(halves, nn.ints([1]), nn.ints([-3]), nn.ints([3]), nn.ints([-1])).out
    cos, sin = (
        nn.Unsqueeze(op.angles(cache, dtype(x)), nn.ints([3])).out
        for cache in (op.cos_cache, op.sin_cache)
    )
    crossed = nn.Mul(nn.Mul(swapped, sin).out, nn.constant([[-1], [1]], dtype(x))).out
    y = reshaped(nn.Add(nn.Mul(halves, cos).out, crossed).out, exact_shape(x))
    return cast(merge_heads(y) if rank(op.x) == 3 else y, dtype(op.x))
