"""A planned `loop` function as an object file that needs neither Python nor threads.

Its one entry is `int model_run(weights, arena, inputs, outputs)`, which runs the phases in order.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
from xdsl.dialects.func import FuncOp

from ...errors import Error
from ...kernels.arrays import CACHE_LINE, I64, U8, Array
from ...kernels.extents import evaluate
from ...limits import check_allocation
from ..build import flags_of, plan_step
from ..memory import ARENA, FIRST_INPUT, IOTA, NUMBERS, PRIVATE, Place
from ..plan import Step
from ..program_layout import ProgramLayout, describe_step
from ..work import work_of
from .code import Code
from .codegen import Generator, step_prefix
from .compiler import obstacle
from .host import Cpu
from .instructions import instruction_set
from .jit import compile_object
from .llvm import POINTER, WORD, Register, ir
from .phases import phases_of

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
    isa = instruction_set(cpu)
    layout = ProgramLayout(function)
    for step in layout.steps:
        if why := obstacle(step, isa):
            raise interpreted(describe_step(step), why)
    flags = flags_of(layout.steps, layout)
    if layout.shapes().sources or any(
        slot in (NUMBERS, IOTA) for slot, _ in layout.places.values()
    ):
        raise Error("a build needs static shapes")
    numbers = np.array(layout.calculator.constants, I64)
    shared, private = layout.memory.arena_bytes(layout.calculator.constants)
    check_allocation((shared + private,), 1)
    weights, starts = _join(layout.memory.constants)

    generator = Generator(isa)
    entry = _Entry(generator, layout, shared, starts)
    entry.require_stamp(weights)
    entry.run()
    entry.report([Place(flag.slot, int(numbers[flag.offset])) for flag in flags])
    for task in generator.tasks:
        task.linkage = "internal"

    repeats = Counter(visit.step for visit in layout.visits)
    work = {step: [evaluate(n * repeats[step], {}) for n in work_of(step)] for step in layout.steps}
    return Standalone(
        cpu,
        compile_object(str(generator.module), cpu),
        weights,
        shared + private,
        [_WRONG_WEIGHTS, *(flag.message for flag in flags)],
        [plan_step(step, "native", None, *work[step]) for step in layout.steps],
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

    def __init__(
        self, generator: Generator, layout: ProgramLayout, shared_bytes: int, starts: Sequence[int]
    ) -> None:
        function = ir.Function(generator.module, ir.FunctionType(WORD, [POINTER] * 4), "model_run")
        function.attributes.add("nounwind")
        self._code = Code(function, generator.isa)
        self._generator = generator
        self._layout = layout
        self._shared_bytes = shared_bytes
        self._starts = starts
        self._weights, self._arena, self._inputs, self._outputs = function.args

    def require_stamp(self, weights: bytes) -> None:
        """Weights are packed for one schedule: those of another build would give wrong results."""
        builder, stamp = self._code.builder, int(np.frombuffer(weights, "<i8", 1)[0])
        found = self._code.load(self._weights, I64, 1, 0)
        self._return_if(builder.icmp_unsigned("!=", found, found.type(stamp)), 1)

    def run(self) -> None:
        code, layout = self._code, self._layout
        phases = {step: list(phases_of(step, layout.places)) for step in layout.steps}
        most = max((len(phase.buffers) for own in phases.values() for phase in own), default=0)
        table = code.stack_array(I64, most)
        for step, position, counters in layout.visits:
            for phase in phases[step]:
                for number, buffer in enumerate(phase.buffers):
                    address = self._address(layout.place_of(buffer.at(counters)))
                    code.builder.store(address, code.entry(table, number))
                function = self._generator.task(phase.task, step_prefix(position, step)).function
                with code.loop(phase.tasks) as task:
                    code.builder.call(function, [table, code.register(task), code.register(0)])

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
        code, memory, (slot, offset) = self._code, self._layout.memory, place
        if slot in (ARENA, PRIVATE):  # The one thread's own space follows the shared one.
            return code.address(self._arena, offset + self._shared_bytes * (slot == PRIVATE), U8)
        if slot >= memory.first_constant:
            start = self._starts[slot - memory.first_constant]
            return code.address(self._weights, start + offset, U8)
        pointers, number = self._inputs, slot - FIRST_INPUT
        if number >= memory.inputs:
            pointers, number = self._outputs, number - memory.inputs
        start = code.builder.load(code.entry(pointers, number), typ=POINTER)
        return code.address(start, offset, U8)
