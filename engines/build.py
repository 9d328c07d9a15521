"""A planned `loop` function to an `Executable`."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import groupby

from xdsl.dialects.func import FuncOp

from ..dialects import loop
from ..dialects.names import node_names
from ..progress import note_stage
from ..targets.machine import Machine
from .executable import Executable, Flag, Stage
from .interpreter.compiler import interpret_visits
from .native import compiler as native
from .native.host import host_cpu
from .native.instructions import instruction_set
from .plan import Step
from .program_layout import ProgramLayout, Visit
from .work import work_of


def build_executable(
    function: FuncOp, machine: Machine, probe: Callable[[Visit, ProgramLayout], Stage] | None = None
) -> Executable:
    """Steps that the native engine cannot compile run in the interpreter, and say why.

    `probe` gives a stage to run after each visit of a step.
    """
    note_stage("generating code")
    layout = ProgramLayout(function)
    native_steps = [] if machine.is_numpy else layout.steps
    obstacles = {s: native.obstacle(s, instruction_set(host_cpu())) for s in native_steps}
    compiled = {step: None for step, obstacle in obstacles.items() if obstacle is None}
    runs = [list(run) for _, run in groupby(layout.visits, lambda visit: visit.step in compiled)]
    if probe:
        runs = [[visit] for visit in layout.visits]
    native_runs = [run for run in runs if run[0].step in compiled]
    native_stages = iter(native.compile_visits(native_runs, layout, machine.threads))
    stages: list[Stage] = [
        next(native_stages)
        if run[0].step in compiled
        else interpret_visits(run, layout, machine.threads)
        for run in runs
    ]
    if probe:
        visited = zip(stages, layout.visits, strict=True)
        stages = [each for stage, visit in visited for each in (stage, probe(visit, layout))]
    repeats = Counter(visit.step for visit in layout.visits)
    steps = [
        plan_step(
            step,
            "native" if step in compiled else "numpy",
            obstacles.get(step),
            *layout.calculator.cells(amount * repeats[step] for amount in work_of(step)),
        )
        for step in layout.steps
    ]
    flags = flags_of(compiled, layout)
    return Executable(layout.shapes(), layout.memory, stages, steps, machine.threads, flags)


def plan_step(step: loop.Step, engine: str, obstacle: str | None, *work: int) -> Step:
    kind = step.route, step.precision, step.device, engine
    return Step(step.kernel, node_names(step), *kind, step.reason or obstacle, *work)


def flags_of(steps: Iterable[loop.Step], layout: ProgramLayout) -> list[Flag]:
    """What these steps raise in native code."""
    flags: list[Flag] = []
    for op in (op for step in steps for op in step.body.ops if isinstance(op, loop.Assert)):
        slot, offset = layout.place_of(loop.View.of(op.failed))
        flags.append(Flag(slot, layout.calculator.cell(offset), op.message))
    return flags
