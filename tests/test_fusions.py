"""The fusions on imported models, against ONNX Runtime."""

import numpy as np
import pytest
from builder import Builder, assert_matches, reference
from npuc.dialects.function import main_function
from npuc.formats.onnx.importer import import_model
from npuc.rewrites.evaluate import evaluate_function
from npuc.rewrites.optimizer import optimize_graph


def optimized(g, *outputs):
    """The ops that the rules leave, once the values have proved right."""
    model = g.model(*outputs)
    module = import_model(model)
    optimize_graph(module)
    module.verify()
    function = main_function(module)
    got = evaluate_function(function, list(g.feeds.values()))
    assert_matches(got, list(reference(model, g.feeds).values()))
    return [op.onnx for op in list(function.body.ops)[:-1] if op.onnx != "Constant"]


@pytest.mark.parametrize("bias", [None, (7,), (3, 1), (3, 7)])
@pytest.mark.parametrize("addend", [(), (7,), (1, 7)])
@pytest.mark.parametrize("transB", [0, 1])
def test_gemm_absorbs_a_chain(bias, addend, transB):
    g = Builder()
    operands = [g.normal(7, 5) if transB else g.normal(5, 7), *([g.normal(*bias)] if bias else [])]
    y = g.Gemm(g.input(5, 3), *operands, transA=1, transB=transB, alpha=0.5, beta=2.0)
    y = g.Div(g.Add(g.normal(*addend), y), g.positive(7))
    assert optimized(g, g.batchnorm(g.Sub(y, g.normal(7)), 7, epsilon=0.1)) == ["Gemm"]


@pytest.mark.parametrize(
    ("dims", "left"),
    [((5,), ["MatMul", "Add"]), ((3, 5), ["Gemm"]), ((2, 3, 5), ["MatMul", "Add"])],
)
def test_matmul_absorbs_a_chain(dims, left):
    g = Builder()
    y = g.Add(g.MatMul(g.input(*dims), g.normal(5, 7)), g.Mul(g.normal(7), 2.5))
    assert optimized(g, g.Add(g.normal(7), g.Mul(g.normal(7), y))) == left


@pytest.mark.parametrize("spatial", [1, 2, 3])
@pytest.mark.parametrize("bias", [False, True])
def test_conv_absorbs_a_chain(spatial, bias):
    g, ones = Builder(), [1] * spatial
    weights = g.normal(6, 2, *[3] * spatial)
    y = g.Conv(
        g.input(2, 4, *[5] * spatial), weights, *[g.normal(6)] * bias, group=2, pads=ones * 2
    )
    y = g.Mul(g.normal(1, 6, *ones), g.batchnorm(y, 6))
    assert optimized(g, g.Add(y, g.normal(6, *ones))) == ["Conv"]


def test_shared_weights_are_folded_apart():
    g = Builder()
    w = g.constant(g.normal(4, 3, 3, 3))
    outputs = [g.batchnorm(g.Conv(g.input(1, 3, 6, 6), w), 4) for _ in range(2)]
    assert optimized(g, *outputs) == ["Conv", "Conv"]


def test_an_addend_that_widens_a_single_feature_stays():
    g = Builder()
    y = g.Add(g.MatMul(g.input(3, 5), g.normal(5, 1)), g.normal(7))
    assert optimized(g, y) == ["MatMul", "Add"]


def test_infinite_and_nan_addends_pass_through():
    g = Builder()
    y = g.Add(g.MatMul(g.input(3, 5), g.normal(5, 3)), [-np.inf, np.nan, 1.0])
    assert optimized(g, g.Mul(y, -2.0)) == ["Gemm"]
