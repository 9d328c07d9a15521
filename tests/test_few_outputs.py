"""Convolutions with few filters, and products with a vector."""

import npuc
import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from hypothesis import given
from hypothesis import strategies as st
from kernel_checks import ENGINES, THREADS, check, check_every_shape, run_in, seeded

pytestmark = pytest.mark.usefixtures("verified_lowering")


def routes(plan):
    return [step.route for step in plan if step.op.startswith("npu.conv")]


@seeded(5)
@given(st.integers(1, 2), st.integers(1, 4), THREADS, st.data())
def test_conv_transpose(rank, filters, threads, data):
    def each(low, high):
        return [data.draw(st.integers(low, high)) for _ in range(rank)]

    g = Builder()
    window = {"strides": each(1, 3), "dilations": each(1, 2), "pads": each(0, 1) + each(0, 1)}
    x, w = g.input(2, 17, *each(3, 9)), g.normal(17, filters, *each(2, 4))
    y = g.Relu(g.ConvTranspose(x, w, g.normal(filters), **window))
    assert routes(check(g, y, threads=threads)) == ["taps"]


@pytest.mark.parametrize(
    ("pixels", "weights", "window"),
    [
        ((50,), (1, 8, 7), {"pads": [6, 0]}),
        ((20, 23), (3, 9, 3, 2), {"pads": [1, 2, 0, 1], "dilations": [1, 2]}),
    ],
)
@pytest.mark.parametrize("integers", [False, True])
def test_conv(pixels, weights, window, integers):
    g = Builder()
    x, w = g.input(2, weights[1], *pixels), g.normal(*weights)
    if integers:
        x = g.DequantizeLinear(g.QuantizeLinear(x, 2**-5, np.uint8(99)), 2**-5, np.uint8(99))
        w = g.DequantizeLinear(g.ints(weights, -128, 128, np.int8), 2**-7)
    plan = check(g, g.Conv(x, w, g.normal(weights[0]), **window))
    (step,) = (step for step in plan if step.op == "npu.conv")
    assert (step.route, step.precision) == ("taps", "int8" if integers else "float32")


def test_quantized_conv_transpose():
    g = Builder()
    x = g.QuantizeLinear(g.input(1, 8, 4, 5), 2**-5, np.uint8(99))
    w = g.DequantizeLinear(g.ints((8, 2, 2, 2), -128, 128, np.int8), 2**-7)
    y = g.ConvTranspose(g.DequantizeLinear(x, 2**-5, np.uint8(99)), w, strides=[2, 2])
    assert routes(check(g, g.QuantizeLinear(y, 2**-4, np.uint8(128)))) == ["taps"]


def test_open_extents():
    g = Builder()
    x = g.input(1, 8, 3, 3, declared=["batch", 8, "height", "width"])
    up = g.ConvTranspose(x, g.normal(8, 1, 3, 4), strides=[2, 2], pads=[1, 1, 0, 1])
    model = g.model(up, g.Conv(x, g.normal(2, 8, 3, 3), pads=[1] * 4))
    check_every_shape(model, [{x: g.normal(*shape)} for shape in [(1, 8, 1, 1), (2, 8, 5, 19)]])
    assert routes(npuc.compile(model, engine="numpy").plan) == ["taps", "taps"]


@pytest.mark.parametrize("engine", ENGINES)
def test_what_is_not_finite_reaches_only_its_own_outputs(engine):
    g = Builder()
    value = g.normal(1, 8, 5, 5)
    value[0, 2, 1, 1], value[0, 5, 3, 4] = np.inf, np.nan
    model = g.model(g.ConvTranspose(g.input(value=value), g.normal(8, 1, 3, 3), strides=[2, 2]))
    assert_matches(run_in(engine, model, g.feeds), reference(model, g.feeds))


@pytest.mark.parametrize("matrix_first", [False, True])
def test_a_vector_product_takes_its_bias_and_activation(matrix_first):
    g = Builder()
    x = g.input(20)
    y = g.MatMul(g.normal(35, 20), x) if matrix_first else g.MatMul(x, g.normal(20, 35))
    y = g.Add(y, g.normal(35))
    assert [step.op for step in check(g, g.Mul(y, g.Sigmoid(y)))] == ["npu.matmul"]


def test_a_quantized_vector_stays_in_integers():
    g = Builder()

    def rounded(x):
        return g.DequantizeLinear(g.QuantizeLinear(x, 2**-4, np.uint8(99)), 2**-4, np.uint8(99))

    scale = 2.0 ** g.ints(35, -9, -6, np.int64)
    w = g.DequantizeLinear(g.ints((20, 35), -128, 128, np.int8), scale, axis=1)
    y = g.Add(g.MatMul(rounded(g.input(20)), w), g.ints(35, -99, 99, np.float32) / 64)
    plan = check(g, g.QuantizeLinear(g.Relu(y), 2**-4, np.uint8(3)))
    assert [step.op for step in plan] == ["npu.elementwise", "npu.matmul"]
    assert plan[-1].precision == "int8"


def test_a_vector_takes_compressed_weights_and_its_bias():
    g = Builder()
    w = g.DequantizeLinear(g.ints((32, 35), -128, 128, np.int8), g.positive(35) / 99, axis=1)
    y = g.Add(g.MatMul(g.input(32), w), g.normal(35))
    assert [step.op for step in check(g, y)] == ["npu.compressed_matmul"]
