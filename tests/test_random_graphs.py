"""Random graphs: both engines and the exported model against ONNX Runtime."""

import npuc
import numpy as np
import onnx
from builder import Builder, assert_matches, reference
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from kernel_checks import run_in


def unary(g, draw, x, shape):
    names = ["Relu", "Sigmoid", "Tanh", "Neg", "Abs", "Erf", "LeakyRelu", "Identity", "Softplus"]
    return getattr(g, draw(st.sampled_from(names)))(x), shape


def binary(g, draw, x, shape):
    dims = [dim if draw(st.booleans()) else 1 for dim in shape[draw(st.integers(0, len(shape))) :]]
    other = g.input(*dims) if draw(st.booleans()) else g.normal(*dims)
    name = draw(st.sampled_from(["Add", "Sub", "Mul", "Max", "Min"]))
    return getattr(g, name)(*draw(st.permutations([x, other]))), shape


def residual(g, draw, x, shape):
    return g.Add(x, unary(g, draw, x, shape)[0]), shape


def transpose(g, draw, x, shape):
    perm = draw(st.permutations(range(4)))
    return g.Transpose(x, perm=perm), tuple(shape[axis] for axis in perm)


def reshape(g, draw, x, shape):
    target = tuple(draw(st.permutations(shape)))
    return g.Reshape(x, [-1, *target[1:]]), target


def conv(g, draw, x, shape):
    n, c, h, w = shape
    kernel, stride = draw(st.sampled_from([1, 3])), draw(st.integers(1, 2))
    group = draw(st.sampled_from([1, c]))
    filters = c if group > 1 else draw(st.integers(1, 9))
    weights = g.normal(filters, c // group, kernel, kernel) / kernel
    y = g.Conv(x, weights, group=group, strides=[stride] * 2, pads=[kernel // 2] * 4)
    y = g.batchnorm(y, filters) if draw(st.booleans()) else y
    return y, (n, filters, -(-h // stride), -(-w // stride))


def pool(g, draw, x, shape):
    add = draw(st.sampled_from([g.MaxPool, g.AveragePool]))
    return add(x, kernel_shape=[3, 3], pads=[1] * 4), shape


def matmul(g, draw, x, shape):
    columns = draw(st.integers(1, 9))
    return g.MatMul(x, g.normal(shape[-1], columns) / 2), (*shape[:-1], columns)


def along_axis(g, draw, x, shape):
    axis = draw(st.integers(0, 3))
    extent = shape[axis]
    y, extent = draw(
        st.sampled_from(
            [
                lambda: (g.Softmax(x, axis=axis), extent),
                lambda: (g.ReduceMean(x, axes=[axis]), 1),
                lambda: (g.ReduceMax(x, axes=[axis]), 1),
                lambda: (g.Concat(x, g.Neg(x), axis=axis), 2 * extent),
                lambda: (g.Slice(x, [0], [extent], [axis], [2]), -(-extent // 2)),
                lambda: (g.Gather(x, [-1, 0, 0], axis=axis), 3),
            ]
        )
    )()
    return y, (*shape[:axis], extent, *shape[axis + 1 :])


STEPS = [unary, binary, residual, transpose, reshape, conv, pool, matmul, along_axis]


@settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.data())
def test_random_graph(data):
    draw, g = data.draw, Builder()
    shape = draw(st.tuples(*[st.integers(1, 6)] * 4))
    declared = ["N", *shape[1:]] if draw(st.booleans()) else None
    values = [(g.input(*shape, declared=declared), shape)]
    for step in draw(st.lists(st.sampled_from(STEPS), min_size=3, max_size=10)):
        values.append(step(g, draw, *draw(st.sampled_from(values[:-3:-1]))))
    used = {name for node in g.nodes for name in node.input}
    outputs = [name for name, _ in values[1:] if name not in used or draw(st.booleans())]
    model = g.model(*outputs)
    want = reference(model, g.feeds)
    assert all(np.isfinite(array).all() for array in want.values())

    for engine in ("numpy", "native"):
        assert_matches(run_in(engine, model, g.feeds, threads=2), want)
    exported = npuc.optimize(model, opset=draw(st.sampled_from([None, 13, 18, 23]))).to_onnx()
    onnx.checker.check_model(exported, full_check=True)
    assert_matches(reference(exported, g.feeds), want)
