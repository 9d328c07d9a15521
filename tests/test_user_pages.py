"""The opening examples of the user's pages run on the demo's classifier, as they are printed."""

import ast
import shutil

import numpy as np
import pytest
from pages import DOCS
from test_tutorials import blocks


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    shutil.copytree(DOCS.parent / "tools/demo_data", tmp_path / "tools/demo_data")
    (tmp_path / "examples").mkdir()
    shutil.copy(DOCS.parent / "examples/calibration.npz", tmp_path / "examples")
    shutil.copy(tmp_path / "tools/demo_data/classifier.onnx", tmp_path / "model.onnx")
    monkeypatch.chdir(tmp_path)


def run_first_example(page):
    exec(blocks(page, "python")[0], {})


def test_the_quantized_model_runs_in_integers(capsys):
    run_first_example("quantizer.md")
    assert ast.literal_eval(capsys.readouterr().out)["logits"] > 28
    run_first_example("quantized-models.md")
    assert "npu.conv int8 None" in capsys.readouterr().out


def test_the_optimizer_fires_the_rules_that_its_page_names(capsys):
    run_first_example("optimizer.md")
    applied = capsys.readouterr().out.strip()
    assert f"`{applied}`" in (DOCS / "optimizer.md").read_text(encoding="utf-8")


def test_a_calibration_sample_is_classified(capsys):
    run_first_example("calibration.md")
    np.save("image.npy", np.load("calibration.npz")["image"][:1])
    exec("\n".join(blocks("running.md", "python")), {})
    label = np.load("tools/demo_data/samples.npz")["labels"][:1]
    assert capsys.readouterr().out.startswith(f"{label}\nnpu.conv igemm native None\n")
