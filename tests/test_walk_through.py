"""The commands of docs/walk-through.md write what its listings show."""

import re
import shlex
from pathlib import Path

import npuc
import numpy as np
from npuc.tools.opt import main as npuc_opt

PAGE = (Path(__file__).parents[1] / "docs" / "walk-through.md").read_text(encoding="utf-8")


def lines(text, language):
    """Without what LLVM is free to choose: the operands of instructions, and values' numbers."""
    if language == "asm":
        text = re.sub(r"^([ \t]+\w+).*", r"\1", text, flags=re.M)
    return [line.strip() for line in re.sub(r'%"\.\d+"', "%", text).splitlines()]


def pattern(listing):
    """`...` stands for any lines if it is alone, and otherwise for a part of its line."""
    return "".join(
        r"(?:.*\n)*?" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + "\n"
        for line in listing
    )


def test_the_listings_are_real(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.S)[1], {})
    stages = re.findall(r"```sh\nnpuc-opt ([^\n]*)\n```\n\n```(\w+)\n(.*?)```", PAGE, re.S)
    assert len(stages) == PAGE.count("\nnpuc-opt ") > 0
    for command, language, listing in stages:
        arguments = shlex.split(command)
        assert npuc_opt(arguments) == 0
        written = "\n".join(lines(Path(arguments[-1]).read_text(encoding="utf-8"), language))
        assert re.search(pattern(lines(listing, language)), written), f"{command}\n{written}"

    y = npuc.compile("tiled.mlir").run({"x": np.full((1, 4, 50, 50), 0.25, np.float32)})["y"]
    normed = 36 * 0.25 * 0.375 - 1
    np.testing.assert_allclose(y, normed / (1 + np.exp(-normed)), rtol=1e-6)
