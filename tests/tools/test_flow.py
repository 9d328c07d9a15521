"""`npuc flow` and `npuc quantize`."""

import codecs
import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from builder import reference
from npuc.quantizer.data import Calibration
from npuc.quantizer.samples import split_samples
from npuc.tools.cli import main
from npuc.tools.commands import demo
from PIL import Image

ROOT = Path(__file__).parents[2]
SAMPLE = """\
model: model.onnx
target: npu
calibration: calibration.npz   # one array per input name, samples along the first axis
output: out                    # writes out/model.onnx
steps:
- graph_optimize: null
- graph_quantize:
  - scheme: W8-A8
    automatic_mixed_precision: null  # or GREEDY
"""
MODEL = """<ir_version: 8, opset_import: ["": 17]> g (float[N,3,4,4] x) => (float[N,10] y) {
    [conv] c = Conv(x, w) [relu] r = Relu(c) [flat] f = Flatten(r) [head] y = MatMul(f, v) }"""
X = np.random.default_rng(0).random((8, 3, 4, 4), np.float32)


@pytest.fixture
def job(tmp_path, monkeypatch):
    """A folder with a model and its data, which is not the current one."""
    monkeypatch.chdir(tmp_path)
    (folder := Path("job")).mkdir()
    model, rng = onnx.parser.parse_model(MODEL), np.random.default_rng(1)
    for name, shape in ("w", (16, 3, 3, 3)), ("v", (64, 10)):
        weight = rng.normal(size=shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
    onnx.save(model, folder / "model.onnx")
    np.savez(folder / "calibration.npz", x=X)
    np.savez(folder / "nan.npz", x=X * np.nan)
    (folder / "photos").mkdir()
    for number, image in enumerate((X * 255).astype(np.uint8)):
        Image.fromarray(image.transpose(1, 2, 0)).save(folder / "photos" / f"{number}.png")
    return folder


@pytest.fixture
def flow(job, capsys):
    def run(text, *flags):
        (job / "run.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return main(["flow", str(job / "run.yaml"), *flags]), *capsys.readouterr()

    return run


def snr_db(path, x=X):
    exact, got = (reference(Path(p), {"x": x})["y"] for p in ("job/model.onnx", path))
    return 20 * np.log10(np.linalg.norm(exact) / np.linalg.norm(got - exact))


def op_types(path):
    return {node.op_type for node in onnx.load(path).graph.node}


def test_the_sample_file(job, flow):
    status, out, err = flow(SAMPLE)
    assert status == 0, err
    assert "= [1/2] graph_optimize =" in err and "[2/2] graph_quantize took" in err
    assert "conv" in out
    assert sorted(path.name for path in (job / "out").iterdir()) == ["model.onnx", "report.json"]
    assert "QuantizeLinear" in op_types("job/out/model.onnx")
    assert snr_db("job/out/model.onnx") > 30
    report = json.loads((job / "out/report.json").read_text(), parse_constant=pytest.fail)
    assert [step["step"] for step in report["steps"]] == ["graph_optimize", "graph_quantize"]
    (held_out,) = split_samples(Calibration(lambda: ({"x": x[None]} for x in X), len(X))).held_out
    assert "on 1 held-out sample" in out
    assert report["steps"][1]["outputs"][0]["snr_db"] == pytest.approx(
        snr_db("job/out/model.onnx", X[[held_out]]), abs=0.2
    )


def test_a_version_1_file_with_every_key(job, flow):
    status, out, err = flow((ROOT / "tests/data/flow_version_1.yaml").read_bytes(), "--json")
    assert status == 0, err
    assert json.loads(out) == json.loads((job / "build/int8/report.json").read_text())
    assert "QuantizeLinear" in op_types("job/build/int8/model.onnx")


def test_compressing_uses_the_data_of_a_flow_or_a_command(flow, capsys):
    steps = "steps:\n- weight_compress: {scheme: w4}\n"
    status, out, err = flow(f"model: model.onnx\ncalibration: calibration.npz\n{steps}", "--json")
    assert status == 0, err
    (step,) = json.loads(out)["steps"]
    command = "quantize job/model.onnx -o q.onnx --scheme W4 --calibration job/calibration.npz"
    assert main([*command.split(), "--json"]) == 0
    for tables in step, json.loads(capsys.readouterr().out):
        assert [weight["rounding"] for weight in tables["weights"]] == ["fitted"]
        assert tables["outputs"][0]["snr_db"] > 15


def test_compressing_needs_no_data_and_may_come_first(flow):
    steps = "- weight_compress: {scheme: w4, group_size: 16}\n- graph_optimize\n"
    status, out, err = flow(f"model: model.onnx\ntarget: cpu\nsteps:\n{steps}", "--json")
    assert status == 0, err
    (weight,) = json.loads(out)["steps"][0]["weights"]
    assert (weight["nodes"], weight["bits"], weight["group_size"]) == (["head"], 4, 16)
    assert "DequantizeLinear" in op_types("job/out/model.onnx")
    assert 15 < snr_db("job/out/model.onnx") < 40


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + SAMPLE.replace("\n", "\r\n").encode(),
        SAMPLE.encode("utf-16"),
        SAMPLE.replace("npu", "NPU").replace("W8-A8", "w8-a8").replace("null", "Null"),
        SAMPLE.replace("  - scheme", "    scheme"),
        SAMPLE.replace("precision: null", "precision: None").replace("optimize: null", "optimize"),
        "version: 1\n" + SAMPLE.replace(": model.onnx", ": .\\model.onnx"),
    ],
)
def test_files_as_people_save_them(flow, saved):
    assert flow(saved, "--check") == (0, *flow(SAMPLE, "--check")[1:])


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("target", "traget", 2, "did you mean 'target'"),
        (": npu", ": npv", 2, "did you mean 'npu'"),
        ("model.onnx\nt", "modle.onnx\nt", 1, "did you mean 'model.onnx'"),
        ("model: ", "version: 2\nmodel: ", 1, "of version 1, not 2"),
        ("calibration.npz", "nan.npz", 3, "NaN"),
        ("calibration.npz", "{path: calibration.npz, mean: 0.5}", 3, "for a folder of images"),
        ("calibration.npz", "{path: photos, mean: 127.5}", 3, "divide them by 255"),
        ("calibration: ", "# ", 7, "needs calibration data"),
        ("output: out", "output: .", 4, "would replace the input"),
        ("output: out", "output: nan.npz/out", 4, "not a writable folder"),
        ("graph_quantize", "graph_quantise", 7, "did you mean 'graph_quantize'"),
        ("optimize: null", "optimize: {disable: fuse-conv-batchnrom}", 6, "fuse-conv-batchnorm"),
        ("optimize: null", "optimize: {opset: 3}", 6, "opset"),
        ("W8-A8", "W8-A9", 8, "did you mean 'W8-A8'"),
        ("  - scheme: W8-A8\n  ", "  scheme: W8-A8\n", 8, "indent it under its step"),
        ("scheme", "schema", 8, "did you mean 'scheme'"),
        ("precision: null", "precision: GREADY", 9, "did you mean 'GREEDY'"),
        ("automatic_mixed_precision: null", "keep_float: [haed]", 9, "did you mean 'head'"),
    ],
)
def test_a_mistake_gets_its_line_before_any_work(job, flow, old, new, line, message):
    status, out, err = flow(SAMPLE.replace(old, new))
    assert (status, out) == (1, "")
    assert f"run.yaml:{line}: " in err and message in err
    assert "[1/2]" not in err and not (job / "out").exists()


