"""Compiles the legs of a program from its graph, each when a run first reaches it."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from typing import TypeAlias

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation
from xdsl.traits import IsTerminator

from ..dialects import nn
from ..dialects.function import main_function
from ..dialects.names import describe, node_names
from ..dialects.nn.partial_values import known_dims
from ..dialects.tensor import name_of
from ..dialects.tensor_data import TensorData
from ..dialects.tensor_types import UNKNOWN, Dim, Tensor, Value, shape, type_of
from ..errors import ShapeError
from ..kernels.extents import Extent, Extents, symbol, symbols_of
from ..lowering.passes import AssumeExtents, Lower
from ..lowering.segments import (
    Fact,
    Segment,
    Undecided,
    branch_exit,
    cut_segment,
    first_of,
    following,
)
from ..lowering.tuned_schedules import Winners, set_winners
from ..rewrites.passes import OptimizeGraph
from ..rewrites.pipeline import Pass, run_passes
from ..rewrites.rule import Context
from ..rewrites.settings import machine_of, set_context, set_machine
from ..targets.machine import Machine
from .boundaries import boundary_step
from .build import build_executable
from .calculator import Calculator
from .executable import KEPT_SHAPES, Executable
from .legs import (
    Body,
    Branch,
    Decisions,
    Evaluate,
    Exit,
    Expectation,
    Frame,
    Generality,
    Itinerary,
    Jump,
    Junction,
    Leg,
    Return,
    Values,
)
from .lone_op import LoneOp
from .run_time_types import run_time_type
from .runner import Runner

_log = logging.getLogger("npuc")

_SPECIALIZED = "it is compiled for these shapes alone, which are not like the model's usual ones"
_RESTLESS = "its shapes keep changing, and are not like the model's usual ones"

SegmentCompiler: TypeAlias = Callable[[ModuleOp, Sequence[Pass]], Executable]


def compile_segment(
    module: ModuleOp, passes: Sequence[Pass], winners: Winners | None = None
) -> Executable:
    set_winners(module, winners or {})
    applied = run_passes(module, passes)
    executable = build_executable(main_function(module), machine_of(module))
    executable.applied = applied
    return executable


def runner_for(
    function: FuncOp, machine: Machine, context: Context, compile: SegmentCompiler = compile_segment
) -> Runner:
    compiler = LegCompiler(function, machine, context, compile)
    return Runner(compiler.empty_itinerary(), compiler)


class _Numbers(dict[Value, int]):
    def of(self, values: Sequence[Value]) -> list[int]:
        return [self[value] for value in values]


def _values_of(op: Operation) -> list[Value]:
    blocks = [block for region in op.regions for block in region.blocks]
    return [*op.results, *(argument for block in blocks for argument in block.args)]


class _Observer:
    """Tells the cutter about the values of a run, and notes what another run must have alike."""

    def __init__(self, numbers: _Numbers, generality: Generality, frame: Frame | None) -> None:
        self._numbers = numbers
        self._generality = generality
        self._frame = frame
        self._facts: dict[Value, Fact] = {}
        self._names: dict[object, str] = {}
        self._symbols: dict[str, int] = {}
        self.expectations: dict[Value, Expectation] = {}
        self.constants: Values = {}

    @property
    def symbols(self) -> Mapping[str, int]:
        if self._frame is None:
            raise Undecided
        return self._symbols

    def of(self, value: Value) -> Fact:
        if value not in self._facts:
            self._facts[value] = self._observed(value)
        return self._facts[value]

    def _observed(self, value: Value) -> Fact:
        number, declared = self._numbers[value], type_of(value)
        if self._frame and number in self._frame.constants:
            self.constants[number] = self._frame.values[number]
            return TensorData.of(self.constants[number])
        element, actual = run_time_type(self._frame.values[number]) if self._frame else declared
        if self._frame is None and (actual is None or element == UNKNOWN):
            raise Undecided
        if actual is None:
            self.expectations[value] = Expectation(number, element, None)
            return Tensor(element, None)
        stated = declared.shape if len(declared.shape or ()) == len(actual) else None
        pairs = enumerate(zip(stated or [None] * len(actual), actual, strict=True))
        dims = tuple(self._extent(said, found, (value, axis)) for axis, (said, found) in pairs)
        self.expectations[value] = Expectation(number, element, _fixed(dims))
        return Tensor(element, dims)

    def elements(self, value: Value) -> Extents | None:
        if self._frame is None:
            raise Undecided
        array = self._frame.values[self._numbers[value]]
        if array.dtype.kind != "i":
            return None
        stated = known_dims(value)
        stated = stated if stated is not None and len(stated) == array.size else [None] * array.size
        pairs = enumerate(zip(stated, array.ravel().tolist(), strict=True))
        found = tuple(self._extent(said, number, (at, value)) for at, (said, number) in pairs)
        self.expectations[value] = self.expectations[value]._replace(elements=_fixed(found))
        return found

    def _extent(self, stated: Dim, actual: Dim, place: object) -> Extent:
        """A number that the graph or the generality fixes, or else a symbol."""
        if isinstance(actual, int) and (
            stated == actual or not self._generality.leaves_open(actual)
        ):
            return actual
        if self._generality is Generality.FIXED:
            raise Undecided
        key = place if stated is None or isinstance(stated, int) else stated
        name = self._names.get(key)
        if name is None or (isinstance(actual, int) and self._symbols[name] != actual):
            name = name_of(stated) or "n"
            name = f"{name}_{len(self._symbols)}" if name in self._symbols else name
            while name in self._symbols:
                name += "_"
            self._names[key] = name
        self._symbols[name] = actual if isinstance(actual, int) else 0
        return symbol(name)


def _fixed(extents: Extents) -> tuple[int | None, ...]:
    return tuple(extent if isinstance(extent, int) else None for extent in extents)


class LegCompiler:
    def __init__(
        self, function: FuncOp, machine: Machine, context: Context, compile: SegmentCompiler
    ) -> None:
        self.function = function
        self._compile = compile
        self._machine = machine
        self._context = context
        self._ops = list(function.walk())
        self._junctions = {op: Junction(number) for number, op in enumerate(self._ops)}
        values = (value for op in self._ops for value in _values_of(op))
        self._numbers = _Numbers((value, number) for number, value in enumerate(values))
        self._specializations = Counter[Operation]()

    def empty_itinerary(self) -> Itinerary:
        outline = [
            (op.name, node_names(op), self._numbers.of(op.operands), len(op.results))
            for op in self._ops
        ]
        digest = sha256(repr(outline).encode()).hexdigest()
        return Itinerary(digest, self._body(self.function.body.block), {})

    def _body(self, block: Block) -> Body:
        return Body(self._numbers.of(block.args), self._junctions[first_of(block)])

    def first_leg(self) -> Leg | None:
        start = self._junctions[first_of(self.function.body.block)]
        try:
            return self.leg(start, Generality.ANY, None)
        except Undecided:
            return None

    def leg(self, junction: Junction, generality: Generality, frame: Frame | None) -> Leg:
        start = self._ops[junction]
        is_npu = self._context.target.quantized  # What an NPU takes depends on the extents.
        seen = _Observer(self._numbers, Generality.FIXED if is_npu else generality, frame)
        leg = Leg([], seen.constants, None, [])
        try:
            segment = cut_segment(start, seen, takes_regions=not is_npu)
            leg.arguments = [(self._numbers[value], element) for value, element in segment.inputs]
            leg.decisions = _decisions(segment)
            leg.executable = self._executable(segment, start, generality)
        except ShapeError as error:
            # With open extents, it may be the assumptions that are at fault and not the feed.
            if not any(expectation.is_open for expectation in seen.expectations.values()):
                raise
            _log.debug("no code for open extents from %s on: %s", describe(start), error)
        else:
            leg.results = self._numbers.of(segment.outputs)
            leg.constants = self._constants(segment)
            leg.exit = self._exit(segment)
        leg.expectations = list(seen.expectations.values())
        return leg

    def _executable(self, segment: Segment, start: Operation, generality: Generality) -> Executable:
        machine, reason = self._machine, None
        if generality is Generality.FIXED:
            self._specializations[start] += 1
            reason = _SPECIALIZED
            if self._specializations[start] > 2 * KEPT_SHAPES:  # Code would not earn its cost back.
                machine, reason = replace(machine, engine="numpy", dot_run=1), _RESTLESS
        module = segment.module
        set_context(module, self._context)
        set_machine(module, machine)
        rules = [AssumeExtents(), OptimizeGraph()] if segment.changed else []
        executable = self._compile(module, [*rules, Lower()])
        executable.steps = [replace(s, reason=s.reason or reason) for s in executable.steps]
        return executable

    def _constants(self, segment: Segment) -> Values:
        """Those that it computes, and those that the op after it reads."""
        read = {v: v.owner.value for v in segment.end.operands if isinstance(v.owner, nn.Constant)}
        return {self._numbers[v]: data.data for v, data in (segment.constants | read).items()}

    def _exit(self, segment: Segment) -> Exit:
        op, numbers = segment.end, self._numbers
        operands = numbers.of(op.operands)
        if segment.resumes:
            return Jump((), self._junctions[op])
        if exited := branch_exit(op):
            copies = list(zip(numbers.of(exited.results), operands, strict=True))
            return Jump(copies, self._junctions[following(exited)])
        if op.has_trait(IsTerminator):
            return Return(operands)
        if isinstance(op, nn.If):
            sides = (self._junctions[first_of(region.block)] for region in op.regions)
            return Branch(operands[0], describe(op), *sides)
        assert isinstance(op, nn.NN)
        bodies = [
            self._body(region.block) for region in op.regions if isinstance(op, nn.ControlFlow)
        ]
        then = self._junctions[following(op)]
        return Evaluate(
            LoneOp(op), boundary_step(op), operands, numbers.of(op.results), bodies, then
        )


def _decisions(segment: Segment) -> Decisions | None:
    names = {name for extent in segment.decisions for name in symbols_of(extent)}
    if not names:
        return None
    sources = {
        name: (number, axis)
        for number, argument in enumerate(main_function(segment.module).args)
        for axis, name in enumerate(map(name_of, shape(argument) or ()))
        if name in names
    }
    calculator = Calculator()
    return Decisions(calculator, sources, calculator.cells(segment.decisions))
