"""The README's examples run as they stand."""

import re
import shlex
from pathlib import Path

import pytest
from npuc.tools import cli, opt

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.S | re.M)


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    for folder in "tools", "examples":
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)


def test_the_commands(capsys):
    for command in "".join(blocks("sh")).splitlines():
        program, *arguments = shlex.split(command)
        assert not {"npuc": cli.main, "npuc-opt": opt.main}[program](arguments)
    assert Path("firmware/model.o").exists()
    printed = capsys.readouterr().out
    assert "stack bytes" in printed
    assert "npu.conv %" in printed


def test_the_program():
    (code,), names = blocks("python"), {}
    exec(code, names)
    assert names["logits"].shape == (32, 10)
    assert len(set(names["logits"].argmax(axis=1))) > 5
