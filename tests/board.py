"""Build a model for a Cortex-M, and run it under QEMU through the build's own `run.sh`."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
from deployment import build, output_of, tool

PROBE = Path(__file__).with_name("data") / "probe.c"


def arm_tool(name):
    return tool(f"arm-none-eabi-{name}", "gcc-arm-none-eabi")


class Board:
    def __init__(self, model, folder, cpu, *flags, target="cortex-m"):
        self.folder, self.out = folder, folder / "out"
        arm_tool("gcc")
        tool("qemu-system-arm", "qemu-system-arm")
        assert build(model, folder, "--target", target, "--cpu", cpu, *flags) == 0

    def execute(self, arrays, outputs):
        inputs = [self.folder / f"input{i}" for i in range(len(arrays))]
        for path, array in zip(inputs, arrays, strict=True):
            path.write_bytes(array.tobytes())
        results = [self.folder / f"output{i}" for i in range(outputs)]
        command = ["sh", self.out / "run.sh", *inputs, *results]
        return subprocess.run(command, text=True, capture_output=True)

    def output(self, number, dtype):
        return np.fromfile(self.folder / f"output{number}", dtype)

    def probe(self, feeds, like):
        """Outputs with the names and types of `like`, and the stack as measured and as stated."""
        renaming = "--redefine-sym", "model_run=probed_run"
        output_of(arm_tool("objcopy"), *renaming, self.out / "model.o")
        shutil.copy(PROBE, self.out)
        done = self.execute(list(feeds.values()), len(like))
        assert (done.returncode, done.stderr) == (0, "")
        is_intact, measured, stated = map(int, done.stdout.split())
        assert is_intact, "it wrote beside the arena or an output"
        got = {
            name: self.output(number, array.dtype).reshape(array.shape)
            for number, (name, array) in enumerate(like.items())
        }
        return got, measured, stated
