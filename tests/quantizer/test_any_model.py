"""Models in other float types, with open dims, or trained with fake quantization."""

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, reference
from npuc.quantizer.noise import decibels
from onnx.numpy_helper import from_array, to_array

RNG = np.random.default_rng(0)


def parsed(text, **constants):
    model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 21]>' + text)
    model.graph.initializer.extend(from_array(np.asarray(v), k) for k, v in constants.items())
    return model


def quality(model, result, feeds):
    got, want = ([next(iter(reference(m, f).values())) for f in feeds] for m in (result, model))
    return decibels(got, want)


def parameters(result, op_type):
    """For each such node and each of its inputs: the codes, scale and zero point."""
    constants = {t.name: to_array(t) for t in result.graph.initializer}
    source = {name: node for node in result.graph.node for name in node.output}
    nodes = [node for node in result.graph.node if node.op_type == op_type]
    assert all(source[x].op_type == "DequantizeLinear" for node in nodes for x in node.input)
    return [[[constants.get(c) for c in source[x].input] for x in node.input] for node in nodes]


@pytest.mark.parametrize("name", ["float16", "bfloat16", "double"])
def test_other_float_types_keep_their_interface(name):
    text = "g ({0}[4,16] x) => ({0}[4,8] y) {{ s = Mul(x, x)  p = MatMul(s, w)  y = Relu(p) }}"
    kind = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.DataType.Value(name.upper()))
    weights = RNG.normal(size=(16, 8)).astype(kind)
    model = parsed(text.format(name), w=weights)
    feeds = [{"x": RNG.random((4, 16)).astype(kind)} for _ in range(16)]
    graph = npuc.quantize(model, feeds)
    result = graph.to_onnx()
    onnx.checker.check_model(result, full_check=True)
    assert (result.graph.input, result.graph.output) == (model.graph.input, model.graph.output)
    assert graph.quantization["modules"] == 2
    got = npuc.compile(result, engine="numpy").run(feeds[0])["y"]
    want = np.maximum(np.square(feeds[0]["x"].astype("f")) @ weights.astype("f"), 0)
    assert got.dtype == kind and decibels([got.astype("f")], [want]) > 30


def test_a_float16_mask_still_masks():
    model = parsed(
        """g (float16[4,8] x, float16[4,8] hidden) => (float16[4,8] y) {
            p = MatMul(x, w)  m = Mul(hidden, lowest)  s = Add(p, m)  y = Softmax(s) }""",
        w=RNG.normal(size=(8, 8)).astype("f2"),
        lowest=np.finfo("f2").min,
    )
    hidden = np.triu(np.ones((4, 8), "f2"), 4)
    feeds = [{"x": RNG.random((4, 8)).astype("f2"), "hidden": hidden} for _ in range(16)]
    assert quality(model, npuc.quantize(model, feeds).to_onnx(), feeds) > 30


@pytest.mark.parametrize("options", [{}, {"mixed_precision": "GREEDY", "goal_db": 60, "budget": 1}])
def test_open_dims_stay_open_with_samples_of_any_shape(options):
    model = parsed(
        """g (float[N,3,H,W] x) => (float[N,4,?,?] y) {
            a = Conv(x, v)  b = Relu(a)  y = Conv(b, w) }""",
        v=RNG.normal(size=(8, 3, 3, 3)).astype("f"),
        w=RNG.normal(size=(4, 8, 1, 1)).astype("f"),
    )
    feeds = [{"x": RNG.random((1 + i % 2, 3, 6 + i, 20 - i), "f")} for i in range(12)]
    result = npuc.quantize(model, feeds[:-2], **options).to_onnx()
    assert len(parameters(result, "Conv")) == 2
    assert quality(model, result, feeds[-2:]) > 30


def pair(g, x, scale, zero):
    grid = np.float32(scale), zero
    return g.DequantizeLinear(g.QuantizeLinear(x, *grid), *grid)


def trained(zero, whole):
    g = Builder()
    codes = RNG.integers(-100, 100, (4, 3, 3, 3)).astype(np.int8)
    codes[0, 0, 0, 0] = -128
    scales = np.float32([0.002, 0.003, 0.004, 0.005])
    gamma = np.float32([1.5, -0.5, 0.7, 2])
    x = pair(g, g.input(1, 3, 8, 8), 0.02, zero)
    x = g.Conv(x, g.DequantizeLinear(codes, scales, np.zeros(4, np.int8), axis=0))
    x = g.BatchNormalization(x, gamma, g.normal(4), g.normal(4), np.ones(4, "f"), epsilon=0.0)
    x = g.MaxPool(pair(g, g.Relu(x), 0.01, zero), kernel_shape=[2, 2])
    weights = g.normal(2, 4, 1, 1)
    x = g.Conv(x, pair(g, weights, 0.03, np.int8(0)) if whole else weights)
    feeds = [dict.fromkeys(g.feeds, RNG.normal(size=(1, 3, 8, 8)).astype("f")) for _ in range(12)]
    return g.model(x), feeds, codes * np.sign(gamma).reshape(4, 1, 1, 1), scales * abs(gamma)


@pytest.mark.parametrize(("zero", "whole"), [(np.int8(3), True), (np.uint8(131), False)])
def test_trained_scales_are_kept_and_the_rest_is_quantized(zero, whole):
    model, feeds, codes, scales = trained(zero, whole)
    result = npuc.quantize(model, feeds).to_onnx()
    (x, w, bias), (pooled, last, *_) = parameters(result, "Conv")
    assert x[1:] == [np.float32(0.02), 3] and pooled[1:] == [np.float32(0.01), 3]
    np.testing.assert_array_equal(w[0], codes)
    np.testing.assert_allclose(w[1], scales, rtol=1e-6)
    assert bias[0].dtype == np.int32 and last[0].dtype == np.int8
    kinds = [node.op_type for node in result.graph.node]
    assert "BatchNormalization" not in kinds and kinds.count("QuantizeLinear") == 4
    assert quality(model, result, feeds) > 35


def test_fake_quantize_is_kept_too():
    model = parsed(
        """g (float[4,16] x) => (float[4,8] y) {
            a = org.openvinotoolkit.FakeQuantize<levels = 256>(x, low, high, low, high)
            b = org.openvinotoolkit.FakeQuantize<levels = 255>(w, least, most, least, most)
            y = MatMul(a, b) }""",
        w=(weights := RNG.uniform(-1, 1, (16, 8)).astype("f")),
        **{
            k: np.float32(v)
            for k, v in {"low": 0, "high": 2.55, "least": -1.27, "most": 1.27}.items()
        },
    )
    model.opset_import.add(domain="org.openvinotoolkit", version=1)
    feeds = [{"x": RNG.random((4, 16), "f")} for _ in range(8)]
    ((x, w),) = parameters(npuc.quantize(model, feeds).to_onnx(), "MatMul")
    np.testing.assert_allclose(x[1:], [0.01, -128], rtol=1e-6)
    np.testing.assert_array_equal(w[0], np.rint(weights * 100))


def test_quantizing_again_changes_nothing():
    model, feeds, *_ = trained(np.int8(0), whole=False)
    once = npuc.quantize(model, feeds).to_onnx()
    twice = npuc.quantize(once, feeds).to_onnx()
    assert len(twice.graph.node) == len(once.graph.node)
    assert quality(once, twice, feeds) > 60


def test_dynamic_quantization_is_refused():
    model = parsed("g (float[4] x) => (uint8[4] y) { y, s, z = DynamicQuantizeLinear(x) }")
    with pytest.raises(npuc.Error, match="quantized already"):
        npuc.quantize(model, [{"x": np.ones(4, "f")}])
