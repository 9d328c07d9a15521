"""`npuc.quantize` with activations, judged by running its models in ONNX Runtime."""

import json

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, reference
from npuc.quantizer.data import Calibration
from npuc.quantizer.noise import decibels
from npuc.quantizer.ranges import Histogram, least_squares, min_max, percentile
from npuc.quantizer.rounding import compensated_codes, nearest_codes
from npuc.quantizer.samples import split_samples


def samples(g, count=24, seed=1):
    rng = np.random.default_rng(seed)
    return [
        {name: rng.standard_normal(x.shape).astype(x.dtype) for name, x in g.feeds.items()}
        for _ in range(count)
    ]


def quality(g, model, graph, part=np.s_[:]):
    got, want = (
        [next(iter(reference(m, feeds).values()))[part] for feeds in samples(g, 8, seed=2)]
        for m in (graph.to_onnx(), model)
    )
    return decibels(got, want)


def layer(graph, node):
    return next(entry for entry in graph.quantization["layers"] if node in entry["nodes"])


def network(gains=1.0):
    g = Builder()
    gains = np.broadcast_to(gains, 8).reshape(8, 1, 1, 1)
    x = g.Conv(g.input(1, 3, 12, 12), g.normal(8, 3, 3, 3) * gains, name="stem")
    x = g.Conv(g.Relu(x), g.normal(8, 1, 3, 3) / gains, g.normal(8), group=8, name="depthwise")
    x = g.MaxPool(g.Relu(x), kernel_shape=[2, 2], strides=[2, 2])
    y = g.Conv(x, g.normal(8, 8, 1, 1) / 3, g.normal(8), name="pointwise")
    x = g.Flatten(g.Relu(g.Add(x, y)))
    return g, g.model(g.Gemm(x, g.normal(10, 128), g.normal(10), transB=1, name="head"))


def test_the_model_is_standard_qdq_for_an_integer_npu():
    g, model = network()
    graph = npuc.quantize(model, samples(g))
    result = graph.to_onnx()
    onnx.checker.check_model(result, full_check=True)
    constants = {t.name: onnx.numpy_helper.to_array(t) for t in result.graph.initializer}
    source = {name: node for node in result.graph.node for name in node.output}
    products = [node for node in result.graph.node if node.op_type in ("Conv", "Gemm")]
    assert len(products) == 4
    for node in products:
        x, w, bias = ([constants.get(name) for name in source[v].input] for v in node.input)
        assert (x[2].dtype, x[2].shape) == (np.int8, ())
        assert w[0].dtype == np.int8 and w[0].min() >= -127 and not w[2].any()
        assert w[1].shape == (len(w[0]),) and bias[0].dtype == np.int32
        np.testing.assert_array_equal(bias[1], x[1] * w[1])
    rectified = [source[node.input[0]] for node in result.graph.node if node.op_type == "Relu"]
    assert {node.op_type for node in rectified} == {"Conv", "Add"}
    assert quality(g, model, graph) > 28


def test_the_report_is_what_the_model_does():
    g, model = network()
    feeds = samples(g)
    graph = npuc.quantize(model, iter(feeds))
    report = json.loads(json.dumps(graph.quantization, allow_nan=False))
    ((name, reported),) = report["outputs"].items()
    unseen = [feeds[i] for i in split_samples(Calibration(feeds.__iter__, 24)).held_out]
    got, want = ([reference(m, one)[name] for one in unseen] for m in (graph.to_onnx(), model))
    assert reported == pytest.approx(decibels(got, want), abs=0.2)
    assert layer(graph, "head")["snr_db"] == pytest.approx(reported, abs=0.2)
    assert (report["samples"], report["held_out"]) == (24, True)


def test_sixteen_bits_are_better():
    g, model = network()
    narrow, wide = (npuc.quantize(model, samples(g), scheme=s) for s in ("W8-A8", "W8-A16"))
    assert layer(wide, "stem")["precision"] == "int16"
    assert quality(g, model, wide) > quality(g, model, narrow) + 4


def test_equalization_rescues_weak_channels():
    g, model = network(gains=[1, 0.01] * 4)
    plain, equalized = (npuc.quantize(model, samples(g), equalize=on) for on in (False, True))
    assert "quant-equalize-layers" in equalized.applied.keys() - plain.applied.keys()
    assert quality(g, model, equalized) > quality(g, model, plain) + 10


@pytest.mark.parametrize(("goal", "budget", "met"), [(25, 0.5, True), (90, 0.3, False)])
def test_greedy_widens_the_sensitive_module_first(goal, budget, met):
    g, model = network(gains=[1, 0.01] * 4)
    options = {"goal_db": goal, "budget": budget, "equalize": False}
    graph = npuc.quantize(model, samples(g), mixed_precision="GREEDY", **options)
    assert layer(graph, "stem")["precision"] == "int16"
    assert graph.quantization["goal_met"] is met
    assert 1 <= graph.quantization["widened"] <= (1 if met else 2)
    assert quality(g, model, graph) > 25