def test_the_example_keeps_the_demo_models_accuracy(tmp_path):
    for folder in "examples", "tools/demo_data":
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("out"))
    assert main(["flow", str(tmp_path / "examples/run.yaml")]) == 0
    images, labels = demo.read_samples()
    before, after = (
        np.mean(reference(model, {"image": images})["logits"].argmax(1) == labels)
        for model in (demo.MODEL, tmp_path / "examples/out/model.onnx")
    )
    assert after >= before - 0.01


@pytest.mark.parametrize(
    ("flags", "table", "least_db"),
    [
        ("--calibration job/calibration.npz", "layers", 30),
        ("--calibration job/photos --resize 4 --std 1,1,1 --scheme w8-a16", "outputs", 30),
        ("--calibration job/calibration.npz --mixed-precision greedy", "outputs", 30),
        ("--scheme W8 --group-size 16", "weights", 40),
    ],
)
def test_the_quantize_command(job, capsys, flags, table, least_db):
    assert main(f"quantize job/model.onnx -o q.onnx --json {flags}".split()) == 0
    assert json.loads(capsys.readouterr().out, parse_constant=pytest.fail)[table]
    assert "DequantizeLinear" in op_types("q.onnx")
    assert snr_db("q.onnx") > least_db


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "--calibration"),
        ("--calibration job/nan.npz", "NaN"),
        ("--calibration job/calibration.npz --keep-float haed", "did you mean 'head'"),
        ("--scheme W4 --mean 0.5", "--mean does not apply"),
        ("--scheme W3", "choose from"),
        ("-o /dev/null/q.onnx", "/dev/null is not a writable folder"),
    ],
)
def test_the_quantize_command_refuses_bad_input(job, capsys, flags, message):
    assert main(f"quantize job/model.onnx -o q.onnx {flags}".split()) == 1
    assert message in capsys.readouterr().err
    assert not Path("q.onnx").exists()


def test_a_flow_reduces_the_range_and_scores_the_result(job, flow):
    np.savez(job / "calibration.npz", x=X, labels=np.arange(len(X)))
    assert flow(SAMPLE + "    reduce_range: true\n    metric: top-1\n")[0] == 0
    stored = map(onnx.numpy_helper.to_array, onnx.load(job / "out/model.onnx").graph.initializer)
    assert {np.abs(w).max() for w in stored if w.dtype == np.int8 and w.ndim > 1} == {64}
    scores = json.loads((job / "out/report.json").read_text())["steps"][-1]["scores"]
    assert [score["examples"] for score in scores] == [1, 8]
