"""One step of a model as a program of its own, which compiles in a moment."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region

from ...dialects import loop
from ...dialects.loop import Builder, Layout, layout_of
from ...dialects.loop.dependence import nested
from ...dialects.tensor_types import Value
from ...kernels.arrays import BOOL, U8, Array, aligned_empty, is_float
from ...kernels.extents import evaluate, symbol
from ...limits import check_allocation
from ...lowering.passes import ApplyTuning, Lower
from ...lowering.tuned_schedules import Winners
from ..executable import Executable
from ..leg_compiler import compile_segment
from ..lock import compiling


def can_run_alone(step: loop.Step) -> bool:
    """Made-up data would decide what these do."""
    return not any(
        isinstance(op, loop.Conditional | loop.Assert | loop.Call) for op in nested(step)
    )


class Variant(NamedTuple):
    """A lone step, compiled."""

    winners: Winners
    executable: Executable


@dataclass(eq=False)
class LoneStep:
    step: loop.Step
    module: ModuleOp
    """The one that it is in, as it was before `apply-tuning`."""
    symbols: Mapping[str, int]

    def compile(self, winners: Winners) -> Variant:
        passes = dropwhile(lambda each: each.name != ApplyTuning.name, Lower().passes())
        with compiling():
            module = ModuleOp([self._function.clone()], dict(self.module.attributes))
            return Variant(winners, compile_segment(module, list(passes), winners))

    def made_up_buffers(self, symbols: Mapping[str, int]) -> list[Array]:
        """The same each time. The step reads and writes them."""
        random, buffers = np.random.default_rng(0), list[Array]()
        for dtype, extents, _ in map(layout_of, self._function.args):
            shape = tuple(max(0, evaluate(extent, symbols)) for extent in extents)
            check_allocation(shape, dtype.itemsize)
            buffer = aligned_empty(shape, dtype)
            if is_float(dtype):
                buffer[...] = random.random(buffer.shape, np.float32)
            else:
                buffer[...] = random.integers(0, 2 if dtype == BOOL else 256, buffer.shape, U8)
            buffers.append(buffer)
        return buffers

    @cached_property
    def _function(self) -> FuncOp:
        """It takes an empty array for each symbol, and then the buffers from outside the step."""
        carriers = [Layout.dense(U8, (0, symbol(name))) for name in self.symbols]
        block = Block(arg_types=[*map(loop.memref, carriers)])
        builder, copies = Builder(block), dict[Value, Value]()
        outside = _read_from_outside(self.step)
        for value in outside:
            owner = value.owner
            if isinstance(owner, loop.ReadOnly | loop.ViewOp):
                builder.add(owner.clone(copies))
            elif isinstance(owner, Block) and isinstance(owner.parent_op(), loop.For):
                with builder.loop(loop.For, [1]) as (copies[value],):
                    body = builder.block
                builder.block = body
            else:
                copies[value] = block.insert_arg(value.type, len(block.args))
        builder.add(self.step.clone(copies))
        block.add_op(ReturnOp())
        return FuncOp("main", (block.arg_types, ()), Region(block))


def _read_from_outside(step: loop.Step) -> list[Value]:
    """Each value comes after those that it is made from."""
    found: dict[Value, None] = {}

    def add_operands(op: Operation) -> None:
        for value in op.operands:
            if value not in found and not step.is_ancestor(value.owner):
                if isinstance(value.owner, loop.ViewOp):
                    add_operands(value.owner)
                found[value] = None

    for op in nested(step):
        add_operands(op)
    return list(found)
