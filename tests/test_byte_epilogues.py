"""Saturation to bytes and lookups by bytes, at each width that has code of its own."""

import numpy as np
import pytest
from builder import Builder, reference
from kernel_checks import ENGINES, run_in


def assert_exact(g, *outputs):
    model = g.model(*outputs)
    want = reference(model, g.feeds)
    for engine in ENGINES:
        np.testing.assert_equal(run_in(engine, model, g.feeds), want)


def pieces(g, dtype):
    """Every code in every column. A gap keeps the rows apart, so each has a tail."""
    codes = (np.arange(256)[:, None] + np.arange(90) * 7).astype(np.uint8).view(dtype)
    return g.Slice(g.input(value=codes), [0], [80 if dtype == np.uint8 else 24], [1])


@pytest.mark.parametrize("zero", [np.int8(-128), np.int8(7), np.uint8(0), np.uint8(255)])
def test_ties_go_to_even_and_any_size_saturates(zero):
    g = Builder()
    x = pieces(g, np.int8)
    scales = (0.5, 2.0**9, 2.0**30, 2.0**120)
    assert_exact(g, *(g.QuantizeLinear(g.DequantizeLinear(x, s), 1.0, zero) for s in scales))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_every_entry_of_a_table(dtype):
    g = Builder()
    x = g.DequantizeLinear(pieces(g, dtype), 0.25, dtype(3))
    assert_exact(g, g.QuantizeLinear(g.Mul(g.Floor(x), g.Ceil(g.Neg(x))), 8.0, dtype(100)))


@pytest.mark.parametrize("zero", [np.int8(-128), np.int8(7), np.uint8(0), np.uint8(201)])
def test_a_code_that_is_read_again_at_once_is_still_rounded_and_clamped(zero):
    g = Builder()
    x = g.DequantizeLinear(pieces(g, np.int8), 1.5)
    code = g.DequantizeLinear(g.QuantizeLinear(x, 1.0, zero), 0.25, zero)
    assert_exact(g, g.Add(code, x))


@pytest.mark.parametrize("is_read_again", [False, True])
def test_a_nan_becomes_a_code(is_read_again):
    g, zero = Builder(), np.uint8(5)
    reals = g.input(value=np.resize(np.float32([np.nan, np.inf, -np.inf, 1, 2, 3, 4]), (256, 24)))
    total = g.Add(g.DequantizeLinear(pieces(g, np.int8), 0.5), reals)
    code = g.QuantizeLinear(total, 0.25, zero)
    assert_exact(g, g.DequantizeLinear(code, 0.25, zero) if is_read_again else code)


def test_weights_past_int8_multiply_as_pairs():
    g = Builder()
    x = g.DequantizeLinear(g.input(value=g.ints((3, 20), 0, 256, np.uint8)), 0.5, np.uint8(9))
    w = g.DequantizeLinear(g.ints((20, 32), 0, 256, np.uint8), 0.5, np.uint8(3))
    assert_exact(g, g.MatMul(x, w))
