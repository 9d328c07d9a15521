"""int8 kernels. Scales are powers of two, so that the float reference rounds nothing."""

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from hypothesis import given
from hypothesis import strategies as st
from kernel_checks import ENGINES, THREADS, assert_engine, check, seeded, windows

BYTES = st.sampled_from([np.uint8, np.int8])
ODD = st.sampled_from([1, 2, 3, 5, 8, 17, 33])


def codes(g, shape, dtype):
    return g.ints(shape, np.iinfo(dtype).min, np.iinfo(dtype).max + 1, dtype)


def near_middle(g, shape, dtype):
    middle = 128 if dtype == np.uint8 else 0
    return g.ints(shape, middle - 20, middle + 20, dtype)


def activations(g, shape, dtype=np.uint8, given=np.asarray):
    x = g.input(value=codes(g, shape, dtype))
    return g.DequantizeLinear(x, given(np.float32(2**-5)), given(near_middle(g, (), dtype)))


def weights(g, shape, dtype=np.int8, axis=None, symmetric=True):
    each = () if axis is None else (shape[axis],)
    scale = np.float32(2.0 ** g.ints(each, -9, -7, int))
    zero = np.zeros(each, dtype) if symmetric else near_middle(g, each, dtype)
    return g.DequantizeLinear(codes(g, shape, dtype), scale, zero, axis=axis or 0)


def rounded(g, x, dtype=np.uint8, scale=2**-3):
    zero = near_middle(g, (), dtype)
    return g.DequantizeLinear(g.QuantizeLinear(x, scale, zero), scale, zero)


def silu(g, x):
    x = rounded(g, x)
    return g.Mul(x, rounded(g, g.Sigmoid(x), scale=2**-6))


POST_OPS = [
    lambda g, y: y,
    lambda g, y: g.Relu(y),
    lambda g, y: g.Clip(g.Add(g.Mul(y, 0.5), 0.25), 0.0, 6.0),
    lambda g, y: g.Abs(g.LeakyRelu(rounded(g, y, np.int8), alpha=0.25)),
    lambda g, y: g.Add(rounded(g, y), rounded(g, y, scale=0.5)),
    silu,
]


def check_integer(g, y, draw):
    y = draw(st.sampled_from(POST_OPS))(g, y)
    plan = check(g, rounded(g, y, draw(BYTES)) if draw(st.booleans()) else y, threads=draw(THREADS))
    products = [step for step in plan if "conv" in step.op or "matmul" in step.op]
    assert [(s.precision[-4:], s.engine, s.reason) for s in products] == [("int8", "native", None)]


def parameters(g, draw):
    """Makes a parameter a constant or a model input."""
    return lambda value: g.input(value=value) if draw(st.integers(0, 3)) == 3 else value


@seeded(40)
@given(windows(), st.data())
def test_convolution(window, data):
    g, draw, (extents, attributes) = Builder(), data.draw, window
    groups = draw(st.sampled_from([1, 1, 2, 3, 19]))
    depth, width = (1, draw(st.integers(1, 2))) if groups == 19 else (draw(ODD), draw(ODD))
    shape = (draw(st.integers(1, 2)), groups * depth, *extents)
    x = activations(g, shape, draw(BYTES), parameters(g, draw))
    shape = (groups * width, depth, *attributes["kernel_shape"])
    w = weights(g, shape, draw(BYTES), draw(st.sampled_from([0, None])), draw(st.booleans()))
    bias = [g.ints(shape[:1], -99, 99, np.float32) / 64] * draw(st.booleans())
    check_integer(g, g.Conv(x, w, *bias, group=groups, **attributes), draw)


@seeded(30)
@given(ODD, ODD, ODD, st.data())
def test_matrix_product(rows, depth, columns, data):
    g, draw = Builder(), data.draw
    given, form = parameters(g, draw), draw(st.sampled_from(["matmul", "gemm", "batched"]))
    if form == "gemm":
        flip_a, flip_b = draw(st.booleans()), draw(st.booleans())
        x = activations(g, (depth, rows) if flip_a else (rows, depth), draw(BYTES), given)
        shape, axis = ((columns, depth), 0) if flip_b else ((depth, columns), 1)
        w = weights(g, shape, draw(BYTES), axis, draw(st.booleans()))
        bias = g.ints(draw(st.sampled_from([(columns,), (rows, 1), ()])), -9, 9, np.float32) / 8
        y = g.Gemm(x, w, bias, transA=flip_a, transB=flip_b)
    elif form == "batched":
        x = activations(g, (2, 1, rows, depth), draw(BYTES), given)
        y = g.MatMul(x, activations(g, (3, depth, columns), draw(BYTES), given))
    else:
        x = activations(g, (2, rows, depth), draw(BYTES), given)
        y = g.MatMul(x, weights(g, (depth, columns), draw(BYTES), 1, draw(st.booleans())))
    check_integer(g, y, draw)


