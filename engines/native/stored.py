"""A wholly native program in the cache. Loading one needs neither the model nor the compiler."""

from collections import Counter
from dataclasses import astuple

import numpy as np

from ...dialects.tensor import Tensor
from ...kernels.arrays import U8, dtype_named
from .. import cache
from ..executable import Executable
from ..fixed_runner import FixedRunner
from ..memory import Memory, Place
from ..plan import Step
from .jit import Library
from .stage import NativeStage, Tables


def store_program(key: str, runner: FixedRunner) -> None:
    """Does nothing if the interpreter runs any part of it."""
    executable, memory = runner.executable, runner.executable.memory
    if len(executable.stages) != 1 or not isinstance(stage := executable.stages[0], NativeStage):
        return
    header = {
        "sizes": (memory.arena_bytes, memory.private_bytes, memory.inputs),
        "outputs": [(type.dtype.name, type.shape) for type in memory.outputs],
        "plan": [astuple(step) for step in executable.plan],
        "threads": executable.threads,
        "checks": executable.checks,
        "applied": executable.applied,
        "wiring": (runner.inputs, runner.outputs),
    }
    code = np.frombuffer(stage.library.object_file, U8)
    cache.store(key, header, [code, *stage.tables, *memory.constants])


def fetch_program(key: str) -> FixedRunner | None:
    if (entry := cache.fetch(key)) is None:
        return None
    header, (code, phases, buffers, starts, *constants) = entry
    arena, private, inputs = header["sizes"]
    outputs = [Tensor(dtype_named(name), tuple(shape)) for name, shape in header["outputs"]]
    memory, threads = Memory(arena, private, inputs, outputs, constants), header["threads"]
    stage = NativeStage(Tables(phases, buffers, starts), Library(code.tobytes()), memory, threads)
    plan = [Step(op, tuple(nodes), *rest) for op, nodes, *rest in header["plan"]]
    checks = [(Place(*place), message) for place, message in header["checks"]]
    executable = Executable(memory, [stage], plan, threads, checks, Counter(header["applied"]))
    return FixedRunner(executable, *header["wiring"])
