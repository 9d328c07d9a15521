"""From the shapes of a run's inputs to every number that it needs, if it can take them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..errors import Error
from ..kernels.arrays import Array, Ints
from .calculator import Calculator, Cell


class UnfitShapes(Error):
    """The program was not made for these shapes."""


@dataclass(frozen=True)
class ShapeList:
    """Shapes whose extents are cells. Each is worked out once, however many layers have it."""

    distinct: Sequence[tuple[Cell, ...]]
    picks: Sequence[int]

    @classmethod
    def of(cls, shapes: Iterable[Sequence[Cell]]) -> Self:
        numbers: dict[tuple[Cell, ...], int] = {}
        picks = [numbers.setdefault(tuple(cells), len(numbers)) for cells in shapes]
        return cls([*numbers], picks)

    def at(self, results: Sequence[int]) -> list[Ints]:
        shapes = [tuple([results[cell] for cell in cells]) for cells in self.distinct]
        return [shapes[pick] for pick in self.picks]


@dataclass(frozen=True)
class Guards:
    """Columns of cells: strided stretches that must have no negative count, and lie in a buffer."""

    offsets: Array
    counts: Array
    strides: Array
    sizes: Array
    culprits: Sequence[str]

    def check(self, numbers: Array) -> None:
        if not self.culprits:
            return
        values = numbers.astype(np.float64)  # Which cannot wrap round.
        counts = values[self.counts]
        reach = (counts - 1) * values[self.strides]
        offsets = values[self.offsets]
        first = offsets + np.minimum(reach, 0).sum(axis=0)
        last = offsets + np.maximum(reach, 0).sum(axis=0)
        fewest = counts.min(axis=0)
        broken = (fewest < 0) | ((fewest > 0) & ((first < 0) | (last >= values[self.sizes])))
        if broken.any():
            raise UnfitShapes(f"{self.culprits[broken.argmax()]} cannot take these shapes")


@dataclass(frozen=True)
class Shapes:
    calculator: Calculator
    sources: dict[str, tuple[int, int]]
    """The input and the axis that give each symbol its value."""
    inputs: ShapeList
    zeros: Sequence[Cell]
    """What the function assumes."""
    guards: Guards

    def symbols(self, shapes: Sequence[Ints]) -> dict[str, int]:
        return {name: shapes[number][axis] for name, (number, axis) in self.sources.items()}

    def numbers(self, shapes: Sequence[Ints]) -> tuple[list[int], Array]:
        """As a list for Python, and as an array for the stages."""
        results = self.calculator.results(self.symbols(shapes))
        if (expected := self.inputs.at(results)) != [*shapes]:
            pairs = enumerate(zip(expected, shapes, strict=True))
            number, (wanted, given) = next((n, (a, b)) for n, (a, b) in pairs if a != b)
            raise UnfitShapes(f"input {number} must have the shape {[*wanted]}, not {[*given]}")
        if any(results[cell] for cell in self.zeros):
            raise UnfitShapes("these shapes are not among those that the program is compiled for")
        try:
            numbers = np.fromiter(results, np.int64, len(results))
        except OverflowError:
            raise UnfitShapes("the sizes that follow from these shapes are too large") from None
        self.guards.check(numbers)
        return results, numbers
