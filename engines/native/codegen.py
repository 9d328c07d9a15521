"""LLVM code for a set of tasks. No name from a model appears in it."""

import re
from collections.abc import Callable, Sequence
from collections.abc import Generator as Yields
from contextlib import contextmanager
from typing import Any, NamedTuple

from ...dialects import loop
from ...kernels.arrays import U8
from ...kernels.extents import Symbolic
from .code import Code, Position
from .compressed import emit_compressed_matmul
from .compressed_dot import emit_compressed_dot
from .cursor import Cursor
from .elementwise import emit_map
from .instructions import InstructionSet
from .instructions.streaming import StreamingCode
from .llvm import BYTE, POINTER, Register, ir
from .matmul import emit_matmul
from .phases import Address, Clipped, Guarded, Nest, Node, Task
from .reduce import emit_depthwise, emit_reduce
from .streaming import emit_streaming
from .tile import Tile

_EMITTERS: dict[type[loop.TileOp], Callable[[Cursor], None]] = {
    loop.Copy: emit_map,
    loop.Map: emit_map,
    loop.MatMul: emit_matmul,
    loop.CompressedMatMul: emit_compressed_matmul,
    loop.CompressedDot: emit_compressed_dot,
    loop.Depthwise: emit_depthwise,
    loop.Reduce: emit_reduce,
}


class Routine(NamedTuple):
    function: Any
    extents: Sequence[tuple[int, Symbolic]]
    """What it reads from its table: formulas of the parameters of each scope."""


def step_prefix(number: int, step: loop.Step) -> str:
    """Such as `step3_conv_`, for the symbols of code that a person will read."""
    kernel = re.sub(r"\W", "_", step.kernel.rpartition(".")[2], flags=re.ASCII)
    return f"step{number}_{kernel}_"


class Generator:
    """A task is `void task(ptr table, index iteration, index private_offset)`.

    Its table holds the address of each buffer, and then the value of each extent that it reads.
    """

    def __init__(self, isa: InstructionSet, *, in_parts: bool = False) -> None:
        self.isa = isa
        self.module = self._new_module()
        self.tasks: list[Any] = []
        self.size = 0
        """The instructions in `module`."""
        self._in_parts = in_parts
        self._routines: dict[Tile | Task, Routine] = {}
        self._prefix = ""

    def _new_module(self) -> Any:
        module = ir.Module()
        module.triple = self.isa.cpu.triple
        return module

    def take_part(self) -> str:
        """The text so far. What follows goes into another module, which may call these tiles."""
        assert self._in_parts
        part, self.module, self.size = self.module, self._new_module(), 0
        return str(part)

    def task(self, task: Task, prefix: str = "") -> Routine:
        """New symbols start with `prefix`. The JIT gives none: it caches code by its text."""
        if task in self._routines:
            return self._routines[task]
        self._prefix = prefix
        index = self.isa.index
        function = self._function(f"task{len(self._routines)}", [POINTER, index, index])
        table, iteration, private_offset = function.args
        code = Code(function, self.isa, table, first_extent=len(task.private))
        buffers: list[Register] = []
        for number, private in enumerate(task.private):
            buffer = code.builder.load(code.entry(table, number), typ=POINTER)
            buffers.append(code.address(buffer, private_offset, U8) if private else buffer)
        counters = code.unravel(iteration, task.nest.counts)
        for node in task.nest.body:
            self._emit(code, node, buffers, counters)
        self.tasks.append(function)
        return self._finished(task, code)

    def _emit(
        self, code: Code, node: Node, buffers: list[Register], counters: list[Position]
    ) -> None:
        if isinstance(node, Nest) and node.counts:
            with code.loop(node.counts[0]) as counter:
                self._emit(code, Nest(node.counts[1:], node.body), buffers, [*counters, counter])
        elif isinstance(node, Nest):
            for inner in node.body:
                self._emit(code, inner, buffers, counters)
        elif isinstance(node, Clipped):
            with _if_inside(code, node, counters) as position:
                self._emit(code, node.body, buffers, [*counters, position])
        elif isinstance(node, Guarded):
            with _while_set(code, _pointer(code, node.flag, buffers, counters), node.repeats):
                self._emit(code, node.body, buffers, counters)
        else:
            pointers = [_pointer(code, address, buffers, counters) for address in node.addresses]
            function, extents = self._tile(node.tile, len(pointers))
            table = code.table_of([extent for _, extent in extents], node.scope)
            code.call(function.name, ir.VoidType(), *pointers, table)

    def _tile(self, tile: Tile, parameters: int) -> Routine:
        if tile in self._routines:
            return self._routines[tile]
        function = self._function(f"tile{len(self._routines)}", [POINTER] * (parameters + 1))
        function.linkage = "" if self._in_parts else "internal"
        function.attributes.add("noinline")
        for parameter in function.args:
            parameter.add_attribute("noalias")
        pointers = [function.args[operand.pointer] for operand in tile.operands]
        offsets = [operand.offset for operand in tile.operands]
        if tile.schedule.streaming:
            code = StreamingCode(function, self.isa, function.args[-1])
            emit_streaming(code, Cursor(code, tile, pointers, offsets))
        else:
            code = Code(function, self.isa, function.args[-1])
            _EMITTERS[tile.kind](Cursor(code, tile, pointers, offsets))
        return self._finished(tile, code)

    def _function(self, name: str, parameters: Sequence[Any]) -> Any:
        type = ir.FunctionType(ir.VoidType(), parameters)
        function = ir.Function(self.module, type, self.module.get_unique_name(self._prefix + name))
        function.attributes.add("nounwind")
        return function

    def _finished(self, source: Tile | Task, code: Code) -> Routine:
        code.builder.ret_void()
        self.size += sum(len(block.instructions) for block in code.builder.function.blocks)
        self._routines[source] = Routine(code.builder.function, code.extents)
        return self._routines[source]


def _pointer(
    code: Code, address: Address, buffers: list[Register], counters: list[Position]
) -> Register:
    pointer = code.address(buffers[address.buffer], address.offset, U8)
    for counter, step in zip(counters, address.steps, strict=True):
        pointer = code.address(pointer, code.scaled(counter, step) if step else 0, U8)
    return pointer


@contextmanager
def _if_inside(code: Code, clip: Clipped, counters: list[Position]) -> Yields[Register]:
    builder = code.builder
    position = code.register(clip.offset)
    for counter, step in zip(counters, clip.steps, strict=True):
        if step:
            position = builder.add(position, code.register(code.scaled(counter, step)))
    with builder.if_then(builder.icmp_unsigned("<", position, code.register(clip.stop))):
        yield position


@contextmanager
def _while_set(code: Code, flag: Register, repeats: bool) -> Yields[None]:
    builder = code.builder
    test, body, done = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    builder.cbranch(builder.icmp_unsigned("!=", builder.load(flag, typ=BYTE), BYTE(0)), body, done)
    builder.position_at_end(body)
    yield
    builder.branch(test if repeats else done)
    builder.position_at_end(done)
