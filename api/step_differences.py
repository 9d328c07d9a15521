"""The first step at which `loop` IR departs from a model that it should agree with."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp

from ..dialects.function import main_function
from ..dialects.loop import Clip, is_lowered
from ..dialects.loop.dependence import nested
from ..engines.program_layout import describe_step
from ..engines.stepwise import AsWritten, keyed_steps
from ..kernels.arrays import Array
from ..lowering.passes import FuseTiles, Lower, LowerToLoops
from ..rewrites.passes import OptimizeGraph
from ..rewrites.pipeline import Pass, Pipeline
from ..rewrites.rule import added_rules
from ..rewrites.settings import context_of, machine_of, set_context, set_disabled, set_machine
from .differences import difference


def first_wrong_step(
    model: ModuleOp, suspect: ModuleOp, engine: str, inputs: Sequence[Array]
) -> str | None:
    """A buffer has no counterpart among tensors, so the model is lowered too, and interpreted."""
    steps = keyed_steps(main_function(suspect))
    if not is_lowered(main_function(model)):
        is_fused = any(isinstance(op, Clip) for op in nested(main_function(suspect)))
        last = FuseTiles if is_fused else LowerToLoops
        twins = [_lowered_like(suspect, model, first, last) for first in ([], [OptimizeGraph()])]
        model = max(twins, key=lambda twin: len(steps.keys() & keyed_steps(main_function(twin))))
    wanted = AsWritten(model, "numpy").writes(inputs)
    written = AsWritten(suspect, engine).writes(inputs)
    for number, (key, step) in enumerate(steps.items()):
        for got, want in zip(written.get(key, ()), wanted.get(key, ()), strict=False):
            if got.shape == want.shape and (how := difference(got, want)):
                return f"step {number}, {describe_step(step)}, {how}"
    return None


def _lowered_like(
    suspect: ModuleOp, model: ModuleOp, first: Sequence[Pass], last: type[Pass]
) -> ModuleOp:
    """Without plugins' passes and lowering rules, and no further than it takes to run."""
    twin = model.clone()
    set_context(twin, context_of(suspect))
    theirs = (rule.name for rule in added_rules("lowering"))
    set_disabled(twin, context_of(suspect).disabled.union(theirs))
    set_machine(twin, machine_of(suspect))
    for stage in _own_stages([*first, Lower()]):
        if stage.name not in context_of(twin).disabled:
            stage.run(twin)
        if isinstance(stage, last):
            break
    return twin


def _own_stages(passes: Sequence[Pass]) -> list[Pass]:
    nested = (_own_stages(p.passes()) if isinstance(p, Pipeline) else [p] for p in passes)
    return [stage for stages in nested for stage in stages]
