"""One compile for every shape: random graphs with open dims against ONNX Runtime."""

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from hypothesis import given
from hypothesis import strategies as st
from kernel_checks import ENGINES, seeded
from npuc.engines import leg_compiler


@pytest.fixture
def builds(monkeypatch):
    """Grows by one with each leg that is compiled."""
    calls, build = [], leg_compiler.build_executable
    monkeypatch.setattr(leg_compiler, "build_executable", lambda *a: calls.append(a) or build(*a))
    return calls


# Each step takes and gives `[N, C, H, W]` with its number of channels. N, H and W are open.


def unary(g, draw, x, channels):
    return getattr(g, draw(st.sampled_from(["Relu", "Sigmoid", "Tanh", "Erf"])))(x), channels


def conv(g, draw, x, channels):
    kernel = draw(st.sampled_from([1, 3, 3]))
    group = draw(st.sampled_from([1, 1, channels]))
    filters = channels if group > 1 else draw(st.sampled_from([3, 16, 24, 35]))
    weights = g.normal(filters, channels // group, kernel, kernel) / kernel / channels**0.5
    padding = draw(st.sampled_from([{"pads": [kernel // 2] * 4}, {"auto_pad": "SAME_UPPER"}]))
    strides = [draw(st.sampled_from([1, 1, 2]))] * 2
    y = g.Conv(x, weights, g.normal(filters), group=group, strides=strides, **padding)
    return g.Mul(y, g.Sigmoid(y)) if draw(st.booleans()) else y, filters


def quantized_conv(g, draw, x, channels):
    codes = g.QuantizeLinear(g.Sign(g.Round(x)), 0.5, np.uint8(7))  # Far from any tie.
    weights = g.DequantizeLinear(g.ints((8, channels, 3, 3), -99, 99, np.int8), 2**-8)
    return g.Conv(g.DequantizeLinear(codes, 0.5, np.uint8(7)), weights, pads=[1] * 4), 8


def compressed_product(g, draw, x, channels):
    blocks = -(-channels // 16)
    codes, scales = g.ints((70, blocks, 8), 0, 256, np.uint8), g.normal(70, blocks) / 16
    sizes = {"K": channels, "N": 70, "block_size": 16}
    rows = g.Transpose(x, perm=[0, 2, 3, 1])
    y = g.MatMulNBits(rows, codes, scales, domain="com.microsoft", **sizes)
    return g.Transpose(y, perm=[0, 3, 1, 2]), 70


def upsample(g, draw, x, channels):
    if draw(st.booleans()):
        return g.Resize(x, "", [1.0, 1.0, 2.0, 1.0], mode="nearest"), channels
    return g.ConvTranspose(x, g.normal(channels, 5, 1, 3) / channels, strides=[1, 2]), 5


def pool(g, draw, x, channels):
    add = draw(st.sampled_from([g.MaxPool, g.AveragePool]))
    return add(x, kernel_shape=[3, 3], pads=[1] * 4, strides=[1, draw(st.integers(1, 2))]), channels


def gated(g, draw, x, channels):
    return g.Mul(x, g.Sigmoid(g.GlobalAveragePool(x))), channels


def along_axis(g, draw, x, channels):
    axis = draw(st.sampled_from([0, 2, 3]))
    choices = [
        lambda: g.Softmax(x, axis=axis),
        lambda: g.Sub(x, g.ReduceMean(x, axes=[axis])),
        lambda: g.Concat(x, g.ReduceMax(x, axes=[axis]), axis=axis),
        lambda: g.Slice(x, [0], [2**62], [axis], [2]),
        lambda: g.Slice(x, [-1], [-(2**62)], [axis], [-1]),
        lambda: g.Gather(x, [-1, 0, 0], axis=axis),
        lambda: g.Pad(x, [0, 0, 1, 0, 0, 0, 0, 2]),
    ]
    return draw(st.sampled_from(choices))(), channels


def attend(g, draw, x, channels):
    rows = g.Reshape(x, [0, channels, -1])
    scores = g.Softmax(g.MatMul(g.Transpose(rows, perm=[0, 2, 1]), g.Tanh(rows)))
    return g.Reshape(g.MatMul(rows, scores), g.Shape(x)), channels


def add_positions(g, draw, x, channels):
    width = g.Gather(g.Shape(x), 3)
    return g.Add(x, g.Div(g.Cast(g.Range(0, width, 1), to=1), g.Cast(width, to=1))), channels


def swap_axes(g, draw, x, channels):
    return g.Transpose(x, perm=[0, 1, 3, 2]), channels


STEPS = [
    *(unary, conv, conv, quantized_conv, compressed_product, upsample),
    *(pool, gated, along_axis, along_axis, attend, add_positions, swap_axes),
]
SHAPES = [(1, 1, 1), (2, 5, 3), (1, 2, 37), (3, 9, 8), (1, 17, 13)]


@seeded(16)
@given(st.data())
def test_a_random_graph_is_compiled_once(data):
    draw, g = data.draw, Builder()
    channels = draw(st.sampled_from([3, 16]))
    y, width = g.input(2, channels, 4, 4, declared=["N", channels, "H", "W"]), channels
    for step in draw(st.lists(st.sampled_from(STEPS), min_size=2, max_size=5)):
        y, width = step(g, draw, y, width)
    model = g.model(y)

    programs = [npuc.compile(model, engine=e, threads=draw(st.integers(1, 2))) for e in ENGINES]
    for batch, *image in SHAPES:
        feeds = {"x0": g.normal(batch, channels, *image)}
        want = reference(model, feeds)
        for program, engine in zip(programs, ENGINES, strict=True):
            assert_matches(program.run(feeds), want, atol=1e-4)
            assert {step.engine for step in program.plan} == {engine}
    assert [len(program._runner.itinerary.legs) for program in programs] == [1] * len(ENGINES)


def two_inputs(g, op, first, second):
    return g.model(op(g.input(*first, declared=["a", 4]), g.input(*second, declared=["b", 4])))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_feed_that_broadcasts_takes_one_more_compile(engine, builds):
    g = Builder()
    model = two_inputs(g, g.Add, (3, 4), (3, 4))
    program = npuc.compile(model, engine=engine)
    for a, b in [(3, 3), (5, 1), (1, 1), (9, 1), (0, 0), (7, 7), (2, 1)]:
        feeds = {"x0": g.normal(a, 4), "x1": g.normal(b, 4)}
        assert_matches(program.run(feeds), reference(model, feeds))
    assert len(builds) == 2
    with pytest.raises(npuc.Error, match="Add_0"):
        program.run({"x0": g.normal(3, 4), "x1": g.normal(2, 4)})


@pytest.mark.parametrize("engine", ENGINES)
def test_an_empty_cache_needs_no_other_code(engine, builds):
    g = Builder()
    joined = lambda past, new: g.Softmax(g.Concat(past, new, axis=0), axis=0)  # noqa: E731
    model = two_inputs(g, joined, (3, 4), (1, 4))
    program = npuc.compile(model, engine=engine)
    for past, new in [(0, 5), (5, 1), (6, 0), (0, 0)]:
        feeds = {"x0": g.normal(past, 4), "x1": g.normal(new, 4)}
        assert_matches(program.run(feeds), reference(model, feeds))
    assert len(builds) == 1


@pytest.mark.parametrize("engine", ENGINES)
def test_extents_that_depend_on_data_become_symbols(engine, builds):
    g = Builder()
    x, count = g.input(9, declared=["n"]), g.input(value=np.int64(3))
    kept = g.Exp(g.GatherND(x, g.Transpose(g.NonZero(g.Relu(x)))))
    model = g.model(g.Mul(g.Unsqueeze(kept, [1]), g.Cast(g.Range(0, count, 1), to=1)))
    program = npuc.compile(model, engine=engine)
    for run, length in enumerate([9, 30, 17, 41]):
        feeds = {"x0": g.normal(length), "x1": np.array(length // 4)}
        assert_matches(program.run(feeds), reference(model, feeds))
        builds[:] = builds if run else []
    assert not builds
    assert [step.op for step in program.plan if step.route == "generic"] == ["nn.non_zero"]


@pytest.mark.parametrize("engine", ENGINES)
def test_an_index_beyond_an_open_extent_names_the_node(engine):
    g = Builder()
    table, indices = g.input(5, 3, declared=["n", 3]), g.input(value=np.int64([4, -5]))
    program = npuc.compile(g.model(g.Gather(table, indices, name="rows")), engine=engine)
    for rows in (4, 0):
        with pytest.raises(npuc.Error, match="rows"):
            program.run({**g.feeds, "x0": g.normal(rows, 3)})


def test_results_do_not_depend_on_earlier_shapes():
    g = Builder()
    x = g.input(1, 16, 8, 8, declared=["N", 16, "H", "W"])
    model = g.model(g.Softmax(g.Conv(x, g.normal(16, 16, 3, 3), pads=[1] * 4)))
    fresh, used = npuc.compile(model), npuc.compile(model)
    for shape in [(2, 16, 30, 9), (1, 16, 1, 1)]:
        used.run({"x0": g.normal(*shape)})
    feeds = {"x0": g.normal(1, 16, 11, 13)}
    assert_matches(used.run(feeds), fresh.run(feeds), rtol=0, atol=0)


def test_a_repeated_run_follows_the_elements_that_are_extents():
    g = Builder()
    x, count = g.input(4), g.input(value=np.int64([2]))
    model = g.model(g.Expand(g.Unsqueeze(x, [1]), g.Concat([4], count, axis=0)))
    program = npuc.compile(model)
    for number in (2, 2, 5, 5, 2):
        feeds = {"x0": g.normal(4), "x1": np.int64([number])}
        assert_matches(program.run(feeds), reference(model, feeds))


@pytest.mark.parametrize(
    "settings",
    [
        {"mode": "linear"},
        {"mode": "linear", "coordinate_transformation_mode": "align_corners"},
        {"mode": "linear", "coordinate_transformation_mode": "pytorch_half_pixel"},
        {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"},
        {"nearest_mode": "round_prefer_ceil"},
    ],
)
@pytest.mark.parametrize("by_size", [False, True])
def test_a_resize_is_native_at_any_size(by_size, settings, builds):
    g = Builder()
    x = g.input(1, 3, 4, 4, declared=[1, 3, "H", "W"])
    like = g.input(1, 3, 4, 4, declared=[1, 3, "h", "w"])
    target = ("", g.Shape(like)) if by_size else ([1.0, 1.0, 2.0, 1.5],)
    model = g.model(g.Resize(x, "", *target, **settings))
    program = npuc.compile(model)
    for old, new in [((5, 8), (11, 3)), ((1, 21), (4, 1)), ((7, 2), (7, 19))]:
        feeds = {"x0": g.normal(1, 3, *old), "x1": g.normal(1, 3, *new)}
        assert_matches(program.run(feeds), reference(model, feeds), atol=1e-5)
        assert {step.engine for step in program.plan} == {"native"}
    assert len(builds) == 1
