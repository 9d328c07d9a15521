"""How many instructions a model's AArch64 build executes, counted under QEMU."""

import os
import subprocess
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from npuc.kernels.arrays import Array
from npuc.tools.cli import main


def count_instructions(
    model: onnx.ModelProto, feeds: Mapping[str, Array], *flags: str, emulated: str = "max"
) -> int:
    """For one run of what `npuc build` makes with `flags`, on QEMU's CPU `emulated`.

    Only the code of `model.o` counts: not the C library, nor the reading of files.
    """
    with TemporaryDirectory() as name:
        folder = Path(name)
        program = _linked(model, folder, flags)
        inputs = [folder / f"input{number}" for number in range(len(feeds))]
        for path, array in zip(inputs, feeds.values(), strict=True):
            path.write_bytes(array.tobytes())
        outputs = [folder / f"output{number}" for number in range(len(model.graph.output))]
        qemu = os.environ.get("NPUC_QEMU", "qemu-aarch64")
        tracing = "-d", "in_asm,exec,nochain", "-dfilter", _model_code(folder), "-D", folder / "log"
        files = folder / "out/weights.bin", *inputs, *outputs
        subprocess.run([qemu, "-cpu", emulated, *tracing, program, *files], check=True)
        with (folder / "log").open() as log:
            return executed(log)


def _linked(model: onnx.ModelProto, folder: Path, flags: Iterable[str]) -> Path:
    source, out, program = folder / "model.onnx", folder / "out", folder / "program"
    onnx.save(model, source)
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()) as complaints:
        if main(["build", str(source), "-o", str(out), *flags]):
            raise RuntimeError(complaints.getvalue())
    link = out / "main.c", out / "model.o", "-lm", "-static", f"-Wl,-Map={folder / 'map'}"
    subprocess.run(["aarch64-linux-gnu-gcc", *link, "-o", program], check=True)
    return program


def _model_code(folder: Path) -> str:
    """Where the linker put the code of `model.o`, as QEMU spells a range."""
    lines = map(str.split, (folder / "map").read_text().splitlines())
    _, start, size, _ = next(
        words for words in lines if words[:1] == [".text"] and words[-1].endswith("model.o")
    )
    return f"{start}+{size}"


def executed(log: Iterable[str]) -> int:
    """QEMU lists a block's instructions when it translates it, and names it each time it runs."""
    lengths = Counter[str]()
    runs = Counter[str]()
    translated = 0
    for line in log:
        if line.startswith("0x"):
            translated += 1
        elif line.startswith("OBJD-T:"):  # Without a disassembler: eight digits an instruction.
            translated += len(line.split()[1]) // 8
        elif line.startswith("Trace"):
            block = line.split()[2]
            lengths[block] += translated
            runs[block] += 1
            translated = 0
    return sum(lengths[block] * count for block, count in runs.items())
