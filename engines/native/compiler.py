"""Steps to native stages."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from ...dialects import loop
from ...dialects.tensor_types import Value
from ...kernels.arrays import F16, F64
from ..memory import Memory, Place
from .codegen import generate
from .host import Cpu, host_cpu
from .jit import Library, cached_object
from .phases import Task, phases_of
from .stage import NativeStage, Tables

_MAX_GROUP = 1 << 15
"""The kernel for compressed weights keeps a group of activations on the stack."""


def obstacle(step: loop.Step, cpu: Cpu) -> str | None:
    """Why `step` has to run in the interpreter, if it does."""
    for op in step.walk():
        if isinstance(op, loop.Call):
            return f"{op.callee.name} has no tile form for these operands"
        if isinstance(op, loop.CompressedMatMul) and prod(op.layouts[1].shape[-2:]) > _MAX_GROUP:
            return f"its groups are longer than {_MAX_GROUP}"
        if isinstance(op, loop.TileOp):
            types = {instruction.dtype for instruction in op.formula.instructions}
            if F16 in types and cpu.is_x86 and not ("f16c" in cpu.features and F64 not in types):
                return "the CPU cannot convert this float16"
            if any(dtype.itemsize > 8 for dtype in types):
                return "its elements are wider than 64 bits"
    return None


def compile_steps(
    runs: Sequence[Sequence[loop.Step]], memory: Memory, places: Mapping[Value, Place], threads: int
) -> list[NativeStage]:
    """A stage for each run of steps."""
    if not runs:
        return []
    numbers: dict[Task, int] = {}
    tables = [_tabulate(run, places, numbers) for run in runs]
    library = Library(cached_object(generate(list(numbers), host_cpu()), host_cpu()))
    return [NativeStage(table, library, memory, threads) for table in tables]


def _tabulate(
    steps: Sequence[loop.Step], places: Mapping[Value, Place], numbers: dict[Task, int]
) -> Tables:
    rows: list[tuple[int, int, int, int]] = []
    buffers: list[Place] = []
    starts: list[int] = []
    total = needed = 0
    for step in steps:
        starts.append(len(rows))
        for phase in phases_of(step, places):
            needed = total if phase.waits else needed
            number = numbers.setdefault(phase.task, len(numbers))
            rows.append((number, phase.tasks, len(buffers), needed))
            buffers += phase.places
            total += phase.tasks
    phases = np.array([*rows, (0, 1, 0, total)], np.int64)
    return Tables(
        phases, np.array(buffers, np.int64).reshape(-1, 2), np.array([*starts, len(rows)])
    )
