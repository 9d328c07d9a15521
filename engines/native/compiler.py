"""Steps to native stages."""

from collections.abc import Callable, Sequence
from functools import cache
from math import prod

import numpy as np

from ...dialects import loop
from ...dialects.loop.dependence import accesses, nested
from ...kernels.arrays import I64
from ..calculator import Bindings, Cell
from ..program_layout import ProgramLayout, Visit
from .background import in_background
from .codegen import Generator
from .host import host_cpu
from .instructions import InstructionSet, instruction_set
from .jit import HASTY, cached_object
from .parameters import parameter_name
from .phases import Phase, phases_of
from .scheduler import scheduler_source
from .stage import NO_SLOT, NativeStage, Tables

_MAX_GROUP = 1 << 15
"""The kernel for compressed weights keeps a group of activations on the stack."""
_PART_INSTRUCTIONS = 2500
"""LLVM starts on a module of this size, and need not wait for the rest of the code."""


_scheduler_object = cache(cached_object)
"""Every program has the same, and tuning compiles hundreds without the disk cache."""


def obstacle(step: loop.Step, isa: InstructionSet) -> str | None:
    """Why `step` has to run in the interpreter, if it does."""
    for op in nested(step):
        if isinstance(op, loop.Call):
            return f"{op.callee.name} has no tile form for these operands"
        if isinstance(op, loop.Assert) and not _can_wait(op):
            return "its assertion cannot wait for the end of the run"
        if isinstance(op, loop.Compressed):
            group = loop.static(loop.layout_of(op.a).shape[len(op.shape) :])
            if group is None or (
                isinstance(op, loop.CompressedMatMul) and prod(group) > _MAX_GROUP
            ):
                return f"its groups are longer than {_MAX_GROUP}"
        if isinstance(op, loop.TileOp):
            if op.schedule.streaming and not isa.sme2:
                return f"its schedule is for SME2, which {isa.cpu.name} lacks"
            types = {instruction.dtype for instruction in op.formula.instructions}
            if why := isa.obstacle(types):
                return why
    return None


def _can_wait(assertion: loop.Assert) -> bool:
    """Whether it runs once, and nothing writes its flag's buffer after it."""
    step = assertion.parent_op()
    if not isinstance(step, loop.Step) or isinstance(step.parent_op(), loop.Loop):
        return False
    flag = loop.View.of(assertion.failed).buffer
    direct = [use.operation for use in flag.uses]
    viewing = [use.operation for op in direct for view in op.results for use in view.uses]
    writers = [
        a.op
        for op in (*direct, *viewing)
        for a in accesses(op)
        if a.writes and a.view.buffer is flag
    ]
    ops = list(nested(step))
    return set(writers) <= set(ops[: ops.index(assertion)])


def compile_visits(
    runs: Sequence[Sequence[Visit]], layout: ProgramLayout, threads: int
) -> list[NativeStage]:
    """A stage for each run of visits."""
    if not runs:
        return []
    cpu = host_cpu()
    generator = Generator(isa := instruction_set(cpu), in_parts=True)
    scheduler = _scheduler_object(scheduler_source(isa.pause), cpu)
    objects: list[bytes] = []
    with in_background(
        lambda text: cached_object(preamble(layout) + text, cpu), objects
    ) as compile:

        @cache
        def phases(step: loop.Step) -> list[Phase]:
            if generator.size >= _PART_INSTRUCTIONS:
                compile(generator.take_part())
            return list(phases_of(step, layout.places))

        tables = [_tabulate(run, phases, layout, generator) for run in runs]
        compile(generator.take_part())
    names = [task.name for task in generator.tasks]
    return [NativeStage(table, tuple(objects), scheduler, names, threads) for table in tables]


def preamble(layout: ProgramLayout) -> str:
    return HASTY if layout.calculator.symbols else ""  # Open extents take far more code.


def _tabulate(
    visits: Sequence[Visit],
    phases: Callable[[loop.Step], list[Phase]],
    layout: ProgramLayout,
    generator: Generator,
) -> Tables:
    cell = layout.calculator.cell
    rows: list[tuple[int, ...]] = []
    entries: list[tuple[int, int]] = []
    for step, number, counters in visits:
        for phase in phases(step):
            function, extents = generator.task(phase.task)
            task = generator.tasks.index(function)
            rows.append((task, cell(phase.tasks), len(entries), phase.waits, number))
            places = [layout.place_of(buffer.at(counters)) for buffer in phase.buffers]
            entries += [(slot, cell(offset)) for slot, offset in places]
            scopes = [_named(layout.calculator.cells(given)) for given in phase.arguments]
            entries += [(NO_SLOT, cell(extent, scopes[scope])) for scope, extent in extents]
    return Tables(np.array(rows, I64).reshape(-1, 5), np.array(entries, I64).reshape(-1, 2))


def _named(arguments: Sequence[Cell]) -> Bindings:
    return tuple((parameter_name(number), cell) for number, cell in enumerate(arguments))
