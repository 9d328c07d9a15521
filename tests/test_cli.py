"""The `npuc` command, as a user types it."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnx.parser
import pytest
from builder import reference
from npuc.tools.array_files import write_arrays
from npuc.tools.cli import main
from npuc.tools.commands import demo
from npuc.tools.output import Table

RELU = """<ir_version: 8, opset_import: ["": 17]>
    g (float[N,3] x) => (float[N,3] file) { [relu] file = Relu(x) }"""
X = np.array([[-1, 2, 4], [0, -5, 6]], np.float32)


@pytest.fixture
def npuc(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder of its own, giving (status, stdout, stderr)."""
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.parser.parse_model(RELU), "relu.onnx")
    Path("demo.onnx").write_bytes(demo.MODEL.read_bytes())
    np.save("x.npy", X)
    np.savez("feeds.npz", x=X)

    def run(line):
        try:
            status = main(line.split())
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


def report(npuc, line):
    status, out, err = npuc(f"{line} --json")
    assert status == 0, err
    return json.loads(out, parse_constant=pytest.fail)


def test_demo_shows_rules_kernels_and_accuracy(npuc):
    tables = report(npuc, "demo --threads 1")
    assert {"rule": "fuse-conv-batchnorm", "count": 6} in tables["rules"]
    assert {"depthwise", "igemm", "gemm"} <= {step["route"] for step in tables["steps"]}

    images, labels = demo.read_samples()
    logits = reference(demo.MODEL, {"image": images})["logits"]
    expected = np.mean(logits.argmax(1) == labels)
    assert expected >= 0.88
    accuracies = {(row["precision"], row["engine"]): row["accuracy"] for row in tables["results"]}
    assert accuracies.pop(("int8", "native")) >= expected - 0.01
    assert accuracies == {("float32", "native"): expected, ("float32", "numpy"): expected}


def test_the_demo_model_is_small_and_leaves_work_for_the_compiler():
    assert demo.MODEL.stat().st_size < 500_000
    ops = {node.op_type for node in onnx.load(demo.MODEL).graph.node}
    assert {"Conv", "BatchNormalization", "Sigmoid", "Mul", "MatMul", "Add"} <= ops


@pytest.mark.parametrize(("engine", "file"), [("native", "x.npy"), ("numpy", "feeds.npz")])
def test_run_saves_and_summarizes_the_outputs(npuc, engine, file):
    tables = report(npuc, f"run relu.onnx --input x={file} --engine {engine} -o out.npz")
    assert tables["outputs"] == [
        {"name": "file", "type": "float32", "shape": [2, 3], "min": 0, "mean": 2, "max": 6}
    ]
    with np.load("out.npz") as saved:
        np.testing.assert_array_equal(saved["file"], np.maximum(X, 0), strict=True)


def test_run_makes_up_the_same_inputs_each_time(npuc):
    status, out, err = first = npuc("run relu.onnx --shape x=5x3")
    assert status == 0
    assert "5x3" in out
    assert "input 'x': random float32[5, 3]" in err
    assert npuc("run relu.onnx --shape x=5x3") == first


def test_json_stays_valid_with_nan(npuc):
    np.save("nan.npy", X * np.nan)
    assert report(npuc, "run relu.onnx --input x=nan.npy")["outputs"][0]["max"] == "nan"


def test_bench_lists_the_steps_that_the_options_chose(npuc):
    tables = report(npuc, "bench demo.onnx --engine numpy --threads 1 --disable depthwise")
    assert {step["engine"] for step in tables["steps"]} == {"numpy"}
    assert "depthwise" not in {step["route"] for step in tables["steps"]}
    assert any("block/depthwise/conv" in step["nodes"] for step in tables["steps"])
    assert sum(step["share"] for step in tables["steps"]) == pytest.approx(1)
    assert tables["latency"][0]["runs"] >= 5


@pytest.mark.parametrize(
    ("arguments", "status", "mention"),
    [
        ("missing.onnx", 1, "missing.onnx"),
        ("relu.onnx --input x=missing.npy", 1, "cannot read missing.npy"),
        ("relu.onnx --input x=relu.onnx", 1, "relu.onnx is not a complete .npy"),
        ("relu.onnx --input x=cut.npy", 1, "cut.npy is not a complete .npy"),
        ("relu.onnx --input x=objects.npy", 1, "objects.npy is not a complete .npy"),
        ("relu.onnx --input x=doubles.npy", 1, "float64"),
        ("relu.onnx --input y=feeds.npz", 1, "no array named 'y'"),
        ("relu.onnx --input typo=x.npy", 1, "typo"),
        ("relu.onnx --input x=x.npy --input x=x.npy", 1, "--input is given twice"),
        ("relu.onnx --input x=x.npy --shape x=7x3", 1, "'x'"),
        ("relu.onnx --shape typo=1x3", 1, "typo"),
        ("relu.onnx --shape x=1x4", 1, "'x'"),
        ("relu.onnx --disable typo", 1, "typo"),
        ("relu.onnx --target typo", 1, "typo"),
        ("relu.onnx -o /dev/null/out.npz", 1, "/dev/null/out.npz"),
        ("relu.onnx --input x.npy", 2, "expected NAME=FILE"),
        ("relu.onnx --shape x=1,3", 2, "expected NAME=1x3x224x224"),
        ("relu.onnx --threads 0", 2, "--threads"),
        ("relu.onnx --engine gpu", 2, "--engine"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(npuc, arguments, status, mention):
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-4])
    np.save("objects.npy", np.array([None]))
    np.save("doubles.npy", X.astype(np.float64))
    before = set(Path().iterdir())
    actual, out, err = npuc(f"run -o out.npz {arguments}")
    assert (actual, out) == (status, "")
    assert mention in err.partition("npuc run: error: ")[2]
    assert set(Path().iterdir()) == before


def test_types_that_npz_lacks_are_widened(tmp_path):
    narrow = {"f": X.astype(ml_dtypes.bfloat16), "i": X.astype(ml_dtypes.int4)}
    write_arrays(tmp_path / "out.npz", narrow)
    with np.load(tmp_path / "out.npz") as saved:
        np.testing.assert_array_equal(saved["f"], X, strict=True)
        np.testing.assert_array_equal(saved["i"], X.astype(np.int8), strict=True)


def test_a_table_aligns_numbers_escapes_names_and_drops_empty_columns():
    rows = [
        {"nodes": ("a", "b\n"), "median_ms": 1.5, "reason": None},
        {"nodes": ("c",), "median_ms": 20.0, "reason": None},
    ]
    assert str(Table("steps", "Steps", rows, {"median_ms": ".2f"})).splitlines() == [
        "Steps",
        "  nodes     median ms",
        "  a, 'b\\n'       1.50",
        "  c             20.00",
    ]
