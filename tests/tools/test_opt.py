"""`npuc-opt` and the plugin keep a model's weights. The lit tests cover text and diagnostics."""

import io
from importlib.metadata import EntryPoint, entry_points

import npuc
import onnx
import pytest
from builder import Builder
from npuc.tools.opt import main
from npuc.tools.plugin import UNIVERSE
from xdsl.universe import XDSL_UNIVERSE
from xdsl.xdsl_opt_main import xDSLOptMain


@pytest.fixture
def model(tmp_path):
    g = Builder()
    onnx.save(g.model(g.MatMul(g.input(2, 64), g.normal(64, 64))), tmp_path / "m.onnx")
    return str(tmp_path / "m.onnx")


def test_weights_pass_through_a_pipe_into_a_file(model, tmp_path, capsys, monkeypatch):
    assert main([model]) == 0
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(capsys.readouterr().out.encode())))
    assert main(["-p", "cse", "-o", str(tmp_path / "m.mlir")]) == 0
    assert npuc.load(tmp_path / "m.mlir").module.is_structurally_equivalent(npuc.load(model).module)


def test_failure_leaves_the_output_alone(tmp_path):
    (tmp_path / "in.mlir").write_text("nonsense")
    (tmp_path / "out.mlir").write_text("earlier")
    assert main([str(tmp_path / "in.mlir"), "-o", str(tmp_path / "out.mlir")]) == 1
    assert (tmp_path / "out.mlir").read_text() == "earlier"


def test_no_name_clashes_with_xdsl():
    assert not UNIVERSE.all_passes.keys() & XDSL_UNIVERSE.all_passes.keys()
    assert not UNIVERSE.all_dialects.keys() & XDSL_UNIVERSE.all_dialects.keys()


def test_stock_driver_reads_models_and_sidecars(model, tmp_path, capsys, monkeypatch):
    # A checkout that is only on the path has no entry points of its own.
    ours = EntryPoint("npuc", "npuc.tools.plugin:UNIVERSE", "xdsl.universe")
    plugins = [*entry_points(group=ours.group), ours]
    monkeypatch.setattr("importlib.metadata.entry_points", lambda group: plugins)
    npuc.load(model).save(tmp_path / "m.mlir")
    for path in (model, str(tmp_path / "m.mlir")):
        xDSLOptMain(args=[path]).run()
        assert "nn.matmul" in capsys.readouterr().out
