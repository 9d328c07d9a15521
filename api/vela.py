"""The figures of Arm's Vela compiler for an NPU region, which take the place of our estimates."""

import csv
import os
import re
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from xdsl.ir import Operation

from ..errors import Error
from ..formats.tosa.flatbuffer import serialize
from ..formats.tosa.schema import Operator, Tensor
from ..lowering.cost_model.jobs import CONVOLUTIONS
from ..lowering.cost_model.npu_costs import Cost, TosaGraph
from ..lowering.partition import NpuRegion
from ..targets.target import Target

_ARMS_CONFIG = "Arm/vela.ini"
"""Vela looks for this name among the files that it comes with."""
_FARTHEST = 32
"""How many operators to look through for the one that a row of the results stands for."""
_PARTS = {
    "NPU": "computation",
    "SRAM AC": "SRAM",
    "DRAM AC": "external memory",
    "OnFlash AC": "external memory",
    "OffFlash AC": "external memory",
}


@dataclass(frozen=True)
class Compiled:
    """One region."""

    costs: dict[Operation, Cost]
    flash_bytes: int
    sram_bytes: int
    external_bytes: int
    """Of activations."""
    clock_mhz: float


@dataclass(frozen=True)
class Vela:
    program: str
    accelerator: str
    config: str
    system: str
    memory_mode: str
    sram_bytes: int | None
    """What it is to aim for; None leaves that to the memory mode."""

    @classmethod
    def for_target(
        cls,
        target: Target,
        config: Path | None = None,
        system: str | None = None,
        memory_mode: str | None = None,
    ) -> "Vela":
        """The target's `hardware` gives what is left out."""
        hardware = target.hardware
        if not (hardware and hardware.vela_family and target.export == "tosa"):
            raise Error(
                f"Vela compiles for an Ethos-U, and the target {target.name} is none; "
                "use ethos-u55, ethos-u85 or a target that extends one of them"
            )
        folders = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
        if (program := shutil.which("vela", path=folders)) is None:
            raise Error("there is no `vela` on the PATH; `pip install ethos-u-vela` installs it")
        if config is not None and not config.is_file():
            raise Error(f"cannot read {config}: there is no such file")
        return cls(
            program=os.path.abspath(program),
            accelerator=f"{hardware.vela_family}-{hardware.macs_per_cycle}",
            config=str(config.resolve()) if config else _ARMS_CONFIG,
            system=system or hardware.vela_system,
            memory_mode=memory_mode or hardware.vela_memory_mode,
            sram_bytes=None if memory_mode else hardware.sram_bytes,
        )

    def __str__(self) -> str:
        return f"Vela for {self.accelerator}, {self.system}, {self.memory_mode}"

    def compile(self, region: NpuRegion) -> Compiled:
        graph = TosaGraph.of(region)
        with TemporaryDirectory() as name:
            folder = Path(name)
            content = serialize(graph.operators, graph.inputs, graph.outputs)
            (folder / "region.tosa").write_bytes(content)
            self._run(folder)
            try:
                return _read_results(folder, graph, region)
            except (OSError, KeyError, ValueError) as error:
                raise Error(
                    f"cannot read the results of {self.program} ({error}); npuc knows Vela 5"
                ) from error

    def _run(self, folder: Path) -> None:
        options = {
            "accelerator-config": self.accelerator,
            "config": self.config,
            "system-config": self.system,
            "memory-mode": self.memory_mode,
            "arena-cache-size": self.sram_bytes,
            "output-format": "raw",
            "output-dir": ".",
        }
        flags = [f"--{name}={value}" for name, value in options.items() if value]
        command = [self.program, "region.tosa", "--verbose-performance", *flags]
        try:
            done = subprocess.run(
                command, cwd=folder, capture_output=True, text=True, errors="replace", check=False
            )
        except OSError as error:
            raise Error(f"cannot run {self.program}: {error.strerror}") from error
        if done.returncode:
            said = f"{done.stdout}\n{done.stderr}".strip().splitlines() or ["it gave no reason"]
            raise Error(f"{self} failed: {said[-1]}")


def _read_results(folder: Path, graph: TosaGraph, region: NpuRegion) -> Compiled:
    (summary,) = _rows(folder, "*_summary_*.csv")
    with np.load(folder / "region_vela.npz") as raw:
        flash = raw["cmd_data"].nbytes + raw["weight_data"].nbytes
        arena = int(raw["scratch_size"])
    costs = _costs(_rows(folder, "*_per-layer.csv"), graph)
    return Compiled(
        costs={op: costs.get(op, Cost()) for op in region.ops},
        flash_bytes=flash,
        sram_bytes=round(float(summary["sram_memory_used"]) * 1024),
        external_bytes=0 if summary["feature_map_storage_area"] == "SRAM" else arena,
        clock_mhz=float(summary["core_clock"]) / 1e6,
    )


def _rows(folder: Path, pattern: str) -> list[dict[str, str]]:
    (path,) = folder.glob(pattern)
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def _costs(rows: list[dict[str, str]], graph: TosaGraph) -> dict[Operation | None, Cost]:
    """A row is named after a tensor, or else it leads up to the next row's."""
    makers = {operator.output: operator for operator in graph.operators}
    waits = defaultdict[Operation | None, Counter[str]](Counter)
    positions = {operator: position for position, operator in enumerate(graph.operators)}
    claimed: set[Operator] = set()
    named = graph.operators[-1]
    for row in reversed(rows):
        if found := re.match(r".*:(\d+)", row["Name"]):
            named = graph.operators[int(found[1])]
        elif (found := re.match(r"output\d+", row["Name"])) and found[0] in graph.outputs:
            named = makers[graph.outputs[found[0]]]
        alike = _sources(named, row["Original Operator"], makers)
        alike.sort(key=positions.__getitem__, reverse=True)
        source = next((one for one in alike if one not in claimed), alike[0])
        claimed.add(source)
        busiest = max(_PARTS, key=lambda part: float(row[part]))
        waits[source.origin][_PARTS[busiest]] += round(float(row["Op Cycles"]))
    return {layer: Cost.of(parts) for layer, parts in waits.items()}


def _sources(named: Operator, kind: str, makers: dict[Tensor, Operator]) -> list[Operator]:
    """The nearest operators of this kind, since a job is named after the last that it takes in."""
    reached, alike = [named], list[Operator]()
    for operator in reached:  # Grows as it goes.
        if operator.op.name.replace("_", "").startswith(kind.upper()):
            alike.append(operator)
        elif operator.op not in CONVOLUTIONS and len(reached) < _FARTHEST:
            reached += (makers[x] for x in operator.inputs if x in makers and x.data is None)
    return alike or [named]
