"""From a source to something that runs it. This is the part that a cached program never imports."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ..dialects.function import main_function
from ..dialects.loop import is_lowered, verify_at, verify_function
from ..dialects.loop.dependence import accesses
from ..engines.build import build_executable
from ..engines.leg_compiler import SegmentCompiler, compile_segment, runner_for
from ..engines.legs import Body, Generality, Itinerary, Junction, Leg, Return
from ..engines.lone_op import LoneOp
from ..engines.native.host import host_cpu
from ..engines.native.instructions import instruction_set
from ..engines.runner import Runner
from ..errors import Error
from ..formats.onnx.runnable import check_runnable
from ..lowering.memory_plan import is_planned
from ..lowering.passes import ChooseSchedule, PlanMemory, TileLoops
from ..lowering.segments import may_have_boundaries
from ..rewrites.optimizer import apply_alone
from ..rewrites.passes import OptimizeGraph
from ..rewrites.pipeline import run_passes
from ..rewrites.remove.dead_code import remove_dead_code
from ..rewrites.remove.scatters import replace_masked_copy
from ..rewrites.rule import Context
from ..rewrites.settings import set_context, set_machine
from ..targets.files import TargetSource, load_target, parse_target
from ..targets.machine import Machine
from .compiled import Compiled
from .describe import declared_type, description_of, signature_of
from .graph import Graph
from .open_dims import infer_afresh, separate_open_dims
from .options import disabled_names
from .recipe import Options


def context_for(
    target: TargetSource,
    disable: Iterable[str],
    *,
    round_activations: bool = False,
    optimize_for: str = "time",
    arena_bytes: int | None = None,
) -> Context:
    disabled = disabled_names(disable)
    return Context(
        disabled,
        load_target(target),
        round_activations=round_activations,
        optimize_for=optimize_for,
        arena_bytes=arena_bytes,
    )


def context_of(options: Options) -> Context:
    name, text = options.target, options.target_file
    target = parse_target(text, name) if text else name
    return context_for(
        target,
        options.disable,
        round_activations=options.round_activations,
        optimize_for=options.optimize_for,
        arena_bytes=options.arena_bytes,
    )


def host_machine(options: Options) -> Machine:
    return instruction_set(host_cpu()).machine(options.threads, options.engine)


def compile_graph(
    graph: Graph, machine: Machine, context: Context, compile: SegmentCompiler = compile_segment
) -> Compiled:
    """`graph` is rewritten in place."""
    function, applied = main_function(graph.module), Counter(graph.applied)
    interface = signature_of(function), description_of(graph.module)
    if is_lowered(function):
        check_no_memory_goal(context)
        return Compiled(*interface, _as_written(graph.module, machine), applied)
    check_runnable(function)
    # With open dims, the rules wait for each segment: they do more, and sooner, once extents agree.
    if not separate_open_dims(function):
        set_context(graph.module, context)
        applied += run_passes(graph.module, [OptimizeGraph()])
    elif may_have_boundaries(function):
        infer_afresh(function)
        for rule in (replace_masked_copy, remove_dead_code):  # These can save a boundary.
            applied += apply_alone(graph.module, rule, context).applied
    return Compiled(*interface, runner_for(function, machine, context, compile), applied)


def check_no_memory_goal(context: Context) -> None:
    if context.saves_memory:
        raise Error("`loop` IR runs as written; give the goal for memory to the pass `lower`")


def _as_written(module: ModuleOp, machine: Machine) -> Runner:
    """`loop` IR as one leg, which is all that there is to try."""
    function = main_function(module)
    is_open = any(declared_type(argument).static_shape is None for argument in function.args)
    versions = [LoneOp(function.clone()), LoneOp(function)] if is_open else []
    finish_lowering(module, machine)
    executable = build_executable(function, machine)
    if versions:
        executable.verify = partial(_verify_all, versions)
    inputs = range(len(function.args))
    outputs = range(len(inputs), len(inputs) + len(executable.memory.outputs))
    leg = Leg([], {}, None, [(x, None) for x in inputs], executable, outputs, {}, Return(outputs))
    start = Junction(0)
    legs: dict[tuple[Junction, Generality], Sequence[Leg]] = {(start, g): [leg] for g in Generality}
    return Runner(Itinerary("", Body(inputs, start), legs))


def _verify_all(functions: Iterable[LoneOp], symbols: dict[str, int]) -> None:
    for function in functions:
        assert isinstance(function.op, FuncOp)
        verify_at(function.op, symbols)


def finish_lowering(module: ModuleOp, machine: Machine) -> None:
    """Give `loop` IR what it lacks to run, and keep all that it has."""
    function = main_function(module)
    for op, view, writes in accesses(function):
        if writes and view.buffer in function.args:
            raise Error(f"{op.name} writes to an input, which is the caller's")
    set_machine(module, machine)
    run_passes(module, [ChooseSchedule(), TileLoops()])
    if not is_planned(function):
        run_passes(module, [PlanMemory()])
    verify_function(function)
