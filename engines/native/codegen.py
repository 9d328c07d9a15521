"""One LLVM module for a set of tasks. Symbols are numbered: no name from a model appears in it."""

from collections.abc import Callable, Sequence
from typing import Any

from ...dialects import loop
from ...kernels.arrays import I64, U8
from .code import Code, Cursor, Position
from .compressed import emit_compressed_matmul
from .compressed_dot import emit_compressed_dot
from .elementwise import emit_map
from .host import Cpu
from .jit import task_symbol
from .llvm import INDEX, POINTER, Register, ir
from .matmul import emit_matmul
from .phases import Nest, Node, Task
from .reduce import emit_depthwise, emit_reduce
from .tile import Tile

_EMITTERS: dict[type[loop.TileOp], Callable[[Code, Cursor], None]] = {
    loop.Copy: emit_map,
    loop.Map: emit_map,
    loop.MatMul: emit_matmul,
    loop.CompressedMatMul: emit_compressed_matmul,
    loop.CompressedDot: emit_compressed_dot,
    loop.Depthwise: emit_depthwise,
    loop.Reduce: emit_reduce,
}


def generate(tasks: Sequence[Task], cpu: Cpu) -> str:
    return str(task_module(tasks, cpu))


def task_module(tasks: Sequence[Task], cpu: Cpu) -> Any:
    """A module with `void task(ptr buffers, i64 iteration, i64 private_offset)` for each task."""
    generator = _Generator(cpu)
    for number, task in enumerate(tasks):
        generator.add_task(task, task_symbol(number))
    return generator.module


class _Generator:
    def __init__(self, cpu: Cpu) -> None:
        self.module: Any = ir.Module()
        self.module.triple = cpu.triple
        self._cpu = cpu
        self._tiles: dict[Tile, Any] = {}

    def add_task(self, task: Task, name: str) -> None:
        function = self._function(name, [POINTER, INDEX, INDEX])
        code, (table, iteration, private_offset) = Code(function, self._cpu), function.args
        buffers: list[Register] = []
        for number, private in enumerate(task.private):
            buffer = code.builder.load(code.address(table, number, I64), typ=POINTER)
            buffers.append(code.address(buffer, private_offset, U8) if private else buffer)
        for node in task.nest.body:
            self._emit(code, node, buffers, code.unravel(iteration, task.nest.counts))
        code.builder.ret_void()

    def _emit(
        self, code: Code, node: Node, buffers: list[Register], counters: list[Position]
    ) -> None:
        if isinstance(node, Nest):
            if node.counts:
                with code.loop(node.counts[0]) as counter:
                    self._emit(
                        code, Nest(node.counts[1:], node.body), buffers, [*counters, counter]
                    )
            else:
                for inner in node.body:
                    self._emit(code, inner, buffers, counters)
            return
        pointers: list[Register] = []
        for buffer, offset, steps in node.addresses:
            pointer = code.address(buffers[buffer], offset, U8)
            for counter, step in zip(counters, steps, strict=True):
                pointer = code.address(pointer, code.scaled(counter, step) if step else 0, U8)
            pointers.append(pointer)
        code.builder.call(self._tile_function(node.tile, len(pointers)), pointers)

    def _tile_function(self, tile: Tile, parameters: int) -> Any:
        if tile not in self._tiles:
            function = self._function(f"tile{len(self._tiles)}", [POINTER] * parameters)
            function.linkage = "internal"
            function.attributes.add("noinline")
            for parameter in function.args:
                parameter.add_attribute("noalias")
            code = Code(function, self._cpu)
            pointers = [function.args[operand.pointer] for operand in tile.operands]
            offsets = [operand.offset for operand in tile.operands]
            _EMITTERS[tile.kind](code, Cursor(code, tile, pointers, offsets))
            code.builder.ret_void()
            self._tiles[tile] = function
        return self._tiles[tile]

    def _function(self, name: str, parameters: Sequence[Any]) -> Any:
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), parameters), name)
        function.attributes.add("nounwind")
        return function
