"""A wholly native program in the cache. Loading one needs neither the model nor the compiler."""

from collections import Counter
from dataclasses import astuple

import numpy as np

from ...kernels.arrays import U8, dtype_named
from .. import cache
from ..calculator import Calculator
from ..executable import Executable, Flag
from ..fixed_runner import FixedRunner
from ..memory import Memory
from ..plan import Step
from ..shapes import Guards, Shapes
from .jit import Library
from .stage import NativeStage, Tables


def store_program(key: str, runner: FixedRunner) -> None:
    """Does nothing if the interpreter runs any part of it."""
    executable = runner.executable
    if len(executable.stages) != 1 or not isinstance(stage := executable.stages[0], NativeStage):
        return
    memory, shapes = executable.memory, executable.shapes
    calculator, guards = shapes.calculator, shapes.guards
    header = {
        "calculator": (calculator.constants, calculator.symbols, calculator.instructions),
        "shapes": (shapes.sources, shapes.inputs, guards.culprits),
        "sizes": (memory.arena_ends, memory.private_ends, memory.inputs),
        "outputs": [(dtype.name, dims) for dtype, dims in memory.outputs],
        "steps": [astuple(step) for step in executable.steps],
        "tasks": stage.tasks,
        "threads": executable.threads,
        "flags": executable.flags,
        "applied": executable.applied,
        "wiring": (runner.inputs, runner.outputs),
    }
    code = np.frombuffer(stage.library.object_file, U8)
    checks = guards.offsets, guards.counts, guards.strides, guards.sizes
    cache.store(key, header, [code, *stage.tables, *checks, *memory.constants])


def fetch_program(key: str) -> FixedRunner | None:
    if (entry := cache.fetch(key)) is None:
        return None
    header, (code, phases, entries, offsets, counts, strides, sizes, *constants) = entry
    calculator = Calculator()
    calculator.constants, calculator.symbols, calculator.instructions = header["calculator"]
    sources, inputs, culprits = header["shapes"]
    shapes = Shapes(calculator, sources, inputs, Guards(offsets, counts, strides, sizes, culprits))
    outputs = [(dtype_named(name), dims) for name, dims in header["outputs"]]
    arena_ends, private_ends, input_count = header["sizes"]
    memory = Memory(arena_ends, private_ends, input_count, outputs, constants)
    threads = header["threads"]
    library = Library(code.tobytes())
    stage = NativeStage(Tables(phases, entries), library, header["tasks"], memory, threads)
    steps = [Step(op, tuple(nodes), *rest) for op, nodes, *rest in header["steps"]]
    flags = [Flag(*flag) for flag in header["flags"]]
    applied = Counter[str](header["applied"])
    executable = Executable(shapes, memory, [stage], steps, threads, flags, applied)
    return FixedRunner(executable, *header["wiring"])
