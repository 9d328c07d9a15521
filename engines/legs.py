"""A program as plain data: compiled legs, and the junctions between them.

Values are numbered. Nothing here refers to the graph but a junction's `compile` and `Evaluate`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Protocol, TypeAlias

from ..dialects.tensor import Tensor
from ..kernels.arrays import Array, DType, Ints
from .calculator import Calculator, Cell
from .executable import Executable
from .plan import Step
from .run_time_types import run_time_type

Values: TypeAlias = dict[int, Array]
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

    def is_met(self, array: Array, generality: Generality) -> bool:
        type: Tensor = run_time_type(array)
        if type.dtype != self.dtype or self.shape is None or type.shape is None:
            return type.dtype == self.dtype and self.shape == type.shape
        if not _fit(array.shape, self.shape, generality):
            return False
        return self.elements is None or _fit(array.ravel().tolist(), self.elements, generality)


def _fit(numbers: Sequence[int], expected: Sequence[int | None], generality: Generality) -> bool:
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
    to: "Junction"


class Branch(NamedTuple):
    condition: int
    node: str
    if_true: "Junction"
    if_false: "Junction"


RunBody: TypeAlias = Callable[[int, Sequence[Array]], list[Array]]


class WholeOp(Protocol):
    def __call__(self, operands: Sequence[Array], run_body: RunBody) -> Sequence[Array]: ...


class Body(NamedTuple):
    arguments: Sequence[int]
    start: "Junction"


class Evaluate(NamedTuple):
    """An op that runs on whole tensors, between two legs."""

    op: WholeOp
    step: Step
    operands: Sequence[int]
    results: Sequence[int]
    bodies: Sequence[Body]
    then: "Junction"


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


class Frame:
    """The values of one run of a block, over those of the blocks around it."""

    def __init__(self, outer: "Frame | None" = None) -> None:
        self.values: Values = dict(outer.values) if outer else {}
        self.constants: set[int] = set(outer.constants) if outer else set()


class NeedsCompiler(Exception):
    """A program without its graph has met something that it has no leg for."""


@dataclass(eq=False)
class Junction:
    """A place in the graph where a segment starts."""

    compile: Callable[[Generality, Frame], Leg] | None = None
    legs: tuple[list[Leg], ...] = field(default_factory=lambda: tuple([] for _ in Generality))
    """For each generality; the latest first."""
