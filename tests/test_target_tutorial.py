"""docs/add-a-target.md runs as it is printed."""

from pathlib import Path

from test_tutorials import blocks


def test_the_tutorial_prints_what_it_says(tmp_path, monkeypatch, capsys):
    (target,), (code,), (printed,) = (
        blocks("add-a-target.md", language) for language in ("yaml", "python", "text")
    )
    monkeypatch.chdir(tmp_path)
    Path("tiny-npu.yaml").write_text(target)
    exec(code, {})
    assert capsys.readouterr().out == printed
