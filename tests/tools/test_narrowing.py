"""`--shape` and `--output-tensor`, in each command that takes a model."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from npuc.tools import opt
from npuc.tools.cli import main

MODEL = """<ir_version: 8, opset_import: ["": 17]>
    g (float[batch, length, 2] x, float[2] unused) => (int64[?, ?] y)
    <float[2, 2] w = {1, 2, 3, 4}, float[2] bias = {5, 6}> {
        hidden = MatMul(x, w)
        biased = Sum(hidden, unused, bias)
        y = NonZero(biased)
    }"""
X = np.arange(6, dtype=np.float32).reshape(1, 3, 2)
CUT = "--output-tensor hidden"


@pytest.fixture
def npuc(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.parser.parse_model(MODEL), "m.onnx")
    np.save("x.npy", X)

    def run(line, status=0):
        assert main([*line.split(), "--json"]) == status, capsys.readouterr().err
        out, err = capsys.readouterr()
        return err if status else json.loads(out)

    return run


def interface(path):
    graph = onnx.load(path).graph
    return {
        value.name: [dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim]
        for value in (*graph.input, *graph.output)
    }


def test_run_gives_an_inner_tensor(npuc):
    npuc(f"run m.onnx {CUT} --shape unused=2 --input x=x.npy -o out.npz")
    np.testing.assert_equal(dict(np.load("out.npz")), {"hidden": X @ [[1, 2], [3, 4]]})


@pytest.mark.parametrize(
    "command",
    [
        "optimize m.onnx --shape x=1x?x?",
        "optimize m.onnx --shape batch=1",
        "quantize m.onnx --shape batch=1 --calibration x.npy",
    ],
)
def test_a_written_model_is_cut_and_partly_fixed(npuc, command):
    tables = npuc(f"{command} {CUT} -o out.onnx")
    assert interface("out.onnx") == {"x": [1, "length", 2], "hidden": [1, "length", 2]}
    assert [row["before"] for row in tables["size"][:2]] == [3, 6]  # Those of the whole file.


@pytest.mark.parametrize("shapes", ["{x: [1, null, 2]}", '{x: "1x?x2"}', "{batch: 1}"])
def test_a_flow_is_cut_and_partly_fixed(npuc, shapes):
    keys = f"model: m.onnx\nsteps: [graph_optimize]\ninput_shapes: {shapes}\n"
    Path("run.yaml").write_text(f"{keys}output_tensors: [hidden]")
    npuc("flow run.yaml")
    assert interface("out/model.onnx") == {"x": [1, "length", 2], "hidden": [1, "length", 2]}
    Path("run.yaml").write_text(f"{keys}output_tensors: [hiden]")
    assert "run.yaml:4: output_tensors: the model has no tensor" in npuc("flow run.yaml", 1)


def test_verify_cuts_both_models(npuc):
    tail = "zeros = Sub(biased, biased) y = NonZero(zeros)"
    onnx.save(onnx.parser.parse_model(MODEL.replace("y = NonZero(biased)", tail)), "b.onnx")
    assert npuc(f"verify m.onnx b.onnx {CUT}")["comparison"][0]["verdict"] == "same"
    assert "differ" in npuc("verify m.onnx b.onnx", 1)


@pytest.mark.parametrize("command", ["build m.onnx -o built", "report m.onnx"])
def test_a_cut_leaves_out_what_cannot_be_built(npuc, command):
    assert "depend on data" in npuc(f"{command} --shape x=1x3x2", 1)
    npuc(f"{command} --shape batch=1 --shape length=3 {CUT}")


@pytest.mark.parametrize("command", ["run m.onnx", "bench m.onnx", "optimize m.onnx -o out.onnx"])
def test_an_unknown_tensor_is_blamed_on_the_flag(npuc, command):
    message = npuc(f"{command} --output-tensor hiden", 1)
    assert "--output-tensor: the model has no tensor 'hiden'; did you mean 'hidden'?" in message


def test_opt_cuts_before_its_passes(npuc, capsys):
    assert opt.main(["m.onnx", "--shape", "x=?x3x2", *CUT.split()]) == 0
    text = capsys.readouterr().out
    assert "tensor<?x3x2xf32" in text and "nn.matmul" in text and "unused" not in text
