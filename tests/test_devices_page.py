"""The commands of docs/devices.md work as they are written."""

import re
import shlex

import arm_tools
import numpy as np
import pytest
from builder import Builder
from npuc.tools.cli import main
from pages import DOCS

PAGE = (DOCS / "devices.md").read_text(encoding="utf-8")


def commands(program):
    return [shlex.split(line) for line in re.findall(rf"^{program} (.*)", PAGE, re.M)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """With all that the page's `npuc` commands write."""
    monkeypatch.chdir(tmp_path)
    g = Builder()
    y = g.Relu(g.Conv(g.input(1, 3, 6, 6, name="input"), g.normal(4, 3, 3, 3)))
    model = g.model(g.Gemm(g.Flatten(y), g.normal(64, 5)))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    np.savez("samples.npz", input=g.normal(4, 3, 6, 6))
    for arguments in commands("npuc"):
        assert not main(arguments)
    return tmp_path


def test_each_device_gets_an_integer_file(folder):
    for name in ("deploy", "u55", "u85", "neutron"):
        methods = re.findall(r"resolver.Add(\w+)", (folder / name / "model_ops.h").read_text())
        assert methods == ["Conv2D", "FullyConnected", "Reshape"]


@pytest.mark.models
def test_vela_leaves_nothing_on_the_cpu(folder):
    for arguments in commands("vela"):
        log = arm_tools.run("vela", *arguments, folder=folder)
        assert "CPU operators = 0" in log and "Warning" not in log


@pytest.mark.models
def test_the_pytorch_example_builds(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.S)[1], {})
    for arguments in commands("npuc")[:2]:
        assert not main([word.replace("model.onnx", "model.pt2") for word in arguments])
    assert (tmp_path / "deploy/model.tflite").exists()
