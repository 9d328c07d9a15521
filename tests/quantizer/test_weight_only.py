"""Weight-only compression, against ONNX Runtime."""

import json

import npuc
import numpy as np
import onnx
import pytest
from builder import reference
from npuc.dialects.names import node_names
from npuc.quantizer.group_fitting import fit, round_plainly
from npuc.quantizer.keep_float import KeepFloat
from npuc.quantizer.weight_only import CompressWeights, compressed_weights
from npuc.quantizer.weights_report import NOT_FITTED
from npuc.rewrites.pipeline import run_passes
from npuc.tools.cli import main

TIED = """ids = ArgMax<axis=1, keepdims=0>(x) ten = Constant<value=int64{10}>() rows = Mod(ids, ten)
    [embed] e = Gather(w, rows) t = Transpose(w) [head] y = MatMul(e, t)"""
PRODUCTS = {
    "matmul": ("[head] y = MatMul(x, w)", lambda k: (k, 10), ()),
    "gemm": ("[head] y = Gemm<transB=1>(x, w)", lambda k: (10, k), ()),
    "tied": (TIED, lambda k: (10, k), ()),
    "conv": ("[head] y = Conv(x, w)", lambda k: (10, k, 1, 1), (2, 2)),
}


def compress_weights(module, bits, group_size=None, keep_float=()):
    run_passes(module, [KeepFloat(tuple(keep_float)), CompressWeights(f"W{bits}", group_size)])
    return compressed_weights(module)


def product(kind, inner, edit=lambda w: w):
    body, weight_shape, image = PRODUCTS[kind]
    rng = np.random.default_rng(0)
    x, y = [3, inner, *image], [3, 10, *image]
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> g (float{x} x) => (float{y} y) {{ {body} }}'
    )
    weight = edit(rng.normal(size=weight_shape(inner)).astype(np.float32))
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    return model, {"x": rng.normal(size=x).astype(np.float32)}


@pytest.mark.parametrize("kind", PRODUCTS)
@pytest.mark.parametrize(("bits", "inner", "least_db"), [(4, 64, 18), (4, 70, 18), (8, 70, 42)])
def test_products_run_compressed_after_optimizing(kind, bits, inner, least_db):
    model, feeds = product(kind, inner)
    graph = npuc.load(model)
    ((weight, snr_db),) = compress_weights(graph.module, bits, 32).items()
    assert "head" in node_names(weight) and snr_db > least_db
    written = npuc.optimize(graph).to_onnx()
    onnx.checker.check_model(written, full_check=True)
    assert [node.op_type for node in written.graph.node].count("DequantizeLinear") == 1
    (stored,) = [t for t in written.graph.initializer if np.prod(t.dims) == 10 * inner]
    assert len(stored.raw_data) == 10 * inner * bits // 8

    exact, expected = reference(model, feeds)["y"], reference(written, feeds)["y"]
    assert 20 * np.log10(np.linalg.norm(exact) / np.linalg.norm(expected - exact)) > least_db
    program = npuc.compile(written, threads=1)
    np.testing.assert_allclose(program.run(feeds)["y"], expected, rtol=1e-4, atol=1e-4)
    assert "npu.compressed_matmul" in [step.op for step in program.plan]


@pytest.mark.parametrize(
    ("bits", "inner", "size"), [(4, 64, 32), (8, 576, 64), (4, 70, 35), (4, 67, 67), (8, 6, 6)]
)
def test_default_groups_divide_the_axis(bits, inner, size):
    (weight,) = compress_weights(npuc.load(product("matmul", inner)[0]).module, bits)
    assert weight.block_size == size


def test_a_tied_weight_stays_float_if_any_reader_does():
    graph = npuc.load(product("tied", 64)[0])
    assert compress_weights(graph.module, 4, keep_float=["embed"]) == {}
    assert "quant.dequantize" not in str(graph.module)


def test_zero_weights_stay_zero():
    model, feeds = product("matmul", 64, np.zeros_like)
    graph = npuc.load(model)
    assert len(compress_weights(graph.module, 4)) == 1
    assert not reference(graph.to_onnx(), feeds)["y"].any()


