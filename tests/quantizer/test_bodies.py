"""Quantizing within If, Loop and Scan."""

import npuc
import numpy as np
import onnx
import pytest
from builder import reference
from npuc.quantizer.noise import decibels

IF = """g (float[4,16] x, bool c) => (float[4,16] y) { h = MatMul(x, v)
    [choice] y = If(c) <
        then_branch = t () => (float[4,16] a) { [first] p = MatMul(h, w)  a = Relu(p) },
        else_branch = e () => (float[4,16] b) { b = MatMul(x, w) }> }"""
LOOP = """g (float[4,16] x, bool c) => (float[4,16] y) {
    y = Loop(n, , x) <body = b (int64 i, bool go, float[4,16] s) => (bool on, float[4,16] t) {
        on = Identity(go)  p = MatMul(s, w)  q = Add(p, x)  t = Tanh(q) }> }"""
SCAN = """g (float[4,16] x, bool c) => (float[4,16] y) {
    y = Scan(x) <num_scan_inputs = 1, body = b (float[16] r) => (float[16] t) { t = MatMul(r, w) }>
    }"""
NESTED = """g (float[4,16] x, bool c) => (float[4,16] y) {
    y = Loop(n, , x) <body = b (int64 i, bool go, float[4,16] s) => (bool on, float[4,16] t) {
        on = Identity(go)
        t = If(c) <then_branch = t () => (float[4,16] a) { a = MatMul(s, w) },
                   else_branch = e () => (float[4,16] b) { b = MatMul(s, v) }> }> }"""


def model_of(text):
    model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 21]>' + text)
    v, w = np.random.default_rng(0).normal(0, 0.25, (2, 16, 16)).astype("f")
    for name, array in {"v": v, "w": w, "n": np.array(2)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def samples(conditions):
    rng = np.random.default_rng(1)
    return [{"x": rng.uniform(-1, 1, (4, 16)).astype("f"), "c": np.array(c)} for c in conditions]


def products(graph):
    """Whether each, at any depth, reads only codes."""
    rounded = {node.output[0] for node in graph.node if node.op_type == "DequantizeLinear"}
    own = [rounded >= set(node.input) for node in graph.node if node.op_type in ("MatMul", "Gemm")]
    inner = [a.g for node in graph.node for a in node.attribute if a.HasField("g")]
    return own + [found for body in inner for found in products(body)]


@pytest.mark.parametrize(
    ("text", "count"),
    [(IF, 3), (LOOP, 1), (SCAN, 1), (NESTED, 2)],
    ids=["if", "loop", "scan", "nested"],
)
def test_bodies_are_quantized_and_their_errors_reported(text, count):
    model = model_of(text)
    data = samples([True, False, True])  # Too few to hold any out, so the report is of these.
    graph = npuc.quantize(model, data)
    result = graph.to_onnx()
    onnx.checker.check_model(result, full_check=True)
    assert products(result.graph) == [True] * count
    assert graph.quantization["modules"] >= count
    got, want = ([reference(m, feeds)["y"] for feeds in data] for m in (result, model))
    assert decibels(got, want) > 30
    assert graph.quantization["outputs"]["y"] == pytest.approx(decibels(got, want), abs=0.5)


def test_a_branch_that_never_ran_stays_float(caplog):
    result = npuc.quantize(model_of(IF), samples([True] * 4)).to_onnx()
    assert sorted(products(result.graph)) == [False, True, True]
    assert "no sample runs" in caplog.text


@pytest.mark.parametrize(("kept", "floats"), [("first", 1), ("choice", 2)])
def test_keep_float_reaches_into_bodies(kept, floats):
    result = npuc.quantize(model_of(IF), samples([True, False] * 3), keep_float=[kept]).to_onnx()
    assert products(result.graph).count(False) == floats
