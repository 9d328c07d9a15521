"""The code in the tutorials runs as it is printed."""

import re
import subprocess
import sys
from pathlib import Path

import npuc
import numpy as np
import pytest
from npuc.targets.files import parse_target
from npuc.tools.opt import main as npuc_opt

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", ["add-a-rule.md", "add-a-pass.md", "add-an-op.md", "plugins.md", "drop-in.md"]
)
def test_a_tutorial_prints_what_it_says(page, tmp_path):
    """In a process of its own, since defining an op registers it for good."""
    first, *_ = code = blocks(page, "python")
    (tmp_path / "my_rules.py").write_text(first)
    (tmp_path / "tutorial.py").write_text("\n".join(code))
    done = subprocess.run(
        [sys.executable, "tutorial.py"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert (done.stderr, done.stdout) == ("", "".join(blocks(page, "text")))


def test_tutorials_and_examples_import_only_what_is_public():
    pages = [*DOCS.glob("add-a*.md"), DOCS / "plugins.md", *DOCS.parent.glob("examples/**/*.py")]
    text = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    imported = set(re.findall(r"^\s*(?:from|import) (npuc\S*)", text, re.MULTILINE))
    assert imported == {"npuc", "npuc.plugin", "npuc.rules"}


def test_the_edited_schedule_runs(tmp_path):
    plan, edited = tmp_path / "plan.mlir", tmp_path / "edited.mlir"
    plan.write_text(*blocks("loop.md", "mlir"))
    assert npuc_opt([str(plan), "-p", "lower", "-o", str(edited)]) == 0
    assert "block = [4, 16], unroll = 2>" in edited.read_text()
    y = npuc.compile(edited).run({"x": np.ones((20, 8), np.float32)})["y"]
    np.testing.assert_array_equal(y, np.full((20, 64), 4, np.float32), strict=True)


def test_the_documented_miscompile_is_found(tmp_path, capsys):
    plugin, model = tmp_path / "wrong.py", DOCS.parent / "tools/demo_data/classifier.onnx"
    plugin.write_text(*blocks("debugging.md", "python"))
    flags = ["--load", str(plugin), "-p", "optimize-graph,lower", "--verify-each"]
    assert npuc_opt([str(model), *flags]) == 1
    assert "shift-pads changes the results" in capsys.readouterr().err


def test_the_documented_targets_load():
    files = [text for text in blocks("targets.md", "yaml") if not text.startswith("fuses:")]
    names = [parse_target(text).name for text in files]
    assert names == ["my-npu", "smaller-npu"]