def test_scores_survive_beside_boxes():
    g = Builder()
    x = g.input(1, 4, 6, 6)
    boxes = g.Mul(g.Abs(g.Conv(x, g.normal(4, 4, 1, 1), name="boxes")), 100.0)
    scores = g.Sigmoid(g.Conv(g.Relu(x), g.normal(3, 4, 1, 1)))
    model = g.model(g.Concat(boxes, scores, axis=1, name="join"))
    graph = npuc.quantize(model, samples(g))
    assert "wipe out" in layer(graph, "join")["reason"]
    assert layer(graph, "boxes")["precision"] == "int8"
    assert quality(g, model, graph, np.s_[:, 4:]) > 30


def test_outliers_between_products_get_sixteen_bits():
    g = Builder()
    gains = np.where(np.arange(256) == 0, 300, 1).astype(np.float32)
    x = g.MatMul(g.input(1, 8, 16), g.normal(16, 256) * gains, name="up")
    model = g.model(g.MatMul(g.Relu(x), g.normal(256, 16) * (gains == 1)[:, None], name="down"))
    graph = npuc.quantize(model, samples(g))
    assert [layer(graph, name)["precision"] for name in ("up", "down")] == ["int16", "int8"]
    assert "outliers" in layer(graph, "up")["reason"]
    assert quality(g, model, graph) > 30


def test_sixteen_bits_are_not_equalized():
    g, model = network(gains=[1, 0.01] * 4)
    assert "quant-equalize-layers" not in npuc.quantize(model, samples(g), scheme="W8-A16").applied


def test_keep_float_takes_the_whole_module():
    g, model = network()
    graph = npuc.quantize(model, samples(g), keep_float=["depthwise"])
    assert layer(graph, "depthwise")["precision"] == "float32"
    result = graph.to_onnx().graph
    (node,) = (n for n in result.node if any(a.name == "group" and a.i == 8 for a in n.attribute))
    assert node.input[1] in {t.name for t in result.initializer}


def test_masks_and_open_shapes():
    g = Builder()
    x = g.input(2, 6, 8, declared=["N", 6, 8])
    q = g.Add(g.MatMul(x, g.normal(8, 8) / 8), g.normal(8) / 8)
    mask = np.triu(np.full((6, 6), -np.inf), 1)
    scores = g.Softmax(g.Add(g.MatMul(q, g.Transpose(x, perm=[0, 2, 1])), mask), name="softmax")
    model = g.model(g.MatMul(scores, x))
    graph = npuc.quantize(model, samples(g))
    assert layer(graph, "softmax")["precision"] == "int8"
    assert quality(g, model, graph) > 28


def test_a_transposed_convolution_and_constant_data():
    g = Builder()
    x = g.ConvTranspose(g.input(1, 4, 5, 5), g.normal(4, 3, 2, 2), g.normal(3), strides=[2, 2])
    model = g.model(g.Add(g.Tanh(g.Mul(x, 0.2)), g.normal(1, 3, 10, 10)))
    assert quality(g, model, npuc.quantize(model, samples(g))) > 28


def test_calibration_on_zeros_gives_a_finite_model():
    g, model = network()
    graph = npuc.quantize(model, [{name: 0 * x for name, x in g.feeds.items()}])
    assert all(np.isfinite(y).all() for y in reference(graph.to_onnx(), g.feeds).values())


def test_range_methods_differ_on_an_outlier():
    histogram = Histogram()
    histogram.add(np.random.default_rng(0).uniform(-1, 1, 4_000_000).astype(np.float32))
    histogram.add(np.float32([12]))
    assert min_max([histogram])[1] == 12
    assert percentile([histogram])[1] == pytest.approx(1, rel=0.02)
    assert 1 < least_squares([histogram])[1] < 6


@pytest.mark.parametrize("depth", [9, 100])
def test_compensated_rounding_beats_nearest_on_correlated_inputs(depth):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((2, 4000, 8)) @ rng.standard_normal((2, 8, depth))
    steps = rng.uniform(-127, 127, (2, 16, depth))
    codes, coarsening = compensated_codes(steps, rows)
    ours, nearest = (
        np.square(rows @ (rounded - steps).swapaxes(1, 2)).sum()
        for rounded in (codes * coarsening, nearest_codes(steps))
    )
    assert ours < nearest / 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheme": "W8A9"}, "unknown scheme 'W8A9'"),
        ({"ranges": "kl"}, "unknown ranges"),
        ({"mixed_precision": "GREEDY", "scheme": "W8-A16"}, "W8-A16 does not have"),
        ({"budget": 20}, "budget must be"),
        ({"goal_db": float("nan")}, "goal_db must be"),
        ({"keep_float": ["stme"]}, "did you mean 'stem'"),
        ({"target": "onnx"}, "does not compute in integers"),
        ({"calibration": None}, "needs calibration data"),
    ],
)
def test_bad_options_are_named(options, message):
    g, model = network()
    with pytest.raises(npuc.Error, match=message):
        npuc.quantize(model, **{"calibration": samples(g, 1)} | options)


