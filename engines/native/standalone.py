"""A planned `loop` function as an object file that needs neither Python nor threads.

Its one entry is `int model_run(weights, arena, inputs, outputs)`, which runs the phases in order.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
from xdsl.dialects.func import FuncOp

from ...dialects import loop, nn, npu
from ...dialects.loop import View
from ...dialects.tensor_types import Value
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
from .footprint import stack_bytes
from .host import Cpu
from .instructions import instruction_set
from .jit import compile_assembly, compile_object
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
    stack_bytes: int | None
    """Known for bare metal."""


def interpreted(culprit: str, why: str) -> Error:
    return Error(f"{culprit} needs the interpreter, which a build does not have: {why}")


def build_standalone(function: FuncOp, cpu: Cpu, symbol: str = "model_run") -> Standalone:
    isa = instruction_set(cpu)
    layout = ProgramLayout(function)
    for step in layout.steps:
        if _region_call(step) is None and (why := obstacle(step, isa)):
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
    entry = _Entry(generator, symbol, layout, shared, starts)
    entry.require_stamp(weights)
    entry.run()
    for flag in flags:
        entry.report(Place(flag.slot, int(numbers[flag.offset])), flag.message)
    entry.finish()
    for task in generator.tasks:
        task.linkage = "internal"

    repeats = Counter(visit.step for visit in layout.visits)
    work = {step: [evaluate(n * repeats[step], {}) for n in work_of(step)] for step in layout.steps}
    text = str(generator.module)
    object_file = compile_object(text, cpu)
    return Standalone(
        cpu,
        _without_stack_note(object_file) if cpu.is_bare_metal else object_file,
        weights,
        shared + private,
        entry.errors,
        [plan_step(step, "native", None, *work[step]) for step in layout.steps],
        stack_bytes(compile_assembly(text, cpu), symbol) if cpu.is_bare_metal else None,
    )


def _without_stack_note(object_file: bytes) -> bytes:
    """GNU ld warns if only some objects have this empty section, and newlib's lack it."""
    before, name, after = object_file.rpartition(b".note.GNU-stack")
    return before + b".comment".ljust(len(name), b"\0") + after if name else object_file


def _region_call(step: loop.Step) -> loop.Call | None:
    """The call of an NPU region on dense tensors, if that is all that `step` does."""
    call, *others = [op for op in step.body.ops if not op.results] or [None]
    if others or not isinstance(call, loop.Call) or not isinstance(call.callee, npu.CallRegion):
        return None
    return call if all(View.of(buffer).is_dense for buffer in call.buffers) else None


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
        self,
        generator: Generator,
        symbol: str,
        layout: ProgramLayout,
        shared_bytes: int,
        starts: Sequence[int],
    ) -> None:
        self.errors: list[str] = []
        function = ir.Function(generator.module, ir.FunctionType(WORD, [POINTER] * 4), symbol)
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
        self._return_if(builder.icmp_unsigned("!=", found, found.type(stamp)), _WRONG_WEIGHTS)

    def run(self) -> None:
        code, layout = self._code, self._layout
        calls = {step: call for step in layout.steps if (call := _region_call(step))}
        phases = {
            step: [] if step in calls else list(phases_of(step, layout.places))
            for step in layout.steps
        }
        users = [*calls.values(), *(phase for own in phases.values() for phase in own)]
        table = code.stack_array(I64, max((len(user.buffers) for user in users), default=0))

        def fill_table(buffers: Iterable[View], counters: Mapping[Value, int]) -> None:
            for number, buffer in enumerate(buffers):
                address = self._address(layout.place_of(buffer.at(counters)))
                code.builder.store(address, code.entry(table, number))

        for step, position, counters in layout.visits:
            if call := calls.get(step):
                fill_table(map(View.of, call.buffers), counters)
                self._call_region(call.callee, table)
            for phase in phases[step]:
                fill_table(phase.buffers, counters)
                function = self._generator.task(phase.task, step_prefix(position, step)).function
                with code.loop(phase.tasks) as task:
                    code.builder.call(function, [table, code.register(task), code.register(0)])

    def _call_region(self, region: nn.NN, table: Register) -> None:
        """`table` holds the addresses of its outputs and then of its inputs."""
        assert isinstance(region, npu.CallRegion)
        code, number = self._code, region.number
        inputs = code.entry(table, region.outputs)
        status = code.call("model_run_region", WORD, WORD(number), inputs, table)
        self._return_if(
            code.builder.icmp_unsigned("!=", status, WORD(0)), f"region {number} failed"
        )

    def report(self, flag: Place, error: str) -> None:
        raised = self._code.load(self._address(flag), U8, 1, 0)
        self._return_if(self._code.builder.icmp_unsigned("!=", raised, raised.type(0)), error)

    def finish(self) -> None:
        self._code.builder.ret(WORD(0))

    def _return_if(self, condition: Register, error: str) -> None:
        self.errors.append(error)
        with self._code.builder.if_then(condition):
            self._code.builder.ret(WORD(len(self.errors)))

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
