"""Build a model with `npuc build`, link its example with gcc, and run it, under QEMU if need be."""

import platform
import shutil
import subprocess
import sys

import npuc
import numpy as np
import onnx
import pytest
from builder import assert_matches
from npuc.engines.native.cpus import FEATURES
from npuc.tools.cli import main

HOST = platform.machine()
QEMU_NAMES = {"generic": "cortex-a53", "neoverse-v1": "max"}
STRICT = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wl,--fatal-warnings"]


def architecture(cpu):
    return next((kind for kind, cpus in FEATURES.items() if cpu in cpus), HOST)


def tool(name, package):
    if sys.platform != "linux" or shutil.which(name) is None:
        pytest.skip(f"needs Linux and {name}, from the Debian package {package}")
    return name


def binutil(name, cpu):
    kind = architecture(cpu)
    if kind == HOST:
        return tool(name, "gcc")
    return tool(f"{kind}-linux-gnu-{name}", f"gcc-{kind.replace('_', '-')}-linux-gnu")


def output_of(*command):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def build(model, folder, *flags):
    """The command's exit status. The build is in `folder / "out"`."""
    if isinstance(model, onnx.ModelProto):
        onnx.save(model, folder / "model.onnx")
        model = folder / "model.onnx"
    return main(["build", str(model), "-o", str(folder / "out"), *flags])


class Deployed:
    def __init__(self, model, folder, cpu, *flags):
        self.folder, self.cpu, self.out = folder, cpu, folder / "out"
        gcc, kind = binutil("gcc", cpu), architecture(cpu)
        self.command = [folder / "program"]
        if kind != HOST:  # As that very CPU, so that an instruction which it lacks is fatal.
            emulated = QEMU_NAMES.get(cpu, cpu) if kind == "aarch64" else "max"
            self.command[:0] = [tool(f"qemu-{kind}", "qemu-user"), "-cpu", emulated]
        assert build(model, folder, "--cpu", cpu, *flags) == 0
        sources, static = (self.out / "main.c", self.out / "model.o"), ["-static"] * (kind != HOST)
        output_of(gcc, *STRICT, *static, *sources, "-lm", "-o", folder / "program")

    def execute(self, feeds, outputs):
        inputs = [self.folder / f"input{i}" for i in range(len(feeds))]
        for path, array in zip(inputs, feeds.values(), strict=True):
            path.write_bytes(array.tobytes())
        results = [self.folder / f"output{i}" for i in range(outputs)]
        command = [*self.command, self.out / "weights.bin", *inputs, *results]
        return subprocess.run(command, text=True, capture_output=True)

    def assert_gives(self, feeds, want, **tolerances):
        done = self.execute(feeds, len(want))
        assert (done.returncode, done.stderr) == (0, "")
        got = {
            name: np.fromfile(self.folder / f"output{i}", array.dtype).reshape(array.shape)
            for i, (name, array) in enumerate(want.items())
        }
        assert_matches(got, want, **tolerances)

    def assembly(self):
        return output_of(binutil("objdump", self.cpu), "-d", self.out / "model.o")


def check(g, outputs, folder, cpu):
    """Compare the built program with the interpreter."""
    model = g.model(*outputs)
    deployed = Deployed(model, folder, cpu)
    deployed.assert_gives(g.feeds, npuc.compile(model, engine="numpy").run(g.feeds))
    return deployed
