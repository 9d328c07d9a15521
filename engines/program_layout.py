"""What every engine needs to know of a planned function: its places, its order and its guards."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Operation

from ..dialects import loop
from ..dialects.function import assumed_zero, returned
from ..dialects.loop import View, layout_of
from ..dialects.loop.dependence import accesses, nested, owner_of
from ..dialects.names import describe
from ..dialects.tensor_types import Value
from ..errors import Error
from ..kernels.arrays import I64, Array
from ..kernels.extents import Extent, Extents, Symbolic
from .calculator import Calculator, Cell
from .memory import ARENA, FIRST_INPUT, IOTA, NUMBERS, PRIVATE, Memory, Place
from .shapes import Guards, ShapeList, Shapes

_MAX_VISITS = 1 << 20


class Visit(NamedTuple):
    """One run of a step."""

    step: loop.Step
    number: int
    """The step's place in the plan."""
    counters: Mapping[Value, int]
    """Of the loops around it."""


def describe_step(step: loop.Step) -> str:
    return describe(step).replace(step.name, step.kernel)


class ProgramLayout:
    def __init__(self, function: FuncOp) -> None:
        self._function = function
        self.calculator = Calculator()
        self.steps = [op for op in nested(function) if isinstance(op, loop.Step)]
        self._numbers = {step: number for number, step in enumerate(self.steps)}
        self.visits: list[Visit] = []
        self._visit(function.body.block, {})
        self.places: dict[Value, Place] = {}
        self.memory = self._assign_places()

    def place_of(self, view: View) -> Place:
        """Where `view` starts when all counters are 0."""
        slot, start = self.places[view.buffer]
        return Place(slot, start + view.offset * view.dtype.itemsize)

    def _visit(self, block: Block, counters: Mapping[Value, int]) -> None:
        for op in block.ops:
            if isinstance(op, loop.Step):
                self.visits.append(Visit(op, self._numbers[op], counters))
            elif isinstance(op, loop.For):
                counts = loop.static(op.counts)
                if counts is None or len(self.visits) + prod(counts) > _MAX_VISITS:
                    raise Error(f"a loop over steps needs a fixed count, up to {_MAX_VISITS}")
                for trip in product(*map(range, counts)):
                    own = dict(zip(op.body.block.args, trip, strict=True))
                    self._visit(op.body.block, {**counters, **own})
            elif not isinstance(op, loop.Alloc | loop.ReadOnly | loop.ViewOp | ReturnOp):
                raise Error(f"{op.name} cannot run outside a loop.step")

    def _assign_places(self) -> Memory:
        inputs, outputs = self._function.args, returned(self._function)
        for slot, buffer in enumerate((*inputs, *outputs), FIRST_INPUT):
            self.places[buffer] = Place(slot, 0)
        first_constant = FIRST_INPUT + len(inputs) + len(outputs)
        ends: tuple[dict[Extent, None], ...] = ({}, {})
        constants: list[Array] = []
        counts: list[Extent] = []
        for op in nested(self._function):
            if isinstance(op, loop.Constant):
                self.places[op.results[0]] = Place(first_constant + len(constants), 0)
                constants.append(np.ascontiguousarray(op.value.data))
            elif isinstance(op, loop.Sizes):
                first = self.calculator.row(op.extents)
                self.places[op.results[0]] = Place(NUMBERS, first * I64.itemsize)
            elif isinstance(op, loop.Iota):
                self.places[op.results[0]] = Place(IOTA, 0)
                counts.append(op.count)
            elif isinstance(op, loop.Alloc) and op.offset is not None:
                slot = ARENA if owner_of(op) is None else PRIVATE
                self.places[op.results[0]] = Place(slot, op.offset)
                end = op.offset + layout_of(op.results[0]).nbytes
                ends[slot][end] = None
        cells = self.calculator.cells
        results = [(layout.dtype, cells(layout.shape)) for layout in map(layout_of, outputs)]
        return Memory(
            cells(ends[ARENA]), cells(ends[PRIVATE]), cells(counts), len(inputs), results, constants
        )

    def shapes(self) -> Shapes:
        """Ask last, once the engines have put in all the numbers that they need."""
        declared = [layout_of(argument).shape for argument in self._function.args]
        sources: dict[str, tuple[int, int]] = {}
        for number, shape in enumerate(declared):
            for axis, extent in enumerate(shape):
                atom = extent.atom if isinstance(extent, Symbolic) else None
                if atom and atom.kind == "symbol":
                    sources.setdefault(atom.name, (number, axis))
        inputs = ShapeList.of(self.calculator.cells(shape) for shape in declared)
        zeros = self.calculator.cells(assumed_zero(self._function))
        guards = (
            self._guards() if sources or self.calculator.symbols else _table({}, self.calculator)
        )
        for name in self.calculator.symbols.keys() - sources.keys():
            raise Error(f"no input has the extent {name!r}")
        return Shapes(self.calculator, sources, inputs, zeros, guards)

    def _guards(self) -> Guards:
        culprits: dict[_Stretch, str] = {}
        culprit = "the model"
        for op in nested(self._function):
            culprit = describe_step(op) if isinstance(op, loop.Step) else culprit
            for stretch in _stretches(op):
                offset, counts, strides, size = stretch
                if loop.static((offset, *counts, *strides, size)) is None:
                    culprits.setdefault(stretch, culprit)
        return _table(culprits, self.calculator)


class _Stretch(NamedTuple):
    offset: Extent
    counts: Extents
    strides: Extents
    size: Extent

    @classmethod
    def not_negative(cls, numbers: Sequence[Extent]) -> "_Stretch":
        return cls(0, tuple(numbers), (0,) * len(numbers), 1)


def _stretches(op: Operation) -> Iterator[_Stretch]:
    if isinstance(op, loop.Alloc):
        yield _Stretch.not_negative([*op.shape, op.offset or 0])
    elif isinstance(op, loop.Loop):
        yield _Stretch.not_negative(op.counts)
    elif isinstance(op, loop.Computation | loop.Assert | loop.Conditional):
        for _, view, _ in accesses(op):
            counts, strides = zip((1, 0), *view.moves, strict=True)
            yield _Stretch(view.offset, counts, strides, prod(layout_of(view.buffer).shape))


def _table(culprits: Mapping[_Stretch, str], calculator: Calculator) -> Guards:
    rank = max((len(stretch.counts) for stretch in culprits), default=0)

    def row(numbers: Extents, filler: int) -> list[Cell]:
        return calculator.cells([*numbers, *[filler] * (rank - len(numbers))])

    return Guards(
        np.array(calculator.cells(stretch.offset for stretch in culprits), np.int64),
        np.array([row(stretch.counts, 1) for stretch in culprits], np.int64).T.copy(),
        np.array([row(stretch.strides, 0) for stretch in culprits], np.int64).T.copy(),
        np.array(calculator.cells(stretch.size for stretch in culprits), np.int64),
        list(culprits.values()),
    )
