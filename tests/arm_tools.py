"""Arm's judges: the Vela compiler, and TOSA's reference model.

They pin an old NumPy, so they live in an environment of their own. `make test-models` installs it
and names its `bin` folder in $NPUC_ARM_TOOLS.
"""

import csv
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

ACCELERATORS = {"ethos-u55": "ethos-u55-128", "ethos-u85": "ethos-u85-256"}


class VelaReport(NamedTuple):
    summary: dict[str, str]
    layers: list[dict[str, str]]

    @property
    def cycles(self):
        return float(self.summary["cycles_total"])


def run(tool, *arguments, folder):
    program = Path(os.environ.get("NPUC_ARM_TOOLS", "")) / tool
    done = subprocess.run(
        [program, *map(str, arguments)], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, f"{tool} failed:\n{done.stdout[-2000:]}{done.stderr[:2000]}"
    return done.stdout + done.stderr


def _rows(folder, pattern):
    (path,) = folder.glob(pattern)
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def vela(file, accelerator):
    """Compile a `.tosa` file for the default system. The output goes to a folder beside it."""
    output = file.parent / f"{file.stem}-{accelerator}"
    options = ["--accelerator-config", accelerator, "--output-format", "raw"]
    options += ["--verbose-performance", "--output-dir", output.name]
    try:
        run("vela", file.name, *options, folder=file.parent)
    except AssertionError as error:
        if "Failed to allocate tensors" not in str(error):
            raise
        # Vela's own plan can overshoot the U85's cache. docs/devices.md gives this way out.
        run("vela", file.name, *options, "--arena-cache-size", 380_000, folder=file.parent)
    return VelaReport(_rows(output, "*_summary_*.csv")[0], _rows(output, "*_per-layer.csv"))


def vela_on_build(folder, target):
    """A report for each region that `npuc build` wrote to `folder`."""
    return [vela(file, ACCELERATORS[target]) for file in sorted(folder.glob("*.tosa"))]


def reference_model(file, inputs, outputs):
    """Run a `.tosa` file on arrays by name. `outputs` gives the dtype of each result by name."""
    for name, array in inputs.items():
        # TOSA's integers have no sign of their own.
        signed = array.view(np.int8) if array.dtype == np.uint8 else array
        np.save(file.parent / name, np.ascontiguousarray(signed))
    arguments = ["--tosa_file", file.name, "--tosa_level", "EIGHTK"]
    for side, names in (("ifm", inputs), ("ofm", outputs)):
        arguments += [f"--{side}_name", ",".join(names)]
        arguments += [f"--{side}_file", ",".join(f"{name}.npy" for name in names)]
    run("tosa_reference_model", *arguments, folder=file.parent)
    return {name: np.load(file.parent / f"{name}.npy").astype(to) for name, to in outputs.items()}