@pytest.mark.parametrize(
    ("options", "unused"),
    [
        ({}, []),
        ({"group_size": 8, "budget": 0.5}, ["budget", "group_size"]),
        ({"scheme": "W8", "equalize": False}, ["equalize"]),
    ],
)
def test_an_option_without_effect_is_named(options, unused, caplog):
    g, model = network()
    npuc.quantize(model, samples(g, 2), **options)
    assert [line.split()[0] for line in caplog.messages if "no effect" in line] == unused


@pytest.mark.parametrize("scheme", ["W8-A8", "W4"])
def test_the_result_is_tied_to_no_target(scheme):
    g, model = network()
    graph = npuc.quantize(model, samples(g, 2), scheme=scheme)
    assert graph.module.attributes == npuc.load(model).module.attributes


def test_channels_seen_in_few_values_are_not_raised():
    g = Builder()
    hidden = g.Relu(g.Gemm(g.input(1, 8), g.normal(8, 32), g.normal(32) - 3))
    model = g.model(g.Gemm(hidden, g.normal(32, 4)))
    few, many = (npuc.quantize(model, samples(g, count)) for count in (8, 40))
    assert "quant-equalize-layers" in many.applied.keys() - few.applied.keys()


def test_outliers_do_not_widen_a_convolution_behind_its_activation():
    g = Builder()
    gains = np.where(np.arange(256) == 0, 300, 1).reshape(-1, 1, 1, 1)
    x = g.Conv(g.input(1, 4, 4, 4), g.normal(256, 4, 1, 1) * gains, name="conv")
    graph = npuc.quantize(g.model(g.GlobalAveragePool(g.HardSwish(x))), samples(g))
    assert layer(graph, "conv")["precision"] == "int8"


def test_a_transposed_convolution_of_open_size_reaches_the_npu():
    g = Builder()
    x = g.input(1, 4, 5, 5, declared=[1, 4, "h", "w"])
    model = g.model(g.ConvTranspose(x, g.normal(4, 3, 2, 2), g.normal(6), strides=[2, 2], group=2))
    program = npuc.compile(npuc.quantize(model, samples(g)), target="npu", engine="numpy")
    got, want = (list(y.values()) for y in (program.run(g.feeds), reference(model, g.feeds)))
    assert decibels(got, want) > 30
    assert {step.device for step in program.plan if "conv" in step.op} == {"npu"}


@pytest.mark.parametrize("pooled_first", [False, True])
def test_outliers_do_not_widen_the_sums_and_pools_of_convolutions(pooled_first):
    g = Builder()
    gains = np.where(np.arange(256) == 0, 300, 1).reshape(-1, 1, 1, 1)
    x = g.input(1, 4, 4, 4)
    a = g.Relu(g.Conv(x, g.normal(256, 4, 1, 1) * gains))
    b = g.Conv(x, g.normal(256, 4, 3, 3), pads=[1, 1, 1, 1])
    if pooled_first:
        a, b = g.GlobalAveragePool(a), g.GlobalAveragePool(b)
    model = g.model(g.Flatten(g.GlobalAveragePool(g.Relu(g.Add(a, b)))))
    graph = npuc.quantize(model, samples(g), equalize=False)
    assert {entry["precision"] for entry in graph.quantization["layers"]} == {"int8"}


def test_the_report_says_where_the_target_refuses_sixteen_bits(caplog):
    g = Builder()
    x = g.Conv(g.input(1, 4, 4, 4), g.normal(4, 4, 1, 1), name="plain")
    model = g.model(g.Sigmoid(g.Conv(g.Relu(x), g.normal(4, 4, 1, 1)), name="gate"))
    graph = npuc.quantize(model, samples(g), scheme="W8-A16", target="ethos-u55")
    assert (layer(graph, "plain")["precision"], layer(graph, "plain")["reason"]) == ("int16", None)
    assert layer(graph, "gate")["precision"] == "int8"
    assert "refuses 16 bits" in layer(graph, "gate")["reason"]
    assert "refuses 16 bits for 2 of the tensors" in caplog.text


@pytest.mark.parametrize(("offset", "drowned"), [(0, False), (1000, True)])
def test_a_result_that_noise_drowns_gets_a_warning(offset, drowned, caplog):
    g = Builder()
    w = g.normal(4, 2, 1, 1)
    model = g.model(g.Conv(g.input(1, 4, 4, 4), np.concatenate([w, -w], axis=1)))
    feeds = [{name: x + offset for name, x in sample.items()} for sample in samples(g)]
    npuc.quantize(model, feeds)
    assert ("noise drowns the result" in caplog.text) == drowned
