"""`optimize`, the whole-model comparison, and their commands."""

import json

import npuc
import numpy as np
import onnx
import pytest
from builder import Builder, assert_matches, reference
from npuc.api.compare import compare
from npuc.api.differences import difference
from npuc.dialects import nn
from npuc.rewrites.verify.verifier import Verdict, Verifier
from npuc.tools.cli import main


def network(shift=1.0):
    g = Builder()
    x = g.input(1, 2, 5, 5, declared=["N", 2, "H", "W"])
    y = g.batchnorm(g.Conv(x, g.normal(3, 2, 3, 3), name="conv"), 3)
    return g.model(g.Tanh(g.Sub(g.Relu(y), shift))), g.feeds


def test_optimize_remembers_the_opset_and_leaves_its_source():
    model, feeds = network()
    source = npuc.load(model)
    graph = npuc.optimize(source, opset=19)
    result = npuc.load(graph).to_onnx()
    assert graph.applied["fuse-conv-batchnorm"] == 1
    assert (result.opset_import[0].version, result.graph.node[0].name) == (19, "conv")
    assert_matches(reference(result, feeds), reference(model, feeds))
    assert len(source.to_onnx().graph.node) == len(model.graph.node)


def test_a_change_of_results_is_an_error(monkeypatch):
    monkeypatch.setattr(nn.BatchNorm, "compute", lambda self, x, *statistics: x)
    monkeypatch.setattr(Verifier, "check", lambda self, application: Verdict("unverified"))
    with pytest.raises(npuc.Error, match=r"changed the results.*fuse-conv-batchnorm"):
        npuc.optimize(network()[0])
    assert npuc.optimize(network()[0], verify=False).applied


def test_what_cannot_be_run_is_not_compared(caplog):
    g = Builder()
    npuc.optimize(g.unchecked_model(g.Mystery(g.input(2), domain="com.example")))
    assert "not compared" in caplog.text


def test_the_first_tensor_to_differ_is_named():
    found = compare(npuc.load(network()[0]), npuc.load(network(1.01)[0]))
    assert (found.verdict, found.tensor) == ("different", "Sub_3_out0")


@pytest.mark.parametrize(
    ("got", "want"),
    [
        ([np.nan], [1.0]),
        ([1e38], [np.inf]),
        ([10**12 + 1], [10**12]),
        ([[1]], [1]),
        ([2e-9], [0.0]),
    ],
)
def test_only_rounding_is_forgiven(got, want):
    assert difference(np.array(got), np.array(want))
    assert difference(np.array(got), np.array(got)) is None


def test_commands(tmp_path, capsys):
    a, b, out = (str(tmp_path / f"{name}.onnx") for name in ("a", "b", "out"))
    onnx.save(network()[0], a)
    onnx.save(network(2.0)[0], b)
    assert main(["optimize", a, "-o", out, "--json", "--shape", "x0=1x2x7x7"]) == 0
    rules = json.loads(capsys.readouterr().out)["rules"]
    assert {"rule": "fuse-conv-batchnorm", "applied": 1} in rules
    assert main(["verify", a, out]) == 0
    np.save(tmp_path / "x.npy", network()[1]["x0"])
    assert main(["verify", a, b, "--input", f"x0={tmp_path / 'x.npy'}"]) == 1
    assert "'Sub_3_out0'" in capsys.readouterr().out
    assert main(["verify", a, b, "--input", f"z={tmp_path / 'x.npy'}"]) == 1
    assert "not compared" in capsys.readouterr().out


def test_open_extents_grow_until_the_model_runs():
    g = Builder()
    x = g.input(1, 1, 100, declared=["N", 1, "T"])
    graph = npuc.load(g.model(g.Conv(x, g.normal(2, 1, 100))))
    assert compare(graph, graph).verdict == "same"


def test_a_branch_that_only_one_value_takes_is_compared():
    def choosing(gain):
        g = Builder()
        x, wide_band = g.input(3), g.Equal(g.input(value=8000), 16000)
        return npuc.load(g.model(g.Where(wide_band, g.Mul(x, gain), x)))

    assert compare(choosing(2.0), choosing(2.0)).verdict == "same"
    assert compare(choosing(2.0), choosing(3.0)).verdict == "different"


def test_optimize_compares_on_given_inputs(tmp_path, capsys):
    g = Builder()
    onnx.save(g.model(g.Reshape(g.input(7, declared=["N"]), [7, 1])), tmp_path / "in.onnx")
    np.save(tmp_path / "x.npy", g.feeds["x0"])
    command = ["optimize", str(tmp_path / "in.onnx"), "-o", str(tmp_path / "out.onnx")]
    assert main([*command, "--input", f"z={tmp_path / 'x.npy'}"]) == 1
    assert "no input 'z'" in capsys.readouterr().err
    assert main(command) == 0
    assert "not compared" in capsys.readouterr().out
    assert main([*command, "--input", f"x0={tmp_path / 'x.npy'}"]) == 0
    assert "not compared" not in capsys.readouterr().out


def test_a_tied_weight_is_not_copied():
    g = Builder()
    tied = g.constant(g.normal(64, 64))
    hidden = g.Gather(tied, g.input(value=[1, 2]))
    graph = npuc.optimize(g.model(g.Mul(g.MatMul(hidden, tied), 0.5)))
    assert [w.dims for w in graph.to_onnx().graph.initializer].count([64, 64]) == 1
