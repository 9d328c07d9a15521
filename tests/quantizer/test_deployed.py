"""Quantized models in ONNX Runtime with its optimizations on, which is how they are deployed."""

import npuc
import numpy as np
import onnx
import onnxruntime
import pytest
from builder import Builder, reference
from npu_cases import recurrent_network
from npuc.quantizer.noise import decibels


def saturating():
    """Large weights of one sign meet large activations."""
    g = Builder()
    rng = np.random.default_rng(0)
    x = g.input(1, 8, 6, 6)
    for shape, group in ((8, 8, 1, 1), 1), ((8, 1, 3, 3), 8), ((8, 8, 1, 1), 1):
        x = g.Conv(x, rng.uniform(0.8, 1, shape).astype("f"), group=group)
    feeds = [dict.fromkeys(g.feeds, rng.random((1, 8, 6, 6), "f")) for _ in range(8)]
    return g.model(x), feeds


def agreement(model, feeds, precise=False):
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", str(int(precise)))
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return decibels(session.run(None, feeds), list(reference(model, feeds).values()))


@pytest.mark.parametrize("compensate_rounding", [True, False])
def test_reduce_range_keeps_products_from_saturating(compensate_rounding):
    model, feeds = saturating()
    options = {"reduce_range": True, "compensate_rounding": compensate_rounding}
    result = npuc.quantize(model, feeds, **options).to_onnx()
    constants = map(onnx.numpy_helper.to_array, result.graph.initializer)
    first, depthwise, last = (np.abs(w).max() for w in constants if w.ndim == 4)
    assert max(first, last) <= 64 < depthwise
    assert agreement(result, feeds[0]) > 45


def test_reduce_range_needs_8_bit_activations():
    with pytest.raises(npuc.Error, match="reduce_range is for 8-bit activations"):
        npuc.quantize(*saturating(), scheme="W8-A16", reduce_range=True)


def test_models_load_in_the_precise_mode():
    model, feeds = saturating()
    assert agreement(npuc.quantize(model, feeds).to_onnx(), feeds[0], precise=True) > 45


def test_tied_weights_load_in_the_precise_mode():
    g = Builder()
    weights = g.normal(16, 16)
    model = g.model(g.MatMul(g.Relu(g.MatMul(g.input(2, 16), weights)), weights))
    result = npuc.quantize(model, [g.feeds], compensate_rounding=False, equalize=False).to_onnx()
    assert agreement(result, g.feeds, precise=True) > 35


def test_layers_with_tied_weights_keep_their_own_ranges():
    g = Builder()
    weights = g.normal(16, 16)
    model = g.model(g.MatMul(g.Relu(g.MatMul(g.input(2, 16), weights)), weights))
    nodes = npuc.quantize(model, [g.feeds], equalize=False).to_onnx().graph.node
    assert len({node.input[1] for node in nodes if node.op_type == "QuantizeLinear"}) == 3


def test_an_unrolled_layer_loads_in_the_precise_mode():
    model, samples = recurrent_network("GRU", steps=3)
    assert agreement(npuc.quantize(model, samples[:2]).to_onnx(), samples[0], precise=True) > 25
