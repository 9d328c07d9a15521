"""A wholly native program in the cache. Loading one needs neither the model nor the compiler."""

from collections import Counter
from dataclasses import astuple

import numpy as np

from ...kernels.arrays import U8, dtype_named
from .. import cache
from ..calculator import Calculator
from ..executable import Executable, Flag
from ..legs import Body, Expectation, Generality, Junction, Leg, Return
from ..memory import Memory
from ..plan import Step
from ..runner import Runner
from ..shapes import Guards, Shapes
from .jit import Library
from .stage import NativeStage, Tables


def store_program(key: str, runner: Runner) -> None:
    """Does nothing unless it is one leg, all of which is native."""
    leg = next(iter(runner.main.start.legs[Generality.ANY]), None)
    if leg is None or leg.decisions or leg.constants or not isinstance(leg.exit, Return):
        return
    executable = leg.executable
    if not executable or len(executable.stages) != 1:
        return
    if not isinstance(stage := executable.stages[0], NativeStage):
        return
    memory, shapes = executable.memory, executable.shapes
    calculator, guards = shapes.calculator, shapes.guards
    header = {
        "calculator": (calculator.constants, calculator.symbols, calculator.instructions),
        "shapes": (shapes.sources, shapes.inputs, shapes.zeros, guards.culprits),
        "sizes": (memory.arena_ends, memory.private_ends, memory.iota_counts, memory.inputs),
        "outputs": [(dtype.name, dims) for dtype, dims in memory.outputs],
        "steps": [astuple(step) for step in executable.steps],
        "tasks": stage.tasks,
        "threads": executable.threads,
        "flags": executable.flags,
        "applied": executable.applied,
        "wiring": (runner.main.arguments, leg.arguments, leg.results, leg.exit.values),
        "expected": [(e.value, e.dtype.name, e.shape, e.elements) for e in leg.expectations],
    }
    code = np.frombuffer(stage.library.object_file, U8)
    checks = guards.offsets, guards.counts, guards.strides, guards.sizes
    cache.store(key, header, [code, *stage.tables, *checks, *memory.constants])


def fetch_program(key: str) -> Runner | None:
    if (entry := cache.fetch(key)) is None:
        return None
    header, (code, phases, entries, offsets, counts, strides, sizes, *constants) = entry
    calculator = Calculator()
    calculator.constants, calculator.symbols, calculator.instructions = header["calculator"]
    sources, inputs, zeros, culprits = header["shapes"]
    shapes = Shapes(
        calculator, sources, inputs, zeros, Guards(offsets, counts, strides, sizes, culprits)
    )
    outputs = [(dtype_named(name), dims) for name, dims in header["outputs"]]
    arena_ends, private_ends, iota_counts, input_count = header["sizes"]
    memory = Memory(arena_ends, private_ends, iota_counts, input_count, outputs, constants)
    threads = header["threads"]
    library = Library(code.tobytes())
    stage = NativeStage(Tables(phases, entries), library, header["tasks"], memory, threads)
    steps = [Step(op, tuple(nodes), *rest) for op, nodes, *rest in header["steps"]]
    flags = [Flag(*flag) for flag in header["flags"]]
    applied = Counter[str](header["applied"])
    executable = Executable(shapes, memory, [stage], steps, threads, flags, applied)
    given, arguments, results, returned = header["wiring"]
    expected = [
        Expectation(value, dtype_named(name), *rest) for value, name, *rest in header["expected"]
    ]
    start = Junction()
    start.legs[Generality.ANY].append(
        Leg(expected, {}, None, arguments, executable, results, {}, Return(returned))
    )
    return Runner(Body(given, start))
