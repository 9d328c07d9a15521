"""Cut from a graph the longest stretch whose shapes all follow from those of its inputs.

A segment ends at a boundary: an op whose result shapes depend on data, a foreign op, or a loop or
branch that cannot be one step. What comes after it is cut once it has run, with new symbols for
the extents that it gave. So such a branch is compiled only when it is taken, which matters: the
other may be ill-typed.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Protocol, TypeAlias, cast

import numpy as np
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, Region
from xdsl.traits import IsTerminator

from ..dialects import nn, npu
from ..dialects.definition import discard, recording
from ..dialects.function import make_function, set_assumed_zero
from ..dialects.names import describe
from ..dialects.nn.partial_values import Measuring, known_elements, may_hold_extents
from ..dialects.nn.premises import guarded
from ..dialects.tensor_data import TensorData
from ..dialects.tensor_types import (
    UNKNOWN,
    Tensor,
    Value,
    dtype,
    rank,
    shape,
    static_shape,
    to_attribute,
    type_of,
)
from ..errors import Error, blaming
from ..kernels.arrays import BOOL, I64, U8
from ..kernels.extents import Extent, Extents, Symbolic, evaluate
from ..limits import check_allocation
from ..rewrites.assumptions import Condition, Solver
from ..rewrites.matching import Miss
from ..rewrites.refine import set_type
from ..rewrites.remove.constants import folded
from .open_extents import extents_in
from .regions import argument_types, is_light, may_be_one_step, require_small_body, result_types

Fact: TypeAlias = Tensor | TensorData
"""What is known of a value at compile time: its type, or its very elements."""

_MAX_GROWTH = 1 << 20
"""A fold may add this many bytes: masks and anchor grids are worth more here than in a file."""
_MAX_SHARED = 8
"""Equal constants of up to this many elements become one."""
_MAX_ANCESTORS = 32
_BOUNDARIES = (nn.ControlFlow, nn.Opaque, nn.NonZero, nn.NonMaxSuppression, nn.Unique, nn.Compress)


class Facts(Protocol):
    """What the values from before a segment are like."""

    def of(self, value: Value) -> Fact: ...

    def elements(self, value: Value) -> Extents | None:
        """Of a small integer tensor, as numbers and new symbols; None if it stays data."""
        ...

    @property
    def symbols(self) -> Mapping[str, int]:
        """Their values in the run that asks. Without a run, this raises `Undecided`."""
        ...


class Undecided(Exception):
    """Only a run can tell what to compile."""


@dataclass(frozen=True)
class Segment:
    module: ModuleOp
    """One function, from `inputs` to `outputs`."""
    inputs: list[tuple[Value, int | None]]
    """With a number, the argument is empty, and its last extent is that element of the value."""
    outputs: list[Value]
    constants: dict[Value, TensorData]
    """Values that later ops need, and that turned out to be constant."""
    decisions: list[Extent]
    """Each is 0 wherever the branches on shapes go as they did here."""
    end: Operation
    """The boundary, or the terminator of the graph."""
    resumes: bool
    """Whether `end` starts the next segment, which takes some of its operands for symbols."""
    changed: bool
    """Whether it says more than the graph did, so that rules may find new work."""


class _Declined(Exception):
    """A loop or a branch has turned out to be a boundary, after some of it was taken in."""

    def __init__(self, op: Operation) -> None:
        self.op = op


def cut_segment(start: Operation, facts: Facts, *, takes_regions: bool = False) -> Segment:
    """With `takes_regions`, it goes on through the loops and branches whose types are fixed."""
    declined: set[Operation] = set()
    while True:
        try:
            return _Cutter(start, facts, declined if takes_regions else None).cut()
        except _Declined as signal:
            declined.add(signal.op)


def may_have_boundaries(function: FuncOp) -> bool:
    """Going by the kinds of its ops. Others end a segment only where data gives them a size."""
    return any(isinstance(op, _BOUNDARIES) for op in function.body.ops)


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
    def __init__(self, start: Operation, facts: Facts, declined: set[Operation] | None) -> None:
        self._start = start
        self._facts = facts
        self._declined = declined
        self._block = Block()
        self._current = self._block
        """Where computations go: the function's block, or that of a region within it."""
        self._solver = Solver()
        self._copies: dict[Value, Value] = {}
        self._inputs: list[tuple[Value, int | None]] = []
        self._sizes: dict[tuple[Extents, int | None], Value] = {}
        self._constants: dict[object, Value] = {}
        self._defined: list[Value] = []
        self._passed: set[Operation] = set()
        self._decisions: list[Extent] = []
        self._changed = False
        self._resumes = False

    def cut(self) -> Segment:
        op = self._start
        while (successor := self._absorb(op)) is not None:
            op = successor
        needed = [v for v in self._defined if any(u.operation not in self._passed for u in v.uses)]
        sources = {value: self._copies[value].owner for value in needed}
        constants = {v: op.value for v, op in sources.items() if isinstance(op, nn.Constant)}
        outputs = [value for value in needed if value not in constants]
        # In the order in which they are returned, a run can hand them over as they come.
        places = {value: number for number, value in enumerate(op.operands)}
        outputs.sort(key=lambda value: places.get(value, len(places)))
        function = make_function(
            self._block,
            [self._copies[value] for value in outputs],
            [f"input{number}" for number in range(len(self._inputs))],
            [f"output{number}" for number in range(len(outputs))],
        )
        set_assumed_zero(function, [a - b for a, b in self._solver.equations()])
        ending = self._decisions, op, self._resumes, self._changed
        return Segment(ModuleOp([function]), self._inputs, outputs, constants, *ending)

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
            return self._enter(op) or self._take_whole(op)
        if isinstance(op, nn.Loop | nn.Scan):
            return self._take_whole(op)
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
        copy = self._copy(op.condition)
        condition = nn.constant_value(copy)
        truth = (known_elements(copy) or (None,))[0] if static_shape(copy) in ((), (1,)) else None
        if condition is None and truth is not None:
            number = evaluate(truth, self._facts.symbols) if isinstance(truth, Symbolic) else truth
            self._decisions.append(truth - number)
            self._solver.equate(Condition(truth, number, op))
            condition = np.array(number, BOOL)
        if condition is None:
            return None
        with blaming(describe(op)):
            taken = op.branch(condition)
        self._changed = True
        self._passed.update([op], *(region.walk() for region in op.regions if region is not taken))
        return first_of(taken.block)

    def _take_whole(self, op: nn.If | nn.Loop | nn.Scan) -> Operation | None:
        """Take `op` in with its regions, if one type for each of their values serves every run."""
        if self._declined is None or op in self._declined or not may_be_one_step(op):
            return None
        if not all(map(self._is_tensor, nn.captured(op))):
            return None
        is_lone_branch = isinstance(op, nn.If) and self._current is self._block
        if isinstance(op, nn.If) and is_lone_branch and not is_light(op):
            return None
        if isinstance(op, nn.Loop) and not self._bind_trips(op):
            return None
        copy = op.clone_without_regions({value: self._copy(value) for value in op.operands})
        for value in nn.captured(op):
            self._copy(value)
        assumed = self._solver.equations()
        try:
            for region, target in zip(op.regions, copy.regions, strict=True):
                target.add_block(self._copy_region(region, copy))
            require_small_body(copy)
            types = result_types(copy, self._solver)
        except (Error, Miss, _Declined):  # If it is at fault, that shows when it runs.
            raise _Declined(op) from None
        if is_lone_branch and self._solver.equations() != assumed:
            raise _Declined(op)  # A side that is not taken should not narrow the shapes.
        for result, type in zip(copy.results, types, strict=True):
            set_type(result, type)
        self._current.add_op(copy)
        self._changed = True
        self._passed.update(op.walk())
        self._define(op, list(copy.results))
        return following(op)

    def _bind_trips(self, op: nn.Loop) -> bool:
        """Whether the trip count is known, if it has to be: it is the length of what is stacked."""
        if op.trip_count is None or len(op.results) == len(op.initial):
            return True
        if None not in (known_elements(self._copy(op.trip_count)) or (None,)):
            return True
        if op.trip_count in self._defined or self._current is not self._block:
            self._resumes = True
            return False
        symbols = self._as_symbols(op.trip_count)
        self._copies[op.trip_count] = symbols or self._copies[op.trip_count]
        return symbols is not None

    def _copy_region(self, region: Region, owner: nn.ControlFlow) -> Block:
        block = Block(arg_types=map(to_attribute, argument_types(owner, region)))
        self._copies.update(zip(region.block.args, block.args, strict=True))
        if isinstance(owner, nn.Loop):  # The body runs only while its condition holds.
            going = np.ones(static_shape(block.args[1]) or (), BOOL)
            self._copies[region.block.args[1]] = self._constant(TensorData.of(going))
        outer, self._current = self._current, block
        op = first_of(region.block)
        while op is not region.block.last_op:
            op = self._absorb(op)
            if op is None:
                raise Miss("it holds a boundary")
        block.add_op(nn.Yield([self._copy(value) for value in nn.yielded(region)]))
        self._current = outer
        return block

    def _specialize(self, op: nn.NN) -> list[Value] | None:
        if op is self._start:
            self._bind_sizes(op)
        copy = op.clone({value: self._copy(value) for value in op.operands})
        for result, old, type in zip(
            copy.results, op.results, self._solver.infer(copy), strict=True
        ):
            self._changed |= type != type_of(old)
            set_type(result, type)
            check_allocation(type.static_shape or (), type.dtype.itemsize)
        if len(copy.results) == 1 and (sizes := self._known_sizes(copy.out)):
            discard([copy])
            return [sizes]
        if not isinstance(copy, npu.Kernel) and (constants := self._fold(copy)):
            discard([copy])
            return constants
        if any(None in (shape(result) or ()) or shape(result) is None for result in copy.results):
            self._resumes = op is not self._start and bool(_sizes_from_data(copy))
            discard([copy])
            return None
        self._current.add_op(copy)
        return list(copy.results)

    def _bind_sizes(self, op: nn.NN) -> None:
        """If data decides the shape of the result, take the operands that hold it for symbols."""
        trial = op.clone({value: self._copy(value) for value in op.operands})
        is_open = any(type.shape is None or None in type.shape for type in trial.inferred_types())
        wanted = [op.operands[position] for position in _sizes_from_data(trial)] if is_open else []
        discard([trial])
        for value in dict.fromkeys(wanted):
            self._copies[value] = self._as_symbols(value) or self._copies[value]

    def _known_sizes(self, value: Value) -> Value | None:
        """Exporters compute the same few shapes thousands of times. Each is made once here."""
        with guarded() as premises:
            extents = extents_in(value)
        if extents is None:
            return None
        for a, b in premises:
            self._solver.equate(Condition(a, b, self._start))
        key = tuple(map(self._solver.resolved, extents)), rank(value)
        if key not in self._sizes:
            self._sizes[key] = nn.dims(key[0]) if rank(value) else nn.dim(key[0][0])
            self._block.add_op(cast(Operation, self._sizes[key].owner))
        self._changed = True
        return self._sizes[key]

    def _fold(self, op: nn.NN) -> list[Value] | None:
        with recording() as constants:
            try:
                results = folded(op, _MAX_GROWTH)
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
        return self._facts.of(value) != Tensor(UNKNOWN, None)

    def _copy(self, value: Value) -> Value:
        if value in self._copies:
            return self._copies[value]
        fact = value.owner.value if isinstance(value.owner, nn.Constant) else self._facts.of(value)
        self._changed |= not isinstance(value.owner, nn.Constant) and fact != type_of(value)
        if isinstance(fact, TensorData):
            copy = self._constant(fact)
        else:
            copy = self._as_symbols(value) if _is_measured(value) or _is_switch(value) else None
            copy = copy or self._argument(value, None, fact)
        self._copies[value] = copy
        return copy

    def _constant(self, data: TensorData) -> Value:
        array = data.data if prod(data.type.static_shape or ()) <= _MAX_SHARED else None
        key = object() if array is None else (array.dtype, array.shape, array.tobytes())
        if key not in self._constants:
            self._block.add_op(constant := nn.Constant(data))
            self._constants[key] = constant.out
        return self._constants[key]

    def _argument(self, value: Value, element: int | None, type: Tensor) -> Value:
        self._inputs.append((value, element))
        self._solver.admit(type.shape or ())
        self._changed |= type.static_shape is None
        return self._block.insert_arg(to_attribute(type), len(self._block.args))

    def _as_symbols(self, value: Value) -> Value | None:
        type = self._facts.of(value)
        elements = self._facts.elements(value)
        if elements is None or not isinstance(type, Tensor) or type.static_shape is None:
            return None
        for position, element in enumerate(elements):
            if isinstance(element, Symbolic):
                self._argument(value, position, Tensor(U8, (0, element)))
        with recording() as built:
            whole = nn.dims(elements)
            if len(type.static_shape) != 1:
                whole = nn.Reshape(whole, nn.ints(type.static_shape), allowzero=True).out
            whole = nn.cast(whole, type.dtype)
        self._block.add_ops(built)
        self._changed = True
        return whole


