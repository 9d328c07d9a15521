"""Recovering scaled dot-product attention from its two products and its softmax."""

from functools import reduce
from math import inf
from typing import NamedTuple

import numpy as np

from ...dialects import nn
from ...dialects.nn import NN, Add, MatMul, Transpose, Where, constant, constant_like, ints
from ...dialects.nn.extents import known_shape
from ...dialects.tensor_types import Dim, Value, dtype, shape
from ...kernels.arrays import F32, is_float
from ...kernels.extents import broadcast
from ..matching import Miss, known_rank, producer, require
from ..representable import factor_like
from ..rule import Context, rule
from ..viewing import positive_extent
from .formulas import require_kernel, scalar, scalar_step

_SWALLOWS_SCORES = -1e30
"""Adding a score to a number below this leaves that number, so selecting it equals adding it."""
_MAX_STEPS = 8
"""How many scales, masks and views may lie between the first product and the softmax."""


class _Mask(NamedTuple):
    """One term that is added to the scores: `source * scale`, or what a Where fills in."""

    source: Value
    scores: Value
    """What it is added to."""
    scale: float = 1.0
    select: Where | None = None

    @property
    def operands(self) -> tuple[Value, ...]:
        return (self.source,) if self.select is None else (self.source, self.select.condition)

    def scaled(self, term: Value) -> Value:
        return term if self.scale == 1 else nn.Mul(term, factor_like(term, self.scale)).out

    def addend(self) -> Value:
        term = self.source
        if self.select is not None:
            zero = constant_like(term, 0)
            branches = (term, zero) if self.select.a is term else (zero, term)
            term = Where(self.select.condition, *branches).out
        return self.scaled(term)


class SpelledAttention(NamedTuple):
    """The parts of `Softmax(q @ k.T * scale + masks) @ v`, of rank 3 or 4."""

    q: Value
    k: Value
    v: Value
    scale: float
    masks: tuple[_Mask, ...]
    """Only the first can be a Where."""
    is_guarded: bool
    """Whether weights that are NaN are replaced by 0."""
    is_regrouped: bool
    """Whether the heads, which have an axis here, are part of the batch in the model."""

    def as_in_model(self, y: Value) -> Value:
        return _regrouped(y, -1) if self.is_regrouped else y


class _Scores(NamedTuple):
    """`product * scale + masks`"""

    product: MatMul
    scale: float = 1.0
    masks: tuple[_Mask, ...] = ()


def _regroups_batch(view: nn.Reshaping) -> bool:
    """Whether `view` goes between `[batch, heads, m, n]` and `[batch * heads, m, n]`."""
    old, new = known_shape(view.x), known_shape(view.out)
    return {len(old), len(new)} == {3, 4} and all(map(_same, old[-2:], new[-2:]))


def _scores(value: Value, steps: int = _MAX_STEPS) -> _Scores | None:
    op = value.owner
    if not steps or not value.has_one_use():
        return None
    if isinstance(op, MatMul):
        return _Scores(op)
    if (step := scalar_step(value)) and not step.offset and (inner := _scores(step.x, steps - 1)):
        masks = tuple(mask._replace(scale=mask.scale * step.slope) for mask in inner.masks)
        return _Scores(inner.product, inner.scale * step.slope, masks)
    if isinstance(op, nn.Reshaping) and _regroups_batch(op):
        return _scores(op.x, steps - 1)
    if isinstance(op, nn.Cast) and op.to == F32 and is_float(dtype(op.x)):
        return _scores(op.x, steps - 1)
    if isinstance(op, Add | Where):
        select = op if isinstance(op, Where) else None
        for scores, other in (op.a, op.b), (op.b, op.a):
            adds = select is None or (scalar(other, scores) or 0) < _SWALLOWS_SCORES
            inner = _scores(scores, steps - 1) if adds else None
            # A selection overwrites earlier masks, where an addition would sum them.
            if inner and not (select and inner.masks):
                return inner._replace(masks=(*inner.masks, _Mask(other, scores, select=select)))
    return None


def _softmax_behind(weights: Value) -> nn.Softmax:
    """Looks through the guard that zeroes rows which see no key."""
    if isinstance(weights.owner, nn.Cast):  # Attention takes its softmax in float32 anyway.
        weights = producer(weights, nn.Cast, only_use=True).x
    guard = weights.owner
    if not isinstance(guard, Where):
        return producer(weights, nn.Softmax, only_use=True)
    softmax = producer(guard.b, nn.Softmax)
    zeroes = producer(guard.condition, nn.IsNaN).x is guard.b and scalar(guard.a, guard.b) == 0
    require(zeroes, "the weights are changed after the softmax")
    require(weights.has_one_use() and len(list(guard.b.uses)) == 2, "the weights have other users")
    return softmax


