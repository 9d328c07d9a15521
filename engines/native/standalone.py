"""A planned `loop` function as an object file that needs neither Python nor threads.

Its one symbol is `int model_run(weights, arena, inputs, outputs)`, which runs the phases in order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np
from xdsl.dialects.func import FuncOp

from ...dialects.names import describe
from ...errors import Error
from ...kernels.arrays import CACHE_LINE, I64, U8, Array
from ..build import assign_places, deferred_checks, plan_step, steps_of
from ..memory import ARENA, PRIVATE, Memory, Place
from ..plan import Step
from .code import Code
from .codegen import task_module
from .compiler import obstacle
from .host import Cpu
from .jit import compile_object, task_symbol
from .llvm import INDEX, POINTER, WORD, Register, ir
from .phases import Phase, phases_of

_WRONG_WEIGHTS = "the weights are not those of this build"


@dataclass(frozen=True)
class Standalone:
    cpu: Cpu
    object_file: bytes
    weights: bytes
    arena_bytes: int
    errors: Sequence[str]
    """What each status means, from 1 on."""
    plan: Sequence[Step]


def interpreted(culprit: str, why: str) -> Error:
    return Error(f"{culprit} needs the interpreter, which a build does not have: {why}")


def build_standalone(function: FuncOp, cpu: Cpu) -> Standalone:
    steps = steps_of(function)
    for step in steps:
        if why := obstacle(step, cpu):
            raise interpreted(describe(step).replace(f"({step.name})", f"({step.kernel})"), why)
    memory, places = assign_places(function)
    phases = [phase for step in steps for phase in phases_of(step, places)]
    checks = deferred_checks(steps, places)
    weights, starts = _join(memory.constants)

    tasks = list(dict.fromkeys(phase.task for phase in phases))
    module = task_module(tasks, cpu)
    functions = {task: module.globals[task_symbol(n)] for n, task in enumerate(tasks)}
    for task_function in functions.values():
        task_function.linkage = "internal"
    entry = _Entry(module, cpu, memory, starts)
    entry.require_stamp(weights)
    entry.run(phases, [functions[phase.task] for phase in phases])
    entry.report([flag for flag, _ in checks])

    return Standalone(
        cpu,
        compile_object(str(module), cpu),
        weights,
        memory.arena_bytes + memory.private_bytes,
        [_WRONG_WEIGHTS, *(message for _, message in checks)],
        [plan_step(step, "native") for step in steps],
    )


def _join(constants: Sequence[Array]) -> tuple[bytes, list[int]]:
    """A digest and then the constants, each on a cache line of its own; and where each starts."""
    body, starts = bytearray(), list[int]()
    for constant in constants:
        starts.append(CACHE_LINE + len(body))
        body += constant.tobytes()
        body += bytes(-len(body) % CACHE_LINE)
    return sha256(body).digest().ljust(CACHE_LINE, b"\0") + body, starts


class _Entry:
    """Writes `model_run`."""

    def __init__(self, module: Any, cpu: Cpu, memory: Memory, starts: Sequence[int]) -> None:
        function = ir.Function(module, ir.FunctionType(WORD, [POINTER] * 4), "model_run")
        function.attributes.add("nounwind")
        self._code, self._memory, self._starts = Code(function, cpu), memory, starts
        self._weights, self._arena, self._inputs, self._outputs = function.args

    def require_stamp(self, weights: bytes) -> None:
        """Weights are packed for one schedule: those of another build would give wrong results."""
        builder, stamp = self._code.builder, int(np.frombuffer(weights, "<i8", 1)[0])
        found = self._code.load(self._weights, I64, 1, 0)
        self._return_if(builder.icmp_unsigned("!=", found, INDEX(stamp)), 1)

    def run(self, phases: Sequence[Phase], functions: Sequence[Any]) -> None:
        code = self._code
        table = code.stack_array(I64, max((len(phase.places) for phase in phases), default=0))
        for phase, function in zip(phases, functions, strict=True):
            for number, place in enumerate(phase.places):
                code.builder.store(self._address(place), code.address(table, number, I64))
            with code.loop(phase.tasks) as task:
                iteration = INDEX(task) if isinstance(task, int) else task
                code.builder.call(function, [table, iteration, INDEX(0)])

    def report(self, flags: Sequence[Place]) -> None:
        code = self._code
        for status, flag in enumerate(flags, 2):
            raised = code.load(self._address(flag), U8, 1, 0)
            self._return_if(code.builder.icmp_unsigned("!=", raised, raised.type(0)), status)
        code.builder.ret(WORD(0))

    def _return_if(self, condition: Register, status: int) -> None:
        with self._code.builder.if_then(condition):
            self._code.builder.ret(WORD(status))

    def _address(self, place: Place) -> Register:
        code, memory, (slot, offset) = self._code, self._memory, place
        if slot in (ARENA, PRIVATE):  # The one thread's own space follows the shared one.
            return code.address(self._arena, offset + memory.arena_bytes * (slot == PRIVATE), U8)
        if slot >= memory.first_constant:
            start = self._starts[slot - memory.first_constant]
            return code.address(self._weights, start + offset, U8)
        pointers, number = self._inputs, slot - PRIVATE - 1
        if number >= memory.inputs:
            pointers, number = self._outputs, number - memory.inputs
        start = code.builder.load(code.address(pointers, number, I64), typ=POINTER)
        return code.address(start, offset, U8)