def _sizes_from_data(op: nn.NN) -> list[int]:
    """The positions of the operands that may say how large the result is, and are not known."""
    first = 0 if isinstance(op, nn.Range | nn.ConstantOfShape) else 1
    return [
        position
        for position, value in list(enumerate(op.operands))[first:]
        if may_hold_extents(value)
        and dtype(value) != BOOL
        and None in (known_elements(value) or ())
    ]


def _is_switch(value: Value) -> bool:
    """Whether it is a number that only picks branches. As a symbol, it ends no segment."""

    def only_picks(test: Operation) -> bool:
        if not isinstance(test, nn.Equal):
            return False
        if all(nn.constant_value(operand) is None for operand in test.operands):
            return False
        users = [use.operation for use in test.out.uses]
        return all(isinstance(user, nn.If) and not is_light(user) for user in users)

    is_number = dtype(value) == I64 and static_shape(value) in ((), (1,))
    is_input = isinstance(value.owner.parent_op(), FuncOp) and isinstance(value.owner, Block)
    return is_input and is_number and all(only_picks(use.operation) for use in value.uses)


def _is_measured(value: Value) -> bool:
    """Whether `value` is worked out from the shapes of tensors, and from nothing else."""
    sources = [value]
    for source in sources:  # Grows as it goes.
        op = source.owner
        if not isinstance(op, nn.NN) or op.regions or len(sources) > _MAX_ANCESTORS:
            return False
        if not op.deterministic or not may_hold_extents(source):
            return False
        if not isinstance(op, Measuring):
            sources += op.operands
    return True
