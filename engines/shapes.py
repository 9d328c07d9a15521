"""From the shapes of a run's inputs to every number that it needs, if it can take them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import Error
from ..kernels.arrays import Array, Ints
from .calculator import Calculator, Cell


class UnfitShapes(Error):
    """The program was not made for these shapes."""


@dataclass(frozen=True)
class Guards:
    """Rows of cells: strided stretches that must have no negative count, and lie in a buffer."""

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
        first = values[self.offsets] + np.minimum(reach, 0).sum(axis=1)
        last = values[self.offsets] + np.maximum(reach, 0).sum(axis=1)
        fewest = counts.min(axis=1)
        broken = (fewest < 0) | ((fewest > 0) & ((first < 0) | (last >= values[self.sizes])))
        if broken.any():
            raise UnfitShapes(f"{self.culprits[broken.argmax()]} cannot take these shapes")


@dataclass(frozen=True)
class Shapes:
    calculator: Calculator
    sources: dict[str, tuple[int, int]]
    """The input and the axis that give each symbol its value."""
    inputs: Sequence[Sequence[Cell]]
    zeros: Sequence[Cell]
    """What the function assumes."""
    guards: Guards

    def symbols(self, shapes: Sequence[Ints]) -> dict[str, int]:
        return {name: shapes[number][axis] for name, (number, axis) in self.sources.items()}

    def numbers(self, shapes: Sequence[Ints]) -> Array:
        results = self.calculator.results(self.symbols(shapes))
        for number, (shape, cells) in enumerate(zip(shapes, self.inputs, strict=True)):
            if (expected := [results[cell] for cell in cells]) != [*shape]:
                raise UnfitShapes(f"input {number} must have the shape {expected}, not {[*shape]}")
        if any(results[cell] for cell in self.zeros):
            raise UnfitShapes("these shapes are not among those that the program is compiled for")
        try:
            numbers = np.array(results, np.int64)
        except OverflowError:
            raise UnfitShapes("the sizes that follow from these shapes are too large") from None
        self.guards.check(numbers)
        return numbers
