"""A whole model under one set of winners, which knows what could be tuned in each of its steps."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from xdsl.dialects.builtin import ModuleOp

from ...dialects import loop
from ...dialects.function import main_function
from ...dialects.loop.dependence import nested
from ...kernels.arrays import Array
from ...lowering.passes import ApplyTuning
from ...lowering.tuned_schedules import Winners, set_winners
from ...rewrites.pipeline import Pass, stages
from ...rewrites.settings import machine_of
from ..build import build_executable
from ..executable import Executable
from ..leg_compiler import SegmentCompiler
from ..lock import compiling
from ..plan import Step
from ..runner import Runner
from ..trace import TimedTrace, Trace
from .lone_step import LoneStep, can_run_alone

Opener: TypeAlias = Callable[[SegmentCompiler], tuple[Runner, Sequence[Array]]]
"""Gives a fresh runner of the model, and the inputs to time it on."""


class TrialStep(NamedTuple):
    plan: Step
    alone: LoneStep | None
    """None where there is nothing to tune."""


class TrialModel:
    def __init__(self, open_model: Opener, winners: Winners) -> None:
        self.winners = winners
        self._untuned: dict[Executable, tuple[ModuleOp, list[loop.Step | None]]] = {}
        with compiling():
            self._runner, self._inputs = open_model(self._compile)
            self._runner.prepare()
        self.outputs = self._runner.run(self._inputs, trace := Trace())
        self.steps = [step for piece in trace for step in self._steps_of(piece)]

    def run(self) -> None:
        self._runner.run(self._inputs, Trace())

    def profile(self) -> list[float]:
        self._runner.run(self._inputs, trace := TimedTrace())
        return trace.seconds

    def _compile(self, module: ModuleOp, passes: Sequence[Pass]) -> Executable:
        untuned, twins = module, dict[loop.Step, loop.Step]()
        for stage in stages(module, passes):
            if isinstance(stage, ApplyTuning):
                untuned = module.clone()
                twins = dict(zip(_steps_in(module), _steps_in(untuned), strict=True))
                set_winners(module, self.winners)
            stage.run(module)
        executable = build_executable(main_function(module), machine_of(module))
        self._untuned[executable] = untuned, [*map(twins.get, _steps_in(module))]
        return executable

    def _steps_of(self, piece: Executable | Step) -> list[TrialStep]:
        if isinstance(piece, Step):
            return [TrialStep(piece, None)]
        module, twins = self._untuned[piece]
        return [
            TrialStep(plan, LoneStep(twin, module, piece.symbols))
            if twin and plan.engine == "native" and can_run_alone(twin)
            else TrialStep(plan, None)
            for plan, twin in zip(piece.plan, twins, strict=True)
        ]


def _steps_in(module: ModuleOp) -> list[loop.Step]:
    return [op for op in nested(main_function(module)) if isinstance(op, loop.Step)]
