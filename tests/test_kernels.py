"""Both engines compute what ONNX Runtime does, over the whole geometry of each kernel."""

import numpy as np
import pytest
from builder import Builder, reference
from hypothesis import given
from hypothesis import strategies as st
from kernel_checks import CHANNELS, ENGINES, THREADS, check, run_in, seeded, windows

EPILOGUES = {
    "none": lambda g, y, shape: y,
    "relu": lambda g, y, shape: g.Relu(y),
    "relu6": lambda g, y, shape: g.Clip(y, 0.0, 6.0),
    "silu": lambda g, y, shape: g.Mul(y, g.Sigmoid(y)),
    "hard_swish": lambda g, y, shape: g.HardSwish(y),
    "residual": lambda g, y, shape: g.Relu(g.Add(g.input(*shape), y)),
    "gate": lambda g, y, shape: g.Mul(y, g.input(*shape[:2], *[1] * len(shape[2:]))),
    "row_scale": lambda g, y, shape: g.Div(g.LeakyRelu(y), g.positive(*shape[-1:])),
}


def check_with_epilogue(g, y, draw):
    shape = reference(g.model(y), g.feeds)[y].shape
    y = EPILOGUES[draw(st.sampled_from(list(EPILOGUES)))](g, y, shape)
    plan = check(g, y, threads=draw(THREADS))
    assert all(step.engine == "native" for step in plan)  # A pool of one pixel leaves no step.


def convolve(g, x, filters, depth, *, bias=True, operand=lambda w: w, **attributes):
    w = g.normal(filters, depth, *attributes["kernel_shape"])
    w /= np.sqrt(w[0].size, dtype=np.float32)
    return g.Conv(x, operand(w), *[operand(g.normal(filters))] * bias, **attributes)


@pytest.mark.parametrize("kind", ["dense", "grouped", "depthwise"])
@seeded(25)
@given(data=st.data())
def test_convolution(kind, data):
    g, draw = Builder(), data.draw
    extents, window = draw(windows())
    small = st.integers(1, 3)
    choices = {
        "dense": (st.just(1), CHANNELS, CHANNELS),
        "grouped": (st.integers(2, 4), st.integers(2, 9), st.integers(1, 19)),
        "depthwise": (CHANNELS, st.just(1), small),
    }
    groups, depth, filters = map(draw, choices[kind])
    x = g.input(draw(small), groups * depth, *extents)
    operand = draw(st.sampled_from([g.constant, g.constant, lambda w: g.input(value=w)]))
    bias = draw(st.booleans())
    y = convolve(g, x, groups * filters, depth, bias=bias, operand=operand, group=groups, **window)
    check_with_epilogue(g, y, draw)


@seeded(30)
@given(data=st.data())
def test_pooling(data):
    g, draw = Builder(opset=22), data.draw
    extents, window = draw(windows(pooling=True))
    x = g.input(draw(st.integers(1, 2)), draw(CHANNELS), *extents)
    window["ceil_mode"] = draw(st.integers(0, 1))
    pools = [
        lambda: g.MaxPool(x, **window),
        lambda: g.AveragePool(x, **window),
        lambda: g.AveragePool(x, count_include_pad=1, **window),
        lambda: g.GlobalAveragePool(x),
        lambda: g.GlobalMaxPool(x),
    ]
    check_with_epilogue(g, pools[draw(st.integers(0, 4))](), draw)


@seeded(25)
@given(data=st.data())
def test_matmul(data):
    g, draw = Builder(), data.draw
    m, k, n = (draw(CHANNELS) for _ in range(3))
    a = draw(st.sampled_from([(m, k), (k,), (3, m, k), (2, 1, m, k)]))
    b = draw(st.sampled_from([(k, n), (k,), (3, k, n), (1, k, n)]))
    weights = g.normal(*b) if draw(st.booleans()) else g.input(*b)
    check_with_epilogue(g, g.MatMul(g.input(*a), weights), draw)


@seeded(25)
@given(data=st.data())
def test_gemm(data):
    g, draw = Builder(), data.draw
    m, k, n = (draw(CHANNELS) for _ in range(3))
    flip_a, flip_b = draw(st.integers(0, 1)), draw(st.integers(0, 1))
    operand = st.sampled_from([g.normal, g.input])
    a, b = g.input(*(k, m) if flip_a else (m, k)), draw(operand)(*(n, k) if flip_b else (k, n))
    addends = draw(st.sampled_from([[], [()], [(n,)], [(m, 1)], [(m, n)]]))
    c = [draw(operand)(*shape) for shape in addends]
    alpha, beta = draw(st.sampled_from([1.0, -0.5])), draw(st.sampled_from([1.0, 2.0, 0.0]))
    y = g.Gemm(a, b, *c, alpha=alpha, beta=beta, transA=flip_a, transB=flip_b)
    check_with_epilogue(g, y, draw)