def _transposed_in_3d(value: Value) -> Value | None:
    """What `value` is the transpose of, if batch and heads were merged just for that."""
    outer = value.owner
    swap = outer.x.owner if isinstance(outer, nn.Reshaping) and _regroups_batch(outer) else None
    inner = swap.x.owner if isinstance(swap, Transpose) and swap.perm == (0, 2, 1) else None
    if isinstance(inner, nn.Reshaping) and _regroups_batch(inner):
        return inner.x if all(map(_same, known_shape(inner.x)[:2], known_shape(value))) else None
    return None


def _heads_in_batch(q: Value, masks: tuple[_Mask, ...]) -> int | None:
    """How many heads an attention of rank 3 has merged into its batch, if that shows."""
    views = [mask.scores for mask in masks]
    if not views and isinstance(q.owner, nn.Reshaping) and _regroups_batch(q.owner):
        views = [q.owner.x]
    if all(known_rank(view) == known_rank(q) for view in views):
        return None
    heads = positive_extent(views[0], 1)
    alike = all(known_rank(view) == 4 and known_shape(view)[1] == heads for view in views)
    require(alike, "the masks see the heads in different ways")
    return heads


def _regrouped(x: Value, *batch: int) -> Value:
    return nn.Reshape(x, nn.Concat([ints(batch), nn.Shape(x, start=-2).out], axis=0).out).out


def _unscaled(x: Value, *, transposed: bool = False) -> tuple[Value, float]:
    """`x`, with its last axes swapped on request, as a tensor and a scalar factor."""
    rank, factor = known_rank(x), 1.0
    perm = [*range(rank - 2), rank - 1, rank - 2] if transposed else list(range(rank))
    while x.has_one_use():
        if isinstance(x.owner, Transpose):
            order = x.owner.order(rank)
            x, perm = x.owner.x, [order[axis] for axis in perm]
        elif (source := _transposed_in_3d(x)) is not None:
            x, perm = source, [(0, 1, 3, 2)[axis] for axis in perm]
        elif (step := scalar_step(x)) and not step.offset:
            x, factor = step.x, factor * step.slope
        else:
            break
    return x if perm == sorted(perm) else Transpose(x, tuple(perm)).out, factor


def _same(a: Dim, b: Dim) -> bool:
    return a is not None and a == b


def _extent(x: Value, mask: Value) -> Value:
    """The sequence length of `x` as a vector, from `mask` if it can be: all layers share that."""
    length = known_shape(x)[-2]
    if isinstance(length, int):
        return ints([length])
    if known_shape(mask) and _same(known_shape(mask)[-1], length):
        return nn.Shape(mask, start=-1).out
    source = _origin_of(length, x)
    axis = known_rank(x) - 2 if source is x else known_shape(source).index(length)
    return nn.Shape(source, start=axis, end=axis + 1).out


def _origin_of(extent: Dim, x: Value) -> Value:
    """The tensor that `x` has an axis of this extent from. All layers come to the same one."""
    while extent is not None and isinstance(x.owner, NN):
        sources = [source for source in x.owner.operands if extent in (shape(source) or ())]
        if not sources:
            break
        x = sources[0]
    return x


def _fits(dim: Dim, into: Dim) -> bool:
    """Whether broadcasting `dim` against `into` can only give `into`."""
    return dim is not None and into is not None and broadcast(into, dim) == into


def _with_batch_of_masks(x: Value, masks: tuple[_Mask, ...]) -> Value:
    """`x` of rank 4, repeated as a mask of a larger batch would repeat the scores."""
    for mask in (part for term in masks for part in term.operands if known_rank(part) == 4):
        if not _fits(known_shape(mask)[0], known_shape(x)[0]):
            x = nn.Expand(
                x, nn.Concat([nn.Shape(mask, end=1).out, ints([1, 1, 1])], axis=0).out
            ).out
    return x


def _above_lowest(mask: Value) -> Value:
    """`mask`, with the lowest finite number raised by one step.

    ONNX Runtime takes that number for -inf and answers a row full of it with zeros, whereas a
    spelled-out softmax weighs such a row evenly.
    """
    zero = np.zeros((), dtype(mask))
    lowest = np.nextafter(np.full_like(zero, -inf), zero)
    raised, op = np.nextafter(lowest, zero), mask.owner
    if (array := nn.constant_value(mask)) is not None:
        is_lowest = array == lowest
        return constant(np.where(is_lowest, raised, array)) if is_lowest.any() else mask
    if isinstance(op, Where) and all(isinstance(x.owner, nn.Constant) for x in (op.a, op.b)):
        a, b = _above_lowest(op.a), _above_lowest(op.b)
        return mask if (a, b) == (op.a, op.b) else Where(op.condition, a, b).out
    return Where(nn.Equal(mask, constant(lowest)).out, constant(raised), mask).out


def summed(masks: tuple[_Mask, ...]) -> Value:
    return reduce(lambda a, b: Add(a, b).out, (term.addend() for term in masks))


