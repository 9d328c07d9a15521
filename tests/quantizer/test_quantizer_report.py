"""The report tells the truth about the outputs and the NPU, and GREEDY follows it."""

import json

import npuc
import numpy as np
import pytest
from builder import Builder, reference
from npuc.quantizer.noise import decibels
from npuc.tools.cli import main


def samples(g, count=16):
    rng = np.random.default_rng(1)
    return [
        {n: rng.normal(size=x.shape).astype("f") for n, x in g.feeds.items()} for _ in range(count)
    ]


def parts(graph):
    return {part["part"]: part for part in graph.quantization["parts"]}


def test_one_layer_writes_boxes_and_scores_and_greedy_works_on_the_scores():
    g = Builder()
    gains = np.float32([100, 100, 1, 100, 100, 1])
    x = g.Conv(g.input(1, 4, 6, 6), g.normal(6, 4, 1, 1) * gains.reshape(-1, 1, 1, 1))
    model = g.model(x)
    plain = npuc.quantize(model, samples(g))
    ((name, whole),) = plain.quantization["outputs"].items()
    assert list(parts(plain)) == ["[:, 0:2 and 3:5]", "[:, 2:3 and 5:6]"]
    scores = parts(plain)["[:, 2:3 and 5:6]"]
    got, want = (
        [reference(m, one)[name][:, 2::3] for one in samples(g)] for m in (plain.to_onnx(), model)
    )
    assert scores["snr_db"] == pytest.approx(decibels(got, want), abs=2)
    assert scores["snr_db"] < 10 < 30 < whole

    greedy = npuc.quantize(model, samples(g), mixed_precision="GREEDY", budget=1)
    assert greedy.quantization["goal_met"] and greedy.quantization["widened"] == 1
    assert parts(greedy)["[:, 2:3 and 5:6]"]["snr_db"] > 30


def test_a_concat_is_followed_to_the_output():
    g = Builder()
    x = g.input(1, 4, 6, 6)
    scores = g.Sigmoid(g.Add(x, np.float32([0, 0, 0, -12]).reshape(4, 1, 1)))  # One never fires.
    joined = g.Concat(g.Tanh(g.Conv(x, g.normal(4, 4, 1, 1))), scores, axis=1)
    y = g.Transpose(g.Reshape(joined, np.int64([1, 8, 36])), perm=[0, 2, 1])
    assert list(parts(npuc.quantize(g.model(y), samples(g)))) == ["[:, :, 0:4]", "[:, :, 4:8]"]


@pytest.mark.parametrize("last", ["Identity", "Relu", "Softmax"])
def test_like_values_are_one_part(last):
    g = Builder()
    bias = np.float32([30 * (last == "Softmax"), *[0] * 9])
    model = g.model(getattr(g, last)(g.Gemm(g.input(1, 8), g.normal(8, 10), bias)))
    assert not parts(npuc.quantize(model, samples(g)))


def test_the_worst_sample_stands_beside_the_mean():
    g = Builder()
    model = g.model(g.MatMul(g.input(1, 8), g.normal(8, 64)))
    feeds = [
        {n: x * gain for n, x in one.items()}
        for one, gain in zip(samples(g, 3), [1, 1, 0.05], strict=True)
    ]
    graph = npuc.quantize(model, feeds)
    report = graph.quantization
    ((name, worst),) = report["worst_sample_db"].items()
    got, want = ([reference(m, feeds[2])[name]] for m in (graph.to_onnx(), model))
    assert worst == pytest.approx(decibels(got, want), abs=0.2)
    assert worst < report["outputs"][name] - 10
    assert (report["held_out"], report["measured_samples"]) == (False, 3)


def chain(declared=None):
    g = Builder()
    x = g.input(1, 4, 6, 6, declared=declared)
    for name in "abc":
        x = g.Relu(g.Conv(x, g.normal(4, 4, 1, 1), name=name))
    return g, x


def test_the_npus_share_is_the_partitioners(tmp_path, capsys, caplog):
    g, x = chain(declared=["n", 4, "h", "w"])
    model = g.model(x)
    report = npuc.quantize(model, samples(g, 2)).quantization
    assert (report["macs_on_npu"], report["npu_regions"], caplog.messages) == (1, 1, [])

    graph = npuc.quantize(model, samples(g, 2), keep_float=["b"])
    assert "only 66.7% of the MACs run on npu" in caplog.text
    npuc.load(graph, input_shapes={"n": 1, "h": 6, "w": 6}).save(tmp_path / "q.onnx")
    main(["report", str(tmp_path / "q.onnx"), "--target", "npu", "--json"])
    (summary,) = json.loads(capsys.readouterr().out)["summary"]
    for key, value in ("macs_on_npu", 2 / 3), ("npu_regions", 2):
        assert graph.quantization[key] == summary[key] == value


def test_shapes_that_depend_on_data_do_not_hide_the_npus_share():
    g, x = chain()
    graph = npuc.quantize(g.model(x, g.NonZero(x)), samples(g, 2))
    assert (graph.quantization["macs_on_npu"], graph.quantization["npu_regions"]) == (1, 1)


def test_greedy_widens_only_what_stays_on_the_npu(tmp_path, caplog):
    (target := tmp_path / "narrow.yaml").write_text(
        """
        version: 1
        name: narrow
        quantized: true
        float_types: []
        units:
          conv: {ops: [Conv, Relu], types: [int8, int16, int32]}
          pooling: {ops: [AveragePool], types: [int8]}
          rest: {ops: [QuantizeLinear, DequantizeLinear, quant.rescale, Transpose, Reshape]}
        fuses: {conv: [Relu]}
        """
    )
    g, x = chain()
    x = g.AveragePool(x, kernel_shape=[2, 2], name="pool")
    model = g.model(g.Conv(x, g.normal(4, 4, 1, 1)))
    options = {"mixed_precision": "GREEDY", "goal_db": 90, "budget": 1}
    report = npuc.quantize(model, samples(g, 4), target=target, **options).quantization
    assert (report["macs_on_npu"], report["npu_regions"]) == (1, 1)
    precisions = {layer["nodes"][0]: layer["precision"] for layer in report["layers"]}
    assert (precisions["a"], precisions["c"]) == ("int16", "int8")
    assert "keep 8 bits so as to stay on the NPU" in caplog.text


def test_many_regions_get_a_warning_that_names_a_cause(caplog):
    g, x = chain()
    for number in range(3):
        x = g.Conv(g.CumSum(x, np.int64(2), name=f"sum{number}"), g.normal(4, 4, 1, 1))
    report = npuc.quantize(g.model(x), samples(g, 2)).quantization
    assert (report["macs_on_npu"], report["npu_regions"]) == (1, 4)
    assert "into 4 regions on npu (sum0: " in caplog.text
