"""Cut from a graph the longest stretch whose shapes all follow from those that are known.

A segment ends at a boundary: an op whose result shapes depend on data, a loop, a branch whose
condition is not known yet, or a foreign op. What comes after it is cut once it has run. So a
branch is specialized only when it is taken, which matters: the other may be ill-typed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.traits import IsTerminator

from ..dialects import nn, npu
from ..dialects.definition import discard, recording
from ..dialects.function import make_function
from ..dialects.names import describe
from ..dialects.tensor_data import TensorData
from ..dialects.tensor_types import (
    UNKNOWN,
    Tensor,
    Value,
    extents,
    static_shape,
    to_attribute,
    type_of,
)
from ..errors import Error, blaming
from ..limits import check_allocation
from ..rewrites.matching import Miss
from ..rewrites.refine import set_type
from ..rewrites.remove.constants import folded

Fact: TypeAlias = Tensor | TensorData
"""What is known of a value at compile time: its static type, or its very elements."""

_MAX_GROWTH = 1 << 20
"""A fold may add this many bytes: masks and anchor grids are worth more here than in a file."""


@dataclass(frozen=True)
class Segment:
    module: ModuleOp
    """One function with static shapes, from `inputs` to `outputs`."""
    assumed: dict[Value, Fact]
    """The facts that it was cut under."""
    inputs: list[Value]
    outputs: list[Value]
    constants: dict[Value, TensorData]
    """Values that later ops need, and that turned out to be constant."""
    end: Operation
    """The boundary, or the terminator of the graph."""
    changed: bool
    """Whether it says more than the graph did, so that rules may find new work."""


def cut_segment(start: Operation, fact_of: Callable[[Value], Fact]) -> Segment:
    """The segment that begins with `start`, given the facts about every earlier value."""
    return _Cutter(fact_of).cut(start)


def branch_exit(op: Operation) -> nn.If | None:
    """The `nn.if` whose branch `op` ends, if it ends one."""
    parent = op.parent_op()
    return parent if isinstance(op, nn.Yield) and isinstance(parent, nn.If) else None


def following(op: Operation) -> Operation:
    assert op.next_op is not None, "every block has a terminator"
    return op.next_op


def first_of(block: Block) -> Operation:
    assert block.first_op is not None, "every block has a terminator"
    return block.first_op


class _Cutter:
    def __init__(self, fact_of: Callable[[Value], Fact]) -> None:
        self._fact_of, self._block = fact_of, Block()
        self._copies: dict[Value, Value] = {}
        self._assumed: dict[Value, Fact] = {}
        self._defined: list[Value] = []
        self._passed: set[Operation] = set()
        self._changed = False

    def cut(self, op: Operation) -> Segment:
        while (successor := self._absorb(op)) is not None:
            op = successor
        needed = [v for v in self._defined if any(u.operation not in self._passed for u in v.uses)]
        sources = {value: self._copies[value].owner for value in needed}
        constants = {v: op.value for v, op in sources.items() if isinstance(op, nn.Constant)}
        outputs = [value for value in needed if value not in constants]
        inputs = [value for value, fact in self._assumed.items() if isinstance(fact, Tensor)]
        names = (
            [f"input{i}" for i in range(len(inputs))],
            [f"output{i}" for i in range(len(outputs))],
        )
        function = make_function(self._block, [self._copies[v] for v in outputs], *names)
        module = ModuleOp([function])
        return Segment(module, self._assumed, inputs, outputs, constants, op, self._changed)

    def _absorb(self, op: Operation) -> Operation | None:
        """Take `op` into the segment and return the op that runs next; None at a boundary."""
        exited = branch_exit(op)
        if exited and all(map(self._is_tensor, op.operands)):
            self._define(exited, [self._copy(value) for value in op.operands])
            self._passed.add(op)
            return following(exited)
        if op.has_trait(IsTerminator) or not all(map(self._is_tensor, op.operands)):
            return None
        if isinstance(op, nn.If):
            return self._enter(op)
        if isinstance(op, nn.Constant):  # Copied by whichever segment reads it.
            return following(op)
        if not isinstance(op, nn.NN):
            raise Error(f"{describe(op)} cannot be compiled")
        if isinstance(op, nn.ControlFlow | nn.Opaque) and not isinstance(op, npu.Batched):
            return None
        with blaming(describe(op)):
            results = self._specialize(op)
        if results is None:
            return None
        self._define(op, results)
        return following(op)

    def _enter(self, op: nn.If) -> Operation | None:
        condition = nn.constant_value(self._copy(op.condition))
        if condition is None:
            return None
        with blaming(describe(op)):
            taken = op.branch(condition)
        self._changed = True
        self._passed.update([op], *(region.walk() for region in op.regions if region is not taken))
        return first_of(taken.block)

    def _specialize(self, op: nn.NN) -> list[Value] | None:
        copy = op.clone({value: self._copy(value) for value in op.operands})
        types = copy.inferred_types()
        for result, type in zip(copy.results, types, strict=True):
            self._changed |= type != type_of(result)
            set_type(result, type)
            check_allocation(type.static_shape or (), type.dtype.itemsize)
        if not isinstance(copy, npu.Kernel) and (constants := self._fold(copy)):
            discard([copy])
            return constants
        if any(static_shape(result) is None for result in copy.results):
            discard([copy])
            return None
        self._block.add_op(copy)
        return list(copy.results)

    def _fold(self, op: nn.NN) -> list[Value] | None:
        with recording() as constants:
            try:
                results = _folded_shape(op) or folded(op, _MAX_GROWTH)
            except Miss:
                return None
        for constant in constants:
            constant.location = op.location
        self._block.add_ops(constants)
        self._changed = True
        return results

    def _define(self, op: Operation, results: list[Value]) -> None:
        self._copies.update(zip(op.results, results, strict=True))
        self._defined += op.results
        self._passed.add(op)

    def _is_tensor(self, value: Value) -> bool:
        """Sequences and strings pass only between foreign ops, and through branches."""
        if value in self._copies or isinstance(value.owner, nn.Constant):
            return True
        return self._fact_of(value) != Tensor(UNKNOWN, None)

    def _copy(self, value: Value) -> Value:
        if value in self._copies:
            return self._copies[value]
        if isinstance(value.owner, nn.Constant):
            fact = value.owner.value
        else:
            fact = self._assumed[value] = self._fact_of(value)
            self._changed |= fact != type_of(value)
        if isinstance(fact, Tensor):
            copy = self._block.insert_arg(to_attribute(fact), len(self._block.args))
        else:
            with recording() as constant:
                copy = nn.Constant(fact).out
            self._block.add_ops(constant)
        self._copies[value] = copy
        return copy


def _folded_shape(op: nn.NN) -> list[Value] | None:
    """Shape and Size read only their operand's type, which is static here."""
    if not isinstance(op, nn.Shape | nn.Size):
        return None
    type = type_of(op.operands[0])
    stand_in = np.broadcast_to(np.zeros((), type.dtype), extents(op.operands[0]))
    return [nn.constant(result) for result in op.evaluate([stand_in])]
