"""Attention: two products around a softmax, which are later tiled together by rows of queries.

Every view is `[batch, heads of keys, queries, group, ...]`. So the query heads of a group are more
rows of one product, and their keys and values are never repeated.
"""

from collections.abc import Iterator, Sequence
from math import inf

from ...dialects import loop, npu
from ...dialects.loop import View
from ...dialects.tensor_types import Value, dtype, exact_shape
from ...kernels.arrays import BOOL, CACHE_LINE
from ...kernels.extents import Extent
from ...kernels.scalar import Formula, Scalar, argument, constant, exp, select, tanh
from .emitter import Emitter
from .kernels import extras, with_dense_rows
from .movement import Lowerings
from .rows import mapped, statistic

_ROW_AXES = 3
_GROUP_AXIS = 3
_KEY_AXIS = 4


class _Inputs(list[View]):
    """The views that a formula reads, as its arguments from the `first` on."""

    def __init__(self, first: int) -> None:
        super().__init__()
        self._first = first

    def element(self, view: View) -> Scalar:
        self.append(view)
        return argument(self._first + len(self) - 1, view.dtype)


def _attention(op: npu.Attention, emitter: Emitter) -> None:
    total = argument(0, dtype(op.q))
    with emitter.step(op, op.route):
        q = _grouped(op, emitter.view(op.q))
        keys = [_as_columns(emitter.view(k), emitter) for k, _ in op.stretches]
        values = [with_dense_rows(emitter, emitter.view(v)) for _, v in op.stretches]
        out = _grouped(op, emitter.destination(op.out))
        lengths = [k.shape[-1] for k in keys]
        more, conditions = _Inputs(first=1), _Inputs(first=0)
        score = _score(op, emitter, more)
        hiding = _bias(op, emitter, conditions) if op.hides_keys else None
        with emitter.rowwise(_ROW_AXES):
            bias = None if hiding is None else _stored(emitter, hiding, conditions)
            if bias is not None:
                score = score + more.element(bias.broadcast_to((*q.shape[:-1], sum(lengths))))
            scores = emitter.scratch(q.dtype, (*q.shape[:-1], sum(lengths)))
            cuts = zip(*(_cut(view, lengths) for view in (scores, *more)), strict=True)
            for k, (part, *terms) in zip(keys, cuts, strict=True):
                emitter.accumulate(loop.MatMul, part, [q, k], terms, Formula.of(score))
            share = _exponentiate(op, emitter, scores, bias)

            *past, last = zip(_cut(scores, lengths), values, strict=True)
            more = _Inputs(first=1)
            for factors in past:
                earlier = emitter.scratch(q.dtype, out.shape)
                emitter.accumulate(loop.MatMul, earlier, factors, [], Formula.of(total))
                total = total + more.element(earlier)
            mean = total * more.element(share)
            given = [more.element(_grouped(op, extra)) for extra in extras(op, emitter)]
            emitter.accumulate(loop.MatMul, out, last, more, Formula.of(*op.formula(mean, *given)))