def _attention_mask(masks: tuple[_Mask, ...], q: Value, k: Value, v: Value) -> Value:
    """The sum of `masks`, with a row for each query and a column for each key."""
    mask = summed(masks)
    dims, rank = known_shape(mask), known_rank(q)
    require(len(dims) <= rank, "the mask has more axes than the scores")
    wanted = (*known_shape(q)[:-1], known_shape(k)[-2])
    pairs = list(zip(dims[::-1], wanted[::-1], strict=False))
    # A mask with more columns than there are keys would not fit the values.
    unsettled = pairs[1:] if _same(known_shape(k)[-2], known_shape(v)[-2]) else pairs
    require(
        all(_fits(a, b) or a == 1 or (isinstance(b, int) and b > 1) for a, b in unsettled),
        "the mask is not known to broadcast to the scores",
    )
    full = _above_lowest(mask)
    if len(dims) < 2 or not all(_same(a, b) for a, b in pairs[:2]):
        full = nn.Expand(full, nn.Concat([_extent(q, mask), _extent(k, mask)], axis=0).out).out
    return nn.Unsqueeze(full, ints([1])).out if len(dims) == rank == 3 else full


def masked_attention(q: Value, k: Value, v: Value, mask: Value) -> NN:
    scores = nn.Div(MatMul(q, Transpose(k, (0, 1, 3, 2)).out).out, constant(2.0)).out
    return MatMul(nn.Softmax(Add(scores, mask).out).out, v)


@rule(masked_attention, (2, 3, 4, 8), (2, 3, 5, 8), (2, 3, 5, 6), (2, 1, 1, 5))
def fuse_attention(op: MatMul, context: Context) -> Value:
    """Softmax(q @ k.T * scale + mask) @ v -> Attention(q, k, v, mask)

    A query whose keys are all masked by -inf gets zeros, as ONNX defines Attention. The formula is
    undefined there and gives NaN, so the two are still equal over the reals.
    """
    _softmax_behind(op.a)
    require_kernel(context, nn.Attention, op.a)
    found = spelled_attention(op, may_repeat=context.target.portable)
    q, k, v = found.q, found.k, found.v
    mask = _attention_mask(found.masks, q, k, v) if found.masks else None
    heads = 1 if known_rank(q) == 3 else None
    y = nn.Attention(q, k, v, mask, scale=found.scale, q_num_heads=heads, kv_num_heads=heads)
    return found.as_in_model(y.out)


def spelled_attention(op: MatMul, *, may_repeat: bool = False) -> SpelledAttention:
    """The attention whose second product is `op`.

    With `may_repeat`, its operands are expanded to a mask's batch that is not known to be theirs.
    """
    softmax = _softmax_behind(op.a)
    scores = _scores(softmax.x)
    if scores is None:
        raise Miss("the scores are not a scaled and masked product that nothing else uses")
    rank, v = known_rank(op.a), op.b
    ranks = {known_rank(x) for x in (*scores.product.operands, v)}
    require(rank in (3, 4) and ranks == {rank}, "the operands are not all of rank 3 or of rank 4")
    same_batch, *same_heads = map(_same, known_shape(op.a)[:-2], known_shape(scores.product.out))
    repeats = may_repeat and rank == 4 and not same_batch
    require(
        (same_batch or repeats) and all(same_heads) and known_rank(softmax.x) == rank,
        "the weights are not known to have the batch and heads of the scores",
    )
    require(softmax.axis % rank == rank - 1, "the softmax is not over the keys")
    q, q_factor = _unscaled(scores.product.a)
    k, k_factor = _unscaled(scores.product.b, transposed=True)
    require(
        all(
            _same(a, b)
            for x in (k, v)
            for a, b in zip(known_shape(q)[:-2], known_shape(x), strict=False)
        ),
        "queries, keys and values are not known to have the same batch and heads",
    )
    scale = scores.scale * q_factor * k_factor
    require(0 < F32.type(scale) < inf, "the scale is not positive")
    require(dtype(q) == dtype(v), "the scores and the values differ in type")
    if repeats:
        q, k, v = (_with_batch_of_masks(x, scores.masks) for x in (q, k, v))
        require(_same(known_shape(q)[0], known_shape(op.a)[0]), "the batch is not that of a mask")
    if merged := _heads_in_batch(q, scores.masks):
        q, k, v = (_regrouped(x, -1, merged) for x in (q, k, v))
    for mask in scores.masks:
        require(dtype(mask.source) == dtype(q), "the mask and the queries differ in type")
        require(
            known_rank(q) == 3 or known_shape(mask.scores)[1:-2] == known_shape(q)[1:2],
            "the masks see the heads in different ways",
        )
    is_guarded = any(isinstance(use.operation, nn.IsNaN) for use in softmax.out.uses)
    return SpelledAttention(q, k, v, scale, scores.masks, is_guarded, bool(merged))
