"""A planned `loop` function, ready to run."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TypeAlias

from xdsl.dialects.func import FuncOp

from ..dialects import loop
from ..dialects.names import node_names
from ..kernels.arrays import Array
from . import native
from .interpreter import check_assertions, interpret_steps
from .memory import Memory, assign_places
from .plan import Step

Stage: TypeAlias = Callable[[Sequence[Array], list[float] | None], None]
"""Runs some consecutive steps on an array per slot, and appends their times if asked to."""


@dataclass(eq=False)
class Executable:
    memory: Memory
    stages: Sequence[Stage]
    plan: Sequence[Step]
    threads: int
    applied: Counter[str] = field(default_factory=Counter[str])
    """The rules that fired on the way from the graph."""
    _idle_workspaces: list[list[Array]] = field(default_factory=list[list[Array]])

    def run(self, inputs: Sequence[Array], seconds: list[float] | None = None) -> list[Array]:
        """`inputs` must be dense and of the function's types. Any number of threads may call."""
        try:
            workspace = self._idle_workspaces.pop()
        except IndexError:
            workspace = self.memory.new_workspace(self.threads)
        outputs = self.memory.new_outputs()
        slots = [*workspace, *inputs, *outputs, *self.memory.constants]
        for stage in self.stages:
            stage(slots, seconds)
        self._idle_workspaces.append(workspace)
        return outputs


def build_executable(function: FuncOp, engine: str, threads: int) -> Executable:
    """Steps that the native engine cannot compile run in the interpreter, and say why."""
    memory, places = assign_places(function)
    steps = [op for op in function.body.block.ops if isinstance(op, loop.Step)]
    obstacles = {step: native.obstacle(step) for step in steps} if engine == "native" else {}
    compiled = {step for step, obstacle in obstacles.items() if obstacle is None}
    runs = [list(run) for _, run in groupby(steps, compiled.__contains__)]
    native_runs = [run for run in runs if run[0] in compiled]
    native_stages = iter(native.compile_steps(native_runs, memory, places, threads))
    stages = [
        next(native_stages) if run[0] in compiled else interpret_steps(run, places, threads)
        for run in runs
    ]
    deferred = [
        op for run in native_runs for s in run for op in s.body.ops if isinstance(op, loop.Assert)
    ]
    if deferred:
        stages.append(check_assertions(deferred, places))
    plan = [
        Step(
            step.kernel,
            node_names(step),
            step.route,
            step.precision,
            step.device,
            "native" if step in compiled else "numpy",
            step.reason or obstacles.get(step),
        )
        for step in steps
    ]
    return Executable(memory, stages, plan, threads)
