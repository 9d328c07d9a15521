"""A mask still masks, whether or not any calibration sample was padded."""

import npuc
import numpy as np
import pytest
from builder import Builder, reference
from npuc.quantizer.noise import decibels
from onnx import TensorProto

UNPADDED = np.ones((1, 1, 6), np.int64)
PADDED = np.array([[[1, 1, 1, 0, 0, 0]]], np.int64)


def bias(g, mask, fill):
    return g.Mul(g.Sub(1.0, g.Cast(mask, to=TensorProto.FLOAT)), fill)


def added(g, scores, mask, fill):
    return g.Add(scores, bias(g, mask, fill))


def added_to_positions(g, scores, mask, fill):
    return g.Add(scores, g.Add(g.normal(1, 6, 6), bias(g, mask, fill)))


def added_then_clamped(g, scores, mask, fill):
    return g.Max(added(g, scores, mask, fill), fill)


def selected(g, scores, mask, fill):
    return g.Where(g.Cast(mask, to=TensorProto.BOOL), scores, fill)


def selected_then_scaled(g, scores, mask, fill):
    return g.Mul(selected(g, scores, mask, fill), 0.5)


FORMS = [added, added_to_positions, added_then_clamped, selected, selected_then_scaled]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("fill", [-1e4, -1e38])
@pytest.mark.parametrize("mask_type", [np.int64, np.float32])
@pytest.mark.parametrize("scheme", ["W8-A8", "W8-A16"])
def test_padding_is_masked_after_calibrating_without_any(form, fill, mask_type, scheme):
    g = Builder()
    x, mask = g.input(1, 6, 8, name="x"), g.input(value=UNPADDED.astype(mask_type), name="mask")
    scores = g.MatMul(g.MatMul(x, g.normal(8, 8) / 32), g.Transpose(x, perm=[0, 2, 1]))
    model = g.model(g.Softmax(form(g, scores, mask, fill)))
    samples = [{**g.feeds, "x": g.normal(1, 6, 8)} for _ in range(16)]
    quantized = npuc.quantize(model, samples, scheme=scheme).to_onnx()
    padded = {**g.feeds, "mask": PADDED.astype(mask_type)}
    (got,), (want,) = (reference(m, padded).values() for m in (quantized, model))
    assert not got[..., 3:].any()
    assert decibels([got], [want]) > 28


def test_a_state_calibrated_at_zero_is_not_clipped():
    g = Builder()
    x, state = g.input(4, 8, name="x"), g.input(value=np.zeros((4, 8), np.float32), name="state")
    model = g.model(g.Add(g.Tanh(g.MatMul(x, g.normal(8, 8) / 4)), state, name="update"))
    graph = npuc.quantize(model, [{**g.feeds, "x": g.normal(4, 8)} for _ in range(16)])
    feeds = {**g.feeds, "state": g.normal(4, 8) * 3}
    got, want = (list(reference(m, feeds).values()) for m in (graph.to_onnx(), model))
    assert decibels(got, want) > 35
    (update,) = (entry for entry in graph.quantization["layers"] if "update" in entry["nodes"])
    assert "calibration never varied" in update["reason"]