def _grouped(op: npu.Attention, view: View) -> View:
    """`[batch, heads, queries, n]` in the order of axes that is used here."""
    shared = exact_shape(op.k)[1]
    return view.split(1, shared, view.shape[1] // shared).move_axis(2, 3)


def _cut(view: View, lengths: Sequence[Extent]) -> Iterator[View]:
    """The part of `view` for each stretch of keys."""
    for number, length in enumerate(lengths):
        yield view.slice(_KEY_AXIS, sum(lengths[:number]), length)


def _as_columns(k: View, emitter: Emitter) -> View:
    """The keys transposed, so that vectors run along them; a copy, unless they lie so already."""
    columns = k.move_axis(2, 3)
    *leading, length = columns.shape
    if columns.strides[-1] == 1 or length == 1 or isinstance(k.buffer.owner, loop.Constant):
        return columns
    # Rows that are an odd number of cache lines apart do not evict each other.
    line = CACHE_LINE // k.dtype.itemsize
    pitch = (length // (2 * line) * 2 + 3) * line
    copy = emitter.scratch(k.dtype, (*leading, pitch)).slice(3, 0, length)
    key_by_key = loop.Schedule(order=(0, 1, 3, 2))
    emitter.add(loop.Copy(emitter.value(copy), emitter.value(columns), schedule=key_by_key))
    return copy


def _for_each_score(op: npu.Attention, view: View) -> View:
    keys = sum(exact_shape(k)[2] for k, _ in op.stretches)
    return _grouped(op, view.broadcast_to((*exact_shape(op.q)[:3], keys)))


def _score(op: npu.Attention, emitter: Emitter, more: _Inputs) -> Scalar:
    """A score before its bias, as a formula of a product of a query and a key."""
    score = argument(0, dtype(op.q)) * op.scale
    if op.softcap > 0:
        score = tanh(score / op.softcap) * op.softcap
    if op.kept is None or op.fill is None:
        return score
    kept, fill = (more.element(_for_each_score(op, emitter.view(x))) for x in (op.kept, op.fill))
    return select(kept, score, fill)


def _bias(op: npu.Attention, emitter: Emitter, inputs: _Inputs) -> Scalar:
    """What is added to a score: -inf where the query does not see the key."""
    queries = exact_shape(op.q)[2]
    keys = sum(exact_shape(k)[2] for k, _ in op.stretches)

    def element(view: View) -> Scalar:
        return inputs.element(_for_each_score(op, view))

    def counting(count: Extent) -> View:
        return View.of(emitter.add(loop.Iota(count)).results[0])

    def by_sample(value: Value) -> Scalar:
        axes = emitter.view(value).axes
        return element(emitter.view(value).with_axes([*axes, (1, 0), (1, 0), (1, 0)]))

    bias = constant(0, dtype(op.q))
    if op.mask is not None:
        mask = element(emitter.view(op.mask))
        bias = select(mask, bias, -inf) if mask.dtype == BOOL else mask
    is_windowed = max(op.ahead, op.behind) >= 0
    if not is_windowed and op.lengths is None:
        return bias
    key = element(counting(keys))
    if op.filled is not None and op.past_key is not None:
        filled = by_sample(op.filled)
        past = element(emitter.sizes([exact_shape(op.past_key)[2]]).pick(0, 0))
        is_new = key >= past
        bias = select(is_new | (key < filled), bias, -inf)
        key = select(is_new, key - past + filled, key)
    if op.lengths is not None:
        bias = select(key < by_sample(op.lengths), bias, -inf)
    if is_windowed:
        own = element(counting(queries).split(0, queries, 1))
        own = own if op.start is None else own + by_sample(op.start)
        if op.ahead >= 0:
            bias = select(key - own <= op.ahead, bias, -inf)
        if op.behind >= 0:
            bias = select(own - key <= op.behind, bias, -inf)
    return bias


def _stored(emitter: Emitter, bias: Scalar, inputs: list[View]) -> View:
    """The values of `bias`, once for all the heads of a group if they are alike."""
    if all(view.strides[_GROUP_AXIS] == 0 for view in inputs):
        inputs = [view.slice(_GROUP_AXIS, 0, 1) for view in inputs]
    if [view.dtype for view in inputs] == [bias.dtype]:  # It is just an added mask.
        return inputs[0]
    return mapped(emitter, inputs, bias)


def _exponentiate(op: npu.Attention, emitter: Emitter, scores: View, bias: View | None) -> View:
    """Turn `scores` into the numerators of their softmax. Returns 1 over its denominator."""
    a = argument(0, scores.dtype)
    inputs = _Inputs(first=1)
    power = exp(a - inputs.element(statistic(emitter, scores, (_KEY_AXIS,), "max", a)))
    if op.zeroes == "nan":  # One NaN among the weights leaves no power but NaN and 0.
        power = select(power.equals(power), power, 0)
    elif op.zeroes == "blind" and bias is not None:
        highest = inputs.element(statistic(emitter, bias, (_KEY_AXIS,), "max", a))
        power = select(highest.equals(-inf), 0, power)
    emitter.map([scores], [scores, *inputs], Formula.of(power))
    return statistic(emitter, scores, (_KEY_AXIS,), "add", select(a.equals(0), a, 1 / a))


LOWERINGS: Lowerings = {npu.Attention: _attention}
