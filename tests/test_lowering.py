"""Properties of the lowering rules, of views and of the memory plan."""

from itertools import combinations
from math import prod

import npuc
import numpy as np
import pytest
from builder import Builder
from hypothesis import given
from hypothesis import strategies as st
from kernel_checks import check, seeded
from npuc.dialects import loop, nn
from npuc.dialects.function import main_function, returned
from npuc.dialects.loop.dependence import owner_of
from npuc.kernels.arrays import CACHE_LINE, F32
from npuc.kernels.extents import evaluate, symbols_of
from npuc.lowering.passes import Lower
from npuc.lowering.to_npu import LOWERING_RULES
from npuc.rewrites.driver import apply_rules
from npuc.rewrites.evaluate import evaluate_function
from npuc.rewrites.examples import build_example
from npuc.rewrites.pipeline import run_passes
from npuc.rewrites.rule import Context
from npuc.targets.files import load_target
from xdsl.rewriter import Rewriter

pytestmark = pytest.mark.usefixtures("verified_lowering")


def at_six(extent):
    return evaluate(extent, dict.fromkeys(symbols_of(extent), 6))


@pytest.mark.parametrize("rule", LOWERING_RULES, ids=lambda rule: rule.name)
def test_example_fires_and_keeps_its_values(rule):
    module = build_example(rule)
    function, random = main_function(module), np.random.default_rng(0)
    types = [(t.dtype, [*map(at_six, t.shape)]) for t in rule.example_inputs]
    inputs = [random.standard_normal(shape).astype(dtype) for dtype, shape in types]
    before = evaluate_function(function, inputs)

    context = Context(target=load_target(rule.target))
    assert apply_rules(module, [rule], context).applied[rule.name] > 0

    module.verify()
    for op in [op for op in function.body.ops if isinstance(op, nn.Dims)]:
        Rewriter.replace_op(op, nn.ints([*map(at_six, op.extents)]).owner)
    tolerance = 0 if rule.exactness == "exact" else 1e-5
    for got, want in zip(evaluate_function(function, inputs), before, strict=True):
        step = rule.exactness == "approximate" and want.dtype.kind == "i"  # As in the verifier.
        np.testing.assert_allclose(got, want, tolerance, max(tolerance, step), strict=True)


def addresses(view):
    return view.offset + np.tensordot(np.array(view.strides, int), np.indices(view.shape), 1)


