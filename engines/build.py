"""A planned `loop` function to an `Executable`."""

from itertools import groupby

import numpy as np
from xdsl.dialects.func import FuncOp

from ..dialects import loop
from ..dialects.function import returned
from ..dialects.names import node_names
from ..dialects.tensor_types import Tensor, Value
from ..errors import Error
from ..kernels.arrays import CACHE_LINE, Array
from ..limits import check_allocation
from ..lowering.memory_plan import is_private
from .executable import Executable
from .interpreter import interpret_steps
from .memory import ARENA, PRIVATE, Memory, Place
from .native import compiler as native
from .native.host import host_cpu
from .plan import Step
from .work import work_of


def build_executable(function: FuncOp, engine: str, threads: int) -> Executable:
    """Steps that the native engine cannot compile run in the interpreter, and say why."""
    memory, places = assign_places(function)
    steps = steps_of(function)
    obstacles = {s: native.obstacle(s, host_cpu()) for s in steps} if engine == "native" else {}
    compiled = {step for step, obstacle in obstacles.items() if obstacle is None}
    runs = [list(run) for _, run in groupby(steps, compiled.__contains__)]
    native_runs = [run for run in runs if run[0] in compiled]
    native_stages = iter(native.compile_steps(native_runs, memory, places, threads))
    stages = [
        next(native_stages) if run[0] in compiled else interpret_steps(run, places, threads)
        for run in runs
    ]
    checks = deferred_checks([step for run in native_runs for step in run], places)
    plan = [
        plan_step(step, "native" if step in compiled else "numpy", obstacles.get(step))
        for step in steps
    ]
    return Executable(memory, stages, plan, threads, checks)


def steps_of(function: FuncOp) -> list[loop.Step]:
    return [op for op in function.body.block.ops if isinstance(op, loop.Step)]


def plan_step(step: loop.Step, engine: str, obstacle: str | None = None) -> Step:
    return Step(
        step.kernel,
        node_names(step),
        step.route,
        step.precision,
        step.device,
        engine,
        step.reason or obstacle,
        *work_of(step),
    )


def deferred_checks(steps: list[loop.Step], places: dict[Value, Place]) -> list[tuple[Place, str]]:
    """The flags that these steps raise in native code, and the message of each."""
    asserts = [op for step in steps for op in step.body.ops if isinstance(op, loop.Assert)]
    return [(_place_of(op.failed, places), op.message) for op in asserts]


def _place_of(flag: Value, places: dict[Value, Place]) -> Place:
    view = loop.View.of(flag)
    slot, start = places[view.buffer]
    return Place(slot, start + view.offset * view.dtype.itemsize)


def assign_places(function: FuncOp) -> tuple[Memory, dict[Value, Place]]:
    outputs = returned(function)
    own = (*function.args, *outputs)
    if len(set(own)) < len(own) or not all(isinstance(v.owner, loop.Alloc) for v in outputs):
        raise Error("each output must be a loop.alloc of its own")
    places = {buffer: Place(2 + position, 0) for position, buffer in enumerate(own)}
    sizes, constants = [0, 0], list[Array]()
    for op in function.walk():
        if isinstance(op, loop.Constant):
            places[op.results[0]] = Place(2 + len(own) + len(constants), 0)
            constants.append(np.ascontiguousarray(op.value.data))
        elif isinstance(op, loop.Alloc) and op.results[0].uses and op.results[0] not in places:
            if op.offset is None:
                raise Error("a buffer has no offset; run plan-memory first")
            slot = PRIVATE if is_private(op) else ARENA
            places[op.results[0]] = Place(slot, op.offset)
            end = op.offset + loop.layout_of(op.results[0]).nbytes
            sizes[slot] = max(sizes[slot], -(-end // CACHE_LINE) * CACHE_LINE)
    check_allocation((sizes[ARENA],), 1)
    results = [Tensor(*loop.layout_of(buffer)[:2]) for buffer in outputs]
    return Memory(sizes[ARENA], sizes[PRIVATE], len(function.args), results, constants), places
