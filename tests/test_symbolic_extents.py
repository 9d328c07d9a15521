"""Extents that follow from symbolic ones: their formulas, and the rewrites that they allow."""

from collections import Counter

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from npuc.dialects.function import main_function, returned
from npuc.dialects.tensor_types import shape
from npuc.kernels.extents import evaluate, maximum, symbol

END = 2**63 - 1


def extent(g, x, axis):
    return g.Gather(g.Shape(x), axis)


def vector(g, *items):
    return g.Concat(*(g.Unsqueeze(x, [0]) if isinstance(x, str) else [x] for x in items), axis=0)


@pytest.mark.parametrize(
    "build",
    [
        lambda g, x, y: g.Concat(x, y, x, axis=2),
        lambda g, x, y: g.Reshape(g.Concat(x, y, axis=2), [-1, 2]),
        lambda g, x, y: g.Conv(x, g.normal(3, 4, 3), strides=[2], pads=[2, 1], dilations=[2]),
        lambda g, x, y: g.ConvTranspose(x, g.normal(4, 3, 4), strides=[3], pads=[1, 0]),
        lambda g, x, y: g.MaxPool(x, kernel_shape=[3], strides=[2]),
        lambda g, x, y: g.Pad(x, vector(g, 0, 1, extent(g, y, 2), 0, 0, 2)),
        lambda g, x, y: g.Range(extent(g, y, 2), g.Add(extent(g, x, 2), extent(g, y, 2)), 1),
        lambda g, x, y: g.Slice(g.normal(8), [0], vector(g, extent(g, x, 2))),
        lambda g, x, y: g.Slice(g.Concat(y, x, axis=2), vector(g, extent(g, y, 2)), [END], [2]),
        lambda g, x, y: g.Expand([1.0], vector(g, g.Div(g.Mul(extent(g, x, 2), 3), 2))),
    ],
)
def test_inferred_formulas_give_the_true_extents(build):
    g = Builder()
    x, y = g.input(2, 4, 9, declared=["b", 4, "s"]), g.input(2, 4, 3, declared=["b", 4, "p"])
    model = g.model(build(g, x, y))
    dims = shape(returned(main_function(npuc.load(model).module))[0])
    for b, s, p in (2, 9, 3), (1, 4, 1):
        (want,) = reference(model, {x: g.normal(b, 4, s), y: g.normal(b, 4, p)}).values()
        assert tuple(evaluate(d, {"b": b, "s": s, "p": p}) for d in dims) == want.shape


def test_a_range_to_a_difference_is_never_shorter_than_empty():
    g = Builder()
    x = g.input(2, declared=["s"])
    model = g.model(g.Range(0, g.Sub(extent(g, x, 0), 3), 1))
    assert shape(returned(main_function(npuc.load(model).module))[0]) == (
        maximum(symbol("s") - 3, 0),
    )


def test_attention_over_a_cache_is_fused_at_any_length(caplog):
    """As PyTorch's tracer writes it: flattened Gemms, and an Expand whose -1 is patched."""
    g = Builder()
    x = g.input(2, 3, 8, declared=["b", "s", 8])
    past = g.input(2, 2, 5, 4, declared=["b", 2, "p", 4])

    def heads():
        rows = g.Gemm(g.Reshape(x, [-1, 8]), g.normal(8, 8), g.normal(8))
        y = g.Reshape(rows, vector(g, extent(g, x, 0), extent(g, x, 1), 8))
        split = g.Reshape(y, vector(g, extent(g, y, 0), extent(g, y, 1), -1, 4))
        return g.Transpose(split, perm=[0, 2, 1, 3])

    q, k = heads(), g.Concat(past, heads(), axis=2)
    total = g.Add(extent(g, past, 2), extent(g, x, 1))
    rows = g.Unsqueeze(g.Range(extent(g, past, 2), total, 1), [1])
    target = vector(g, extent(g, x, 0), -1, extent(g, q, 2), extent(g, k, 2))
    target = g.Where(g.Equal(target, [-1] * 4), [1] * 4, target)
    seen = g.Expand(g.LessOrEqual(g.Range(0, total, 1), rows), target)
    scores = g.Add(g.MatMul(q, g.Transpose(k, perm=[0, 1, 3, 2])), g.Where(seen, 0.0, -np.inf))
    model = g.model(g.MatMul(g.Softmax(scores), k))

    optimized = npuc.optimize(model, opset=23).to_onnx()
    kinds = Counter(node.op_type for node in optimized.graph.node)
    assert (kinds["Attention"], kinds["Shape"], kinds["Gemm"], kinds["Equal"]) == (1, 2, 0, 0)
    assert not any("=" in str(output.type) for output in optimized.graph.output)
    assert not caplog.records
    for feeds in g.feeds, {x: g.normal(1, 1, 8), past: g.normal(1, 2, 7, 4)}:
        assert_matches(reference(optimized, feeds), reference(model, feeds))