@st.composite
def views(draw):
    shape = tuple(draw(st.lists(st.sampled_from([1, 2, 3, 4, 6]), min_size=1, max_size=4)))
    view = loop.View.of(loop.Alloc(F32, shape).results[0])
    for axis, n in enumerate(shape):
        whole, backwards, every_other = (0, n, 1), (n - 1, n, -1), (0, (n + 1) // 2, 2)
        cuts = [whole, whole, whole, backwards, every_other, (0, 2, 0)]
        view = view.slice(axis, *draw(st.sampled_from(cuts)))
    return view.permute(draw(st.permutations(range(len(shape))))) if draw(st.booleans()) else view


@seeded(300)
@given(views(), st.data())
def test_a_view_reshapes_exactly_when_strides_can_express_it(view, data):
    left, shape = prod(view.shape), []
    for _ in range(data.draw(st.integers(0, 3))):
        shape.append(data.draw(st.sampled_from([n for n in range(1, left + 1) if left % n == 0])))
        left //= shape[-1]
    shape = (*shape, left)
    want, got = addresses(view).reshape(shape), view.reshape(shape)
    evenly_spaced = all(np.unique(np.diff(want, axis=a)).size <= 1 for a in range(len(shape)))
    assert (got is not None) == evenly_spaced
    if got is not None:
        np.testing.assert_array_equal(addresses(got), want, strict=True)


def planned(model):
    """The bytes, and the first and last step, of each buffer in the arena."""
    module = npuc.load(model).module
    run_passes(module, [Lower()])
    module.verify()
    function, times = main_function(module), {}
    for time, step in enumerate(function.body.block.ops):
        for buffer in (operand for op in step.walk() for operand in op.operands):
            if isinstance(buffer.owner, loop.Alloc) and not owner_of(buffer.owner):
                times.setdefault(buffer, []).append(time)
    return [
        (range(b.owner.offset, b.owner.offset + loop.layout_of(b).nbytes), used[0], used[-1])
        for b, used in times.items()
        if b not in returned(function)
    ]


@seeded(25)
@given(st.data())
def test_live_buffers_never_overlap(data):
    g = Builder()
    values = [(g.input(3, 5), 5)]
    for _ in range(data.draw(st.integers(3, 12))):
        width = data.draw(st.integers(1, 40))
        sources = [values[-1], values[data.draw(st.integers(0, len(values) - 1))]]
        terms = [g.MatMul(x, g.normal(depth, width)) for x, depth in sources]
        values.append((g.Add(*terms), width))
    buffers = planned(g.model(values[-1][0]))
    assert buffers
    assert all(span.start % CACHE_LINE == 0 for span, _, _ in buffers)
    for (a, a_first, a_last), (b, b_first, b_last) in combinations(buffers, 2):
        assert a_last < b_first or b_last < a_first or a.stop <= b.start or b.stop <= a.start


def test_a_chain_needs_two_buffers():
    g = Builder()
    y = g.input(4, 16)
    for _ in range(8):
        y = g.MatMul(y, g.normal(16, 16))
    assert len({span for span, _, _ in planned(g.model(y))}) == 2


@seeded(40)
@given(st.data())
def test_any_graph_of_views_and_kernels_keeps_its_values(data):
    """Transposes move, and tensors are written in place for their users, in every combination."""
    g, draw = Builder(), data.draw
    values = [g.input(3, 3, 3, 3)]
    steps = [
        lambda x, y: g.Transpose(x, perm=draw(st.permutations(range(4)))),
        lambda x, y: g.Conv(x, g.normal(3, 3, 3, 3) / 5, pads=[1] * 4),
        lambda x, y: g.Add(x, y),
        lambda x, y: g.Reshape(g.Tanh(g.Flatten(x, axis=draw(st.integers(0, 4)))), [3] * 4),
        lambda x, y: g.MaxPool(x, kernel_shape=[2, 2], pads=[1, 0, 0, 1]),
        lambda x, y: g.Mul(x, g.GlobalAveragePool(y)),
        lambda x, y: g.MatMul(x, y),
        lambda x, y: g.Softmax(x, axis=draw(st.integers(0, 3))),
        lambda x, y: g.Sub(g.normal(3, 1), x),
    ]
    for step in draw(st.lists(st.integers(0, len(steps) - 1), min_size=4, max_size=9)):
        values.append(steps[step](values[-1], draw(st.sampled_from(values))))
    check(g, *dict.fromkeys([values[-1], draw(st.sampled_from(values[:0:-1]))]), threads=2)


@seeded(25)
@given(st.data())
def test_tensors_that_share_a_buffer_keep_their_own_padding(data):
    """Pieces of concats and slices of them, read by windows that each want another halo."""
    g, draw = Builder(opset=18), data.draw
    values, axes = [g.input(2, 4, 4, 4)], st.sampled_from([1, 1, 1, 2, 3, 0])

    def conv(x, channels=4):
        size, top, left = (draw(st.integers(low, 3)) for low in (1, 0, 0))
        top, left = min(top, size - 1), min(left, size - 1)
        pads = [top, left, size - 1 - top, size - 1 - left]
        return g.Conv(x, g.normal(4, channels, size, size) / 5, pads=pads)

    def window_of_concat(x, y, axis):
        extent = 4 if axis else 2
        start, step = draw(st.integers(0, extent)), draw(st.sampled_from([1, 1, -1]))
        ends = (start, start + extent) if step > 0 else (-1, -1 - extent)
        return g.Slice(g.Concat(x, y, axis=axis), ends[:1], ends[1:], [axis], [step])

    same = {"kernel_shape": [3, 3], "pads": [1] * 4}
    steps = [
        lambda x, y: conv(x),
        lambda x, y: conv(g.Concat(x, y, x, axis=1), 12),
        lambda x, y: window_of_concat(x, y, draw(axes)),
        lambda x, y: g.Concat(*g.Split(x, [1, 3], axis=1, outputs=2)[::-1], axis=1),
        lambda x, y: g.MaxPool(x, **same),
        lambda x, y: g.AveragePool(x, **same),
        lambda x, y: g.Conv(x, g.normal(4, 1, 3, 3), group=4, **same),
        lambda x, y: g.ConvTranspose(x, g.normal(4, 4, 3, 3) / 5, **same),
        lambda x, y: g.Gather(x, [3, 0, -1, 1], axis=draw(st.integers(1, 3))),
        lambda x, y: g.Pad(g.Slice(x, [1], [3], [-1]), [1, 1], "", [-1], mode="reflect"),
        lambda x, y: g.LayerNormalization(g.Add(x, g.normal(4, 4)), g.normal(4)),
        lambda x, y: g.Sub(g.Tanh(x), y),
    ]
    for step in draw(st.lists(st.sampled_from(steps), min_size=4, max_size=10)):
        values.append(step(draw(st.sampled_from(values[:-3:-1])), draw(st.sampled_from(values))))
    outputs = [values[-1], *draw(st.lists(st.sampled_from(values[1:]), max_size=3))]
    check(g, *dict.fromkeys(outputs), threads=2)