def test_bad_requests_name_their_cause():
    module = npuc.load(product("matmul", 64, lambda w: w * np.float32("nan"))[0]).module
    with pytest.raises(npuc.Error, match=r"'head'.*NaN"):
        compress_weights(module, 4)
    with pytest.raises(npuc.Error, match="did you mean 'head'"):
        compress_weights(module, 4, keep_float=["haed"])
    with pytest.raises(npuc.Error, match="group size"):
        compress_weights(module, 4, 0)


def correlated(count, inner, seed):
    """Vectors that lie near a few directions, as activations do."""
    directions = np.random.default_rng(0).normal(size=(6, inner))
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(count, 6)) @ directions + 0.1 * rng.normal(size=(count, inner))
    return vectors.astype(np.float32)


def open_model(body, inputs="", element="float", inner=64):
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> g ({element}[n, {inner}] x{inputs})'
        f" => ({element}[?, ?] y) {{ {body} }}"
    )
    weight = np.random.default_rng(0).normal(size=(inner, inner)) / inner**0.5
    weight = weight.astype("float32" if element == "float" else element)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "w"))
    return model


def snr_db(graph, model, feeds):
    exact, got = (reference(m, feeds)["y"].astype(float) for m in (model, graph.to_onnx()))
    return 20 * np.log10(np.linalg.norm(exact) / np.linalg.norm(got - exact))


def assert_data_helps(model, samples, unseen, gain_db=6, **options):
    options = {"scheme": "W4", **options}
    plain, fitted = (npuc.quantize(model, data, **options) for data in (None, samples))
    assert plain.quantization is None
    assert [layer["reason"] for layer in fitted.quantization["layers"]] == [None]
    assert snr_db(fitted, model, unseen) > snr_db(plain, model, unseen) + gain_db
    return fitted


