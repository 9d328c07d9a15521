"""Properties of the lowering rules, of views and of the memory plan."""

from itertools import combinations
from math import prod

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from hypothesis import given, settings
from hypothesis import strategies as st
from npuc.dialects import loop
from npuc.dialects.function import main_function, returned
from npuc.kernels.arrays import CACHE_LINE, F32
from npuc.lowering.memory_plan import is_private
from npuc.lowering.pipeline import lower
from npuc.lowering.to_npu import LOWERING_RULES
from npuc.rewrites.driver import apply_rules
from npuc.rewrites.evaluate import evaluate_function
from npuc.rewrites.examples import build_example
from npuc.rewrites.rule import Context
from npuc.targets.machine import Machine

seeded = settings(derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize("rule", LOWERING_RULES, ids=lambda rule: rule.name)
def test_example_fires_and_keeps_its_values(rule):
    module = build_example(rule)
    function, random = main_function(module), np.random.default_rng(0)
    inputs = [random.standard_normal(t.shape).astype(t.dtype) for t in rule.example_inputs]
    before = evaluate_function(function, inputs)

    assert apply_rules(module, [rule]).applied[rule.name] > 0

    module.verify()
    tolerance = 0 if rule.exactness == "exact" else 1e-5
    for got, want in zip(evaluate_function(function, inputs), before, strict=True):
        np.testing.assert_allclose(got, want, tolerance, tolerance, strict=True)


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


@settings(seeded, max_examples=300)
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
    lower(module, Machine(), Context())
    module.verify()
    function, times = main_function(module), {}
    for time, step in enumerate(function.body.block.ops):
        for buffer in (operand for op in step.walk() for operand in op.operands):
            if isinstance(buffer.owner, loop.Alloc) and not is_private(buffer.owner):
                times.setdefault(buffer, []).append(time)
    return [
        (range(b.owner.offset, b.owner.offset + loop.layout_of(b).nbytes), used[0], used[-1])
        for b, used in times.items()
        if b not in returned(function)
    ]


@settings(seeded, max_examples=25)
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


@settings(seeded, max_examples=40)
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
    model = g.model(*dict.fromkeys([values[-1], draw(st.sampled_from(values[:0:-1]))]))
    for engine in ("native", "numpy"):
        program = npuc.compile(model, engine=engine, threads=2)
        assert_matches(program.run(g.feeds), reference(model, g.feeds))