def conv(g, x, channels, features, size=3, **attributes):
    w = weights(g, (features, channels // attributes.get("group", 1), size, size), axis=0)
    return rounded(g, g.Conv(x, w, pads=[size // 2] * 4, **attributes))


@seeded(20)
@given(st.data())
def test_any_network_stays_exact(data):
    g, draw = Builder(), data.draw
    values, same = [activations(g, (1, 6, 6, 6))], {"kernel_shape": [3, 3], "pads": [1] * 4}
    halved = {"kernel_shape": [2, 2], "strides": [2, 2]}
    steps = [
        lambda x, y: conv(g, x, 6, 6),
        lambda x, y: conv(g, x, 6, 6, group=6),
        lambda x, y: g.Add(conv(g, x, 6, 6, size=1), y),
        lambda x, y: conv(g, rounded(g, g.Concat(x, y, axis=1), draw(BYTES), 0.25), 12, 6),
        lambda x, y: g.MaxPool(x, **same),
        lambda x, y: g.Resize(rounded(g, g.AveragePool(x, **halved)), "", [1.0, 1, 2, 2]),
        lambda x, y: g.Resize(g.MaxPool(x, **halved), "", [1.0, 1, 2, 2], mode="linear"),
        lambda x, y: g.Concat(*g.Split(x, [2, 4], axis=1, outputs=2)[::-1], axis=1),
        lambda x, y: g.Transpose(x, perm=draw(st.permutations(range(1, 4)).map(lambda p: [0, *p]))),
        lambda x, y: g.Pad(g.Slice(x, [1], [5], [2]), [0, 0, 1, 0, 0, 0, 1, 0]),
        lambda x, y: silu(g, x),
    ]
    for step in draw(st.lists(st.sampled_from(steps), min_size=3, max_size=6)):
        values.append(rounded(g, step(values[-1], draw(st.sampled_from(values))), draw(BYTES)))
    plan = check(g, *dict.fromkeys([values[-1], draw(st.sampled_from(values[:0:-1]))]), threads=2)
    assert {step.precision[-4:] for step in plan if "conv" in step.op} <= {"int8"}


@seeded(15)
@given(windows(pooling=True), BYTES, st.booleans(), st.booleans())
def test_pooling(window, dtype, ceil_mode, include_pad):
    g, (extents, attributes) = Builder(opset=19), window
    x, attributes = activations(g, (2, 5, *extents), dtype), attributes | {"ceil_mode": ceil_mode}
    mean = g.AveragePool(x, count_include_pad=include_pad and not ceil_mode, **attributes)
    check(g, mean, g.GlobalAveragePool(x), g.MaxPool(x, **attributes | {"dilations": None}))


@pytest.mark.parametrize("w_type", [np.uint8, np.int8])
@pytest.mark.parametrize("x_type", [np.uint8, np.int8])
@pytest.mark.parametrize(
    ("route", "groups", "size"), [("winograd", 1, 3), ("gemm", 1, 1), ("depthwise", 64, 3)]
)
def test_sums_are_exact_at_full_range(route, groups, size, x_type, w_type):
    g = Builder()

    def extremes(shape, dtype):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        array = g.rng.choice([low, high], shape).astype(dtype)
        array[0] = high
        return array, dtype(low)

    x, x_zero = extremes((2, 64, 15, 18), x_type)
    w, w_zero = extremes((64, 64 // groups, size, size), w_type)
    y = g.ConvInteger(g.input(value=x), w, x_zero, w_zero, group=groups, pads=[size // 2] * 4)
    padded = np.pad(x.astype(int) - x_zero, [(0, 0), (0, 0), *[(size // 2,) * 2] * 2])
    patches = np.lib.stride_tricks.sliding_window_view(padded, (size, size), (2, 3))
    sums = "ncyxij,fcij->nfyx" if groups == 1 else "nfyxij,fcij->nfyx"
    want = np.einsum(sums, patches, w.astype(int) - w_zero, optimize=True).astype(np.int32)
    byte_dots = ["vnni", "dotprod"] if route == "winograd" else []  # They would take its place.
    for engine in ENGINES[::-1]:
        program = npuc.compile(g.unchecked_model(y), engine=engine, disable=byte_dots)
        assert_engine(program, engine)
        assert_matches(program.run(g.feeds)[y], want)
    assert route in [step.route for step in program.plan]


@pytest.mark.parametrize("bias", [3e5, -1e9, 1e-5])
def test_a_bias_that_int32_cannot_hold(bias):
    g = Builder()
    x, w = activations(g, (1, 4, 5, 5)), weights(g, (3, 4, 3, 3), axis=0)
    y = g.Conv(x, w, np.float32([bias, 0, 1]))
    plan = check(g, y, rounded(g, g.Conv(x, w, np.float32([0, bias, 1]))))
    assert {step.precision[-4:] for step in plan if "conv" in step.op} == {"int8"}


def fallback(x_scale=2**-5, w_scale=2**-8, bias=0.5, **attributes):
    """A convolution whose weights' scales vary within each sum."""
    g = Builder()
    x = g.DequantizeLinear(g.input(value=codes(g, (1, 4, 6, 6), np.int8)), x_scale)
    w = g.DequantizeLinear(codes(g, (40, 4, 3, 3), np.int8), g.positive(4) * w_scale, axis=1)
    y = g.Conv(x, w, np.full(40, bias, np.float32), name="conv")
    return g.model(g.Relu(y, name="relu")), g.feeds


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("target", "ranges", "precision"),
    [
        ("cpu", {}, "float32"),
        ("cpu-arm", {}, "float16"),
        ("cpu-arm", {"x_scale": 100.0}, "float32"),
        ("cpu-arm", {"bias": 1e5}, "float32"),
        ("cpu-arm", {"x_scale": 1e-9, "w_scale": 100.0, "bias": 0}, "float32"),
        ("cpu-arm", {"x_scale": 100.0, "w_scale": 1e-9, "bias": 0}, "float32"),
        ("cpu-arm", {"x_scale": 1e-6, "w_scale": 1e-6, "bias": 0}, "float32"),
    ],
)
def test_the_float_fallback_says_why_and_keeps_to_its_range(target, ranges, precision, engine):
    model, feeds = fallback(**ranges)
    program = npuc.compile(model, target=target, engine=engine)
    assert_engine(program, engine)
    ((name, want),) = reference(model, feeds).items()
    tolerance = 2e-3 if precision == "float16" else 1e-5
    np.testing.assert_allclose(program.run(feeds)[name], want, atol=tolerance * want.max())
    (step,) = [step for step in program.plan if "conv" in step.op]
    assert {"conv", "relu"} <= set(step.nodes)
    assert step.precision == precision
    half = " (multiplied by fmlal if the CPU has it, else widened to float32; sums in float32)"
    how = precision + half * (precision == "float16")
    assert step.reason == f"it runs in {how}: the scale of the weights varies within a sum"


@pytest.mark.parametrize("shape", [(), (1,), (3, 1), (2, 3, 4)])
@pytest.mark.parametrize("parameter_shape", [(), (1,)])
def test_tables_and_moves_take_any_rank(shape, parameter_shape):
    g = Builder()
    scale, zero = np.full(parameter_shape, 2**-5, np.float32), np.full(parameter_shape, 3, np.int8)
    x = g.DequantizeLinear(g.input(value=codes(g, shape, np.int8)), scale, zero, axis=0)
    check(g, rounded(g, g.Tanh(x), scale=2**-6), rounded(g, g.Exp(g.Reshape(x, [-1]))))


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int16, np.int32])
@pytest.mark.parametrize("block_size", [0, 8])
def test_any_codes_may_be_moved(dtype, block_size):
    g = Builder(opset=21)
    scale = np.full((1, 1, 1, 1) if block_size else (), 2**-5, np.float32)
    x = g.input(value=g.ints((1, 1, 1, 7), 0, 99, dtype))
    x = g.DequantizeLinear(x, scale, axis=3, block_size=block_size)
    moved = g.MaxPool(x, kernel_shape=[1, 2], pads=[0, 1, 0, 0]), g.Expand(x, [2, 1, 3, 7])
    check(g, *moved, g.Reshape(x, [7]), rounded(g, g.Sqrt(x)))


@pytest.mark.parametrize("per_column", [False, True])
def test_dynamic_quantization(per_column):
    g = Builder()
    x, scale, zero = g.DynamicQuantizeLinear(g.input(2, 5, 37), outputs=3)
    w_zero = near_middle(g, (19,) * per_column, np.uint8)
    total = g.MatMulInteger(x, codes(g, (37, 19), np.uint8), zero, w_zero)
    plan = check(g, g.Mul(g.Cast(total, to=1), g.Mul(scale, g.positive(19))))
    assert [step.precision[-4:] for step in plan if "matmul" in step.op] == ["int8"]
