"""A program as plain data: compiled legs, and the junctions between them.

Values and junctions are numbered by their places in the graph, and nothing here refers to it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache, partial
from typing import NamedTuple, NewType, TypeAlias

import numpy as np

from ..kernels.arrays import U8, Array, DType, Ints
from .calculator import Calculator, Cell
from .executable import Again, Executable, Resize
from .lone_op import LoneOp
from .plan import Step
from .run_time_types import run_time_type
from .shapes import UnfitShapes

Values: TypeAlias = dict[int, Array]
Junction = NewType("Junction", int)
"""A place in the graph where a segment starts."""
MAX_SYMBOL = 1 << 31


class Generality(IntEnum):
    """Which extents a leg leaves open. A run takes the first whose assumptions it meets."""

    ANY = 0
    PLURAL = 1
    """Extents of 0 and 1 are fixed, since they may broadcast or leave nothing to do."""
    FIXED = 2

    def leaves_open(self, number: int) -> bool:
        return self < Generality.FIXED and 2 * self <= number < MAX_SYMBOL


class Expectation(NamedTuple):
    """What a value must be like. None stands for any number that the leg leaves open."""

    value: int
    dtype: DType
    shape: tuple[int | None, ...] | None
    elements: tuple[int | None, ...] | None = None

    @property
    def is_open(self) -> bool:
        return None in (*(self.shape or ()), *(self.elements or ()))

    def is_met(self, array: Array, generality: Generality) -> bool:
        if self.shape is None:
            return run_time_type(array) == (self.dtype, None)
        if not hasattr(array, "dtype") or array.dtype != self.dtype:
            return False
        if array.shape != self.shape and not _fit(array.shape, self.shape, generality):
            return False
        return self.elements is None or _fit(tuple(array.flat), self.elements, generality)


@lru_cache(maxsize=256)
def _fit(numbers: Ints, expected: tuple[int | None, ...], generality: Generality) -> bool:
    return len(numbers) == len(expected) and all(
        generality.leaves_open(number) if wanted is None else number == wanted
        for number, wanted in zip(numbers, expected, strict=True)
    )


class Decisions(NamedTuple):
    """The way that the branches on shapes go: where all of `cells` are 0."""

    calculator: Calculator
    sources: Mapping[str, tuple[int, int]]
    """The argument and the axis that give each symbol its value."""
    cells: Sequence[Cell]

    def hold(self, shapes: Sequence[Ints]) -> bool:
        symbols = {name: shapes[number][axis] for name, (number, axis) in self.sources.items()}
        numbers = self.calculator.results(symbols)
        return not any(numbers[cell] for cell in self.cells)


class Return(NamedTuple):
    values: Sequence[int]


class Jump(NamedTuple):
    copies: Sequence[tuple[int, int]]
    """Each a new value, and the one that it is."""
    to: Junction


class Branch(NamedTuple):
    condition: int
    node: str
    if_true: Junction
    if_false: Junction


RunBody: TypeAlias = Callable[[int, Sequence[Array]], list[Array]]


class Body(NamedTuple):
    arguments: Sequence[int]
    start: Junction


class Evaluate(NamedTuple):
    """An op that runs on whole tensors, between two legs."""

    op: LoneOp
    step: Step
    operands: Sequence[int]
    results: Sequence[int]
    bodies: Sequence[Body]
    then: Junction


Exit: TypeAlias = Return | Jump | Branch | Evaluate


@dataclass(eq=False)
class Leg:
    """A segment of the graph, compiled for the values that meet its expectations."""

    expectations: Sequence[Expectation]
    expected_constants: Values
    decisions: Decisions | None
    arguments: Sequence[tuple[int, int | None]]
    """A value; or with a number, an empty array whose last extent is that element of the value."""
    executable: Executable | None = None
    """None where its assumptions contradict each other."""
    results: Sequence[int] = ()
    constants: Values = field(default_factory=Values)
    """What it is known to give, whatever its arguments."""
    exit: Exit = field(default_factory=lambda: Return(()))

    def suits(self, values: Values, generality: Generality) -> bool:
        try:
            for expectation in self.expectations:
                if not expectation.is_met(values[expectation.value], generality):
                    return False
            for value, constant in self.expected_constants.items():
                if values[value] is not constant and not _same(values[value], constant):
                    return False
        except KeyError:  # It was cut after another path through the branches.
            return False
        decisions = self.decisions
        return not decisions or decisions.hold([x.shape for x in self.arguments_from(values)])

    def repeated(self, given: Sequence[int], inputs: Sequence[Array]) -> Again | None:
        """Its run for any inputs of the same types as these, which are the values `given`."""
        if not self.executable or self.expected_constants:
            return None
        place = {value: number for number, value in enumerate(given)}
        arguments = self.arguments_from(dict(zip(given, inputs, strict=True)))
        read = [place[expected.value] for expected in self.expectations if expected.elements]
        if not read:
            order = [place[value] for value, _ in self.arguments]
            return self.executable.at_shapes_of(arguments, order)
        # The arguments that stand for elements follow the inputs, and hold while those do.
        pairs = enumerate(self.arguments, len(given))
        order = [place[value] if element is None else own for own, (value, element) in pairs]
        stand_ins = [np.empty(x.shape if not x.size else 0, U8) for x in arguments]
        again = self.executable.at_shapes_of(arguments, order)
        elements = [inputs[number].tobytes() for number in read]

        def while_elements_hold(inputs: Sequence[Array]) -> list[Array] | None:
            is_same = [inputs[number].tobytes() for number in read] == elements
            return again([*inputs, *stand_ins]) if is_same else None

        return while_elements_hold

    def resizing(self, given: Sequence[int]) -> Resize | None:
        """`repeated` for new extents, if it reads all of `given`, and so checks them itself."""
        order = self._order(given)
        if order is None or len({*order}) < len(given):
            return None
        return partial(self._resized, order)

    def _resized(self, order: list[int], inputs: Sequence[Array]) -> Again | None:
        assert self.executable
        arguments = [inputs[number] for number in order]
        shapes = [array.shape for array in arguments]
        if max(self.executable.shapes.symbols(shapes).values(), default=0) >= MAX_SYMBOL:
            return None
        if self.decisions and not self.decisions.hold(shapes):
            return None
        try:
            return self.executable.at_shapes_of(arguments, order)
        except UnfitShapes:
            return None

    def _order(self, given: Sequence[int]) -> list[int] | None:
        """Where its arguments are among `given`, unless their elements decide whether it suits."""
        if self.expected_constants or any(each.elements for each in self.expectations):
            return None
        place = {value: number for number, value in enumerate(given)}
        return [place[value] for value, _ in self.arguments]

    def arguments_from(self, values: Values) -> list[Array]:
        return [
            np.asarray(values[value], None, "C")
            if element is None
            else np.empty((0, values[value].item(element)), U8)
            for value, element in self.arguments
        ]


def _same(a: Array, b: Array) -> bool:
    return (a.dtype, a.shape) == (b.dtype, b.shape) and a.tobytes() == b.tobytes()


class Frame:
    """The values of one run of a block, over those of the blocks around it."""

    def __init__(self, outer: "Frame | None" = None) -> None:
        self.values: Values = dict(outer.values) if outer else {}
        self.constants: set[int] = set(outer.constants) if outer else set()


@dataclass(eq=False)
class Itinerary:
    """All that has been compiled of one graph."""

    graph: str
    """A digest of the graph. Legs can only be added from one that has the same."""
    main: Body
    legs: dict[tuple[Junction, Generality], Sequence[Leg]]
    """The latest first."""

    def leg_for(self, junction: Junction, generality: Generality, values: Values) -> Leg | None:
        for leg in self.legs.get((junction, generality), ()):
            if leg.suits(values, generality):
                return leg
        return None