@pytest.mark.parametrize(
    ("kind", "scheme", "inner"), [("matmul", "W4", 1200), ("gemm", "W8", 70), ("conv", "W4", 64)]
)
def test_data_lowers_the_error_on_unseen_inputs(kind, scheme, inner):
    model, feeds = product(kind, inner)
    channels_last = np.moveaxis(feeds["x"], 1, -1).shape
    vectors = [correlated(feeds["x"].size // inner, inner, seed) for seed in range(41)]
    unseen, *samples = ({"x": np.moveaxis(x.reshape(channels_last), -1, 1)} for x in vectors)
    graph = assert_data_helps(model, samples, unseen, scheme=scheme, group_size=32)
    program = npuc.compile(graph.to_onnx(), threads=1)
    assert "npu.compressed_matmul" in [step.op for step in program.plan]


@pytest.mark.parametrize("element", ["float", "float16"])
def test_samples_may_differ_in_shape_and_the_report_is_true(element):
    model = open_model("y = MatMul(x, w)", element=element)
    samples = [{"x": correlated(count, 64, count)} for count in range(0, 64, 4)]
    unseen = {"x": correlated(99, 64, 99).astype("float32" if element == "float" else element)}
    graph = assert_data_helps(model, samples, unseen)
    report = graph.quantization
    assert report["held_out"] and report["samples"] == 16
    assert report["outputs"]["y"] == pytest.approx(snr_db(graph, model, unseen), abs=1)


def test_a_weight_is_fitted_in_the_branch_that_the_samples_take():
    then = "t () => (float[?, ?] a) { a = MatMul(x, w) }"
    otherwise = "e () => (float[?, ?] b) { b = Relu(x) }"
    model = open_model(f"y = If(c) <then_branch = {then}, else_branch = {otherwise}>", ", bool c")
    unseen, *samples = ({"x": correlated(20, 64, i), "c": np.array(i % 3 == 0)} for i in range(9))
    assert_data_helps(model, samples, unseen)
    graph = npuc.quantize(model, samples[:2], scheme="W4")
    assert [layer["reason"] for layer in graph.quantization["layers"]] == [NOT_FITTED]
    assert graph.to_onnx() == npuc.quantize(model, scheme="W4").to_onnx()


def test_one_sample_is_checked_on_rows_of_its_own():
    unseen, sample = ({"x": correlated(40, 64, seed)} for seed in (1, 2))
    graph = assert_data_helps(open_model("y = MatMul(x, w)"), [sample], unseen)
    assert not graph.quantization["held_out"]


def test_fitting_that_fails_on_held_out_rows_is_dropped():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(64, 64)).astype(np.float32)
    seen = correlated(500, 64, 1)
    assert fit(matrix, 4, 32, [seen, correlated(50, 64, 2)], 1, shared=False).fitted
    result = fit(matrix, 4, 32, [seen, rng.normal(size=(50, 64))], 1, shared=False)
    assert not result.fitted
    np.testing.assert_array_equal(result.decoded, round_plainly(matrix, 4, 32).decoded)


@pytest.mark.parametrize("length", [0, 1e4, 1e30, np.inf])
def test_an_outlying_vector_does_not_drown_the_others(length):
    matrix = np.random.default_rng(0).normal(size=(64, 64)).astype(np.float32)
    seen, unseen = correlated(200, 64, 1), correlated(50, 64, 2)
    spoiled = np.vstack([seen, np.full((1, 64), length, np.float32)])
    results = fit(matrix, 4, 32, [spoiled, unseen], 1, shared=False), round_plainly(matrix, 4, 32)
    ours, plain = (np.linalg.norm(unseen @ (x.decoded - matrix)) for x in results)
    assert ours < plain / 3


def test_a_table_that_is_looked_up_too_stays_near_its_weights():
    lookup = "k = ArgMax<axis=1, keepdims=0>(x)"
    model = open_model(f"{lookup} e = Gather(w, k) p = MatMul(x, w) y = Concat<axis=0>(e, p)")
    samples = [{"x": correlated(50, 64, seed)} for seed in range(8)]
    plain, shared, alone = (
        next(iter(compressed_weights(npuc.quantize(m, data, scheme="W4").module).values()))
        for m, data in [(model, None), (model, samples), (open_model("y = MatMul(x, w)"), samples)]
    )
    assert alone < shared != plain
    assert shared > plain - 1


def test_a_command_and_a_flow_score_the_compressed_model(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model = open_model("y = MatMul(x, w)")
    onnx.save(model, "model.onnx")
    x = np.random.default_rng(1).normal(size=(40, 64)).astype(np.float32)
    labels = reference(model, {"x": x})["y"].argmax(axis=1)
    np.savez("data.npz", x=x, labels=labels)
    steps = "steps: [weight_compress: {scheme: W4, metric: top-1}]"
    (tmp_path / "run.yaml").write_text(f"model: model.onnx\ncalibration: data.npz\n{steps}")
    assert main(["flow", "run.yaml", "--json"]) == 0
    (step,) = json.loads(capsys.readouterr().out)["steps"]
    command = ["quantize", "model.onnx", "-o", "q.onnx", "--scheme", "W4", "--metric", "top-1"]
    assert main([*command, "--calibration", "data.npz", "--json"]) == 0
    right = reference(onnx.load("q.onnx"), {"x": x})["y"].argmax(axis=1) == labels
    for tables in step, json.loads(capsys.readouterr().out):
        assert tables["scores"][-1]["quantized"] == pytest.approx(100 * right.mean())
    assert not right.all()
    assert main(command) == 1
    assert "needs calibration data" in capsys.readouterr().err


@pytest.mark.parametrize("bits", [4, 8])
def test_the_largest_weight_of_a_group_is_exact_without_data(bits):
    matrix = np.random.default_rng(0).normal(size=(32, 64)).astype(np.float32)
    matrix[:, :3] = np.abs(matrix[:, :3]) * [1, -1, 0]
    largest = np.abs(matrix).argmax(axis=0), np.arange(64)
    decoded = round_plainly(matrix, bits, 32).decoded
    np.testing.assert_allclose(decoded[largest], matrix[largest], rtol=1e-6)