@seeded(20)
@given(data=st.data())
def test_kernels_that_share_a_padded_input(data):
    """One buffer holds the padding of all its readers, which may want different fills."""
    g, draw = Builder(opset=22), data.draw
    channels = draw(CHANNELS)
    y = convolve(g, g.input(2, 3, 11, 13), channels, 3, kernel_shape=[1, 1])
    readers = [
        lambda **window: convolve(g, y, 5, channels, **window),
        lambda **window: convolve(g, y, channels, 1, group=channels, **window),
        lambda **window: g.MaxPool(y, **window),
        lambda **window: g.AveragePool(y, **window),
        lambda **_: g.Flatten(y),
        lambda **_: y,
    ]
    chosen = draw(st.lists(st.integers(0, 5), min_size=2, max_size=4, unique=True))
    outputs = [readers[i](**draw(windows(ranks=[2], pooling=True))[1]) for i in chosen]
    check(g, *outputs, threads=draw(THREADS))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("channels", "filters", "group", "kernel", "extent"),
    [(67, 67, 67, 3, 61), (130, 150, 1, 3, 15), (300, 530, 1, 1, 23), (3, 20, 1, 7, 75)],
)
def test_layers_of_many_tiles(channels, filters, group, kernel, extent, threads):
    g = Builder()
    window = {"kernel_shape": [kernel] * 2, "pads": [kernel // 2] * 4, "group": group}
    y = convolve(g, g.input(1, channels, extent, extent), filters, channels // group, **window)
    check(g, g.Relu(g.Add(y, g.input(1, filters, extent, extent))), threads=threads)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("where", ["input", "weights", "bias"])
@pytest.mark.parametrize("route", ["depthwise", "igemm", "gemm"])
def test_nan_and_infinity_pass_through(route, where, value):
    g = Builder()
    group, kernel = 11 if route == "depthwise" else 1, 1 if route == "gemm" else 3
    x, w, bias = g.normal(1, 11, 7, 7), g.normal(11, 11 // group, kernel, kernel), g.normal(11)
    poisoned = {"input": x, "weights": w, "bias": bias}[where]
    poisoned.flat[[poisoned.size // 2, -1]] = value
    y = g.Conv(g.input(value=x), w, bias, group=group)
    assert not np.isfinite(reference(g.model(y), g.feeds)[y]).all()
    assert route in [step.route for step in check(g, y)]


@pytest.mark.parametrize(("filters", "route"), [(1, "depthwise"), (8, "igemm")])
def test_a_filter_over_one_channel_is_depthwise(filters, route):
    g = Builder()
    y = convolve(g, g.input(1, 1, 12, 9), filters, 1, kernel_shape=[3, 3], pads=[1] * 4)
    assert route in [step.route for step in check(g, y)]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_fused_activation_hides_no_nan(engine):
    g = Builder()
    x = g.input(value=np.float32([np.nan, np.inf, -np.inf, 1]).reshape(1, 1, 2, 2))
    ones = np.ones((9, 1, 1, 1))
    model = g.model(g.Relu(g.Conv(x, ones)), g.Clip(g.Conv(x, 2 * ones), 0.0, 6.0))
    relu, clip = run_in(engine, model, g.feeds).values()
    np.testing.assert_array_equal(relu.reshape(9, 4), [[np.nan, np.inf, 0, 1]] * 9)
    np.testing.assert_array_equal(clip.reshape(9, 4), [[np.nan, 6, 0, 2]] * 9)


@pytest.mark.parametrize("engine", ENGINES)
def test_max_pooling_hides_no_nan(engine):
    g = Builder()
    x = np.full((1, 6, 2, 2), -np.inf, np.float32)
    x.reshape(6, 4)[range(4), range(4)] = np.nan
    x[0, 4, 0, 0] = np.inf
    x = g.input(value=x)
    model = g.model(g.MaxPool(x, kernel_shape=[2, 2]), g.GlobalMaxPool(x))
    for y in run_in(engine, model, g.feeds).values():
        np.testing.assert_array_equal(y.ravel(), [*[np.nan] * 4, np.inf, -np.inf])


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_integer_sums_are_exact(dtype):
    g = Builder()
    a, b = (g.ints(shape, -4000, 4000, dtype) for shape in [(5, 70), (70, 19)])
    check(g, g.MatMul(g.input(value=a), b))


@pytest.mark.parametrize(
    ("group", "kernel", "disable", "route"),
    [
        (6, 3, [], "depthwise"),
        (6, 3, ["depthwise"], "igemm"),
        (6, 3, ["depthwise", "igemm"], "generic"),
        (2, 3, [], "igemm"),
        (2, 3, ["igemm"], "generic"),
        (1, 3, [], "igemm"),
        (1, 3, ["igemm"], "gemm"),
        (1, 3, ["igemm", "gemm"], "generic"),
        (1, 1, [], "gemm"),
        (1, 1, ["gemm"], "generic"),
    ],
)
def test_a_convolution_takes_the_first_route_left(group, kernel, disable, route):
    g = Builder()
    window = {"kernel_shape": [kernel] * 2, "pads": [1, 0, 2, 1], "strides": [2, 1], "group": group}
    y = convolve(g, g.input(2, 6, 9, 8), 12, 6 // group, name="conv", **window)
    plan = check(g, g.Relu(y), disable=disable)
    assert [s.route for s in plan if "conv" in s.nodes and s.route != "copy"] == [route]
    if route == "generic":  # It reads and writes channels-first, so nothing is transposed.
        assert "copy" not in [step.route for step in plan]
